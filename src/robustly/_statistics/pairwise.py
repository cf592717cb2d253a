"""Estimators that rank all pairs of values.

Croux and Rousseeuw (1992), "Time-efficient algorithms for two highly robust estimators of scale";
Hodges and Lehmann (1963), "Estimates of location based on rank tests".
"""

from math import inf
from typing import Annotated, Any

import numpy as np

from .._containers.unwrap import unwrap
from .._core.data.arrays import Data
from .._core.data.gate import FLOAT64
from .._core.diagnostics import refuse_nan, report
from .._core.drivers.ordering import order_in_parallel
from .._core.drivers.shards import Task
from .._core.estimator import ARRAY, declare
from .._core.kinds import LOCATION, SPREAD
from .._core.statistic import Statistic, bind, cast, remembered
from .._core.types import Axis, Container, Labelled
from .._jit.compile import kernel
from .._jit.instructions.memory import rest, span
from .._jit.instructions.records import as_number
from .._jit.instructions.simd import absolute, maximum, minimum
from .._jit.types import Floats
from .._kernels.missing import is_no_result
from .._kernels.pairs import SPARE, select_sums, total
from .._kernels.protocols import Listed
from .._kernels.selection import place_pair
from .._kernels.status import OK, TOO_FEW
from .._scopes.scoped import Scoped, by_part
from .._slices.ascending import Ascending
from .._slices.pair_sums import Sums, select_long
from .._slices.plans import LONG_SAMPLE
from .._slices.scope import Slices, sliced

# The constants, and the factors for n = 2, 3, ..., are those of R's robustbase.
_NORMAL_QN, _NORMAL_SN = 2.21914, 1.1926
_QN_TO_7 = (0.399356, 0.99365, 0.51321, 0.84401, 0.6122, 0.85877)
_QN_FACTORS = (*_QN_TO_7, 0.66993, 0.87344, 0.72014, 0.88906, 0.75743)
_SN_FACTORS = (0.743, 1.851, 0.954, 1.351, 0.993, 1.198, 1.005, 1.131)
_SHARD = 1 << 14


@kernel
def _qn_factor(n: int) -> float:
    if n <= 12:
        return _QN_FACTORS[n - 2]
    if n & 1:
        return 1 / (1 + (1.60188 + (-2.1284 - 5.172 / n) / n) / n)
    return 1 / (1 + (3.67561 + (1.9654 + (6.987 - 77 / n) / n) / n) / n)


