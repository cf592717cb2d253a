"""A window kept in order, and rewritten by one branch-free vector pass a step."""

from math import inf

from ..._jit.compile import kernel
from ..._jit.instructions.shuffles import predecessors, successors
from ..._jit.instructions.simd import WIDTH, lanes_of, load, maximum, minimum, splat, store, where
from ..._jit.types import Floats, Real


@kernel
def replace(window: Floats, old: float, new: float, target: Floats) -> None:
    """Write ``window`` to ``target`` without ``old`` and with ``new``.

    Both are padded with infinity, ``window`` by a vector more; so infinity also means no value.
    """
    before, current = splat(-inf), load(window, 0)
    for i in range(0, len(target), WIDTH):
        following = load(window, i + WIDTH)
        remaining = where(current < old, current, successors(current, following))
        store(target, i, maximum(predecessors(before, remaining), minimum(remaining, new)))
        before, current = remaining, following


@kernel
def replace_in_columns(windows: Floats, old: Real, new: Real) -> None:
    """`replace` in place, for a vector of windows, of any type. The last row has no values."""
    current, step = load(windows, 0), lanes_of(old)
    before = minimum(current, new)
    for i in range(0, len(windows) - step, step):
        following = load(windows, i + step)
        remaining = where(current < old, current, following)
        store(windows, i, maximum(before, minimum(remaining, new)))
        before, current = remaining, following
