"""Masks, labels and units follow one rule, however deep they lie."""

import collections
import datetime
import json
import pickle
from decimal import Decimal

import astropy.units as u
import cftime
import dask.dataframe as dd
import netCDF4
import numpy as np
import pandas as pd
import pint
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from astropy.nddata import CCDData, NDData
from astropy.utils.masked import Masked
from oracles import assert_close

import robustly as rb

PINT = pint.UnitRegistry()
quantities = pytest.mark.parametrize("having", [u.Quantity, PINT.Quantity])


@pytest.mark.parametrize(
    "outer", [list, tuple, collections.deque, lambda parts: [[p] for p in parts]]
)
@pytest.mark.parametrize(
    "hold",
    [
        lambda v: CCDData([[v]], mask=[[v > 100]], unit="adu"),
        lambda v: NDData([v], mask=np.array([v > 100])),
        lambda v: Masked([v] * u.m, [v > 100]),
        lambda v: np.ma.masked_greater([v], 100),
        lambda v: pl.Series([None if v > 100 else v], dtype=float),
        lambda v: pa.array([None if v > 100 else v], pa.float64()),
        lambda v: pd.Series([None if v > 100 else v], dtype="Float64"),
    ],
)
def test_masks_inside_sequences(hold, outer):
    assert rb.median(outer([hold(v) for v in (5.0, 900.0, 900.0)]), axis=0).item() == 5


def test_a_netcdf_variable_keeps_its_fill_value_out(tmp_path):
    with netCDF4.Dataset(tmp_path / "x.nc", "w") as file:
        file.createDimension("t", 4)
        variable = file.createVariable("v", "f8", ("t",))
        variable[:3] = [1, 2, 3]
        assert rb.mean(variable) == rb.mean([variable, variable]) == 2
        assert rb.RunningStats().update_many(variable).mean == 2


def test_parts_that_are_combined_must_have_the_same_labels():
    first = pd.Series({"a": 1.0, "b": 10.0})
    with pytest.raises(ValueError, match=r"x\[1\] differ from those of x\[0\]"):
        rb.mean([first, first[::-1]], axis=0)
    assert rb.mean([first, first[::-1]]) == 5.5
    assert rb.mean([first, first[::-1]], axis=1).tolist() == [5.5, 5.5]
    square = xr.DataArray([[1, 2], [3, 4]], dims=("y", "x"))
    with pytest.raises(ValueError, match="along the dimension"):
        rb.mean([square, square.T], axis=0)
    with pytest.raises(ValueError, match=r"x\[1\] has shape \(1,\)"):
        rb.mean([first, first[:1]])


@quantities
@pytest.mark.filterwarnings("ignore::robustly.ExactFitWarning")
def test_other_arguments_are_converted_to_the_first_unit(having, rng):
    km, metres = having(np.array([1.0, 2, 3, 4, 50]), "km"), having(2000.0, "m")
    plain, runs = np.array([1.0, 2, 3, 4, 50]), rng.lognormal(0, 0.1, 30)
    assert_close(rb.compare(having(runs, "s"), having(1000 * runs, "ms"), rng=0).ratio, 1)
    assert_close(rb.mad(km, center=metres, scale="raw"), 1)
    assert_close(rb.huber_location(km, scale=metres), rb.huber_location(plain, scale=2))
    assert_close(rb.groupby(km, [0] * 5).mad(center=metres, scale="raw"), [1])
    assert_close(rb.rolling(km, 5).mad(center=metres, scale="raw")[-1], 1)
    assert_close(rb.hampel_filter(km, 3, min_scale=metres).scale[0], 2)
    assert_close(rb.hodges_lehmann(km, km.to("m")), 0)
    assert_close(rb.mean([km, km.to("m")], axis=0), plain)
    assert_close(rb.mean(rb.Chunks(lambda: [km, km.to("m")])), 12)
    assert_close(rb.median_of_medians([km, km.to("m")]), 3)
    assert_close(rb.regress(km, 2 * plain, rng=0).predict(km.to("m")), 2 * plain)
    with pytest.raises(ValueError, match="center has the unit"):
        rb.mad(km, center=having(2.0, "s"))


@quantities
def test_stateful_objects_keep_their_first_unit(having):
    km = having(np.array([1.0, 2, 3]), "km")
    for state in (rb.RunningStats(), rb.RunningMedian(), rb.QuantileSketch(), rb.SlidingWindow(7)):
        state = pickle.loads(pickle.dumps(state.update_many(km)))
        state.update_many(km.to("m")).update(having(2000.0, "m"))
        assert_close(state.mean if isinstance(state, rb.RunningStats) else state.median, 2)
        with pytest.raises(ValueError, match="does not convert"):
            state.update(having(1.0, "s"))
        assert state.count == 7
        if hasattr(state, "merge"):
            with pytest.raises(ValueError, match="unit must be"):
                state.merge(type(state)().update_many(km.to("m")))
    for method in ("standard", "robust"):
        scaler = pickle.loads(pickle.dumps(rb.Standardize(method).partial_fit(km)))
        assert_close(scaler.partial_fit(km.to("m")).transform(km.to("m"))[1], 0)
    assert_close(rb.QuantileSketch().update_many(km).cdf(having(1500.0, "m")), 1 / 3)


