"""Counts, sums, extremes and moments of groups, which merge and so need no shuffle."""

from collections.abc import Hashable
from typing import NamedTuple

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

from .._core.data.gate import FLOAT64
from .._core.types import Labelled
from .._jit import threads
from .._kernels.moments import Moments, mean_of, no_moments, std_of, variance_of
from .._kernels.status import TOO_FEW
from .._scopes.scoped import Scoped
from .._statistics import moments
from .._streams.steps import accumulate_rows
from .dask_groups import completed, keys_of
from .replay import Ends, Replay, ends_of

_FAN_IN = 8
_FROM_MOMENTS = {"mean": lambda found, _: mean_of(found), "var": variance_of, "std": std_of}
# Each other statistic, how two of its values merge, and the value that changes no other.
_FOLDED = {
    "count": (moments.COUNT, np.add, 0.0),
    "sum": (moments.SUM, np.add, 0.0),
    "min": (moments.MINIMUM, np.minimum, np.inf),
    "max": (moments.MAXIMUM, np.maximum, -np.inf),
}


class _Asked(NamedTuple):
    outputs: list[tuple[Hashable, str]]  # For each column of the result, a column and a statistic.
    ddof: float
    nan_policy: str | None


class _Partial(NamedTuple):
    keys: pd.Index
    tables: dict[tuple[Hashable, str], np.ndarray]  # By column and kind, a row for each group.


def _kind(statistic: str) -> str:
    return "moments" if statistic in _FROM_MOMENTS else statistic


def _moments(scoped: Scoped) -> np.ndarray:
    table, measure = scoped.planes(moments.STATE, FLOAT64).T.copy(), scoped.box.measure
    size, anchor, offset, m2, low, high = table.T
    # Running sums keep no extremes, and a merge needs only how far apart they roughly are.
    untracked, spread = np.isnan(low), np.sqrt(m2 / size)
    np.copyto(low, anchor + offset - spread, where=untracked)
    np.copyto(high, anchor + offset + spread, where=untracked)
    if measure is not None:  # Large integers are counted from an origin.
        origin = float(measure.origin)
        offset += anchor + (measure.origin - int(origin))
        anchor[:], low[:], high[:] = origin, low + origin, high + origin
    return table


@threads.limited(1)
def _table(scoped: Scoped, kind: str) -> np.ndarray:
    """The moments; or one statistic, and the number of values."""
    if kind == "moments":
        with np.errstate(all="ignore"):
            return _moments(scoped)
    (statistic, _, neutral), measure = _FOLDED[kind], scoped.box.measure
    scoped = scoped.under("omit") if kind == "count" else scoped
    scoped = scoped if measure is None else scoped.from_zero()
    (values,) = scoped.planes(statistic.without_warning(TOO_FEW), FLOAT64)
    (counts,) = [values] if kind == "count" else scoped.planes(moments.COUNT, FLOAT64)
    return np.c_[np.where(counts > 0, values, neutral), np.nan_to_num(counts)]


def _partial(piece: pd.DataFrame, replay: Replay, ends: Ends | None, asked: _Asked) -> _Partial:
    scoped, tables = replay.run(piece, ends)._scoped, {}
    occurs = scoped.scope.groups.sizes > 0
    for column, kind in {(column, _kind(statistic)) for column, statistic in asked.outputs}:
        own = scoped if scoped.box.column_names is None else scoped.member(column)
        tables[column, kind] = _table(own.under(asked.nan_policy), kind)[occurs]
    return _Partial(keys_of(scoped)[occurs], tables)


