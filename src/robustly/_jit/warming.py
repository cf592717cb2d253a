"""Compiles every entry ahead of its first call. Numba compiles under one lock, so each core gets a
process of its own."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import cache, target, threads
from .entry import every_entry

_MOST_PROCESSES = 16  # Each takes about 400 MB.
_BAR = 30


def _compile_in_process(symbols: Iterator[str], folder: Path, done: Callable[[], None]) -> None:
    code = f"import sys; sys.path[:] = {sys.path!r}; from {__name__} import _serve; _serve()"
    command = [sys.executable, "-c", code, target.current().name, str(folder)]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as worker:
        assert worker.stdin and worker.stdout and worker.stderr
        for symbol in symbols:
            print(symbol, file=worker.stdin, flush=True)
            if worker.stdout.readline().strip() != symbol:
                *_, cause = ["its process ended", *worker.communicate()[1].splitlines()]
                raise RuntimeError(f"the kernel {symbol} could not be compiled: {cause}")
            done()


def _serve() -> None:
    _, level, folder = sys.argv
    target.build_for(level)
    entries = {entry.symbol: entry for entry in every_entry()}
    for symbol in map(str.strip, sys.stdin):
        cache.save(symbol, entries[symbol].compile(), Path(folder))
        print(symbol, flush=True)


def compile_into(folder: Path, symbols: list[str], progress: bool) -> None:
    waiting, finished = iter(symbols), list[None]()  # Threads may share a list's iterator.

    def done() -> None:
        finished.append(None)
        if progress:
            bar = "#" * (_BAR * len(finished) // len(symbols))
            line = f"\rcompiling kernels [{bar:{_BAR}}] {len(finished)} of {len(symbols)}"
            print(line, end="\n" * (len(finished) == len(symbols)), file=sys.stderr, flush=True)

    count = min(threads.cores(), _MOST_PROCESSES, len(symbols))
    with ThreadPoolExecutor(max(count, 1)) as pool:
        jobs = [pool.submit(_compile_in_process, waiting, folder, done) for _ in range(count)]
        try:
            for job in jobs:
                job.result()
        finally:
            list(waiting)  # After an error or Ctrl-C, each process ends with its present kernel.


def lacking(places: list[Path]) -> list[str]:
    return [one.symbol for one in every_entry() if not any(cache.found(one.symbol, places))]


def warm(progress: bool) -> None:
    if symbols := lacking([cache.SHIPPED, *cache.folders()]):
        folder = cache.writable_folder()
        if folder is None:
            tried = " or ".join(map(os.fspath, cache.folders()))
            raise OSError(f"kernels cannot be kept in {tried}; set NUMBA_CACHE_DIR to another")
        compile_into(folder, symbols, progress)


def ship(level: str, folder: str) -> None:
    """For a wheel: every entry, for a level that this machine need not have."""
    target.build_for(level)
    compile_into(Path(folder), lacking([Path(folder)]), False)
