"""How a driver hands one sample of pairs to a formula."""

from math import nan
from typing import NamedTuple

from ..._core.drivers.binding import blank
from ..._jit.compile import kernel, routine
from ..._jit.instructions.bits import bits_of
from ..._jit.instructions.memory import rest, span
from ..._jit.instructions.shuffles import pack
from ..._jit.instructions.simd import WIDTH, count_true, load_padded
from ..._jit.types import Floats
from ..._jit.words import by_address
from ..._kernels.missing import ABSENT_BITS, NO_RESULT, NO_RESULT_BITS
from ..._kernels.status import HAS_NAN, OK, TOO_FEW


class Pairs(NamedTuple):
    """Copies of the data, which other samples may share: a formula leaves their values alone."""

    x: Floats  # The complete pairs, of which there is at least one.
    y: Floats
    spare: Floats
    x_rows: Floats  # Every row, with NaN where a value is missing.
    y_rows: Floats


class PairJob(NamedTuple):
    formula: int  # Its address.
    slots: int
    count_slot: int  # The result that is known even if the others are NaN, or -1.
    room: int  # For the longest sample.
    omit: bool
    least: int
    params: Floats


def _prototype(pairs: Pairs, params: Floats, out: Floats) -> int:
    raise NotImplementedError


_call_formula = by_address(_prototype)


@kernel
def are_complete(x: Floats, y: Floats) -> bool:
    missing = 0
    for i in range(0, len(x), WIDTH):
        a, b = load_padded(x, i, 0.0), load_padded(y, i, 0.0)
        missing += count_true((a != a) | (b != b))
    return missing == 0


@kernel
def _keep_complete(x: Floats, y: Floats, kept_x: Floats, kept_y: Floats) -> tuple[int, int]:
    """Gives their count, and that of the pairs that have a NaN and neither value masked."""
    count, shown = 0, 0
    for i in range(0, len(x), WIDTH):
        a, b = load_padded(x, i, nan), load_padded(y, i, nan)
        complete = (a == a) & (b == b)
        pack(kept_x, count, a, complete)
        count = pack(kept_y, count, b, complete)
        shown += count_true((bits_of(a) != ABSENT_BITS) & (bits_of(b) != ABSENT_BITS))
    return count, shown - (-len(x) & (WIDTH - 1)) - count


def formula_space(room: int, spare: int) -> int:
    return 2 * (room + WIDTH) + spare


@routine
def apply_formula(job: PairJob, x: Floats, y: Floats, space: Floats, out: Floats) -> int:
    """``space`` is a `formula_space`. Gives the status."""
    kept_x, kept_y, size, spoilt, pitch = x, y, len(x), 0, job.room + WIDTH
    if not are_complete(x, y):
        size, spoilt = _keep_complete(x, y, span(space, 0, pitch), span(space, pitch, pitch))
        kept_x, kept_y = span(space, 0, size), span(space, pitch, size)
    if spoilt and not job.omit:
        blank(out, job.count_slot, size + spoilt, nan)
        return HAS_NAN
    if size < job.least:
        blank(out, job.count_slot, size, NO_RESULT)
        return TOO_FEW
    _call_formula(job.formula, Pairs(kept_x, kept_y, rest(space, 2 * pitch), x, y), job.params, out)
    return TOO_FEW if bits_of(out[0]) == NO_RESULT_BITS else OK
