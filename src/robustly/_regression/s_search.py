"""The S-estimate, from which MM regression starts."""

import numpy as np

from . import fitting
from .design import padded, run_candidates
from .irls import Problem, solution
from .linear import BODY, OBJECTIVE, SETTLED
from .s_steps import m_scale, take_step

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
    size, own = design.size, counts[: design.count]
    chances = None if problem.unweighted or np.ptp(own) == 0 else own / problem.total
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


def _refine_by_rows(
    problem: Problem, target: float, steps: int, tol: float, state: np.ndarray
) -> None:
    """`refine`, with threads that share the observations, since the candidates are few.

    Memory is the limit, so a step takes its weights from the pass that last corrected the scale.
    """
    design, size = problem.design, problem.design.size
    totals, state[SETTLED] = np.empty(2 + size * (size + 1)), False

    def summed(coef: np.ndarray, counts: np.ndarray, v: float) -> tuple[float, float]:
        sums = np.zeros((design.shards, len(totals)))
        design.over_observations(
            fitting.s_sums, 4 + size**2, coef, counts, problem.unweighted, v, sums
        )
        sums.sum(axis=0, out=totals)
        return totals[0], totals[1]

    for done in range(steps + 1):
        last = done == steps or state[SETTLED]
        state[OBJECTIVE] = m_scale(summed, state[BODY:], problem.counts, target, state, tol * last)
        if last:
            break
        take_step(state, solution(totals[2:], size), tol)


def settled(problem: Problem, states: np.ndarray, tol: float) -> np.ndarray:
    """The best of these candidates, refined on all the observations."""
    design, counts = problem.design, problem.counts
    target, steps = (problem.total - design.size) / 2, min(_STEPS_A_CALL, problem.max_iter)
    for _ in range(0, problem.max_iter, _STEPS_A_CALL):
        arguments = counts, target, steps, max(problem.tol, tol), states
        if design.count < MANY_ROWS:
            run_candidates(fitting.refinements, design.table, steps, *arguments)
        else:
            for state in states:
                _refine_by_rows(problem, *arguments[1:-1], state)
        states = states[np.argsort(states[:, OBJECTIVE], kind="stable")[:2]]
        if states[0, SETTLED]:
            break
    return states[0]
