"""What stateful objects are fed: single values, and batches cut from any iterable."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from .._containers.box import Box
from .._containers.chunks import Chunks
from .._containers.rounding import EXACT
from .._containers.unwrap import unwrap
from .._core.checks import brief
from .._core.diagnostics import refuse_nan
from .._core.types import Container
from .._passes.sources import pieces

_BATCH = 1 << 16
_VALUES_PER_CALL = 1 << 16  # Python looks for Ctrl-C between calls.
_NARROW = frozenset(np.dtype(code).type for code in "?bBhHiIefd")
_WIDE = frozenset({int, *[np.dtype(code).type for code in "lLqQ"]})


def plain_number(value: Any) -> float | None:
    """A number as a float; None if it may be masked, have a unit or lose digits: see `as_batch`."""
    kind = type(value)
    if kind in _NARROW:
        return float(value)
    return float(value) if kind in _WIDE and -EXACT <= value <= EXACT else None


def as_batch(value: Container) -> list[Container]:
    shape = unwrap(value, "value").data.shape
    if shape:
        raise TypeError(f"value must be one number; got shape {shape}: use update_many")
    return [value]


def is_container(values: Container) -> bool:
    """Whether reading it runs none of the caller's code, as an iterator's would."""
    whole = hasattr(values, "__array__") or hasattr(values, "schema") or hasattr(values, "nnz")
    return whole or isinstance(values, list | tuple | range | str | bytes | Mapping)


def _batched(items: Iterable[Any]) -> Iterator[Container]:
    numbers: list[object] = []
    for item in items:
        is_array = not isinstance(item, float | int) and np.ndim(item) > 0
        if numbers and (is_array or len(numbers) == _BATCH):
            yield numbers
            numbers = []
        if is_array:
            yield item
        else:
            numbers.append(item)
    if numbers:
        yield numbers


class Intake:
    """Reads one update in ``unit``, which the first quantity sets if it is None."""

    def __init__(self, unit: str | None) -> None:
        self.unit = unit

    def box(self, values: Container, name: str) -> Box:
        box = unwrap(values, name)
        if self.unit is None:
            self.unit = box.unit
        return box.converted(self.unit)

    def batches(self, values: Container, name: str = "values") -> Iterator[Box]:
        """One box for a container; for other iterables, one for each array or run of numbers."""
        if is_container(values):
            yield self.box(values, name)
        elif isinstance(values, Iterable):
            for batch in values if isinstance(values, Chunks) else _batched(values):
                yield self.box(batch, name)
        else:
            raise TypeError(
                f"{name} must be an array or an iterable; got {brief(values)}: use update"
            )

    def flat_batches(self, values: Container) -> Iterator[np.ndarray]:
        """Arrays of bounded size, masked where null, that hold the values in no certain order."""
        for box in self.batches(values):
            for block in box.data.blocks():
                yield from pieces(block.as_masked())


def present_values(batch: np.ndarray, nan_policy: str) -> tuple[np.ndarray, int]:
    """The float64 values of a batch, and how many NaNs it has that must propagate."""
    values = np.require(np.ma.compressed(batch), np.float64, ["C", "A"]).view()
    if not (values.size and np.isnan(values.max())):
        return values, 0
    if nan_policy == "raise":
        refuse_nan("values")
    kept = values[values == values]
    return kept, (len(values) - len(kept)) * (nan_policy == "propagate")


def in_calls(values: np.ndarray) -> list[np.ndarray]:
    """More than one call must work on a copy of the buffer, so that Ctrl-C leaves it whole."""
    return np.split(values, range(_VALUES_PER_CALL, len(values), _VALUES_PER_CALL))
