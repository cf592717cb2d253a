"""Windows within groups, steps, expanding windows, other kinds of time, ranks and shapes."""

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from oracles import REDUCTIONS, assert_close, awkward_orders, call, contaminated, expected

import robustly as rb
from robustly._windows import plans

values = st.one_of(st.integers(-5, 5).map(float), st.just(np.nan))
rows = st.lists(
    st.tuples(values, st.sampled_from([0, 1, 2, np.nan]), st.integers(0, 3)), max_size=40
)
closed = st.sampled_from([None, "left", "both", "neither"])
names = st.sampled_from(["median", "mean", "max", "count", "sum"])


def by_group(frame, roll):
    results = pd.Series(np.nan, frame.index)
    for _, group in frame.groupby("key"):
        results[group.index] = roll(group).to_numpy()
    return results


def table(records):
    frame = pd.DataFrame(records, columns=["x", "key", "time"], dtype=float)
    start = pd.Timestamp("2026-03-28 22:00", tz="Europe/Berlin")
    return frame.assign(time=start + pd.to_timedelta(frame.time.cumsum(), "h"))


@given(rows, st.integers(1, 12), st.booleans(), closed, names)
def test_count_windows_within_groups(records, window, center, closed, name):
    frame, options = table(records), {"min_periods": 1, "center": center, "closed": closed}
    ours = getattr(rb.groupby(frame[["x", "key"]], by="key").rolling(window, **options), name)()
    assert list(ours) == ["x"]
    assert_close(ours.x, by_group(frame, lambda g: g.x.rolling(window, **options).agg(name)))


@given(rows, st.integers(1, 6), st.booleans(), closed, names, st.booleans())
def test_duration_windows_within_groups(records, hours, center, closed, name, descending):
    frame = table(records)[:: -1 if descending else 1]
    options = {"window": f"{hours}h", "center": center, "closed": closed}
    ours = getattr(rb.groupby(frame, by="key").rolling(times="time", **options), name)()
    theirs = by_group(frame, lambda g: g.set_index("time").x.rolling(**options).agg(name))
    assert_close(ours.x, theirs)


@given(rows, st.integers(1, 6), st.booleans(), closed, st.sampled_from([1, -1]))
def test_numeric_times_are_like_dates(records, hours, center, closed, way):
    frame, options = table(records)[::way], {"center": center, "closed": closed}
    series = frame.set_index("time").x
    theirs = series.rolling(f"{hours}h", **options).median()
    assert_close(rb.rolling(series, pd.offsets.Hour(hours), **options).median(), theirs)
    numbers = series.index.as_unit("s").asi8 // 3600
    for times, window in [
        (numbers, hours),
        (numbers / 4, hours / 4),
        (numbers.astype(">u8"), float(hours)),
    ]:
        assert_close(rb.rolling(series, window, times=times, **options).median(), theirs)


@given(rows, st.integers(1, 4), names)
def test_expanding(records, least, name):
    frame = table(records)
    ours = getattr(rb.expanding(frame.x, min_periods=least), name)()
    assert_close(ours, frame.x.expanding(least).agg(name))
    ours = getattr(rb.groupby(frame.x, frame.key).expanding(min_periods=least), name)()
    assert_close(ours, by_group(frame, lambda g: g.x.expanding(least).agg(name)))


@pytest.mark.parametrize("window", [3, 50, 300, 5000])
@pytest.mark.parametrize("tiny", [40, 3000])
def test_one_giant_group_among_tiny_ones(rng, window, tiny):
    keys = np.where(rng.random(12_000) < 0.6, -1, rng.integers(0, tiny, 12_000))
    frame = pd.DataFrame({"x": contaminated(rng, len(keys), 0.05), "key": keys})
    ours = rb.groupby(frame.x, frame.key).rolling(window, min_periods=2)
    theirs = frame.groupby("key").x.rolling(window, min_periods=2)
    for name in ("median", "std", "rank", "min"):
        assert_close(getattr(ours, name)(), theirs.agg(name).droplevel(0).sort_index())


@pytest.mark.parametrize("name", REDUCTIONS)
def test_every_reduction_in_every_kind_of_window(name, rng):
    x, keys = contaminated(rng, 60, 0.1), rng.integers(0, 2, 60)
    whole = call(name, rb.rolling(x, 12, min_periods=5))
    for step in (2, 5, 17):
        assert_close(call(name, rb.rolling(x, 12, min_periods=5, step=step)), whole[..., ::step])
    within = call(name, rb.groupby(np.c_[x, x].T, keys, axis=1).rolling(12, min_periods=5))
    own = call(name, rb.rolling(x[keys == 1], 12, min_periods=5))
    assert_close(within[..., 1, keys == 1], own)
    assert_close(call(name, rb.expanding(x))[..., -1], expected(name, x))


