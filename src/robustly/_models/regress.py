"""A linear fit from end to end: the caller's rows in, the result in their units and labels out."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from .._adapters.box import Box
from .._adapters.companions import read_raw_weights
from .._adapters.unwrap import unwrap
from .._display import plots
from .._display.results import Result
from .._engine import checks
from .._engine.diagnostics import report
from .._engine.types import Container, Integer, Labelled, Number, Seed
from .._estimators.losses import Biweight, Huber, Loss, psi_of
from .._estimators.scale import mad
from .._kernels.losses import HUBER, Psi, terms
from .._kernels.missing import NO_RESULT
from .._kernels.status import UNCONVERGED
from .._scopes.slices import reduce
from . import irls, observations
from .design import Design, padded

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class Regression(Result):
    """The result of `regress`.

    ``stderr`` goes with ``coef``. ``weights`` are the robustness weights, from 0 to 1; they and
    ``residuals`` have a place for every row, with NaN for the incomplete. A perfect fit of most
    rows has a ``scale`` of 0, and weights of 1 on it and 0 off it.
    """

    __module__ = "robustly.regression"

    intercept: float
    coef: Labelled
    scale: float
    stderr: Labelled
    intercept_stderr: float
    weights: Labelled
    residuals: Labelled
    iterations: int
    converged: bool
    _line: Any = None  # The intercept and coefficients in float64, which predictions need.
    _names: Any = None
    _along: Any = None  # What a plot has along its x axis: the only column, or the fitted values.
    _fitted: Any = None
    _unit: str | None = None  # Of X.

    def predict(self, X: Container) -> Labelled:
        """Returns intercept + X @ coef. A data frame's columns are matched by name."""
        box, coef = unwrap(X, "X").converted(self._unit), self._line[1:]
        matrix = observations.in_order_of(self._names, box, len(coef))
        fitted = self._line[0] + np.einsum("nk,k->n", matrix, coef)
        if np.isnan(fitted).any() and len(fitted) == box.data.shape[0]:
            fitted[observations.rows_with_nulls(box)] = NO_RESULT
        fitted = fitted.astype(np.result_type(self.scale, box.data.dtype), copy=False)
        return observations.by_row([box], fitted) if len(fitted) == box.data.shape[0] else fitted

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw y, coloured by weight, against the only column or the fit. Returns the axes."""
        ax, order = plots.axes(ax), np.argsort(self._along)
        observed = self._fitted + plots.series(self.residuals)
        plots.weighted_points(ax, self._along, observed, plots.series(self.weights))
        line, reach = self._fitted[order], 2.5 * self.scale
        plots.band(
            ax, self._along[order], line, line - reach, line + reach, ("fit", "± 2.5 scales")
        )
        along = "fitted value" if self._along is self._fitted else (self._names or ["x"])[0]
        return plots.finish(ax, "Robust regression", str(along), "y")


def checked_method(method: str, loss: Loss | None) -> Psi:
    if checks.choice("method", method, ("mm", "huber")) == "mm":
        return psi_of(Biweight() if loss is None else loss)
    psi = psi_of(Huber() if loss is None else loss)
    if psi.kind != HUBER:
        raise ValueError(
            f"loss must be rb.Huber() with method='huber'; got {loss!r}, which redescends and so "
            "needs the robust start of method='mm'"
        )
    return psi


def _whitened(box: Box, X: np.ndarray, y: np.ndarray, intercept: bool, rows: float) -> Design:
    size = X.shape[1] + intercept
    if size == 0:
        raise ValueError("X has no columns and intercept is False, so there is nothing to fit")
    if rows <= size or len(X) < size:
        raise ValueError(
            f"too few rows: X must have more usable rows than its {size} coefficients; got {len(X)}"
        )
    design = Design(X, intercept, y)
    flat = design.whiten()
    if flat is not None:
        raise ValueError(
            f"X has collinear columns: {observations.column_label(box, flat - intercept)} is "
            f"{'constant or ' if intercept else 'zero or '}"
            "a combination of those before it; drop it"
        )
    return design


def _in_data_units(design: Design, fit: irls.Fit, intercept: bool) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients and their standard errors, each with the intercept's first."""
    center, unit, back = design.center, design.unit, design.mixing.T.copy()
    if intercept:
        back[0] -= center[1:-1] / unit[1:-1] @ back[1:]
    variances = np.maximum(np.einsum("ij,jk,ik->i", back, fit.covariance, back), 0)
    coef, errors = (values * unit[-1] / unit[:-1] for values in (back @ fit.coef, variances**0.5))
    if not intercept:
        return np.r_[0, coef], np.r_[0, errors]
    coef[0] += center[-1]
    return coef, errors


