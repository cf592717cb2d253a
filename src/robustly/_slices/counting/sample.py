"""A sample whose ranks are found by counting its keys up to three probes at a time.

That leaves a quarter of the levels which a rank could have, or far fewer where their density is
smooth. No count is an index, and the search ends whatever they are.
"""

from math import ceil, floor, nan
from typing import NamedTuple

from numba import types

from ..._core.drivers.shards import run_shards
from ..._jit.compile import kernel, routine
from ..._jit.entry import Entry
from ..._jit.instructions.bits import scale_down, scramble
from ..._jit.instructions.memory import address_of, bytes_at, cell, span, stack_array
from ..._jit.instructions.records import as_flag, as_number, write_record
from ..._jit.instructions.simd import maximum, minimum, sqrt, store, where
from ..._jit.instructions.widths import KEYS
from ..._jit.types import Floats, Ints, Shorts, Triple
from ..._jit.words import by_address, packer
from ..._kernels import ranks
from ..._kernels.samples.listed import ignore_hint, scalar_slot
from ..._kernels.selection import count_below
from . import keys as passes
from .keys import AT_MOST, CLAMPED_SUM, GREATEST, LEAST, NEXT_ABOVE, TALLY, Keying

GAVE_UP, SERIAL_TICKS, TICKS, _FIRST, _SECOND, NOTES = range(6)  # The places in `Counted.notes`.
_PAIR = 4  # A further question.
_MOST_DRAWN = 1024
_CROWDED = 8  # A level with this many times its even share of the keys is a crowd.
_drawn_space, _answer_space = stack_array(types.uint8, 2 * _MOST_DRAWN), stack_array(types.int64, 3)
_shard_arguments = packer(passes.ask_shard.function)


class Counter(NamedTuple):
    """What all lanes of an array share."""

    answer: int  # The addresses of `_answer`, of `ask_shard` and of the dtype's `keyer`.
    task: int
    keyer: int
    itemsize: int
    least: int  # That the dtype holds.
    greatest: int
    tallied: int  # The levels, if one pass counts them all; otherwise 0.


class Counted(NamedTuple):
    """Distances are counted only from a whole or a half number; otherwise it sets `GAVE_UP`."""

    counter: Counter
    address: int
    length: int
    pool: int
    workers: int
    notes: Floats
    tallies: Ints  # Unless it is empty, room for each worker to count every level.

    middle, locate, slot, prepare = ranks.middle, ranks.locate, scalar_slot, ignore_hint

    @kernel
    def size(self) -> int:
        return self.length

    @kernel
    def _ask(self, question: int, center: float, a: int, b: int) -> tuple[float, float]:
        _call_answer(self.counter.answer, self, question, center, a, b)
        return self.notes[_FIRST], self.notes[_SECOND]

    @kernel
    def anticipate(self, fractions: Floats) -> "Counted":
        if len(self.tallies):
            self._ask(TALLY, nan, 0, 0)
        return self

    @kernel
    def order_pair(self, low: int, high: int) -> tuple[float, float]:
        return self._ask(_PAIR, nan, low, high)

    @kernel
    def deviation_pair(self, center: float, low: int, high: int) -> tuple[float, float]:
        return self._ask(_PAIR, center, low, high)

    @kernel
    def rank_sum(self, low: int, high: int, first: float, last: float, scale: float) -> float:
        shift = self.counter.least - LEAST
        clamped, _ = self._ask(CLAMPED_SUM, nan, int(first) - shift, int(last) - shift)
        return (clamped - first * low - last * (self.length - 1 - high)) * scale

    @kernel
    def mean_deviation(self, center: float) -> float:
        return self._ask(CLAMPED_SUM, center, LEAST, GREATEST)[0] / self.length

    @kernel
    def tied_shares(self, center: float) -> tuple[float, float, int]:
        tied = self._ask(AT_MOST, center, LEAST, LEAST)[0] * (center == floor(center))
        return tied / self.length, (self.length - tied) / self.length, self.length - int(tied)


