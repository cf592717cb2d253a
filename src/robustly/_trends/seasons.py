"""Which rows of a series are a whole number of periods apart."""

from math import inf
from typing import NamedTuple

import numpy as np

from .._jit.compile import kernel, routine
from .._jit.entry import Entry
from .._jit.instructions.memory import span
from .._jit.types import Floats, Ints
from .._kernels.selection import sort
from .persistence import number_distinct

_JITTER, _MOST_ASTRAY = 0.2, 0.1  # Of a step, on a regular grid; and the share of gaps beyond it.


class Calendar(NamedTuple):
    period: int  # In rows; 1 for a series with no seasons.
    dated: bool  # Then x gives the order of the rows.
    chosen: bool  # The caller gave x, so numbers may be times too.


@kernel
def _is_even(x: Floats) -> bool:
    first, even = x[1] - x[0] if len(x) > 1 else 0.0, True
    for i in range(1, len(x)):
        even &= abs(x[i] - x[i - 1] - first) < _JITTER * abs(first)
    return even


@kernel
def _step_of(gaps: Floats) -> float:
    """From sorted gaps; 0 if they are not multiples of a step. Months differ, hence the mean."""
    usual, total, count, astray = gaps[len(gaps) >> 2], 0.0, 0, 0
    for i in range(len(gaps)):
        if abs(gaps[i] - usual) <= _JITTER * usual:
            total, count = total + gaps[i], count + 1
    step = total / max(count, 1)
    for i in range(len(gaps)):
        astray += not abs(gaps[i] / step - np.rint(gaps[i] / step)) <= _JITTER
    return step if astray <= _MOST_ASTRAY * len(gaps) and gaps[-1] / step < inf else 0.0


@kernel
def _is_timetable(times: Floats, gaps: Floats, step: float, period: int) -> bool:
    """Whether gaps recur as weekends do: one long one is usual, or every cycle lasts as long."""
    long, usual, uneven = 0, 0, 0
    for i in range(len(gaps)):
        long += gaps[i] > 1.5 * step
    middle = gaps[len(gaps) - 1 - (long >> 1)]
    for i in range(len(gaps)):
        usual += abs(gaps[i] - middle) < step / 2
    for i in range(period, len(times)):
        uneven += abs(times[i] - times[i - period] - (times[period] - times[0])) > step / 2
    if middle > 2.5 * step and usual > max(long >> 1, 2):
        return True
    return len(times) >> 1 >= period and not uneven


@routine
def label_seasons(x: Floats, calendar: Calendar, spare: Floats, labels: Ints) -> None:
    """With labels under both the period and the length; ``spare`` is twice as long as x.

    A row with a missing value keeps its place, and so does one that a regular series lacks. Rows
    of one date share theirs.
    """
    n, period, step, count = len(x), calendar.period, 0.0, 0
    if (calendar.dated or calendar.chosen) and not _is_even(x):
        count = number_distinct(x, spare, labels)
    times, gaps = span(spare, 0, count), span(spare, n, max(count - 1, 0))
    if count > 1 and (calendar.dated or count == n):
        for i in range(len(gaps)):
            gaps[i] = times[i + 1] - times[i]
        sort(gaps)
        step = _step_of(gaps)
    if not (count and (calendar.dated or step)):
        for i in range(n):
            labels[i] = i % period
        return
    skips, season = step > 0 and not _is_timetable(times, gaps, step, period), 0.0
    for i in range(count):
        rows = np.rint((times[i + 1] - times[i]) / step) if skips and i + 1 < count else 1.0
        times[i], season = season, (season + rows) % period
    seasons = span(spare, n, n)
    for i in range(n):
        seasons[i] = times[min(labels[i], count - 1)]
    number_distinct(seasons, spare, labels)


label_long = Entry(label_seasons)


@kernel
def arrange(labels: Ints, rows: Ints, bounds: Ints) -> None:
    """Fill in `Seasons` by a counting sort. Every label is under ``len(bounds) - 1``."""
    for season in range(len(bounds)):
        bounds[season] = 0
    for i in range(len(labels)):
        bounds[labels[i]] += 1
    for season in range(1, len(bounds)):
        bounds[season] += bounds[season - 1]
    for i in range(len(labels) - 1, -1, -1):
        bounds[labels[i]] -= 1
        rows[bounds[labels[i]]] = i
