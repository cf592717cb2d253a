import itertools
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from oracles import assert_close
from pandas.testing import assert_frame_equal, assert_series_equal

import robustly as rb

SIDES = list(itertools.product([None, "left", "right"], repeat=2))
RULES = """MS ME 3MS 2ME QS QE QS-DEC 2QE-FEB YS YE 2YS-JUL YE-MAR W 2W-WED D 3D 7h
    B BME BQS SMS""".split()  # noqa: SIM905


def scattered(rng, zone=None, start="2015-01-01"):
    """Many of the times lie on an edge."""
    hours = rng.integers(0, 24 * 700, 60) // (step := rng.choice([1, 24], 60)) * step
    times = pd.Timestamp(start) + pd.to_timedelta(np.sort(hours), "h")
    snapped = [times[0].normalize().replace(day=1), times[-1].normalize() + pd.offsets.MonthEnd()]
    snapped += [snapped[1] + pd.Timedelta("1D")]
    times = times.append(pd.DatetimeIndex(snapped[: rng.integers(4)])).sort_values()
    times = times.tz_localize(zone, ambiguous=True, nonexistent="shift_forward")
    return pd.Series(rng.normal(size=len(times)), times)


@pytest.mark.parametrize("every", RULES)
def test_bins_and_labels_are_pandas(every, rng):
    for (closed, label), zone in itertools.product(SIDES, [None, "Europe/Berlin"]):
        x = scattered(rng, zone)
        expected = x.resample(every, closed=closed, label=label).median()
        given = x.sample(frac=1, random_state=0) if rng.random() < 0.5 else x
        found = rb.resample(given, every, closed=closed, label=label).median()
        assert_series_equal(found, expected, check_freq=zone is None)


@pytest.mark.parametrize(
    ("spelt", "rule"),
    [
        ("1mo", "MS"), ("2 quarters", "2QS"), ("1y", "YS"), (np.timedelta64(3, "M"), "3MS"),
        (pd.offsets.MonthEnd(2), "2ME"), (pd.offsets.QuarterBegin(startingMonth=12), "QS-DEC"),
    ],
)  # fmt: skip
def test_other_spellings(spelt, rule, rng):
    x = scattered(rng, start="1968-06-01")
    assert_series_equal(rb.resample(x, spelt).max(), x.resample(rule).max())


@pytest.mark.parametrize(("every", "period"), [("MS", "M"), ("ME", "M"), ("D", "D"), ("W", "W")])
def test_a_skipped_midnight_moves_no_value_from_its_local_date(every, period):
    times = pd.date_range("2017-01-01", "2018-12-31", freq="30min", tz="America/Sao_Paulo")
    x = pd.Series(np.arange(len(times)), times)
    local = times.tz_localize(None)
    for part in (x, x[local < "2017-10-16"], x[local < "2017-10-15"], x[local > "2018-11-04"]):
        expected = part.groupby(part.index.tz_localize(None).to_period(period)).sum()
        assert_close(rb.resample(part, every).sum().to_numpy(), expected.to_numpy())


@pytest.mark.parametrize("calendar", ["noleap", "360_day"])
@pytest.mark.parametrize("every", ["MS", "ME", "QS-DEC", "YE", "3MS", "10D", "500h"])
def test_model_calendars_are_xarrays(calendar, every, rng):
    times = xr.date_range("1999-11-20", periods=500, calendar=calendar, use_cftime=True)
    cube = xr.DataArray(rng.normal(size=(500, 2)), {"time": times}, ("time", "x"))
    cube = cube[np.r_[:100, 300:500]]
    for sides in ({}, {"closed": "right", "label": "left"}):
        expected = cube.resample(time=every, **sides).median()
        xr.testing.assert_allclose(rb.resample(cube[::-1], every, **sides).median(), expected)


def test_arrays_of_any_unit_and_columns_of_dates():
    days = np.array(["2024-02-29", "2024-01-31", "NaT", "2024-04-01"], "M8[D]")
    for unit in ("D", "s", "ns"):
        bins = rb.resample([1, 2, 3, 4], "ME", times=days.astype(f"M8[{unit}]"))
        assert_close(bins.sum(), [2, 1, np.nan, 4])
        assert bins.keys[1] == np.datetime64("2024-02-29")
    table = rb.resample(pl.DataFrame({"t": days, "v": [1, 2, 3, 4]}), "QS", times="t").sum()
    assert table["t"].dtype == pl.Date
    assert table["v"].to_list() == [3, 4]


def test_numbers_may_close_on_the_right():
    for times, every in (([0, 1, 2, 3, 4], 2), (np.arange(5) / 10 + 0.2, 0.2)):
        bins = rb.resample(np.arange(5), every, times=times, closed="right", label="right")
        assert bins.sum().tolist() == [0, 3, 7]
        assert_close(bins.keys, times[::2])


def test_what_has_no_such_bins_is_refused():
    with pytest.raises(TypeError, match="needs times that are dates"):
        rb.resample([1], "MS", times=np.array([1], "m8[D]"))
    with pytest.raises(ValueError, match="closed must be"):
        rb.resample([1], 1, times=[1], closed="both")
    with pytest.raises(ValueError, match="coarser unit"):
        rb.resample([1], "YE", times=np.array(["2262-01-05"], "M8[ns]"))


@pytest.fixture
def sales(rng):
    times = pd.Timestamp("2020-01-20", tz="Asia/Tokyo") + pd.to_timedelta(
        rng.integers(0, 200, 90), "D"
    )
    shops, tills = rng.choice(list("abc"), 90), rng.integers(0, 2, 90)
    return pd.DataFrame({"shop": shops, "till": tills, "t": times, "v": rng.normal(size=90)})


@pytest.mark.parametrize("by", [["shop"], ["shop", "till"]])
@pytest.mark.parametrize("every", ["ME", "10D"])
def test_keys_and_bins_together(sales, by, every):
    sales = sales[[*by, "t", "v"]]
    expected = sales.groupby([*by, pd.Grouper(key="t", freq=every)]).median()
    bins = rb.groupby(sales, by=by).resample(every, times="t")
    stored = pickle.dumps(bins)
    assert b"robustly._" not in stored
    for groups in (
        bins,
        pickle.loads(stored),
        rb.groupby(sales.set_index("t"), by=by).resample(every),
    ):
        assert_frame_equal(groups.median(), expected)
    assert_series_equal(
        rb.groupby(sales, by=by)["v"].resample(every, times="t").median(), expected.v
    )
    for hold in (pl.from_pandas, pa.Table.from_pandas):
        groups = rb.groupby(hold(sales), by=by)
        for own in (groups, groups["v"]):
            table = own.resample(every, times="t").agg(
                v=("v", "median") if own is groups else "median"
            )
            assert_frame_equal(table.to_pandas(), expected.reset_index(), check_dtype=False)


def test_keys_and_bins_of_plain_arrays():
    bins = rb.groupby([1, 2, 4, 8], ["a", "b", "a", "a"]).resample(10, times=[1, 2, 3, 25])
    assert bins.keys.tolist() == [("a", 0), ("a", 20), ("b", 0)]
    assert bins.sum().tolist() == [5, 8, 2]
