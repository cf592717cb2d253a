"""What a tool's unit measures, and which way is better."""

import re
from typing import Literal, NamedTuple, TypeAlias

from ..._core.checks import brief
from ..._display.quantities import BYTES, SECONDS

Direction: TypeAlias = Literal["lower", "higher"] | None


class Unit(NamedTuple):
    name: str
    better: Direction = None
    times: float = 1.0  # A figure is multiplied by this, and divided by the next.
    over: float = 1.0


TIME, SIZE, OTHER = Unit(SECONDS, "lower"), Unit(BYTES, "lower"), Unit("units")

_TIMES = {
    symbol: Unit(SECONDS, "lower", times, over)
    for symbols, times, over in (
        ("ns nanosecond", 1, 1e9),
        ("us µs μs microsecond", 1, 1e6),
        ("ms millisecond", 1, 1e3),
        ("s sec second seconds", 1, 1),
        ("min", 60, 1),
        ("hr", 3600, 1),
        ("day", 86400, 1),
    )
    for symbol in symbols.split()
}
_COSTS = re.compile(r"[kKMGT]i?B|allocs|allocations")


def is_time(symbol: str) -> bool:
    return symbol in _TIMES


def time_unit(symbol: str) -> Unit:
    if symbol not in _TIMES:
        raise ValueError(f"the time unit {brief(symbol)} is not known")
    return _TIMES[symbol]


def unit_of(text: str) -> Unit:
    """From a unit such as ``us/op``, ``ops/ms``, ``B/op`` or ``p99-ns``."""
    counted, _, per = text.partition("/")
    measure = counted.rpartition("-")[2]
    if per in _TIMES:
        better: Direction = None if measure in _TIMES else "higher"
        return Unit(f"{counted}/s", better, _TIMES[per].over, _TIMES[per].times)
    if measure in _TIMES and (measure != "min" or measure == counted):  # Not "depth-min".
        return _TIMES[measure]
    if measure in ("B", "byte", "bytes"):
        return SIZE
    return Unit(text or OTHER.name, "lower" if _COSTS.fullmatch(measure) else None)
