"""A linear fit from end to end: the caller's rows in, the result in their units and labels out."""

from typing import NamedTuple

import numpy as np

from .._containers.box import Box
from .._containers.companions import read_raw_weights
from .._containers.unwrap import unwrap
from .._core import checks
from .._core.data.arrays import Array
from .._core.diagnostics import ExactFitWarning, report, warn
from .._core.types import Container, Integer, Number, Seed
from .._jit.instructions.simd import WIDTH
from .._jit.interrupts import interruptibly
from .._kernels.losses import HUBER, Psi
from .._kernels.missing import NO_RESULT
from .._kernels.status import UNCONVERGED
from .._slices.scope import reduce
from .._statistics.losses import Biweight, Huber, Loss, psi_of
from .._statistics.scale import mad
from . import categories, fitting, irls, observations
from .design import Design, longest_step, padded
from .linear_fit import Regression
from .mm import fit_mm
from .standard_errors import Uncertainty, uncertainty

_ENDLESS = 1e8  # Degrees of freedom. Past this, Student's t is the normal.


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


class _Line(NamedTuple):
    """In the data's units, each with the intercept's first."""

    coef: np.ndarray
    errors: np.ndarray
    correlation: np.ndarray
    freedoms: np.ndarray


def _unmixing(design: Design, intercept: bool) -> np.ndarray:
    """From the whitened coefficients to those of the columns, each in its standard unit."""
    back = design.mixing.T.copy()
    if intercept:
        back[0] -= np.einsum("k,kj->j", design.center[1:-1] / design.unit[1:-1], back[1:])
    return back


def _in_data_units(design: Design, fit: irls.Fit, doubt: Uncertainty, intercept: bool) -> _Line:
    unit, back = design.unit, _unmixing(design, intercept)
    covariance = back @ doubt.covariance @ back.T
    spreads = np.sqrt(np.maximum(covariance.diagonal(), 0))
    correlation = np.nan_to_num((covariance + covariance.T) / 2 / np.outer(spreads, spreads))
    coef, errors = (values * unit[-1] / unit[:-1] for values in (back @ fit.coef, spreads))
    if not intercept:
        freedoms = np.r_[_ENDLESS, doubt.freedoms]
        return _Line(np.r_[0, coef], np.r_[0, errors], np.pad(correlation, (1, 0)), freedoms)
    coef[0] += design.center[-1]
    return _Line(coef, errors, correlation, doubt.freedoms)


def _by_row(
    matrix: np.ndarray, response: np.ndarray, line: np.ndarray, scale: float, loss: Psi
) -> list[np.ndarray]:
    """The fitted values, the residuals and the weights."""
    count, table = len(response), Array(matrix).lay_out((0,)).table
    results = [np.empty(count + -count % WIDTH) for _ in range(3)]
    shards, cost = -(-count // fitting.SHARD), count * (2 + len(line))
    fitting.report_rows.run(shards, 0, cost, table, response, line, scale, loss, *results)
    return [result[:count] for result in results]


class _Rows(NamedTuple):
    boxes: list[Box]  # Of X and y.
    matrix: np.ndarray
    response: np.ndarray
    counts: np.ndarray
    usable: np.ndarray


def _rows(box: Box, y: Container, sample_weight: Container, nan_policy: str) -> _Rows:
    matrix, boxes = observations.matrix_of(box), [box, observations.vector_beside(box, y, "y")]
    response, counts = observations.matrix_of(boxes[1]), np.broadcast_to(1.0, len(matrix))
    if sample_weight is not None:
        weighing = observations.vector_beside(box, sample_weight, "sample_weight")
        counts = np.array(read_raw_weights(weighing), np.float64).ravel()
        complete = ~np.isnan(matrix).any(axis=1) & ~np.isnan(response[:, 0])
        unusable = ~((counts >= 0) & (counts < np.inf))
        for bad in counts[unusable & complete][:1]:
            raise ValueError(
                f"sample_weight must be finite, not negative and not missing; got {bad}"
            )
        counts[unusable] = 1  # Their rows are dropped or refused anyway.
    wanted = sample_weight is None or counts > 0
    usable = observations.usable_rows(boxes, [matrix, response], nan_policy, wanted)
    return _Rows(boxes, matrix, response[:, 0], counts, usable)


def _coded_rows(
    box: Box, y: Container, sample_weight: Container, nan_policy: str
) -> tuple[_Rows, categories.Levels | None]:
    """A level that only dropped rows have gets no coefficient."""
    frame = categories.frame_of(box)
    if frame is None:
        return _rows(box, y, sample_weight, nan_policy), None
    levels = categories.levels_of(frame)
    rows = _rows(categories.coded(frame, levels), y, sample_weight, nan_policy)
    used = categories.levels_of(frame, rows.usable)
    if used != levels:
        rows = _rows(categories.coded(frame, used), y, sample_weight, "omit")._replace(
            usable=rows.usable
        )
    return rows, used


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
    generator = checks.steady_generator(rng)
    (boxes, matrix, response, counts, usable), levels = _coded_rows(
        unwrap(X, "X"), y, sample_weight, nan_policy
    )
    box, rows = boxes[0], slice(None) if usable.all() else usable
    repeated = sample_weight is None or irls.are_repeats(counts[rows])
    counts, repeats = (
        (counts[rows], 1.0) if sample_weight is None else irls.scaled_counts(counts[rows])
    )

    counts, count, total = padded(counts), len(counts), float(counts.sum())

    def solved() -> tuple[Design, irls.Fit, Uncertainty]:
        observed = matrix[rows], response[rows]
        design = _whitened(box, *observed, intercept, total)
        problem = irls.Problem(design, counts, total, psi, *limits, sample_weight is None)
        if method == "mm":
            fit = fit_mm(problem, *observed, generator)
        else:
            given = None if sample_weight is None else counts[:count]
            fit = irls.fit_huber(
                problem, lambda r: reduce(mad("normal", 0.0), r[:count], weights=given)
            )
        back = _unmixing(design, intercept)
        return design, fit, uncertainty(problem, fit, observed[0], repeated, back)

    with np.errstate(all="ignore"):
        design, fit, doubt = interruptibly(longest_step(*matrix.shape), solved)
        coef, errors, correlation, freedoms = _in_data_units(design, fit, doubt, intercept)
        freedoms = np.minimum(freedoms * repeats, _ENDLESS)
        errors /= np.sqrt(repeats)
        freedom = min(total * repeats - design.size, _ENDLESS)
        scale = fit.scale * design.unit[-1]
        fitted, residuals, weights = _by_row(matrix, response, coef, scale, psi)
        if not scale:
            sizes = abs(coef[0]) + np.einsum("nk,k->n", abs(matrix), abs(coef[1:]))
            on_fit = abs(residuals) <= 1e-10 * design.unit[-1] + 1e-13 * sizes
            weights = np.where(np.isnan(residuals), NO_RESULT, on_fit)
    if not scale:
        warn(
            f"exact fit: {on_fit[rows].sum()} of {count} rows lie on the fit, so the "
            "scale and the standard errors are 0; look for a mostly tied y",
            ExactFitWarning,
        )
    report(0 if fit.converged else UNCONVERGED, nan_policy)
    line, line_errors = coef.copy(), errors.copy()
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
        line,
        observations.column_names(box),
        matrix[:, 0].copy() if matrix.shape[1] == 1 else fitted,
        fitted,
        box.unit,
        levels,
        line_errors,
        correlation,
        freedom,
        intercept,
        freedoms,
        observations.vector_name(box),
    )
