"""xarray Datasets, which are taken variable by variable."""

from collections.abc import Hashable, Sequence
from typing import NoReturn

import xarray as xr

from ..._core.checks import brief
from ..box import FIRST_AXIS, Box, Parts
from .xarray import XarrayBox


class DatasetBox(XarrayBox):
    def read(self) -> NoReturn:
        raise TypeError(f"{self.name} must be a DataArray here; got a Dataset: pick a variable")

    read_measured = as_groups = as_times = as_clock = read

    @property
    def extent(self) -> tuple[int, ...]:
        return tuple(self.source.sizes.values())

    shape = extent

    def holds_times(self) -> bool:
        return False

    @property
    def quantity(self) -> None:
        return None

    def axes(self, axis: object) -> tuple[int, ...]:
        given = axis if isinstance(axis, tuple | list) else (axis,)
        if axis is FIRST_AXIS:
            firsts = {variable.dims[0] for variable in self.source.values() if variable.ndim}
            if len(firsts) == 1:
                return super().axes(firsts.pop())
        if axis is not None and not all(isinstance(one, str) for one in given):
            raise TypeError(f"axis must name dimensions of the Dataset, {self.dims}; got {axis!r}")
        return super().axes(axis)

    @property
    def member_names(self) -> list[Hashable]:
        return list(self.source.data_vars)

    def member(self, name: Hashable) -> Box:
        if name not in self.source.data_vars:
            known = brief(list(self.source.data_vars))
            raise ValueError(f"{self.name} has no variable {brief(name)}; it has {known}")
        return XarrayBox(self.source[name], f"variable {name!r}")

    def members(self, names: Sequence[Hashable]) -> Box:
        return DatasetBox(self.source[[self.member(name).source.name for name in names]], self.name)

    def without(self, names: Sequence[Hashable]) -> Box:
        keys = [name for name in names if name in self.source.data_vars]
        return DatasetBox(self.source.set_coords(keys), self.name)

    def divides(self, axes: tuple[int, ...]) -> bool:
        return True

    def axes_in(self, member: Box, axes: tuple[int, ...]) -> tuple[int, ...]:
        names = {self.dims[axis] for axis in axes}
        return tuple(axis for axis, name in enumerate(member.source.dims) if name in names)

    def parts(self, axes: tuple[int, ...]) -> Parts:
        """Text is left out, as in xarray."""
        numeric = [name for name, own in self.source.items() if own.dtype.kind in "biufcMm"]
        members = {name: self.member(name) for name in numeric}
        found = {name: (box, self.axes_in(box, axes)) for name, box in members.items()}
        found = {name: (box, own) for name, (box, own) in found.items() if own}
        if not found:
            along = sorted(str(self.dims[axis]) for axis in axes)
            raise ValueError(f"{self.name} has no numeric variable along {along}")
        return found

    def share_of(self, companion: object, part: Hashable) -> object:
        if not isinstance(companion, xr.Dataset):
            return companion
        return DatasetBox(companion, "a companion argument").member(part).source
