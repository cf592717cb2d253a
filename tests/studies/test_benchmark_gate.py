import json

import numpy as np
import pytest
from benchmark_files import asv, go_file, go_process, hyperfine, written
from benchmark_files import command as command
from matplotlib.figure import Figure
from scipy import stats

import robustly as rb
from robustly._studies import compare as comparing
from robustly._studies import timings

GATE = "--fail-above", "5%"


@pytest.fixture
def noisy(rng):
    return lambda level, count=8: level * rng.lognormal(0, 0.01, count)


@pytest.mark.parametrize("factor", [0.5, 0.93, 1.04, 1.3, 2])
@pytest.mark.parametrize("limit", ["5%", "80%", "150%"])
def test_a_rate_is_gated_as_its_inverse_is(factor, limit, command, tmp_path, noisy):
    times, reports = (noisy(1.0), noisy(factor)), []
    for unit, sides in (("s/op", times), ("req/s", [1 / side for side in times])):
        paths = [
            go_file(tmp_path / f"{k}", BenchmarkA=(unit, side)) for k, side in enumerate(sides)
        ]
        status, out, _ = command("compare", *paths, "--fail-above", limit, "--format", "json")
        report = json.loads(out)
        same = report["comparisons"]["BenchmarkA-8"]["equivalent"]
        reports.append([status, report["regressions"], report["improvements"], same])
        reports.append([report[key] for key in ("geometric_mean", "low", "high")])
    assert reports[0] == reports[2] and reports[1] == pytest.approx(reports[3])
    assert status == int(factor > 1.02 + float(limit[:-1]) / 100)


def test_directions_run_through_every_output(command, tmp_path, noisy):
    odd = "<b>$\\x$|*"
    old, new = (
        go_file(
            tmp_path / f"{k}",
            BenchmarkTime=("ns/op", noisy(k)),
            BenchmarkRate=("req/s", noisy(k**3)),
            BenchmarkOdd=(odd, noisy(k)),
        )
        for k in (1, 2)
    )
    sides = rb.read_benchmarks(old), rb.read_benchmarks(new)
    result = rb.compare_suites(*sides)
    assert (result.regressions, result.improvements) == (["BenchmarkTime-8"], ["BenchmarkRate-8"])
    assert result.changes == ["BenchmarkOdd-8"] and result.low < 0.5 < result.high < 0.52
    rows = str(result).splitlines()[2:5]
    assert all(word in row for word, row in zip(["slower", "changed", "faster"], rows, strict=True))
    assert "<b>" not in str(result) + str(result.comparisons["BenchmarkOdd-8"])
    ax = result.plot(Figure().subplots())
    assert ax.get_legend_handles_labels()[1] == ["regression", "change", "improvement"]
    result.comparisons["BenchmarkOdd-8"].plot(Figure().subplots()).figure.draw_without_rendering()

    status, _, err = command("compare", old, new, "--fail-above", "150%")
    assert status == 2 and "--higher-is-better" in err and "--lower-is-better" in err
    assert (
        command("compare", old, new, "--fail-above", "150%", "--lower-is-better", "*Odd*")[0] == 0
    )
    told = rb.compare_suites(*sides, higher_is_better="*Odd-?", lower_is_better=["none"])
    assert "BenchmarkOdd-8" in told.improvements and "pattern none" in told.notes[0]
    with pytest.raises(ValueError, match="both higher and lower"):
        rb.compare_suites(*sides, higher_is_better="*", lower_is_better="*Time*")
    with pytest.raises(TypeError, match="higher_is_better must be"):
        rb.compare_suites(*sides, higher_is_better=True)


def test_one_go_process_is_too_little(command, tmp_path, noisy):
    paths = [
        written(tmp_path / f"{k}", go_process([("BenchmarkA", f"{t} ns/op") for t in noisy(k, 10)]))
        for k in (1, 2)
    ]
    status, out, _ = command("compare", *paths, *GATE)
    assert status == 2 and "1 + 1" in out and "do go test" in out


def test_plain_mappings_are_times_unless_told(noisy):
    sides = {"a[0]": noisy(1)}, {"a[0]": noisy(2)}
    assert rb.compare_suites(*sides).regressions == ["a[0]"]
    assert rb.compare_suites(*sides, higher_is_better=["a[0]"]).improvements == ["a[0]"]


