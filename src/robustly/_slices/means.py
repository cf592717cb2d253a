"""Plans means, which need no copy of the data whatever its dtype, masks and weights."""

from collections.abc import Callable

import numpy as np

from .._core.data.gate import FLOAT64
from .._core.data.layout import NO_LAYOUT, Arrays, Layout
from .._core.drivers.binding import NO_SINGLES
from .._core.drivers.loading import in_one_block
from .._core.statistic import Statistic
from .._jit.instructions.simd import WIDTH
from .totals import ADDED_IN_PLACE, FIELDS, Averaging, adder, average, averaging_space, join_pieces

SHORT = 48  # Lanes of fewer values are added side by side.
PIECE = 1 << 16  # The most values of one lane that a shard takes,
PIECE_ROWS = 1 << 11  # or about as many of each, across lanes.
_BLOCK = 2048  # Gathered values, which stay in the first-level cache.
_GATHERED_PITCH, _PITCH, _ROWS = 248, 2040, 16


def averaging(layout: Layout, omit: bool) -> Averaging:
    (table,), lanes, length, size = layout.table, layout.lanes, layout.length, layout.dtype.itemsize
    across = lanes >= WIDTH and (layout.interleaved or length < SHORT)
    in_rows = in_one_block(table, layout.dtype) and table[1, -1] >= 0 and table[1, -1] % size == 0
    in_place = (in_rows if across else layout.in_runs) and layout.dtype in ADDED_IN_PLACE
    if across:
        pitch = min(
            lanes + -lanes % WIDTH,
            _PITCH if in_place and not len(layout.weights) else _GATHERED_PITCH,
        )
        depth = max(_BLOCK // pitch & -8, _ROWS * in_place)
        stride, piece = int(table[1, -1]), max(PIECE_ROWS, PIECE // pitch)
    else:
        pitch = WIDTH * max(min(PIECE // 2 // max(WIDTH * length, 1), lanes // 64), 1)
        depth = min(length // WIDTH + 1, _BLOCK // WIDTH)
        stride, piece = WIDTH * size, PIECE
    own, wide = adder(layout.dtype).address if in_place else 0, adder(FLOAT64).address
    return Averaging(own, wide, stride, across, lanes, pitch, depth, piece, omit)


def cost_of(layout: Layout) -> int:
    plain = len(layout.table[0]) == 2 and not len(layout.weights)
    return layout.lanes * (layout.length // (6 if plain else 1) + 2)


def by_totals(layout: Layout, omit: bool, table: Arrays) -> Callable[..., int]:
    """A `Run`, which leaves sums that are not finite to another way, with `OUT_OF_RANGE`."""
    plan, lanes = averaging(layout, omit), layout.lanes
    pieces = max(-(-layout.length // plan.piece), 1)
    shards = pieces * -(-lanes // plan.pitch)
    launch = average.planned(shards, cost_of(layout), averaging_space(plan), plan)

    def run(_: Statistic, arrays: Arrays, weights: np.ndarray | None, out: tuple) -> int:
        weighting = NO_LAYOUT if weights is None else (layout.weights[0], weights)
        if pieces == 1:
            return launch(weighting, out, table + arrays)
        sums = np.empty(FIELDS * pieces * lanes)
        status = launch(weighting, (sums, NO_SINGLES, FIELDS, pieces * lanes), table + arrays)
        return status | join_pieces.call_briefly(sums, lanes, out)

    return run
