"""Robust scores of points as they arrive, each against the past of its own key."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence, Set, ValuesView
from typing import Any, NamedTuple, Self

import numpy as np

from ..._containers.box import Box
from ..._containers.unwrap import unwrap
from ..._core import checks
from ..._core.data.arrays import Array
from ..._core.kinds import LOCATION, NUMBER, SPREAD, Kind
from ..._core.labels import groups
from ..._core.pointwise import Pointwise, score_array
from ..._core.statistic import Statistic
from ..._core.types import Container, Integer, Labelled, Number
from ..._groups import keys as keying
from ..._groups.courses import keys_by_name
from ..._kernels.missing import NO_RESULT
from ..._statistics.scale import scale_and_center
from ..._statistics.scoring.scores import SCORES, Outliers, Rule, Side, checked, logarithms
from ..._statistics.scoring.thresholds import THREE
from ..._windows import bounds
from ..._windows.kernels.blocks import Windows
from ..._windows.scope import Span
from ..stored import Stored, decode_floats, decode_integers, encode_floats, require
from . import horizons
from .histories import Histories, Runs, no_histories, packed, starts_of
from .horizons import Gauge
from .identities import decode_identity, encode_identity, identities, identity
from .recent_windows import of_recent

_VALUES, _TIMES = range(2)  # The rows of points.


class _State(NamedTuple):
    histories: Histories
    clock: np.dtype | None  # Of the times that it holds.
    gauge: Gauge | None  # Of the values.


class _Batch(NamedTuple):
    """Points that have been taken in, and the results of a statistic of each one's window."""

    box: Box
    numbers: np.ndarray
    planes: np.ndarray
    gauge: Gauge
    grouping: groups.Grouping

    def against(
        self, pointwise: Pointwise, first: np.ndarray, second: np.ndarray
    ) -> Sequence[np.ndarray]:
        return score_array(pointwise, self.box.data.dtype, Array(self.numbers), first, second)

    def labelled(self, plane: np.ndarray, keep_missing: bool = False) -> Labelled:
        return self.box.labeller.same_shape(plane, None, keep_missing)

    def reported(self, plane: np.ndarray, kind: Kind) -> Labelled:
        return self.labelled(self.gauge.restored(plane, kind, self.box.data.dtype))


def _is_one(given: Container) -> bool:
    return not isinstance(given, list | tuple) and not unwrap(given).shape


def _grouping(box: Box, keys: Container) -> tuple[groups.Grouping, list[Hashable]]:
    if keys is not None and not isinstance(keys, tuple) and not _is_one(keys):
        found = keying.by_labels(box, keys, 0).groups
        return found, identities(found.keys)
    named = [] if keys is not None and groups.is_missing(keys) else [identity(keys)]
    codes = np.zeros(box.extent[0], np.int32)
    return groups.from_codes(codes, np.arange(len(named))), named * (len(codes) > 0)


