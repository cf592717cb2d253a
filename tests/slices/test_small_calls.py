"""Small calls, on both sides of each size at which their plan changes."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from oracles import REDUCTIONS, along, assert_close, call, contaminated, expected, quietly

import robustly as rb
from robustly._core.data.layout import CLASSED
from robustly._core.statistic import SIFTED_LENGTH, SUMMED_LENGTH
from robustly._slices.plans import MOST_SMALL_LANES, SMALL
from robustly._windows.plans import BLOCK

COMMON = ["median", "quantile", "mad", "mean", "var", "huber_location"]


def generally(name, x, **options):
    """With a mask it needs a box, and is not planned as small."""
    return quietly(call, name, x, where=np.ones(np.shape(x), bool), **options)


def holdings(x):
    frozen = x.copy()
    frozen.flags.writeable = False
    unaligned = np.frombuffer(b"\0" + x.tobytes(), offset=1)
    typed = [x.astype(dtype) for dtype in ("f4", ">f8", "i8", "u2")]
    boxed = [x.tolist(), pd.Series(x), pl.Series(x), pa.array(x)]
    return [x, frozen, unaligned, np.repeat(x, 2)[::2], x[::-1].copy()[::-1], *typed, *boxed]


@pytest.mark.parametrize("name", COMMON)
@pytest.mark.parametrize(
    "n",
    [2, SUMMED_LENGTH - 1, SUMMED_LENGTH, SIFTED_LENGTH - 1, SIFTED_LENGTH, SMALL - 1, SMALL,
     CLASSED - 1, CLASSED, 16 * SMALL + 1],
)  # fmt: skip
def test_vectors_however_they_are_held(name, n, rng):
    x = rng.integers(0, 60_000, n).astype(float)
    before, theirs = x.copy(), expected(name, x)
    for held in holdings(x):
        assert_close(call(name, held), theirs, 1e-6)
    assert np.array_equal(x, before)


@pytest.mark.parametrize("name", COMMON)
@pytest.mark.parametrize("n", [5, SUMMED_LENGTH, 2 * SIFTED_LENGTH + 3])
@pytest.mark.parametrize("at", [0, 2, -1])
def test_a_nan_anywhere_meets_its_policy(name, n, at, rng):
    x = contaminated(rng, n)
    x[at] = np.nan
    assert np.isnan(call(name, x)).all()
    assert_close(call(name, x, nan_policy="omit"), expected(name, x))
    with pytest.raises(ValueError, match="NaN"):
        call(name, x, nan_policy="raise")


@pytest.mark.parametrize("name", REDUCTIONS)
@pytest.mark.parametrize("dtype", ["f8", "f4", "i2"])
def test_small_arrays_along_each_axis(name, dtype, rng):
    x = (10 * contaminated(rng, (7, 9, 8))).astype(dtype).transpose(2, 0, 1)
    for axis in (None, 0, 1, -1):
        ours, theirs = call(name, x, axis=axis), generally(name, x, axis=axis)
        assert ours.dtype == theirs.dtype
        assert_close(ours, theirs, 1e-6 if dtype == "f4" else 1e-12)


@pytest.mark.parametrize(
    "shape", [(64, 64), (64, 65), (3, MOST_SMALL_LANES), (3, MOST_SMALL_LANES + 1)]
)
@pytest.mark.parametrize("name", ["median", "var"])
def test_the_edge_of_small(shape, name, rng):
    x = contaminated(rng, shape)
    assert_close(call(name, x, axis=0), along(name, x, 0))
    assert call(name, x, axis=0, keepdims=True).shape == (1, shape[1])


@pytest.mark.parametrize("name", ["median", "mad", "mean", "var"])
@pytest.mark.parametrize("n", [3, 100, BLOCK // 2, BLOCK - 1, BLOCK, BLOCK + 1])
@pytest.mark.parametrize("options", [{}, {"center": True}, {"min_periods": 2}])
@pytest.mark.parametrize("missing", [0, 0.1])
def test_short_series(name, n, options, missing, rng):
    x = contaminated(rng, n, missing)
    columns = rb.rolling(np.stack([x, x], 1), 11, axis=0, **options)
    assert_close(call(name, rb.rolling(x, 11, **options)), call(name, columns)[:, 1], 1e-12)


def test_equal_arguments_of_another_type_are_still_checked():
    x = np.arange(9.0)
    assert rb.var(x, ddof=1) == 7.5
    with pytest.raises(TypeError, match="ddof"):
        rb.var(x, ddof=True)
