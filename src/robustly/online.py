"""Exact order statistics and scores that are updated as values arrive."""

from ._streams.running_median import RunningMedian
from ._streams.scoring.scorer import StreamScorer
from ._streams.sliding_window import SlidingWindow

__all__ = ["RunningMedian", "SlidingWindow", "StreamScorer"]
