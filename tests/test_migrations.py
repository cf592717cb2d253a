"""Pickles of scopes and results: those that releases wrote, and today's."""

import copy
import functools
import importlib
import io
import lzma
import pickle
import pickletools
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from oracles import assert_close
from released import LINE, RESULTS, SCOPES, STORED, X, medians

import robustly as rb
from robustly import sklearn

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
RELEASES = {
    release: pickle.loads(lzma.decompress((STORED / f"release-{release}.xz").read_bytes()))
    for release in ("0.1.0", "0.2.0")
}


def written(names):
    return [(at, name) for at, (saved, _) in RELEASES.items() for name in saved if name in names]


def opened(release, name):
    """The libraries make no promise for their own pickles, so another version may refuse them."""
    saved, versions = RELEASES[release]
    data = saved[name][0]
    for library, version in versions.items():
        if library.encode() in data and importlib.import_module(library).__version__ != version:
            try:
                Inert(io.BytesIO(data)).load()
            except Exception:
                pytest.skip(f"written with {library} {version}")
    return pickle.loads(data)


class Inert(pickle.Unpickler):
    """Opens only what belongs to other libraries."""

    def find_class(self, module, name):
        if not module.startswith("robustly"):
            return super().find_class(module, name)
        return type(name, (), {"__new__": lambda cls, *_: object.__new__(cls)})


def assert_same(ours, theirs):
    assert type(ours) is type(theirs)
    if isinstance(ours, xr.DataArray | xr.Dataset):
        xr.testing.assert_identical(ours, theirs)
    elif hasattr(ours, "equals"):
        assert str(ours) == str(theirs)
        assert pickle.dumps(ours) == pickle.dumps(theirs) or ours.equals(theirs)
    else:
        np.testing.assert_array_equal(ours, theirs)


def assert_same_scope(ours, fresh):
    assert repr(ours) == repr(fresh)
    for method in ("median", "count", "robust_zscores"):
        assert_same(getattr(ours, method)(), getattr(fresh, method)())


@pytest.mark.parametrize(("release", "name"), written(SCOPES))
def test_released_scopes_open_whole(release, name):
    scope = opened(release, name)
    if (release, name) != ("0.1.0", "large integers"):  # Which it rounded first.
        assert medians(scope) == RELEASES[release][0][name][1]
    if name != "distances":  # It keeps the bounds that 0.2.0 found, which rounding moved.
        assert_same_scope(scope, SCOPES[name]())
    assert_same_scope(pickle.loads(pickle.dumps(scope)), scope)


@pytest.mark.parametrize(("release", "name"), written(RESULTS))
def test_released_results_open_whole(release, name):
    result = opened(release, name)
    fresh = RESULTS[name]()
    assert type(result) is type(fresh)
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result) or name == "chunks"
    if name.endswith("summary") or name in ("losses", "median_mad", "interval", "line"):
        assert repr(result) == repr(fresh)
    if name.endswith(" summary") and release != "0.1.0":
        assert_same(result.to_frame(), fresh.to_frame())
    if name == "chunks":
        assert rb.median(result) == np.median(X)
    for method in ("to_dict", "summary", "_repr_html_"):
        assert not hasattr(result, method) or len(str(getattr(result, method)())) > 20


def test_the_first_releases_models_predict_as_they_did():
    saved, said = pickle.loads((STORED / "objects-0.1.0.pickle").read_bytes())
    uses = {
        "regression": lambda fit: [fit.predict(X), fit.stderr],
        "mcd": lambda fit: [fit.covariance, fit.mask],
        "scaler": lambda scaler: [scaler.transform([[1]])],
        "regressor": lambda model: [model.predict([[1]]), model.get_params()["method"] == "mm"],
        "detector": lambda model: [model.decision_function([[1, 9]])],
        "wide spread": lambda stats: [stats.update(0).std / 1e140],
    }
    for name, use in uses.items():
        for ours, theirs in zip(use(pickle.loads(saved[name])), said[name], strict=True):
            assert_close(ours, theirs, 1e-12)


@pytest.mark.parametrize("release", RELEASES)
def test_pickles_open_before_the_package_is_imported(release):
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer))"
    data = RELEASES[release][0]["losses"][0]
    done = subprocess.run([sys.executable, "-c", code], input=data, capture_output=True, check=True)
    assert done.stdout.decode().strip() == str(RESULTS["losses"]())


def modules_named(held):
    texts = [text for _, text, _ in pickletools.genops(pickle.dumps(held)) if type(text) is str]
    return {text for text in texts if text.startswith("robustly")}


