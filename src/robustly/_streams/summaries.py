"""What the sketches share: contents that join, and single values that wait for a batch."""

import math
import struct
from typing import Any, Generic, Protocol, Self, TypeVar

import numpy as np

from .._containers.units import shared_unit
from .._core import checks
from .._core.diagnostics import refuse_nan
from .._core.types import Container, NanPolicy
from .._passes.steps import changed_while_read
from .feeding import Intake, as_batch, is_container, plain_number, present_values
from .stored import Stored

_MOST_PENDING = 1024


class Joinable(Protocol):
    """Never changed in place."""

    @property
    def nans(self) -> int: ...

    def size(self) -> int: ...

    def joined(self, other: Self) -> Self: ...


Contents = TypeVar("Contents", bound=Joinable)


def extremes_of(values: np.ndarray) -> tuple[float, float]:
    low, high = values.min(initial=math.inf), values.max(initial=-math.inf)
    if len(values) and not low <= high:
        raise changed_while_read()
    return float(low), float(high)


class Sketch(Stored, Generic[Contents]):
    _accuracy: str  # The name of the setting that sketches must share to merge.

    def __init__(self, nan_policy: NanPolicy) -> None:
        super().__init__()
        self.nan_policy = checks.choice("nan_policy", nan_policy, checks.NAN_POLICIES)
        self._contents = self._contents_of(np.empty(0), 0)
        self._pending: list[float] = []

    def _contents_of(self, values: np.ndarray, nans: int) -> Contents:
        raise NotImplementedError

    def _contents_in(self, batch: np.ndarray) -> Contents:
        return self._contents_of(*present_values(batch, self.nan_policy))

    def _compacted(self, contents: Contents) -> Contents:
        return contents

    def quantile(self, q: Any) -> Any:
        raise NotImplementedError

    def _twin(self) -> Self:
        """A copy that shares the contents."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _pending=self._pending[:])
        return twin

    def _with(self, contents: Contents, pending: list[float]) -> Contents:
        values = np.frombuffer(struct.pack(f"{len(pending)}d", *pending))
        present = values[values == values]
        return contents.joined(self._contents_of(present, len(values) - len(present)))

    def _whole(self) -> Contents:
        with self._lock:
            contents, pending = self._contents, self._pending[:]
        return self._with(contents, pending)

    def update(self, value: Container) -> Self:
        """Add one number. Returns itself."""
        if type(value) is not float or value != value:
            number = plain_number(value)
            if number is None:
                return self.update_many(as_batch(value))
            if number != number and self.nan_policy != "propagate":
                return refuse_nan("value") if self.nan_policy == "raise" else self
            value = number
        pending = self._pending
        pending.append(value)  # One step for any thread, so it needs no lock.
        if len(pending) >= _MOST_PENDING:
            self._take_in_pending()
        return self

    def _take_in_pending(self) -> None:
        """Other threads may add more meanwhile, which stay."""
        with self._lock:
            taken = self._pending[:]
            contents, none = self._compacted(self._with(self._contents, taken)), taken[:0]
            done = slice(len(taken))
            self._contents, self._pending[done] = contents, none

    def _fed(self, contents: Contents, values: Container) -> tuple[Contents, str | None]:
        intake = Intake(self._unit)
        for batch in intake.flat_batches(values):
            contents = self._compacted(contents.joined(self._contents_in(batch)))
        return contents, intake.unit

    def update_many(self, values: Container) -> Self:
        """Add an array, or an iterable of numbers or arrays. Returns itself."""
        if not is_container(values):  # It may wait for a thread that wants the lock.
            return self._add(*self._fed(self._contents_of(np.empty(0), 0), values))
        with self._lock:
            self._contents, self._unit = self._fed(self._contents, values)
        return self

    def _add(self, added: Contents, unit: str | None) -> Self:
        with self._lock:
            unit = shared_unit(self._unit, unit)
            self._contents, self._unit = self._compacted(self._contents.joined(added)), unit
        return self

    def merge(self, other: Self) -> Self:
        """Add all that another has seen. It is left as it was. Returns itself."""
        if not isinstance(other, Sketch) or other._kind != self._kind:
            raise TypeError(f"other must be a {self._kind}; got a {type(other).__name__}")
        own, theirs = getattr(self, self._accuracy), getattr(other, self._accuracy)
        if own != theirs:
            raise ValueError(f"other must have {self._accuracy} {own}; got {theirs}")
        added = other._whole()
        if added.nans and self.nan_policy != "propagate":
            raise ValueError(f"other has propagated a NaN, but nan_policy is {self.nan_policy!r}")
        return self._add(added, other._unit)

    @property
    def count(self) -> int:
        """How many values have been added; omitted and masked ones are not."""
        with self._lock:
            return self._contents.size() + self._contents.nans + len(self._pending)

    @property
    def median(self) -> float:
        """``quantile(0.5)``."""
        return np.float64(self.quantile(0.5))

    @property
    def minimum(self) -> float:
        """The exact least value."""
        return np.float64(self.quantile(0))

    @property
    def maximum(self) -> float:
        """The exact greatest value."""
        return np.float64(self.quantile(1))

    def __repr__(self) -> str:
        return f"{self._kind}({self._accuracy}={getattr(self, self._accuracy)}, count={self.count})"
