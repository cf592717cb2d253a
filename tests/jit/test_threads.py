"""When threads are used: the ledger of what they saved, and CPU quotas."""

import math

import pytest

from robustly._core.drivers.shards import workers_for
from robustly._jit import threads


def test_a_stray_delay_is_forgiven_and_steady_losses_are_not():
    ledger = threads.Ledger()
    ledger.note(seconds=0.011, serial_seconds=0.001, now=100)
    assert ledger.serial_until < 100
    for _ in range(2):
        ledger.note(seconds=0.011, serial_seconds=0.001, now=100)
    assert 100 < ledger.serial_until <= 100 + ledger.LONGEST_REST


def test_old_savings_do_not_excuse_new_losses():
    ledger = threads.Ledger()
    ledger.note(seconds=1, serial_seconds=1000, now=100)
    ledger.note(seconds=9, serial_seconds=1, now=100)
    assert ledger.serial_until == 100 + ledger.LONGEST_REST


def test_calls_are_serial_during_a_rest(monkeypatch):
    monkeypatch.setattr(threads.ledger, "serial_until", math.inf)
    assert workers_for(8, math.inf) == 1


@pytest.mark.parametrize(
    "files, cores",
    [
        ({}, math.inf),
        ({"cpu.max": "max 100000"}, math.inf),
        ({"cpu.max": "150000 100000"}, 1.5),
        ({"a/cpu.max": "100000 100000", "a/b/cpu.max": "400000 100000"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, math.inf),
        ({"cpu/a/b/cpu.cfs_quota_us": "50000", "cpu/a/b/cpu.cfs_period_us": "100000"}, 0.5),
    ],
)
def test_the_tightest_quota_counts(files, cores, tmp_path):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert threads.cpu_quota(tmp_path, ["0::/a/b"]) == cores
