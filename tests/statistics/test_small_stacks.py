"""Clipping of samples in which no value can lie sigma deviations out."""

import astropy.stats
import dask.array as da
import numpy as np
import pytest
from oracles import assert_close, student_mask

import robustly as rb


def struck(rng, shape):
    return rng.standard_normal(shape) * 10 ** (rng.uniform(0, 4, shape) * (rng.random(shape) < 0.2))


@pytest.mark.parametrize("wild", [60000, -60000, 1e300])
def test_one_of_five_goes_in_every_scope(wild):
    x = np.array([530, 528, wild, 533, 529])
    stack = np.tile(x[:, None, None], (1, 4, 6))
    assert rb.sigma_clip(x).mask.tolist() == [False, False, True, False, False]
    for frames in (stack, list(stack), da.from_array(stack, 3)):
        assert_close(np.asarray(rb.sigma_clip(frames, axis=0).mean), np.full((4, 6), 530))
    assert_close(rb.groupby(np.tile(x, 2), np.arange(10) // 5).sigma_clip().mean, [530, 530])
    assert_close(rb.rolling(np.tile(x, 3), 5).sigma_clip().mean[4:], np.full(11, 530))
    assert_close(rb.sigma_clip(x, weights=np.ones(5)).mean, 530)


@pytest.mark.parametrize(
    "size, center, limits",
    [
        (3, "median", (3, 3)), (7, "median", (3, 3)), (10, "mean", (3, 3)),
        (5, "median", (4, 3)), (6, "median", (np.inf, 3)), (23, "median", (5, 5)),
    ],
)  # fmt: skip
@pytest.mark.parametrize("rounds", [1, 5])
def test_the_farthest_is_judged_by_students_t(size, center, limits, rounds, rng):
    x = struck(rng, (size, 100))
    x[0, 40:50], x[1, 70:75] = np.nan, np.inf
    mask = np.array([student_mask(lane, *limits, rounds) for lane in x.T]).T
    options = {"center": center, "max_iter": rounds}
    found = rb.sigma_clip(x, limits, axis=0, **options)
    assert mask[np.isfinite(x)].any() and np.array_equal(found.mask, mask)
    assert_close(found.mean, np.nanmean(np.where(mask, np.nan, x), axis=0))
    assert np.array_equal(found.count, (~mask & (x == x)).sum(axis=0))
    assert_close(found.upper, [rb.sigma_clip(lane, limits, **options).upper for lane in x.T])


@pytest.mark.parametrize(
    "size, center, sigma", [(8, "median", 3), (11, "mean", 3), (24, "median", 5), (5, "median", 2)]
)
def test_larger_samples_are_astropys(size, center, sigma, rng):
    x = struck(rng, (size, 200))
    theirs = astropy.stats.sigma_clip(x, sigma, cenfunc=center, axis=0).mask
    assert np.array_equal(rb.sigma_clip(x, sigma, center=center, axis=0).mask, theirs)


@pytest.mark.parametrize("size", range(3, 8))
def test_clean_values_stay(size, rng):
    x = rng.standard_normal((size, 40_000))
    assert 0.0015 < rb.sigma_clip(x, axis=0).mask.mean() < 0.005
    for noise in (0.3, 1, 5):
        assert rb.sigma_clip(np.rint(500 + noise * x), axis=0).mask.mean() < 0.01


def test_equal_values_and_wide_limits():
    assert rb.sigma_clip([530, 530, 530, 530, 531]).count == 5
    assert rb.sigma_clip([530, 530, 530, 530, 600]).count == 4
    assert rb.sigma_clip([0.5] * 5).count == 5
    assert rb.sigma_clip([1, 1e9]).count == 2
    assert rb.sigma_clip([1, 2, 3, 1e100], 20).count == 3
    assert rb.sigma_clip([1, 2, 3, 1e100], 21).count == 4


def test_a_ray_leaves_the_stack_of_m13(reference_data):
    frames = np.load(reference_data / "m13.npy")
    hit = frames.copy()
    hit[2, ::16, ::16] = 60000
    found = rb.sigma_clip(hit, axis=0)
    assert found.mask[2, ::16, ::16].mean() > 0.99
    assert rb.sigma_clip(frames, axis=0).mask.mean() < 0.01
