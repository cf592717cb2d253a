"""The bounds of windows, as pandas defines them."""

import datetime
import math
import re
from fractions import Fraction
from typing import Any

import numpy as np

from .._drivers.windows import Windows
from .checks import brief
from .statistic import NO_INTS

_NANOSECONDS = {"as": Fraction(1, 10**9), "fs": Fraction(1, 10**6), "ps": Fraction(1, 1000)} | {
    unit: Fraction(int(np.timedelta64(1, unit) / np.timedelta64(1, "ns")))
    for unit in ("ns", "us", "ms", "s", "m", "h", "D", "W")
}
_SPELLINGS = {unit: unit for unit in ("ns", "us", "ms", "s", "h", "D", "W")}
_SPELLINGS |= {"sec": "s", "second": "s", "min": "m", "minute": "m", "H": "h", "hour": "h"}
_SPELLINGS |= {"d": "D", "day": "D", "week": "W"}
_TERM = re.compile(r"\s*(\d+\.?\d*|\.\d+|)\s*([A-Za-z]+)\s*")


def _tick(dtype: np.dtype) -> Fraction:
    unit, multiple = np.datetime_data(dtype)
    return _NANOSECONDS.get(unit, Fraction(0)) * multiple


def nanoseconds(window: Any) -> Fraction:
    """The length of a duration window."""
    given, length = window, Fraction(0)
    if hasattr(window, "to_timedelta64"):  # pandas, with its nanoseconds
        window = window.to_timedelta64()
    if isinstance(window, datetime.timedelta):
        length = Fraction(1000 * (window // datetime.timedelta(microseconds=1)))
    elif isinstance(window, np.timedelta64):
        length = int(window.astype(np.int64)) * _tick(window.dtype)
    elif not isinstance(window, str):
        raise TypeError(
            f"window must be a count, a timedelta or a string like '6h'; got {brief(given)}"
        )
    elif not _TERM.sub("", window):
        terms = [
            (n, _SPELLINGS.get(unit) or _SPELLINGS.get(unit.removesuffix("s")))
            for n, unit in _TERM.findall(window)
        ]
        if all(unit for _, unit in terms):
            length = sum((Fraction(n or 1) * _NANOSECONDS[str(unit)] for n, unit in terms), length)
    if length <= 0:
        raise ValueError(
            "window must be a positive, fixed duration in ns, us, ms, s, min, h, D or W; "
            f"got {brief(given)}"
        )
    return length


def by_count(size: int, center: bool, closed: str, length: int) -> Windows:
    ahead = (size - 1) // 2 if center else 0
    back = size - 1 - ahead + (closed in ("left", "both"))
    ahead -= closed in ("left", "neither")
    return Windows(min(back, length), min(ahead, length), NO_INTS, False)


def by_duration(duration: Fraction, center: bool, closed: str, times: np.ndarray) -> Windows:
    if not _tick(times.dtype):
        times = times.astype(f"{times.dtype.kind}8[D]")
    # Kernels index by the times, so what is checked and used is a copy that nobody can change.
    times = np.array(times, times.dtype.newbyteorder("="))
    ticks = times.view(np.int64)
    backwards = ticks[1:] < ticks[:-1]  # NaT is the least of all ticks.
    if backwards.any() or np.isnat(times[:1]).any():
        at = 0 if np.isnat(times[0]) else int(backwards.argmax()) + 1
        problem = (
            "is NaT"
            if np.isnat(times[at])
            else f"steps backwards from {times[at - 1]} to {times[at]}"
        )
        raise ValueError(f"times must ascend, but position {at} {problem}; sort or drop such rows")
    if len(ticks) and int(ticks[-1]) - int(ticks[0]) >= 2**63:
        raise ValueError(f"times span too long for dtype {times.dtype}; use a coarser unit")
    reach = min(duration / _tick(times.dtype) / (2 if center else 1), Fraction(2**63 - 1))
    back = math.floor(reach) if closed in ("left", "both") else math.ceil(reach) - 1
    right_closed = closed in ("right", "both")
    ahead = (math.floor(reach) if right_closed else math.ceil(reach) - 1) if center else -1
    return Windows(back, ahead, ticks, right_closed and not center)
