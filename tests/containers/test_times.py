"""Dates, durations and very large integers as data."""

import datetime

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from oracles import REDUCTIONS, assert_close, call, quietly

import robustly as rb

TICKS = np.array([40, 2, 10, 6, 4, 1000, 20])
START = np.datetime64("2026-03-01T12:00:00.000000001")
DURATIONS = TICKS.astype("m8[ns]")
LOCATIONS = [
    "median",
    "quantile",
    "trimmed_mean",
    "winsorized_mean",
    "mean",
    "huber_location",
    "biweight_location",
    "hampel_location",
    "hodges_lehmann",
    "median_interval",
]
SPREADS = ["iqr", "mad", "robust_scale", "biweight_scale", "std", "qn", "sn", "trimmed_mean_stderr"]


@pytest.mark.parametrize("name", sorted(REDUCTIONS.keys() - {"var", "summarize", "median_mad"}))
def test_every_reduction_gives_its_kind(name):
    numbers = call(name, TICKS)
    spreads = numbers if name not in LOCATIONS + SPREADS else np.rint(numbers).astype("m8[ns]")
    for ours, theirs in [
        (call(name, DURATIONS), spreads),
        (call(name, START + DURATIONS), START + spreads if name in LOCATIONS else spreads),
    ]:
        assert ours.dtype == theirs.dtype
        assert (abs(ours - theirs).astype(float) <= (1 if theirs.dtype.kind != "f" else 1e-9)).all()


@pytest.mark.parametrize("offset", [2**62 + 1, -(2**60), np.uint64(2**63 + 5)])
def test_large_integers_lose_no_digits(offset):
    x = TICKS.astype(np.asarray(offset).dtype) + offset
    for name in [*SPREADS, "var", "skew"]:
        for held in (
            x,
            x.tolist(),
            pd.Series(x),
            pl.Series(x),
            np.ma.array([0, *x.tolist()], x.dtype, mask=[1] + [0] * 7),
        ):
            assert_close(call(name, held), call(name, TICKS))
    assert rb.median(x) == float(int(offset) + 10)
    assert rb.mad(x, center=int(offset) + 4) == rb.mad(TICKS, center=4)
    assert rb.apply(x, np.max) == float(x.max())
    assert_close(rb.zscores(x), rb.zscores(TICKS))
    assert_close(rb.rolling(x, 3).std(), rb.rolling(TICKS, 3).std())
    assert rb.groupby(x, [0] * 7).sum() == pytest.approx(float(sum(x.tolist())))
    assert rb.hodges_lehmann(x, x - 3) == 3
    frame = pd.DataFrame({"large": x, "small": TICKS / 8})
    assert_close(rb.std(frame), [rb.std(TICKS), rb.std(TICKS) / 8])


@pytest.mark.parametrize("order", "CF")
def test_the_offset_of_masked_integers_comes_from_those_present(order):
    x = np.ma.array(np.zeros((300, 7), np.int64, order), mask=True)
    with pytest.warns(rb.SmallSampleWarning):
        assert np.isnan(rb.std(x))
    x[-1] = TICKS + 2**62
    assert_close(rb.std(x), rb.std(TICKS))


def test_small_integers_beside_large_ones_keep_theirs():
    assert rb.groupby([2**62, 2**62, 3, 5], [0, 0, 1, 1]).median()[1] == 4


def test_nat_is_nan_and_a_null_is_missing():
    x = np.array([1, "NaT", 3], "m8[s]")
    assert np.isnat(rb.median(x))
    assert rb.median(x, nan_policy="omit") == rb.median(np.ma.array(x, mask=[0, 1, 0])) == x[0] * 2
    with pytest.raises(ValueError, match="contains NaN"):
        rb.median(x, nan_policy="raise")
    assert_close(rb.zscores(x), rb.zscores([1, np.nan, 3]))
    seconds = [datetime.timedelta(seconds=1), None, datetime.timedelta(seconds=3)]
    for held in (
        seconds,
        pl.Series(seconds),
        pa.array(seconds),
        pd.Series(seconds, dtype="duration[us][pyarrow]"),
    ):
        assert rb.median(held) == datetime.timedelta(seconds=2)
    assert rb.rolling(pl.Series(seconds), 1).median().to_list() == seconds
    assert quietly(rb.median, pl.Series(seconds[1:2], dtype=pl.Duration)) is None
    assert rb.median(pd.Series(x)) is pd.NaT


def test_zones_are_kept():
    series = pd.Series(
        pd.date_range("2026-03-28", periods=5, freq="D", tz="Europe/Berlin"), name="t"
    )
    for held in (series, pl.from_pandas(series), pa.array(series)):
        assert rb.median(held) == series[2]
        assert str(rb.median(held).tzinfo) == "Europe/Berlin"
        assert rb.iqr(held) == series[3] - series[1]
        rolled = rb.rolling(held, 3).median()
        rolled = rolled if held is series else rolled.to_pandas()
        assert rolled[2:].tolist() == series[1:4].tolist()
        assert rolled.dtype == series.dtype
    pd.testing.assert_series_equal(rb.quantile(series, [0.25, 1]), series.quantile([0.25, 1]))
    assert rb.median(pd.concat([series, series], axis=1), axis=1).equals(series)


