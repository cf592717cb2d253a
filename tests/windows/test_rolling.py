import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import REDUCTIONS, assert_close, awkward_orders, call, contaminated, expected, mad

import robustly as rb
from robustly._windows.plans import ITERATED_ROW, SORTED_ROW, SORTED_STRIPS, SUMMED_STRIPS

values = st.lists(st.integers(-9, 9) | st.just(np.nan), max_size=50)
closed = st.sampled_from([None, "right", "left", "both", "neither"])
INCREMENTAL = ["median", "quantile", "iqr", "mad", "trimmed_mean", "mean", "var"]


def assert_like_pandas(series, window, **options):
    ours, theirs = rb.rolling(series, window, **options), series.rolling(window, **options)
    for name in ("median", "mean", "var", "min", "max", "count"):
        assert_close(getattr(ours, name)(), getattr(theirs, name)(), 1e-9)


@given(values, st.integers(1, 60), st.booleans(), closed, st.data())
def test_count_windows_are_pandas(x, window, center, closed, data):
    least = data.draw(st.none() | st.integers(0, window))
    assert_like_pandas(
        pd.Series(x, dtype=float), window, center=center, closed=closed, min_periods=least
    )


@given(
    values, st.integers(1, 12), st.booleans(), closed, st.none() | st.integers(0, 4),
    st.sampled_from([None, "Europe/Berlin"]), st.randoms(),
)  # fmt: skip
def test_duration_windows_are_pandas(x, hours, center, closed, least, zone, random):
    steps = np.cumsum([random.choice([0, 0, 1, 1, 2, 7]) for _ in x])
    start = pd.Timestamp("2024-03-30 20:00", tz=zone)  # Clocks go forward that night.
    series = pd.Series(x, start + pd.to_timedelta(steps, "h"), float)
    assert_like_pandas(series, f"{hours}h", center=center, closed=closed, min_periods=least)


def assert_windows(name, x, window, rng, **options):
    ours = call(name, rb.rolling(x, window, min_periods=2, **options))
    size = int(window[:-1]) if isinstance(window, str) else window
    for stop in {1, 2, min(size, len(x)), len(x), *rng.integers(1, len(x), 25)}:
        theirs = expected(name, x[max(stop - size, 0) : stop], least=2)
        assert_close(
            ours[..., stop - 1].ravel()[name == "summarize" :],
            theirs.ravel()[name == "summarize" :],
        )


@pytest.mark.parametrize("name", REDUCTIONS)
@pytest.mark.parametrize("window", [6, 301])
def test_every_reduction(name, window, rng):
    assert_windows(name, contaminated(rng, 700, 0.1), window, rng)


@pytest.mark.parametrize("name", INCREMENTAL)
@pytest.mark.parametrize(
    "window",
    [3, 8, 33, SORTED_ROW, SORTED_ROW + 1, SORTED_STRIPS, SORTED_STRIPS + 1, SUMMED_STRIPS,
     SUMMED_STRIPS + 1, 10_001, 50_000],
)  # fmt: skip
@pytest.mark.parametrize("missing", [0, 0.1])
def test_each_method_across_blocks(name, window, missing, rng):
    x = contaminated(rng, 30_000, missing)
    assert_windows(name, x, window, rng)
    assert_windows(name, x, f"{window}s", rng, times=np.arange(len(x)).astype("M8[s]"))


@pytest.mark.parametrize("name", ["median", "mad", "trimmed_mean"])
@pytest.mark.parametrize("window", [10, 1000])
def test_awkward_orders(name, window, rng):
    for x in awkward_orders(rng, 9000).values():
        assert_windows(name, x, window, rng)


@pytest.mark.parametrize("name", INCREMENTAL)
@pytest.mark.parametrize("window", [5, 301, 3000])
def test_what_has_left_a_window_changes_no_bit(name, window, rng):
    x = contaminated(rng, 9000)
    spiked = np.r_[1e300, -np.inf, np.nan, 3e12, x[4:]]
    clean, ours = (
        call(name, rb.rolling(series, window))[..., window + 3 :] for series in (x, spiked)
    )
    assert_close(ours, clean, 1e-13 if name == "trimmed_mean" else 0)
    with rb.threads(1):
        assert_close(call(name, rb.rolling(spiked, window))[..., window + 3 :], ours, 0)


