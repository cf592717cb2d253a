import gzip
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from benchmark_files import command as command
from benchmark_files import listed, one_process, written

import robustly as rb
from robustly._studies.readers import files

GO = """goos: linux
pkg: a
BenchmarkÉté/n=1-8   \t 100\t 1500 ns/op\t 64 B/op
BenchmarkÉté/n=1-8   \t 100\t 9 MB/s 0.0025 ms/op
BenchmarkTwice 1 5 ns/op
Benchmarking 1 5 ns/op
BenchmarkBroken
--- FAIL: BenchmarkBroken
pkg: b
BenchmarkTwice 1 7 ns/op
PASS
"""


def google(name, time, **fields):
    return {"name": name, "real_time": time, "time_unit": "ms", **fields}


def second(value, code=0):
    return {"time_wall_clock": {"value": value, "unit": "second"}, "exit_code": code}


# fmt: off
MADE = {
    "go": (GO, {"BenchmarkÉté/n=1-8": [[1.5e-6, 2.5e-6]], "a.BenchmarkTwice": [[5e-9]],
                "b.BenchmarkTwice": [[7e-9]]}),
    "google": ({"context": {}, "benchmarks": [
        google("a_mean", 1, run_type="iteration"), google("a_mean", 3, run_type="iteration"),
        google("a_mean_mean", 2, run_type="aggregate", run_name="a_mean", aggregate_name="mean"),
        google("b_mean", 6, run_type="aggregate", run_name="b", aggregate_name="mean"),
        google("b_median", 5, run_type="aggregate", run_name="b", aggregate_name="median"),
        {"name": "b_BigO", "run_type": "aggregate", "run_name": "b", "aggregate_name": "BigO"},
        google("c", 0, error_occurred=True), google("d", 0, skipped=True),
        google("e", 4), google("e_stddev", 9),
    ]}, {"a_mean": [[1e-3, 3e-3]], "b": [[5e-3]], "e": [[4e-3]]}),
    "hyperfine 1": ({"results": [
        {"command": "测", "times": [1, 2, 3], "exit_codes": [0, None, 0]},
        {"command": "测", "median": 4},
    ]}, {"测": [[1], [3]], "测 (2)": [[4]]}),
    "hyperfine 2": ({"schema_version": 2, "results": [
        {"command": "a", "measurements": [second(1), second(2, 1)]}]}, {"a": [[1]]}),
    "asv": ({"commit_hash": "c", "result_columns": ["result", "params", "samples"], "results": {
        "m.time_a": [[2, None, float("nan"), 4], [["1", "2"], ["'x'", "'y'"]],
                     [[1, 3], None, None, None]],
        "m.time_b": [None, []], "m.peakmem_c": [[9], []],
    }}, {"m.time_a(1, 'x')": [[1, 3]], "m.time_a(2, 'y')": [[4]], "m.peakmem_c": [[9]]}),
}
# fmt: on


