"""Windows of a dask frame. Each partition is given the rows that its windows reach.

dask's own overlap refuses a window that is longer than a partition, and so any empty partition.
Here each partition hands on its margin together with what it was handed.
"""

import dataclasses
from collections.abc import Sequence

import numpy as np
import pandas as pd

from .._containers.unwrap import unwrap
from .._core.types import Labelled
from .._windows.scope import length_of
from .dask_rows import cut_like, in_place_of, partitions, task
from .replay import Ends, Replay, ends_of, field_of


@dataclasses.dataclass(frozen=True)
class _Margin:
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
    margins, calls = [task(_Margin)()], replay.delayed()
    for piece in pieces[:-1]:
        margins.append(task(_handed_on)(margins[-1], piece, calls, last))
    return margins


def _of_all(pieces: list[pd.DataFrame], replay: Replay, ends: Ends | None) -> Labelled:
    return replay.run(_joined(*pieces), ends)


def windows(replay: Replay, field: str | None, meta: Labelled, frame: Labelled) -> Labelled:
    (first, *others), pieces, ends = replay.steps, partitions(frame), ends_of(frame, replay)
    if "window" not in first.arguments:  # Its windows reach back to the first row.
        whole = task(_of_all)(pieces, replay.delayed(), ends)
        return cut_like(task(field_of)(whole, field), meta, frame)
    if step := first.arguments.get("step"):
        replay = dataclasses.replace(replay, steps=(first.but(step=None), *others))
    befores, afters = _margins(pieces, replay, True), [task(_Margin)()] * len(pieces)
    if first.arguments["center"]:  # Read apart, so that no partition waits for the last.
        heads = frame.map_partitions(_end_of, replay, False, meta=frame._meta)
        afters = _margins(partitions(heads)[::-1], replay, False)[::-1]
    shared, around = (replay.delayed(), ends, step or 1), zip(befores, pieces, afters, strict=True)
    results = [task(_picked)(task(_rolled)(*own, *shared), field) for own in around]
    return in_place_of(frame, results, meta)
