import itertools

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from oracles import assert_close

import robustly as rb
from robustly._covariance.mcd_search import SEARCH_ROWS


def log_det(rows):
    return np.linalg.slogdet(np.atleast_2d(np.cov(rows.T)))[1]


@pytest.mark.parametrize("p", [1, 2, 3])
def test_the_subset_is_the_best_of_all(p, rng):
    X = rng.standard_t(2, (13, p))
    best = min(log_det(X[list(rows)]) for rows in itertools.combinations(range(13), (14 + p) // 2))
    assert_close(log_det(X[rb.mcd(X, rng=0).support]), best)


@pytest.mark.parametrize("n", [2 * SEARCH_ROWS, 2 * SEARCH_ROWS + 1, 10 * SEARCH_ROWS + 1])
@pytest.mark.parametrize("far", [9, 1e13, 1e200])
def test_a_far_cluster_is_flagged(n, far, rng):
    X = rng.standard_normal((n, 4))
    X[: n // 3] += far
    fit = rb.mcd(X, rng=0)
    assert fit.mask[: n // 3].all() and fit.support.sum() == (n + 5) // 2
    gaps = X[n // 3 :] - fit.location
    assert_close(fit.distances[n // 3 :], (gaps @ np.linalg.inv(fit.covariance) * gaps).sum(axis=1))
    assert_close(fit.cutoff, scipy.stats.chi2.ppf(0.975, 4), 1e-12)
    with rb.threads(1):
        assert_close(rb.mcd(X, rng=0).covariance, fit.covariance, 0)


@pytest.mark.parametrize("fraction", [None, 0.75, 1])
def test_consistency_on_normal_data(fraction, rng):
    fit = rb.mcd(rng.standard_normal((40_000, 3)), support_fraction=fraction, rng=0)
    assert_close(fit.covariance, np.eye(3), 0.025)
    assert fit.support.sum() == {None: 20_002, 0.75: 30_000, 1: 40_000}[fraction]


def test_affine_maps_change_no_distance(rng):
    X, mixing = rng.standard_t(3, (60, 3)), [[1e9, 1, 0], [1e9, 1.0001, 0], [0, 0, 1e-30]]
    assert_close(
        rb.mcd(X @ mixing + [5e9, 0, 0], rng=0).distances, rb.mcd(X, rng=0).distances, 1e-6
    )


@pytest.mark.parametrize("on_plane", [70, 100])
@pytest.mark.parametrize("p", [1, 3])
def test_an_exact_fit_is_reported(on_plane, p, rng):
    X = rng.standard_normal((100, p))
    X[:on_plane, -1] = 0.3 * X[:on_plane, :-1].sum(axis=1) + 0.1
    with pytest.warns(rb.ExactFitWarning, match=f"{on_plane} of 100 rows"):
        fit = rb.mcd(X, rng=0)
    assert fit.exact_fit and np.isinf(fit.distances).tolist() == [i >= on_plane for i in range(100)]
    assert_close(fit.location, X[:on_plane].mean(axis=0))


def test_frames_and_bad_input(rng):
    frame = pd.DataFrame(rng.standard_normal((40, 2)), columns=["a", "b"])
    frame.iloc[3, 1] = np.nan
    fit = rb.mcd(frame, nan_policy="omit", rng=0)
    assert fit.covariance.loc["a", "b"] == rb.mcd(frame.dropna().to_numpy(), rng=0).covariance[0, 1]
    assert np.isnan(fit.distances[3]) and not fit.mask[3]
    for X, options, message in [
        (frame, {}, "row 3, column 'b' is NaN"),
        (frame[:3], {}, "too few rows"),
        (frame[4:], {"support_fraction": 0.3}, "support_fraction"),
    ]:
        with pytest.raises(ValueError, match=message):
            rb.mcd(X, **options)


def test_contamination_does_not_inflate_the_variances(rng):
    X = rng.standard_normal((20_000, 3))
    X[:6000] += 50
    assert_close(rb.mcd(X, rng=0).covariance, np.eye(3), 0.1)


@pytest.mark.parametrize("fill", [1e11, 1e20, -1e300])
def test_fill_values_are_flagged_or_refused(fill, rng):
    X, chances = rng.standard_normal((1000, 8)), rng.random((1000, 8))
    assert rb.mcd(np.where(chances < 0.03, fill, X), rng=0).mask[chances.min(axis=1) < 0.03].all()
    if abs(fill) < 1e12:
        assert np.isfinite(rb.mcd(np.where(chances < 0.1, fill, X), rng=0).covariance).all()
    else:
        with pytest.raises(ValueError, match="fill values"):
            rb.mcd(np.where(chances < 0.1, fill, X), rng=0)
