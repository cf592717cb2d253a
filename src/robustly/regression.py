"""Linear models that resist outliers."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ._adapters import observations
from ._adapters.box import Box
from ._adapters.companions import are_whole, checked_weights, read_raw_weights
from ._adapters.unwrap import unwrap
from ._display import plots
from ._display.results import Result, describe_fields, table
from ._engine import checks, regression
from ._engine.design import Design, padded
from ._engine.diagnostics import SmallSampleWarning, refuse_nan, report, warn
from ._engine.slopes import middle_slopes
from ._kernels.missing import NO_RESULT
from ._kernels.status import UNCONVERGED
from .losses import Biweight, Huber, Loss, _checked_loss
from .quantiles import median
from .scale import mad


@dataclass(frozen=True, repr=False, eq=False)
class Regression(Result):
    """The result of `regress`.

    ``stderr`` goes with ``coef``. ``weights`` are the robustness weights, from 0 to 1; they and
    ``residuals`` have a place for every row, with NaN for the incomplete. A perfect fit of most
    rows has a ``scale`` of 0, and weights of 1 on it and 0 off it.
    """

    intercept: float
    coef: Any
    scale: float
    stderr: Any
    intercept_stderr: float
    weights: Any
    residuals: Any
    iterations: int
    converged: bool
    _line: Any = None  # The intercept and coefficients in float64, which predictions need.
    _names: Any = None
    _along: Any = None  # What a plot has along its x axis: the only column, or the fitted values.
    _fitted: Any = None
    _unit: str | None = None  # Of X.

    def predict(self, X: Any) -> Any:
        """intercept + X @ coef. A data frame's columns are matched by name."""
        box, coef = unwrap(X, "X").converted(self._unit), self._line[1:]
        matrix = observations.in_order_of(self._names, box, len(coef))
        fitted = self._line[0] + np.einsum("nk,k->n", matrix, coef)
        if np.isnan(fitted).any() and len(fitted) == box.data.shape[0]:
            fitted[observations.rows_with_nulls(box)] = NO_RESULT
        fitted = fitted.astype(np.result_type(self.scale, box.data.dtype), copy=False)
        return observations.by_row([box], fitted) if len(fitted) == box.data.shape[0] else fitted

    def plot(self, ax: Any = None) -> Any:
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


def _checked_method(method: str, loss: Any) -> Loss:
    if checks.choice("method", method, ("mm", "huber")) == "mm":
        return Biweight() if loss is None else _checked_loss(loss)
    if loss is not None and not isinstance(_checked_loss(loss), Huber):
        raise ValueError(
            f"loss must be rb.Huber() with method='huber'; got {loss!r}, which redescends and so "
            "needs the robust start of method='mm'"
        )
    return loss or Huber()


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


def _in_data_units(design: Design, fit: regression.Fit, intercept: bool) -> tuple[Any, Any]:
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


