"""Small files as each benchmarking tool writes them, and the command as a fixture."""

import json

import pytest

from robustly.__main__ import main


@pytest.fixture
def command(capsys):
    def run(*arguments):
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


def written(path, content):
    text = content if isinstance(content, str | bytes) else json.dumps(content, ensure_ascii=False)
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def listed(suite):
    return {name: [runs.tolist() for runs in processes] for name, processes in suite.items()}


def one_process(path, times, commit="unversioned"):
    rows = [{"fullname": name, "stats": {"data": list(runs)}} for name, runs in times.items()]
    return written(path, {"benchmarks": rows, "commit_info": {"id": commit}})


def go_process(lines, package="a", end="PASS"):
    results = "".join(f"{name}-8   \t     100\t{figures}\n" for name, figures in lines)
    return f"goos: linux\npkg: {package}\n{results}{end}\nok  \t{package}\t0.1s\n"


def go_file(path, **benchmarks):
    """Each benchmark is a unit, and a value for each process."""
    columns = [
        [(name, f"{v} {unit}") for v in values] for name, (unit, values) in benchmarks.items()
    ]
    return written(path, "".join(map(go_process, zip(*columns, strict=True))))


def hyperfine(times, codes=None, name="job", **fields):
    times = list(map(float, times))
    return {"command": name, "times": times, "exit_codes": codes or [0] * len(times), **fields}


def asv(rows, commit="c"):
    """A row is the results, parameters, version, start and samples."""
    columns = ["result", "params", "version", "started_at", "samples"]
    return {"commit_hash": commit, "result_columns": columns, "results": rows}


def jmh(name, mode, unit, forks, **fields):
    primary = {
        "score": 7,
        "scoreUnit": unit,
        "rawDataHistogram" if mode == "sample" else "rawData": forks,
    }
    return {"benchmark": name, "mode": mode, "forks": len(forks), "primaryMetric": primary} | fields