def fit_regression(
    X: Container,
    y: Container,
    method: str,
    loss: Loss | None,
    intercept: bool,
    sample_weight: Container,
    rng: Seed,
    nan_policy: str,
    tol: Number,
    max_iter: Integer,
) -> Regression:
    psi, intercept = checked_method(method, loss), checks.flag("intercept", intercept)
    limits = checks.non_negative("tol", tol), checks.integer("max_iter", max_iter, 1)
    generator, box = checks.generator(rng), unwrap(X, "X")
    matrix, boxes = observations.matrix_of(box), [box, observations.vector_beside(box, y, "y")]
    response, counts = observations.matrix_of(boxes[1]), np.ones(len(matrix))
    if sample_weight is not None:
        weighing = observations.vector_beside(box, sample_weight, "sample_weight")
        counts[:] = read_raw_weights(weighing).ravel()
        complete = ~np.isnan(matrix).any(axis=1) & ~np.isnan(response[:, 0])
        unusable = ~((counts >= 0) & (counts < np.inf))
        for bad in counts[unusable & complete][:1]:
            raise ValueError(
                f"sample_weight must be finite, not negative and not missing; got {bad}"
            )
        counts[unusable] = 1  # Their rows are dropped or refused anyway.
    usable = observations.usable_rows(boxes, [matrix, response], nan_policy, counts > 0)
    rows = slice(None) if usable.all() else usable
    counts, repeats = irls.scaled_counts(counts[rows])
    design = _whitened(box, matrix[rows], response[rows, 0], intercept, counts.sum())
    problem = irls.Problem(design, padded(counts), psi, *limits)
    with np.errstate(all="ignore"):
        if method == "mm":
            fit = irls.fit_mm(problem, generator)
        else:
            given = None if sample_weight is None else counts
            fit = irls.fit_huber(
                problem, lambda r: reduce(mad("normal", 0.0), r[: len(counts)], weights=given)
            )
        coef, errors = _in_data_units(design, fit, intercept)
        errors /= np.sqrt(repeats)
        fitted = coef[0] + np.einsum("nk,k->n", matrix, coef[1:])
        residuals, scale = response[:, 0] - fitted, fit.scale * design.unit[-1]
        if scale:
            weights = terms(residuals / scale, psi).weight
        else:
            sizes = abs(coef[0]) + np.einsum("nk,k->n", abs(matrix), abs(coef[1:]))
            weights = 1.0 * (abs(residuals) <= 1e-10 * design.unit[-1] + 1e-13 * sizes)
    report(0 if fit.converged else UNCONVERGED, nan_policy)
    weights, residuals = np.where(np.isnan(residuals), NO_RESULT, [weights, residuals])
    line = coef
    dtype = np.result_type(*[given.data.dtype for given in boxes])
    with np.errstate(over="ignore"):
        coef, errors, weights, residuals = (
            part.astype(dtype, copy=False) for part in (coef, errors, weights, residuals)
        )
        scale = dtype.type(scale)
    return Regression(
        coef[0],
        observations.by_column(box, coef[1:]),
        scale,
        observations.by_column(box, errors[1:]),
        errors[0],
        observations.by_row(boxes, weights),
        observations.by_row(boxes, residuals),
        fit.iterations,
        fit.converged,
        line.copy(),
        observations.column_names(box),
        matrix[:, 0].copy() if matrix.shape[1] == 1 else fitted,
        fitted,
        box.unit,
    )
