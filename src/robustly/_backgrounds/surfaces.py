"""Smooth surfaces through a mesh that has one value a box. Every step keeps a plane exact."""

from typing import NamedTuple

import numpy as np
from numba import types

from .._core.drivers.binding import Output, emit, output_for
from .._core.drivers.shards import Task
from .._jit.instructions.memory import cell, row_of, span, stack_array
from .._jit.instructions.simd import WIDTH, load_padded, maximum, minimum, store
from .._jit.types import FloatTable, Ints

_MARGIN = 3
_ROWS, _BLOCK = 16, 512
_row_space = stack_array(types.float64, _BLOCK)


class Side(NamedTuple):
    """One axis of an image, in boxes."""

    length: int
    box: int

    @property
    def boxes(self) -> int:
        return -(-self.length // self.box)

    @property
    def nodes(self) -> int:
        """A sliver at the end joins the box before it; less readily if that loses the slope."""
        whole, rest = divmod(self.length, self.box)
        return whole + (3 * rest >= self.box * min(whole, 2))

    @property
    def lengths(self) -> np.ndarray:
        """Of the box that each node is measured in."""
        return np.diff(self.box * np.arange(self.nodes), append=self.length)

    def last_step(self, count: int) -> float:
        """In boxes, from the last centre but one to the last, if that box takes all the rest."""
        return (self.length / self.box - count + 2) / 2


def regular(mesh: np.ndarray, sides: list[Side], back: bool = False) -> np.ndarray:
    """With a last box of another size moved to where a whole one has its centre, or back."""
    mesh = mesh.copy()
    for lines, side in zip((mesh, mesh.T), sides, strict=True):
        step = side.last_step(len(lines))
        if step != 1 and len(lines) > 1:
            lines[-1] += (lines[-1] - lines[-2]) * (step ** (1 if back else -1) - 1)
    return mesh


def continued(mesh: np.ndarray, margins: list[int]) -> np.ndarray:
    """Point reflection at the edges carries a slope on."""
    return np.pad(mesh, [(margin, margin) for margin in margins], "reflect", reflect_type="odd")


def _spline(side: Side) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel, the first of four nodes and their weights (Catmull and Rom 1974)."""
    position = (np.arange(side.length) + 0.5) / side.box - 0.5
    node = np.floor(position)
    t = position - node
    weights = (
        t * ((2 - t) * t - 1),
        t * t * (3 * t - 5) + 2,
        t * ((4 - 3 * t) * t + 1),
        t * t * (t - 1),
    )
    return node.astype(np.int64) + _MARGIN - 1, np.stack(weights, axis=1) / 2


@Task
def _blend_rows(
    shard: int,
    worker: int,
    nodes: FloatTable,
    firsts: Ints,
    weights: FloatTable,
    floor: float,
    output: Output,
) -> int:
    """Steps from the second node keep a constant exact."""
    width, values = nodes.shape[1], _row_space()
    for row in range(shard * _ROWS, minimum((shard + 1) * _ROWS, len(firsts))):
        first, w = firsts[row], row_of(weights, row)
        a, b = row_of(nodes, first), row_of(nodes, first + 1)
        c, d = row_of(nodes, first + 2), row_of(nodes, first + 3)
        wa, wc, wd = cell(w, 0), cell(w, 2), cell(w, 3)
        for start in range(0, width, _BLOCK):
            count = minimum(_BLOCK, width - start)
            for i in range(start, start + count, WIDTH):
                base = load_padded(b, i, 0.0)
                steps = wa * (load_padded(a, i, 0.0) - base) + wc * (load_padded(c, i, 0.0) - base)
                store(
                    values,
                    i - start,
                    maximum(floor, base + (steps + wd * (load_padded(d, i, 0.0) - base))),
                )
            emit(span(values, 0, count), 1, 0, count, output, row * width + start)
    return 0


def _along_rows(nodes: np.ndarray, side: Side, floor: float, dtype: np.dtype) -> np.ndarray:
    planes = np.empty((1, side.length, nodes.shape[1]), dtype)
    shards = -(-side.length // _ROWS)
    arguments = np.ascontiguousarray(nodes), *_spline(side), floor, output_for(planes)
    _blend_rows.run(shards, 0, planes.size, *arguments)
    return planes[0]


def surface(mesh: np.ndarray, sides: list[Side], floor: float, dtype: np.dtype) -> np.ndarray:
    """A value for each pixel, from a `regular` mesh."""
    nodes = continued(mesh, [_MARGIN, _MARGIN])
    wide = _along_rows(nodes.T, sides[1], -np.inf, nodes.dtype).T
    return _along_rows(wide, sides[0], floor, dtype)
