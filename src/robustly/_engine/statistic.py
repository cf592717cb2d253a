"""A statistic described as data: its formula, the paths that can run it, and its arguments."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._drivers.binding import SPARE_EXTRA, Formula, Job, bind_columns, bind_rows
from .._kernels.sliding import Accumulator
from .diagnostics import report

NO_FLOATS = np.empty(0)
NO_INTS = np.empty(0, np.int64)

_rows_entry = functools.cache(bind_rows)
_columns_entry = functools.cache(bind_columns)


@dataclass(frozen=True)
class Estimator:
    """A formula. With the defaults it runs on lanes, groups and windows; the rest is optional."""

    formula: Formula
    slots: int = 1  # The results that it writes.
    spare: int = 0  # The working space that it needs, in sample lengths.
    cost: int = 2  # About the nanoseconds that it takes a value.
    count_slot: int = -1  # The result that is a count, if any.
    needs_order: bool = True
    on_columns: bool = False  # It is branch-free, so it can take `Columns`.
    on_ranks: bool = False  # It can take `Ranked`.
    sums_ranks: bool = False  # It calls `rank_sum`.
    in_passes: bool = False  # It can take a `PassSample`.
    sliding: Accumulator | None = None  # An equivalent for windows.

    @functools.cached_property
    def rows(self) -> int:
        return _rows_entry(self.formula, self.count_slot, False).address

    def __reduce__(self) -> Any:
        # Addresses belong to one process.
        return Estimator, tuple(getattr(self, name) for name in self.__dataclass_fields__)


class Statistic(NamedTuple):
    estimator: Estimator
    params: np.ndarray = NO_FLOATS
    width: int = 1  # How many of the formula's results are wanted.
    q: np.ndarray | None = None  # Quantiles, whose shape leads the result's.
    result: Callable[..., Any] | None = None  # Builds the result from `fields`.
    fields: tuple[tuple[int, Any], ...] = ()  # Each is a slot, and a dtype or None for the data's.
    given: Any = None  # An argument's name and its value for each slice, replacing params[0].
    fractional_weights_error: str = ""
    quiet: int = 0  # Statuses that are no cause for a warning.

    def report(self, status: int, nan_policy: str) -> None:
        report(status & ~self.quiet, nan_policy)

    @property
    def slots(self) -> int:
        return max(self.width, self.estimator.slots)

    def job(
        self, length: int, omit: bool, least: int = 1, weighted: bool = False, tiled: bool = False
    ) -> Job:
        """What a driver needs to run this on samples of up to ``length`` values."""
        estimator = self.estimator
        if weighted:
            rows, spare = _rows_entry(estimator.formula, -1, True).address, 3
        else:
            rows, spare = estimator.rows, estimator.spare
        columns = _columns_entry(estimator.formula).address if tiled and estimator.on_columns else 0
        room = (spare * length + SPARE_EXTRA) & -8 if spare else 0
        return Job(rows, columns, self.params, self.slots, room, omit, least)

    def plane_dtype(self, data_dtype: np.dtype) -> np.dtype:
        return np.dtype(np.float64) if any(dtype for _, dtype in self.fields) else data_dtype

    def assemble(self, planes: Any, data_dtype: np.dtype, label: Callable[..., Any]) -> Any:
        """The public result, from one plane of results a slot."""
        if self.result is not None:
            return self.result(
                *(label(_as_field(planes[slot], dtype, data_dtype)) for slot, dtype in self.fields)
            )
        if self.q is None or self.q.ndim == 0:
            return label(planes[0])
        return label(planes.reshape(self.q.shape + planes.shape[1:]), self.q)


def _as_field(plane: Any, dtype: Any, data_dtype: np.dtype) -> Any:
    if dtype:
        return np.nan_to_num(plane).astype(dtype)
    with np.errstate(over="ignore"):
        return plane.astype(data_dtype)
