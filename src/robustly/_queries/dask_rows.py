"""Results with a row for each of a dask frame's rows, which dask then puts beside them.

dask matches two collections by position only if it sees that one follows from the other row by
row. Otherwise it matches index labels, which repeat in a table that was read from several files.
It sees that of its cumulative operations, so this is declared as one of those.
"""

from collections.abc import Callable
from functools import cached_property

import dask
import dask.dataframe as dd
from dask.dataframe.dask_expr import new_collection
from dask.dataframe.dask_expr._cumulative import CumulativeAggregations

from .._core.types import Labelled


def task(function: Callable[..., object]) -> Labelled:
    """With keys that follow from its arguments, since dask may plan a query more than once."""
    return dask.delayed(function, pure=True)


class RowResults(CumulativeAggregations):
    _parameters = ["frame", "build", "meta"]
    _defaults: dict[str, object] = {}

    @cached_property
    def _meta(self) -> Labelled:
        return self.operand("meta")

    def _simplify_up(self, parent: Labelled, dependents: Labelled) -> None:
        """Its columns are not those of the frame."""

    def _lower(self) -> Labelled:
        return self.operand("build")(new_collection(self.frame)).expr


def beside(frame: Labelled, build: Callable[[Labelled], Labelled], meta: Labelled) -> Labelled:
    """``build(frame)``, which keeps its partitions. It is called once dask has settled those."""
    return new_collection(RowResults(frame.expr, build, meta))


def partitions(frame: Labelled) -> list[Labelled]:
    """As they are: planned anew, those of few Parquet columns would be joined."""
    return new_collection(frame.expr.lower_completely().fuse()).to_delayed(optimize_graph=False)


def in_place_of(frame: Labelled, pieces: list[Labelled], meta: Labelled) -> Labelled:
    divisions = frame.divisions if frame.known_divisions else None
    return dd.from_delayed(pieces, meta, divisions, verify_meta=False)


def _share(whole: Labelled, lengths: list[int], number: int) -> Labelled:
    start = sum(lengths[:number])
    return whole.iloc[start : start + lengths[number]]


def _length(piece: Labelled) -> int:
    return len(piece)


def cut_like(whole: Labelled, meta: Labelled, frame: Labelled) -> Labelled:
    """A delayed pandas object with all the rows, in the partitions of the frame."""
    counted = frame.map_partitions(_length, meta=(None, int), enforce_metadata=False)
    lengths = task(list)(partitions(counted))
    shares = [task(_share)(whole, lengths, number) for number in range(frame.npartitions)]
    return in_place_of(frame, shares, meta)
