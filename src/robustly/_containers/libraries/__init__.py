"""A module for each library, imported only when its objects appear."""