def codes(**counts):
    return [int(code[1:]) for code, count in counts.items() for _ in range(count)]


@pytest.mark.parametrize(
    "old, new, expected, shown",
    [
        (codes(_0=20), codes(_0=5, _124=15), 1, "15 of 20"),
        (codes(_0=20), codes(_0=19, _1=1), 1, "1 of 20"),
        (codes(_0=20), codes(_1=20), 1, "no successful run"),
        (codes(_0=19, _1=1), codes(_0=5, _1=15), 1, "15 of 20"),
        (codes(_0=15, _1=5), codes(_0=14, _1=6), 0, "6 of 20"),
        (codes(_0=5, _124=15), codes(_0=20), 0, "15 of 20"),
        (codes(_1=20), codes(_1=20), 0, "exits with 1 on both sides"),
        (codes(_1=20), codes(_1=5, _124=15), 1, "15 of 20"),
        (codes(_1=20), codes(_2=20), 1, "no successful run"),
        (codes(_127=20), codes(_127=20), 2, "no successful run"),
    ],
)
def test_new_failures_fail_the_gate(old, new, expected, shown, command, tmp_path, noisy):
    paths = [
        written(tmp_path / f"{k}", {"results": [hyperfine(noisy(1, 20), side)]})
        for k, side in enumerate((old, new))
    ]
    status, out, err = command("compare", *paths, *GATE)
    assert status == expected and shown in out + err


@pytest.mark.parametrize("failed", range(4, 14))
def test_more_failures_are_told_by_fishers_test(failed, tmp_path):
    sides = [
        rb.read_benchmarks(
            written(tmp_path / "a", {"results": [hyperfine([1] * 20, codes(_0=20 - k, _1=k))]})
        )
        for k in (3, failed)
    ]
    chance = stats.fisher_exact([[failed, 20 - failed], [3, 17]], "greater").pvalue
    result = rb.compare_suites(*sides)
    assert bool(result.new_failures) == (chance < 0.05)
    assert result.to_dict()["failures"]["job"]["candidate"] == {"failed": failed, "runs": 20}


@pytest.mark.parametrize("result, expected", [(None, 1), ([np.nan], 0)])
def test_skipped_is_not_failed(result, expected, command, tmp_path):
    def paths(side, b):
        rows = [{"time_a": [[1 + k / 999], [], "v", k], "time_b": [b, [], "v", k]} for k in side]
        return [written(tmp_path / f"{k}", asv(row)) for k, row in zip(side, rows, strict=True)]

    sides = "--baseline", *paths([1, 3, 5], [1]), "--candidate", *paths([2, 4, 6], result)
    status, out, _ = command("compare", *sides, *GATE)
    assert status == expected and "time_b" in out


@pytest.mark.parametrize(
    "old, new, expected, verdict",
    [(0, 0, 0, "same"), (0, 1, 1, "larger"), (1, 0, 0, "smaller"), (2, 3, 1, "larger"),
     (3, 3, 0, "same"), (100, 101, 0, "same")],
)  # fmt: skip
def test_constant_figures(old, new, expected, verdict, command, tmp_path):
    paths = [
        go_file(
            tmp_path / f"{k}",
            BenchmarkA=("allocs/op", [count] * 3),
            BenchmarkB=("allocs/op", [4] * 3),
        )
        for k, count in enumerate((old, new))
    ]
    options = *GATE, "--metric", "allocs/op"
    status, out, _ = command("compare", *paths, *options, "--plot", tmp_path / "a.svg")
    (row,) = [line for line in out.splitlines() if line.startswith("BenchmarkA")]
    assert status == expected and row.endswith(verdict) and "nan" not in out
    report = json.loads(command("compare", *paths, *options, "--format", "json")[1])
    assert report["metric"] == "allocs/op" and report["geometric_mean"] > 0


def times_near_zero(path, rng, mean, count=20):
    times = rng.normal(mean, 2e-4, count).clip(0)
    return rb.read_benchmarks(written(path, {"results": [hyperfine(times)]}))


