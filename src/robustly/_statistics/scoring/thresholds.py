"""How many MADs from the median flag a given share of normal data, for each size of sample."""

import functools
from math import inf, log
from statistics import NormalDist
from typing import Annotated, NamedTuple

import numpy as np

from ..._core import checks
from ..._core.estimator import ARRAY, declare
from ..._core.kinds import LOCATION, SPREAD
from ..._core.statistic import Statistic, bind
from ..._core.types import Number
from ..._jit.compile import kernel
from ..._jit.instructions.simd import maximum, minimum, where
from ..._jit.types import Floats, Real
from ..._kernels.order import NORMAL_MAD, median_of, raw_mad_of
from ..._kernels.protocols import Sample
from ..scale import scoring_scale_of
from .simulated_thresholds import INSIDE, OUTSIDE, RATES

LEAST_VALUES = 5
_LISTED = 1024  # Past this size, a threshold nears its limit as 1 / size does.


class _Default(float):
    """Tells a threshold that was left out from the same number given outright."""


THREE: float = _Default(3.0)


class Limits(NamedTuple):
    scale: Real
    center: Real
    reach: Real  # What lies further from the centre is flagged.


class _ScalarLimits(NamedTuple):
    scale: float
    center: float
    reach: float


def checked_rate(rate: Number | None, threshold: Number) -> float | None:
    if rate is None:
        return None
    if not isinstance(threshold, _Default):
        raise TypeError("give either threshold or false_alarm_rate, and not both")
    return checks.number("false_alarm_rate", rate, 1e-5, 0.05, "[]")


@functools.lru_cache(32)
def _thresholds(rate: float, inside: bool) -> np.ndarray:
    """One for each size from 0, and then the limit. Odd and even sizes each lie on a curve."""
    simulated, sizes = INSIDE if inside else OUTSIDE, np.arange(LEAST_VALUES, _LISTED + 1)
    limit, *limits = (-NormalDist().inv_cdf(share / 2) for share in (rate, *RATES))
    widening = {
        size: np.interp(-log(rate), -np.log(RATES), np.log(np.divide(row, limits)))
        for size, row in simulated.items()
    }
    table = np.full(_LISTED + 2, inf)
    for parity in (0, 1):
        known, wanted = [n for n in simulated if n % 2 == parity], sizes[sizes % 2 == parity]
        nodes, heights = [-1 / n for n in known], [widening[n] for n in known]
        curve = np.interp(-1 / wanted, [*nodes, 0], [*heights, 0])
        table[wanted] = limit * np.exp(curve)
    table[-1] = limit
    return table


def for_sizes(rate: float, sizes: np.ndarray) -> np.ndarray:
    """For points outside samples whose sizes need not be whole, on the curve of the odd sizes."""
    table, odd = _thresholds(rate, False), np.arange(_LISTED - 1, LEAST_VALUES - 1, -2)
    widths = np.interp(
        1 / np.maximum(sizes, 1), np.append(0, 1 / odd), np.log(np.append(table[-1], table[odd]))
    )
    return np.where(sizes < LEAST_VALUES, inf, np.exp(widths))


@kernel
def _reach(thresholds: Floats, size: int, scale: Real) -> Real:
    listed, limit = maximum(len(thresholds) - 2, 0), thresholds[len(thresholds) - 1]
    threshold = thresholds[minimum(size, listed)]
    if size > listed:
        threshold = limit + (threshold - limit) * listed / size
    return where(threshold < inf, threshold * scale, scale + inf)


@declare(gives=(SPREAD, LOCATION, SPREAD), cost=4)
def _mad_limits(sample: Sample, thresholds: Annotated[Floats, ARRAY], floor: float) -> Limits:
    center = median_of(sample)
    scale = maximum(floor, raw_mad_of(sample, center) * NORMAL_MAD)
    return Limits(scale, center, _reach(thresholds, sample.size(), scale))


@declare(gives=(SPREAD, LOCATION, SPREAD), cost=4)
def _robust_limits(
    sample: Sample, thresholds: Annotated[Floats, ARRAY], inside: bool
) -> _ScalarLimits:
    scale, center = scoring_scale_of(sample, inside)
    return _ScalarLimits(scale, center, _reach(thresholds, sample.size(), scale))


@functools.lru_cache(32)
def limits(rate: float, inside: bool, floor: float | None) -> Statistic:
    """``rate`` is for both sides together. Without a ``floor``, the MAD has its fallbacks."""
    thresholds = _thresholds(rate, inside)
    if floor is None:
        return bind(_robust_limits, thresholds=thresholds, inside=inside)
    return bind(_mad_limits, thresholds=thresholds, floor=floor)
