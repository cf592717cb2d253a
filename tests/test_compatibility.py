"""A program written against release 0.1.0 keeps working, and what it stored opens."""

import inspect
import json
import pickle

import numpy as np
import pytest
from oracles import assert_close
from released import OBJECTS, STORED, parameters, resolve

INTERFACE = json.loads((STORED / "interface-0.1.0.json").read_text())
SAVED, SAID = pickle.loads((STORED / "objects-0.1.0.pickle").read_bytes())


@pytest.mark.parametrize("owner", sorted({path.split(":")[1].split(".")[0] for path in INTERFACE}))
def test_released_paths_and_signatures(owner):
    for path, released in INTERFACE.items():
        if path.split(":")[1].split(".")[0] != owner:
            continue
        found = resolve(path)
        if released is None:
            continue
        now = parameters(found, method="." in path.split(":")[1] and inspect.isfunction(found))
        by_name = {name: (kind, default) for name, kind, default in now}
        positional = [name for name, kind, _ in released if kind == "POSITIONAL_OR_KEYWORD"]
        assert [name for name, *_ in now[: len(positional)]] == positional, path
        for name, kind, default in released:
            now_kind, now_default = by_name.pop(name)
            assert now_kind == kind, (path, name)
            # A scope's methods default to the scope's own policy, which they once showed wrongly.
            inherited = name == "nan_policy" and owner == "GroupBy"
            assert default in (None, now_default) or inherited, (path, name)
        assert all(default is not None for _, default in by_name.values()), path


@pytest.mark.parametrize("name", OBJECTS)
def test_released_pickles_open_whole(name):
    opened = pickle.loads(SAVED[name])
    assert repr(opened)
    for held in (pickle.loads(pickle.dumps(opened)), opened):
        for ours, theirs in zip(OBJECTS[name][1](held), SAID[name], strict=True):
            assert_close(np.ma.filled(ours, np.nan), theirs, 1e-12)
