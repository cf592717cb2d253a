"""Robust linear regression."""
