"""Concentration steps, on a table whose first row is ones.

Rousseeuw and Van Driessen (1999), "A fast algorithm for the minimum covariance determinant
estimator". With that row, the products of a subset hold its mean as well as its covariance.
"""

from math import inf, log

from .._core.drivers.shards import Task
from .._jit.compile import kernel, routine
from .._jit.instructions.memory import cell, rest, row_of, span
from .._jit.instructions.simd import WIDTH, minimum, splat, store, where
from .._jit.types import Floats, FloatTable, IntTable, Spaces
from .._kernels.selection import place_pair
from .._regression.linear import BODY, OBJECTIVE, SETTLED, add_products, combine, fill, invert_root


@routine
def fit_subset(table: FloatTable, members: Floats, root: Floats) -> float:
    """Find the inverse Cholesky factor of a subset's products, and half its log determinant."""
    size, half_log = len(table), 0.0
    fill(root, 0.0)
    add_products(table, size, 0, members, root)
    invert_root(root, size)
    for j in range(size):
        half_log -= log(root[j * size + j])
    return half_log


@kernel
def _distances(table: FloatTable, root: Floats, out: Floats) -> None:
    for i in range(0, len(out), WIDTH):
        total = splat(0.0)
        for j in range(1, len(table)):
            score = combine(table, span(root, j * len(table), j + 1), i)
            total += score * score
        store(out, i, minimum(total, inf))  # NaN, after an overflow, is far away.


@routine
def choose_nearest(table: FloatTable, count: int, h: int, root: Floats, space: Floats) -> None:
    """Start ``space`` with 1 for the ``h`` nearest of ``count`` observations, and 0 for others."""
    members, ranked = span(space, 0, table.shape[1]), span(space, table.shape[1], count)
    _distances(table, root, members)
    for i in range(count):
        store(ranked, i, cell(members, i))
    place_pair(ranked, h - 1, h - 1)
    reach, ties = ranked[h - 1], 0
    for i in range(h):
        ties += cell(ranked, i) == reach
    for i in range(count):
        tied = cell(members, i) == reach
        store(members, i, where((cell(members, i) < reach) | (tied & (ties > 0)), 1.0, 0.0))
        ties -= tied
    fill(rest(members, count), 0.0)


@Task
def elemental_subsets(
    shard: int,
    worker: int,
    spaces: Spaces,
    table: FloatTable,
    draws: IntTable,
    states: FloatTable,
) -> int:
    """Start each candidate from the first distinct draws, as many as the table has rows."""
    members, found = span(row_of(spaces, worker), 0, table.shape[1]), 0
    fill(members, 0.0)
    for i in range(draws.shape[1]):
        if found < len(table) and not members[draws[shard, i]]:
            members[draws[shard, i]], found = 1.0, found + 1
    fit_subset(table, members, rest(row_of(states, shard), BODY))
    return 0


@Task
def concentrations(
    shard: int,
    worker: int,
    spaces: Spaces,
    table: FloatTable,
    count: int,
    h: int,
    steps: int,
    states: FloatTable,
) -> int:
    """A candidate's objective is half the log determinant, and its body the inverse factor."""
    state, space = row_of(states, shard), row_of(spaces, worker)
    previous, root = inf, rest(state, BODY)
    for _ in range(steps):
        choose_nearest(table, count, h, root, space)
        state[OBJECTIVE] = fit_subset(table, span(space, 0, table.shape[1]), root)
        state[SETTLED] = not state[OBJECTIVE] < previous
        if state[SETTLED]:
            break
        previous = state[OBJECTIVE]
    return 0
