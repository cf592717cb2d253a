"""Approximate quantiles of a stream, in bounded memory."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple, Self, overload

import numpy as np

from .._adapters.unwrap import floats_of
from .._engine import checks
from .._engine.diagnostics import report
from .._engine.types import Container, Float, FloatArray, NanPolicy, Number, Numbers, Seed
from .._estimators import order, scale
from .._kernels.status import TOO_FEW
from .._scopes.slices import reduce
from . import compaction
from .stored import decode_floats, encode_floats, require
from .summaries import Sketch, extremes_of


class _Contents(NamedTuple):
    levels: compaction.Levels
    low: float = math.inf
    high: float = -math.inf
    nans: int = 0

    def size(self) -> int:
        return compaction.weight_of(self.levels)

    def joined(self, other: "_Contents") -> "_Contents":
        levels = compaction.joined(self.levels, other.levels)
        return _Contents(
            levels, min(self.low, other.low), max(self.high, other.high), self.nans + other.nans
        )


class QuantileSketch(Sketch[_Contents]):
    """A mergeable summary that gives any quantile to within ``rank_error`` in rank.

    With 99% probability the bound holds for all quantiles at once, for any order of arrival and
    after any merges. At the default it is exact up to 2,000 values and keeps at most about 9,000.
    The error is in rank, so far tails need a `RelativeSketch`; the extremes are exact.

    Parameters
    ----------
    rank_error
        A fraction of the count. Only sketches with the same one merge.
    rng
        A seed or a ``Generator``.
    nan_policy
        As in `RunningStats`.

    References
    ----------
    Karnin, Lang and Liberty (2016), "Optimal quantile approximation in streams".

    Examples
    --------
    >>> sketch = rb.QuantileSketch(rng=0).update_many(np.arange(1_000_000))
    >>> print(abs(sketch.quantile(0.9) - 900_000) < 5_000)
    True
    """

    __module__ = "robustly.sketch"
    _kind, _accuracy = "QuantileSketch", "rank_error"

    def __init__(
        self, rank_error: float = 0.005, *, rng: Seed = None, nan_policy: NanPolicy = "propagate"
    ) -> None:
        super().__init__(nan_policy)
        self._rank_error = checks.number("rank_error", rank_error, 1e-9, 1, "[)")
        self._seed = int(checks.generator(rng).integers(2**53))

    def _contents_of(self, values: np.ndarray, nans: int) -> _Contents:
        return _Contents([values] if len(values) else [], *extremes_of(values), nans)

    def _compacted(self, contents: _Contents) -> _Contents:
        width = compaction.width_for(self._rank_error)
        levels, low, high, _ = contents
        return contents._replace(levels=compaction.compacted(levels, width, self._seed, low, high))

    def _sample(self, contents: _Contents | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Values and their weights; just a NaN if there is no answer."""
        levels, _, _, nans = contents or self._whole()
        if nans or not any(map(len, levels)):
            report(0 if nans else TOO_FEW, self.nan_policy)
            return np.array([math.nan]), np.ones(1)
        weights = np.repeat(2.0 ** np.arange(len(levels)), list(map(len, levels)))
        return np.concatenate(levels), weights

    @overload
    def quantile(self, q: Number) -> Float: ...
    @overload
    def quantile(self, q: Numbers) -> FloatArray: ...
    def quantile(self, q: Container) -> Float | FloatArray:
        """Returns one quantile or an array of them, by the linear method of `quantile`."""
        fractions, contents = checks.fractions("q", q), self._whole()
        values, weights = self._sample(contents)
        found = reduce(order.quantile(fractions, "linear"), values, weights=weights)
        ends = np.where(fractions == 0, contents.low, contents.high)
        return np.where((fractions % 1 == 0) & ~np.isnan(values[0]), ends, found)[()]

    @overload
    def cdf(self, x: Number) -> Float: ...
    @overload
    def cdf(self, x: Container) -> Any: ...
    def cdf(self, x: Container) -> Float | FloatArray:
        """Returns the share of the values that are at most ``x``, a number or an array."""
        points, (values, weights) = floats_of(x, "x", self._unit), self._sample()
        ranked = np.argsort(values)
        shares = np.append(0, weights[ranked].cumsum()) / weights.sum()
        found = shares[np.searchsorted(values[ranked], points, "right")]
        return np.where(np.isnan(points) | np.isnan(values[0]), np.nan, found)[()]

    @property
    def rank_error(self) -> float:
        """The bound that it was made with."""
        return self._rank_error

    @property
    def mad(self) -> float:
        """The normal MAD about `median`, to within twice ``rank_error`` in rank."""
        values, weights = self._sample()
        return reduce(scale.mad("normal", None), values, weights=weights)

    def _state(self) -> dict[str, Any]:
        levels, low, high, nans = self._contents
        return {
            "rank_error": self._rank_error,
            "nan_policy": self.nan_policy,
            "seed": self._seed,
            "count": self.count,
            "nans": nans,
            "extremes": encode_floats([low, high]),
            "levels": list(map(encode_floats, levels)),
            "pending": encode_floats(self._pending),
        }

    @classmethod
    def _restore(cls, state: Mapping[str, Any]) -> Self:
        sketch = cls(state["rank_error"], nan_policy=state["nan_policy"])
        levels = [decode_floats("each level", level, 1) for level in state["levels"]]
        low, high = decode_floats("extremes", state["extremes"], 1).tolist()
        sketch._seed = checks.integer("seed", state["seed"], 0)
        sketch._contents = _Contents(levels, low, high, checks.integer("nans", state["nans"], 0))
        sketch._pending = decode_floats("pending", state["pending"], 1).tolist()
        within = all(((low <= level) & (level <= high)).all() for level in levels)
        require(
            within and not math.isnan(low) and not math.isnan(high),
            "levels must lie within extremes",
        )
        require(sketch.count == state["count"] and len(levels) < 64, "count must match levels")
        return sketch
