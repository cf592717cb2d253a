"""The Theil-Sen line through the caller's pairs."""

from typing import NamedTuple

import numpy as np

from .._containers.unwrap import unwrap
from .._core import checks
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


def fit_line(x: Container, y: Container, method: str, nan_policy: str) -> Line:
    checks.choice("method", method, ("separate", "joint"))
    checks.choice("nan_policy", nan_policy, checks.NAN_POLICIES)
    box = unwrap(x)
    if observations.matrix_of(box).shape[1] != 1:
        raise ValueError(f"x must be one column; got shape {box.data.shape}. Use regress for more")
    arrays = [b.data.in_memory() for b in (box, observations.vector_beside(box, y, "y"))]
    kind = np.result_type(*[array.dtype for array in arrays]).type
    xs, ys = (array.as_floats().reshape(-1) for array in arrays)
    present = ~np.any([np.broadcast_to(a.hidden(), a.shape).ravel() for a in arrays], axis=0)
    missing = np.array([np.isnan(xs), np.isnan(ys)]) & present
    if missing.any() and nan_policy == "raise":
        refuse_nan("x" if missing[0].any() else "y")
    if missing.any() and nan_policy == "propagate":
        return Line(kind(np.nan), kind(np.nan))
    if not (present := present & ~missing.any(axis=0)).all():
        xs, ys = xs[present], ys[present]
    if np.isinf(xs).any():
        raise ValueError("x must be finite; got inf. Only y may be infinite")
    slopes = Slopes(xs, ys)
    if not slopes.count:
        warn("x has fewer than two distinct values, so the line is NaN", SmallSampleWarning)
        return Line(kind(np.nan), kind(np.nan))
    with np.errstate(all="ignore"):
        slope = reduce(MEDIAN, slopes.middle()) + 0.0
        if method == "joint":
            return Line(kind(slope), kind(reduce(MEDIAN, ys - slope * xs)))
        return Line(kind(slope), kind(reduce(MEDIAN, ys) - slope * reduce(MEDIAN, xs)))
