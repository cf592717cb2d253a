"""Correlations and covariances against SciPy, astropy, pandas and exact arithmetic."""

import pickle
import warnings
from fractions import Fraction
from functools import partial

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from astropy.stats import biweight_midcorrelation
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import robustly as rb
from robustly._pairs.declaration import LONG, SUMMED_STRIPS
from robustly._pairs.kernels.sliding_ranks import MOST_MOVES
from robustly._pairs.matrix import FEW_COLUMNS

ORACLES = {
    "cov": lambda x, y: np.cov(x, y)[0, 1],
    "pearson": lambda x, y: np.corrcoef(x, y)[0, 1],
    "spearman": lambda x, y: np.corrcoef(stats.rankdata(x), stats.rankdata(y))[0, 1],
    "kendall": lambda x, y: stats.kendalltau(x, y, method="auto").statistic,
    "biweight": biweight_midcorrelation,
}
methods = pytest.mark.parametrize("method", ORACLES)
pytestmark = pytest.mark.filterwarnings("ignore::robustly.SmallSampleWarning")
close = partial(assert_allclose, rtol=1e-10, atol=1e-12)


def ours(method, *args, **options):
    return rb.cov(*args, **options) if method == "cov" else rb.corr(*args, method=method, **options)


def oracle(method, x, y, least=2):
    x, y = np.asarray(x, float), np.asarray(y, float)
    kept = (x == x) & (y == y)
    if kept.sum() < least:
        return np.nan
    if method != "cov" and not (np.ptp(x[kept]) and np.ptp(y[kept])):
        return np.nan
    with warnings.catch_warnings(action="ignore"):
        return ORACLES[method](x[kept], y[kept])


def exact(x, y):
    """The covariance and the correlation."""
    x, y = ([Fraction(v) - sum(map(Fraction, s)) / len(s) for v in s] for s in (list(x), list(y)))
    xx, yy, xy = (
        sum(u * v for u, v in zip(a, b, strict=True)) for a, b in [(x, x), (y, y), (x, y)]
    )
    return xy / (len(x) - 1), float(xy * xy / (xx * yy)) ** 0.5 * (1 if xy > 0 else -1)


def related(rng, shape, gaps=0.0, digits=9):
    x = rng.normal(size=shape)
    both = np.round([x, x + rng.standard_t(3, shape)], digits)
    return np.where(rng.random(both.shape) < gaps, np.nan, both)


@methods
@pytest.mark.parametrize("size", [2, 3, 9, 64, 1025, LONG, LONG + 1])
@pytest.mark.parametrize("digits", [9, 1])
def test_vectors(method, size, digits, rng):
    x, y = related(rng, size, 0, digits)
    before = x.tobytes(), y.tobytes()
    close(ours(method, x, y), oracle(method, x, y))
    assert (x.tobytes(), y.tobytes()) == before
    x, y = related(rng, size, 0.1, digits)
    close(ours(method, x, y, nan_policy="omit"), oracle(method, x, y))


@methods
@pytest.mark.parametrize("size", [30, LONG + 30])
def test_missing_values(method, size, rng):
    x, y = related(rng, size)
    y[3] = np.nan
    assert np.isnan(ours(method, x, y))
    with pytest.raises(ValueError, match="x or y contains NaN"):
        ours(method, x, y, nan_policy="raise")
    close(ours(method, np.ma.MaskedArray(x, y != y), y, nan_policy="raise"), oracle(method, x, y))
    close(ours(method, x, np.ma.masked_invalid(y), min_periods=size - 1), oracle(method, x, y))
    for other, least in ((y, size), (y * np.nan, 0)):
        with pytest.warns(rb.SmallSampleWarning):
            assert np.isnan(ours(method, x, other, nan_policy="omit", min_periods=least))


@methods
@pytest.mark.parametrize("size", [7, LONG + 7])
def test_constant_and_perfect_data(method, size, rng):
    x = rng.normal(size=size)
    assert_array_equal(ours(method, x, np.full(size, 0.1)), 0 if method == "cov" else np.nan)
    if method != "cov":
        assert (ours(method, x, x), ours(method, x, -x)) == (1, -1)
        assert 1 - 1e-14 < ours(method, x, 0.3 * x + 0.7) <= 1


