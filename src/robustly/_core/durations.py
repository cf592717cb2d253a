"""Lengths of time, in the ways that people write them."""

import datetime
import re
from fractions import Fraction
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from .checks import brief

_NANOSECONDS = {"as": Fraction(1, 10**9), "fs": Fraction(1, 10**6), "ps": Fraction(1, 1000)} | {
    unit: Fraction(int(np.timedelta64(1, unit) / np.timedelta64(1, "ns")))
    for unit in ("ns", "us", "ms", "s", "m", "h", "D", "W")
}
_SPELLINGS = {unit: unit for unit in ("ns", "us", "ms", "s", "h", "D", "W")}
_SPELLINGS |= {"sec": "s", "second": "s", "min": "m", "minute": "m", "H": "h", "hour": "h"}
_SPELLINGS |= {"d": "D", "day": "D", "week": "W", "w": "W"}
_TERM = re.compile(r"\s*(\d+\.?\d*|\.\d+|)\s*([A-Za-z]+)\s*")


class Duration(NamedTuple):
    given: Any
    nanoseconds: Fraction
    unit: str | None  # If it was written in only one.

    @property
    def days(self) -> int:
        """If it was written in whole days or weeks, which follow the calendar; else 0."""
        days = self.nanoseconds / _NANOSECONDS["D"]
        return int(days) if self.unit in ("D", "W") and days.denominator == 1 else 0

    @property
    def weeks(self) -> bool:
        return self.unit == "W" and self.days > 0 and self.days % 7 == 0


def tick_of(dtype: np.dtype) -> Fraction:
    """In nanoseconds; 0 for months and years."""
    unit, multiple = np.datetime_data(dtype)
    return _NANOSECONDS.get(unit, Fraction(0)) * multiple


def as_text(given: Any) -> Any:
    """pandas' offsets know their own spelling."""
    is_offset = hasattr(given, "freqstr") and hasattr(given, "rollback")
    text = given.freqstr if is_offset else given
    return text.removesuffix("-SUN") if isinstance(text, str) else text


def is_number(given: object) -> bool:
    return isinstance(given, Real) and not isinstance(given, bool | np.timedelta64)


def duration(name: str, given: Any, others: str = "") -> Duration:
    """``others`` tells in an error what else the argument may be."""
    value, length, unit = as_text(given), Fraction(0), None
    if hasattr(value, "to_timedelta64"):  # pandas, with its nanoseconds
        value = value.to_timedelta64()
    if isinstance(value, datetime.timedelta):
        length = Fraction(1000 * (value // datetime.timedelta(microseconds=1)))
    elif isinstance(value, np.timedelta64):
        length = int(value.astype(np.int64)) * tick_of(value.dtype)
    elif not isinstance(value, str):
        count = "a count, " * (name == "window")
        raise TypeError(
            f"{name} must be {count}a timedelta or a string like '6h', or a number if times are "
            f"numbers; got {brief(given)}"
        )
    elif not _TERM.sub("", value):
        terms = [
            (n, _SPELLINGS.get(unit) or _SPELLINGS.get(unit.removesuffix("s")))
            for n, unit in _TERM.findall(value)
        ]
        if all(unit for _, unit in terms):
            length = sum((Fraction(n or 1) * _NANOSECONDS[str(unit)] for n, unit in terms), length)
            unit = terms[0][1] if len(terms) == 1 else None
    if length <= 0:
        raise ValueError(
            f"{name} must be a positive, fixed duration in ns, us, ms, s, min, h, D or W{others}; "
            f"got {brief(given)}"
        )
    return Duration(given, length, unit)
