"""Windows in several dimensions, against ndimage and against copies of each window."""

import dask.array as da
import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from oracles import assert_close, mad, quietly, robust_scale
from scipy import ndimage, stats

import robustly as rb
from robustly._images import methods, plans

PADDING = {"reflect": "symmetric", "mirror": "reflect", "nearest": "edge", "wrap": "wrap"}
MODES = [*PADDING, "constant"]
DTYPES = ["?", "u1", "i1", "u2", ">u2", "i2", "i4", "i8", "u8", "f4", ">f4", "f8"]


def by_copies(function, x, footprint, mode="shrink", least=1):
    margins = [(side // 2, (side - 1) // 2) for side in footprint.shape]
    how = {"mode": PADDING[mode]} if mode in PADDING else {"constant_values": np.nan}
    windows = sliding_window_view(np.pad(x.astype(float), margins, **how), footprint.shape)
    present = [w[w == w] for w in windows[..., footprint].reshape(x.size, -1)]
    return np.reshape([function(w) if len(w) >= least else np.nan for w in present], x.shape)


def upper_median(values):
    return np.sort(values)[len(values) // 2]


@given(
    st.lists(st.tuples(st.integers(4, 14), st.integers(1, 7)), min_size=1, max_size=3),
    st.sampled_from(MODES),
    st.sampled_from(DTYPES),
    st.sampled_from([1.0, 0.5]),
    st.integers(0, 99),
)
def test_median_filter_is_ndimages(sides, mode, dtype, density, seed):
    rng, (shape, size) = np.random.default_rng(seed), zip(*sides, strict=True)
    x = (rng.random(shape) * (2 if dtype == "?" else 120)).astype(int).astype(dtype)
    x = x.T.copy().T if seed % 2 else x
    footprint = rng.random(size) < density
    footprint.flat[rng.integers(footprint.size)] = True
    ours = rb.median_filter(x, footprint=footprint, mode=mode, cval=1)
    theirs = ndimage.median_filter(x[None], footprint=footprint[None], mode=mode, cval=1)[0]
    assert np.array_equal(ours, theirs) and ours.dtype == x.dtype.newbyteorder("=")


@pytest.mark.parametrize(
    "shape, size, dtype",
    [
        ((131, 127), 3, "f4"), ((30, 1100), 3, "f4"), ((127, 129), 3, "f4"), ((131, 127), 5, "u1"),
        ((131, 127), (2, 4), "i2"), ((131, 127), 3, "i8"), ((131, 127), 3, ">u2"),
        ((20_000,), 7, "f8"), ((9, 40, 50), 3, "u2"), ((90, 90, 3), (3, 3, 1), "u1"),
        ((60, 70), 10, "f4"), ((60, 70), (10, 11), "f8"), ((131, 127), (13, 14), "f4"),
        ((150, 600), (14, 15), "u1"), ((20, 20), (256, 1), "u1"), ((9, 700), (2, 151), "u2"),
        ((3000,), 301, "f8"), ((12, 20, 20), 5, "f4"), ((300, 5), (1, 3), "f8"),
    ],
)  # fmt: skip
def test_every_method_is_ndimages(shape, size, dtype, rng):
    x = rng.integers(0, 256, shape).astype(dtype)
    for mode in ("nearest", "wrap", "constant"):
        ours = rb.median_filter(x, size, mode=mode, cval=7.5)
        assert np.array_equal(ours, ndimage.median_filter(x, size, mode=mode, cval=7.5))


@pytest.mark.parametrize("mode", PADDING)
@pytest.mark.parametrize("shape, size", [((3, 4), (9, 30)), ((1, 2), (5, 5)), ((2, 9), (40, 41))])
def test_a_window_may_be_larger_than_the_array(shape, size, mode, rng):
    x = rng.random(shape)
    assert_close(
        rb.median_filter(x, size, mode=mode), by_copies(upper_median, x, np.ones(size, bool), mode)
    )
    assert_close(rb.neighborhood(x, 10**12).median(), np.full(shape, np.median(x)))


@pytest.mark.parametrize("size", [(3, 3), (2, 4), (11, 11)])
def test_gaps_are_left_out(size, rng, monkeypatch):
    monkeypatch.setattr(methods, "UNUSUAL_PIXELS", 1)
    monkeypatch.setattr(plans, "_kept_plan", plans._plan)
    x = rng.integers(0, 1000, (37, 530 if size[0] < 5 else 41)).astype("f4")
    x[rng.random(x.shape) < 0.01] = np.nan
    x[20:33, 8:25] = np.nan
    footprint = np.ones(size, bool)
    theirs = by_copies(upper_median, x, footprint, "reflect")
    assert_close(rb.median_filter(x, size), theirs)
    masked = np.ma.array(np.nan_to_num(x).astype("u2"), mask=np.isnan(x))
    assert_close(rb.median_filter(masked, size), theirs)
    windows = rb.neighborhood(x, size, min_periods=5)
    assert_close(windows.median(), by_copies(np.median, x, footprint, least=5))
    assert_close(windows.count(), by_copies(len, x, footprint, least=0))


STATISTICS = {
    "median": (lambda s: s.median(), np.median),
    "quantile": (lambda s: s.quantile(0.3), lambda w: np.quantile(w, 0.3)),
    "quantiles": (lambda s: s.quantile([0.9, 0.1])[0], lambda w: np.quantile(w, 0.9)),
    "mad": (lambda s: s.mad(), mad),
    "iqr": (lambda s: s.iqr(), lambda w: np.subtract(*np.quantile(w, [0.75, 0.25]))),
    "robust_scale": (lambda s: s.robust_scale(), robust_scale),
    "mean": (lambda s: s.mean(), np.mean),
    "trimmed": (lambda s: s.trimmed_mean(), lambda w: stats.trim_mean(w, 0.2)),
    "apply": (lambda s: s.apply(lambda w: w[0]), lambda w: w[0]),
}


@pytest.mark.parametrize("name", STATISTICS)
@pytest.mark.parametrize("side", [3, 13, 21])
def test_statistics_of_a_disc(name, side, rng):
    ours, oracle = STATISTICS[name]
    x = rng.standard_normal((14, 47))
    x[:, 25:] *= rng.random((14, 22)) < 0.1
    x[rng.random(x.shape) < 0.05] = np.nan
    disc = np.hypot(*np.indices((side, side)) - side // 2) <= side / 2
    assert_close(quietly(ours, rb.neighborhood(x, footprint=disc)), by_copies(oracle, x, disc))


@pytest.mark.parametrize("size", [(5, 5), (1, 3), (11, 13)])
def test_hampel_filter_and_scores(size, rng):
    x = rng.standard_normal((30, 45))
    x[rng.random(x.shape) < 0.02], x[7, 9] = np.nan, 80
    median, scale = (by_copies(f, x, np.ones(size, bool)) for f in (np.median, mad))
    found = quietly(rb.hampel_filter, x, size)
    assert_close(found.scale, scale)
    assert_close(found.cleaned, np.where(abs(x - median) > 3 * scale, median, x))
    assert found.mask[7, 9]
    scale = by_copies(robust_scale, x, np.ones(size, bool))
    with np.errstate(invalid="ignore"):
        scores = np.where(x == median, 0, (x - median) / scale)
    assert_close(rb.neighborhood(x, size).robust_zscores(), scores)


@pytest.mark.parametrize("mode", [*MODES, "shrink"])
def test_dask_stays_lazy_and_agrees(mode, rng):
    x = rng.integers(0, 99, (23, 31)).astype("u2")
    lazy = da.from_array(x, (7, 2))
    for call in (rb.median_filter, lambda *a, **k: rb.neighborhood(*a, **k).robust_zscores()):
        for size in ((3, 6), (30, 1)):
            result, plain = call(lazy, size, mode=mode), call(x, size, mode=mode)
            assert result.dtype == plain.dtype
            assert_close(result.compute(), plain)


def test_axes_and_dimensions(rng):
    x = rng.random((4, 9, 11))
    theirs = ndimage.median_filter(x, (1, 3, 5))
    assert_close(rb.median_filter(x, (5, 3), axes=(-1, 1)), theirs)
    cube = xr.DataArray(x, {"x": np.arange(11)}, ("t", "y", "x"), attrs={"units": "K"})
    ours = rb.median_filter(cube, {"x": 5, "y": 3})
    xr.testing.assert_identical(ours, cube.copy(data=theirs))
    both = rb.median_filter(xr.Dataset({"a": cube, "b": cube[0].T}), {"x": 5, "y": 3})
    assert_close(both.a, theirs)
    assert_close(both.b, theirs[0].T)
    assert_close(
        rb.hampel_filter(cube, {"y": 3, "x": 3}).scale, rb.neighborhood(x, (1, 3, 3)).mad()
    )


def test_large_integers_and_durations_keep_their_digits():
    for x in (np.array([2**62 + 1, 3, 2**62 + 3, 2**62 + 2]), np.array([1, 9, 3, 2]) + 2**62):
        windows = sliding_window_view(np.pad(x, 1, "edge"), 3)
        assert rb.median_filter(x, 3).tolist() == np.sort(windows)[:, 1].tolist()
    assert rb.median_filter(np.array([1, 9, 2], "m8[s]"), 3)[1] == np.timedelta64(2, "s")
    assert rb.median_filter(np.empty((0, 4), "u1"), 3).shape == (0, 4)


@pytest.mark.parametrize(
    "arguments, message",
    [
        ({}, "either size or footprint"), ({"size": 0}, "size must be at least 1"),
        ({"size": (3, 3, 3)}, "each of the 2 axes"), ({"size": 2.5}, "size must be an integer"),
        ({"footprint": np.ones(3)}, "footprint must have 2 dimensions"),
        ({"footprint": np.zeros((3, 3))}, "footprint is empty"), ({"size": 10**5}, "at most 16,"),
        ({"size": 3, "mode": "edge"}, "mode must be"), ({"size": 3, "axes": (0, 0)}, "repeat"),
        ({"size": 3, "mode": "constant", "cval": -1}, "cval must fit"),
    ],
)  # fmt: skip
def test_bad_windows_are_refused(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        rb.median_filter(np.ones((4, 4), "u1"), **arguments)
