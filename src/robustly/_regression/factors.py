"""A start for MM regression where columns tell groups apart.

Random starts fit a small group through whichever of its rows they draw, and no later step can leave
an outlier. Such columns have no far points, so least absolute deviations are safe for them, and
have one answer. Maronna and Yohai (2000), "Robust regression with both continuous and categorical
predictors".
"""

import numpy as np

from .design import Design, glance
from .irls import Problem
from .linear import BODY, OBJECTIVE
from .s_search import search

_SPARSE = 0.9  # A column with this share of one value matters to few rows, as an indicator does.
_MOST_STEPS, _ROUNDS = 60, 12
_LEAST_WEIGHT, _RESOLVED = 1e-10, 1e11


def grouping_columns(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which columns seem to be indicators or contrasts, and which others are mostly one value."""
    seen = np.sort(X[glance(len(X))].T)
    coded = np.count_nonzero(seen[:, 1:] != seen[:, :-1], axis=1) <= 2
    usual = np.mean(seen == seen[:, [seen.shape[1] // 2]], axis=1)
    return coded, ~coded & (usual >= _SPARSE)


def cells_of(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct observations of a table with a row for each variable, and which each one is."""
    signatures = np.einsum("k,kn->n", np.random.default_rng(0).random(len(columns)), columns)
    _, firsts, cell_of = np.unique(signatures, return_index=True, return_inverse=True)
    return columns[:, firsts].T, cell_of


def _typical(values: np.ndarray) -> float:
    sizes = np.sort(abs(values[glance(len(values))]))
    sizes = sizes[sizes > 0]
    return float(sizes[len(sizes) // 2]) if len(sizes) else 1.0


class Factors:
    """A design in two parts. Rows that are alike in the grouping columns make one cell."""

    def __init__(self, problem: Problem, plain: Design, grouping: np.ndarray) -> None:
        """``plain`` is the problem's design before it was whitened."""
        self.problem, self.counts = problem, problem.counts[: plain.count]
        self.grouping = np.r_[np.ones(plain.size - len(grouping), bool), grouping]
        table = plain.table[:, : plain.count]
        self.y, self.others = table[-1], table[:-1][~self.grouping]
        self.cells, self.cell_of = cells_of(table[:-1][self.grouping])

    def _fitted(self, effects: np.ndarray) -> np.ndarray:
        return (self.cells @ effects)[self.cell_of]

    def _gram(self, weights: np.ndarray) -> np.ndarray:
        return self.cells.T * np.bincount(self.cell_of, self.counts * weights) @ self.cells

    def effects(self, values: np.ndarray, precision: float = 0.02) -> np.ndarray:
        """By least absolute deviations, rounded off within a fraction of the usual residual."""
        effects, residuals = np.zeros(self.cells.shape[1]), values
        for _ in range(_MOST_STEPS):
            usual = _typical(residuals)
            weights = 1 / np.maximum(abs(residuals) * (4 / usual), 1)
            pulls = self.cells.T @ np.bincount(self.cell_of, self.counts * weights * residuals)
            gram = self._gram(np.maximum(weights, _LEAST_WEIGHT))
            step = np.linalg.solve(gram + np.diag(1e-14 * gram.diagonal() + 1e-300), pulls)
            effects += step
            residuals = values - self._fitted(effects)
            if abs(self.cells @ step).max() <= precision * usual:
                break
        return effects

    def _within_groups(self, values: np.ndarray, precision: float = 0.02) -> np.ndarray:
        return values - self._fitted(self.effects(values, precision))

    def slopes(self, rng: np.random.Generator) -> np.ndarray:
        """Of the other columns, by S-estimates within groups. Medians do not add, hence rounds."""
        slopes = np.zeros(len(self.others))
        if not len(slopes):
            return slopes
        within = np.array([self._within_groups(column, 0.2) for column in self.others])
        scale = np.inf
        for _ in range(_ROUNDS):
            design = Design(within.T, False, self._within_groups(self.y - slopes @ self.others))
            design.whiten()
            state = search(self.problem._replace(design=design), rng)
            slopes += design.mixing.T @ state[BODY:] * design.unit[-1] / design.unit[:-1]
            before, scale = scale, state[OBJECTIVE] * design.unit[-1]
            if scale > 0.8 * before:
                break
        return slopes

    def slopes_in(self, coef: np.ndarray) -> np.ndarray:
        return (self.problem.design.mixing.T @ coef)[~self.grouping]

    def _take_sides(self, effects: np.ndarray, values: np.ndarray) -> None:
        """A group split evenly has its median in the gap. Move it to its less extreme rows."""
        residuals = values - self._fitted(effects)
        near = abs(residuals) <= 3 * _typical(residuals)
        sizes, axes = np.linalg.eigh(self._gram(1.0 * near))
        free = axes[:, sizes <= 1e-12 * sizes[-1]]
        while free.shape[1]:
            reaches = self.cells @ free
            stranded = np.flatnonzero((abs(reaches).max(axis=1) > 1e-6)[self.cell_of])
            if not len(stranded):
                return
            row = stranded[np.argmin(abs(values[stranded]))]
            cell, reach = self.cells[self.cell_of[row]], reaches[self.cell_of[row]]
            direction = free @ reach / (reach @ reach)
            effects += direction * (values[row] - cell @ effects)
            free = free @ np.linalg.qr(reach[:, None], "complete")[0][:, 1:]

    def start(self, slopes: np.ndarray) -> np.ndarray:
        """Coefficients of the whitened design."""
        values, coef = self.y - slopes @ self.others, np.empty(len(self.grouping))
        values[abs(values) > _RESOLVED] = 0  # Fitting one would round away all other residuals.
        effects = self.effects(values)
        self._take_sides(effects, values)
        coef[self.grouping], coef[~self.grouping] = effects, slopes
        return np.linalg.solve(self.problem.design.mixing.T, coef)
