"""The last values of a stream, with their exact order statistics."""

import math
from collections.abc import Mapping
from typing import Any, Self, overload

import numpy as np

from .._adapters.units import shared_unit
from .._engine import checks
from .._engine.statistic import NO_FLOATS, Statistic
from .._engine.types import (
    Container,
    Float,
    FloatArray,
    Integer,
    Number,
    Numbers,
    QuantileMethod,
)
from .._estimators import order, scale
from .._jit.entry import Entry
from .._kernels.ranks import METHODS
from . import steps
from .feeding import Intake, as_batch, in_calls, plain_number
from .stored import Stored, decode_floats, encode_floats, require

_MAD = scale.mad("normal", None)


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

    __module__ = "robustly.online"
    _kind = "SlidingWindow"

    def __init__(self, size: Integer, *, min_periods: Integer | None = None) -> None:
        super().__init__()
        self._size = checks.integer("size", size, 1, 10**8)
        self._least = (
            self._size if min_periods is None else checks.integer("min_periods", min_periods, 0)
        )
        if self._least > self._size:
            raise ValueError(f"min_periods must be at most size, {size}; got {min_periods}")
        self._window = np.zeros(steps.window_space(self._size))
        self._window[steps.SIZE] = self._size

    def update(self, value: Container) -> Self:
        """Add one number, which pushes out the oldest. Returns itself."""
        number = value if type(value) is float else plain_number(value)
        if number is None:
            return self.update_many(as_batch(value))
        with self._lock:
            steps.slide.call(self._window, number)
        return self

    def update_many(self, values: Container) -> Self:
        """Add a one-dimensional array, or an iterable, in order. Returns itself."""
        latest, intake = NO_FLOATS, Intake(self._unit)
        for box in intake.batches(values):
            if len(box.data.shape) != 1:
                raise ValueError(f"values must have one dimension; got shape {box.data.shape}")
            latest = np.concatenate([latest, box.data.in_memory().as_floats()[-self._size :]])
            latest = latest[-self._size :]
        parts = in_calls(latest)
        with self._lock:
            unit = shared_unit(self._unit, intake.unit)
            window = self._window.copy() if len(parts) > 1 else self._window
            for part in parts:
                steps.slide_all.call(window, part)
            self._window, self._unit = window, unit
        return self

    def _answers(self) -> bool:
        present = self._window.item(steps.PRESENT)
        return present > 0 and present >= self._least

    def _ask(self, statistic: Statistic) -> np.ndarray:
        out, ask = np.empty(statistic.slots), steps.bind_window(statistic.estimator.run).call
        with self._lock:
            if self._answers():
                ask(self._window, statistic.params, out)
            else:
                out[:] = math.nan
        return out

    def _moment(self, entry: Entry) -> float:
        with self._lock:
            return np.float64(entry.call(self._window) if self._answers() else math.nan)

    @property
    def size(self) -> int:
        """The most values that it holds."""
        return self._size

    @property
    def count(self) -> int:
        """The values in the window that are not missing."""
        with self._lock:
            return int(self._window[steps.PRESENT])

    @property
    def median(self) -> float:
        """The window's median."""
        return self._ask(order.MEDIAN)[0]

    @property
    def mad(self) -> float:
        """The normal MAD about the window's median."""
        return self._ask(_MAD)[0]

    @property
    def mean(self) -> float:
        """The window's mean."""
        return self._moment(steps.window_mean)

    @property
    def variance(self) -> float:
        """The window's variance, with ddof 1."""
        return self._moment(steps.window_variance)

    @overload
    def quantile(self, q: Number, *, method: QuantileMethod = ...) -> Float: ...
    @overload
    def quantile(self, q: Numbers, *, method: QuantileMethod = ...) -> FloatArray: ...
    def quantile(self, q: Container, *, method: QuantileMethod = "linear") -> Float | FloatArray:
        """Returns one quantile, or an array in the shape of ``q``, as in `quantile`."""
        statistic = order.quantile(q, checks.choice("method", method, METHODS))
        return self._ask(statistic)[: statistic.width].reshape(np.shape(np.asarray(q)))[()]

    def __repr__(self) -> str:
        return f"SlidingWindow(size={self._size}, count={self.count}, median={self.median:.6g})"

    def _state(self) -> dict[str, Any]:
        seen = int(self._window[steps.SEEN])
        ring = self._window[steps.RING :][: min(seen, self._size)]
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
