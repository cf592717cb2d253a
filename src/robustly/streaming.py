"""Moments of a stream, in constant memory."""

import copy
import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from ._adapters.feeding import Slots, batches, one_value
from ._adapters.scopes import FLOAT64, Axis
from ._adapters.unwrap import unwrap
from ._drivers.online import accumulate_rows, accumulate_value
from ._engine import checks
from ._engine.diagnostics import refuse_nan, report
from ._engine.stored import Stored, decode_floats, encode_floats, require
from ._kernels.moments import FIELDS, Moments, no_moments
from ._kernels.status import TOO_FEW
from .moments import _STATE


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

    def __init__(self, ddof: float = 1, *, nan_policy: str = "propagate") -> None:
        self.ddof = checks.non_negative("ddof", ddof)
        self.nan_policy = checks.choice("nan_policy", nan_policy, checks.NAN_POLICIES)
        self._slots = Slots()
        self._table = np.array([no_moments()])  # A row of `Moments` a slot.

    def update(self, value: Any) -> Self:
        """Add one number; or one row, if there is an accumulator for each column."""
        if self._slots.shape:
            row = unwrap(value, "value")
            self._slots.check(Slots.of(row, ()))
            return self.update_many(row.data.in_memory().as_masked()[None], axis=0)
        number = value if type(value) is float else one_value(value)
        if number != number and self.nan_policy == "raise":
            refuse_nan("value")
        if number is not None and (number == number or self.nan_policy == "propagate"):
            accumulate_value.call(self._table, number)
        return self

    def update_many(self, values: Any, axis: Axis = None) -> Self:
        """Add an array, or an iterable of numbers or arrays.

        ``axis=0``, the default for data frames, keeps one accumulator for each column.
        """
        slots, table = self._slots, self._table
        for box in batches(values):
            axes = box.axes(axis)
            planes = np.asarray(box.data.reduce(_STATE, axes, self.nan_policy, FLOAT64))
            slots, table = _joined(slots, table, Slots.of(box, axes), planes.reshape(FIELDS, -1).T)
        self._slots, self._table = slots, table
        return self

    def merge(self, other: "RunningStats") -> Self:
        """Add all that another has seen. It is left as it was."""
        if not isinstance(other, RunningStats):
            raise TypeError(f"other must be a RunningStats; got a {type(other).__name__}")
        if self.nan_policy != "propagate" and np.isnan(other._fields.low).any():
            raise ValueError(f"other has propagated a NaN, but nan_policy is {self.nan_policy!r}")
        self._slots, self._table = _joined(self._slots, self._table, other._slots, other._table)
        return self

    def __add__(self, other: "RunningStats") -> Self:
        return copy.copy(self).merge(other) if isinstance(other, RunningStats) else NotImplemented

    @property
    def _fields(self) -> Any:
        return Moments(*self._table.T)

    def _statistic(self, values: np.ndarray, too_few: float = 0) -> Any:
        enough = self._fields.size > too_few
        report(0 if enough.all() else TOO_FEW, self.nan_policy)
        return self._slots.label(np.where(enough, values, np.nan))

    def _variances(self) -> np.ndarray:
        with np.errstate(all="ignore"):
            return abs(self._fields.m2 / (self._fields.size - self.ddof))

    @property
    def count(self) -> Any:
        """How many values have been added; omitted and masked ones are not."""
        counts = self._fields.size.astype(np.int64)
        return self._slots.label(counts) if self._slots.shape else int(counts[0])

    @property
    def mean(self) -> Any:
        """The arithmetic mean."""
        return self._statistic(self._fields.anchor + self._fields.offset)

    @property
    def variance(self) -> Any:
        """sum((x - mean)²) / (count - ddof)."""
        return self._statistic(self._variances(), self.ddof)

    @property
    def std(self) -> Any:
        """The square root of `variance`."""
        return self._statistic(np.sqrt(self._variances()), self.ddof)

    @property
    def minimum(self) -> Any:
        """The least value."""
        return self._statistic(self._fields.low)

    @property
    def maximum(self) -> Any:
        """The greatest value."""
        return self._statistic(self._fields.high)

    def __repr__(self) -> str:
        if self._slots.shape:
            return f"RunningStats(columns of shape {self._slots.shape})"
        if self.count <= self.ddof:
            return f"RunningStats(count={self.count})"
        return f"RunningStats(count={self.count}, mean={self.mean:.6g}, std={self.std:.6g})"

    def _state(self) -> dict[str, Any]:
        columns = zip(Moments._fields, map(encode_floats, self._fields), strict=True)
        return {
            "ddof": self.ddof,
            "nan_policy": self.nan_policy,
            **self._slots.state(),
            **dict(columns),
        }

    @classmethod
    def _restore(cls, state: Mapping[str, Any]) -> Self:
        stats = cls(state["ddof"], nan_policy=state["nan_policy"])
        stats._slots = Slots.restore(state)
        stats._table = np.column_stack(
            [decode_floats(key, state[key], 1) for key in Moments._fields]
        )
        size, _, _, m2, low, high = stats._fields
        require(len(size) == math.prod(stats._slots.shape), "the moments must match shape")
        require(
            ((size >= 0) & (size < 2**63) & (size == np.floor(size))).all(), "size must be counts"
        )
        require(not (m2 < 0).any(), "m2 must not be negative")
        require(((low > high) == (size == 0)).all(), "low and high must agree with size")
        return stats


def _joined(
    slots: Slots, table: np.ndarray, other_slots: Slots, others: np.ndarray
) -> tuple[Slots, np.ndarray]:
    """A new table; a side that is pooled and has seen nothing takes the other's columns."""
    if not other_slots.shape and not others[0, 0]:
        return slots, table
    if not slots.shape and not table[0, 0]:
        slots, table = other_slots, np.tile(table, (len(others), 1))
    slots.check(other_slots)
    table = table.copy()
    accumulate_rows.call(table, np.ascontiguousarray(others))
    return slots, table
