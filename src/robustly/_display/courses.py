"""How the rows of a result follow each other: along which axis, at what times, in which groups."""

from collections.abc import Hashable, Mapping
from typing import NamedTuple

import numpy as np

from .._containers.box import Box
from .._containers.columnar import ColumnarBox
from .._containers.unwrap import unwrap
from .._core.types import Container, Labelled


class Course(NamedTuple):
    """Results store it as a plain tuple."""

    axis: int | str | None = None  # None is the one that has times, or else the first.
    times: Container = None  # If they are not the data's index.
    step: int = 1
    codes: np.ndarray | None = None  # Each row's group; for none, the number of groups.
    keys: Mapping[Hashable, tuple[np.ndarray, np.ndarray]] = {}  # Labels, and each group's.

    def axis_in(self, box: Box) -> int:
        if self.axis is not None:
            return box.one_axis(self.axis)
        long = [axis for axis, size in enumerate(box.extent) if size != 1] or [0]
        timed = (a for a in long if getattr(box.own_times(a), "dtype", np.dtype(int)).kind == "M")
        return next(timed, long[0])

    def clock(self, box: Box) -> Box | None:
        """Its times, or else any labels of the rows of the data."""
        given: Labelled = self.times
        if given is None:
            given = box.own_times(self.axis_in(box)) if box.extent else None
        if given is None:
            return None
        return unwrap(given[:: self.step] if self.step > 1 else given, "times")

    def series(self) -> tuple[np.ndarray, dict[Hashable, np.ndarray]] | None:
        """A number for each row's series, or -1, and each series' keys."""
        if self.codes is None or not self.keys:
            return None
        labels, codes = zip(*self.keys.values(), strict=True)
        distinct, numbers = np.unique(np.array(codes), axis=1, return_inverse=True)
        named = zip(self.keys, labels, distinct, strict=True)
        return np.append(numbers, -1)[self.codes], {name: own[at] for name, own, at in named}


def labels_at(labels: Box, rows: np.ndarray, table: Box) -> Labelled:
    """As a column for a table in the library of ``table``, with their zone if that can keep it."""
    source, library = labels.source, type(labels.source).__module__.partition(".")[0]
    if isinstance(labels, ColumnarBox) and type(labels) is type(table):
        return labels.at_rows(rows)
    if library == "pandas" and table.indexes:
        return source.iloc[rows].array if hasattr(source, "iloc") else source[rows].to_flat_index()
    dated = labels.holds_times() and not hasattr(source, "calendar")
    return plain_column((labels.as_times() if dated else np.asarray(source))[rows])


def plain_column(values: np.ndarray) -> np.ndarray:
    """polars takes no text that is held as objects."""
    is_text = values.dtype == object and all(type(value) is str for value in values)
    return values.astype(str) if is_text else values