def test_days_have_a_finer_spread():
    days = [datetime.date(2026, 1, day) for day in (1, 2, 3, 4)]
    assert rb.iqr(np.array(days, "M8[D]")) == np.timedelta64(36, "h")
    for held in (pl.Series(days), pa.array(days), pa.array(days, pa.date64())):
        assert rb.quantile(held, 1 / 3) == days[1]
        assert rb.iqr(held) == datetime.timedelta(hours=36)


@pytest.mark.parametrize("hold", [lambda x: x, pl.from_pandas, pa.table])
def test_columns_of_different_kinds(hold):
    frame = pd.DataFrame(
        {"key": [0, 0, 0, 1, 1, 1, 1], "t": START + DURATIONS, "d": DURATIONS, "x": TICKS / 2}
    )
    groups = rb.groupby(hold(frame), by="key")

    def as_pandas(result):
        return result if isinstance(result, pd.DataFrame) else result.to_pandas()

    medians = as_pandas(groups.median())
    assert medians.t.tolist() == [START + 10, START + 13]
    assert medians.d.tolist() == [pd.Timedelta(10), pd.Timedelta(13)]
    assert medians.x.tolist() == [5, 6.5]
    assert as_pandas(groups.count()).t.tolist() == [3, 4]
    assert as_pandas(groups.outliers().mask).sum().tolist() == [1, 1, 1]
    assert as_pandas(groups.median(where=frame.x.to_numpy()[:, None] < 9)).x.tolist() == [3, 2.5]
    assert as_pandas(groups.rolling(2).max()).t.iloc[-1] == START + 1000
    assert len(groups.summarize().to_frame()) == 2
    assert np.ravel(rb.mad(hold(frame), scale="raw")["t"])[0] == np.timedelta64(8, "ns")


def test_results_of_several_parts():
    x = START + DURATIONS
    summary, found, clipped = (
        rb.summarize(x),
        rb.outliers(x, 10),
        rb.sigma_clip(x, 10, spread="mad"),
    )
    assert (summary.count, summary.minimum, summary.std.dtype) == (7, x.min(), DURATIONS.dtype)
    assert np.isnan(summary.variance)
    assert (found.mask == clipped.mask).all() and found.mask.sum() == 1
    assert found.upper > found.center == START + 10
    assert rb.winsorize(x).max() == START + 40
    assert rb.fit_location(x).location == rb.huber_location(x)
    assert rb.hampel_filter(x, 7, 9, min_scale=np.timedelta64(1, "ns")).cleaned[5] == START + 10
    logged = rb.outliers(DURATIONS, log=True)
    assert logged.upper == np.rint(rb.outliers(TICKS, log=True).upper).astype("m8[ns]")
    assert "2026" in repr(summary)


def test_arguments_are_times_too():
    x = START + DURATIONS
    assert rb.mad(x, center=START, scale="raw") == np.timedelta64(10, "ns")
    assert rb.mad(pd.Series(x), center=pd.Timestamp(START), scale="raw") == pd.Timedelta(10)
    assert rb.huber_location(x, scale=datetime.timedelta(seconds=1)) == rb.mean(x)
    assert rb.hodges_lehmann(x + 5, x) == np.timedelta64(5, "ns")
    with pytest.raises(TypeError, match="center must be a date"):
        rb.mad(x, center=3.0)
    with pytest.raises(TypeError, match="min_scale must be a duration"):
        rb.hampel_filter(x, min_scale=1.0)


def test_what_means_nothing_is_refused():
    for x in (DURATIONS, START + DURATIONS, rb.Chunks(lambda: [DURATIONS])):
        with pytest.raises(TypeError, match="no variance: use std"):
            rb.var(x)
    with pytest.raises(TypeError, match="dates .* have no sum"):
        rb.rolling(START + DURATIONS, 2).sum()
    assert rb.rolling(DURATIONS, 2).sum()[1] == np.timedelta64(42, "ns")
    for refuse in (lambda x: rb.apply(x, np.max), rb.Standardize().fit):
        with pytest.raises(TypeError, match="timedelta64"):
            refuse(DURATIONS)


@pytest.mark.parametrize("x", [DURATIONS, START + DURATIONS, (START + DURATIONS).astype(">M8[ns]")])
def test_lazy_and_streamed_times(x):
    for held in (rb.Chunks(lambda: [x[:3], x[3:]]), da.from_array(x, 3), xr.DataArray(x).chunk(3)):
        assert np.asarray(rb.median(held)) == rb.median(x)
        assert np.asarray(rb.mad(held)) == rb.mad(x)
    assert (rb.rolling(da.from_array(x, 3), 3).median()[2:] == rb.rolling(x, 3).median()[2:]).all()
