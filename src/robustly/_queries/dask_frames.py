"""Groups, bins of time and windows of dask's DataFrames and Series.

The calls are first made on two made-up rows, which checks them and shows what they give.
"""

import dataclasses
from collections.abc import Iterator, Mapping
from functools import partial

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.dataframe.utils import meta_nonempty

from .._core.diagnostics import without_small_sample_warnings
from .._core.types import Labelled
from .._scopes.scoped import HasScope
from . import dask_groups, dask_merging, dask_windows
from .calls import Companion, Function, LazyScope, Step, fields_of, split
from .dask_rows import beside, cut_like
from .replay import Replay, hidden


def _as_lazy(frame: Labelled, values: Labelled, name: str) -> Labelled:
    """Values in memory, or a dask array, beside a frame, whose index is read to check them."""
    index = frame.index.compute()
    values = values.compute() if isinstance(values, da.Array) else values
    if len(values) != len(index):
        raise ValueError(
            f"{name} must have a value for each of {len(index)} rows; got {len(values)}"
        )
    if not isinstance(values, pd.Series | pd.DataFrame):
        values = (pd.Series if np.ndim(values) == 1 else pd.DataFrame)(values, index)
    elif not values.index.equals(index):
        raise ValueError(f"the index of {name} differs from that of x; align them first")
    return beside(frame[[]], partial(_held, values.copy()), values.iloc[:0])


def _held(values: Labelled, frame: Labelled) -> Labelled:
    return cut_like(dask.delayed(values, pure=True, traverse=False), values.iloc[:0], frame)


def _is_pair(value: object) -> bool:
    return isinstance(value, tuple) or hasattr(value, "aggfunc")  # That is pandas' NamedAgg.


def _names_in(value: object) -> Iterator[object]:
    if isinstance(value, list | tuple):
        yield from (name for item in value for name in _names_in(item))
    if hasattr(value, "aggfunc"):
        yield from _names_in(value.column)  # type: ignore[attr-defined]
    if isinstance(value, tuple) or pd.api.types.is_scalar(value):
        yield value


@dataclasses.dataclass(frozen=True)
class _Query:
    frame: Labelled  # The data's columns, and hidden ones for its companions.
    replay: Replay

    def _beside(self, value: Labelled, name: str) -> "_Query":
        """With one more companion."""
        frame, number = self.frame, len(self.replay.companions)
        if not isinstance(value, dd.Series | dd.DataFrame):
            value = _as_lazy(frame, value, name)
        value = value.to_series() if isinstance(value, dd.Index) else value
        table = value.to_frame() if value.ndim == 1 else value
        names = {hidden(f"{number}.{i}"): own for i, own in enumerate(table.columns)}
        frame = frame.assign(**{new: table[own] for new, own in names.items()})
        labels = value.name if value.ndim == 1 else list(value.columns)
        companions = (*self.replay.companions, (list(names), labels, value.ndim))
        return _Query(frame, dataclasses.replace(self.replay, companions=companions))

    def then(self, step: Step) -> Labelled:
        query = self
        for name, value in step.arguments.items():
            if step.goes_by_row(name) and np.ndim(value):
                step = step.but(**{name: Companion(len(query.replay.companions))})
                query = query._beside(value, name)
        replay = dataclasses.replace(query.replay, steps=(*query.replay.steps, step))
        rows = meta_nonempty(query.frame._meta).iloc[[0, 0]]
        with without_small_sample_warnings():
            steps = tuple(step.without_user_functions() for step in replay.steps)
            tried = dataclasses.replace(replay, steps=steps).run(rows)
        if isinstance(tried, HasScope):
            return LazyScope(_Query(query.frame, replay), type(tried))
        return _Query(query.frame, replay)._narrowed()._lazy(tried, rows)

    def _narrowed(self) -> "_Query":
        """Without the columns that no call can reach, so that they are not read."""
        replay = self.replay
        last = replay.steps[-1]
        pairs = last.name == "agg" and all(map(_is_pair, last.arguments.values()))
        picks = pairs or any(step.name == "__getitem__" for step in replay.steps)
        if replay.columns is None or not picks:
            return self
        named = {n for step in replay.steps for n in _names_in(list(step.arguments.values()))}
        columns = [name for name in replay.columns if name in named]
        dropped = [name for name in replay.columns if name not in named]
        kept = [name for name in self.frame.columns if name not in dropped]
        return _Query(self.frame[kept], dataclasses.replace(replay, columns=columns))

    def _lazy(self, tried: Labelled, rows: pd.DataFrame) -> Labelled:
        frame, replay, fields = self.frame, self.replay, fields_of(tried)
        grouped = replay.steps[0].name in ("groupby", "resample")
        if grouped and (merged := dask_merging.merged(frame, replay, tried, rows)) is not None:
            return merged

        def make(field: str | None, sample: Labelled) -> Labelled:
            meta = sample.iloc[:0]
            if grouped and not sample.index.equals(rows.index):
                return dask_groups.for_each_group(replay, field, meta, frame)
            build = dask_groups.for_each_row if grouped else dask_windows.windows
            return beside(frame, partial(build, replay, field, meta), meta)

        if fields is None:
            return make(None, tried)
        return type(tried)(**{name: make(name, own) for name, own in fields.items()})


def defer(function: Function, given: Mapping[str, object]) -> Labelled:
    x, step = split(function, given)
    several = isinstance(step.arguments.get("window"), tuple | list | Mapping)
    if several or step.arguments["axis"] not in (0, "index"):
        raise ValueError(
            "the groups and windows of a dask frame lie along its rows; for another axis use "
            "map_partitions, or .to_dask_array(lengths=True)"
        )
    if x.ndim == 1:
        x = x.to_series() if isinstance(x, dd.Index) else x
        return _Query(x.to_frame(hidden("values")), Replay(None, x.name)).then(step)
    return _Query(x, Replay(list(x.columns))).then(step)
