"""xarray DataArrays, held in memory or by dask."""

import datetime
from collections.abc import Hashable, Sequence

import numpy as np
import xarray as xr

from ..._core.checks import brief
from ..._core.data.arrays import Data
from ..._core.labels.groups import Grouping
from ..._core.types import Keys
from ..._jit.threads import lazy
from ..box import FIRST_AXIS, Box, given_name
from ..measures import Measure
from ..unwrap import unwrap
from .xarray_labeller import XarrayLabeller


class XarrayBox(Box):
    groups_lazily = True

    def __init__(self, source: xr.DataArray | xr.Dataset, name: str) -> None:
        if isinstance(source, xr.Variable):
            source = xr.DataArray(source)
        if not isinstance(source, xr.DataArray | xr.Dataset):
            raise TypeError(
                f"{name} must be a DataArray or a Dataset; got a {type(source).__name__}"
            )
        super().__init__(source, name)

    @lazy
    def labeller(self) -> XarrayLabeller:
        return XarrayLabeller(self.source)

    @property
    def dims(self) -> tuple[Hashable, ...]:
        return tuple(self.source.dims)

    def holds_times(self) -> bool:
        return self.source.dtype.kind in "Mm"

    @property
    def time_zone(self) -> datetime.tzinfo | None:
        return getattr(self.source.dtype, "tz", None)

    def read_times(self) -> np.ndarray:
        return unwrap(self.source.data, self.name).read_times()

    def read_measured(self) -> tuple[Data, Measure | None]:
        return unwrap(self.source.data, self.name).read_measured()

    def as_clock(self) -> np.ndarray:
        return unwrap(self.source.data, self.name).as_clock()

    def named(self, name: Hashable) -> xr.DataArray:
        try:
            return self.source[name] if isinstance(name, str) else self.source.coords[name]
        except (KeyError, AttributeError):
            known = list(getattr(self.source, "variables", self.source.coords))
            raise ValueError(
                f"{self.name} has no coordinate {brief(name)}; it has {brief(known)}"
            ) from None

    def read(self) -> Data:
        return unwrap(self.source.data, self.name).data

    @property
    def quantity(self) -> object:
        return self.source.data

    def as_groups(self) -> Grouping:
        return unwrap(self.source.data, self.name).as_groups()

    def as_times(self) -> np.ndarray:
        return unwrap(self.source.data, self.name).as_times()

    def axis_along(self, axis: object, other: Box | None) -> int:
        named = given_name(other.dimension_name(0)) if other is not None else None
        return self.one_axis(named if axis is FIRST_AXIS and named in self.dims else axis)

    @lazy
    def indexes(self) -> Sequence[Keys]:
        return list(map(self.source.indexes.get, self.dims))

    def dimension_name(self, axis: int) -> str | None:
        return str(self.dims[axis]) if axis < len(self.dims) else None

    def _axis_number(self, dim: object, name: str = "axis") -> int:
        if dim not in self.dims:
            raise ValueError(f"{name} must use the dimensions {self.dims}; got {brief(dim)}")
        return self.dims.index(dim)

    def axes(self, axis: object) -> tuple[int, ...]:
        given = axis if isinstance(axis, tuple | list) else (axis,)
        numbers = tuple(self._axis_number(one) if isinstance(one, str) else one for one in given)
        return super().axes(None if axis is None else numbers)

    def axes_of(self, other: Box, along: tuple[int, ...] | None) -> Sequence[int]:
        if isinstance(other, XarrayBox):
            return [self._axis_number(dim, other.name) for dim in other.source.dims]
        return super().axes_of(other, along)