def test_infinities():
    x, y = np.array([1, 2, 3, 5, np.inf]), np.array([2, 1, 4, 6, 9.0])
    for method in ("spearman", "kendall", "biweight"):
        close(ours(method, x, y), oracle(method, np.minimum(x, 1e9), y))
    for method in ("pearson", "cov"):
        assert np.isnan(ours(method, x, y))
        assert_array_equal(np.isnan(ours(method, rb.rolling(x[::-1], 2), y)), [1, 1, 0, 0, 0])


@methods
def test_axes(method, rng):
    x, y = related(rng, (20, 3, 11), 0.05)
    for axis in (0, 2):
        moved = np.moveaxis([x, y], axis + 1, -1).reshape(2, -1, x.shape[axis])
        found = ours(method, x, np.asfortranarray(y), axis=axis, nan_policy="omit")
        close(found.ravel(), list(map(partial(oracle, method), *moved)))
        found = ours(method, x, moved[1, 0], axis=axis, nan_policy="omit")
        close(found.ravel(), [oracle(method, lane, moved[1, 0]) for lane in moved[0]])
    close(ours(method, x, y.T.copy().T, nan_policy="omit"), oracle(method, x.ravel(), y.ravel()))
    assert ours(method, x[:, :0], y[:, :0], axis=0).shape == (0, 11)
    assert np.isnan(ours(method, x[:0], y[:0], axis=0)).all()


@pytest.mark.parametrize(
    ("first", "second", "result"), [("f4", "f4", "f4"), ("f4", "f8", "f8"), (">i2", "?", "f8")]
)
def test_dtypes(first, second, result, rng):
    x, y = rng.integers(0, 9, 50).astype(first), rng.integers(0, 3, 50).astype(second)
    for found in (rb.corr(x, y), rb.expanding(x).corr(y)[-1], rb.groupby(x, 0 * x).corr(y)[0]):
        assert found.dtype == result
        assert_allclose(found, oracle("pearson", x, y), 1e-6)


@methods
@pytest.mark.parametrize("rows", [400, 2 * LONG])
def test_groups(method, rows, rng):
    x, y = related(rng, rows, 0.05, 2)
    keys = np.where(rng.random(rows) < 0.7, 0, rng.integers(0, 30, rows))
    frame = pd.DataFrame({"k": keys, "x": x, "y": y})
    wanted = [oracle(method, own.x, own.y) for _, own in frame.groupby("k")]
    groups = rb.groupby(frame, by="k", nan_policy="omit")
    found = ours(method, groups, "y")
    assert list(found.columns) == ["x"]
    assert found.index.name == "k"
    close(found.x, wanted)
    close(ours(method, groups["x"], "y"), wanted)
    close(
        groups.agg(
            r=(("x", "y"), partial(rb.cov) if method == "cov" else partial(rb.corr, method=method))
        ).r,
        wanted,
    )


def test_agg_and_bins_in_polars(rng):
    x, y = related(rng, 48)
    times = np.delete(np.arange(72), slice(24, 48)).astype("M8[h]").astype("M8[us]")
    days = rb.resample(pl.DataFrame({"t": times, "x": x, "y": y}), "1D", times="t")
    with warnings.catch_warnings(action="error"):
        table = days.agg(r=(("x", "y"), "corr"), c=(("y", "x"), rb.cov), n=("x", "count"))
    assert table.columns == ["t", "r", "c", "n"]
    assert table["r"].is_null().to_list() == [False, True, False]
    close(table["c"][2], oracle("cov", x[24:], y[24:]))
    assert days.corr("y").columns == ["t", "x"]


WINDOWS = [
    {"window": 5},
    {"window": 20, "min_periods": 3, "center": True},
    {"window": 7, "min_periods": 1, "closed": "neither"},
    {"window": 500, "min_periods": 2},
    {"window": 9, "min_periods": 4, "step": 3},
    {"window": 70, "min_periods": 4, "step": MOST_MOVES},
    {"window": "40h"},
    {"window": "25h", "center": True, "closed": "both", "step": 2},
]


def in_windows(method, x, y, windows):
    """By the rows that pandas puts in each."""
    least = max(
        windows.min_periods or (0 if isinstance(windows.window, str) else windows.window), 2
    )
    held = [own.to_numpy(int) for own in windows]
    return [oracle(method, x[rows], y[rows], least) for rows in held]


