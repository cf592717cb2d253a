"""Observations as a standardised, whitened table, so that no fit depends on the columns' units."""

from typing import Any

import numpy as np

from .._core.data.arrays import Array
from .._core.drivers.shards import Task
from .._jit.instructions.simd import WIDTH
from .._kernels.ranks import EPSILON
from . import fitting

GLANCE = 2048  # Centres, units and correlations are taken from about this many observations.
FARTHEST = 1e100  # Standardised values are clamped here, so that their products are finite.
_COLLINEAR = 1e-9
_QR_BLOCK = 256  # Small enough for LAPACK to use one thread, and so to round one way.


def padded(values: np.ndarray) -> np.ndarray:
    """A copy with zeros up to a whole vector along the last axis."""
    count = values.shape[-1]
    result = np.zeros((*values.shape[:-1], count + -count % WIDTH))
    result[..., :count] = values
    return result


def glance(count: int) -> np.ndarray:
    """Positions spread evenly, in golden-ratio steps that match no period of the data."""
    if count <= GLANCE:
        return np.arange(count)
    return (np.arange(GLANCE) * 0.6180339887498949 % 1 * count).astype(np.int64)


def upper_root(rows: np.ndarray) -> np.ndarray:
    """R of the QR factorisation of a tall matrix."""
    size = rows.shape[1]
    block = max(_QR_BLOCK, 4 * size)
    while True:
        rows = np.pad(rows, ((0, -len(rows) % block), (0, 0))).reshape(-1, block, size)
        rows = np.reshape(np.linalg.qr(rows, mode="r"), (-1, size))
        if len(rows) <= size:
            return rows


def run_candidates(task: Task, table: np.ndarray, steps: int, *args: Any) -> None:
    """Run a task whose last argument is the candidates' states."""
    size, length = table.shape
    cost = len(args[-1]) * (steps + 1) * size * size * (length + size) / 4
    task.run(len(args[-1]), 0, cost, table, *args, space=2 * length + size * (size + 1))


def longest_step(rows: int, columns: int) -> float:
    """About how many nanoseconds a fit may go without a chance to see Ctrl-C."""
    return 3.0 * rows * (columns + 4) ** 2


class Design:
    """``table`` has a row for ones (if centred), each column of ``X``, and ``y`` (if given).

    Each is (value - ``center``) / ``unit``; `whiten` then multiplies all but ``y`` by ``mixing``.
    """

    def __init__(self, X: np.ndarray, centred: bool, y: np.ndarray | None = None) -> None:
        self.count, self.size = len(X), X.shape[1] + centred
        self.table = np.empty((self.size + (y is not None), self.count + -self.count % WIDTH))
        self.table[:, self.count :] = 0
        self.shards = -(-self.count // fitting.SHARD)
        self.center, self.unit = np.zeros(len(self.table)), np.ones(len(self.table))
        self.mixing, seen = np.eye(self.size), glance(self.count)
        response = np.empty(0) if y is None else y.astype(np.float64, copy=False)
        with np.errstate(over="ignore"):
            for k, row in enumerate([*X.T, response][: len(self.table) - centred], centred):
                self._measure(k, row, row[seen].astype(np.float64), centred)
        reading = Array(X.view()).lay_out((0,)).table, response, centred
        self.over_observations(
            fitting.standardise, 8 * len(self.table), *reading, self.center, self.unit, FARTHEST
        )

    def _measure(self, k: int, row: np.ndarray, seen: np.ndarray, centred: bool) -> None:
        if centred:
            self.center[k] = np.partition(seen, len(seen) // 2)[len(seen) // 2]
        sizes = abs((seen if (seen != self.center[k]).any() else row) - self.center[k])
        sizes = sizes[sizes > 0]
        if len(sizes):
            middle = (len(sizes) - 1) // 2
            self.unit[k] = min(np.partition(sizes, middle)[middle], 1e308)

    def over_observations(self, task: Task, work: int, *args: object) -> None:
        task.run(self.shards, 0, self.count * work / 4, self.table, *args)

    def gram(self, weights: np.ndarray) -> np.ndarray:
        """The weighted products of the rows other than ``y``; ``weights`` is padded."""
        grams = np.zeros((self.shards, self.size**2))
        self.over_observations(fitting.products, self.size**2, self.size, weights, grams)
        lower = grams.sum(axis=0).reshape(self.size, self.size)
        return lower + np.tril(lower, -1).T

    def _root(
        self, observations: np.ndarray | slice, bounded: bool
    ) -> tuple[np.ndarray, int | None]:
        rows = self.table[: self.size, observations].T
        if bounded:  # Far points would otherwise make the rest look flat.
            rows = rows / np.maximum(abs(rows).max(axis=1, keepdims=True) / 4, 1)
        root = upper_root(rows) / np.sqrt(len(rows))
        blur = np.maximum.accumulate(16 * EPSILON * abs(self.center) / self.unit)[: self.size]
        limit = (_COLLINEAR + np.minimum(blur, 1e-4)) * np.linalg.norm(root, axis=0)
        flat = np.flatnonzero(abs(root.diagonal()) <= limit)
        return root, int(flat[0]) if len(flat) else None

    def whiten(self, bounded: bool = True) -> int | None:
        """Decorrelate the rows; or give the first that is a combination of those before it."""
        root, flat = self._root(glance(self.count) if bounded else slice(self.count), bounded)
        if flat is not None and bounded and self.count > GLANCE:
            root, flat = self._root(slice(self.count), bounded)
        if flat is None:
            lower = np.ascontiguousarray(np.tril(np.linalg.inv(root).T))
            self.over_observations(fitting.transform, self.size**2, lower)
            self.mixing = lower @ self.mixing
        return flat
