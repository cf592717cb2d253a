"""What stateful objects are fed: single values, and batches cut from any iterable."""

import zlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from .._engine import checks
from .._engine.diagnostics import refuse_nan
from .._engine.gate import admit
from .._engine.sources import pieces
from .._engine.stored import require
from .box import Box
from .chunks import Chunks
from .unwrap import unwrap

_BATCH = 1 << 16


def one_value(value: Any) -> float | None:
    """A number as a float; None if it is masked or null."""
    if isinstance(value, float) or (type(value) is int and value.bit_length() < 1024):
        return float(value)
    values, masks = admit(value, "value")
    if values.ndim:
        raise TypeError(f"value must be one number; got shape {values.shape}: use update_many")
    return None if masks and masks[0].flags else float(values)


def _batched(items: Iterable[Any]) -> Iterator[Any]:
    numbers: list[Any] = []
    for item in items:
        is_array = not isinstance(item, float | int) and np.ndim(item) > 0
        if numbers and (is_array or len(numbers) == _BATCH):
            yield numbers
            numbers = []
        if is_array:
            yield item
        else:
            numbers.append(item)
    if numbers:
        yield numbers


def batches(values: Any, name: str = "values") -> Iterator[Box]:
    """One box for a container; for other iterables, one for each array or run of numbers."""
    whole = hasattr(values, "__array__") or hasattr(values, "schema")
    if whole or isinstance(values, list | tuple | range | str | bytes | Mapping):
        yield unwrap(values, name)
    elif isinstance(values, Iterable):
        for batch in values if isinstance(values, Chunks) else _batched(values):
            yield unwrap(batch, name)
    else:
        raise TypeError(f"{name} must be an array or an iterable; got {values!r}: use update")


def flat_batches(values: Any) -> Iterator[np.ndarray]:
    """Arrays of bounded size, masked where null, that hold the values in no certain order."""
    for box in batches(values):
        lazy = getattr(box.data, "array", None)
        for block in [box] if lazy is None else map(unwrap, lazy.blocks.ravel()):
            yield from pieces(block.data.in_memory().as_masked())


def present_values(batch: np.ndarray, nan_policy: str) -> tuple[np.ndarray, int]:
    """The float64 values of a batch, and how many NaNs it has that must propagate."""
    values = np.require(np.ma.compressed(batch), np.float64, ["C", "A"])
    if not (values.size and np.isnan(values.max())):
        return values, 0
    if nan_policy == "raise":
        refuse_nan("values")
    kept = values[values == values]
    return kept, (len(values) - len(kept)) * (nan_policy == "propagate")


Mark = tuple[str | None, int | None]  # A dimension's name, and a checksum of its labels.


def _mark(box: Box, axis: int) -> Mark:
    labels = box.labels_along(axis)
    checksum = None if labels is None else zlib.crc32("\0".join(map(str, labels)).encode())
    return box.dimension_name(axis), checksum


class Slots(NamedTuple):
    """The slices that an object keeps one statistic for, such as the columns of a table."""

    shape: tuple[int, ...] = ()
    names: list[Any] | None = None
    in_pandas: bool = False
    marks: tuple[Mark, ...] = ()  # One for each axis of ``shape``.

    @classmethod
    def of(cls, box: Box, axes: tuple[int, ...]) -> "Slots":
        kept = [axis for axis in range(len(box.data.shape)) if axis not in axes]
        shape, marks = tuple(box.data.shape[a] for a in kept), tuple(_mark(box, a) for a in kept)
        names = box.column_names if axes == (0,) else None
        if names is None:
            return cls(shape, marks=marks)
        plain = [name if type(name) in (str, int) else str(name) for name in names]
        return cls(shape, plain, bool(box.indexes), marks)

    @classmethod
    def restore(cls, state: Mapping[str, Any]) -> "Slots":
        shape, names = (
            tuple(checks.integer("shape", size, 0) for size in state["shape"]),
            state["names"],
        )
        require(
            names is None or (type(names) is list and shape == (len(names),)),
            "names must match shape",
        )
        marks = tuple((dimension, checksum) for dimension, checksum in state["marks"])
        require(len(marks) == len(shape), "marks must match shape")
        return cls(shape, names, checks.flag("in_pandas", state["in_pandas"]), marks)

    def state(self) -> dict[str, Any]:
        return {
            **self._asdict(),
            "shape": list(self.shape),
            "names": self.names and list(self.names),
            "marks": list(map(list, self.marks)),
        }

    def check(self, other: "Slots") -> None:
        if other.shape != self.shape:
            raise ValueError(
                f"the columns must have shape {self.shape}, as before; got shape {other.shape} "
                "(shape () is one pooled sample)"
            )
        if None not in (self.names, other.names) and other.names != self.names:
            raise ValueError(f"the columns must be {self.names}, as before; got {other.names}")
        for own, theirs in zip(sum(self.marks, ()), sum(other.marks, ()), strict=True):
            if None not in (own, theirs) and own != theirs:
                raise ValueError(
                    "the columns must have the same dimensions and labels, in the same order, as "
                    "before; align them first, or pass .to_numpy() to match by position"
                )

    def label(self, flat: np.ndarray) -> Any:
        if self.in_pandas:
            from .pandas import series

            return series(flat.copy(), self.names)
        return flat.reshape(self.shape).copy()[()]