@methods
@pytest.mark.parametrize("options", WINDOWS, ids=str)
@pytest.mark.parametrize("gaps", [0, 0.08])
def test_windows(method, options, gaps, rng):
    x, y = related(rng, 130, gaps, 1)
    times = pd.to_datetime(rng.integers(0, 7, 130).cumsum(), unit="h")
    whole = pd.Series(range(130), times).rolling(**{**options, "step": None})
    wanted = in_windows(method, x, y, whole)[:: options.get("step")]
    close(ours(method, rb.rolling(pd.Series(x, times), **options), y), wanted)


@methods
@pytest.mark.parametrize(
    ("window", "least"), [(63, 2), (63, 63), (SUMMED_STRIPS, 2), (SUMMED_STRIPS + 1, 2), (None, 2)]
)
def test_windows_across_blocks(method, window, least, rng):
    size = 2600 if method == "biweight" else 10_000
    x, y = related(rng, size, 0.003, 2)
    windows = rb.rolling(x, window, min_periods=least) if window else rb.expanding(x)
    found = ours(method, windows, y)
    for stop in [*rng.integers(2, size, 25), size]:
        rows = slice(max(stop - (window or size), 0), stop)
        close(found[stop - 1], oracle(method, x[rows], y[rows], least))


@methods
@pytest.mark.parametrize("window", [6, 400, "30h"])
def test_windows_within_groups(method, window, rng):
    x, y = related(rng, 120, 0.05)
    times = pd.date_range("2026-01-01", periods=120, freq="2h")
    frame = pd.DataFrame({"k": rng.choice([0, 1, 2, np.nan], 120), "x": x, "y": y}, times)
    wanted = pd.Series(np.nan, times)
    for _, rows in pd.Series(range(120), times).groupby(frame.k):
        wanted[rows.index] = in_windows(method, x, y, rows.rolling(window, min_periods=3))
    found = ours(method, rb.groupby(frame, by="k")["x"].rolling(window, min_periods=3), "y")
    assert found.index.equals(times)
    close(found, wanted)


@pytest.mark.parametrize("times", [None, np.arange(7)])
def test_a_huge_pair_leaves_no_trace(times):
    x, y = [3, 1e13, 5e8, 2, 4, 6, 9], [1, 7, -1e13, 5, 1, 3, 4]
    windows = rb.rolling(x, 3, times=times)
    for stop in range(3, 8):
        wanted = np.array(exact(x[stop - 3 : stop], y[stop - 3 : stop]), float)
        assert_allclose([windows.cov(y)[stop - 1], windows.corr(y)[stop - 1]], wanted, 1e-14)


@pytest.mark.parametrize("times", [None, np.arange(8)])
def test_a_window_of_equal_values(times, rng):
    windows, y = rb.rolling([1e6, -3.3] + [0.1] * 6, 4, times=times), rng.normal(size=8)
    assert_array_equal(windows.cov(y)[5:], 0)
    for method in ("pearson", "spearman", "kendall", "biweight"):
        assert np.isnan(windows.corr(y, method=method)[5:]).all()


def test_too_few_pairs_are_null_and_a_constant_side_is_nan():
    x = pl.Series([1.0, 2, None, 3, 3, np.inf])
    for own in (x, x[:5]):
        found = rb.rolling(own, 2).corr(np.arange(len(own)))
        assert found.is_null()[:5].to_list() == [True, False, True, True, False]
        assert found[4:].is_nan().to_list() == [True] * (len(own) - 4)


def every_road(function, x, y):
    """The same statistic of all the rows."""
    table, size = np.column_stack([x, y]), len(x)
    return [
        function(x, y),
        function(table)[1, 0],
        function(rb.rolling(x, size), y)[-1],
        function(rb.expanding(x), y)[-1],
        function(da.from_array(x, 7), y).compute(),
        function(da.from_array(table, (7, 1)))[0, 1].compute(),
    ]


