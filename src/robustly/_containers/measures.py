"""Dates, durations and very large integers, as numbers counted from an origin of their own."""

from typing import Any, NamedTuple, Self

import numpy as np

from .._core.data.arrays import Array, Data, Table
from .._core.data.gate import Mask
from .._core.durations import tick_of
from .._core.kinds import LOCATION, NUMBER, SPREAD, SQUARE, TOTAL, Kind
from .rounding import EXACT, NAT, Held, Originals, distances

LARGE = 1 << 52  # Integers that share an offset with one past 2**53 are all past this.
_GLANCE = 256  # The origin of dates is the median of about this many.
_DAYS = np.dtype("M8[D]")
_FINER = dict.fromkeys("YMWDhm", "ms") | {"s": "us", "ms": "us", "us": "ns"}  # For spreads.


class Measure(NamedTuple):
    dtype: np.dtype  # Of the values as they were given.
    origin: Any  # An integer, or a lazy one.
    from_zero: Data | None = None  # The same values without an origin, if they have a true zero.
    originals: Originals | None = None  # If some may be too far from the origin for float64.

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

    def restored(self, plane: Any, kind: Kind, ranks: np.ndarray | None = None) -> Any:
        """``ranks`` are the same results of the values' ranks, which tell close values apart."""
        if kind is LOCATION:
            if not (_is_lazy(plane) or isinstance(self.origin, int)):  # It is of lazy data.
                return np.asarray(self._replace(origin=int(self.origin)).restored(plane, kind))[()]
            results = _as_ticks(plane, self.origin) if self.is_time else _plus(plane, self.origin)
            if isinstance(self.originals, Held):
                results = self.originals.exact(results, plane, ranks)
            elif self.originals is not None:
                results = self.originals.exact(results, plane)
            return results.astype(self.dtype) if self.is_time else results
        if not self.is_time or kind is NUMBER:
            return plane
        if kind is SQUARE:
            return plane * np.nan
        own = np.dtype(self.dtype.str.replace("M", "m"))
        unit = self._unit_of_spreads(own, plane) if kind is SPREAD else own
        ticks = np.ones((), np.int64).astype(own).astype(unit).astype(np.float64)
        return _as_ticks(plane * float(ticks), 0).astype(unit)

    def _unit_of_spreads(self, own: np.dtype, plane: Any) -> np.dtype:
        """Nanoseconds reach only 292 years, so microseconds give way to them only at need."""
        name = np.datetime_data(own)[0]
        if name not in _FINER:
            return own
        finer = np.dtype(f"m8[{_FINER[name]}]")
        if _is_lazy(plane):
            return own if name == "us" and self.dtype.kind == "M" else finer
        sizes = np.abs(np.extract(np.isfinite(plane), plane))
        needed = name != "us" or (abs(np.rint(sizes) - sizes) > sizes / 1000).any()
        ticks = np.ones((), np.int64).astype(own).astype(finer).astype(np.float64)
        return finer if needed and sizes.max(initial=0) * ticks < 2.0**63 else own

    def finer(self) -> tuple[Self, float]:
        """With ticks of a microsecond at most, and how many of those make one of its own."""
        ticks = float(tick_of(self.dtype)) / 1000
        fine = self._replace(dtype=np.dtype(f"{self.dtype.kind}8[us]"))
        return (fine, ticks) if ticks > 1 else (self, 1.0)

    def numbers(self, other: np.ndarray, name: str, spread: bool) -> Data:
        """Another argument's times or integers, counted as the data's are."""
        values, hidden = np.asarray(other), np.ma.getmask(other)
        if not self.is_time:
            counted = values if spread else distances(values, int(self.origin))
            return _with_mask(np.asarray(counted, float), hidden)
        wanted = "m" if spread else self.dtype.kind
        if values.dtype.kind != wanted:
            kind = "a date" if wanted == "M" else "a duration"
            raise TypeError(f"{name} must be {kind}, as x is {self.dtype}; got {values.dtype}")
        if not spread and values.dtype == self.dtype:
            return _with_mask(counted_from(values.view(np.int64), int(self.origin)), hidden)
        if not spread:
            values = values - np.asarray(self.origin).view(self.dtype)
        tick = np.ones((), np.int64).view(self.dtype.str.replace("M", "m"))
        return _with_mask(np.asarray(values / tick), hidden)


def _is_lazy(plane: object) -> bool:
    return not isinstance(plane, np.ndarray | np.generic | float)


def _plus(plane: Any, origin: Any) -> Any:
    """Rounded once, although float64 cannot hold the origin itself."""
    return (plane + origin % 2048 * 1.0) + origin // 2048 * 2048.0


