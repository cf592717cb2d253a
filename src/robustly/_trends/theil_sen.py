"""The Theil-Sen line through the caller's pairs."""

from typing import NamedTuple

import numpy as np

from .._containers.unwrap import unwrap
from .._core import checks
from .._core.data.arrays import Array
from .._core.diagnostics import SmallSampleWarning, refuse_nan, warn
from .._core.types import Container, Float
from .._display.results import describe_pair, pair_table
from .._regression import observations
from .._slices.scope import reduce
from .._statistics.order import MEDIAN
from .slopes import Slopes


class Line(NamedTuple):
    """The result of `theil_sen`."""

    slope: Float
    intercept: Float

    def __repr__(self) -> str:
        return describe_pair(self)

    def _repr_html_(self) -> str:
        return pair_table(self)


def _pairs(arrays: list[Array], present: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows = slice(None) if present.all() else present
    xs, ys = (array.as_floats().reshape(-1)[rows] for array in arrays)
    if np.isinf(xs).any():
        raise ValueError("x must be finite; got inf. Only y may be infinite")
    return xs, ys


def _middle_slopes(arrays: list[Array], present: np.ndarray) -> list[float]:
    """Any copies of the pairs are freed before the search, which needs the most memory."""
    slopes = Slopes(*_pairs(arrays, present))
    with np.errstate(all="ignore"):
        return slopes.middle() if slopes.count else []


def fit_line(x: Container, y: Container, method: str, nan_policy: str) -> Line:
    checks.choice("method", method, ("separate", "joint"))
    checks.choice("nan_policy", nan_policy, checks.NAN_POLICIES)
    box = unwrap(x)
    if observations.matrix_of(box).shape[1] != 1:
        raise ValueError(f"x must be one column; got shape {box.data.shape}. Use regress for more")
    arrays = [b.data.in_memory() for b in (box, observations.vector_beside(box, y, "y"))]
    kind = np.result_type(*[array.dtype for array in arrays]).type
    present = ~np.any([np.broadcast_to(a.hidden(), a.shape).ravel() for a in arrays], axis=0)
    missing = [np.isnan(array.values).ravel() & present for array in arrays]
    if np.any(missing) and nan_policy == "raise":
        refuse_nan("x" if missing[0].any() else "y")
    if np.any(missing) and nan_policy == "propagate":
        return Line(kind(np.nan), kind(np.nan))
    present &= ~np.any(missing, axis=0)
    middle = _middle_slopes(arrays, present)
    if not middle:
        warn("x has fewer than two distinct values, so the line is NaN", SmallSampleWarning)
        return Line(kind(np.nan), kind(np.nan))
    xs, ys = _pairs(arrays, present)
    with np.errstate(all="ignore"):
        slope = reduce(MEDIAN, middle) + 0.0
        if method == "joint":
            return Line(kind(slope), kind(reduce(MEDIAN, ys - slope * xs)))
        return Line(kind(slope), kind(reduce(MEDIAN, ys) - slope * reduce(MEDIAN, xs)))
