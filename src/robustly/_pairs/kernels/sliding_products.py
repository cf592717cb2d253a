"""Sums of products in windows, from which nothing is ever subtracted.

As for the variance, a window is a suffix of one stretch joined to a prefix of the next. Each
number of a state may be a vector.
"""

from collections.abc import Callable
from math import inf
from typing import NamedTuple

from ..._core.drivers.binding import Output, emit
from ..._jit.compile import kernel, routine
from ..._jit.entry import Entry
from ..._jit.instructions.bits import bits_of
from ..._jit.instructions.memory import cell, rest, span
from ..._jit.instructions.records import read_record, write_record
from ..._jit.instructions.simd import (
    WIDTH,
    absolute,
    fma,
    lane_max,
    lane_min,
    load,
    load_padded,
    maximum,
    minimum,
    splat,
    store,
    where,
)
from ..._jit.types import Floats, Real
from ..._kernels.missing import ABSENT_BITS, NO_RESULT, absent
from ..._kernels.status import OK, OUT_OF_RANGE
from ..._windows.kernels.blocks import Block
from ..._windows.kernels.strips import STRIP_STEP, emit_strips, into_strips
from .comoments import Products
from .formulas import PairJob, apply_formula

# The ways to slide: count windows that may lack no pair; any count windows; any windows. Each
# but the last gives `OUT_OF_RANGE` for values that need the next.
WHOLE, STRIPS, SINGLY = WAYS = range(3)
_MODERATE = 1e55  # Up to here, and down to its inverse, two sums of squares have a product.


class _Sums(NamedTuple):
    size: Real
    x_shift: Real  # The first pair, which is in every window that uses this state.
    y_shift: Real
    x_total: Real
    y_total: Real
    xx: Real
    yy: Real
    xy: Real


_FIELDS = len(_Sums._fields)


@kernel
def _no_sums(zero: Real) -> _Sums:
    return _Sums(zero, zero, zero, zero, zero, zero, zero, zero)


@kernel
def _add(sums: _Sums, x: Real, y: Real) -> _Sums:
    """Youngs and Cramer (1971), "Some results relevant to choice of sum algorithms"."""
    size, x_shift, y_shift, x_total, y_total, xx, yy, xy = sums
    present = (x == x) & (y == y)
    first = present & (size == 0)
    x_shift, y_shift = where(first, x, x_shift), where(first, y, y_shift)
    dx, dy = where(present, x - x_shift, 0.0), where(present, y - y_shift, 0.0)
    u, v = size * dx - x_total, size * dy - y_total
    weight = where(present, 1.0 / maximum(size * (size + 1), 1.0), 0.0)
    xx, yy, xy = xx + u * weight * u, yy + v * weight * v, xy + u * weight * v
    size += where(present, 1.0, 0.0)
    return _Sums(size, x_shift, y_shift, x_total + dx, y_total + dy, xx, yy, xy)


@kernel
def _joined(a: _Sums, b: _Sums) -> Products:
    """Chan's merge."""
    size, couples = a.size + b.size, a.size * b.size
    u = (b.x_shift - a.x_shift) * couples + (b.x_total * a.size - a.x_total * b.size)
    v = (b.y_shift - a.y_shift) * couples + (b.y_total * a.size - a.y_total * b.size)
    weight = 1.0 / maximum(couples * size, 1.0)
    xx, yy = a.xx + b.xx + u * weight * u, a.yy + b.yy + v * weight * v
    xy = a.xy + b.xy + u * weight * v
    return Products(size, xx, yy, xy + (xy - xy), 1.0, 1.0)  # An infinity always gives NaN.


class _Raw(NamedTuple):
    """About one pair that the window holds, so that centring cancels at most the window's size."""

    x: Real
    y: Real
    xx: Real
    yy: Real
    xy: Real


_RAW_FIELDS = len(_Raw._fields)


@kernel
def _add_raw(sums: _Raw, dx: Real, dy: Real) -> _Raw:
    xx, yy, xy = fma(dx, dx, sums.xx), fma(dy, dy, sums.yy), fma(dx, dy, sums.xy)
    return _Raw(sums.x + dx, sums.y + dy, xx, yy, xy)


@kernel
def _centred(a: _Raw, b: _Raw, size: float) -> Products:
    x, y, share = a.x + b.x, a.y + b.y, 1 / size
    xx, yy = (a.xx + b.xx) - x * share * x, (a.yy + b.yy) - y * share * y
    return Products(splat(size), xx, yy, (a.xy + b.xy) - x * share * y, 1.0, 1.0)


@routine
def _is_moderate(values: Floats, ignored: float) -> bool:
    """Apart from zeros, gaps, and values whose size is ``ignored``."""
    least = greatest = splat(1.0)
    for i in range(0, len(values), WIDTH):
        size = absolute(load_padded(values, i, 1.0))
        size = where((size > 0) & (size != ignored), size, 1.0)
        least, greatest = minimum(size, least), maximum(size, greatest)
    return lane_min(least) * _MODERATE > 1 and lane_max(greatest) < _MODERATE


