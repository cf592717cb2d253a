"""The order statistics that formulas are built from."""

from math import floor, inf, nan
from typing import NamedTuple

import numpy as np

from .._jit.compile import kernel
from .._jit.instructions.simd import absolute, maximum, minimum, where
from .._jit.types import Real
from .protocols import Sample
from .ranks import LINEAR, interpolate, midpoint, snap

NORMAL_MAD = 1.482602218505602
NORMAL_IQR = 1.3489795003921634
_QUARTILES = np.array([0.25, 0.75])


class Tails(NamedTuple):
    """The proportions to cut from each end."""

    low: float
    high: float


@kernel
def median_of(sample: Sample) -> Real:
    low, high = sample.middle()
    a, b = sample.order_pair(low, high)
    return a if low == high else midpoint(a, b)


@kernel
def quantile_of(sample: Sample, q: float, method: int) -> Real:
    low, high, fraction = sample.locate(q, method)
    a, b = sample.order_pair(low, high)
    return interpolate(a, b, fraction)


@kernel
def raw_mad_of(sample: Sample, center: Real) -> Real:
    """Hampel (1974), "The influence curve and its role in robust estimation"."""
    finite = absolute(center) < inf  # Infinity has no distance from itself.
    low, high = sample.middle()
    a, b = sample.deviation_pair(where(finite, center, 0.0), low, high)
    return where(finite, midpoint(a, b), nan)


@kernel
def iqr_of(sample: Sample) -> Real:
    ranked = sample.anticipate(_QUARTILES)
    return quantile_of(ranked, 0.75, LINEAR) - quantile_of(ranked, 0.25, LINEAR)


@kernel
def kept_ranks(sample: Sample, tails: Tails) -> tuple[int, int]:
    sample.prepare(tails.low, 1 - tails.high)
    size = sample.size()
    low = minimum(floor(snap(tails.low * size)), size - 1)
    high = maximum(size - 1 - floor(snap(tails.high * size)), 0)
    return minimum(low, high), maximum(low, high)  # Tails that round into each other keep two.
