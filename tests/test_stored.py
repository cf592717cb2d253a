"""Stored state. The files in ``stored/`` are version 1, and must open in every later release."""

import copy
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from oracles import assert_close, mad, quietly

import robustly as rb

FIRST = np.arange(120.0) * 37 % 101
COLUMNS = FIRST.reshape(-1, 2)


def scorer_after(scorer, **labels):
    scorer.score(FIRST, **labels)
    return scorer


def score_of_zero(window):
    return -np.median(window) / mad(window)


# name: (the object after FIRST, how it carries on, what it then says)
CASES = {
    "stats": (
        lambda: rb.RunningStats().update_many(FIRST),
        lambda s: [s.update(7).mean, s.variance, s.count],
        [np.mean(np.r_[FIRST, 7]), np.var(np.r_[FIRST, 7], ddof=1), 121],
    ),
    "columns": (
        lambda: rb.RunningStats().update_many(COLUMNS, axis=0),
        lambda s: s.update([np.inf, 0]).mean,
        [np.inf, COLUMNS[:, 1].sum() / 61],
    ),
    "window": (
        lambda: rb.SlidingWindow(9, min_periods=2).update_many(FIRST).update(np.nan).update(np.inf),
        lambda s: [s.update(7).median, s.count],
        [np.median(np.r_[FIRST[-6:], np.inf, 7]), 8],
    ),
    "median": (
        lambda: rb.RunningMedian().update_many(FIRST),
        lambda s: [s.update(7).median, s.count],
        [np.median(np.r_[FIRST, 7]), 121],
    ),
    "sketch": (
        lambda: rb.QuantileSketch(0.2, rng=0).update_many(np.repeat([1, 2, 3], 400)).update(0),
        lambda s: [s.update(7).median, s.minimum, s.count],
        [2, 0, 1202],
    ),
    "relative": (
        lambda: rb.RelativeSketch().update_many(FIRST - 9).update(np.inf),
        lambda s: [s.update(7).median, s.minimum, s.maximum, s.count],
        [np.quantile(np.r_[FIRST - 9, 999, 7], 0.5, method="lower"), -9, np.inf, 122],
    ),
    "scorer": (
        lambda: scorer_after(rb.StreamScorer(3), keys=[1, 7.5, 7.5, 1] * 30),
        lambda s: [*s.score([0, 0], keys=[1, 2]), len(s)],
        [score_of_zero(FIRST[[115, 116, 119]]), np.nan, 3],
    ),
    "timed scorer": (
        lambda: scorer_after(rb.StreamScorer("5s"), times=np.arange(120).astype("M8[s]")),
        lambda s: s.score([0, 0], times=np.array([119_500, 120_500], "M8[ms]")),
        [score_of_zero(FIRST[115:]), score_of_zero(np.r_[FIRST[116:], 0])],
    ),
    "standard": (
        lambda: rb.Standardize().fit(COLUMNS),
        lambda s: s.partial_fit([[0, 0]]).center_,
        COLUMNS.sum(axis=0) / 61,
    ),
    "robust": (
        lambda: rb.Standardize("robust").partial_fit(COLUMNS),
        lambda s: s.partial_fit([[0, 0]]).center_,
        np.median(np.r_[COLUMNS, [[0, 0]]], axis=0),
    ),
}
cases = pytest.mark.parametrize("name", CASES)


@cases
def test_every_stored_form_carries_on(name):
    make, carry_on, right = CASES[name]
    state, saved = make(), Path(__file__).parent / "stored" / f"{name.replace(' ', '-')}-1"
    twins = [
        copy.deepcopy(state),
        pickle.loads(pickle.dumps(state)),
        state.from_dict(json.loads(json.dumps(state.to_dict(), allow_nan=False))),
        state.from_dict(json.loads(saved.with_suffix(".json").read_text())),
        pickle.loads(saved.with_suffix(".pickle").read_bytes()),
    ]
    for twin in [*twins, state]:
        assert_close(carry_on(twin), right, 1e-13)


@cases
def test_newer_and_foreign_state_is_refused(name):
    state = CASES[name][0]()
    for change, message in (({"version": 2}, "version 2"), ({"kind": "Other"}, "kind")):
        with pytest.raises(ValueError, match=message):
            state.from_dict(state.to_dict() | change)


@cases
def test_damaged_state_is_refused_or_usable(name):
    state, refused = CASES[name][0](), 0
    for key in state.to_dict():
        with pytest.raises(ValueError):
            state.from_dict({k: v for k, v in state.to_dict().items() if k != key})
        for damage in (None, -1, 1e30, 10**30, "x", [], ["nan"], [[1]], {}):
            try:
                opened = state.from_dict(state.to_dict() | {key: damage})
            except ValueError as error:
                refused += 1
                assert "state" in str(error)
            else:
                assert type(opened).from_dict(opened.to_dict()).to_dict() == opened.to_dict()
                quietly(repr, opened)
    assert refused > 5 * len(state.to_dict())
