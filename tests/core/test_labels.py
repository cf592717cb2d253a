"""Every way that labels are numbered, against pandas."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import robustly as rb
from robustly._core.labels.groups import DENSE_SPAN, FIRST_ROOM, GLANCE


def words(numbers):
    return [f"{'a long customer name ' * (number % 3)}é{number}" for number in numbers.tolist()]


KINDS = {
    "dense": lambda k: k - 7,
    "small": lambda k: (k % 256 - 128).astype("i1"),
    "flags": lambda k: k % 2 == 0,
    "swapped": lambda k: k.astype(">i4"),
    "scattered": lambda k: k * 0x1234_5678_9ABC - 2**62,
    "past int64": lambda k: k.astype("u8") + 2**63,
    "floats": lambda k: k / 3,
    "dates": lambda k: k.astype("M8[D]"),
    "text": lambda k: np.array(words(k)),
    "objects": lambda k: np.array(words(k), object),
    "pandas text": lambda k: pd.Series(words(k)),
    "pandas categories": lambda k: pd.Series(words(k), dtype="category"),
    "polars text": lambda k: pl.Series(words(k)),
    "polars categories": lambda k: pl.Series(words(k), dtype=pl.Categorical),
    "Arrow text": lambda k: pa.chunked_array([words(k[:9]), words(k[9:])]),
    "Arrow dictionary": lambda k: pa.array(words(k)).dictionary_encode(),
}


def assert_like_pandas(labels, plain):
    x = np.arange(float(len(plain)))
    groups, theirs = rb.groupby(x, labels), pd.Series(x).groupby(plain).median()
    assert np.array_equal(np.asarray(groups.keys), theirs.index.to_numpy())
    assert np.array_equal(groups.median(), theirs)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("rows, count", [(30, 8), (50_000, 100), (50_000, 3 * FIRST_ROOM)])
def test_each_kind(kind, rows, count, rng):
    labels = KINDS[kind](rng.integers(0, count, rows))
    plain = np.asarray(labels)
    assert_like_pandas(labels, plain.astype(plain.dtype.newbyteorder("=")))


@pytest.mark.parametrize("stray", [-1, DENSE_SPAN - 1, DENSE_SPAN, 2**63 - 1, -(2**63)])
def test_a_label_outside_the_guessed_range(stray, rng):
    labels = rng.integers(0, 9, 5 * GLANCE)
    labels[2 * GLANCE] = stray
    assert_like_pandas(labels, labels)


def test_equal_floats_with_other_bits_are_one_label():
    labels = np.array([0.0, -0.0, np.nan, -np.nan, 1.0])
    assert_like_pandas(labels, labels)


@pytest.mark.parametrize("hold", [pd.Series, pd.Categorical, pl.Series, pa.array])
def test_null_and_empty_text_differ(hold):
    labels = ["b", None, "", "b", "a\0", "a", None] * 3000
    assert_like_pandas(hold(labels), np.array(labels, object))


def test_text_whose_hashes_clash(monkeypatch):
    monkeypatch.setattr(pl.Series, "hash", lambda labels: pl.Series(np.ones(len(labels), "u8")))
    labels = ["b", None, "a", "b"]
    assert_like_pandas(pl.Series(labels), np.array(labels, object))


@pytest.mark.parametrize("rows", [3, 65_536, 65_537, 200_000])
@pytest.mark.parametrize("last", ["b", None])
def test_a_clash_of_hashes_in_the_last_row_is_seen(monkeypatch, rows, last):
    monkeypatch.setattr(pl.Series, "hash", lambda labels: pl.Series(np.ones(len(labels), "u8")))
    labels = ["a"] * (rows - 1) + [last]
    assert_like_pandas(pl.Series(labels), np.array(labels, object))
