"""What rows are grouped by: labels, several of them, the names of columns, or bins of time."""

import importlib
from collections.abc import Callable, Hashable, Mapping
from typing import NamedTuple, cast

import numpy as np

from .._containers.box import Box
from .._containers.columnar import ColumnarBox
from .._containers.frames import FrameBox
from .._containers.times import is_cftime
from .._containers.unwrap import unwrap
from .._core import checks, durations
from .._core.checks import brief
from .._core.labels import bins, calendars, groups
from .._core.labels.groups import Grouping
from .._core.types import Container, Dimension, Labelled


class Keyed(NamedTuple):
    box: Box  # Without its key columns.
    axis: int
    groups: Grouping
    name: Hashable  # Of a lone key.
    columns: Mapping[str, Labelled]  # Each group's keys, for tables that have no index.
    clock: Box | None = None  # If the groups are bins of it, some of which may be empty.


def _names(by: object) -> list[Hashable]:
    names = list(by) if isinstance(by, list) else [by]
    if not names or not all(np.isscalar(name) or type(name) is tuple for name in names):
        raise TypeError(
            f"by must be a name or a list of names; got {brief(by)}: pass values as labels"
        )
    if len(set(names)) < len(names):
        raise ValueError(f"by must not repeat a name; got {brief(by)}")
    return names


def check_along(box: Box, axis: int, other: Box) -> None:
    length = box.extent[axis]
    if other.shape != (length,):
        raise ValueError(
            f"{other.name} must have shape ({length},), one for each row along axis; "
            f"got shape {other.shape}"
        )
    box.check_index(axis, other)


def _grouped(
    box: Box, axis: Dimension, keys: Mapping[Hashable, Box], own: bool = False
) -> tuple[int, Grouping]:
    """A frame's ``own`` columns are sure to line up with its rows."""
    along = box.axis_along(axis, first := next(iter(keys.values())))
    for key in () if own and along == 0 else keys.values():
        check_along(box, along, key)
    if len(keys) == 1:
        return along, first.as_groups()
    return along, groups.combined(list(keys), (key.as_groups() for key in keys.values()))


def by_labels(box: Box, labels: Container, axis: Dimension) -> Keyed:
    if isinstance(labels, list) and labels and isinstance(labels[0], tuple):
        labels = np.fromiter(labels, object, len(labels))  # Each is one key, in parts.
    given = unwrap(labels, "labels")
    several = given.as_keys()
    if several is not None and not several:
        raise ValueError("labels must have at least one column")
    keys = (
        {getattr(labels, "name", None): given}
        if several is None
        else {name: unwrap(key, f"key {name!r}") for name, key in several.items()}
    )
    along, found = _grouped(box, axis, keys)
    return Keyed(box.without(()), along, found, next(iter(keys)) if len(keys) == 1 else None, {})


def by_names(box: Box, by: object, axis: Dimension) -> Keyed:
    if type(by) is tuple and by not in (box.column_names or ()):
        by = list(by)
    names, keys = [by] if type(by) is str else _names(by), dict[Hashable, Box]()
    for name in names:
        keys[name] = unwrap(box.named(name), f"key {name!r}")
    along, found = _grouped(box, axis, keys, isinstance(box, FrameBox))
    columns = box.key_columns(keys, found)
    name = getattr(keys[names[0]].source, "name", names[0]) if len(names) == 1 else None
    return Keyed(box.without(names), along, found, name, columns)


class Timed(NamedTuple):
    box: Box  # Without a column of times.
    axis: int
    clock: Box
    name: Hashable


def timed(box: Box, times: Container, axis: Dimension, need: str) -> Timed:
    """The times that were given, or named, or else the index. ``need`` is what wants them."""
    named = isinstance(times, str)
    clock = None if times is None else unwrap(box.named(times) if named else times, "times")
    along = box.axis_along(axis, clock)
    if clock is None:
        if box.own_times(along) is None:
            raise ValueError(f"{need} needs times, or data with an index of times")
        clock = unwrap(box.own_times(along), "times")
    check_along(box, along, clock)
    name = times if named else getattr(clock.source, "name", None)
    return Timed(box.without([times] * named), along, clock, name)


class AmongMore(NamedTuple):
    """In place of ``every``, for a piece of the data, which must get the bins of the whole."""

    every: object
    widened: Callable[[Container], Container]  # Puts the extremes of all times before its own.


def _bins_of(clock: Box, every: object, sides: bins.Sides, given: bool) -> Grouping:
    """Times that are numbers must have been ``given`` outright."""
    if isinstance(every, AmongMore):
        found = _bins_of(unwrap(every.widened(clock.source), "times"), every.every, sides, given)
        return groups.from_bins(found.codes[found.rows - clock.shape[0] :], found.keys)
    for name, side in sides._asdict().items():
        if side is not None:
            checks.choice(name, side, ("left", "right"))
    if is_cftime(clock.source):
        library = importlib.import_module("robustly._containers.libraries.cf_calendars")
        return library.of_dates(np.asarray(clock.source), every, sides)
    instants = clock.as_clock()
    if instants.dtype.kind in "Mm":
        return bins.of_times(instants, clock.time_zone, calendars.rule(every), sides)
    if not given or not durations.is_number(every):
        raise TypeError(
            f"times that are numbers must be passed as times=, with a number for every; got "
            f"{instants.dtype} times and every={brief(every)}"
        )
    width = checks.positive("every", every)
    width = float(str(every)) if isinstance(every, np.floating) else width
    whole = isinstance(every, checks.INTEGERS)
    return bins.of_numbers(instants, int(every) if whole else width, sides)  # type: ignore[call-overload]


def _labels_of(found: Grouping) -> np.ndarray:
    """Of bins, without their zone."""
    return found.keys.values if isinstance(found.keys, bins.Instants) else found.keys


def by_bins(box: Box, every: object, times: Container, axis: Dimension, sides: bins.Sides) -> Keyed:
    rest, along, clock, name = timed(box, times, axis, "resample")
    found, columns = _bins_of(clock, every, sides, times is not None), {}
    if isinstance(times, str) and isinstance(clock, ColumnarBox):
        columns = {times: clock.labeller.column(_labels_of(found))}
    return Keyed(
        rest, along, found, box.dimension_name(along) if name is None else name, columns, clock
    )


def with_bins(
    keyed: Keyed, every: object, times: Container, sides: bins.Sides, name: Hashable
) -> Keyed:
    """The groups, each cut by the bins of all the times. The bin is the last key."""
    box, first, dimension = keyed.box, keyed.groups, keyed.box.dimension_name(keyed.axis)
    rest, along, clock, own = timed(box, times, dimension or keyed.axis, "resample")
    name = name or (dimension if own is None else own)
    second = _bins_of(clock, every, sides, times is not None)
    found, earlier, latest = groups.paired(first, second)
    keys = first.keys
    if not isinstance(keys, groups.Combinations):
        keys = groups.Combinations([keyed.name], [keys], [np.arange(len(keys))])
    codes = [*[own[earlier] for own in keys.codes], latest]
    keys = groups.Combinations([*keys.names, name], [*keys.levels, second.keys], codes)
    columns = {
        key: cast(ColumnarBox, unwrap(column)).at_rows(earlier)
        for key, column in keyed.columns.items()
    }
    if columns:
        starts = _labels_of(second)[latest]
        holder = clock if isinstance(clock, ColumnarBox) else box
        assert isinstance(holder, ColumnarBox)
        name = str(name or "time")
        columns[f"{name}_bin" if name in columns else name] = holder.labeller.column(starts)
    return Keyed(rest, along, found.with_keys(keys), None, columns, clock)
