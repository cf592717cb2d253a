"""Centring and scaling that is learnt from one set of data and applied to others."""

import copy
import math
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from .._containers.box import Box
from .._core import checks
from .._core.data.arrays import Array
from .._core.data.gate import FLOAT64
from .._core.diagnostics import optional_import, report
from .._core.pointwise import declare_points
from .._core.types import Axis, Container, Labelled, Number
from .._jit.types import Real
from .._kernels.missing import NO_RESULT
from .._kernels.moments import std_of
from .._kernels.status import TOO_FEW
from .._slices.scope import plain_slices, reduce_array
from .._sparse.scaling import refuse_centring, rescaled
from .._statistics.scale import SCALE_AND_CENTER
from . import origins
from .features import Features
from .feeding import Intake
from .running_stats import RunningStats
from .sketches.sketch import QuantileSketch
from .stored import Stored, decode_floats, encode_floats, require


class NotFittedError(ValueError, AttributeError):
    """A `Standardize` was used before `fit` or `partial_fit`."""


class _Fit(NamedTuple):
    """Replaced whole, and never changed."""

    features: Features
    scales: np.ndarray
    centers: np.ndarray
    remainders: np.ndarray  # What float64 has rounded off the centres of large integers.
    unit: str | None
    stats: RunningStats | None = None
    sketches: list[QuantileSketch] | None = None


def _standard_fit(stats: RunningStats) -> _Fit:
    totals = stats._snapshot()
    scales = totals.spreads(std_of, stats.ddof)
    remainders = origins.remainders(totals.moments.anchor, totals.moments.offset)
    return _Fit(totals.features, scales, totals.means(), remainders, stats._unit, stats)


@declare_points()
def _standardised(x: Real, scale: Real, center: Real) -> Real:
    return (x - center) / scale


@declare_points()
def _restored(x: Real, scale: Real, center: Real) -> Real:
    return x * scale + center


