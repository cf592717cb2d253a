"""Exact order statistics that are updated one value at a time."""

import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from ._adapters.feeding import batches, flat_batches, one_value, present_values
from ._drivers import online
from ._engine import checks
from ._engine.diagnostics import refuse_nan, report
from ._engine.statistic import NO_FLOATS
from ._engine.stored import Stored, decode_floats, encode_floats, require
from ._kernels.order import NORMAL_MAD
from ._kernels.ranks import midpoint
from ._kernels.status import TOO_FEW
from .quantiles import _quantile_statistic

_MAD_PARAMS = np.array([NORMAL_MAD])
_VALUES_PER_CALL = 1 << 18  # Python looks for Ctrl-C between calls.


class SlidingWindow(Stored):
    """The last ``size`` values of a stream, with O(log size) work for each update and question.

    As in `rolling`, whose order statistics it equals exactly, a NaN takes a place but is missing,
    and a statistic is NaN until ``min_periods`` values (by default ``size``) are present.

    References
    ----------
    Seidel and Aragon (1996), "Randomized search trees".

    Examples
    --------
    >>> window = rb.SlidingWindow(3).update_many([1, 2, 90, 4])
    >>> print(window.median, window.update(5).median)
    4.0 5.0
    """

    _kind = "SlidingWindow"

    def __init__(self, size: int, *, min_periods: int | None = None) -> None:
        self._size = checks.integer("size", size, 1)
        self._least = (
            self._size if min_periods is None else checks.integer("min_periods", min_periods, 0)
        )
        if self._least > self._size:
            raise ValueError(f"min_periods must be at most size, {size}; got {min_periods}")
        self._window = np.zeros(online.window_space(self._size))
        self._window[online.SIZE] = self._size

    def update(self, value: Any) -> Self:
        """Add one number, which pushes out the oldest."""
        number = value if type(value) is float else one_value(value)
        online.slide.call(self._window, math.nan if number is None else number)
        return self

    def update_many(self, values: Any) -> Self:
        """Add a one-dimensional array, or an iterable, in order."""
        latest = NO_FLOATS
        for box in batches(values):
            if len(box.data.shape) != 1:
                raise ValueError(f"values must have one dimension; got shape {box.data.shape}")
            latest = np.concatenate([latest, box.data.in_memory().as_floats()[-self._size :]])
            latest = latest[-self._size :]
        online.slide_all.call(self._window, latest)
        return self

    def _ask(self, question: int, params: np.ndarray = NO_FLOATS, slots: int = 2) -> np.ndarray:
        out, present = np.empty(slots), self._window.item(online.PRESENT)
        if present and present >= self._least:
            online.ask_window.call(self._window, question, params, out)
        else:
            out[:] = math.nan
        return out

    @property
    def size(self) -> int:
        """The most values that it holds."""
        return self._size

    @property
    def count(self) -> int:
        """The values in the window that are not missing."""
        return int(self._window[online.PRESENT])

    @property
    def median(self) -> float:
        """The window's median."""
        return self._ask(online.MEDIAN)[0]

    @property
    def mad(self) -> float:
        """The normal MAD about the window's median."""
        return self._ask(online.MAD, _MAD_PARAMS)[0]

    @property
    def mean(self) -> float:
        """The window's mean."""
        return self._ask(online.MEAN)[0]

    @property
    def variance(self) -> float:
        """The window's variance, with ddof 1."""
        return self._ask(online.VARIANCE)[0]

    def quantile(self, q: Any, *, method: str = "linear") -> Any:
        """One quantile or several, as in `quantile`."""
        statistic = _quantile_statistic(q, method)
        return self._ask(online.QUANTILES, statistic.params, statistic.width).reshape(np.shape(q))[
            ()
        ]

    def __repr__(self) -> str:
        return f"SlidingWindow(size={self._size}, count={self.count}, median={self.median:.6g})"

    def _state(self) -> dict[str, Any]:
        seen = int(self._window[online.SEEN])
        ring = self._window[online.RING :][: min(seen, self._size)]
        oldest = seen % self._size if seen >= self._size else 0
        values = encode_floats(np.roll(ring, -oldest))
        return {"size": self._size, "min_periods": self._least, "values": values, "oldest": oldest}

    @classmethod
    def _restore(cls, state: Mapping[str, Any]) -> Self:
        window = cls(state["size"], min_periods=state["min_periods"])
        values, oldest = (
            decode_floats("values", state["values"], 1),
            checks.integer("oldest", state["oldest"], 0),
        )
        require(len(values) <= window.size, "values must fit in size")
        require(
            oldest == 0 or oldest < len(values) == window.size, "oldest must be a place in values"
        )
        # Each value returns to its own place, so that sums go on rounding as they would have.
        return window.update_many(np.full(oldest, np.nan)).update_many(values)


