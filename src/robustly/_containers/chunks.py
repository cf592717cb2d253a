"""Data that arrives in pieces."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np

from .._core import checks
from .._core.data.arrays import Data
from .._core.diagnostics import optional_import
from .._passes.streams import MappedFile, Stream
from . import measures, units
from .box import Box
from .measures import Measure, Span
from .rounding import Reread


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


def _span_in(values: np.ndarray) -> Span | None:
    """Floats count as 0, since they share no origin."""
    if values.dtype.kind in "iuMm":
        return measures.span_of(measures.present_in(values))
    return Span(0, 0, 0) if np.ma.count(values) else None


class ChunksBox(Box):
    is_measured_late = True

    def __init__(self, source: Chunks, name: str, unwrap: Callable[[object, str], Box]) -> None:
        super().__init__(source, name)
        self._unwrap = unwrap
        self._flat = self._settled = False
        self._first: object = None  # The first chunk that had a unit.

    @property
    def quantity(self) -> object:
        """Known only by reading a chunk, so it is asked for only beside another quantity."""
        if self._first is None:
            next(self._arrays(), None)
        return self._first

    def axes(self, axis: object) -> tuple[int, ...]:
        self._flat = axis is not None
        return super().axes(axis)

    def _boxes(self) -> Iterator[Box]:
        for chunk in self.source:
            box = self._unwrap(chunk, "each chunk")
            if self._first is None and box.unit is not None:
                self._first = box.quantity
            yield box

    def _in_own_ticks(self) -> Iterator[np.ndarray]:
        assert self.measure is not None
        for values in map(Box.times_or_numbers, self._boxes()):
            if values.dtype.kind == self.measure.dtype.kind:
                yield measures.present_in(values.astype(self.measure.dtype, copy=False))

    def _measure_by(self, dtype: np.dtype, span: Span | None) -> None:
        origin = 0 if span is None else span.origin(dtype.kind == "M")
        if origin or dtype.kind in "Mm":
            self.measure = Measure(dtype, origin, None, Reread(self._in_own_ticks, origin))

    def _measured_boxes(self) -> Iterator[Box]:
        """The first chunk with a value tells what they are counted in.

        If it has an offset, a pass finds out whether the others share it. Dates need none.
        """
        boxes = self._boxes()
        while self.is_open and not self._settled and (box := next(boxes, None)) is not None:
            values = box.times_or_numbers()
            values = measures.in_even_ticks(values) if box.holds_times() else values
            span = _span_in(values)
            self._settled = span is not None
            if span is not None and values.dtype.kind != "M" and span.origin(False):
                others = map(Box.times_or_numbers, boxes)
                alike = (v if v.dtype.kind != "m" else v.astype(values.dtype) for v in others)
                span, boxes = measures.joined_spans(span, *map(_span_in, alike)), self._boxes()
                if (box := next(boxes, None)) is None:
                    raise ValueError(
                        "the chunks changed between passes; every call of the factory must "
                        "return a fresh iterator over the same data, not a spent generator"
                    )
            self._measure_by(values.dtype, span)
            if self._settled:
                boxes = chain(iter([box]), boxes)
            del box, values
        return boxes

    def in_own_unit(self, other: Box, spread: bool = False) -> Data:
        if not spread or other.holds_times():
            self._measured_boxes()
        return super().in_own_unit(other, spread)

    def _arrays(self) -> Iterator[np.ndarray]:
        for box in self._measured_boxes():
            if self.measure is None:
                data = box.in_unit(units.unit_of(self._first))
            else:
                data = super().in_own_unit(box)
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
