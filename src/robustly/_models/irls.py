"""Huber and MM regression on a whitened `Design`, in its standardised units.

Huber (1973), "Robust regression: asymptotics, conjectures and Monte Carlo"; Yohai (1987), "High
breakdown-point and high efficiency robust estimates for regression".
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._jit.entry import Entry
from .._jit.types import Floats
from .._kernels.losses import Psi, Terms, biweight_terms, terms
from . import fitting, linear
from .design import Design, padded, run_candidates
from .linear import BODY, OBJECTIVE, SETTLED
from .s_steps import S_CONSTANT, S_LOSS, rounding_of

SEARCH_ROWS = 400  # With more observations, the first steps are taken on a subsample.
_STEPS_A_CALL = 20
_FAR_LEVERAGE = 1e3
_MOST_REPEATS = 2.0**64


@Entry
def _solve(gram: Floats, right: Floats) -> None:
    linear.solve(gram, right)


def scaled_counts(weights: np.ndarray) -> tuple[np.ndarray, float]:
    """Counts whose sums stay finite, and how many observations each unit of them stands for."""
    if not len(weights):
        return weights, 1.0
    if (weights != np.floor(weights)).any():
        relative = weights / weights.max()
        return relative / relative.mean(), 1.0
    repeats = max(weights.max() / _MOST_REPEATS, 1.0)
    return weights / repeats, repeats


class Problem(NamedTuple):
    design: Design
    counts: np.ndarray  # Sample weights, padded.
    loss: Psi
    tol: float
    max_iter: int

    def residuals(self, coef: np.ndarray) -> np.ndarray:
        out = np.empty(len(self.counts))
        self.design.over_observations(fitting.residuals, 2 * len(coef), coef, out)
        return out

    def terms(self, r: np.ndarray) -> Terms:
        return terms(r, self.loss)

    def step(self, residuals: np.ndarray, scale: float) -> np.ndarray:
        size = self.design.size
        sums = np.zeros((self.design.shards, size * (size + 1)))
        self.design.over_observations(
            fitting.equations, size**2, residuals, self.counts, self.loss, scale, sums
        )
        total = sums.sum(axis=0)
        _solve.call(total[size:], total[:size])
        return total[:size]


class Fit(NamedTuple):
    coef: np.ndarray
    residuals: np.ndarray
    scale: float  # 0 for a perfect fit.
    iterations: int
    converged: bool
    covariance: np.ndarray


def _reweight(problem: Problem, coef: np.ndarray, scale_of: Callable[[np.ndarray], float]) -> Fit:
    iterations, converged = 0, False
    while True:
        residuals, rounding = problem.residuals(coef), rounding_of(coef)
        scale = scale_of(residuals)
        if converged or iterations == problem.max_iter:
            scale = scale if scale > 16 * rounding else 0.0
            return Fit(coef, residuals, scale, iterations, converged, np.zeros((len(coef),) * 2))
        step = problem.step(residuals, max(scale, rounding))
        coef, iterations = coef + step, iterations + 1
        converged = bool(np.linalg.norm(step) <= problem.tol * scale + rounding)


def fit_huber(problem: Problem, mad_about_zero: Callable[[np.ndarray], float]) -> Fit:
    """From least squares, with the scale taken afresh at each step, and Huber's H1 covariance."""
    design, counts = problem.design, problem.counts
    if max(design.table[:-1].max(), -design.table[:-1].min()) > _FAR_LEVERAGE:
        design.whiten(bounded=False)  # Here far points keep their say.
    # A response of 1e100 would otherwise take hundreds of steps to forget.
    start = problem.step(np.clip(design.table[-1], -1e6, 1e6), 1e7 / problem.loss.a)
    fit = _reweight(problem, start, mad_about_zero)
    if fit.scale == 0:
        return fit
    psi, _, slope = problem.terms(fit.residuals / fit.scale)
    n, p = counts.sum(), design.size
    inside = (counts * slope).sum() / n
    correction = 1 + p / n * (1 - inside) / inside
    variance = (counts * psi * psi).sum() / (n - p) * (correction * fit.scale / inside) ** 2
    return fit._replace(covariance=variance * np.linalg.pinv(design.gram(counts), hermitian=True))


def _search(problem: Problem, rng: np.random.Generator) -> np.ndarray:
    """The state of the S-estimate: many starts, of which fewer and fewer are refined further."""
    design, counts = problem.design, problem.counts
    size, n = design.size, counts.sum()
    chances = None if np.ptp(counts[: design.count]) == 0 else counts[: design.count] / n
    states = np.zeros((1000 if size <= 20 else 500, BODY + size))
    draws = rng.choice(design.count, (len(states) - 1, 3 * size), p=chances)
    run_candidates(fitting.elemental_fits, design.table, 0, design.count, draws, states[1:])
    states[:, OBJECTIVE] = 1  # The first candidate is the flat fit through the medians.
    least = max(SEARCH_ROWS, 10 * size)
    for rows, steps, kept in ((least, 2, 20), (5 * least, 8, 4)):
        table, weights = design.table, counts
        if design.count > 2 * rows:
            table = padded(table[:, rng.choice(design.count, rows, p=chances)])
            weights = padded(np.ones(rows))
        target = (weights.sum() - size) / 2
        run_candidates(fitting.refinements, table, steps, weights, target, steps, 0.0, states)
        states = states[np.argsort(states[:, OBJECTIVE], kind="stable")[:kept]]
    for _ in range(0, problem.max_iter, _STEPS_A_CALL):
        steps = min(_STEPS_A_CALL, problem.max_iter)
        arguments = counts, (n - size) / 2, steps, max(problem.tol, 1e-7), states
        run_candidates(fitting.refinements, design.table, steps, *arguments)
        states = states[np.argsort(states[:, OBJECTIVE], kind="stable")[:2]]
        if states[0, SETTLED]:
            break
    return states[0]


def _mm_covariance(problem: Problem, fit: Fit, first_residuals: np.ndarray) -> np.ndarray:
    """Croux, Dhaene and Hoorelbeke (2003), "Robust standard errors for robust estimators"."""
    design, counts, n = problem.design, problem.counts, problem.counts.sum()
    r, first = fit.residuals / fit.scale, np.clip(first_residuals / fit.scale, -2, 2)
    psi, _, slope = problem.terms(r)
    chi = 1 - np.maximum(1 - (first / S_CONSTANT) ** 2, 0) ** 3
    chi_slope = biweight_terms(first, S_LOSS).psi * 6 / S_CONSTANT**2
    bread = fit.scale * np.linalg.pinv(design.gram(counts * slope), hermitian=True)
    drift, overlap = (
        bread @ np.einsum("kn,n->k", design.table[:-1], counts * factor)
        for factor in (slope * r, psi * chi)
    )
    drift *= n / (counts * chi_slope * first).sum()
    mixed, spread = np.outer(drift, overlap), (counts * (chi * chi - 0.25)).sum() / n
    sandwich = bread @ design.gram(counts * psi * psi) @ bread
    return sandwich + (spread * np.outer(drift, drift) - mixed - mixed.T) / n


def fit_mm(problem: Problem, rng: np.random.Generator) -> Fit:
    state = _search(problem, rng)
    fit = _reweight(problem, state[BODY:], lambda _: state[OBJECTIVE])
    fit = fit._replace(converged=fit.converged and bool(state[SETTLED] or fit.scale == 0))
    if fit.scale == 0:
        return fit
    return fit._replace(covariance=_mm_covariance(problem, fit, problem.residuals(state[BODY:])))
