"""Measurements that asv and ``ratios.py`` share: interleaved times, peak RSS and start-up."""

import contextlib
import ctypes
import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import robustly as rb

from .data import SMALL

ROUNDS = 1 if SMALL else int(os.environ.get("ROBUSTLY_BENCH_ROUNDS", 7))
BURST_SECONDS = 0.001 if SMALL else 0.05
LONG_SECONDS = 1.0  # A call that takes longer gains nothing from warming.


def seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


class OnOneThread(partial):
    """A call that is timed inside ``rb.threads(1)``; entering that is not part of its time."""


def burst(call, length, typical):
    """The typical time of a call, over a short run that follows a warming call."""
    with rb.threads(1) if isinstance(call, OnOneThread) else contextlib.nullcontext():
        if (first := seconds(call)) > LONG_SECONDS:
            return first
        times, start = [], time.perf_counter()
        while not times or time.perf_counter() - start < length:
            times.append(seconds(call))
    return typical(times)


def race(calls, rounds=ROUNDS, length=BURST_SECONDS, typical=statistics.median):
    """Each call's time in milliseconds, from interleaved rounds."""
    times = [[burst(call, length, typical) for call in calls.values()] for _ in range(rounds)]
    return {name: 1e3 * typical(own) for name, own in zip(calls, np.transpose(times), strict=True)}


def race_while_busy(calls):
    """Mean times, which show the rare long waits, while another process keeps one core busy."""
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as spinner:
        try:
            return race(calls, length=6 * BURST_SECONDS, typical=statistics.fmean)
        finally:
            spinner.kill()


def resident(field):
    """Bytes in RAM, now (VmRSS) or at the peak (VmHWM). Linux only."""
    return 1024 * int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0])


def extra_memory(call):
    """The bytes by which a warm call raises the peak RSS, its result included."""
    if sys.platform != "linux":
        raise NotImplementedError("only Linux can reset the peak RSS")
    call()
    ctypes.CDLL(None).malloc_trim(0)  # Or the second call would reuse the first one's pages.
    Path("/proc/self/clear_refs").write_text("5")
    before = resident("VmRSS")
    call()
    return resident("VmHWM") - before


class Start(NamedTuple):
    code: str
    warm: bool
    limit: float  # As a multiple of the trivial program's time.


_PRELUDE = "import numpy as np, robustly as rb; x = np.random.default_rng(0).random(1_000_000); "
_TRIVIAL = "import numba\n@numba.njit(cache=True)\ndef f(x): return x + 1\nf(1)"
_ROOT = Path(__file__).parents[2]
_SNIPPET = (_ROOT / "README.md").read_text().split("```python")[1].split("```")[0]
_COMPARE = f"""from robustly.__main__ import main
assert main(["compare", {str(_ROOT / "docs/pages/sorting.json")!r}]) == 0"""
_SHIPPED = Path(rb.__file__).with_name("_compiled").exists()  # A wheel that carries its kernels.
STARTS = {
    "warm cache: median, MAD and Huber of 1e6": Start(
        _PRELUDE + "rb.median(x), rb.mad(x), rb.huber_location(x)", True, 1.5
    ),
    "empty cache: median of a short list": Start(
        "import robustly as rb; rb.median([3, 1, 2])", False, 4
    ),
    "empty cache: median of 1e6": Start(_PRELUDE + "rb.median(x)", False, 10),
    "empty cache: the README's snippet": Start(_SNIPPET, False, 4 if _SHIPPED else 25),
    "empty cache: robustly compare": Start(_COMPARE, False, 3 if _SHIPPED else 8),
}


def start_seconds(case):
    """The life of a process that runs the case, and of one that calls a cached ``x + 1``."""

    def run(script, cache):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
        command = [sys.executable, script]
        return seconds(partial(subprocess.check_output, command, env=environment))

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        ours, trivial, kept = folder / "ours.py", folder / "trivial.py", folder / "kept"
        ours.write_text(case.code)
        trivial.write_text(_TRIVIAL)
        for script in (trivial, ours) if case.warm else (trivial,):
            run(script, kept)
        rounds = [
            (run(ours, kept if case.warm else folder / str(i)), run(trivial, kept))
            for i in range(ROUNDS)
        ]
    return np.median(rounds, axis=0).tolist()
