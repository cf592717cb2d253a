"""Threads, forks and other CPUs, each in a process of its own."""

import pytest
from processes import posix, run

import robustly as rb

layers = pytest.mark.parametrize("layer", ["omp", "workqueue"])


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


def test_a_generic_cpu_gives_the_same_bits(tmp_path):
    code = """
        print(rb.var(x).hex(), rb.huber_location(x).hex(), rb.huber_location(x[:999]).hex())
        print(rb.median(x[1:].astype("f2").reshape(25, -1), axis=0).sum())
    """
    assert run(code, NUMBA_CPU_NAME="generic", NUMBA_CACHE_DIR=tmp_path) == run(code)


def test_threads_must_be_a_count():
    with pytest.raises(ValueError, match="n must"):
        rb.threads(0)
