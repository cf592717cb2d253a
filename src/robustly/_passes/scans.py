"""Read-only passes over one long lane, block by block, with a row of results for each shard."""

from typing import NamedTuple

from numba import types

from .._core.drivers.loading import HEADER, OUTER_DIMENSIONS, block_address, gather
from .._core.drivers.shards import Task
from .._jit.compile import kernel
from .._jit.entry import Entry
from .._jit.instructions.bits import bits_of, scale_down, scramble, shift_right
from .._jit.instructions.memory import fetch_add, floats_at, rest, row_of, span, stack_array
from .._jit.instructions.records import read_record
from .._jit.instructions.simd import WIDTH, minimum
from .._jit.types import LENGTH, Floats, FloatTable, Ints, LaidOut
from .._jit.words import by_address
from .._kernels import moments
from .._kernels.brackets import drop_ties, sift, sum_inside
from .._kernels.losses import Psi, clamped_sum, loss_sums
from .._kernels.missing import count_present, keep_present, true_nans
from .._kernels.samples.listed import count_ties, finite_deviations
from .._kernels.selection import place
from .._kernels.shape import power_sums

BLOCK = 4096
_block_space = stack_array(types.float64, BLOCK + WIDTH)
_block_index = stack_array(types.int64, BLOCK)


def _prototype(block: Floats, params: Floats, row: Floats, kept: Floats, cursors: Ints) -> int:
    """Add a block to its shard's ``row``. All shards share ``kept`` and ``cursors``."""
    raise NotImplementedError


_call_visitor = by_address(_prototype)


@Task
def scan(
    shard: int,
    worker: int,
    visitor: int,
    layout: LaidOut,
    lane: int,
    shard_length: int,
    params: Floats,
    table: FloatTable,
    kept: Floats,
    cursors: Ints,
) -> int:
    buffer, stop = _block_space(), minimum((shard + 1) * shard_length, layout[0, LENGTH])
    for start in range(shard * shard_length, stop, BLOCK):
        count = minimum(BLOCK, stop - start)
        block = floats_at(block_address(layout, lane, start, span(buffer, 0, count)), count)
        _call_visitor(visitor, block, params, row_of(table, shard), kept, cursors)
    return 0


class Scaling(NamedTuple):
    center: float = 0.0
    factor: float = 0.0


_SCALING = Scaling()


class Presence(NamedTuple):
    present: float = 0.0
    nans: float = 0.0


class Census(NamedTuple):
    """How many values lie where, for one bracket."""

    below: float = 0.0
    at_low: float = 0.0
    inside: float = 0.0
    at_high: float = 0.0


class Bounds(NamedTuple):
    low: float = 0.0
    high: float = 0.0


class Residuals(NamedTuple):
    psi: Psi = Psi(0, 0.0)
    center: float = 0.0
    scale: float = 0.0


class Inside(NamedTuple):
    low: float = 0.0
    high: float = 0.0
    scale: float = 0.0


class Center(NamedTuple):
    center: float = 0.0


_CENTER, _BOUNDS, _RESIDUALS, _INSIDE = Center(), Bounds(), Residuals(), Inside()
PRESENCE, CENSUS = len(Presence._fields), len(Census._fields)


@kernel
def _add(row: Floats, terms: tuple[float, ...]) -> None:
    for i in range(len(terms)):
        row[i] += terms[i]


@kernel
def tally_bracket(
    block: Floats, bracket: int, params: Floats, row: Floats, kept: Floats, cursors: Ints
) -> int:
    """Gives how many values are missing."""
    found, center = _block_space(), read_record(_CENTER, params, 1).center
    low, high = read_record(_BOUNDS, rest(params, len(_CENTER) + len(_BOUNDS) * bracket), 1)
    below, between = sift(block, center, low, high, found)
    missing, at_low, inside = drop_ties(span(found, 0, between), low, high, found)
    at_high = between - missing - at_low - inside
    _add(rest(row, PRESENCE + CENSUS * bracket), Census(below, at_low, inside, at_high))
    at, limit = fetch_add(cursors, 2 * bracket, inside), cursors[2 * bracket + 1]
    if at + inside <= limit:
        target = span(kept, at, inside)
        for i in range(inside):
            target[i] = found[i]
    return missing


@kernel
def add_presence(row: Floats, count: int, missing: int, block: Floats) -> None:
    _add(row, Presence(count - missing, true_nans(block) if missing else 0))


@Entry
def tally(block: Floats, params: Floats, row: Floats, kept: Floats, cursors: Ints) -> int:
    """params: a `Center`, then `Bounds` for each bracket. cursors: its next place, and its limit.

    row: a `Presence`, then a `Census` for each bracket.
    """
    missing = 0
    for bracket in range(len(cursors) >> 1):
        missing = tally_bracket(block, bracket, params, row, kept, cursors)
    add_presence(row, len(block), missing, block)
    return 0


