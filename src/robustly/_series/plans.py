"""Runs the kernels of exponential windows over an array, in shards that depend on its shape."""

import numpy as np

from .._core.data.arrays import Array
from .._core.data.gate import admit
from .._core.data.layout import Layout, in_axis_order
from .._kernels.missing import NO_RESULT
from .._statistics.scoring import thresholds
from .kernels import moments, quantiles
from .kernels.decay import Decay, Sharing, checksum_of
from .kernels.lanes import target_of

_MOST_PIECES = 16
_LEAST_LEADS = 8  # A piece is at least this many times as long as what it reads before its start.
_AGREEMENT = 1e-12
_SIZE_LOST = 1.7  # Simulated: in its tails, a MAD under fading weights is as one of fewer values.
_NO_STATES = np.empty((0, 0))


def _shared(lanes: int, decay: Decay, lead: int, shard: int) -> tuple[Sharing, int]:
    """Also the number of shards, which have about ``shard`` values or more."""
    length = int(decay.edges[-1])
    pieces = max(min(length // max(shard, _LEAST_LEADS * lead), _MOST_PIECES // lanes), 1)
    pieces -= pieces > 1 and pieces * lanes % 2
    together = 1 if pieces > 1 else max(shard // length, 1)
    return Sharing(lanes, together, pieces, length), -(-lanes // together) * pieces


def _planes(layout: Layout, decay: Decay, length: int, width: int, dtype: np.dtype) -> np.ndarray:
    """Rows that have no group have their results already."""
    if layout.length != length:
        raise ValueError("x has changed its length; make its windows again")
    if len(decay.ticks) and checksum_of.call(decay.ticks) != decay.checksum:
        raise ValueError("times were changed in place; make the windows again, or pass a copy")
    planes = np.empty((width, *[layout.shape[axis] for axis in layout.kept], length), dtype)
    if decay.edges[-1] < length:
        planes[..., decay.order[decay.edges[-1] :]] = NO_RESULT
    return planes


def follow(
    request: moments.Request,
    decay: Decay,
    axis: int,
    length: int,
    dtype: np.dtype,
    data: Array,
    other: np.ndarray | None = None,
) -> np.ndarray:
    """A piece is done again if its lead did not bring it to where the piece before it ended.

    That is rare: it takes a spike or a gap that outlasts the lead.
    """
    if other is None:
        layout = beside = data.lay_out((axis,))
        tracks = moments.MEANS if request.result == moments.MEAN else moments.SPREADS
    else:
        layout, beside = data.lay_out_beside(Array(*admit(other, "y")), (axis,))
        tracks = moments.PAIRS
    planes = _planes(layout, decay, length, 1, dtype)
    if planes.size and decay.edges[-1]:
        sharing, shards = _shared(layout.lanes, decay, request.lead, 1 << 16)
        states = np.empty((shards, 2 * moments.STATE)) if sharing.pieces > 1 else _NO_STATES
        task, given = moments.follower(tracks), (layout.table, beside.table, decay, sharing)
        target = target_of(planes, layout.lanes)
        task.run(shards, 0, (1 + tracks) * planes.size, *given, request, target, states)
        firsts, lasts = states[1:, : moments.STATE], states[:-1, moments.STATE :]
        at = 0
        while len(states) and (stale := _stale(firsts, lasts, decay, sharing, request.lead, at)):
            firsts[stale - 1], at = lasts[stale - 1], stale
            task.call(stale, 0, *given, request._replace(resumes=True), target, states)
    return in_axis_order(planes, [*layout.kept, axis])


def _stale(
    firsts: np.ndarray, lasts: np.ndarray, decay: Decay, sharing: Sharing, lead: int, after: int
) -> int:
    """The next shard that began from a wrong state, or 0."""
    with np.errstate(over="ignore"):
        differs = (abs(firsts - lasts) > _AGREEMENT * abs(lasts)).any(axis=1)
    for shard in (np.flatnonzero(differs[after:]) + after + 1).tolist():
        start = sharing.length * (shard % sharing.pieces) // sharing.pieces
        if start - lead > decay.edges[np.searchsorted(decay.edges, start, "right") - 1]:
            return shard
    return 0


def rank(
    kind: int,
    request: quantiles.Request,
    rate: float | None,
    decay: Decay,
    axis: int,
    length: int,
    dtype: np.dtype,
    data: Array,
) -> np.ndarray:
    layout = data.lay_out((axis,))
    planes = _planes(layout, decay, length, request.width, dtype)
    if planes.size and decay.edges[-1]:
        sharing, shards = _shared(layout.lanes, decay, decay.memory // 4, 1 << 12)
        per_value = 30 + 15 * request.width if kind == quantiles.QUANTILES else 300
        cost = layout.lanes * length * per_value
        given = layout.table, decay, sharing, request, target_of(planes, layout.lanes)
        quantiles.ranker(kind).run(shards, 0, cost, *given, space=request.space())
    planes = in_axis_order(planes, [*layout.kept, axis])
    return planes if rate is None else _with_reach(rate, planes)


def _with_reach(rate: float, planes: np.ndarray) -> np.ndarray:
    """A baseline's sizes become the reach of its limits, in place."""
    scale, _, sizes = planes
    limits = thresholds.for_sizes(rate, sizes - _SIZE_LOST)
    with np.errstate(invalid="ignore"):
        planes[2] = np.where(limits < np.inf, limits * scale, scale + np.inf)
    return planes
