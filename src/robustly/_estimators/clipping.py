"""Iterated sigma clipping. In sorted values, what is kept is always one run."""

import sys
from dataclasses import dataclass
from math import nan
from typing import Annotated, Any, Generic, Literal, NamedTuple

from .._display.results import Shaped, Tabular, Value
from .._engine import checks
from .._engine.estimator import Count, declare
from .._engine.kinds import LOCATION, NUMBER, SPREAD
from .._engine.pointwise import Flag, declare_points
from .._engine.statistic import Statistic, as_counts, bind, remembered
from .._engine.types import Integer, Labelled, NanPolicy, Number
from .._jit.compile import kernel, routine
from .._jit.memory import span
from .._jit.simd import WIDTH, count_true, load_padded, where
from .._jit.types import Floats, Real
from .._kernels.missing import NO_RESULT
from .._kernels.moments import mean_of, std_of
from .._kernels.order import NORMAL_MAD, median_of, raw_mad_of
from .._kernels.protocols import Listed
from .._kernels.samples import in_order
from .._scopes.base import Results, Scope, by_part, method

Center = Literal["median", "mean"]
Spread = Literal["std", "mad"]
_LARGEST = sys.float_info.max


class _Clipped(NamedTuple):
    mean: float
    median: float
    std: float
    kept: Count
    lower: float
    upper: float


@kernel
def _between(ordered: Floats, lower: float, upper: float) -> Listed:
    below, inside = 0, 0
    for i in range(0, len(ordered), WIDTH):
        vector = load_padded(ordered, i, nan)
        below += count_true(vector < lower)
        inside += count_true((vector >= lower) & (vector <= upper))
    return in_order(span(ordered, below, inside))


@routine
def _describe(kept: Listed) -> tuple[float, float, float]:
    if kept.size() == 0:
        return NO_RESULT, NO_RESULT, NO_RESULT
    moments = kept.moments()
    return mean_of(moments), median_of(kept), std_of(moments, 0.0)


@declare(gives=(LOCATION, LOCATION, SPREAD, NUMBER, LOCATION, LOCATION), cost=12)
def _sigma_clip(
    sample: Listed,
    sigma: Annotated[float, checks.positive],
    by_mean: bool,
    by_mad: bool,
    max_iter: Annotated[int, checks.iterations],
) -> _Clipped:
    ordered = sample.ascending().values
    lower, upper, rounds = -_LARGEST, _LARGEST, 0
    kept = _between(ordered, lower, upper)
    mean, median, std = _describe(kept)
    while kept.size() and rounds < max_iter:
        reach = sigma * (NORMAL_MAD * raw_mad_of(kept, median) if by_mad else std)
        center = mean if by_mean else median
        lower, upper = max(center - reach, -_LARGEST), min(center + reach, _LARGEST)
        before, kept, rounds = kept.size(), _between(kept.values, lower, upper), rounds + 1
        if kept.size() == before:
            break
        mean, median, std = _describe(kept)
    # The last bounds may take back a value that an earlier round dropped.
    final = _between(ordered, lower, upper)
    if final.size() != kept.size():
        mean, median, std = _describe(final)
    return _Clipped(mean, median, std, float(final.size()), lower, upper)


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


@remembered
def clipping(sigma: Number, center: str, spread: str, max_iter: Integer | None) -> Statistic:
    return bind(
        _sigma_clip,
        sigma=sigma,
        by_mean=checks.choice("center", center, ("median", "mean")) == "mean",
        by_mad=checks.choice("spread", spread, ("std", "mad")) == "mad",
        max_iter=checks.MOST_ITERATIONS if max_iter is None else max_iter,
    )


@declare_points()
def _outside(x: Real, lower: Real, upper: Real) -> Flag:
    return where((x < lower) | (x > upper), 1.0, 0.0)


@by_part
def sigma_clip(scope: Scope[Results], statistic: Statistic) -> SigmaClip[Any, Any]:
    clipped = scope._exact(statistic)
    result = SigmaClip(
        scope._shaped(*scope._against(_outside(), clipped.lower, clipped.upper)),
        scope._report(clipped.mean, LOCATION),
        scope._report(clipped.median, LOCATION),
        scope._report(clipped.std, SPREAD),
        scope._label(as_counts(clipped.kept), NUMBER),
        scope._report(clipped.lower, LOCATION),
        scope._report(clipped.upper, LOCATION),
    )
    return scope._framed(result)


class ClippingMethods(Scope[Results]):
    @method
    def sigma_clip(
        self,
        sigma: Number = 3.0,
        *,
        center: Center = "median",
        spread: Spread = "std",
        max_iter: Integer | None = 5,
        nan_policy: NanPolicy | None = None,
    ) -> SigmaClip[Results, Results]:
        """Returns a `SigmaClip`, in which each point is judged by its own group or window."""
        return sigma_clip(self._scoring(nan_policy), clipping(sigma, center, spread, max_iter))
