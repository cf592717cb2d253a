"""Approximate quantiles of a stream, in bounded memory."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple, Self, overload

import numpy as np

from .._adapters.units import shared_unit
from .._adapters.unwrap import floats_of
from .._engine import checks
from .._engine.diagnostics import refuse_nan, report
from .._engine.passes.steps import changed_while_read
from .._engine.types import Container, Float, FloatArray, NanPolicy, Number, Numbers, Seed
from .._estimators import order, scale
from .._kernels.status import TOO_FEW
from .._scopes.slices import reduce
from . import compaction
from .feeding import Intake, as_batch, is_container, plain_number, present_values
from .stored import Stored, decode_floats, encode_floats, require

_MOST_PENDING = 1024


class _Contents(NamedTuple):
    levels: compaction.Levels
    low: float = math.inf
    high: float = -math.inf
    nans: int = 0

    def joined(self, other: "_Contents") -> "_Contents":
        levels = compaction.joined(self.levels, other.levels)
        return _Contents(
            levels, min(self.low, other.low), max(self.high, other.high), self.nans + other.nans
        )


def _contents_of(values: np.ndarray, nans: int = 0) -> _Contents:
    low, high = values.min(initial=math.inf), values.max(initial=-math.inf)
    if len(values) and not low <= high:
        raise changed_while_read()
    return _Contents([values], low, high, nans)


class QuantileSketch(Stored):
    """A mergeable summary that gives any quantile to within ``rank_error`` in rank.

    With 99% probability the bound holds for all quantiles at once, for any order of arrival and
    after any merges. At the default it is exact up to 2,000 values and keeps at most about 9,000.
    The error is in rank, so q = 0.999 needs a smaller ``rank_error``; the extremes are exact.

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
    _kind = "QuantileSketch"

    def __init__(
        self, rank_error: float = 0.005, *, rng: Seed = None, nan_policy: NanPolicy = "propagate"
    ) -> None:
        super().__init__()
        self._rank_error = checks.number("rank_error", rank_error, 1e-9, 1, "[)")
        self.nan_policy = checks.choice("nan_policy", nan_policy, checks.NAN_POLICIES)
        self._seed = int(checks.generator(rng).integers(2**53))
        self._contents = _Contents([])
        self._pending: list[float] = []

    def _compacted(self, contents: _Contents) -> _Contents:
        width = compaction.width_for(self._rank_error)
        levels, low, high, _ = contents
        return contents._replace(levels=compaction.compacted(levels, width, self._seed, low, high))

    def _twin(self) -> Self:
        """A copy that shares the levels, which are never changed in place."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _pending=list(self._pending))
        return twin

    def _whole(self) -> _Contents:
        with self._lock:
            contents, pending = self._contents, np.array(self._pending)
        return contents.joined(_contents_of(*present_values(pending, "propagate")))

    def update(self, value: Container) -> Self:
        """Add one number. Returns itself."""
        number = value if type(value) is float else plain_number(value)
        if number is None:
            return self.update_many(as_batch(value))
        if number != number and self.nan_policy == "raise":
            refuse_nan("value")
        if number == number or self.nan_policy == "propagate":
            with self._lock:
                self._pending.append(number)
                if len(self._pending) >= _MOST_PENDING:
                    self._contents, self._pending = self._compacted(self._whole()), []
        return self

    def _fed(self, contents: _Contents, values: Container) -> tuple[_Contents, str | None]:
        intake = Intake(self._unit)
        for batch in intake.flat_batches(values):
            added = _contents_of(*present_values(batch, self.nan_policy))
            contents = self._compacted(contents.joined(added))
        return contents, intake.unit

    def update_many(self, values: Container) -> Self:
        """Add an array, or an iterable of numbers or arrays. Returns itself."""
        if not is_container(values):  # It may wait for a thread that wants the lock.
            return self._add(*self._fed(_Contents([]), values))
        with self._lock:
            self._contents, self._unit = self._fed(self._contents, values)
        return self

    def _add(self, added: _Contents, unit: str | None) -> Self:
        with self._lock:
            unit = shared_unit(self._unit, unit)
            self._contents, self._unit = self._compacted(self._contents.joined(added)), unit
        return self

    def merge(self, other: "QuantileSketch") -> Self:
        """Add all that another has seen. It is left as it was. Returns itself."""
        if not isinstance(other, QuantileSketch):
            raise TypeError(f"other must be a QuantileSketch; got a {type(other).__name__}")
        if other.rank_error != self.rank_error:
            raise ValueError(
                f"other must have rank_error {self.rank_error}; got {other.rank_error}"
            )
        added = other._whole()
        if added.nans and self.nan_policy != "propagate":
            raise ValueError(f"other has propagated a NaN, but nan_policy is {self.nan_policy!r}")
        return self._add(added, other._unit)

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
    def count(self) -> int:
        """How many values have been added; omitted and masked ones are not."""
        with self._lock:
            levels, _, _, nans = self._contents
            return compaction.weight_of(levels) + nans + len(self._pending)

    @property
    def median(self) -> float:
        """``quantile(0.5)``."""
        return np.float64(self.quantile(0.5))

    @property
    def mad(self) -> float:
        """The normal MAD about `median`, to within twice ``rank_error`` in rank."""
        values, weights = self._sample()
        return reduce(scale.mad("normal", None), values, weights=weights)

    @property
    def minimum(self) -> float:
        """The exact least value."""
        return np.float64(self.quantile(0))

    @property
    def maximum(self) -> float:
        """The exact greatest value."""
        return np.float64(self.quantile(1))

    def __repr__(self) -> str:
        return f"QuantileSketch(rank_error={self._rank_error}, count={self.count})"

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