class RunningMedian(Stored):
    """The exact median of all values so far, kept in two heaps: O(log n) an update, O(n) memory.

    ``nan_policy`` is as in `RunningStats`. For bounded memory, see `QuantileSketch`.

    References
    ----------
    Härdle and Steiger (1995), "Algorithm AS 296: Optimal median smoothing".

    Examples
    --------
    >>> print(rb.RunningMedian().update_many([1, 90, 4]).update(2).median)
    3.0
    """

    _kind = "RunningMedian"

    def __init__(self, *, nan_policy: str = "propagate") -> None:
        self.nan_policy = checks.choice("nan_policy", nan_policy, checks.NAN_POLICIES)
        self._heaps = np.empty(64)
        self._held = self._nans = 0

    def update(self, value: Any) -> Self:
        """Add one number."""
        number = value if type(value) is float else one_value(value)
        if number != number:
            if self.nan_policy == "raise":
                refuse_nan("value")
            self._nans += self.nan_policy == "propagate"
        elif number is not None:
            if self._held == len(self._heaps):
                self._heaps = np.resize(self._heaps, 2 * self._held)
            online.add_to_heaps.call(self._heaps, self._held, number)
            self._held += 1
        return self

    def update_many(self, values: Any) -> Self:
        """Add an array, or an iterable of numbers or arrays."""
        checked = [present_values(batch.copy(), self.nan_policy) for batch in flat_batches(values)]
        total = self._held + sum(len(present) for present, _ in checked)
        if total > len(self._heaps):
            self._heaps = np.resize(self._heaps, max(total, 2 * self._held))
        for present, nans in checked:
            self._nans += nans
            for start in range(0, len(present), _VALUES_PER_CALL):
                part = present[start : start + _VALUES_PER_CALL]
                held, self._held = self._held, self._held + len(part)
                online.add_all_to_heaps.call(self._heaps, held, part)
        return self

    def merge(self, other: "RunningMedian") -> Self:
        """Add all that another has seen. It is left as it was."""
        if not isinstance(other, RunningMedian):
            raise TypeError(f"other must be a RunningMedian; got a {type(other).__name__}")
        return self.update_many(other._values())

    @property
    def count(self) -> int:
        """How many values have been added; omitted and masked ones are not."""
        return self._held + self._nans

    @property
    def median(self) -> float:
        """The median so far."""
        if self._nans or not self._held:
            report(0 if self._nans else TOO_FEW, self.nan_policy)
            return np.float64(np.nan)
        lower = -self._heaps.item(0)
        return np.float64(lower if self._held & 1 else midpoint(lower, self._heaps.item(1)))

    def __repr__(self) -> str:
        median = self.median if self.count else math.nan
        return f"RunningMedian(count={self.count}, median={median:.6g})"

    def _values(self) -> np.ndarray:
        held = self._heaps[: self._held]
        return np.concatenate(
            [np.sort(np.append(-held[::2], held[1::2])), np.full(self._nans, np.nan)]
        )

    def _state(self) -> dict[str, Any]:
        return {"nan_policy": self.nan_policy, "values": encode_floats(self._values())}

    @classmethod
    def _restore(cls, state: Mapping[str, Any]) -> Self:
        return cls(nan_policy=state["nan_policy"]).update_many(
            decode_floats("values", state["values"], 1)
        )
