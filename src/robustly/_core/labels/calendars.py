"""The days on which bins of weeks, months, quarters and years meet. Days count from 1970.

The lengths of months are NumPy's. Any other calendar, such as that of business days, is pandas'.
"""

import importlib
import re
from typing import Any, NamedTuple

import numpy as np

from ..checks import brief
from ..durations import Duration, as_text, duration

_MONTHS = "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC".split()  # noqa: SIM905
_WEEKDAYS = "THU FRI SAT SUN MON TUE WED".split()  # noqa: SIM905 (from 1970-01-01)
_LENGTHS = {"M": 1, "Q": 3, "Y": 12}
_MONTHLY = re.compile(rf"(\d*)(M(?=[SE]$)|[QY])([SE])(?:-({'|'.join(_MONTHS)}))?")
_WEEKLY = re.compile(rf"(\d*)W-({'|'.join(_WEEKDAYS)})")
_IN_WORDS = re.compile(r"(\d*)\s*(mo|q|y|months?|quarters?|years?)")
_UNANCHORED = re.compile(r"\d*(B?[MQYA])(-[A-Z]{3})?")
_BUSINESS = re.compile(r"\d*(B|C|(C?BM|SM|B[QY]|B?HY)[SE]|L?WOM)(-\w+)?")
_MOST_STEPS = 10**9


class Cycle(NamedTuple):
    """Anchors that are ``length`` days or months apart, of which a bin spans ``steps``."""

    given: Any
    steps: int
    length: int
    phase: int  # Of an anchor's day or month.
    in_months: bool = False
    at_ends: bool = False  # An anchor is the last day of its week or month, and not the first.

    def _days(self, anchors: np.ndarray) -> np.ndarray:
        places = anchors * self.length + self.phase
        if not self.in_months:
            return places
        return (places + self.at_ends).view("M8[M]").astype("M8[D]").view(np.int64) - self.at_ends

    def _latest(self, day: int) -> int:
        """The number of the last anchor up to a day."""
        if self.in_months:
            month = np.datetime64(day + self.at_ends, "D").astype("M8[M]")
            day = int(month.astype(np.int64)) - self.at_ends
        return (day - self.phase) // self.length

    def least_days(self) -> int:
        return self.steps * self.length * (28 if self.in_months else 1)

    def anchors(self, first: int, last: int, closed_right: bool) -> np.ndarray:
        """From the one that opens the first day's bin to the one that closes the last day's."""
        start = self._latest(first - 1) + 1 - self.steps if closed_right else self._latest(first)
        return self._days(np.arange(start, self._latest(last) + self.steps + 1, self.steps))


class Business(NamedTuple):
    """The same, for one of pandas' other offsets of whole days."""

    given: Any
    offset: Any
    at_ends: bool

    def least_days(self) -> int:
        return 1

    def anchors(self, first: int, last: int, closed_right: bool) -> np.ndarray:
        pandas, offset = importlib.import_module("pandas"), self.offset
        start, stop = (pandas.Timestamp(np.datetime64(day, "D")) for day in (first, last))
        start = start - offset if closed_right else offset.rollback(start)
        days = pandas.date_range(start, stop + offset, freq=offset)
        return days.to_numpy().astype("M8[D]").view(np.int64)


def _count(digits: str, given: object) -> int:
    if not 0 < int(digits or 1) <= _MOST_STEPS:
        raise ValueError(f"every must be positive, and at most {_MOST_STEPS:,}; got {brief(given)}")
    return int(digits or 1)


def _business(given: object) -> Business:
    try:
        offsets = importlib.import_module("pandas.tseries.frequencies")
    except ImportError:
        raise ImportError(f"every={brief(given)} is a rule of pandas; install pandas") from None
    offset = offsets.to_offset(given)
    _count(str(offset.n), given)
    return Business(given, offset, offset.rule_code.partition("-")[0] in ("BME", "BQE", "BYE"))


def rule(given: Any) -> Duration | Cycle | Business:
    """What ``every`` stands for."""
    text = as_text(given)
    if isinstance(text, np.timedelta64) and np.datetime_data(text.dtype)[0] in ("M", "Y"):
        unit, multiple = np.datetime_data(text.dtype)
        text = f"{_count(str(int(text.astype(np.int64)) * multiple), given)}{unit}S"
    if not isinstance(text, str):
        return duration("every", given)
    text = text.strip()
    if words := _IN_WORDS.fullmatch(text):
        text = f"{words[1]}{words[2][0].upper()}S"
    if monthly := _MONTHLY.fullmatch(text):
        digits, unit, side, month = monthly.groups()
        phase = _MONTHS.index(month or ("JAN" if side == "S" else "DEC"))
        spelt = text if words or isinstance(given, np.timedelta64) else given
        return Cycle(spelt, _count(digits, given), _LENGTHS[unit], phase, True, side == "E")
    if weekly := _WEEKLY.fullmatch(text):
        return Cycle(given, _count(weekly[1], given), 7, _WEEKDAYS.index(weekly[2]), False, True)
    if vague := _UNANCHORED.fullmatch(text):
        unit = vague[1].replace("A", "Y")
        raise ValueError(
            f"every={brief(given)} does not say where a bin is anchored; use '{unit}S' for the "
            f"start or '{unit}E' for the end"
        )
    if _BUSINESS.fullmatch(text):
        return _business(given)
    fixed = duration("every", given, ", or a rule of the calendar such as 'MS' or 'QE-NOV'")
    if fixed.weeks:
        return Cycle(given, fixed.days // 7, 7, _WEEKDAYS.index("SUN"), False, True)
    return fixed
