"""One sample and a statistic of it, for resampling."""

import functools
import inspect
from typing import Any

import numpy as np

from .._containers.box import Box
from .._containers.units import unit_of
from .._core.checks import brief
from .._core.statistic import Statistic
from .._statistics.builders import BUILDERS, built
from .replicates import Replicator


def sample_of(box: Box) -> np.ndarray:
    """A new vector of floats, without the masked and null entries."""
    array = box.data.in_memory()
    if sum(size != 1 for size in array.shape) > 1:
        raise ValueError(f"{box.name} must be one sample; got shape {array.shape}: pass one column")
    return np.ma.compressed(array.as_masked()).astype(np.float64)


def statistic_of(function: Any) -> Statistic | None:
    """What one of our reductions, or a partial of one, computes; None if Python must call it."""
    is_partial = isinstance(function, functools.partial)
    reduction, keywords = (function.func, function.keywords) if is_partial else (function, {})
    if not inspect.isfunction(reduction) or reduction not in BUILDERS:
        return None
    if keywords.get("where") is not None or keywords.get("weights") is not None:
        raise TypeError("statistic must not have where or weights, which cannot follow a resample")
    for name, value in keywords.items():
        if unit_of(value) is not None:
            raise TypeError(f"{name} must be a plain number, in the unit of the data")
    if keywords.get("y") is not None or (is_partial and function.args):
        return None
    statistic = built(reduction, keywords)
    return statistic if statistic.given is None else None


def estimate_of(values: np.ndarray, function: Any) -> float:
    if not callable(function):
        raise TypeError(f"statistic must be a function, such as rb.median; got {brief(function)}")
    estimate = function(values.copy())
    if np.shape(estimate) != () or np.asarray(estimate).dtype.kind not in "biuf":
        raise TypeError(f"statistic must give one real number; got {brief(estimate)}")
    return float(estimate)


def replicator_of(values: np.ndarray, function: Any, progress: bool) -> tuple[float, Replicator]:
    """The estimate, and a way to replicate it."""
    statistic = statistic_of(function)
    return estimate_of(values, function), Replicator(values, function, statistic, progress)
