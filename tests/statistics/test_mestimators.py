import dataclasses

import numpy as np
import pytest
from oracles import assert_close, contaminated, location, mad
from statsmodels.robust import norms

import robustly as rb

losses = pytest.mark.parametrize(
    "loss, norm",
    [
        (rb.Huber(1.1), norms.HuberT(1.1)),
        (rb.Biweight(4), norms.TukeyBiweight(4)),
        (rb.Hampel(1.5, 3, 7), norms.Hampel(1.5, 3, 7)),
    ],
)


@losses
def test_losses_are_statsmodels(loss, norm):
    r = np.arange(-40, 41) / 4
    assert_close(
        [loss.rho(r), loss.psi(r), loss.weight(r)], [norm.rho(r), norm.psi(r), norm.weights(r)]
    )
    assert loss.weight(np.inf) == 0 and np.isnan(loss.psi(np.nan))
    with pytest.raises(dataclasses.FrozenInstanceError):
        loss.k = 1


@losses
@pytest.mark.parametrize("n", [50, 270_000])
def test_fit_location(loss, norm, n, rng):
    x = contaminated(rng, n)
    fit, center = rb.fit_location(x, loss), location(norm, x)
    r = (x - center) / mad(x)
    stderr = mad(x) * np.linalg.norm(norm.psi(r)) / norm.psi_deriv(r).sum()
    assert_close([fit.location, fit.scale, fit.stderr], [center, mad(x), stderr])
    assert_close(fit.weights, norm.weights(r))
    assert fit.converged and 0 < fit.iterations < 10


def test_a_given_scale(rng):
    x = contaminated(rng, (30, 4))
    scales = np.array([0.5, 1, 2, 4])
    centers = rb.huber_location(x, scale=scales, axis=0)
    assert_close(norms.HuberT().psi((x - centers) / scales).sum(axis=0), np.zeros(4))


def test_one_slow_slice_warns_once_and_fails_no_other(rng):
    x = np.c_[contaminated(rng, (40, 3)), np.arange(40)]
    with pytest.warns(rb.ConvergenceWarning) as caught:
        fit = rb.fit_location(x, rb.Biweight(), max_iter=1, axis=0)
    assert len(caught) == 1 and fit.converged.tolist() == [False, False, False, True]
    assert np.isfinite(fit.location).all()


def test_convergence_at_a_large_offset(rng):
    x = 1e15 + rng.integers(0, 9, 101)
    assert rb.fit_location(x).converged


def test_bad_losses():
    with pytest.raises(ValueError, match="a <= b < c"):
        rb.Hampel(3, 2, 8)
    with pytest.raises(TypeError, match="loss must"):
        rb.fit_location([1, 2], "huber")
