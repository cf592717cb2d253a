"""The search for the subset of rows whose covariance has the least determinant."""

from typing import NamedTuple

import numpy as np

from .._jit.entry import Entry
from .._regression import fitting
from .._regression.design import Design, padded, run_candidates, upper_root
from .._regression.linear import BODY, OBJECTIVE, SETTLED
from . import concentration

SEARCH_ROWS = 300  # With twice as many observations, the first steps are taken on a subsample.
_STEPS_A_CALL = 12
_WELL_SPREAD = 1e-5  # Of the least to the largest variance; with less, products lose digits.
_FLAT = 1e-7  # A spread this small, in whitened units, is a hyperplane.
_choose = Entry(concentration.choose_nearest)


def _best(states: np.ndarray, kept: int) -> np.ndarray:
    return states[np.unique(states[:, OBJECTIVE], return_index=True)[1][:kept]]


def search(design: Design, h: int, rng: np.random.Generator) -> np.ndarray:
    """A mask of ``h`` observations: many starts, of which fewer and fewer are taken further."""
    size, n = design.size, design.count
    least = max(SEARCH_ROWS, 10 * size)
    starts = 500 if n > 2 * least or size > 20 else min(600_000 // n, 5000)
    states = np.zeros((starts, BODY + size * size))
    states[0, BODY:] = np.eye(size).ravel()  # The first candidate is a ball around the medians.
    for rows, steps, kept in ((least, 3, 10 + starts // 50), (5 * least, _STEPS_A_CALL, 4)):
        table, count = design.table, n
        if n > 2 * rows:
            table, count = padded(table[:, rng.choice(n, rows, replace=False)]), rows
            if rows > least:  # More would only follow the subsample's own noise.
                steps, kept = 4, 2
        if rows == least:
            draws = rng.integers(count, size=(starts - 1, 4 * size))
            run_candidates(concentration.elemental_subsets, table, 0, draws, states[1:])
        run_candidates(
            concentration.concentrations, table, steps, count, -(-h * count // n), steps, states
        )
        states = _best(states, kept)
    lowest, steps = np.inf, _STEPS_A_CALL
    while True:
        run_candidates(concentration.concentrations, design.table, steps, n, h, steps, states)
        states = _best(states, 2)
        if states[0, SETTLED] or not states[0, OBJECTIVE] < lowest:
            break
        lowest = states[0, OBJECTIVE]
    space = np.empty(2 * design.table.shape[1])
    _choose.call(design.table, n, h, states[0, BODY:], space)
    return space[:n] == 1


class Spread(NamedTuple):
    distances: np.ndarray  # Squared; infinite off the flat that a singular subset lies in.
    singular: bool


def spread_about(design: Design, members: np.ndarray) -> Spread:
    """Mahalanobis distances from the mean and covariance of some observations."""
    products = design.gram(padded(members))
    sizes, count = np.linalg.eigvalsh(products), members.sum()
    if sizes[0] > _WELL_SPREAD * sizes[-1]:  # The row of ones takes the mean off.
        root = np.linalg.inv(np.linalg.cholesky(products))
        distances = padded(np.empty(design.count))
        root[0] = 0
        design.over_observations(fitting.leverages, design.size**2, root, distances)
        return Spread(distances[: design.count] * (count - 1), False)
    points = design.table[1:, : design.count]
    points = points - points[:, members].mean(axis=1, keepdims=True)
    _, sizes, axes = np.linalg.svd(upper_root(points[:, members].T) / np.sqrt(count - 1))
    scores, flat = np.einsum("jk,kn->jn", axes, points), sizes <= _FLAT * min(sizes[0], 1) + 1e-13
    with np.errstate(over="ignore"):
        distances = np.square(scores[~flat] / sizes[~flat, None]).sum(axis=0)
    if flat.any():
        reach = 10 * abs(scores[flat][:, members]).max() + 1e-12 * (1 + abs(points).max(axis=0))
        distances[(abs(scores[flat]) > reach).any(axis=0)] = np.inf
    return Spread(distances, bool(flat.any()))
