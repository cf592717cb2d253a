"""Data that is read in passes: Chunks, memory maps and dask."""

import os
import signal
import threading
import time

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from distributed import Client, LocalCluster
from oracles import REDUCTIONS, along, assert_close, awkward_orders, call, contaminated, expected
from processes import run

import robustly as rb
from robustly._passes import streams
from robustly._passes.sources import RereadSource

IN_PASSES = [
    "median",
    "quantile",
    "iqr",
    "mad",
    "median_mad",
    "robust_scale",
    "trimmed_mean",
    "winsorized_mean",
    "mean",
    "var",
    "std",
    "summarize",
    "huber_location",
    "biweight_location",
    "hampel_location",
    "median_interval",
]


def uneven(x):
    cuts = sorted([0, 1, 8, len(x) // 3])
    return rb.Chunks(lambda: [*np.split(x, cuts), np.full(5, np.nan), []])


@pytest.mark.parametrize("name", IN_PASSES)
@pytest.mark.parametrize("n", [20, 30, 30_001])
def test_chunks_are_exact(name, n, rng):
    for x in awkward_orders(rng, n).values():
        assert_close(call(name, uneven(x), nan_policy="omit"), expected(name, x))
    assert np.isnan(call(name, uneven(x)).flat[-1])


@pytest.mark.parametrize("name", ["quantile", "mad"])
def test_a_small_budget_narrows_in_more_passes(name, rng, monkeypatch):
    monkeypatch.setattr(RereadSource, "budget", 500)
    for x in awkward_orders(rng, 200_000).values():
        assert_close(call(name, uneven(x), nan_policy="omit"), expected(name, x), 1e-13)


@pytest.mark.parametrize(
    "function, passes", [(rb.var, 1), (rb.median, 2), (rb.mad, 3), (rb.trimmed_mean, 3)]
)
def test_the_documented_number_of_passes(function, passes, rng):
    x, counts = contaminated(rng, 400_000), []

    def factory():
        counts[-1] += 1
        return np.split(x, 8)

    for _ in range(4):  # A bracket misses, and costs a pass, about once in a thousand calls.
        counts.append(0)
        function(rb.Chunks(factory))
    assert min(counts) == passes


def test_changing_sources_are_refused(rng):
    spent = iter([np.arange(9.0)])
    for factory in (lambda: spent, lambda: [rng.random(99)]):
        with pytest.raises(ValueError, match="changed between passes"):
            rb.median(rb.Chunks(factory))
    with pytest.raises(TypeError, match="factory"):
        rb.Chunks(spent)


def test_progress(capsys):
    assert rb.mean(rb.Chunks(lambda: [[1, 2], [6]], progress=True)) == 3
    assert "chunk" in capsys.readouterr().err


def test_median_of_medians(rng):
    x = contaminated(rng, (7, 11))
    assert rb.median_of_medians([*x, []]) == np.median(np.median(x, axis=1))


@pytest.mark.parametrize("large", [1000, streams.LARGE_FILE])
def test_memory_maps(large, rng, tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "LARGE_FILE", large)
    x = contaminated(rng, (900, 100))
    np.save(tmp_path / "x.npy", x.astype(">f8"))
    mapped = np.load(tmp_path / "x.npy", "r")
    assert_close(rb.mad(mapped[5:, ::2]), expected("mad", x[5:, ::2]))
    assert_close(rb.median(mapped, axis=0), np.median(x, axis=0))
    private = np.load(tmp_path / "x.npy", "c")
    private[:] = 7
    assert rb.median(private) == 7 == private[0, 0]


def lazily(function, *args, **kwargs):
    def refuse(*_, **__):
        raise AssertionError("computed too early")

    with dask.config.set(scheduler=refuse):
        return function(*args, **kwargs)


@pytest.mark.parametrize("name", REDUCTIONS)
def test_dask_reductions(name, rng):
    x = contaminated(rng, (60, 12), 0.05)
    array, options = da.from_array(x, (25, 5)), REDUCTIONS[name][0]
    lazily(getattr(rb, name), array, **options)
    assert_close(call(name, array, nan_policy="omit"), expected(name, x))
    assert_close(call(name, array, axis=0, nan_policy="omit"), along(name, x, 0))


def test_dask_with_unknown_sizes_masks_and_labels(rng):
    x = contaminated(rng, (300, 4))
    array = da.from_array(x, (70, 2))
    assert rb.median(array[array > 3]).compute() == np.median(x[x > 3])
    assert rb.median(array, where=array > 3).compute() == np.median(x[x > 3])
    labelled = xr.DataArray(array, {"site": list("abcd")}, ("time", "site"))
    ours = lazily(rb.median, labelled, axis="time")
    xr.testing.assert_allclose(ours.compute(), labelled.compute().median("time"))
    assert_close(lazily(rb.robust_zscores, array, axis=0), rb.robust_zscores(x, axis=0))


@pytest.mark.parametrize("window, center", [(5, False), (40, True), (700, False)])
def test_dask_windows_overlap_chunks(window, center, rng):
    x = contaminated(rng, 500, 0.05)
    array = da.from_array(x, ((3, 200, 17, 280),))
    ours, theirs = (rb.rolling(held, window, center=center, min_periods=1) for held in (array, x))
    assert_close(lazily(ours.mad), theirs.mad(), 0)
    assert_close(lazily(rb.hampel_filter, array, 41).cleaned, rb.hampel_filter(x, 41).cleaned, 0)


def test_a_cluster_survives_losing_a_worker(rng, tmp_path):
    x, marker = contaminated(rng, 200_000), tmp_path / "killed"

    def die_once(block, block_id=None):
        if block_id == (5,) and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(0.01)
        return block

    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
    )  # fmt: skip
    with cluster, Client(cluster):
        array = da.from_array(x, 25_000)
        assert_close(rb.mad(array.persist()).compute(), expected("mad", x))
        assert_close(rb.rolling(array, 9).median(), rb.rolling(x, 9).median(), 0)
        assert rb.median(array.map_blocks(die_once, meta=x[:0])).compute() == np.median(x)
    assert marker.exists()


@pytest.mark.parametrize("options", [{"scheduler": "synchronous"}, {"num_workers": 1}])
def test_passes_run_on_the_scheduler_that_was_asked_for(options, rng):
    readers = set()

    def read(block):
        readers.add(threading.get_ident())
        time.sleep(0.002)
        return block

    x = rng.random(800)
    array = da.from_array(x, 100).map_blocks(read, meta=x[:0])
    assert rb.median(array).compute(**options) == np.median(x)
    assert readers == {threading.get_ident()} if "scheduler" in options else len(readers) == 1


def test_equal_calls_have_equal_tokens():
    array = da.arange(40, chunks=10).reshape(10, 4)
    calls = [
        rb.median, rb.mad, rb.zscores, rb.robust_zscores, lambda x: rb.median(x + 1),
        lambda x: rb.median(x, axis=0), lambda x: rb.quantile(x, 0), lambda x: rb.quantile(x, 1),
        lambda x: rb.median(x, nan_policy="omit"), lambda x: rb.median(x, where=x > 3),
        lambda x: rb.rolling(x, 3).median(), lambda x: rb.rolling(x, 4).median(),
        lambda x: rb.hampel_filter(x, 3).cleaned, lambda x: rb.fit_location(x).weights,
    ]  # fmt: skip
    names = [function(array).name for function in calls]
    assert names == [function(array).name for function in calls]
    assert len(set(names)) == len(calls)


def test_empty_arrays_and_nullable_columns():
    empty = da.zeros((0, 5), chunks=(1, 5))
    assert rb.rolling(empty, 3).median().compute().shape == (0, 5)
    assert rb.median(empty, axis=1).compute().shape == (0,)
    frame = dd.from_pandas(pd.DataFrame({"a": pd.array([1, None, 3, 8]), "b": [1.0] * 4}), 2)
    assert rb.median(frame.a).compute() == 3
    assert rb.mean(frame).compute().tolist() == [4, 1]
    with pytest.raises(TypeError, match="'c'"):
        rb.median(frame.assign(c="text"))


def test_dasks_query_planning():
    code = """
        import dask.array as da
        x = x[:1000]
        lazy = da.from_array(x, 300)
        for function in (rb.median, rb.mad, rb.zscores, lambda x: rb.median(x, where=x > 0.5),
                         lambda x: rb.rolling(x, 5, min_periods=1).median()):
            print(np.allclose(function(lazy).compute(), function(x)))
    """
    assert run(code, DASK_ARRAY__QUERY_PLANNING=True).split() == ["True"] * 5
