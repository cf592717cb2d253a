"""pandas Series, data frames, indexes and extension arrays."""

import datetime
import functools
import math
import operator
from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import pandas as pd

from ..._core import checks
from ..._core.data.arrays import Array, Data, table_of
from ..._core.data.gate import PLAIN_DTYPES, Mask, admit
from ..._core.labels import groups
from ..._core.types import Container, Keys, Labelled
from ..._jit.threads import lazy
from ..box import Box
from ..frames import FrameBox
from ..times import first_time
from .pandas_labeller import PandasLabeller

_COPIED_AT_ONCE = 1 << 15  # So few values are quicker copied than looked into.
_FEW_COLUMNS = 8  # pandas takes longer to make a frame than to hand over this many.
_AXIS_NAMES = {"index": 0, "rows": 0, "columns": 1}

_NULLABLE = pd.arrays.FloatingArray, pd.arrays.IntegerArray, pd.arrays.BooleanArray


def _read_column(column: pd.Series, name: str) -> Array:
    dtype = column.dtype
    if isinstance(dtype, np.dtype):
        values = column.to_numpy()
        return Array(values) if dtype.char in PLAIN_DTYPES else Array(*admit(values, name))
    if isinstance(dtype, pd.SparseDtype):
        return Array(*admit(np.asarray(column), name))
    if (
        not (pd.api.types.is_numeric_dtype(dtype) or pd.api.types.is_bool_dtype(dtype))
        or dtype == "category"
    ):
        raise TypeError(
            f"{name} must be numeric; got dtype {dtype}: "
            "leave it out, or convert it with .astype(float)"
        )
    if isinstance(dtype, pd.ArrowDtype):
        from .pyarrow import PyarrowBox

        return PyarrowBox(pd.array(column, copy=False).__arrow_array__(), name).data.in_memory()
    held = getattr(column, "array", column)
    if isinstance(held, _NULLABLE):  # No public call gives these without a copy.
        return Array(held._data, (Mask(held._mask, True),))
    nulls = np.asarray(column.isna())
    storage = np.float64 if dtype.kind == "O" else dtype.numpy_dtype
    if not nulls.any():
        return Array(column.to_numpy(dtype=storage))
    return Array(
        column.to_numpy(dtype=storage, na_value=np.dtype(storage).type(0)), (Mask(nulls, True),)
    )


def _sorted(keys: list[Keys]) -> Sequence[Hashable]:
    try:
        return sorted(keys)
    except TypeError:  # pandas has an order for some mixtures, such as numbers before text.
        return pd.factorize(np.fromiter(keys, object, len(keys)), sort=True)[1].tolist()


@functools.lru_cache(256)
def _are_alike(*dtypes: Hashable) -> bool:
    return len(dtypes) == 1 and isinstance(dtypes[0], np.dtype) and dtypes[0].kind in "biuf"


