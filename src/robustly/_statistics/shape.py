"""Skewness and kurtosis."""

from .._core.estimator import declare
from .._core.kinds import NUMBER
from .._core.statistic import Statistic, bind, remembered
from .._jit.instructions.simd import maximum
from .._jit.types import Real
from .._kernels.moments import mean_of
from .._kernels.protocols import Sample
from .._kernels.shape import LEAST_UNIT, shape_of
from .._windows.kernels.shapes import SHAPE


@declare(gives=NUMBER, cost=2, sliding=SHAPE)
def _shape(sample: Sample, fourth: bool, bias: bool) -> Real:
    moments = sample.moments()
    unit = maximum(0.5 * moments.high - 0.5 * moments.low, LEAST_UNIT)
    return shape_of(sample.power_sums(mean_of(moments), 1.0 / unit), moments.size, fourth, bias)


@remembered
def skew(bias: bool) -> Statistic:
    return bind(_shape, fourth=False, bias=bias)


@remembered
def kurtosis(bias: bool) -> Statistic:
    return bind(_shape, fourth=True, bias=bias)
