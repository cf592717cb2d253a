"""Containers in and out. Each library is imported only once its objects turn up."""
