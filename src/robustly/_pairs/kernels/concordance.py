"""Counts of the couples of points that rise or fall together, in O(n log n).

Knight (1966), "A computer method for calculating Kendall's tau with ungrouped data".
"""

from math import nan
from typing import NamedTuple

from ..._jit.compile import kernel, routine
from ..._jit.entry import Entry
from ..._jit.instructions.memory import cell, prefetch, rest, span
from ..._jit.instructions.simd import (
    WIDTH,
    absolute,
    lane_sum,
    load_padded,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    where,
)
from ..._jit.types import Floats, Ints, Real
from ..._kernels.samples.ranktree import tree_shape
from ..._windows.kernels.ordered import empty_set
from .orders import as_ints, order_of

_AHEAD = 24


class Concordance(NamedTuple):
    score: int  # The couples that rise together, less those that part.
    x_apart: int  # The couples that differ in x.
    y_apart: int


@kernel
def sign_of(values: Real, point: float) -> Real:
    """Of their differences, with 0 for NaN and for equal infinities."""
    return where(values > point, 1.0, 0.0) - where(values < point, 1.0, 0.0)


@kernel
def against_point(x: Floats, y: Floats, own_x: float, own_y: float) -> Concordance:
    """Of the couples that one point makes with some others."""
    score = x_apart = y_apart = splat(0.0)
    for i in range(0, len(x), WIDTH):
        run, rise = sign_of(load_padded(x, i, nan), own_x), sign_of(load_padded(y, i, nan), own_y)
        score += run * rise
        x_apart, y_apart = x_apart + absolute(run), y_apart + absolute(rise)
    return Concordance(int(lane_sum(score)), int(lane_sum(x_apart)), int(lane_sum(y_apart)))


@kernel
def tau_b(counts: Concordance) -> float:
    tau = counts.score / sqrt(float(counts.x_apart) * float(counts.y_apart))
    return maximum(-1.0, minimum(1.0, tau))


def counting_space(size: int) -> int:
    _, words, counters = tree_shape(size)
    return size + words + counters // 2 + WIDTH


@kernel
def _tied_couples(order: Ints) -> int:
    couples, run = 0, 0
    for k in range(len(order)):
        run = (run + 1) * (cell(order, k) & 1)
        couples += run
    return couples


@kernel
def _part_ties(by_y: Ints, by_x: Ints, cursors: Ints) -> int:
    """Give equal y their places in the order of x. Gives the couples that are equal in both."""
    first = 0
    for k in range(len(by_y)):
        first = where(cell(by_y, k) & 1 == 1, first, k)
        store(by_y, k, first)
        store(cursors, k, k)
    couples, run, last = 0, 0, -1
    for k in range(len(by_x)):
        first = cell(by_y, cell(by_x, k) >> 1)
        run = (run + 1) * (cell(by_x, k) & (first == last))
        couples, last = couples + run, first
        store(by_x, k, 2 * cell(cursors, first))
        store(cursors, first, cell(cursors, first) + 1)
    return couples


@routine
def count_couples(by_y: Ints, by_x: Ints, space: Floats) -> Concordance:
    """``by_x`` is the order of x once that is listed ``by_y``. Both are overwritten."""
    size, x_ties, y_ties = len(by_y), _tied_couples(by_x), _tied_couples(by_y)
    both = _part_ties(by_y, by_x, as_ints(span(space, 0, size))) if y_ties else 0
    seen, in_order = empty_set(span(space, 0, size), rest(space, size), False, False), 0
    for k in range(size):
        prefetch(seen.bits, cell(by_x, minimum(k + _AHEAD, size - 1)) >> 7)
        place = cell(by_x, k) >> 1
        in_order += seen.members_below(place, k)
        seen.toggle(place, 1)
    couples = size * (size - 1) // 2
    score = couples - x_ties - y_ties + both - 2 * (couples - in_order)
    return Concordance(score, couples - x_ties, couples - y_ties)


long_couples = Entry(count_couples)


def concordance_space(size: int) -> int:
    return 2 * size + counting_space(size)


@kernel
def concordance_of(x: Floats, y: Floats, space: Floats) -> Concordance:
    size = len(x)
    by_y, _ = order_of(y, span(space, 0, size))
    listed = span(space, 2 * size, size)
    for k in range(size):
        store(listed, k, cell(x, cell(by_y, k) >> 1))
    by_x, _ = order_of(listed, span(space, size, size))
    return count_couples(by_y, by_x, rest(space, 2 * size))
