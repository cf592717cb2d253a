"""An iteration in a long window starts each search from the last, which must never show."""

import numpy as np
import pytest
from threaded import SHAPES

import robustly as rb


@pytest.mark.parametrize("shape", [*SHAPES, "drifting", "huge", "gappy"])
@pytest.mark.parametrize("window", [700, 2501])
def test_each_window_is_as_if_alone(shape, window, rng):
    x = SHAPES.get(shape, SHAPES["random"])(rng, 9000)
    if shape == "drifting":
        x = x.cumsum() + 300 * (np.arange(len(x)) // 1000 % 2)
    if shape == "huge":
        x[3000:6000] *= 1e305
    if shape == "gappy":
        x[rng.random(len(x)) < 0.6] = np.nan
    found = rb.rolling(x, window, min_periods=1).huber_location()
    for stop in range(window, len(x), 97):
        own = x[stop - window : stop]
        expected, spread = rb.huber_location(own, nan_policy="omit"), rb.mad(own, nan_policy="omit")
        assert found[stop - 1] == pytest.approx(expected, 1e-12, 1e-9 * spread)
