import itertools
import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import pyplot
from oracles import assert_close
from scipy import signal

import robustly as rb
from robustly._changepoints import shifts


def spiky(rng, n):
    return rng.standard_normal(n) + (rng.random(n) < 0.05) * rng.uniform(5, 30, n)


NOISES = {
    "normal": lambda rng, n: rng.standard_normal(n),
    "cauchy": lambda rng, n: rng.standard_cauchy(n),
    "spiky": spiky,
    "tied": lambda rng, n: rng.poisson(0.5, n),
    "correlated": lambda rng, n: signal.lfilter([1], [1, -0.3], rng.standard_normal(n)),
}


@given(st.integers(8, 60), st.integers(1, 4), st.floats(0.01, 20))
def test_the_partition_is_the_cheapest(n, least, penalty):
    y = np.random.default_rng(n).standard_normal(n).cumsum().round(n % 3)

    def cost(start, stop):
        return penalty + np.var(y[start:stop]) * (stop - start)

    best = [0] + [np.inf] * n
    for stop in range(least, n + 1):
        best[stop] = min(best[start] + cost(start, stop) for start in range(stop - least + 1))
    edges = shifts._cut(y, least, penalty)
    assert np.diff(edges).min() >= least
    assert_close(sum(itertools.starmap(cost, itertools.pairwise(edges))), best[n])


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("n", [15, 100, 2000])
def test_noise_is_seldom_reported(noise, n, rng):
    reports = [len(rb.changepoints(NOISES[noise](rng, n)).positions) > 0 for _ in range(200)]
    assert sum(reports) <= 5


def test_steps_are_found(rng):
    step = 3 * (np.arange(40) >= 17)
    found = [rb.changepoints(spiky(rng, 40) + step).positions for _ in range(200)]
    assert np.mean([len(own) == 1 and abs(own[0] - 17) <= 2 for own in found]) > 0.85
    for n, at in ((10, 5), (14, 6), (19, 14)):
        short = rng.standard_normal(n) + 40 * (np.arange(n) >= at)
        assert rb.changepoints(short).positions.tolist() == [at]
    lengths = rng.integers(8, 60, 100)
    x = np.repeat(12 * rng.choice([-1, 1], 100).cumsum(), lengths) + rng.standard_normal(
        lengths.sum()
    )
    assert set(lengths.cumsum()[:-1]) <= set(rb.changepoints(x).positions)


@pytest.mark.parametrize("scale", [1e-300, 1, 1e298])
def test_series_without_noise(scale):
    x = scale * np.repeat([1.0, 2, 1e9, 1], 12)
    x[[3, 40]] = np.inf, -np.inf
    found = rb.changepoints(x)
    assert found.positions.tolist() == [12, 24, 36]
    assert_close(found.levels / scale, [1, 2, 1e9, 1])
    assert not len(rb.changepoints(np.full(50, scale)).positions)


def test_labels_gaps_and_durations(rng):
    days = pd.date_range("2020", periods=40)
    x = pd.Series(np.repeat([10.0, 30], 20) + rng.random(40), days, name="latency")
    x.iloc[[2, 20]] = np.nan
    found = rb.changepoints(x)
    assert list(found.positions) == [21] and list(found.labels) == [days[21]]
    assert_close(found.levels, [x[:20].median(), x[20:].median()])
    assert found.plot().get_ylabel() == "latency"
    waits = rb.changepoints(pd.to_timedelta(x, "s"))
    assert_close(waits.levels / np.timedelta64(1, "s"), found.levels)
    assert len(rb.changepoints([]).levels) == 0 and rb.changepoints([1, 2, 9]).levels == [2]
    with pytest.raises(ValueError, match="one series"):
        rb.changepoints(np.ones((9, 2)))


def test_tigerbeetle(reference_data):
    x = json.loads((reference_data / "benchmarks" / "tigerbeetle.json").read_text())
    positions = rb.changepoints(x).positions
    assert {15, 61, 71, 95, 131, 192, 260} <= set(positions)
    assert not {10, 11} & set(positions) and len(positions) < 20


@pytest.mark.parametrize("length", [3, 4, 5])
def test_a_burst_is_a_level_only_from_min_size(length, rng):
    for x in rng.standard_normal((20, 200)):
        x[30 : 30 + length] += 50
        assert rb.changepoints(x).positions.tolist() == [30, 35] * (length == 5)


def remembering(shocks, r):
    return signal.lfilter([1], [1, -r], shocks)[100:]


