"""Exact order statistics that are updated one value at a time."""

from ._streams.running_median import RunningMedian
from ._streams.sliding_window import SlidingWindow

__all__ = ["RunningMedian", "SlidingWindow"]
