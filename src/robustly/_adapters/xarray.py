"""xarray DataArrays, held in memory or by dask."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from .._engine.checks import brief
from .._engine.data import Data
from .._engine.groups import Grouping
from .box import FIRST_AXIS, Box, given_name
from .unwrap import unwrap


class XarrayBox(Box):
    def __init__(self, source: Any, name: str) -> None:
        if isinstance(source, xr.Variable):
            source = xr.DataArray(source)
        if not isinstance(source, xr.DataArray):
            raise TypeError(
                f"{name} must be a DataArray; got a {type(source).__name__}: "
                "pick a variable, or use its .map"
            )
        super().__init__(source, name)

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
        return self.one_axis(named if axis is FIRST_AXIS and named in self.source.dims else axis)

    @property
    def indexes(self) -> Sequence[Any]:
        return [self.source.indexes.get(dim) for dim in self.source.dims]

    def dimension_name(self, axis: int) -> str | None:
        return str(self.source.dims[axis]) if axis < self.source.ndim else None

    def _axis_number(self, dim: Any, name: str = "axis") -> int:
        if dim not in self.source.dims:
            raise ValueError(f"{name} must use the dimensions {self.source.dims}; got {brief(dim)}")
        return self.source.dims.index(dim)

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
        gone = {self.source.dims[axis] for axis in lost}
        coords = {name: c for name, c in self.source.coords.items() if not gone & set(c.dims)}
        if q is not None:
            leading = ["quantile"] if q.ndim == 1 else [f"quantile_{i}" for i in range(q.ndim)]
            dims, coords["quantile"] = leading + dims, (leading, q)
        labelled = xr.DataArray(result, coords | added, dims)
        labelled.name = self.source.name
        return labelled

    def reduced(self, result: Any, axes: tuple[int, ...], keepdims: bool, q: Any) -> Any:
        dims = [dim for axis, dim in enumerate(self.source.dims) if keepdims or axis not in axes]
        return self._labelled(result, dims, axes, q)

    def grouped(self, result: Any, axis: int, keys: Any, key_name: Any, q: Any) -> Any:
        dims, has_zone = list(self.source.dims), getattr(keys, "tz", None) is not None
        dims[axis] = "group" if key_name is None else str(key_name)
        return self._labelled(
            result, dims, [axis], q, **{dims[axis]: keys if has_zone else np.asarray(keys)}
        )

    def same_shape(self, result: Any, q: Any = None, keep_missing: bool = False) -> Any:
        return self._labelled(result, list(self.source.dims), (), q)