UNSTEADY = {
    "grows": lambda rng, n: rng.standard_normal(n) * np.repeat([1, 20], n // 2),
    "falls": lambda rng, n: rng.standard_normal(n) * np.repeat([5, 1], n // 2),
    "AR(0.7)": lambda rng, n: remembering(rng.standard_normal(n + 100), 0.7),
    "AR(0.9)": lambda rng, n: remembering(rng.standard_normal(n + 100), 0.9),
    "heavy AR(0.5)": lambda rng, n: remembering(rng.standard_t(2, n + 100), 0.5),
}


@pytest.mark.parametrize("noise", UNSTEADY)
@pytest.mark.parametrize(("n", "trials"), [(60, 200), (1000, 75)])
def test_a_new_scale_or_a_memory_is_not_a_shift(noise, n, trials, rng):
    reports = [len(rb.changepoints(UNSTEADY[noise](rng, n)).positions) > 0 for _ in range(trials)]
    assert np.mean(reports) <= 0.04


@pytest.mark.parametrize(
    ("noise", "n", "step"),
    [(NOISES["normal"], 100, 2), (UNSTEADY["falls"], 100, 10), (UNSTEADY["AR(0.9)"], 300, 9)],
)
def test_a_step_is_found_in_such_noise(noise, n, step, rng):
    found = [
        rb.changepoints(noise(rng, n) + np.repeat([0, step], n // 2)).positions for _ in range(100)
    ]
    assert np.mean([len(own) == 1 and abs(own[0] - n // 2) <= 5 for own in found]) >= 0.9


def test_nor_is_a_wander_under_quick_noise(rng):
    series = 0.44 * signal.lfilter([1], [1, -0.9], rng.standard_normal((50, 1000)))
    series += rng.standard_normal(series.shape)
    assert sum(len(rb.changepoints(x).positions) > 0 for x in series) <= 5


def test_a_shift_that_takes_some_rows(rng):
    x = remembering(rng.standard_normal(4100), 0.95) + np.interp(range(4000), [1950, 2050], [0, 15])
    assert any(abs(rb.changepoints(x).positions - 2000) < 50)


def test_a_drift_is_a_staircase(rng):
    levels = rb.changepoints(0.05 * np.arange(200) + rng.standard_normal(200)).levels
    assert len(levels) > 2 and (np.diff(levels) > 0).all()


DAYS = pd.date_range("2020", periods=40)


@pytest.mark.parametrize(
    "index", [DAYS, DAYS.tz_localize("Asia/Tokyo"), DAYS.to_period(), DAYS - DAYS[0], DAYS.date]
)
def test_dated_rows_may_come_in_any_order(index, rng):
    x = pd.Series(np.repeat([10.0, 20], 20) + rng.random(40), index)
    for other in (x[::-1], x.sample(frac=1, random_state=0)):
        found = rb.changepoints(other)
        assert list(found.labels) == list(other.index[found.positions]) == [index[20]]
        assert_close(found.levels, [x[:20].median(), x[20:].median()])
        first, second = found.plot().collections[0].get_segments()
        assert first[0, 0] < first[1, 0] == second[0, 0] < second[1, 0]
        assert rb.trend(other).pvalue == rb.trend(x).pvalue
        pyplot.close()


def test_other_indexes_and_missing_dates(rng):
    x = np.repeat([10.0, 20], 20) + rng.random(40)
    nested, mixed = pd.MultiIndex.from_arrays([DAYS[::-1], range(40)]), [*DAYS.date[:0:-1], "all"]
    for index in (rng.permutation(40), nested, mixed):
        assert rb.changepoints(pd.Series(x, index)).positions.tolist() == [20]
    undated = pd.Series(x, DAYS.where(DAYS[20] != DAYS))
    assert rb.changepoints(undated).positions.tolist() == [21]
    cube = xr.DataArray(x, {"time": DAYS})[::-1]
    assert list(rb.changepoints(cube).labels) == [DAYS[20]]


def test_real_series(reference_data):
    for path in (reference_data / "nab").glob("*.csv"):
        x = pd.read_csv(path, index_col=0, parse_dates=True).value
        found = rb.changepoints(x)
        assert len(found.positions) < 10 and found.labels.is_monotonic_increasing
        assert_close(rb.changepoints(x[::-1]).levels, found.levels)
        if path.name.startswith("machine"):  # Its failure, in February 2014.
            assert found.levels.min() < 40 and "2014-02-07" in found.labels.strftime("%F")


def test_steps_too_large_to_measure():
    x = np.tile([1e308, -1e308, 1e308, np.inf], 10)
    assert not len(rb.changepoints(x).positions)
