import numpy as np
import pandas as pd
import pytest
from oracles import assert_close, awkward_orders, contaminated, mad, robust_scale

import robustly as rb


@pytest.mark.parametrize(
    "hold", [np.array, list, iter, pd.Series, lambda x: map(np.array, [x[:1], x[1:]])]
)
def test_running_stats_take_any_iterable(hold):
    stats = rb.RunningStats().update_many(hold([1, 2, 3, 4]))
    assert (stats.count, stats.mean, stats.std) == (4, 2.5, 1.2909944487358056)


@pytest.mark.parametrize(
    "make", [rb.RunningStats, rb.RunningMedian, rb.QuantileSketch, lambda **_: rb.SlidingWindow(5)]
)
def test_a_refused_update_changes_nothing(make):
    state = make(nan_policy="raise").update_many([1, 2, 3])
    before = state.to_dict()
    for bad in ("a", 1j, [1, 2]):
        with pytest.raises((TypeError, ValueError), match="value"):
            state.update(bad)
    with pytest.raises(TypeError):
        state.update_many(iter([1.0] * 100_000 + ["a"]))
    if hasattr(state, "nan_policy"):
        with pytest.raises(ValueError, match="NaN"):
            state.update_many([5, np.nan])
    assert state.to_dict() == before


@pytest.mark.parametrize(
    "make, name",
    [(rb.RunningStats, "mean"), (rb.RunningMedian, "median"), (rb.QuantileSketch, "median")],
)
def test_nan_and_emptiness(make, name):
    with pytest.warns(rb.SmallSampleWarning):
        assert np.isnan(getattr(make(), name))
    assert np.isnan(getattr(make().update(np.nan).update_many([1, 3]), name))
    omitting = make(nan_policy="omit").update(np.nan).update_many([1, np.nan, 3])
    assert (omitting.count, getattr(omitting, name)) == (2, 2)
    assert getattr(make().update_many(np.ma.masked_equal([1, 99, 3], 99)), name) == 2


def test_an_accumulator_for_each_column(rng):
    frame = pd.DataFrame(contaminated(rng, (99, 2), 0.1), columns=["a", "b"])
    first, second = (
        rb.RunningStats(nan_policy="omit").update_many(p, axis=0) for p in (frame[:40], frame[40:])
    )
    pd.testing.assert_series_equal((first + second).variance, frame.var())
    assert first.count.tolist() == frame[:40].count().tolist()
    with pytest.raises(ValueError, match="columns"):
        first.update_many(np.ones((2, 3)), axis=0)


@pytest.mark.parametrize("size", [1, 4, 101])
def test_a_sliding_window_equals_rolling(size, rng):
    for x in [contaminated(rng, 400, 0.1), *awkward_orders(rng, 400).values()]:
        window, rolled = rb.SlidingWindow(size, min_periods=1), rb.rolling(x, size, min_periods=1)
        rows = [
            (
                window.update(value).median,
                window.mad,
                window.quantile(0.3),
                window.mean,
                window.variance,
            )
            for value in x
        ]
        assert_close(
            np.transpose(rows)[:3], [rolled.median(), rolled.mad(), rolled.quantile(0.3)], 0
        )
        assert_close(np.transpose(rows)[3:], [rolled.mean(), rolled.var()], 1e-12)
        assert_close(rb.SlidingWindow(size, min_periods=1).update_many(x).mad, window.mad, 0)


def test_running_median(rng):
    for x in awkward_orders(rng, 300).values():
        running = rb.RunningMedian()
        assert_close(
            [running.update(v).median for v in x], pd.Series(x).expanding().median(), 1e-15
        )
        assert running.update_many(x[:77]).median == np.median(np.r_[x, x[:77]])


def rank_error(sketch, x):
    q, ordered = np.linspace(0, 1, 1001), np.sort(x)
    low, high = (
        np.searchsorted(ordered, sketch.quantile(q), side) / len(x) for side in ("left", "right")
    )
    return np.maximum(low - q, q - high).max()


@pytest.mark.parametrize("bound", [0.005, 0.05])
@pytest.mark.parametrize("parts", [1, 300])
def test_the_sketch_keeps_its_bound(bound, parts, rng):
    for x in awkward_orders(rng, 300_000).values():
        merged, fed = rb.QuantileSketch(bound, rng=rng), rb.QuantileSketch(bound, rng=rng)
        for part in np.array_split(x, parts):
            merged.merge(rb.QuantileSketch(bound, rng=rng).update_many(part))
            fed.update_many(part)
        for sketch in (merged, fed):
            assert (sketch.count, sketch.minimum, sketch.maximum) == (len(x), x.min(), x.max())
            assert rank_error(sketch, x) <= bound
            assert abs(sketch.cdf(x[0]) - np.mean(x <= x[0])) <= bound
            assert sum(map(len, sketch.to_dict()["levels"])) < 9000


def test_a_small_sketch_is_exact(rng):
    x, sketch = contaminated(rng, 2000), rb.QuantileSketch()
    for value in x:
        sketch.update(value)
    assert_close(
        [sketch.median, sketch.mad, sketch.quantile(0.99)],
        [np.median(x), mad(x), np.quantile(x, 0.99)],
        1e-14,
    )


def test_unlike_sketches_do_not_merge():
    with pytest.raises(ValueError, match="rank_error"):
        rb.QuantileSketch(0.01).merge(rb.QuantileSketch(0.02))


@pytest.mark.parametrize(
    "method, center, scale, slack",
    [
        ("standard", np.mean, lambda x: x.std(ddof=1), 1e-12),
        ("robust", np.median, robust_scale, 0.02),
    ],
)
def test_standardize(method, center, scale, slack, rng):
    x = contaminated(rng, (20_000, 3))
    theirs = [np.apply_along_axis(function, 0, x) for function in (center, scale)]
    whole, partial = rb.Standardize(method), rb.Standardize(method)
    assert_close(whole.fit_transform(x), (x - theirs[0]) / theirs[1])
    assert_close(whole.inverse_transform(whole.transform(x)), x)
    for part in np.array_split(x, 7):
        partial.partial_fit(part)
    assert_close([partial.center_, partial.scale_], theirs, slack)
    assert partial.approximate_ == (method == "robust")


def test_standardize_refuses_misuse():
    frame = pd.DataFrame({"a": [1, 2, 3], "b": [5, 5, 5]})
    with pytest.raises(rb.NotFittedError, match="fit"):
        rb.Standardize().transform(frame)
    scaler = rb.Standardize().fit(frame)
    assert scaler.transform(frame).to_dict("list") == {"a": [-1, 0, 1], "b": [0, 0, 0]}
    for other in (frame[["b", "a"]], frame[["a"]], np.ones((2, 3))):
        with pytest.raises(ValueError, match="columns"):
            scaler.transform(other)


@pytest.mark.parametrize("size", [0, 1, 500, 70_000])
def test_running_medians_merge(size, rng):
    x, y = contaminated(rng, 301), 5 + contaminated(rng, size)
    first, second = rb.RunningMedian().update_many(x), rb.RunningMedian().update_many(y)
    assert first.merge(second) is first
    assert (first.count, first.median, second.count) == (301 + size, np.median(np.r_[x, y]), size)
    assert first.merge(first).update(1e9).median == np.median(np.r_[x, y, x, y, 1e9])
    assert np.isnan(first.merge(rb.RunningMedian().update(np.nan)).median)
    with pytest.raises(ValueError, match="NaN"):
        rb.RunningMedian(nan_policy="raise").merge(first)
    with pytest.raises(TypeError, match="other must"):
        first.merge(rb.RunningStats())
