"""Data that arrives in pieces."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from .._engine import checks
from .._engine.data import Data
from .._engine.diagnostics import optional_import
from .._engine.streams import MappedFile, Stream
from . import units
from .box import Box


class Chunks:
    """Data too large for memory, which is read a few times over for an exact answer.

    Parameters
    ----------
    factory
        Returns a fresh iterator of arrays at each call. All their values form one sample.
    progress
        Show a tqdm bar for each pass.

    Examples
    --------
    >>> chunks = rb.Chunks(lambda: (np.arange(start, start + 10) for start in (0, 10, 20)))
    >>> print(rb.median(chunks))
    14.5
    """

    def __init__(self, factory: Callable[[], Iterable[object]], *, progress: bool = False) -> None:
        if not callable(factory):
            raise TypeError(
                "factory must be a function that returns a fresh iterator of arrays, such as "
                f"lambda: iter(arrays); got a {type(factory).__name__}"
            )
        self.factory, self.progress = factory, checks.flag("progress", progress)
        if progress:
            optional_import("tqdm.auto", "progress")

    def __iter__(self) -> Iterator[Any]:
        chunks = self.factory()
        if not isinstance(chunks, Iterable):
            raise TypeError(
                f"factory must return an iterator of arrays; got a {type(chunks).__name__}"
            )
        if self.progress:
            chunks = optional_import("tqdm.auto", "progress").tqdm(chunks, "robustly", unit="chunk")
        return iter(chunks)


class ChunksBox(Box):
    def __init__(self, source: Chunks, name: str, unwrap: Callable[[Any, str], Box]) -> None:
        super().__init__(source, name)
        self._unwrap = unwrap
        self._flat = self._numeric = False
        self._first: Any = None  # The first chunk that had a unit.

    @property
    def quantity(self) -> Any:
        """Known only by reading a chunk, so it is asked for only beside another quantity."""
        if self._first is None:
            next(self._arrays(), None)
        return self._first

    def axes(self, axis: Any) -> tuple[int, ...]:
        self._flat = axis is not None
        return super().axes(axis)

    def _counted(self, box: Box) -> Data | None:
        """A chunk of times, as the first is counted. Only here do they turn out to be times."""
        if self.measure is None and self.is_open and not self._numeric and box.holds_times():
            _, measure = box.read_measured()
            assert measure is not None
            self.measure = measure if measure.dtype.kind == "M" else measure._replace(origin=0)
        self._numeric = self.measure is None
        return None if self.measure is None else self.in_own_unit(box)

    def _arrays(self) -> Iterator[np.ndarray]:
        for chunk in self.source:
            box = self._unwrap(chunk, "each chunk")
            if self._first is None and box.unit is not None:
                self._first = box.quantity
            data = self._counted(box) or box.in_unit(units.unit_of(self._first))
            array = data.in_memory().as_masked()
            if self._flat and array.ndim > 1:
                raise ValueError(
                    "Chunks are pooled into one sample, so axis must be None; use dask for axes"
                )
            yield array

    def read(self) -> Data:
        return Stream(self._arrays)


class MappedBox(Box):
    def read(self) -> Data:
        return MappedFile(self.source)
