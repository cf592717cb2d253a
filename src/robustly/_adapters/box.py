"""A container taken apart: its data, and how to put its labels back on results."""

import copy
import datetime
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from .._engine import checks, groups
from .._engine.data import Array, Data
from .._engine.gate import admit, as_masked_array
from . import units


class _Default(int):
    """Tells an argument that was left out from the same number given outright."""


_PLAIN_NUMBERS = frozenset({float, int, np.float64})
FIRST_AXIS: int = _Default(0)


class Box:
    """NumPy's behaviour, which the other libraries' boxes refine."""

    default_axis: int | None = None
    column_names: list[Any] | None = None

    def __init__(self, source: Any, name: str) -> None:
        self.source, self.name = source, name
        self._data: Data | None = None
        self._companions: dict[int, dict[str, Any]] = {}  # Their labels, by axis and by name.

    @staticmethod
    def bare_values(source: Any, several: bool) -> np.ndarray | None:
        listed = type(source) in (list, tuple) and _PLAIN_NUMBERS.issuperset(map(type, source))
        return np.array(source) if listed else None

    @property
    def data(self) -> Data:
        """Read on first use, since labels and times come in boxes too and are not numbers."""
        if self._data is None:
            self._data = self.read()
        return self._data

    def read(self) -> Data:
        return Array(*admit(units.magnitude_of(self.source), self.name))

    @property
    def quantity(self) -> Any:
        """The object that carries the unit, if there is one."""
        return self.source

    @property
    def unit(self) -> str | None:
        return units.unit_of(self.quantity)

    def in_unit(self, unit: str | None, spread: bool = False) -> Data:
        """Plain numbers are taken to be in ``unit`` already. A ``spread`` has no zero point."""
        if unit is None or self.unit in (None, unit):
            return self.data
        array = self.data.in_memory()
        values = units.convert(array.values.astype(np.float64), self.quantity, unit, self.name)
        if spread:
            values = values - units.convert(np.zeros(()), self.quantity, unit, self.name)
        return Array(np.asarray(values, array.dtype), array.masks)

    def in_own_unit(self, other: "Box", spread: bool = False) -> Data:
        """The data of another argument, in this one's unit."""
        return other.data if other.unit is None else other.in_unit(self.unit, spread)

    def converted(self, unit: str | None) -> Self:
        """A box whose data is `in_unit`."""
        if unit is None or self.unit in (None, unit):
            return self
        twin = copy.copy(self)
        twin._data = self.in_unit(unit)
        return twin

    @property
    def shape(self) -> tuple[int, ...]:
        """For labels and times, which are not numbers and so have no `data`."""
        return getattr(self.source, "shape", None) or np.shape(self.source)

    @property
    def indexes(self) -> Sequence[Any]:
        """A pandas index or None for each axis; empty if the container has no labels."""
        return ()

    def axes(self, axis: Any) -> tuple[int, ...]:
        return checks.axes(self.default_axis if axis is None else axis, len(self.data.shape))

    def one_axis(self, axis: Any) -> int:
        axes = self.axes(axis)
        if len(axes) != 1:
            raise ValueError(f"axis must be one dimension of {self.name}; got {checks.brief(axis)}")
        return axes[0]

    def labels_along(self, axis: int) -> Any:
        """A pandas index, a list of column names, or None."""
        if self.indexes:
            return self.indexes[axis]
        return self.column_names if axis == 1 else None

    def dimension_name(self, axis: int) -> str | None:
        return None

    def check_index(self, axis: int, other: "Box", other_axis: int = 0) -> None:
        """Refuse labels unlike this axis's own or, if it has none, those of other companions."""
        self._check_dimension(axis, other, other_axis)
        theirs = other.labels_along(other_axis)
        if theirs is None:
            return
        own = self.labels_along(axis)
        known = self._companions.setdefault(axis, {}) if own is None else {self.name: own}
        for name, labels in known.items():
            if (own is not None or name != other.name) and not _same_labels(labels, theirs):
                raise ValueError(
                    f"the index or columns of {other.name} differ from those of {name}; align "
                    "them first, or pass .to_numpy() to match by position"
                )
        known[other.name] = theirs

    def _check_dimension(self, axis: int, other: "Box", other_axis: int) -> None:
        theirs = given_name(other.dimension_name(other_axis))
        if theirs is None:
            return
        own = given_name(self.dimension_name(axis)) or self.agreed_dimension(axis, theirs)
        if own != theirs:
            raise ValueError(
                f"{other.name} must lie along the dimension {own!r}; got {checks.brief(theirs)}"
            )

    def agreed_dimension(self, axis: int, offered: str) -> str:
        """The name for an axis that has none of its own."""
        return offered

    def axis_along(self, axis: Any, other: "Box | None") -> int:
        """`one_axis`; but if that was left at its default, the dimension that ``other`` names."""
        return self.one_axis(axis)

    def axes_of(self, other: "Box", along: tuple[int, ...] | None) -> Sequence[int]:
        """Which of this box's axes the axes of a companion argument stand for."""
        ndim, other_ndim = len(self.data.shape), len(other.data.shape)
        if other_ndim == 1 and ndim > 1 and along is None and self.indexes and other.indexes:
            matches = (
                a
                for a, own in enumerate(self.indexes)
                if own is not None and own.equals(other.indexes[0])
            )
            return [next(matches, 0)]
        if along is not None and other_ndim == len(along):
            return along
        return range(ndim - other_ndim, ndim)

    def as_array(self) -> Any:
        """The contents, whatever their dtype, masked where they are null."""
        if isinstance(self.source, list | tuple) and any(
            isinstance(item, str) for item in self.source
        ):
            return np.array(self.source, object)  # NumPy would turn a NaN among strings into "nan".
        array = as_masked_array(units.magnitude_of(self.source))
        listed_floats = isinstance(self.source, list | tuple) and array.dtype == np.float64
        if listed_floats and (abs(array) >= 2.0**53).any():
            return np.array(self.source, object)  # Distinct integers may have become one float.
        return array

    def as_groups(self) -> groups.Grouping:
        labels = self.as_array()
        return groups.from_labels(np.asarray(labels), np.ma.getmask(labels))

    def as_times(self) -> np.ndarray:
        given = self.as_array()
        times = np.asarray(given)
        if times.dtype.kind == "O":
            times = _as_instants(times.tolist())
        if times.dtype.kind not in "Mm" and times.size:
            raise TypeError(
                f"times must be dates or durations (datetime64, timedelta64); got {times.dtype}"
            )
        times = times if times.size else times.astype("M8[s]")
        return (
            np.where(given.mask, times.dtype.type("NaT"), times)
            if np.ma.is_masked(given)
            else times
        )

    def own_times(self, axis: int) -> Any:
        return self.indexes[axis] if self.indexes else None

    def reduced(self, result: Any, axes: tuple[int, ...], keepdims: bool, q: Any) -> Any:
        """Label a reduction's result, which has its kept dimensions and any of ``q`` already."""
        return result

    def square(self, result: np.ndarray) -> Any:
        """Label a matrix that has a row and a column for each column."""
        return result

    def grouped(self, result: Any, axis: int, keys: Any, key_name: Any, q: Any) -> Any:
        return result

    def same_shape(self, result: Any, q: Any = None, keep_missing: bool = False) -> Any:
        if keep_missing and isinstance(self.source, np.ma.MaskedArray):
            return np.ma.MaskedArray(result, np.ma.getmaskarray(self.source).copy())
        return result


