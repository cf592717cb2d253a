"""Narrow data gives the bits that the same values give as float64, on both sides of each limit."""

import tracemalloc
from fractions import Fraction
from functools import partial

import numpy as np
import pytest

import robustly as rb
from robustly._passes import compiled
from robustly._slices import means, plans
from robustly._slices.counting import keys
from robustly._slices.counting import plans as counting

ORDER_STATISTICS = [
    rb.median,
    rb.mad,
    rb.iqr,
    rb.robust_scale,
    partial(rb.quantile, q=[0, 0.003, 0.77, 1]),
    partial(rb.quantile, q=np.linspace(0, 1, counting.MOST_FRACTIONS + 1)),
    partial(rb.trimmed_mean, proportion=0.1),
    partial(rb.mad, center=0.3),
    partial(rb.mad, center=1.5),
    partial(rb.mad, center=-1e6),
]


def integers(dtype, shape, rng):
    """Over the whole range, at its two ends, smooth, mostly tied, and on a few scattered levels."""
    low, high = (0, 1) if dtype == "?" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    anywhere = rng.integers(low, high, shape, endpoint=True)
    yield anywhere.astype(dtype)
    yield rng.choice([low, high], shape).astype(dtype)
    yield rng.normal(high / 2, high / 50, shape).astype(dtype)
    yield np.where(rng.random(shape) < 0.8, high, anywhere).astype(dtype)
    yield np.full(shape, low, dtype)
    for steps in (5, 100):  # The second leaves few values between two crowded ends.
        levels = np.rint(rng.normal(0, steps, shape)) * (high // 16 + 1)
        yield np.clip(high // 2 + levels, low, high).astype(dtype)


LENGTHS = [
    counting.SHORTEST,
    2**16 // counting.TALLIED,
    2 * keys.BLOCK,
    (keys.SHARD_BLOCKS + 1) * keys.BLOCK,
    counting.LONG,
]


@pytest.mark.parametrize("length", [length + side for length in LENGTHS for side in (-1, 0)])
@pytest.mark.parametrize("dtype", "?bBhH")
def test_counted_ranks_are_those_of_the_widened_values(dtype, length):
    for x in integers(dtype, length, np.random.default_rng(length)):
        wide = x.astype(float)
        assert rb.median(x) == np.median(wide)
        for function in [*ORDER_STATISTICS, rb.robust_zscores]:
            np.testing.assert_array_equal(function(x), function(wide))


@pytest.mark.parametrize("length", [5, 26, plans.COUNTED_AMONG_MANY - 1, 384, 9000])
@pytest.mark.parametrize("dtype", ["?", "b", "B", "h", "H", ">i2", ">u2"])
def test_narrow_lanes_along_either_axis(dtype, length):
    for x in integers(dtype, (length, 41), np.random.default_rng(length)):
        for held, axis in [(x, 0), (x.T.copy(), 1), (x.T.copy()[::-2, 1:], 1)]:
            for function in ORDER_STATISTICS:
                expected = function(held.astype(float), axis=axis)
                np.testing.assert_array_equal(function(held, axis=axis), expected)


def test_any_byte_of_a_bool_but_zero_is_true():
    flags = np.resize(np.array([0, 2, 255], np.uint8), 9000).view(bool)
    assert (rb.median(flags), rb.quantile(flags, 0.3), rb.mean(flags)) == (1, 0, 2 / 3)


@pytest.mark.parametrize("dtype", ["h", "f", "d"])
def test_data_at_an_odd_address(dtype):
    x = np.random.default_rng(0).integers(-999, 999, plans.LONG_SAMPLE).astype(dtype)
    odd = np.frombuffer(b"\0" + x.tobytes(), dtype, offset=1)
    for length in (100, len(x)):
        for function in (rb.median, rb.mad, rb.mean):
            assert function(odd[:length]) == function(x[:length])


def screened(dtype, length, rng):
    if dtype != "f":
        yield from integers(dtype, length, rng)
        yield rng.integers(2**30, 2**30 + 99, length).astype(dtype)  # All alike as float32.
        return
    normal = rng.standard_normal(length, np.float32)
    yield from (normal, normal * 1e-43, normal + 1e6, np.where(normal > 0.2, -3e38, 3e38))
    yield np.where(normal > 1, np.nan, normal)
    yield rng.choice([-np.inf, -0.0, 0.0, 1, np.inf], length)


@pytest.mark.parametrize("dtype", "fiI")
@pytest.mark.parametrize("longest", [compiled.LONGEST, 0])
def test_screened_ranks_are_those_of_the_widened_values(dtype, longest, monkeypatch):
    monkeypatch.setattr(compiled, "LONGEST", longest)
    for x in screened(dtype, plans.LONG_SAMPLE + 77, np.random.default_rng(1)):
        x = x.astype(dtype)
        for function in ORDER_STATISTICS[:5] + ORDER_STATISTICS[-3:]:
            found = function(x, nan_policy="omit")
            with np.errstate(over="ignore"):
                expected = function(x.astype(float), nan_policy="omit").astype(found.dtype)
            np.testing.assert_array_equal(found, expected)


def exact_mean(values, weights=None):
    weights = [1] * len(values) if weights is None else list(map(Fraction, weights.tolist()))
    total = sum(Fraction(x) * w for x, w in zip(values.tolist(), weights, strict=True))
    return float(total / sum(weights))


@pytest.mark.parametrize("length", [1, 7, 8, 15, 127, 2049, means.PIECE, means.PIECE + 1])
@pytest.mark.parametrize("dtype", ["?", "b", "B", "h", "H", "i", "I", ">i4"])
def test_the_mean_of_integers_is_correctly_rounded(dtype, length):
    for x in integers(dtype, length, np.random.default_rng(length)):
        assert rb.mean(x) == float(Fraction(int(x.sum(dtype=np.int64)), length))


@pytest.mark.parametrize(
    "length", [63, 64, 79, 513, 9000, plans.LONG_SAMPLE - 1, plans.LONG_SAMPLE]
)
@pytest.mark.parametrize("dtype", "?bBhHiIf")
def test_the_variance_of_narrow_data(dtype, length):
    for x in integers(dtype.replace("f", "h"), (2, length), np.random.default_rng(length)):
        x[1, :8] = x[1, -8:] = x.max()  # A poor guess at the mean.
        whole = x[1].astype(object)
        exact = Fraction(length * (whole * whole).sum() - whole.sum() ** 2, length * (length - 1))
        x = x.astype(dtype)
        for found in (rb.var(x[1]), rb.var(x, axis=1)[1]):
            assert abs(found - float(exact)) <= 4 * np.spacing(found)


@pytest.mark.parametrize("place", [0, 50, 98])
def test_gaps_in_narrow_moments(place):
    x = np.arange(99, dtype=np.float32)
    expected, x[place] = np.var(np.delete(x, place).astype(float), ddof=1), np.nan
    assert np.isnan(rb.var(x))
    assert rb.var(x, nan_policy="omit") == np.float32(expected)


def test_long_sums_neither_overflow_nor_drift():
    top = np.iinfo(np.uint32).max
    assert rb.mean(np.broadcast_to(np.uint32(top), 1 << 26)) == top
    for value in (np.float32(0.1), np.float16(0.1), 0.1):
        assert rb.mean(np.full(5_000_001, value)) == value
        assert (rb.mean(np.full((5003, 9), value), axis=0) == value).all()


SHAPES = [
    (15, 1030),
    (means.SHORT - 1, 8),
    (means.SHORT, 7),
    (means.PIECE_ROWS + 1, 250),
    (9000, 9),
]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["d", "f", "H", "e", "q"])
def test_means_along_an_axis_with_weights_masks_and_gaps(shape, order, dtype):
    rng = np.random.default_rng(2)
    x, weights = np.asarray(rng.uniform(0, 999, shape), dtype, order), rng.random(shape[0])
    kept = rng.random(shape) < 0.9
    gappy = np.asarray(np.where(kept, x, np.nan), "f" if dtype in "fe" else "d", order)
    cases = [
        (rb.mean(x, axis=0), False, None),
        (rb.mean(x, axis=0, weights=weights), False, weights),
        (rb.mean(x, axis=0, where=kept), True, None),
        (rb.mean(gappy, axis=0, nan_policy="omit"), True, None),
        (rb.mean(gappy, axis=0, nan_policy="omit", weights=weights), True, weights),
    ]
    for lane in (0, -1):
        for found, gaps, factors in cases:
            rows = kept[:, lane] | (not gaps)
            exact = exact_mean(x[rows, lane], None if factors is None else factors[rows])
            assert abs(found[lane] - exact) <= np.spacing(found[lane])
    np.testing.assert_array_equal(np.isnan(rb.mean(gappy, axis=0)), ~kept.all(0))


@pytest.mark.parametrize("length", [9, 100_000])
def test_means_at_the_ends_of_float64(length):
    ones = np.ones(length)
    assert rb.mean(1.7e308 * ones) == 1.7e308
    assert rb.mean(np.r_[ones, -np.inf]) == -np.inf
    assert np.isnan(rb.mean(np.r_[np.inf, ones, -np.inf]))
    assert rb.mean(1e-300 * ones, weights=1e-30 * ones) == 1e-300
    assert rb.mean(1e300 * ones, weights=1e300 * ones) == 1e300
    assert rb.mean(np.r_[ones, np.nan, np.inf], weights=np.r_[ones, 0, 0]) == 1


@pytest.mark.parametrize("function", [rb.mean, rb.median, partial(rb.var, ddof=0), rb.mad])
@pytest.mark.parametrize("axis", [0, 1])
def test_weights_and_masks_along_an_axis_cost_no_copy(function, axis):
    rng = np.random.default_rng(3)
    x, weights, kept = rng.random((2000, 2000), "f"), rng.random(2000), rng.random(2000) < 0.9
    masked = np.ma.array(x, mask=x < 0.1)
    for call in (
        partial(function, x, axis=axis, weights=weights),
        partial(function, x, axis=axis, where=np.expand_dims(kept, 1 - axis)),
        partial(function, masked, axis=axis, weights=weights),
    ):
        call()
        tracemalloc.start()
        call()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < x.size / 2
