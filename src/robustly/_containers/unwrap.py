"""Finds the box for a container, without importing a library that it did not come from."""

import datetime
import functools
import importlib
import typing
from collections.abc import Callable, Sequence

import numpy as np

from .._core.data.gate import PLAIN_DTYPES
from .._core.types import Container
from .._passes.streams import MappedFile
from .box import ArrayBox, Box
from .chunks import Chunks, ChunksBox, MappedBox
from .measures import starts_large
from .nested import NestedBox, holds_containers

_ARRAY: typing.Final = np.ndarray
_LIBRARIES = ("pandas", "polars", "pyarrow", "xarray", "dask")


@functools.cache
def _box_class(kind: type) -> type[Box] | None:
    """None if it is of no library that has a box."""
    if issubclass(kind, datetime.date | datetime.timedelta):  # pandas has its own.
        return None
    for base in kind.__mro__:
        if base.__module__.startswith("scipy.sparse.") and hasattr(kind, "tocoo"):
            return importlib.import_module("robustly._sparse.box").SparseBox
        library = base.__module__.partition(".")[0]
        if library in _LIBRARIES and base.__name__ != "CFTimeIndex":  # That is a pandas index.
            name = "dataset" if (library, base.__name__) == ("xarray", "Dataset") else library
            module = importlib.import_module(f"{__package__}.libraries.{name}")
            return getattr(module, f"{name.capitalize()}Box")
    return None


def is_plain(x: np.ndarray) -> bool:
    """Whether it holds numbers that need no origin."""
    code = x.dtype.char
    return code in PLAIN_DTYPES and not (code in "lLqQ" and starts_large(x))


@functools.cache
def bare_reader(kind: type) -> Callable[[Container, bool], np.ndarray | None] | None:
    """`Box.bare_values` for a kind of container, unless it is a table."""
    return None if hasattr(kind, "columns") else (_box_class(kind) or Box).bare_values


def unwrap(x: Container, name: str = "x") -> Box:
    if type(x) is _ARRAY:
        return ArrayBox(x, name) if x.dtype.char in "df" or is_plain(x) else Box(x, name)
    kind: type = type(x)
    if library := _box_class(kind):
        return library(x, name)
    if isinstance(x, Box):
        return x
    if isinstance(x, Chunks):
        return ChunksBox(x, name, unwrap)
    if isinstance(x, list):  # It is read once, so a stored scope must not follow it either.
        x = (
            [row[:] if type(row) is list else row for row in x]
            if x and type(x[0]) is list
            else x[:]
        )
    if holds_containers(x):
        return NestedBox(typing.cast(Sequence[object], x), name, unwrap)
    return MappedBox(x, name) if MappedFile.suits(x) else Box(x, name)


def floats_of(x: Container, name: str, unit: str | None = None) -> np.ndarray:
    """Any container as float64 in memory, with NaN for what is masked or null."""
    return unwrap(x, name).in_unit(unit).in_memory().as_floats()
