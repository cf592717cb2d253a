import pickle
import re
from pathlib import Path

import dask.array as da
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from statsmodels.tsa.seasonal import MSTL, STL

import robustly as rb


def signal(n, period=24, amplitude=10):
    return amplitude * np.sin(2 * np.pi * np.arange(n) / period) + 0.02 * np.arange(n)


@pytest.fixture
def hourly(rng):
    times = pd.date_range("2026-03-20", periods=480, freq="h", tz="Europe/Berlin", name="t")
    return pd.Series(signal(480) + rng.normal(size=480), times, name="load")


@pytest.mark.parametrize("robust", [True, False])
@pytest.mark.parametrize(
    ("n", "period", "seasonal", "trend"),
    [
        (500, 24, 7, 47),
        (100, 7, 13, 21),
        (50, 12, 35, 101),
        (301, 2, 5, 7),
        (700, 50, 9, None),
        (9000, 4, 7, 9),
    ],
)
def test_the_published_fit_is_statsmodels(n, period, seasonal, trend, robust, rng):
    x, options = (
        signal(n, period) + rng.standard_t(3, n),
        {"seasonal": seasonal, "trend": trend, "robust": robust},
    )
    ours, theirs = rb.decompose(x, period, **options), STL(x, period, **options).fit()
    assert_allclose(
        [ours.trend, ours.seasonal, ours.residual],
        [theirs.trend, theirs.seasonal, theirs.resid],
        atol=1e-6,
    )


def test_several_periods(rng):
    short, long = signal(1500, 12) - signal(1500, 12, 0), 6.0 * (np.arange(1500) % 60 > 35)
    x = short + long + rng.normal(size=1500)
    ours = rb.decompose(x, (60, 12), seasonal=(15, 11))
    theirs = MSTL(x, periods=(12, 60), stl_kwargs={"robust": True}).fit()
    assert_allclose(ours.seasonals[::-1], theirs.seasonal.T, atol=1e-6)
    x[777] += 1000
    own = rb.decompose(x, [60, 12])
    assert own.periods == (60, 12)
    assert_allclose(sum(own.seasonals), own.seasonal, atol=1e-12)
    assert_allclose(own.trend + own.seasonal + own.residual, x, atol=1e-10)
    assert rb.std(own.seasonal - short - long) < 0.6 and own.residual[777] > 995


