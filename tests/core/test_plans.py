"""Every call runs a plan that is kept: few steps, bounded, shared safely, and free of user data."""

import gc
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from oracles import assert_close
from processes import posix, run

import robustly as rb
from robustly._core.data.layout import CLASSED, LONGEST_IN_CLASS, MOST_KEPT
from robustly._jit.threads import Ledger, ledger
from robustly._slices import plans

PACKAGE = str(Path(rb.__file__).parent)
X = np.random.default_rng(3).standard_normal(1000)
TABLE = {"key": np.arange(1000) % 7, "value": X}
NAMED_TABLE = TABLE | {"key": [f"shop {key}" for key in TABLE["key"]]}
OBJECT_FRAME = pd.DataFrame(NAMED_TABLE).astype({"key": object})
LONG_TABLE = {name: np.tile(column, 200) for name, column in TABLE.items()}


def python_calls(call):
    codes = []
    call()
    sys.setprofile(lambda frame, event, _: event == "call" and codes.append(frame.f_code))
    try:
        call()
    finally:
        sys.setprofile(None)
    return sum(code.co_filename.startswith(PACKAGE) for code in codes)


@pytest.mark.parametrize(
    ("call", "x", "most"),
    [
        (lambda x: rb.quantile(x, [0.25, 0.5, 0.75]), X, 12),
        (lambda x: rb.rolling(x, 11).median(), X, 20),
        (lambda x: rb.median(x, axis=0), np.tile(X, (500, 1)), 25),
        (rb.median, pd.DataFrame(X.reshape(-1, 5)), 35),
        (rb.median, pd.DataFrame(X.reshape(5, -1)), 35),
        (lambda x: rb.median_filter(x, 3), np.tile(X, (200, 1)), 40),
        (lambda x: rb.median_filter(x, 3), np.ones((1024, 1024), np.uint8), 40),
        (lambda x: rb.groupby(x, by="key").median(), pd.DataFrame(TABLE), 70),
        (lambda x: rb.groupby(x, by="key").median(), pd.DataFrame(NAMED_TABLE), 70),
        (lambda x: rb.groupby(x, by="key").median(), pl.DataFrame(NAMED_TABLE), 70),
        (lambda x: rb.groupby(x, by="key").median(), pl.DataFrame(TABLE), 70),
        (rb.median, pd.DataFrame(np.tile(X.reshape(-1, 5), (500, 1))), 35),
        (lambda x: rb.groupby(x, by="key").median(), pd.DataFrame(LONG_TABLE), 70),
        (lambda x: rb.groupby(x, by="key").median(), pl.DataFrame(LONG_TABLE), 70),
        (lambda x: rb.groupby(x, by="key").median(), OBJECT_FRAME, 70),
    ],
)
def test_a_second_call_takes_few_steps(call, x, most, monkeypatch):
    """As on a quiet machine, where the ledger takes no notes and both calls use threads."""
    monkeypatch.setattr(Ledger, "note", lambda *_: None)
    monkeypatch.setattr(ledger, "serial_until", 0.0)
    assert python_calls(lambda: call(x)) <= most


@pytest.mark.parametrize("longest", [n for n in LONGEST_IN_CLASS if n > 1])
def test_both_ends_of_each_class_of_length(longest, rng):
    for n in (longest, longest + 1):
        x = rng.standard_normal(n)
        assert rb.median(x) == np.median(x)
        assert_close(rb.zscores(x), (x - x.mean()) / x.std(ddof=1))
        assert_close(rb.rolling(x, 3).mean(), pd.Series(x).rolling(3).mean())
        assert_close(rb.rolling(x, 3).median(), pd.Series(x).rolling(3).median())


def test_near_lengths_and_other_arguments_share_a_plan(rng):
    rb.mad(X, center=0.0)
    made = plans._plan.cache_info().misses
    for n, center in zip(range(600, 1000), rng.standard_normal(400), strict=True):
        assert rb.mad(X[:n], center=center, scale="raw") == np.median(abs(X[:n] - center))
    assert plans._plan.cache_info().misses == made


def test_the_plans_are_bounded():
    for n in range(2 * MOST_KEPT):
        rb.mean(np.zeros(CLASSED + n))
    assert plans._plan.cache_info().currsize == MOST_KEPT


@pytest.mark.parametrize(
    "call",
    [
        lambda x, y: rb.median(x, weights=y),
        lambda x, y: rb.mad(x.reshape(8, -1), axis=1, center=y[:8]),
        lambda x, y: rb.robust_zscores(x),
        lambda x, y: rb.hodges_lehmann(x, y),
        lambda x, y: rb.rolling(x, 5).median(where=y > 0),
        lambda x, y: rb.rolling(x, 5.0, times=y).mean(),
        lambda x, y: rb.groupby(x, y).rolling(2).mean(),
        lambda x, y: rb.rolling(x, 5).robust_zscores(),
        lambda x, y: rb.ewm(x, halflife=2.0, times=np.square(y, out=y)).mean(),
        lambda x, y: rb.median_filter(x, footprint=y[:5]),
        lambda x, y: rb.apply(x, lambda values: values[0] + y[0]),
        lambda x, y: rb.median(pd.DataFrame({"a": x, "b": y}, copy=False)),
    ],
)
def test_no_plan_holds_the_data(call):
    x, y = X.copy(), np.arange(1.0, 1001)
    alive = weakref.ref(x), weakref.ref(y)
    call(x, y)
    del x, y
    gc.collect()
    assert [held() for held in alive] == [None, None]


def test_kept_windows_serve_data_that_lies_in_any_way():
    whole = np.rint(100 * X)
    held = [whole.astype(dtype) for dtype in ("f8", ">f8", "i8", "i4", "i2")]
    held += [whole.repeat(step)[::step] for step in range(2, 20)]
    wanted = pd.Series(whole).rolling(7)
    for x in held * 2:
        assert_close(rb.rolling(x, 7).median(), wanted.median())
        assert_close(rb.rolling(x, 7).sum(), wanted.sum())
    assert len(rb.rolling(whole, 7)._scoped.scope.rollers) <= 16


def test_a_list_that_changes_is_read_again():
    q = [0.25, 0.5]
    assert_close(rb.quantile(X, q), np.quantile(X, q))
    q[0] = 0.75
    assert_close(rb.quantile(X, q), np.quantile(X, q))
    rb.quantile(X, [0.0, 1.0])
    with pytest.raises(TypeError, match="q"):
        rb.quantile(X, [False, True])


def test_an_unaligned_array_shares_the_plan_of_an_aligned_one():
    shifted = np.frombuffer(b"\0" + X.tobytes(), offset=1)
    for call in (rb.var, rb.zscores, lambda x: rb.rolling(x, 9).var()):
        assert np.array_equal(call(X), call(shifted), equal_nan=True)


def test_threads_make_and_share_plans():
    def wrong(seed):
        rng = np.random.default_rng(seed)
        tables = [rng.standard_normal(rng.integers(1, 40, 2)) for _ in range(300)]
        return sum(not np.array_equal(rb.median(x, axis=0), np.median(x, 0)) for x in tables)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(wrong, range(8))) == [0] * 8


@posix
def test_a_forked_child_runs_its_parents_plans():
    code = """
        import os
        table = x[:300_000].reshape(300, -1)
        before = rb.median(table, axis=0)
        if not os.fork():
            os._exit(7 * np.array_equal(rb.median(table, axis=0), before))
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    assert run(code) == "7"
