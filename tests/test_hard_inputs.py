"""Inputs that other libraries get wrong, at sizes that reach each of our paths."""

import numpy as np
import pytest
from numpy import inf, nan
from oracles import assert_close, quietly

import robustly as rb
from robustly._slices.plans import LONG_SAMPLE


def every_path(name, values, *args, **options):
    """The estimate of one sample: alone, in a stack, as a group, as a window and in chunks."""
    x, function = np.asanyarray(values), getattr(rb, name)
    padded = np.ma.concatenate([x, np.ma.masked_all(LONG_SAMPLE, x.dtype)])
    return [
        function(values, *args, **options),
        function(np.ma.stack([x] * 40, axis=1), *args, axis=0, **options)[-1],
        function(padded, *args, **options),
        function(rb.groupby(x, np.zeros(len(x), int)), *args, **options)[0],
        *[
            function(rb.rolling(padded[: len(x) + 300], window, min_periods=1), *args, **options)[
                len(x) - 1
            ]
            for window in (len(x), 300)
        ],
        function(rb.Chunks(lambda: np.array_split(x, 3)), *args, **options),
    ]


@pytest.mark.parametrize(
    "name, values, args, options, right",
    [
        ("median", [1.5e308, 1.7e308], (), {}, 1.6e308),
        ("mean", [1.5e308, 1.7e308], (), {}, 1.6e308),
        ("trimmed_mean", [1.5e308, 1.7e308], (), {}, 1.6e308),
        ("quantile", [-1.5e308, 1.7e308], (0.5,), {}, 1e307),
        ("quantile", np.array([-100, 90, -120, 110], "i1"), (0.5,), {}, -5),
        ("quantile", [12, inf, 3, 20, 7], (0.75,), {}, 20),
        ("huber_location", [1, 2, 3, 4, 7, inf], (), {}, 4.19763999),
        ("huber_location", [1, 2, 3, 4, 7, 1e9], (), {}, 4.19763999),
        ("mean", [1, inf, 2], (), {}, inf),
        ("mad", [1, 2, 3, -inf, inf], (), {"scale": "raw"}, 1),
        ("trimmed_mean", [1, 2, 3, -inf, inf], (), {}, 2),
        ("quantile", np.arange(10.0, 260, 10), (0.28,), {"method": "inverted_cdf"}, 70),
        ("trimmed_mean", np.r_[np.arange(71.0), np.full(29, 1e6)], (0.29,), {}, 49.5),
        ("median", np.ma.masked_equal([6.0, -999, 2, -999, 10, -999, 4], -999), (), {}, 5),
        ("median", np.array([7.5, 1.25, 3, 9, 4.5], ">f8"), (), {}, 4.5),
        ("biweight_location", [6, 6, 6, 6, 2, 6, 50], (), {}, 6),
        ("var", 1e9 + np.arange(1, 5), (), {}, 5 / 3),
    ],
)
def test_on_every_path(name, values, args, options, right):
    np.testing.assert_allclose(every_path(name, values, *args, **options), right, 2e-9)


def test_narrow_sums_do_not_drift():
    assert rb.mean(np.full(3_000_000, 0.7, "f4")) == np.float32(0.7)


def test_an_offset_costs_the_variance_nothing():
    assert rb.summarize(1e9 + np.arange(1, 5)).variance == 1.6666666666666667


def test_infinity_in_a_stream():
    assert rb.RunningStats().update(1).update(inf).update(2).mean == inf
    assert rb.RunningStats().update_many([1, inf, 2]).mean == inf


def test_infinity_among_ties_and_pairs():
    assert rb.outliers([5] * 7 + [inf]).mask.tolist() == [False] * 7 + [True]
    x = np.r_[np.arange(90.0), [inf] * 5, [-inf] * 5]
    for function in (rb.qn, rb.sn, rb.hodges_lehmann, rb.biweight_scale):
        assert function(x) == function(np.clip(x, -1e9, 1e9))


def test_nan_is_never_ranked():
    assert np.isnan(rb.median([nan, 8, 1, 6, 3]))
    assert rb.median([nan, 8, 1, 6, 3], nan_policy="omit") == 4.5
    clamped = rb.winsorize([5, nan, 1, 900, 3, nan, 4, 2, 6, 7], 0.25)
    assert_close(clamped, [5, nan, 3, 6, 3, nan, 4, 3, 6, 6], 0)


