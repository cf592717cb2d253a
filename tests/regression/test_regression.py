import numpy as np
import pandas as pd
import pytest
import scipy.stats
import statsmodels.api as sm
from oracles import assert_close, awkward_orders, contaminated
from statsmodels.robust import norms
from threaded import planned_for

import robustly as rb
from robustly._regression import s_search
from robustly._regression.design import GLANCE
from robustly._regression.s_search import SEARCH_ROWS

methods = pytest.mark.parametrize("method", ["mm", "huber"])


def model(rng, n=120, p=3):
    X = rng.standard_normal((n, p))
    return X, X @ np.arange(1, p + 1) + contaminated(rng, n)


def numbers(fit):
    return np.r_[fit.intercept, fit.coef, fit.scale, fit.intercept_stderr, fit.stderr]


@pytest.mark.parametrize("n", [30, GLANCE, 9001])
@pytest.mark.parametrize("intercept", [True, False])
def test_huber_is_statsmodels(n, intercept, rng):
    X, y = model(rng, n)
    X[0] *= 1 if n == 30 else 5000
    ours = rb.regress(X, y, method="huber", loss=rb.Huber(1.2), intercept=intercept)
    rlm = sm.RLM(y, sm.add_constant(X) if intercept else X, norms.HuberT(1.2))
    theirs, none = rlm.fit(tol=1e-12, maxiter=999, conv="coefs"), [0] * (not intercept)
    assert_close(numbers(ours)[:5], np.r_[none, theirs.params, theirs.scale], 1e-6)
    assert_close([ours.weights, ours.residuals], [theirs.weights, theirs.resid], 1e-5)


@pytest.mark.parametrize("n", [100, 2 * SEARCH_ROWS, 2 * SEARCH_ROWS + 1, 10 * SEARCH_ROWS + 1])
@pytest.mark.parametrize("far", [8, 1e12, 1e200])
def test_mm_resists_leverage_points(n, far, rng):
    X, y = model(rng, n)
    bad = n * 3 // 10
    X[:bad], y[:bad] = X[:bad] + far, -far
    fit = rb.regress(X, y, rng=0)
    assert fit.converged and fit.weights[:bad].max() == 0
    assert_close(fit.coef, [1, 2, 3], 4 / n**0.5)
    psi = norms.TukeyBiweight().psi(fit.residuals[bad:] / fit.scale)
    assert_close(psi @ sm.add_constant(X[bad:]) / n, np.zeros(4))


@methods
def test_units_and_offsets_change_nothing(method, rng):
    X, y = model(rng)
    units, plain = np.array([1e9, 1e-120, 1]), rb.regress(X, y, method=method, rng=0)
    moved = rb.regress(X * units + [0, 0, 1e7], y * 1e30, method=method, rng=0)
    assert_close(
        [moved.coef * units / 1e30, moved.stderr * units / 1e30], [plain.coef, plain.stderr], 1e-6
    )
    assert_close(moved.weights, plain.weights, 1e-6)


@methods
@pytest.mark.parametrize("wild", [0, 1e300])
def test_a_perfect_fit(method, wild, rng):
    X = rng.standard_normal((50, 2))
    y = X @ [0.1, 7] + 3
    y[:3] += wild
    with pytest.warns(rb.ExactFitWarning):
        fit = rb.regress(X, y, method=method, rng=0)
        flat = rb.regress(X, np.full(50, 4), method=method)
    assert fit.converged and fit.scale == 0
    assert_close(numbers(fit), [3, 0.1, 7, 0, 0, 0, 0], 1e-10)
    assert fit.weights.tolist() == [not wild] * 3 + [1] * 47
    assert_close(numbers(flat), [4] + [0] * 6)


@methods
def test_whole_weights_are_repeats(method, rng):
    (X, y), weights = model(rng), rng.integers(0, 4, 120)
    repeated = rb.regress(X.repeat(weights, 0), y.repeat(weights), method=method, rng=0)
    y[weights == 0] = np.nan
    weighted = rb.regress(X, y, method=method, sample_weight=weights, rng=0)
    assert_close(numbers(weighted), numbers(repeated), 1e-6)


@methods
def test_rare_categories(method, rng):
    X, y = model(rng, 20_000)
    rare = np.zeros((20_000, 1))
    rare[[5, 6, 7]] = 1
    fit = rb.regress(np.c_[X, rare], y + 50 * rare[:, 0], method=method, rng=0)
    assert fit.converged and abs(fit.coef[-1] - 50) < 3


@methods
def test_frames_missing_rows_and_threads(method, rng):
    X, y = model(rng, 9000)
    frame, response = (
        pd.DataFrame(X, np.arange(9000) * 2, list("abc")),
        pd.Series(y, np.arange(9000) * 2),
    )
    frame.iloc[0, 1] = np.nan
    fit = rb.regress(frame, response, method=method, nan_policy="omit", rng=0)
    with rb.threads(1):
        assert_close(numbers(fit), numbers(rb.regress(X[1:], y[1:], method=method, rng=0)), 0)
    assert list(fit.coef.index) == list("abc") and np.isnan(fit.weights.iloc[0])
    pd.testing.assert_series_equal(fit.predict(frame[list("cab")]), response - fit.residuals)
    with pytest.raises(ValueError, match="columns"):
        fit.predict(frame[["a", "b"]])


