import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from benchmark_files import asv, go_process, hyperfine, jmh, listed, written

import robustly as rb
from robustly._studies.readers import criterion, files


@pytest.fixture
def read(tmp_path):
    def read(*contents, metric=None):
        paths = [written(tmp_path / f"{k}", content) for k, content in enumerate(contents)]
        return rb.read_benchmarks(*paths, metric=metric)

    return read


def scaled(suite, factor=1e9):
    return {
        name: [(runs * factor).round(6).tolist() for runs in rows] for name, rows in suite.items()
    }


# As Go 1.26 writes it for benchmarks that print, log, fail and panic.
NOISY = """[INFO] starting
goos: linux
pkg: m/a
hello 12 things
BenchmarkPrints-2      \t5 10 things
BenchmarkPrints wrote 3 files
      10\t     13 ns/op\t      48 B/op\t       0 allocs/op
BenchmarkPrints-2      \thello
{"Time":"noon","Action":"log in"}
{"Time": unquoted
PASS
      10\t     14 ns/op\t      48 B/op\t       0 allocs/op
helloBenchmarkNoNewline-2   \thello      10\t      9 ns/op
BenchmarkLogs-2        \t      10\t     15 ns/op
--- BENCH: BenchmarkLogs-2
    a_test.go:7: took 5 ns/op
        BenchmarkX 1 5 ns/op
BenchmarkRate-2        \t      10\t      1234 req/s\t       0 B/op
--- SKIP: BenchmarkSkip
BenchmarkLate-2        \t--- FAIL: BenchmarkLate-2
    a_test.go:11: late
FAIL
exit status 1
FAIL\tm/a\t0.271s
goos: linux
pkg: m/b
BenchmarkPanic-2   \tpanic: boom
exit status 2
FAIL\tm/b\t0.086s
FAIL\tm/c [build failed]
FAIL
"""


def as_events(text):
    """Events end anywhere in a line."""
    pieces = [text[k : k + 37] for k in range(0, len(text), 37)]
    events = [{"Action": "output", "Package": "m/a", "Output": piece} for piece in pieces]
    return "go: downloading x\n" + "".join(json.dumps(event) + "\n" for event in events)


@pytest.mark.parametrize("form", [str, as_events, lambda text: as_events(text).encode("utf-16")])
def test_go_among_other_output(form, read):
    suite = read(form(NOISY))
    assert suite.copy().better == suite.better and suite.copy().failed == suite.failed
    assert suite.pop("BenchmarkRate-2")[0].tolist() == [1234]
    assert scaled(suite) == {
        "BenchmarkPrints-2": [[13, 14]], "BenchmarkNoNewline-2": [[9]], "BenchmarkLogs-2": [[15]]
    }  # fmt: skip
    assert suite.failed == ("BenchmarkLate-2", "BenchmarkPanic-2", "m/c")
    assert (suite.skipped, suite.notes) == (("BenchmarkSkip",), ())
    assert (suite.units["BenchmarkRate-2"], suite.better["BenchmarkRate-2"]) == ("req/s", "higher")


def test_a_go_process_is_a_run_of_the_binary(read):
    first, second = (go_process([("BenchmarkA", f"{t} ns/op")] * 3) for t in (5, 6))
    broken = go_process([], end="--- FAIL: BenchmarkA\nFAIL")
    suite = read(first + broken + second)
    assert scaled(suite) == {"BenchmarkA-8": [[5] * 3, [6] * 3]}
    assert suite.failures == {"BenchmarkA-8": 1}
    assert len(read("BenchmarkA 1 5 ns/op\nBenchmarkA 1 6 ns/op\n")["BenchmarkA"]) == 1
    assert len(read("BenchmarkA 1 5 ns/op\nPASS\n" * 3)["BenchmarkA"]) == 3
    assert len(read("goos: linux\nBenchmarkA 1 5 ns/op\nPASS\n" * 3)["BenchmarkA"]) == 3


