import itertools
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import assert_close
from scipy import signal

import robustly as rb
from robustly._models import shifts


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
    assert {15, 61, 71} <= set(positions) and not {10, 11} & set(positions) and len(positions) < 20


@pytest.mark.parametrize("length", [3, 4, 5])
def test_a_burst_is_a_level_only_from_min_size(length, rng):
    for x in rng.standard_normal((20, 200)):
        x[30 : 30 + length] += 50
        assert rb.changepoints(x).positions.tolist() == [30, 35] * (length == 5)
