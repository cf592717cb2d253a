"""A sparse array gives the answers of its dense twin, which other tests hold to the oracles."""

import copy
import pickle
import tracemalloc
import warnings

import numpy as np
import pytest
from oracles import REDUCTIONS, assert_close, quietly
from scipy import sparse
from sklearn.utils.estimator_checks import check_estimator

import robustly as rb
from robustly.sklearn import RobustScaler

FORMATS = [f"{name}_{kind}" for name in ("csr", "csc", "coo") for kind in ("array", "matrix")]
ARGUMENTS = {"quantile": ([0.02, 0.5, 0.9],)}


def table(rng, rows=61, columns=24):
    """Columns from empty to full, of either sign or both."""
    x = rng.standard_normal((rows, columns)) + rng.choice([-4, 0, 0, 4], columns)
    return np.where(rng.random(x.shape) < np.linspace(0, 1.1, columns), x, 0.0)


def untidy(dense, kind, rng, index=np.int32):
    """With entries in any order, some split in two, and some zeros stored."""
    rows, columns = np.nonzero((dense != 0) | (rng.random(dense.shape) < 0.05))
    values, split = dense[rows, columns], rng.random(len(rows)) < 0.2
    values = np.r_[np.where(split, values / 2, values), values[split] / 2]
    places = np.array([np.r_[rows, rows[split]], np.r_[columns, columns[split]]], index)
    order, axis = rng.permutation(len(values)), int("csc" in kind)
    if "coo" in kind:
        return getattr(sparse, kind)((values[order], tuple(places[:, order])), dense.shape)
    order = order[places[axis, order].argsort(kind="stable")]
    bounds = np.r_[0, np.bincount(places[axis], minlength=dense.shape[axis]).cumsum()]
    x = getattr(sparse, kind)((values[order], places[1 - axis, order], bounds), dense.shape)
    x.indices, x.indptr = x.indices.astype(index), x.indptr.astype(index)
    return x


def numbers(result):
    is_record = hasattr(result, "__dataclass_fields__")
    return np.array(list(vars(result).values()) if is_record else result, float)


def same(call, x, dense):
    assert_close(numbers(quietly(call, x)), numbers(quietly(call, dense)), 1e-9)


@pytest.mark.parametrize("name", REDUCTIONS)
def test_every_reduction(name, rng):
    function, arguments = getattr(rb, name), ARGUMENTS.get(name, ())
    dense, labels = table(rng), rng.choice([0.0, 1, 2, 2, np.nan], 61)
    gaps = np.where(rng.random(dense.shape) < 0.02, np.nan, dense)
    for kind in ("csr_array", "csc_matrix", "coo_array"):
        for values, policy in ((dense, "raise"), (gaps, "omit"), (gaps, "propagate")):
            x, options = untidy(values, kind, rng), {"nan_policy": policy}
            for axis in (0, 1, None):
                same(lambda x: function(x, *arguments, axis=axis, **options), x, values)  # noqa: B023
            same(lambda x: function(rb.groupby(x, labels, **options), *arguments), x, values)  # noqa: B023


@pytest.mark.parametrize("name", ["qn", "sn", "hodges_lehmann", "biweight_scale"])
def test_each_share_of_zeros_for_what_they_settle(name, rng):
    for n in (1, 2, 9, 40):
        dense = np.tril(rng.random((n + 1, n)) + 1, -1)
        same(lambda x: getattr(rb, name)(x, axis=1), sparse.csr_array(dense), dense)


@pytest.mark.parametrize("index", [np.int32, np.int64])
@pytest.mark.parametrize("kind", FORMATS)
def test_the_input_is_left_as_it_was(kind, index, rng):
    dense = table(rng)
    x = untidy(dense, kind, rng, index)
    before = pickle.dumps(x)
    for axis in (0, 1, None):
        assert_close(rb.median(x, axis=axis), np.median(dense, axis), 0)
        assert_close(rb.var(x, axis=axis), dense.var(axis, ddof=1))
    RobustScaler(with_centering=False).fit_transform(x)
    assert pickle.dumps(x) == before


def test_other_formats_dtypes_and_shapes(rng):
    dense = np.rint(table(rng, 12, 6) * 9)
    for kind in ("lil", "dok", "bsr", "dia"):
        same(lambda x: rb.mad(x, axis=0), sparse.csr_array(dense).asformat(kind), dense)
    for dtype in ("f4", "i1", "i8", "?"):
        x = sparse.csr_array(dense.astype(dtype))
        assert rb.mean(x, axis=0).dtype == rb.mean(x.toarray(), axis=0).dtype
        assert_close(rb.mean(x, axis=0), x.toarray().mean(0), 1e-6)
    for shape in ((0, 3), (3, 0), (3, 4)):
        for axis in (0, 1, None):
            call = lambda x: rb.std(x, axis=axis, keepdims=True)  # noqa: B023, E731
            same(call, sparse.csr_array(shape), np.zeros(shape))
    same(rb.iqr, sparse.coo_array(dense[:, -2]), dense[:, -2])
    same(lambda x: rb.groupby(x, np.arange(6) % 2, axis=1).sum(), sparse.csr_array(dense), dense)


@pytest.mark.parametrize("level", [0, 1e9, 1e200, 1e-200, np.inf])
def test_moments_across_many_lines(level, rng):
    dense = table(rng, 20_000, 16)
    dense[:, -1] = level + dense[:, -1] * (level if level in (1e200, 1e-200) else 1)
    x = sparse.csr_array(dense)
    shuffled = x[:, ::-1][:, np.arange(16)[::-1]]
    for call in (rb.std, rb.mean, lambda x, axis: rb.RunningStats().update_many(x, axis).minimum):
        expected = call(dense, axis=0)
        for own in (x, shuffled):
            np.testing.assert_allclose(call(own, axis=0), expected, 1e-9)


