"""Iterated sigma clipping."""

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Generic, Literal, NamedTuple, TypeAlias

import numpy as np

from ..._containers.companions import read_weights
from ..._containers.labeller import Labeller
from ..._core import checks
from ..._core.data.frames import Frames
from ..._core.data.gate import FLOAT64
from ..._core.data.packed import PackedFlags
from ..._core.estimator import ARRAY, Count, declare
from ..._core.kinds import LOCATION, NUMBER, SPREAD
from ..._core.pointwise import Flag, declare_points, score_array
from ..._core.statistic import Statistic, as_counts, bind, cast, remembered
from ..._core.types import Container, Integer, Labelled, Number
from ..._display.results import Shaped, Tabular, Value, describe_many
from ..._jit.compile import kernel
from ..._jit.entry import Entry
from ..._jit.instructions.memory import rest
from ..._jit.instructions.records import read_record, write_record
from ..._jit.instructions.simd import count_true, where
from ..._jit.types import Floats, Real
from ..._kernels.clipping import (
    LEAST_JUDGED,
    Clipped,
    Rule,
    clip,
    clip_columns,
    clip_with,
    student_bounds,
)
from ..._kernels.protocols import Listed
from ..._kernels.samples.listed import Columns
from ..._kernels.status import TOO_FEW
from ..._scopes.scoped import Scoped, by_part
from ..._slices.ascending import Ascending
from ..._slices.scope import Slices, reduce_array
from .. import student
from ..moments import spread_and_mean

Center = Literal["median", "mean"]
Spread = Literal["std", "mad"]
Sigma: TypeAlias = Number | Sequence[Number]
_A_RULE = Rule(0.0, 0.0, False, False, 0)
_RULE_LENGTH = len(_A_RULE)
_WIDEST = 20.0  # Past this sigma, the t of the same tail is too large to work out.
_student_bounds = Entry(student_bounds)


class _Clipped(NamedTuple):
    mean: float
    median: float
    std: float
    kept: Count
    lower: float
    upper: float


@kernel
def _clip_across(sample: Columns, params: Floats, out: Floats) -> int:
    clipped = clip_columns(sample, read_record(_A_RULE, params, 1), rest(params, _RULE_LENGTH))
    write_record(out, sample.slot(1), clipped)
    return TOO_FEW * (count_true(clipped.kept == 0) > 0)


def _long_between(ordered: Floats, lower: float, upper: float) -> Ascending:
    return Ascending(ordered[ordered.searchsorted(lower) : ordered.searchsorted(upper, "right")])


def _clip_long(sample: Ascending, reaches: Floats, rule: Rule) -> Clipped:
    def judge_few(kept: Floats, reaches: Floats) -> tuple[float, float]:
        return _student_bounds.call(kept, reaches)

    return clip_with(_long_between, judge_few, sample.values, rule, reaches)


@declare(
    gives=(LOCATION, LOCATION, SPREAD, NUMBER, LOCATION, LOCATION),
    cost=12,
    across=_clip_across,
    long=_clip_long,
)
def _sigma_clip(sample: Listed, reaches: Annotated[Floats, ARRAY], rule: Rule) -> _Clipped:
    (mean, median, std), kept, lower, upper = clip(sample.ascending().values, rule, reaches)
    return _Clipped(mean, median, std, kept, lower, upper)


@dataclass(frozen=True, repr=False, eq=False)
class SigmaClip(Tabular, Generic[Value, Shaped]):
    """The result of `sigma_clip`. The statistics are of the values kept; ``std`` has ddof 0."""

    mask: Shaped
    mean: Value
    median: Value
    std: Value
    count: Labelled
    lower: Value
    upper: Value

    def _columns(self) -> dict[str, Any]:
        return {name: value for name, value in super()._columns().items() if name != "mask"}

    def _mask_later(self, packed: PackedFlags, labeller: Labeller) -> None:
        """That of a list of frames would be larger than all else, and is seldom read."""
        del vars(self)["mask"]
        vars(self)["_packed"] = packed, labeller

    if not TYPE_CHECKING:  # Or any name would pass for a field.

        def __getattr__(self, name: str) -> Shaped:
            if name == "mask" and (held := vars(self).get("_packed")):
                packed, labeller = held
                mask = labeller.dressed(labeller.same_shape(packed.unpacked()), NUMBER)
                return vars(self).setdefault("mask", mask)
            return object.__getattribute__(self, name)

    def _rows(self) -> dict[str, str]:
        if "mask" in vars(self):
            return {"mask": ""} | super()._rows()
        packed, _ = vars(self)["_packed"]
        return {"mask": describe_many(packed.shape, packed.count)} | super()._rows()

    def __getstate__(self) -> dict[str, Any]:
        state = {"mask": self.mask} | super().__getstate__()
        return {name: value for name, value in state.items() if name != "_packed"}


def _limits(sigma: Any) -> list[float]:
    if not isinstance(sigma, tuple | list) and not getattr(sigma, "ndim", 0):
        return [checks.positive("sigma", sigma)] * 2
    if len(sigma) != 2:
        raise ValueError(f"sigma must be a number or a pair (low, high); got {checks.brief(sigma)}")
    return [checks.number("sigma", limit, 0, math.inf, "(]") for limit in sigma]


