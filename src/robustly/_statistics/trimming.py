"""Means that drop or clamp a proportion of each tail.

Tukey and McLaughlin (1963), "Less vulnerable confidence and significance procedures".
"""

from math import sqrt
from typing import Annotated, Any, NamedTuple

import numpy as np

from .._core import checks
from .._core.checks import brief
from .._core.data.arrays import mapped
from .._core.estimator import declare
from .._core.kinds import LOCATION, SPREAD
from .._core.pointwise import declare_points
from .._core.statistic import Statistic, bind, remembered
from .._core.types import Proportion
from .._jit.compile import kernel
from .._jit.instructions.memory import span
from .._jit.instructions.simd import maximum, minimum, where
from .._jit.types import Real
from .._kernels.moments import moments_of, std_of, summable_scale
from .._kernels.order import Tails, kept_ranks
from .._kernels.protocols import Listed, Sample
from .._scopes.scoped import Scoped


def _tails(name: str, proportion: Any) -> Tails:
    if type(proportion) is float or np.ndim(proportion) == 0:
        low = high = checks.number(name, proportion, 0, 0.5, "[)")
    elif len(proportion) == 2:
        low, high = (checks.number(name, one, 0, 1, "[)") for one in proportion)
    else:
        raise ValueError(f"{name} must be a number or a pair (low, high); got {brief(proportion)}")
    if low + high >= 1:
        raise ValueError(f"the two parts of {name} must sum to less than 1; got {low} and {high}")
    return Tails(low, high)


Cut = Annotated[Tails, _tails]


class _Limits(NamedTuple):
    low: Real
    high: Real


@kernel
def _within(mean: Real, a: Real, b: Real) -> Real:
    """Undo rounding past the bounds, which makes the mean of equal values exact. Keeps NaN."""
    return minimum(b, maximum(a, mean))


@declare(gives=LOCATION, cost=3)
def _trimmed_mean(sample: Sample, proportion: Cut) -> Real:
    low, high = kept_ranks(sample, proportion)
    a, b = sample.order_pair(low, high)
    scale = summable_scale(a, b)
    return _within(sample.rank_sum(low, high, a, b, scale) / (high - low + 1) / scale, a, b)


@declare(gives=LOCATION, cost=3)
def _winsorized_mean(sample: Sample, proportion: Cut) -> Real:
    low, high = kept_ranks(sample, proportion)
    a, b = sample.order_pair(low, high)
    scale, size = summable_scale(a, b), sample.size()
    total = sample.rank_sum(low, high, a, b, scale)
    if low > 0:
        total += a * scale * low
    if high < size - 1:
        total += b * scale * (size - 1 - high)
    return _within(total / size / scale, a, b)


@declare(gives=LOCATION, cost=3)
def _limits(sample: Sample, proportion: Cut) -> _Limits:
    return _Limits(*sample.order_pair(*kept_ranks(sample, proportion)))


@declare(gives=SPREAD, cost=5, workspace=1)
def _trimmed_mean_stderr(sample: Listed, proportion: Cut) -> float:
    low, high = sample.order_pair(*kept_ranks(sample, proportion))
    values, clamped = sample.values, span(sample.workspace, 0, sample.size())
    for i in range(len(values)):
        clamped[i] = minimum(maximum(values[i], low), high)
    kept = 1 - proportion.high - proportion.low
    return std_of(moments_of(clamped), 1.0) / sqrt(len(values)) / kept


@remembered
def trimmed_mean(proportion: Proportion) -> Statistic:
    return bind(_trimmed_mean, proportion=proportion)


@remembered
def winsorized_mean(proportion: Proportion) -> Statistic:
    return bind(_winsorized_mean, proportion=proportion)


@remembered
def trimmed_mean_stderr(proportion: Proportion) -> Statistic:
    return bind(_trimmed_mean_stderr, proportion=proportion)


@remembered
def limits(proportion: Proportion) -> Statistic:
    return bind(_limits, proportion=proportion)


@declare_points()
def _clamped(x: Real, low: Real, high: Real) -> Real:
    return where(low == low, _within(x, low, high), low)


def _clamp(x: np.ndarray, low: np.ndarray, high: np.ndarray) -> list[np.ndarray]:
    return [np.minimum(np.maximum(x, low), high)]


def _check_out(out: object, shape: tuple[int, ...]) -> None:
    if not isinstance(out, np.ndarray) or out.dtype.kind != "f":
        raise TypeError(
            "out must be a NumPy array of floats; "
            f"got {getattr(out, 'dtype', '')} {type(out).__name__}"
        )
    if out.shape != shape or not out.flags.writeable:
        raise ValueError(
            f"out must be writable and of shape {shape}; "
            f"got shape {out.shape}, writeable={out.flags.writeable}"
        )


def winsorize(scoped: Scoped, proportion: Proportion, out: np.ndarray | None) -> Any:
    statistic = limits(proportion)
    if out is None:
        return scoped.scored(_clamped(), statistic, LOCATION)
    if scoped.box.measure is not None and scoped.box.measure.is_time:
        raise TypeError("out holds floats, so it cannot take dates or durations; leave it out")
    scoped = scoped.from_zero() if scoped.box.measure else scoped
    _check_out(out, scoped.points.shape)
    bounds = [np.asarray(scoped.spread(plane)) for plane in scoped.exact(statistic)]
    data = scoped.points.in_memory()
    if out is scoped.box.source and not data.masks:
        mapped(_clamp, (), data, *bounds, into=np.asarray(out))
    else:
        (clamped,) = data.map(_clamp, [out.dtype], *bounds)
        np.copyto(np.asarray(out), clamped, where=~np.ma.getmaskarray(out))
    return out
