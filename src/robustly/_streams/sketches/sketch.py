"""Approximate quantiles of a stream, in bounded memory."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple, Self, overload

import numpy as np

from ..._containers.rounding import EXACT, distances
from ..._containers.unwrap import floats_of, unwrap
from ..._core import checks
from ..._core.diagnostics import report
from ..._core.types import Container, Float, FloatArray, NanPolicy, Number, Numbers, Seed
from ..._kernels.status import TOO_FEW
from ..._slices.scope import reduce
from ..._statistics import order, scale
from .. import origins
from ..stored import decode_floats, encode_floats, require
from ..summaries import Sketch, extremes_of
from . import compaction


class _Contents(NamedTuple):
    levels: compaction.Levels
    low: float = math.inf
    high: float = -math.inf
    nans: int = 0
    origin: int = 0  # Of the levels and the extremes.

    def size(self) -> int:
        return compaction.weight_of(self.levels)

    def ends_from(self, origin: int) -> list[float]:
        return origins.moved(np.array([self.low, self.high]), self.origin, origin).tolist()

    def suits(self, origin: int) -> bool:
        """Only while the values are exact from it, so that the extremes stay so."""
        low, high = self.ends_from(origin)
        return origins.suits(origin, low, high) and max(-low, high) < EXACT

    def counted_from(self, origin: int) -> "_Contents":
        levels = [origins.moved(level, self.origin, origin) for level in self.levels]
        low, high = self.ends_from(origin)
        return _Contents(levels, low, high, self.nans, origin)

    def joined(self, other: "_Contents") -> "_Contents":
        if self.origin != other.origin:
            origin = self.origin or other.origin
            origin = origin if self.suits(origin) and other.suits(origin) else 0
            return self.counted_from(origin).joined(other.counted_from(origin))
        levels = compaction.joined(self.levels, other.levels)
        low, high = min(self.low, other.low), max(self.high, other.high)
        return _Contents(levels, low, high, self.nans + other.nans, self.origin)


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

    _kind, _accuracy = "QuantileSketch", "rank_error"

    def __init__(
        self, rank_error: float = 0.005, *, rng: Seed = None, nan_policy: NanPolicy = "propagate"
    ) -> None:
        super().__init__(nan_policy)
        self._rank_error = checks.number("rank_error", rank_error, 1e-9, 1, "[)")
        self._seed = int(checks.generator(rng).integers(2**53))

    def _contents_of(self, values: np.ndarray, nans: int) -> _Contents:
        return _Contents([values] if len(values) else [], *extremes_of(values), nans)

    def _contents_in(self, batch: np.ndarray) -> _Contents:
        if batch.dtype.kind in "iu":
            counted, origin = origins.counted(batch.ravel())
            if origin:
                contents = super()._contents_in(counted)._replace(origin=origin)
                if contents.suits(origin):
                    return contents
        return super()._contents_in(batch)

    def _compacted(self, contents: _Contents) -> _Contents:
        width = compaction.width_for(self._rank_error)
        levels, low, high, *_ = contents
        return contents._replace(levels=compaction.compacted(levels, width, self._seed, low, high))

    def _sample(self, contents: _Contents) -> tuple[np.ndarray, np.ndarray]:
        """Values from the origin, and their weights; just a NaN if there is no answer."""
        levels, _, _, nans, _ = contents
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
        found = np.where((fractions % 1 == 0) & ~np.isnan(values[0]), ends, found)
        return origins.moved(found, contents.origin, 0)[()]

    @overload
    def cdf(self, x: Number) -> Float: ...
    @overload
    def cdf(self, x: Container) -> Any: ...
    def cdf(self, x: Container) -> Float | FloatArray:
        """Returns the share of the values that are at most ``x``, a number or an array."""
        points, contents = floats_of(x, "x", self._unit), self._whole()
        values, weights = self._sample(contents)
        if contents.origin:
            given = np.asarray(unwrap(x).in_unit(self._unit).in_memory().values)
            points = np.where(np.isnan(points), np.nan, distances(given, contents.origin))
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
        values, weights = self._sample(self._whole())
        return reduce(scale.mad("normal", None), values, weights=weights)

    def _state(self) -> dict[str, Any]:
        levels, low, high, nans, origin = self._contents
        return {
            "rank_error": self._rank_error,
            "nan_policy": self.nan_policy,
            "seed": self._seed,
            "count": self.count,
            "nans": nans,
            "extremes": encode_floats([low, high]),
            "levels": list(map(encode_floats, levels)),
            "pending": encode_floats(self._pending[:]),
            **({"origin": origin} if origin else {}),
        }

    @classmethod
    def _restore(cls, state: Mapping[str, Any]) -> Self:
        sketch = cls(state["rank_error"], nan_policy=state["nan_policy"])
        levels = [decode_floats("each level", level, 1) for level in state["levels"]]
        low, high = decode_floats("extremes", state["extremes"], 1).tolist()
        sketch._seed = checks.integer("seed", state["seed"], 0)
        nans = checks.integer("nans", state["nans"], 0)
        origin = origins.restored_origin(state.get("origin", 0))
        sketch._contents = _Contents(levels, low, high, nans, origin)
        sketch._pending.extend(decode_floats("pending", state["pending"], 1).tolist())
        within = all(((low <= level) & (level <= high)).all() for level in levels)
        require(within and not np.isnan([low, high]).any(), "levels must lie within extremes")
        require(sketch.count == state["count"] and len(levels) < 64, "count must match levels")
        return sketch