@routine
def _in_shards(sample: Counted, keying: Keying, question: int, probes: Triple) -> Triple:
    answers, blocks = _answer_space(), passes.blocks_in(sample.length)
    write_record(answers, 1, (GREATEST * (question == NEXT_ABOVE), 0, 0))
    table = sample.tallies if question == TALLY else answers
    words = _shard_arguments(0, 0, keying, sample.address, sample.length, question, probes, table)
    shards = (blocks - 1) // passes.SHARD_BLOCKS + 1
    status, serial, elapsed = run_shards(
        sample.pool, sample.counter.task, sample.workers, 0, shards, words
    )
    sample.notes[GAVE_UP] += status
    sample.notes[SERIAL_TICKS] += serial
    sample.notes[TICKS] += elapsed
    return answers[0], answers[1], answers[2]


class _Levels(NamedTuple):
    """Those that a rank may have; and how many keys lie before the first, and up to the last."""

    first: int
    last: int
    before: int
    through: int


@kernel
def _narrowed(levels: _Levels, rank: int, probe: int, count: int) -> _Levels:
    inside = (levels.first <= probe) & (probe < levels.last)
    higher, lower = inside & (count <= rank), inside & (count > rank)
    return _Levels(
        where(higher, probe + 1, levels.first),
        where(lower, probe, levels.last),
        where(higher, count, levels.before),
        where(lower, count, levels.through),
    )


@kernel
def _counted(levels: _Levels, rank: int, probes: Triple, counts: Triple) -> _Levels:
    levels = _narrowed(_narrowed(levels, rank, probes[0], counts[0]), rank, probes[1], counts[1])
    return _narrowed(levels, rank, probes[2], counts[2])


@kernel
def _quarters(levels: _Levels) -> Triple:
    first, reach = levels.first, levels.last - levels.first
    return first + (reach >> 2), first + (reach >> 1), first + (3 * reach >> 2)


@routine
def _search_keys(keys: Shorts, levels: _Levels, rank: int) -> _Levels:
    while levels.first < levels.last:
        levels = _counted(levels, rank, _quarters(levels), passes.at_most(keys, _quarters(levels)))
    return levels


@kernel
def _within(levels: _Levels, probes: Triple) -> Triple:
    low, high = levels.first, levels.last - 1
    return (
        minimum(maximum(probes[0], low), high),
        minimum(maximum(probes[1], low), high),
        minimum(maximum(probes[2], low), high),
    )


@kernel
def _draw(sample: Counted, keying: Keying, room: Shorts) -> int:
    """Reads the keys of a subsample. Gives their number, which makes whole vectors."""
    size, step = minimum(maximum(sample.length >> 8, 64), _MOST_DRAWN) & -KEYS, keying.itemsize
    data, drawn = bytes_at(sample.address, sample.length * step), _drawn_space()
    stretch, word = sample.length // size, scramble(sample.length)
    for i in range(size):
        at = (i * stretch + scale_down(word, stretch)) * step
        store(drawn, i * step, cell(data, at))
        store(drawn, i * step + step - 1, cell(data, at + step - 1))
        word += 0x61C8864680B583EB  # Golden-ratio steps spread evenly and match no period.
    return passes.read_keys(keying, address_of(drawn), size, room)


@kernel
def _bracket(drawn: Shorts, share: float) -> Triple:
    """Where the subsample puts a rank, and about two and a half deviations to each side.

    The keys at those ends are left outside, since most of the data may have them.
    """
    least, greatest = passes.extremes(drawn, len(drawn))
    place, levels = int(share * len(drawn)), _Levels(least, greatest, 0, len(drawn))
    reach, key = int(2.5 * sqrt(place * (1 - share))) + 1, _search_keys(drawn, levels, place).first
    low = minimum(_search_keys(drawn, levels, place - reach).first, key - 1)
    high = maximum(_search_keys(drawn, levels, place + reach).first - 1, key)
    return low, minimum(key, high - 1), high


@kernel
def _share_of(levels: _Levels, rank: int) -> float:
    return (rank - levels.before + 0.5) / maximum(levels.through - levels.before, 1)


@kernel
def _interpolated(levels: _Levels, rank: int) -> Triple:
    width, held = levels.last - levels.first + 1, maximum(levels.through - levels.before, 1)
    guess = levels.first - 1 + int(width * _share_of(levels, rank) + 0.5)
    reach = int(1.5 * width / sqrt(float(held))) + 1
    return guess - reach, guess, guess + reach