@pytest.mark.parametrize(
    ("offset", "x_scale", "y_scale"),
    [(1e9, 1, 1), (1e15, 1, 1), (0, 1e200, 1e-200), (0, 1e-170, 1e-70), (0, 1e100, 1e100)],
)
def test_offsets_and_magnitudes(offset, x_scale, y_scale, rng):
    x, y = related(rng, 40)
    x, y = (x + offset) * x_scale, (y + offset) * y_scale
    covariance, correlation = exact(x, y)
    assert_allclose(every_road(rb.cov, x, y), float(covariance), 1e-12)
    assert_allclose(every_road(rb.corr, x, y), correlation, 1e-12)


@pytest.mark.parametrize("extreme", [1e-200, 1e200])
def test_an_extreme_value_among_others(extreme, rng):
    x, y = related(rng, 30)
    x[10:14] *= extreme
    for least in (2, 3):
        found = rb.rolling(x, 3, min_periods=least).corr(y)
        close(found[2:], [exact(x[i : i + 3], y[i : i + 3])[1] for i in range(28)])


def test_large_integers_and_dates(rng):
    x, y = rng.integers(0, 100, (2, 40))
    close(every_road(rb.cov, 2**62 + x, 2**62 + y), oracle("cov", x, y))
    frame = pd.DataFrame({"t": (2**60 + x).astype("M8[ns]"), "y": y})
    close([rb.corr(frame).t.y, rb.corr(frame.y, frame.t)], oracle("pearson", x, y))
    for arguments in ([frame], [frame.t, y], [y, frame.t]):
        with pytest.raises(TypeError, match="dates"):
            rb.cov(*arguments)


def test_kendall_of_many_ties(rng):
    x, y = rng.integers(0, 3, (2, 100_000))
    close(rb.corr(x, x + y, method="kendall"), stats.kendalltau(x, x + y).statistic)


def awkward_table(rng, rows=150):
    table = rng.normal(size=(rows, 19)) + rng.normal(size=(rows, 1))
    table[:, ::3] = table[:, ::3].round()
    table[:, 8:16][rng.random((rows, 8)) < 0.2] = np.nan
    table[:, 1], table[:, 16], table[3:, 17] = 0.1, np.nan, np.nan
    table[0, 2], table[0, 9] = 1e13, np.nan  # An outlier that one couple never sees.
    return table


@methods
@pytest.mark.parametrize("least", [2, 100])
def test_matrices(method, least, rng):
    table = awkward_table(rng)
    wanted = np.array([[oracle(method, a, b, least) for a in table.T] for b in table.T])
    wanted[1] = wanted[:, 1] = wanted[1].round(1) * 0
    found = ours(method, table, nan_policy="omit", min_periods=least)
    close(found, wanted)
    assert_array_equal(found, found.T)
    assert method == "cov" or set(found.diagonal()[np.isfinite(found.diagonal())]) == {1}
    close(ours(method, np.ma.masked_invalid(table.T), axis=1, min_periods=least), wanted)
    gaps = np.isnan(table).any(axis=0)
    close(ours(method, table), np.where(gaps | gaps[:, None], np.nan, wanted))
    with pytest.raises(ValueError, match="contains NaN"):
        ours(method, table, nan_policy="raise")


@methods
@pytest.mark.parametrize(
    "shape", [(LONG + 1, 2), (LONG + 1, FEW_COLUMNS + 1), (1, 3), (0, 3), (4, 0), (4, 1)]
)
def test_shapes_of_tables(method, shape, rng):
    table = rng.normal(size=shape)
    found = ours(method, table)
    assert found.shape == (shape[1],) * 2
    close(found[:1].ravel(), [oracle(method, table[:, 0], other) for other in table.T])


def test_labels(rng):
    frame = pd.DataFrame(related(rng, (30, 3), 0.1)[0], rng.permutation(30), list("abc"))
    wanted, omit = frame.corr("spearman"), {"method": "spearman", "nan_policy": "omit"}
    pd.testing.assert_frame_equal(rb.corr(frame, **omit), wanted)
    pd.testing.assert_frame_equal(rb.corr(frame.T, axis=1, **omit), wanted)
    pd.testing.assert_series_equal(rb.corr(frame, frame.a, **omit), wanted.a, check_names=False)
    close(rb.corr(frame, "a", **omit), wanted.a[1:])
    for table in (pl.from_pandas(frame), pa.Table.from_pandas(frame, preserve_index=False)):
        found = rb.corr(table, method="spearman")  # Nulls are always left out.
        assert type(found) is type(table)
        close(found["b"], wanted.b)
    cube = xr.DataArray(frame, dims=["t", "v"])
    close(rb.corr(cube, **omit).sel(v="a", v_other="c"), wanted.a.c)
    close(rb.corr(cube.T, cube.sel(v="b"), axis="t", **omit).sel(v="c"), wanted.b.c)
    close(rb.corr(cube.to_dataset("v"), "b", axis="t", **omit)["c"], wanted.b.c)
    rolled = rb.rolling(frame, 5, min_periods=3).cov(frame.a)
    pd.testing.assert_frame_equal(rolled, frame.rolling(5, min_periods=3).cov(frame.a))


