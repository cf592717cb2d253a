"""A statistic of every couple of columns of a table in memory."""

import numpy as np

from .._core.data.arrays import Array
from .._core.diagnostics import report
from .._core.drivers.shards import Task
from .._core.kinds import NUMBER
from .._jit.compile import kernel
from .._jit.entry import family
from .._jit.instructions.simd import WIDTH
from .._jit.interrupts import interruptibly
from .._jit.types import Real
from .declaration import FORMULAS, PairFormula, PairStatistic, of_products
from .kernels import matrices
from .kernels.comoments import Products
from .kernels.formulas import PairJob, formula_space
from .kernels.matrices import ENTRIES, PENDING, READ_ROWS, Orders, Panels
from .kernels.scores import normalised
from .plans import reduce_lanes

FEW_COLUMNS = 8  # Up to here, long columns are taken couple by couple, each on all threads.
MOST_COLUMNS = 50_000  # The matrix of so many takes 20 GB.


@kernel
def _cosine(sums: Products) -> Real:
    return normalised(sums.xy, sums.xx, sums.yy)


@family(lambda: [(None,), *[(one.scores.of_column,) for one in FORMULAS if one.scores]])
def _scoring(score: object) -> Task:
    """None stands for the deviations from the mean."""
    return matrices.bind_scores(score or matrices.deviations, score is None)  # type: ignore[arg-type]


@family(lambda: [(None,), *of_products()])
def _multiplying(declared: PairFormula | None) -> Task:
    """None stands for the cosine."""
    if declared is None:
        return matrices.bind_tiles(_cosine, (), False)
    return matrices.bind_tiles(declared.formula, declared.like, True)


def _shards_for(count: int) -> int:
    return count * -(-count // ENTRIES)


def _multiply(declared: PairFormula, job: PairJob, columns: np.ndarray, matrix: np.ndarray) -> None:
    (count, rows), scores = columns.shape, declared.scores
    side = -(-count // WIDTH)
    sums = np.empty((2, side * WIDTH))
    panels = Panels(np.empty((side, rows * WIDTH)), *np.empty(sums.shape, np.int64), *sums)
    scoring, cost = _scoring(scores and scores.of_column), count * declared.cost(rows)
    scoring.run(
        side * WIDTH, 0, cost, job.omit, columns, panels, even=False, space=2 * (rows + WIDTH)
    )
    if panels.counts.any():
        multiplying = _multiplying(None if scores else declared)
        multiplying.run(side * side, 0, 10 * side * side * rows, job, panels, matrix, even=False)
    if scores and scores.with_gaps and not panels.counts[:count].all():
        del panels
        scores.with_gaps(job, columns, matrix)


def rank_couples(job: PairJob, columns: np.ndarray, matrix: np.ndarray) -> None:
    count, rows = columns.shape
    present, counts = np.empty(columns.size, np.uint8), np.empty((2, count), np.int64)
    found = Orders(np.empty(columns.shape, np.int64), present, *counts)
    matrices.order_columns.run(count, 0, 15 * columns.size, job.omit, columns, found)
    shards, arguments = _shards_for(count), (max(job.least, 2), found, matrix)
    matrices.rank_couples.run(
        shards, 0, count * columns.size, *arguments, even=False, space=3 * rows
    )


def _upper_triangle(
    statistic: PairStatistic, omit: bool, columns: np.ndarray, planes: np.ndarray
) -> int:
    declared, (count, rows), status = statistic.declared, columns.shape, 0
    if count <= FEW_COLUMNS and rows > statistic.longest and not declared.scores:
        for i, j in zip(*np.triu_indices(count), strict=True):
            xs, ys = Array(columns[i]).lay_out_beside(Array(columns[j]), (0,))
            found, flags = reduce_lanes(statistic, xs, ys, omit, None)
            planes[:, i, j], status = found[:, 0, 0], status | flags
        return status
    job = statistic.job(rows, omit)
    if (declared.takes_products or declared.scores) and rows > 1:
        _multiply(declared, job, columns, planes[0])
    left = np.count_nonzero(np.isnan(planes[0])) - count * (count - 1) // 2
    space = declared.slots + formula_space(rows, declared.workspace(rows))
    cost, flat = max(left, 1) * declared.cost(rows), planes.reshape(len(planes), -1)
    shards = _shards_for(count)
    return matrices.fill_entries.run(shards, 0, cost, job, columns, flat, even=False, space=space)


def matrix_of(statistic: PairStatistic, nan_policy: str, quiet: int, table: Array) -> np.ndarray:
    """A float64 matrix a slot, for a table with a column for each variable."""
    layout, (rows, count) = table.lay_out((0,)), table.shape
    columns = np.empty((count, rows))
    planes = np.full((statistic.declared.slots, count, count), PENDING)
    if columns.size:
        shards = -(-count // WIDTH) * -(-rows // READ_ROWS)
        matrices.read_columns.run(shards, 0, columns.size, layout.table, columns)
    if count:
        cost, omit = ENTRIES * statistic.declared.cost(rows), nan_policy == "omit"
        status = interruptibly(cost, _upper_triangle, statistic, omit, columns, planes)
        report(status & ~quiet, nan_policy)
    return np.where(np.tri(count, dtype=bool), planes.swapaxes(1, 2), planes)


def settled(statistic: PairStatistic, dtype: np.dtype, matrix: np.ndarray) -> np.ndarray:
    """In its dtype. A correlation's diagonal is exactly 1, where it is a number."""
    with np.errstate(over="ignore"):
        matrix = matrix.astype(dtype)
    if statistic.declared.gives is NUMBER:
        np.fill_diagonal(matrix, np.rint(matrix.diagonal()))
    return matrix
