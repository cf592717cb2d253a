"""Groups of many lanes, which are sorted side by side while no group is long."""

import numpy as np
import pytest
from oracles import REDUCTIONS, assert_close, call, contaminated, quietly

import robustly as rb
from robustly._core.data.arrays import Array
from robustly._core.drivers.tiles import MANY_LANES, SHORT_LANE
from robustly._core.labels.groups import from_bins
from robustly._groups.plans import reduce_groups
from robustly._statistics import moments


def each_group(name, x, labels, **options):
    found = [quietly(call, name, x[labels == key], axis=0, **options) for key in np.unique(labels)]
    return np.stack(found, axis=-2)


@pytest.mark.parametrize("name", REDUCTIONS)
@pytest.mark.parametrize("longest", [SHORT_LANE, SHORT_LANE + 1])
@pytest.mark.parametrize("missing", [0, 0.05])
def test_groups_equal_their_stacks(name, longest, missing, rng):
    ordered = np.repeat(np.arange(7), [1, 31, 2, longest, 4, 5, 28])
    x = contaminated(rng, (len(ordered), MANY_LANES + 3), missing)
    for labels in (ordered, rng.permutation(ordered)):
        ours = quietly(call, name, rb.groupby(x, labels, nan_policy="omit"))
        assert_close(ours, each_group(name, x, labels, nan_policy="omit"), 1e-11)


@pytest.mark.parametrize("dtype", ["f8", ">f8", "f4", ">f4", "u2", "i1", "i4", "i8"])
@pytest.mark.parametrize("lanes", [MANY_LANES - 1, MANY_LANES, 227, 2000])
@pytest.mark.parametrize("shuffled", [False, True])
def test_medians_of_any_layout(dtype, lanes, shuffled, rng):
    labels = np.repeat(np.arange(60), rng.integers(10, 33, 60))
    labels = rng.permutation(labels) if shuffled else labels
    x = rng.uniform(0, 120, (len(labels), lanes)).astype(dtype)
    theirs = np.stack([np.median(x[labels == key], axis=0) for key in range(60)])
    np.testing.assert_array_equal(rb.groupby(x, labels).median(), theirs)
    np.testing.assert_array_equal(rb.groupby(x.T.copy(), labels, axis=1).median(), theirs.T)


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("nan_policy", ["omit", "propagate"])
def test_empty_bins_and_missing_values(dtype, nan_policy, rng):
    days = np.datetime64("2020-01-01") + np.r_[0:31, 91:121]  # None in February or March.
    x = rng.normal(size=(len(days), 40)).astype(dtype)
    x[40, 3] = np.nan
    median = np.nanmedian if nan_policy == "omit" else np.median
    theirs = [median(x[:31], axis=0), *np.full((2, 40), np.nan), median(x[31:], axis=0)]
    months = rb.resample(x, "MS", times=days, nan_policy=nan_policy)
    np.testing.assert_array_equal(months.median(), theirs)
    np.testing.assert_array_equal(months.count()[:, 3], [31, 0, 0, 29])


def test_masks_and_rows_without_a_label(rng):
    x = np.ma.masked_greater(rng.normal(size=(50, 40)), 1.5)
    labels = np.r_[np.repeat([0.0, 1.0], 20), np.full(10, np.nan)]
    theirs = [np.ma.median(x[:20], axis=0), np.ma.median(x[20:40], axis=0)]
    np.testing.assert_array_equal(rb.groupby(x, labels).median(), theirs)
    np.testing.assert_array_equal(rb.groupby(x[::-1], labels[::-1]).median(), theirs)


@pytest.mark.parametrize("moment", [moments.MEAN, moments.var(1)])
def test_groups_that_have_no_rows_at_all(moment):
    bins, nothing = from_bins(np.empty(0, int), np.arange(3)), Array(np.empty(0))
    with pytest.warns(RuntimeWarning):
        (found,) = reduce_groups(moment, 0, bins, "omit", np.dtype(float), nothing)
    np.testing.assert_array_equal(found, [np.nan] * 3)