def every_object():
    yield from (make() for make in (SCOPES | RESULTS).values())
    yield rb.read_benchmarks(STORED / "timings.txt")
    yield from (rb.RunningStats(), rb.RunningMedian(), rb.SlidingWindow(3), rb.StreamScorer(9))
    yield from (rb.QuantileSketch(), rb.RelativeSketch(), rb.Standardize().fit(X[:, None]))
    yield from (rb.ewm(X, span=3), rb.decompose(X, 4))
    yield from (rb.hampel_filter(X), rb.outliers(X), rb.summarize(pd.Series(X)))
    yield sklearn.RobustRegressor(loss=rb.Biweight(4), random_state=0).fit(X[:, None], LINE[1])
    yield sklearn.MCDOutlierDetector(random_state=0).fit(np.c_[LINE])
    yield from (rb.ConvergenceWarning(), rb.SmallSampleWarning(), rb.ExactFitWarning())
    yield from (rb.NotFittedError(), rb.Huber(), rb.Biweight(), rb.Hampel(), rb.Loss)


def test_nothing_stored_names_a_module_that_may_move():
    seen = set()
    for held in every_object():
        assert modules_named(held) <= {"robustly", "robustly.sklearn"}, held
        seen.add(held if isinstance(held, type) else type(held))
    exports = [getattr(package, name) for package in (rb, sklearn) for name in package.__all__]
    assert seen >= {export for export in exports if isinstance(export, type)}


@pytest.mark.parametrize("name", SCOPES)
def test_scopes_are_copied_whole(name):
    scope = SCOPES[name]()
    for twin in (copy.copy(scope), copy.deepcopy(scope)):
        assert_same_scope(twin, scope)


def restored(scope, state):
    twin = object.__new__(type(scope))
    twin.__setstate__(state)
    return twin


@pytest.mark.parametrize(
    ("name", "path", "damage"),
    [
        ("masked groups", "codes", lambda codes: codes + 2),
        ("masked groups", "codes", lambda codes: codes[1:]),
        ("masked groups", "axes", lambda _: (2,)),
        ("windows", "windows back", lambda _: -3),
        ("windows", "windows step", lambda _: 0),
        ("windows", "least", lambda _: None),
        ("durations", "windows times", lambda times: times[::-1]),
        ("durations", "data source", lambda x: x[1:]),
        ("distances", "windows listed", lambda listed: listed + 1),
        ("distances", "windows listed", lambda listed: listed[::-1]),
        ("groups with gaps", "arrangement places", lambda places: places * 0),
        ("groups with gaps", "arrangement places", lambda places: places + 99),
        ("neighborhood", "flags", lambda flags: flags[0]),
        ("neighborhood", "mode", lambda _: 7),
        ("blocks", "sides", lambda _: {0: 0, 1: 1}),
        ("blocks", "sides", lambda _: {}),
    ],
)
def test_damaged_and_newer_scopes_are_refused(name, path, damage):
    scope = SCOPES[name]()
    state, (*outer, last) = scope.__getstate__(), path.split()
    with pytest.raises(ValueError, match="version 2"):
        restored(scope, state | {"version": 2})
    holder = functools.reduce(dict.get, outer, state)
    holder[last] = damage(holder[last])
    with pytest.raises(ValueError, match="state is damaged"):
        restored(scope, state)


@pytest.mark.parametrize("closed", ["right", "left", "both", "neither"])
@pytest.mark.parametrize("center", [False, True])
def test_no_sound_window_is_taken_for_damaged(closed, center):
    rng = np.random.default_rng(0)
    for rows in (0, 1, 2, 30):
        x, ticks = X[:rows], np.sort(rng.integers(0, 20, rows))
        groups = rb.groupby(x, rng.choice([0, 1, 1, 1, 2, np.nan], rows))
        spans = [(1, None), (2, None), (99, None), (1, ticks), (4, ticks), (0.1, ticks / 3)]
        for window, times in [*spans, (3, ticks[::-1]), (2.5, ticks[::-1] / 3)]:
            options = {"center": center, "closed": closed, "times": times, "min_periods": 1}
            scopes = [rb.rolling(x, window, step=step, **options) for step in (None, 4)]
            if times is None or not rows or times[0] == times.min():
                scopes.append(groups.rolling(window, **options))
            for scope in scopes:
                assert_same_scope(pickle.loads(pickle.dumps(scope)), scope)
