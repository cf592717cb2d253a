"""Reads any dtype, byte order and stride into float64 blocks.

A *layout* is a table. Its first row holds the number of outer dimensions (which count lanes), the
lane length, whether lanes can be read in place, and the shape. Each other row is an operand: its
address, its loader, the address of `gather`, and its strides. The data comes first, then masks.
"""

import numpy as np

from ..._jit.compile import kernel
from ..._jit.entry import Entry, family
from ..._jit.instructions.memory import address_of, cell, prefetch_at, reader, rest, row_of, span
from ..._jit.instructions.simd import minimum, store
from ..._jit.types import (
    HEADER,
    IN_PLACE,
    OUTER_DIMENSIONS,
    Floats,
    Ints,
    IntTable,
    Triple,
)
from ..._jit.words import by_address
from ..._kernels.missing import absent

_ADDRESS, _LOADER, _GATHER = range(3)
_CACHED_POSITIONS = 256

DATA, ABSENT_IF_TRUE, ABSENT_IF_FALSE = range(3)
READABLE = [np.dtype(order + code) for code in "dfe?bBhHiIqQ" for order in "<>"]


def _prototype(address: int, outer: Triple, inner: Triple, index: Ints, target: Floats) -> int:
    """Read a rectangle, whose sides are each (count, stride in bytes, step in the target).

    A non-empty ``index`` lists the inner positions.
    """
    raise NotImplementedError


_call_loader = by_address(_prototype)


@kernel
def _put(role: int, target: Floats, at: int, value: float) -> None:
    if role == DATA:
        store(target, at, value)
    else:
        hidden = (value != 0) == (role == ABSENT_IF_TRUE)
        store(target, at, absent() if hidden else cell(target, at))


def _loaders() -> list[tuple[np.dtype, int]]:
    masks = [(np.dtype(bool), role) for role in (ABSENT_IF_TRUE, ABSENT_IF_FALSE)]
    return [(dtype, DATA) for dtype in READABLE] + masks


@family(_loaders)
def loader(dtype: np.dtype, role: int) -> Entry:
    size = dtype.itemsize
    read = reader(dtype.kind, size, not dtype.isnative)

    def load(address: int, outer: Triple, inner: Triple, index: Ints, target: Floats) -> int:
        count, stride, step = inner
        for row in range(outer[0]):
            source, cells = address + row * outer[1], rest(target, row * outer[2])
            if len(index):
                for i in range(count):
                    _put(role, cells, i * step, read(source, index[i] * stride))
            elif stride == 0 and step == 1:
                value = read(source, 0)
                for i in range(count):
                    _put(role, cells, i, value)
            elif stride == size and step == 1:  # Constant strides make this vector code.
                for line in range(0, count * size if outer[0] > 8 else 0, 64):
                    prefetch_at(source + count * size + line)  # Too many streams for the CPU's own.
                for i in range(count):
                    _put(role, cells, i, read(source, i * size))
            else:
                for i in range(count):
                    _put(role, cells, i * step, read(source, i * stride))
        return 0

    return Entry(load, dtype.name)


@kernel
def _offset(shape: Ints, strides: Ints, first: int, last: int, position: int) -> tuple[int, int]:
    """The byte offset of a flat position in some dimensions, and its index in the last of them."""
    offset, within = 0, position
    for dimension in range(last, first, -1):
        position, index = position // shape[dimension], position % shape[dimension]
        offset += index * strides[dimension]
        within = index if dimension == last else within
    return offset + position * strides[first], within


def _gather(layout: IntTable, lanes: Triple, positions: Triple, index: Ints, target: Floats) -> int:
    shape = row_of(layout, 0)
    last_outer, last_inner = HEADER + shape[OUTER_DIMENSIONS] - 1, len(shape) - 1
    for operand in range(1, len(layout)):
        strides = row_of(layout, operand)
        lane_stride, stride = strides[last_outer], strides[last_inner]
        lane = 0
        while lane < lanes[1]:
            base, within = _offset(shape, strides, HEADER, last_outer, lanes[0] + lane)
            across = (minimum(lanes[1] - lane, shape[last_outer] - within), lane_stride, lanes[2])
            interleaved = across[0] > 1 and abs(lane_stride) < abs(stride)
            done = 0
            while done < positions[1]:
                count, offset, places = positions[1] - done, 0, index
                if interleaved:  # Come back for the other lanes while their cache lines are near.
                    count = minimum(count, _CACHED_POSITIONS)
                if len(index):
                    places = span(index, positions[0] + done, count)
                else:
                    at = positions[0] + done
                    offset, within = _offset(shape, strides, last_outer + 1, last_inner, at)
                    count = minimum(count, shape[last_inner] - within)
                outer, inner = across, (count, stride, positions[2])
                if len(index) == 0 and across[0] >= 8 and (lanes[2] == 1 or interleaved):
                    outer, inner = inner, outer
                cells = rest(target, lane * lanes[2] + done * positions[2])
                address = strides[_ADDRESS] + base + offset
                _call_loader(strides[_LOADER], address, outer, inner, places, cells)
                done += count
            lane += across[0]
    return 0


gatherer, _call_gatherer = Entry(_gather), by_address(_gather)


@kernel
def gather(layout: IntTable, lanes: Triple, positions: Triple, index: Ints, target: Floats) -> None:
    """Read a block; ``lanes`` and ``positions`` are each (first, count, step in the target).

    A non-empty ``index`` maps positions to places in a lane that has one dimension.
    """
    _call_gatherer(cell(row_of(layout, 1), _GATHER), layout, lanes, positions, index, target)


@kernel
def block_address(layout: IntTable, lane: int, start: int, buffer: Floats) -> int:
    """Where ``len(buffer)`` values of a lane are: in place if possible, else read into it."""
    shape, strides = row_of(layout, 0), row_of(layout, 1)
    if shape[IN_PLACE]:
        base, _ = _offset(shape, strides, HEADER, HEADER + shape[OUTER_DIMENSIONS] - 1, lane)
        return strides[_ADDRESS] + base + 8 * start
    gather(layout, (lane, 1, 0), (start, len(buffer), 1), span(layout, 0, 0), buffer)
    return address_of(buffer)


@kernel
def address_at(layout: IntTable, lane: int, position: int) -> int:
    """Where one value is, to prefetch it."""
    shape, strides = row_of(layout, 0), row_of(layout, 1)
    last_outer = HEADER + shape[OUTER_DIMENSIONS] - 1
    base, _ = _offset(shape, strides, HEADER, last_outer, lane)
    offset, _ = _offset(shape, strides, last_outer + 1, len(shape) - 1, position)
    return strides[_ADDRESS] + base + offset


def in_one_block(layout: IntTable, dtype: np.dtype) -> bool:
    """Whether it is a plain matrix whose lanes lie side by side."""
    return layout.shape == (2, HEADER + 2) and layout[1, HEADER] == dtype.itemsize
