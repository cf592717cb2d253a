import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest

import robustly as rb

TIMINGS = np.r_[np.random.default_rng(0).lognormal(0, 0.1, 59), 9]
PLOTTED = [
    rb.outliers, rb.hampel_filter, rb.fit_location, rb.bootstrap,
    lambda x: rb.regress(np.arange(60), x), lambda x: rb.compare(x, x * 2),
]  # fmt: skip
OTHERS = [
    rb.summarize, rb.median_mad, rb.median_interval, rb.sigma_clip, rb.mcd,
    lambda x: rb.theil_sen(np.arange(60), x),
]  # fmt: skip


@pytest.mark.parametrize("make", PLOTTED + OTHERS)
def test_results_print_briefly(make):
    result = make(TIMINGS)
    assert repr(result).startswith(type(result).__name__) and len(repr(result)) < 400
    assert result._repr_html_().count("<tr>") >= 2


@pytest.mark.parametrize("make", PLOTTED)
@pytest.mark.parametrize(
    "x",
    [
        TIMINGS,
        pd.Series(TIMINGS, pd.date_range("2024", periods=60)),
        np.ma.masked_less(TIMINGS, 0.85),
    ],
)
def test_plots_render(make, x):
    figure, ax = plt.subplots()
    assert make(x).plot(ax) is ax
    figure.canvas.draw()
    assert len(ax.get_legend().texts) >= 3 and ax.get_title()
    plt.close(figure)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match=r"pip install.*\[plot\]"):
        rb.outliers(TIMINGS).plot()


@pytest.mark.parametrize("method", ["outliers", "fit_location"])
def test_groups_plot_each_point_against_its_own_group(method):
    x = pd.Series([1.0, 50, 2, 51, 3, 52], pd.date_range("2026-01-01", periods=6, freq="12h"))
    ax = getattr(rb.groupby(x, x.index.hour), method)().plot()
    apart = [2, 2, 2, np.nan, 51, 51, 51]
    assert ax.lines[-1].get_ydata() == pytest.approx(apart, nan_ok=True)


def test_results_show_plain_numbers_and_column_names():
    assert repr(rb.median_mad([44.95399999999999] * 2)) == "MedianMad(median=44.954, mad=0)"
    assert repr(rb.theil_sen([0, 1, 2], [1, 3, 5])) == "Line(slope=2, intercept=1)"
    assert "np." not in repr(rb.median_interval(range(20)))
    for frame in (pd.DataFrame, pl.DataFrame):
        assert "mean={a: 1.5, b: 15}" in repr(rb.summarize(frame({"a": [1, 2], "b": [10, 20]})))
    wide = rb.median_mad(pd.DataFrame({f"<{name}>": [1] for name in "abcdefgh"}))
    assert "<f>: 1, ... 8 in all}" in repr(wide) and "&lt;a&gt;: 1" in wide._repr_html_()