def test_what_looks_like_a_go_result_is_reported(read):
    text = "BenchmarkA 1 5 ns/op\n     100\t 7 ns/op\nBenchmarkB-8 \tworking\nPASS\n"
    with pytest.warns(UserWarning, match="line 2, .*7 ns/op.*BenchmarkB-8, which has no figures"):
        suite = read(text)
    assert list(suite) == ["BenchmarkA"] and "line 2" in str(rb.compare_suites(suite, suite))


@pytest.mark.parametrize(
    "metric, value, unit, better",
    [
        (None, 5e-9, "seconds", "lower"), ("MB/s", 2, "MB/s", "higher"),
        ("B/op", 64, "bytes", "lower"), ("allocs/op", 0, "allocs/op", "lower"),
        ("p99-ms", 3e-3, "seconds", "lower"), ("rows/ms", 4000, "rows/s", "higher"),
        ("hits/op", 6, "hits/op", None), ("score", 7, "score", "higher"),
    ],
)  # fmt: skip
def test_metrics_and_their_directions(metric, value, unit, better, read):
    figures = "2 MB/s 5 ns/op 64 B/op 0 allocs/op 3 p99-ms 4 rows/ms 6 hits/op 7 score"
    suite = read(f"Unit score better=higher\nBenchmarkA 1 {figures}\n", metric=metric)
    assert listed(suite) == {"BenchmarkA": [[value]]}
    assert (suite.units["BenchmarkA"], suite.better["BenchmarkA"]) == (unit, better)


def test_a_metric_that_some_or_all_lack(read):
    text = "BenchmarkA 1 5 ns/op 8 B/op\nBenchmarkB 1 5 ns/op\n"
    suite = read(text, metric="B/op")
    assert (list(suite), suite.failed) == (["BenchmarkA"], ()) and "BenchmarkB" in suite.notes[0]
    with pytest.raises(ValueError, match="metric 'bytes'; there are ns/op, B/op"):
        read(text, metric="bytes")
    with pytest.raises(TypeError, match="metric must be"):
        read(text, metric=["B/op"])


def test_googles_counters(read):
    row = {"name": "a", "real_time": 2, "cpu_time": 1, "time_unit": "us", "iterations": 9}
    document = {"benchmarks": [row | {"items_per_second": 5.0, "hits": 3}]}
    for metric, expected in {
        "cpu_time": (1e-6, "lower"), "items_per_second": (5, "higher"), "hits": (3, None)
    }.items():  # fmt: skip
        suite = read(document, metric=metric)
        assert (suite["a"][0][0], suite.better["a"]) == expected
    with pytest.raises(ValueError, match="real_time, cpu_time, items_per_second, hits$"):
        read(document, metric="iterations")


@pytest.mark.parametrize(
    "mode, unit, expected",
    [
        ("avgt", "ns/op", 6e-9), ("avgt", "us/op", 6e-6), ("ss", "ms/op", 6e-3), ("ss", "s/op", 6),
        ("avgt", "min/op", 360), ("thrpt", "ops/ns", 6e9), ("thrpt", "ops/ms", 6e3),
        ("thrpt", "ops/min", 0.1), ("thrpt", "ops/hr", 6 / 3600),
    ],
)  # fmt: skip
def test_jmhs_modes_and_units(mode, unit, expected, read):
    suite = read([jmh("a.b", mode, unit, [[6, 12], [18, "NaN"]])])
    assert np.concatenate(suite["a.b"]) / expected == pytest.approx([1, 2, 3])
    assert len(suite["a.b"]) == 2 and "not finite" in suite.notes[0]
    assert suite.better["a.b"] == ("higher" if mode == "thrpt" else "lower")


