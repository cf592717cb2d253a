"""Window statistics that only ever add values.

Each window is a suffix of one block joined to a prefix of the next (van Herk 1992, "A fast
algorithm for local minimum and maximum filters"). Nothing is subtracted, so a spike is gone as
soon as it leaves. Each number of a state may be a vector.
"""

from math import inf, nan
from typing import NamedTuple

from ..._jit.compile import kernel
from ..._jit.instructions.simd import absolute, fma, maximum, minimum, sqrt, where
from ..._jit.types import Real
from ..._kernels.missing import NO_RESULT
from ..._kernels.moments import SHRINK, Compensated, accumulate, two_sum
from ..._kernels.protocols import Accumulator


class _Squares(NamedTuple):
    size: Real
    shift: Real  # The first value, which is in every window that uses this state.
    total: Real
    m2: Real


@kernel
def _no_squares(zero: Real) -> _Squares:
    return _Squares(zero, zero, zero, zero)


@kernel
def _add_square(state: _Squares, x: Real) -> _Squares:
    """Youngs and Cramer (1971), "Some results relevant to choice of sum algorithms"."""
    size, shift, total, m2 = state
    present = x == x
    shift = where(present & (size == 0), x, shift)
    excess = size * (x - shift) - total
    m2 += where(present, excess * (excess / maximum(size * (size + 1), 1.0)), 0.0)
    total = where(present, total + (x - shift), total)
    return _Squares(where(present, size + 1, size), shift, total, m2)


@kernel
def _merge_squares(a: _Squares, b: _Squares) -> _Squares:
    """Chan's merge."""
    size, pairs = a.size + b.size, a.size * b.size
    gap = where(pairs > 0, b.shift - a.shift, 0.0)
    excess = gap * pairs + (b.total * a.size - a.total * b.size)
    m2 = a.m2 + b.m2 + excess * (excess / maximum(pairs * size, 1.0))
    return _Squares(size, where(a.size > 0, a.shift, b.shift), a.total + b.total + gap * b.size, m2)


@kernel
def _finish_spread(a: _Squares, b: _Squares, ddof: float, root: bool) -> tuple[Real, Real]:
    size, shift, total, m2 = _merge_squares(a, b)
    mean = shift + total / size
    # An infinite value leaves m2 infinite or NaN, depending on its place in the window.
    variance = where(absolute(mean) < inf, m2 / (size - ddof), nan)
    variance = where(size > ddof, variance, NO_RESULT)
    return sqrt(variance) if root else variance, mean


class _Roots(NamedTuple):
    """Of halved values, whose differences cannot overflow."""

    size: Real
    shift: Real
    offset: Real  # From the shift to the mean.
    root: Real  # Of the mean squared deviation.


@kernel
def _no_roots(zero: Real) -> _Roots:
    return _Roots(zero, zero, zero, zero)


@kernel
def _hypotenuse(a: Real, b: Real) -> Real:
    longer, shorter = maximum(a, b), minimum(a, b)
    ratio = where(longer > 0, shorter / longer, 0.0)
    return longer * sqrt(1.0 + ratio * ratio)


@kernel
def _add_root(state: _Roots, x: Real) -> _Roots:
    """Welford's update, without forming a square."""
    size, shift, offset, root = state
    present = x == x
    shift = where(present & (size == 0), 0.5 * x, shift)
    share = 1.0 / (size + 1)
    step = ((0.5 * x - shift) - offset) * share
    wider = _hypotenuse(root * sqrt(size * share), absolute(step) * sqrt(size))
    offset, root = where(present, offset + step, offset), where(present, wider, root)
    return _Roots(where(present, size + 1, size), shift, offset, root)


@kernel
def _merge_roots(a: _Roots, b: _Roots) -> _Roots:
    size = a.size + b.size
    share_a, share_b = a.size / maximum(size, 1.0), b.size / maximum(size, 1.0)
    gap = where(a.size * b.size > 0, (b.shift - a.shift) + (b.offset - a.offset), 0.0)
    within = _hypotenuse(a.root * sqrt(share_a), b.root * sqrt(share_b))
    whole = _hypotenuse(within, absolute(gap) * sqrt(share_a * share_b))
    offset = where(a.size > 0, a.offset + gap * share_b, b.offset)
    return _Roots(size, where(a.size > 0, a.shift, b.shift), offset, whole)


