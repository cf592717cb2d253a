"""Loops over the observations of a table, and over the candidates of a random search."""

from numba import types

from .._core.drivers.loading import block_address, gather
from .._core.drivers.shards import Task
from .._jit.compile import kernel
from .._jit.instructions.memory import cell, floats_at, rest, row_of, span, stack_array
from .._jit.instructions.simd import WIDTH, lane_sum, load, maximum, minimum, splat, store, where
from .._jit.types import LENGTH, Floats, FloatTable, IntTable, LaidOut, Spaces, StridedFloats
from .._kernels.losses import Psi, terms
from .._kernels.missing import NO_RESULT
from . import linear, s_steps

SHARD = 1 << 12
shard_of_floats = stack_array(types.float64, SHARD)


@Task
def standardise(
    shard: int,
    worker: int,
    table: FloatTable,
    layout: LaidOut,
    response: StridedFloats,
    centred: int,
    center: Floats,
    unit: Floats,
    most: float,
) -> int:
    """Fill the table with any ones, the layout's lanes, and any response."""
    start, pitch = shard * SHARD, table.shape[1]
    count, lanes = minimum(layout[0, LENGTH] - start, SHARD), len(table) - centred
    if len(response):
        lanes -= 1
        for i in range(start, start + count):
            table[len(table) - 1, i] = response[i]
    if lanes:
        target = rest(table, centred * pitch + start)
        gather(layout, (0, lanes, pitch), (start, count, 1), span(layout, 0, 0), target)
    linear.fill(span(table, start, count * centred), 1.0)
    for k in range(centred, len(table)):
        row = span(row_of(table, k), start, count)
        origin, size = center[k], unit[k]
        for i in range(len(row)):
            store(row, i, minimum(maximum((cell(row, i) - origin) / size, -most), most))
    return 0


@Task
def transform(shard: int, worker: int, table: FloatTable, lower: FloatTable) -> int:
    """Multiply the first rows by a lower triangle, in place."""
    for i in range(shard * SHARD, minimum((shard + 1) * SHARD, table.shape[1]), WIDTH):
        for j in range(len(lower) - 1, -1, -1):
            store(row_of(table, j), i, linear.combine(table, span(row_of(lower, j), 0, j + 1), i))
    return 0


@Task
def products(
    shard: int, worker: int, table: FloatTable, size: int, weights: Floats, grams: FloatTable
) -> int:
    start = shard * SHARD
    part = span(weights, start, minimum(len(weights) - start, SHARD))
    linear.add_products(table, size, start, part, row_of(grams, shard))
    return 0


@Task
def residuals(shard: int, worker: int, table: FloatTable, coef: Floats, out: Floats) -> int:
    start = shard * SHARD
    s_steps.find_residuals(table, coef, start, span(out, start, minimum(len(out) - start, SHARD)))
    return 0


@Task
def leverages(shard: int, worker: int, table: FloatTable, root: FloatTable, out: Floats) -> int:
    """Each observation's squared length, once it is multiplied by a lower triangle."""
    for i in range(shard * SHARD, minimum((shard + 1) * SHARD, len(out)), WIDTH):
        total = splat(0.0)
        for j in range(len(root)):
            score = linear.combine(table, span(row_of(root, j), 0, j + 1), i)
            total += score * score
        store(out, i, total)
    return 0


@Task
def influence_sums(
    shard: int,
    worker: int,
    table: FloatTable,
    influences: FloatTable,
    noise: Floats,
    first: Floats,
    second: Floats,
    sums: FloatTable,
) -> int:
    """For each row of ``influences``, sum(first u²); then sum(second u⁴). u is noise (row · x)."""
    end = minimum((shard + 1) * SHARD, len(noise))
    for start in range(shard * SHARD, end, linear.BLOCK):
        for j in range(len(influences)):
            squares, fourths = splat(0.0), splat(0.0)
            for i in range(start, minimum(start + linear.BLOCK, end), WIDTH):
                u = linear.combine(table, row_of(influences, j), i) * load(noise, i)
                square = u * u
                squares += square * load(first, i)
                fourths += square * square * load(second, i)
            sums[shard, j] += lane_sum(squares)
            sums[shard, len(influences) + j] += lane_sum(fourths)
    return 0


