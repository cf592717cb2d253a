import numba
import numpy as np
import pytest
from oracles import assert_close, contaminated, quietly

import robustly as rb


def estimates(x):
    return (
        rb.median(x), rb.quantile(x, 0.3), rb.mad(x), rb.mad(x, scale="raw"),
        rb.trimmed_mean(x, 0.1), rb.huber_location(x, k=2.0), rb.mean(x), rb.var(x, ddof=0),
        rb.median(x, nan_policy="omit"),
    )  # fmt: skip


compiled = numba.njit(estimates)


def test_compiled_calls_equal_plain_ones(rng):
    x = contaminated(rng, 301)
    for sample in (x, x[::-2], x.astype("i4"), x[:1], x[:0], np.r_[x, np.nan]):
        original = sample.copy()
        assert_close(compiled(sample), quietly(estimates, sample), 1e-12)
        assert_close(sample, original, 0)


def test_inside_prange(rng):
    @numba.njit(parallel=True)
    def medians(rows):
        out = np.empty(len(rows))
        for i in numba.prange(len(rows)):
            out[i] = rb.median(rows[i])
        return out

    x = contaminated(rng, (50, 99))
    assert_close(medians(x), np.median(x, axis=1), 0)


def test_bad_arguments_raise():
    with pytest.raises(ValueError, match="q must"):
        numba.njit(lambda x: rb.quantile(x, 50))(np.ones(3))


def along(x, axis):
    return (
        rb.median(x, axis=axis), rb.quantile(x, 0.3, axis=axis), rb.mad(x, axis=axis),
        rb.trimmed_mean(x, 0.1, axis=axis), rb.huber_location(x, axis=axis),
        rb.mean(x, axis=axis, nan_policy="omit"), rb.var(x, ddof=0, axis=axis),
        rb.std(x, axis=axis),
    )  # fmt: skip


def test_along_an_axis(rng):
    x, compiled = contaminated(rng, (7, 12, 5))[::2, ::-1], numba.njit(along)
    x[1, 2, 3] = np.nan
    for axis in range(-3, 3):
        for ours, plain in zip(compiled(x, axis), along(x, axis), strict=True):
            assert ours.shape == plain.shape
            assert_close(ours, plain, 1e-12)
    assert np.isnan(compiled(x[:, :0:1][..., ::-1], 1)[0]).all()
    for axis in (3, -4):
        with pytest.raises(ValueError, match="axis is out of bounds"):
            compiled(x, axis)


def test_axes_of_other_shapes(rng):
    @numba.njit
    def found(x):
        quantiles = rb.quantile(x, np.array([0.1, 0.5]), axis=1)
        return quantiles, rb.median(x), rb.median(x, axis=None), rb.median(x[0], axis=-1)

    x = contaminated(rng, (4, 9)).astype("f4")
    quantiles, *medians = found(x)
    assert quantiles.dtype == x.dtype
    assert_close(quantiles, np.quantile(x, [0.1, 0.5], axis=1), 1e-6)
    assert_close(medians, [np.median(x), np.median(x), np.median(x[0])], 1e-6)
    with pytest.raises(numba.TypingError, match="axis must be an integer"):
        numba.njit(lambda x: rb.median(x, axis=(0, 1)))(x)
