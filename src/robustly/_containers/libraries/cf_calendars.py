"""Bins of time in the calendars of climate models, which xarray knows and NumPy does not."""

import numpy as np
import xarray as xr

from ..._core.durations import Duration
from ..._core.labels import bins, calendars, groups


def of_dates(dates: np.ndarray, every: object, sides: bins.Sides) -> groups.Grouping:
    """``dates`` are cftime's, in any order."""
    rule, order = calendars.rule(every), np.argsort(dates, kind="stable")
    spelt, span = rule.given, (dates[order[-1]] - dates[order[0]]).total_seconds()
    if isinstance(rule, Duration):
        bins.check_count(1e9 * span / rule.nanoseconds, every)
        if rule.nanoseconds % 1000:
            raise ValueError("every must be a whole number of microseconds for cftime's dates")
        spelt = f"{rule.days}D" if rule.days else f"{rule.nanoseconds // 1000}us"
    resampler = xr.groupers.TimeResampler(spelt, *sides)
    found = resampler.factorize(xr.DataArray(dates[order], dims="time", name="time"))
    codes = np.empty(len(dates), np.int64)
    codes[order] = found.codes.values
    return groups.from_bins(codes, found.full_index.rename(None))
