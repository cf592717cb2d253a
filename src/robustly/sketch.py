"""Approximate quantiles of a stream, in bounded memory."""

from ._streams.sketch import QuantileSketch

__all__ = ["QuantileSketch"]
