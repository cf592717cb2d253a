"""Means, variances and extremes."""

from dataclasses import dataclass
from math import inf
from typing import Annotated, Generic, NamedTuple

from .._core import checks
from .._core.estimator import Count, declare
from .._core.kinds import LOCATION, NUMBER, SPREAD, SQUARE, TOTAL
from .._core.statistic import Statistic, bind, remembered
from .._core.types import Labelled, Number
from .._display.results import Tabular, Value
from .._jit.types import Real
from .._kernels.moments import Compensated, accumulate, mean_of, std_of, variance_of
from .._kernels.order import median_of
from .._kernels.protocols import Listed, Sample
from .._kernels.status import TOO_FEW
from .._windows.kernels import sliding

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

    count: Labelled
    mean: Value
    variance: Value
    std: Value
    minimum: Value
    maximum: Value
    median: Value


@declare(gives=LOCATION, cost=1, sliding=sliding.MEAN, is_mean=True)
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
