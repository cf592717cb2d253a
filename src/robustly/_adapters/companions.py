"""Arguments that go with the data, point for point or slice for slice."""

from typing import Any

import numpy as np

from .._engine.statistic import Statistic
from .box import Box
from .unwrap import unwrap


def _lined_up(box: Box, other: Box, array: Any, along: tuple[int, ...] | None) -> Any:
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


def read_where(box: Box, where: Any) -> Any:
    other = unwrap(where, "where")
    flags = getattr(other.data, "array", None)
    if flags is None or not hasattr(box.data, "array"):  # Only lazy data keeps it lazy.
        flags = np.ma.filled(other.data.in_memory().as_masked(), False)
    if flags.dtype != bool and flags.size:
        raise TypeError(f"where must be boolean; got dtype {flags.dtype}")
    return _lined_up(box, other, flags.astype(bool, copy=False), None)


def checked_weights(box: Box) -> np.ndarray:
    array = box.data.in_memory()
    weights = array.as_floats() if array.masks else array.values
    if weights.size and not (weights.min() >= 0 and weights.max() <= 1e290):
        bad = weights[~((weights >= 0) & (weights <= 1e290))].flat[0]
        raise ValueError(
            f"{box.name} must be finite (up to 1e290), not negative and not missing; got {bad}"
        )
    return weights


def are_whole(weights: np.ndarray) -> bool:
    return weights.dtype.kind != "f" or bool((weights == np.floor(weights)).all())


def read_weights(box: Box, weights: Any, axes: tuple[int, ...], statistic: Statistic) -> np.ndarray:
    other, shape = unwrap(weights, "weights"), box.data.shape
    values = checked_weights(other)
    if statistic.fractional_weights_error and not are_whole(values):
        raise ValueError(statistic.fractional_weights_error)
    lined_up = _lined_up(box, other, values, axes)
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


def per_slice(box: Box, statistic: Statistic, axes: tuple[int, ...]) -> Statistic:
    """Shape an argument that has a value for each slice as the result will be."""
    name, given = statistic.given
    other, shape = unwrap(given, name), box.data.shape
    kept = tuple(axis for axis in range(len(shape)) if axis not in axes)
    values = other.data.in_memory().as_floats()
    full = [1 if axis in axes else size for axis, size in enumerate(shape)]
    if values.ndim < len(kept) and not other.indexes:
        return per_slice(box, statistic._replace(given=(name, values[None])), axes)
    lined_up = _lined_up(box, other, values, kept)
    if any(lined_up.shape[axis] != 1 for axis in axes):
        raise ValueError(
            f"{name} must be a number, or one for each slice; got shape {values.shape}"
        )
    values = np.broadcast_to(lined_up, full).squeeze(axes)
    if not kept:
        return statistic._replace(params=np.append(values, statistic.params[1:]), given=None)
    return statistic._replace(given=(name, values))
