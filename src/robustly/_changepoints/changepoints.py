"""Shifts of level in one labelled series."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from .._containers.box import Box
from .._containers.unwrap import unwrap
from .._core import checks
from .._core.kinds import LOCATION
from .._core.statistic import cast
from .._core.types import AnyArray, Container, Integer, Labelled, Number
from .._display import plots
from .._display.courses import Course, labels_at
from .._display.results import Result
from .._trends.indexes import index_of
from .shifts import edges_of, levels_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class Changepoints(Result):
    """The result of `changepoints`.

    ``positions`` has the first index of each new level, and ``labels`` the series' own index there;
    without one, the positions again. ``levels`` has the median of each segment, so one more. All
    three are in the order of time.
    """

    positions: AnyArray
    labels: Labelled
    levels: AnyArray
    _values: Container = None

    def to_frame(self) -> Labelled:
        """Returns a table with a row for each level: ``start``, ``end``, ``count`` and ``level``.

        The first two are the labels or positions of its first and last value. The table is in the
        library of the data: a dict of arrays for NumPy, a Dataset for xarray.
        """
        box = unwrap(self._values).opened()
        rows, clock = _rows_with_values(box)[0], Course().clock(box)
        firsts = np.flatnonzero(np.isin(rows, self.positions))
        edges = np.r_[0, firsts, len(rows)][: len(self.levels) + 1]
        ends = rows[edges[:-1]], rows[edges[1:] - 1]
        start, end = (at if clock is None else labels_at(clock, at, box) for at in ends)
        columns = {"start": start, "end": end, "count": np.diff(edges), "level": self.levels}
        return box.labeller.records(columns, "segment")

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the series, its levels and the shifts between them. Returns the axes."""
        track, ax = plots.track(self._values), plots.axes(ax)
        box, x = unwrap(self._values), track.x
        rows = _rows_in_time(box, box.shape)
        if x.dtype.kind == "i":  # Positions, and not times.
            x = np.zeros_like(x)
            x[rows] = np.arange(len(rows))
        plots.points(ax, x[rows], track.y[rows], np.zeros(len(rows), bool), "")
        if len(self.levels):
            edges = x[[rows[0], *self.positions, rows[-1]]]
            levels = track.line(self.levels)
            ax.hlines(levels, edges[:-1], edges[1:], plots.ESTIMATE, linewidth=1.5, label="level")
        for number, place in enumerate(x[self.positions]):
            label = None if number else f"shifts ({len(self.positions)})"
            ax.axvline(place, color=plots.FLAGGED, linewidth=0.8, zorder=0, label=label)
        return track.finish(ax, "Change points")


def _rows_in_time(box: Box, shape: tuple[int, ...]) -> np.ndarray:
    """Without those that have no date. Rows of one date keep their order, or its reverse."""
    clock = index_of(box, int(np.argmax(shape)))
    if clock is None or not clock.holds_times():
        return np.arange(math.prod(shape))
    times = clock.as_times()
    rows = np.flatnonzero(~np.isnat(times))
    if len(rows) and times[rows[0]] > times[rows[-1]]:
        rows = rows[::-1]
    return rows[times[rows].argsort(kind="stable")]


def _rows_with_values(box: Box) -> tuple[np.ndarray, np.ndarray]:
    """In the order of time, and those values."""
    data = box.data.in_memory()
    values = data.as_floats().flatten()  # A copy, in which no NaN can turn up later.
    rows = _rows_in_time(box, data.shape)
    rows = rows[~np.isnan(values)[rows]]
    return rows, values[rows]


def changepoints(x: Container, false_alarm_rate: Number, min_size: Integer) -> Changepoints:
    rate = checks.number("false_alarm_rate", false_alarm_rate, 1e-12, 0.5, "[]")
    least, box = checks.integer("min_size", min_size, 1), unwrap(x).opened()
    data = box.data = box.data.in_memory()
    if sum(size != 1 for size in data.shape) > 1 or not data.shape:
        raise ValueError(f"x must be one series; got shape {data.shape}: pass one column")
    rows, values = _rows_with_values(box)
    edges = edges_of(values, rate, least)
    levels: Any = cast(levels_of(values, edges) if len(values) else values, data.dtype)
    positions, index = rows[edges[1:-1]], box.own_times(int(np.argmax(data.shape)))
    if box.measure is not None:
        levels = box.measure.restored(levels, LOCATION)
    return Changepoints(
        positions, positions if index is None else index[positions], levels, box.source
    )
