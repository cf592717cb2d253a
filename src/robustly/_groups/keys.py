"""What rows are grouped by: labels, several of them, the names of columns, or bins of time."""

from collections.abc import Hashable, Mapping
from typing import NamedTuple

import numpy as np

from .._containers.box import Box
from .._containers.columnar import ColumnarBox
from .._containers.frames import FrameBox
from .._containers.unwrap import unwrap
from .._core import checks, durations
from .._core.checks import brief
from .._core.labels import bins, groups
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
    along, found = box.axis_along(axis, next(iter(keys.values()))), {}
    for name, key in keys.items():
        if not (own and along == 0):
            check_along(box, along, key)
        found[name] = key.as_groups()
    return along, groups.combined(found) if len(found) > 1 else found[name]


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


def by_bins(box: Box, every: object, times: Container, axis: Dimension) -> Keyed:
    if durations.follows_months(every):
        raise ValueError(
            f"every must be a fixed duration, and months and years differ in length; got "
            f"{brief(every)}. Use groupby(x, times.astype('datetime64[M]')), or in pandas "
            "groupby(x, x.index.to_period('M')), or in polars groupby(x, times.dt.truncate('1mo'))"
        )
    rest, along, clock, name = timed(box, times, axis, "resample")
    instants, columns = clock.as_clock(), {}
    if instants.dtype.kind in "Mm":
        found = bins.of_times(instants, clock.time_zone, durations.duration("every", every))
        starts = found.keys.values
    elif times is None or not durations.is_number(every):
        raise TypeError(
            f"times that are numbers must be passed as times=, with a number for every; got "
            f"{instants.dtype} times and every={brief(every)}"
        )
    else:
        width = checks.positive("every", every)
        width = float(str(every)) if isinstance(every, np.floating) else width
        found = bins.of_numbers(
            instants, int(every) if isinstance(every, checks.INTEGERS) else width
        )
        starts = found.keys
    if isinstance(times, str) and isinstance(clock, ColumnarBox):
        columns = {times: clock.labeller.column(starts)}
    return Keyed(
        rest, along, found, box.dimension_name(along) if name is None else name, columns, clock
    )
