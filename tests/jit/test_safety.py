"""Whatever the caller does, later or meanwhile, nothing crashes, hangs or is half updated."""

import itertools
import sys

import numpy as np
import pytest
from processes import interrupted, posix, run

import robustly as rb
from robustly._regression import regress


def test_arrays_that_change_after_a_scope_is_made():
    code = """
        times, labels = np.arange(len(x)).astype("M8[s]"), np.arange(len(x)) % 7
        windows, groups = rb.rolling(x, "10s", times=times), rb.groupby(x, labels)
        before = windows.median(), groups.median()
        times[:], labels[:] = np.roll(times, 50_000), 2**40
        print(np.array_equal(before[0], windows.median()), (before[1] == groups.median()).all())
        x.resize(10, refcheck=False)
        for scope in (windows, groups):
            try:
                scope.median()
            except ValueError as error:
                print("changed in place" in str(error))
    """
    assert run(code).split() == ["True"] * 4


def test_arrays_that_another_thread_overwrites():
    code = """
        import sys, threading, warnings
        warnings.simplefilter("ignore")
        clean, labels, weights = x.copy(), np.arange(len(x)) % 50, np.ones(len(x))
        times = labels.cumsum().astype("M8[s]")
        calls = [
            lambda: rb.groupby(clean, labels).median(), lambda: rb.groupby(clean, labels).var(),
            lambda: rb.QuantileSketch().update_many(x).to_dict(), lambda: rb.mad(x),
            lambda: rb.quantile(x, [0.1, 0.9], nan_policy="omit"), lambda: rb.median(x[:5000]),
            lambda: rb.median(clean, weights=weights), lambda: rb.trimmed_mean(x),
            lambda: rb.rolling(x, "90s", times=times).median(), lambda: rb.qn(x[:5000]),
        ]
        for call in calls:
            call()
        done, ordered = threading.Event(), times.copy()
        def scribble():
            while not done.is_set():
                x[::2], labels[::3], weights[::5], times[::7] = np.nan, 2**40, np.inf, 0
                x[:], labels[:], weights[:], times[:] = clean * 1e9, 7, 1, ordered
                x[:], labels[::2] = clean, 45
        sys.setswitchinterval(1e-4)
        threading.Thread(target=scribble, daemon=True).start()
        for call in calls * 25:
            try:
                call()
            except ValueError:
                pass
        done.set()
        print("survived")
    """
    assert run(code) == "survived"


def test_a_search_ends_when_its_values_vanish():
    code = """
        from robustly._passes.steps import Lane
        from robustly._passes import compiled
        scan, compiled.LONGEST = Lane.scan, 0
        def scan_and_spoil(*args, **kwargs):
            table = scan(*args, **kwargs)
            x[10:] = np.nan
            return table
        Lane.scan = scan_and_spoil
        try:
            rb.mad(x)
        except ValueError as error:
            print(error)
    """
    assert "changed while it was being read" in run(code)


def test_stateful_objects_shared_between_threads():
    code = """
        import sys
        from concurrent.futures import ThreadPoolExecutor
        sys.setswitchinterval(1e-5)
        def feed(state):
            for start in range(0, 50_000, 500):
                state.update_many(x[start : start + 100])
                for value in x[start + 100 : start + 500].tolist():
                    state.update(value)
                repr(state)
        for state in (
            rb.RunningMedian(), rb.SlidingWindow(200_000), rb.RunningStats(), rb.QuantileSketch()
        ):
            with ThreadPoolExecutor(4) as pool:
                list(pool.map(feed, [state] * 4))
            name = "mean" if isinstance(state, rb.RunningStats) else "median"
            print(state.count, abs(getattr(state, name) - getattr(np, name)(x[:50_000])) < 0.01)
        for scaler in (rb.Standardize(), rb.Standardize("robust")):
            with ThreadPoolExecutor(4) as pool:
                list(pool.map(scaler.partial_fit, x[:2000].reshape(100, -1)))
            center = np.median if scaler.approximate_ else np.mean
            print(abs(scaler.center_ - center(x[:2000])) < 1e-12)
    """
    assert run(code).split() == ["200000", "True"] * 4 + ["True"] * 2


