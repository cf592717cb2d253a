"""Values on edges, keys that are nearly alike, and windows with little history."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr

import robustly as rb

TICKS = np.arange(-50, 300)
DECIMALS = [TICKS / 10, TICKS * 0.1, (TICKS / 10).astype("f4"), 1.7e9 + TICKS / 10]


@pytest.mark.parametrize("times", DECIMALS)
def test_a_time_on_an_edge_starts_its_bin(times):
    assert rb.resample(TICKS, 0.1, times=times).count().tolist() == [1] * len(TICKS)
    assert set(rb.resample(TICKS, 0.2, times=times).count()) == {2}


def test_bins_are_known_by_decimals_and_keep_close_times_apart():
    assert rb.resample([1, 2], 0.1, times=[0.2, 0.3]).keys.tolist() == [0.2, 0.3]
    for times, every in [([1.7e9 - 1e-6, 1.7e9], 1), ([17 * 10**17 - 1, 17 * 10**17], 1e9)]:
        assert rb.resample([1, 2], every, times=times).count().tolist() == [1, 1]


@pytest.mark.parametrize("times", DECIMALS)
@pytest.mark.parametrize("closed", ["left", "right", "both", "neither"])
@pytest.mark.parametrize("center", [False, True])
def test_windows_of_decimals_are_those_of_whole_numbers(times, closed, center):
    ours = rb.rolling(TICKS, 0.6, times=times, closed=closed, center=center)
    whole = rb.rolling(TICKS, 6, times=TICKS, closed=closed, center=center)
    np.testing.assert_array_equal(ours.sum(), whole.sum())


def test_a_sketch_counts_the_value_asked_for():
    assert rb.RelativeSketch().update_many([0.1, 0.3, 0.3, 0.3, 0.7]).cdf(0.3) == 0.8
    x = np.sort(np.random.default_rng(0).normal(size=500))
    sketch = rb.RelativeSketch().update_many(x)
    assert (sketch.cdf(x) >= np.arange(1, 501) / 500).all()
    assert (sketch.cdf(x) <= np.searchsorted(x, x + 0.02 * abs(x), "right") / 500).all()
    assert sketch.cdf(np.nextafter(x[0], -9)) == 0


def test_no_alarm_until_a_window_of_time_holds_five():
    x = np.array([45.0, 46, 44, 47, 45, 46, 90])
    times = np.datetime64("2026-01-01T00:00") + 5 * np.arange(7)
    past = rb.rolling(x, "1D", times=times, closed="left")
    for scores in (
        rb.StreamScorer("1D").score(x, times=times),
        rb.robust_zscores(past),
        past.zscores(),
        past.outliers().scores,
        rb.groupby(x, [0] * 7).rolling(99, times=np.arange(7), closed="left").robust_zscores(),
    ):
        assert np.isnan(scores).tolist() == [True] * 5 + [False] * 2
    assert past.median()[1] == 45
    assert rb.StreamScorer("1D", min_periods=1).score(x, times=times)[1] == np.inf
    assert np.isnan(rb.hampel_filter(x, "1D", times=times, center=False).scores).sum() == 4
    assert not np.isnan(rb.hampel_filter(x, "1D", times=times, min_periods=1).scores).any()
    assert not np.isnan(rb.hampel_filter(x, 3).scores).any()


def test_a_tuple_is_one_key():
    scorer = rb.StreamScorer(3)
    scorer.score([1, 2, 3], keys=("a", "cpu"))
    assert scorer.score([9, 9], keys=("a", "cpu"))[0] > 3 and len(scorer) == 1
    assert np.isnan(scorer.score([9, 9], keys=[("a", "cpu"), ("b", "cpu")])).tolist() == [0, 1]
    scorer.score([1], keys="a")
    assert len(scorer.forget(("a", "cpu"))) == 2


@pytest.mark.parametrize(
    "keys",
    [
        *[
            hold(pair)
            for pair in ([b"a", b"a\0"], ["a", "a\0"], ["a\0b", "a\0c"], [2**62, 2**62 + 1])
            for hold in (list, pd.Series, lambda k: pd.Series(k, dtype=object), pl.Series, pa.array)
        ],
        pd.Series(["a", "a\0"], dtype="string[python]"),
        np.array([1, 1 + np.finfo(np.longdouble).eps], np.longdouble),
        pl.Series([1, 2]).cast(pl.Datetime("ns", "Europe/Berlin")),
    ],
)
def test_keys_that_differ_stay_apart(keys):
    assert rb.groupby([1, 2], keys).median().tolist() == [1, 2]
    scorer = rb.StreamScorer(3)
    scorer.score([1, 2], keys=keys)
    assert len(rb.StreamScorer.from_dict(scorer.to_dict())) == 2


@pytest.mark.parametrize("hold", [pd.DataFrame, pl.from_pandas, pa.table, xr.Dataset])
def test_a_picked_column_rolls_by_another(hold):
    days = pd.date_range("2026-01-01", periods=4)
    groups = rb.groupby(
        hold(pd.DataFrame({"k": [0, 1, 0, 1], "t": days, "v": [1, 2, 3, 4]})), by="k"
    )
    assert np.asarray(groups["v"].rolling("3D", times="t").sum()).tolist() == [1, 2, 4, 6]
    assert np.asarray(groups[["v"]].rolling("3D", times="t").sum()["v"]).tolist() == [1, 2, 4, 6]


@pytest.mark.parametrize("nulls", ["mask", "encode"])
@pytest.mark.parametrize("a, b", [("a", "b"), (1, 2)])
def test_chunked_dictionary_keys_with_nulls(nulls, a, b):
    parts = [pa.array(part).dictionary_encode(nulls) for part in ([b, None, a], [a, None, b])]
    keys, x = pa.chunked_array(parts), [1, 2, 3, 4, 5, 9]
    assert rb.groupby(x, keys).sum().tolist() == [7, 10]
    assert rb.groupby(x, pd.Series(pd.arrays.ArrowExtensionArray(keys))).sum().tolist() == [7, 10]
    assert rb.groupby(pa.table({"k": keys, "x": x}), by="k").sum().to_pydict() == {
        "k": [a, b],
        "x": [7, 10],
    }


@pytest.mark.parametrize("hold", [pd.DataFrame, pl.from_pandas])
def test_bins_roll_by_their_own_times(hold):
    frame = hold(pd.DataFrame({"t": pd.date_range("2026-01-01", periods=4), "v": [1, 2, 3, 4]}))
    windows = rb.resample(frame, "2D", times="t")["v"].rolling("3D", times="t")
    assert list(windows.sum()) == [1, 3, 3, 7]


def test_logarithms_of_zeros_name_remedies_that_work():
    counts = np.array([0, 1, 2, 3, 2, 900])
    with pytest.raises(ValueError, match="got 0.*add a constant.*masking.*NaN"):
        rb.outliers(counts, log=True)
    for mended in (counts + 1, np.ma.masked_equal(counts, 0), np.where(counts, counts, np.nan)):
        assert np.flatnonzero(rb.outliers(mended, log=True).mask).tolist() == [5]
