import itertools
import pickle
import tracemalloc
from functools import partial

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import robustly as rb
from robustly._series.kernels import decay

FLAGS = [{"adjust": a, "ignore_na": i} for a, i in itertools.product([True, False], repeat=2)]
RATES = [{"halflife": 7.5}, {"span": 3}, {"com": 40}, {"alpha": 1}]


def gappy(rng, n):
    x = rng.standard_t(3, n)
    x[:3] = x[n // 2 : n // 2 + 12] = x[rng.integers(0, n // 3, n // 20)] = np.nan
    return x


def uneven(rng, n):
    """Some repeat."""
    return (rng.integers(0, 4, n) * rng.integers(1, 40, n)).cumsum().astype("M8[m]").astype("M8[s]")


def weights_of(x, ages, halflife, row, adjust=True, ignore_na=False, timed=False):
    """The values up to a row, and their weights as pandas' manual defines them."""
    present = ~np.isnan(x[: row + 1])
    clock = np.diff(ages[: row + 1], prepend=ages[0])
    clock = (clock * present if ignore_na else clock).cumsum()[present]
    if adjust:
        return x[: row + 1][present], 0.5 ** ((clock[-1] - clock) / halflife)
    fading = 0.5 ** (np.diff(clock) / halflife)
    new = 1 - fading if timed else np.full(len(fading), 1 - 0.5 ** (1 / halflife))
    later = np.append(np.cumprod((fading / (fading + new))[::-1])[::-1], 1)
    return x[: row + 1][present], np.append(1, new / (fading + new)) * later


def afresh(statistic, x, ages, halflife, rows, **flags):
    pairs = (weights_of(x, ages, halflife, row, **flags) for row in rows)
    return np.array([statistic(values, weights=weights) for values, weights in pairs])


@pytest.mark.parametrize("flags", FLAGS)
@pytest.mark.parametrize("rate", RATES)
@pytest.mark.parametrize("least", [0, 30])
def test_moments_are_pandas(rate, flags, least, rng):
    x, y = gappy(rng, 3500), pd.Series(gappy(rng, 3500))
    options = rate | flags | {"min_periods": least}
    ours, theirs = rb.ewm(x, **options), pd.Series(x).ewm(**options)
    assert_allclose(ours.mean(), theirs.mean(), 1e-11, 1e-13)
    for bias in (False, True):
        assert_allclose(ours.var(bias=bias), theirs.var(bias=bias), 1e-9)
        assert_allclose(ours.std(bias=bias), theirs.std(bias=bias), 1e-9)
        assert_allclose(ours.cov(y, bias=bias), theirs.cov(y, bias=bias), 1e-8, 1e-12)
    assert_allclose(ours.corr(y), theirs.corr(y), 1e-8, 1e-12)
    assert_allclose(ours.zscores(), (x - theirs.mean().shift()) / theirs.std().shift(), 1e-8, 1e-11)


@pytest.mark.parametrize("flags", FLAGS)
def test_over_uneven_times(flags, rng):
    x, y, times = gappy(rng, 2500), rng.normal(size=2500), uneven(rng, 2500)
    times[2000:] += np.timedelta64(5000, "h")
    ours = rb.ewm(pd.Series(x, times), halflife="1h", **flags)
    assert_allclose(
        ours.mean(), pd.Series(x).ewm(halflife="1h", times=times, **flags).mean(), 1e-10, 1e-13
    )
    rows = np.r_[20:2000:13, 2004:2500:13]
    given = x, times.view(np.int64), 3600, rows

    def covariance(values, weights):
        partners = y[~np.isnan(x)][: len(values)]
        return np.cov(values, partners, aweights=weights)[0, 1]

    for found, statistic, tolerance in (
        (ours.var(), lambda v, weights: np.cov(v, aweights=weights), 1e-8),
        (ours.cov(y), covariance, 1e-7),
        (ours.median(), rb.median, 0),
        (ours.mad(), rb.mad, 1e-15),
    ):
        assert_allclose(found.iloc[rows], afresh(statistic, *given, timed=True, **flags), tolerance)


@pytest.mark.parametrize("flags", FLAGS)
@pytest.mark.parametrize("halflife", [0.3, 1, 4.7, 300])
def test_order_statistics_are_exact(halflife, flags, rng):
    x = gappy(rng, 9000)
    x[4000:5000], x[700:1500], x[[2000, 3000]] = x[4000:5000].round(), np.nan, (np.inf, -np.inf)
    rows = np.r_[3:60, 60:9000:97, 1495:1505, 4495:4505]
    ours, given = rb.ewm(x, halflife=halflife, **flags), (x, np.arange(9000), halflife, rows)
    assert np.isnan(ours.median()[:3]).all()
    assert_array_equal(ours.median()[rows], afresh(rb.median, *given, **flags))
    assert_array_equal(ours.mad()[rows], afresh(rb.mad, *given, **flags))
    for method in (None, "inverted_cdf"):
        expected = afresh(
            lambda v, weights, m=method: rb.quantile(v, [0.03, 0.9], weights=weights, method=m),
            *given,
            **flags,
        )
        assert_array_equal(ours.quantile([0.03, 0.9], method=method)[:, rows], expected.T)


def test_a_tie_in_the_weights_gives_the_midpoint():
    rising = np.arange(30_000.0)
    assert_array_equal(rb.ewm(rising, halflife=20).median()[1500:], rising[1500:] - 19.5)
    pairs = rb.ewm(np.tile([1.0, 3.0], 5000), halflife=500.0, times=np.arange(10_000) // 2)
    assert set(pairs.median()[1::2]) == {2} and set(pairs.mad(scale="raw")[1::2]) == {1}
    assert_array_equal(rb.ewm([3, 1, 2], halflife=9).quantile([0, 1]), [[3, 1, 1], [3, 3, 3]])


@pytest.mark.parametrize("spike", [1e15, np.inf, -1e200, 1.7e308])
def test_a_spike_fades(spike, rng):
    x = rng.normal(size=30_000)
    spiked, after = (
        np.where(np.arange(30_000) == 100, spike, x),
        3100 if spike in (1e15, np.inf) else 25_000,
    )
    for name in ("mean", "var", "std", "zscores", "median"):
        clean, found = (getattr(rb.ewm(own, halflife=10), name)() for own in (x, spiked))
        assert_allclose(found[after:], clean[after:], 1e-6, 1e-12)
    assert_allclose(rb.ewm(spiked, halflife=10).corr(x)[after:], 1, 1e-9)


@pytest.mark.parametrize("factor", [1e-250, 1e250, 3e307])
def test_any_magnitude_and_offset(factor, rng):
    x, y = rng.uniform(-5, 5, (2, 300)).round(2)
    plain, scaled = rb.ewm(x, span=20), rb.ewm(x * factor, span=20)
    assert_allclose(scaled.mean() / factor, plain.mean(), 1e-9)
    assert_allclose(scaled.std()[5:] / factor, plain.std()[5:], 1e-9)
    assert_allclose(scaled.corr(y * factor), plain.corr(y), 1e-9)
    assert rb.ewm([1, 2, 3], halflife=1e308, times=[0, 1, 3]).median().tolist() == [1, 1.5, 2]
    whole = rng.integers(0, 9, 300)
    for offset in (1e15, 2**62):
        assert_allclose(rb.ewm(whole + offset, span=20).var(), rb.ewm(whole, span=20).var(), 1e-12)


@pytest.mark.parametrize("flags", FLAGS)
def test_constant_data_has_no_spread(flags):
    for n in (50, 5000):
        windows = rb.ewm([0.1] * n, halflife=10, **flags)
        assert set(windows.mean()) == {0.1} and set(windows.var()[1:]) == {0}
        assert set(windows.zscores()[2:]) == {0} and np.isnan(windows.corr(np.arange(n))).all()


def test_the_pieces_of_a_long_series_join_up(rng):
    x = rng.normal(size=280_000)
    x[67_500], x[100_000:215_000] = 1e120, np.nan  # Each outlasts the lead of the next piece.
    for flags in FLAGS[:2]:
        ours, theirs = rb.ewm(x, halflife=12, **flags), pd.Series(x).ewm(halflife=12, **flags)
        rows = np.r_[:101_000, 215_003:280_000]  # In the gap, pandas' weights underflow.
        assert_allclose(ours.mean(), theirs.mean(), 1e-9, 1e-13)
        assert_allclose(ours.var()[rows], theirs.var()[rows], 1e-8)
        with rb.threads(1):
            alone = ours.var()
        assert_array_equal(ours.var(), alone)


def test_scores_are_against_the_points_before(rng):
    x = gappy(rng, 6000)
    windows = rb.ewm(x, halflife=15)
    center, scale = (np.append(np.nan, own[:-1]) for own in (windows.median(), windows.mad()))
    waiting = np.append(0, (x == x).cumsum()[:-1]) < 5
    expected = np.where(waiting, np.nan, (x - center) / np.where(waiting, 1, scale))
    assert_array_equal(windows.robust_zscores(), expected)
    found = windows.outliers(2.5, side="upper")
    assert_array_equal(found.mask, expected > 2.5)
    floored = windows.robust_zscores(min_scale=50)
    assert_allclose(floored[~waiting], ((x - center) / 50)[~waiting])
    logs = rb.ewm(np.exp(x / 9), halflife=15).outliers(log=True)
    assert_allclose(logs.scores, expected, 1e-6, 1e-9)


def test_no_alarm_on_next_to_no_history(rng):
    x, days = rng.normal(size=60), np.r_[:30, 5000:5030].astype("M8[D]")
    scores = rb.ewm(x, halflife="10D", times=days).robust_zscores()
    assert np.flatnonzero(np.isnan(scores)).tolist() == [0, 1, 2, 3, 4, 31, 32, 33, 34]
    assert np.isnan(rb.ewm(x, halflife="10D", times=days).zscores()[:5]).all()
    assert not rb.ewm(x, span=3).outliers().mask.any()
    assert np.isinf(rb.ewm(x, halflife=10, min_periods=1).robust_zscores()[1])


def test_on_flat_data_no_value_hides_the_others(rng):
    x = np.r_[np.zeros(96), 1e9, 1000, 1000, 1000]
    assert rb.ewm(x, halflife=20).outliers().mask.sum() == 4
    coarse = rng.choice([0, 1, -1], 3000, p=[0.6, 0.2, 0.2])
    assert rb.ewm(coarse, halflife=50).outliers().mask.mean() < 0.01


@pytest.mark.parametrize("halflife", [3, 40])
def test_the_rate_of_false_alarms(halflife, rng):
    found = rb.ewm(rng.normal(size=100_000), halflife=halflife).outliers(false_alarm_rate=0.01)
    assert 0.007 < found.mask.mean() < 0.013


@pytest.mark.parametrize("timed", [False, True])
def test_within_groups(timed, rng):
    n = 3000
    keys = rng.choice([0, 1, 2, np.nan], n, p=[0.7, 0.28, 0.01, 0.01])
    frame = pd.DataFrame(
        {"k": keys, "t": uneven(rng, n), "v": gappy(rng, n), "y": rng.normal(size=n)}
    )
    options = {"halflife": "3h", "times": "t"} if timed else {"halflife": 6}
    windows = rb.groupby(frame, by="k")["v"].ewm(**options)
    stored = pickle.dumps(windows)
    assert b"robustly._" not in stored
    for name, *given in (["mean"], ["std"], ["median"], ["robust_zscores"], ["corr", "y"]):
        found = getattr(pickle.loads(stored), name)(*given)
        assert found[frame.k.isna()].isna().all()
        for _, own in frame.groupby("k"):
            alone = getattr(rb.ewm(own, **options)["v"], name)(*given)
            assert_allclose(found[own.index], alone, 1e-11, 1e-13)
    assert set(windows.outliers().episodes().k) >= {0, 1}


def test_groups_that_span_several_pieces(rng):
    x, keys = pd.Series(rng.normal(size=280_000)), np.repeat([3, 1, 2], [70_000, 140_000, 70_000])
    expected = x.groupby(keys).ewm(span=9).var().droplevel(0).sort_index()
    assert_allclose(rb.groupby(x, keys).ewm(span=9).var(), expected, 1e-9)
    medians = rb.groupby(x, keys).ewm(span=9).median()
    assert_array_equal(medians[210_000:], rb.ewm(x[210_000:], span=9).median())


@pytest.mark.parametrize("name", ["mean", "std", "zscores", "median", "mad", "robust_zscores"])
def test_axes_dtypes_and_containers(name, rng):
    cube = rng.integers(0, 1000, (3, 70, 4))

    def of(x, **options):
        return getattr(rb.ewm(x, halflife=4, **options), name)()

    expected = np.apply_along_axis(lambda lane: of(lane.astype(float)), 1, cube)
    for held in (cube.astype(">i2"), np.asfortranarray(cube), da.from_array(cube, (2, 30, 3))):
        assert_array_equal(of(held, axis=1), expected)
    singles = of(cube.astype(np.float32), axis=1)
    assert singles.dtype == np.float32
    assert_allclose(singles, expected, 1e-6)
    dataset = xr.Dataset({"v": (("a", "t", "b"), cube), "w": ("t", cube[0, :, 0])}).chunk(t=20)
    assert of(dataset, axis="t").v.chunks
    assert_array_equal(of(dataset, axis="t").w, expected[0, :, 0])
    assert_array_equal(of(pl.DataFrame(cube[1])).to_numpy(), expected[1])
    masked = np.ma.masked_less(cube[0], 100)
    assert_array_equal(np.ma.filled(of(masked), np.nan), of(masked.astype(float).filled(np.nan)))
    assert of(np.empty((0, 2))).shape == (0, 2) and of(np.empty((2, 0))).shape == (2, 0)


def peak_over_result(call):
    size = call().nbytes
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / size


@pytest.mark.parametrize("name", ["mean", "var", "zscores", "median", "robust_zscores"])
def test_memory_beyond_the_result_does_not_follow_the_length(name, rng):
    method = getattr(rb.ewm(rng.integers(0, 999, 300_000), halflife=5), name)
    assert 1 <= peak_over_result(method) < 1.2


@pytest.mark.parametrize("name", ["mean", "median"])
@pytest.mark.parametrize("dtype", ["M8[s]", "i8", "f8"])
def test_nor_does_it_over_uneven_times(name, dtype, rng):
    x, times = rng.standard_normal(300_000), uneven(rng, 300_000).view("i8").astype(dtype)
    windows = partial(rb.ewm, x, halflife="1h" if dtype[0] == "M" else 3600, times=times)
    assert 1 <= peak_over_result(lambda: getattr(windows(), name)()) < 1.2


@pytest.mark.parametrize("name", ["var", "median"])
def test_times_are_read_however_they_lie(name, rng):
    x, ticks = gappy(rng, 3000), uneven(rng, 3000).view("i8") // 60
    frozen, shifted = ticks.copy(), np.frombuffer(b"\0" + ticks.tobytes(), "i8", offset=1)
    frozen.flags.writeable = False
    wanted = getattr(rb.ewm(x, halflife=90, times=ticks), name)()
    others = [ticks.astype(dtype) for dtype in (">i8", "i4", "u8", "f8", ">f8")]
    for times in (frozen, shifted, ticks.repeat(2)[::2], ticks - ticks[0] + -(2**63), *others):
        assert_array_equal(getattr(rb.ewm(x, halflife=90, times=times), name)(), wanted)


@pytest.mark.parametrize("name", ["mean", "median"])
def test_times_that_were_changed_are_refused(name):
    times = pd.Series([0.0, 1, 3, 7])
    method = getattr(rb.ewm([1, 5, 2, 8], halflife=2, times=times), name)
    before, times.iloc[3] = method(), 70
    with pytest.raises(ValueError, match="times were changed"):
        method()
    times.iloc[3] = 7
    assert_array_equal(method(), before)


@pytest.mark.parametrize("junk", [np.nan, np.inf, -np.inf, -1e300, 0.0])
def test_times_that_are_spoilt_during_a_call_lead_no_kernel_astray(junk, rng, monkeypatch):
    monkeypatch.setattr(decay.checksum_of, "call", lambda _: 0)
    x, times = rng.standard_normal(5000), rng.exponential(1, 5000).cumsum()
    windows = rb.ewm(x, halflife=3, times=times)
    wanted = windows.median()
    times[2000::3] = junk
    assert_array_equal(windows.median()[:2000], wanted[:2000])
    for found in (windows.median(), windows.mean()):
        assert x.min() <= found.min() <= found.max() <= x.max()


@pytest.mark.parametrize("row", [0, 1, 1023, 1024, 2999])
@pytest.mark.parametrize("grouped", [False, True])
def test_a_bad_time_is_found_wherever_it_is(row, grouped, rng):
    x, times = rng.standard_normal(3000), np.arange(3000).astype("M8[s]")
    make = rb.groupby(x, np.arange(3000) // 2000).ewm if grouped else partial(rb.ewm, x)
    times[row] = "NaT"
    with pytest.raises(ValueError, match=f"must be known, but .* {row}"):
        make(halflife="9s", times=times)
    times[row] = np.datetime64(-5 if row else 5, "s")
    with pytest.raises(ValueError, match=f"must ascend, but .* {row or 1}"):
        make(halflife="9s", times=times)


def test_durations_as_data_and_lazy_pairs(rng):
    waits = rb.ewm(np.array([10, 20, 90], "m8[s]"), alpha=0.1)
    assert waits.median()[-1] == np.timedelta64(20, "s")
    with pytest.raises(TypeError, match="no variance"):
        waits.var()
    x, y = rng.normal(size=(50, 3)), rng.normal(size=50)
    lazy = rb.ewm(da.from_array(x, 2), span=5).corr(da.from_array(y, 20))
    assert_allclose(lazy.compute(), pd.DataFrame(x).ewm(span=5).corr(pd.Series(y)), 1e-9)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "exactly one"),
        ({"span": 2, "com": 1}, "span and com"),
        ({"alpha": 0}, "alpha must be"),
        ({"span": 0.5}, "span must be"),
        ({"halflife": -1}, "halflife must be"),
        ({"halflife": "1h"}, "needs times"),
        ({"halflife": "1MS"}, "fixed duration"),
        ({"span": 3, "times": [1, 2, 3]}, "need a halflife"),
        ({"halflife": 3, "times": np.arange(3).astype("M8[D]")}, "a duration such as"),
        ({"halflife": 3, "times": [3, 2, 1]}, "position 1 steps backwards"),
        ({"halflife": 3, "times": [1, np.nan, 3]}, "must be known"),
        ({"halflife": 3, "times": [1, 2]}, "one for each row"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        rb.ewm([1, 2, 3], **options)


def test_other_statistics_are_refused():
    windows = rb.ewm([1, 2, 3], span=2)
    for call in (rb.qn, rb.trend):
        with pytest.raises(TypeError, match="exponential windows|Ewm"):
            call(windows)
    with pytest.raises(ValueError, match="method must be"):
        windows.quantile(0.5, method="linear")
