"""Scores where most values are equal, so that the MAD and the IQR are 0."""

import dask.array as da
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import assert_close, robust_scale, scoring_scale

import robustly as rb


def flat(rng, shape, share=0.12):
    x = np.where(rng.random(shape) < share, rng.integers(-3, 12, shape), 0) + 7.0
    x[rng.random(shape) < 0.005] = 1e9
    return x


@pytest.mark.parametrize("wild", [1000, 2000, 1e9, 1e300, np.inf])
def test_a_wild_value_hides_no_other(wild):
    x = np.array([0.0] * 96 + [1000] * 3 + [wild])
    for found in (rb.outliers(x), rb.outliers(x, false_alarm_rate=1e-3)):
        assert np.flatnonzero(found.mask).tolist() == [96, 97, 98, 99]
    with pytest.warns(RuntimeWarning, match="MAD of 0"):
        assert rb.hampel_filter(x, 51).mask.sum() == 4
    assert rb.groupby(np.r_[x, x], [0] * 100 + [1] * 100).outliers().mask.sum() == 8
    assert rb.blocks(x.reshape(10, 10), 10).outliers().mask.sum() == 4
    assert rb.Standardize("robust").fit(x).transform(x)[96] > 19
    assert rb.Standardize("robust").partial_fit(x).transform(x)[96] > 19


@pytest.mark.parametrize("window", [3, 4, 5, 50, 400])
@pytest.mark.parametrize("wild", [1, 1e9, np.inf])
def test_a_lone_wild_value_hides_none_that_follow(window, wild):
    x = np.array([0.0] * window + [wild, 1000, 0])
    past = rb.rolling(x, window, closed="left")
    assert past.outliers().mask[window:].tolist() == [True, True, False]
    assert past.robust_zscores()[-2] == rb.StreamScorer(window).score(x)[-2] == np.inf
    assert window < 5 or past.outliers(false_alarm_rate=0.01).mask[-2]
    for fit in (rb.Standardize("robust").fit, rb.Standardize("robust").partial_fit):
        assert fit(x[:-2]).transform(x)[-2] == 1000


def test_a_lone_wild_value_hides_no_neighbour():
    x, ring = np.zeros((7, 7)), np.arange(9).reshape(3, 3) != 4
    x[3, 3:5] = 1000, 1e9
    assert np.array_equal(rb.neighborhood(x, footprint=ring).outliers().mask, x != 0)


def test_a_lone_departure_has_a_finite_score_in_its_own_sample():
    x = np.array([5, 5, 5, 5, 9])
    assert_close(rb.robust_zscores(x), (x - 5) / robust_scale(x))


def test_signed_zeros_do_not_turn_a_score_round():
    for past in ([0.0, -0.0, -0.0], [-0.0, 0.0, 0.0]):
        assert rb.StreamScorer(3).score([*past, 1.0])[-1] == np.inf


@pytest.mark.parametrize("window", [5, 41, 301])
def test_signed_zeros_in_windows(window, rng):
    x = rng.standard_normal(3000) * (rng.random(3000) < 0.01)
    with pytest.warns(RuntimeWarning, match="MAD of 0"):
        despiked = rb.hampel_filter(x, window)
    for scores in (despiked.scores, rb.rolling(x, window, closed="left").robust_zscores()):
        assert np.array_equal(np.sign(scores[window:]), np.sign(x[window:]))


def test_robust_scale_keeps_the_mean_deviation():
    x = np.array([0.0] * 96 + [1000] * 3 + [1e9])
    assert_close(rb.robust_scale(x), robust_scale(x))
    x[-1] = -1000
    assert_close(rb.outliers(x).scale, robust_scale(x))


@given(st.lists(st.integers(-50, 50).filter(bool), min_size=1, max_size=9), st.integers(10, 60))
def test_the_others_score_the_same_however_wild_it_is(others, zeros):
    mild, wild = (rb.robust_zscores([0] * zeros + others + [top]) for top in (51, 1e12))
    assert np.array_equal(mild[:-1], wild[:-1])


@pytest.mark.parametrize("size", [30, 31, 2499, 2500, 262_144, 4_194_305])
def test_every_path_of_a_slice(size, rng):
    x = flat(rng, size)
    assert_close(rb.outliers(x).scale, scoring_scale(x))
    if size < 10**6:
        lazy = rb.robust_zscores(da.from_array(x, size // 3))
        assert_close(lazy.compute(), (x - 7) / scoring_scale(x))


@pytest.mark.parametrize("window", [21, 80, 81, 400])
def test_windows_and_the_scorer(window, rng):
    x = flat(rng, 900)
    scales = np.array([scoring_scale(x[i - window : i], inside=False) for i in range(window, 900)])
    past = rb.rolling(x, window, closed="left")
    assert_close(past.outliers().scale[window:], scales)
    x[500] = np.inf
    scorer = rb.StreamScorer(window)
    streamed = np.concatenate([scorer.score(part) for part in np.split(x, 300)])
    assert np.array_equal(streamed, rb.rolling(x, window, closed="left").robust_zscores(), True)


@pytest.mark.parametrize("side", [5, 11])
def test_neighbourhoods(side, rng):
    x, reach = flat(rng, (24, 30)), side // 2
    windows = np.lib.stride_tricks.sliding_window_view(x, (side, side))
    scales = [[scoring_scale(window.ravel()) for window in row] for row in windows]
    assert_close(rb.neighborhood(x, side).outliers().scale[reach:-reach, reach:-reach], scales)