@pytest.mark.filterwarnings("ignore:Not read in .*Benchmarking")
@pytest.mark.parametrize("tool", MADE)
def test_each_format_however_it_was_saved(tool, tmp_path):
    content, expected = MADE[tool]
    plain = written(tmp_path / "a", content).read_bytes()
    windows = plain.decode().replace("\n", "\r\n")
    encoded = [windows.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32")]
    for form in (plain, *encoded, gzip.compress(plain)):
        assert listed(rb.read_benchmarks(written(tmp_path / "b", form))) == expected
    failed = {"go": ("BenchmarkBroken",), "google": ("c",)}
    assert tool not in failed or rb.read_benchmarks(tmp_path / "a").failed == failed[tool]
    doubled = rb.read_benchmarks(tmp_path / "a", tmp_path / "b")
    assert listed(doubled) == expected and "copies" in doubled.notes[-1]


def test_what_pyperf_and_pytest_benchmark_write(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTEST_XDIST_WORKER", False)  # It would switch timing off.
    pyperf = pytest.importorskip("pyperf")
    (tmp_path / "test_it.py").write_text("def test_sum(benchmark): benchmark(sum, range(99))")
    for arguments in (
        "pyperf timeit --name sum -p 3 -n 2 --min-time 0.001 -o a.json.gz sum(range(99))",
        "pytest --benchmark-json b.json --benchmark-max-time 0.001 test_it.py",
    ):
        subprocess.run([sys.executable, "-m", *arguments.split()], cwd=tmp_path, check=True)
    found = rb.read_benchmarks(tmp_path / "a.json.gz", tmp_path / "b.json")
    own = pyperf.Benchmark.load(str(tmp_path / "a.json.gz")).get_values()
    assert np.array_equal(found["sum"], np.reshape(own, (3, 2)))
    stats = json.loads((tmp_path / "b.json").read_text())["benchmarks"][0]["stats"]
    assert np.median(found["test_it.py::test_sum"]) == pytest.approx(stats["median"])


@pytest.mark.parametrize(
    "path, name, shape, first, unit",
    [
        ("go/old.txt", "BenchmarkEncode/format=json-48", (1, 10), 1726e-9, "seconds"),
        ("hyperfine/v2_one.json", "sleep 0.01", (3, 1), 0.010719436, "seconds"),
        ("google-benchmark/googlecpp_output.json", "fib_10", (1, 1), 214.9898e-9, "seconds"),
        ("asv/v2_samples.json", "benchmarks.Params.time_join(2, 'a')",
         (1, 10), 78.29342e-9, "seconds"),
        ("asv/v2_samples.json", "benchmarks.mem_list", (1, 1), 568, "bytes"),
        ("jmh/throughput.json", "org.openjdk.jmh.samples.JMHSample_01_HelloWorld.wellHelloThere",
         (1, 3), 3376842765.688582, "ops/s"),
        ("benchmarkdotnet/fibonacci.json", "Sample.Benchmarks.Fib10",
         (1, 14), 24.805462e-9, "seconds"),
        ("pyperf/track_memory.json", "timeit", (3, 1), 7360512, "bytes"),
        ("pytest-benchmark/summary_only.json", "tests/test_normal.py::test_xfast_parametrized[0]",
         (1, 1), 220.16644e-9, "seconds"),
    ],
)  # fmt: skip
def test_real_files(path, name, shape, first, unit, reference_data):
    found = rb.read_benchmarks(reference_data / "benchmarks" / path)
    assert (np.shape(found[name]), found.units[name]) == (shape, unit)
    assert found[name][0][0] == pytest.approx(first, 1e-6, 0)


def test_the_gate_on_unchanged_and_on_slowed_runs(command, tmp_path, reference_data):
    paths = sorted((reference_data / "benchmarks/pytest-benchmark/unchanged").iterdir())
    gate = "compare", "--fail-above", "5%", "--baseline", *paths[:6], "--candidate"
    assert command(*gate, *paths[6:])[0] == 0
    slowed = [
        one_process(tmp_path / p.name, {n: 3 * r[0] for n, r in rb.read_benchmarks(p).items()})
        for p in paths[6:]
    ]
    status, out, _ = command(*gate, *slowed, "--format", "json")
    assert status == 1 and len(json.loads(out)["regressions"]) == 3


def test_the_gate_needs_evidence(command, tmp_path, rng):
    old, new, lone = (
        one_process(tmp_path / name, {"a": factor * rng.lognormal(0, 0.05, count)})
        for name, factor, count in (("old", 1, 30), ("new", 2, 30), ("lone", 2, 1))
    )
    assert command("compare", old, new)[0] == 0
    status, _, err = command("compare", old, new, "--fail-above", "5%")
    assert status == 2 and "--trust-single-run" in err
    trusting = "compare", "--trust-single-run", old
    assert command(*trusting, new, "--fail-above", "5%")[0] == 1
    assert command(*trusting, new, "--fail-above", "150%")[0] == 0
    assert command(*trusting, lone, "--fail-above", "5%")[0] == 2


BAD = {
    "empty": b" \n",
    "cut off or damaged": b'{"benchmarks": [{"fulln',
    "gzip": gzip.compress(b"{}" * 99)[:-9],
    "cut off in line 2": "BenchmarkA 1 5 ns/op\nBenchmarkA 1 5 n",
    "line 1 has the time": "BenchmarkA 1 1,5 ns/op\n",
    "unknown": "a,b\n1,2\n",
    "format is unknown": [1, 2],
    "nested too deeply": "[" * 100_000,
    "UTF-8": b"\xff\xfe{",
    "larger than": gzip.compress(b" " * (2 << 20)),
    "no benchmarks": {"context": {}, "benchmarks": []},
    "lacks the field 'fullname'": {"benchmarks": [{"stats": {}}]},
    "not laid out": {"benchmarks": [{"runs": 3}]},
    "must be numbers": {"benchmarks": [{"fullname": "a", "stats": {"data": ["1"]}}]},
    "must be text": {"benchmarks": [{"fullname": 1, "stats": {"data": [1]}}]},
    "time unit": {"benchmarks": [google("a", 1, time_unit="h")]},
    "asv update": {"commit_hash": "c", "results": {}},
    "is bytes, but seconds": {
        "metadata": {"name": "a", "unit": "byte"}, "benchmarks": [{"runs": [{"values": [1]}]}]
    },
    "field 'scoreUnit' of JMH": [{"benchmark": "a", "primaryMetric": {}}],
    "as BenchmarkDotNet writes": {"Benchmarks": [{"FullName": "a", "Measurements": [
        {"IterationMode": "Result", "LaunchIndex": 1, "Nanoseconds": 1, "Operations": 0}]}]},
    "count of iterations": {"iters": [1, 2], "times": [1]},
    "exit code for each": {"results": [{"command": "a", "times": [1, 2], "exit_codes": [0]}]},
    "damaged in line 2": '{"Action":"start"}\n{"Action":"output","Outp',
    "in common": "BenchmarkA 1 5 ns/op\n",
}  # fmt: skip


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_file_gets_one_line(cause, command, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MOST_BYTES", 1 << 20)
    monkeypatch.chdir(tmp_path)
    good, bad = one_process(Path("good"), {"a": [1]}), written(Path("odd.json"), BAD[cause])
    status, out, err = command("compare", good, bad)
    assert (status, out, err.count("\n")) == (2, "", 1) and cause in err and "odd.json" in err


@pytest.mark.parametrize(
    "arguments",
    ["", "compare", "compare absent absent", "compare . .", "compare a", "compare a --baseline a",
     "compare a a --fail-above 5", "compare a a --plot absent/a.png", "history a --min-size 0"],
)  # fmt: skip
def test_bad_arguments_get_one_line(arguments, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    one_process(Path("a"), {"a": [1]})
    status, _, err = command(*arguments.split())
    assert (status, err.count("\n")) == (2, 1)


def test_one_hyperfine_file_through_the_module(tmp_path):
    path = Path(__file__).parents[2] / "docs/pages/sorting.json"
    arguments = "compare", path, "--format", "markdown", "--plot", tmp_path / "a.png"
    out = subprocess.check_output([sys.executable, "-m", "robustly", *arguments], text=True)
    assert "| sort -g numbers |" in out and "slower" in out and "first command, sort -n" in out
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_history(command, tmp_path, rng):
    paths = []
    for k in range(30):
        times = {"$a_$": rng.normal(1e-3 * (1 + (k >= 17)), 1e-5, 5), "flat": rng.normal(9, 0.1, 5)}
        paths.append(
            one_process(tmp_path / f"{k}", times | {"rare": [1]} if k < 3 else times, f"c{k}")
        )
    status, out, _ = command("history", *paths, "--format", "json", "--plot", tmp_path / "a.svg")
    found = json.loads(out)["benchmarks"]
    (shift,) = found["$a_$"]["shifts"]
    assert (status, shift["label"], found["flat"]["shifts"]) == (0, "c17", [])
    assert shift["ratio"] == pytest.approx(2, 0.02) and (tmp_path / "a.svg").exists()
    out = command("history", *paths)[1]
    assert "c17" in out and " ms" in out and "1 benchmark had under 10 results" in out
