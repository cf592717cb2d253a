"""The last values of a stream, with their exact order statistics."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple, Self, overload

import numpy as np

from .._containers.units import shared_unit
from .._core import checks
from .._core.drivers.binding import NO_FLOATS
from .._core.statistic import Statistic
from .._core.types import Container, Float, FloatArray, Integer, Number, Numbers, QuantileMethod
from .._jit.entry import Entry
from .._kernels.ranks import METHODS
from .._statistics import order, scale
from . import origins, steps
from .feeding import Intake, as_batch, in_calls, plain_number
from .stored import Stored, decode_floats, encode_floats, require

_MAD = scale.mad("normal", None)


class _Counted(NamedTuple):
    values: np.ndarray
    origin: int

    def counted_from(self, origin: int) -> np.ndarray:
        return origins.moved(self.values, self.origin, origin)

    def suits(self, origin: int) -> bool:
        sizes = abs(self.counted_from(origin))
        return origins.suits(origin, 0, sizes.max(initial=0, where=np.isfinite(sizes)))

    def followed_by(self, later: "_Counted", size: int) -> "_Counted":
        """The last ``size`` of both."""
        kept = self._replace(
            values=self.values[max(len(self.values) + len(later.values) - size, 0) :]
        )
        shared = (o for o in (later.origin, self.origin) if o and kept.suits(o) and later.suits(o))
        origin = next(shared, 0)
        return _Counted(np.append(kept.counted_from(origin), later.counted_from(origin)), origin)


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

    def __init__(self, size: Integer, *, min_periods: Integer | None = None) -> None:
        super().__init__()
        self._size = checks.integer("size", size, 1, 10**8)
        self._least = checks.integer("min_periods", size if min_periods is None else min_periods, 0)
        if self._least > self._size:
            raise ValueError(f"min_periods must be at most size, {size}; got {min_periods}")
        self._window = np.zeros(steps.window_space(self._size))
        self._window[steps.SIZE] = self._size
        self._origin = 0

    def update(self, value: Container) -> Self:
        """Add one number, which pushes out the oldest. Returns itself."""
        number = value if type(value) is float else plain_number(value)
        if number is None:
            return self.update_many(as_batch(value))
        with self._lock:
            if self._origin:
                return self.update_many([number])
            steps.slide.call_briefly(self._window, number)
        return self

    def update_many(self, values: Container) -> Self:
        """Add a one-dimensional array, or an iterable, in order. Returns itself."""
        latest, intake = _Counted(NO_FLOATS, 0), Intake(self._unit)
        for box in intake.batches(values):
            if len(box.data.shape) != 1:
                raise ValueError(f"values must have one dimension; got shape {box.data.shape}")
            counted, origin = origins.counted(box.data.in_memory().as_masked()[-self._size :])
            floats = np.ma.filled(counted.astype(np.float64), np.nan)
            latest = latest.followed_by(_Counted(floats, origin), self._size)
        with self._lock:
            unit = shared_unit(self._unit, intake.unit)
            if latest.origin != self._origin and not (self._origin and latest.suits(self._origin)):
                whole = _Counted(self._held(), self._origin).followed_by(latest, self._size)
                if whole.origin != self._origin:
                    window = self._filled(whole.values, 0)
                    self._window, self._origin, self._unit = window, whole.origin, unit
                    return self
            parts = in_calls(latest.counted_from(self._origin))
            window = self._window.copy() if len(parts) > 1 else self._window
            for part in parts:
                steps.slide_all.call(window, part)
            self._window, self._unit = window, unit
        return self

    def _filled(self, values: np.ndarray, oldest: int) -> np.ndarray:
        """A new buffer, with its first value in the place ``oldest``."""
        window = np.zeros_like(self._window)
        window[steps.SIZE] = self._size
        for part in in_calls(np.append(np.full(oldest, np.nan), values)):
            steps.slide_all.call(window, part)
        return window

    @property
    def _oldest(self) -> int:
        seen = int(self._window[steps.SEEN])
        return seen % self._size if seen >= self._size else 0

    def _held(self) -> np.ndarray:
        ring = self._window[steps.RING :][: min(int(self._window[steps.SEEN]), self._size)]
        return np.roll(ring, -self._oldest)

    def _answers(self) -> bool:
        present = self._window.item(steps.PRESENT)
        return present > 0 and present >= self._least

    def _ask(self, statistic: Statistic, locates: bool = True) -> np.ndarray:
        out = np.empty(statistic.slots)
        ask = steps.bind_window(statistic.estimator).call_briefly
        with self._lock:
            if self._answers():
                ask(self._window, statistic.params, out)
                if self._origin and locates:
                    return origins.moved(out, self._origin, 0)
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
        return self._ask(_MAD, False)[0]

    @property
    def mean(self) -> float:
        """The window's mean."""
        with self._lock:
            mean = self._moment(steps.window_mean)
            return origins.moved(np.array([mean]), self._origin, 0)[0] if self._origin else mean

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
        return {
            "size": self._size,
            "min_periods": self._least,
            "values": encode_floats(self._held()),
            "oldest": self._oldest,
            **({"origin": self._origin} if self._origin else {}),
        }

    @classmethod
    def _restore(cls, state: Mapping[str, Any]) -> Self:
        window = cls(state["size"], min_periods=state["min_periods"])
        values = decode_floats("values", state["values"], 1)
        oldest = checks.integer("oldest", state["oldest"], 0)
        require(len(values) <= window.size, "values must fit in size")
        require(
            oldest == 0 or oldest < len(values) == window.size, "oldest must be a place in values"
        )
        # Each value returns to its own place, so that sums go on rounding as they would have.
        window._window = window._filled(values, oldest)
        window._origin = origins.restored_origin(state.get("origin", 0))
        return window
