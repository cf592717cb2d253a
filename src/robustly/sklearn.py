"""scikit-learn estimators. They need the ``sklearn`` extra."""

from typing import Any, Self

import numpy as np

from ._engine import checks
from ._engine.design import Design
from ._engine.diagnostics import optional_import
from ._engine.mcd_factors import chi_square_quantile
from .covariance import mcd
from .losses import Loss
from .regression import _checked_method, regress
from .transforms import Standardize

optional_import("sklearn", "sklearn")

from sklearn import base  # noqa: E402
from sklearn.utils import validation  # noqa: E402

__all__ = ["MCDOutlierDetector", "RobustRegressor", "RobustScaler"]


def _rng(random_state: Any) -> Any:
    legacy = isinstance(random_state, np.random.RandomState)
    return random_state.randint(1 << 31) if legacy else random_state


class RobustScaler(base.OneToOneFeatureMixin, base.TransformerMixin, base.BaseEstimator):
    """(X - median) / `robustly.robust_scale` for each column; NaN stays in its place.

    scikit-learn's own divides by the raw IQR. Fitting sets ``center_`` and ``scale_``.

    Examples
    --------
    >>> RobustScaler().fit([[1], [2], [900]]).center_
    array([2.])
    """

    def _checked(self, X: Any, reset: bool) -> np.ndarray:
        kinds = (np.float64, np.float32)
        return validation.validate_data(
            self, X, reset=reset, dtype=kinds, ensure_all_finite="allow-nan"
        )

    def fit(self, X: Any, y: Any = None) -> Self:
        fitted = Standardize("robust").fit(self._checked(X, True))
        self.center_, self.scale_ = fitted.center_, fitted.scale_
        return self

    def transform(self, X: Any) -> np.ndarray:
        validation.check_is_fitted(self)
        X = self._checked(X, False)
        return ((X - self.center_) / self.scale_).astype(X.dtype, copy=False)

    def inverse_transform(self, X: Any) -> np.ndarray:
        validation.check_is_fitted(self)
        X = validation.check_array(X, dtype=(np.float64, np.float32), ensure_all_finite="allow-nan")
        if X.shape[1] != self.n_features_in_:
            raise ValueError(f"X must have {self.n_features_in_} columns; got {X.shape[1]}")
        return (X * self.scale_ + self.center_).astype(X.dtype, copy=False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _independent_columns(X: np.ndarray, intercept: bool) -> list[int]:
    columns = list(range(X.shape[1]))
    while (columns or intercept) and (
        flat := Design(X[:, columns], intercept).whiten()
    ) is not None:
        del columns[flat - intercept]
    return columns


def _has_spare_row(X: np.ndarray, y: np.ndarray, used: np.ndarray, unknowns: int) -> bool:
    """Whether distinct rows outnumber the unknowns. The first few rows usually settle it."""
    distinct = set()
    for row in np.flatnonzero(used):
        distinct.add((*X[row].tolist(), y[row]))
        if len(distinct) > unknowns:
            return True
    return False


class RobustRegressor(base.RegressorMixin, base.BaseEstimator):
    """`robustly.regress` as a regressor, with ``coef_``, ``intercept_``, ``scale_``, ``weights_``.

    Pipelines make collinear columns, such as one-hot ones, so here a column that depends on
    earlier ones gets a coefficient of 0. With no row to spare, the fit passes through every row.

    Examples
    --------
    >>> model = RobustRegressor(random_state=0).fit(np.c_[0:6], [1, 3, 5, 7, 9, 900])
    >>> model.predict([[10]]).round(6)
    array([21.])
    """

    def __init__(
        self,
        method: str = "mm",
        *,
        loss: Loss | None = None,
        fit_intercept: bool = True,
        random_state: Any = None,
    ) -> None:
        self.method, self.loss = method, loss
        self.fit_intercept, self.random_state = fit_intercept, random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        _checked_method(self.method, self.loss)
        intercept = checks.flag("fit_intercept", self.fit_intercept)
        X, y = validation.validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        weights = validation._check_sample_weight(sample_weight, X, ensure_non_negative=True)
        used = weights > 0
        if not used.any():
            raise ValueError("sample_weight must not be all zero")
        columns, self.coef_ = _independent_columns(X[used], intercept), np.zeros(X.shape[1])
        unknowns = len(columns) + intercept
        if unknowns and _has_spare_row(X, y, used, unknowns):
            fit = regress(
                X[:, columns], y, method=self.method, loss=self.loss, intercept=intercept,
                sample_weight=None if sample_weight is None else weights,
                rng=_rng(self.random_state),
            )  # fmt: skip
            self.coef_[columns], self.intercept_ = fit.coef, fit.intercept
            self.scale_, self.weights_ = fit.scale, fit.weights
        else:
            ones = np.ones((used.sum(), int(intercept)))
            solution = np.linalg.lstsq(np.hstack([ones, X[used][:, columns]]), y[used])[0]
            self.coef_[columns], self.intercept_ = solution[intercept:], solution[:intercept].sum()
            self.scale_, self.weights_ = 0.0, np.ones(len(X))
        return self

    def predict(self, X: Any) -> np.ndarray:
        validation.check_is_fitted(self)
        return validation.validate_data(self, X, reset=False) @ self.coef_ + self.intercept_


class MCDOutlierDetector(base.OutlierMixin, base.BaseEstimator):
    """Predicts -1 for rows past a chi-square ``quantile`` of their `robustly.mcd` distance, else 1.

    Fitting sets ``location_``, ``covariance_``, ``support_`` and ``offset_``.

    Examples
    --------
    >>> points = np.random.default_rng(0).normal(size=(100, 2))
    >>> MCDOutlierDetector(random_state=0).fit(points).predict([[0, 0], [9, 9]])
    array([ 1, -1])
    """

    def __init__(
        self,
        *,
        support_fraction: float | None = None,
        quantile: float = 0.975,
        random_state: Any = None,
    ) -> None:
        self.support_fraction, self.quantile = support_fraction, quantile
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        level = checks.number("quantile", self.quantile, 0, 1)
        X = validation.validate_data(self, X, dtype=np.float64, ensure_min_samples=3)
        fit = mcd(X, support_fraction=self.support_fraction, rng=_rng(self.random_state))
        self.location_, self.covariance_, self.support_ = fit.location, fit.covariance, fit.support
        self.offset_ = -chi_square_quantile(level, X.shape[1])
        return self

    def mahalanobis(self, X: Any) -> np.ndarray:
        """Squared distances. After an exact fit, they are huge off its hyperplane."""
        validation.check_is_fitted(self)
        X = validation.validate_data(self, X, reset=False, dtype=np.float64)
        units = np.sqrt(self.covariance_.diagonal())
        units = np.where(units > 0, units, np.maximum(abs(self.location_), 1e-100))
        variances, axes = np.linalg.eigh(self.covariance_ / np.outer(units, units))
        return (((X - self.location_) / units @ axes) ** 2 / np.maximum(variances, 1e-15)).sum(
            axis=1
        )

    def score_samples(self, X: Any) -> np.ndarray:
        return -self.mahalanobis(X)

    def decision_function(self, X: Any) -> np.ndarray:
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> np.ndarray:
        return np.where(self.decision_function(X) < 0, -1, 1)