class StreamScorer(Stored):
    """Scores each point against the earlier points of its key, and then takes it in.

    However the points are split into batches, the scores are exactly those of
    ``groupby(values, keys).rolling(window, closed="left").robust_zscores()``. It keeps each key's
    last window, and nothing else.

    Parameters
    ----------
    window, min_periods
        As in `rolling`. By default a window of time gives NaN until it holds five values.
    min_scale
        As in `robust_zscores`.
    log
        Score the logarithms, as `outliers` does. ``min_scale`` is then a spread of logarithms.

    Examples
    --------
    >>> scorer = rb.StreamScorer(3)
    >>> scorer.score([1, 10, 2, 20, 3, 30], keys=["a", "b"] * 3)
    array([nan, nan, nan, nan, nan, nan])
    >>> scorer.score([20, 20], keys=["a", "b"]).round(1)
    array([12.1,  0. ])
    """

    _kind = "StreamScorer"

    def __init__(
        self,
        window: Span,
        *,
        min_periods: Integer | None = None,
        min_scale: Container = 0.0,
        log: bool = False,
    ) -> None:
        super().__init__()
        self._horizon = horizons.horizon(window, min_periods)
        self._log = checks.flag("log", log)
        self._floor = horizons.floor(
            checks.non_negative("min_scale", min_scale) if log else min_scale
        )
        self._now = _State(no_histories(1), None, None)

    def __len__(self) -> int:
        with self._lock:
            return len(self._now.histories.slots)

    def __repr__(self) -> str:
        return f"StreamScorer(window {self._horizon}, {len(self)} keys)"

    def score(
        self, values: Container, *, keys: Container = None, times: Container = None
    ) -> Labelled:
        """Returns each point's robust z, in the container of ``values``, and takes the points in.

        ``keys`` are labels as in `groupby`, or one for the whole batch; a tuple is one key.
        ``times`` are as in `rolling`; one that steps back within its key refuses the whole batch.
        """
        if _is_one(values):
            return self.score([values], keys=keys, times=None if times is None else [times])[0]
        batch = self._measured(values, keys, times, scale_and_center)
        return batch.labelled(batch.against(SCORES, *batch.planes)[0], True)

    def outliers(
        self,
        values: Container,
        threshold: Number = THREE,
        *,
        keys: Container = None,
        times: Container = None,
        side: Side = "both",
        false_alarm_rate: Number | None = None,
    ) -> Outliers[Labelled, Labelled]:
        """Returns `Outliers` for the points, and takes them in as `score` does.

        The flags are exactly those of ``rolling(window, closed="left").outliers()`` within each
        key, whose ``threshold``, ``side`` and ``false_alarm_rate`` these are.
        """
        criteria = checked(Rule(threshold, self._log, side, 0.0, false_alarm_rate))
        if lone := _is_one(values):
            values, times = [values], None if times is None else [times]
        batch = self._measured(values, keys, times, criteria.yardstick)
        mask, scores, lower, upper = criteria.verdicts(batch.against, list(batch.planes))
        fields = [
            batch.labelled(mask),
            batch.labelled(scores, True),
            batch.reported(batch.planes[1], NUMBER if self._log else LOCATION),
            batch.reported(batch.planes[0], NUMBER if self._log else SPREAD),
            *[batch.reported(end, SPREAD if self._log else LOCATION) for end in (lower, upper)],
        ]
        if lone:
            return Outliers(*[field[0] for field in fields])
        if times is not None and not isinstance(times, str) and _is_one(times):
            times = None
        clock = batch.box.named(times) if isinstance(times, str) else times
        several = not (keys is None or isinstance(keys, tuple) or _is_one(keys))
        named = keys_by_name(batch.grouping.keys, getattr(keys, "name", None)) if several else {}
        course = 0, clock, 1, batch.grouping.codes, named
        return Outliers(*fields, _values=batch.box.source, _log=self._log, _course=course)  # type: ignore[misc]

    def _measured(
        self,
        values: Container,
        keys: Container,
        times: Container,
        yardstick: Callable[[float, bool], Statistic],
    ) -> _Batch:
        box = unwrap(values, "values")
        if len(box.extent) != 1:
            raise ValueError(f"values must be one series; got shape {box.extent}: use keys")
        grouping, names = _grouping(box, keys)
        clock = self._horizon.times_of(box, times)
        rows = grouping.order[: grouping.bounds[-1]]
        with self._lock:
            numbers, gauge = horizons.gauged(box, self._now.gauge)
            if self._log:
                (numbers,) = logarithms(numbers + float(gauge.origin))
            floor = self._floor.size if self._log or not len(rows) else self._floor.within(gauge)
            statistic = yardstick(floor, False)
            planes = np.full((statistic.width, len(numbers)), NO_RESULT)
            if len(rows):
                state = self._ready_for(None if clock is None else clock.dtype)
                points = [numbers[rows].view(np.int64)]
                if clock is not None:
                    points.append(horizons.exactly_as(clock[rows], state.clock).view(np.int64))
                batch = Runs(np.array(points), grouping.bounds[:-1], np.diff(grouping.bounds))
                found = self._take(state._replace(gauge=gauge), names, batch, rows, statistic)
                for plane, own in zip(planes, found, strict=True):
                    plane[rows] = own
        return _Batch(box, numbers, planes, gauge, grouping)

    def _ready_for(self, clock: np.dtype | None) -> _State:
        """The state, with its times in a dtype that also holds the new ones."""
        state = self._now
        if not state.histories.slots:
            return _State(no_histories(1 if clock is None else 2), clock, state.gauge)
        shared = horizons.shared_clock(state.clock, clock)
        if state.clock is None or shared is state.clock:
            return state
        histories = state.histories.repacked()
        held = histories.points[_TIMES, : histories.end]
        held[:] = horizons.exactly_as(held.view(state.clock), shared).view(np.int64)
        return _State(histories, shared, state.gauge)

    def _windows(
        self, state: _State, points: np.ndarray, edges: np.ndarray, describe: Callable[[int], str]
    ) -> Windows:
        if state.clock is None:
            size = int(self._horizon.length)
            return bounds.within(bounds.by_count(size, False, "left", edges[-1]), edges)
        runs = bounds.Runs(edges, describe, may_descend=False)
        times = points[_TIMES].view(state.clock)
        return bounds.by_duration(self._horizon.length, False, "left", times, runs)

    def _take(
        self,
        state: _State,
        names: list[Hashable],
        batch: Runs,
        rows: np.ndarray,
        statistic: Statistic,
    ) -> np.ndarray:
        """Each key's history and its new points are laid end to end."""
        slots = state.histories.slots_of(names)
        past = state.histories.runs(slots)
        edges = np.append(0, (past.counts + batch.counts).cumsum())
        points = np.empty((len(batch.points), edges[-1]), np.int64)
        firsts = edges[:-1] + past.counts
        past.copy_to(points, edges[:-1])
        batch.copy_to(points, firsts)
        places = np.arange(len(rows)) + np.repeat(firsts - batch.starts, batch.counts)

        def describe(at: int) -> str:
            key = names[np.searchsorted(edges, at, "right") - 1]
            whose = "" if key is None else f" (key {checks.brief(key)})"
            return f"row {rows[np.searchsorted(places, at)]}{whose}"

        windows, values = self._windows(state, points, edges, describe), points[_VALUES].view(float)
        counted = state.clock is None
        planes = of_recent(statistic, values, windows, places, self._horizon.least(counted))
        most = min(int(self._horizon.length), 2**62) if counted else 2**62
        tails = windows.listed[0, edges[1:] - 1].astype(np.int64)
        tails = np.maximum(tails, edges[1:] - most)
        change = state.histories.placing(names, slots, Runs(points, tails, edges[1:] - tails), most)
        try:
            self._now = state._replace(histories=change.apply())
        except BaseException:  # Ctrl-C must not leave it half applied.
            self._now = state._replace(histories=change.apply())
            raise
        return planes

    def forget(self, keys: Container) -> Self:
        """Drop one key, such as a tuple, or a list of them. Any may be unknown. Returns itself."""
        paired = isinstance(keys, list) and any(isinstance(key, tuple) for key in keys)
        if paired or isinstance(keys, Set | Iterator | ValuesView):
            names = list(map(identity, keys))  # type: ignore[call-overload]
        elif isinstance(keys, tuple) or _is_one(keys):
            names = [identity(keys)]
        else:
            listed = unwrap(keys, "keys")
            names = _grouping(unwrap(np.empty(listed.shape[0])), keys)[1]
        with self._lock:
            kept = dict(self._now.histories.slots)
            for name in names:
                kept.pop(name, None)
            histories = self._now.histories._replace(slots=kept)
            self._now = self._now._replace(histories=histories.trimmed())
        return self

    def _state(self) -> dict[str, Any]:
        histories, clock, gauge = self._now
        held = histories.runs(histories.slots_of(histories.slots))
        points = np.empty((len(held.points), held.counts.sum()), np.int64)
        held.copy_to(points, starts_of(held.counts))
        return {
            "window": list(self._horizon.length.as_integer_ratio()),
            "window_kind": self._horizon.kind,
            "min_periods": self._horizon.min_periods,
            "min_scale": list(self._floor),
            **({"log": True} if self._log else {}),
            "gauge": None if gauge is None else list(gauge),
            "keys": list(map(encode_identity, histories.slots)),
            "counts": held.counts.tolist(),
            "values": encode_floats(points[_VALUES].view(float)),
            "clock": None if clock is None else clock.name,
            "times": [] if clock is None else points[_TIMES].view(_plain(clock)).tolist(),
        }

    @classmethod
    def _restore(cls, state: Mapping[str, Any]) -> Self:
        scorer = cls(1)
        horizon = horizons.restored(state["window"], state["window_kind"], state["min_periods"])
        scorer._horizon, scorer._floor = horizon, horizons.restored_floor(*state["min_scale"])
        scorer._log = checks.flag("log", state.get("log", False))
        gauge = None if state["gauge"] is None else horizons.restored_gauge(*state["gauge"])
        clock = None if state["clock"] is None else horizons.restored_clock(state["clock"])
        require(isinstance(state["keys"], list), "keys must be a list")
        names, held = list(map(decode_identity, state["keys"])), _stored_runs(state, clock)
        require(len(set(names)) == len(names) == len(held.counts), "each key must have one count")
        scorer._now = _State(packed(names, held), clock, gauge)
        if clock is not None:
            horizon.check_clock(clock)
            edges = np.append(0, held.counts.cumsum())
            scorer._windows(scorer._now, held.points, edges, "point {}".format)
        elif names:
            fits = horizon.kind == "integer" and int(held.counts.max()) <= horizon.length
            require(fits, "counts must fit the window")
        return scorer


def _stored_runs(state: Mapping[str, Any], clock: np.dtype | None) -> Runs:
    counts = decode_integers("counts", state["counts"])
    values = decode_floats("values", state["values"], 1)
    require((counts > 0).all() and sum(state["counts"]) == len(values), "counts must match values")
    if clock is not None and clock.kind == "f":
        times = decode_floats("times", state["times"], 1)
    else:
        times = decode_integers("times", state["times"])
    require(len(times) == (0 if clock is None else len(values)), "times must match values")
    fields = [values] if clock is None else [values, times]
    return Runs(np.array([field.view(np.int64) for field in fields]), starts_of(counts), counts)


def _plain(clock: np.dtype) -> type:
    return np.float64 if clock.kind == "f" else np.int64