@pytest.mark.parametrize("window", [9, 300, 3000, "400s"])
@pytest.mark.parametrize("step", [2, plans.THINNED, plans.THINNED + 1, 700, 10**30])
def test_steps(rng, window, step):
    series = pd.Series(contaminated(rng, 9000, 0.05), pd.to_datetime(np.arange(9000), unit="s"))
    every = slice(None, None, min(step, 9000))
    ours, whole = (rb.rolling(series, window, min_periods=1, step=k) for k in (step, None))
    for name in ("median", "var", "rank", "count", "robust_zscores"):
        pd.testing.assert_series_equal(getattr(ours, name)(), getattr(whole, name)().iloc[every])


def test_steps_in_other_containers():
    x = np.array([1.0, 5, 2, 8, 3])
    theirs = pd.Series(x).rolling(2, step=2).median()
    for held in (pl.Series(x), da.from_array(x, 2), np.ma.array(x), x.tolist()):
        assert_close(np.asarray(rb.rolling(held, 2, step=2).median()), theirs)
        assert np.shape(rb.rolling(held, 2, step=2).zscores()) == (3,)
    with pytest.raises(ValueError, match="step must be at least 1"):
        rb.rolling(x, 2, step=0)


@pytest.mark.parametrize(
    "window",
    [1, 9, plans.COUNTED_TOGETHER, plans.COUNTED_TOGETHER + 1, "20s", f"{plans.COUNTED + 9}s"],
)
@pytest.mark.parametrize("kind", ["distinct", "tied", "missing"])
def test_ranks_agree_with_pandas(rng, window, kind):
    x = contaminated(rng, 5000, 0.1 * (kind == "missing"))
    series = pd.Series(
        x.round() if kind == "tied" else x, pd.to_datetime(np.arange(5000), unit="s")
    )
    for pct in (False, True):
        ours = rb.rolling(series, window, min_periods=1).rank(pct=pct)
        assert_close(ours, series.rolling(window, min_periods=1).rank(pct=pct))


@pytest.mark.parametrize("window", [5, 501])
def test_a_point_is_ranked_wherever_it_is_in_its_window(rng, window):
    x, half, at = rng.integers(0, 30, 1200).astype(float), window // 2, range(600, 900, 7)
    centred = [scipy.stats.rankdata(x[i - half : i + half + 1])[half] for i in at]
    assert_close(rb.rolling(x, window, center=True).rank()[at], centred)
    left_out = rb.rolling(x, window, closed="left").rank(pct=True)
    assert_close(left_out, rb.rolling(x, window + 1).rank(pct=True))


@pytest.mark.parametrize("name", ["skew", "kurtosis"])
def test_shapes_forget_a_spike_and_ignore_scale(rng, name):
    x, oracle = rng.gamma(2, size=300), getattr(scipy.stats, name)
    views = np.lib.stride_tricks.sliding_window_view(x, 20)
    spiked = np.r_[1e300, np.inf, x]
    assert_close(getattr(rb.rolling(spiked, 20), name)()[21:], oracle(views, 1, bias=False))
    for moved in (x * 1e300, x * 1e-290, x + 1e6):
        assert_close(getattr(rb.rolling(moved, 20), name)(bias=True)[19:], oracle(views, 1), 1e-7)
        assert_close(getattr(rb, name)(moved, bias=True), oracle(x), 1e-7)
        chunks = rb.Chunks(lambda moved=moved: np.split(moved, 3))
        assert_close(getattr(rb, name)(chunks), getattr(pd.Series(x), name)(), 1e-7)
    assert np.isnan(getattr(rb.rolling(np.full(9, 0.1), 5), name)()).all()


def test_times_out_of_order_name_the_group_and_row():
    frame = pd.DataFrame({"key": list("ababab"), "time": [1, 5, 2, 7, 3, 6], "x": 1.0})
    with pytest.raises(ValueError, match="row 5, in group 'b', steps backwards from 7 to 6"):
        rb.groupby(frame, by="key").rolling(2, times="time")
    with pytest.raises(ValueError, match="no column 'tiem'"):
        rb.groupby(frame, by="key").rolling(2, times="tiem")
    with pytest.raises(ValueError, match="position 1 is nan"):
        rb.rolling([1, 2], 0.5, times=[0, np.nan])
    with pytest.raises(TypeError, match="takes a number"):
        rb.rolling([1, 2], "1h", times=[0, 1])
    with pytest.raises(TypeError, match="window must be a count"):
        rb.rolling(pd.Series([1, 2]), 2.0)


@pytest.mark.parametrize("length", [plans.BANDED - 1, plans.BANDED])
@pytest.mark.parametrize("order", ["random", "sorted", "reversed", "two-valued", "late"])
def test_long_expanding_quantiles(rng, length, order):
    late = np.where(np.arange(length) < length // 3, np.nan, contaminated(rng, length, 0.3))
    series = pd.Series({**awkward_orders(rng, length), "late": late}[order])
    assert_close(rb.expanding(series).median(), series.expanding().median())
    for q in (0, 0.01, 0.9, 1):
        theirs = series.expanding(9).quantile(q, interpolation="higher")
        assert_close(rb.expanding(series, min_periods=9).quantile(q, method="higher"), theirs)
