"""An interval for the median that needs no resampling."""

from math import exp, inf, lgamma, log, sqrt
from typing import Annotated, Generic, NamedTuple

from .._core import checks
from .._core.estimator import declare
from .._core.kinds import LOCATION
from .._core.statistic import Statistic, bind, remembered
from .._core.types import Number
from .._display.results import Value, describe_pair, pair_table
from .._jit.compile import kernel
from .._jit.instructions.simd import maximum
from .._kernels.protocols import Sample


class _Bounds(NamedTuple):
    low: float
    high: float


class Interval(NamedTuple, Generic[Value]):
    """The result of `median_interval`."""

    low: Value
    high: Value

    def __repr__(self) -> str:
        return describe_pair(self)

    def _repr_html_(self) -> str:
        return pair_table(self)


@kernel
def _tail_count(n: int, tail: float) -> int:
    """The greatest k with P(B < k) <= tail, for B binomial with n trials at one half."""
    k = int(maximum(n / 2 - 6 * sqrt(n), 0.0))  # Less than 1e-31 lies below this.
    term = exp(lgamma(n + 1.0) - lgamma(k + 1.0) - lgamma(n - k + 1.0) - n * log(2.0))
    total = term
    while total <= tail * (1 + 1e-12) and 2 * k + 2 <= n:
        term *= (n - k) / (k + 1)
        total, k = total + term, k + 1
    return k


@declare(gives=LOCATION)
def _median_interval(sample: Sample, confidence_level: Annotated[float, checks.level]) -> _Bounds:
    """Thompson (1936), "On confidence ranges for the median"."""
    k = _tail_count(sample.size(), (1 - confidence_level) / 2)
    low, high = sample.order_pair(k - 1, sample.size() - k) if k else (-inf, inf)
    return _Bounds(low, high)


@remembered
def median_interval(confidence_level: Number) -> Statistic:
    return bind(_median_interval, confidence_level=confidence_level).but(result=Interval)