@kernel
def _qn_rank(n: int) -> int:
    return (n // 2 + 1) * (n // 2) // 2 - 1


@kernel
def _as_qn(gap: float, n: int, correction: bool) -> float:
    return gap * _NORMAL_QN * (_qn_factor(n) if correction else 1.0)


def _long_qn(sample: Ascending, correction: bool) -> float:
    x, n = sample.values, sample.size()
    if n == 1:
        return 0.0
    return _as_qn(select_long(Sums(x, x, True, 1, 1), _qn_rank(n), _qn_rank(n)), n, correction)


@declare(gives=SPREAD, cost=80, workspace=1 + SPARE, long=_long_qn)
def _qn(sample: Listed, correction: bool) -> float:
    x, n, space = sample.ascending().values, sample.size(), sample.workspace
    if n == 1:
        return 0.0
    negated = span(space, 0, n)
    for i in range(n):
        negated[i] = -x[n - 1 - i]
    gap = select_sums(negated, x, (n, -1), _qn_rank(n), _qn_rank(n), rest(space, n))
    return _as_qn(gap, n, correction)


@kernel
def _lags(x: Floats, i: int, start: int) -> bool:
    """Whether the half of the values that is nearest to one of them begins after ``start``."""
    after = start + len(x) // 2 + 1
    return after < len(x) and total(x[i], -x[start]) > total(x[after], -x[i])


@kernel
def _find_reaches(x: Floats, first: int, stop: int, reaches: Floats) -> None:
    """The nearest half of the values is a run, which moves one way as i grows."""
    start, last = 0, first
    while start < last:
        at = (start + last) >> 1
        start, last = (at + 1, last) if _lags(x, first, at) else (start, at)
    for i in range(first, stop):
        while _lags(x, i, start):
            start += 1
        reaches[i] = maximum(total(x[i], -x[start]), total(x[start + len(x) // 2], -x[i]))


@Task
def _find_all_reaches(shard: int, worker: int, x: Floats, reaches: Floats) -> int:
    _find_reaches(x, shard * _SHARD, minimum((shard + 1) * _SHARD, len(x)), reaches)
    return 0


@kernel
def _as_sn(reach: float, n: int, correction: bool) -> float:
    factor = _SN_FACTORS[n - 2] if 2 <= n <= 9 else n / (n - 0.9) if n & 1 else 1.0
    return reach * _NORMAL_SN * (factor if correction else 1.0)


def _long_sn(sample: Ascending, correction: bool) -> float:
    n, reaches = sample.size(), np.empty(sample.size())
    _find_all_reaches.run(-(-n // _SHARD), 0, 5 * n, sample.values, reaches, even=False)
    order_in_parallel(reaches, np.array([(n - 1) // 2]))
    return _as_sn(reaches[(n - 1) // 2], n, correction)


@declare(gives=SPREAD, cost=20, workspace=1, long=_long_sn)
def _sn(sample: Listed, correction: bool) -> float:
    x, n = sample.ascending().values, sample.size()
    reaches = span(sample.workspace, 0, n)
    _find_reaches(x, as_number(0), n, reaches)
    place_pair(reaches, (n - 1) // 2, (n - 1) // 2)
    return _as_sn(reaches[(n - 1) // 2], n, correction)


def _long_walsh_median(sample: Ascending) -> float:
    x, pairs = sample.values, sample.size() * (sample.size() + 1) // 2
    estimate = select_long(Sums(x, x, False, 0, 1), (pairs - 1) // 2, pairs // 2) / 2
    if abs(estimate) < inf:
        return estimate
    x /= 2
    return select_long(Sums(x, x, False, 0, 1), (pairs - 1) // 2, pairs // 2)


@declare(gives=LOCATION, cost=80, workspace=1 + SPARE, long=_long_walsh_median)
def _walsh_median(sample: Listed) -> float:
    x, n, space = sample.ascending().values, sample.size(), sample.workspace
    pairs, halves, spare = n * (n + 1) // 2, span(space, 0, n), rest(space, n)
    estimate = select_sums(x, x, (0, 1), (pairs - 1) // 2, pairs // 2, spare) / 2
    if absolute(estimate) < inf:
        return estimate
    for i in range(n):  # Only after an overflow, since halving costs tiny values their last bit.
        halves[i] = x[i] / 2
    return select_sums(halves, halves, (0, 1), (pairs - 1) // 2, pairs // 2, spare)


def _long_shift(sample: Ascending, negated: np.ndarray) -> float:
    sums, pairs = Sums(sample.values, negated, False, 0, 0), sample.size() * len(negated)
    return select_long(sums, (pairs - 1) // 2, pairs // 2)


@declare(gives=SPREAD, cost=80, workspace=SPARE, long=_long_shift)
def _shift(sample: Listed, negated: Annotated[np.ndarray, ARRAY]) -> float:
    """``negated`` is the second sample, negated and then sorted."""
    x, pairs = sample.ascending().values, sample.size() * len(negated)
    return select_sums(x, negated, (0, 0), (pairs - 1) // 2, pairs // 2, sample.workspace)


HODGES_LEHMANN = bind(_walsh_median)


@remembered
def qn(correction: bool) -> Statistic:
    return bind(_qn, correction=correction)


@remembered
def sn(correction: bool) -> Statistic:
    return bind(_sn, correction=correction)


def _shifts(scoped: Scoped, x: Data, y: np.ndarray, quiet: int = 0) -> Any:
    """The plane of shifts between each sample of ``x`` and the one sample ``y``."""
    others = np.ma.compressed(y).astype(np.float64)
    missing = np.isnan(others)
    if missing.any() and scoped.nan_policy == "raise":
        refuse_nan("y")
    propagates = missing.any() and scoped.nan_policy == "propagate"
    if missing.all() and not propagates:
        x = x.only(np.False_)  # There are no pairs.
    negated = np.zeros(1) if missing.all() else -others[~missing]
    if len(negated) < LONG_SAMPLE:
        negated.sort()
    else:
        order_in_parallel(negated)
    shifts = scoped.over(x).planes(bind(_shift, negated=negated).but(quiet=quiet), FLOAT64)[0]
    return shifts * np.nan if propagates else shifts


def _shifts_by_slice(x: Scoped, y: Scoped) -> np.ndarray:
    kept = [[a for a in range(len(s.data.shape)) if a not in s.scope.axes] for s in (x, y)]
    shape, other = ([s.data.shape[a] for a in axes] for s, axes in zip((x, y), kept, strict=True))
    if shape != other:
        raise ValueError(
            "y must be one sample, or match x along the axes that are not reduced; "
            f"got shapes {x.data.shape} and {y.data.shape}"
        )
    for own, theirs in zip(*kept, strict=True):
        x.box.check_index(own, y.box, theirs)
    xs, ys = (
        np.moveaxis(s.data.in_memory().as_masked(), axes, range(len(axes)))
        for s, axes in zip((x, y), kept, strict=True)
    )
    shifts = np.empty(shape)
    for at in np.ndindex(*shape):
        one = sliced(xs[at], None, x.nan_policy)
        shifts[at] = _shifts(one, one.data, ys[at], quiet=TOO_FEW)
    report(TOO_FEW if is_no_result(shifts).any() else OK, x.nan_policy)
    return shifts


@by_part
def shift(scoped: Scoped, where: Container, y: Container, axis: Axis) -> Labelled:
    scoped, other = scoped.only(where), unwrap(y, "y")
    others = scoped.box.in_own_unit(other)
    if len(others.shape) <= 1:
        shifts = _shifts(scoped, scoped.data, others.in_memory().as_masked())
    elif isinstance(scoped.scope, Slices):
        shifts = _shifts_by_slice(scoped, sliced(y, axis, scoped.nan_policy, name="y").over(others))
    else:
        raise ValueError(f"y must be one sample for groups and windows; got shape {others.shape}")
    return scoped.label(cast(shifts, np.result_type(scoped.data.dtype, others.dtype)), SPREAD)
