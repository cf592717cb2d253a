"""Approximate quantiles of a stream, in bounded memory."""

from ._streams.sketches.relative_sketch import RelativeSketch
from ._streams.sketches.sketch import QuantileSketch

__all__ = ["QuantileSketch", "RelativeSketch"]