@pytest.mark.parametrize(
    "make", [rb.RunningMedian, rb.RunningStats, rb.QuantileSketch, lambda: rb.SlidingWindow(70_000)]
)
@pytest.mark.parametrize("count", [1000, 66_000])
def test_an_update_is_whole_wherever_it_is_interrupted(make, count):
    """Raises Ctrl-C at the start of each function in turn, which is where Python delivers it."""
    values, seen = np.full(count, 5.0), set()
    make().update_many(values)
    for stop in itertools.count(0, 1 if count < 2000 else 3):
        state, calls = make().update(5.0), itertools.count()

        def interrupt(frame, event, _, calls=calls, stop=stop):
            ours = event in ("call", "c_return") and "robustly" in frame.f_code.co_filename
            if ours and next(calls) == stop:
                raise KeyboardInterrupt

        try:
            sys.setprofile(interrupt)
            state.update_many(values)
            break
        except KeyboardInterrupt:
            seen.add(state.count)
        finally:
            sys.setprofile(None)
        if isinstance(state, rb.RunningMedian):
            assert state.median == 5
    assert 1 in seen and seen <= {1, count + 1}


def test_an_iterator_may_use_the_object_that_it_feeds():
    for state in (rb.RunningStats(), rb.QuantileSketch(), rb.RunningMedian(), rb.SlidingWindow(9)):
        batches = (np.ones(2) * state.update_many([1]).count for _ in range(3))
        assert state.update_many(batches).count == 9


def test_iterations_stop_at_what_float64_resolves():
    code = """
        import warnings
        warnings.simplefilter("error")
        print(rb.huber_location([7, 3, 0, -4, -4], tol=0, max_iter=10**18).round(9))
        lanes = np.random.default_rng(0).integers(-9, 9, (5000, 5))
        for loss in (rb.Huber(), rb.Biweight(), rb.Hampel()):
            fit = rb.fit_location(lanes, loss, tol=0, max_iter=10**400, axis=1)
            print(fit.iterations.max() < 999)
    """
    assert run(code).split() == ["0.4", "True", "True", "True"]


@posix
def test_ctrl_c_ends_a_job_of_hours():
    then = "print(rb.median(x) == np.median(x))"
    job = "rb.rolling(np.tile(x, 30), 99_999).sn()"
    assert interrupted("rb.rolling(x[:99], 9).sn()", job, then) == "True"


@posix
def test_ctrl_c_does_not_wait_for_one_huge_sample():
    group = "one = rb.resample(y, '1000D', times=np.arange(len(y)).view('M8[s]'))"  # Not shared.
    setup = f"import threading; y = x; {group}; one.qn()"
    setup += f"; y = np.random.default_rng(0).random(30_000_000); {group}"
    assert interrupted(setup, "one.qn()", "del y, one; print(threading.active_count())") == "2"


@posix
def test_ctrl_c_leaves_a_long_window_as_it_was():
    setup = "window = rb.SlidingWindow(3_000_000).update_many([1]); y = np.tile(x, 10)"
    assert interrupted(setup, "window.update_many(y)", "print(window.count)") == "1"


def test_the_start_method_stays_the_users_to_choose():
    code = """
        import multiprocessing
        rb.median(x)
        multiprocessing.set_start_method("spawn")
        print(multiprocessing.get_start_method())
    """
    assert run(code, NUMBA_NUM_THREADS=2) == "spawn"


@pytest.mark.parametrize("method", ["psi", "weight", "rho"])
def test_a_loss_with_its_own_formula_is_refused(method):
    own = type("Own", (rb.Huber,), {method: lambda self, r: r})()
    with pytest.raises(TypeError, match=f"its own {method}"):
        rb.fit_location([1, 2, 9], own)
    with pytest.raises(TypeError, match=f"its own {method}"):
        rb.regress([1, 2, 3, 4], [1, 2, 9, 4], method="huber", loss=own)
    renamed = type("Renamed", (rb.Huber,), {})(2)
    assert rb.fit_location([1, 2, 9], renamed).location == rb.huber_location([1, 2, 9], 2)


def test_a_kept_plan_outlives_what_it_was_made_from():
    code = """
        import gc
        windows = rb.rolling(x[:900], "9s", times=np.arange(900).astype("M8[s]"))
        before = windows.quantile(0.3), rb.quantile(x[:900], 0.3)
        for size in range(1, 2000):
            gc.collect(0), np.full(size, np.nan), np.full(size, -1)
        after = windows.quantile(0.3), rb.quantile(x[:900], 0.3)
        print(*map(np.array_equal, before, after))
    """
    assert run(code) == "True True"


def test_a_design_that_is_reshaped_during_its_fit(monkeypatch, rng):
    X = rng.standard_normal((6000, 2))
    y = X.sum(axis=1) + rng.standard_normal(6000)
    wanted, uncertainty = rb.regress(X, y).residuals, regress.uncertainty

    def reshaping(*args):
        X.shape = 2, 6000
        return uncertainty(*args)

    monkeypatch.setattr(regress, "uncertainty", reshaping)
    np.testing.assert_array_equal(rb.regress(X, y).residuals, wanted)