class PandasBox(FrameBox):
    def __init__(self, source: Labelled, name: str) -> None:
        self.source, self.name, self.library = source, name, PandasBox
        self.indexes = getattr(source, "axes", ())
        if isinstance(source, pd.DataFrame):
            self.default_axis, self.extent = 0, source.shape
        else:
            self.column_names, self.column_types = None, [getattr(source, "dtype", None)]
            self.extent = getattr(source, "shape", ())

    @lazy
    def column_names(self) -> list[Hashable] | None:
        return list(self.indexes[1])

    @lazy
    def column_types(self) -> Sequence[Labelled]:
        rows, columns = self.extent
        if columns > 1 and rows * columns <= _COPIED_AT_ONCE:  # ``dtypes`` takes longer than this.
            values = self.source.to_numpy()
            # Under copy-on-write, only the view of a frame's one block is read-only.
            if values.dtype.char in PLAIN_DTYPES and not values.flags.writeable:
                self.data = Array(values)
                return [values.dtype] * columns
        return self.source.dtypes.tolist()

    @lazy
    def labeller(self) -> PandasLabeller:
        name = self.source.name if len(self.indexes) == 1 else None
        timed = self.measure is not None and self.measure.is_time
        return PandasLabeller(self.indexes, name, self.time_zone if timed else None)

    @staticmethod
    def bare_values(source: Labelled, lone: bool) -> np.ndarray | None:
        bare = lone and type(source) is pd.Series and isinstance(source.dtype, np.dtype)
        return source.values if bare else None

    def axes(self, axis: object) -> tuple[int, ...]:
        if axis is None and self.default_axis is not None:
            return (self.default_axis,)
        given = _AXIS_NAMES.get(axis, axis) if isinstance(axis, str) else axis
        return checks.axes(given, len(self.extent))

    def divides(self, axes: tuple[int, ...]) -> bool:
        return len(self.indexes) == 2 and axes == (0,)

    def read(self) -> Data:
        source = self.source
        if len(self.indexes) < 2:
            return _read_column(source, self.name)
        # The first row tells, without copying the rest, whether the columns share one block.
        if _are_alike(*set(self.column_types)) and (
            math.prod(self.extent) <= _COPIED_AT_ONCE
            or np.may_share_memory(source.iloc[:1].to_numpy(), source.iloc[:, 0].to_numpy())
        ):
            values = source.to_numpy()
            return Array(values) if values.itemsize <= 8 else Array(*admit(values))
        columns = [_read_column(column, f"column {name!r}") for name, column in source.items()]
        return table_of(columns, len(source))

    def column_at(self, position: int) -> pd.Series:
        names = self.indexes[1]
        if names.is_unique and type(names) is pd.Index and names.dtype != bool:
            return self.source[self.column_names[position]]  # type: ignore[index]
        return self.source.iloc[:, position]

    def picked(self, positions: Sequence[int]) -> FrameBox:
        if not 0 < len(positions) <= _FEW_COLUMNS:
            return PandasBox(self.source.take(positions, axis=1), self.name)
        return _Picked(list(map(self.column_at, positions)), self, positions)

    def without(self, names: Sequence[Hashable]) -> Box:
        if len(self.indexes) < 2:
            return self
        if set(names).isdisjoint(self.column_names or ()):
            return PandasBox(self.source.copy(deep=False), self.name)
        return super().without(names)

    @lazy
    def columns(self) -> list[pd.Series]:  # type: ignore[override]
        return [column for _, column in self.source.items()]

    @staticmethod
    def is_time(column_type: object) -> bool:
        return getattr(column_type, "kind", None) in ("M", "m")

    @staticmethod
    def is_categorical(column: pd.Series) -> bool:
        if column.dtype == object:
            return any(isinstance(value, str) for value in column.dropna()[:1])
        if isinstance(column.dtype, pd.ArrowDtype):
            from .pyarrow import PyarrowBox

            return PyarrowBox.is_categorical(column.array.__arrow_array__())
        return isinstance(column.dtype, pd.CategoricalDtype | pd.StringDtype)

    def beside(self, values: np.ndarray, like: Labelled) -> Labelled:
        nullable = getattr(like.dtype, "na_value", None) is pd.NA
        return pd.arrays.FloatingArray(values, values != values) if nullable else values

    def with_columns(self, columns: Mapping[Hashable, Labelled]) -> FrameBox:
        bare = {name: getattr(column, "array", column) for name, column in columns.items()}
        return PandasBox(pd.DataFrame(bare, self.indexes[0]), self.name)

    def holds_times(self) -> bool:
        if len(self.indexes) < 2 and getattr(self.source, "dtype", None) == np.dtype("O"):
            return first_time(np.asarray(self.source)) is not None
        return super().holds_times()

    @property
    def time_zone(self) -> datetime.tzinfo | None:
        column = self.source if len(self.indexes) < 2 else self.column_at(0)
        if isinstance(column.dtype, pd.ArrowDtype) and column.dtype.kind == "M":
            return pd.DatetimeIndex(pd.array(column)[:0]).tz
        return getattr(column.dtype, "tz", None)

    def read_times(self) -> np.ndarray:
        times = super().read_times()
        nullable = isinstance(getattr(self.source, "dtype", None), pd.ArrowDtype)
        return np.ma.MaskedArray(times, np.isnat(times)) if nullable else times

    def named(self, name: Hashable) -> Labelled:
        if name not in (self.column_names or ()):
            for index in self.indexes:
                if name is not None and name in index.names:
                    return index.get_level_values(name)
        return super().named(name)

    def as_keys(self) -> Mapping[Hashable, Container] | None:
        if not isinstance(self.source, pd.MultiIndex):
            return super().as_keys()
        names = self.source.names
        distinct = len(set(names)) == len(names)
        return {
            name if distinct else groups.Unnamed(name): self.source.get_level_values(i)
            for i, name in enumerate(names)
        }

    def as_array(self) -> np.ndarray:
        dtype = getattr(self.source, "dtype", None)
        if isinstance(dtype, pd.ArrowDtype) and dtype.kind in "Mm":
            return np.asarray(
                self.source.astype(dtype.numpy_dtype)
                if getattr(dtype.pyarrow_dtype, "tz", None) is None
                else pd.DatetimeIndex(self.source).tz_convert(None)
            )
        if isinstance(dtype, pd.DatetimeTZDtype):
            return pd.DatetimeIndex(self.source).tz_convert(None).to_numpy()
        if isinstance(dtype, pd.PeriodDtype):
            return pd.PeriodIndex(self.source).to_timestamp().to_numpy()
        return np.asarray(self.source)

    def as_groups(self) -> groups.Grouping:
        dtype = self.column_types[0]
        if isinstance(dtype, np.dtype) and dtype.kind != "O":
            return groups.from_labels(self.source.to_numpy())
        if type(self.source) is pd.arrays.NumpyExtensionArray:  # pandas cannot sort its own.
            plain = self.source.to_numpy()
            return PandasBox(pd.Series(plain, dtype=plain.dtype), self.name).as_groups()
        if isinstance(dtype, np.dtype) or getattr(dtype, "storage", None) == "python":
            found = groups.from_objects(np.asarray(self.source, object), _sorted)
            return found.with_keys(pd.Index(found.keys, dtype, tupleize_cols=False))
        labels: Keys = getattr(self.source, "array", self.source)
        if isinstance(dtype, pd.CategoricalDtype):
            keys = pd.Categorical.from_codes(range(len(labels.categories)), dtype=dtype)
            return groups.from_codes(labels.codes, keys)
        if isinstance(dtype, pd.ArrowDtype) and (found_in_arrow := self._arrow_groups()):
            return found_in_arrow
        codes, distinct = labels.factorize()
        order = distinct.argsort()
        ranks = np.empty_like(order)
        ranks[order] = np.arange(len(order))
        return groups.from_ranks(codes, ranks, distinct.take(order))

    def _arrow_groups(self) -> groups.Grouping | None:
        """pandas cannot sort Arrow's views or dictionaries, or join those that hold a null."""
        from .pyarrow import UNVIEWED, PyarrowBox

        if (kind := self.source.dtype.pyarrow_dtype) in UNVIEWED:
            column = pd.array(self.source).__arrow_array__().cast(UNVIEWED[kind])
            return PandasBox(
                pd.Series(pd.arrays.ArrowExtensionArray(column)), self.name
            ).as_groups()
        if not hasattr(kind, "index_type"):
            return None
        return PyarrowBox(pd.array(self.source).__arrow_array__(), self.name).as_groups()


class _Picked(PandasBox):
    """A few columns of a frame, which become a frame again only if they must."""

    def __init__(self, columns: list[pd.Series], whole: PandasBox, at: Sequence[int]) -> None:
        (index, names), self.name, self.library = whole.indexes, whole.name, PandasBox
        self.columns, self.default_axis, self.extent = columns, 0, (len(index), len(at))
        self.column_names = list(map((whole.column_names or []).__getitem__, at))
        self.column_types = list(map(operator.attrgetter("dtype"), columns))
        self.indexes = [index, names.take(at)]

    @lazy
    def source(self) -> pd.DataFrame:
        arrays = dict(enumerate(column.array for column in self.columns))
        return pd.DataFrame(arrays, self.indexes[0]).set_axis(self.indexes[1], axis=1)

    def without(self, names: Sequence[Hashable]) -> Box:
        box = FrameBox.without(self, names)  # A frame would be a copy of them.
        box.indexes = [index.view() for index in box.indexes]  # Whose names can be set.
        return box

    def column_at(self, position: int) -> pd.Series:
        return self.columns[position]

    def read(self) -> Data:
        names = map("column {!r}".format, self.column_names or ())
        return table_of(list(map(_read_column, self.columns, names)), self.extent[0])
