"""pandas, polars, Arrow and xarray, in and out."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from oracles import REDUCTIONS, along, assert_close, call, contaminated, expected

import robustly as rb
from robustly._containers.libraries import pandas_labeller
from robustly._containers.unwrap import unwrap
from robustly._slices.scope import LONG_COLUMN

NULLS = [4, None, 1, 9, None, 2, 70]


@pytest.mark.parametrize("name", REDUCTIONS)
@pytest.mark.parametrize(
    "column",
    [
        pd.Series(NULLS, dtype="Int64"), pd.Series(NULLS, dtype="float64[pyarrow]"),
        pl.Series(NULLS), pl.concat([pl.Series(NULLS[:3]), pl.Series(NULLS[3:])], rechunk=False),
        pa.array([0, *NULLS])[1:], pa.chunked_array([NULLS[:3], NULLS[3:]]),
    ],
)  # fmt: skip
def test_nulls_are_always_left_out(name, column):
    assert_close(call(name, column, nan_policy="raise"), expected(name, [4, 1, 9, 2, 70]))


@pytest.mark.parametrize("name", ["median", "mad", "var", "qn"])
@pytest.mark.parametrize("rows", [30, LONG_COLUMN])
def test_frames_are_reduced_by_column(name, rows, rng):
    columns = {"a": contaminated(rng, rows), "b": rng.integers(0, 99, rows)}
    function, x = getattr(rb, name), np.column_stack(list(columns.values()))
    theirs = function(x, axis=0)
    pd.testing.assert_series_equal(function(pd.DataFrame(columns)), pd.Series(theirs, ["a", "b"]))
    assert function(pl.DataFrame(columns)).to_dicts() == [dict(zip("ab", theirs, strict=True))]
    for frame in (pd.DataFrame(columns), pl.DataFrame(columns)):
        assert_close(function(frame, axis=(0, 1)), function(x))
        assert_close(function(frame, axis=1), function(x, axis=1))


def test_pandas_labels_come_back(rng):
    frame = pd.DataFrame(contaminated(rng, (9, 2)), list("abcdefghi"), ["u", "v"])
    pd.testing.assert_frame_equal(rb.quantile(frame, [0.1, 0.5]), frame.quantile([0.1, 0.5]))
    pd.testing.assert_frame_equal(rb.zscores(frame), (frame - frame.mean()) / frame.std())
    pd.testing.assert_series_equal(rb.rolling(frame.u, 3).median(), frame.u.rolling(3).median())
    assert rb.outliers(frame.u).mask.index.equals(frame.index)
    assert rb.summarize(frame).count.to_dict() == {"u": 9, "v": 9}


def test_polars_nulls_come_back():
    scores = rb.zscores(pl.Series("x", [1, None, 2, 3]))
    assert scores.name == "x" and scores.to_list() == [-1, None, 0, 1]


def test_xarray_dimensions_and_coordinates(rng):
    x = contaminated(rng, (6, 3, 4))
    array = xr.DataArray(x, {"time": np.arange(6), "y": list("abc")}, ("time", "y", "x"), "flux")
    xr.testing.assert_allclose(rb.median(array, axis=("time", "x")), array.median(("time", "x")))
    xr.testing.assert_allclose(
        rb.quantile(array, [0.2, 0.7], axis="y"), array.quantile([0.2, 0.7], "y")
    )
    assert_close(rb.mad(array, axis="time"), along("mad", x, 0))
    weights = xr.DataArray([1, 2, 3], dims="y")
    xr.testing.assert_allclose(
        rb.mean(array, axis="y", weights=weights), array.weighted(weights).mean("y")
    )
    with pytest.raises(ValueError, match="depth"):
        rb.median(array, axis="depth")


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_text_column_is_refused_by_name(frame):
    with pytest.raises(TypeError, match="'city'"):
        rb.median(frame({"size": [1, 2], "city": ["a", "b"]}))


@pytest.mark.parametrize(
    "use",
    [
        lambda x, other: rb.median(x, weights=other),
        lambda x, other: rb.median(x, where=other > 0),
        lambda x, other: rb.groupby(x, other),
        lambda x, other: rb.rolling(x, "1s", times=pd.to_datetime(other)),
        rb.regress,
        rb.theil_sen,
    ],
)
def test_different_indexes_are_refused(use):
    x = pd.Series([1.0, 2, 3, 4])
    with pytest.raises(ValueError, match="index"):
        use(x, pd.Series([1, 2, 3, 4], x.index[::-1]))


@pytest.mark.parametrize(
    "wrap", [pl.Series, pa.array, xr.DataArray, lambda x: pd.Series(x, copy=False)]
)
def test_buffers_are_not_copied(wrap):
    x = np.arange(1000.0)
    assert np.shares_memory(unwrap(wrap(x)).data.in_memory().values, x)


def test_accumulators_refuse_reordered_labels_also_after_storage():
    cube = xr.DataArray(np.arange(12.0).reshape(3, 2, 2), {"x": ["a", "b"]}, ("t", "x", "y"))
    for other in cube.sel(x=["b", "a"]), cube.transpose("t", "y", "x"):
        scaler = rb.Standardize.from_dict(rb.Standardize(axis="t").fit(cube).to_dict())
        with pytest.raises(ValueError, match="same dimensions and labels"):
            scaler.transform(other)
        with pytest.raises(ValueError, match="same dimensions and labels"):
            rb.RunningStats().update_many(cube, "t").update_many(other, "t")
    stats = rb.RunningStats().update_many(pd.DataFrame({"a": [1], "b": [10]}))
    with pytest.raises(ValueError, match="same dimensions and labels"):
        stats.update(pd.Series({"b": 10, "a": 1}))
    assert stats.update(pd.Series({"a": 3, "b": 20})).mean.tolist() == [2, 15]


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_companion_tables_must_have_the_same_columns(make):
    table, swapped = make({"a": [1, 2], "b": [3, 4]}), make({"b": [3, 4], "a": [1, 2]})
    with pytest.raises(ValueError, match="columns of weights differ from those of x"):
        rb.mean(table, weights=swapped)
    with pytest.raises(ValueError, match="columns of y differ from those of x"):
        rb.hodges_lehmann(table, swapped)


def test_companions_of_unlabelled_data_must_agree_with_each_other():
    x, series = np.arange(6.0) ** 2, pd.Series([1, 1, 2, 2, 3, 4])
    with pytest.raises(ValueError, match="sample_weight differ from those of y"):
        rb.regress(x, series, sample_weight=series[::-1])
    with pytest.raises(ValueError, match="weights differ from those of labels"):
        rb.groupby(x, series).median(weights=series[::-1])
    assert rb.median(x, weights=series, where=series > 2) == 25


@pytest.mark.filterwarnings("ignore::robustly.ExactFitWarning")
def test_predictions_match_labelled_features_by_name(rng):
    features = xr.DataArray(rng.random((20, 2)), {"f": ["a", "b"]}, ("t", "f"))
    y = features.values @ [1, 5]
    fit = rb.regress(features, y, rng=0)
    assert_close(fit.predict(features.sel(f=["b", "a"])), y)
    assert_close(fit.predict(pd.Series({"b": 1, "a": 0})), [5])


def test_a_null_in_a_where_frame_leaves_the_value_out():
    frame = pd.DataFrame({"a": pd.array([1, None, 3, 5], "Int64")})
    assert rb.median(frame, where=frame > 1).tolist() == [4]
    frame = pl.DataFrame({"a": [1, None, 3, 5]})
    assert rb.median(frame, where=frame > 1).item() == 4


@pytest.mark.parametrize("build", ["_bare_series", "_checked_series"])
def test_a_series_is_the_same_however_it_is_built(build, monkeypatch, rng):
    monkeypatch.setattr(pandas_labeller, "_series_of_numbers", getattr(pandas_labeller, build))
    frame = pd.DataFrame(rng.standard_normal((9, 3)), columns=["a", "b", "c"])
    pd.testing.assert_series_equal(rb.median(frame), frame.median())
    result = rb.rolling(frame["b"], 3).median()
    pd.testing.assert_series_equal(pickle.loads(pickle.dumps(result)), frame.b.rolling(3).median())
    result.iloc[0], result.name = 4.0, "other"
    assert (result.iloc[0], result.to_frame().columns[0], frame["b"].name) == (4.0, "other", "b")


@pytest.mark.parametrize(
    "columns",
    [
        {"a": pd.array([1.0, None, 4.0], "Float64")},
        {"a": pd.array([1.0, None, 4.0], "Float64"), "b": pd.array([1.0, 2.0, 5.0], "Float64")},
        {"a": pd.array([1, None, 4], "Int64"), "b": [1.0, 2.0, 5.0]},
        {"a": pd.array([1.0, None, 4.0], "float64[pyarrow]"), "b": np.float32([1, 2, 5])},
        {"a": [1, 2, 4], "b": [7, 8, 9]},
        {"a": [True, False, True], "b": [False, False, True]},
    ],
)
def test_a_small_frame_is_taken_for_one_block_only_if_it_is(columns):
    frame = pd.DataFrame(columns)
    assert rb.median(frame).tolist() == frame.median().tolist()
