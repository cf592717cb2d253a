"""Makes a user's calls on one piece of a dask frame, which is a pandas DataFrame."""

import dataclasses
from collections.abc import Hashable
from functools import partial

import dask
import pandas as pd

from .._containers.unwrap import unwrap
from .._core import durations
from .._core.types import Labelled
from .._groups.keys import AmongMore
from .._jit import threads
from .calls import Companion, Step
from .dask_rows import task

Ends = dict[int, pd.Series]  # By the number of a step.


def hidden(name: str) -> str:
    """The name of a column of our own."""
    return f"__robustly_{name}__"


def _after(ends: pd.Series, times: Labelled) -> pd.Series:
    return pd.concat([ends, pd.Series(times).reset_index(drop=True)], ignore_index=True)


@dataclasses.dataclass(frozen=True)
class Replay:
    columns: list[Hashable] | None  # The data's own; None for a Series,
    name: Hashable = None  # which has this name.
    companions: tuple[tuple[list[str], Labelled, int], ...] = ()  # Columns, labels, dimensions.
    steps: tuple[Step, ...] = ()

    def data(self, piece: pd.DataFrame) -> Labelled:
        if self.columns is None:
            return piece[hidden("values")].rename(self.name)
        return piece[self.columns]

    def companion(self, piece: pd.DataFrame, number: int) -> Labelled:
        columns, labels, ndim = self.companions[number]
        return (
            piece[columns[0]].rename(labels)
            if ndim == 1
            else piece[columns].set_axis(labels, axis=1)
        )

    def values_of(self, piece: pd.DataFrame, given: object) -> Labelled:
        """What an argument stands for: a companion, a named column or level, or else the index."""
        if isinstance(given, Companion):
            return self.companion(piece, given.number)
        return piece.index if given is None else unwrap(self.data(piece)).named(given)

    def times(self, piece: pd.DataFrame, number: int) -> pd.Series:
        """What a step follows. A trend's is its ``x``, or else the times of its scope."""
        step = self.steps[number]
        given = step.arguments.get("x" if step.name == "trend" else "times")
        if step.name == "trend" and given is None:
            scope = max(i for i in range(number) if self.steps[i].name != "__getitem__")
            return self.times(piece, scope)
        return pd.Series(self.values_of(piece, given)).reset_index(drop=True)

    def delayed(self) -> Labelled:
        """As one task, which dask does not take apart."""
        return dask.delayed(self, traverse=False, pure=True)

    def first(self, count: int) -> "Replay":
        return dataclasses.replace(self, steps=self.steps[:count])

    @threads.limited(1)  # dask already fills the cores.
    def run(self, piece: pd.DataFrame, ends: Ends | None = None) -> Labelled:
        """``ends`` has what `ends_of` found of the whole frame's times."""
        result = self.data(piece)
        companions = [self.companion(piece, number) for number in range(len(self.companions))]
        for number, step in enumerate(self.steps):
            if ends and number in ends and step.name == "resample":
                step = step.but(
                    every=AmongMore(step.arguments["every"], partial(_after, ends[number]))
                )
            result = step.on(result, companions)
            if ends and number in ends and step.name == "trend":
                firsts = pd.concat([ends[number], self.times(piece, number).dropna()[:1]])
                result = _from_first(result, firsts, step.arguments.get("per"))
        fractions = self.steps[-1].fractions
        return result if fractions is None else _side_by_side(result, fractions)


def _from_first(trend: Labelled, firsts: pd.Series, per: object) -> Labelled:
    """With its intercept at the first date of the whole frame, and not that of the piece."""
    if len(firsts) < 2:
        return trend
    unit = durations.duration("per", "1D" if per is None else per).nanoseconds
    gap = (firsts.iloc[1] - firsts.iloc[0]) / pd.Timedelta(1, "ns") / float(unit)
    return dataclasses.replace(trend, intercept=trend.intercept - trend.slope * gap)


def _side_by_side(result: pd.DataFrame, fractions: list[float]) -> pd.DataFrame:
    """Several quantiles as columns, since a lazy frame is cut up by its rows."""
    if result.index.nlevels == 1:
        return result.T
    count = len(result) // len(fractions)
    tables = [result.iloc[i * count : (i + 1) * count].droplevel(0) for i in range(len(fractions))]
    return pd.concat(tables, axis=1, keys=fractions)


def field_of(result: Labelled, name: str | None) -> Labelled:
    return result if name is None else getattr(result, name)


def _ends(times: pd.Series, step: Step) -> pd.Series:
    times = times.dropna().reset_index(drop=True)
    extremes = len(times) and step.name == "resample"
    return times.iloc[[times.argmin(), times.argmax()]] if extremes else times.iloc[:1]


def _own_ends(piece: pd.DataFrame, replay: Replay, number: int) -> pd.Series:
    return _ends(replay.times(piece, number), replay.steps[number]).copy()


def _all_ends(found: dict[int, list[pd.Series]], replay: Replay) -> Ends:
    return {i: _ends(pd.concat(pieces), replay.steps[i]) for i, pieces in found.items()}


def ends_of(frame: Labelled, replay: Replay) -> Labelled:
    """What a piece must know of all the times: their extremes for bins, the first for a trend."""
    found = {}
    for number, step in enumerate(replay.steps):
        if step.name not in ("resample", "trend"):
            continue
        meta = replay.times(frame._meta, number)
        if step.name == "trend" and meta.dtype.kind not in "iufmM":
            raise TypeError(
                f"a lazy trend needs x, or an index, of numbers or times; got {meta.dtype}"
            )
        if step.name == "resample" or meta.dtype.kind == "M":
            found[number] = frame.map_partitions(_own_ends, replay, number, meta=meta).to_delayed()
    return task(_all_ends)(found, replay.delayed()) if found else None
