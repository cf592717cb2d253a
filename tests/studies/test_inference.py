from functools import partial

import numpy as np
import pytest
import scipy.signal
import scipy.stats
from oracles import assert_close, contaminated

import robustly as rb
from robustly._studies.replicates import JACKKNIFE_SIZE


def autoregressive(rng, n, coefficient=0.7):
    return np.exp(
        0.05 * scipy.signal.lfilter([1], [1, -coefficient], rng.standard_normal(n + 50))[50:]
    )


@pytest.mark.parametrize(
    "statistic",
    [
        rb.mad,
        rb.qn,
        rb.huber_location,
        rb.std,
        partial(rb.quantile, q=0.8),
        partial(rb.trimmed_mean, proportion=0.1),
    ],
)
@pytest.mark.parametrize("block", [None, 7])
def test_compiled_and_python_loops_agree_on_any_thread_count(statistic, block, rng):
    run = partial(rb.bootstrap, contaminated(rng, 90), n_resamples=300, block=block, rng=1)
    compiled, looped = run(statistic), run(lambda x: statistic(x))
    assert_close(compiled.distribution, looped.distribution, 0)
    assert (compiled.low, compiled.high) == (looped.low, looped.high)
    with rb.threads(1):
        assert_close(run(statistic).distribution, compiled.distribution, 0)


@pytest.mark.parametrize("method", ["bca", "percentile"])
@pytest.mark.parametrize("n", [30, JACKKNIFE_SIZE + 1])
def test_intervals_are_scipys_on_the_same_resamples(method, n, rng):
    x = rng.lognormal(size=n)
    ours = rb.bootstrap(x, rb.mean, n_resamples=2000, method=method, rng=0)
    earlier = scipy.stats.bootstrap((x,), np.mean, n_resamples=2, method="percentile")
    earlier.bootstrap_distribution = ours.distribution
    theirs = scipy.stats.bootstrap(
        (x,), np.mean, n_resamples=0, method=method, bootstrap_result=earlier
    )
    assert_close(
        [ours.low, ours.high, ours.stderr],
        [*theirs.confidence_interval, theirs.standard_error],
        1e-6,
    )


@pytest.mark.parametrize("n", [2, 5, 6])
def test_medians_have_the_exact_bootstrap_distribution(n):
    x = 3.0 ** np.arange(n)
    every = np.median(x[np.indices([n] * n).reshape(n, -1)], axis=0)
    drawn = rb.bootstrap(x, n_resamples=200_000, rng=0).distribution
    assert set(drawn) <= set(every)
    assert scipy.stats.ks_2samp(drawn, every, method="asymp").statistic < 0.005


def test_blocks_are_circular_runs():
    seen = []
    rb.bootstrap(np.arange(10), lambda x: seen.append(x) or 0, n_resamples=50, block=4, rng=0)
    assert (np.delete(np.diff(seen[1:]), [3, 7], axis=1) % 10 == 1).all()
    assert len(np.unique(np.array(seen)[:, 0])) == 10


@pytest.mark.parametrize("x", [[7] * 30, [1] * 25 + [2] * 5, [1, 2]])
@pytest.mark.parametrize("statistic", [rb.median, rb.mean, rb.mad])
def test_bca_is_finite_on_ties(x, statistic):
    result = rb.bootstrap(x, statistic, rng=0)
    assert (
        np.isfinite([result.low, result.high]).all()
        and result.low <= result.estimate <= result.high
    )


def test_missing_values_progress_and_errors(capsys):
    assert np.isnan(rb.bootstrap([1, 2, np.nan]).low)
    assert (
        rb.bootstrap(
            [1, 3, np.nan], np.mean, nan_policy="omit", n_resamples=9, progress=True
        ).estimate
        == 2
    )
    assert "resamples" in capsys.readouterr().err
    with pytest.warns(rb.SmallSampleWarning):
        assert np.isnan(rb.bootstrap([1]).high)
    for options in (
        {"block": 3},
        {"block": "long"},
        {"method": "t"},
        {"statistic": rb.median_mad},
        {"rng": "a"},
    ):
        with pytest.raises((ValueError, TypeError), match=next(iter(options))):
            rb.bootstrap([1, 2, 3], **options)


def test_coverage(rng):
    intervals = [rb.bootstrap(x, n_resamples=999, rng=rng) for x in rng.lognormal(size=(1000, 50))]
    assert 0.92 <= np.mean([r.low <= 1 <= r.high for r in intervals]) <= 0.97
    pairs = [(autoregressive(rng, 500), 1.1 * autoregressive(rng, 500)) for _ in range(300)]
    blocked, naive = (
        np.mean(
            [
                (r := rb.compare(*pair, n_resamples=399, block=block, rng=rng)).low <= 1.1 <= r.high
                for pair in pairs
            ]
        )
        for block in ("auto", None)
    )
    assert blocked >= 0.9 and naive < 0.8


@pytest.mark.parametrize(
    "factor, min_effect, verdict",
    [(1.1, 0, "higher"), (0.9, 0.05, "lower"), (1.1, 0.2, "inconclusive"), (1, 0, "inconclusive")],
)
def test_verdicts(factor, min_effect, verdict, rng):
    runs = autoregressive(rng, 200, 0)
    result = rb.compare(runs, factor * runs, min_effect=min_effect, rng=0)
    assert result.verdict == verdict and result.notes == ()
    assert_close(result.ratio, factor)


def test_notes_and_the_report(rng):
    steady = autoregressive(rng, 300, 0).clip(0.9, 1.1)
    steady[17] = 50
    for runs, word in [
        (autoregressive(rng, 300), "dependent"), (steady * np.linspace(1, 1.2, 300), "drifting up"),
        (steady[:9], "too few"),
    ]:  # fmt: skip
        result = rb.compare(steady, runs, rng=0)
        assert word in " ".join(result.notes) and "baseline" not in " ".join(result.notes)
        assert np.flatnonzero(result.baseline_outliers.mask).tolist() == [17]
        assert word in str(result) and "| 1: 17 |" in str(result)
    assert rb.compare([1, 1.1], [9, 9.1]).verdict == "inconclusive"


@pytest.mark.parametrize("bad", [[1, 0, 2], [1, -1], [1, np.nan], []])
def test_compare_refuses(bad):
    with pytest.raises(ValueError, match="candidate must"):
        rb.compare([1, 2, 3], bad)
