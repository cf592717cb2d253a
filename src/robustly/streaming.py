"""Moments of a stream, in constant memory."""

from ._streams.running_stats import RunningStats

__all__ = ["RunningStats"]
