"""The slices that an object keeps one statistic for, such as the columns of a table."""

import zlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .._containers.box import Box
from .._core import checks
from .._core.checks import brief
from .stored import require

Mark = tuple[str | None, int | None]  # A dimension's name, and a checksum of its labels.


def _mark(box: Box, axis: int) -> Mark:
    labels = box.labels_along(axis)
    checksum = None if labels is None else zlib.crc32("\0".join(map(str, labels)).encode())
    return box.dimension_name(axis), checksum


class Features(NamedTuple):
    shape: tuple[int, ...] = ()
    names: list[Any] | None = None  # As text or integers, to check later input by.
    in_pandas: bool = False
    marks: tuple[Mark, ...] = ()  # One for each axis of ``shape``.
    columns: Any = None  # The pandas index that ``names`` stands for.

    @classmethod
    def of(cls, box: Box, axes: tuple[int, ...]) -> "Features":
        kept = [axis for axis in range(len(box.data.shape)) if axis not in axes]
        shape, marks = tuple(box.data.shape[a] for a in kept), tuple(_mark(box, a) for a in kept)
        names = box.column_names if axes == (0,) else None
        if names is None:
            return cls(shape, marks=marks)
        plain = [name if type(name) in (str, int) else str(name) for name in names]
        return cls(shape, plain, bool(box.indexes), marks, box.indexes[1] if box.indexes else None)

    @classmethod
    def restore(cls, state: Mapping[str, Any]) -> "Features":
        shape = tuple(checks.integer("shape", size, 0) for size in state["shape"])
        names, columns = state["names"], None
        require(
            names is None or (type(names) is list and shape == (len(names),)),
            "names must match shape",
        )
        marks = tuple((dimension, checksum) for dimension, checksum in state["marks"])
        require(len(marks) == len(shape), "marks must match shape")
        if "columns" in state:
            from .labels import decode_index

            columns = decode_index(state["columns"])
            require(shape == (len(columns),), "columns must match shape")
        return cls(shape, names, checks.flag("in_pandas", state["in_pandas"]), marks, columns)

    def state(self) -> dict[str, Any]:
        state: dict[str, Any] = {
            "shape": list(self.shape),
            "names": self.names and list(self.names),
            "in_pandas": self.in_pandas,
            "marks": list(map(list, self.marks)),
        }
        columns = self.columns
        if columns is not None and (list(columns) != self.names or columns.names != [None]):
            from .labels import encode_index

            state["columns"] = encode_index(columns)
        return state

    def check(self, other: "Features") -> None:
        if other.shape != self.shape:
            raise ValueError(
                f"the columns must have shape {self.shape}, as before; got shape {other.shape} "
                "(shape () is one pooled sample)"
            )
        if None not in (self.names, other.names) and other.names != self.names:
            raise ValueError(
                f"the columns must be {brief(self.names)}, as before; got {brief(other.names)}"
            )
        for own, theirs in zip(sum(self.marks, ()), sum(other.marks, ()), strict=True):
            if None not in (own, theirs) and own != theirs:
                raise ValueError(
                    "the columns must have the same dimensions and labels, in the same order, as "
                    "before; align them first, or pass .to_numpy() to match by position"
                )

    def label(self, flat: np.ndarray) -> Any:
        if self.in_pandas:
            import pandas as pd

            return pd.Series(flat.copy(), self.names if self.columns is None else self.columns)
        return flat.reshape(self.shape).copy()[()]
