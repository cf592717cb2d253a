import datetime
import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import robustly as rb
from robustly._streams.scoring import histories, recent_windows


def in_batches(scorer, cuts, x, **labels):
    """With a restart between any two."""
    scores = []
    for number, rows in enumerate(np.split(np.arange(len(x)), np.sort(cuts))):
        scores.append(scorer.score(x[rows], **{name: own[rows] for name, own in labels.items()}))
        if number % 3 == 1:
            scorer = scorer.from_dict(json.loads(json.dumps(scorer.to_dict(), allow_nan=False)))
    return np.concatenate(scores)


@given(
    st.sampled_from([1, 4, 81, 300, "9s", "10min", 7.5]),
    st.sampled_from([None, 0, 1]),
    st.sampled_from([0.0, 0.3]),
    st.sampled_from([1, 3, 200]),
    st.integers(0, 999),
)
def test_any_split_gives_the_batch_scores(window, least, floor, count, seed):
    rng, n = np.random.default_rng(seed), 1200
    x = rng.standard_normal(n) * (rng.random(n) < (0.15 if seed % 2 else 1))
    x[rng.integers(0, n, 6)] = [np.nan] * 4 + [np.inf, -np.inf]
    keys, times = rng.integers(0, count, n), rng.integers(0, 3, n).cumsum()
    labels = (
        {}
        if type(window) is int
        else {"times": times.astype("M8[s]" if type(window) is str else float)}
    )
    windows = rb.groupby(x, keys).rolling(window, min_periods=least, closed="left", **labels)
    scorer = rb.StreamScorer(window, min_periods=least, min_scale=floor)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(recent_windows, "ROLLED_COST", 0 if seed % 3 == 0 else 10**9)
        found = in_batches(scorer, rng.integers(0, n, 9), x, keys=keys, **labels)
    assert_array_equal(found, windows.robust_zscores(min_scale=floor))


@pytest.mark.parametrize("window", [48, 288, "6h", "2D"])
def test_the_nab_series(window, reference_data, rng):
    paths = sorted((reference_data / "nab").glob("*.csv"))
    tables = [pd.read_csv(path, parse_dates=[0]).assign(key=path.stem) for path in paths]
    table = pd.concat([t for t in tables if t.timestamp.is_monotonic_increasing])
    table = table.sort_values("timestamp", kind="stable")
    x, keys = table.value.to_numpy(), table.key.to_numpy()
    labels = {"times": table.timestamp.to_numpy()} if type(window) is str else {}
    found = in_batches(rb.StreamScorer(window), rng.integers(0, len(x), 40), x, keys=keys, **labels)
    theirs = rb.groupby(x, keys).rolling(window, closed="left", **labels).robust_zscores()
    assert_array_equal(found, theirs)


def test_a_step_back_changes_nothing():
    scorer = rb.StreamScorer(10)
    scorer.score([1, 2, 3], keys=list("aab"), times=[5, 6, 1])
    before = scorer.to_dict()
    for times in ([0, 2, 5], [0, 0.5, 7], [0, 2, np.nan]):
        with pytest.raises(ValueError, match=r"row [12] \(key '[ab]'\)"):
            scorer.score([1, 2, 3], keys=list("cba"), times=times)
    with pytest.raises(TypeError, match="earlier batches"):
        scorer.score([1], keys=["a"])
    with pytest.raises(ValueError, match="shape"):
        scorer.score([1, 2], keys=["a"], times=[8, 9])
    assert scorer.to_dict() == before


def test_an_interrupted_update_is_whole(monkeypatch):
    scorer, twin, apply = rb.StreamScorer(3), rb.StreamScorer(3), histories.Change.apply

    def interrupted(change):
        change.kept.copy_to(change.histories.points, change.stretches[histories.START])
        monkeypatch.setattr(histories.Change, "apply", apply)
        raise KeyboardInterrupt

    scorer.score([1, 2, 3]), twin.score([1, 2, 3, 4])
    monkeypatch.setattr(histories.Change, "apply", interrupted)
    with pytest.raises(KeyboardInterrupt):
        scorer.score([4])
    assert scorer.to_dict() == twin.to_dict()


def test_keys_are_the_same_in_any_container():
    day = datetime.date(2020, 1, 2)
    for spellings in (
        [[7], np.array([7], "u1"), pd.Series([7.0]), pl.Series([7]), 7],
        [["a"], np.array(["a"]), pd.Categorical(["a"]), pl.Series(["a"]), "a"],
        [[day], np.array([day], "M8[ns]"), pd.to_datetime([day]), pl.Series([day]), day],
        [pd.DataFrame({"a": ["x"], "b": [1]}), pl.DataFrame({"a": ["x"], "b": [1]})],
    ):
        scorer = rb.StreamScorer(9)
        for keys in spellings:
            scorer.score([1], keys=keys)
            scorer = pickle.loads(pickle.dumps(scorer))
        assert len(scorer) == 1 and len(scorer.forget(spellings[-1])) == 0


