"""xarray DataArrays, held in memory or by dask."""

import datetime
import functools
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from .._engine.bins import Instants
from .._engine.checks import brief
from .._engine.data import Data
from .._engine.groups import Combinations, Grouping
from .._engine.kinds import LOCATION, SPREAD, TOTAL, Kind
from .box import FIRST_AXIS, Box, given_name
from .measures import Measure
from .pandas import index_of
from .unwrap import unwrap


@functools.cache
def _keeps_by_default() -> bool:
    return bool(xr.DataArray([0.0], attrs={"kept": True}).mean().attrs)


def kept_attrs(source: Any) -> dict[Any, Any]:
    option = xr.get_options()["keep_attrs"]
    keeps = source.attrs and (_keeps_by_default() if option == "default" else option)
    return dict(source.attrs) if keeps else {}


class XarrayBox(Box):
    groups_lazily = True

    def __init__(self, source: Any, name: str) -> None:
        if isinstance(source, xr.Variable):
            source = xr.DataArray(source)
        if not isinstance(source, xr.DataArray | xr.Dataset):
            raise TypeError(
                f"{name} must be a DataArray or a Dataset; got a {type(source).__name__}"
            )
        super().__init__(source, name)

    @property
    def dims(self) -> tuple[Hashable, ...]:
        return tuple(self.source.dims)

    def holds_times(self) -> bool:
        return self.source.dtype.kind in "Mm"

    @property
    def time_zone(self) -> datetime.tzinfo | None:
        return getattr(self.source.dtype, "tz", None)

    def read_times(self) -> Any:
        return unwrap(self.source.data, self.name).read_times()

    def read_measured(self) -> tuple[Data, Measure | None]:
        return unwrap(self.source.data, self.name).read_measured()

    def as_clock(self) -> np.ndarray:
        return unwrap(self.source.data, self.name).as_clock()

    def named(self, name: Hashable) -> Any:
        try:
            return self.source[name] if isinstance(name, str) else self.source.coords[name]
        except (KeyError, AttributeError):
            known = list(getattr(self.source, "variables", self.source.coords))
            raise ValueError(
                f"{self.name} has no coordinate {brief(name)}; it has {brief(known)}"
            ) from None

    def every(self, axis: int, step: int) -> Any:
        return self.source.isel({self.dims[axis]: slice(None, None, step)})

    def coarsened(self, sides: Mapping[int, int]) -> Box:
        """Numbers and times label a block by their mean, as in xarray's ``coarsen``."""
        twin, by_name = super().coarsened(sides), {self.dims[a]: side for a, side in sides.items()}
        means = {
            name: coordinate.variable.to_base_variable().coarsen(spanned, "mean", boundary="pad")
            for name, coordinate in self.source.coords.items()
            if (
                spanned := {dim: by_name[dim] for dim in coordinate.dims if by_name.get(dim, 1) > 1}
            )
            and isinstance(coordinate.dtype, np.dtype)
            and coordinate.dtype.kind in "iufMm"
        }
        twin.source = twin.source.assign_coords(means)
        return twin

    def table_of(self, results: Mapping[str, Any], keys: Mapping[str, Any]) -> Any:
        return xr.Dataset(results)

    def dressed(self, labelled: Any, kind: Kind) -> Any:
        if kind is LOCATION and self.time_zone is not None and labelled.ndim == 1:
            zoned = index_of(labelled.values).tz_localize("UTC").tz_convert(self.time_zone)
            labelled = labelled.copy(data=zoned.array)
        labelled.attrs = kept_attrs(self.source)
        if kind not in (LOCATION, SPREAD, TOTAL):
            labelled.attrs.pop("units", None)
        return labelled

    def read(self) -> Data:
        return unwrap(self.source.data, self.name).data

    @property
    def quantity(self) -> Any:
        return self.source.data

    def as_groups(self) -> Grouping:
        return unwrap(self.source.data, self.name).as_groups()

    def as_times(self) -> np.ndarray:
        return unwrap(self.source.data, self.name).as_times()

    def axis_along(self, axis: Any, other: Box | None) -> int:
        named = given_name(other.dimension_name(0)) if other is not None else None
        return self.one_axis(named if axis is FIRST_AXIS and named in self.dims else axis)

    @property
    def indexes(self) -> Sequence[Any]:
        return [self.source.indexes.get(dim) for dim in self.dims]

    def dimension_name(self, axis: int) -> str | None:
        return str(self.dims[axis]) if axis < len(self.dims) else None

    def _axis_number(self, dim: Any, name: str = "axis") -> int:
        if dim not in self.dims:
            raise ValueError(f"{name} must use the dimensions {self.dims}; got {brief(dim)}")
        return self.dims.index(dim)

    def axes(self, axis: Any) -> tuple[int, ...]:
        given = axis if isinstance(axis, tuple | list) else (axis,)
        numbers = tuple(self._axis_number(one) if isinstance(one, str) else one for one in given)
        return super().axes(None if axis is None else numbers)

    def axes_of(self, other: Box, along: tuple[int, ...] | None) -> Sequence[int]:
        if isinstance(other, XarrayBox):
            return [self._axis_number(dim, other.name) for dim in other.source.dims]
        return super().axes_of(other, along)

    def _labelled(
        self, result: Any, dims: list[Any], lost: Sequence[int], q: Any, **added: Any
    ) -> Any:
        gone = {self.dims[axis] for axis in lost}
        coords = {name: c for name, c in self.source.coords.items() if not gone & set(c.dims)}
        if q is not None:
            leading = ["quantile"] if q.ndim == 1 else [f"quantile_{i}" for i in range(q.ndim)]
            dims, coords["quantile"] = leading + dims, (leading, q)
        labelled = xr.DataArray(result, coords | added, dims)
        labelled.name = self.source.name
        return labelled

    def reduced(self, result: Any, axes: tuple[int, ...], keepdims: bool, q: Any) -> Any:
        dims = [dim for axis, dim in enumerate(self.dims) if keepdims or axis not in axes]
        return self._labelled(result, dims, axes, q)

    def grouped(self, result: Any, axis: int, keys: Any, key_name: Any, q: Any) -> Any:
        dims = list(self.dims)
        dims[axis] = name = "group" if key_name is None else str(key_name)
        if isinstance(keys, Combinations):
            index = index_of(keys)
            index.names = [f"key_{i}" if own is None else own for i, own in enumerate(index.names)]
            levels = xr.Coordinates.from_pandas_multiindex(index, name)
            return self._labelled(result, dims, [axis], q).assign_coords(levels)
        as_index = isinstance(keys, Instants) or getattr(keys, "tz", None) is not None
        labels = index_of(keys, name) if as_index else np.asarray(keys)
        return self._labelled(result, dims, [axis], q, **{name: labels})

    def same_shape(self, result: Any, q: Any = None, keep_missing: bool = False) -> Any:
        return self._labelled(result, list(self.dims), (), q)