def test_times_of_zero(tmp_path, rng):
    old, new = (times_near_zero(tmp_path / "a", rng, mean) for mean in (-1e-4, 0.02))
    assert rb.compare_suites(old, new, min_effect=1).regressions == ["job"]
    assert rb.compare_suites(new, old, min_effect=0.5).improvements == ["job"]
    rb.compare_suites(old, new).comparisons["job"].plot(Figure().subplots())
    results = [
        rb.compare_suites(*(times_near_zero(tmp_path / "a", rng, 0, 10) for _ in range(2)))
        for _ in range(300)
    ]
    assert np.mean([bool(r.regressions or r.improvements) for r in results]) < 0.06
    found = [r.comparisons["job"] for r in results]
    assert all((c.pvalue < 0.05) == (c.verdict != "inconclusive") for c in found)


def test_the_ends_near_zero_are_where_students_t_turns(tmp_path):
    old, new = np.array([0, 3, 4, 4, 5, 3.5]), np.array([9, 7, 8, 10, 12.0])
    sides = (written(tmp_path / f"{len(t)}", {"results": [hyperfine(t)]}) for t in (old, new))
    found = rb.compare_suites(*map(rb.read_benchmarks, sides)).comparisons["job"]
    ts = [
        stats.ttest_ind(new, end * old, equal_var=False).statistic
        for end in (found.low, found.high)
    ]
    assert ts == pytest.approx(stats.t.isf([0.025, 0.975], 4))


def test_one_hyperfine_file_with_parameters(command, tmp_path, noisy):
    results = [hyperfine(noisy(t), [1] * 8, parameters={"t": t}) for t in (1, 2)]
    status, out, _ = command("compare", written(tmp_path / "a", {"results": results}), *GATE)
    assert status == 1 and "job (t=2)" in out and "first command, job (t=1)" in out


def test_the_table_needs_no_outliers(command, tmp_path, noisy, monkeypatch):
    paths = [go_file(tmp_path / f"{k}", BenchmarkA=("ns/op", noisy(k))) for k in (1, 2)]
    monkeypatch.delattr(comparing, "outliers")
    assert command("compare", *paths, *GATE)[0] == 1


def test_history_knows_which_way_is_better(command, tmp_path, noisy):
    paths = [
        go_file(
            tmp_path / f"{k}",
            BenchmarkRate=("req/s 0 B/op", noisy(1 + (k >= 15), 1)),
            BenchmarkOdd=("$\\x$", noisy(1 + (k >= 15), 1)),
            BenchmarkSize=(f"ns/op {8 * (k >= 15)} B/op", noisy(1, 1)),
        )
        for k in range(30)
    ]

    def verdicts(*options):
        found = json.loads(command("history", *paths, "--format", "json", *options)[1])
        return [[s["verdict"] for s in each["shifts"]] for each in found["benchmarks"].values()]

    assert verdicts("--plot", tmp_path / "a.svg") == [["improvement"], ["change"], []]
    assert verdicts("--lower-is-better", "*Odd*")[1] == ["regression"]
    assert verdicts("--metric", "B/op") == [[], ["regression"]]
    assert "faster" in command("history", *paths)[1]


def test_history_keeps_versions_apart(command, tmp_path, noisy):
    rows = [{"time_a": [noisy(1 + k // 15, 1).tolist(), [], f"v{k // 15}", k]} for k in range(30)]
    paths = [written(tmp_path / f"{k}", asv(row, f"c{k}")) for k, row in enumerate(rows)]
    assert command("history", *paths)[1].startswith("0 shifts in 2 benchmarks")


@pytest.mark.parametrize("processes", [3, timings.ONE_BY_ONE, timings.ONE_BY_ONE + 1])
@pytest.mark.parametrize("runs", [1, 4])
def test_each_way_to_the_medians_of_processes(processes, runs, rng, monkeypatch):
    sides = rng.lognormal(0, 1, (2, processes, runs))
    if runs == 1 or processes <= timings.ONE_BY_ONE:
        monkeypatch.delattr(timings, "levels_of")
    found = rb.compare(*([[np.nan] * runs, *side] for side in sides), nan_policy="omit")
    for side, flagged in zip(
        sides, (found.baseline_outliers, found.candidate_outliers), strict=True
    ):
        expected = rb.outliers(np.median(side, axis=1), log=True)
        assert np.array_equal(flagged.scores[1:], expected.scores)
