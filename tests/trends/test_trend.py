"""Sen's slope and the Mann-Kendall test, against SciPy and pymannkendall."""

import functools

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pymannkendall
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from oracles import assert_close
from scipy import stats

import robustly as rb
from robustly._trends import all_pairs

classic = functools.partial(rb.trend, independent=True)


def fields(trend):
    return np.array([trend.slope, trend.intercept, trend.low, trend.high], float)


def scipys(y, x=None):
    return np.array(stats.theilslopes(y, x, method="joint"))


@given(st.integers(5, 60), st.sampled_from([3, 10**6]), st.booleans(), st.booleans())
def test_one_series(size, levels, tied_x, long):
    rng = np.random.default_rng([size, levels])
    y = rng.integers(0, levels, size) + np.arange(size) // 4
    x = rng.permutation(size) // 2 if tied_x else np.arange(size)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(all_pairs, "LONGEST", 0 if long else 100)
        found = classic(y, x)
    assert_close(fields(found), scipys(y, x))
    assert found.count == size
    if not tied_x:
        assert abs(found.pvalue - pymannkendall.original_test(y).p) < 1e-12


@pytest.mark.parametrize("size", [all_pairs.LONGEST, all_pairs.LONGEST + 1])
def test_either_side_of_listing_the_slopes(size, rng):
    y = rng.standard_normal(size).round(1)
    assert_close(fields(classic(y)), scipys(y))
    assert_close(classic(y).pvalue, pymannkendall.original_test(y).p)


def test_cubes_with_gaps(rng):
    y = rng.standard_normal((4, 12, 5))
    y[1, 3, 2] = np.nan
    found = classic(y, axis=1, nan_policy="omit")
    assert_close(fields(found)[:, 3, 4], scipys(y[3, :, 4]))
    assert_close(fields(found)[:, 1, 2], scipys(np.delete(y[1, :, 2], 3), np.delete(range(12), 3)))
    assert found.count[1, 2] == 11 and np.isnan(classic(y, axis=1).slope[1, 2])
    assert_close(classic(np.ma.masked_invalid(y), axis=1).slope, found.slope)
    assert_close(classic(da.from_array(y, 3), axis=1, nan_policy="omit").low.compute(), found.low)
    x = rng.random(y.shape)
    assert_close(fields(classic(y, x, axis=1))[:, 0, 0], scipys(y[0, :, 0], x[0, :, 0]))
    with pytest.raises(ValueError, match="NaN"):
        classic(y, axis=1, nan_policy="raise")


def test_dates_count_from_the_first(rng):
    days = np.cumsum(rng.integers(1, 9, 30))
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")
    y = pd.Series(0.5 * days + rng.standard_normal(30), dates)
    assert_close(fields(classic(y)), scipys(y, days - days[0]))
    assert_close(fields(classic(y, per="7D")), scipys(y, (days - days[0]) / 7))
    cube = xr.DataArray([y, 2 * y], {"time": dates}, ("site", "time"))
    assert_close(classic(cube, axis="time").slope, classic(y).slope * np.array([1, 2]))
    table = classic(pd.DataFrame({"a": y, "b": -y}), axis=0).to_frame()
    assert list(table.index) == ["a", "b"] and table.slope["b"] == -table.slope["a"]


def test_groups_and_windows(rng):
    x, keys = rng.standard_normal(60), rng.integers(0, 3, 60)
    y = 2 * x + rng.standard_normal(60)
    by_group = rb.groupby(y, keys).trend(x, independent=True)
    assert_close(fields(by_group)[:, 1], scipys(y[keys == 1], x[keys == 1]))
    beta = rb.rolling(y, 20).trend(x, independent=True)
    assert_close(fields(beta)[:, 41], scipys(y[22:42], x[22:42]))
    assert np.isnan(beta.slope[:19]).all()
    rows = np.flatnonzero(keys == 2)[-8:]
    assert_close(
        rb.groupby(y, keys).rolling(8).trend(x, independent=True).slope[rows[-1]],
        scipys(y[rows], x[rows])[0],
    )
    named = rb.groupby(pl.DataFrame({"key": keys, "x": x, "y": y}), by="key").trend("x")
    assert_close(named.slope["y"], by_group.slope)


def test_too_little_and_bad_input():
    with pytest.warns(rb.SmallSampleWarning):
        assert np.isnan(classic([1, 2, 3], [5, 5, 5]).slope)
    assert classic([4, 4, 4, 4]).pvalue == 1
    for arguments, message in [
        ({"x": [1, 2]}, "shape of y"), ({"x": [1, 2, np.inf]}, "finite"), ({"per": "1D"}, "dates"),
        ({"confidence_level": 95}, "confidence_level"),
    ]:  # fmt: skip
        with pytest.raises((TypeError, ValueError), match=message):
            classic([1, 2, 3], **arguments)


@pytest.mark.parametrize("method", ["joint", "separate"])
def test_theil_sen_intercepts(method, rng):
    x, y = rng.random((2, 41))
    assert_close(
        rb.theil_sen(x, y, method=method).intercept, stats.theilslopes(y, x, method=method)[1]
    )


def test_a_slope_under_one_tick():
    seconds = np.arange(100) // 10
    slope = classic(seconds * np.timedelta64(1, "s")).slope
    assert slope / np.timedelta64(1, "s") == pytest.approx(classic(seconds).slope, abs=1e-6)
