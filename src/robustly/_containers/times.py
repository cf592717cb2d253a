"""Dates and durations, from Python's objects to NumPy's."""

import datetime
from typing import Any

import numpy as np

from .._core.data.gate import is_null

TIMES = datetime.date, datetime.timedelta, np.datetime64, np.timedelta64


def first_time(source: Any) -> Any:
    """The first item of a list or an array of objects, if that is a date or a duration."""
    items = source.flat if isinstance(source, np.ndarray) else source
    for item in items:
        if isinstance(item, list | tuple):
            return first_time(item)
        if not is_null(item):
            return item if isinstance(item, TIMES) else None
    return None


def is_cftime(source: Any) -> bool:
    """Whether it is a vector of dates that have a calendar of their own."""
    listed = isinstance(source, list | tuple) or getattr(source, "dtype", None) == "O"
    return listed and any(hasattr(date, "calendar") for date in np.asarray(source[:1]).flat)


def _as_instant(time: Any) -> Any:
    if is_null(time) or time != time:
        return np.datetime64("NaT")
    if hasattr(time, "to_numpy"):  # pandas, with its nanoseconds
        return time.to_numpy()
    if getattr(time, "tzinfo", None) is not None:
        return np.datetime64(time.replace(tzinfo=None)) - np.timedelta64(time.utcoffset())
    if isinstance(time, datetime.timedelta):
        if abs(time.days) > 100_000_000:  # NumPy would wrap it around.
            raise ValueError(f"times must be within 270,000 years; got {time}")
        return np.timedelta64(time)
    return np.datetime64(time) if hasattr(time, "year") else time


def as_instants(times: list[Any]) -> np.ndarray:
    if times and hasattr(times[0], "calendar"):  # cftime's dates may not exist in NumPy's calendar.
        times = [time - times[0] for time in times]
    instants = list(map(_as_instant, times))
    if any(isinstance(instant, np.timedelta64) for instant in instants):
        instants = [np.timedelta64("NaT") if time != time else time for time in instants]
    return np.array(instants)