def test_where_weights_and_arguments_for_each_slice(rng):
    dense, labels = table(rng), rng.integers(0, 3, 61)
    x, counts, shares = sparse.csr_array(dense), rng.integers(0, 4, 61), rng.random(61)
    rows, cells, y = rng.random((61, 1)) < 0.7, rng.random(dense.shape) < 0.7, rng.random(5)
    for call in (
        lambda x: rb.median(x, axis=0, where=rows),
        lambda x: rb.var(x, axis=1, where=cells),
        lambda x: rb.qn(x, where=rows),
        lambda x: rb.quantile(x, np.linspace(0, 1, 21), axis=0, method="hazen"),
        lambda x: rb.quantile(x, [0, 0.3, 1], axis=0, weights=shares),
        lambda x: rb.var(x, axis=0, weights=counts, where=cells),
        lambda x: rb.mad(x, axis=0, center=np.arange(24) / 9),
        lambda x: rb.groupby(x, labels).median(weights=counts),
        lambda x: rb.groupby(x, labels).mad(where=rows),
        lambda x: rb.groupby(x, labels).count(),
        lambda x: rb.groupby(x, labels).apply(lambda values: values[-1], where=cells),
        lambda x: rb.apply(x, lambda values: values @ np.arange(len(values)), axis=0),
        lambda x: rb.hodges_lehmann(x, y, axis=1),
        lambda x: rb.fit_location(x, axis=0).stderr,
    ):
        same(call, x, dense)
    with pytest.raises(ValueError, match="weights must be finite"):
        rb.mean(x, axis=0, weights=shares - 0.5)
    with pytest.raises(ValueError, match="fractional"):
        rb.var(x, axis=0, weights=shares)


def test_time_and_memory_follow_the_stored_entries(rng):
    side, values = 9 * 10**7, rng.random(1000) + 1
    x = sparse.coo_array((values, rng.integers(0, side, (2, 1000))), (side, side))
    calls = rb.median, rb.mad, rb.qn, rb.sn, rb.hodges_lehmann, rb.trimmed_mean_stderr
    assert [call(x) for call in calls] == [0] * 6
    tracemalloc.start()
    assert rb.quantile(x, 1) == values.max()
    np.testing.assert_allclose(rb.mean(x), values.sum() / side**2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e7
    with pytest.raises(ValueError, match="zeros written out"):
        rb.apply(x, np.sum)


BREAKAGES = {
    "an index past the end": lambda x: x.indices.put(-1, 10**6),
    "one among others": lambda x: x.indices.put(len(x.indices) // 2, 10**6),
    "a negative index": lambda x: x.indices.put(0, -1),
    "falling bounds": lambda x: x.indptr.put(3, 10**6),
    "bounds past the end": lambda x: x.indptr.put(-1, 10**6),
    "too few bounds": lambda x: setattr(x, "indptr", x.indptr[:-1]),
    "too few indices": lambda x: setattr(x, "indices", x.indices[:5]),
    "too few values": lambda x: setattr(x, "data", x.data[:5]),
    "fractions": lambda x: setattr(x, "indices", x.indices / 2),
}


@pytest.mark.parametrize("breakage", BREAKAGES)
@pytest.mark.parametrize("kind", ["csr_array", "csc_array"])
def test_broken_indices_are_refused(kind, breakage, rng):
    for x in (getattr(sparse, kind)(table(rng)), untidy(table(rng), kind, rng)):
        BREAKAGES[breakage](x)
        for call in (rb.median, RobustScaler(with_centering=False).fit):
            with pytest.raises(ValueError, match="broken CS"):
                call(x)


def test_broken_coordinates_are_refused(rng):
    x = sparse.coo_array(table(rng))
    x.coords[1][7] = 24
    with pytest.raises(ValueError, match="broken COO.*axis 1"):
        rb.median(x)


def test_indices_that_change_under_a_scope_are_safe(rng):
    x = sparse.csc_array(table(rng))
    groups = rb.groupby(x, np.arange(61) % 2)
    x.indices[:] = 10**6
    with pytest.raises(IndexError):
        groups.median()


@pytest.mark.parametrize(
    "call",
    [rb.zscores, rb.outliers, rb.winsorize, rb.sigma_clip, lambda x: rb.rolling(x, 3).mean()],
)
def test_what_must_be_dense_is_refused(call, rng):
    with pytest.raises(TypeError, match="sparse.*toarray"):
        call(sparse.csr_array(table(rng)))


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize(
    "scaler",
    [
        RobustScaler(with_centering=False),
        rb.Standardize(with_centering=False),
        rb.Standardize("robust", with_centering=False),
    ],
)
def test_scalers_keep_data_sparse(scaler, kind, rng):
    dense = table(rng)
    dense[3, 20] = np.nan
    x, fitted = untidy(dense, kind, rng), copy.deepcopy(scaler)
    scaled = pickle.loads(pickle.dumps(fitted.fit(x))).transform(x)
    assert type(scaled) is type(x)
    assert_close(scaled.toarray(), dense / copy.deepcopy(scaler).fit(dense).scale_)
    assert_close(fitted.transform(dense), scaled.toarray())
    assert_close(fitted.inverse_transform(scaled).toarray(), dense)
    with pytest.raises(ValueError, match="with_centering=False"):
        fitted.set_params(with_centering=True).fit_transform(x)


def test_scikit_learn_accepts_the_sparse_scaler():
    with warnings.catch_warnings(action="ignore"):
        check_estimator(RobustScaler(with_centering=False))
