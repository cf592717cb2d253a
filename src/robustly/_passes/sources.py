"""Data that a pass can be run over: one lane in memory, or chunks that are read again each time."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol, TypeVar

import numpy as np

from .._core.data.arrays import Array
from .._core.data.gate import admit, result_dtype
from .steps import Lane, Pass, fingerprinted

Held = TypeVar("Held")
_PIECE_LENGTH = 1 << 23  # Larger chunks are cut up, since a pass may keep a whole one.


class Source(Protocol):
    budget: float  # The most values that a pass should keep.

    def run(self, step: Pass) -> Any: ...


class LaneSource:
    budget = math.inf

    def __init__(self, lane: Lane) -> None:
        self.lane = lane

    def run(self, step: Pass) -> Any:
        return step.summarise(self.lane)


def summarise_chunk(step: Pass, chunk: np.ndarray) -> object:
    array = Array(*admit(chunk, "each chunk"))
    return step.summarise(Lane(array.lay_out(tuple(range(len(array.shape))))))


def merge_in_pairs(merge: Callable[[Held, Held], Held], summaries: Iterable[Held]) -> Held:
    """Merge along a binary tree, holding one summary a level."""
    held: list[Held] = []
    for count, summary in enumerate(summaries, 1):
        held.append(summary)
        for _ in range((count & -count).bit_length() - 1):
            held[-2:] = [merge(*held[-2:])]
    while len(held) > 1:
        held[-2:] = [merge(*held[-2:])]
    return held[0]


class RereadSource:
    """Verifies that every pass sees the same values; ``read`` runs one pass over them."""

    budget = 2.0**23

    def __init__(self, read: Callable[[Pass], Any]) -> None:
        self._read = read
        self._first: tuple[int, int] | None = None

    def run(self, step: Pass) -> Any:
        summary, count, checksum = self._read(fingerprinted(step))
        self._first = self._first or (count, checksum)
        if self._first != (count, checksum):
            raise ValueError(
                f"the chunks changed between passes ({self._first[0]} values, then {count}"
                f"{' different ones' * (count == self._first[0])}); every call of the factory "
                "must return a fresh iterator over the same data, not a spent generator"
            )
        return summary


def pieces(chunk: np.ndarray, length: int = _PIECE_LENGTH) -> Iterator[np.ndarray]:
    """Views of at most ``length`` values, cut across the slowest axis."""
    if chunk.size <= length:
        yield chunk
        return
    axis = max(range(chunk.ndim), key=lambda a: (chunk.shape[a] > 1, abs(chunk.strides[a])))
    for part in np.array_split(chunk, min(chunk.shape[axis], -(-chunk.size // length)), axis):
        yield from pieces(part, length)


class ChunkReader:
    """Runs passes over the arrays of ``chunks()``, and notes the dtype that results should have."""

    def __init__(self, chunks: Callable[[], Iterable[np.ndarray]]) -> None:
        self._chunks = chunks
        self._dtypes: set[np.dtype] = set()

    @property
    def dtype(self) -> np.dtype:
        return np.result_type(*self._dtypes or [np.float64])

    def __call__(self, step: Pass) -> object:
        return merge_in_pairs(step.merge, self._summaries(step))

    def _summaries(self, step: Pass) -> Iterator[object]:
        seen = False
        for chunk in self._chunks():
            if chunk.size:
                seen = True
                self._dtypes.add(result_dtype(chunk.dtype))
                yield from (summarise_chunk(step, piece) for piece in pieces(chunk))
        if not seen:
            yield summarise_chunk(step, np.empty(0))