def test_columns_dtypes_and_masks(rng):
    x = np.ma.masked_less(rng.integers(0, 999, (500, 3)).astype(">u2"), 50)
    theirs = pd.DataFrame(x.astype(float).filled(np.nan)).rolling(9, min_periods=3).median()
    assert_close(rb.rolling(x, 9, min_periods=3).median(), theirs)
    assert_close(rb.rolling(x.T, 9, min_periods=3, axis=1).median().T, theirs)
    assert rb.rolling(np.ones(9, "f4"), 3).mad().dtype == "f4"


def test_scores(rng):
    series = pd.Series(contaminated(rng, 200))
    windows, ours = series.rolling(9, closed="left"), rb.rolling(series, 9, closed="left")
    assert_close(ours.zscores(), (series - windows.mean()) / windows.std())
    assert_close(ours.robust_zscores(), (series - windows.median()) / windows.apply(mad, raw=True))


@pytest.mark.parametrize(
    "window", ["90min", "1.5h", np.timedelta64(90, "m"), datetime.timedelta(hours=1.5)]
)
def test_spellings_of_a_duration(window):
    times = np.arange(4).astype("M8[h]")
    assert rb.rolling([1, 2, 4, 8], window, times=times).min().tolist() == [1, 1, 2, 4]


@pytest.mark.parametrize(
    "window, options, message",
    [
        ("1s", {"times": np.array([1, 3, 2], "M8[s]")}, "position 2 steps backwards"),
        ("1s", {"times": np.array([1, "NaT", 2], "M8[s]")}, "position 1 is NaT"),
        ("1s", {}, "needs times"), ("1 fortnight", {}, "window must"), (0, {}, "window must"),
        (2.5, {}, "window must"), (2, {"min_periods": 3}, "min_periods"),
        (2, {"closed": "open"}, "closed"),
    ],
)  # fmt: skip
def test_bad_windows(window, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        rb.rolling([1, 2, 3], window, **options)


@pytest.mark.parametrize("min_scale", [0, 1.5])
def test_hampel_filter(min_scale, rng):
    x = contaminated(rng, 300, 0.05)
    windows = [x[max(i - 5, 0) : i + 6] for i in range(300)]
    medians, mads = np.transpose([expected("median_mad", window) for window in windows])
    flagged = abs(x - medians) > 3 * np.maximum(mads, min_scale)
    ours = rb.hampel_filter(x, min_scale=min_scale)
    assert flagged.any() and np.array_equal(ours.mask, flagged)
    assert_close(ours.cleaned, np.where(flagged, medians, x))


def test_a_scale_of_zero_warns_once():
    x = np.resize([1.0] * 9 + [2], 50_000)
    with pytest.warns(RuntimeWarning, match="min_scale") as caught:
        assert rb.hampel_filter(x).mask.sum() == 5000
    assert len(caught) == 1 and not rb.hampel_filter(x, min_scale=1).mask.any()


@pytest.mark.parametrize("name", ["huber_location", "robust_scale"])
@pytest.mark.parametrize("window", [31, 33, ITERATED_ROW, ITERATED_ROW + 1, 3000])
def test_iterations_and_scale_fallbacks_in_long_windows(name, window, rng):
    x = contaminated(rng, 9000, 0.02)
    for series in (x, 1e4 + x.cumsum(), x.round(), np.where(rng.random(len(x)) < 0.8, 0, x)):
        assert_windows(name, np.nan_to_num(series, nan=series[0]), window, rng)
    assert_windows(name, x, f"{window}s", rng, times=np.arange(len(x)).astype("M8[s]"))


@pytest.mark.parametrize("window", [300, 2000])
def test_long_windows_tell_neighbouring_floats_apart(window, rng):
    x = np.where(rng.random(9000) < 0.01, -1e300, 1 + rng.integers(0, 500, 9000) * 2.0**-52)
    ours = rb.rolling(x, window).quantile(0.3, method="lower")
    assert np.array_equal(ours, pd.Series(x).rolling(window).quantile(0.3, "lower"), equal_nan=True)


@pytest.mark.parametrize("step", [[2], np.timedelta64(3)])
def test_an_argument_that_cannot_be_hashed_is_named(step):
    with pytest.raises(TypeError, match="step must be an integer"):
        rb.rolling(np.ones(9), 3, step=step)