class Standardize(Stored):
    """(x - center) / scale for each column. NaN is left out of the fit, and stays in its place.

    Parameters
    ----------
    method
        ``"standard"`` uses the mean and standard deviation; ``"robust"`` the median and the
        scale of `robust_zscores`. A constant column gets a scale of 1; with ``"robust"``, so does
        one in which a single value differs.
    ddof
        For the standard deviation. scikit-learn's scaler uses 0.
    axis
        The axis, or axes, that hold the observations.
    with_centering
        If false, ``center_`` is 0 and the data is only scaled, so sparse data stays sparse.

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

    def __init__(
        self,
        method: Literal["standard", "robust"] = "standard",
        *,
        ddof: Number = 1,
        axis: Axis = 0,
        with_centering: bool = True,
    ) -> None:
        super().__init__()
        self.method = checks.choice("method", method, ("standard", "robust"))
        self.ddof = checks.non_negative("ddof", ddof)
        self.axis = checks.plain_axis(axis)
        self.with_centering = checks.flag("with_centering", with_centering)
        self._fit: _Fit | None = None

    def _adopt(self, fit: _Fit | None) -> Self:
        with self._lock:
            self._fit, self._unit = fit, None if fit is None else fit.unit
        return self

    def _new_fit(self, x: Container) -> _Fit:
        if self.method == "standard":
            stats = RunningStats(self.ddof, nan_policy="omit")
            return _standard_fit(stats.update_many(x, self.axis))
        scoped = plain_slices(x, self.axis, "omit")
        box, axes = scoped.box, scoped.scope.axes
        scales, centers = np.asarray(scoped.exact(SCALE_AND_CENTER)).reshape(2, -1)
        features, anchors = Features.of(box, axes), origins.anchors_at(centers)
        if box.measure is not None:  # Chunks find their origin as they are read.
            if box.measure.is_time:
                raise TypeError(
                    f"x must hold numbers; got {box.measure.dtype}: divide durations by "
                    "np.timedelta64(1, 's')"
                )
            return _Fit(features, scales, *origins.rounded(box.measure.origin, centers), box.unit)
        counted = origins.from_anchors(box, axes, anchors.reshape(features.shape))
        if counted is None:
            return _Fit(features, scales, centers, np.zeros(len(centers)), box.unit)
        scales, near = np.asarray(scoped.over(counted).exact(SCALE_AND_CENTER)).reshape(2, -1)
        return _Fit(features, scales, anchors + near, origins.remainders(anchors, near), box.unit)

    def fit(self, x: Container, y: object = None) -> Self:
        """Learn the exact centre and scale of ``x``, forget any earlier fit, and return itself.

        ``y`` is ignored; scikit-learn's pipelines pass it.
        """
        return self._adopt(self._new_fit(x))

    def partial_fit(self, x: Container, y: object = None) -> Self:
        """Add more observations. Returns itself.

        For ``"robust"`` the result is **approximate**, since each column is kept in a
        `QuantileSketch`; and it cannot follow `fit`, which keeps none.
        """
        with self._lock:
            if self.method == "robust":
                return self._adopt(self._sketched(self._fit, x))
            if self._fit is None or self._fit.stats is None:
                return self.fit(x)
            return self._adopt(_standard_fit(copy.copy(self._fit.stats).update_many(x, self.axis)))

    def _sketched(self, fit: _Fit | None, x: Container) -> _Fit | None:
        if fit is not None and fit.sketches is None:
            raise ValueError(
                "a robust partial_fit cannot follow fit, which keeps no sketch of its data; "
                "use partial_fit for the first batch too"
            )
        features, intake = fit.features if fit else None, Intake(self._unit)
        sketches = [sketch._twin() for sketch in fit.sketches or ()] if fit else []
        for box in intake.batches(x, "x"):
            axes = box.axes(self.axis)
            if features is None:
                features = Features.of(box, axes)
                count = math.prod(features.shape)
                sketches = [QuantileSketch(rng=i, nan_policy="omit") for i in range(count)]
            features.check(Features.of(box, axes))
            for sketch, lane in zip(sketches, _lanes(box, axes), strict=True):
                sketch.update_many(lane)
        if features is None:
            return None
        scales, centers, remainders = np.reshape(list(map(_sketch_fit, sketches)), (-1, 3)).T
        return _Fit(features, scales, centers, remainders, intake.unit, None, sketches)

    def _fitted(self) -> _Fit:
        """The fit, with a scale of 1 for constant columns."""
        fit = self._fit
        if fit is None:
            raise NotFittedError("this Standardize is not fitted; call fit or partial_fit first")
        if not self.with_centering:
            zeros = np.where(np.isnan(fit.centers), np.nan, 0.0)
            fit = fit._replace(centers=zeros, remainders=np.zeros(len(zeros)))
        return fit._replace(scales=np.where(fit.scales == 0, 1.0, fit.scales))

    @property
    def center_(self) -> Labelled:
        """What is subtracted from each column."""
        fit = self._fitted()
        return fit.features.label(fit.centers)

    @property
    def scale_(self) -> Labelled:
        """What each column is divided by."""
        fit = self._fitted()
        return fit.features.label(fit.scales)

    @property
    def approximate_(self) -> bool:
        """Whether the fit comes from sketches."""
        return self._fit is not None and self._fit.sketches is not None

    def _apply(self, fit: _Fit, x: Container, inverse: bool = False) -> Any:
        scoped = plain_slices(x, self.axis, "omit")
        fit.features.check(Features.of(scoped.box, scoped.scope.axes))
        too_few = np.isnan(fit.centers) & np.isnan(fit.scales)
        if fit.stats is not None:
            too_few = fit.stats._snapshot().moments.size <= self.ddof
            report(TOO_FEW if too_few.any() else 0, "omit")
        box, centers, counted = scoped.box, fit.centers, None
        if box.data.is_sparse:
            refuse_centring(self.with_centering)
            return rescaled(box, scoped.spread(fit.scales.reshape(fit.features.shape)), inverse)
        if not inverse:
            box, anchors = box.converted(fit.unit), origins.anchors_at(centers)
            counted = origins.from_anchors(
                box, scoped.scope.axes, anchors.reshape(fit.features.shape)
            )
            centers = centers if counted is None else centers - anchors + fit.remainders
        planes = np.where(too_few, NO_RESULT, [fit.scales, centers])
        scoped = scoped.over(box.data if counted is None else counted)
        pointwise = _restored() if inverse else _standardised()
        return scoped.shaped(*scoped.against(pointwise, *planes.reshape(2, *fit.features.shape)))

    def transform(self, x: Container) -> Labelled:
        """Returns (x - center_) / scale_, for data with the columns that were fitted."""
        return self._apply(self._fitted(), x)

    def inverse_transform(self, x: Container) -> Labelled:
        """Returns x * scale_ + center_."""
        return self._apply(self._fitted(), x, inverse=True)

    def fit_transform(self, x: Container, y: object = None) -> Labelled:
        """Returns ``fit(x).transform(x)``."""
        with self._lock:
            fit = self.fit(x)._fitted()
        return self._apply(fit, x)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Returns the arguments that it was made with, for scikit-learn."""
        return {
            "method": self.method,
            "ddof": self.ddof,
            "axis": self.axis,
            "with_centering": self.with_centering,
        }

    def set_params(self, **params: Any) -> Self:
        """Change those arguments, and forget the fit. Returns itself."""
        checked = Standardize(**self.get_params() | params)
        with self._lock:
            vars(self).update(checked.get_params())
            return self._adopt(None)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Returns the names of the columns, which it leaves as they are."""
        features = self._fitted().features
        numbered = [f"x{i}" for i in range(math.prod(features.shape))]
        own = features.names or numbered
        return np.array(own if input_features is None else input_features, object)

    def __sklearn_clone__(self) -> Self:
        return type(self)(**self.get_params())

    def __sklearn_is_fitted__(self) -> bool:
        return self._fit is not None

    def __sklearn_tags__(self) -> Any:
        utils = optional_import("sklearn.utils", "sklearn")
        return utils.Tags(
            estimator_type=None,
            target_tags=utils.TargetTags(required=False),
            transformer_tags=utils.TransformerTags(["float64", "float32"]),
            input_tags=utils.InputTags(allow_nan=True),
        )

    def __repr__(self) -> str:
        state = "unfitted" if self._fit is None else "approximate" if self.approximate_ else "exact"
        state = state if self.with_centering else f"with_centering=False, {state}"
        return f"Standardize({self.method!r}, ddof={self.ddof:g}, axis={self.axis!r}, {state})"

    def _state(self) -> dict[str, Any]:
        fit = self._fit
        sketches = fit.sketches if fit else None
        return {
            "method": self.method,
            "ddof": self.ddof,
            "axis": list(self.axis) if isinstance(self.axis, tuple) else self.axis,
            **({} if self.with_centering else {"with_centering": False}),
            **(fit.features if fit else Features()).state(),
            "fitted": fit and encode_floats([fit.scales, fit.centers]),
            "stats": fit and fit.stats and fit.stats.to_dict(),
            "sketches": None if sketches is None else [sketch.to_dict() for sketch in sketches],
            **(
                {"remainders": encode_floats(fit.remainders)} if fit and any(fit.remainders) else {}
            ),
        }

    @classmethod
    def _restore(cls, state: Mapping[str, Any]) -> Self:
        centring = state.get("with_centering", True)
        scaler = cls(
            state["method"], ddof=state["ddof"], axis=state["axis"], with_centering=centring
        )
        features, stats, sketches = Features.restore(state), state["stats"], state["sketches"]
        if state["fitted"] is None:
            require(stats is None and sketches is None, "stats and sketches need a fit")
            return scaler
        fitted, count = decode_floats("fitted", state["fitted"], 2), math.prod(features.shape)
        require(fitted.shape == (2, count), "fitted must match shape")
        scales, centers = fitted
        remainders = decode_floats("remainders", state.get("remainders", [0.0] * count), 1)
        require(remainders.shape == (count,), "remainders must match shape")
        require(not (scales < 0).any(), "scales must not be negative")
        if stats is not None or scaler.method == "standard":
            require(scaler.method == "standard", "stats need a standard fit")
            stats = RunningStats.from_dict(stats)
            features.check(stats._totals.features)
        if sketches is not None:
            sketches = list(map(QuantileSketch.from_dict, sketches))
            require(len(sketches) == count, "sketches must match shape")
        unit = state.get("unit")
        return scaler._adopt(_Fit(features, scales, centers, remainders, unit, stats, sketches))


def _lanes(box: Box, axes: tuple[int, ...]) -> Iterator[np.ndarray]:
    """The values of each feature in turn. Integers stay integers."""
    for part in origins.exact_parts(box, axes):
        lanes = np.moveaxis(part.in_memory().as_masked(), axes, range(-len(axes), 0))
        yield from (lanes[index] for index in np.ndindex(lanes.shape[: lanes.ndim - len(axes)]))


def _sketch_fit(sketch: QuantileSketch) -> np.ndarray:
    """The scale, the median and its remainder."""
    if not sketch.count:
        return np.array([np.nan, np.nan, 0])
    contents = sketch._whole()
    values, weights = sketch._sample(contents)
    scale, near = reduce_array(SCALE_AND_CENTER, (0,), "omit", FLOAT64, Array(values), weights)
    return np.array([scale, *origins.rounded(contents.origin, near)])
