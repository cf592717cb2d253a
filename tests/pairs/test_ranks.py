"""Ranks against SciPy and pandas."""

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from numpy.testing import assert_array_equal
from scipy.stats import rankdata

import robustly as rb
from robustly._pairs.declaration import LONG

METHODS = ["average", "min", "max", "dense", "ordinal"]
methods = pytest.mark.parametrize("method", METHODS)


def in_pandas(method):
    return "first" if method == "ordinal" else method


def tied(rng, shape, gaps=0.1):
    x = rng.normal(size=shape).round(1)  # With zeros of both signs.
    return np.where(rng.random(shape) < gaps, np.nan, x)


@methods
@pytest.mark.parametrize("size", [0, 1, 2, 65, 1000, LONG, LONG + 1, 3 * LONG])
def test_vectors(method, size, rng):
    noise = rng.normal(size=size)
    extremes = rng.choice([-np.inf, -1e308, -0.0, 0.0, 5e-324, np.inf], size)
    for x in (noise, 1e9 + noise, 1 + rng.integers(0, 9, size) * 2.0**-52, extremes, np.ones(size)):
        assert_array_equal(rb.rank(x, method=method), rankdata(x, method))
    x = tied(rng, size)
    shares = pd.Series(x).rank(method=in_pandas(method), pct=True)
    assert_array_equal(rb.rank(x, method=method, pct=True, nan_policy="omit"), shares)


@methods
@pytest.mark.parametrize("axis", [None, 0, 1, -1])
@pytest.mark.parametrize("policy", ["omit", "propagate"])
def test_axes_and_policies(method, axis, policy, rng):
    x = tied(rng, (7, 9, 5), 0.04).transpose(2, 0, 1)
    wanted = rankdata(x, method, axis=axis, nan_policy=policy).reshape(x.shape)
    assert_array_equal(rb.rank(x, method=method, axis=axis, nan_policy=policy), wanted)


@pytest.mark.parametrize("size", [5, LONG + 5])
def test_missing_values(size, rng):
    x, hidden = rng.normal(size=size), np.arange(size) == 2
    masked = rb.rank(np.ma.MaskedArray(x, hidden))
    assert_array_equal(masked.compressed(), rankdata(x[~hidden]))
    assert_array_equal(masked.mask, hidden)
    x[2] = np.nan
    assert np.isnan(rb.rank(x)).all()
    assert np.isnan(rb.rank(x * np.nan, nan_policy="omit")).all()
    with pytest.raises(ValueError, match="contains NaN"):
        rb.rank(x, nan_policy="raise")


@pytest.mark.parametrize("dtype", ["?", "u1", ">i2", "f2", "f4", "i8", "M8[s]"])
def test_dtypes(dtype, rng):
    x = rng.integers(0, 50, 200).astype(dtype)
    ranks = rb.rank(x)
    assert ranks.dtype == np.float64
    assert_array_equal(ranks, rankdata(x.astype(np.int64)))


def test_values_that_one_float_would_hold_stay_apart():
    integers = np.array([0, 2**60 + 1, 2**60, 2**60 + 2])
    far = np.array([2**60, 0, 2**60 + 2**20, 1])
    dates = [
        own.astype("M8[ns]") for own in (integers, far, np.array([0, 1, 2**60, 2**61, 2**61 + 1]))
    ]
    for x in (integers, integers[::-1].astype("u8"), integers[1:], far, *dates):
        wanted = rankdata(x.astype(np.int64))
        assert_array_equal(rb.rank(x), wanted)
        assert rb.corr(x, wanted, method="kendall") == 1
    frame = pd.DataFrame({"a": integers, "b": rankdata(integers)})
    assert_array_equal(rb.rank(frame).a, frame.b)
    assert_array_equal(rb.corr(frame, method="spearman"), 1)


@methods
@pytest.mark.parametrize("rows", [500, 2 * LONG])
def test_groups(method, rows, rng):
    keys = np.where(rng.random(rows) < 0.7, 0, rng.integers(0, 40, rows)).astype(float)
    keys[::17] = np.nan
    frame = pd.DataFrame({"k": keys, "a": tied(rng, rows), "b": rng.normal(size=rows)})
    wanted = frame.groupby("k").rank(in_pandas(method), pct=True)
    groups = rb.groupby(frame, by="k")
    pd.testing.assert_frame_equal(groups.rank(method=method, pct=True), wanted)
    pd.testing.assert_frame_equal(rb.rank(groups, method=method, pct=True), wanted)


def test_bins_of_time(rng):
    series = pd.Series(tied(rng, 100), pd.date_range("2026-01-01", periods=100, freq="5h"))
    wanted = series.groupby(series.index.date).rank()
    pd.testing.assert_series_equal(rb.resample(series, "1D").rank(), wanted)


@methods
@pytest.mark.parametrize("window", [4, 170, 410])
@pytest.mark.parametrize("options", [{}, {"center": True}, {"closed": "left"}, {"timed": True}])
def test_windows(method, window, options, rng):
    x, wanted, options = tied(rng, 450), np.full(450, np.nan), dict(options)
    ahead = (window - 1) // 2 if "center" in options else 0
    for i in np.flatnonzero(x == x):
        start = max(i + ahead + 1 - window - ("closed" in options), 0)
        held = x[start : i + ahead + 1]
        if np.isfinite(held).sum() - ("closed" in options) >= 2:
            ranks = rankdata(held[held == held], method)
            own = ranks[np.isfinite(held[: i - start]).sum()]
            wanted[i] = own / (ranks.max() if method == "dense" else len(ranks))
    times = np.arange(450) if options.pop("timed", False) else None
    windows = rb.rolling(x, window, min_periods=2, times=times, **options)
    np.testing.assert_allclose(windows.rank(method=method, pct=True), wanted, 1e-15)


def test_containers(rng):
    x = tied(rng, (30, 3))
    frame = pd.DataFrame(x, rng.permutation(30), list("abc"))
    pd.testing.assert_frame_equal(rb.rank(frame, nan_policy="omit"), frame.rank())
    pd.testing.assert_frame_equal(rb.rank(frame, axis=1, nan_policy="omit"), frame.rank(axis=1))
    columns = pl.from_pandas(frame)
    assert rb.rank(columns).equals(columns.select(pl.all().rank()))
    lazy = rb.rank(xr.DataArray(da.from_array(x, 7), dims=["t", "v"]), axis="t", nan_policy="omit")
    assert isinstance(lazy.data, da.Array)
    assert_array_equal(lazy, frame.rank())


def test_bad_arguments():
    with pytest.raises(ValueError, match="method must be one of 'average'"):
        rb.rank([1, 2], method="first")
    with pytest.raises(TypeError, match="slices, groups or rolling windows"):
        rb.rank(rb.blocks(np.ones((4, 4)), 2))
    with pytest.raises(ValueError, match="at most 1,073,741,824"):
        rb.rank(np.broadcast_to(1.0, 2**30 + 1))
    with pytest.raises(ValueError, match="a result for each row"):
        rb.groupby([1, 2], [0, 0]).agg(r="rank")