def test_rotated_input():
    assert rb.median(np.roll(np.arange(60_000.0), -1)) == 29999.5


@pytest.mark.parametrize(
    "values, window, name, right",
    [
        ([4, 6, 3e12, 5, 8, 2, 7, 3, 9], 4, "var", 10.916666666666666),
        ([812.3, 0.004, 0.3, 0.3, 0.3, 0.3, 0.3], 3, "var", 0),
        ([1e9, 0.3, 0.6, 0, 0, 0], 3, "mean", 0),
        ([2, inf, 4, 6, 1, 8, 3], 3, "mean", 4),
        ([9, 4, 7, inf, 6], 3, "median", 7),
    ],
)
def test_nothing_outlives_its_window(values, window, name, right):
    times = np.arange(len(values)).astype("M8[s]")
    online = rb.SlidingWindow(window)
    for value in values:
        online.update(value)
    results = [
        getattr(rb.rolling(values, window), name)()[-1],
        getattr(rb.rolling(values, f"{window}s", times=times), name)()[-1],
        getattr(online, {"var": "variance"}.get(name, name)),
    ]
    np.testing.assert_allclose(results, right, 4e-16)


def test_chunks_are_not_merged_by_their_medians():
    x = np.tile([1.0, 2, 3, 4, 5, 6, 7, 8, 9, 1000], 4) + np.repeat([0, 5, 10, 15], 10)
    assert rb.median(rb.Chunks(lambda: np.split(x, 4))) == 13.5


def test_pair_counts_past_32_bits():
    assert rb.qn(np.arange(50_000) * 7919 % 50_021, correction=False) == 6702 * 2.21914
    assert rb.hodges_lehmann(np.arange(200_001)) == 100_000


def test_clipping_may_leave_nothing():
    clipped = quietly(rb.sigma_clip, [2, 2, 2, 2, 17], center="mean", spread="mad")
    assert clipped.count == 0 and np.isnan([clipped.mean, clipped.median, clipped.std]).all()


def test_constant_data_scores_zero():
    for function in (rb.zscores, rb.robust_zscores):
        assert not function(np.full(1000, 0.1)).any()


def test_the_textbook_case(rng):
    x = np.r_[10 + 0.5 * rng.standard_normal(20), 1000, 1200, -900]
    assert rb.mean(x) == pytest.approx(65, abs=1)
    for function in (rb.median, rb.trimmed_mean, rb.huber_location):
        assert function(x) == pytest.approx(10, abs=0.4)


def test_outliers_of_logarithms(rng):
    x = rng.lognormal(3, 1, 500)
    found, logs = rb.outliers(x, log=True), rb.outliers(np.log(x))
    assert np.array_equal(found.mask, logs.mask)
    assert_close([found.lower, found.upper], np.exp([logs.lower, logs.upper]))
    with pytest.raises(ValueError, match="positive"):
        rb.outliers([1, 0, 2], log=True)


@pytest.mark.parametrize("window", [4, 3000])
@pytest.mark.parametrize("name", ["var", "std", "zscores"])
def test_infinity_anywhere_in_a_window_gives_no_spread(name, window):
    x = np.arange(3.0 * window)
    x[window + 1] = np.inf
    result = getattr(rb.rolling(x, window), name)()
    assert np.isnan(result[window + 1 : 2 * window + 1]).all()
    assert np.isfinite(result[2 * window + 1 :]).all()


def test_the_extreme_quantiles_survive_negligible_weights():
    x = np.arange(100.0)
    assert rb.quantile(x, [0, 1], weights=np.exp(-abs(x - 50))).tolist() == [0, 99]


def test_tails_that_round_into_each_other_leave_the_median():
    assert rb.trimmed_mean([1, 2, 3, 100], 0.7 - 0.2) == 2.5


def test_an_integer_beyond_float64_is_refused_by_name():
    with pytest.raises(ValueError, match="x holds a number beyond"):
        rb.median([10**400, 1, 2])
    with pytest.raises(ValueError, match="value holds a number beyond"):
        rb.RunningStats().update(10**400)
