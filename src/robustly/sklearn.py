"""scikit-learn estimators. They need the ``sklearn`` extra."""

from typing import Any, Literal, Self

import numpy as np

from ._containers.box import Box
from ._containers.unwrap import unwrap
from ._core import checks
from ._core.diagnostics import optional_import
from ._core.types import Container, Seed
from ._covariance.mcd_factors import chi_square_quantile
from ._regression.degenerate import has_spare_row, independent_columns, squared_distances
from ._regression.regress import checked_method
from ._sparse.scaling import refuse_centring, rescaled
from ._statistics.losses import Loss
from ._streams.standardize import Standardize
from .covariance import mcd
from .regression import regress

optional_import("sklearn", "sklearn")

from scipy import sparse  # noqa: E402
from sklearn import base  # noqa: E402
from sklearn.utils import validation  # noqa: E402

__all__ = ["MCDOutlierDetector", "RobustRegressor", "RobustScaler"]


def _rng(state: Seed | np.random.RandomState) -> Seed:
    return state.randint(1 << 31) if isinstance(state, np.random.RandomState) else state


def _fitted_columns(model: base.BaseEstimator, X: Container) -> Container:
    """A frame without the columns that the model did not see. scikit-learn checks the rest."""
    box, names = unwrap(X, "X"), list(getattr(model, "feature_names_in_", ()))
    return box.members(names).source if names and set(names) < set(box.column_names or ()) else X


def _sparse_table(X: Container) -> Box:
    """Checked as scikit-learn checks an array."""
    box = unwrap(X, "X")
    if len(box.extent) != 2 or 0 in box.extent:
        raise ValueError(f"X must be 2-D, with a row and a column at least; got shape {box.extent}")
    validation.assert_all_finite(vars(box.data)["values"], allow_nan=True, input_name="X")
    return box


