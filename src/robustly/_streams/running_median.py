"""The exact median of a whole stream."""

import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from .._containers.units import shared_unit
from .._core import checks
from .._core.diagnostics import refuse_nan, report
from .._core.drivers.binding import NO_FLOATS
from .._core.types import Container, NanPolicy
from .._kernels.ranks import midpoint
from .._kernels.status import TOO_FEW
from . import steps
from .feeding import Intake, as_batch, in_calls, plain_number, present_values
from .stored import Stored, decode_floats, encode_floats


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

    def __init__(self, *, nan_policy: NanPolicy = "propagate") -> None:
        super().__init__()
        self.nan_policy = checks.choice("nan_policy", nan_policy, checks.NAN_POLICIES)
        self._buffer = np.zeros(64)

    def update(self, value: Container) -> Self:
        """Add one number. Returns itself."""
        number = value if type(value) is float else plain_number(value)
        if number is None:
            return self.update_many(as_batch(value))
        if number != number and self.nan_policy == "raise":
            refuse_nan("value")
        if number == number or self.nan_policy == "propagate":
            with self._lock:
                while not steps.add_to_heaps.call_briefly(self._buffer, number):
                    self._buffer = np.resize(self._buffer, 2 * len(self._buffer))
        return self

    def update_many(self, values: Container) -> Self:
        """Add an array, or an iterable of numbers or arrays. Returns itself."""
        intake = Intake(self._unit)
        checked = [present_values(b.copy(), self.nan_policy) for b in intake.flat_batches(values)]
        present = np.concatenate([NO_FLOATS, *[part for part, _ in checked]])
        return self._add(present, sum(nans for _, nans in checked), intake.unit)

    def _add(self, present: np.ndarray, nans: int, unit: str | None) -> Self:
        first, *others = in_calls(present)
        with self._lock:
            buffer, unit = self._buffer, shared_unit(self._unit, unit)
            needed = steps.HEAPS + int(buffer[steps.HELD]) + len(present)
            if needed > len(buffer):
                buffer = np.resize(buffer, max(needed, 2 * len(buffer)))
            elif others:
                buffer = buffer.copy()
            steps.add_all_to_heaps.call(buffer, first, nans)
            for part in others:
                steps.add_all_to_heaps.call(buffer, part, 0)
            self._buffer, self._unit = buffer, unit
        return self

    def merge(self, other: "RunningMedian") -> Self:
        """Add all that another has seen. It is left as it was. Returns itself."""
        if not isinstance(other, RunningMedian):
            raise TypeError(f"other must be a RunningMedian; got a {type(other).__name__}")
        return self._add(*present_values(other._values(), self.nan_policy), other._unit)

    @property
    def count(self) -> int:
        """How many values have been added; omitted and masked ones are not."""
        with self._lock:
            return int(self._buffer.item(steps.HELD) + self._buffer.item(steps.NANS))

    @property
    def median(self) -> float:
        """The median so far."""
        with self._lock:
            held, nans, negated, upper = self._buffer[: steps.HEAPS + 2].tolist()
        if nans or not held:
            report(0 if nans else TOO_FEW, self.nan_policy)
            return np.float64(np.nan)
        return np.float64(-negated if held % 2 else midpoint(-negated, upper))

    def __repr__(self) -> str:
        median = self.median if self.count else math.nan
        return f"RunningMedian(count={self.count}, median={median:.6g})"

    def _values(self) -> np.ndarray:
        with self._lock:
            count, nans = map(int, self._buffer[: steps.HEAPS])
            heaps = self._buffer[steps.HEAPS :][:count]
            present = np.append(-heaps[::2], heaps[1::2])
        return np.append(np.sort(present), np.full(nans, np.nan))

    def _state(self) -> dict[str, Any]:
        return {"nan_policy": self.nan_policy, "values": encode_floats(self._values())}

    @classmethod
    def _restore(cls, state: Mapping[str, Any]) -> Self:
        return cls(nan_policy=state["nan_policy"]).update_many(
            decode_floats("values", state["values"], 1)
        )
