"""Reads lanes in any order of rows, and writes results in it, as float64 or float32."""

from typing import NamedTuple

import numpy as np

from ..._core.drivers.loading import block_address, gather
from ..._jit.compile import kernel, routine
from ..._jit.instructions.memory import address_of, cell, data_address, floats_at, singles_at
from ..._jit.instructions.simd import store
from ..._jit.types import Floats, Ints, IntTable


class Target(NamedTuple):
    """Planes that have a row for each lane."""

    address: int
    itemsize: int
    lanes: int
    length: int

    @kernel
    def row(self, slot: int, lane: int) -> int:
        return self.address + (slot * self.lanes + lane) * self.length * self.itemsize


def target_of(planes: np.ndarray, lanes: int) -> Target:
    return Target(data_address(planes), planes.itemsize, lanes, planes.shape[-1])


@kernel
def fetch(layout: IntTable, lane: int, start: int, order: Ints, buffer: Floats) -> int:
    """Where ``len(buffer)`` values are. A non-empty ``order`` maps positions to rows."""
    if len(order) == 0:
        return block_address(layout, lane, start, buffer)
    gather(layout, (lane, 1, 0), (start, len(buffer), 1), order, buffer)
    return address_of(buffer)


@routine
def write(target: Target, slot: int, lane: int, start: int, order: Ints, results: Floats) -> None:
    doubles = floats_at(target.row(slot, lane), target.length)
    singles = singles_at(target.row(slot, lane), target.length)
    for i in range(len(results)):
        at = cell(order, start + i) if len(order) else start + i
        if target.itemsize == 8:
            store(doubles, at, cell(results, i))
        else:
            store(singles, at, cell(results, i))
