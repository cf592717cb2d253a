"""Centring and scaling that is learnt from one set of data and applied to others."""

from ._streams.standardize import NotFittedError, Standardize

__all__ = ["NotFittedError", "Standardize"]
