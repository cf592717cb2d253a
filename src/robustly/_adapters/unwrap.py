"""Finds the box for a container, without importing a library that it did not come from."""

import datetime
import functools
import importlib
from typing import Any

import numpy as np

from .._engine.data import Array
from .._engine.streams import MappedFile
from .box import Box
from .chunks import Chunks, ChunksBox, MappedBox
from .nested import NestedBox, holds_containers

_LIBRARIES = ("pandas", "polars", "pyarrow", "xarray", "dask")


@functools.cache
def _box_class(kind: type) -> type[Box]:
    if issubclass(kind, datetime.date | datetime.timedelta):  # pandas has its own.
        return Box
    for base in kind.__mro__:
        library = base.__module__.partition(".")[0]
        if library in _LIBRARIES and base.__name__ != "CFTimeIndex":  # That is a pandas index.
            name = "dataset" if (library, base.__name__) == ("xarray", "Dataset") else library
            module = importlib.import_module(f"{__package__}.{name}")
            return getattr(module, f"{name.capitalize()}Box")
    return Box


def bare_values(x: Any, several: bool) -> np.ndarray | None:
    """The values of a container that has no nulls, and no labels for ``several`` or one result."""
    kind: type = type(x)
    return _box_class(kind).bare_values(x, several)


def unwrap(x: Any, name: str = "x") -> Box:
    if type(x) is np.ndarray:
        box = Box(x, name)
        if x.dtype.char in "df":  # The commonest input, where each line shows in a small call.
            box._data, box.is_open = Array(x), True
        return box
    if isinstance(x, Box):
        return x
    if isinstance(x, Chunks):
        return ChunksBox(x, name, unwrap)
    if holds_containers(x):
        return NestedBox(x, name, unwrap)
    kind: type = type(x)
    return MappedBox(x, name) if MappedFile.suits(x) else _box_class(kind)(x, name)


def floats_of(x: Any, name: str, unit: str | None = None) -> np.ndarray:
    """Any container as float64 in memory, with NaN for what is masked or null."""
    return unwrap(x, name).in_unit(unit).in_memory().as_floats()
