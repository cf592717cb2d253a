"""Arguments that go with the data, point for point or slice for slice."""

from typing import Any

import numpy as np

from .._core import checks
from .._core.drivers.binding import PER_SLICE_AT
from .._core.statistic import PerSlice, Statistic
from .box import ArrayBox, Box
from .units import unit_of
from .unwrap import unwrap


def lined_up_with(box: Box, other: Box, array: Any, along: tuple[int, ...] | None) -> Any:
    """``array``, the contents of ``other``, with its axes where the data has them."""
    shape = box.data.shape
    error = ValueError(
        f"{other.name} has shape {array.shape}, which does not fit x of shape {shape}"
    )
    if array.ndim > len(shape):
        raise error
    targets = list(box.axes_of(other, along))
    for own, target in enumerate(targets):
        box.check_index(target, other, own)
        if array.shape[own] not in (1, shape[target]):
            raise error
    ordered = array.transpose(np.argsort(targets).tolist())
    return ordered[tuple(slice(None) if axis in targets else None for axis in range(len(shape)))]


def read_where(box: Box, where: object) -> Any:
    other = unwrap(where, "where")
    flags = getattr(other.data, "array", None)
    if flags is None or not hasattr(box.data, "array"):  # Only lazy data keeps it lazy.
        flags = np.ma.filled(other.data.in_memory().as_masked(), False)
    if flags.dtype != bool and flags.size:
        raise TypeError(f"where must be boolean; got dtype {flags.dtype}")
    return lined_up_with(box, other, flags.astype(bool, copy=False), None)


def read_raw_weights(box: Box) -> np.ndarray:
    array = box.data.in_memory()
    _, (values, *hiding) = array.held()
    return array.as_floats() if hiding else values


def read_weights(box: Box, weights: object, axes: tuple[int, ...]) -> np.ndarray:
    """In the shape of the data. Their values are checked by the kernels, as they are read."""
    other, shape = unwrap(weights, "weights"), box.data.shape
    values = read_raw_weights(other).view()  # Its own shape, which the caller could set.
    if type(other) in (Box, ArrayBox) and values.shape == shape and len(axes) in (1, len(shape)):
        return values
    lined_up = lined_up_with(box, other, values, axes)
    named = type(other) is type(box) and hasattr(weights, "dims")
    fits = values.ndim in (len(shape), len(axes)) and all(
        lined_up.shape[a] == shape[a] for a in axes
    )
    if not (fits or named):
        raise ValueError(
            f"weights must have the shape of x, {shape}, or of the axes reduced; "
            f"got shape {values.shape}"
        )
    return np.broadcast_to(lined_up, shape)


def with_own_argument(
    box: Box, statistic: Statistic, axes: tuple[int, ...] | None, scope: str
) -> Statistic:
    """Count a centre or a scale as the data is. Only slices along ``axes`` may have one each."""
    given, number = statistic.given, statistic.params[PER_SLICE_AT]
    if given is None and number == number and (box.measure is not None or box.is_measured_late):
        given = PerSlice(statistic.estimator.parameters[0].name, number)
    if given is None:
        return statistic
    if axes is None and np.ndim(given.values):
        raise TypeError(f"{given.name} must be one number in {scope}; got an array")
    return _per_slice(box, statistic, given, axes or ())


def spread_in_unit(box: Box, spread: object, name: str) -> float:
    is_time = box.measure is not None and box.measure.is_time
    if unit_of(spread) is not None or (
        is_time and not (type(spread) in (int, float) and not spread)
    ):
        spread = box.in_own_unit(unwrap(spread, name), spread=True).in_memory().as_floats()
    return checks.non_negative(name, spread)


def _per_slice(
    box: Box, statistic: Statistic, argument: PerSlice, axes: tuple[int, ...]
) -> Statistic:
    """Shape an argument that has a value for each slice as the result will be."""
    name, given = argument
    other, shape = unwrap(given, name), box.data.shape
    kept = tuple(axis for axis in range(len(shape)) if axis not in axes)
    values = box.in_own_unit(other, spread=name == "scale").in_memory().as_floats()
    full = [1 if axis in axes else size for axis, size in enumerate(shape)]
    if values.ndim == 0:
        return statistic.with_number(values)
    if values.ndim < len(kept) and not other.indexes:
        return _per_slice(box, statistic, PerSlice(name, values[None]), axes)
    lined_up = lined_up_with(box, other, values, kept)
    if any(lined_up.shape[axis] != 1 for axis in axes):
        raise ValueError(
            f"{name} must be a number, or one for each slice; got shape {values.shape}"
        )
    values = np.broadcast_to(lined_up, full).squeeze(axes)
    if not kept:
        return statistic.with_number(values)
    return statistic.but(given=PerSlice(name, values))
