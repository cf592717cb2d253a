"""Exponentially weighted windows along one axis: their arguments, and the weights that follow."""

import dataclasses
import functools
import math
from collections.abc import Mapping
from typing import Any, NoReturn

import numpy as np

from .._containers.box import Box
from .._containers.labeller import Labeller
from .._core import checks, durations
from .._core.drivers.binding import NO_FLOATS, NO_INTS
from .._core.labels.groups import Grouping
from .._core.types import Container, Dimension, Labelled, Plane
from .._groups import keys
from .._groups.scope import Grouped
from .._scopes.scope import Scope
from .._scopes.scoped import Scoped
from .._windows import bounds, within
from .kernels.decay import Decay
from .kernels.quantiles import SHORTEST_HALFLIFE

RATES = "halflife", "span", "com", "alpha"
# The half-lives after which all older values together cannot move a sum of the weights. Over
# uneven times there may be many of those to one that is recent.
_EVEN_MEMORY, _UNEVEN_MEMORY = 56, 80
_SAMPLED = 64
_LONGEST = 1e300  # A half-life, whose multiples must stay within float64.


class _Default(int):
    """Tells ``min_periods`` that was left out from the same number given outright."""


ONE: int = _Default(1)


@dataclasses.dataclass(frozen=True, eq=False)
class Decaying(Scope):
    options: Mapping[str, Any]  # Checked, and plain enough to be stored.
    decay: Decay
    length: int  # Of the data along its axis.
    longest: int  # Of the groups.
    clock: Box | None = None
    grouped_by: Grouped | None = None

    name, weighs, omits_nan, holds_its_points = "exponential windows", False, True, False

    def least(self, by_default: int) -> int:
        given = self.options["min_periods"]
        return by_default if given is None else min(max(given, 1), self.length + 1)

    def reduce(self, *_: object) -> NoReturn:
        raise TypeError(f"{self.name} have only the statistics that are their methods")

    def label(self, labeller: Labeller, plane: Plane, q: np.ndarray | None) -> Labelled:
        return labeller.same_shape(plane, q)


def checked_options(
    rates: Mapping[str, Any], adjust: object, ignore_na: object, min_periods: object
) -> dict[str, Any]:
    given = {name: rates[name] for name in RATES if rates[name] is not None}
    if len(given) != 1:
        raise ValueError(
            "ewm needs exactly one of halflife, span, com and alpha; got "
            f"{' and '.join(given) or 'none'}"
        )
    unset = min_periods is None or min_periods is ONE
    return given | {
        "adjust": checks.flag("adjust", adjust),
        "ignore_na": checks.flag("ignore_na", ignore_na),
        "min_periods": None if unset else checks.integer("min_periods", min_periods, 0),
    }


def _by_halflife(rows: float) -> tuple[float, float]:
    """The half-life and alpha."""
    rows = min(max(rows, SHORTEST_HALFLIFE), _LONGEST)
    return rows, 0.5 if rows == 1 else -math.expm1(-math.log(2) / rows)


def _by_rows(options: Mapping[str, Any]) -> tuple[float, float]:
    if "halflife" in options:
        return _by_halflife(checks.positive("halflife", options["halflife"]))
    if "span" in options:
        alpha = 2 / (1 + checks.number("span", options["span"], 1, math.inf, "[)"))
    elif "com" in options:
        alpha = 1 / (1 + checks.non_negative("com", options["com"]))
    else:
        alpha = checks.number("alpha", options["alpha"], 0, 1, "(]")
    alpha = max(alpha, 1 / _LONGEST)
    return SHORTEST_HALFLIFE if alpha == 1 else -math.log(2) / math.log1p(-alpha), alpha


def _halflife_in_ticks(options: Mapping[str, Any], times: np.ndarray) -> float:
    given, dated = options.get("halflife"), times.dtype.kind in "Mm"
    if given is None or durations.is_number(given) == dated:
        wanted = "a duration such as '6h'" if dated else "a number in their unit"
        name = next(iter(options))
        raise TypeError(
            f"times of {times.dtype} need a halflife that is {wanted}; got "
            f"{name}={checks.brief(options[name])}"
        )
    if not dated:
        return min(checks.positive("halflife", given), _LONGEST)
    return float(durations.duration("halflife", given).nanoseconds / durations.tick_of(times.dtype))


