"""The median and the quantiles."""

from typing import Annotated

from .._core import checks
from .._core.estimator import FOR_EACH, declare
from .._core.kinds import LOCATION, SPREAD
from .._core.statistic import Statistic, bind, remembered
from .._core.types import Container
from .._jit.types import Real
from .._kernels.order import NORMAL_IQR, iqr_of, median_of, quantile_of
from .._kernels.protocols import Sample
from .._kernels.ranks import AVERAGED, METHODS

MethodNumber = Annotated[int, checks.one_of({name: i for i, name in enumerate(METHODS)})]
IqrDivisor = Annotated[float, checks.one_of({"raw": 1.0, "normal": NORMAL_IQR})]


@declare(gives=LOCATION)
def _median(sample: Sample) -> Real:
    return median_of(sample)


@declare(gives=LOCATION, cost=3)
def _quantile(sample: Sample, q: Annotated[float, FOR_EACH], method: MethodNumber) -> Real:
    return quantile_of(sample, q, method)


@declare(gives=SPREAD, cost=3)
def _iqr(sample: Sample, scale: IqrDivisor) -> Real:
    return iqr_of(sample) / scale


MEDIAN = bind(_median)


@remembered
def quantile(q: Container, method: str | None, weighted: bool = False) -> Statistic:
    if method is None:
        method = "averaged_inverted_cdf" if weighted else "linear"
    statistic = bind(_quantile, method=method, q=q)
    if METHODS.index(method) <= AVERAGED:
        return statistic
    return statistic.but(
        fractional_weights_error=f"method {method!r} needs whole weights; with fractional ones "
        "use 'averaged_inverted_cdf' or 'inverted_cdf'"
    )


@remembered
def iqr(scale: str) -> Statistic:
    return bind(_iqr, scale=scale)
