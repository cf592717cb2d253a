"""Results as pandas Series and data frames."""

import contextlib
import dataclasses
import datetime
from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import pandas as pd

from ..._core.kinds import LOCATION, Kind
from ..._core.labels import groups
from ..._core.labels.bins import Instants
from ..._core.types import Keys, Labelled, Plane
from ..labeller import Labeller


def index_of(keys: Keys, name: Hashable = None) -> pd.Index:
    if isinstance(keys, groups.Combinations):
        levels = [index_of(level) for level in keys.levels]
        return pd.MultiIndex(levels, keys.codes, names=keys.names, verify_integrity=False)
    if not isinstance(keys, Instants):
        return pd.Index(keys, name=name)
    index = pd.Index(keys.values, name=name)
    index = index if keys.zone is None else index.tz_localize("UTC").tz_convert(keys.zone)
    with contextlib.suppress(ValueError, TypeError):  # It is not one of pandas' spellings.
        index.freq = keys.rule
    return index


def _checked_series(values: Plane, index: Keys, name: Hashable) -> pd.Series:
    return pd.Series(values, index, name=name, copy=False)


def _bare_series(values: np.ndarray, index: pd.Index, name: Hashable) -> pd.Series:
    """As pandas builds its own results. The constructor's checks take as long as a small call."""
    series = pd.Series._from_mgr(_Manager.from_array(values, index), [index])
    object.__setattr__(series, "_name", name)
    return series


try:  # These names are private, so a release that changes them must only cost time.
    _Manager = type(pd.Series([0.0])._mgr)
    _trial = np.zeros(1), pd.Index([1]), "name"
    _works = repr(_bare_series(*_trial) + 1) == repr(_checked_series(*_trial) + 1)
except (AttributeError, TypeError):
    _works = False
_series_of_numbers = _bare_series if _works else _checked_series


@dataclasses.dataclass(frozen=True, eq=False)
class PandasLabeller(Labeller):
    indexes: Sequence[pd.Index]  # One for each axis; none for an index or an extension array.
    name: Hashable = None
    zone: datetime.tzinfo | None = None  # Of dates that are data.

    def _labelled(self, result: Plane, indexes: list[Keys]) -> Labelled:
        ndim = len(indexes)
        if not self.indexes or ndim != getattr(result, "ndim", 0) or ndim not in (1, 2):
            return result
        if ndim == 2:
            return pd.DataFrame(result, *indexes, copy=False)
        (index,) = indexes
        plain = type(result) is np.ndarray and result.dtype.kind in "biuf" and index is not None
        fits = plain and len(result) == len(index)
        return (_series_of_numbers if fits else _checked_series)(result, index, self.name)

    def reduced(
        self, result: Plane, axes: tuple[int, ...], keepdims: bool, q: np.ndarray | None
    ) -> Labelled:
        kept = list(self.indexes)
        for axis in axes[::-1] if kept else ():
            kept[axis : axis + 1] = [None] * keepdims
        return self._labelled(result, kept if q is None else [pd.Index(q.ravel()), *kept])

    def _with_quantiles(self, result: Plane, indexes: list[Keys], q: np.ndarray | None) -> Labelled:
        if q is None or q.ndim > 1 or not indexes:
            return self._labelled(result, indexes)
        if len(indexes) == 1:
            return self._labelled(result, [pd.Index(q), *indexes])
        own = indexes[0]
        if isinstance(own, pd.MultiIndex):
            repeats = np.tile(np.arange(len(own)), len(q))
            levels = [own.get_level_values(i).take(repeats) for i in range(own.nlevels)]
            rows = pd.MultiIndex.from_arrays([q.repeat(len(own)), *levels])
        else:
            rows = pd.MultiIndex.from_product([q, own])
        return self._labelled(result.reshape(len(rows), len(indexes[1])), [rows, indexes[1]])

    def grouped(
        self, result: Plane, axis: int, keys: Keys, key_name: Hashable, q: np.ndarray | None
    ) -> Labelled:
        indexes = list(self.indexes)
        if indexes:
            indexes[axis] = index_of(keys, key_name)
        if q is None:
            return self._labelled(result, indexes)
        return self._with_quantiles(result, indexes, q)

    def same_shape(
        self, result: Plane, q: np.ndarray | None = None, keep_missing: bool = False
    ) -> Labelled:
        return self._with_quantiles(result, list(self.indexes), q)

    def square(self, result: np.ndarray) -> Labelled:
        return self._labelled(result, [self.indexes[1]] * 2)

    def pairwise(self, result: Plane, axis: int) -> Labelled:
        return self._labelled(result, [self.indexes[axis]] * 2)

    def matrix(
        self, values: np.ndarray, rows: Sequence[Hashable], columns: Sequence[Hashable]
    ) -> Labelled:
        return pd.DataFrame(values, list(rows), list(columns))

    def joined(self, results: Mapping[Hashable, Labelled], axes: tuple[int, ...]) -> Labelled:
        pieces = list(results.values())
        if isinstance(pieces[0], np.ndarray):
            return super().joined(results, axes)
        return pd.concat(pieces, axis=pieces[0].ndim - 1)

    def table_of(self, results: Mapping[str, Labelled], keys: Mapping[str, Labelled]) -> Labelled:
        return pd.DataFrame(results, copy=False)

    def thinned(self, axis: int, step: int) -> Labeller:
        indexes = [own[::step] if a == axis else own for a, own in enumerate(self.indexes)]
        return dataclasses.replace(self, indexes=indexes)

    def dressed(self, labelled: Labelled, kind: Kind) -> Labelled:
        if isinstance(labelled, np.datetime64 | np.timedelta64):
            return self.dressed(pd.Series([labelled]), kind).iloc[0]
        if self.zone is None or kind is not LOCATION or isinstance(labelled, np.ndarray):
            return labelled
        if isinstance(labelled, pd.DataFrame):
            return labelled.apply(self.dressed, kind=kind)
        return labelled.dt.tz_localize("UTC").dt.tz_convert(self.zone)

    def framing(self, keys: Sequence[str], by_column: bool) -> tuple[object, ...]:
        return "pandas", self.name

    @staticmethod
    def to_frame(name: Hashable, fields: Mapping[str, Labelled]) -> pd.DataFrame:
        first = next(iter(fields.values()))
        if not isinstance(first, pd.DataFrame):
            return pd.DataFrame(
                fields, index=None if np.ndim(first) else [0 if name is None else name]
            )
        tables = [
            pd.DataFrame({field: table.iloc[:, i] for field, table in fields.items()})
            for i in range(first.shape[1])
        ]
        return pd.concat(tables, axis=1, keys=first.columns)
