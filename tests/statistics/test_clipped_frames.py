"""`sigma_clip` of a list of frames, whose mask is held packed."""

import copy
import dataclasses
import pickle
import tracemalloc
import weakref

import numpy as np
import pytest

import robustly as rb
from robustly._core.data import frames as framing


@pytest.fixture
def stack(rng, monkeypatch):
    monkeypatch.setattr(framing, "STRIP_BYTES", 50_000)
    shape = 12, 131, 257
    return rng.normal(500, 9, shape) + 4000 * (rng.random(shape) < 0.01)


def assert_same(found, expected):
    for name, field in dataclasses.asdict(expected).items():
        np.testing.assert_allclose(getattr(found, name), field, 1e-14, strict=True)


@pytest.mark.parametrize("dtype", ["u2", ">f4"])
@pytest.mark.parametrize("option", ["sigma", "weights", "where"])
def test_it_is_that_of_the_stack(stack, dtype, option, rng):
    given = {"sigma": 1.2, "weights": rng.random(12), "where": rng.random(stack.shape) < 0.9}
    x, options = stack.astype(dtype), {"axis": 0, option: given[option]}
    assert_same(rb.sigma_clip(list(x), **options), rb.sigma_clip(x, **options))


def test_the_mask_owes_nothing_to_the_frames_afterwards(stack):
    frames, expected = [frame.copy() for frame in stack], rb.sigma_clip(stack, axis=0)
    clipped, first = rb.sigma_clip(frames, axis=0), weakref.ref(frames[0])
    frames[1][:] = 0
    del frames
    assert first() is None
    assert repr(clipped) == repr(expected)
    assert_same(clipped, expected)
    assert clipped.mask is clipped.mask
    assert repr(clipped) == repr(expected)
    with pytest.raises(AttributeError, match="masks"):
        _ = clipped.masks


def test_copies_hold_a_plain_mask(stack):
    stored = pickle.dumps(rb.sigma_clip(list(stack), axis=0))
    assert b"robustly._" not in stored
    for twin in (pickle.loads(stored), copy.deepcopy(rb.sigma_clip(list(stack), axis=0))):
        assert_same(twin, rb.sigma_clip(stack, axis=0))


def test_more_frames_take_little_more_memory(stack):
    def peak(frames):
        rb.sigma_clip(frames, axis=0)
        tracemalloc.start()
        try:
            rb.sigma_clip(frames, axis=0)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    frames = list(stack.astype(np.uint16))
    assert peak(4 * frames) - peak(frames) < 0.1 * 3 * stack.size
