"""Approximate quantiles of a stream, in bounded memory."""

from ._streams.relative_sketch import RelativeSketch
from ._streams.sketch import QuantileSketch

__all__ = ["QuantileSketch", "RelativeSketch"]