@Task
def report_rows(
    shard: int,
    worker: int,
    layout: LaidOut,
    response: StridedFloats,
    line: Floats,
    scale: float,
    loss: Psi,
    fitted: Floats,
    errors: Floats,
    weights: Floats,
) -> int:
    """In the data's units, with the intercept first in the ``line``. The results are padded."""
    for start in range(shard * SHARD, minimum((shard + 1) * SHARD, len(response)), linear.BLOCK):
        own = span(fitted, start, minimum(len(response) - start, linear.BLOCK))
        linear.fill(own, 0.0)
        for k in range(1, len(line)):
            room = span(linear.block_of_floats(), 0, len(own))
            column = floats_at(block_address(layout, k - 1, start, room), len(own))
            for i in range(len(own)):
                store(own, i, cell(own, i) + cell(line, k) * cell(column, i))
        for i in range(len(own)):
            store(own, i, line[0] + cell(own, i))
            store(errors, start + i, response[start + i] - cell(own, i))
        for i in range(start, start + len(own), WIDTH):
            r = load(errors, i)
            store(errors, i, where(r == r, r, NO_RESULT))
            store(weights, i, where(r == r, terms(r / scale, loss).weight, NO_RESULT))
    return 0


@kernel
def _first_count(start: int, counts: Floats, unweighted: bool) -> int:
    """Memory is the limit, so ones are read where they are cached. The last shard has padding."""
    return 0 if unweighted and start + SHARD < len(counts) else start


@Task
def equations(
    shard: int,
    worker: int,
    table: FloatTable,
    errors: Floats,
    counts: Floats,
    unweighted: bool,
    loss: Psi,
    scale: float,
    sums: FloatTable,
) -> int:
    start = shard * SHARD
    part = span(errors, start, minimum(len(errors) - start, SHARD))
    own = rest(counts, _first_count(start, counts, unweighted))
    s_steps.add_equations(table, start, part, own, loss, scale, row_of(sums, shard))
    return 0


@Task
def s_sums(
    shard: int,
    worker: int,
    table: FloatTable,
    coef: Floats,
    counts: Floats,
    unweighted: bool,
    v: float,
    sums: FloatTable,
) -> int:
    """`loss_and_slope`, then the equations of an S-step. The errors never leave the cache."""
    start, own = shard * SHARD, row_of(sums, shard)
    errors = span(shard_of_floats(), 0, minimum(len(counts) - start, SHARD))
    s_steps.find_residuals(table, coef, start, errors)
    weights = rest(counts, _first_count(start, counts, unweighted))
    own[0], own[1] = s_steps.loss_and_slope(errors, weights, v)
    scale = s_steps.scale_at(v)
    s_steps.add_equations(table, start, errors, weights, s_steps.S_LOSS, scale, rest(own, 2))
    return 0


@Task
def elemental_fits(
    shard: int,
    worker: int,
    spaces: Spaces,
    table: FloatTable,
    count: int,
    draws: IntTable,
    states: FloatTable,
) -> int:
    coef = rest(row_of(states, shard), linear.BODY)
    s_steps.fit_elemental(table, count, row_of(draws, shard), coef, row_of(spaces, worker))
    return 0


@Task
def refinements(
    shard: int,
    worker: int,
    spaces: Spaces,
    table: FloatTable,
    counts: Floats,
    target: float,
    steps: int,
    tol: float,
    states: FloatTable,
) -> int:
    state, space = row_of(states, shard), row_of(spaces, worker)
    s_steps.refine(table, counts, target, steps, tol, state, space)
    return 0
