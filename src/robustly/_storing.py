"""The stored form of the public scopes: their data, and plain values that name no module.

Kernels have no bounds checks, so each code, bound and place is copied and checked when it is read.
"""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, TypeAlias

import numpy as np

from ._containers.box import Box
from ._containers.unwrap import unwrap
from ._core.checks import flag, integer
from ._core.labels.bins import Instants
from ._core.labels.groups import Combinations, from_bins
from ._groups.scope import Grouped
from ._images import footprints
from ._images.scope import Neighboring, Tiled
from ._scopes.scope import Scope
from ._scopes.scoped import Scoped
from ._series.decaying import RATES, Decaying, checked_options, scope_of
from ._streams.stored import VERSION, opening, require
from ._windows import bounds
from ._windows.kernels.blocks import Windows
from ._windows.scope import Windowed
from ._windows.within import Arrangement

State: TypeAlias = Mapping[str, Any]

_KEYS = {"Instants": Instants, "Combinations": Combinations}
_LEASTS = {"least": 1, "least_to_score": 1, "least_to_count": 0}
MODES = {code: name for name, code in reversed(footprints.MODES.items()) if name != "shrink"}


def box_state(box: Box | None) -> State | None:
    return (
        None
        if box is None
        else {"source": box.source, "name": box.name, "title": vars(box).get("title")}
    )


def _box(state: State) -> Box:
    box = unwrap(state["source"], state["name"])
    if state["title"] is not None:
        vars(box)["title"] = state["title"]
    return box


def keys_state(keys: object) -> tuple[str | None, object]:
    kind = type(keys).__name__
    if kind not in _KEYS:
        return None, keys
    fields = dict(vars(keys))
    if kind == "Combinations" and any(isinstance(own, Instants) for own in fields["levels"]):
        return "Nested", fields | {"levels": list(map(keys_state, fields["levels"]))}
    return kind, fields


def _keys(kind: str | None, stored: Any) -> Any:
    if kind == "Nested":
        return Combinations(**stored | {"levels": [_keys(*own) for own in stored["levels"]]})
    return stored if kind is None else _KEYS[kind](**stored)


def _integers(name: str, stored: object, shape: tuple[int, ...], most: int) -> np.ndarray:
    own = np.array(stored)
    require(own.dtype.kind == "i" and own.shape == shape, f"{name} must be {shape} integers")
    require(((own >= 0) & (own <= most)).all(), f"{name} must be from 0 to {most}")
    return own.astype(np.int32, "C")


def _grouped(state: State, box: Box, axes: tuple[int, ...]) -> Grouped:
    (axis,), keys, box.is_loaded = axes, _keys(*state["keys"]), True
    groups = from_bins(_integers("codes", state["codes"], (box.extent[axis],), len(keys)), keys)
    clock = state["clock"] and _box(state["clock"])
    return Grouped(axes, groups, state["key_name"], dict(state["key_columns"]), clock)


def _arrangement(state: State, rows: int) -> Arrangement:
    length = rows + len(state["gaps"])
    places = _integers("places", state["places"], (rows,), length - 1)
    gaps = _integers("gaps", state["gaps"], (length - rows,), length - 1)
    require((np.bincount(np.r_[places, gaps]) == 1).all(), "places must differ")
    return Arrangement(places, length, integer("grouped", state["grouped"], 0, length), gaps)


def _windows(state: State, length: int) -> Windows:
    if len(state["listed"]):
        listed = _integers("listed", state["listed"], (2, length), length)
        starts, stops = listed
        ordered = (np.diff(listed) >= 0).all() and (starts <= stops).all()
        require(ordered and (starts <= np.arange(length) + 1).all(), "windows must advance")
        return bounds._listed(listed)
    times, most = np.array(state["times"], np.int64), 2**63 - 1
    back, ahead = (
        integer("back", state["back"], 0, most),
        integer("ahead", state["ahead"], -1, most),
    )
    if times.shape == (0,):
        windows = Windows(min(back, length), min(ahead, length), times, False)
        return windows._replace(expand=flag("expand", state["expand"]))
    require(times.shape == (length,) and (np.diff(times) >= 0).all(), "times must ascend by row")
    require(times[0] <= times[-1] and int(times[-1]) - int(times[0]) <= most, "times span too long")
    return Windows(back, ahead, times, flag("stops_at_self", state["stops_at_self"]))


