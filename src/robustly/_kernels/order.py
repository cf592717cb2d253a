"""Estimators built from order statistics.

Each has the form ``formula(sample, params, out) -> status`` and asks its sample only what
``samples.py`` describes, so it serves lanes, stacks, windows, weights and chunked data alike.
"""

from math import floor, inf, nan, pi
from typing import Any

from .._jit.compile import kernel
from .._jit.memory import span
from .._jit.simd import absolute, maximum, minimum, store, where
from .._jit.types import Floats, Real
from .ranks import LINEAR, interpolate, midpoint, snap
from .status import OK

NORMAL_MAD = 1.482602218505602
NORMAL_IQR = 1.3489795003921634
SHRINK = 2.0**-64
_NORMAL_MEAN_DEVIATION = (pi / 2) ** 0.5


@kernel
def median_of(sample: Any) -> Real:
    low, high = sample.middle()
    a, b = sample.order_pair(low, high)
    return a if low == high else midpoint(a, b)


@kernel
def quantile_of(sample: Any, q: float, method: int) -> Real:
    low, high, fraction = sample.locate(q, method)
    a, b = sample.order_pair(low, high)
    return interpolate(a, b, fraction)


@kernel
def raw_mad_of(sample: Any, center: Real) -> Real:
    """Hampel (1974), "The influence curve and its role in robust estimation"."""
    finite = absolute(center) < inf  # Infinity has no distance from itself.
    low, high = sample.middle()
    a, b = sample.deviation_pair(where(finite, center, 0.0), low, high)
    return where(finite, midpoint(a, b), nan)


@kernel
def iqr_of(sample: Any) -> Real:
    return quantile_of(sample, 0.75, LINEAR) - quantile_of(sample, 0.25, LINEAR)


@kernel
def median(sample: Any, params: Floats, out: Floats) -> int:
    store(out, 0, median_of(sample))
    return OK


@kernel
def quantiles(sample: Any, params: Floats, out: Floats) -> int:
    """params: the method, then the ascending fractions, then the slot of each in ``out``."""
    count = len(params) >> 1
    fractions = span(params, 1, count)
    ranked = sample.anticipate(fractions)
    for i in range(count):
        value = quantile_of(ranked, fractions[i], int(params[0]))
        store(out, sample.slot(int(params[1 + count + i])), value)
    return OK


@kernel
def iqr(sample: Any, params: Floats, out: Floats) -> int:
    """params: the divisor, 0.25, 0.75."""
    store(out, 0, iqr_of(sample.anticipate(span(params, 1, 2))) / params[0])
    return OK


@kernel
def median_mad(sample: Any, params: Floats, out: Floats) -> int:
    """params: the factor. Gives the MAD, then the median."""
    center = median_of(sample)
    store(out, 0, raw_mad_of(sample, center) * params[0])
    store(out, sample.slot(1), center)
    return OK


@kernel
def mad_about(sample: Any, params: Floats, out: Floats) -> int:
    """params: the centre, the factor."""
    store(out, 0, raw_mad_of(sample, params[0]) * params[1])
    return OK


@kernel
def robust_scale(sample: Any, params: Floats, out: Floats) -> int:
    """Gives the scale, then the median."""
    center = median_of(sample)
    scale = raw_mad_of(sample, center) * NORMAL_MAD
    if scale == 0:
        scale = iqr_of(sample) / NORMAL_IQR
    if scale == 0:
        scale = sample.mean_deviation(center) * _NORMAL_MEAN_DEVIATION
    out[0], out[1] = scale, center
    return OK


@kernel
def kept_ranks(sample: Any, params: Floats) -> tuple[int, int]:
    """params: the low proportion, 1 less the high one, the high one."""
    sample.prepare(span(params, 0, 2))
    size = sample.size()
    low = minimum(floor(snap(params[0] * size)), size - 1)
    high = maximum(size - 1 - floor(snap(params[2] * size)), 0)
    return minimum(low, high), maximum(low, high)  # Tails that round into each other keep two.


@kernel
def summable_scale(a: Real, b: Real) -> Real:
    """A power of two that keeps sums of values between ``a`` and ``b`` from overflowing."""
    return where(maximum(absolute(a), absolute(b)) > 1e280, SHRINK, 1.0)


@kernel
def _within(mean: Real, a: Real, b: Real) -> Real:
    """Undo rounding past the bounds, which makes the mean of equal values exact. Keeps NaN."""
    return minimum(b, maximum(a, mean))


@kernel
def trimmed_mean(sample: Any, params: Floats, out: Floats) -> int:
    """Tukey and McLaughlin (1963), "Less vulnerable confidence and significance procedures"."""
    low, high = kept_ranks(sample, params)
    a, b = sample.order_pair(low, high)
    scale = summable_scale(a, b)
    store(out, 0, _within(sample.rank_sum(low, high, scale) / (high - low + 1) / scale, a, b))
    return OK


@kernel
def winsorized_mean(sample: Any, params: Floats, out: Floats) -> int:
    low, high = kept_ranks(sample, params)
    a, b = sample.order_pair(low, high)
    scale, size = summable_scale(a, b), sample.size()
    total = sample.rank_sum(low, high, scale)
    if low > 0:
        total += a * scale * low
    if high < size - 1:
        total += b * scale * (size - 1 - high)
    store(out, 0, _within(total / size / scale, a, b))
    return OK


@kernel
def winsor_limits(sample: Any, params: Floats, out: Floats) -> int:
    low, high = kept_ranks(sample, params)
    a, b = sample.order_pair(low, high)
    store(out, 0, a)
    store(out, sample.slot(1), b)
    return OK
