"""Results as xarray DataArrays and Datasets."""

import dataclasses
import functools
from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import xarray as xr

from ..._core.kinds import LOCATION, SPREAD, TOTAL, Kind
from ..._core.labels.bins import Instants
from ..._core.labels.groups import Combinations
from ..._core.types import Keys, Labelled, Plane
from ..labeller import Labeller
from .pandas_labeller import index_of


@functools.cache
def _keeps_by_default() -> bool:
    return bool(xr.DataArray([0.0], attrs={"kept": True}).mean().attrs)


def kept_attrs(source: xr.DataArray | xr.Dataset) -> dict[Hashable, object]:
    option = xr.get_options()["keep_attrs"]
    keeps = source.attrs and (_keeps_by_default() if option == "default" else option)
    return dict(source.attrs) if keeps else {}


@dataclasses.dataclass(frozen=True, eq=False)
class XarrayLabeller(Labeller):
    source: xr.DataArray | xr.Dataset

    has_attributes = True

    @property
    def dims(self) -> tuple[Hashable, ...]:
        return tuple(self.source.dims)

    def _labelled(
        self,
        result: Plane,
        dims: list[Hashable],
        lost: Sequence[int],
        q: np.ndarray | None,
        **added: Keys,
    ) -> Labelled:
        gone, own = {self.dims[axis] for axis in lost}, self.source.coords
        coords = {name: own[name] for name, c in own.variables.items() if gone.isdisjoint(c.dims)}
        if q is not None:
            leading = ["quantile"] if q.ndim == 1 else [f"quantile_{i}" for i in range(q.ndim)]
            dims, coords["quantile"] = leading + dims, (leading, q)
        labelled = xr.DataArray(result, coords | added, dims)
        labelled.name = self.source.name
        return labelled

    def reduced(
        self, result: Plane, axes: tuple[int, ...], keepdims: bool, q: np.ndarray | None
    ) -> Labelled:
        dims = [dim for axis, dim in enumerate(self.dims) if keepdims or axis not in axes]
        return self._labelled(result, dims, axes, q)

    def grouped(
        self, result: Plane, axis: int, keys: Keys, key_name: Hashable, q: np.ndarray | None
    ) -> Labelled:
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

    def same_shape(
        self, result: Plane, q: np.ndarray | None = None, keep_missing: bool = False
    ) -> Labelled:
        return self._labelled(result, list(self.dims), (), q)

    def pairwise(self, result: Plane, axis: int) -> Labelled:
        """Dimensions must differ in name, so the second ends in "_other"."""
        dim = self.dims[axis]
        other, index = f"{dim}_other", self.source.indexes.get(dim)
        added = {} if index is None else {other: (other, index.to_flat_index().array)}
        return self._labelled(result, [dim, other], [1 - axis], None, **added)

    def coarsened(self, sides: Mapping[int, int]) -> Labeller:
        """Numbers and times label a block by their mean, as in xarray's ``coarsen``."""
        by_name = {self.dims[axis]: side for axis, side in sides.items()}
        means = {
            name: coordinate.variable.to_base_variable().coarsen(spanned, "mean", boundary="pad")
            for name, coordinate in self.source.coords.items()
            if (
                spanned := {dim: by_name[dim] for dim in coordinate.dims if by_name.get(dim, 1) > 1}
            )
            and isinstance(coordinate.dtype, np.dtype)
            and coordinate.dtype.kind in "iufMm"
        }
        firsts = {dim: slice(None, None, side) for dim, side in by_name.items()}
        return type(self)(self.source.isel(firsts).assign_coords(means))

    def table_of(self, results: Mapping[str, Labelled], keys: Mapping[str, Labelled]) -> Labelled:
        return xr.Dataset(results)

    def records(self, columns: Mapping[str, Labelled], dimension: str) -> Labelled:
        return xr.Dataset({name: (dimension, column) for name, column in columns.items()})

    def dressed(self, labelled: Labelled, kind: Kind) -> Labelled:
        zone = getattr(self.source.dtype, "tz", None)
        if kind is LOCATION and zone is not None and labelled.ndim == 1:
            zoned = index_of(labelled.values).tz_localize("UTC").tz_convert(zone)
            labelled = labelled.copy(data=zoned.array)
        labelled.attrs = kept_attrs(self.source)
        if kind not in (LOCATION, SPREAD, TOTAL):
            labelled.attrs.pop("units", None)
        return labelled

    def thinned(self, axis: int, step: int) -> Labeller:
        return type(self)(self.source.isel({self.dims[axis]: slice(None, None, step)}))

    def joined(self, results: Mapping[Hashable, Labelled], axes: tuple[int, ...]) -> xr.Dataset:
        passing = self.source.drop_dims([self.dims[axis] for axis in axes])
        variables = {**passing.data_vars, **results}
        ordered = {name: variables[name] for name in self.source.data_vars if name in variables}
        return xr.Dataset(ordered, passing.coords, kept_attrs(self.source))
