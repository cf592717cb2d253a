"""Threads, forks, the disk cache and other CPUs, each in a process of its own."""

import os
import shutil
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import robustly as rb

PRELUDE = "import numpy as np, robustly as rb\nx = np.random.default_rng(0).random(300_001)\n"
layers = pytest.mark.parametrize("layer", ["omp", "workqueue"])
posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


def run(code, prelude=PRELUDE, **environment):
    done = subprocess.run(
        [sys.executable, "-c", prelude + textwrap.dedent(code)],
        env=os.environ | {key: str(value) for key, value in environment.items()},
        capture_output=True, text=True, timeout=400,
    )  # fmt: skip
    if "No threading layer could be loaded" in done.stderr:
        pytest.skip("this threading layer is not installed")
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@layers
def test_calls_from_many_threads(layer):
    code = """
        import numba
        from concurrent.futures import ThreadPoolExecutor
        right = rb.median(x)
        with ThreadPoolExecutor(6) as pool:
            print(set(pool.map(rb.median, [x] * 200)) == {np.median(x)}, numba.threading_layer())
    """
    assert run(code, NUMBA_THREADING_LAYER=layer, NUMBA_NUM_THREADS=2) == f"True {layer}"


@posix
@layers
@pytest.mark.parametrize(
    "first", ["import robustly; robustly.median(x)", "numba.get_num_threads()"]
)
def test_forked_children(layer, first):
    code = f"""
        import multiprocessing, numba, numpy as np
        x = np.arange(300_001.0)
        {first}
        def work(_):
            import robustly
            return robustly.median(x)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(*pool.map_async(work, range(2)).get(200))
    """
    assert run(code, "", NUMBA_THREADING_LAYER=layer, NUMBA_NUM_THREADS=2) == "150000.0 150000.0"


def test_no_pool_or_optional_library_is_started_needlessly():
    code = """
        import sys, numba.np.ufunc.parallel as pool
        extras = "pandas polars pyarrow xarray dask sklearn matplotlib tqdm"
        print(set(extras.split()) & set(sys.modules))
        rb.median(x[:999])
        with rb.threads(1):
            rb.median(x)
        print(pool._is_initialized)
    """
    assert run(code).split() == ["set()", "False"]


def test_the_cache_hits_and_survives_damage_and_edits(tmp_path):
    source = tmp_path / "src" / "robustly"
    shutil.copytree(Path(rb.__file__).parent, source, ignore=shutil.ignore_patterns("__pycache__"))

    def median():
        settings = {"NUMBA_CACHE_DIR": tmp_path / "cache", "NUMBA_DEBUG_CACHE": 1}
        output = run("print(rb.median([1, 2]))", PYTHONPATH=source.parent, **settings)
        return float(output.split()[-1]), "data saved" in output

    assert median() == (1.5, True)
    assert median() == (1.5, False)
    for suffix in ("nbc", "nbi"):
        for path in (tmp_path / "cache").rglob(f"*.{suffix}"):
            damaged = bytearray(path.read_bytes())
            damaged[len(damaged) // 2 : len(damaged) // 2 + 64] = b"\xff" * 64
            path.write_bytes(damaged)
        assert median() == (1.5, True)
    with (source / "_kernels" / "ranks.py").open("a") as callee:
        callee.write("\n@kernel\ndef midpoint(a, b):\n    return a + b\n")
    assert median() == (3, True)


def test_no_cache_can_be_written():
    code = """
        import tempfile
        def refuse(*args, **kwargs):
            raise PermissionError
        tempfile.TemporaryFile = refuse  # How Numba tries each folder; modes do not stop root.
        import robustly as rb
        from robustly._drivers.lanes import reduce_one
        print(rb.median([1, 2]), type(reduce_one.dispatcher._cache).__name__)
    """
    assert run(code, "") == "1.5 NullCache"


def test_a_generic_cpu_gives_the_same_bits(tmp_path):
    code = """
        print(rb.var(x).hex(), rb.huber_location(x).hex(), rb.huber_location(x[:999]).hex())
        print(rb.median(x[1:].astype("f2").reshape(25, -1), axis=0).sum())
    """
    assert run(code, NUMBA_CPU_NAME="generic", NUMBA_CACHE_DIR=tmp_path) == run(code)


def test_warmup_leaves_nothing_common_to_compile():
    run("rb.warmup()")
    output = run(
        "rb.mad(x), rb.var(x.astype('f4')), rb.rolling(x, 11).median()", NUMBA_DEBUG_CACHE=1
    )
    assert "data loaded" in output and "data saved" not in output


@posix
def test_ctrl_c_ends_a_job_of_hours():
    code = "rb.rolling(x[:99], 9).sn()\nprint(flush=True)\nrb.rolling(np.tile(x, 30), 99_999).sn()"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    handler = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    with subprocess.Popen([sys.executable, "-c", handler + PRELUDE + code], **pipes) as child:
        try:
            child.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                child.wait(2)
            child.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in child.communicate(timeout=60)[1]
        finally:
            child.kill()


def test_threads_must_be_a_count():
    with pytest.raises(ValueError, match="n must"):
        rb.threads(0)
