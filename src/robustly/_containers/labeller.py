"""Puts results back in the caller's kind of container, with its labels."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from .._core.data.layout import Shape
from .._core.kinds import Kind
from .._core.types import Keys, Labelled, Plane


@dataclass(frozen=True, eq=False)
class Labeller:
    """NumPy's, which has nothing to add. Any quantiles ``q`` lead the shape of a result."""

    has_attributes: ClassVar[bool] = False  # That results inherit.

    def reduced(self, result: Plane, axes: Shape, keepdims: bool, q: np.ndarray | None) -> Labelled:
        """The result of a reduction, which has its kept dimensions already."""
        return result

    def grouped(
        self, result: Plane, axis: int, keys: Keys, key_name: Hashable, q: np.ndarray | None
    ) -> Labelled:
        return result

    def same_shape(
        self, result: Plane, q: np.ndarray | None = None, keep_missing: bool = False
    ) -> Labelled:
        return result

    def thinned(self, axis: int, step: int) -> "Labeller":
        """For every ``step``-th place."""
        return self

    def coarsened(self, sides: Mapping[int, int]) -> "Labeller":
        """For blocks, each as its first place."""
        labeller = self
        for axis, side in sides.items():
            labeller = labeller.thinned(axis, side)
        return labeller

    def dressed(self, labelled: Labelled, kind: Kind) -> Labelled:
        """A labelled result, with what it inherits from the data: a time zone, attributes."""
        return labelled

    def square(self, result: np.ndarray) -> Labelled:
        """A matrix that has a row and a column for each column."""
        return result

    def pairwise(self, result: Plane, axis: int) -> Labelled:
        """The same, as a result of its own, for the variables along either axis."""
        return result

    def matrix(
        self, values: np.ndarray, rows: Sequence[Hashable], columns: Sequence[Hashable]
    ) -> Labelled:
        """A table in its library, with labels that are not its own."""
        return values

    def joined(self, results: Mapping[Hashable, Labelled], axes: Shape) -> Labelled:
        """The results of a box's parts along these axes, as one."""
        if len({result.dtype.kind for result in results.values()}) > 1:
            raise TypeError("these results do not fit one array; take one column, or use agg")
        return np.concatenate(list(results.values()), axis=-1)

    def table_of(self, results: Mapping[str, Labelled], keys: Mapping[str, Labelled]) -> Labelled:
        """Labelled results side by side, after any columns of keys."""
        return dict(results)

    def records(self, columns: Mapping[str, Labelled], dimension: str) -> Labelled:
        """A table of columns whose rows are not the data's."""
        return self.table_of(columns, {})

    def after_keys(self, result: Labelled, keys: Mapping[str, Labelled]) -> Labelled:
        raise NotImplementedError

    def framing(self, keys: Sequence[str], by_column: bool) -> tuple[object, ...] | None:
        """A function that makes a data frame of results by name, if its library has those."""
        return None


PLAIN = Labeller()


@dataclass(frozen=True, eq=False)
class MaskedLabeller(Labeller):
    source: np.ma.MaskedArray

    def same_shape(
        self, result: Plane, q: np.ndarray | None = None, keep_missing: bool = False
    ) -> Labelled:
        if not keep_missing:
            return result
        return np.ma.MaskedArray(result, np.ma.getmaskarray(self.source).copy())

    def thinned(self, axis: int, step: int) -> Labeller:
        return MaskedLabeller(self.source[(*[slice(None)] * axis, slice(None, None, step))])
