"""Scores, clamps and masks from the fused loops, against their formulas."""

import numpy as np
import pytest
from oracles import SAME_SHAPE, assert_close, contaminated

import robustly as rb
from robustly._core.data.layout import CLASSED
from robustly._core.drivers.points import BLOCK

NAMES = ["zscores", "robust_zscores", "winsorize", "outliers"]


def shaped(name, x, **options):
    result, (part, _) = getattr(rb, name)(x, **options), SAME_SHAPE[name]
    return getattr(result, part) if part else result


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    "n", [7, BLOCK, BLOCK + 1, CLASSED - 1, CLASSED, CLASSED + 1, 3 * CLASSED + 5]
)
@pytest.mark.parametrize("dtype", ["f8", ">f4", "i2"])
def test_vectors(name, n, dtype, rng):
    x = (50 * contaminated(rng, n)).astype(dtype)
    assert_close(shaped(name, x), SAME_SHAPE[name][1](x.astype(float)), 1e-6)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_any_layout(name, axis, rng):
    x = contaminated(rng, (6, 5, BLOCK + 3))
    theirs = np.apply_along_axis(SAME_SHAPE[name][1], axis, x)
    for held in (x, np.asfortranarray(x), np.repeat(x, 2, axis=1)[:, ::2], x[::-1].copy()[::-1]):
        assert_close(shaped(name, held, axis=axis), theirs)


def test_long_rows_each_keep_their_own_centre(rng):
    x = rng.standard_normal((5, 40 * BLOCK + 3)) + 100 * np.arange(5)[:, None]
    assert_close(rb.zscores(x, axis=1), np.apply_along_axis(SAME_SHAPE["zscores"][1], 1, x))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("axis", [0, 1])
def test_groups(name, axis, rng):
    x, labels = contaminated(rng, (3000, 3)), rng.integers(0, 4, 3000)
    ours = np.moveaxis(
        shaped(name, rb.groupby(np.moveaxis(x, 0, axis), labels, axis=axis)), axis, 0
    )
    for key in range(4):
        assert_close(ours[labels == key, 2], SAME_SHAPE[name][1](x[labels == key, 2]))


@pytest.mark.parametrize("window", [5, 101, 301])
@pytest.mark.parametrize("missing", [0, 0.05])
def test_windows_score_their_own_point(window, missing, rng):
    x = contaminated(rng, 40_000, missing)
    windows = rb.rolling(x, window, center=True, min_periods=3)
    assert_close(windows.zscores(), (x - windows.mean()) / windows.std())
    assert_close(windows.robust_zscores(), (x - windows.median()) / windows.robust_scale())
