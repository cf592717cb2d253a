"""Filters of data frames, and SciPy's origin and output."""

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import assert_close
from scipy import ndimage

import robustly as rb

MODES = ["reflect", "mirror", "nearest", "wrap", "constant"]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_frame_is_filtered_column_by_column(frame, rng):
    x = rng.standard_normal((12, 3)) + np.array([21, 1000, 4])
    table, down = frame(dict(zip("abc", x.T, strict=True))), ndimage.median_filter(x, (3, 1))
    for options in ({"size": 3}, {"size": (3,)}, {"footprint": [1, 1, 1]}):
        found = rb.median_filter(table, **options)
        assert type(found) is type(table)
        assert_close(np.asarray(found), down)
    assert_close(np.asarray(rb.median_filter(table, (3, 3))), ndimage.median_filter(x, 3))
    assert_close(np.asarray(rb.median_filter(table, 3, axes=1)), ndimage.median_filter(x, (1, 3)))
    assert_close(np.asarray(rb.neighborhood(table, 3).mad()), rb.neighborhood(x, (3, 1)).mad())
    assert_close(np.asarray(rb.blocks(table, 5).median()), rb.blocks(x, (5, 1)).median())
    scores = rb.blocks(x, (6, 1)).robust_zscores()
    assert_close(np.asarray(rb.blocks(table, 6).robust_zscores()), scores)
    assert_close(np.asarray(rb.hampel_filter(table, (5,)).median), rb.hampel_filter(x, 5).median)
    assert np.asarray(rb.median_filter(table, 3, output=np.int16)).dtype == np.int16
    assert_close(rb.median_filter(table, 3, output=np.empty((12, 3))), down)


def test_the_background_of_a_frame_is_that_of_an_image(rng):
    x = rng.standard_normal((12, 9))
    assert_close(rb.background(pd.DataFrame(x), 4).level.to_numpy(), rb.background(x, 4).level)


def test_columns_of_several_kinds():
    days = pd.date_range("2024-01-01", periods=6)
    table = pd.DataFrame({"day": days, "id": 2**60 + np.arange(6), "v": [1, 9, 2, 3, 4, 5.0]})
    found = rb.median_filter(table, 3)
    for name in table:
        assert found[name].tolist() == rb.median_filter(table[name], 3).tolist()
    assert rb.blocks(table, 3).median()["day"].tolist() == [days[1], days[4]]


@given(st.data(), st.lists(st.integers(1, 5), min_size=1, max_size=3), st.sampled_from(MODES))
def test_origin_is_scipys(data, size, mode):
    origin = [data.draw(st.integers(-(side // 2), (side - 1) // 2)) for side in size]
    x = np.random.default_rng(size).standard_normal((9, 8, 7)[: len(size)])
    options = {"mode": mode, "origin": origin, "cval": 0.25}
    assert_close(rb.median_filter(x, size, **options), ndimage.median_filter(x, size, **options))


def test_origin_with_footprints_axes_and_chunks(rng):
    x, footprint = rng.standard_normal((20, 5, 22)), rng.random((4, 5)) < 0.7
    theirs = ndimage.median_filter(x, footprint=footprint[:, None], origin=(-2, 0, 1))
    for given_x in (x, da.from_array(x, 10)):
        ours = rb.median_filter(given_x, footprint=footprint.T, origin=(1, -2), axes=(2, 0))
        assert_close(np.asarray(ours), theirs)
    assert rb.median_filter([3, 1, 2], 9, origin=4, mode="shrink").tolist() == [3, 3, 2]
    with pytest.raises(ValueError, match="from -2 to 1"):
        rb.median_filter(x, 4, origin=2)


@pytest.mark.parametrize("dtype", [float, "f4", np.int16, "u1"])
def test_output_is_scipys(dtype, rng):
    x = rng.uniform(0, 200, (9, 11))
    for given_x in (x, x.astype("u1")):
        options = {"mode": "constant", "cval": 99.5}
        theirs = ndimage.median_filter(given_x, 3, output=dtype, **options)
        lazy = rb.median_filter(da.from_array(given_x, 6), 3, output=dtype, **options)
        for ours in (rb.median_filter(given_x, 3, output=dtype, **options), lazy.compute()):
            assert ours.dtype == dtype and np.array_equal(ours, theirs)
        room = np.empty((11, 9), dtype).T
        assert rb.median_filter(given_x, 3, output=room, **options) is room
        assert np.array_equal(room, theirs)


def test_output_may_be_the_input_and_survives_an_error(rng):
    x = rng.standard_normal((40, 50))
    theirs = ndimage.median_filter(x, 5)
    assert rb.median_filter(x, 5, output=x) is x and np.array_equal(x, theirs)
    room = np.ones(3, "u1")
    for values in ([np.nan] * 3, [300] * 3, [-1] * 3):
        with pytest.raises(ValueError, match="cannot hold"):
            rb.median_filter(values, 3, output=room)
    with pytest.raises(ValueError, match="shape of x"):
        rb.median_filter([1, 2], 3, output=room)
    with pytest.raises(ValueError, match="read-only"):
        rb.median_filter([1, 2, 3], 3, output=np.broadcast_to(room, 3))
    for output in (str, pd.Series([1, 2, 3])):
        with pytest.raises(TypeError, match="output must"):
            rb.median_filter([1, 2, 3], 3, output=output)
    assert (room == 1).all()
