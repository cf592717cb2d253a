"""Sequences of containers, each of which keeps its own masks, nulls, labels and unit."""

import array
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._engine.data import Array, Data
from .._engine.gate import Mask
from .box import Box

_FLAT = (str, bytes, bytearray, range, memoryview, array.array)


@functools.cache
def _is_sequence(kind: type) -> bool:
    return issubclass(kind, Sequence) and not issubclass(kind, _FLAT)


@functools.cache
def _is_container(kind: type) -> bool:
    is_bare = kind is np.ndarray or issubclass(kind, np.generic)
    return not is_bare and (hasattr(kind, "__array__") or hasattr(kind, "mask"))


def holds_containers(x: Any) -> bool:
    """Whether ``x`` is a sequence with parts that NumPy would strip to their bare numbers."""
    if not _is_sequence(x.__class__):
        return False
    kinds = set(map(type, x))
    if any(map(_is_container, kinds)):
        return True
    return any(map(_is_sequence, kinds)) and any(map(holds_containers, x))


class NestedBox(Box):
    def __init__(self, source: Sequence[Any], name: str, unwrap: Callable[[Any, str], Box]) -> None:
        super().__init__(source, name)
        self._dimensions: dict[int, str] = {}
        self._parts = [unwrap(part, f"{name}[{i}]") for i, part in enumerate(source)]

    @property
    def quantity(self) -> Any:
        return next((part.quantity for part in self._parts if part.unit is not None), None)

    def holds_times(self) -> bool:
        return all(part.holds_times() for part in self._parts)

    def read_times(self) -> Any:
        return np.ma.stack([part.read_times() for part in self._parts])

    def read(self) -> Data:
        unit = self.unit
        arrays = [part.in_unit(unit).in_memory() for part in self._parts]
        for part, held in zip(self._parts, arrays, strict=True):
            if held.shape != arrays[0].shape:
                raise ValueError(
                    f"{self.name} must be rectangular: {self._parts[0].name} has shape "
                    f"{arrays[0].shape}, and {part.name} has shape {held.shape}"
                )
        values = np.stack([held.values for held in arrays])
        if not any(held.masks for held in arrays):
            return Array(values)
        hidden = np.stack([np.broadcast_to(held.hidden(), held.shape) for held in arrays])
        return Array(values, (Mask(hidden, True),))

    def agreed_dimension(self, axis: int, offered: str) -> str:
        return self._dimensions.setdefault(axis, offered)

    def _leaves(self, depth: int) -> list[tuple[Box, int]]:
        """The innermost containers, each with the axis at which its own axes begin."""
        return [
            leaf
            for part in self._parts
            for leaf in (
                part._leaves(depth + 1) if isinstance(part, NestedBox) else [(part, depth)]
            )
        ]

    def axes(self, axis: Any) -> tuple[int, ...]:
        """Parts that are combined place by place must label those places alike."""
        axes, leaves = super().axes(axis), self._leaves(1)
        for kept in set(range(len(self.extent))) - set(axes):
            for leaf, first in leaves:
                if axes and axes[0] < first <= kept:
                    self.check_index(kept, leaf, kept - first)
        return axes
