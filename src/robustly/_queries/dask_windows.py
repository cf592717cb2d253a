"""Windows of a dask frame. Each partition is given the rows that its windows reach.

dask's own overlap refuses a window that is longer than a partition, and so any empty partition.
Here each partition hands on its margin together with what it was handed.
"""

import dataclasses
from collections.abc import Callable, Sequence
from typing import NamedTuple

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

from .._containers.unwrap import unwrap
from .._core.types import Labelled
from .._windows.scope import length_of
from .replay import Ends, Replay, ends_of, field_of

Maker = Callable[[str | None, Labelled], Labelled]  # From a field's name and a sample of it.


class _Margin(NamedTuple):
    rows: pd.DataFrame | None = None
    passed: int = 0  # How many rows there are on that side.


def _joined(*pieces: pd.DataFrame | None) -> pd.DataFrame:
    given = [piece for piece in pieces if piece is not None]
    filled = [piece for piece in given if len(piece)] or given[:1]
    return pd.concat(filled) if len(filled) > 1 else filled[0]


def _end_of(piece: pd.DataFrame, replay: Replay, last: bool) -> pd.DataFrame:
    """The first or last rows: all that a window from beyond that end can hold, and two more."""
    step, order = replay.steps[0], slice(None, None, -1 if last else 1)
    count = window = step.arguments["window"]
    counted = isinstance(window, int | np.integer) and not isinstance(window, np.timedelta64)
    if len(piece) and not (counted and step.arguments["times"] is None):
        times = np.asarray(unwrap(replay.times(piece, 0)).as_clock())[order]
        gaps = np.maximum(times, times[0]) - np.minimum(times, times[0])
        gaps = gaps / np.timedelta64(1, "ns") if gaps.dtype.kind == "m" else gaps
        count = np.count_nonzero(gaps <= float(length_of(window, times)) * (1 + 1e-6))
    count = min(int(count) + 2, len(piece)) if len(piece) else 0
    return (piece.iloc[len(piece) - count :] if last else piece.iloc[:count]).copy()


def _handed_on(margin: _Margin, piece: pd.DataFrame, replay: Replay, last: bool) -> _Margin:
    own = _end_of(piece, replay, last)
    rows = _joined(margin.rows, own) if last else _joined(own, margin.rows)
    return _Margin(_end_of(rows, replay, last), margin.passed + len(piece))


def _rolled(
    before: _Margin,
    piece: pd.DataFrame,
    after: _Margin,
    replay: Replay,
    ends: Ends | None,
    step: int,
) -> tuple[Labelled, slice]:
    """The results, and those among them that are the partition's own."""
    start = 0 if before.rows is None else len(before.rows)
    own = slice(start + -before.passed % step, start + len(piece), step)
    return replay.run(_joined(before.rows, piece, after.rows), ends), own


def _picked(rolled: tuple[Labelled, slice], field: str | None) -> Labelled:
    return field_of(rolled[0], field).iloc[rolled[1]]


def _margins(pieces: Sequence[Labelled], replay: Replay, last: bool) -> list[Labelled]:
    margins: list[Labelled] = [_Margin()]
    for piece in pieces[:-1]:
        margins.append(dask.delayed(_handed_on)(margins[-1], piece, replay, last))
    return margins


def windows(frame: Labelled, replay: Replay) -> Maker:
    first, *others = replay.steps
    step = first.arguments.get("step") or 1
    if first.name == "rolling":
        frame = frame.optimize(fuse=False)  # Which settles the partitions.
        replay = dataclasses.replace(replay, steps=(first.but(step=None), *others))
    else:  # Its windows reach back to the first row.
        frame = frame.repartition(npartitions=1)
    task, pieces = replay.delayed(), frame.to_delayed()
    ends = ends_of(frame, replay)
    befores, afters = _margins(pieces, task, True), [_Margin()] * len(pieces)
    if first.arguments.get("center"):  # Read apart, so that no partition waits for the last.
        heads = frame.map_partitions(_end_of, replay, False, meta=frame._meta).to_delayed()
        afters = _margins(heads[::-1], task, False)[::-1]
    rolled = [
        dask.delayed(_rolled)(*around, task, ends, step)
        for around in zip(befores, pieces, afters, strict=True)
    ]

    def make(field: str | None, sample: Labelled) -> Labelled:
        results = [dask.delayed(_picked)(one, field) for one in rolled]
        divisions = frame.divisions if frame.known_divisions else None
        return dd.from_delayed(results, sample.iloc[:0], divisions, verify_meta=False)

    return make
