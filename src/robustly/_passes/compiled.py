"""Passes that are steered by compiled code, for lanes so short that Python's steering would show.

This covers the usual course only. After a missing value or a missed bracket it gives up, and
`PassSample` starts again; both give the same bits.
"""

import functools
from math import floor, inf, nan
from typing import NamedTuple

import numpy as np
from numba import types

from .._core.drivers.shards import in_pool, run_shards, workers_for
from .._core.estimator import Estimator, those
from .._core.statistic import Statistic
from .._jit.compile import kernel
from .._jit.entry import Entry, family
from .._jit.instructions.memory import rest, row_of, span, stack_array
from .._jit.instructions.records import read_record, write_record
from .._jit.instructions.simd import absolute, maximum, minimum, sqrt
from .._jit.types import LENGTH, Floats, FloatTable, Ints, LaidOut
from .._jit.words import by_address, packer
from .._kernels import ranks
from .._kernels.brackets import sum_between
from .._kernels.losses import HUBER, LossSums, Psi
from .._kernels.moments import Moments
from .._kernels.samples.listed import ignore_hint, scalar_slot
from .._kernels.selection import place
from . import scans, screening, steps
from .sample import runs_in_passes
from .steps import Lane

LONGEST = 1 << 22
MOST_FRACTIONS = 12
MARGIN = 2.8  # Standard deviations of a sample rank.
_MOST_RANKS = 4 * MOST_FRACTIONS
_DRAWN_TOGETHER = 512
_SCREENED_RATE = 1.6  # A screen pays more for each value in its bracket, so it draws more.
_ROW = 64  # Room for any visitor's results, in whole cache lines.

# The places in `Scanned.notes`. Then come the ranks that were anticipated, and their values.
GAVE_UP, SERIAL_TICKS, TICKS, DRAWN, KNOWN, _RANKS = range(6)
_VALUES = _RANKS + _MOST_RANKS
_NOTES = _VALUES + _MOST_RANKS

_params_space = stack_array(types.float64, 2 * _MOST_RANKS)
_ints_space = stack_array(types.int64, 2 * _MOST_RANKS)
_found_space = stack_array(types.float64, 2)
_CENSUS, _SUMS = scans.Census(), LossSums(0.0, 0.0, 0.0, 0.0)


class Addresses(NamedTuple):
    """Of `_scan_all`, `_select` and the visitors; 0 for what a formula does not need."""

    scan: int
    task: int
    tally_task: int
    draw: int
    select: int
    tally: int
    inside: int
    moments: int
    loss_sums: int
    clamped: int
    deviations: int
    ties: int


class Scanned(NamedTuple):
    call: Addresses
    layout: LaidOut
    lane: int
    omit: bool
    seed: int
    pool: int
    workers: int
    shard_length: int
    table: FloatTable  # A row for each shard.
    notes: Floats
    drawn: Floats
    kept: Floats

    middle, locate, slot, prepare = ranks.middle, ranks.locate, scalar_slot, ignore_hint

    @kernel
    def size(self) -> int:
        return self.layout[0, LENGTH]

    @kernel
    def _summed(self, visitor: int, record: tuple[object, ...]) -> LossSums:
        """The first four totals of a pass."""
        params = _params_space()
        write_record(params, 1, record)
        _call_scan(self.call.scan, self, visitor, params, span(_ints_space(), 0, 0))
        _add_up(self.table)
        return read_record(_SUMS, row_of(self.table, 0), 1)

    @kernel
    def anticipate(self, fractions: Floats) -> "Scanned":
        wanted, count, previous = _ints_space(), 0, -1
        for i in range(minimum(len(fractions), MOST_FRACTIONS)):
            near = floor(fractions[i] * (self.size() - 1))
            for rank in range(maximum(near - 1, previous + 1), minimum(near + 3, self.size())):
                wanted[count], self.notes[_RANKS + count] = rank, rank
                count, previous = count + 1, rank
        _call_select(self.call.select, self, nan, span(wanted, 0, count), rest(self.notes, _VALUES))
        self.notes[KNOWN] = count
        return self

    @kernel
    def deviation_pair(self, center: float, low: int, high: int) -> tuple[float, float]:
        wanted, found = span(_ints_space(), 0, 2), _found_space()
        wanted[0], wanted[1] = low, high
        _call_select(self.call.select, self, center, wanted, found)
        first, last = read_record((nan, nan), found, 1)
        return first, last

    @kernel
    def order_pair(self, low: int, high: int) -> tuple[float, float]:
        for i in range(int(self.notes[KNOWN]) - (high - low)):
            if self.notes[_RANKS + i] == low and self.notes[_RANKS + i + high - low] == high:
                return self.notes[_VALUES + i], self.notes[_VALUES + i + high - low]
        return self.deviation_pair(nan, low, high)

    @kernel
    def rank_sum(self, low: int, high: int, first: float, last: float, scale: float) -> float:
        inside, above, below, _ = self._summed(self.call.inside, scans.Inside(first, last, scale))
        ties = self.size() - int(above) - low, high + 1 - int(below)
        return sum_between(inside, high - low + 1, (first, last), ties, scale)

    @kernel
    def moments(self) -> Moments:
        _call_scan(
            self.call.scan, self, self.call.moments, _params_space(), span(_ints_space(), 0, 0)
        )
        size, anchor, offset, m2, low, high, nans = scans.merged_shards(self.table)
        if size == 0 or (nans and not self.omit):
            self.notes[GAVE_UP] = 1
        return Moments(size, anchor, offset, m2, low, high)

    @kernel
    def loss_sums(self, psi: Psi, center: float, scale: float) -> LossSums:
        return self._summed(self.call.loss_sums, scans.Residuals(psi, center, scale))

    @kernel
    def clamped_sum(self, center: float, scale: float, k: float) -> tuple[float, float]:
        residuals = scans.Residuals(Psi(int(HUBER), k, 0.0, 0.0), center, scale)
        total, slope, _, _ = self._summed(self.call.clamped, residuals)
        return total, slope

    @kernel
    def mean_deviation(self, center: float) -> float:
        total, count, _, _ = self._summed(self.call.deviations, scans.Center(center))
        return total / count

    @kernel
    def tied_shares(self, center: float) -> tuple[float, float, int]:
        tied, off, _, _ = self._summed(self.call.ties, scans.Center(center))
        return tied / self.size(), off / self.size(), int(off)


