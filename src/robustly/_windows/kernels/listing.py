"""Lists where each window starts and stops. No window leaves its run, which ``edges`` bound."""

from typing import Annotated

import numpy as np
from numba import from_dtype

from ..._jit.entry import Entry, family
from ..._jit.instructions.memory import cell, row_of
from ..._jit.instructions.simd import maximum, minimum, store
from ..._jit.types import Ints, ShortIntTable

STARTS, STOPS = range(2)  # The rows of a list.


@Entry
def list_counted(back: int, ahead: int, step: int, edges: Ints, listed: ShortIntTable) -> int:
    """With a ``step`` there is one run."""
    starts, stops = row_of(listed, STARTS), row_of(listed, STOPS)
    for run in range(len(edges) - 1):
        low, high = edges[run], edges[run + 1]
        for i in range(low, minimum(high, len(starts))):
            store(starts, i, maximum(i * step - back, low))
            store(stops, i, minimum(i * step + ahead + 1, high))
    return 0


@family(lambda: [(np.dtype(np.int64),), (np.dtype(np.float64),)])
def lister(dtype: np.dtype) -> Entry:
    timed = Annotated[np.ndarray, from_dtype(dtype)[::1]]

    def list_timed(
        times: timed, reach: timed, stops_at_self: bool, edges: Ints, listed: ShortIntTable
    ) -> int:
        """``reach`` is back and ahead; the share of a time that rounding may move those ends by;
        and the most that each moves, outwards if it is closed.
        """
        starts, stops = row_of(listed, STARTS), row_of(listed, STOPS)
        for run in range(len(edges) - 1):
            start, stop, high = edges[run], edges[run], edges[run + 1]
            for i in range(edges[run], high):
                now = cell(times, i)
                slack = reach[2] * (abs(now) + reach[0])
                back = reach[0] + maximum(-slack, minimum(reach[3], slack))
                ahead = reach[1] + maximum(-slack, minimum(reach[4], slack))
                while start < i and now - cell(times, start) > back:
                    start += 1
                stop = i + 1 if stops_at_self else maximum(stop, start)
                while not stops_at_self and stop < high and cell(times, stop) - now <= ahead:
                    stop += 1
                store(starts, i, start)
                store(stops, i, stop)
        return 0

    return Entry(list_timed, dtype.name)


@Entry
def reach_of_listed(listed: ShortIntTable, step: int) -> tuple[int, int]:
    """The most places that a window reaches back, and ahead."""
    starts, stops, back, ahead = row_of(listed, STARTS), row_of(listed, STOPS), 0, 0
    for i in range(len(starts)):
        back = maximum(back, i * step - cell(starts, i))
        ahead = maximum(ahead, cell(stops, i) - 1 - i * step)
    return back, ahead