def test_errors_name_their_cause(rng):
    X, y = model(rng)
    for design, response, options, message in [
        (
            pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "c": X[:, 0] - 3 * X[:, 1]}),
            y,
            {},
            "collinear.*'c'",
        ),
        (np.c_[X, np.ones(120)], y, {}, "column 3 is constant"),
        (X[:4], y[:4], {}, "too few rows"),
        (X, y[1:], {}, "y must have shape"),
        (X, np.r_[y[1:], np.nan], {}, "row 119 is NaN.*omit"),
        (np.where(X > 2, np.inf, X), y, {"nan_policy": "omit"}, "X must be finite"),
        (X, y, {"method": "huber", "loss": rb.Biweight()}, "redescends"),
        (X, y, {"sample_weight": -y}, "sample_weight"),
    ]:
        with pytest.raises(ValueError, match=message):
            rb.regress(design, response, **options)
    with pytest.warns(rb.ConvergenceWarning):
        assert not rb.regress(X, y, max_iter=1).converged


@pytest.mark.filterwarnings("ignore:invalid value encountered in sqrt")  # In SciPy's interval.
@pytest.mark.parametrize("n", [2, 9, 128, 129, 700])
def test_theil_sen_is_scipys(n, rng):
    for x in awkward_orders(rng, n).values():
        for y in (
            contaminated(rng, n),
            0.1 * x + 3,
            rng.integers(0, 2, n),
            (x + rng.random(n)).round(),
        ):
            if np.ptp(x):
                assert_close(rb.theil_sen(x, y), scipy.stats.theilslopes(y, x)[:2], 1e-13)


def test_theil_sen_on_awkward_input():
    assert rb.theil_sen(np.arange(5, dtype="u1"), np.array([9, 7, 5, 3, 1], "u1")) == (-2, 9)
    x = np.arange(1001.0)
    assert rb.theil_sen(x, np.where(x % 9 == 0, np.inf, 2 * x)).slope == 2
    assert rb.theil_sen(x, np.where(x > 100, np.inf, -np.inf)).slope == 0
    assert np.isnan(rb.theil_sen([0, 1, 2], [0, np.nan, 4]).slope)
    assert rb.theil_sen([0, 1, 2], [0, np.nan, 4], nan_policy="omit").slope == 2
    with pytest.warns(rb.SmallSampleWarning):
        assert np.isnan(rb.theil_sen([1, 1], [2, 3]).slope)


def test_float32_data_gives_float32_results(rng):
    X = rng.standard_normal((50, 2)).astype(np.float32)
    fit, spread = rb.regress(X[:, 0], X[:, 1], rng=0), rb.mcd(X, rng=0)
    for result in fit.coef, fit.scale, fit.predict(X[:, 0]), spread.location, spread.covariance:
        assert result.dtype == np.float32
    assert fit.coef == pytest.approx(rb.regress(*X.astype(float).T, rng=0).coef, rel=1e-6)


def test_mm_is_lmrobs_on_data_of_our_own():
    """The figures are those of lmrob in robustbase 0.99.7."""
    i = np.arange(1, 41)
    X = np.c_[i * 37 % 101 / 10, i * i % 17]
    y = 1 + X @ [2, -1] + np.sin(i * i) * np.where(i % 9, 1, 21)
    theirs = [1.19161881, 1.9311374, -1.00006296, 0.77539978, 0.36400366, 0.05186981, 0.02327355]
    ours = numbers(rb.regress(X, y, rng=0))
    np.testing.assert_allclose(ours[:4], theirs[:4], 1e-4)
    np.testing.assert_allclose(ours[4:], theirs[4:], 0.25)  # Its errors ignore leverage.


@pytest.mark.parametrize("weighted", [False, True])
def test_threads_that_share_the_rows_find_the_same_fit(weighted, rng, monkeypatch):
    X = rng.standard_normal((s_search.MANY_ROWS + 5, 3))
    y = X.sum(axis=1) + rng.standard_t(2, len(X)) * np.exp(X[:, 0] / 2)
    weights = rng.random(len(X)) if weighted else None

    def fitted(threads):
        with planned_for(threads):
            fit = rb.regress(X, y, sample_weight=weights, rng=0)
        return np.r_[fit.coef, fit.scale, fit.stderr]

    shared = fitted(16)
    np.testing.assert_array_equal(shared, fitted(1))
    monkeypatch.setattr(s_search, "MANY_ROWS", len(X) + 1)
    np.testing.assert_allclose(shared, fitted(1), 1e-11)
