"""polars orders NaN above every number, so too little data must be null there, and in Arrow."""

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from oracles import quietly

import robustly as rb

columns = pytest.mark.parametrize("column", [pl.Series, pa.array])


def kinds(result):
    """A letter for each value: null (-), NaN (n) or a number (x)."""
    values = pl.Series(result).to_list()
    return "".join("-" if value is None else "n" if value != value else "x" for value in values)


def test_a_filter_raises_no_false_alert():
    assert not (rb.rolling(pl.Series([1.0, 2, 3, 4, 5]), 3).median() > 100).any()


@columns
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("window", [3, 300, 3000])
@pytest.mark.parametrize(
    "name", ["median", "mad", "mean", "std", "max", "count", "sn", "zscores", "robust_zscores"]
)
def test_windows(name, window, dtype, column):
    x = column(np.arange(window + 1, dtype=dtype))
    assert kinds(getattr(rb.rolling(x, window), name)()) == "-" * (window - 1) + "xx"


@columns
def test_only_a_lack_of_data_is_null(column):
    x = column([None, None, 1.0, np.nan, 2.0, 3.0, 4.0, 5.0])
    groups = rb.groupby(x, [0, 0, 1, 1, 2, 3, 3, None])
    assert kinds(quietly(groups.median)) == "-nxx"
    assert kinds(quietly(groups.std)) == "-n-x"
    assert kinds(quietly(groups.zscores))[4:] == "-xx-"
    assert kinds(quietly(groups.outliers, log=True).upper) == "-xxx"
    assert kinds(quietly(groups.sigma_clip).mean) == "-xxx"
    infinities = rb.rolling(column([np.inf, -np.inf, 1.0]), 2, min_periods=1)
    assert kinds(infinities.mean()) == "xnx"
    assert kinds(rb.rolling(column([1.0, 2.0]), 2, min_periods=1).var()) == "-x"


@pytest.mark.parametrize("rows", [3, 270_000])
def test_columns_and_rows_of_a_table(rows):
    frame = pl.DataFrame({"a": np.ones(rows), "b": pl.Series([None] * rows, dtype=float)})
    assert quietly(rb.median, frame).row(0) == (1, None)
    assert kinds(quietly(rb.var, frame, axis=1)) == "-" * rows


def test_rows_that_a_model_dropped(rng):
    x = pl.Series([None, *rng.standard_normal(30).tolist()])
    fit = rb.regress(x, x.fill_null(0) + rng.standard_normal(31), rng=0)
    for result in (fit.residuals, fit.weights, fit.predict(x), rb.mcd(x, rng=0).distances):
        assert kinds(result) == "-" + "x" * 30


def test_as_input_a_missing_result_is_a_nan():
    assert np.isnan(rb.mean(rb.rolling([1, 2, 3], 2).median()))