def _same_labels(a: Any, b: Any) -> bool:
    return list(a) == list(b) if isinstance(a, list) or isinstance(b, list) else a.equals(b)


def given_name(dimension: str | None) -> str | None:
    """xarray makes up dim_0, dim_1, ... for dimensions that nobody named."""
    return None if dimension is None or dimension.removeprefix("dim_").isdigit() else dimension


def _as_instant(time: Any) -> Any:
    if time is None or time != time:
        return np.datetime64("NaT")
    if hasattr(time, "to_numpy"):  # pandas, with its nanoseconds
        return time.to_numpy()
    if getattr(time, "tzinfo", None) is not None:
        return np.datetime64(time.replace(tzinfo=None)) - np.timedelta64(time.utcoffset())
    if isinstance(time, datetime.timedelta):
        if abs(time.days) > 100_000_000:  # NumPy would wrap it around.
            raise ValueError(f"times must be within 270,000 years; got {time}")
        return np.timedelta64(time)
    return np.datetime64(time) if hasattr(time, "year") else time


def _as_instants(times: list[Any]) -> np.ndarray:
    if times and hasattr(times[0], "calendar"):  # cftime's dates may not exist in NumPy's calendar.
        times = [time - times[0] for time in times]
    return np.array(list(map(_as_instant, times)))
