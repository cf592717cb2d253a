"""Reads a container: its data, its axes and its named parts. A `Labeller` does the reverse."""

import copy
import datetime
import operator
from collections.abc import Hashable, Mapping, Sequence
from typing import Self, TypeAlias

import numpy as np

from .._core import checks
from .._core.data.arrays import Array, Data
from .._core.data.gate import admit, as_masked_array, is_null
from .._core.labels import groups
from .._core.types import Container, Keys, Labelled
from .._jit.threads import lazy
from . import measures, units
from .labeller import PLAIN, Labeller, MaskedLabeller
from .measures import Measure
from .times import as_instants, first_time


class _Default(int):
    """Tells an argument that was left out from the same number given outright."""


_PLAIN_NUMBERS = frozenset({float, int, np.float64})
FIRST_AXIS: int = _Default(0)


class Box:
    """NumPy's behaviour, which the other libraries' boxes refine."""

    indexes: Sequence[Keys] = ()  # A pandas index or None for each axis, if it has labels.
    default_axis: int | None = None
    column_names: list[Hashable] | None = None
    measure: Measure | None = None  # What its numbers are counted in, once it is `opened`.
    is_open = False
    is_loaded = False  # For work that reads all of it at once.
    groups_lazily = False
    is_measured_late = False  # Only as its data is read.

    def __init__(self, source: Labelled, name: str) -> None:
        self.source, self.name = source, name

    @lazy
    def labeller(self) -> Labeller:
        return MaskedLabeller(self.source) if isinstance(self.source, np.ma.MaskedArray) else PLAIN

    @lazy
    def _companions(self) -> dict[int, dict[str, Keys]]:
        """Their labels, by axis and by name."""
        return {}

    @staticmethod
    def bare_values(source: Labelled, lone: bool) -> np.ndarray | None:
        """Its values, if it has no nulls, and no labels for a ``lone`` result or for several."""
        listed = type(source) in (list, tuple) and _PLAIN_NUMBERS.issuperset(map(type, source))
        if not listed or (source and abs(source[0]) > measures.LARGE):  # They may share an offset.
            return None
        values = np.array(source)
        return values.astype(np.float64) if values.dtype.kind == "i" else values

    # Read on first use, since labels and times come in boxes too and are not numbers.
    data: lazy[Data] = lazy(operator.methodcaller("read"))

    def read(self) -> Data:
        return Array(*admit(units.magnitude_of(self.source), self.name))

    @lazy
    def extent(self) -> tuple[int, ...]:
        """The shape of the data, which may not be readable yet."""
        return self.shape if "data" not in vars(self) and self.holds_times() else self.data.shape

    def holds_times(self) -> bool:
        kind = getattr(getattr(self.source, "dtype", None), "kind", None)
        listed = kind == "O" and isinstance(self.source, np.ndarray)
        if listed or isinstance(self.source, list | tuple):
            return first_time(self.source) is not None
        return kind in ("M", "m") or isinstance(self.source, datetime.date | datetime.timedelta)

    @property
    def time_zone(self) -> datetime.tzinfo | None:
        listed = isinstance(self.source, list | tuple) or getattr(self.source, "dtype", 0) == "O"
        return getattr(first_time(self.source), "tzinfo", None) if listed else None

    def read_times(self) -> np.ndarray:
        """The times, masked where they are null rather than NaT."""
        given, times = self.as_array(), self.as_times()
        hidden = np.ma.getmask(given)
        if given.dtype.kind == "O":
            hidden = hidden | np.vectorize(is_null, [bool])(np.asarray(given))
        return np.ma.MaskedArray(times, hidden)

    def times_or_numbers(self) -> np.ndarray:
        return self.read_times() if self.holds_times() else self.data.in_memory().as_masked()

    def read_measured(self) -> tuple[Data, Measure | None]:
        if "data" not in vars(self) and self.holds_times():
            return measures.of_times(self.read_times())
        return measures.of_integers(self.data)

    def opened(self) -> Self:
        """Itself, with times as its `data`, and large integers counted from their own origin."""
        if not self.is_open:
            self.data, self.measure = self.read_measured()
            self.is_open = True
            vars(self).pop("labeller", None)  # It depends on the measure.
        return self

    def unmeasured(self) -> Self:
        """Itself, open with its numbers as they are. Times are refused."""
        self.data, self.is_open = self.data, True
        return self

    def from_zero(self) -> Self:
        """A twin whose numbers have no origin."""
        twin = copy.copy(self)
        if self.measure is not None:
            vars(twin).pop("data")  # Lazy data and chunks are simply read again.
            if self.measure.from_zero is not None:
                twin.data = self.measure.from_zero
            twin.measure = self.measure._replace(origin=0, originals=None)
        return twin

    @property
    def quantity(self) -> object:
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
        """The data of another argument, in this one's unit and from its origin."""
        if self.measure is not None:
            return self.measure.numbers(other.times_or_numbers(), other.name, spread)
        return other.data if other.unit is None else other.in_unit(self.unit, spread)

    def converted(self, unit: str | None) -> Self:
        """A box whose data is `in_unit`."""
        if unit is None or self.unit in (None, unit):
            return self
        twin = copy.copy(self)
        twin.data = self.in_unit(unit)
        return twin

    @property
    def shape(self) -> tuple[int, ...]:
        """For labels and times, which are not numbers and so have no `data`."""
        return getattr(self.source, "shape", None) or np.shape(self.source)

    def axes(self, axis: object) -> tuple[int, ...]:
        return checks.axes(self.default_axis if axis is None else axis, len(self.extent))

    def one_axis(self, axis: object) -> int:
        axes = self.axes(axis)
        if len(axes) != 1:
            raise ValueError(f"axis must be one dimension of {self.name}; got {checks.brief(axis)}")
        return axes[0]

    def labels_along(self, axis: int) -> Keys:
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

    def axis_along(self, axis: object, other: "Box | None") -> int:
        """`one_axis`; but if that was left at its default, the dimension that ``other`` names."""
        if axis is FIRST_AXIS and self.extent:
            return 0
        if type(axis) is int and 0 <= axis < len(self.extent):
            return axis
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

    def as_array(self) -> np.ndarray:
        """The contents, whatever their dtype, masked where they are null."""
        if isinstance(self.source, list | tuple) and any(
            isinstance(item, str | bytes) for item in self.source
        ):
            return np.array(self.source, object)  # NumPy would make NaN "nan", and drop a last NUL.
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
            times = as_instants(times.ravel().tolist()).reshape(times.shape)
        if times.dtype.kind not in "Mm" and times.size:
            raise TypeError(
                f"times must be dates or durations (datetime64, timedelta64); got {times.dtype}"
            )
        times = times if times.dtype.kind in "Mm" else times.astype("M8[s]")
        if np.ma.is_masked(given):
            return np.where(np.ma.getmask(given), times.dtype.type("NaT"), times)
        return times

    def as_clock(self) -> np.ndarray:
        """Times or plain numbers, masked where a number is null."""
        numeric = not self.holds_times() and np.asarray(self.as_array()[:1]).dtype.kind in "iuf"
        return self.data.in_memory().as_masked() if numeric else self.as_times()

    def as_filled_clock(self) -> np.ndarray:
        """The same, with NaN there."""
        given = self.as_clock()
        return np.ma.filled(given.astype(np.float64), np.nan) if np.ma.is_masked(given) else given

    def own_times(self, axis: int) -> Keys:
        return self.indexes[axis] if self.indexes else None

    def named(self, name: Hashable) -> Labelled:
        """A column, an index level or a coordinate."""
        raise TypeError(
            f"{checks.brief(name)} cannot name a part of {self.name}, a "
            f"{type(self.source).__name__}; pass the values themselves"
        )

    @property
    def member_names(self) -> list[Hashable] | None:
        return self.column_names

    def member(self, name: Hashable) -> "Box":
        """One column or variable."""
        return Box.named(self, name)

    def members(self, names: Sequence[Hashable]) -> "Box":
        return Box.named(self, names[0] if names else None)

    def without(self, names: Sequence[Hashable]) -> "Box":
        """With these as data no more. Its columns no longer follow the caller's."""
        return self

    def as_keys(self) -> Mapping[Hashable, Container] | None:
        """If it holds several keys, those by name."""
        return None

    def key_columns(
        self, keys: Mapping[Hashable, "Box"], found: groups.Grouping
    ) -> dict[str, Labelled]:
        """Each group's keys, if results have no index to hold them."""
        return {}

    def divides(self, axes: tuple[int, ...]) -> bool:
        """Whether work along these axes keeps its columns or variables apart."""
        return False

    def parts(self, axes: tuple[int, ...]) -> "Parts | None":
        """If it `divides` and must be taken piece by piece, each piece and its own axes."""
        return None

    def axes_in(self, member: "Box", axes: tuple[int, ...]) -> tuple[int, ...]:
        return axes

    def share_of(self, companion: Container, part: Hashable) -> Container:
        """What belongs to one of the `parts`, of an argument that goes with the whole."""
        return companion


class ArrayBox(Box):
    """Plain numbers, in which there is nothing to read or to measure."""

    __slots__ = ("data", "extent", "is_open", "labeller", "measure")  # Quicker than what they hide.

    def __init__(self, source: np.ndarray, name: str) -> None:
        self.source, self.name, self.data = source, name, Array(source)
        self.extent, self.labeller = self.data.shape, PLAIN
        self.is_open, self.measure = True, None


Parts: TypeAlias = dict[Hashable, tuple[Box, tuple[int, ...]]]


def _same_labels(a: Keys, b: Keys) -> bool:
    return list(a) == list(b) if isinstance(a, list) or isinstance(b, list) else a.equals(b)


def given_name(dimension: str | None) -> str | None:
    """xarray makes up dim_0, dim_1, ... for dimensions that nobody named."""
    return None if dimension is None or dimension.removeprefix("dim_").isdigit() else dimension
