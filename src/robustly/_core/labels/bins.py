"""Bins of time, laid out as pandas' ``resample`` lays them out."""

import datetime
import math
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from .. import decimals
from ..checks import brief
from ..drivers.shards import workers_for
from ..durations import Duration, tick_of
from . import coding, groups
from .calendars import Business, Cycle

MOST_BINS = 50_000_000
_NAT = np.iinfo(np.int64).min
_DAY = 86_400  # Seconds.


class Instants:
    """Keys that are times in UTC, with the zone to show them in."""

    def __init__(self, values: np.ndarray, zone: datetime.tzinfo | None, rule: Any) -> None:
        self.values, self.zone, self.rule = values, zone, rule

    def __len__(self) -> int:
        return len(self.values)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if self.zone is None:
            return self.values.copy()
        naive = self.values.astype("M8[us]").tolist()
        return np.array([t.replace(tzinfo=datetime.UTC).astimezone(self.zone) for t in naive])


class Sides(NamedTuple):
    """The end that belongs to a bin, and the one that it is known by; None is the rule's own."""

    closed: Any = None
    label: Any = None

    def on_right(self, by_default: bool) -> tuple[bool, bool]:
        closed, label = (by_default if side is None else side == "right" for side in self)
        return closed, label


class _Clock(NamedTuple):
    """The wall clock of a zone, in seconds and days since 1970."""

    zone: datetime.tzinfo | None

    def offset(self, instant: int) -> int:
        if self.zone is None:
            return 0
        offset = datetime.datetime.fromtimestamp(instant, self.zone).utcoffset()
        return int(offset.total_seconds()) if offset else 0

    def day_of(self, instant: int) -> int:
        return (instant + self.offset(instant)) // _DAY

    def midnight(self, day: int) -> int:
        """The first instant of a day, whose midnight the clock may skip or repeat."""
        wall = day * _DAY
        candidates = {wall - self.offset(wall + shift) for shift in (-_DAY, _DAY)}
        return min(instant for instant in candidates if self.day_of(instant) >= day)

    def midnights(self, days: np.ndarray, dtype: np.dtype) -> np.ndarray:
        """Of ascending days, as ticks."""
        if self.zone is None:
            instants = days.view("M8[D]")
        else:
            instants = np.array(list(map(self.midnight, days.tolist())), "M8[s]")
        ends = days[[0, -1]].tolist()
        if max(-ends[0], ends[1]) * _DAY * 10**9 >= 2**63 * tick_of(dtype):
            raise ValueError(f"the bins reach past the range of {dtype}; use a coarser unit")
        return instants.astype(dtype).view(np.int64)


def on_wall(times: np.ndarray, zone: datetime.tzinfo | None) -> np.ndarray:
    """Dates in UTC as the zone's clock shows them. Clocks change on a quarter of an hour."""
    if zone is None:
        return times
    quarters, which = np.unique(times.astype("M8[15m]").astype("M8[s]"), return_inverse=True)
    offset = _Clock(zone).offset
    offsets = [0 if at == _NAT else offset(at) for at in quarters.view(np.int64).tolist()]
    return times + np.array(offsets, "m8[s]")[which]


def check_count(count: float, every: object) -> None:
    if not count <= MOST_BINS:
        raise ValueError(
            f"every={brief(every)} makes {count:,.0f} bins, and the limit is {MOST_BINS:,}; "
            "use longer bins, or drop stray times"
        )


def _fine_enough(times: np.ndarray, length: Fraction) -> np.ndarray:
    """In a unit that measures a bin."""
    dtype = times.dtype.newbyteorder("=")
    for unit in (None, "D", "s", "ms", "us", "ns"):
        finer = dtype if unit is None else np.dtype(f"{dtype.kind}8[{unit}]")
        tick = tick_of(finer)
        usable = 0 < tick <= (tick_of(dtype) or tick) and tick <= tick_of(np.dtype("m8[D]"))
        if usable and length % tick == 0:
            return np.require(times.astype(finer, copy=False), requirements=["C", "A"]).view()
    raise ValueError("every must be a whole number of nanoseconds")


