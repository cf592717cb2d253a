"""How far back a scorer looks, and how the times and values of its batches are made to agree."""

import datetime
import re
from collections.abc import Iterable
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from ..._containers import units
from ..._containers.box import Box
from ..._containers.unwrap import unwrap
from ..._core import checks, durations
from ..._core.kinds import LOCATION, NUMBER, Kind
from ..._core.statistic import cast
from ..._core.types import Container
from ..._groups import keys as keying
from ..._windows import bounds
from ..._windows.scope import LEAST_TO_SCORE, Span, length_of
from ..stored import require

_DURATIONS = datetime.timedelta, np.timedelta64


class Horizon(NamedTuple):
    length: Fraction  # In nanoseconds, for a duration.
    kind: str  # "duration", "number", or "integer", which counts points unless there are times.
    min_periods: int | None

    def __str__(self) -> str:
        if self.kind == "duration":
            return f"{float(self.length) / 1e9:g} s"
        return str(self.length if self.kind == "integer" else float(self.length))

    def least(self, counted: bool) -> int:
        if self.min_periods is None:
            return min(int(self.length), 2**62) if counted else LEAST_TO_SCORE
        return max(self.min_periods, 1)

    def check_clock(self, clock: np.dtype) -> None:
        if (clock.kind in "Mm") != (self.kind == "duration"):
            wanted = "dates or durations" if self.kind == "duration" else "numbers"
            raise TypeError(f"times must be {wanted} for a window of {self}; got {clock}")

    def times_of(self, box: Box, times: Container) -> np.ndarray | None:
        """A copy of our own; None for a window that counts."""
        if times is None and self.kind == "integer":
            if (self.min_periods or 0) > self.length:
                raise ValueError(
                    f"min_periods must be at most the window, {self}; got {self.min_periods}"
                )
            return None
        if times is not None and not isinstance(times, str) and not unwrap(times).shape:
            times = np.repeat(unwrap([times], "times").as_clock(), box.extent[0])
        given = keying.timed(box, times, 0, f"a window of {self}").clock.as_filled_clock()
        if given.dtype.kind == "u" and given.max(initial=0) >= 2**63:
            raise ValueError(f"times must be below 2**63; got {given.max()}")
        if given.size:
            self.check_clock(given.dtype)
        return bounds.own_copy(np.asarray(given))


def restored(ratio: Iterable[object], kind: str, min_periods: object) -> Horizon:
    whole = checks.choice("window_kind", kind, ("duration", "number", "integer")) == "integer"
    numerator, denominator = (checks.integer("window", part, 1) for part in ratio)
    length = Fraction(numerator, denominator)
    require(length < 1e308 and (denominator == 1 or not whole), "window is out of range")
    least = None if min_periods is None else checks.integer("min_periods", min_periods, 0, 2**62)
    return Horizon(length, kind, least)


def horizon(window: Span, min_periods: object) -> Horizon:
    if durations.is_number(window):
        length = length_of(window, np.empty(0))
        kind = "integer" if isinstance(window, checks.INTEGERS) else "number"
    else:
        length, kind = durations.duration("window", window).nanoseconds, "duration"
    return restored(length.as_integer_ratio(), kind, min_periods)


def restored_clock(name: Any) -> np.dtype:
    known = r"int64|float64|(datetime|timedelta)64\[\d{0,9}(W|D|h|m|[munpfa]?s)\]"
    require(isinstance(name, str) and re.fullmatch(known, name), "clock must be a dtype of times")
    return np.dtype(name)


def shared_clock(held: np.dtype | None, given: np.dtype | None) -> np.dtype | None:
    """``held`` itself, if it is fine enough."""
    if held is None and given is None:
        return None
    if held is None or given is None or (held.kind != given.kind and held.kind in "Mm"):
        before, now = ("none" if clock is None else clock for clock in (held, given))
        raise TypeError(f"times must be of the kind that earlier batches had, {before}; got {now}")
    shared = np.result_type(held, given)
    return held if shared == held else shared


def exactly_as(times: np.ndarray, dtype: np.dtype | None) -> np.ndarray:
    converted = times.astype(dtype, copy=False)
    if converted is times:
        return times
    if ((converted.astype(times.dtype) != times) & (times == times)).any():
        raise ValueError(f"times of {times.dtype} do not fit {dtype}, which other batches need")
    return converted


class Gauge(NamedTuple):
    """What the first batch's values were counted in."""

    unit: str | None
    tick: float | None  # In nanoseconds, if they were durations.
    origin: int = 0  # Of integers that float64 cannot hold.

    def restored(self, plane: np.ndarray, kind: Kind, dtype: np.dtype) -> np.ndarray:
        """Results as the values were given. A limit that durations cannot hold is NaT."""
        if self.tick is None or kind is NUMBER:
            return cast(plane + self.origin if kind is LOCATION and self.origin else plane, dtype)
        unit, tick = ("ns", 1) if self.tick < 1e6 else ("us", 1000)
        ticks = np.rint(plane * (self.tick / tick))
        return np.where(abs(ticks) < 2.0**63, ticks, np.nan).astype(f"m8[{unit}]")


def restored_gauge(unit: Any, tick: object, origin: object = 0) -> Gauge:
    require(isinstance(unit, str | None), "unit must be text")
    tick = None if tick is None else checks.positive("tick", tick)
    return Gauge(unit, tick, checks.integer("origin", origin, -(2**64), 2**64))


def gauged(box: Box, gauge: Gauge | None) -> tuple[np.ndarray, Gauge]:
    """The values as floats."""
    measure = box.opened().measure
    if measure is not None and measure.from_zero is None:
        if gauge is not None and np.isnan(missing := box.data.in_memory().as_floats()).all():
            return missing, gauge  # A bare NaT passes for a date.
        raise TypeError("values must be numbers or durations; subtract a start from dates")
    timed = measure is not None and measure.is_time
    tick = float(durations.tick_of(measure.dtype)) if measure is not None and timed else None
    origin = 0 if measure is None or timed else int(measure.origin)
    gauge = gauge or Gauge(box.unit, tick, origin)
    if origin and gauge.origin:
        numbers = box.in_unit(gauge.unit).in_memory().as_floats() + float(origin - gauge.origin)
    else:
        numbers = box.from_zero().in_unit(gauge.unit).in_memory().as_floats() - float(gauge.origin)
    if tick is not None and gauge.tick is not None:
        return numbers * (tick / gauge.tick), gauge
    if tick != gauge.tick and len(numbers):
        raise TypeError("values must be durations in every batch, or in none")
    return numbers, gauge._replace(unit=gauge.unit or box.unit)


class Floor(NamedTuple):
    size: float
    is_duration: bool  # Then it is in nanoseconds.

    def within(self, gauge: Gauge | None) -> float:
        tick = None if gauge is None else gauge.tick
        if self.size and self.is_duration != (tick is not None):
            raise TypeError("min_scale must be a duration exactly when the values are")
        return self.size / (tick or 1.0)


def restored_floor(size: object, is_duration: object) -> Floor:
    return Floor(checks.non_negative("min_scale", size), checks.flag("min_scale", is_duration))


def floor(min_scale: Container) -> Floor:
    if units.unit_of(min_scale) is not None:
        raise TypeError("min_scale must be a plain number, in the unit of the first values")
    if not isinstance(min_scale, _DURATIONS):
        return restored_floor(min_scale, False)
    zero = min_scale == 0 * min_scale
    return Floor(
        0.0 if zero else float(durations.duration("min_scale", min_scale).nanoseconds), True
    )
