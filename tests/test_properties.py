import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import REDUCTIONS, assert_close, call, exact_variance, quietly

import robustly as rb

# Eighths are shifted and scaled without rounding.
samples = st.lists(st.integers(-800, 800), min_size=2, max_size=150).map(lambda v: np.array(v) / 8)
LOCATIONS = [
    "median",
    "trimmed_mean",
    "winsorized_mean",
    "mean",
    "huber_location",
    "biweight_location",
    "hampel_location",
    "hodges_lehmann",
]
SCALES = ["mad", "iqr", "std", "robust_scale", "biweight_scale", "qn", "sn"]


@pytest.mark.parametrize("name", REDUCTIONS)
@given(samples, st.randoms())
def test_permutation(name, x, random):
    assert_close(quietly(call, name, random.sample(list(x), len(x))), quietly(call, name, x))


@pytest.mark.parametrize("name", LOCATIONS + SCALES)
@given(samples, st.integers(-(10**6), 10**6), st.sampled_from([-1, 3, 2.0**-200, -(2.0**200)]))
def test_shift_and_scale(name, x, shift, factor):
    moved = call(name, (x + shift) * factor)
    assert_close(
        moved / factor - shift if name in LOCATIONS else moved / abs(factor), call(name, x), 1e-7
    )


@pytest.mark.parametrize(
    "name", ["median", "huber_location", "biweight_location", "hampel_location", "mad", "qn", "sn"]
)
@given(samples, st.sampled_from([1e12, -1e300, np.inf]))
def test_breakdown(name, x, wild):
    assert abs(call(name, np.r_[x, np.full(len(x) - 2, wild)])) < 1e5


@given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=300), st.data())
def test_selection_is_sorting(values, data):
    rank = data.draw(st.integers(0, len(values) - 1))
    q = rank / max(len(values) - 1, 1)
    assert rb.quantile(values, q, method="nearest") == sorted(values)[rank]


@given(samples, st.sampled_from([0, 1e9, 1e14]))
def test_variance_is_the_exact_one(x, offset):
    assert rb.var(x + offset) == pytest.approx(exact_variance(x + offset), rel=1e-14)


@given(st.lists(samples, min_size=1, max_size=5), st.sampled_from([0, 1e12]))
def test_merging_equals_feeding_in_order(parts, offset):
    merged, fed, x = rb.RunningStats(), rb.RunningStats(), np.concatenate(parts) + offset
    for part in parts:
        merged += rb.RunningStats().update_many(part + offset)
    for value in x:
        fed.update(value)
    for stats in (merged, fed):
        assert (stats.count, stats.minimum, stats.maximum) == (len(x), x.min(), x.max())
        assert_close([stats.mean, stats.variance], [x.mean(), exact_variance(x)], 1e-12)


@pytest.mark.parametrize("name", ["median", "mad", "mean", "var", "std"])
@given(samples, st.randoms())
def test_whole_weights_are_repeats(name, x, random):
    weights = np.array([2] + [random.randrange(4) for _ in x[1:]])
    function, spoilt = getattr(rb, name), np.where(weights == 0, np.nan, x)
    assert_close(function(spoilt, weights=weights), function(np.repeat(x, weights)), 1e-12)


@given(samples, st.randoms(), st.sampled_from([0.1, 1 / 3, 1e-9, 7e12]))
def test_weighted_quantiles(x, random, factor):
    weights, q = np.array([random.randrange(1, 4) for _ in x]), np.arange(9) / 8
    repeated = np.repeat(x, weights)
    averaged = np.quantile(repeated, q, method="averaged_inverted_cdf")
    assert_close(rb.quantile(x, q, weights=weights * factor), averaged)
    assert_close(rb.quantile(x, q, weights=weights, method="linear"), np.quantile(repeated, q))


@pytest.mark.parametrize(
    "weights", [[1, -1, 1], [1, np.nan, 1], [1, np.inf, 1], [1, 1], [[1, 1, 1]] * 2]
)
def test_bad_weights_are_refused(weights):
    with pytest.raises(ValueError, match="weights"):
        rb.median([1, 2, 3], weights=weights)


def test_fractional_weights_name_what_works():
    with pytest.raises(ValueError, match="inverted_cdf"):
        rb.quantile([1, 2], 0.5, method="linear", weights=[0.5, 1])
    with pytest.raises(ValueError, match="ddof=0"):
        rb.var([1, 2], weights=[0.5, 1])
    assert_close(rb.var([1, 4], ddof=0, weights=[0.5, 1]), 2)


def test_weights_along_an_axis_and_on_long_samples(rng):
    x, weights = rng.standard_normal((70_001, 2)), rng.integers(0, 3, 70_001)
    assert_close(rb.mad(x, axis=0, weights=weights), rb.mad(np.repeat(x, weights, 0), axis=0), 0)