@kernel
def _add_up(table: FloatTable) -> None:
    """Into the first row."""
    for shard in range(1, len(table)):
        for i in range(_ROW):
            table[0, i] += table[shard, i]


@kernel
def _run(sample: Scanned, task: int, shards: int, arguments: Ints) -> None:
    status, serial, elapsed = run_shards(sample.pool, task, sample.workers, 0, shards, arguments)
    sample.notes[GAVE_UP] += status
    sample.notes[SERIAL_TICKS] += serial
    sample.notes[TICKS] += elapsed


def _scan_all(sample: Scanned, visitor: int, params: Floats, cursors: Ints) -> int:
    table, notes = sample.table, sample.notes
    for shard in range(len(table)):
        for i in range(_ROW):
            table[shard, i] = 0.0
    if not notes[GAVE_UP]:
        reading = sample.layout, sample.lane, sample.shard_length
        arguments = _scan_arguments(0, 0, visitor, *reading, params, table, sample.kept, cursors)
        _run(
            sample,
            sample.call.tally_task if len(cursors) else sample.call.task,
            len(table),
            arguments,
        )
    return 0


_scan_arguments, _draw_arguments = packer(scans.scan.function), packer(scans.draw.function)
_call_scan = by_address(_scan_all)


@kernel
def _have_sample(sample: Scanned) -> bool:
    """Draws it on first use, into the first half of ``drawn``."""
    size = len(sample.drawn) >> 1
    if not sample.notes[DRAWN]:
        sample.notes[DRAWN] = 1
        reading, drawn = (sample.layout, sample.lane, sample.seed), span(sample.drawn, 0, size)
        arguments = _draw_arguments(0, 0, *reading, _DRAWN_TOGETHER, drawn)
        _run(sample, sample.call.draw, (size - 1) // _DRAWN_TOGETHER + 1, arguments)
    return not sample.notes[GAVE_UP]


@kernel
def _bracket_ranks(wanted: Ints, population: int, size: int, margin: float, ends: Ints) -> int:
    """Write pairs of ranks in the subsample, or just outside it. Gives the number of pairs."""
    count = 0
    for i in range(len(wanted)):
        fraction = (wanted[i] + 0.5) / population
        reach = margin * (sqrt(size * fraction * (1 - fraction)) + 1)
        low = maximum(floor(fraction * size - reach), -1)
        high = minimum(int(fraction * size + reach), size)
        if count and low <= ends[2 * count - 1]:
            ends[2 * count - 1] = maximum(ends[2 * count - 1], high)
        else:
            ends[2 * count], ends[2 * count + 1], count = low, high, count + 1
    return count


@kernel
def _harvest(
    census: scans.Census, bounds: scans.Bounds, kept: Floats, wanted: Ints, found: Floats
) -> None:
    """Fill in what one bracket holds of the ``wanted`` ranks."""
    first, inner, count = int(census.below + census.at_low), _ints_space(), 0
    for i in range(len(wanted)):
        inner[count] = wanted[i] - first
        count += 0 <= wanted[i] - first < len(kept)
    if count:
        place(kept, span(inner, 0, count))
    for i in range(len(wanted)):
        at = wanted[i] - first
        if -census.at_low <= at < len(kept) + census.at_high:
            # Adding 0 turns -0 into 0: which of the two is found depends on thread timing.
            found[i] = 0.0 + (bounds.low if at < 0 else kept[at] if at < len(kept) else bounds.high)


def _select(sample: Scanned, center: float, wanted: Ints, found: Floats) -> int:
    """The values, or distances from a centre that is not NaN, at some ascending ranks."""
    for i in range(len(wanted)):
        found[i] = nan
    if not _have_sample(sample):
        return 0
    size, population = len(sample.drawn) >> 1, sample.size()
    drawn, params = rest(sample.drawn, size), _params_space()
    ends, cursors = _ints_space(), _ints_space()
    for i in range(size):
        drawn[i] = absolute(sample.drawn[i] - center) if center == center else sample.drawn[i]
    brackets = _bracket_ranks(wanted, population, size, MARGIN, ends)
    for i in range(2 * brackets):
        cursors[i] = minimum(maximum(ends[i], 0), size - 1)
    place(drawn, span(cursors, 0, 2 * brackets))
    write_record(params, 1, scans.Center(center))
    room = len(sample.kept) // brackets
    for i in range(2 * brackets):
        params[1 + i] = -inf if ends[i] < 0 else inf if ends[i] == size else drawn[ends[i]]
        cursors[i] = (i + 1) // 2 * room
    _call_scan(sample.call.scan, sample, sample.call.tally, params, span(cursors, 0, 2 * brackets))
    _add_up(sample.table)
    totals = row_of(sample.table, 0)
    for bracket in range(brackets):
        census = read_record(_CENSUS, rest(totals, scans.PRESENCE + scans.CENSUS * bracket), 1)
        if census.inside <= room:
            kept = span(sample.kept, bracket * room, int(census.inside))
            bounds = read_record(_BOUNDS, rest(params, 1 + 2 * bracket), 1)
            _harvest(census, bounds, kept, wanted, found)
    for i in range(len(wanted)):
        if found[i] != found[i] or read_record(_PRESENCE, totals, 1).present != population:
            sample.notes[GAVE_UP] = 1
    return 0


_BOUNDS, _PRESENCE = scans.Bounds(), scans.Presence()
_call_select = by_address(_select)
_scan_entry = Entry(_scan_all)
_select_entry = Entry(_select)


@family(those(lambda estimator: estimator.runs_on(Scanned) and runs_in_passes(estimator)))
def _in_scans(estimator: Estimator) -> Entry:
    run = estimator.run

    def in_scans(sample: Scanned, params: Floats, out: Floats) -> int:
        return run(sample, params, out)

    return Entry(in_scans, run.__name__)


@functools.cache
def _addresses(questions: frozenset[str], screen: int) -> Addresses:
    def address(entry: Entry, *askers: str) -> int:
        return entry.address if questions.intersection(askers) else 0

    selecting = "order_pair", "deviation_pair"
    return Addresses(
        _scan_entry.address,
        scans.scan.address,
        (screening.screen_and_tally if screen else scans.scan).address,
        address(scans.draw, *selecting),
        address(_select_entry, *selecting),
        screen or address(scans.tally, *selecting),
        address(scans.add_inside, "rank_sum"),
        address(scans.add_moments, "moments"),
        address(scans.add_loss_sums, "loss_sums"),
        address(scans.add_clamped, "clamped_sum"),
        address(scans.add_deviations, "mean_deviation"),
        address(scans.add_ties, "tied_shares"),
    )


def run_compiled(statistic: Statistic, lane: Lane, omit: bool) -> tuple[np.ndarray, int] | None:
    """The results and the status; None if it gave up."""
    estimator, length = statistic.estimator, lane.layout.length
    screen = screening.screen_for(lane.layout) if estimator.needs_order else 0
    entry, addresses = _in_scans(estimator), _addresses(estimator.questions, screen)
    (shards, shard_length), notes = lane.shards(), np.zeros(_NOTES)
    rate = steps.sampling_rate(length) * (_SCREENED_RATE if screen else 1)
    size = int(rate * length) if addresses.select else 0
    # A bracket keeps about MARGIN / sqrt(size) of the values. Pages that stay unused cost nothing.
    room = int(1.5 * MARGIN * length / size**0.5) * max(statistic.width, 2) if size else 0
    arrays = np.empty((shards, _ROW)), notes, np.empty(2 * size), np.empty(room)
    out, seed, workers = np.empty(statistic.slots), steps.new_seed(), workers_for(shards, length)

    def work(pool: int) -> tuple[int, float, float]:
        reading = lane.layout.table, lane.number, omit, seed
        sample = (addresses, *reading, pool, workers, shard_length, *arrays)
        return entry.call(sample, statistic.params, out), notes[SERIAL_TICKS], notes[TICKS]

    status = in_pool(work, workers, True)
    return None if notes[GAVE_UP] else (out[: statistic.width], status)
