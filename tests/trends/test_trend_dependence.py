"""Trends in noise with a memory, and under a season."""

import dask.array as da
import numpy as np
import pandas as pd
import pymannkendall
import pytest
from oracles import assert_close
from scipy import signal

import robustly as rb
from robustly._trends import all_pairs


def noise(rng, shape, r):
    shocks = rng.standard_normal((*shape[:-1], shape[-1] + 100))
    return signal.lfilter([1], [1, -r], shocks)[..., 100:]


def fields(fit):
    return np.array([fit.slope, fit.low, fit.high, fit.pvalue], float)


@pytest.mark.parametrize("r", [0, 0.3, 0.6, 0.9])
@pytest.mark.parametrize("n", [40, 150])
def test_memory_is_not_a_trend(n, r, rng):
    y = noise(rng, (2000, n), r)
    assert np.mean(rb.trend(y, axis=1).pvalue < 0.05) <= 0.07
    fit = rb.trend(y + 0.1 * np.arange(n), axis=1)
    assert np.mean((fit.low <= 0.1) & (fit.high >= 0.1)) >= 0.93


def test_a_wander_counts_though_the_first_lag_hides_it(rng):
    y = noise(rng, (400, 400), -0.3) + 0.15 * noise(rng, (400, 400), 0.9)
    ours, classic = (rb.trend(y, axis=1, independent=flag).pvalue < 0.05 for flag in (False, True))
    assert ours.mean() < 0.7 * classic.mean()


def test_nor_with_gaps_ties_and_uneven_times(rng):
    times = rng.choice(240, 80)
    y = noise(rng, (1000, 240), 0.85)[:, times].round()
    y[rng.random(y.shape) < 0.2] = np.nan
    ours, classic = (
        np.mean(rb.trend(y, times, axis=1, nan_policy="omit", independent=flag).pvalue < 0.05)
        for flag in (False, True)
    )
    assert ours <= 0.07 and classic > 0.2


@pytest.mark.parametrize(("n", "slope", "least"), [(40, 0.0415, 0.62), (200, 0.00355, 0.74)])
def test_a_trend_in_independent_noise_is_still_found(n, slope, least, rng):
    y = slope * np.arange(n) + rng.standard_normal((3000, n))
    ours, classic = rb.trend(y, axis=1), rb.trend(y, axis=1, independent=True)
    assert np.mean(classic.pvalue < 0.05) == pytest.approx(0.8, abs=0.025)
    assert np.mean(ours.pvalue < 0.05) >= least
    assert (ours.slope == classic.slope).all() and (ours.intercept == classic.intercept).all()
    assert (ours.pvalue >= classic.pvalue).all() and (ours.low <= classic.low).all()