def _day_edges(
    first: int, last: int, dtype: np.dtype, cycle: Cycle | Business, clock: _Clock, sides: Sides
) -> tuple[np.ndarray, np.ndarray]:
    """Here ``first`` and ``last`` are days. A bin that closes at an end has all of that day."""
    check_count((last - first) // cycle.least_days() + 1, cycle.given)
    closed_right, label_right = sides.on_right(cycle.at_ends)
    days = cycle.anchors(first, last, closed_right)
    whole_days = closed_right and cycle.at_ends
    days = days[:-1] if whole_days and days[-2] >= last else days
    if whole_days:
        edges = clock.midnights(days[:-1] + 1, dtype)
    else:
        edges = clock.midnights(days[:-1], dtype) + closed_right
    return edges, clock.midnights(days[1:] if label_right else days[:-1], dtype)


def _edges(
    first: int,
    last: int,
    dtype: np.dtype,
    every: Duration | Cycle | Business,
    clock: _Clock,
    sides: Sides,
) -> tuple[np.ndarray, np.ndarray]:
    """Where the bins begin, and their keys. All are ticks."""
    tick, origin = tick_of(dtype), first
    if dtype.kind == "M":
        first_day, last_day = (clock.day_of(math.floor(t * tick / 10**9)) for t in (first, last))
        if isinstance(every, Duration) and every.days and clock.zone is not None:
            every = Cycle(every.given, every.days, 1, 0)
        if not isinstance(every, Duration):
            return _day_edges(first_day, last_day, dtype, every, clock, sides)
        origin = int(clock.midnight(first_day) * 10**9 / tick)
    assert isinstance(every, Duration)
    step, (closed_right, label_right) = int(every.nanoseconds / tick), sides.on_right(False)
    check_count((last - first) // step + 1, every.given)
    first, last = first - closed_right, last - closed_right
    first -= (first - origin) % step
    count = (last - first) // step + 1
    if first <= _NAT or first + (count - 1 + label_right) * step >= 2**63:
        raise ValueError(f"the bins reach past the range of {dtype}; use a coarser unit")
    step = min(step, 2**63 - 1)
    starts = first + np.arange(count) * step
    return starts + closed_right, starts + label_right * step


def _in_order(ticks: np.ndarray, edges: np.ndarray, keys: Instants) -> groups.Runs | None:
    """None unless the ticks ascend."""
    starts, parts = np.zeros(len(edges), np.int64), workers_for(len(ticks) >> 15, len(ticks))
    if coding.find_starts.run(parts, parts, len(ticks), ticks, parts, edges, starts):
        return None
    # The times may be the caller's, and change: the bounds must hold even then.
    starts[np.searchsorted(edges, ticks[-1], "right") :], starts[0] = len(ticks), 0
    return groups.Runs(keys, np.append(np.maximum.accumulate(starts), len(ticks)))


def _in_bins(times: np.ndarray, edges: np.ndarray, keys: Any, known: np.ndarray) -> groups.Grouping:
    steps = np.diff(edges)
    if times.dtype.kind == "i" and len(steps) and (steps == steps[0]).all():
        codes = (times - edges[0]).view(np.uint64) // np.uint64(steps[0])
    else:
        codes = np.searchsorted(edges, times, "right") - 1
    return groups.from_bins(np.where(known, codes.view(np.int64), -1), keys)


def of_times(
    times: np.ndarray,
    zone: datetime.tzinfo | None,
    every: Duration | Cycle | Business,
    sides: Sides,
) -> groups.Grouping:
    if times.dtype.kind == "m" and not isinstance(every, Duration):
        if not isinstance(every, Cycle) or every.in_months:
            raise TypeError(f"every={brief(every.given)} needs times that are dates; got durations")
        every = Duration(every.given, Fraction(every.least_days() * _DAY * 10**9), None)
    length = every.nanoseconds if isinstance(every, Duration) else Fraction(_DAY * 10**9)
    times = _fine_enough(times, length)
    ticks = times.view(np.int64)

    def bins_between(first: np.int64, last: np.int64) -> tuple[np.ndarray, Instants]:
        edges, keys = _edges(int(first), int(last), times.dtype, every, _Clock(zone), sides)
        return edges, Instants(keys.view(times.dtype), zone, every.given)

    may_ascend = len(ticks) and _NAT < ticks[0] <= ticks[-1]
    if may_ascend and (runs := _in_order(ticks, *bins_between(ticks[0], ticks[-1]))):
        return runs
    known = ticks != _NAT
    present = ticks if known.all() else ticks[known]
    if not len(present):
        return groups.from_bins(np.full(len(ticks), -1), Instants(times[:0], zone, every.given))
    return _in_bins(ticks, *bins_between(present.min(), present.max()), known)


def of_numbers(times: np.ndarray, every: float, sides: Sides) -> groups.Grouping:
    """Bins that begin at the multiples of ``every``. ``times`` may be masked."""
    known = ~np.ma.getmaskarray(times) & (np.asarray(times) == np.asarray(times))
    times = np.asarray(times)
    if times.dtype.kind == "u" and times[known].max(initial=0) >= 2**63:
        raise ValueError(f"times must be below 2**63; got {times[known].max()}")
    times = decimals.widened(times) if times.dtype.kind == "f" else np.asarray(times, np.int64)
    if not known.any():
        return groups.from_bins(np.full(len(times), -1), times[:0])
    first, last = times[known].min().item(), times[known].max().item()
    check_count((last - first) / every + 1, every)
    width, (closed_right, label_right) = Fraction(str(every)), sides.on_right(False)
    lowest, highest = Fraction(first) // width - 1, Fraction(last) // width + 2
    places = np.arange(highest - lowest + 1) + (lowest if abs(lowest) < 2**63 else float(lowest))
    if times.dtype.kind == "i" and width.denominator == 1 and width < 2**62:
        edges = places * width.numerator + closed_right
        keys = (edges - closed_right).astype(type(every))
    else:
        short = max(width.numerator, width.denominator) < 2**53
        keys = places * float(width.numerator) / width.denominator if short else places * every
        slack = min(decimals.SLACK * max(-first, last), decimals.MOST_SLACK * min(every, 1))
        edges = np.nextafter(keys + slack, np.inf) if closed_right else keys - slack
    low, high = np.searchsorted(edges, [first, last], "right")
    used = slice(max(low - 1, 0), high)
    keys = np.append(keys[1:], keys[-1] + every) if label_right else keys
    return _in_bins(times.astype(edges.dtype, copy=False), edges[used], keys[used], known)