def test_containers_and_single_points():
    index = pd.date_range("2020", periods=6, freq="h", tz="Europe/Paris")
    x = pd.Series([1, 3, 2, 9, 4, 5], index, "f4", name="load")
    scorer = rb.StreamScorer("3h", min_periods=1)
    theirs = rb.rolling(x, "3h", min_periods=1, closed="left").robust_zscores()
    pd.testing.assert_series_equal(scorer.score(x[:5]), theirs[:5])
    assert scorer.score(x.iloc[5], times=index[5].to_pydatetime()) == theirs.iloc[5]
    scores = rb.StreamScorer(1).score(pl.Series([1.0, 2, 1]), keys=["a", None, "a"])
    assert scores.to_list() == [None, None, 0]
    waits, scorer = (
        np.array([1, 3, 2, 9], "m8[s]"),
        rb.StreamScorer(3, min_scale=np.timedelta64(2, "s")),
    )
    scorer.score(waits[:3])
    assert scorer.score(waits[3:].astype("m8[ms]")) == [3.5]


def test_it_holds_only_its_keys_windows(rng):
    scorer = rb.StreamScorer(10)
    for batch in range(60):
        scorer.score(rng.random(3000), keys=rng.integers(batch, batch + 50, 3000))
        scorer.forget([batch])
    assert len(scorer) == 49 and scorer._now.histories.points.size < 4 * 500


def test_threads_lose_nothing():
    scorer = rb.StreamScorer(10**6)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda i: scorer.score(np.ones(5), keys=i % 7), range(280)))
    assert scorer.to_dict()["counts"] == [200] * 7


def test_large_integers_keep_their_digits(rng):
    values, scorer = 2**60 + rng.integers(0, 99, 40), rb.StreamScorer(5)
    first = scorer.score(values[:17])
    rest = rb.StreamScorer.from_dict(scorer.to_dict()).score(values[17:])
    expected = rb.rolling(values - 2**60, 5, closed="left").robust_zscores()
    np.testing.assert_array_equal(np.r_[first, rest], expected)


def test_keys_in_parts_any_collection_of_keys_and_a_bare_nat():
    scorer, wait = rb.StreamScorer(3), np.timedelta64(1, "s")
    for key in (("a", 1), ("a", 2), "b", "c", "d"):
        scorer.score(wait, keys=key)
    assert np.isnan(scorer.score(pd.NaT, keys="d"))
    assert len(scorer.forget([("a", 1)]).forget({"b": 0}.keys()).forget(iter("c"))) == 2


@pytest.mark.parametrize("window", [12, "40min"])
@pytest.mark.parametrize(
    ("kept", "asked"),
    [
        ({}, {}),
        ({"log": True}, {"threshold": 2, "side": "upper"}),
        ({"min_scale": 0.3}, {"false_alarm_rate": 0.05, "side": "lower"}),
        ({"log": True}, {"false_alarm_rate": 0.05}),
    ],
)
def test_a_backtest_can_be_deployed(window, kept, asked, rng):
    x, keys = np.exp(rng.standard_t(3, 600)).round(1) + 0.1, rng.integers(0, 3, 600)
    x[::37] = np.nan
    times = None if window == 12 else np.arange(600).astype("M8[m]")
    windows = rb.groupby(x, keys).rolling(window, closed="left", times=times, min_periods=6)
    expected, found = windows.outliers(**kept, **asked), []
    scorer = rb.StreamScorer(window, min_periods=6, **kept)
    for rows in np.split(np.arange(600), [1, 50, 51, 300]):
        own = None if times is None else times[rows]
        found.append(scorer.outliers(x[rows], keys=keys[rows], times=own, **asked))
        scorer = rb.StreamScorer.from_dict(scorer.to_dict())
    assert expected.mask.any()
    for name in ("mask", "scores", "center", "scale", "lower", "upper"):
        joined = np.concatenate([getattr(one, name) for one in found])
        np.testing.assert_array_equal(joined, getattr(expected, name))
    assert found[-1].episodes()["count"].sum() == expected.mask[300:].sum()


def test_a_refused_batch_of_outliers_changes_nothing():
    scorer = rb.StreamScorer(5, log=True)
    scorer.score(np.array([10, 11, 9, 10, 12], "m8[ms]"))
    before = scorer.to_dict()
    for values, options in (([3, 0], {}), ([3], {"side": "up"})):
        with pytest.raises(ValueError, match="positive|side"):
            scorer.outliers(np.array(values, "m8[ms]"), **options)
    assert scorer.to_dict() == before
    lone = scorer.outliers(np.timedelta64(1, "s"))
    assert lone.mask and np.timedelta64(12, "ms") < lone.upper < np.timedelta64(20, "ms")
