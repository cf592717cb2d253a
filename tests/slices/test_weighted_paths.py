"""Weighted statistics on every path, against the data repeated by its weights."""

import numpy as np
import pytest
from oracles import assert_close, awkward_orders, call, contaminated, expected

import robustly as rb
from robustly._kernels.samples.weighted import FEW_FRACTIONS
from robustly._passes import weighted
from robustly._slices.plans import LONG_WEIGHTED, SMALL

NAMES = ["median", "quantile", "mad", "mean", "var"]
LINEAR = {"quantile": {"method": "linear"}}  # The oracle's; with weights the default differs.


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("n", [9, 700, 4 * SMALL, 4 * SMALL + 1, LONG_WEIGHTED - 1, LONG_WEIGHTED])
def test_counts_repeat_the_data(name, n, rng):
    counts, options = rng.integers(0, 4, n), LINEAR.get(name, {})
    for x in awkward_orders(rng, n).values():
        assert_close(call(name, x, weights=counts, **options), expected(name, x.repeat(counts)))


@pytest.mark.parametrize("n", [300, LONG_WEIGHTED])
@pytest.mark.parametrize(
    "count",
    [
        1,
        FEW_FRACTIONS,
        FEW_FRACTIONS + 1,
        weighted.MOST_QUANTILES,
        weighted.MOST_QUANTILES + 1,
        999,
    ],
)
def test_any_number_of_quantiles_is_numpys(n, count, rng):
    x, q, method = contaminated(rng, n), rng.random(count), "inverted_cdf"
    for weights in (rng.random(n), abs(rng.standard_cauchy(n)) ** 2):
        ours = rb.quantile(x, q, weights=weights, method=method)
        assert np.array_equal(ours, np.quantile(x, q, weights=weights, method=method))


@pytest.mark.parametrize("name", NAMES)
def test_long_lanes_with_masks_and_nan(name, rng):
    x = np.ma.masked_greater(contaminated(rng, (LONG_WEIGHTED, 2), 0.1).astype(">f8"), 4)
    counts = rng.integers(0, 4, x.shape).astype("u1")
    ours = call(name, x, weights=counts, axis=0, nan_policy="omit", **LINEAR.get(name, {}))
    assert_close(ours[..., 1], expected(name, x[:, 1].repeat(counts[:, 1])))
    assert np.isnan(call(name, x, weights=counts, axis=0)).all()


@pytest.mark.parametrize("margins", [(0.01, 12.0), (0.01, 0.01)])
def test_missed_brackets_cost_only_time(margins, rng, monkeypatch):
    monkeypatch.setattr(weighted, "MARGINS", margins)
    x, counts = contaminated(rng, LONG_WEIGHTED), rng.integers(0, 4, LONG_WEIGHTED)
    assert_close(rb.mad(x, weights=counts), expected("mad", x.repeat(counts)))


def test_a_heavy_point_that_sampling_would_miss(rng):
    x, weights = contaminated(rng, 200_000), np.ones(200_000)
    x[77], weights[77] = 1234.5, 1e7
    assert rb.median(x, weights=weights) == 1234.5


@pytest.mark.parametrize("at", [0, 40_000, LONG_WEIGHTED + 4])
def test_one_odd_point_in_a_long_lane_is_noticed(at, rng):
    x, counts = contaminated(rng, LONG_WEIGHTED + 5), rng.integers(0, 4, LONG_WEIGHTED + 5)
    weights, gapped, counts[at] = counts.astype(float), x.copy(), 0
    gapped[at], truth = np.nan, np.quantile(x.repeat(counts), 0.3)
    for anything in (0.5, -1.0, np.inf, np.nan):
        weights[at] = anything
        with pytest.raises(ValueError, match="weights"):
            rb.quantile(x, 0.3, weights=weights, method="linear")
        ours = rb.quantile(gapped, 0.3, weights=weights, method="linear", nan_policy="omit")
        assert_close(ours, truth)
    assert_close(rb.quantile(gapped, 0.3, weights=counts, method="linear"), truth)
    assert np.isnan(rb.median(gapped, weights=counts + 0.5))


@pytest.mark.parametrize("name", ["median", "mean"])
@pytest.mark.parametrize("n", [5, 20_000, LONG_WEIGHTED + 5])
@pytest.mark.parametrize("bad", [-1.0, np.nan, np.inf])
@pytest.mark.parametrize("usual", [1.0, 0.5])
def test_a_bad_weight_is_refused(name, n, bad, usual, rng):
    x, weights = contaminated(rng, n), np.full(n, usual)
    weights[-2] = bad
    for data in (x, rb.groupby(x, np.arange(n) % 2)):
        with pytest.raises(ValueError, match="weights"):
            call(name, data, weights=weights)


@pytest.mark.parametrize("name", ["median", "quantile", "mad", "mean"])
def test_the_thread_count_changes_no_bit(name, rng):
    x, weights = contaminated(rng, 300_000), 1 + rng.random(300_000)
    with rb.threads(1):
        serial = call(name, x, weights=weights)
    assert call(name, x, weights=weights).tobytes() == serial.tobytes()
