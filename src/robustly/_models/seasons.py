"""Which rows of a series are a whole number of periods apart."""

from typing import NamedTuple

from .._jit.compile import kernel, routine
from .._jit.entry import Entry
from .._jit.types import Floats, Ints
from .persistence import is_monotone, number_distinct


class Calendar(NamedTuple):
    period: int  # In rows; 1 for a series with no seasons.
    dated: bool  # Then x gives the order of the rows.


@routine
def label_seasons(x: Floats, calendar: Calendar, spare: Floats, labels: Ints) -> None:
    """A row with a missing value keeps its place. Rows of one date share theirs."""
    by_date = calendar.dated and not is_monotone(x)
    if by_date:
        number_distinct(x, spare, labels)
    for i in range(len(x)):
        labels[i] = (labels[i] if by_date else i) % calendar.period


@Entry
def label_long(x: Floats, calendar: Calendar, spare: Floats, labels: Ints) -> None:
    label_seasons(x, calendar, spare, labels)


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
