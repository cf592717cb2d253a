"""Exact order statistics that are updated one value at a time."""

import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from ._adapters.units import shared_unit
from ._drivers import online
from ._engine import checks
from ._engine.diagnostics import refuse_nan, report
from ._engine.statistic import NO_FLOATS
from ._kernels.order import NORMAL_MAD
from ._kernels.ranks import midpoint
from ._kernels.status import TOO_FEW
from ._streams.feeding import Intake, as_batch, plain_number, present_values
from ._streams.stored import Stored, decode_floats, encode_floats, require
from .quantiles import _quantile_statistic

_MAD_PARAMS = np.array([NORMAL_MAD])
_VALUES_PER_CALL = 1 << 16  # Python looks for Ctrl-C between calls.


def _in_calls(values: np.ndarray) -> list[np.ndarray]:
    """More than one call must work on a copy of the buffer, so that Ctrl-C leaves it whole."""
    return np.split(values, range(_VALUES_PER_CALL, len(values), _VALUES_PER_CALL))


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
        super().__init__()
        self._size = checks.integer("size", size, 1, 10**8)
        self._least = (
            self._size if min_periods is None else checks.integer("min_periods", min_periods, 0)
        )
        if self._least > self._size:
            raise ValueError(f"min_periods must be at most size, {size}; got {min_periods}")
        self._window = np.zeros(online.window_space(self._size))
        self._window[online.SIZE] = self._size

    def update(self, value: Any) -> Self:
        """Add one number, which pushes out the oldest."""
        number = value if type(value) is float else plain_number(value)
        if number is None:
            return self.update_many(as_batch(value))
        with self._lock:
            online.slide.call(self._window, number)
        return self

    def update_many(self, values: Any) -> Self:
        """Add a one-dimensional array, or an iterable, in order."""
        latest, intake = NO_FLOATS, Intake(self._unit)
        for box in intake.batches(values):
            if len(box.data.shape) != 1:
                raise ValueError(f"values must have one dimension; got shape {box.data.shape}")
            latest = np.concatenate([latest, box.data.in_memory().as_floats()[-self._size :]])
            latest = latest[-self._size :]
        parts = _in_calls(latest)
        with self._lock:
            unit = shared_unit(self._unit, intake.unit)
            window = self._window.copy() if len(parts) > 1 else self._window
            for part in parts:
                online.slide_all.call(window, part)
            self._window, self._unit = window, unit
        return self

    def _ask(self, question: int, params: np.ndarray = NO_FLOATS, slots: int = 2) -> np.ndarray:
        out = np.empty(slots)
        with self._lock:
            present = self._window.item(online.PRESENT)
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
        with self._lock:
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
        super().__init__()
        self.nan_policy = checks.choice("nan_policy", nan_policy, checks.NAN_POLICIES)
        self._buffer = np.zeros(64)

    def update(self, value: Any) -> Self:
        """Add one number."""
        number = value if type(value) is float else plain_number(value)
        if number is None:
            return self.update_many(as_batch(value))
        if number != number and self.nan_policy == "raise":
            refuse_nan("value")
        if number == number or self.nan_policy == "propagate":
            with self._lock:
                while not online.add_to_heaps.call(self._buffer, number):
                    self._buffer = np.resize(self._buffer, 2 * len(self._buffer))
        return self

    def update_many(self, values: Any) -> Self:
        """Add an array, or an iterable of numbers or arrays."""
        intake = Intake(self._unit)
        checked = [present_values(b.copy(), self.nan_policy) for b in intake.flat_batches(values)]
        present = np.concatenate([NO_FLOATS, *[part for part, _ in checked]])
        return self._add(present, sum(nans for _, nans in checked), intake.unit)

    def _add(self, present: np.ndarray, nans: int, unit: str | None) -> Self:
        first, *others = _in_calls(present)
        with self._lock:
            buffer, unit = self._buffer, shared_unit(self._unit, unit)
            needed = online.HEAPS + int(buffer[online.HELD]) + len(present)
            if needed > len(buffer):
                buffer = np.resize(buffer, max(needed, 2 * len(buffer)))
            elif others:
                buffer = buffer.copy()
            online.add_all_to_heaps.call(buffer, first, nans)
            for part in others:
                online.add_all_to_heaps.call(buffer, part, 0)
            self._buffer, self._unit = buffer, unit
        return self

    def merge(self, other: "RunningMedian") -> Self:
        """Add all that another has seen. It is left as it was."""
        if not isinstance(other, RunningMedian):
            raise TypeError(f"other must be a RunningMedian; got a {type(other).__name__}")
        return self._add(*present_values(other._values(), self.nan_policy), other._unit)

    @property
    def count(self) -> int:
        """How many values have been added; omitted and masked ones are not."""
        with self._lock:
            return int(self._buffer.item(online.HELD) + self._buffer.item(online.NANS))

    @property
    def median(self) -> float:
        """The median so far."""
        with self._lock:
            held, nans, negated, upper = self._buffer[: online.HEAPS + 2].tolist()
        if nans or not held:
            report(0 if nans else TOO_FEW, self.nan_policy)
            return np.float64(np.nan)
        return np.float64(-negated if held % 2 else midpoint(-negated, upper))

    def __repr__(self) -> str:
        median = self.median if self.count else math.nan
        return f"RunningMedian(count={self.count}, median={median:.6g})"

    def _values(self) -> np.ndarray:
        with self._lock:
            count, nans = map(int, self._buffer[: online.HEAPS])
            heaps = self._buffer[online.HEAPS :][:count]
            present = np.append(-heaps[::2], heaps[1::2])
        return np.append(np.sort(present), np.full(nans, np.nan))

    def _state(self) -> dict[str, Any]:
        return {"nan_policy": self.nan_policy, "values": encode_floats(self._values())}

    @classmethod
    def _restore(cls, state: Mapping[str, Any]) -> Self:
        return cls(nan_policy=state["nan_policy"]).update_many(
            decode_floats("values", state["values"], 1)
        )
