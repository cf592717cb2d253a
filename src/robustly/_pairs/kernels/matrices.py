"""Every couple of columns of a table. ``columns`` has each column in a row of its own.

A quick kernel writes only the entries that it can vouch for. `fill_entries` does the others, which
are still `PENDING`, by the formula.
"""

from collections.abc import Callable
from math import nan
from typing import NamedTuple

import numpy as np
from numba import types

from ..._core.drivers.loading import gather
from ..._core.drivers.shards import Task
from ..._jit.compile import kernel, routine
from ..._jit.instructions.bits import bits_of
from ..._jit.instructions.memory import address_of, cell, floats_at, rest, row_of, span, stack_array
from ..._jit.instructions.records import read_record
from ..._jit.instructions.simd import WIDTH, fma, load, minimum, splat, store, where
from ..._jit.types import Bytes, Floats, FloatTable, Ints, IntTable, LaidOut, Real, Spaces
from ..._kernels.missing import ABSENT_BITS, NO_RESULT_BITS, count_present, keep_present, true_nans
from ..._kernels.moments import moments_of
from .comoments import Products
from .formulas import PairJob, apply_formula
from .orders import as_ints, order_of
from .scores import cosine

PENDING = np.int64(ABSENT_BITS).view(np.float64)
ENTRIES = 8  # In a shard, and along the side of a tile.
READ_ROWS = 1 << 13
_CHUNK = 64  # Rows whose terms stay in the first-level cache.
_TILE, _TERMS = WIDTH * WIDTH, _CHUNK * WIDTH
_MOST_CANCELLED = 1e3  # Of a sum of squares. Past this an entry is left to the formula.
_SIX_SUMS = (0.0,) * 6
_term_space = stack_array(types.float64, 6 * _TERMS)
_sum_space = stack_array(types.float64, 6 * _TILE)


class Panels(NamedTuple):
    """The scores of eight columns lie side by side in a panel, with NaN in their gaps."""

    scores: FloatTable  # A row for each panel.
    counts: Ints  # Of each column's values; 0 if it is left to the formula, and for padding.
    varies: Ints  # Whether any of its scores is not 0.
    totals: Floats  # Of its scores,
    squares: Floats  # and of their squares.


@Task
def read_columns(shard: int, worker: int, layout: LaidOut, columns: FloatTable) -> int:
    count, rows = columns.shape
    cuts = (rows + READ_ROWS - 1) // READ_ROWS
    first, start = shard // cuts * WIDTH, shard % cuts * READ_ROWS
    lanes = first, minimum(WIDTH, count - first), rows
    positions = start, minimum(READ_ROWS, rows - start), 1
    gather(layout, lanes, positions, span(layout, 0, 0), rest(columns, first * rows + start))
    return 0


@kernel
def _couple_of(shard: int, count: int) -> tuple[int, int, int]:
    """A column, and a range of those from it on, which may be empty."""
    cuts = (count + ENTRIES - 1) // ENTRIES
    i = shard // cuts
    first = i + shard % cuts * ENTRIES
    return i, first, minimum(first + ENTRIES, count)


@Task
def fill_entries(
    shard: int, worker: int, spaces: Spaces, job: PairJob, columns: FloatTable, planes: FloatTable
) -> int:
    """``planes`` has a flat matrix for each slot, of which this fills the upper triangle."""
    space, status, (i, first, stop) = row_of(spaces, worker), 0, _couple_of(shard, len(columns))
    found, spare = span(space, 0, job.slots), rest(space, job.slots)
    for j in range(first, stop):
        at = i * len(columns) + j
        if bits_of(planes[0, at]) == ABSENT_BITS:
            status |= apply_formula(job, row_of(columns, i), row_of(columns, j), spare, found)
            for slot in range(job.slots):
                planes[slot, at] = found[slot]
    return status


@kernel
def deviations(values: Floats, scores: Floats, spare: Floats) -> None:
    """From the mean; all NaN if the values are too wide or too narrow to multiply as they are."""
    moments = moments_of(span(spare, 0, keep_present(values, spare)))
    width = moments.high - moments.low
    mean = moments.anchor if 1e-55 < width < 1e55 else moments.low if width == 0 else nan
    for i in range(len(values)):
        store(scores, i, cell(values, i) - mean)


