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
from .._core.drivers.binding import NO_INTS
from .._core.labels.groups import Grouping
from .._core.types import Container, Dimension, Labelled, Plane
from .._groups import keys
from .._groups.scope import Grouped
from .._scopes.scope import Scope
from .._scopes.scoped import Scoped
from .._windows import bounds, within
from .kernels.decay import EVEN_MEMORY, SAMPLED, UNEVEN_MEMORY, Decay, checksum_of, survey_steps
from .kernels.quantiles import SHORTEST_HALFLIFE

RATES = "halflife", "span", "com", "alpha"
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


def _times_of(clock: Box) -> np.ndarray:
    """As ticks of 64 bits or as float64, with no copy if they are that already."""
    times = np.asarray(clock.as_filled_clock()).view()
    even = (
        durations.tick_of(times.dtype) > 0 if times.dtype.kind in "Mm" else times.dtype.kind != "u"
    )
    usable = times.itemsize == 8 and times.dtype.isnative and times.flags.c_contiguous
    return times if even and usable and times.flags.aligned else bounds.own_copy(times)


def _refuse(times: np.ndarray, groups: Grouping | None) -> None:
    """Name the first time that is missing or runs back."""
    runs = bounds.Runs(np.array([0, len(times)]))
    if groups is not None:
        _, times, runs = within.by_time(groups, times)
    bounds.ascending(times, runs._replace(may_descend=False))


def _most_rows_within(sums: np.ndarray, reach: float) -> int:
    """Or a few more."""
    elapsed = np.minimum(sums, 2 * reach).cumsum()
    blocks = np.searchsorted(elapsed, elapsed + reach, "right") - np.arange(len(elapsed))
    return SAMPLED * (int(blocks.max()) + 1)


def _over_times(
    rows: Decay, times: np.ndarray, options: Mapping[str, Any], groups: Grouping | None
) -> tuple[Decay, float]:
    """Also its memory. Even steps are simply rows."""
    halflife, length = _halflife_in_ticks(options, times), int(rows.edges[-1])
    ticks, floating = times.view(np.int64), times.dtype.kind == "f"
    decay = rows._replace(halflife=halflife, alpha=0.5, ticks=ticks, floating=floating)
    sums = np.empty(-(-length // SAMPLED))
    faults, least, step = survey_steps.call(decay, sums)
    if faults:
        _refuse(times, groups)
    if least >= step and (step or len(rows.edges) - 1 == length):
        halflife, alpha = _by_halflife(halflife / (step or 1.0))
        return rows._replace(halflife=halflife, alpha=alpha), EVEN_MEMORY * halflife
    decay = decay._replace(checksum=checksum_of.call(ticks))
    # With ignore_na the time before a missing value does not pass, so nothing need be forgotten.
    forgets = not options["ignore_na"]
    return decay, _most_rows_within(sums, UNEVEN_MEMORY * halflife) if forgets else math.inf


def scope_of(
    axis: int, length: int, options: Mapping[str, Any], clock: Box | None, grouped: Grouped | None
) -> Decaying:
    groups = None if grouped is None else grouped.groups
    times = None if clock is None else _times_of(clock)
    order, edges = NO_INTS, np.array([0, length] if length else [0])
    if groups is not None:
        order, edges = groups.order, np.unique(groups.bounds)
    if (groups and groups.rows != length) or (times is not None and times.shape != (length,)):
        raise ValueError("each row needs one time and one group")
    longest = length if groups is None else int(np.diff(edges).max(initial=0))
    flags = options["adjust"], options["ignore_na"], clock is not None
    halflife, alpha = _by_rows(options) if times is None else (0.0, 0.0)
    decay = Decay(halflife, alpha, NO_INTS, False, *flags, 0, order, edges)
    memory = EVEN_MEMORY * halflife
    if times is not None:
        decay, memory = _over_times(decay, times, options, groups)
    decay = decay._replace(memory=int(min(memory, longest)) + 1)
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