def _merged_rows(kind: str, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    if kind == "moments":
        accumulate_rows.call(rows, np.ascontiguousarray(others))
        return rows
    with np.errstate(all="ignore"):
        return np.c_[_FOLDED[kind][1](rows[:, 0], others[:, 0]), rows[:, 1] + others[:, 1]]


def _merge(*partials: _Partial) -> _Partial:
    """Chan, Golub and LeVeque (1983), "Algorithms for computing the sample variance"."""
    filled = [partial for partial in partials if len(partial.keys)]
    if len(filled) < 2:
        return (filled or partials)[0]
    every = filled[0].keys.append([partial.keys for partial in filled[1:]])
    keys, tables = every.unique(), {}
    places = np.split(keys.get_indexer(every), np.cumsum([len(own.keys) for own in filled]))
    for column, kind in filled[0].tables:
        table = np.tile(
            no_moments() if kind == "moments" else (_FOLDED[kind][2], 0), (len(keys), 1)
        )
        for at, partial in zip(places, filled, strict=False):
            table[at] = _merged_rows(kind, table[at], partial.tables[column, kind])
        tables[column, kind] = table
    return _Partial(keys, tables)


def _finished(partial: _Partial, asked: _Asked, meta: Labelled) -> Labelled:
    columns = []
    for column, statistic in asked.outputs:
        table = partial.tables[column, _kind(statistic)]
        if statistic in _FROM_MOMENTS:
            found = Moments(*table.T)
            with np.errstate(all="ignore"):
                values = _FROM_MOMENTS[statistic](found, asked.ddof)
            columns.append(np.where(found.size > 0, values, np.nan))
        else:
            columns.append(
                np.where(table[:, -1] > 0, table[:, 0], 0 if statistic == "count" else np.nan)
            )
    if meta.ndim == 1:
        return pd.Series(columns[0], partial.keys, name=meta.name).astype(meta.dtype)
    typed = {
        i: pd.Series(own).astype(dtype)
        for i, (own, dtype) in enumerate(zip(columns, meta.dtypes, strict=True))
    }
    return pd.DataFrame(typed).set_axis(partial.keys).set_axis(meta.columns, axis=1)


def _asked(replay: Replay, scoped: Scoped) -> _Asked | None:
    """None unless the last call merges, on groups of plain numbers."""
    last, names = replay.steps[-1], scoped.box.column_names
    given = {name: value for name, value in last.arguments.items() if value is not None}
    if scoped.scope.name != "groups" or not isinstance(last.function, str):
        return None
    if last.name == "agg":
        only = names[0] if names else None
        pairs = [(w.column, w.aggfunc) if hasattr(w, "aggfunc") else w for w in given.values()]
        pairs = [w if isinstance(w, tuple) else (only, w) for w in pairs]
        asked = _Asked([(column, getattr(w, "__name__", w)) for column, w in pairs], 1, None)
    elif given.keys() <= {"ddof", "nan_policy"}:
        outputs = [(name, last.name) for name in ([None] if names is None else names)]
        asked = _Asked(outputs, given.get("ddof", 1), given.get("nan_policy"))
    else:
        return None
    for column, statistic in asked.outputs:
        if statistic not in (*_FROM_MOMENTS, *_FOLDED) or not (names is None or column in names):
            return None
        own = scoped.box.source if names is None else scoped.box.named(column)
        if not pd.api.types.is_numeric_dtype(own):
            return None
    return asked if asked.outputs else None


def merged(frame: Labelled, replay: Replay, sample: Labelled, rows: pd.DataFrame) -> Labelled:
    """None if the groups must be brought together."""
    scopes = replay.first(-1)
    asked = _asked(replay, scopes.run(rows)._scoped)
    if asked is None:
        return None
    ends, meta = ends_of(frame, replay), sample.iloc[:0]
    task, request = scopes.delayed(), dask.delayed(asked, traverse=False)
    partials = [dask.delayed(_partial)(piece, task, ends, request) for piece in frame.to_delayed()]
    while len(partials) > 1:
        starts = range(0, len(partials), _FAN_IN)
        partials = [dask.delayed(_merge)(*partials[i : i + _FAN_IN]) for i in starts]
    result = dask.delayed(_finished)(partials[0], request, meta)
    result = dask.delayed(completed)(result, frame._meta, replay.delayed(), ends, None)
    return dd.from_delayed([result], meta, verify_meta=False)
