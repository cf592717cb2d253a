"""The statistics of exponentially weighted windows, for data in any container."""

import typing
from collections.abc import Sequence
from functools import partial

import numpy as np

from .._containers.box import Box
from .._containers.companions import spread_in_unit
from .._containers.unwrap import unwrap
from .._core import checks
from .._core.data.gate import FLOAT64
from .._core.drivers.binding import NO_FLOATS
from .._core.kinds import LOCATION, NUMBER, SPREAD, SQUARE
from .._core.types import Container, Labelled, Plane
from .._kernels.ranks import AVERAGED, METHODS
from .._pairs.plans import in_shape
from .._pairs.scoped import lined_up, values_of, with_named
from .._scopes.scoped import Scoped, by_part
from .._statistics.scale import mad_factor
from .._statistics.scoring.scores import Criteria
from .._windows.scope import LEAST_TO_SCORE
from . import plans
from .decaying import Decaying
from .kernels import moments, quantiles

_KINDS = {moments.MEAN: LOCATION, moments.VARIANCE: SQUARE, moments.DEVIATION: SPREAD}
_LEAST_BATCH = 256


def _scope(scoped: Scoped) -> Decaying:
    return typing.cast(Decaying, scoped.scope)


def _followed(
    scoped: Scoped, result: int, bias: bool, least: int, dtype: np.dtype, *other: Plane
) -> Plane:
    scope, data = _scope(scoped), scoped.data
    (axis,), least = scope.axes, scope.least(least)
    lead = min(max(3 * scope.decay.memory // 2, 2 * least), scope.longest)
    request = moments.Request(result, checks.flag("bias", bias), least, lead, False)
    work = partial(plans.follow, request, scope.decay, axis, scope.length, dtype)
    return data.in_lanes({axis: scope.length}, work, 1, dtype, *other)[0]


@by_part
def moment(scoped: Scoped, result: int, bias: bool = False) -> Labelled:
    scoped = scoped.giving(_KINDS[result])
    return scoped.label(_followed(scoped, result, bias, 1, scoped.data.dtype), _KINDS[result])


@by_part
def zscores(scoped: Scoped) -> Labelled:
    least = 1 if scoped.scope.clock is None else LEAST_TO_SCORE
    return scoped.shaped(_followed(scoped, moments.SCORE, False, least, scoped.data.dtype))


def paired(scoped: Scoped, whole: Box | None, y: Container, result: int, bias: bool) -> Labelled:
    return _paired(*with_named(scoped, whole, y), result=result, bias=bias)


@by_part
def _paired(scoped: Scoped, y: Container, *, result: int, bias: bool) -> Labelled:
    other, kind = unwrap(y, "y").opened(), SQUARE if result == moments.COVARIANCE else NUMBER
    for measure in filter(None, (scoped.box.measure, other.measure)):
        measure.needs_zero(kind)
    data, values = scoped.data, lined_up(scoped, other, values_of(other.data))
    if data.is_lazy and 0 not in data.shape:
        from .._pairs.lazy import in_chunks_of

        values = in_chunks_of(data, values)  # type: ignore[arg-type]
    else:
        values = in_shape(unwrap(values).data.in_memory().as_masked(), data.shape)
    dtype = np.promote_types(data.dtype, other.data.dtype)
    return scoped.placed(_followed(scoped, result, bias, 1, dtype, values), kind)


def _ranked(
    scoped: Scoped,
    kind: int,
    width: int,
    dtype: np.dtype,
    scale: float,
    fractions: np.ndarray = NO_FLOATS,
    method: int = AVERAGED,
    rate: float | None = None,
) -> Plane:
    scope = _scope(scoped)
    least = scope.least(LEAST_TO_SCORE if kind == quantiles.BASELINE else 1)
    batch = min(max(5 * scope.decay.memory // 2, _LEAST_BATCH), scope.longest)
    room = min(scope.decay.memory + batch, scope.longest)
    recounts = scope.options["min_periods"] is None
    request = quantiles.Request(fractions, method, scale, least, recounts, width, batch, room)
    work = partial(plans.rank, kind, request, rate, scope.decay, scope.axes[0], scope.length, dtype)
    return scoped.data.in_lanes({scope.axes[0]: scope.length}, work, width, dtype)


def quantile(scoped: Scoped, q: Container, method: str | None) -> Labelled:
    allowed = METHODS[: AVERAGED + 1]  # The others need whole weights.
    number = AVERAGED if method is None else METHODS.index(checks.choice("method", method, allowed))
    return _quantiles(scoped, fractions=checks.fractions("q", q), method=number)


@by_part
def _quantiles(scoped: Scoped, *, fractions: np.ndarray, method: int) -> Labelled:
    dtype, width = scoped.data.dtype, fractions.size
    planes = _ranked(scoped, quantiles.QUANTILES, width, dtype, 0.0, fractions.ravel(), method)
    if not fractions.ndim:
        return scoped.label(planes[0], LOCATION)
    return scoped.label(planes.reshape(fractions.shape + planes.shape[1:]), LOCATION, fractions)


@by_part
def mad(scoped: Scoped, scale: str) -> Labelled:
    planes = _ranked(scoped, quantiles.MAD, 1, scoped.data.dtype, mad_factor("scale", scale))
    return scoped.label(planes[0], SPREAD)


def baseline(scoped: Scoped, criteria: Criteria, floor: float) -> Sequence[Plane]:
    """The scale and the centre of what came before each point, and for a rate the limits' reach."""
    return _ranked(scoped, quantiles.BASELINE, 3, FLOAT64, floor, rate=criteria.rate)


@by_part
def robust_zscores(scoped: Scoped, min_scale: Container) -> Labelled:
    floor, dtype = spread_in_unit(scoped.box, min_scale, "min_scale"), scoped.data.dtype
    return scoped.shaped(_ranked(scoped, quantiles.BASELINE, 1, dtype, floor)[0])
