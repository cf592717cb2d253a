"""Both sides of every size at which the method changes."""

import math
from functools import partial

import numpy as np
import pytest
from astropy.stats import sigma_clip
from oracles import (
    QUADRATIC,
    REDUCTIONS,
    SCALABLE,
    along,
    assert_close,
    awkward_orders,
    call,
    contaminated,
    exact_variance,
    expected,
    quietly,
)

import robustly as rb
from robustly._core.data.arrays import Array
from robustly._core.drivers.tiles import MANY_LANES, SHORT_LANE
from robustly._core.statistic import SIFTED_LENGTH
from robustly._jit.entry import Entry
from robustly._jit.types import Floats
from robustly._kernels import selection
from robustly._passes import compiled, narrowing, steps
from robustly._slices import plans as reduction
from robustly._slices.plans import LONG_PLACED, LONG_SAMPLE, MANY_RANKS
from robustly._statistics import order


@pytest.mark.parametrize("name", SCALABLE)
@pytest.mark.parametrize("n", [2, 7, 16, 17, 33, 64, 65, 257, 4097, 30_000])
def test_awkward_orders(name, n, rng):
    for x in awkward_orders(rng, n).values():
        assert_close(quietly(call, name, x), expected(name, x))


@pytest.mark.parametrize("name", SCALABLE)
def test_both_kinds_of_pass_equal_one_copy(name, rng, monkeypatch):
    for x in awkward_orders(rng, LONG_SAMPLE).values():
        steered_by_kernel = call(name, x)
        with monkeypatch.context() as patch:
            patch.setattr(compiled, "LONGEST", LONG_SAMPLE - 1)
            assert call(name, x).tobytes() == steered_by_kernel.tobytes()
            patch.setattr(reduction, "LONG_SAMPLE", LONG_SAMPLE + 1)
            assert_close(call(name, x), steered_by_kernel)


def test_a_subsample_that_misleads_costs_only_time(rng):
    # Thousands of samples miss some brackets by chance.
    x = rng.standard_normal((2000, SIFTED_LENGTH + 1))
    assert np.array_equal(rb.median(x, axis=1), np.median(x, axis=1))


@pytest.mark.parametrize("n", [LONG_PLACED - 1, LONG_PLACED, LONG_SAMPLE + 1])
@pytest.mark.parametrize("count", [MANY_RANKS, MANY_RANKS + 1, 200, 4200])
def test_many_quantiles(n, count, rng):
    q = np.r_[0, 1, rng.random(count - 2)]
    for x in [*awkward_orders(rng, n).values(), contaminated(rng, n, 0.3)]:
        theirs = np.interp(q, np.linspace(0, 1, (x == x).sum()), np.sort(x[x == x]))
        assert_close(rb.quantile(x, q, nan_policy="omit"), theirs, 1e-6)
    assert np.isnan(rb.quantile(x, q)).all()
    assert_close(rb.quantile(rb.Chunks(lambda: np.array_split(x, 5)), q, nan_policy="omit"), theirs)


@pytest.mark.parametrize("name", QUADRATIC)
@pytest.mark.parametrize("n", [1, 2, 3, 44, 48, 49, 200, 1201])
def test_pairwise_estimators(name, n, rng):
    for x in awkward_orders(rng, n).values():
        assert_close(call(name, x), expected(name, x), 1e-14)


@pytest.mark.parametrize("n, m", [(1, 1), (1, 3000), (3000, 2), (400, 501)])
def test_shift_between_two_samples(n, m, rng):
    for x, y in zip(*(awkward_orders(rng, size).values() for size in (n, m)), strict=True):
        assert_close(rb.hodges_lehmann(x, y), np.median(x[:, None] - y), 1e-14)


def test_shifts_by_slice_and_with_missing_values(rng):
    x, y = contaminated(rng, (9, 3)), contaminated(rng, (14, 3))
    assert_close(rb.hodges_lehmann(x, y, axis=0), np.median(x[:, None] - y, axis=(0, 1)))
    assert_close(rb.hodges_lehmann(x, y[:, 0], axis=0), np.median(x[:, None] - y[:, :1], (0, 1)))
    assert np.isnan(rb.hodges_lehmann([1, 2], [0, np.nan]))
    assert rb.hodges_lehmann([1, 2], [0, np.nan], nan_policy="omit") == 1.5
    with pytest.warns(rb.SmallSampleWarning):
        assert np.isnan(rb.hodges_lehmann([1, 2], []))
    with pytest.raises(ValueError, match="y must"):
        rb.hodges_lehmann(x, y[:, :2], axis=0)