def _greatest_score(size: int, by_mean: bool) -> float:
    """How many deviations (ddof 0) a value can lie from the mean or median of its own sample."""
    return math.sqrt(size - 1 if by_mean else size + size / (size // 2 + 1))


def _reach(sigma: float, size: int) -> float:
    """In deviations (ddof 0) of the other values: their prediction limit with sigma's tail."""
    if size < LEAST_JUDGED or sigma > _WIDEST:
        return math.inf
    return student.critical(math.erfc(sigma / 2**0.5), size - 2) * math.sqrt(size / (size - 2))


@functools.lru_cache(32)
def reaches_of(rule: Rule) -> np.ndarray:
    """Low and high, for each size from 0 for as long as the rule itself can clip nothing."""
    least = min(rule.low, rule.high)
    if rule.by_mad or least > _WIDEST:
        return np.full(2, math.inf)
    stop = next(n for n in itertools.count(1) if _greatest_score(n, rule.by_mean) > least)
    return np.array([_reach(sigma, n) for n in range(stop) for sigma in (rule.low, rule.high)])


def checked_rule(sigma: Sigma, center: str, spread: str, max_iter: Integer | None) -> Rule:
    low, high = _limits(sigma)
    by_mean = checks.choice("center", center, ("median", "mean")) == "mean"
    by_mad = checks.choice("spread", spread, ("std", "mad")) == "mad"
    rounds = checks.MOST_ITERATIONS if max_iter is None else checks.iterations("max_iter", max_iter)
    return Rule(low, high, by_mean, by_mad, rounds)


@remembered
def clipping(sigma: Sigma, center: str, spread: str, max_iter: Integer | None) -> Statistic:
    rule = checked_rule(sigma, center, spread, max_iter)
    return bind(_sigma_clip, reaches=reaches_of(rule), rule=rule)


@declare_points()
def _outside(x: Real, lower: Real, upper: Real) -> Flag:
    return where((x < lower) | (x > upper), 1.0, 0.0)


def _clip_frames(
    scoped: Scoped, frames: Frames, statistic: Statistic, weights: Container
) -> SigmaClip[Any, Any]:
    """Each strip is read once, and all that is kept of it is its results and its packed flags."""
    policy, weighted, dtype = scoped.nan_policy, spread_and_mean(0, True), scoped.box.data.dtype
    factors = None if weights is None else read_weights(scoped.box, weights, (0,))
    *planes, counts = (np.empty(frames.shape[1:], kind) for kind in [dtype] * 5 + [np.int64])
    packed, statuses, weighted_statuses = PackedFlags(frames.shape), [0], [0]
    for at, strip in frames.strips():
        found = reduce_array(statistic, (0,), policy, FLOAT64, strip, None, statuses)
        mean, median, std, kept, lower, upper = found
        (mask,) = score_array(_outside(), dtype, strip, lower[None], upper[None])
        if factors is not None:
            others = strip.only(~mask), factors[at], weighted_statuses
            std, mean = reduce_array(weighted, (0,), policy, FLOAT64, *others)
        packed.add(at, mask)
        counts[at[1:]] = as_counts(kept)
        for plane, part in zip(planes, (mean, median, std, lower, upper), strict=True):
            plane[at[1:]] = cast(part, dtype)
    statistic.report(np.bitwise_or.reduce(statuses), policy)
    weighted.report(np.bitwise_or.reduce(weighted_statuses), policy)
    result = _labelled(scoped, None, _Clipped._make([*planes[:3], counts, *planes[3:]]))
    result._mask_later(packed, scoped.labeller)
    return result


def _labelled(scoped: Scoped, mask: Labelled, clipped: Any) -> SigmaClip[Any, Any]:
    result = SigmaClip(
        mask,
        scoped.report(clipped.mean, LOCATION),
        scoped.report(clipped.median, LOCATION),
        scoped.report(clipped.std, SPREAD),
        scoped.label(clipped.kept, NUMBER),
        scoped.report(clipped.lower, LOCATION),
        scoped.report(clipped.upper, LOCATION),
    )
    return scoped.framed(result)


@by_part
def sigma_clip(
    scoped: Scoped, statistic: Statistic, weights: Container, chosen: Container
) -> SigmaClip[Any, Any]:
    scoped = scoped.only(chosen)
    data, scope = scoped.data, scoped.scope
    if isinstance(data, Frames) and isinstance(scope, Slices) and scope.axes == (0,):
        return _clip_frames(scoped, data, statistic, weights)
    clipped = scoped.exact(statistic)
    (mask,) = scoped.against(_outside(), clipped.lower, clipped.upper)
    std, mean = clipped.std, clipped.mean
    if weights is not None:
        kept = scoped.data.only(np.logical_not(mask))
        std, mean = scoped.over(kept).planes(spread_and_mean(0, True), FLOAT64, weights)
    clipped = clipped._replace(mean=mean, std=std, kept=as_counts(clipped.kept))
    return _labelled(scoped, scoped.shaped(mask), clipped)