@kernel
def _into_panel(scores: Floats, panels: Panels, column: int) -> None:
    """Its sums round as a tile's do, so that equal columns have a correlation of exactly 1."""
    panel, varies = rest(row_of(panels.scores, column >> 3), column & 7), False
    total = squares = 0.0
    for start in range(0, len(scores), _CHUNK):
        some = others = 0.0
        for i in range(start, minimum(start + _CHUNK, len(scores))):
            score = cell(scores, i)
            store(panel, i * WIDTH, score)
            some = some + score
            others = fma(score, score, others)
            varies = varies | (abs(score) > 0)
        total, squares = total + some, squares + others
    panels.varies[column], panels.totals[column], panels.squares[column] = varies, total, squares


def bind_scores(score: Callable[[Floats, Floats, Floats], None], takes_gaps: bool) -> Task:
    def score_column(
        shard: int, worker: int, spaces: Spaces, omit: bool, columns: FloatTable, panels: Panels
    ) -> int:
        """Shards that run together write to different panels, where there are several."""
        space, rows, side = row_of(spaces, worker), columns.shape[1], len(panels.scores)
        scores, column, count = span(space, 0, rows), shard % side * WIDTH + shard // side, 0
        if column < len(columns):
            values = row_of(columns, column)
            count = count_present(values)
            count *= count == rows or (takes_gaps and (omit or not true_nans(values)))
            if count:
                score(values, scores, rest(space, rows))
                count *= count_present(scores) == count
        for i in range(0 if count else rows):
            store(scores, i, 0.0)
        _into_panel(scores, panels, column)
        panels.counts[column] = count
        return 0

    return Task(score_column, score.__name__)


@routine
def _add_products(a: Floats, b: Floats, sums: Floats) -> None:
    """Of each of the eight columns of ``a`` with each of those of ``b``."""
    for first in range(0, WIDTH, 4):
        p = q = r = s = splat(0.0)
        for i in range(0, len(a), WIDTH):
            row, at = load(b, i), i + first
            p, q = fma(cell(a, at), row, p), fma(cell(a, at + 1), row, q)
            r, s = fma(cell(a, at + 2), row, r), fma(cell(a, at + 3), row, s)
        at = first * WIDTH
        for term in (p, q, r, s):
            store(sums, at, load(sums, at) + term)
            at += WIDTH


@kernel
def _terms_of(scores: Floats, space: Floats) -> tuple[Floats, Floats, Floats]:
    """1, the score and its square; each 0 in a gap."""
    size = len(scores)
    for i in range(0, size, WIDTH):
        score = load(scores, i)
        kept = where(score == score, score, 0.0)
        store(space, i, where(score == score, 1.0, 0.0))
        store(space, size + i, kept)
        store(space, 2 * size + i, kept * kept)
    return span(space, 0, size), span(space, size, size), span(space, 2 * size, size)


@kernel
def _has_gaps(panels: Panels, panel: int, rows: int) -> bool:
    found = False
    for column in range(panel * WIDTH, (panel + 1) * WIDTH):
        found |= 0 < panels.counts[column] < rows
    return found


@kernel
def _sum_tile(panels: Panels, first: int, second: int, sums: Floats) -> None:
    """Over each couple's complete rows: tiles of xy, of their count, and of x, y, xx and yy."""
    a, b, terms = row_of(panels.scores, first), row_of(panels.scores, second), _term_space()
    rows = len(a) // WIDTH
    gaps = _has_gaps(panels, first, rows) or _has_gaps(panels, second, rows)
    for i in range(len(sums)):
        store(sums, i, 0.0)
    for start in range(0, len(a), _TERMS):
        size = minimum(_TERMS, len(a) - start)
        x, y = span(a, start, size), span(b, start, size)
        if gaps:
            has_x, x, xx = _terms_of(x, terms)
            has_y, y, yy = _terms_of(y, rest(terms, 3 * _TERMS))
            at = _TILE
            for u, v in ((has_x, has_y), (x, has_y), (has_x, y), (xx, has_y), (has_x, yy)):
                _add_products(u, v, rest(sums, at))
                at += _TILE
        _add_products(x, y, sums)
    for at in range(0 if gaps else _TILE):
        i, j = first * WIDTH + (at >> 3), second * WIDTH + (at & 7)
        sums[_TILE + at] = rows
        sums[2 * _TILE + at], sums[3 * _TILE + at] = panels.totals[i], panels.totals[j]
        sums[4 * _TILE + at], sums[5 * _TILE + at] = panels.squares[i], panels.squares[j]


