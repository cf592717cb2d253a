"""Runs a formula on counted lanes: many at a time, or each with all threads."""

import functools
from collections.abc import Callable

import numpy as np

from ..._core.data.layout import Arrays, Layout
from ..._core.drivers.binding import Output, emit
from ..._core.drivers.loading import address_at
from ..._core.drivers.shards import Task, in_pool, workers_for
from ..._core.estimator import FOR_EACH, Estimator, those
from ..._core.statistic import Form, Statistic
from ..._jit.entry import Entry, family
from ..._jit.instructions.memory import address_of, ints_at, rest, row_of, span
from ..._jit.instructions.simd import minimum
from ..._jit.interrupts import interruptible
from ..._jit.types import LENGTH, Floats, LaidOut, Spaces
from ..._jit.words import by_address
from ..._kernels.status import OUT_OF_RANGE
from . import keys
from .sample import GAVE_UP, NOTES, SERIAL_TICKS, TICKS, Counted, Counter, answer

SHORTEST = 64
LONG = 1 << 18  # From here, a lane keeps all threads busy by itself.
MOST_FRACTIONS = 4  # Each takes its own search, so for more every level is counted,
TALLIED = 4  # if there are no more than this many levels for each value,
_MOST_TALLIERS = 8  # by at most this many threads, whose counts one then adds up.
_SHARD_VALUES = 1 << 16


def _suits(estimator: Estimator) -> bool:
    return estimator.runs_on(Counted) and estimator.needs_order


def _prototype(sample: Counted, params: Floats, out: Floats) -> int:
    raise NotImplementedError


_call_formula = by_address(_prototype)


@family(those(_suits))
def _on_counts(estimator: Estimator) -> Entry:
    run = estimator.run

    def on_counts(sample: Counted, params: Floats, out: Floats) -> int:
        return run(sample, params, out)

    return Entry(on_counts, run.__name__)


@Task
def count_lanes(
    shard: int,
    worker: int,
    spaces: Spaces,
    formula: int,
    counter: Counter,
    per_shard: int,
    threads: tuple[int, int],
    params: Floats,
    output: Output,
    layout: LaidOut,
) -> tuple[int, float, float, float]:
    """``threads`` are a pool and its workers, for the passes over one lane.

    Gives the status, the last lane's first result, and the ticks as `run_shards` does.
    """
    space, status = row_of(spaces, worker), 0
    (pool, workers), notes = threads, span(space, 0, NOTES)
    tallies = span(space, NOTES, workers * counter.tallied)
    results, counts = rest(space, NOTES + len(tallies)), ints_at(address_of(tallies), len(tallies))
    notes[GAVE_UP] = notes[SERIAL_TICKS] = notes[TICKS] = 0
    for lane in range(shard * per_shard, minimum((shard + 1) * per_shard, output.plane)):
        address = address_at(layout, lane, 0)
        sample = Counted(counter, address, layout[0, LENGTH], pool, workers, notes, counts)
        status |= _call_formula(formula, sample, params, results)
        emit(results, 1, 1, 1, output, lane)
    status = OUT_OF_RANGE if notes[GAVE_UP] else status
    return status, results[0], notes[SERIAL_TICKS], notes[TICKS]


def _tallies(form: Form) -> bool:
    return form.estimator.mark == FOR_EACH and form.width > MOST_FRACTIONS


def counts(form: Form, layout: Layout) -> bool:
    """Whether lanes are runs of narrow integers, and the statistic asks only what counts answer."""
    few = not _tallies(form) or 256**layout.dtype.itemsize <= TALLIED * layout.length
    fits = layout.dtype in keys.COUNTED and layout.length >= SHORTEST and not form.per_slice
    return fits and few and _suits(form.estimator) and layout.in_runs


def counting(form: Form, dtype: np.dtype, workers: int = 1) -> tuple[int, int, Counter]:
    """The space that `count_lanes` needs, and its next two arguments."""
    limits = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    addresses = answer.address, keys.ask_shard.address, keys.keyer(dtype).address
    counter = Counter(
        *addresses, dtype.itemsize, *limits, (limits[1] - limits[0] + 1) * _tallies(form)
    )
    return (
        NOTES + workers * counter.tallied + form.slots,
        _on_counts(form.estimator).address,
        counter,
    )


def by_counts(form: Form, layout: Layout, table: Arrays) -> Callable[..., int]:
    """A `Run`, which leaves distances from an awkward centre to another way."""
    lanes, length = layout.lanes, layout.length
    space, *fixed = counting(form, layout.dtype, 1 if length < LONG else _MOST_TALLIERS)
    cost = length * form.estimator.cost * min(form.width, MOST_FRACTIONS) // 8
    shards = length // (keys.SHARD_BLOCKS * keys.BLOCK)
    shards = min(shards, _MOST_TALLIERS) if _tallies(form) else shards
    if length < LONG:
        per_shard = max(_SHARD_VALUES // length, 1)
        launch = count_lanes.planned(
            -(-lanes // per_shard), lanes * cost, space, *fixed, per_shard, (0, 1)
        )
        return lambda statistic, arrays, _, out: launch(statistic.params, out, table + arrays)

    def work(workers: int, arguments: tuple, pool: int) -> tuple[int, float, float]:
        status, _, serial, elapsed = every_lane((pool, workers), *arguments)
        return status, serial, elapsed

    def run(statistic: Statistic, arrays: Arrays, _: np.ndarray | None, out: tuple) -> int:
        workers = workers_for(shards, cost)
        arguments = statistic.params, out, table + arrays
        return in_pool(functools.partial(work, workers, arguments), workers, True)

    every_lane = count_lanes.alone((1, space), *fixed, lanes)
    return interruptible(lanes * cost, run)
