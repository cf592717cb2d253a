import itertools
import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr

import robustly as rb

TIMES = pd.date_range("2026-03-28", periods=60, freq="h", tz="Europe/Berlin", name="t")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.fixture
def x(rng):
    values = rng.uniform(-1, 1, 60)
    values[[20, 21, 22, 24, 59]] = 30, -50, 40, 20, 25
    return values


@pytest.mark.parametrize("gap", [1, 2, 5])
def test_runs_are_those_of_a_plain_loop(gap, rng):
    found = rb.outliers(rng.standard_t(1, (300, 3)), axis=0)
    expected = []
    for column, row in zip(*np.nonzero(found.mask.T), strict=True):
        if not expected or expected[-1][0] != column or row - expected[-1][2] > gap:
            expected.append([column, row, row, 0, 0.0])
        last = expected[-1]
        last[2:] = row, last[3] + 1, max(last[4], found.scores[row, column], key=abs)
    table = found.episodes(gap)
    assert list(table) == ["column", "start", "end", "count", "peak_score"]
    assert np.array(list(table.values())).T.tolist() == expected


def test_runs_follow_the_times_in_any_order_of_rows(x):
    series = pd.Series(x, TIMES)
    for given in (series, series[::-1], series.sample(frac=1, random_state=0)):
        table = rb.outliers(given).episodes()
        assert table.start.tolist() == list(TIMES[[20, 24, 59]])
        assert table.end.tolist() == list(TIMES[[22, 24, 59]])
        assert table.peak_score[0] == rb.robust_zscores(x)[21]
    assert rb.outliers(series).episodes("2h")["count"].tolist() == [4, 1]
    assert rb.outliers(series[:20]).episodes().dtypes.equals(table.dtypes)
    with pytest.raises(ValueError, match="needs times"):
        rb.outliers(x).episodes("2h")
    with pytest.raises(ValueError, match="gap"):
        rb.outliers(x).episodes(0)


@pytest.mark.parametrize("hold", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_groups_have_runs_and_lines_of_their_own(hold, x):
    frame = pd.DataFrame({"host": ["_a", "b$"] * 30, "t": TIMES, "v": x + [0, 100] * 30})
    windows = rb.groupby(hold(frame), by="host")["v"].rolling("1D", closed="left", times="t")
    for own in (windows, pickle.loads(pickle.dumps(windows))):
        stored = pickle.dumps(own.outliers(10))
        assert b"robustly._" not in stored
        table = pickle.loads(stored).episodes()
        assert type(table) is type(hold(frame))
        table = table if isinstance(table, pd.DataFrame) else table.to_pandas()
        assert table.host.tolist() == ["_a", "b$", "b$"]
        assert table.end.tolist() == list(TIMES[[24, 21, 59]])
        assert table["count"].tolist() == [3, 1, 1]
    ax = windows.outliers(10).plot()
    ax.figure.canvas.draw()
    assert [text.get_text()[-1] for text in ax.get_legend().texts[:2]] == ["a", "$"]
    assert ax.lines[0].get_xdata()[-1] == TIMES[58].tz_localize(None)
    assert np.nanmax(abs(np.diff(ax.lines[-1].get_ydata()))) < 2


def test_bins_of_time_cut_no_run(x):
    times = TIMES.tz_localize(None).to_numpy()
    assert rb.resample(x, "21h", times=times).outliers().episodes()["count"].tolist() == [3, 1, 1]
    both = rb.groupby(x, np.arange(60) // 40).resample("21h", times=times)
    assert both.outliers().episodes()["key"].tolist() == [0, 0, 1]


def test_a_cube_runs_along_its_times(x):
    coords = {"site": ["n", "s"], "t": TIMES.tz_convert(None)}
    cube = xr.DataArray([x[::-1], x], coords, ("site", "t"))
    table = rb.outliers(cube).episodes()
    assert table.site.values.tolist() == list("nnnsss")
    assert table.start.values[3] == cube.t.values[20]
    with pytest.raises(TypeError, match="one variable"):
        rb.outliers(cube.to_dataset(name="v"), axis="t").episodes()


def test_plots_follow_times_that_were_given(x):
    depths = np.arange(60) ** 1.1
    for result in (
        rb.rolling(x, 30.0, times=depths).outliers(),
        rb.hampel_filter(x, 30.0, times=depths),
    ):
        assert result.plot().lines[-1].get_xdata().tolist() == depths.tolist()
    stepped = rb.rolling(x, 15, step=2).outliers()
    assert stepped.episodes()["start"].tolist() == [20]
    assert stepped.plot().lines[-1].get_xdata()[-1] == 58


def test_levels_as_a_table(rng):
    series = pd.Series(np.repeat([10.0, 20.0], 30) + rng.normal(0, 0.1, 60), TIMES)
    series.iloc[[0, 29]] = np.nan
    for given in (series, series[::-1]):
        table = rb.changepoints(given).to_frame()
        assert table.start.tolist() == list(TIMES[[1, 30]])
        assert table.end.tolist() == list(TIMES[[28, 59]])
        assert table["count"].tolist() == [28, 30]
        assert table.level.tolist() == [series[:30].median(), series[30:].median()]
    assert rb.changepoints(pl.Series(series.to_numpy())).to_frame()["start"].to_list() == [1, 30]
    assert rb.changepoints([np.nan]).to_frame()["count"].tolist() == []


@pytest.mark.parametrize(
    ("side", "rate"), list(itertools.product(["upper", "lower"], [None, 0.01]))
)
def test_the_hampel_filter_watches_one_side(side, rate, rng):
    x = rng.standard_t(2, 500)
    one = rb.hampel_filter(x, 21, side=side, false_alarm_rate=rate)
    both = rb.hampel_filter(x, 21, false_alarm_rate=rate and 2 * rate)
    expected = both.mask & ((x > both.median) == (side == "upper"))
    assert 0 < expected.sum() < both.mask.sum()
    assert (one.mask == expected).all()
    assert (one.cleaned == np.where(expected, both.median, x)).all()
    one.plot().figure.canvas.draw()
