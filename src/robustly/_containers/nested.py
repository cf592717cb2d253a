"""Sequences of containers, each of which keeps its own masks, nulls, labels and unit."""

import array
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._core.data.arrays import Array, Data, stacked
from .._core.data.frames import Frames
from .._core.data.gate import admit
from .box import Box
from .measures import has_large_integers

LARGE_FRAME = 1 << 12  # Smaller ones are quicker stacked whole.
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
    if kinds == {np.ndarray}:  # Frames are not stacked whole, and unequal ones are named.
        return x[0].size >= LARGE_FRAME or len({array.shape for array in x}) > 1
    if any(map(_is_container, kinds)):
        return True
    return any(map(_is_sequence, kinds)) and any(map(holds_containers, x))


def _sliceable(part: Box, unit: str | None) -> Any:
    """A variable in a file stays there, and a lazy array stays lazy."""
    source = part.source
    is_stored = hasattr(source, "chunks") or hasattr(source, "chunking")  # h5py, zarr; netCDF
    if type(part) is Box and is_stored and len(source.shape):
        return source
    data: Any = part.in_unit(unit)
    return data.with_shape().array if data.is_lazy else data.in_memory()


def _read_strip(source: Any, name: str, strip: tuple[Any, ...]) -> Array:
    if isinstance(source, Array):
        return source.viewed(lambda array: array[strip])
    part = source[strip]
    return Array(*admit(part.compute() if hasattr(part, "compute") else part, name))


def _chunk_rows(source: Any) -> int:
    """How many rows its file compresses together."""
    chunks = source.chunking() if hasattr(source, "chunking") else getattr(source, "chunks", None)
    return int(np.max(chunks[0])) if isinstance(chunks, tuple | list) else 1


class NestedBox(Box):
    def __init__(
        self, source: Sequence[object], name: str, unwrap: Callable[[object, str], Box]
    ) -> None:
        super().__init__(source, name)
        self._dimensions: dict[int, str] = {}
        self._parts = [unwrap(part, f"{name}[{i}]") for i, part in enumerate(source)]

    @property
    def quantity(self) -> object:
        return next((part.quantity for part in self._parts if part.unit is not None), None)

    def holds_times(self) -> bool:
        return all(part.holds_times() for part in self._parts)

    def read_times(self) -> np.ndarray:
        return np.ma.stack([part.read_times() for part in self._parts])

    def read(self) -> Data:
        unit = self.unit
        sources = [_sliceable(part, unit) for part in self._parts]
        shape = tuple(sources[0].shape)
        for part, source in zip(self._parts, sources, strict=True):
            if tuple(source.shape) != shape:
                raise ValueError(
                    f"{self.name} must be rectangular: {self._parts[0].name} has shape "
                    f"{shape}, and {part.name} has shape {tuple(source.shape)}"
                )
        readers = [
            functools.partial(_read_strip, source, part.name)
            for source, part in zip(sources, self._parts, strict=True)
        ]
        if math.prod(shape) >= LARGE_FRAME:
            frames = Frames(readers, shape, _chunk_rows(sources[0]))
            if not has_large_integers(frames.corner):
                return frames
        return stacked([read((...,)) for read in readers])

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

    def axes(self, axis: object) -> tuple[int, ...]:
        """Parts that are combined place by place must label those places alike."""
        axes, leaves = super().axes(axis), self._leaves(1)
        for kept in set(range(len(self.extent))) - set(axes):
            for leaf, first in leaves:
                if axes and axes[0] < first <= kept:
                    self.check_index(kept, leaf, kept - first)
        return axes
