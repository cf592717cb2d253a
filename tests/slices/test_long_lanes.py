"""One long lane that threads share gives what one thread finds in one copy of it."""

from functools import partial
from typing import get_args

import astropy.stats
import numpy as np
import pytest
from threaded import SHAPES, planned_for

import robustly as rb
from robustly._kernels.ranks import QuantileMethod
from robustly._slices import ascending, pair_sums, plans

LONG = ascending.LONG_COST // 80 + 1
PAIRWISE = {
    "qn": rb.qn,
    "hodges_lehmann": rb.hodges_lehmann,
    "shift": lambda x, **options: rb.hodges_lehmann(x, np.arange(-7.0, 30), **options),
    "sn": rb.sn,
}
CLIPPED = "mean median std count lower upper".split()  # noqa: SIM905


def as_group(x):
    """A group of this size is not shared among threads."""
    assert len(x) < plans.LONG_SAMPLE
    return rb.groupby(x, np.zeros(len(x), int))


@pytest.fixture
def all_long(monkeypatch):
    """From 2**15 values."""
    monkeypatch.setattr(ascending, "LONG_COST", 0)
    plans._plan.cache_clear()
    yield
    plans._plan.cache_clear()


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("name", PAIRWISE)
def test_pairs_keep_their_bits(name, shape, rng, all_long):
    for size in (LONG, LONG + 1):
        x, function = SHAPES[shape](rng, size), PAIRWISE[name]
        for threads in (1, 16):
            with planned_for(threads):
                np.testing.assert_array_equal(function(x), function(as_group(x))[0])


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("margin", [0, 0.02, pair_sums.MARGIN])
def test_every_rank_of_the_sums_is_found(shape, margin, rng, monkeypatch):
    monkeypatch.setattr(pair_sums, "MARGIN", margin)
    monkeypatch.setattr(pair_sums, "LEAST_SAMPLE", 64)
    a, b = (np.sort(SHAPES[shape](rng, size)) for size in (70, 91))
    with np.errstate(invalid="ignore"):
        every = np.sort(np.where(a[:, None] == -b, 0, a[:, None] + b), axis=None)
    steps = np.flatnonzero(every[1:] > every[:-1])[:20]
    for rank in [0, len(every) - 2, *steps, *rng.integers(0, len(every) - 1, 40)]:
        found = pair_sums.select_long(pair_sums.Sums(a, b, False, 0, 0), rank, rank + 1)
        assert found == (every[rank] + every[rank + 1]) / 2


def test_sums_that_overflow_are_halved(rng):
    x = 1e308 + 7e307 * rng.random(LONG)
    assert rb.hodges_lehmann(x) == rb.hodges_lehmann(as_group(x))[0] < np.inf


@pytest.mark.parametrize("name", PAIRWISE)
def test_missing_values_in_a_long_lane(name, rng, all_long):
    function, x = PAIRWISE[name], rng.standard_normal((LONG, 5)).astype(">f4")
    for column, left in enumerate((LONG - 1, 1000, 2, 1)):
        x[rng.permutation(LONG)[left:], column] = np.nan
    expected = [function(as_group(own[own == own]))[0] for own in x.T]
    np.testing.assert_array_equal(function(x, axis=0, nan_policy="omit"), expected)
    np.testing.assert_array_equal(function(x, axis=0), [np.nan] * 4 + expected[4:])
    with pytest.warns(rb.SmallSampleWarning):
        assert np.isnan(function(x[:, 4], where=np.zeros(LONG, bool)))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "options", [{}, {"sigma": (0.7, 2), "spread": "mad"}, {"center": "mean", "max_iter": None}]
)
def test_a_long_clip(shape, options, rng, all_long):
    x = SHAPES[shape](rng, 150_001)
    expected, found = rb.sigma_clip(as_group(x), **options), []
    for threads in (1, 16):
        with planned_for(threads):
            clipped = rb.sigma_clip(x, **options)
        np.testing.assert_array_equal(clipped.mask, expected.mask)
        assert clipped.median == expected.median[0]
        found.append(np.array([getattr(clipped, name) for name in CLIPPED]))
    assert found[0].tobytes() == found[1].tobytes()
    fields = [getattr(expected, name)[0] for name in CLIPPED]
    np.testing.assert_allclose(found[0], fields, 1e-13, 1e-15)