@pytest.mark.parametrize("name", REDUCTIONS)
@pytest.mark.parametrize("length", [1, 2, 9, 25, SHORT_LANE, SHORT_LANE + 1])
@pytest.mark.parametrize("missing", [0, 0.03, 0.5])
def test_stacks_equal_their_lanes(name, length, missing, rng):
    x = contaminated(rng, (length, 2 * MANY_LANES + 3), missing).astype("f4").astype("f8")
    theirs = np.stack([quietly(call, name, lane, nan_policy="omit") for lane in x.T], axis=-1)
    for held, axis in ((x, 0), (x.T.copy(), 1), (x.astype(">f4"), 0)):
        ours = quietly(call, name, held, axis=axis, nan_policy="omit")
        assert_close(ours, theirs, 1e-6 if held.itemsize == 4 else 1e-12)
    few = quietly(call, name, x[:, : MANY_LANES - 1], axis=0, nan_policy="omit")
    assert_close(few, theirs[..., : MANY_LANES - 1], 1e-12)


@pytest.mark.parametrize("name", ["median", "mad", "var", "huber_location", "trimmed_mean"])
@pytest.mark.parametrize("length", [LONG_SAMPLE - 1, LONG_SAMPLE])
def test_long_masked_lanes(name, length, rng):
    x = np.ma.masked_less(rng.integers(0, 60_000, (length, 2)).astype(">u2"), 900)
    assert_close(call(name, x, axis=0), along(name, x, 0))


@pytest.mark.parametrize("name", SCALABLE)
def test_long_samples_with_nan(name, rng):
    x = contaminated(rng, (800, 400), 0.3)[:, :350]
    assert_close(call(name, x, nan_policy="omit"), expected(name, x))
    assert np.isnan(call(name, x).flat[-1])
    with pytest.warns(rb.SmallSampleWarning):
        assert np.isnan(call(name, x * np.nan, nan_policy="omit").flat[-1])


@pytest.mark.parametrize("name", ["median", "quantile", "mad", "trimmed_mean"])
def test_missed_brackets_cost_only_time(name, rng, monkeypatch):
    monkeypatch.setattr(narrowing, "MARGIN", 0.05)
    monkeypatch.setattr(compiled, "LONGEST", 0)
    for x in awkward_orders(rng, LONG_SAMPLE + 1).values():
        assert_close(call(name, x), expected(name, x))


def test_compiled_passes_hand_a_missed_bracket_on(rng, monkeypatch):
    x = rng.standard_normal(LONG_SAMPLE)
    statistic, lane = order.MEDIAN, steps.Lane(Array(x).lay_out((0,)))
    monkeypatch.setattr(steps, "sampling_rate", lambda length: 0.002)
    for seed in range(20_000):
        monkeypatch.setattr(steps, "new_seed", partial(int, seed))
        if compiled.run_compiled(statistic, lane, False) is None:
            break
    else:
        pytest.fail("no seed missed its bracket")
    assert rb.median(x) == np.median(x)


def test_the_fallback_pivot_halves_any_range(rng):

    def pivot(values: Floats) -> float:
        return selection.choose_pivot(values, 0, len(values), 0, 99)

    choose = Entry(pivot).call
    x = rng.choice([-1, 1], 5000) * 10.0 ** rng.uniform(-300, 300, 5000)
    for _ in range(65):
        cut = choose(x)
        assert x.min() <= cut <= x.max()
        x = max(x[x < cut], x[x >= cut], key=len)
    assert len(x) == 1


@pytest.mark.parametrize("name", REDUCTIONS)
def test_the_thread_count_changes_no_bit(name, rng):
    x = contaminated(rng, (400, 700))
    for axis in (None, 0):
        with rb.threads(1):
            serial = call(name, x, axis=axis)
        assert call(name, x, axis=axis).tobytes() == serial.tobytes()


