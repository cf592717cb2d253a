"""The compiled steps of the objects that take one value at a time. Each has one buffer."""

from math import nan

from .._core.estimator import Estimator
from .._jit.compile import kernel
from .._jit.entry import Entry, family
from .._jit.instructions.memory import address_of, ints_at, rest, row_of, span
from .._jit.types import Floats, FloatTable, StridedFloats
from .._kernels import moments
from .._kernels.moments import FIELDS, Moments, merge, no_moments, read_moments, write_moments
from .._kernels.samples.ranktree import Ranked
from .._statistics.order import MEDIAN, quantile
from .._statistics.scale import mad
from .treap import NODE_WORDS, Treap


@kernel
def _accumulate(cells: Floats, new: Moments) -> None:
    """A merge in which a NaN, which shows in the extremes, stays."""
    old = read_moments(cells)
    if old.low != old.low or (new.size > 0 and new.low != new.low):
        write_moments(cells, Moments(old.size + new.size, nan, nan, nan, nan, nan))
    elif new.size > 0:
        write_moments(cells, merge(old, new))


@Entry
def accumulate_value(table: FloatTable, value: float) -> None:
    _accumulate(row_of(table, 0), moments.single(value))


@Entry
def accumulate_rows(table: FloatTable, others: FloatTable) -> None:
    for row in range(len(table)):
        _accumulate(row_of(table, row), read_moments(row_of(others, row)))


@kernel
def _heap_add(heap: Floats, at: int, value: float) -> None:
    """Heaps have their least value first, and use every other cell."""
    while at > 0 and value < heap[(at - 1) & -2]:
        heap[2 * at], at = heap[(at - 1) & -2], (at - 1) >> 1
    heap[2 * at] = value


@kernel
def _heap_exchange(heap: Floats, size: int, value: float) -> float:
    """Add a value and take the least one out."""
    if size == 0 or value <= heap[0]:
        return value
    least, at, child = heap[0], 0, 1
    while child < size:
        child += child + 1 < size and heap[2 * child + 2] < heap[2 * child]
        if value <= heap[2 * child]:
            break
        heap[2 * at], at, child = heap[2 * child], child, 2 * child + 1
    heap[2 * at] = value
    return least


@kernel
def _add_to_heaps(heaps: Floats, count: int, value: float) -> None:
    """The even cells are the lower half, negated; the odd cells are the upper half."""
    lower, upper, half = heaps, rest(heaps, 1), count >> 1
    if count & 1:
        _heap_add(upper, half, -_heap_exchange(lower, half + 1, -value))
    else:
        _heap_add(lower, half, -_heap_exchange(upper, half, value))


# A running median's buffer is this header, then the heaps.
HELD, NANS, HEAPS = range(3)


@Entry
def add_to_heaps(buffer: Floats, value: float) -> bool:
    """Gives False, and adds nothing, if there is no room."""
    held = int(buffer[HELD])
    if value != value:
        buffer[NANS] += 1
    elif HEAPS + held == len(buffer):
        return False
    else:
        _add_to_heaps(rest(buffer, HEAPS), held, value)
        buffer[HELD] += 1
    return True


@Entry
def add_all_to_heaps(buffer: Floats, values: StridedFloats, nans: int) -> None:
    for i in range(len(values)):
        _add_to_heaps(rest(buffer, HEAPS), int(buffer[HELD]) + i, values[i])
    buffer[HELD] += len(values)
    buffer[NANS] += nans


# A window's buffer starts as zeros: this header, the ring of values (from node 1 on), the treap
# over them, and a binary tree of their moments, in which nothing is ever subtracted.
SIZE, SEEN, PRESENT, _HINTS, RING = 0, 1, 2, 3, 6


def window_space(size: int) -> int:
    return RING + size + NODE_WORDS * (size + 1) + 2 * FIELDS * size


@kernel
def _window_parts(window: Floats) -> tuple[Treap, Floats]:
    size = int(window[SIZE])
    words = ints_at(address_of(rest(window, RING + size)), NODE_WORDS * (size + 1))
    return Treap(span(window, RING - 1, size + 1), words), rest(window, RING + size + len(words))


@kernel
def _slide(window: Floats, value: float) -> None:
    (treap, tree), size, seen = _window_parts(window), int(window[SIZE]), int(window[SEEN])
    node = seen % size + 1
    if seen >= size and treap.values[node] == treap.values[node]:
        treap.remove(node)
    treap.values[node] = value
    if value == value:
        treap.insert(node)
    total, at = moments.single(value) if value == value else no_moments(), size + node - 1
    while at > 0:
        write_moments(rest(tree, FIELDS * at), total)
        total, at = merge(total, read_moments(rest(tree, FIELDS * (at ^ 1)))), at >> 1
    window[SEEN], window[PRESENT] = seen + 1, treap.population()


slide = Entry(_slide)


@Entry
def slide_all(window: Floats, values: StridedFloats) -> None:
    for i in range(len(values)):
        _slide(window, values[i])


@kernel
def _window_moments(window: Floats) -> Moments:
    _, tree = _window_parts(window)
    return read_moments(rest(tree, FIELDS))


@Entry
def window_mean(window: Floats) -> float:
    return moments.mean_of(_window_moments(window))


@Entry
def window_variance(window: Floats) -> float:
    return moments.variance_of(_window_moments(window), 1.0)


@family(lambda: [(own.estimator,) for own in (MEDIAN, quantile(0.5, None), mad("raw", None))])
def bind_window(estimator: Estimator) -> Entry:
    """The window must hold a value."""
    run = estimator.run

    def ask_window(window: Floats, params: Floats, out: Floats) -> None:
        treap, _ = _window_parts(window)
        hints = ints_at(address_of(rest(window, _HINTS)), 2)
        run(Ranked(treap, treap.population(), hints), params, out)

    return Entry(ask_window, run.__name__)
