"""Centring and scaling that is learnt from one set of data and applied to others."""

import copy
import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from ._adapters.feeding import Slots, batches
from ._adapters.scopes import FLOAT64, Axis, Slices
from ._engine import checks
from ._engine.data import Array
from ._engine.diagnostics import report
from ._engine.stored import Stored, decode_floats, encode_floats, require
from ._kernels.status import TOO_FEW
from .scale import _SCALE_AND_MEDIAN
from .sketch import QuantileSketch
from .streaming import RunningStats


class NotFittedError(ValueError, AttributeError):
    """A `Standardize` was used before `fit` or `partial_fit`."""


class Standardize(Stored):
    """(x - center) / scale for each column. NaN is left out of the fit, and stays in its place.

    Parameters
    ----------
    method
        ``"standard"`` uses the mean and standard deviation; ``"robust"`` the median and
        `robust_scale`. A constant column gets a scale of 1.
    ddof
        For the standard deviation. scikit-learn's scaler uses 0.
    axis
        The axis, or axes, that hold the observations.

    References
    ----------
    Iglewicz and Hoaglin (1993), "How to Detect and Handle Outliers".

    Examples
    --------
    >>> scaler = rb.Standardize().fit([[1, 10], [2, 20], [3, 30]])
    >>> scaler.transform([[4, 15]])
    array([[ 2. , -0.5]])
    """

    _kind = "Standardize"

    def __init__(self, method: str = "standard", *, ddof: float = 1, axis: Axis = 0) -> None:
        self.method = checks.choice("method", method, ("standard", "robust"))
        self.ddof = checks.non_negative("ddof", ddof)
        self.axis = checks.plain_axis(axis)
        self._slots = Slots()
        self._fitted: np.ndarray | None = None  # The scales, then the centres.
        self._stats: RunningStats | None = None
        self._sketches: list[QuantileSketch] | None = None

    def fit(self, x: Any) -> Self:
        """Learn the exact centre and scale of ``x``, and forget any earlier fit."""
        if self.method == "standard":
            return self._add_moments(RunningStats(self.ddof, nan_policy="omit"), x)
        scope = Slices(x, self.axis, "omit")
        self._fitted = np.asarray(scope._exact(_SCALE_AND_MEDIAN)).reshape(2, -1)
        self._slots, self._sketches = Slots.of(scope._box, scope._axes), None
        return self

    def partial_fit(self, x: Any) -> Self:
        """Add more observations.

        For ``"robust"`` the result is **approximate**, since each column is kept in a
        `QuantileSketch`; and it cannot follow `fit`, which keeps none.
        """
        if self.method == "standard":
            return self._add_moments(
                copy.copy(self._stats) or RunningStats(self.ddof, nan_policy="omit"), x
            )
        if self._fitted is not None and self._sketches is None:
            raise ValueError(
                "a robust partial_fit cannot follow fit, which keeps no sketch of its data; "
                "use partial_fit for the first batch too"
            )
        slots, sketches = self._slots, self._sketches and [s._twin() for s in self._sketches]
        for box in batches(x, "x"):
            axes = box.axes(self.axis)
            if sketches is None:
                slots = Slots.of(box, axes)
                sketches = [
                    QuantileSketch(rng=i, nan_policy="omit") for i in range(math.prod(slots.shape))
                ]
            slots.check(Slots.of(box, axes))
            lanes = np.moveaxis(box.data.in_memory().as_floats(), axes, range(-len(axes), 0))
            for sketch, index in zip(sketches, np.ndindex(slots.shape), strict=True):
                sketch.update_many(lanes[index])
        if sketches is not None:
            fitted = np.array([_scale_and_median(sketch) for sketch in sketches]).reshape(-1, 2).T
            self._slots, self._sketches, self._fitted = slots, sketches, fitted
        return self

    def _add_moments(self, stats: RunningStats, x: Any) -> Self:
        fields = stats.update_many(x, self.axis)._fields
        spreads = np.where(fields.size > self.ddof, np.sqrt(stats._variances()), np.nan)
        means = np.where(fields.size > 0, fields.anchor + fields.offset, np.nan)
        self._slots, self._stats, self._fitted = stats._slots, stats, np.array([spreads, means])
        return self

    def _scales_and_centers(self) -> tuple[np.ndarray, np.ndarray]:
        if self._fitted is None:
            raise NotFittedError("this Standardize is not fitted; call fit or partial_fit first")
        scales, centers = self._fitted
        return np.where(scales == 0, 1.0, scales), centers

    @property
    def center_(self) -> Any:
        """What is subtracted from each column."""
        return self._slots.label(self._scales_and_centers()[1])

    @property
    def scale_(self) -> Any:
        """What each column is divided by."""
        return self._slots.label(self._scales_and_centers()[0])

    @property
    def approximate_(self) -> bool:
        """Whether the fit comes from sketches."""
        return self._sketches is not None

    def _apply(self, function: Any, x: Any) -> Any:
        planes, scope = self._scales_and_centers(), Slices(x, self.axis, "omit")
        self._slots.check(Slots.of(scope._box, scope._axes))
        report(TOO_FEW if np.isnan(planes[0]).any() and self._too_few() else 0, "omit")
        return scope._map(
            function, [None], *[plane.reshape(self._slots.shape) for plane in planes]
        )[0]

    def _too_few(self) -> bool:
        return self._stats is not None and bool((self._stats._fields.size <= self.ddof).any())

    def transform(self, x: Any) -> Any:
        """(x - center_) / scale_, for data with the columns that were fitted."""
        return self._apply(lambda x, scale, center: [(x - center) / scale], x)

    def inverse_transform(self, x: Any) -> Any:
        """x * scale_ + center_."""
        return self._apply(lambda x, scale, center: [x * scale + center], x)

    def fit_transform(self, x: Any) -> Any:
        """``fit(x).transform(x)``."""
        return self.fit(x).transform(x)

    def __repr__(self) -> str:
        state = (
            "unfitted" if self._fitted is None else "approximate" if self.approximate_ else "exact"
        )
        return f"Standardize({self.method!r}, ddof={self.ddof:g}, axis={self.axis!r}, {state})"

    def _state(self) -> dict[str, Any]:
        return {
            "method": self.method,
            "ddof": self.ddof,
            "axis": list(self.axis) if isinstance(self.axis, tuple) else self.axis,
            **self._slots.state(),
            "fitted": None if self._fitted is None else encode_floats(self._fitted),
            "stats": self._stats and self._stats.to_dict(),
            "sketches": self._sketches and [sketch.to_dict() for sketch in self._sketches],
        }

    @classmethod
    def _restore(cls, state: Mapping[str, Any]) -> Self:
        scaler = cls(state["method"], ddof=state["ddof"], axis=state["axis"])
        scaler._slots = Slots.restore(state)
        count, fitted = math.prod(scaler._slots.shape), state["fitted"] is not None
        if fitted:
            scaler._fitted = decode_floats("fitted", state["fitted"], 2)
            require(scaler._fitted.shape == (2, count), "fitted must match shape")
            require(not (scaler._fitted[0] < 0).any(), "scales must not be negative")
        if state["stats"] is not None or (fitted and scaler.method == "standard"):
            require(fitted and scaler.method == "standard", "stats need a standard fit")
            scaler._stats = RunningStats.from_dict(state["stats"])
            scaler._slots.check(scaler._stats._slots)
        if state["sketches"] is not None:
            scaler._sketches = list(map(QuantileSketch.from_dict, state["sketches"]))
            require(fitted and len(scaler._sketches) == count, "sketches must match shape")
        return scaler


def _scale_and_median(sketch: QuantileSketch) -> np.ndarray:
    if not sketch.count:
        return np.full(2, np.nan)
    values, weights = sketch._sample()
    return Array(values).reduce(_SCALE_AND_MEDIAN, (0,), "omit", FLOAT64, weights)