@pytest.mark.parametrize("n", [1, 2, 10, 101, LONG_SAMPLE + 1])
@pytest.mark.parametrize(
    "method",
    [
        "inverted_cdf",
        "averaged_inverted_cdf",
        "closest_observation",
        "interpolated_inverted_cdf",
        "hazen",
        "weibull",
        "linear",
        "median_unbiased",
        "normal_unbiased",
        "lower",
        "higher",
        "midpoint",
        "nearest",
    ],
)
def test_quantile_methods(method, n, rng):
    x, q = rng.standard_normal(n), np.arange(65) / 64
    assert_close(rb.quantile(x, q, method=method), np.quantile(x, q, method=method), 1e-12)


@pytest.mark.parametrize("center", ["median", "mean"])
@pytest.mark.parametrize("spread", ["std", "mad"])
@pytest.mark.parametrize("max_iter", [1, 5, None])
def test_sigma_clip_is_astropys(center, spread, max_iter, rng):

    x = contaminated(rng, (60, 50))
    ours = rb.sigma_clip(x, 2.5, center=center, spread=spread, max_iter=max_iter, axis=0)
    stdfunc = {"std": "std", "mad": "mad_std"}[spread]
    for i, lane in enumerate(x.T):
        theirs = sigma_clip(lane, 2.5, cenfunc=center, stdfunc=stdfunc, maxiters=max_iter)
        kept = theirs.compressed()
        assert np.array_equal(ours.mask[:, i], np.ma.getmaskarray(theirs))
        if len(kept):
            statistics = [ours.mean[i], ours.median[i], ours.std[i], ours.count[i]]
            assert_close(statistics, [kept.mean(), np.median(kept), kept.std(), len(kept)])


@pytest.mark.parametrize("n", [127, 128, 1024, 1100, 3000])
@pytest.mark.parametrize("offset", [0, 1e9])
@pytest.mark.parametrize("ends", [0, 0.9, 1.1, 1e7])
def test_moments_whether_or_not_a_blocks_ends_guess_its_mean(n, offset, ends, rng):
    x = offset + rng.standard_normal(n)
    x[:8] = x[-8:] = offset + ends
    assert rb.var(x) == pytest.approx(exact_variance(x), rel=2e-15, abs=0)
    assert rb.mean(x) == pytest.approx(math.fsum(x) / n, rel=1e-15, abs=1e-16)


@pytest.mark.parametrize("at", [0, 100, 199])
def test_a_guessed_mean_survives_special_values(at):
    def with_value(value, rest=1.0):
        return np.where(np.arange(200) == at, value, rest)

    assert rb.mean(with_value(np.inf)) == np.inf
    assert np.isnan(rb.mean(with_value(np.nan)))
    assert rb.RunningStats(nan_policy="omit").update_many(with_value(np.nan)).mean == 1
    assert rb.mean(with_value(-1.7e308, 1.7e308)) == pytest.approx(1.7e308 * 0.99)
    assert rb.var(with_value(0.7, 0.7)) == 0


@pytest.mark.parametrize("function", [rb.qn, rb.sn])
@pytest.mark.parametrize("n", [*range(2, 16), 30, 31])
def test_small_sample_factors_make_the_scale_unbiased(function, n, rng):
    assert function(rng.standard_normal((30_000, n)), axis=1).mean() == pytest.approx(1, abs=0.017)


@pytest.mark.parametrize("dtype", ["f4", ">f4", "f2", "u1", "i1", "i2", ">u2"])
@pytest.mark.parametrize("name", ["median", "mad"])
def test_stacks_in_their_own_width(dtype, name, rng):
    x = rng.integers(0, 120, (7, 50, 101)).astype(dtype)
    if x.dtype.kind == "f":
        x[3, 20, 7], x[2, 0, 0] = np.nan, np.inf
    for policy in ("propagate", "omit"):
        wide = call(name, x.astype(float), axis=0, nan_policy=policy)
        assert_close(call(name, x, axis=0, nan_policy=policy), wide, 1e-6)
