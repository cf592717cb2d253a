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