def _windowed(state: State, box: Box, axes: tuple[int, ...]) -> Windowed:
    (axis,), clock = axes, state["clock"] and _box(state["clock"])
    rows = box.extent[axis]
    laid = None if state["arrangement"] is None else _arrangement(state["arrangement"], rows)
    step = integer("step", state["windows"]["step"], 1, 1 if laid else max(rows, 1))
    windows = _windows(state["windows"], laid.length if laid else rows)._replace(step=step)
    require(clock.shape == (rows,) if clock else not len(windows.times), "each row needs a time")
    least, scored, counted = (integer(n, state[n], low, 2**62) for n, low in _LEASTS.items())
    rest = flag("holds_its_points", state["holds_its_points"]), step, clock, laid
    groups = state.get("grouped_by") and _grouped(state["grouped_by"], box, axes)
    return Windowed(axes, state["window"], windows, rows, least, scored, counted, *rest, groups)


def _decaying(state: State, box: Box, axes: tuple[int, ...]) -> Decaying:
    (axis,), given, clock = axes, state["options"], state["clock"] and _box(state["clock"])
    rates = {name: given.get(name) for name in RATES}
    options = checked_options(rates, given["adjust"], given["ignore_na"], given["min_periods"])
    groups = state["grouped_by"] and _grouped(state["grouped_by"], box, axes)
    return scope_of(axis, box.extent[axis], options, clock, groups)


def _neighboring(state: State, box: Box, axes: tuple[int, ...]) -> Neighboring:
    given, every = (state["flags"], state["mode"], state["cval"]), range(len(box.extent))
    footprint = footprints.footprint(box.extent, every, None, *given, 1)
    least = integer("least", state["least"], 1, footprint.flags.size + 1)
    return Neighboring(axes, footprint._replace(least=least))


def _tiled(state: State, box: Box, axes: tuple[int, ...]) -> Tiled:
    sides = state["sides"]
    return Tiled(axes, {a: integer("side", sides[a], 1, max(box.extent[a], 1)) for a in axes})


def _own_state(scope: Scope) -> State:
    match scope:
        case Grouped(groups=groups, key_name=name, key_columns=columns):
            keys = {"keys": keys_state(groups.keys), "key_name": name, "key_columns": dict(columns)}
            return keys | {"codes": groups.codes, "clock": box_state(scope.clock)}
        case Windowed(windows=windows, arrangement=laid):
            own = {name: getattr(scope, name) for name in ("window", "holds_its_points", *_LEASTS)}
            own |= {"windows": windows._asdict(), "clock": box_state(scope.clock)}
            own |= {"grouped_by": scope.grouped_by and _own_state(scope.grouped_by)}
            return own | {
                "arrangement": laid
                and {"places": laid.places, "gaps": laid.gaps, "grouped": laid.grouped}
            }
        case Decaying(options=options, clock=clock, grouped_by=within):
            own = {"options": dict(options), "clock": box_state(clock)}
            return own | {"grouped_by": within and _own_state(within)}
        case Neighboring(footprint=footprint):
            return footprint._asdict() | {"mode": MODES[footprint.mode]}
        case Tiled(sides=sides):
            return {"sides": dict(sides)}
    raise TypeError(f"{scope.name} have no stored form")


_READERS: dict[str, Callable[[State, Box, tuple[int, ...]], Scope]] = {
    "GroupBy": _grouped,
    "Rolling": _windowed,
    "Ewm": _decaying,
    "Neighborhood": _neighboring,
    "Blocks": _tiled,
}


class StoredScope:
    _scoped: Scoped
    _whole: Box | None
    _kind: ClassVar[str]

    def __getstate__(self) -> State:
        scoped = self._scoped
        boxes = {"data": box_state(scoped.box), "whole": box_state(self._whole)}
        common = {"version": VERSION, "axes": scoped.scope.axes, "nan_policy": scoped.nan_policy}
        return {**common, **boxes, **_own_state(scoped.scope)}

    def __setstate__(self, state: State) -> None:
        with opening(self._kind, state):
            box, whole = _box(state["data"]), state["whole"] and _box(state["whole"])
            axes = tuple(integer("axis", a, 0, len(box.extent) - 1) for a in state["axes"])
            scope = _READERS[self._kind](state, box, axes)
            self._scoped, self._whole = Scoped(box, scope, state["nan_policy"]), whole
