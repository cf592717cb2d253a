"""Regression's intervals where some rows are noisier than others."""

import numpy as np
import pytest
import statsmodels.api as sm

import robustly as rb

methods = pytest.mark.parametrize("method", ["mm", "huber"])


def last_intervals(draw, method, trials=150):
    """The share that hold the truth, which is 0, and their mean width."""
    fits = (rb.regress(*draw(np.random.default_rng(seed)), method=method) for seed in range(trials))
    low, high = np.transpose([fit.conf_int()[-1] for fit in fits])
    return np.mean((low <= 0) & (high >= 0)), np.mean(high - low)


def group(count, noise):
    x = 1.0 * (np.arange(200) < count)
    return lambda rng: (x, rng.normal(0, np.where(x, noise, 1)))


@methods
@pytest.mark.parametrize("count", [5, 10, 30])
def test_a_noisy_group(method, count):
    assert last_intervals(group(count, 5), method)[0] > 0.87


@methods
def test_equal_noise_costs_little_width(method):
    held, width = last_intervals(group(30, 1), method)
    least_squares = 2 * 1.972 * (1 / 30 + 1 / 170) ** 0.5
    assert 0.91 < held < 0.99 and width < 1.1 * least_squares


@methods
@pytest.mark.parametrize("noise", [abs, np.exp])
def test_noise_that_grows_with_a_predictor(method, noise):
    def draw(rng):
        x = rng.normal(size=200)
        return x, rng.normal(0, noise(x))

    assert last_intervals(draw, method)[0] > 0.9


@methods
@pytest.mark.parametrize("shift", [15, 1e6])
def test_outliers_do_not_pass_for_noise(method, shift, rng):
    X = np.c_[rng.normal(size=600), np.arange(600) < 60]
    y = rng.normal(size=600)
    clean = rb.regress(X, y, method=method)
    y[::10] += shift
    assert (rb.regress(X, y, method=method).stderr < 1.5 * clean.stderr).all()


@methods
def test_a_noisy_level_widens_no_other(method, rng):
    level = np.arange(400) % 4
    X, errors = 1.0 * (level[:, None] == [1, 2, 3]), rng.normal(size=400)
    even = rb.regress(X, errors, method=method)
    uneven = rb.regress(X, errors * np.where(level == 3, 8, 1), method=method)
    ratios = uneven.stderr / even.stderr
    assert ratios[:2] == pytest.approx(1, abs=0.15) and ratios[2] > 4


def test_freedom_follows_the_rows_that_a_coefficient_rests_on(rng):
    X = np.c_[rng.uniform(size=500), np.arange(500) < 6]
    many, few = rb.regress(X, rng.normal(0, 1 + 4 * X[:, 1]), method="huber").degrees_of_freedom
    assert many > 100 and 2 <= few < 8


def test_hubers_errors_are_statsmodels_for_many_rows_of_equal_noise(rng):
    X, y = rng.normal(size=(20_000, 2)), rng.standard_t(3, 20_000)
    theirs = sm.RLM(y, sm.add_constant(X)).fit()
    assert rb.regress(X, y, method="huber").stderr == pytest.approx(theirs.bse[1:], 0.02)
