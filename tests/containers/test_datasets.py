"""xarray: Datasets, attributes, coordinates as keys, and laziness."""

import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from oracles import assert_close
from xarray.testing import assert_allclose, assert_identical

import robustly as rb


@pytest.fixture
def weather(rng):
    return xr.Dataset(
        {
            "heat": (("time", "site"), rng.random((90, 4)), {"units": "K", "source": "probe"}),
            "rain": (("site", "time"), rng.random((4, 90))),
            "height": ("site", [5, 6, 7, 8]),
            "remark": ("time", ["text"] * 90),
        },
        {
            "time": pd.date_range("2026", periods=90),
            "site": list("abcd"),
            "shift": ("time", np.arange(90) % 2),
        },
        {"title": "weather"},
    )


def test_a_dataset_is_reduced_variable_by_variable(weather):
    ours = rb.median(weather, axis="time")
    assert_identical(ours.drop_vars("height"), weather[["heat", "rain"]].median("time"))
    assert_identical(ours.height, weather.height)
    assert_allclose(rb.mean(weather), weather.drop_vars("remark").mean())
    assert_identical(rb.std(weather, axis="time").height, weather.height)
    assert_close(
        rb.quantile(weather, [0.1, 0.9], axis="time").rain,
        weather.rain.quantile([0.1, 0.9], "time"),
    )
    assert_identical(rb.summarize(weather, axis="time").median, ours)
    assert_identical(
        rb.outliers(weather, axis="time").mask.heat, rb.outliers(weather.heat, axis="time").mask
    )
    data = weather[["heat", "rain"]]
    assert_allclose(
        rb.mean(data, axis="time", where=data > 0.5), data.where(data > 0.5).mean("time")
    )
    with pytest.raises(TypeError, match="must name dimensions"):
        rb.median(weather, axis=0)
    with pytest.raises(ValueError, match="'tiem'"):
        rb.median(weather, axis="tiem")


def test_groups_bins_and_windows_of_a_dataset(weather):
    data = weather[["heat", "rain"]]
    for ours, theirs in [
        (rb.groupby(weather, by="time.month").median(), data.groupby("time.month").median()),
        (rb.groupby(weather, weather["shift"]).mean(), data.groupby("shift").mean()),
        (rb.resample(weather, "7D", axis="time").median(), data.resample(time="7D").median()),
        (rb.rolling(weather, 5, axis="time").median(), data.rolling(time=5).median()),
    ]:
        assert_allclose(ours[["heat", "rain"]], theirs, check_dim_order=False)
        assert ours.attrs == weather.attrs
    table = rb.groupby(weather, by="shift").agg(middle=("heat", "median"), most=("rain", "max"))
    assert_close(table.most, data.rain.groupby("shift").max())
    both = rb.groupby(weather.heat, by=["time.month", "shift"]).median()
    assert_close(both.unstack().sel(shift=1).T, data.heat[1::2].groupby("time.month").median())
    within = rb.groupby(weather, by="shift").rolling("4D").mean()
    assert_close(within.rain[:, ::2], data.rain[:, ::2].rolling(time=2, min_periods=1).mean())


def test_attributes_follow_the_option(weather):
    heat = weather.heat
    with xr.set_options(keep_attrs=True):
        assert rb.median(heat).attrs == rb.mad(heat).attrs == rb.winsorize(heat).attrs == heat.attrs
        for result in (rb.var(heat), rb.zscores(heat), rb.skew(heat), rb.summarize(heat).count):
            assert result.attrs == {"source": "probe"}
    with xr.set_options(keep_attrs=False):
        assert rb.median(heat).attrs == rb.median(weather).attrs == {}
    assert heat.attrs["units"] == "K"


def test_groups_of_dask_arrays_are_lazy(weather):
    def refuse(*_, **__):
        raise AssertionError("computed too early")

    def results(data):
        groups = rb.groupby(data, by="time.month")
        return [
            groups.median(),
            groups.count(),
            groups.robust_zscores(),
            groups.rolling(3).mad(),
            groups.agg(a="median", b="mad"),
            rb.resample(data, "10D").quantile([0.1, 0.9]),
        ]

    with dask.config.set(scheduler=refuse):
        lazy = results(weather.heat.chunk(time=20, site=3))
    for ours, theirs in zip(lazy, results(weather.heat), strict=True):
        assert_identical(ours.compute(), theirs)


def test_variables_of_different_dimensions_each_keep_their_own():
    dataset = xr.Dataset({"a": (("t", "y"), [[1.0, 2, 3], [3, 4, 5]]), "b": ("t", [1.0, 2])})
    xr.testing.assert_equal(
        rb.median(dataset, axis="t", keepdims=True), dataset.median("t", keepdims=True)
    )
