"""Stateful objects keep the digits of integers past 2**53."""

import json
import statistics

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import robustly as rb

SMALL = np.array([0, 1, 4, 9, 16, 25, 36, 49, 1000, 3000])
offsets = pytest.mark.parametrize("offset", [2**62 + 511, -(2**60), np.uint64(2**64 - 3001)])


def stored(state):
    return state.from_dict(json.loads(json.dumps(state.to_dict())))


def fed(make, x):
    yield make().update_many(x)
    yield stored(make().update_many(x[:3])).update_many(x[3:])
    yield make().update_many(iter(x.tolist()))
    yield make().update_many(da.from_array(x, 3))
    yield make().update_many(rb.Chunks(lambda: [x[:0], x[:4], x[4:]]))
    yield make().update_many(np.ma.array(np.append(x.dtype.type(0), x), mask=[1] + [0] * len(x)))
    for values in (x, x.tolist()):
        state = make()
        for value in values:
            state.update(value)
        yield state
    if hasattr(state, "merge"):
        yield make().merge(make().update_many(x[:3])).merge(stored(make().update_many(x[3:])))


@offsets
def test_running_stats(offset):
    x = SMALL.astype(np.asarray(offset).dtype) + offset
    for stats in fed(rb.RunningStats, x):
        assert stats.variance == pytest.approx(SMALL.var(ddof=1), rel=1e-12)
        assert stats.mean == float(int(offset) + 414)
        assert (stats.minimum, stats.maximum) == (float(x[0]), float(x[-1]))


def test_each_column_has_its_own_offset():
    frame = pd.DataFrame({"a": SMALL + 2**62, "b": SMALL, "c": SMALL - 2**60})
    mixed, by_row = (
        frame.astype({"b": float}),
        rb.RunningStats().update_many(frame.to_numpy()[:1], 0),
    )
    for row in frame.to_numpy()[1:]:
        by_row.update(row)
    np.testing.assert_allclose(by_row.variance, SMALL.var(ddof=1))
    lazy = pytest.importorskip("dask.dataframe").from_pandas(mixed, 2)
    for held in (
        frame,
        mixed,
        pl.from_pandas(mixed),
        frame.to_numpy(),
        lazy,
        da.from_array(frame.to_numpy(), 4),
    ):
        np.testing.assert_allclose(
            rb.RunningStats().update_many(held, 0).variance, SMALL.var(ddof=1)
        )


@offsets
def test_windows_and_sketches(offset):
    x = SMALL.astype(np.asarray(offset).dtype) + offset
    for window in fed(lambda: rb.SlidingWindow(7), x):
        assert window.variance == pytest.approx(SMALL[3:].var(ddof=1))
        assert (window.mad, window.median) == (rb.mad(SMALL[3:]), float(x[6]))
        assert window.mean == float(int(offset) + 591)
    for sketch in fed(rb.QuantileSketch, x):
        assert sketch.mad == pytest.approx(rb.mad(SMALL))
        assert (sketch.minimum, sketch.maximum, sketch.cdf(x[2])) == (
            float(x[0]),
            float(x[-1]),
            0.3,
        )


@given(st.lists(st.tuples(st.sampled_from([0, 2**62, -(2**60)]), st.integers(0, 99)), min_size=1))
def test_a_window_follows_a_change_of_offset(parts):
    window = rb.SlidingWindow(3)
    for offset, last in parts:
        values = [offset + 1, offset + 7, offset + last]
        for value in values:
            window.update(value)
        if len(parts) == 1 or not offset:
            assert window.variance == pytest.approx(statistics.variance(values))
        assert window.median == pytest.approx(statistics.median(values), rel=1e-15)


def test_small_values_after_large_ones_keep_their_digits():
    sketch = rb.QuantileSketch().update_many([2**62]).update_many([1, 2, 3]).update(0.5)
    assert (sketch.minimum, sketch.median, sketch.maximum) == (0.5, 2, 2.0**62)


def standardised(method):
    if method == "standard":
        return (SMALL - SMALL.mean()) / SMALL.std(ddof=1)
    distances = SMALL - np.median(SMALL)
    return distances / np.median(abs(distances)) * statistics.NormalDist().inv_cdf(0.75)


@offsets
@pytest.mark.parametrize("method", ["standard", "robust"])
def test_standardize(method, offset):
    x = SMALL.astype(np.asarray(offset).dtype) + offset
    halves = stored(rb.Standardize(method).partial_fit(x[:3])).partial_fit(x[3:])
    assert halves.transform(x) == pytest.approx(standardised(method))
    chunked = rb.Standardize(method, axis=None).fit(rb.Chunks(lambda: [x[:4], x[4:]]))
    assert chunked.transform(x) == pytest.approx(standardised(method))
    with pytest.raises(TypeError, match="timedelta64"):
        chunked.fit(rb.Chunks(lambda: [SMALL.astype("m8[s]")]))
    for held in (x, da.from_array(x, 3), pl.Series(x)):
        scaler = stored(rb.Standardize(method).fit(held))
        assert np.asarray(scaler.transform(held)) == pytest.approx(standardised(method))
        assert scaler.inverse_transform(standardised(method)) == pytest.approx(x * 1.0, 1e-15)


@pytest.mark.parametrize("method", ["standard", "robust"])
@pytest.mark.parametrize("fit", ["fit", "partial_fit"])
def test_standardize_counts_each_column_from_its_own_offset(method, fit):
    frame = pd.DataFrame({"a": SMALL + 2**62, "b": SMALL / 7, "c": SMALL - 2**60})
    whole = frame[["a", "c"]].assign(b=SMALL).to_numpy()
    for held in (frame, pl.from_pandas(frame), dd.from_pandas(frame, 2), whole):
        scores = np.asarray(getattr(rb.Standardize(method), fit)(held).transform(held))
        assert scores == pytest.approx(np.tile(standardised(method), (3, 1)).T)
