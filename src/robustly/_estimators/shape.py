"""Skewness and kurtosis."""

from .._drivers.windows.shapes import SHAPE
from .._engine.estimator import declare
from .._engine.kinds import NUMBER
from .._engine.statistic import Statistic, bind, remembered
from .._engine.types import Container, NanPolicy
from .._jit.simd import maximum
from .._jit.types import Real
from .._kernels.moments import mean_of
from .._kernels.protocols import Sample
from .._kernels.shape import LEAST_UNIT, shape_of
from .._scopes.base import Results, Scope, method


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


class ShapeMethods(Scope[Results]):
    @method
    def skew(
        self, *, bias: bool = False, nan_policy: NanPolicy | None = None, where: Container = None
    ) -> Results:
        """Returns the `skew` of each group or window."""
        return self._reduce(skew(bias), nan_policy, where)

    @method
    def kurtosis(
        self, *, bias: bool = False, nan_policy: NanPolicy | None = None, where: Container = None
    ) -> Results:
        """Returns the `kurtosis` of each group or window."""
        return self._reduce(kurtosis(bias), nan_policy, where)