def test_a_spread_has_no_zero_point():
    kelvin, celsius = PINT.Quantity([1.0, 1, 1], "K"), PINT.Quantity(2.0, "degC")
    assert_close(rb.hampel_filter(kelvin, 3, min_scale=celsius).scale, [2, 2, 2])


@pytest.mark.filterwarnings("ignore::robustly.ExactFitWarning")
def test_dask_frames_are_matched_by_label(rng):
    frame = pd.DataFrame(rng.standard_normal((40, 2)), columns=["a", "b"])
    y, lazy = frame.a + 5 * frame.b, dd.from_pandas(frame, 2)
    assert_close(rb.regress(frame, y, rng=0).predict(lazy[["b", "a"]]), y)
    with pytest.raises(ValueError, match="columns"):
        rb.Standardize().fit(frame).transform(lazy[["b", "a"]])
    with pytest.raises(ValueError, match="index"):
        rb.regress(lazy, y[::-1])


def test_labels_and_times_name_their_dimension():
    x = xr.DataArray([[1, 2], [10, 20]], dims=("x", "t"))
    labels = xr.DataArray([0, 0], dims="t")
    assert rb.groupby(x, labels).mean().values.ravel().tolist() == [1.5, 15]
    times = xr.DataArray(np.arange(2).astype("M8[s]"), dims="t")
    assert rb.rolling(x, "9s", times=times).mean().values.tolist() == [[1, 1.5], [10, 15]]
    for axis in ("x", 0):
        with pytest.raises(ValueError, match="labels must lie along the dimension 'x'"):
            rb.groupby(x, labels, axis=axis)


@pytest.mark.parametrize("hold", [pd.Series, pl.Series, pa.array, xr.DataArray])
def test_keys_keep_their_zone(hold):
    days = pd.date_range("2026-03-28", periods=3, tz="Europe/Paris")
    keys = rb.groupby([1, 2, 3], hold(days)).keys
    assert list(keys) == list(days) and [key.day for key in keys] == [28, 29, 30]


@pytest.mark.parametrize(
    "labels",
    [
        pd.Index([0.5, 1.5]), pd.date_range("2026-01-01", periods=2, tz="Europe/Paris"),
        pd.Index([datetime.date(2026, 1, 1), True]), pd.Index(["a", "b"], name="site"),
        pd.MultiIndex.from_tuples([("a", 1.5), ("b", 2.5)], names=["k", "v"]),
        pd.period_range("2026-01", periods=2, freq="M"), pd.to_timedelta([1, 2], "s"),
        pd.interval_range(0, 2),
    ],
)  # fmt: skip
def test_column_labels_keep_their_type_also_after_storage(labels):
    frame = pd.DataFrame([[1.0, 2], [3, 5]], columns=labels)
    for state, name in (
        (rb.Standardize().fit(frame), "center_"),
        (rb.RunningStats().update_many(frame), "mean"),
    ):
        stored = json.loads(json.dumps(state.to_dict(), allow_nan=False))
        for held in (state, state.from_dict(stored)):
            pd.testing.assert_index_equal(getattr(held, name).index, labels)


def test_columns_of_one_name_all_come_back():
    table = pa.table([[1, 2], [10, 20]], names=["a", "a"])
    assert [column.to_pylist() for column in rb.mean(table).columns] == [[1.5], [15]]
    assert rb.zscores(table).column_names == ["a", "a"]


def test_a_row_with_any_key_missing_is_left_out():
    keys = pd.MultiIndex.from_arrays([list("xxy"), [1, np.nan, 1]])
    for labels in (keys, pd.Series(list(keys)), keys.to_numpy()):
        assert rb.groupby(pd.Series([1.0, 2, 3]), labels).median().tolist() == [1, 3]


def test_arrow_decimals_in_pandas():
    column = pd.Series([Decimal("1.5"), None, Decimal(2)], dtype=pd.ArrowDtype(pa.decimal128(5, 2)))
    assert rb.mean(column) == 1.75


def test_a_calendar_of_360_days():
    times = xr.CFTimeIndex([cftime.Datetime360Day(2026, 2, day) for day in (28, 29, 30)])
    x = xr.DataArray([1.0, 2, 4], {"time": times})
    assert rb.rolling(x, "2D").mean().values.tolist() == [1, 1.5, 3]
    assert rb.groupby([1, 2, 4], times).mean().tolist() == [1, 2, 4]
