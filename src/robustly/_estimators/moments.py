"""Means, variances and extremes."""

from dataclasses import dataclass
from math import inf
from typing import Annotated, Generic, NamedTuple

from .._display.results import Tabular, Value
from .._drivers.windows import sliding
from .._engine import checks
from .._engine.estimator import Count, declare
from .._engine.kinds import LOCATION, NUMBER, SPREAD, SQUARE, TOTAL
from .._engine.statistic import Statistic, bind, remembered
from .._engine.types import Container, Labelled, NanPolicy, Number
from .._jit.types import Real
from .._kernels.moments import Compensated, accumulate, mean_of, std_of, variance_of
from .._kernels.order import median_of
from .._kernels.protocols import Listed, Sample
from .._kernels.status import TOO_FEW
from .._scopes.base import Results, Scope, method

Ddof = Annotated[float, checks.non_negative]


class SpreadAndMean(NamedTuple):
    spread: Real
    mean: Real


class _Summarised(NamedTuple):
    size: Count
    mean: float
    variance: float
    std: float
    minimum: float
    maximum: float
    median: float


class _State(NamedTuple):
    """The fields of `Moments`."""

    size: Count
    anchor: Real
    offset: Real
    m2: Real
    low: Real
    high: Real


@dataclass(frozen=True, repr=False)
class Summary(Tabular, Generic[Value]):
    """The result of `summarize`. Dates and durations have no ``variance``, so it is NaN."""

    __module__ = "robustly.moments"

    count: Labelled
    mean: Value
    variance: Value
    std: Value
    minimum: Value
    maximum: Value
    median: Value


@declare(gives=LOCATION, cost=1, sliding=sliding.MEAN)
def _mean(sample: Sample) -> Real:
    return mean_of(sample.moments())


@declare(gives=(SPREAD, LOCATION), cost=1, sliding=sliding.SPREAD)
def _spread(sample: Sample, ddof: Ddof, root: bool) -> SpreadAndMean:
    moments = sample.moments()
    spread = std_of(moments, ddof) if root else variance_of(moments, ddof)
    return SpreadAndMean(spread, mean_of(moments))


@declare(gives=LOCATION, cost=1, sliding=sliding.EXTREME)
def _extreme(sample: Sample, greatest: bool) -> Real:
    moments = sample.moments()
    return moments.high if greatest else moments.low


@declare(gives=TOTAL, cost=1, sliding=sliding.SUM)
def _sum(sample: Listed) -> float:
    sums, values = Compensated(0.0, 0.0), sample.values
    for i in range(len(values)):
        sums = accumulate(sums, values[i])
    total = sums.total + sums.error
    return total if abs(total) < inf else mean_of(sample.moments()) * len(values)


@declare(gives=(NUMBER, LOCATION, SQUARE, SPREAD, LOCATION, LOCATION, LOCATION), cost=3)
def _summary(sample: Sample, ddof: Ddof) -> _Summarised:
    moments = sample.moments()
    variance, std = variance_of(moments, ddof), std_of(moments, ddof)
    mean, median = mean_of(moments), median_of(sample)
    return _Summarised(moments.size, mean, variance, std, moments.low, moments.high, median)


@declare(cost=1)
def _state(sample: Sample) -> _State:
    return _State(*sample.moments())


@declare(gives=NUMBER, cost=1)
def _count(sample: Sample) -> Count:
    return sample.moments().size


COUNT = bind(_count).but(quiet=TOO_FEW)
MEAN, SUM = bind(_mean), bind(_sum)
MINIMUM, MAXIMUM = bind(_extreme, greatest=False), bind(_extreme, greatest=True)
STATE = bind(_state).but(quiet=TOO_FEW)


@remembered
def spread_and_mean(ddof: Number, root: bool) -> Statistic:
    statistic = bind(_spread, ddof=ddof, root=root)
    error = f"fractional weights need ddof=0, since they are not counts; got ddof={ddof:g}"
    return statistic.but(fractional_weights_error=error) if ddof else statistic


@remembered
def var(ddof: Number) -> Statistic:
    return spread_and_mean(ddof, False).first().but(gives=(SQUARE,))


@remembered
def std(ddof: Number) -> Statistic:
    return spread_and_mean(ddof, True).first()


# Even recalling a statistic is a fifth of a small call, so the default is kept ready.
USUAL_DDOF = 1
SAMPLE_VAR, SAMPLE_STD = var(USUAL_DDOF), std(USUAL_DDOF)


def _as_summary(size: Labelled, **others: Value) -> Summary[Value]:
    return Summary(size, **others)


@remembered
def summarize(ddof: Number) -> Statistic:
    return bind(_summary, ddof=ddof).but(result=_as_summary)


class MomentMethods(Scope[Results]):
    @method
    def mean(self, *, nan_policy: NanPolicy | None = None, where: Container = None) -> Results:
        """Returns the `mean` of each group or window."""
        return self._reduce(MEAN, nan_policy, where)

    @method
    def min(self, *, nan_policy: NanPolicy | None = None, where: Container = None) -> Results:
        """Returns the least value of each group or window."""
        return self._reduce(MINIMUM, nan_policy, where)

    @method
    def max(self, *, nan_policy: NanPolicy | None = None, where: Container = None) -> Results:
        """Returns the greatest value of each group or window."""
        return self._reduce(MAXIMUM, nan_policy, where)

    @method
    def sum(self, *, nan_policy: NanPolicy | None = None, where: Container = None) -> Results:
        """Returns the sum of each group or window. One with no values gives NaN."""
        return self._reduce(SUM, nan_policy, where)

    @method
    def var(
        self, *, ddof: Number = 1, nan_policy: NanPolicy | None = None, where: Container = None
    ) -> Results:
        """Returns the `var` of each group or window."""
        return self._reduce(var(ddof), nan_policy, where)

    @method
    def std(
        self, *, ddof: Number = 1, nan_policy: NanPolicy | None = None, where: Container = None
    ) -> Results:
        """Returns the `std` of each group or window."""
        return self._reduce(std(ddof), nan_policy, where)

    @method
    def summarize(
        self, *, ddof: Number = 1, nan_policy: NanPolicy | None = None, where: Container = None
    ) -> Summary[Results]:
        """Returns a `Summary`, with a value in each field for each group or window."""
        return self._reduce(summarize(ddof), nan_policy, where)