@kernel
def _about_a_crowd(drawn: Shorts, levels: _Levels, rank: int, otherwise: Triple) -> Triple:
    """If the subsample puts the rank at a level with far more than its share, probes for that."""
    first, last = levels.first, levels.last
    ends = maximum(first - 1, LEAST), first, minimum(last, GREATEST - 1)
    before, _, through = passes.at_most(drawn, ends)
    before, through = before * (first > LEAST), where(last < GREATEST, through, len(drawn))
    seen, inside = _Levels(first, last, before, through), through - before
    found = _search_keys(drawn, seen, before + int(inside * _share_of(levels, rank)))
    key, tied = found.first, found.through - found.before
    if tied < minimum(inside, 2) or tied * (last - first) <= _CROWDED * inside:
        return otherwise
    return key - 1, key, (key + (first if key - first > last - key else last)) >> 1


@routine
def _search_lane(
    sample: Counted, keying: Keying, levels: _Levels, rank: int, room: Shorts
) -> _Levels:
    drawn = span(room, 0, _draw(sample, keying, room))
    probes = _bracket(drawn, rank / sample.length)
    while levels.first < levels.last:
        probes, reach = _within(levels, probes), levels.last - levels.first
        levels = _counted(levels, rank, probes, _in_shards(sample, keying, AT_MOST, probes))
        smooth = 5 * (levels.last - levels.first) < reach and levels.last - levels.first > 3
        probes = _interpolated(levels, rank) if smooth else _quarters(levels)
        if levels.last - levels.first > _CROWDED:
            probes = _about_a_crowd(drawn, levels, rank, probes)
    return levels


@kernel
def _accumulate(sample: Counted, keying: Keying, levels: int) -> None:
    """Leaves in the tallies how many keys each level and those below it have."""
    tallies, total = sample.tallies, 0
    for i in range(len(tallies)):
        store(tallies, i, 0)
    _in_shards(sample, keying, TALLY, (levels, levels, levels))
    for start in range(levels, len(tallies), levels):
        for level in range(levels):
            store(tallies, level, cell(tallies, level) + cell(tallies, start + level))
    for level in range(levels):
        total += cell(tallies, level)
        store(tallies, level, total)


def _answer(sample: Counted, question: int, center: float, a: int, b: int) -> int:
    """Leaves one number or two in the notes. A centre of NaN stands for the values themselves."""
    counter, notes, length = sample.counter, sample.notes, sample.length
    below = above = counter.least
    shift = float(counter.least - LEAST)
    if center == center:
        if not (counter.least <= center <= counter.greatest and floor(2 * center) == 2 * center):
            notes[GAVE_UP] = notes[_FIRST] = notes[_SECOND] = 1
            return 0
        below, above = floor(center), ceil(center)
        shift = -LEAST - (above - below) / 2
    keying, room = Keying(counter.keyer, counter.itemsize, below, above), passes.key_space()
    if len(sample.tallies):
        totals = span(sample.tallies, 0, counter.greatest - counter.least + 1)
        if question == TALLY:
            _accumulate(sample, keying, len(totals))
        notes[_FIRST] = counter.least + count_below(totals, a, True)
        notes[_SECOND] = counter.least + count_below(totals, b, True)
        return 0
    if question != _PAIR:
        total = _in_shards(sample, keying, question, (a, b, b))[0]
        notes[_FIRST] = total + shift * length * (question == CLAMPED_SUM)
        return 0
    short, keys = passes.blocks_in(length) == 1, span(room, 0, 0)
    least, greatest = as_number(LEAST), LEAST + counter.greatest - counter.least
    if short:
        keys = span(room, 0, passes.read_keys(keying, sample.address, length, room))
        least, greatest = passes.extremes(keys, length)
    levels, rank, first = _Levels(least, greatest, 0, length), a, as_flag(True)
    while True:
        levels = (
            _search_keys(keys, levels, rank)
            if short
            else _search_lane(sample, keying, levels, rank, room)
        )
        key = levels.first
        notes[_FIRST if first else _SECOND] = key + shift
        if not first or b < levels.through or key == greatest:
            break
        if b == levels.through:
            key = (
                passes.next_above(keys, key)
                if short
                else _in_shards(sample, keying, NEXT_ABOVE, (key, key, key))[0]
            )
            break
        levels, rank, first = _Levels(key + 1, greatest, levels.through, length), b, False
    notes[_SECOND] = key + shift
    return 0


answer, _call_answer = Entry(_answer), by_address(_answer)
