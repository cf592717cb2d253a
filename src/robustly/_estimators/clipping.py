"""Iterated sigma clipping."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, NamedTuple, TypeAlias

import numpy as np

from .._display.results import Shaped, Tabular, Value
from .._engine import checks
from .._engine.estimator import Count, declare
from .._engine.kinds import LOCATION, NUMBER, SPREAD
from .._engine.pointwise import Flag, declare_points
from .._engine.statistic import Statistic, as_counts, bind, remembered
from .._engine.types import Container, Integer, Labelled, NanPolicy, Number
from .._jit.compile import kernel
from .._jit.records import read_record, write_record
from .._jit.simd import count_true, where
from .._jit.types import Floats, Real
from .._kernels.clipping import Rule, clip, clip_columns
from .._kernels.protocols import Listed
from .._kernels.samples import Columns
from .._kernels.status import TOO_FEW
from .._scopes.base import FLOAT64, Results, Scope, by_part, method
from .moments import spread_and_mean

Center = Literal["median", "mean"]
Spread = Literal["std", "mad"]
Sigma: TypeAlias = Number | Sequence[Number]
_A_RULE = Rule(0.0, 0.0, False, False, 0)


class _Clipped(NamedTuple):
    mean: float
    median: float
    std: float
    kept: Count
    lower: float
    upper: float


@kernel
def _clip_across(sample: Columns, params: Floats, out: Floats) -> int:
    clipped = clip_columns(sample, read_record(_A_RULE, params, 1))
    write_record(out, sample.slot(1), clipped)
    return TOO_FEW * (count_true(clipped.kept == 0) > 0)


@declare(
    gives=(LOCATION, LOCATION, SPREAD, NUMBER, LOCATION, LOCATION), cost=12, across=_clip_across
)
def _sigma_clip(sample: Listed, rule: Rule) -> _Clipped:
    (mean, median, std), kept, lower, upper = clip(sample.ascending().values, rule)
    return _Clipped(mean, median, std, kept, lower, upper)


@dataclass(frozen=True, repr=False, eq=False)
class SigmaClip(Tabular, Generic[Value, Shaped]):
    """The result of `sigma_clip`. The statistics are of the values kept; ``std`` has ddof 0."""

    __module__ = "robustly.outliers"

    mask: Shaped
    mean: Value
    median: Value
    std: Value
    count: Labelled
    lower: Value
    upper: Value

    def _columns(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "mask"}


def _limits(sigma: Any) -> list[float]:
    if not isinstance(sigma, tuple | list) and not getattr(sigma, "ndim", 0):
        return [checks.positive("sigma", sigma)] * 2
    if len(sigma) != 2:
        raise ValueError(f"sigma must be a number or a pair (low, high); got {checks.brief(sigma)}")
    return [checks.number("sigma", limit, 0, math.inf, "(]") for limit in sigma]


@remembered
def clipping(sigma: Sigma, center: str, spread: str, max_iter: Integer | None) -> Statistic:
    low, high = _limits(sigma)
    by_mean = checks.choice("center", center, ("median", "mean")) == "mean"
    by_mad = checks.choice("spread", spread, ("std", "mad")) == "mad"
    rounds = checks.MOST_ITERATIONS if max_iter is None else checks.iterations("max_iter", max_iter)
    return bind(_sigma_clip, rule=Rule(low, high, by_mean, by_mad, rounds))


@declare_points()
def _outside(x: Real, lower: Real, upper: Real) -> Flag:
    return where((x < lower) | (x > upper), 1.0, 0.0)


@by_part
def sigma_clip(
    scope: Scope[Results], statistic: Statistic, weights: Container, chosen: Container
) -> SigmaClip[Any, Any]:
    scope = scope._only(chosen)
    clipped = scope._exact(statistic)
    (mask,) = scope._against(_outside(), clipped.lower, clipped.upper)
    std, mean = clipped.std, clipped.mean
    if weights is not None:
        kept = scope._data.only(np.logical_not(mask))
        std, mean = scope._planes(spread_and_mean(0, True), FLOAT64, kept, weights)
    result = SigmaClip(
        scope._shaped(mask),
        scope._report(mean, LOCATION),
        scope._report(clipped.median, LOCATION),
        scope._report(std, SPREAD),
        scope._label(as_counts(clipped.kept), NUMBER),
        scope._report(clipped.lower, LOCATION),
        scope._report(clipped.upper, LOCATION),
    )
    return scope._framed(result)


class ClippingMethods(Scope[Results]):
    @method
    def sigma_clip(
        self,
        sigma: Sigma = 3.0,
        *,
        center: Center = "median",
        spread: Spread = "std",
        max_iter: Integer | None = 5,
        nan_policy: NanPolicy | None = None,
        where: Container = None,
    ) -> SigmaClip[Results, Results]:
        """Returns a `SigmaClip`, in which each point is judged by its own group or window."""
        statistic = clipping(sigma, center, spread, max_iter)
        return sigma_clip(self._scoring(nan_policy), statistic, None, where)
