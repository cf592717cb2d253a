"""Rows of observations for models: a matrix, and vectors that go with its rows."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from .._containers.box import Box
from .._containers.frames import FrameBox
from .._containers.unwrap import unwrap
from .._core import checks


def matrix_of(box: Box) -> np.ndarray:
    """Floats with a row for each observation; a vector is one column."""
    values = box.data.in_memory().as_floats().view()  # Whose shape the caller cannot set.
    if values.ndim not in (1, 2):
        raise ValueError(
            f"{box.name} must have a row for each observation; got shape {values.shape}"
        )
    box.axes(0)  # Rows that come apart must label their columns alike.
    return values[:, None] if values.ndim == 1 else values


def vector_beside(rows: Box, values: object, name: str) -> Box:
    box, count = unwrap(values, name), rows.data.shape[0]
    if box.data.shape not in ((count,), (count, 1)):
        raise ValueError(
            f"{name} must have shape ({count},), one value for each row of {rows.name}; "
            f"got shape {box.data.shape}"
        )
    rows.check_index(0, box)
    return box


def column_names(box: Box, axis: int = 1) -> list[Any] | None:
    labels = box.labels_along(axis) if axis < len(box.data.shape) else None
    return None if labels is None else list(labels)


def vector_name(box: Box) -> Hashable:
    return getattr(box.source, "name", None) if len(box.data.shape) == 1 else None


def narrowed(box: Box, wanted: list[Hashable]) -> Box:
    """A frame without its other columns, which are never read and so may hold anything."""
    given = box.column_names
    if not wanted or given is None:
        return box
    present, used = set(given), set(wanted)
    if missing := [name for name in wanted if name not in present]:
        raise ValueError(
            f"{box.name} lacks the columns {checks.brief(missing)}, which the fit used; "
            f"it has {checks.brief(given)}"
        )
    if present == used:
        return box
    if isinstance(box, FrameBox):
        return box.without([name for name in given if name not in used])
    return unwrap(box.source[[name for name in given if name in used]], box.name)


def column_label(box: Box, column: int) -> str:
    names = column_names(box)
    return f"column {names[column]!r}" if names else f"column {column}"


def rows_with_nulls(box: Box) -> np.ndarray:
    hidden = np.broadcast_to(box.data.in_memory().hidden(), box.data.shape)
    return hidden if hidden.ndim == 1 else np.logical_or.reduce(hidden, axis=1)


def usable_rows(
    boxes: list[Box], matrices: list[np.ndarray], nan_policy: str, wanted: np.ndarray | bool = True
) -> np.ndarray:
    """Which of the ``wanted`` rows are complete. Infinity, and NaN unless omitted, are refused."""
    omit = checks.choice("nan_policy", nan_policy, ("raise", "omit")) == "omit"
    usable = np.ones(len(matrices[0]), bool) & wanted
    faults = []
    for box, matrix in zip(boxes, matrices, strict=True):
        if not np.isfinite(matrix).all():
            usable &= ~(np.isnan(matrix).any(axis=1) if omit else rows_with_nulls(box))
            faults.append((box, matrix))
    for box, matrix in faults:
        for row, column in np.argwhere(~np.isfinite(matrix) & usable[:, None])[:1]:
            place = f"row {row}" + f", {column_label(box, column)}" * (len(box.data.shape) == 2)
            value = matrix[row, column]
            found = "NaN; nan_policy='omit' drops such rows" if np.isnan(value) else value
            raise ValueError(f"{box.name} must be finite; {place} is {found}")
    return usable


def by_row(boxes: list[Box], values: np.ndarray) -> Any:
    """A vector with the row labels of the first box that has them."""
    for box in boxes:
        labelled = box.labeller.reduced(values, tuple(range(1, len(box.data.shape))), False, None)
        if labelled is not values:
            return labelled
    return values


def by_column(box: Box, values: np.ndarray) -> Any:
    """A vector, or a square matrix, with the column labels."""
    if len(box.data.shape) == 1:
        return values
    if values.ndim == 1:
        return box.labeller.reduced(values, (0,), False, None)
    return box.labeller.square(values)


def _names_all(labels: list[Hashable], names: list[Hashable]) -> bool:
    """Whole numbers as labels of a longer vector are more likely its row numbers."""
    return all(isinstance(name, str) for name in names) and set(names) <= set(labels)


def in_order_of(names: list[Any] | None, box: Box, count: int) -> np.ndarray:
    """New observations, with their columns in the order of a fitted model's."""
    matrix, given = matrix_of(box), column_names(box)
    if len(box.data.shape) == 1 and count > 1:
        labels = column_names(box, axis=0)
        if len(matrix) == count or (names and labels and _names_all(labels, names)):  # One row.
            matrix, given = matrix.T, labels
    if names and given and given != names:
        if any(given.count(name) != 1 or names.count(name) != 1 for name in names):
            raise ValueError(
                f"{box.name} must have the columns {checks.brief(names)}; got {checks.brief(given)}"
            )
        matrix = matrix[:, [given.index(name) for name in names]]
    if matrix.shape[1] != count:
        raise ValueError(f"{box.name} must have {count} columns; got shape {box.data.shape}")
    return matrix
