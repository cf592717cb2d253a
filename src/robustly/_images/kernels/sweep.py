"""Reads each patch, hands it to a method, and writes or scores the results."""

from typing import NamedTuple

from ..._core.drivers import points
from ..._core.drivers.binding import Job
from ..._core.drivers.points import Scoring
from ..._core.drivers.shards import Task
from ..._core.drivers.tiles import Tiling
from ..._jit.compile import kernel
from ..._jit.instructions.memory import address_of, rest, row_of, span
from ..._jit.instructions.simd import minimum
from ..._jit.types import Bytes, Floats, IntTable, Spaces
from ..._jit.words import by_address
from .reading import Grid, Place, Reader, convert, place_of, read_patch

START, LENGTH = range(2)  # The columns of a table of runs: cells that follow each other in a row.


class Edges(NamedTuple):
    """The runs of a window's cells that have no other just above, below, left or right."""

    top: IntTable
    bottom: IntTable
    left: IntTable
    right: IntTable


class Window(NamedTuple):
    """A window at the corner of a patch, and what the methods need to know of it."""

    size: int
    runs: IntTable
    centre: int
    edges: Edges
    tiling: Tiling
    select: int = 0  # The address of its selection network.
    widen: int = 0  # The `converter` from its cells, if it picks two ranks to interpolate.
    position: float = 0.0  # The rank that is wanted, or the fraction from one to the next.
    cursors: int = 0
    step_rows: int = 0  # What its network takes at once.
    step_columns: int = 0


class Patch(NamedTuple):
    """Its cells and its results may be of a narrower type than they are held as."""

    cells: Floats
    results: Floats  # A plane a slot, each of the grid's rows and columns.
    rows: int
    columns: int
    mending: bool  # Whether only the windows that have missing values still need results.
    final: int  # The address of its place in the output, if the method is to write there.


def _prototype(job: Job, grid: Grid, window: Window, patch: Patch, space: Floats) -> int:
    raise NotImplementedError


_call_method = by_address(_prototype)


class Sweep(NamedTuple):
    method: int  # Its address.
    patches: int
    per_shard: int
    cells_room: int
    results_room: int
    mending: bool


class Writer(NamedTuple):
    itemsize: int
    width: int
    plane: int
    write: int  # The `converter` from a patch's results,
    result_size: int  # which have this many bytes each.
    read_back: int
    direct: bool = False  # Whether a network's results need no converting.


@kernel
def _start_of(grid: Grid, place: Place, row: int) -> int:
    return (place.outer * grid.shape[-2] + place.row + row) * grid.shape[-1] + place.column


@kernel
def _transfer(
    grid: Grid, place: Place, writer: Writer, target: Bytes, results: Floats, back: bool
) -> None:
    for slot in range(writer.width):
        for row in range(place.rows):
            own = address_of(results) + (slot * grid.rows + row) * grid.columns * writer.result_size
            at = slot * writer.plane + _start_of(grid, place, row)
            final = address_of(target) + at * writer.itemsize
            if back:
                convert(writer.read_back, final, 1, own, place.columns)
            else:
                convert(writer.write, own, 1, final, place.columns)


@kernel
def _score(grid: Grid, place: Place, centre: int, patch: Patch, scoring: Scoring) -> int:
    status = 0
    for row in range(place.rows):
        for done in range(0, place.columns, points.BLOCK):
            part, at = minimum(points.BLOCK, place.columns - done), row * grid.columns + done
            x = span(patch.cells, centre + row * grid.pitch + done, part)
            first = span(patch.results, at, part)
            second = span(patch.results, at + grid.rows * grid.columns, part)
            target = _start_of(grid, place, row) + done
            status |= points.score_block(scoring, x, first, second, target)
    return status


@Task
def sweep_patches(
    shard: int,
    worker: int,
    spaces: Spaces,
    sweep: Sweep,
    grid: Grid,
    window: Window,
    writer: Writer,
    job: Job,
    reader: Reader,
    flawed: Bytes,
    target: Bytes,
    scoring: Scoring,
) -> int:
    """With a ``scoring``, each point is scored against its window, in place of the ``writer``.

    The ``flawed`` patches have missing values: they are found, or else mended.
    """
    space, status, first = row_of(spaces, worker), 0, shard * sweep.per_shard
    cells = span(space, 0, sweep.cells_room)
    results = span(space, sweep.cells_room, sweep.results_room)
    spare = rest(space, sweep.cells_room + sweep.results_room)
    for number in range(first, minimum(first + sweep.per_shard, sweep.patches)):
        if sweep.mending and not flawed[number]:
            continue
        place = place_of(grid, number)
        flawed[number] = read_patch(grid, reader, place, address_of(cells))
        if sweep.mending:
            _transfer(grid, place, writer, target, results, True)
        direct = (
            writer.direct
            and place.rows >= window.step_rows
            and place.columns >= window.step_columns
        )
        final = address_of(target) + _start_of(grid, place, 0) * writer.itemsize if direct else 0
        patch = Patch(cells, results, place.rows, place.columns, sweep.mending, final)
        status |= _call_method(sweep.method, job, grid, window, patch, spare)
        if scoring.formula:
            status |= _score(grid, place, window.centre, patch, scoring)
        elif not direct:
            _transfer(grid, place, writer, target, results, False)
    return status