def _as_ticks(plane: Any, origin: Any) -> Any:
    """The nearest whole ticks; NaT for NaN and for what is out of range."""
    fits = abs(plane + origin) < 2.0**63
    whole = np.rint(np.where(fits, plane, 0.0)).astype(np.int64)
    ticks = np.where(fits, whole + origin, NAT)
    return ticks[()] if isinstance(ticks, np.ndarray) else ticks


def _with_mask(values: np.ndarray, hidden: Any) -> Array:
    return Array(values, (Mask(hidden, True),) if np.any(hidden) else ())


def in_even_ticks(times: Any) -> Any:
    """In native byte order, and with dates in days rather than in weeks, months or years."""
    coarse = times.dtype.kind == "M" and np.datetime_data(times.dtype)[0] in ("Y", "M", "W")
    return times.astype(_DAYS if coarse else times.dtype.newbyteorder("="), copy=False)


def counted_from(ticks: np.ndarray, origin: int) -> np.ndarray:
    """As floats, with NaN for NaT."""
    return np.where(ticks == NAT, np.nan, distances(ticks, origin))


def _shared_offset(low: int, high: int) -> int:
    """An origin that brings every value nearer to 0, so that none loses a digit by it."""
    near, far = (low, high) if low > 0 else (high, low)
    return near if low * high > 0 and 2 * LARGE < abs(far) <= 2 * abs(near) else 0


class Span(NamedTuple):
    low: int
    high: int
    typical: int

    def origin(self, is_date: bool) -> int:
        if is_date and max(self.high, -self.low) > EXACT:
            return self.typical
        return _shared_offset(self.low, self.high)

    def exceeds_floats(self, origin: int) -> bool:
        return max(self.high - origin, origin - self.low) > EXACT


def present_in(values: np.ndarray) -> np.ndarray:
    """Flat integers or ticks, without those that are masked or NaT."""
    flat = np.ma.compressed(values)
    if flat.dtype.kind not in "Mm":
        return flat
    ticks = in_even_ticks(flat).view(np.int64)
    return ticks if ticks.min(initial=0) != NAT else ticks[ticks != NAT]


def span_of(present: np.ndarray) -> Span | None:
    if not present.size:
        return None
    glance = np.sort(present[:: present.size // _GLANCE + 1])
    return Span(int(present.min()), int(present.max()), int(glance[len(glance) // 2]))


def joined_spans(*spans: Span | None) -> Span | None:
    known = [span for span in spans if span is not None]
    if not known:
        return None
    return Span(min(s.low for s in known), max(s.high for s in known), known[0].typical)


def of_times(times: np.ndarray) -> tuple[Array, Measure]:
    """``times`` may be masked. NaT becomes NaN."""
    hidden, values = np.ma.getmask(times), in_even_ticks(np.asarray(times))
    ticks, present = values.view(np.int64), present_in(times if np.any(hidden) else values)
    complete, span = present.size == ticks.size, span_of(present) or Span(0, 0, 0)
    origin = span.origin(values.dtype.kind == "M")

    def counted(start: int) -> Array:
        if complete and span.high - span.low < 2**63:
            return Array(np.asarray(ticks - start) if start else ticks)
        return _with_mask(counted_from(ticks, start), hidden)

    data = counted(origin)
    from_zero = None if values.dtype.kind == "M" else counted(0) if origin else data
    originals = Held(ticks, present, origin) if span.exceeds_floats(origin) else None
    return data, Measure(values.dtype, origin, from_zero, originals)


def has_large_integers(data: Data) -> bool:
    """By the first value of each column, which is enough if they all share an offset."""
    if isinstance(data, Table):
        return any(map(has_large_integers, data.columns))
    if not isinstance(data, Array) or data.values.dtype.char not in "lLqQ":
        return False
    if not (data.masks and data.values.size):
        return starts_large(data.values)
    hidden = np.asarray(data.hidden())
    first = int(hidden.argmin())
    return not hidden.item(first) and starts_large(data.values.flat[first : first + 1])


def starts_large(integers: np.ndarray) -> bool:
    if integers.ndim == 2 and len(integers):
        return bool((abs(integers[0].astype(np.float64)) > LARGE).any())
    return integers.size > 0 and abs(integers.item(0)) > LARGE


def of_integers(data: Data) -> tuple[Data, Measure | None]:
    if not (isinstance(data, Array) and has_large_integers(data)):
        return data, None
    present = data.as_masked()
    low, high = int(present.min()), int(present.max())
    origin = _shared_offset(low, high)
    if not origin:
        return data, None
    values = np.asarray(data.values - data.values.dtype.type(origin))
    originals = Held(data.values, present_in(present), origin) if high - low > EXACT else None
    return Array(values, data.masks), Measure(data.values.dtype, origin, data, originals)
