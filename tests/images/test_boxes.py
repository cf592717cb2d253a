"""Moments and extremes over a box, and ranks of bytes, against each window taken afresh."""

import warnings
from functools import partial

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

import robustly as rb

ORACLES = {
    "mean": np.nanmean,
    "sum": np.nansum,
    "min": np.nanmin,
    "max": np.nanmax,
    "std": partial(np.nanstd, ddof=1),
}
PADS = {
    "shrink": {"constant_values": np.nan},
    "nearest": {"mode": "edge"},
    "wrap": {"mode": "wrap"},
}


def afresh(name, x, size, mode, least=2):
    padded = np.pad(x, [(side // 2, (side - 1) // 2) for side in size], **PADS[mode])
    windows = sliding_window_view(padded, size).reshape(*x.shape, -1)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        found = ORACLES[name](windows, axis=-1)
    return np.where((windows == windows).sum(-1) >= least, found, np.nan)


@pytest.mark.parametrize(
    ("shape", "size"),
    [
        ((70, 135), (5, 7)),
        ((70, 135), (6, 6)),
        ((131, 20), (45, 1)),
        ((9, 260), (2, 50)),
        ((12, 11), (21, 19)),
        ((700,), (287,)),
        ((700,), (288,)),
        ((5, 17, 33), (3, 4, 5)),
    ],
)
@pytest.mark.parametrize("mode", PADS)
def test_boxes_with_gaps(shape, size, mode):
    rng = np.random.default_rng(0)
    x = np.where(rng.random(shape) < 0.2, np.nan, rng.normal(1e6, 1, shape))
    least = np.prod(size) // 2
    for name in ORACLES:
        found = getattr(rb.neighborhood(x, size, mode=mode, min_periods=least), name)()
        np.testing.assert_allclose(found, afresh(name, x, size, mode, least), 1e-9)


@pytest.mark.parametrize("spike", [1e15, 1e200, 1.7e308, np.inf])
def test_a_box_forgets_a_spike_that_has_left(spike):
    x = np.random.default_rng(1).normal(size=(80, 150))
    spoilt, outside = x.copy(), np.ones(x.shape, bool)
    spoilt[30, 40], outside[23:38, 33:48] = spike, False
    for name in ORACLES:
        found, clean = (getattr(rb.neighborhood(held, 15), name)() for held in (spoilt, x))
        np.testing.assert_allclose(found[outside], clean[outside], 1e-12, 1e-15)
    np.testing.assert_allclose(rb.neighborhood(spoilt, 15).mean()[~outside], spike / 225, 1e-12)


@pytest.mark.parametrize("value", [0.1, 1e-300, 1e300])
def test_boxes_of_equal_values(value):
    boxes = rb.neighborhood(np.full((40, 50), value), 13)
    assert (boxes.mean() == value).all()
    assert (boxes.var() == 0).all()


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_scores_against_a_box(scale):
    x = np.random.default_rng(2).normal(size=(30, 140))
    mean, std = (afresh(name, x, (9, 9), "nearest") for name in ("mean", "std"))
    found = rb.neighborhood(x * scale, 9, mode="nearest").zscores(ddof=1)
    np.testing.assert_allclose(found, (x - mean) / std, 1e-9)


@pytest.mark.parametrize("size", [(13, 14), (255, 1), (1, 255), (255, 255)])
def test_ranks_of_bytes_that_jump_between_levels(size):
    rng = np.random.default_rng(3)
    shape = (4, 9) if min(size) > 99 else (40, 530)
    stripes = np.broadcast_to(np.arange(shape[1]) * 37 % 256, shape)
    for x in (rng.integers(0, 256, shape), rng.choice([0, 255], shape), stripes):
        x, last = x.astype(np.uint8), np.prod(size) - 1
        padded = np.pad(x, [(side // 2, (side - 1) // 2) for side in size], "edge")
        ordered = np.sort(sliding_window_view(padded, size).reshape(*shape, -1), kind="stable")
        for q in (0, 0.5, 1):
            found = rb.neighborhood(x, size, mode="nearest").quantile(q, method="lower")
            np.testing.assert_array_equal(found, ordered[..., int(q * last)])


def test_narrow_boxes_are_scipys():
    x = np.random.default_rng(4).integers(0, 65536, (100, 200)).astype(np.uint16)
    boxes = rb.neighborhood(x, 19, mode="reflect")
    np.testing.assert_array_equal(boxes.max(), ndimage.maximum_filter(x, 19))
    np.testing.assert_allclose(boxes.mean(), ndimage.uniform_filter(x.astype(float), 19), 1e-12)
