"""A user's own statistic, compiled or not."""

import dask.array as da
import numba
import numpy as np
import pandas as pd
import pytest
from oracles import assert_close, contaminated
from processes import interrupted, posix

import robustly as rb


def tilt(values):
    """It depends on the order, and spoils what it is given."""
    result = (values * np.arange(len(values))).sum()
    values[:] = -1
    return result


def picky(values):
    if values[0] == 77:
        raise KeyError("seventy-seven", len(values))
    return len(values)


both = pytest.mark.parametrize("function", [tilt, numba.njit(tilt)])


def twin(values):
    return tilt(values[~np.isnan(values)])


@both
@pytest.mark.parametrize("shape", [(1, 9), (50, 7), (3, 70_000), (2000, 300)])
def test_slices_in_their_order(function, shape, rng):
    x = contaminated(rng, shape, 0.05)
    x[0] = x[:, 0] = 1
    original = x.copy()
    for held in (x, np.asfortranarray(x), np.ma.masked_invalid(x), da.from_array(x, 50_000)):
        assert_close(rb.apply(held, function, nan_policy="omit"), twin(x.ravel()))
        assert_close(rb.apply(held, function, axis=1, nan_policy="omit"), list(map(twin, x)))
    assert_close(x, original, 0)
    assert_close(
        rb.apply(x[:, ::-1], function, axis=1, where=~np.isnan(x[:, ::-1]))[0],
        tilt(x[0, ::-1].copy()),
    )


@both
@pytest.mark.parametrize("window", [4, 300, "9s"])
def test_windows_and_groups(function, window, rng):
    x = pd.Series(contaminated(rng, 500, 0.05), pd.date_range("2026", periods=500, freq="2s"))
    ours, theirs = rb.rolling(x, window, min_periods=2), x.rolling(window, min_periods=2)
    pd.testing.assert_series_equal(ours.apply(function), theirs.apply(twin, raw=True))
    labels = rng.integers(0, 9, 500)
    theirs = x.groupby(labels).apply(lambda part: twin(part.to_numpy()))
    assert_close(rb.groupby(x, labels, nan_policy="omit").apply(function), theirs)


@both
def test_the_common_rules(function):
    assert np.isnan(rb.apply([1, np.nan], function))
    assert rb.apply(np.ones((2, 3), "f4"), function, keepdims=True).dtype == "f4"
    with pytest.warns(rb.SmallSampleWarning):
        assert np.isnan(rb.apply([], function))
    with pytest.raises(ValueError, match="NaN"):
        rb.apply([1, np.nan], function, nan_policy="raise")


@pytest.mark.parametrize("function", [picky, numba.njit(picky)])
def test_what_it_raises_reaches_the_caller(function):
    x = np.arange(200_000.0)
    for call in (rb.rolling(x, 3).apply, rb.groupby(x, x % 100).apply):
        with pytest.raises(KeyError, match="seventy-seven"):
            call(function)
    assert rb.apply(x, function) == len(x)


@pytest.mark.parametrize("function", [3, np.sort, numba.njit(lambda x: x), lambda x: None])
def test_it_must_be_a_function_to_a_number(function):
    with pytest.raises(TypeError, match="function must"):
        rb.apply([1, 2], function)


def test_it_may_call_us(rng):
    x = contaminated(rng, (9, 20))
    for function in (rb.median, numba.njit(lambda values: rb.median(values))):
        assert_close(rb.apply(x, function, axis=1), np.median(x, axis=1), 0)


@posix
def test_ctrl_c_ends_a_python_loop():
    setup = "import time; rb.rolling(x[:9], 3).apply(len)"
    assert interrupted(setup, "rb.rolling(x, 3).apply(lambda _: time.sleep(0.01) or 0)") == ""
