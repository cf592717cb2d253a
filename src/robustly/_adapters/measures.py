"""Dates, durations and very large integers, as numbers counted from an origin of their own."""

from typing import Any, NamedTuple, Self

import numpy as np

from .._engine.data import Array, Data, Table
from .._engine.durations import tick_of
from .._engine.gate import Mask
from .._engine.kinds import LOCATION, NUMBER, SPREAD, SQUARE, TOTAL, Kind

_NAT = np.iinfo(np.int64).min
LARGE = 1 << 52  # Integers that share an offset with one past 2**53 are all past this.
_GLANCE = 256  # The origin of dates is the median of about this many.
_DAYS = np.dtype("M8[D]")


class Measure(NamedTuple):
    dtype: np.dtype  # Of the values as they were given.
    origin: Any  # An integer, or a lazy one.
    from_zero: Data | None = None  # The same values without an origin, if they have a true zero.

    @property
    def is_time(self) -> bool:
        return self.dtype.kind in "Mm"

    def needs_zero(self, kind: Kind) -> bool:
        """Whether such a result would be wrong from the origin. Refuses what means nothing."""
        if kind in (LOCATION, SPREAD, NUMBER) or (kind is SQUARE and not self.is_time):
            return False
        if self.is_time and not (kind is TOTAL and self.dtype.kind == "m"):
            held = "dates" if self.dtype.kind == "M" else "durations"
            remedy = "use std, or " if kind is SQUARE else ""
            start = "subtract a start and " if self.dtype.kind == "M" else ""
            raise TypeError(
                f"{held} ({self.dtype}) have no {kind.value}: {remedy}{start}divide by "
                "np.timedelta64(1, 's')"
            )
        return True

    def restored(self, plane: Any, kind: Kind) -> Any:
        if not self.is_time:
            return _plus(plane, self.origin) if kind is LOCATION else plane
        if kind is LOCATION:
            return _as_ticks(plane, self.origin).astype(self.dtype)
        if kind in (NUMBER, SQUARE):
            return plane if kind is NUMBER else plane * np.nan
        if self.dtype == _DAYS:  # Whole days are too coarse for a spread.
            return _as_ticks(plane * 86_400_000, 0).astype("m8[ms]")
        return _as_ticks(plane, 0).astype(self.dtype.str.replace("M", "m"))

    def finer(self) -> tuple[Self, float]:
        """With ticks of a microsecond at most, and how many of those make one of its own."""
        ticks = float(tick_of(self.dtype)) / 1000
        fine = self._replace(dtype=np.dtype(f"{self.dtype.kind}8[us]"))
        return (fine, ticks) if ticks > 1 else (self, 1.0)

    def numbers(self, other: Any, name: str, spread: bool) -> Data:
        """Another argument's times or integers, counted as the data's are."""
        values, hidden = np.asarray(other), np.ma.getmask(other)
        if not self.is_time:
            exact = values.astype(object) if values.dtype.kind in "iu" else values
            return _with_mask(np.asarray(exact - (0 if spread else self.origin), float), hidden)
        wanted = "m" if spread else self.dtype.kind
        if values.dtype.kind != wanted:
            kind = "a date" if wanted == "M" else "a duration"
            raise TypeError(f"{name} must be {kind}, as x is {self.dtype}; got {values.dtype}")
        if not spread:
            values = values - np.asarray(self.origin).view(self.dtype)
        tick = np.ones((), np.int64).view(self.dtype.str.replace("M", "m"))
        return _with_mask(np.asarray(values / tick), hidden)


def _plus(plane: Any, origin: int) -> Any:
    """Rounded once, although float64 cannot hold the origin itself."""
    rounded = float(origin)
    return (plane + (origin - int(rounded))) + rounded


def _as_ticks(plane: Any, origin: Any) -> Any:
    """The nearest whole ticks; NaT for NaN and for what is out of range."""
    fits = abs(plane + origin) < 2.0**63
    whole = np.rint(np.where(fits, plane, 0.0)).astype(np.int64)
    ticks = np.where(fits, whole + origin, _NAT)
    return ticks[()] if isinstance(ticks, np.ndarray) else ticks


def _with_mask(values: np.ndarray, hidden: Any) -> Array:
    return Array(values, (Mask(hidden, True),) if np.any(hidden) else ())


def in_even_ticks(times: Any) -> Any:
    """In native byte order, and with dates in days rather than in weeks, months or years."""
    coarse = times.dtype.kind == "M" and np.datetime_data(times.dtype)[0] in ("Y", "M", "W")
    return times.astype(_DAYS if coarse else times.dtype.newbyteorder("="), copy=False)


def counted_from(ticks: Any, origin: Any) -> Any:
    """As floats, with NaN for NaT. Halves, since a difference may not fit in 64 bits."""
    far = abs((ticks >> 1) - (origin >> 1)) >= 1 << 61
    return np.where(ticks == _NAT, np.nan, np.where(far, ticks - 1.0 * origin, ticks - origin))


def _shared_offset(low: int, high: int) -> int:
    """An origin that brings every value nearer to 0, so that none loses a digit by it."""
    near, far = (low, high) if low > 0 else (high, low)
    return near if low * high > 0 and 2 * LARGE < abs(far) <= 2 * abs(near) else 0


def of_times(times: np.ndarray) -> tuple[Array, Measure]:
    """``times`` may be masked. NaT becomes NaN."""
    hidden, values = np.ma.getmask(times), in_even_ticks(np.asarray(times))
    ticks = values.view(np.int64)
    complete = not np.any(hidden) and ticks.min(initial=0) != _NAT
    present = ticks if complete else ticks[(ticks != _NAT) & ~hidden]
    low, high = (int(present.min()), int(present.max())) if present.size else (0, 0)
    origin = _shared_offset(low, high)
    if values.dtype.kind == "M" and max(high, -low) > 2 * LARGE:
        glance = np.sort(present.flat[:: present.size // _GLANCE + 1])
        origin = int(glance[len(glance) // 2])

    def counted(start: int) -> Array:
        if complete and high - low < 2**63:
            return Array(np.asarray(ticks - start) if start else ticks)
        return _with_mask(counted_from(ticks, start), hidden)

    data = counted(origin)
    from_zero = None if values.dtype.kind == "M" else counted(0) if origin else data
    return data, Measure(values.dtype, origin, from_zero)


def has_large_integers(data: Data) -> bool:
    """By the first value of each column, which is enough if they all share an offset."""
    if isinstance(data, Table):
        return any(map(has_large_integers, data.columns))
    if not isinstance(data, Array) or data.values.dtype.char not in "lLqQ":
        return False
    if data.masks:
        return starts_large(np.ma.compressed(data.as_masked()))
    return starts_large(data.values)


def starts_large(integers: np.ndarray) -> bool:
    if integers.ndim == 2 and len(integers):
        return bool((abs(integers[0].astype(np.float64)) > LARGE).any())
    return integers.size > 0 and abs(integers.item(0)) > LARGE


def of_integers(data: Data) -> tuple[Data, Measure | None]:
    if isinstance(data, Table) and len(data.columns) == 1 and has_large_integers(data):
        data = data.in_memory()
    if not (isinstance(data, Array) and has_large_integers(data)):
        return data, None
    present = data.as_masked()
    origin = _shared_offset(int(present.min()), int(present.max()))
    if not origin:
        return data, None
    values = np.asarray(data.values - data.values.dtype.type(origin))
    return Array(values, data.masks), Measure(data.values.dtype, origin, data)
