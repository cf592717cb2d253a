"""Moments of a stream, in constant memory."""

import copy
import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from .._containers.box import Box
from .._containers.rounding import EXACT, distances
from .._containers.units import shared_unit
from .._core import checks
from .._core.data.arrays import Data, Table
from .._core.data.gate import FLOAT64
from .._core.diagnostics import refuse_nan, report
from .._core.types import Axis, Container, Labelled, NanPolicy, Number
from .._kernels.moments import FIELDS, Moments, no_moments, square_scale, std_of, variance_of
from .._kernels.status import TOO_FEW
from .._slices.scope import Slices
from .._statistics.moments import STATE
from .features import Features
from .feeding import Intake, as_batch, plain_number
from .origins import values_of
from .steps import accumulate_rows, accumulate_value
from .stored import Stored, decode_floats, encode_floats, require

_ANCHOR = Moments._fields.index("anchor")


class _Totals(NamedTuple):
    features: Features
    table: np.ndarray  # A row of `Moments` for each feature.

    @property
    def moments(self) -> Any:
        return Moments(*self.table.T)

    def joined(self, other: "_Totals") -> "_Totals":
        """New totals; a side that is pooled and has seen nothing takes the other's columns."""
        features, table = self
        if not other.features.shape and not other.moments.size[0]:
            return self
        if not features.shape and not self.moments.size[0]:
            features, table = other.features, np.tile(table, (len(other.table), 1))
        features.check(other.features)
        table = table.copy()
        accumulate_rows.call(table, np.ascontiguousarray(other.table))
        return _Totals(features, table)

    def means(self) -> np.ndarray:
        moments = self.moments
        return np.where(moments.size > 0, moments.anchor + moments.offset, np.nan)

    def spreads(self, formula: Callable[[Moments, float], np.ndarray], ddof: float) -> np.ndarray:
        moments = self.moments
        with np.errstate(all="ignore"):
            return np.where(moments.size > ddof, formula(moments, ddof), np.nan)


def _no_totals() -> _Totals:
    return _Totals(Features(), np.array([no_moments()]))


def _moments_of(data: Data, axes: tuple[int, ...], nan_policy: str) -> np.ndarray:
    """Integers that float64 rounds are summed again, as distances from their rough mean."""
    planes = np.asarray(Slices(axes).reduce(STATE, data, nan_policy, FLOAT64, None))
    if isinstance(data, Table):
        for i, column in enumerate(data.columns if axes == (0,) else ()):
            if column.values.dtype.char in "lLqQ" and abs(planes[_ANCHOR, i]) >= EXACT:
                planes[:, i] = _moments_of(column, axes, nan_policy)
        return planes
    values = values_of(data)
    if values is None or values.dtype.char not in "lLqQ":
        return planes
    size, anchor, _, _, low, high = planes
    if not ((size > 0) & (np.maximum(-low, high) >= EXACT)).any():
        return planes
    anchor = np.rint(np.where(size > 0, anchor, 0.0))
    counted = data.with_values(distances(values, np.expand_dims(anchor, axes)))
    _, near, offset, m2, _, _ = np.asarray(
        Slices(axes).reduce(STATE, counted, nan_policy, FLOAT64, None)
    )
    return np.array([size, anchor, near + offset, m2, low, high])


def _moments_in(box: Box, axes: tuple[int, ...], nan_policy: str) -> np.ndarray:
    """Planes of `Moments`. A lazy frame holds its integers as floats until it is taken apart."""
    parts = box.parts(axes) if box.data.is_lazy else None
    if parts is None:
        return _moments_of(box.data, axes, nan_policy)
    return np.hstack([_moments_in(*part, nan_policy) for part in parts.values()])