def test_jmhs_parameters_histograms_profilers_and_lost_forks(read):
    profiled = {"·gc.alloc.rate.norm": {"score": 9, "scoreUnit": "B/op", "rawData": [[8], [10]]}}
    document = [
        jmh(
            "a", "avgt", "s/op", [[1], [2]], params={"n": "1", "k": "x"}, secondaryMetrics=profiled
        ),
        jmh("a", "sample", "s/op", [[[[1, 3], [5, 1]], [[4, 10**15]]]]) | {"forks": 3},
        jmh("b", "avgt", "s/op", []) | {"forks": 5},
    ]
    suite = read(document)
    assert listed(suite) == {
        "a(k=x, n=1) (avgt)": [[1], [2]], "a (sample)": [[2, 4]], "b (avgt)": [[7]]
    }  # fmt: skip
    assert suite.failures == {"a (sample)": 2}
    assert list(listed(read(document, metric="gc.alloc.rate.norm")).values()) == [[[8], [10]]]
    assert list(rb.compare_suites(suite, read(document[2:])).comparisons) == ["b (avgt)"]


def dotnet(job, launches, **fields):
    rows = [
        {"IterationMode": mode, "IterationStage": stage, "LaunchIndex": launch, "Operations": 4,
         "Nanoseconds": 4 * time + overhead}
        for launch, times in enumerate(launches, 1)
        for mode, stage, overhead in (
            ("Overhead", "Actual", 1), ("Workload", "Actual", 2), ("Workload", "Result", 0)
        )
        for time in times
    ]  # fmt: skip
    names = {"FullName": "N.T.M(n: 1)", "MethodTitle": "M", "DisplayInfo": f"T.M: {job} [n=1]"}
    return names | {"Statistics": None, "Measurements": rows} | fields


def test_benchmarkdotnets_launches_jobs_and_memory(read):
    memory = {"BytesAllocatedPerOperation": 24}
    old = [dotnet("Job-ABCDEF(Gc=1)", [[1, 2], [3]], Memory=memory), dotnet("Short", [[9]])]
    suite = read({"Benchmarks": [*old, dotnet("", [], FullName="N.T.Broken")]})
    assert scaled(suite) == {"N.T.M(n: 1) (Job(Gc=1))": [[1, 2], [3]], "N.T.M(n: 1) (Short)": [[9]]}
    assert suite.failed == ("N.T.Broken",)
    new = read({"Benchmarks": [dotnet("Job-UVWXYZ(Gc=1)", [[4]])]})
    assert list(rb.compare_suites(suite, new).comparisons) == ["N.T.M(n: 1) (Job(Gc=1))"]
    sizes = read({"Benchmarks": old[:1]}, metric="BytesAllocatedPerOperation")
    assert (listed(sizes), sizes.units) == ({"N.T.M(n: 1)": [[24]]}, {"N.T.M(n: 1)": "bytes"})


def sample(folder, time, **about):
    folder.mkdir(parents=True)
    if about:
        written(folder / "benchmark.json", about)
    content = {"sampling_mode": "Linear", "iters": [2.0, 4.0], "times": [2.0 * time, 8.0 * time]}
    return written(folder / "sample.json", content)


def test_criterions_folder(tmp_path, monkeypatch):
    root = tmp_path / "criterion"
    one = sample(root / "g/a_b/new", 5, full_id="g/a:b", throughput={"Bytes": 10})
    sample(root / "g/a_b/base", 50, full_id="g/a:b")
    sample(root / "h/1/new", 7)
    expected = {"g/a:b": [[5, 10]], "h/1": [[7, 14]]}
    assert scaled(rb.read_benchmarks(root)) == expected
    assert scaled(rb.read_benchmarks(one)) == {"g/a:b": [[5, 10]]}
    assert scaled(rb.read_benchmarks(root, metric="throughput"), 1e-9) == {"g/a:b": [[2, 1]]}
    later = shutil.copytree(root, tmp_path / "later")
    written(later / "h/1/new/sample.json", [[1], [8]])
    assert scaled(rb.read_benchmarks(root, later)) == expected | {"h/1": [[7, 14], [8]]}
    sample(root / "gone/main", 1)
    with pytest.warns(UserWarning, match="gone, which has only saved"):
        rb.read_benchmarks(root)
    for module, limit, most in ((files, "MOST_BYTES", 170), (criterion, "MOST_ENTRIES", 5)):
        with monkeypatch.context() as patch, pytest.raises(ValueError, match="criterion: .* limit"):
            patch.setattr(module, limit, most)
            rb.read_benchmarks(root)
    written(one, "{")
    with pytest.raises(ValueError, match="a_b.new.sample.json: its JSON is cut off"):
        rb.read_benchmarks(root)