@kernel
def _is_sound(squares: Real) -> Real:
    return (squares > 1e-140) & (squares < 1e140)


def products_space(windows: int, reach: int, in_strips: bool) -> int:
    suffixes = _FIELDS * (reach + 2)
    if in_strips:
        return 6 * (windows + STRIP_STEP) + (2 * (reach + WIDTH) + suffixes) * WIDTH
    return windows + suffixes + 2 * WIDTH


def bind_products(formula: Callable[..., Real], like: tuple[float, ...], way: int) -> Entry:
    """``like`` has a value for each of the formula's parameters."""
    in_strips, ignored = way != SINGLY, 0.0 if way == WHOLE else inf
    fetch, step = (load, WIDTH) if in_strips else (cell, 1)

    @kernel
    def slide(
        zero: Real, job: PairJob, block: Block, y: Floats, wary: bool, suffixes: Floats, out: Floats
    ) -> None:
        """If it is ``wary``, a window whose squares may have left float64 is marked absent."""
        x, params = block.values, read_record(like, job.params, 1)
        prefix, split, reached = _no_sums(zero), -1, 0
        for i in range(len(block.starts)):
            start, stop = cell(block.starts, i), cell(block.stops, i)
            if start > split:
                suffix, prefix, split, reached = _no_sums(zero), _no_sums(zero), stop, stop
                write_record(suffixes, step, suffix)
                for row in range(stop - 1, start - 1, -1):
                    suffix = _add(suffix, fetch(x, row * step), fetch(y, row * step))
                    write_record(rest(suffixes, _FIELDS * (stop - row) * step), step, suffix)
            while reached < stop:
                prefix = _add(prefix, fetch(x, reached * step), fetch(y, reached * step))
                reached += 1
            suffix = read_record(prefix, rest(suffixes, _FIELDS * (split - start) * step), step)
            sums = _joined(suffix, prefix)
            result = formula(sums, *params)
            if wary:
                result = where(_is_sound(sums.xx) & _is_sound(sums.yy), result, absent())
            store(out, i * step, where(sums.size >= job.least, result, NO_RESULT))

    @kernel
    def slide_any(job: PairJob, strips: Block, y: Floats, suffixes: Floats, out: Floats) -> None:
        slide(splat(0.0), job, strips, y, False, suffixes, out)

    @kernel
    def slide_whole(job: PairJob, strips: Block, y: Floats, suffixes: Floats, out: Floats) -> None:
        """A gap spoils the sums of just those windows that hold it."""
        x, width, params = strips.values, strips.stops[0], read_record(like, job.params, 1)
        zero, pitch = splat(0.0), _RAW_FIELDS * WIDTH
        for first in range(0, len(strips.starts), width):
            shared = (first + width - 1) * WIDTH
            x_shift, y_shift = load(x, shared), load(y, shared)
            suffix = prefix = _Raw(zero, zero, zero, zero, zero)
            for i in range(width - 1, -1, -1):
                at = (first + i) * WIDTH
                suffix = _add_raw(suffix, load(x, at) - x_shift, load(y, at) - y_shift)
                write_record(rest(suffixes, i * pitch), WIDTH, suffix)
            for i in range(minimum(width, len(strips.starts) - first)):
                at = shared + i * WIDTH
                prefix = _add_raw(prefix, load(x, at) - x_shift, load(y, at) - y_shift)
                suffix = read_record(prefix, rest(suffixes, i * pitch), WIDTH)
                sums = _centred(suffix, prefix, float(width))
                result = where(sums.xy == sums.xy, formula(sums, *params), NO_RESULT)
                store(out, (first + i) * WIDTH, result)

    slide_strips = slide_whole if way == WHOLE else slide_any

    def pairs_singly(job: PairJob, block: Block, y: Floats, space: Floats, output: Output) -> int:
        x, count = block.values, len(block.starts)
        wary, spare = not (_is_moderate(x, inf) and _is_moderate(y, inf)), rest(space, count)
        slide(0.0, job, block, y, wary, spare, space)
        for i in range(count if wary else 0):
            if bits_of(space[i]) == ABSENT_BITS:
                start, size = block.starts[i], block.stops[i] - block.starts[i]
                own = span(space, i, 1)
                apply_formula(job, span(x, start, size), span(y, start, size), spare, own)
        emit(space, 1, 1, count, output, block.at)
        return OK

    def pairs_by_strips(
        job: PairJob, block: Block, y: Floats, space: Floats, output: Output
    ) -> int:
        if not (_is_moderate(block.values, ignored) and _is_moderate(y, ignored)):
            return OUT_OF_RANGE
        strips, results, spare = into_strips(job, block, space)  # type: ignore[arg-type]
        beside = Block(y, block.starts, block.stops, block.at, block.own, block.step)
        others, _, suffixes = into_strips(job, beside, spare)  # type: ignore[arg-type]
        slide_strips(job, strips, others.values, suffixes, results)
        emit_strips(job, block, len(strips.starts), space, output)  # type: ignore[arg-type]
        return OK

    return Entry(pairs_by_strips if in_strips else pairs_singly, formula.__name__)