@Entry
def add_moments(block: Floats, params: Floats, row: Floats, kept: Floats, cursors: Ints) -> int:
    """row: the fields of `Moments`, then the NaNs."""
    total, buffer = moments.read_moments(row), _block_space()
    for start in range(0, len(block), moments.BLOCK):
        part = span(block, start, minimum(moments.BLOCK, len(block) - start))
        for attempt in range(2):
            found = moments.block_moments(part)
            if found.anchor == found.anchor or attempt == 1:
                total = moments.merge(total, found)
                break
            row[moments.FIELDS] += true_nans(part)
            part = span(buffer, 0, keep_present(part, buffer))
            if len(part) == 0:
                break
    moments.write_moments(row, total)
    return 0


@Entry
def add_loss_sums(block: Floats, params: Floats, row: Floats, kept: Floats, cursors: Ints) -> int:
    psi, center, scale = read_record(_RESIDUALS, params, 1)
    _add(row, loss_sums(block, psi, center, scale))
    return 0


@Entry
def add_clamped(block: Floats, params: Floats, row: Floats, kept: Floats, cursors: Ints) -> int:
    psi, center, scale = read_record(_RESIDUALS, params, 1)
    _add(row, clamped_sum(block, center, scale, psi.a))
    return 0


@Entry
def add_inside(block: Floats, params: Floats, row: Floats, kept: Floats, cursors: Ints) -> int:
    low, high, scale = read_record(_INSIDE, params, 1)
    total, above_low, below_high = sum_inside(block, low, high, scale)
    _add(row, (total, float(above_low), float(below_high)))
    return 0


@Entry
def add_deviations(block: Floats, params: Floats, row: Floats, kept: Floats, cursors: Ints) -> int:
    total, count = finite_deviations(block, read_record(_CENTER, params, 1).center)
    _add(row, (total, float(count)))
    return 0


@Entry
def add_ties(block: Floats, params: Floats, row: Floats, kept: Floats, cursors: Ints) -> int:
    tied, off = count_ties(block, read_record(_CENTER, params, 1).center)
    _add(row, (float(tied), float(off)))
    return 0


@Entry
def add_powers(block: Floats, params: Floats, row: Floats, kept: Floats, cursors: Ints) -> int:
    center, factor = read_record(_SCALING, params, 1)
    _add(row, power_sums(block, center, factor))
    return 0


@Entry
def add_hashes(block: Floats, params: Floats, row: Floats, kept: Floats, cursors: Ints) -> int:
    """A fingerprint of the values, whatever their order, summed into the first cursor."""
    total = 0
    for i in range(len(block)):
        bits = bits_of(block[i])
        mixed = (bits ^ shift_right(bits, 32)) * 0x2545F4914F6CDD1D
        total += mixed ^ shift_right(mixed, 29)
    fetch_add(cursors, 0, total)
    return 0


@kernel
def merged_shards(table: FloatTable) -> tuple[float, float, float, float, float, float, float]:
    """The fields of the moments of all the rows of `add_moments`, and their NaNs."""
    nans = 0.0
    for row in range(len(table)):
        nans += table[row, moments.FIELDS]
    moments.merge_pairwise(table)
    size, anchor, offset, m2, low, high = moments.read_moments(row_of(table, 0))
    return size, anchor, offset, m2, low, high, nans


@Task
def draw(
    shard: int, worker: int, layout: LaidOut, lane: int, seed: int, part: int, drawn: Floats
) -> int:
    """Fill one part of ``drawn`` with a random value from each of its equal stretches of a lane.

    Gives 1 if any is missing.
    """
    length, first = layout[0, LENGTH], shard * part
    index, stretch = span(_block_index(), 0, minimum(part, len(drawn) - first)), length / len(drawn)
    for i in range(len(index)):
        jitter = scale_down(scramble(seed + first + i), int(stretch) + 1)
        index[i] = minimum(int((first + i) * stretch) + jitter, length - 1)
    flat = layout.shape[1] == HEADER + layout[0, OUTER_DIMENSIONS] + 1
    for i in range(1 if flat else len(index)):
        positions = (0, len(index), 1) if flat else (index[i], 1, 1)
        gather(
            layout,
            (lane, 1, 0),
            positions,
            span(index, 0, len(index) * flat),
            rest(drawn, first + i),
        )
    return int(count_present(span(drawn, first, len(index))) < len(index))


merge_shards = Entry(merged_shards)
place_ranks = Entry(place)
