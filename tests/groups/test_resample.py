import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import assert_close
from pandas.testing import assert_series_equal

import robustly as rb

# Each is shortly before a change of the clock; two of those are at midnight.
STARTS = [
    (None, "1969-12-30 17:00"),
    ("UTC", "2026-01-04 00:00"),
    ("Europe/Berlin", "2026-03-28 20:00"),
    ("America/New_York", "2026-10-31 22:10"),
    ("Australia/Lord_Howe", "2026-04-04 12:00"),
    ("Asia/Kathmandu", "2026-05-01 03:00"),
    ("America/Santiago", "2026-09-04 09:00"),
    ("America/Havana", "2026-10-30 09:00"),
]
RULES = [
    "7min",
    "1h",
    "90min",
    "5h",
    "24h",
    "D",
    "2D",
    "W",
    "2W",
    pd.offsets.Hour(3),
    pd.offsets.Day(3),
]


@settings(max_examples=250)
@given(
    st.sampled_from(STARTS),
    st.sampled_from(RULES),
    st.lists(st.integers(0, 400), min_size=1, max_size=30),
    st.sampled_from([600, 1800, 7200]),
    st.sampled_from(["s", "us", "ns"]),
    st.booleans(),
)
def test_bins_agree_with_pandas(start, rule, steps, seconds, unit, in_order):
    steps = np.array(sorted(steps) if in_order else steps)
    times = (pd.Timestamp(start[1], tz=start[0]) + pd.to_timedelta(steps * seconds, "s")).as_unit(
        unit
    )
    series = pd.Series(np.arange(len(steps)) ** 2.0, times.rename("when"), name="x")
    try:
        theirs = series.resample(rule).median()
    except ValueError:  # pandas has no bin that begins at a midnight that was skipped.
        assert rb.resample(series, rule).count().sum() == len(series)
        return
    assert_series_equal(rb.resample(series, rule).median(), theirs, check_freq=False)
    assert_close(rb.resample(series, rule).count(), series.resample(rule).count())
    for held in (pl.from_pandas(series.reset_index()), pa.table(series.reset_index())):
        ours = rb.resample(held, rule, times="when").median()
        assert ours["when"].to_pandas().tolist() == theirs.index.tolist()
        assert ours["x"].is_null().to_numpy().tolist() == theirs.isna().tolist()
        assert_close(ours["x"].to_numpy(), theirs)


@pytest.mark.parametrize("per_bin", [3, 300])
@pytest.mark.parametrize("name", ["median", "mean", "std", "min", "skew"])
def test_short_and_long_bins(rng, per_bin, name):
    seconds = np.sort(rng.integers(0, 6000, 100 * per_bin))
    seconds[len(seconds) // 2 :] += 500
    frame = pd.DataFrame(rng.random((len(seconds), 2)), pd.to_datetime(seconds, unit="s"))
    frame.iloc[::11, 0] = np.nan
    ours = getattr(rb.resample(frame, "1min", nan_policy="omit"), name)()
    pd.testing.assert_frame_equal(ours, frame.resample("1min").agg(lambda x: x.agg(name)))


def test_scores_and_windows_within_bins(rng):
    series = pd.Series(rng.random(500), pd.date_range("2026", periods=500, freq="min"))
    bins = series.groupby(series.index.floor("h"))
    assert_close(
        rb.resample(series, "h").zscores(), bins.transform(lambda x: (x - x.mean()) / x.std())
    )
    assert_close(rb.resample(series, "h").expanding().max(), bins.cummax())


def test_other_kinds_of_time():
    x = [1.0, 2.0, 4.0, 8.0]
    elapsed = pd.Series(x, pd.to_timedelta([17, 70, 80, 300], "min"))
    assert_series_equal(rb.resample(elapsed, "1h").mean(), elapsed.resample("1h").mean())
    days = np.array(["2026-01-01", "NaT", "2026-01-02", "2026-01-01"], "M8[D]")
    assert_close(rb.resample(x, "12h", times=days).mean(), [4.5, np.nan, 4])
    depths = rb.resample(x, 0.5, times=[0.6, np.nan, 1.5, 0.5])
    assert depths.keys.tolist() == [0.5, 1, 1.5]
    assert_close(depths.mean(), [4.5, np.nan, 4])
    assert rb.resample(x, 10, times=[-1, 0, 9, 10]).count().tolist() == [1, 2, 1]
    dated = pl.DataFrame({"day": [datetime.date(2026, 1, d) for d in (1, 2, 3, 6)], "x": x})
    assert rb.resample(dated, "2D", times="day").sum()["x"].to_list() == [3, 4, 8]
    assert rb.resample(dated, "2D", times="day").sum().schema == dated.schema
    assert rb.resample([], "1h", times=days[:0]).median().shape == (0,)


@pytest.mark.parametrize(
    "every, message",
    [
        ("M", "'MS' for the start or 'ME'"),
        ("2Q-NOV", "'QS' for the start"),
        ("0MS", "positive"),
        ("MS-JAN", "rule of the calendar"),
        ("0h", "positive"),
        ("1ns", "limit is 50,000,000"),
    ],
)
def test_bad_rules_are_named(every, message):
    with pytest.raises(ValueError, match=message):
        rb.resample(pd.Series([1, 2], pd.to_datetime(["2020", "2026"])), every)


def test_times_are_needed():
    with pytest.raises(ValueError, match="resample needs times"):
        rb.resample([1, 2], "1h")
    with pytest.raises(TypeError, match="times="):
        rb.resample(pd.Series([1, 2]), "1h")


@pytest.mark.parametrize("swapped", [None, 2048, 50_000, 99_999])
def test_long_series_are_checked_for_order(rng, swapped):
    seconds = np.sort(rng.integers(0, 10**6, 100_001))
    if swapped:
        seconds[swapped] = 0
    series = pd.Series(rng.random(len(seconds)), pd.to_datetime(seconds, unit="s"))
    assert_series_equal(rb.resample(series, "5min").median(), series.resample("5min").median())


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_keys_and_text_are_counted_and_large_integers_keep_their_digits(frame):
    times = np.array([0, 1, 70], "M8[s]").astype("M8[ms]")
    table = frame({"k": [1, 1, 2], "t": times, "name": ["a", None, "b"], "n": 2**60 + np.arange(3)})
    for groups, key in (
        (rb.groupby(table, by="k"), "k"), (rb.resample(table, "1min", times="t"), "t"),
    ):  # fmt: skip
        found = groups.agg(rows=(key, "count"), named=("name", "count"))
        assert (list(found["rows"]), list(found["named"])) == ([2, 1], [1, 1])
        with pytest.raises(ValueError, match="is a key"):
            groups.agg(middle=(key, "median"))
    assert np.ravel(rb.mad(table[["n"]], scale="raw")) == [1]
