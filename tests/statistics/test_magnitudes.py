"""The size of the values, of the weights or of a window never changes what is right."""

import datetime
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from oracles import assert_close, contaminated

import robustly as rb

scales = pytest.mark.parametrize(
    "scale", [1e-300, 1e-200, 1e-131, 1e-128, 1e128, 1e131, 1e200, 1e305]
)


def spreads(x):
    stack, seconds = np.stack([x] * 40, axis=1), np.arange(len(x)).astype("M8[s]")
    stats, online = rb.RunningStats(), rb.RunningStats().update_many(x[:2])
    for value in x[:300]:
        stats.update(value)
    return [
        rb.std(x), rb.std(stack[:200], axis=0)[0], rb.std(np.tile(x, 270_000 // len(x) + 1)),
        rb.std(x, weights=np.arange(len(x)) % 3), rb.groupby(x, np.zeros(len(x))).std()[0],
        rb.summarize(x).std, rb.trimmed_mean_stderr(x, 0.1), rb.sigma_clip(x).std,
        *rb.rolling(x, 4).std()[3:], *rb.rolling(x, "4s", times=seconds).std()[1:], stats.std,
        pickle.loads(pickle.dumps(online)).update_many(x[2:]).std, rb.Standardize().fit(x).scale_,
    ]  # fmt: skip


@scales
@pytest.mark.parametrize("n", [5, 1500])
def test_spreads_scale_with_the_data(scale, n, rng):
    x = np.r_[rng.standard_normal(n - 1), 100]
    assert_close(np.divide(spreads(x * scale), scale), spreads(x), 1e-10)
    assert_close(rb.zscores(x * scale), rb.zscores(x), 1e-12)
    assert_close(rb.rolling(x * scale, 3).zscores(), rb.rolling(x, 3).zscores(), 1e-9)


def test_a_huge_spike_is_clipped(rng):
    z = rng.standard_normal(50).clip(-2, 2)
    assert rb.sigma_clip(np.r_[z, 1e200]).mask.tolist() == [False] * 50 + [True]


@pytest.mark.parametrize("name", ["trimmed_mean", "winsorized_mean", "mean", "std"])
@pytest.mark.parametrize("window", [20, 300])
@pytest.mark.parametrize("size", [1e-300, 1])
def test_a_spike_outside_a_window_moves_nothing(name, window, size, rng):
    x = size * (1 + rng.random(1000))
    clean, spiked = (getattr(rb.rolling(v, window), name)()[:-1] for v in (x, np.r_[x[:-1], 1e300]))
    np.testing.assert_allclose(spiked, clean, 1e-14)


def test_pairs_of_the_least_and_the_greatest_floats():
    for value in (5e-324, 1.7e308):
        assert rb.hodges_lehmann([value] * 3) == value


def test_slopes_of_tiny_values(rng):
    x, y = rng.standard_normal((2, 400))
    assert_close(rb.theil_sen(x, y * 1e-300).slope * 1e300, rb.theil_sen(x, y).slope, 1e-12)


@pytest.mark.parametrize("dtype", ["f2", "f4"])
def test_narrow_weights(dtype):
    assert rb.mean([1, 2, 6], weights=np.ones(3, dtype)) == 3
    with pytest.raises(ValueError, match="weights must be finite"):
        rb.mean([1, 2, 6], weights=np.array([1, np.inf, 1], dtype))


@pytest.mark.parametrize("factor", [5e-324, 1e-300, 2.0**62, 1e300, 2.0**1021])
@pytest.mark.parametrize("n", [4, 270_000])
def test_the_size_of_weights_never_matters(factor, n, rng):
    x, weights = contaminated(rng, n), rng.integers(1, 4, n)

    def results(w):
        return [rb.mean(x, weights=w), rb.var(x, ddof=0, weights=w), *rb.median_mad(x, weights=w)]

    assert_close(results(weights * factor), results(weights), 1e-12)


@pytest.mark.parametrize(
    "method",
    [
        "linear",
        "hazen",
        "weibull",
        "median_unbiased",
        "midpoint",
        "lower",
        "higher",
        "nearest",
        "closest_observation",
        "interpolated_inverted_cdf",
    ],
)
@pytest.mark.parametrize("repeats", [2**47, 2**52, 2**62])
def test_more_repeats_than_float64_counts(method, repeats):
    q = [0, 0.1, 0.25, 0.5, 0.75, 0.9, 1]
    theirs = np.quantile(np.repeat([1, 2, 3, 4], 64), q, method=method)
    assert_close(rb.quantile([1, 2, 3, 4], q, method=method, weights=[repeats] * 4), theirs, 0.03)


def test_huge_sample_weights(rng):
    x, y = rng.standard_normal((2, 50))
    fits = [rb.regress(x, y, sample_weight=np.full(50, w), rng=0) for w in (1e12, 1e300)]
    assert_close(fits[1].coef, fits[0].coef, 1e-6)
    assert_close(fits[1].stderr * 1e144 / fits[0].stderr, [1], 1e-5)


@pytest.mark.filterwarnings("ignore::robustly.ExactFitWarning")
def test_a_weight_may_be_missing_where_its_value_is():
    masked, series = np.ma.array([1.0, 2, 3], mask=[0, 1, 0]), pd.Series([1, np.nan, 3])
    assert rb.mean(masked, weights=masked) == 2.5
    assert rb.mean(series, weights=series, nan_policy="omit") == 2.5
    assert np.isnan(rb.mean(series, weights=series))
    assert rb.mean([1, 2, 3], weights=series, where=series > 0) == 2.5
    assert rb.groupby(masked, [0, 0, 0]).mean(weights=masked) == [2.5]
    y = np.ma.masked_equal([1, 2, 3, 0, 5], 0)
    assert_close(rb.regress(np.arange(5), y, sample_weight=y, rng=0).coef, [1])
    with pytest.raises(ValueError, match="not missing"):
        rb.mean([1, 2, 3], weights=masked)


@pytest.mark.parametrize("window", [datetime.timedelta(213503982, 28912), datetime.timedelta.max])
def test_a_long_duration_covers_everything(window):
    times = np.arange(5).astype("M8[s]")
    assert rb.rolling(np.ones(5), window, times=times).count().tolist() == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: rb.zscores(scipy.sparse.eye(3).tocsr()), "sparse.*toarray"),
        (lambda: rb.quantile([1], np.r_[np.zeros(100_000), 50].tolist()), "q must be.*got 50"),
        (lambda: rb.quantile([1], ["a"] * 100_000), "q must be"),
        (lambda: rb.trimmed_mean([1], [0.1] * 100_000), "proportion must"),
        (lambda: rb.var([1], ddof=10**5000), "ddof must"),
        (
            lambda: rb.rolling([1], "1s", min_periods=10**30, times=np.zeros(1, "M8[s]")),
            "min_periods",
        ),
        (lambda: rb.bootstrap([1, 2], n_resamples=10**12), "n_resamples must be at most"),
        (lambda: rb.compare([1, 2], [1, 2], n_resamples=10**12), "n_resamples must be at most"),
        (lambda: rb.SlidingWindow(10**15), "size must be at most"),
    ],
)
def test_messages_are_short_and_name_the_cause(call, message):
    with pytest.raises((TypeError, ValueError), match=message) as caught:
        call()
    assert len(str(caught.value)) < 400