def ratios(old, new):
    return {name: round(c.ratio, 6) for name, c in rb.compare_suites(old, new).comparisons.items()}


def test_namesakes_are_told_apart_the_same_way_on_both_sides(read):
    a, b = (hyperfine([t] * 3, parameters={"t": key}) for key, t in (("a", 1), ("b", 9)))
    old = read({"results": [a, b]})
    assert ratios(old, read({"results": [b, a]})) == {"job (t=a)": 1, "job (t=b)": 1}
    assert ratios(old, read({"results": [b]})) == {"job (t=b)": 1}
    assert ratios(read({"results": [a]}), read({"results": [b]})) == {"job": 9}

    a, b = (go_process([("BenchmarkX", f"{t} ns/op")], key) for key, t in (("a", 1), ("b", 9)))
    assert ratios(read(a, b), read(b + a)) == {"a.BenchmarkX-8": 1, "b.BenchmarkX-8": 1}
    assert ratios(read(b), read(a, b)) == {"b.BenchmarkX-8": 1} and not ratios(read(a), read(b))

    def google(order, **fields):
        rows = [
            {"name": "x", "real_time": 10**k} | {f: k + v for f, v in fields.items()} for k in order
        ]
        return read(
            {"benchmarks": [row | {"repetitions": 1, "repetition_index": 0} for row in rows]}
        )

    expected = {f"x ({k} of 3)": 1 for k in (1, 2, 3)}
    assert ratios(google([0, 1, 2], family_index=0), google([2, 0, 1], family_index=4)) == expected
    assert ratios(google([0, 1, 2]), google([0, 1, 2])) == expected


def test_what_asv_carries_over_counts_once(read):
    def run(started, a, b):
        timed = [[np.median(a), np.median(b)], [["1", "2"]], "v", started, [a, b]]
        return asv({"time_x": timed, "mem_y": [[8], [], "v", min(started, 2)]})

    suite = read(run(1, [1, 2], [3, 4]), run(2, [1, 2], [5, 6]), run(3, [1, 2, 7, 8], [5, 6]))
    assert listed(suite) == {
        "time_x(1)": [[1, 2], [7, 8]], "time_x(2)": [[3, 4], [5, 6]], "mem_y": [[8], [8]]
    }  # fmt: skip
    assert "very same measurements of time_x(1)" in str(
        rb.compare_suites(suite, read(run(4, [1, 2], [9, 8])))
    )


def test_asvs_versions_skips_and_failures(read):
    first, second = (asv({"time_x": [[t], [], v, t]}) for t, v in ((1, "v1"), (2, "v2")))
    result = rb.compare_suites(read(first), read(second))
    assert not result.comparisons and "version differs" in result.notes[0]
    assert ratios(read(first, second), read(second)) == {"time_x (version v2)": 1}
    suite = read(asv({"time_x": [[np.nan, None], [["1", "2"]]], "time_y": [None, [["1", "2"]]]}))
    assert suite.skipped == ("time_x(1)",)
    assert suite.failed == ("time_x(2)", "time_y(1)", "time_y(2)")


def test_pickles_of_the_last_release():
    old, new, result = pickle.loads(
        (Path(__file__).parents[1] / "stored/benchmarks-0.2.0.pickle").read_bytes()
    )
    assert old.better == {"time_a": "lower", "mem_b": "lower", "track_c": None}
    assert new.failures == {"time_d": 1} and result.to_dict()["regressions"] == result.regressions
    assert "slower" in str(result) and not result.comparisons["time_a"].baseline_outliers.mask.any()
    again = rb.compare_suites(old, new)
    assert (set(again.regressions), again.changes) == ({"time_a", "mem_b"}, ["track_c"])
    copies = pickle.loads(pickle.dumps((old, again)))
    assert copies[0].better == old.better and copies[1].to_dict() == again.to_dict()
