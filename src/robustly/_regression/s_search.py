"""The S-estimate, from which MM regression starts."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from .._core.drivers.binding import NO_FLOATS
from . import fitting
from .design import padded, run_candidates
from .irls import Problem
from .linear import BODY, OBJECTIVE, SETTLED
from .s_steps import S_LOSS, m_scale, take_step

SEARCH_ROWS = 400  # With more observations, the first steps are taken on a subsample.
MANY_ROWS = 1 << 15  # From here, threads share the observations instead of the candidates.
_STEPS_A_CALL = 8
_SAME = 0.1  # In scales.
# The scale is least at the estimate, so its error is about the square of this.
FINE = 1e-5


def _distinct(states: np.ndarray) -> np.ndarray:
    """Without those so near a better one that they would end in the same place."""
    gaps = np.linalg.norm(states[:, None, BODY:] - states[:, BODY:], axis=2)
    return states[~np.tril(gaps < _SAME * states[0, OBJECTIVE], -1).any(axis=1)]


def search(problem: Problem, rng: np.random.Generator) -> np.ndarray:
    """The state of the S-estimate: many starts, of which fewer and fewer are refined further."""
    design, counts = problem.design, problem.counts
    size, n = design.size, counts.sum()
    chances = None if np.ptp(counts[: design.count]) == 0 else counts[: design.count] / n
    states = np.zeros((1000 if size <= 20 else 500, BODY + size))
    draws = rng.choice(design.count, (len(states) - 1, 3 * size), p=chances)
    run_candidates(fitting.elemental_fits, design.table, 0, design.count, draws, states[1:])
    states[:, OBJECTIVE] = 1  # The first candidate is the flat fit through the medians.
    least = max(SEARCH_ROWS, 10 * size)
    for rows, steps, kept in ((least, 1, 150), (least, 2, 20), (5 * least, 8, 4)):
        table, weights = design.table, counts
        if design.count > 2 * rows:
            table = padded(table[:, rng.choice(design.count, rows, p=chances)])
            weights = padded(np.ones(rows))
            steps = min(steps, 4)  # More would only follow the subsample's own noise.
        target = (weights.sum() - size) / 2
        run_candidates(fitting.refinements, table, steps, weights, target, steps, 0.0, states)
        states = states[np.argsort(states[:, OBJECTIVE], kind="stable")[:kept]]
    if design.count > 2 * least:
        states = _distinct(states)
    return settled(problem, states, FINE)


def _loss_and_slope(
    problem: Problem,
    coefs: Iterator[np.ndarray],
    residuals: np.ndarray,
    counts: np.ndarray,
    v: float,
) -> tuple[float, float]:
    """The residuals are first found for the next of the ``coefs``, while there is one."""
    sums, coef = np.empty((problem.design.shards, 2)), next(coefs, NO_FLOATS)
    arguments = coef, residuals, counts, problem.unweighted, v, sums
    problem.design.over_observations(fitting.losses_and_slopes, 4 + 2 * len(coef), *arguments)
    loss, slope = sums.sum(axis=0)
    return loss, slope


def _refine_by_rows(
    problem: Problem, target: float, steps: int, tol: float, state: np.ndarray
) -> None:
    """`refine`, with threads that share the observations, since the candidates are few."""
    residuals, state[SETTLED] = np.empty(len(problem.counts)), False
    for done in range(steps + 1):
        summed = partial(_loss_and_slope, problem, iter([state[BODY:]]))
        state[OBJECTIVE] = m_scale(summed, residuals, problem.counts, target, state, tol)
        if done == steps or state[SETTLED]:
            break
        take_step(state, problem.step(residuals, state[OBJECTIVE]), tol)


def settled(problem: Problem, states: np.ndarray, tol: float) -> np.ndarray:
    """The best of these candidates, refined on all the observations."""
    design, counts = problem.design, problem.counts
    target, steps = (counts.sum() - design.size) / 2, min(_STEPS_A_CALL, problem.max_iter)
    for _ in range(0, problem.max_iter, _STEPS_A_CALL):
        arguments = counts, target, steps, max(problem.tol, tol), states
        if design.count < MANY_ROWS:
            run_candidates(fitting.refinements, design.table, steps, *arguments)
        else:
            for state in states:
                _refine_by_rows(problem._replace(loss=S_LOSS), *arguments[1:-1], state)
        states = states[np.argsort(states[:, OBJECTIVE], kind="stable")[:2]]
        if states[0, SETTLED]:
            break
    return states[0]
