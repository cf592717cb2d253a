"""The bounds of windows, as pandas defines them."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from .._core import decimals
from .._core.drivers.binding import NO_INTS
from .._core.durations import tick_of
from .kernels import listing
from .kernels.blocks import Windows

MOST_LISTED = 2**31 - 2  # Listed bounds have 32 bits.


class Runs(NamedTuple):
    """Stretches of a lane that no window leaves."""

    edges: np.ndarray  # Where each begins, and the last ends.
    describe: Callable[[int], str] = "position {}".format  # A place, for an error.
    may_descend: bool = True


def by_count(size: int, center: bool, closed: str, length: int) -> Windows:
    ahead = (size - 1) // 2 if center else 0
    back = size - 1 - ahead + (closed in ("left", "both"))
    ahead -= closed in ("left", "neither")
    return Windows(min(back, length), min(ahead, length), NO_INTS, False)


def _room_for(count: int, length: int) -> np.ndarray:
    if length > MOST_LISTED:
        raise ValueError(f"such windows take at most {MOST_LISTED:,} rows; got {length:,}")
    return np.empty((2, count), np.int32)


def _listed(listed: np.ndarray, step: int = 1) -> Windows:
    back, ahead = listing.reach_of_listed.call(listed, step)
    return Windows(back, ahead, NO_INTS, False, step, listed)


def within(windows: Windows, edges: np.ndarray) -> Windows:
    """Count windows, cut short where a run ends."""
    listed = _room_for(edges[-1], edges[-1])
    listing.list_counted.call(windows.back, windows.ahead, 1, edges, listed)
    return _listed(listed)


def stepped(windows: Windows, length: int) -> Windows:
    """With the bounds of every ``step``-th window listed."""
    step, edges = windows.step, np.array([0, length])
    if windows.expand:
        return windows
    if windows.by_count:
        listed = _room_for(-(-length // step), length)
        listing.list_counted.call(windows.back, windows.ahead, step, edges, listed)
        return _listed(listed, step)
    listed = windows.listed
    if len(windows.times):
        listed = _list_timed(windows.times, (*windows[:2], 0, 0, 0), windows.stops_at_self, edges)
    return _listed(listed[:, ::step].copy(), step)


def _list_timed(
    ticks: np.ndarray, reach: tuple[float, ...], stops_at_self: bool, edges: np.ndarray
) -> np.ndarray:
    listed = _room_for(len(ticks), len(ticks))
    listing.lister(ticks.dtype).call(
        ticks, np.array(reach, ticks.dtype), stops_at_self, edges, listed
    )
    return listed


def ascending(times: np.ndarray, runs: Runs) -> np.ndarray:
    """The times' numbers, negated in place if every run descends."""
    ticks = times.view(np.int64) if times.dtype.kind in "Mm" else times
    missing = np.isnat(times) if times.dtype.kind in "Mm" else ~np.isfinite(times)
    if missing.any():
        at = int(missing.argmax())
        raise ValueError(
            f"times must be known, but {runs.describe(at)} is {times[at]}; drop such rows"
        )
    joins = runs.edges[(runs.edges > 0) & (runs.edges < len(ticks))] - 1
    backwards = ticks[1:] < ticks[:-1]
    backwards[joins] = False
    if not backwards.any():
        return ticks
    forwards = ticks[1:] > ticks[:-1]
    forwards[joins] = False
    if runs.may_descend and not forwards.any():
        return np.negative(ticks, out=ticks) if ticks.dtype.kind == "f" else np.invert(ticks, ticks)
    descends = runs.may_descend and 2 * np.count_nonzero(forwards) < np.count_nonzero(backwards)
    at = int((forwards if descends else backwards).argmax()) + 1
    order, way = ("descend", "forwards") if descends else ("ascend", "backwards")
    raise ValueError(
        f"times must {order}, but {runs.describe(at)} steps {way} from {times[at - 1]} to "
        f"{times[at]}; sort or drop such rows"
    )


def own_copy(times: np.ndarray) -> np.ndarray:
    """Kernels index by the times, so what is checked and used is a copy that nobody can change."""
    if times.dtype.kind in "Mm":
        even = tick_of(times.dtype) > 0
        return np.array(times, times.dtype.newbyteorder("=") if even else f"{times.dtype.kind}8[D]")
    if times.dtype.kind == "u" and times.max(initial=0) >= 2**63:
        return (times - times.min()).astype(np.int64)
    return decimals.widened(times) if times.dtype.kind == "f" else np.array(times, np.int64)


def _most_within(reach: Fraction, inclusive: bool, whole: bool) -> float:
    """The greatest difference of two times that is within reach."""
    if whole:
        reach = min(reach, Fraction(2**63 - 1))
        return math.floor(reach) if inclusive else math.ceil(reach) - 1
    return float(reach) if inclusive else math.nextafter(reach, -math.inf)


def by_duration(
    length: Fraction, center: bool, closed: str, times: np.ndarray, runs: Runs | None = None
) -> Windows:
    """``times`` is from `own_copy`. ``length`` is in their unit or, for dates, in nanoseconds."""
    ticks = ascending(times, runs or Runs(np.array([0, len(times)])))
    whole = ticks.dtype.kind == "i"
    if whole and len(ticks):
        low, high = (ticks[0], ticks[-1]) if runs is None else (ticks.min(), ticks.max())
        if int(high) - int(low) >= 2**63:
            raise ValueError(f"times span too long for dtype {times.dtype}; use a coarser unit")
    reach = length / (tick_of(times.dtype) if times.dtype.kind in "Mm" else 1) / (1 + center)
    right_closed = closed in ("right", "both")
    back = _most_within(reach, closed in ("left", "both"), whole)
    ahead = _most_within(reach * center, right_closed and center, whole)
    stops_at_self = right_closed and not center
    if whole and runs is None:
        return Windows(int(back), int(ahead), ticks, stops_at_self)
    edges = np.array([0, len(ticks)]) if runs is None else runs.edges
    most = 0 if whole else decimals.MOST_SLACK * min(float(reach), 1)
    leeways = (
        most if closed in ("left", "both") else -most,
        center * (most if right_closed else -most),
    )
    limits = back, ahead, 0 if whole else decimals.SLACK, *leeways
    return _listed(_list_timed(ticks, limits, stops_at_self, edges))
