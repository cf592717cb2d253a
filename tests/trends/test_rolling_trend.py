"""Trends that slide, against each window by itself and against SciPy."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import robustly as rb
from robustly._trends import all_pairs

pytestmark = pytest.mark.filterwarnings("ignore::robustly.SmallSampleWarning")
SIZE = 700
SERIES = {
    "noise": lambda rng: rng.standard_t(2, SIZE),
    "walk": lambda rng: rng.normal(size=SIZE).cumsum(),
    "counts": lambda rng: rng.poisson(0.4, SIZE) * 1.0,
    "line": lambda rng: 0.1 * np.arange(SIZE),
    "constant": lambda rng: np.ones(SIZE),
    "regimes": lambda rng: rng.normal(size=SIZE) * 1e6 ** rng.integers(-40, 40, 7).repeat(100),
    "gaps": lambda rng: np.where(np.arange(SIZE) % 200 < 110, rng.normal(size=SIZE), np.nan),
    "infinities": lambda rng: rng.choice([-np.inf, 0, 1, 2.5, np.inf, np.inf], SIZE),
}


def fields(fit):
    return np.array([fit.slope, fit.intercept, fit.low, fit.high, fit.pvalue, fit.count])


def one_by_one(y, x, window, **options):
    rows = [np.append(np.full(window - 1, np.nan), own) for own in (y, x)]
    lanes = np.lib.stride_tricks.sliding_window_view(rows, window, 1)
    return fields(rb.trend(*lanes, axis=1, nan_policy="omit", **options))


@pytest.mark.parametrize("kind", SERIES)
@pytest.mark.parametrize("window", [2, 5, 64, 65])
def test_sliding_changes_no_bit(kind, window, rng):
    y = SERIES[kind](rng)
    for x in (np.arange(SIZE), rng.normal(size=SIZE), rng.integers(0, 4, SIZE)):
        wanted = one_by_one(y, x, window)
        assert_array_equal(fields(rb.rolling(y, window, min_periods=1).trend(x)), wanted)
        for step in (7, 70):
            stepped = rb.rolling(y, window, min_periods=1, step=step).trend(x)
            assert_array_equal(fields(stepped), wanted[:, ::step])


def test_a_robust_beta_is_scipys(rng):
    market = rng.standard_t(4, 5000)
    asset = 1.3 * market + rng.standard_t(3, 5000)
    found = fields(rb.rolling(asset, 63).trend(market, independent=True))
    assert np.isnan(found[:5, :62]).all()
    for stop in rng.integers(63, 5000, 40):
        wanted = stats.theilslopes(
            asset[stop - 63 : stop], market[stop - 63 : stop], method="joint"
        )
        assert_allclose(found[:4, stop - 1], wanted, 1e-12)


@pytest.mark.parametrize("options", [{}, {"period": 4}])
@pytest.mark.parametrize("longest", [29, 30])
def test_windows_that_do_not_slide(options, longest, rng, monkeypatch):
    y, x = rng.normal(size=50), np.delete(np.arange(53.0), [5, 20, 21])
    wanted = one_by_one(y, x, 30, **options), one_by_one(y, x, 50, **options)
    monkeypatch.setattr(all_pairs, "LONGEST", longest)
    assert_allclose(fields(rb.rolling(y, 30, min_periods=1).trend(x, **options)), wanted[0], 1e-9)
    assert_allclose(fields(rb.expanding(y).trend(x, **options)), wanted[1], 1e-9)


def test_huge_x_is_taken_afresh(rng):
    y, x = rng.normal(size=40), rng.normal(size=40) * 1e303
    assert_array_equal(fields(rb.rolling(y, 9, min_periods=1).trend(x)), one_by_one(y, x, 9))


def test_x_may_name_a_column_that_was_left_behind(rng):
    frame = pd.DataFrame({"k": np.arange(60) % 2, "y": rng.normal(size=60), "x": rng.random(60)})
    found = rb.groupby(frame, by="k")["y"].rolling(10, min_periods=1).trend("x")
    assert_array_equal(fields(found)[:, 1::2], one_by_one(frame.y[1::2], frame.x[1::2], 10))