@kernel
def _is_sound(panels: Panels, column: int, squares: float, centred: float) -> bool:
    precise = centred * _MOST_CANCELLED > squares > 1e-120
    return panels.counts[column] > 0 and (precise or not panels.varies[column])


def bind_tiles(formula: Callable[..., Real], like: tuple[float, ...], centres: bool) -> Task:
    """``formula`` takes the `Products` of the scores, about their means if it ``centres`` them."""

    def multiply_panels(
        shard: int, worker: int, job: PairJob, panels: Panels, matrix: FloatTable
    ) -> int:
        first, second = shard // len(panels.scores), shard % len(panels.scores)
        sums, params = _sum_space(), read_record(like, job.params, 1)
        if second < first:
            return 0
        _sum_tile(panels, first, second, sums)
        for at in range(_TILE):
            i, j = first * WIDTH + (at >> 3), second * WIDTH + (at & 7)
            xy, size, x, y, xx, yy = read_record(_SIX_SUMS, rest(sums, at), _TILE)
            x, y = x * centres, y * centres
            own = Products(size, xx - x / size * x, yy - y / size * y, xy - x / size * y, 1.0, 1.0)
            sound = _is_sound(panels, i, xx, own.xx) and _is_sound(panels, j, yy, own.yy)
            result = formula(own, *params)
            if sound and size >= job.least and bits_of(result) != NO_RESULT_BITS:
                matrix[i, j] = result
        return 0

    return Task(multiply_panels, formula.__name__)


class Orders(NamedTuple):
    """With a row for each column."""

    orders: IntTable  # Each is followed by the rows of its gaps.
    present: Bytes  # Flat.
    counts: Ints  # 0 for a column that is left to the formula.
    distinct: Ints


@Task
def order_columns(shard: int, worker: int, omit: bool, columns: FloatTable, found: Orders) -> int:
    values, own = row_of(columns, shard), row_of(found.orders, shard)
    order, distinct = order_of(values, floats_at(address_of(own), len(own)))
    at = len(order)
    for i in range(len(values)):
        found.present[shard * len(values) + i] = values[i] == values[i]
        if values[i] != values[i]:
            own[at], at = 2 * i, at + 1
    found.counts[shard] = len(order) if omit or not true_nans(values) else 0
    found.distinct[shard] = distinct
    return 0


@kernel
def _has(present: Bytes, row: int) -> int:
    return 1 if cell(present, row) & 1 else 0


@routine
def _rank_beside(
    found: Orders, column: int, other: Bytes, size: int, ranks: Floats, spare: Ints
) -> None:
    """Centred ranks among the ``size`` rows that the ``other`` column has too; else 0."""
    order, count, passed = row_of(found.orders, column), found.counts[column], 0
    for k in range(count, len(order)):
        store(ranks, cell(order, k) >> 1, 0.0)
    if found.distinct[column] == count:
        for k in range(count):
            row = cell(order, k) >> 1
            kept = _has(other, row)
            passed += kept
            store(ranks, row, (2 * passed - 1 - size) * kept)
        return
    low = 0
    for k in range(count):
        low += (passed - low) & ((cell(order, k) & 1) - 1)
        store(spare, k, low)
        passed += _has(other, cell(order, k) >> 1)
    high = passed
    for k in range(count - 1, -1, -1):
        row, low = cell(order, k) >> 1, cell(spare, k)
        store(ranks, row, (low + high - size) * _has(other, row))
        high += (low - high) & ((cell(order, k) & 1) - 1)


@Task
def rank_couples(
    shard: int, worker: int, spaces: Spaces, least: int, found: Orders, matrix: FloatTable
) -> int:
    """Spearman's correlation. With each column in order, a couple's ranks take one pass."""
    space, rows = row_of(spaces, worker), found.orders.shape[1]
    i, first, stop = _couple_of(shard, len(matrix))
    x, y, spare = span(space, 0, rows), span(space, rows, rows), as_ints(rest(space, 2 * rows))
    for j in range(first, stop):
        if bits_of(matrix[i, j]) == ABSENT_BITS and found.counts[i] and found.counts[j]:
            has_x, has_y = span(found.present, i * rows, rows), span(found.present, j * rows, rows)
            size = 0
            for row in range(rows):
                size += _has(has_x, row) & _has(has_y, row)
            if size >= least:
                _rank_beside(found, i, has_y, size, x, spare)
                _rank_beside(found, j, has_x, size, y, spare)
                matrix[i, j] = cosine(x, y)
    return 0
