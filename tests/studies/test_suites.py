import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import stats
from statsmodels.stats.multitest import multipletests

import robustly as rb
from robustly._statistics import student


def processes(rng, count=8, runs=9):
    return rng.lognormal(0, 0.05, (count, 1)) * rng.lognormal(0, 0.02, (count, runs))


def verdicts(results):
    return np.mean([result.verdict != "inconclusive" for result in results])


@given(st.floats(1e-3, 35), st.floats(1, 1e5), st.floats(1e-12, 0.999))
def test_students_t_is_scipys(t, freedom, chance):
    assert student.pvalue(t, freedom) == pytest.approx(2 * stats.t.sf(t, freedom), 1e-8)
    assert student.critical(chance, freedom) == pytest.approx(
        stats.t.isf(chance / 2, freedom), 1e-7
    )


@pytest.mark.parametrize("counts", [(3, 3), (3, 7), (7, 4)])
def test_processes_get_the_more_cautious_t_test(counts, rng):
    old, new = processes(rng, counts[0]), 1.1 * processes(rng, counts[1])
    logs = [np.log(np.median(side, axis=1)) for side in (new, old)]
    tests = [stats.ttest_ind(*logs, equal_var=pooled) for pooled in (True, False)]
    cautious = max(tests, key=lambda test: test.pvalue)
    ends = np.exp([test.confidence_interval() for test in tests])
    for form in (np.asarray, list, np.ndarray.tolist, pd.DataFrame, lambda a: a.astype(">f8")):
        result = rb.compare(form(old), form(new))
        assert result.pvalue == pytest.approx(cautious.pvalue) and result.processes == counts
        assert (result.low, result.high) == pytest.approx((ends.min(), ends.max()))
    assert rb.compare(old, new, statistic=np.median).ratio == pytest.approx(result.ratio)


def test_a_disturbed_process_is_trimmed_as_by_yuen(rng):
    old, new = processes(rng, 10), 1.2 * processes(rng, 10)
    old[3] *= 5
    result = rb.compare(old, new)
    logs = [np.log(np.median(side, axis=1)) for side in (new, old)]
    yuen = stats.ttest_ind(*logs, equal_var=False, trim=0.1)
    assert result.verdict == "higher" and result.pvalue == pytest.approx(10 * yuen.pvalue)
    assert result.baseline_outliers.mask[3]


def test_ragged_masked_and_timed_processes(rng):
    old, new = processes(rng), processes(rng)
    clean = rb.compare([row[1:] for row in old[1:]], new)
    hidden = np.zeros(old.shape, bool)
    hidden[0] = hidden[:, 0] = True
    assert rb.compare(np.ma.array(old, mask=hidden), new).low == clean.low
    assert rb.compare(np.where(hidden, np.nan, old), new, nan_policy="omit").low == clean.low
    timed = rb.compare([pd.to_timedelta(row[1:], "s") for row in old[1:]], new)
    assert timed.low == pytest.approx(clean.low) and timed.to_dict()["unit"] == "seconds"
    assert "between processes is unknown" in rb.compare(old[:2], new).notes[0]
    assert (
        rb.compare(old[:, :1], new[:, :1], rng=0).low == rb.compare(old[:, 0], new[:, 0], rng=0).low
    )
    for bad in (np.ones((2, 3, 4)), [old, old]):
        with pytest.raises(ValueError, match="candidate must be"):
            rb.compare(old, bad)


@pytest.mark.parametrize("options", [{}, {"statistic": rb.mean}, {"paired": True}])
@pytest.mark.parametrize("n", [3, 8])
def test_few_runs_seldom_get_a_verdict(n, options, rng):
    pairs = rng.lognormal(0, 0.5, (600, 2, n))
    results = [rb.compare(*pair, n_resamples=299, rng=rng, **options) for pair in pairs]
    assert verdicts(results) <= 0.06 and np.mean([r.pvalue < 0.001 for r in results]) < 0.006
    assert all((r.pvalue < 0.05) == (r.verdict != "inconclusive") for r in results)


def test_a_coarse_timer(rng):
    old, new = (np.floor(m + rng.random(1000)) for m in (1.45, 1.56))
    for result in (
        rb.compare(old, new), rb.compare(old, new, paired=True),
        rb.compare(old.reshape(5, -1), new.reshape(5, -1)),
    ):  # fmt: skip
        assert result.low <= 1.56 / 1.45 <= result.high and "resolution" in " ".join(result.notes)
    assert rb.compare(old, new, statistic=rb.mean).verdict == "higher"
    starts = 5000 + 1e-7 * rng.integers(0, 10**7, 1000)
    clocked = rb.compare(*[(starts + 1e-7 * ticks) - starts for ticks in (old, new)])
    assert clocked.low <= 1.56 / 1.45 and "resolution" in clocked.notes[-1]
    assert rb.compare([1] * 30, [2] * 29 + [3]).verdict == "higher"
    assert rb.compare([100] * 30, [100] * 29 + [1000], min_effect=0.01).equivalent
    assert rb.compare(old + 100, new + 120).verdict == "higher"
    assert rb.compare([568] * 3, [600] * 3).verdict == "higher"
    assert rb.compare([[0.1]] * 3, [[0.1]] * 7).equivalent