def regress(
    X: Any,
    y: Any,
    *,
    method: str = "mm",
    loss: Loss | None = None,
    intercept: bool = True,
    sample_weight: Any = None,
    rng: Any = None,
    nan_policy: str = "raise",
    tol: float = 1e-9,
    max_iter: int = 1000,
) -> Regression:
    """Fit y = intercept + X @ coef by solving sum(psi(r / s) x) = 0.

    Parameters
    ----------
    X
        A row for each observation; a vector is one column. A data frame names the coefficients.
    method
        ``"mm"`` starts from an S-estimate, as R's ``lmrob`` does, and resists outliers in X too.
        ``"huber"`` is statsmodels' ``RLM``. It is faster, but **does not resist leverage points**.
    loss
        By default `Biweight` for ``"mm"``; ``"huber"`` takes only `Huber`.
    sample_weight
        Whole weights act as repeats. Others are relative: they are scaled to average 1.
    rng
        A seed or a ``Generator``, for the random starts of ``"mm"``.
    nan_policy
        ``"omit"`` drops rows with NaN. Rows with masked or null entries are always dropped.
    tol, max_iter
        Iteration stops when the fit moves by less than ``tol`` scales.

    References
    ----------
    Yohai (1987), "High breakdown-point and high efficiency robust estimates for regression".

    Examples
    --------
    >>> fit = rb.regress([0, 1, 2, 3, 4, 5, 60], [1.1, 2.9, 5, 7.1, 8.9, 11, 0], rng=0)
    >>> print(fit.coef.round(1), fit.weights[-1])
    [2.] 0.0
    """
    loss, intercept = _checked_method(method, loss), checks.flag("intercept", intercept)
    limits = checks.non_negative("tol", tol), checks.integer("max_iter", max_iter, 1)
    generator, box = checks.generator(rng), unwrap(X, "X")
    matrix, boxes = observations.matrix_of(box), [box, observations.vector_beside(box, y, "y")]
    response, counts = observations.matrix_of(boxes[1]), np.ones(len(matrix))
    if sample_weight is not None:
        weighing = observations.vector_beside(box, sample_weight, "sample_weight")
        counts[:] = read_raw_weights(weighing).ravel()
        complete = ~np.isnan(matrix).any(axis=1) & ~np.isnan(response[:, 0])
        counts = checked_weights("sample_weight", counts, complete.__and__)
    usable = observations.usable_rows(boxes, [matrix, response], nan_policy, counts > 0)
    rows = slice(None) if usable.all() else usable
    counts, repeats = regression.scaled_counts(counts[rows], are_whole(counts[rows]))
    design = _whitened(box, matrix[rows], response[rows, 0], intercept, counts.sum())
    problem = regression.Problem(design, padded(counts), loss._constants, *limits)
    with np.errstate(all="ignore"):
        if method == "mm":
            fit = regression.fit_mm(problem, generator)
        else:
            given = None if sample_weight is None else counts
            fit = regression.fit_huber(
                problem, lambda r: mad(r[: len(counts)], center=0, weights=given)
            )
        coef, errors = _in_data_units(design, fit, intercept)
        errors /= np.sqrt(repeats)
        fitted = coef[0] + np.einsum("nk,k->n", matrix, coef[1:])
        residuals, scale = response[:, 0] - fitted, fit.scale * design.unit[-1]
        if scale:
            weights = loss._terms(residuals / scale)[1]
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


class Line(NamedTuple):
    """The result of `theil_sen`."""

    slope: Any
    intercept: Any

    def _repr_html_(self) -> str:
        return table("Line", describe_fields(self._asdict()))


def theil_sen(x: Any, y: Any, *, nan_policy: str = "propagate") -> Line:
    """The median of (y[j] - y[i]) / (x[j] - x[i]) over the pairs with distinct x.

    The intercept is median(y) - slope * median(x), as in SciPy, **whose arguments are (y, x)**.
    Time is O(n log n) and memory O(n). ``x`` must be finite; ``nan_policy`` applies to pairs.

    References
    ----------
    Sen (1968), "Estimates of the regression coefficient based on Kendall's tau".

    Examples
    --------
    >>> print(*rb.theil_sen([0, 1, 2, 3, 4], [1, 3, 5, 7, 1000]))
    2.0 1.0
    """
    checks.choice("nan_policy", nan_policy, checks.NAN_POLICIES)
    box = unwrap(x)
    if observations.matrix_of(box).shape[1] != 1:
        raise ValueError(f"x must be one column; got shape {box.data.shape}. Use regress for more")
    arrays = [b.data.in_memory() for b in (box, observations.vector_beside(box, y, "y"))]
    kind = np.result_type(*[array.dtype for array in arrays]).type
    present = ~np.any([np.broadcast_to(a.hidden(), a.shape).ravel() for a in arrays], axis=0)
    pairs = np.array([array.as_floats().ravel()[present] for array in arrays])
    missing = np.isnan(pairs)
    if missing.any() and nan_policy == "raise":
        refuse_nan("x" if missing[0].any() else "y")
    if missing.any() and nan_policy == "propagate":
        return Line(kind(np.nan), kind(np.nan))
    xs, ys = pairs[:, ~missing.any(axis=0)]
    if np.isinf(xs).any():
        raise ValueError("x must be finite; got inf. Only y may be infinite")
    middle = middle_slopes(xs, ys)
    if not middle:
        warn("x has fewer than two distinct values, so the line is NaN", SmallSampleWarning)
        return Line(kind(np.nan), kind(np.nan))
    with np.errstate(all="ignore"):
        slope = median(middle) + 0.0
        return Line(kind(slope), kind(median(ys) - slope * median(xs)))
