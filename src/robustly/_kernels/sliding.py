"""Window statistics that only ever add values.

Each window is a suffix of one block joined to a prefix of the next (van Herk 1992, "A fast
algorithm for local minimum and maximum filters"). Nothing is subtracted, so a spike is gone as
soon as it leaves. A state is four numbers, the first a count; each may be a vector.
"""

from collections.abc import Callable
from math import inf, nan
from typing import Any, NamedTuple

from .._jit.compile import kernel
from .._jit.simd import absolute, fma, maximum, minimum, sqrt, where
from .._jit.types import Floats, Real
from .missing import NO_RESULT
from .moments import two_sum
from .order import SHRINK

State = tuple[Real, Real, Real, Real]


class Accumulator(NamedTuple):
    add: Callable[[State, Real], State]
    finish: Callable[[State, State, Floats], tuple[Real, Any]]  # Two results.
    rescaled: Any = None  # A slower twin, for values whose squares leave float64.


@kernel
def _add_spread(state: State, x: Real) -> State:
    """Youngs and Cramer (1971), about the first value, which is in every window that uses this."""
    count, shift, total, m2 = state
    present = x == x
    shift = where(present & (count == 0), x, shift)
    excess = count * (x - shift) - total
    m2 += where(present, excess * (excess / maximum(count * (count + 1), 1.0)), 0.0)
    return where(present, count + 1, count), shift, where(present, total + (x - shift), total), m2


@kernel
def _finish_spread(a: State, b: State, params: Floats) -> tuple[Real, Real]:
    """Chan's merge. params and results are those of `moments.spread`."""
    size, pairs = a[0] + b[0], a[0] * b[0]
    gap = where(pairs > 0, b[1] - a[1], 0.0)
    excess = gap * pairs + (b[2] * a[0] - a[2] * b[0])
    m2 = a[3] + b[3] + excess * (excess / maximum(pairs * size, 1.0))
    mean = where(a[0] > 0, a[1], b[1]) + (a[2] + b[2] + gap * b[0]) / size
    # An infinite value leaves m2 infinite or NaN, depending on its place in the window.
    variance = where(absolute(mean) < inf, m2 / (size - params[0]), nan)
    variance = where(size > params[0], variance, NO_RESULT)
    return sqrt(variance) if params[1] else variance, mean


@kernel
def _hypotenuse(a: Real, b: Real) -> Real:
    longer, shorter = maximum(a, b), minimum(a, b)
    ratio = where(longer > 0, shorter / longer, 0.0)
    return longer * sqrt(1.0 + ratio * ratio)


@kernel
def _add_root(state: State, x: Real) -> State:
    """Welford's update on halved values, which keeps the root of the mean square."""
    count, shift, offset, root = state
    present = x == x
    shift = where(present & (count == 0), 0.5 * x, shift)
    share = 1.0 / (count + 1)
    step = ((0.5 * x - shift) - offset) * share
    wider = _hypotenuse(root * sqrt(count * share), absolute(step) * sqrt(count))
    offset, root = where(present, offset + step, offset), where(present, wider, root)
    return where(present, count + 1, count), shift, offset, root


@kernel
def _finish_root(a: State, b: State, params: Floats) -> tuple[Real, Real]:
    size = a[0] + b[0]
    share_a, share_b = a[0] / size, b[0] / size
    gap = where(a[0] * b[0] > 0, (b[1] - a[1]) + (b[2] - a[2]), 0.0)
    within = _hypotenuse(a[3] * sqrt(share_a), b[3] * sqrt(share_b))
    root = _hypotenuse(within, absolute(gap) * sqrt(share_a * share_b))
    mean = 2 * where(a[0] > 0, a[1] + (a[2] + gap * share_b), b[1] + b[2])
    std = where(absolute(mean) < inf, 2 * (root * sqrt(size / (size - params[0]))), nan)
    std = where(size > params[0], std, NO_RESULT)
    return std if params[1] else std * std, mean


@kernel
def _add_sum(state: State, x: Real) -> State:
    """A compensated sum, and a shrunken one for when that is not finite."""
    count, total, error, shrunk = state
    term = where(x == x, x, 0.0)
    total, lost = two_sum(total, term)
    return where(x == x, count + 1, count), total, error + lost, shrunk + term * SHRINK


@kernel
def _finish_mean(a: State, b: State, params: Floats) -> tuple[Real, Real]:
    """The mean, then the sum. Correcting by the remainder makes the mean of equal values exact."""
    size = a[0] + b[0]
    total, lost = two_sum(a[1], b[1])
    inverse = 1.0 / size
    rough = total * inverse
    mean = rough + (fma(0.0 - rough, size, total) + (lost + a[2] + b[2])) * inverse
    return where(absolute(mean) < inf, mean, (a[3] + b[3]) * inverse * (1 / SHRINK)), total


@kernel
def _add_extremes(state: State, x: Real) -> State:
    count, low, high, unused = state
    low, high = where(count > 0, low, inf), where(count > 0, high, -inf)
    return where(x == x, count + 1, count), minimum(x, low), maximum(x, high), unused


@kernel
def _finish_extreme(a: State, b: State, params: Floats) -> tuple[Real, Real]:
    """params: whether the maximum is wanted."""
    low = minimum(where(a[0] > 0, a[1], inf), where(b[0] > 0, b[1], inf))
    high = maximum(where(a[0] > 0, a[2], -inf), where(b[0] > 0, b[2], -inf))
    return (high, low) if params[0] else (low, high)


SPREAD = Accumulator(_add_spread, _finish_spread, Accumulator(_add_root, _finish_root))
MEAN = Accumulator(_add_sum, _finish_mean)
EXTREME = Accumulator(_add_extremes, _finish_extreme)
