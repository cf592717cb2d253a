"""Reweighted least squares and Huber regression on a whitened `Design`, in its standardised units.

Huber (1973), "Robust regression: asymptotics, conjectures and Monte Carlo".
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._jit.entry import Entry
from .._kernels.losses import Psi
from . import fitting, linear
from .design import Design
from .s_steps import rounding_of

_FAR_LEVERAGE = 1e3
_MOST_REPEATS = 2.0**64
_NEAR, _MOST_STRETCH = 0.02, 1.5  # A step that is stretched by under 2 still lowers the loss.
_solve, _invert_root = Entry(linear.solve), Entry(linear.invert_root)


def inverse_root(gram: np.ndarray) -> np.ndarray:
    root = np.tril(gram)
    _invert_root.call(root.reshape(-1), len(root))
    return root


def solution(equations: np.ndarray, size: int) -> np.ndarray:
    """Of those that `add_equations` sums, which it spoils."""
    _solve.call(equations[size:], equations[:size])
    return equations[:size]


def are_repeats(weights: np.ndarray) -> bool:
    return bool((weights == np.floor(weights)).all())


def scaled_counts(weights: np.ndarray) -> tuple[np.ndarray, float]:
    """Counts whose sums stay finite, and how many observations each unit of them stands for."""
    if not len(weights):
        return weights, 1.0
    if not are_repeats(weights):
        relative = weights / weights.max()
        return relative / relative.mean(), 1.0
    repeats = max(weights.max() / _MOST_REPEATS, 1.0)
    return weights / repeats, repeats


class Problem(NamedTuple):
    design: Design
    counts: np.ndarray  # Sample weights, padded.
    total: float  # Of those.
    loss: Psi
    tol: float
    max_iter: int
    unweighted: bool = False

    def residuals(self, coef: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """A loop hands the last ones back, since fresh pages cost more than filling them."""
        out = np.empty(len(self.counts)) if out is None else out
        self.design.over_observations(fitting.residuals, 2 * len(coef), coef, out)
        return out

    def step(self, residuals: np.ndarray, scale: float) -> np.ndarray:
        size = self.design.size
        sums = np.zeros((self.design.shards, size * (size + 1)))
        arguments = residuals, self.counts, self.unweighted, self.loss, scale, sums
        self.design.over_observations(fitting.equations, size**2, *arguments)
        return solution(sums.sum(axis=0), size)


class Fit(NamedTuple):
    coef: np.ndarray
    residuals: np.ndarray
    scale: float  # 0 for a perfect fit.
    iterations: int
    converged: bool


def is_exact(scale: float, coef: np.ndarray) -> bool:
    return not scale > 16 * rounding_of(coef)


def _stretched(stretch: float, last: np.ndarray, step: np.ndarray) -> float:
    """Reweighting falls short by a steady share. After Barzilai and Borwein (1988)."""
    shrinkage = 1 - (last @ step) / (last @ last)
    return min(max(stretch / shrinkage, 1.0), _MOST_STRETCH) if shrinkage > 0 else 1.0


def reweight(problem: Problem, coef: np.ndarray, scale_of: Callable[[np.ndarray], float]) -> Fit:
    iterations, converged, residuals = 0, False, None
    stretch, last = 1.0, np.zeros(len(coef))
    while True:
        residuals, rounding = problem.residuals(coef, residuals), rounding_of(coef)
        scale = scale_of(residuals)
        if converged or iterations == problem.max_iter:
            scale = 0.0 if is_exact(scale, coef) else scale
            return Fit(coef, residuals, scale, iterations, converged)
        step = problem.step(residuals, max(scale, rounding))
        near = iterations and np.linalg.norm(last) < _NEAR * scale
        stretch = _stretched(stretch, last, step) if near else 1.0
        coef, iterations, last = coef + stretch * step, iterations + 1, step
        converged = bool(np.linalg.norm(step) <= problem.tol * scale + rounding)


def fit_huber(problem: Problem, mad_about_zero: Callable[[np.ndarray], float]) -> Fit:
    """From least squares, with the scale taken afresh at each step."""
    design = problem.design
    if max(design.table[:-1].max(), -design.table[:-1].min()) > _FAR_LEVERAGE:
        design.whiten(bounded=False)  # Here far points keep their say.
    # A response of 1e100 would otherwise take hundreds of steps to forget.
    start = problem.step(np.clip(design.table[-1], -1e6, 1e6), 1e7 / problem.loss.a)
    return reweight(problem, start, mad_about_zero)
