import copy

import numpy as np
import pandas as pd
import pytest
from oracles import REDUCTIONS, SAME_SHAPE, assert_close, call, contaminated, expected, quietly

import robustly as rb


@pytest.mark.parametrize("name", REDUCTIONS)
def test_every_reduction(name, rng):
    x = contaminated(rng, 900, 0.05)
    labels = np.r_[np.zeros(500, int), rng.integers(1, 60, 399), 99][rng.permutation(900)]
    groups = rb.groupby(x, labels, nan_policy="omit")
    assert callable(getattr(groups, name)) and np.array_equal(groups.keys, np.unique(labels))
    theirs = np.stack([expected(name, x[labels == key]) for key in groups.keys], axis=-1)
    assert_close(quietly(call, name, groups), theirs)


@pytest.mark.parametrize("name", SAME_SHAPE)
def test_same_shape_methods_leave_nan_in_place(name, rng):
    x, labels = contaminated(rng, 400, 0.05), rng.integers(0, 4, 400)
    part, oracle = SAME_SHAPE[name]
    ours, theirs = getattr(rb.groupby(x, labels), name)(), np.full(400, False if part else np.nan)
    for key in range(4):
        rows = (labels == key) & ~np.isnan(x)
        theirs[rows] = oracle(x[rows])
    assert_close(getattr(ours, part) if part else ours, theirs)


@pytest.mark.parametrize(
    "labels",
    [
        [7, -3, 7, -3], [2**62, -(2**62), 2**62, -(2**62)], ["b", "a", "b", "a"],
        np.array([2**64 - 1, 1, 2**64 - 1, 1], "u8"), np.array([9, 2, 9, 2], ">i2"),
        np.array([9, 2, 9, 2], "M8[D]"), pd.Categorical(list("baba"), list("abz")),
        [True, False, True, False],
    ],
)  # fmt: skip
def test_kinds_of_label(labels):
    assert rb.groupby([1, 10, 3, 30], labels).median().tolist() == [20, 2]


@pytest.mark.parametrize(
    "labels",
    [
        [1.0, np.nan, 1.0], ["a", None, "a"], ["a", np.nan, "a"], np.ma.masked_equal([1, 0, 1], 0),
        np.array([1, "NaT", 1], "M8[D]"), pd.array([1, None, 1]),
    ],
)  # fmt: skip
def test_missing_labels_are_left_out(labels):
    groups = rb.groupby([1, 90, 3], labels)
    assert groups.mean().tolist() == [2] and groups.count().tolist() == [2]
    assert np.isnan(groups.zscores()).tolist() == [False, True, False]


@pytest.mark.parametrize("count", [3, 1000, 100_000])
def test_tables_against_pandas(count, rng):
    frame = pd.DataFrame(contaminated(rng, (300_000, 2), 0.01), columns=["a", "b"])
    labels = pd.Series(rng.integers(0, count, len(frame)), name="key")
    groups = rb.groupby(frame, labels, nan_policy="omit")
    pd.testing.assert_frame_equal(quietly(groups.median), frame.groupby(labels).median())
    pd.testing.assert_frame_equal(quietly(groups.count), frame.groupby(labels).count())


def test_axis_weights_and_policies():
    x = [[1, 2, 9, np.nan], [4, 6, 8, 1]]
    groups = rb.groupby(x, [0, 0, 1, 1], axis=1)
    assert_close(groups.mean(weights=[3, 1, 1, 1]), [[1.25, np.nan], [4.5, 4.5]])
    assert_close(groups.median(nan_policy="omit"), [[1.5, 9], [5, 4.5]])
    with pytest.raises(ValueError, match="NaN"):
        rb.groupby(x, [0, 1], nan_policy="raise").winsorize()
    with pytest.raises(ValueError, match="labels must have shape"):
        rb.groupby(x, [0, 1, 2])


def test_listed_labels_past_float_precision_stay_distinct():
    assert rb.groupby([1, 2, 3], [2**63 + 1, 2**63 + 2, 5]).median().tolist() == [3, 1, 2]
    assert rb.groupby([1, 2, 3], [2**53 + 1, 2**53, np.nan]).median().tolist() == [2, 1]


def test_a_methods_own_nan_policy_wins_even_if_it_is_the_default():
    x, labels = [1, np.nan, 3], [0, 0, 0]
    assert np.isnan(rb.groupby(x, labels, nan_policy="omit").median(nan_policy="propagate"))
    scores = rb.groupby(x, labels, nan_policy="raise").zscores(ddof=0, nan_policy="omit")
    np.testing.assert_array_equal(scores, [-1, np.nan, 1])


@pytest.mark.parametrize("x", [[1.0, 2.0, 3.0, 4.0], [[1.0], [2.0], [3.0], [4.0]]])
def test_a_copy_does_not_follow_the_callers_list(x):
    groups = rb.groupby(x, [0, 0, 1, 1])
    (x[0] if isinstance(x[0], list) else x)[0] = 100.0
    x.append(x[-1])
    assert copy.copy(groups).median().ravel().tolist() == [1.5, 3.5]