@methods
def test_dask_is_lazy_and_agrees(method, rng):
    x, y = related(rng, (60, 4), 0.05)
    reads, masked = [], np.ma.masked_invalid(y[:, 0])
    lazy = da.from_array(x, (13, 3)).map_blocks(lambda b: reads.append(1) or b, meta=x[:0, :0])
    omit = partial(ours, method, nan_policy="omit")
    calls = [
        lambda x: omit(x),
        lambda x: omit(x, y),
        lambda x: omit(x, da.from_array(y, 25), axis=1),
        lambda x: ours(method, x, masked, axis=0),
        lambda x: omit(x, masked, axis=0, min_periods=55),
        lambda x: omit(rb.rolling(x, 9, min_periods=4, center=True), masked),
        lambda x: omit(rb.expanding(x), y),
    ]
    results = [call(lazy) for call in calls]
    assert not reads
    for call, result in zip(calls, results, strict=True):
        assert result.shape == call(x).shape
        close(pickle.loads(pickle.dumps(call(da.from_array(x, 20)))).compute(), call(x))
        close(result.compute(), call(x))


def test_dask_frames(rng):
    frame = pd.DataFrame(related(rng, 50).T, columns=["a", "b"])
    lazy = dd.from_pandas(frame, 3)
    with warnings.catch_warnings(action="error"):
        close(rb.cov(lazy).compute(), frame.cov())
        close(rb.corr(lazy.a, lazy.b).compute(), frame.a.corr(frame.b))


@methods
def test_threads_do_not_change_the_bits(method, rng):
    x, y = related(rng, LONG + 4464, 0.01, 3)
    calls = [(x, y), (x.reshape(-1, 20),), (rb.rolling(x[:9000], 9), y[:9000])]
    with rb.threads(1):
        wanted = [ours(method, *call, nan_policy="omit") for call in calls]
    for call, alone in zip(calls, wanted, strict=True):
        assert_array_equal(ours(method, *call, nan_policy="omit"), alone)


FRAME = pd.DataFrame({"k": [0, 0, 0], "a": [1, 2, 4], "b": [3, 1, 2]})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rb.corr([1, 2], [1, 2, 3]), r"y must have the shape of x, \(2,\)"),
        (lambda: rb.corr([1, 2], [1, 2], method="tau"), "method must be one of 'pearson'"),
        (lambda: rb.corr([1, 2]), "x must be a table"),
        (lambda: rb.corr(np.ones((2, 50_001))), "at most 50,000 variables"),
        (lambda: rb.cov([1, 2], [1, 2], ddof=-1), "ddof must be"),
        (lambda: rb.cov([1, 2], [1, 2], min_periods=-1), "min_periods must be"),
        (lambda: rb.corr(FRAME.a, FRAME.b[::-1]), "index or columns of y differ"),
        (lambda: rb.corr(FRAME, "c"), "no column 'c'"),
        (lambda: rb.corr(FRAME[["a"]], "a"), "only column"),
        (lambda: rb.corr([1, 2], ["a", "b"]), "y must hold"),
        (lambda: rb.corr(rb.rolling([1, 2], 2)), "need y"),
        (lambda: rb.corr(rb.blocks(np.ones((2, 2)), 2), np.ones((2, 2))), "got Blocks"),
        (lambda: rb.corr(rb.ewm([1, 2], span=2), [1, 2]), "call its own .corr"),
        (lambda: rb.groupby(FRAME, by="k").agg(r=("a", "corr")), "r needs two columns"),
    ],
)
def test_errors_name_the_cause(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
