"""Large integers and times keep their digits, however they are held."""

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import robustly as rb

YEARS = 5 * 365 * 86_400 * 10**9
START = np.datetime64("2020-01-01T00:00:00.000000011")
OUTSIDE = [
    lambda x: da.from_array(x, 3),
    lambda x: xr.DataArray(x).chunk(3),
    lambda x: rb.Chunks(lambda: [x[:0], x[:1], x[1:4], x[4:]]),
]


@pytest.mark.parametrize("hold", OUTSIDE)
@pytest.mark.parametrize("offset", [2**62, -(2**62) - 77, np.uint64(2**63 + 5)])
def test_an_offset_costs_no_digits_outside_memory(hold, offset):
    x = np.arange(10).astype(np.asarray(offset).dtype) + offset
    assert float(rb.var(hold(x))) == pytest.approx(55 / 6)
    assert float(rb.iqr(hold(x))) == 4.5
    assert float(rb.median(hold(x))) == float(int(offset) + 4)
    assert float(rb.mad(hold(x), center=int(offset), scale="raw")) == 4.5
    assert float(rb.mad(hold(x), center=0, scale="raw")) == pytest.approx(abs(float(offset)))


@pytest.mark.parametrize("hold", OUTSIDE)
def test_small_values_after_large_ones_keep_theirs(hold):
    assert float(rb.median(hold(np.array([2**62] * 3 + [1, 2, 3, 5])))) == 5
    durations = (2**62 + np.arange(9)).astype("m8[ns]")
    assert np.asarray(rb.iqr(hold(durations))) == np.timedelta64(4, "ns")


def test_lazy_scopes_count_from_the_origin():
    small = np.arange(12) ** 2
    lazy = da.from_array(small + 2**62, 5)
    np.testing.assert_allclose(rb.rolling(lazy, 3).std(), rb.rolling(small, 3).std())
    np.testing.assert_allclose(rb.zscores(lazy), rb.zscores(small))
    np.testing.assert_allclose(
        rb.var(lazy.reshape(3, 4), axis=1), small.reshape(3, 4).var(1, ddof=1)
    )


@given(st.lists(st.tuples(st.integers(-2, 2), st.integers(0, 40)), min_size=6, max_size=40))
def test_a_result_that_is_a_value_is_that_value(parts):
    ticks = np.array([years * YEARS + rest for years, rest in parts]).astype("m8[ns]")
    labels = np.arange(len(parts)) % 2
    for x in (ticks, START + ticks):
        groups, windows = rb.groupby(x, labels), np.lib.stride_tricks.sliding_window_view(x, 3)
        assert list(groups.min()) == [x[labels == k].min() for k in (0, 1)]
        assert list(groups.agg(top="max")["top"]) == [x[labels == k].max() for k in (0, 1)]
        assert (rb.rolling(x, 3).median()[2:] == np.sort(windows)[:, 1]).all()
        assert list(rb.quantile(x, [0, 1])) == [x.min(), x.max()]
        assert rb.summarize(x).maximum == x.max()
        assert (rb.winsorize(x, 0) == x).all()


@pytest.mark.parametrize("hold", [*OUTSIDE, pd.Series])
def test_extremes_are_exact_in_any_container(hold):
    x = START + np.array([0, 3, 1, YEARS + 7, YEARS + 6, -YEARS - 1, -YEARS - 2]).astype("m8[ns]")
    assert list(np.asarray(rb.quantile(hold(x), [0, 1]))) == [x.min(), x.max()]


def test_lazy_windows_of_dates_are_exact():
    x = START + (np.arange(9) * (YEARS + 1)).astype("m8[ns]")
    assert (rb.rolling(da.from_array(x, 4), 2).max().compute()[1:] == x[1:]).all()


def test_large_integers_give_the_nearest_float():
    x = np.random.default_rng(0).integers(2**61 + 2**59, 2**62 + 2**59, 2000)
    assert rb.groupby(x, np.arange(2000)).max().tolist() == list(map(float, x.tolist()))


@pytest.mark.parametrize("unit", ["W", "D", "h", "m", "s", "ms", "us"])
def test_a_spread_is_not_rounded_away(unit):
    counts, tick = np.array([1, 1, 1, 2, 1, 1, 2, 1]), np.timedelta64(1, unit)
    x = counts * tick
    for held in (x, np.datetime64(0, unit) + x, pd.Series(x), *[hold(x) for hold in OUTSIDE]):
        spread = rb.std(held)
        spread = spread.to_numpy() if isinstance(spread, pd.Timedelta) else np.asarray(spread)
        assert spread / tick == pytest.approx(counts.std(ddof=1), rel=2e-3)


def test_a_spread_too_long_for_a_finer_unit_keeps_its_own():
    assert rb.iqr(np.array([0, 2**60], "m8[s]")) == np.timedelta64(2**59, "s")
    assert (
        rb.rolling(pl.Series(np.array([0, 10**6, 7**9], "m8[us]")), 2).std().dtype.time_unit == "us"
    )


@pytest.mark.parametrize("dtype", [float, int])
@pytest.mark.parametrize("axis", [0, 2])
@pytest.mark.filterwarnings("ignore::robustly.SmallSampleWarning")
def test_an_empty_lazy_array(dtype, axis):
    shape = 4095, 51, 0
    lazy, flags = da.zeros(shape, chunks=(2000, 51, 1), dtype=dtype), np.ones(shape, bool)
    for call in (
        lambda x: rb.var(x, axis=axis, where=flags),
        lambda x: rb.median(x, axis=axis, weights=flags * 1.0),
        lambda x: rb.robust_zscores(x, axis=axis),
        lambda x: rb.outliers(x, axis=axis, log=True).mask,
        lambda x: rb.sigma_clip(x, axis=axis, where=flags).mean,
        lambda x: rb.winsorize(x, axis=axis),
        lambda x: rb.rolling(x, 3, axis=axis).mean(where=flags),
        lambda x: rb.blocks(x, 2).mean(where=flags),
    ):
        np.testing.assert_array_equal(call(lazy).compute(), call(np.zeros(shape, dtype)))


def test_each_column_of_a_lazy_frame_has_its_own_origin():
    dd = pytest.importorskip("dask.dataframe")
    frame = pd.DataFrame(
        {"stamp": 2**62 + np.arange(10), "n": np.arange(10), "x": np.arange(10) / 2}
    )
    lazy = dd.from_pandas(frame, 2)
    np.testing.assert_allclose(rb.var(lazy), rb.var(frame))
    np.testing.assert_allclose(rb.zscores(lazy), rb.zscores(frame))
    assert float(rb.var(lazy["stamp"])) == pytest.approx(55 / 6)


def test_eager_results_of_lazy_data_stay_eager():
    small, labels = np.repeat([10, 30], 20) + np.arange(40) % 3, np.arange(40) % 2
    for x in (small, small + 2**62, (small * YEARS // 9 + 1).astype("m8[ns]")):
        lazy = da.from_array(x, 7)
        for call in (lambda x: rb.groupby(x, labels).max(), lambda x: rb.changepoints(x).levels):
            assert type(call(lazy)) is np.ndarray
            np.testing.assert_array_equal(call(lazy), call(x))
        assert isinstance(rb.groupby(lazy, labels).rolling(2).max(), da.Array)