class RunningStats(Stored):
    """The count, mean, variance and extremes of all values so far, in O(1) memory.

    A refused update changes nothing. ``a + b`` merges two into a new one.

    Parameters
    ----------
    ddof
        The variance divides by ``count - ddof``.
    nan_policy
        With ``"propagate"``, a NaN makes every statistic but the count NaN for good.

    References
    ----------
    Welford (1962), "Note on a method for calculating corrected sums of squares and products".
    Chan, Golub and LeVeque (1983), "Algorithms for computing the sample variance".

    Examples
    --------
    >>> stats = rb.RunningStats().update_many([1, 2, 3]).update(4)
    >>> print(stats.count, stats.mean, stats.std)
    4 2.5 1.2909944487358056
    """

    _kind = "RunningStats"

    def __init__(self, ddof: Number = 1, *, nan_policy: NanPolicy = "propagate") -> None:
        super().__init__()
        self.ddof = checks.non_negative("ddof", ddof)
        self.nan_policy = checks.choice("nan_policy", nan_policy, checks.NAN_POLICIES)
        self._totals = _no_totals()

    def update(self, value: Container) -> Self:
        """Add one number; or one row, if it keeps each column apart. Returns itself."""
        number = value if type(value) is float else plain_number(value)
        with self._lock:
            features, table = self._totals
            if features.shape:
                return self._add_row(value)
            if number is None:
                return self.update_many(as_batch(value))
            if number == number or self.nan_policy == "propagate":
                accumulate_value.call_briefly(table, number)
            elif self.nan_policy == "raise":
                refuse_nan("value")
        return self

    def _add_row(self, value: Container) -> Self:
        intake = Intake(self._unit)
        row = intake.box(value, "value")
        self._totals.features.check(Features.of(row, ()))
        added, _ = self._totals_of(row.data.in_memory().as_masked()[None], 0)
        return self._add(added, intake.unit)

    def _totals_of(self, values: Container, axis: Axis) -> tuple[_Totals, str | None]:
        totals, intake = _no_totals(), Intake(self._unit)
        for box in intake.batches(values):
            axes = box.axes(axis)
            table = _moments_in(box, axes, self.nan_policy).reshape(FIELDS, -1).T
            totals = totals.joined(_Totals(Features.of(box, axes), table))
        return totals, intake.unit

    def _add(self, added: _Totals, unit: str | None) -> Self:
        with self._lock:
            self._totals, self._unit = self._totals.joined(added), shared_unit(self._unit, unit)
        return self

    def update_many(self, values: Container, axis: Axis = None) -> Self:
        """Add an array, or an iterable of numbers or arrays. Returns itself.

        ``axis=0``, the default for data frames, keeps one accumulator for each column.
        """
        return self._add(*self._totals_of(values, axis))

    def merge(self, other: "RunningStats") -> Self:
        """Add all that another has seen. It is left as it was. Returns itself."""
        if not isinstance(other, RunningStats):
            raise TypeError(f"other must be a RunningStats; got a {type(other).__name__}")
        added = other._snapshot()
        if self.nan_policy != "propagate" and np.isnan(added.moments.low).any():
            raise ValueError(f"other has propagated a NaN, but nan_policy is {self.nan_policy!r}")
        return self._add(added, other._unit)

    def __add__(self, other: "RunningStats") -> Self:
        return copy.copy(self).merge(other) if isinstance(other, RunningStats) else NotImplemented

    def _snapshot(self) -> _Totals:
        with self._lock:
            return _Totals(self._totals.features, self._totals.table.copy())

    def _statistic(self, formula: Callable[[_Totals], np.ndarray], too_few: float = 0) -> Any:
        totals = self._snapshot()
        enough = totals.moments.size > too_few
        report(0 if enough.all() else TOO_FEW, self.nan_policy)
        return totals.features.label(np.where(enough, formula(totals), np.nan))

    @property
    def count(self) -> Labelled:
        """How many values have been added; omitted and masked ones are not."""
        totals = self._snapshot()
        counts = totals.moments.size.astype(np.int64)
        return totals.features.label(counts) if totals.features.shape else int(counts[0])

    @property
    def mean(self) -> Labelled:
        """The arithmetic mean."""
        return self._statistic(_Totals.means)

    @property
    def variance(self) -> Labelled:
        """sum((x - mean)²) / (count - ddof)."""
        return self._statistic(lambda totals: totals.spreads(variance_of, self.ddof), self.ddof)

    @property
    def std(self) -> Labelled:
        """The square root of `variance`."""
        return self._statistic(lambda totals: totals.spreads(std_of, self.ddof), self.ddof)

    @property
    def minimum(self) -> Labelled:
        """The least value."""
        return self._statistic(lambda totals: totals.moments.low)

    @property
    def maximum(self) -> Labelled:
        """The greatest value."""
        return self._statistic(lambda totals: totals.moments.high)

    def __repr__(self) -> str:
        if shape := self._totals.features.shape:
            return f"RunningStats(columns of shape {shape})"
        if self.count <= self.ddof:
            return f"RunningStats(count={self.count})"
        return f"RunningStats(count={self.count}, mean={self.mean:.6g}, std={self.std:.6g})"

    def _state(self) -> dict[str, Any]:
        moments = self._totals.moments
        columns = moments._asdict()
        with np.errstate(all="ignore"):
            scale = square_scale(moments.low, moments.high)
            if (scale != 1).any():  # The plain sum, which the format asks for, may leave float64.
                columns |= {"m2": moments.m2 / scale / scale, "scaled_m2": moments.m2}
        return {
            "ddof": self.ddof,
            "nan_policy": self.nan_policy,
            **self._totals.features.state(),
            **{key: encode_floats(column) for key, column in columns.items()},
        }

    @classmethod
    def _restore(cls, state: Mapping[str, Any]) -> Self:
        stats = cls(state["ddof"], nan_policy=state["nan_policy"])
        table = np.column_stack([decode_floats(key, state[key], 1) for key in Moments._fields])
        stats._totals = _Totals(Features.restore(state), table)
        size, _, _, m2, low, high = stats._totals.moments
        with np.errstate(all="ignore"):
            scale = square_scale(low, high)
            m2[:] = m2 * scale * scale
        if "scaled_m2" in state:
            m2[:] = decode_floats("scaled_m2", state["scaled_m2"], 1)
        shape = stats._totals.features.shape
        require(len(size) == math.prod(shape), "the moments must match shape")
        require(
            ((size >= 0) & (size < 2**63) & (size == np.floor(size))).all(), "size must be counts"
        )
        require(not (m2 < 0).any(), "m2 must not be negative")
        require(((low > high) == (size == 0)).all(), "low and high must agree with size")
        return stats
