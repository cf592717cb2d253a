"""Runs of flagged points, as a table."""

import math
from collections.abc import Hashable

import numpy as np

from .._containers.box import Box
from .._containers.unwrap import floats_of, unwrap
from .._core import checks, durations
from .._core.types import Container, Labelled
from .courses import Course, labels_at, plain_column

_OWN_COLUMNS = "start", "end", "count", "peak_score"


def _by_lane(plane: Container, axis: int) -> np.ndarray:
    values = np.moveaxis(floats_of(plane, "the result"), axis, -1)
    return values.reshape(math.prod(values.shape[:-1]), values.shape[-1])


def _lane_labels(box: Box, axis: int, lanes: np.ndarray) -> dict[Hashable, np.ndarray]:
    others, named = [a for a in range(len(box.extent)) if a != axis], dict[Hashable, np.ndarray]()
    places = np.unravel_index(lanes, [box.extent[a] for a in others]) if others else ()
    for other, at in zip(others, places, strict=True):
        name = box.dimension_name(other) or ("column" if len(others) == 1 else f"axis_{other}")
        labels = box.labels_along(other)
        labels = np.fromiter(labels, object) if isinstance(labels, list) else labels
        named[name] = at if labels is None else np.asarray(labels)[at]
    return named


def _are_apart(gap: object, places: np.ndarray, times: np.ndarray | None) -> np.ndarray:
    """For each flag but the first, from the one before."""
    if durations.is_number(gap):
        return np.diff(places) > checks.integer("gap", gap, 1)
    longest = durations.duration("gap", gap).nanoseconds
    if times is None:
        raise ValueError(f"gap={checks.brief(gap)} needs times; give a number of rows")
    if not durations.tick_of(times.dtype):
        times = times.astype(f"{times.dtype.kind}8[D]")
    return np.diff(times.view(np.int64)) > min(longest // durations.tick_of(times.dtype), 2**63 - 1)


def episodes(
    mask: Container, scores: Container, values: Container, course: Course, gap: object
) -> Labelled:
    box = unwrap(mask)
    if hasattr(mask, "data_vars"):
        raise TypeError("episodes needs the outliers of one variable; got those of a Dataset")
    if hasattr(mask, "divisions"):
        raise TypeError("episodes needs a frame in memory; compute it, and then find its outliers")
    if not box.extent:
        raise ValueError("episodes needs a series; got one value")
    axis, clock = course.axis_in(box), course.clock(box if values is None else unwrap(values))
    times = clock.as_times() if clock is not None and clock.holds_times() else None
    numbers, keys = course.series() or (np.zeros(box.extent[axis], np.int64), {})
    order = np.lexsort([numbers] if times is None else [times, numbers])
    lanes, places = np.nonzero(_by_lane(mask, axis)[:, order] == 1)
    rows = order[places]
    apart = _are_apart(gap, places, None if times is None else times[rows])
    breaks = np.flatnonzero(apart | (np.diff(lanes) != 0) | (np.diff(numbers[rows]) != 0)) + 1
    edges = np.r_[0, breaks, len(rows)] if len(rows) else np.zeros(1, np.int64)
    firsts, lasts = edges[:-1], edges[1:] - 1
    flagged = _by_lane(scores, axis)[lanes, rows]
    highs, lows = np.maximum.reduceat(flagged, firsts), np.minimum.reduceat(flagged, firsts)
    ends = [
        rows[at] * course.step if clock is None else labels_at(clock, rows[at], box)
        for at in (firsts, lasts)
    ]
    whose = {name: own[numbers[rows[firsts]]] for name, own in keys.items()}
    whose = _lane_labels(box, axis, lanes[firsts]) | whose
    columns = {
        f"{name}_key" if name in _OWN_COLUMNS else str(name): plain_column(own)
        for name, own in whose.items()
    }
    own = *ends, np.diff(edges), np.where(highs >= -lows, highs, lows)
    return box.labeller.records(columns | dict(zip(_OWN_COLUMNS, own, strict=True)), "episode")