@pytest.mark.parametrize(("cycles", "period"), [(4, 24), (9, 7), (40, 24), (12, 288)])
@pytest.mark.parametrize("size", [1000, -1e300, np.inf])
def test_a_spike_stays_in_the_residual(cycles, period, size, rng):
    n = cycles * period
    places = np.array([0, n // 2, n - period // 2, n - 1])
    x = signal(n, period, 100) + rng.normal(size=(4, n))
    x[range(4), places] += size
    found = rb.decompose(x, period, axis=1)
    assert found.outliers().mask[range(4), places].all()
    assert_allclose(found.residual[range(4), places], size, 0.01)
    found.residual[range(4), places] = 0
    assert abs(found.residual).max() < 6


def test_data_without_noise_or_with_few_levels(rng):
    x = signal(480)
    x[-3] += 5
    exact = rb.decompose(x, 24)
    assert_allclose(exact.residual, 5 * (np.arange(480) == 477), atol=1e-5)
    assert np.flatnonzero(exact.outliers().mask).tolist() == [477]
    counts = rng.poisson(0.05, 1000)
    assert_array_equal(rb.decompose(counts, 24).outliers().mask, counts > 0)
    masking = np.where(np.arange(48) == 20, 1e15, np.arange(48) % 4 + 10.0 * (np.arange(48) == 47))
    assert np.flatnonzero(rb.decompose(masking, 4).outliers().mask).tolist() == [20, 47]
    flat = rb.decompose([0.1] * 50, 5)
    assert set(flat.trend) == {0.1} and set(flat.residual) == {0} and not flat.outliers().mask.any()


def test_a_season_may_grow(rng):
    season = np.linspace(10, 50, 144) * np.sin(np.arange(144) * np.pi / 6)
    assert abs(rb.decompose(season + rng.normal(size=144), 12).seasonal - season).max() < 3


@pytest.mark.parametrize("options", [{}, {"seasonal": 11}, {"robust": False}])
@pytest.mark.parametrize(
    "missing", [np.s_[::3], np.s_[300:600], np.s_[:60], np.s_[-60:], np.s_[5::24]]
)
def test_trend_and_season_run_through_gaps(missing, options, rng):
    x = signal(1000) + rng.normal(0, 0.3, 1000)
    x[missing] = np.nan
    found = rb.decompose(x, 24, **options)
    assert_array_equal(np.isnan(found.residual), np.isnan(x))
    assert abs(found.trend + found.seasonal - signal(1000)).max() < 2


@pytest.mark.parametrize(("cycles", "missing"), [(5, 0), (10, 0.5), (50, 0)])
def test_the_rate_of_false_alarms(cycles, missing, rng):
    x = signal(24 * cycles) + rng.normal(size=(2000 // cycles, 24 * cycles))
    x[rng.random(x.shape) < missing] = np.nan
    found = rb.decompose(x, 24, axis=1)
    assert found.outliers().mask[x == x].mean() < 0.008
    assert 0.005 < found.outliers(false_alarm_rate=0.01).mask[x == x].mean() < 0.016


@pytest.mark.filterwarnings("ignore::robustly.SmallSampleWarning")
def test_cubes_and_containers(hourly, rng):
    cube = rng.integers(0, 99, (2, 60, 3)).astype(float)
    cube[1, :, 2] = np.nan
    expected = np.apply_along_axis(lambda lane: rb.decompose(lane, 6).residual, 1, cube)
    assert_array_equal(rb.decompose(cube.astype(">f8"), 6, axis=1).residual, expected)
    assert rb.decompose(cube.astype(np.float32), 6, axis=1).trend.dtype == np.float32
    lazy = rb.decompose(da.from_array(cube, (1, 25, 2)), 6, axis=1)
    assert isinstance(lazy.outliers().mask, da.Array)
    assert_array_equal(lazy.residual, expected)
    assert_array_equal(lazy.outliers().scores, rb.decompose(cube, 6, axis=1).outliers().scores)
    dataset = xr.Dataset({"v": (("a", "t", "b"), cube), "w": ("t", cube[0, :, 0])})
    parts = rb.decompose(dataset, 6, axis="t")
    assert_array_equal(parts.residual.w, expected[0, :, 0])
    assert_array_equal(parts.outliers().scores.v, lazy.outliers().scores)
    by_rows = rb.decompose(hourly.to_numpy(), 24)
    frame = rb.decompose(pl.from_pandas(hourly.reset_index()), "1D", times="t")
    assert_array_equal(frame.seasonal["load"], by_rows.seasonal)
    assert_array_equal(frame.outliers().mask["load"], by_rows.outliers().mask)
    waits = rb.decompose((hourly * 1e6).round().to_numpy().astype("m8[us]"), 24)
    assert_allclose(waits.residual / np.timedelta64(1, "s"), by_rows.residual, atol=1e-4)
    assert_array_equal(waits.outliers().mask, by_rows.outliers().mask)


def test_periods_of_time(hourly):
    assert rb.decompose(hourly, ["1D", np.timedelta64(12, "h"), 168]).periods == (24, 12, 168)
    days = hourly[:30].set_axis(pd.date_range(hourly.index[0], periods=30, freq="D"))
    assert rb.decompose(days, "1W").trend.index.equals(days.index)


def test_bad_periods_name_the_remedy(hourly):
    for x, period, options, message in (
        (hourly[:47], 24, {}, "47 rows, fewer than two periods of 24; give a longer"),
        (hourly.drop(hourly.index[9]), "1D", {}, "not evenly spaced; make them so with resample"),
        (hourly, "90min", {}, "1.5 rows, and must be a whole number of them; resample"),
        (hourly, 365.25, {}, "whole number of rows; got 365.25: round it"),
        (hourly, 1, {}, "at least 2"),
        (hourly, [], {}, "one or more"),
        (hourly, ["1D", 24], {}, "different lengths"),
        (hourly, "1YS", {}, "or a number of rows"),
        (hourly.to_numpy(), "1D", {}, "needs times"),
        (hourly, 24, {"seasonal": 8}, "seasonal must be an odd number"),
        (hourly, 24, {"trend": [9, 9]}, "one for each period"),
    ):
        with pytest.raises(ValueError, match=message):
            rb.decompose(x, period, **options)
    with pytest.raises(TypeError, match="period must be"):
        rb.decompose(hourly.to_numpy(), None)


def test_plots_and_pickles(hourly):
    hourly.iloc[[100, 101]] += 30
    stored = pickle.dumps(rb.decompose(hourly, "1D"))
    assert b"robustly._" not in stored
    parts = pickle.loads(stored)
    found = parts.outliers(6)
    axes = parts.plot(outliers=found)
    assert [ax.get_ylabel() for ax in axes] == ["load", "trend", "seasonal", "residual"]
    assert_array_equal(axes[0].lines[-1].get_ydata(), hourly.iloc[[100, 101]])
    assert_allclose(found.plot().lines[-1].get_ydata(), parts.trend + parts.seasonal + found.center)
    axes[0].figure.canvas.draw()
    plt.close("all")


@pytest.fixture
def job():
    """The manual's example on real data, and what it says that this prints."""
    page = (Path(__file__).parents[2] / "docs/pages/time-series.md").read_text(encoding="utf-8")
    return re.search(r"```python\n(.*?)```\s*```text\n(.*?)```", page, re.DOTALL).groups()


def test_from_a_raw_series_to_its_episodes(job, reference_data, monkeypatch, capsys):
    monkeypatch.chdir(reference_data / "nab")
    names = {"rb": rb}
    exec(job[0], names)
    plt.close("all")
    assert names["regular"].isna().any() and names["raw"].timestamp.duplicated().any()
    assert capsys.readouterr().out.split() == job[1].split()


@pytest.mark.parametrize(
    "name", ["speed_7578", "ec2_disk_write_bytes_1ef3de", "machine_temperature_system_failure"]
)
def test_the_same_job_on_other_raw_series(name, job, reference_data, monkeypatch):
    monkeypatch.chdir(reference_data / "nab")
    names = {"rb": rb}
    exec(job[0].replace("ec2_request_latency_system_failure", name), names)
    plt.close("all")
    flagged = names["regular"][names["found"].mask]
    assert 0 < len(flagged) < 0.1 * names["regular"].count() and flagged.all()
    assert names["parts"].seasonal.notna().all()
