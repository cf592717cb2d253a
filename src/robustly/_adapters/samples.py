"""One sample and a statistic of it, for resampling."""

import functools
from typing import Any

import numpy as np

from .._engine.checks import brief
from .._engine.resampling import Replicator
from .._engine.statistic import Statistic
from .box import Box
from .scopes import REDUCTIONS, Slices
from .units import unit_of


class _Recording(Slices):
    """Notes what a reduction asks for, so that it can be run on resamples without Python."""

    statistic: Statistic | None = None

    def _reduce(self, statistic: Statistic, where: Any = None, weights: Any = None) -> Any:
        if where is not None or weights is not None:
            raise TypeError(
                "statistic must not have where or weights, which cannot follow a resample"
            )
        if statistic.given is not None and unit_of(statistic.given[1]) is not None:
            raise TypeError(f"{statistic.given[0]} must be a plain number in the unit of the data")
        self.statistic = statistic if statistic.given is None else None
        return super()._reduce(statistic)


def sample_of(box: Box) -> np.ndarray:
    """A new vector of floats, without the masked and null entries."""
    array = box.data.in_memory()
    if sum(size != 1 for size in array.shape) > 1:
        raise ValueError(f"{box.name} must be one sample; got shape {array.shape}: pass one column")
    return np.ma.compressed(array.as_masked()).astype(np.float64)


def replicator_of(values: np.ndarray, function: Any, progress: bool) -> tuple[float, Replicator]:
    """The estimate, and a way to replicate it."""
    if not callable(function):
        raise TypeError(f"statistic must be a function, such as rb.median; got {brief(function)}")
    recording = _Recording(values, None, "propagate")
    ours = (function.func if isinstance(function, functools.partial) else function) in REDUCTIONS
    estimate = function(recording if ours else values.copy())
    if np.shape(estimate) != () or np.asarray(estimate).dtype.kind not in "biuf":
        raise TypeError(f"statistic must give one real number; got {brief(estimate)}")
    return float(estimate), Replicator(values, function, recording.statistic, progress)