@pytest.mark.parametrize("shape", [np.positive, np.sqrt, np.square, lambda t: t // 7])
def test_a_series_that_only_rises(shape):
    assert rb.trend(shape(np.arange(60.0))).pvalue < 0.001


@pytest.mark.parametrize("period", [None, 7])
def test_every_scope_and_path_agrees(period, rng, monkeypatch):
    y = noise(rng, (3, 90), 0.7).round(1)
    y[1, [4, 50]] = np.nan
    options = {"period": period, "nan_policy": "omit"}
    expected = np.transpose([fields(rb.trend(own, **options)) for own in y])
    assert_close(fields(rb.trend(y, axis=1, **options)), expected)
    assert_close(fields(rb.trend(da.from_array(y, (2, 40)), axis=1, **options)), expected)
    keys, x = np.tile(range(3), 90), np.repeat(range(90), 3)
    assert_close(fields(rb.groupby(y.T.ravel(), keys).trend(x, **options)), expected)
    windows = rb.rolling(y.ravel(), 90, min_periods=80).trend(**options)
    assert_close(fields(windows)[:, 89::90], expected)
    monkeypatch.setattr(all_pairs, "LONGEST", 0)
    assert_close(fields(rb.trend(y, axis=1, **options)), expected)


@pytest.mark.parametrize("period", [None, 12])
@pytest.mark.parametrize("repeats", [1, 2])
@pytest.mark.parametrize("longest", [0, 1500])
def test_dated_rows_may_come_in_any_order(period, repeats, longest, rng, monkeypatch):
    monkeypatch.setattr(all_pairs, "LONGEST", longest)
    months = pd.date_range("2001", periods=75, freq="MS").repeat(repeats)
    y = pd.Series(noise(rng, months.shape, 0.7), months)
    expected = fields(rb.trend(y, period=period))
    for other in (y[::-1], y.sample(frac=1, random_state=0)):
        assert_close(fields(rb.trend(other, period=period)), expected)


def test_a_season_does_not_hide_a_trend(rng):
    t = np.arange(120)
    y = 0.01 * t + 10 * np.sin(np.pi * t / 6) + rng.standard_normal((500, 120))
    fit = rb.trend(y, axis=1, period=12)
    assert np.median(fit.slope) == pytest.approx(0.01, abs=5e-4)
    assert np.mean(fit.pvalue < 0.05) > 0.8
    flat = 10 * np.sin(np.pi * t / 6) + noise(rng, (1000, 120), 0.6)
    assert np.mean(rb.trend(flat, axis=1, period=12).pvalue < 0.05) <= 0.07


@pytest.mark.parametrize("longest", [0, 1500])
@pytest.mark.parametrize("times", [pd.date_range("2001", periods=240, freq="MS"), np.arange(240)])
@pytest.mark.parametrize("period", [12, 200])
def test_absent_rows_keep_their_place_in_the_season(period, times, longest, rng, monkeypatch):
    monkeypatch.setattr(all_pairs, "LONGEST", longest)
    y = 10 * np.sin(np.pi * np.arange(240) / 6) + rng.standard_normal(240)
    y[rng.random(240) < 0.3], y[100:150] = np.nan, np.nan
    expected = fields(rb.trend(y, times, period=period, nan_policy="omit"))
    rows = np.flatnonzero(y == y)
    for kept in (rows, rows[::-1]):
        assert_close(fields(rb.trend(y[kept], times[kept], period=period)), expected)


@pytest.mark.parametrize(
    ("times", "period"),
    [
        (pd.bdate_range("2020", periods=61).delete(17), 5),
        (pd.bdate_range("2020", periods=60, freq="C", weekmask="1111110"), 6),
        (np.random.default_rng(0).random(60).cumsum(), 4),
        (np.arange(60) // 12, 12),
    ],
)
def test_rows_count_on_a_timetable_or_off_any_grid(times, period, rng):
    y = rng.standard_normal(60)
    expected = pymannkendall.seasonal_test(y, period).p
    assert_close(rb.trend(y, times, period=period, independent=True).pvalue, expected)


@pytest.mark.parametrize("n", [48, 53, 1600])
def test_the_classic_seasonal_test(n, rng):
    y = rng.standard_normal(n).round(1) + np.arange(n) % 12
    y[[5, 30]] = np.nan
    fit = rb.trend(y, period=12, independent=True, nan_policy="omit")
    expected = pymannkendall.seasonal_test(y, 12)
    assert_close([12 * fit.slope, fit.pvalue], [expected.slope, expected.p])


@pytest.mark.parametrize("options", [{"period": 0}, {"period": 1.5}, {"independent": "no"}])
def test_bad_options(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        rb.trend([1, 2, 3], **options)


def test_a_period_that_leaves_no_pairs():
    with pytest.warns(rb.SmallSampleWarning):
        assert np.isnan(rb.trend([1, 2, 3], period=2**62).slope)


def test_real_series(reference_data):
    for path in (reference_data / "nab").glob("*.csv"):
        y = pd.read_csv(path, index_col=0, parse_dates=True).value
        fit, classic = rb.trend(y), rb.trend(y, independent=True)
        assert fit.low <= classic.low <= fit.slope <= classic.high <= fit.high
        assert_close(fields(rb.trend(y[::-1])), fields(fit))
        if path.name.startswith("machine"):  # It wanders for days at a time.
            assert classic.pvalue < 1e-6 and fit.pvalue > 0.05
