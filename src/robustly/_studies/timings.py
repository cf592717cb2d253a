"""One side of a comparison: its runs, and the processes that they came from."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .._changepoints.shifts import levels_of
from .._containers.box import Box
from .._containers.unwrap import unwrap
from .._core.types import Container
from .._display.quantities import SECONDS
from .._statistics.order import MEDIAN
from .samples import estimate_of, statistic_of

ONE_BY_ONE = 256  # Processes. For so few, the kernels for groups are not worth their compiling.


class Timings(NamedTuple):
    side: str
    runs: np.ndarray  # In order, with NaN for what is left out.
    bounds: np.ndarray | None  # Where each process's runs start, and the last one's end.
    unit: str | None
    has_zeros: bool

    @property
    def present(self) -> np.ndarray:
        return self.runs[self.runs == self.runs]

    def by_process(self, statistic: Callable[..., object]) -> np.ndarray:
        """The statistic of each process, or NaN for one with no runs."""
        assert self.bounds is not None
        compiled, present = statistic_of(statistic), self.runs == self.runs
        bounds = np.append(0, present.cumsum())[self.bounds]
        runs, filled = self.runs[present], np.diff(bounds) > 0
        bounds, found = np.append(0, bounds[1:][filled]), np.full(len(filled), np.nan)
        if compiled is None:
            found[filled] = [estimate_of(row, statistic) for row in np.split(runs, bounds[1:-1])]
        elif compiled is MEDIAN and len(runs) == len(bounds) - 1:
            found[filled] = runs
        elif compiled is MEDIAN and len(bounds) - 1 <= ONE_BY_ONE:
            found[filled] = [statistic(runs[a:b]) for a, b in pairwise(bounds.tolist())]
        else:
            estimate_of(runs[: bounds[1]], statistic)  # It refuses what is not one number.
            found[filled] = levels_of(runs, bounds, compiled)
        for extreme in (found[filled].min(), found[filled].max()):
            if extreme or not self.has_zeros:
                check_estimate(extreme, self.side)
        return found


def medians(rows: Sequence[np.ndarray]) -> np.ndarray:
    return levels_of(np.concatenate(rows), np.cumsum([0, *map(len, rows)]))


def check_estimate(estimate: float, side: str) -> None:
    if not 0 < estimate < math.inf:
        raise ValueError(f"the statistic of {side} must be positive and finite; got {estimate}")


def _is_row(item: Any) -> bool:
    return isinstance(item, list | tuple | range) or (
        hasattr(item, "__len__") and not isinstance(item, str) and np.ndim(item) > 0
    )


def _numbers(box: Box, unit: str | None) -> tuple[np.ndarray, str | None]:
    """Floats, masked where they are null, and their unit: ``unit`` if they have another."""
    if box.holds_times():
        times = box.read_times()
        if times.dtype.kind == "m":
            seconds = np.asarray(times) / np.timedelta64(1, "s")
            return np.ma.MaskedArray(seconds, np.ma.getmask(times)), SECONDS
    values = box.in_unit(unit).in_memory().as_masked().astype(np.float64)
    return values, box.unit and (unit or box.unit)


def _gathered(
    x: Container, side: str, unit: str | None
) -> tuple[np.ndarray, Sequence[int] | None, str | None]:
    """All runs, how many each process has if there are processes, and the unit."""
    if isinstance(x, list | tuple) and x and all(map(_is_row, x)):
        if all(type(row) is np.ndarray and row.ndim == 1 and row.dtype == float for row in x):
            return np.concatenate(x), list(map(len, x)), None
        rows, own = [], None
        for row in x:
            values, found = _numbers(unwrap(row, side), unit or own)
            if sum(size != 1 for size in values.shape) > 1:
                raise ValueError(f"each process of {side} must be 1-D; got shape {values.shape}")
            rows.append(values.ravel())
            own = own or found
        return np.ma.concatenate(rows), list(map(len, rows)), own
    values, own = _numbers(unwrap(x, side), unit)
    if values.ndim == 2 and values.shape[1] > 1:
        return values.ravel(), [values.shape[1]] * len(values), own
    if sum(size != 1 for size in values.shape) > 1:
        raise ValueError(
            f"{side} must be runs, or a row of them a process; got shape {values.shape}"
        )
    return values.ravel(), None, own


def timings_of(x: Container, side: str, nan_policy: str, unit: str | None, zeros: bool) -> Timings:
    values, sizes, own = _gathered(x, side, unit)
    counted = values.compressed() if isinstance(values, np.ma.MaskedArray) else values
    if nan_policy == "omit":
        counted = counted[counted == counted]
    if not len(counted):
        raise ValueError(f"{side} must have at least one run; got none")
    for bad in counted[~(counted >= 0 if zeros else counted > 0)][:1]:
        remedy = "; nan_policy='omit' leaves NaN out" if np.isnan(bad) else ""
        raise ValueError(f"{side} must be positive, since the result is a ratio; got {bad}{remedy}")
    bounds = None if sizes is None else np.cumsum([0, *sizes])
    return Timings(side, np.ma.filled(values, np.nan), bounds, own, zeros and not counted.all())
