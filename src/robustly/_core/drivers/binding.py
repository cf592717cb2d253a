"""Binds an estimator's formula to each way of holding samples, for drivers to call by address."""

from collections.abc import Callable
from math import nan
from typing import NamedTuple

import numpy as np

from ..._jit.compile import kernel
from ..._jit.entry import Entry
from ..._jit.instructions.memory import cell, rest, span
from ..._jit.instructions.simd import WIDTH, maximum, store
from ..._jit.types import Floats, Ints, Singles, Triple
from ..._jit.words import by_address
from ..._kernels.missing import NO_RESULT
from ..._kernels.samples.listed import Columns, Scratch
from ..._kernels.samples.sifted import Sifted
from ..._kernels.samples.weighted import Weighted, weighted
from ..._kernels.status import HAS_NAN, TOO_FEW
from .runners import Runner

PER_SLICE_AT = 0  # Where the parameter is that may differ from slice to slice.
BACK_TO_BACK = -1  # As a pitch: each sample begins where the last one ends.
NO_FLOATS, NO_SINGLES, NO_INTS = np.empty(0), np.empty(0, np.float32), np.empty(0, np.int64)
SPARE_EXTRA = 1024  # Added to the working space of an estimator that asks for any.


class Job(NamedTuple):
    rows: int  # The addresses of the bound formulas; ``columns`` may be 0.
    columns: int
    slots: int  # The room for one sample's results.
    spare: int  # The room that a formula works in.
    omit: bool  # Whether NaN is missing.
    least: int  # Fewer values than this give NaN.
    params: Floats = NO_FLOATS  # Last, since a plan keeps all but these.


class Rows(NamedTuple):
    """Samples ``pitch`` apart. A count that is not positive marks a sample with no result."""

    values: Floats
    weights: Floats
    pitch: int
    counts: Ints
    ordered: bool
    omit: bool  # Otherwise, a negative count means that a NaN propagates.


class Output(NamedTuple):
    """``width`` flat planes of results, in whichever of the arrays is not empty."""

    doubles: Floats
    singles: Singles
    width: int
    plane: int


def output_for(planes: np.ndarray) -> Output:
    size = planes.size // max(len(planes), 1)
    if planes.itemsize == 8:
        return Output(planes, NO_SINGLES, len(planes), size)
    return Output(NO_FLOATS, planes, len(planes), size)


def _rows(rows: Rows, params: Floats, spare: Floats, results: Floats, slots: int) -> int:
    raise NotImplementedError


def _columns(tile: Floats, shape: Triple, params: Floats, results: Floats) -> int:
    """``shape`` is (pitch, columns, sample size)."""
    raise NotImplementedError


call_rows, call_columns = by_address(_rows), by_address(_columns)


def bind_rows(run: Runner, count_slot: int, make_sample: Callable[..., object]) -> Entry:
    """``count_slot`` is the result that holds a count, and so is never NaN; or -1."""

    def rows(rows: Rows, params: Floats, spare: Floats, results: Floats, slots: int) -> int:
        status, start = 0, 0
        for i in range(len(rows.counts)):
            count, out = rows.counts[i], span(results, i * slots, slots)
            if count > 0:
                status |= run(make_sample(rows, start, count, spare), params, out)
            else:
                blank(out, count_slot, -count, NO_RESULT if rows.omit or count == 0 else nan)
            start += maximum(count, 0) if rows.pitch == BACK_TO_BACK else rows.pitch
        return status

    return Entry(rows, run.__name__)


@kernel
def signed_count(job: Job, present: int, has_nan: bool, unmasked: int) -> tuple[int, int]:
    """A sample's entry in `Rows.counts`, and its status."""
    if has_nan and not job.omit:
        return -unmasked, HAS_NAN
    return (present, 0) if present >= job.least else (-present, TOO_FEW)


@kernel
def blank(out: Floats, count_slot: int, count: int, filler: float) -> None:
    for slot in range(len(out)):
        store(out, slot, float(count) if slot == count_slot else filler)


@kernel
def plain_sample(rows: Rows, start: int, count: int, spare: Floats) -> Scratch:
    return Scratch(span(rows.values, start, count), spare, rows.ordered)


@kernel
def borrowed_sample(rows: Rows, start: int, count: int, spare: Floats) -> Sifted:
    return Sifted(span(rows.values, start, count), spare)


@kernel
def weighted_sample(rows: Rows, start: int, count: int, spare: Floats) -> Weighted:
    return weighted(span(rows.values, start, count), span(rows.weights, start, count), spare)


def bind_columns(run: Runner) -> Entry:
    def columns(tile: Floats, shape: Triple, params: Floats, results: Floats) -> int:
        pitch, count, size = shape
        status = 0
        for column in range(0, count, WIDTH):
            sample = Columns(rest(tile, column), pitch, size)
            status |= run(sample, params, rest(results, column))
        return status

    return Entry(columns, run.__name__)


@kernel
def _copy(results: Floats, step: int, target: Floats | Singles) -> None:
    if step == 1:
        for i in range(len(target)):
            target[i] = results[i]
    else:
        for i in range(len(target)):
            target[i] = cell(results, i * step)


@kernel
def emit(
    results: Floats, sample_step: int, slot_step: int, count: int, output: Output, at: int
) -> None:
    """Write the results of ``count`` samples to the output, from position ``at``."""
    for slot in range(output.width):
        source, start = rest(results, slot * slot_step), slot * output.plane + at
        if len(output.doubles):
            _copy(source, sample_step, span(output.doubles, start, count))
        else:
            _copy(source, sample_step, span(output.singles, start, count))