def _steps(times: np.ndarray, groups: Grouping | None) -> np.ndarray:
    """From the time before, by position. That of a group's first row means nothing."""
    runs = bounds.Runs(np.array([0, len(times)]))
    if groups is not None:
        _, times, runs = within.by_time(groups, times)
    ticks = bounds.ascending(times, runs._replace(may_descend=False))
    ticks, steps = ticks if ticks.dtype.kind == "f" else ticks.view(np.uint64), np.zeros(len(ticks))
    np.subtract(ticks[1:], ticks[:-1], out=steps[1:], casting="unsafe")
    return steps


def _most_rows_within(steps: np.ndarray, reach: float) -> int:
    """Or a few more."""
    sums = np.add.reduceat(steps, np.arange(0, len(steps), _SAMPLED))
    elapsed = np.minimum(sums, 2 * reach).cumsum()
    blocks = np.searchsorted(elapsed, elapsed + reach, "right") - np.arange(len(elapsed))
    return _SAMPLED * (int(blocks.max()) + 1)


def _over_times(
    clock: Box, options: Mapping[str, Any], groups: Grouping | None, edges: np.ndarray
) -> tuple[float, float, np.ndarray, float]:
    """A `Decay`'s half-life, alpha, steps and memory. Even steps are simply rows."""
    given = clock.as_clock()
    if np.ma.is_masked(given):
        given = np.ma.filled(given.astype(np.float64), np.nan)
    times = bounds.own_copy(np.asarray(given))
    if times.shape != clock.shape or (groups is not None and len(times) != groups.rows):
        raise ValueError("times changed their shape while they were read")
    halflife, steps = _halflife_in_ticks(options, times), _steps(times, groups)[: edges[-1]]
    firsts = edges[:-1]
    steps[firsts] = np.nan
    step = np.fmax.reduce(steps, initial=0.0)
    if np.fmin.reduce(steps, initial=math.inf) >= step and (step or len(firsts) == len(steps)):
        halflife, alpha = _by_halflife(halflife / (step or 1.0))
        return halflife, alpha, NO_FLOATS, _EVEN_MEMORY * halflife
    reach = _UNEVEN_MEMORY * halflife
    steps[firsts] = np.ceil(2 * reach)
    # With ignore_na the time before a missing value does not pass, so nothing need be forgotten.
    return (
        halflife,
        0.5,
        steps,
        math.inf if options["ignore_na"] else _most_rows_within(steps, reach),
    )


def scope_of(
    axis: int, length: int, options: Mapping[str, Any], clock: Box | None, grouped: Grouped | None
) -> Decaying:
    groups = None if grouped is None else grouped.groups
    order, edges = NO_INTS, np.array([0, length] if length else [0])
    if groups is not None:
        order, edges = groups.order, np.unique(groups.bounds)
    longest = length if groups is None else int(np.diff(edges).max(initial=0))
    if clock is None:
        (halflife, alpha), steps = _by_rows(options), NO_FLOATS
        memory = _EVEN_MEMORY * halflife
    else:
        halflife, alpha, steps, memory = _over_times(clock, options, groups, edges)
    if edges[-1] > length or (clock is not None and clock.shape != (length,)):
        raise ValueError("each row needs one time and one group")
    flags = options["adjust"], options["ignore_na"], clock is not None
    decay = Decay(halflife, alpha, steps, *flags, int(min(memory, longest)) + 1, order, edges)
    return Decaying((axis,), options, decay, length, longest, clock, grouped)


@functools.lru_cache(256, typed=True)
def _kept_by_rows(axis: int, length: int, **options: object) -> Decaying:
    return scope_of(axis, length, options, None, None)


def decaying(
    box: Box,
    options: Mapping[str, Any],
    times: Container,
    axis: Dimension,
    grouped: Grouped | None = None,
) -> Scoped:
    clock, plain = None, type(next(iter(options.values()))) in (int, float)
    if times is None and (plain or durations.is_number(options.get("halflife", 1))):
        along, box = box.axis_along(axis, None), box.without(())
        if plain and grouped is None:  # Groups are the user's data, which is not kept.
            return Scoped(box, _kept_by_rows(along, box.extent[along], **options))
    else:
        if times is None:
            durations.duration("halflife", options["halflife"])
        box, along, clock, _ = keys.timed(box, times, axis, "a halflife that is a duration")
    return Scoped(box, scope_of(along, box.extent[along], options, clock, grouped))
