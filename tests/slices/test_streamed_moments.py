"""Moments that are summed across lanes or by group, against exact arithmetic."""

import math

import numpy as np
import pytest
from oracles import along, assert_close, call, contaminated, exact_variance, expected, quietly

import robustly as rb
from robustly._core.drivers.running_sums import MOST_LANES
from robustly._groups.plans import FEW_LANES
from robustly._slices.plans import ACROSS_LANES, ACROSS_LENGTH
from robustly._slices.streamed import PIECE_ROWS

NAMES = ["mean", "var", "std"]


def streamed_ways(name, x, **options):
    """One sample as a lane among many, as a group, and as a group of many lanes."""
    stack, labels = np.stack([x] * 600, axis=1), np.zeros(len(x), int)
    return [
        call(name, stack, axis=0, **options)[-1],
        call(name, rb.groupby(x, labels), **options)[0],
        call(name, rb.groupby(stack, labels, axis=0), **options)[0, -1],
    ]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    "shape",
    [(ACROSS_LENGTH - 1, 700), (ACROSS_LENGTH, 700), (700, ACROSS_LANES - 1), (700, ACROSS_LANES),
     (30, MOST_LANES), (30, MOST_LANES + 1), (PIECE_ROWS, 9), (PIECE_ROWS + 1, 9)],
)  # fmt: skip
def test_across_lanes(name, shape, rng):
    x = contaminated(rng, shape)
    assert_close(call(name, x, axis=0), along(name, x, 0), 1e-12)
    x[1, ::3] = np.nan
    held = np.ma.masked_array(x.astype(">f8"), np.arange(x.size).reshape(shape) % 11 == 0)
    assert_close(call(name, held, axis=0, nan_policy="omit"), along(name, held, 0), 1e-12)
    assert np.array_equal(np.isnan(call(name, x, axis=0)), np.isnan(x[1]))


@pytest.mark.parametrize("n", [10, 1000, 2 * PIECE_ROWS + 1])
@pytest.mark.parametrize("offset", [0, 1e9, -1e15])
@pytest.mark.parametrize("first", [0, 1e7])
def test_neither_an_offset_nor_a_wild_first_value_costs_digits(n, offset, first, rng):
    x = offset + rng.standard_normal(n)
    x[0] += first
    assert streamed_ways("var", x) == pytest.approx([exact_variance(x)] * 3, rel=1e-13, abs=0)
    assert streamed_ways("mean", x) == pytest.approx([math.fsum(x) / n] * 3, rel=1e-13, abs=1e-14)


@pytest.mark.parametrize("n", [20, PIECE_ROWS + 20])
@pytest.mark.parametrize("unit", [1e-300, 1e-160, 1e160, 1e300])
def test_the_whole_range_of_floats(n, unit, rng):
    x = rng.standard_normal(n)
    assert_close(np.divide(streamed_ways("std", x * unit), unit), [x.std(ddof=1)] * 3, 1e-12)


@pytest.mark.parametrize("n", [20, PIECE_ROWS + 20])
def test_constants_and_infinities(n):
    x = np.full(n, 0.1)
    assert streamed_ways("var", x) == [0, 0, 0]
    assert streamed_ways("mean", x) == [0.1, 0.1, 0.1]
    x[7] = -np.inf
    assert streamed_ways("mean", x) == [-np.inf] * 3
    assert np.isnan(streamed_ways("var", x)).all()


@pytest.mark.parametrize("name", [*NAMES, "median", "mad"])
@pytest.mark.parametrize("lanes", [1, FEW_LANES, FEW_LANES + 1])
@pytest.mark.parametrize("count", [3, 9000])
def test_groups_equal_their_rows(name, lanes, count, rng):
    labels = rng.integers(0, count, 20_000)
    x = np.ma.masked_greater(contaminated(rng, (len(labels), lanes), 0.05), 5)
    groups = rb.groupby(x, labels, axis=0)
    ours = quietly(call, name, groups, nan_policy="omit")
    for at in rng.integers(0, len(groups.keys), 30):
        assert_close(ours[at, -1], expected(name, x[labels == groups.keys[at], -1]), 1e-11)


@pytest.mark.parametrize("name", NAMES)
def test_weighted_groups(name, rng):
    x, labels = 1e6 + contaminated(rng, 30_000), rng.integers(0, 5, 30_000)
    counts = rng.integers(0, 4, len(x))
    theirs = [expected(name, x[labels == key].repeat(counts[labels == key])) for key in range(5)]
    assert_close(call(name, rb.groupby(x, labels), weights=counts), theirs, 1e-11)


@pytest.mark.parametrize("name", ["var", "median", "huber_location"])
def test_the_thread_count_changes_no_bit(name, rng):
    x, labels = contaminated(rng, 300_000), rng.integers(0, 100, 300_000)
    with rb.threads(1):
        serial = call(name, rb.groupby(x, labels))
    assert call(name, rb.groupby(x, labels)).tobytes() == serial.tobytes()
