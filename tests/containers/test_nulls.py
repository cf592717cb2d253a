"""Columns with nulls are read where they lie, and results get theirs from bits."""

import gc
import tracemalloc
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import robustly as rb


def in_two_chunks(column):
    return pa.chunked_array([column[:3], column[:0], column[3:]])


def nullable(column):
    """With whatever lay under the nulls still there."""
    whole = pa.Array.from_buffers(column.type, len(column), [None, column.buffers()[1]])
    values, nulls = (own.to_numpy(zero_copy_only=False) for own in (whole, column.is_null()))
    kinds = {"f": pd.arrays.FloatingArray, "b": pd.arrays.BooleanArray}
    return pd.Series(kinds.get(values.dtype.kind, pd.arrays.IntegerArray)(values, nulls))


HOLDERS = {
    "Arrow": lambda column: column,
    "Arrow chunks": in_two_chunks,
    "polars": pl.Series,
    "polars chunks": lambda column: pl.from_arrow(in_two_chunks(column), rechunk=False),
    "pandas": nullable,
    "pandas array": lambda column: nullable(column).array,
}


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize("code", "df?bBhHiIqQ")
def test_any_slice_gives_its_own_values_and_nothing_from_under_a_null(holder, code, rng):
    values, nulls = (
        rng.integers(0, 2 if code == "?" else 100, 90).astype(code),
        np.arange(90) % 7 == 2,
    )
    values[nulls] = np.inf if code in "df" else True if code == "?" else np.iinfo(code).max
    column = HOLDERS[holder](pa.array(values, mask=nulls))
    for start, stop in [(0, 90), (0, 8), (1, 9), (7, 24), (8, 25), (13, 78), (3, 7)]:
        x, own = values[start:stop].astype(float), nulls[start:stop]
        assert rb.mean(column[start:stop]) == pytest.approx(x[~own].mean(), 1e-6)
        singly = np.asarray(rb.rolling(column[start:stop], 1).median(), float)
        assert np.array_equal(singly, np.where(own, np.nan, x), equal_nan=True)


@pytest.mark.parametrize("holder", ["Arrow", "Arrow chunks", "polars", "polars chunks"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("size", [6, 8, 9, 16, 71])
def test_results_tell_nulls_from_nan_at_every_place(holder, dtype, size):
    def listed(column):
        return column.to_list() if isinstance(column, pl.Series) else column.to_pylist()

    for at in range(size):
        values, nulls = np.arange(size, dtype=dtype), np.arange(size) == at
        scores = listed(rb.zscores(HOLDERS[holder](pa.array(values, mask=nulls))))
        assert [score is None for score in scores] == nulls.tolist()
        values[at - 2] = np.nan
        scores = listed(rb.zscores(HOLDERS[holder](pa.array(values, mask=nulls))))
        assert [score is None for score in scores] == nulls.tolist()
        assert [score != score for score in scores] == np.isnan(values).tolist()
        means = listed(rb.rolling(HOLDERS[holder](pa.array(values, mask=nulls)), 2).mean())
        wanted = pd.Series(values).mask(nulls).rolling(2).mean()
        assert means == [None if mean != mean else mean for mean in wanted]


def test_borrowed_values_outlast_their_series_and_its_changes():
    x = np.arange(100_000.0)
    series = (pl.Series(x) + 0).scatter([5], None)
    windows = rb.rolling(series, 1)
    series.scatter(np.arange(len(x)), -1.0)
    del series
    gc.collect()
    _others = [pl.Series(x) * 7 for _ in range(8)]  # They would take any memory that was freed.
    assert windows.mean().equals(pl.Series(x).scatter([5], None))


def test_borrowed_values_are_given_back():
    gc.collect()
    before = pa.total_allocated_bytes()
    series = pl.Series(pa.array([1.0, None, 3.0] * 10_000))
    assert rb.median(series) == 2 and pa.total_allocated_bytes() > before
    del series
    gc.collect()
    assert pa.total_allocated_bytes() <= before


@pytest.mark.parametrize("third", [3.0, None])
def test_a_scope_sees_a_null_that_pandas_gets_later(third):
    series = pd.Series([1, 2, third, 100], dtype="Float64")
    groups = rb.groupby(series, [0] * 4)
    assert groups.max().item() == 100
    series.iloc[3] = pd.NA
    assert groups.max().item() == (third or 2)


@pytest.mark.parametrize("rows", [9, 5_000, 70_000])
def test_nullable_columns_with_and_without_nulls_share_a_frame(rows, rng):
    frame = pd.DataFrame(rng.standard_normal((rows, 3))).astype("Float64")
    for column in (None, 1, 0, 2):
        if column is not None:
            frame.iloc[frame[column].argmax(), column] = pd.NA
        assert rb.median(frame).tolist() == pytest.approx(frame.median().tolist())
        assert rb.mean(frame).tolist() == pytest.approx(frame.mean().tolist())


@pytest.mark.parametrize("holder", HOLDERS)
def test_a_signalling_nan_under_a_null_gives_no_warning(holder):
    values, places = np.arange(6, dtype="f4"), np.arange(6.0)
    values.view("u4")[2] = 0x7F800001
    column = HOLDERS[holder](pa.array(values, mask=places == 2))
    frame = {"Arrow": pa.table, "pandas": pd.DataFrame, "polars": pl.DataFrame}[holder.split()[0]]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert rb.theil_sen(column, places).slope == 1
        medians = rb.median(frame({"a": column, "b": places}), axis=1)
    assert np.array_equal(medians, places)


def test_nullable_weights_without_nulls_are_not_copied(rng):
    x, counts = rng.standard_normal((200_000, 2)), rng.integers(1, 9, 200_000)
    weights, wanted = pd.array(counts, "Int64"), rb.mean(x, axis=0, weights=counts)
    tracemalloc.start()
    try:
        ours, (_, peak) = rb.mean(x, axis=0, weights=weights), tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert np.array_equal(ours, wanted) and peak < counts.nbytes / 2
