"""Straight-line code that picks ranks from the windows of neighbouring pixels.

Windows one above the other share most of their cells, so those are sorted once, and what can no
longer be a wanted rank is dropped after each merge. Adams (2021), "Fast median filters using
separable sorting networks".
"""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from llvmlite import ir
from numba import types

from ..compile import Builder, Context, Signature, Value, Values, builtin
from .memory import WORD
from .simd import call_llvm, part_count

Run = list[int]  # Nodes whose values ascend.


class Selection(NamedTuple):
    """Distances are in cells."""

    cells: tuple[int, ...]  # Of the first window, from its corner.
    pitch: int
    rows: int  # The windows that are taken together.
    ranks: tuple[int, ...]  # One, or two that are adjacent.
    result_plane: int  # From the results for one rank to those for the next.


class _Network:
    """Each distinct step is made once: ("load", cell, 0), ("min", a, b) or ("max", a, b)."""

    def __init__(self, selection: Selection) -> None:
        self.selection = selection
        self.nodes: dict[tuple[str, int, int], int] = {}

    def node(self, operation: str, a: int, b: int = 0) -> int:
        return self.nodes.setdefault((operation, a, b), len(self.nodes))

    def merged(self, a: Run, b: Run) -> Run:
        """Batcher's odd-even merge, for any two lengths."""
        if not a or not b:
            return a + b
        if len(a) == len(b) == 1:
            return [self.node("min", a[0], b[0]), self.node("max", a[0], b[0])]
        evens, odds = self.merged(a[::2], b[::2]), self.merged(a[1::2], b[1::2])
        run = evens[:1]
        for i in range(len(odds)):
            run += self.merged(odds[i : i + 1], evens[i + 1 : i + 2])
        return run + evens[len(odds) + 1 :]

    def joined(self, runs: list[Run]) -> Run:
        if len(runs) < 2:
            return runs[0] if runs else []
        half = len(runs) // 2
        return self.merged(self.joined(runs[:half]), self.joined(runs[half:]))

    def in_order(self, cells: set[int]) -> Run:
        """Row by row first, since other windows hold the same rows."""
        rows = itertools.groupby(sorted(cells), lambda cell: cell // self.selection.pitch)
        return self.joined([self.joined([[self.node("load", c)] for c in row]) for _, row in rows])

    def select(self, windows: list[set[int]], held: Run, dropped: int) -> list[Run]:
        """The wanted ranks of each window, given its cells that are still to be merged."""
        ranks, common = self.selection.ranks, set.intersection(*windows)
        held, rest = self.merged(held, self.in_order(common)), [w - common for w in windows]
        too_low = max(ranks[0] - dropped - len(rest[0]), 0)
        held, dropped = held[too_low : ranks[-1] - dropped + 1], dropped + too_low
        if len(windows) == 1:
            return [held]
        half = len(windows) // 2
        return self.select(rest[:half], held, dropped) + self.select(rest[half:], held, dropped)


def _extreme(builder: Builder, name: str, dtype: np.dtype, a: Value, b: Value) -> Value:
    if dtype.kind == "f":
        return builder.select(builder.fcmp_ordered("<" if name == "min" else ">", a, b), a, b)
    sign = "s" if dtype.kind == "i" else "u"
    return call_llvm(builder, f"llvm.{sign}{name}.v{a.type.count}{a.type.element}", a.type, a, b)


def vector_bytes() -> int:
    return 64 // part_count()


def selector(selection: Selection, dtype: np.dtype) -> Callable[[int, int, int], None]:
    """``select(source, target, target_pitch)``, on `vector_bytes` of pixels in each row."""

    @builtin(types.none)
    def select(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
        floats = {"f": ir.FloatType(), "d": ir.DoubleType()}
        element = floats.get(dtype.char, ir.IntType(8 * dtype.itemsize))
        vector = ir.VectorType(element, vector_bytes() // dtype.itemsize)
        source, target = (builder.inttoptr(arg, element.as_pointer()) for arg in args[:2])

        def pointer(start: Value, cell: int) -> Value:
            return builder.bitcast(builder.gep(start, [WORD(cell)]), vector.as_pointer())

        network, shifts = _Network(selection), range(selection.rows)
        windows = [{cell + row * selection.pitch for cell in selection.cells} for row in shifts]
        results, steps = network.select(windows, [], 0), list(network.nodes)
        needed = {node for run in results for node in run}
        for node in reversed(range(len(steps))):
            if node in needed and steps[node][0] != "load":
                needed.update(steps[node][1:])
        values: dict[int, Value] = {}
        for node in sorted(needed):
            operation, a, b = steps[node]
            if operation == "load":
                values[node] = builder.load(pointer(source, a), align=1)
            else:
                values[node] = _extreme(builder, operation, dtype, values[a], values[b])
        for row, run in enumerate(results):
            for plane, node in enumerate(run):
                start = builder.gep(target, [builder.mul(args[2], WORD(row))])
                builder.store(values[node], pointer(start, plane * selection.result_plane), align=1)
        return context.get_dummy_value()

    return select
