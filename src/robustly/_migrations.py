"""Opens the pickles of releases 0.1.0 and 0.2.0, which named modules and classes that are gone.

Such a class is unpickled as a stand-in that only holds its state, of which today's is made.
"""

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Self

import numpy as np

from ._display import plots
from ._display.results import Tabular
from ._regression.linear_fit import Regression
from ._storing import MODES, State, StoredScope, box_state, keys_state
from ._studies.readers.gathering import Benchmarks
from ._studies.readers.units import unit_of
from ._windows.scope import LEAST_TO_SCORE
from ._windows.within import Arrangement

# The modules and packages of robustly that old pickles name, and that no longer exist.
GONE = """
    _adapters _drivers _engine _estimators _models
    applied comparison control losses online pairwise shifts sketch streaming transforms trimming
""".split()  # noqa: SIM905


class _StandIn:
    """An object with its attributes, or a named tuple with its ``fields``."""

    fields: tuple[Any, ...]

    def __new__(cls, *fields: object) -> Self:
        held = super().__new__(cls)
        if fields:
            held.fields = fields
        return held

    def __getattr__(self, name: str) -> Any:
        """A method that was stored by name is never called."""
        if name.startswith("__"):
            raise AttributeError(name)
        return _StandIn


def _look_up(name: str) -> object:
    package = sys.modules["robustly"]
    if name.startswith("__"):
        raise AttributeError(name)
    return getattr(package, name) if name in package.__all__ else type(name, (_StandIn,), {})


class _Importer:
    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        package, _, rest = name.partition(".")
        gone = package == "robustly" and rest.partition(".")[0] in GONE
        return ModuleSpec(name, self, is_package=rest[0] == "_") if gone else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = _look_up


def _groups(old: State) -> State:
    kind, held = type(old["_groups"]).__name__, vars(old["_groups"])
    if kind == "Groups":  # 0.1.0 listed the rows of each group.
        keys, order, bounds = held["fields"]
        codes = np.full(old["_data"].shape[old["_axis"]], len(keys))
        codes[order] = np.repeat(np.arange(len(keys)), np.diff(bounds))
    elif kind == "Runs":
        keys, sizes = held["keys"], np.diff(held["bounds"])
        codes = np.repeat(np.arange(len(sizes)), sizes)
    else:
        keys, codes = held["keys"], held["codes"]
    names = {"key_name": old["_key_name"], "key_columns": old.get("_columns", {})}
    return {"keys": keys_state(keys), "codes": codes, **names}


def _windows(old: State) -> State:
    names = "back", "ahead", "times", "stops_at_self", "step", "listed", "expand"
    windows = {"step": 1, "listed": (), "expand": False}
    windows |= zip(names, old["_windows"].fields, strict=False)
    least, laid, times = old["_least"], old.get("_arrangement"), old["_windows"].fields[2]
    state = {"window": old["_window"], "windows": windows, "least_to_count": least}
    if len(times) and "_clock" not in old:  # 0.1.0 kept only the ticks.
        state["clock"] = {"source": times, "name": "times", "title": None}
    by_default = least == 1 and ("_clock" in old or len(times))
    looks_back = old.get("_looks_back", windows["ahead"] == -1 and not windows["stops_at_self"])
    return state | {
        "least": least or 1,
        "least_to_score": LEAST_TO_SCORE if by_default else least or 1,
        "holds_its_points": not looks_back,
        "arrangement": laid and Arrangement(*laid.fields)._asdict(),
    }


def _scope(old: State) -> State:
    if "_box" not in old:
        return old
    own: State
    if "_footprint" in old:
        flags, mode, cval, least = old["_footprint"].fields
        own = {"flags": flags, "mode": MODES[mode], "cval": cval, "least": least}
    elif "_sides" in old:
        own = {"sides": old["_sides"]}
    else:
        own = _groups(old) if "_groups" in old else _windows(old)
    return {
        "version": 1,
        "data": box_state(old["_box"]),
        "whole": None,
        "clock": box_state(old.get("_clock")),
        "axes": sorted(old["_sides"]) if "_sides" in old else [old["_axis"]],
        "nan_policy": old.get("_nan_policy", "omit"),
        **own,
    }


def _tabular(old: State) -> State:
    """0.2.0 stored a partial of its function for pandas, or of that for polars and Arrow."""
    state = {"_framing": None, **old}
    if maker := state.pop("_make_frame", None):
        first, *rest = maker.args
        library = first.__name__.removesuffix("Box").lower() if rest else "pandas"
        state["_framing"] = (library, *(rest or [first]))
    return state


def _regression(old: State) -> State:
    """0.1.0 stored no covariances between coefficients."""
    if "_errors" in old:
        return old
    errors = np.append(old["intercept_stderr"], plots.series(old["stderr"]))
    has_intercept = bool(old["intercept"] or old["intercept_stderr"])
    rows = np.count_nonzero(~np.isnan(plots.series(old["weights"])))
    return {
        **old,
        "_errors": errors,
        "_has_intercept": has_intercept,
        "_correlation": np.where(np.eye(len(errors)), 1, np.nan),
        "_freedom": rows - len(errors) + (not has_intercept),
    }


def _benchmarks(old: State) -> State:
    """0.2.0 stored only ``units`` and ``failed``."""
    better = {name: unit_of(unit).better for name, unit in old["units"].items()}
    records = {name: ((name, name), 1, 1) for name in old.get("failed", ())}
    return {"better": better, "_records": records, **old}


def _set_fields(held: object, state: State) -> None:
    vars(held).update(state)


def _before_opening(kind: type, migrate: Callable[[State], State]) -> None:
    restore = getattr(kind, "__setstate__", _set_fields)
    kind.__setstate__ = lambda self, state: restore(self, migrate(state))  # type: ignore[attr-defined]


def install() -> None:
    sys.meta_path.append(_Importer())
    _before_opening(StoredScope, _scope)
    _before_opening(Tabular, _tabular)
    _before_opening(Regression, _regression)
    _before_opening(Benchmarks, _benchmarks)