@kernel
def _finish_roots(a: _Roots, b: _Roots, ddof: float, root: bool) -> tuple[Real, Real]:
    size, shift, offset, whole = _merge_roots(a, b)
    mean = 2 * (shift + offset)
    std = where(absolute(mean) < inf, 2 * (whole * sqrt(size / (size - ddof))), nan)
    std = where(size > ddof, std, NO_RESULT)
    return std if root else std * std, mean


class _Sum(NamedTuple):
    size: Real
    total: Real
    error: Real
    shrunk: Real  # For when the total is not finite.


@kernel
def _no_sum(zero: Real) -> _Sum:
    return _Sum(zero, zero, zero, zero)


@kernel
def _add_term(state: _Sum, x: Real) -> _Sum:
    term = where(x == x, x, 0.0)
    total, lost = two_sum(state.total, term)
    size = where(x == x, state.size + 1, state.size)
    return _Sum(size, total, state.error + lost, state.shrunk + term * SHRINK)


@kernel
def _merge_sums(a: _Sum, b: _Sum) -> _Sum:
    total, lost = two_sum(a.total, b.total)
    return _Sum(a.size + b.size, total, lost + a.error + b.error, a.shrunk + b.shrunk)


@kernel
def _finish_mean(a: _Sum, b: _Sum) -> tuple[Real, Real]:
    """Correcting by the remainder makes the mean of equal values exact."""
    size, total, error, shrunk = _merge_sums(a, b)
    inverse = 1.0 / size
    rough = total * inverse
    mean = rough + (fma(0.0 - rough, size, total) + error) * inverse
    return where(absolute(mean) < inf, mean, shrunk * inverse * (1 / SHRINK)), size


@kernel
def _finish_sum(a: _Sum, b: _Sum) -> tuple[Real, Real]:
    size, total, error, shrunk = _merge_sums(a, b)
    return where(absolute(total + error) < inf, total + error, shrunk * (1 / SHRINK)), size


class _Extremes(NamedTuple):
    size: Real
    low: Real
    high: Real


@kernel
def _no_extremes(zero: Real) -> _Extremes:
    return _Extremes(zero, zero + inf, zero - inf)


@kernel
def _add_extreme(state: _Extremes, x: Real) -> _Extremes:
    size = where(x == x, state.size + 1, state.size)
    return _Extremes(size, minimum(x, state.low), maximum(x, state.high))


@kernel
def _merge_extremes(a: _Extremes, b: _Extremes) -> _Extremes:
    return _Extremes(a.size + b.size, minimum(a.low, b.low), maximum(a.high, b.high))


@kernel
def _finish_extreme(a: _Extremes, b: _Extremes, greatest: bool) -> tuple[Real, Real]:
    return maximum(a.high, b.high) if greatest else minimum(a.low, b.low), a.size


@kernel
def _no_total(zero: Real) -> Compensated:
    return Compensated(zero, zero)


@kernel
def _finish_full_mean(a: Compensated, b: Compensated, size: float) -> Real:
    total, lost = two_sum(a.total, b.total)
    rough = total * (1 / size)
    return rough + (fma(rough, -size, total) + (lost + a.error + b.error)) * (1 / size)


class _Range(NamedTuple):
    low: Real
    high: Real


@kernel
def _no_range(zero: Real) -> _Range:
    return _Range(zero + inf, zero - inf)


@kernel
def _widen(state: _Range, x: Real) -> _Range:
    return _Range(minimum(x, state.low), maximum(x, state.high))


@kernel
def _finish_range(a: _Range, b: _Range, size: float, greatest: bool) -> Real:
    return maximum(a.high, b.high) if greatest else minimum(a.low, b.low)


_FULL_MEAN = Accumulator(_no_total, accumulate, _finish_full_mean)
_FULL_RANGE = Accumulator(_no_range, _widen, _finish_range)
_ROOTS = Accumulator(_no_roots, _add_root, _finish_roots, merge=_merge_roots)
SPREAD = Accumulator(_no_squares, _add_square, _finish_spread, _ROOTS, merge=_merge_squares)
MEAN = Accumulator(_no_sum, _add_term, _finish_mean, complete=_FULL_MEAN, merge=_merge_sums)
SUM = Accumulator(_no_sum, _add_term, _finish_sum, merge=_merge_sums)
EXTREME = Accumulator(
    _no_extremes, _add_extreme, _finish_extreme, None, _FULL_RANGE, True, _merge_extremes
)
