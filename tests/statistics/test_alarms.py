"""Floors for the scale, and thresholds that give a false-alarm rate."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from oracles import assert_close, mad
from scipy import stats

import robustly as rb


def assert_rate(mask, rate):
    assert abs(np.mean(mask) / rate - 1) < 0.15


@pytest.mark.parametrize("size", [5, 6, 11, 22, 23, 100, 2001])
@pytest.mark.parametrize("rate", [0.05, 0.002])
def test_samples_of_any_size(size, rate, rng):
    x = rng.standard_normal((1_000_000 // size, size))
    assert_rate(rb.outliers(x, axis=1, false_alarm_rate=rate).mask, rate)
    assert_rate(rb.outliers(x, axis=1, false_alarm_rate=rate, side="upper").mask, rate)


@pytest.mark.parametrize("window", [5, 8, 301])
def test_windows_with_and_without_their_point(window, rng):
    x = rng.standard_normal(300_000)
    assert_rate(rb.hampel_filter(x, window, false_alarm_rate=0.01).mask, 0.01)
    assert_rate(rb.rolling(x, window, closed="left").outliers(false_alarm_rate=0.01).mask, 0.01)


def test_each_sample_has_its_own_count(rng):
    x = np.where(rng.random((500, 600)) < 0.5, rng.standard_normal((500, 600)), np.nan)
    assert_rate(rb.hampel_filter(x, (5, 5), false_alarm_rate=0.01).mask[x == x], 0.01)
    groups = rb.groupby([0, 1, 2, 1e9, 0, 1, 2, 3, 1e9], [0] * 4 + [1] * 5)
    found = groups.outliers(false_alarm_rate=0.01)
    assert np.flatnonzero(found.mask).tolist() == [8] and found.upper[0] == np.inf
    assert_close(found.scores, groups.robust_zscores())
    assert not rb.hampel_filter([0, 0, 9, 0, 0], 3, false_alarm_rate=0.05).mask.any()


def test_large_samples_reach_the_normal_quantile(rng):
    x = rng.standard_normal(300_000)
    for held in (x, da.from_array(x, 100_000)):
        found = rb.outliers(held, false_alarm_rate=1e-5)
        assert_close((found.upper - found.center) / found.scale, stats.norm.isf(5e-6), 1e-3)


def test_a_threshold_or_a_rate():
    for function in (rb.outliers, rb.hampel_filter):
        with pytest.raises(TypeError, match="not both"):
            function(range(20), threshold=3.0, false_alarm_rate=0.01)
        with pytest.raises(ValueError, match="false_alarm_rate"):
            function(range(20), false_alarm_rate=0.2)


def test_min_scale_replaces_the_fallbacks(rng):
    x = np.array([0, 0, 0, 0, 0, 9, 90])
    assert_close(rb.robust_zscores(x, min_scale=2), x / 2)
    assert rb.outliers(x, min_scale=4).mask.sum() == 1
    assert_close(rb.robust_zscores(x.astype("m8[s]"), min_scale=np.timedelta64(500, "ms")), 2 * x)
    y = pd.Series(rng.standard_normal(500))
    for window in (9, 250):
        windows = y.rolling(window)
        theirs = (y - windows.median()) / windows.apply(mad, raw=True).clip(lower=1)
        assert_close(rb.rolling(y, window).robust_zscores(min_scale=1), theirs)
    with pytest.raises(ValueError, match="min_scale"):
        rb.robust_zscores(x, min_scale=-1)


@pytest.mark.parametrize("window", [5, (5,)])
def test_hampel_keeps_points_with_too_few_neighbours(window):
    found = rb.hampel_filter([90, 1, 2, 3, 70, 4, 5], window, min_periods=4, min_scale=0.1)
    assert found.cleaned.tolist() == [90, 1, 2, 3, 4, 4, 5]
    assert np.flatnonzero(np.isnan(found.scores)).tolist() == [0, 6] and np.isnan(found.scale[0])


def test_plots_follow_the_data(rng):
    x = pd.Series(np.sign(rng.standard_normal(60)) + rng.random(60), name="$load_$")
    for held, label in ((x, r"\$load_\$"), (pd.to_timedelta(x, "s").rename("wait"), "wait, s")):
        ax = rb.hampel_filter(held, 5, 500).plot()
        ax.figure.canvas.draw()
        assert ax.get_ylabel() == label and np.ptp(ax.get_ylim()) < 1.2 * np.ptp(x)
        assert [t.get_text() for t in ax.get_legend().texts] == ["data", "rolling median", "limits"]
