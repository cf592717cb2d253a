"""A cluster of several processes, on a Parquet table that is three times a worker's memory."""

import os
import signal
import sys
import time

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from oracles import assert_close
from processes import posix

import robustly as rb

pytestmark = posix
LIMIT = 600_000_000  # Bytes for each worker, of which its libraries take about half.
FILES, ROWS, KEYS, OTHER_COLUMNS = 32, 150_000, 2000, 53
EMPTY, SHORT = (0, 17, 18), 19
PATIENCE = 900  # Seconds. Nothing here depends on how quick the machine is.
SETTINGS = {
    # A paused worker waits for memory that its allocator may never give back.
    "distributed.worker.memory.pause": False,
    "distributed.worker.memory.terminate": False,
    "distributed.scheduler.worker-ttl": None,
    "distributed.comm.timeouts.connect": "120s",
    "distributed.comm.timeouts.tcp": "120s",
    "distributed.p2p.comm.retry.count": 0,  # A killed worker is not coming back.
}


def piece(number):
    """One key has a fiftieth of the rows, and so forty times as many as any other."""
    rng, rows = np.random.default_rng(number), 0 if number in EMPTY else ROWS
    rows = 7 if number == SHORT else rows
    keys = np.where(rng.random(rows) < 0.02, 0, rng.integers(0, KEYS, rows))
    return pd.DataFrame({"key": keys, "value": rng.integers(0, 1000, rows) + keys / 4})


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    folder, others = tmp_path_factory.mktemp("table"), list(map(str, range(OTHER_COLUMNS)))
    for number in range(FILES):
        own = piece(number)
        filler = pd.DataFrame(float(number), own.index, others)
        pd.concat([own, filler], axis=1).to_parquet(folder / f"{number:02}.parquet")
    assert (FILES - 4) * ROWS * 8 * (2 + OTHER_COLUMNS) > 3 * LIMIT
    return dd.read_parquet(folder)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    # Kernels are compiled here, since compiling takes more memory than any task.
    rb.groupby(piece(1), by="key").agg(a="median", b="mean"), rb.rolling(piece(1), 1001).median()
    places = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_port": 0}
    sizes = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": LIMIT}
    with (
        dask.config.set(SETTINGS | {"temporary-directory": str(tmp_path_factory.mktemp("spill"))}),
        LocalCluster(**places, **sizes, silence_logs=50) as cluster,
        Client(cluster, timeout=120) as client,
    ):
        yield client


def peak_memory():
    with open("/proc/self/status") as lines:
        return next(int(line.split()[1]) * 1024 for line in lines if line.startswith("VmHWM"))


def of_some_keys(keys):
    return pd.concat(own[own.key.isin(keys)] for own in map(piece, range(FILES))).groupby("key")


def transfers_done(dask_scheduler):
    tasks = dask_scheduler.tasks.items()
    return sum("transfer" in str(key) and task.state == "memory" for key, task in tasks)


def test_groups_outlast_a_killed_worker(client, table):
    groups, keys = rb.groupby(table, by="key")["value"], [0, 1, 777, KEYS - 1]
    processes, deadline = client.run(os.getpid), time.monotonic() + PATIENCE
    medians = client.compute(groups.median())
    while not (midway := client.run_on_scheduler(transfers_done)) and not medians.done():
        assert time.monotonic() < deadline
        time.sleep(0.02)
    os.kill(next(iter(processes.values())), signal.SIGKILL)
    found, expected = medians.result(PATIENCE), of_some_keys(keys)["value"]
    assert midway and list(found.index) == list(range(KEYS))
    assert_close(found[keys], expected.median(), 0)


def test_the_whole_table_passes_through_the_workers(client, table):
    means, keys = client.compute(rb.groupby(table, by="key").mean()).result(PATIENCE), [0, 5]
    assert means.shape == (KEYS, 1 + OTHER_COLUMNS)
    assert_close(means["value"][keys], of_some_keys(keys)["value"].mean())
    if sys.platform == "linux":
        assert max(client.run(peak_memory).values()) < 2 * LIMIT


def test_results_for_rows_and_bins(client, table):
    def scored(x):
        groups = rb.groupby(x, by="key")["value"]
        x = x.assign(score=groups.zscores(), peak=rb.rolling(x.value, 9, center=True).max())
        return rb.resample(x, 50, times="value")[["score", "peak"]].median(nan_policy="omit")

    part = table[["key", "value"]].query("key < 20")
    found, whole = client.gather(client.compute([scored(part), part]))
    pd.testing.assert_frame_equal(found, scored(whole))


def test_windows_pass_over_short_and_empty_partitions(client, table):
    medians = rb.rolling(table["value"], 1001).median()
    totals = medians.map_partitions(lambda own: pd.DataFrame({"sum": [own.sum()]}))
    found = client.compute(totals).result(PATIENCE)["sum"].sum()
    before, expected = piece(0)["value"], 0.0
    for number in range(FILES):
        values = pd.concat([before, piece(number)["value"]])
        expected += rb.rolling(values, 1001).median().iloc[len(before) :].sum()
        before = values.iloc[-1000:]
    assert found == expected  # Sums of quarters are exact.
