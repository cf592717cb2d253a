import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import robustly as rb
from robustly._windows import plans

STATISTICS = [
    lambda windows: windows.median(),
    lambda windows: windows.quantile([0, 0.3, 1]),
    lambda windows: windows.mad(),
    lambda windows: windows.trimmed_mean(0.2),
]


@pytest.mark.parametrize(
    ("window", "length"),
    [
        (plans.NARROW_STRIPS - 1, 17_000),
        (plans.NARROW_STRIPS, 2 * 4160 - 1),
        (plans.NARROW_STRIPS, 4 * 4160 + 3),
        (101, 30_000),
        (336, 44_000),
    ],
)
@pytest.mark.parametrize("dtype", ["H", ">i2", "b", "?", "f", "e"])
def test_windows_of_narrow_data_are_those_of_the_widened_values(dtype, window, length):
    rng = np.random.default_rng(window)
    ends = [-np.inf, -0.0, np.inf, np.nan] if dtype in "fe" else [0, 32767, 32768, 65535]
    x = np.where(
        rng.random(length) < 0.2, rng.choice(ends, length), rng.integers(-9999, 9999, length)
    )
    x = x.astype(dtype)
    with np.errstate(invalid="ignore"):
        expected = np.median(sliding_window_view(x[-2000:].astype(float), window), axis=1)
    found = rb.rolling(x, window).median()[-len(expected) :]
    np.testing.assert_array_equal(found, expected)
    masked = np.ma.array(x, mask=rng.random(length) < 0.05)
    for statistic in STATISTICS:
        narrow, wide = (
            statistic(rb.rolling(held, window, min_periods=3))
            for held in (masked, masked.astype(float))
        )
        np.testing.assert_array_equal(narrow, wide.astype(narrow.dtype))