def test_pairs_cancel_drift(rng):
    old, new = np.linspace(1, 2, 60) * rng.lognormal(0, 0.01, (2, 60))
    paired = rb.compare(old, 1.02 * new, paired=True, rng=0)
    assert paired.verdict == "higher" != rb.compare(old, 1.02 * new, rng=0).verdict
    assert paired.ratio == pytest.approx(np.median(1.02 * new / old))
    gappy = rb.compare([np.nan, *old], [5, *(1.02 * new)], paired=True, nan_policy="omit", rng=0)
    assert gappy.low == paired.low
    assert (
        rb.compare(old.reshape(12, 5), 1.05 * new.reshape(12, 5), paired=True).verdict == "higher"
    )
    noisy = rng.lognormal(0, 0.4, (2, 3000))
    assert rb.compare(*noisy, paired=True, statistic=rb.mean, n_resamples=199).low < 1
    with pytest.raises(ValueError, match="one length; got 60 .* 59"):
        rb.compare(old, new[1:], paired=True)


def test_equivalence_and_the_dict(rng):
    old, new = processes(rng, 20), processes(rng, 20)
    assert rb.compare(old, new, min_effect=0.1).equivalent
    assert not rb.compare(old, new, min_effect=0.001).equivalent
    report = json.loads(json.dumps(rb.compare([1], [2]).to_dict(), allow_nan=False))
    assert (report["ratio"], report["high"], report["pvalue"]) == (2, None, 1)


def test_holm_as_in_statsmodels(rng):
    old = {k: processes(rng) for k in range(30)}
    new = {k: (0.8 + k / 70) * processes(rng) for k in range(30)}
    result = rb.compare_suites(old | {"gone": [1]}, new | {"added": [1]})
    rejected = multipletests([c.pvalue for c in result.comparisons.values()], method="holm")[0]
    assert sorted(result.regressions + result.improvements) == list(np.flatnonzero(rejected))
    assert min(result.regressions) > 14 > max(result.improvements)
    assert (result.only_baseline, result.only_candidate) == (["gone"], ["added"])
    ratios = [c.ratio for c in result.comparisons.values()]
    assert result.low < result.geometric_mean == pytest.approx(stats.gmean(ratios))
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()
    assert len(rb.compare_suites(old, new, min_effect=0.1).regressions) < len(result.regressions)


def test_a_verdict_in_a_suite_of_a_thousand(rng):
    old, new = ({k: processes(rng) for k in range(1000)} for _ in range(2))
    assert rb.compare_suites(old, new | {7: 1.5 * new[7]}).regressions == [7]


def test_the_geometric_mean_allows_for_processes_that_slow_everything(rng):
    def suite():
        return dict(enumerate(rng.lognormal(0, 0.05, (5, 1)) * rng.lognormal(0, 0.01, (6, 5, 3))))

    results = [rb.compare_suites(suite(), suite()) for _ in range(150)]
    assert 0.9 < np.mean([result.low < 1 < result.high for result in results]) < 1


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_and_what_cannot_be_compared(frame, rng):
    old, new = (dict(zip("abc", rng.lognormal(0, 0.05, (3, 30)), strict=True)) for _ in range(2))
    result = rb.compare_suites(
        frame(old), frame(new | {"a": 2 * new["a"], "c": 0 * new["c"]}), rng=0
    )
    assert result.regressions == ["a"] and list(result.comparisons) == ["a", "b"]
    assert "unknown" in result.notes[0] and "c was not compared" in result.notes[1]
    with pytest.raises(TypeError, match="baseline must map"):
        rb.compare_suites([1, 2], old)
    assert "No benchmark" in str(rb.compare_suites({"a": [1]}, {"b": [1]}))


def test_names_stay_text(rng):
    name = "<b>|$\\x$ [a](http://b) \x1b[2J\n*名*"
    result = rb.compare_suites({name: processes(rng)}, {name: 2 * processes(rng)})
    row = str(result).splitlines()[2]
    assert row.replace("\\|", "").count("|") == 8 and not {"<", "\x1b"} & set(row)
    assert "\x1b" not in result._report().as_text()
    for drawn in (result, result.comparisons[name]):
        ax = drawn.plot(Figure().subplots())
        with pytest.warns(UserWarning, match="Glyph"):
            ax.figure.draw_without_rendering()
        ticks = ax.get_xticklabels() if drawn is result else ax.get_yticklabels()
        assert len(ticks) > 2 and not any("$" in tick.get_text() for tick in ticks)
