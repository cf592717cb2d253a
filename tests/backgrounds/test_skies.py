"""Backgrounds of counts, and of images that boxes do not fit."""

import numpy as np
import pytest
from oracles import assert_close
from scipy import ndimage

import robustly as rb


def starlight(rng, shape, stars):
    light = np.zeros(shape)
    light.flat[rng.choice(light.size, stars)] = 10 ** rng.uniform(2, 4.5, stars)
    return ndimage.gaussian_filter(light, 1.5)


@pytest.mark.parametrize("mean", [0.01, 0.05, 0.2, 0.5, 1, 3, 12.5, 30.5, 100.5, 400.5])
@pytest.mark.parametrize("gain, bias, dtype", [(1, 0, "u2"), (1, 0, "f4"), (0.37, 100, "f4")])
@pytest.mark.parametrize("stars", [0, 20])
def test_counts(mean, gain, bias, dtype, stars, rng):
    counts = rng.poisson(mean + starlight(rng, (256, 256), stars))
    found, deviation = rb.background((gain * counts + bias).astype(dtype)), gain * mean**0.5
    assert abs(found.level - gain * mean - bias).mean() < 0.1 * deviation
    assert abs(found.noise / deviation - 1).mean() < 0.12 and found.noise.min() > 0


@pytest.mark.parametrize("noise", [0.6, 1, 3, 6])
@pytest.mark.parametrize("gain", [1, 2.5])
def test_rounded_noise(noise, gain, rng):
    image = np.rint(rng.normal(100.4, noise, (256, 256)) + starlight(rng, (256, 256), 8))
    found = rb.background(gain * image)
    assert abs(found.level / gain - 100.4).mean() < 0.1 * noise
    assert abs(found.noise / gain / noise - 1).mean() < 0.12


def test_noise_of_two_values_and_boxes_without_a_count(rng):
    image = 2.5 * np.rint(rng.normal(100.4, 0.2, (128, 128)))
    assert abs(rb.background(image).level - image.mean()).max() < 0.1 * image.std()
    assert rb.background(rng.poisson(0.001, (256, 256)), 16).noise.min() > 0.03


def test_features_on_a_flat_field_are_no_counts(rng):
    hot, varied, star = np.full((3, 128, 128), 10.0)
    struck = rng.random(hot.shape) < 0.01
    hot[struck], varied[struck], star[30:33, 30:33] = 500, rng.uniform(200, 900, struck.sum()), 500
    for image in (hot, varied, star, star - 10):
        found = rb.background(image)
        assert (found.level == np.median(image)).all() and not found.noise.any()


def test_a_border_of_zeros_is_not_blended_into_the_sky(rng):
    image = np.rint(rng.normal(100, 5, (128, 192)))
    image[:, :40] = 0
    assert not rb.background(image, smooth=1).level_mesh[:, 0].any()


@pytest.mark.parametrize("side", [65, 129, 136, 170, 171, 193])
def test_a_sliver_costs_nothing(side, rng):
    def errors(side):
        skies = [rb.background(rng.normal(100, 5, (side, side))) for _ in range(30)]
        return np.mean([(abs(s.level - 100).max(), abs(s.noise - 5).max()) for s in skies], axis=0)

    assert (errors(side) < 1.5 * errors(128)).all()


@pytest.mark.parametrize("shape", [(33, 49), (42, 43), (17, 22), (16, 129)])
def test_the_meshes_lie_at_the_centres_of_all_boxes(shape):
    rows, columns = np.indices(shape)
    plane = 100 + np.pi * rows * (shape[0] > 21) - columns / np.e
    found = rb.background(plane, 16)
    assert_close(found.level, plane)
    assert_close(found.level_mesh, rb.blocks(plane, 16).mean())
    assert found.noise_mesh.shape == found.level_mesh.shape


def test_a_box_that_is_nearly_all_missing_follows_its_neighbours(rng):
    image = rng.normal(100, 5, (192, 192))
    image[129:], image[:, 129:], image[128, 128] = np.nan, np.nan, 900
    assert abs(rb.background(image).level - 100).max() < 1
    image[:64, 128] = np.nan
    assert abs(rb.background(image).level - 100).max() < 1
