"""Every way that labels are numbered, against pandas."""

import itertools

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import robustly as rb
from robustly._containers.libraries.polars import _FEW_TEXTS
from robustly._core.labels.groups import _REPEATS, DENSE_SPAN, FIRST_ROOM, GLANCE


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


@pytest.mark.parametrize("hold", [np.asarray, lambda labels: pd.Series(labels, dtype=object)])
@pytest.mark.parametrize("rows", [800, 100_000])
@pytest.mark.parametrize("more", [-50, 0, 1, 2, 3, 50])
def test_equal_objects_are_one_label_however_often_each_repeats(hold, rows, more, rng):
    objects = [f"shop {i % 37}" if i % 9 else float("nan") for i in range(rows // _REPEATS + more)]
    labels = np.array([None, *objects], object)[rng.permutation(rows) % (len(objects) + 1)]
    assert_like_pandas(hold(labels), labels)
    assert_like_pandas(hold(labels[::-2]), labels[::-2])


def test_equal_floats_with_other_bits_are_one_label():
    labels = np.array([0.0, -0.0, np.nan, -np.nan, 1.0])
    assert_like_pandas(labels, labels)


@pytest.mark.parametrize("hold", [pd.Series, pd.Categorical, pl.Series, pa.array])
def test_null_and_empty_text_differ(hold):
    labels = ["b", None, "", "b", "a\0", "a", None] * 3000
    assert_like_pandas(hold(labels), np.array(labels, object))


def texts_that_differ_in_one_byte():
    for size in range(30):
        yield "m" * size
        yield from ("m" * at + own + "m" * (size - at - 1) for at in range(size) for own in "\0z")


@pytest.mark.parametrize("kind", [pl.String, pl.Categorical])
@pytest.mark.parametrize("rows", [0, 1, _FEW_TEXTS, _FEW_TEXTS + 1, 70_001])
def test_polars_text_of_each_length_in_chunks_and_slices(kind, rows, rng):
    choices = np.array([None, *texts_that_differ_in_one_byte()], object)
    labels = rng.choice(choices, rows)
    pieces = [
        pl.Series(["x" * 20, None, "y", *own], dtype=kind) for own in np.array_split(labels, 7)
    ]
    assert_like_pandas(pl.concat([piece[3:] for piece in pieces], rechunk=False), labels)


@pytest.mark.parametrize("null", [[], [None]])
@pytest.mark.parametrize("count", [_FEW_TEXTS - 1, _FEW_TEXTS, _FEW_TEXTS + 1])
def test_few_or_many_polars_texts_are_sorted(count, null, rng):
    labels = [*words(rng.permutation(count)), *null]
    assert_like_pandas(pl.Series(labels), np.array(labels, object))


def test_long_texts_whose_hashes_clash():
    """The hash begins with the last word, and takes in those from the fifth byte."""

    def mixed(word):
        product = int.from_bytes(word, "little") * 0x61C8864680B583EB % 2**64
        return product ^ product >> 29

    ends = (f"{number:08}".encode() for number in itertools.count(1))
    changes = ((end, (mixed(end) ^ mixed(b"00000000")).to_bytes(8, "little")) for end in ends)
    end, middle = next(pair for pair in changes if pair[1].isascii())
    labels = [(b"head" + bytes(8) + b"00000000").decode(), (b"head" + middle + end).decode()] * 3
    assert_like_pandas(pl.Series(labels), np.array(labels, object))


def test_polars_text_that_does_not_come_as_views(monkeypatch):
    labels = ["b", None, "a", "b"]
    stream = pa.chunked_array([labels], pa.large_string()).__arrow_c_stream__
    monkeypatch.setattr(pl.Series, "__arrow_c_stream__", lambda _: stream())
    assert_like_pandas(pl.Series(labels), np.array(labels, object))


def test_an_enum_keeps_its_order_and_drops_unused_categories():
    labels = pl.Series(["low", None, "high", "low"], dtype=pl.Enum(["low", "middle", "high"]))
    groups = rb.groupby([1, 2, 4, 8], labels)
    assert (list(groups.keys), groups.sum().tolist()) == (["low", "high"], [9, 4])
