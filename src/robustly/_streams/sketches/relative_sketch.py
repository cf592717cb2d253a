"""Quantiles of a stream, each to within a share of its own value."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple, Self, overload

import numpy as np

from ..._containers.unwrap import floats_of
from ..._core import checks
from ..._core.diagnostics import refuse_nan, report
from ..._core.types import Container, Float, FloatArray, NanPolicy, Number, Numbers
from ..._kernels.status import TOO_FEW
from ..stored import decode_floats, decode_integers, encode_floats, require
from ..summaries import Sketch, extremes_of
from . import buckets
from .buckets import Buckets

_MOST_VALUES = 2**62


class _Contents(NamedTuple):
    buckets: Buckets
    low: float
    high: float
    nans: int

    def size(self) -> int:
        return int(self.buckets.counts.sum())

    def joined(self, other: "_Contents") -> "_Contents":
        if self.size() + other.size() >= _MOST_VALUES:
            raise OverflowError("a sketch counts fewer than 2**62 values")
        both = buckets.joined(self.buckets, other.buckets)
        low, high = min(self.low, other.low), max(self.high, other.high)
        return _Contents(both, low, high, self.nans + other.nans)


class RelativeSketch(Sketch[_Contents]):
    """A mergeable summary that gives any quantile to within ``relative_error`` of its value.

    That holds however far in the tail, and for any sign. Any order of updates and merges gives the
    same state. At the default it keeps up to 64 counts for each doubling in the data's range, and
    the extremes and whole numbers up to 128 are exact.

    Parameters
    ----------
    relative_error
        From 1e-9. Only sketches with the same one merge.
    nan_policy
        As in `RunningStats`.

    References
    ----------
    Masson, Rim and Lee (2019), "DDSketch: a fast and fully-mergeable quantile sketch with
    relative-error guarantees".

    Examples
    --------
    >>> sketch = rb.RelativeSketch().update_many(1e6 / np.arange(1, 1_000_001))
    >>> print(sketch.quantile(0.9999))
    9856.0
    """

    _kind, _accuracy = "RelativeSketch", "relative_error"

    def __init__(
        self, relative_error: float = 0.01, *, nan_policy: NanPolicy = "propagate"
    ) -> None:
        self._relative_error = checks.number("relative_error", relative_error, 1e-9, 1, "[)")
        self._bits = -math.frexp(self._relative_error)[1]  # Rounding errs by 2 ** -(bits + 1).
        super().__init__(nan_policy)

    def _contents_of(self, values: np.ndarray, nans: int) -> _Contents:
        found, (low, high) = buckets.buckets_of(values, self._bits), extremes_of(values)
        return _Contents(found, low + 0.0, high + 0.0, nans)

    def _contents_in(self, batch: np.ndarray) -> _Contents:
        if (tally := buckets.tallied(batch, self._bits)) is None:
            return super()._contents_in(batch)
        found, low, high, nans = tally
        if nans and self.nan_policy == "raise":
            refuse_nan("values")
        return _Contents(found, low + 0.0, high + 0.0, nans * (self.nan_policy == "propagate"))

    def _sample(self, contents: _Contents) -> tuple[np.ndarray, np.ndarray]:
        """Each bucket's value, and the count up to it; just a NaN if there is no answer."""
        (keys, counts), low, high, nans = contents
        if nans or not len(keys):
            report(0 if nans else TOO_FEW, self.nan_policy)
            return np.array([math.nan]), np.ones(1, np.int64)
        return buckets.values_of(keys, self._bits).clip(low, high), counts.cumsum()

    @overload
    def quantile(self, q: Number) -> Float: ...
    @overload
    def quantile(self, q: Numbers) -> FloatArray: ...
    def quantile(self, q: Container) -> Float | FloatArray:
        """Returns one quantile or an array of them, by the ``"lower"`` method of `quantile`."""
        fractions, contents = checks.fractions("q", q), self._whole()
        values, totals = self._sample(contents)
        last = totals[-1] - 1
        ranks = np.minimum(np.floor(fractions * last).astype(np.int64), last)
        found = values[np.searchsorted(totals, ranks, "right")]
        exact = np.where(ranks == 0, contents.low, contents.high)
        return np.where(((ranks == 0) | (ranks == last)) & (found == found), exact, found)[()]

    @overload
    def cdf(self, x: Number) -> Float: ...
    @overload
    def cdf(self, x: Container) -> Any: ...
    def cdf(self, x: Container) -> Float | FloatArray:
        """Returns the share of the values that are at most ``x``, or that round as it does.

        Those exceed it by at most twice the error.
        """
        points, contents = floats_of(x, "x", self._unit), self._whole()
        values, totals = self._sample(contents)
        at = np.searchsorted(contents.buckets.keys, buckets.keys_of(points, self._bits), "right")
        at = np.where(points < contents.low, 0, np.minimum(at, len(totals)))
        found = np.append(0, totals / totals[-1])[at]
        return np.where(np.isnan(points) | np.isnan(values[0]), np.nan, found)[()]

    @property
    def relative_error(self) -> float:
        """The bound that it was made with."""
        return self._relative_error

    def _state(self) -> dict[str, Any]:
        (keys, counts), low, high, nans = self._whole()
        return {
            "relative_error": self._relative_error,
            "nan_policy": self.nan_policy,
            "count": self.count,
            "nans": nans,
            "extremes": encode_floats([low, high]),
            "key_steps": np.diff(keys, prepend=0).tolist(),
            "counts": counts.tolist(),
        }

    @classmethod
    def _restore(cls, state: Mapping[str, Any]) -> Self:
        sketch = cls(state["relative_error"], nan_policy=state["nan_policy"])
        keys = decode_integers("key_steps", state["key_steps"]).cumsum()
        counts = decode_integers("counts", state["counts"])
        low, high = decode_floats("extremes", state["extremes"], 1).tolist()
        nans = checks.integer("nans", state["nans"], 0)
        require(len(keys) == len(counts) and (counts > 0).all(), "each key must have a count")
        require((keys[1:] > keys[:-1]).all(), "keys must ascend")
        if len(keys):
            ends = buckets.keys_of(np.array([low, high]), sketch._bits)
            require(low <= high and (keys[[0, -1]] == ends).all(), "keys must span the extremes")
        else:
            require(low == -high == math.inf, "an empty sketch has no extremes")
        size = sum(state["counts"])
        require(size < _MOST_VALUES and size + nans == state["count"], "count must match counts")
        require(not nans or sketch.nan_policy == "propagate", "only 'propagate' keeps NaN")
        sketch._contents = _Contents(Buckets(keys, counts), low, high, nans)
        return sketch