class RobustScaler(base.OneToOneFeatureMixin, base.TransformerMixin, base.BaseEstimator):
    """The robust `robustly.Standardize` of each column; NaN stays in its place.

    scikit-learn's own divides by the raw IQR. Fitting sets ``center_`` and ``scale_``, each of
    which is None if its step is switched off. Sparse data needs ``with_centering=False``, and
    stays sparse.

    Examples
    --------
    >>> RobustScaler().fit([[1], [2], [900]]).center_
    array([2.])
    """

    with_centering = with_scaling = True  # For scalers that were pickled without them.

    def __init__(self, with_centering: bool = True, with_scaling: bool = True) -> None:
        self.with_centering, self.with_scaling = with_centering, with_scaling

    def _scaled(self, X: Any, inverse: bool) -> Any:
        center = 0 if self.center_ is None else self.center_
        scale = 1 if self.scale_ is None else self.scale_
        if isinstance(X, Box):
            return rescaled(X, np.reshape(scale, (1, -1)), inverse)
        scaled = X * scale + center if inverse else (X - center) / scale
        return scaled.astype(X.dtype, copy=False)

    def _checked(self, X: Any, reset: bool) -> Any:
        if sparse.issparse(X):  # scikit-learn's conversions trust its indices, and may sort them.
            refuse_centring(self.with_centering)
            validation.validate_data(self, X, reset=reset, skip_check_array=True)
            return _sparse_table(X)
        kinds = (np.float64, np.float32)
        return validation.validate_data(
            self, X, reset=reset, dtype=kinds, ensure_all_finite="allow-nan"
        )

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each column's centre and scale. Returns itself."""
        centring = checks.flag("with_centering", self.with_centering)
        scaling = checks.flag("with_scaling", self.with_scaling)
        fitted = Standardize("robust").fit(self._checked(X, True))
        self.center_ = fitted.center_ if centring else None
        self.scale_ = fitted.scale_ if scaling else None
        return self

    def transform(self, X: Any) -> Any:
        """Returns the scaled array."""
        validation.check_is_fitted(self)
        return self._scaled(self._checked(X, False), inverse=False)

    def inverse_transform(self, X: Any) -> Any:
        """Returns the array in its first units."""
        validation.check_is_fitted(self)
        if sparse.issparse(X):
            refuse_centring(self.with_centering)
            X = _sparse_table(X)
        else:
            X = validation.check_array(
                X, dtype=(np.float64, np.float32), ensure_all_finite="allow-nan"
            )
        if X.shape[1] != self.n_features_in_:
            raise ValueError(f"X must have {self.n_features_in_} columns; got {X.shape[1]}")
        return self._scaled(X, inverse=True)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan, tags.input_tags.sparse = True, not self.with_centering
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class RobustRegressor(base.RegressorMixin, base.BaseEstimator):
    """`robustly.regress` as a regressor.

    Fitting sets ``coef_``, ``stderr_``, ``intercept_``, ``scale_`` and ``weights_``.

    Pipelines make collinear columns, such as one-hot ones, so here a column that depends on
    earlier ones gets a coefficient of 0, and a standard error of NaN. With no row to spare, the fit
    passes through every row.

    Examples
    --------
    >>> model = RobustRegressor().fit(np.c_[0:6], [1, 3.1, 4.9, 7, 9, 900])
    >>> model.predict([[10]]).round()
    array([21.])
    """

    def __init__(
        self,
        method: Literal["mm", "huber"] = "mm",
        *,
        loss: Loss | None = None,
        fit_intercept: bool = True,
        random_state: Seed | np.random.RandomState = None,
    ) -> None:
        self.method, self.loss = method, loss
        self.fit_intercept, self.random_state = fit_intercept, random_state

    def fit(self, X: Any, y: Any, sample_weight: Container = None) -> Self:
        """Fit the model. Returns itself."""
        checked_method(self.method, self.loss)
        intercept = checks.flag("fit_intercept", self.fit_intercept)
        X, y = validation.validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        weights = validation._check_sample_weight(sample_weight, X, ensure_non_negative=True)
        used = weights > 0
        if not used.any():
            raise ValueError("sample_weight must not be all zero")
        columns, self.coef_ = independent_columns(X[used], intercept), np.zeros(X.shape[1])
        unknowns, self.stderr_ = len(columns) + intercept, np.full(X.shape[1], np.nan)
        if unknowns and has_spare_row(X, y, used, unknowns):
            fit = regress(
                X[:, columns],
                y,
                method=self.method,
                loss=self.loss,
                intercept=intercept,
                sample_weight=None if sample_weight is None else weights,
                rng=_rng(self.random_state),
            )
            self.coef_[columns], self.intercept_ = fit.coef, fit.intercept
            self.scale_, self.weights_ = fit.scale, fit.weights
            self.stderr_[columns] = fit.stderr
        else:
            ones = np.ones((used.sum(), int(intercept)))
            solution = np.linalg.lstsq(np.hstack([ones, X[used][:, columns]]), y[used])[0]
            self.coef_[columns], self.intercept_ = solution[intercept:], solution[:intercept].sum()
            self.scale_, self.weights_ = 0.0, np.ones(len(X))
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Returns the fitted value of each row."""
        validation.check_is_fitted(self)
        X = _fitted_columns(self, X)
        return validation.validate_data(self, X, reset=False) @ self.coef_ + self.intercept_


class MCDOutlierDetector(base.OutlierMixin, base.BaseEstimator):
    """Predicts -1 for rows past a chi-square ``quantile`` of their `robustly.mcd` distance, else 1.

    Fitting sets ``location_``, ``covariance_``, ``support_`` and ``offset_``.

    Examples
    --------
    >>> points = np.random.default_rng(0).normal(size=(100, 2))
    >>> MCDOutlierDetector().fit(points).predict([[0, 0], [9, 9]])
    array([ 1, -1])
    """

    def __init__(
        self,
        *,
        support_fraction: float | None = None,
        quantile: float = 0.975,
        random_state: Seed | np.random.RandomState = None,
    ) -> None:
        self.support_fraction, self.quantile = support_fraction, quantile
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the location and covariance. Returns itself."""
        level = checks.number("quantile", self.quantile, 0, 1)
        X = validation.validate_data(self, X, dtype=np.float64, ensure_min_samples=3)
        fit = mcd(X, support_fraction=self.support_fraction, rng=_rng(self.random_state))
        self.location_, self.covariance_, self.support_ = fit.location, fit.covariance, fit.support
        self.offset_ = -chi_square_quantile(level, X.shape[1])
        return self

    def mahalanobis(self, X: Any) -> np.ndarray:
        """Returns squared distances. After an exact fit, they are huge off its hyperplane."""
        validation.check_is_fitted(self)
        X = validation.validate_data(self, _fitted_columns(self, X), reset=False, dtype=np.float64)
        return squared_distances(X, self.location_, self.covariance_)

    def score_samples(self, X: Any) -> np.ndarray:
        """Returns the negated squared distances: lower is more outlying."""
        return -self.mahalanobis(X)

    def decision_function(self, X: Any) -> np.ndarray:
        """Returns `score_samples` less ``offset_``, which is negative for outliers."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> np.ndarray:
        """Returns -1 for each outlying row, and 1 for the others."""
        return np.where(self.decision_function(X) < 0, -1, 1)