def test_a_long_clip_of_few_finite_values(all_long):
    few = np.array([1.0, 1.1, 0.9, 1.05, 50.0])
    clipped = rb.sigma_clip(np.append(few, np.full(LONG, np.inf)))
    assert (clipped.count, clipped.mean) == (4, rb.sigma_clip(few).mean)
    with pytest.warns(rb.SmallSampleWarning):
        assert rb.sigma_clip(np.full(LONG, np.inf)).count == 0
    spoilt = rb.sigma_clip(np.append(np.ones(LONG), np.nan), nan_policy="propagate")
    assert np.isnan(spoilt.mean)
    assert spoilt.count == LONG + 1


@pytest.mark.parametrize("size", [3000, plans.LONG_SAMPLE])
def test_biweight_scale_is_read_in_passes(size, rng):
    x = rng.standard_t(3, size)
    expected = astropy.stats.biweight_scale(x)
    assert rb.biweight_scale(x) == pytest.approx(expected, 1e-13)
    chunks = rb.Chunks(lambda: iter(np.array_split(x, 3)))
    assert rb.biweight_scale(chunks) == pytest.approx(expected, 1e-13)
    assert rb.biweight_scale(x * 1e-312) / 1e-312 == pytest.approx(expected, 1e-9)


FRACTIONS = np.linspace(0, 1, 101)[::-1]


@pytest.mark.parametrize("shape", SHAPES)
def test_many_weighted_quantiles_are_those_of_repeats(shape, rng):
    x, weights = SHAPES[shape](rng, 70_000), rng.integers(0, 3, 70_000)
    for method in get_args(QuantileMethod):
        for q in (FRACTIONS, rng.random(7), rng.random(5000)):
            found = rb.quantile(x, q, weights=weights, method=method)
            np.testing.assert_array_equal(found, rb.quantile(x.repeat(weights), q, method=method))


@pytest.mark.parametrize("unit", [1e-300, 1e-9, 1, 1e305])
def test_many_quantiles_by_fractional_weights(unit, rng):
    x, weights = rng.standard_normal(70_000), rng.pareto(2, 70_000)
    quantiles = partial(rb.quantile, q=FRACTIONS, method="inverted_cdf")
    expected = np.quantile(x, FRACTIONS, weights=weights, method="inverted_cdf")
    np.testing.assert_array_equal(quantiles(x, weights=weights * unit), expected)
    tenths = np.full(len(x), 0.1 * unit)  # Every quantile falls on a step.
    np.testing.assert_array_equal(quantiles(x, weights=tenths), quantiles(x))


def test_many_weighted_quantiles_of_faulty_data(rng):
    x, weights = rng.standard_normal(70_000), np.ones(70_000)
    quantiles = partial(rb.quantile, x, FRACTIONS, weights=weights, method="linear")
    x[:69_990] = np.nan
    assert np.isnan(quantiles()).all()
    np.testing.assert_array_equal(quantiles(nan_policy="omit"), rb.quantile(x[-10:], FRACTIONS))
    weights[-1] = -1
    with pytest.raises(ValueError, match="not negative"):
        quantiles(nan_policy="omit")
    weights[:] = 0
    with pytest.warns(rb.SmallSampleWarning):
        assert np.isnan(quantiles()).all()


@pytest.mark.parametrize("policy", ["omit", "propagate"])
def test_giant_groups_are_long_lanes(policy, rng):
    sizes = [plans.LONG_SAMPLE, 5, plans.LONG_SAMPLE - 1, plans.LONG_SAMPLE + 9, 1]
    labels = rng.permutation(np.repeat(range(5), sizes))
    x = np.ma.masked_greater(rng.standard_normal(len(labels)).astype("f4"), 3.5)
    x[(labels == 3).argmax()] = np.nan
    groups, names = rb.groupby(x, labels, nan_policy=policy), ["mad", "qn", "trimmed_mean"]
    together = groups.agg(**{name: name for name in names})
    for name in names:
        alone = [getattr(rb, name)(x[labels == g], nan_policy=policy) for g in range(5)]
        np.testing.assert_allclose(getattr(groups, name)(), alone, 1e-6, strict=True)
        np.testing.assert_allclose(together[name], alone, 1e-6)
