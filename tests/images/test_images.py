"""Blocks, backgrounds, clipped stacks and lists of frames."""

import tracemalloc

import dask.array as da
import h5py
import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr
import zarr
from astropy import stats as astro
from hypothesis import given
from hypothesis import strategies as st
from oracles import assert_close, contaminated, mad, quietly
from scipy import ndimage

import robustly as rb
from robustly._core.data import frames as framing


def by_boxes(function, x, sides):
    counts = [-(-length // side) for length, side in zip(x.shape, sides, strict=True)]
    boxes = (
        x[tuple(slice(i * side, (i + 1) * side) for i, side in zip(at, sides, strict=True))]
        for at in np.ndindex(*counts)
    )
    return np.reshape([function(box.ravel()) for box in boxes], counts)


@given(st.lists(st.tuples(st.integers(1, 12), st.integers(1, 14)), min_size=1, max_size=3))
def test_blocks_tile_the_array(sides):
    shape, sides = zip(*sides, strict=True)
    x = np.random.default_rng(shape).standard_normal(shape)
    boxes = rb.blocks(x, sides)
    assert_close(boxes.median(), by_boxes(np.median, x, sides))
    assert_close(boxes.mad(), by_boxes(mad, x, sides))
    assert_close(boxes.count(), by_boxes(len, x, sides))


def test_blocks_score_weigh_and_keep_labels(rng):
    x, weights = contaminated(rng, (10, 13)), rng.random((10, 13))
    boxes = rb.blocks(x, (4, 5))
    assert_close(boxes.robust_zscores()[8:, 5:10], rb.robust_zscores(x[8:, 5:10]))
    assert_close(
        boxes.mean(weights=weights)[2, 2], np.average(x[8:, 10:], weights=weights[8:, 10:])
    )
    assert_close(boxes.quantile([0.1, 0.9])[1], by_boxes(lambda v: np.quantile(v, 0.9), x, (4, 5)))
    assert_close(rb.blocks(da.from_array(x, 3), (4, 5)).median().compute(), boxes.median())
    labelled = xr.DataArray(x, {"y": np.arange(10.0), "x": np.arange(13.0)})
    theirs = labelled.coarsen(x=5, boundary="pad").median()
    xr.testing.assert_allclose(rb.blocks(labelled, {"x": 5}).median(), theirs)
    assert list(rb.blocks(pd.DataFrame(x), (4, 5)).median().columns) == [0, 5, 10]
    x[0, 0] = np.nan
    assert np.isnan(rb.blocks(x, 4).median()[0, 0])
    assert_close(rb.blocks(x, 4, nan_policy="omit").median(), by_boxes(np.nanmedian, x, (4, 4)))


@pytest.mark.parametrize("shape, box", [((128, 96), 16), ((101, 77), (16, 20)), ((40, 9), 16)])
@pytest.mark.parametrize("smooth", [1, 3, 5])
def test_a_plane_is_its_own_background(shape, box, smooth):
    rows, columns = np.indices(shape)
    plane = 100 + 0.5 * rows - 0.25 * columns * (shape[1] > 16)
    assert_close(rb.background(plane, box, smooth=smooth).level, plane)


def test_background_lies_under_stars_and_across_holes(rng):
    rows, columns = np.indices((256, 320))
    sky = 1000 + 0.1 * rows + 20 * np.sin(columns / 150)
    image = sky + rng.normal(0, 5, sky.shape)
    image += ndimage.gaussian_filter(5e4 * (rng.random(sky.shape) < 3e-4), 1.0)
    image[64:128, 96:160] = np.nan
    found = rb.background(image.astype("f4"), 32)
    assert found.level.dtype == "f4" and found.level_mesh.shape == (8, 10)
    assert abs(found.level - sky).max() < 3 and abs(found.noise / 5 - 1).max() < 0.12
    masked = np.ma.array(np.nan_to_num(image), mask=np.isnan(image)).astype("f4")
    assert_close(rb.background(masked, 32).level, found.level)


def test_the_meshes_are_clipped_statistics(rng):
    image = contaminated(rng, (48, 76))
    found = rb.background(xr.DataArray(image, dims=("y", "x")), 16, smooth=1)
    for mesh, place in ((found.level_mesh, 1), (found.noise_mesh, 2)):
        theirs = by_boxes(lambda v: astro.sigma_clipped_stats(v)[place], image, (16, 16))  # noqa: B023
        assert_close(mesh, theirs)
    assert found.level.dims == ("y", "x")


def test_backgrounds_that_cannot_be_had():
    with pytest.warns(rb.SmallSampleWarning):
        assert np.isnan(rb.background(np.full((8, 8), np.nan)).level).all()
    with pytest.raises(ValueError, match="two dimensions"):
        rb.background(np.ones((4, 4, 4)))
    with pytest.raises(ValueError, match="smooth must be odd"):
        rb.background(np.ones((4, 4)), smooth=2)
    with pytest.raises(ValueError, match="box must be at least 1"):
        rb.background(np.ones((4, 4)), 0)


@pytest.mark.filterwarnings("ignore:Input data contains invalid")
@pytest.mark.parametrize("depth", [2, 5, 25, 256, 257])
@pytest.mark.parametrize("center, spread", [("median", "std"), ("mean", "std"), ("median", "mad")])
@pytest.mark.parametrize("rounds", [1, 5, None])
def test_clipped_stacks_are_astropys(depth, center, spread, rounds, rng):
    x = contaminated(rng, (depth, 6, 11))
    x[1:][rng.random(x[1:].shape) < 0.05] = np.nan
    ours = rb.sigma_clip(x, (2.5, 1.7), center=center, spread=spread, max_iter=rounds, axis=0)
    options = {"cenfunc": center, "stdfunc": {"mad": "mad_std"}.get(spread, spread)}
    kept = astro.sigma_clip(x, sigma_lower=2.5, sigma_upper=1.7, maxiters=rounds, axis=0, **options)
    assert np.array_equal(ours.mask, kept.mask & (x == x))
    assert_close(ours.mean, kept.mean(axis=0))
    assert_close(ours.median, np.ma.median(kept, axis=0))
    assert_close(ours.std, kept.std(axis=0))


def test_clipping_with_weights_and_where(rng):
    x, weights = contaminated(rng, (20, 5, 9)), rng.random(20)
    plain = rb.sigma_clip(x, 2, axis=0)
    kept = np.ma.array(x, mask=plain.mask)
    mean = np.ma.average(kept, 0, weights)
    for factors in (weights, np.broadcast_to(weights[:, None, None], x.shape)):
        found = rb.sigma_clip(x, 2, axis=0, weights=factors)
        assert np.array_equal(found.mask, plain.mask)
        assert_close(found.mean, mean)
        assert_close(found.std, np.ma.average((kept - mean) ** 2, 0, weights) ** 0.5)
    chosen = rng.random(x.shape) < 0.8
    theirs = rb.sigma_clip(np.where(chosen, x, np.nan), axis=0)
    assert_close(rb.sigma_clip(x, axis=0, where=chosen).mean, theirs.mean)
    assert not rb.sigma_clip(x, (np.inf, 2), axis=0).mask[x < -2].any()
    with pytest.raises(ValueError, match="pair"):
        rb.sigma_clip(x, (1, 2, 3))


def test_outliers_on_one_side(rng):
    x = contaminated(rng, 300)
    scores = rb.robust_zscores(x)
    assert np.array_equal(rb.outliers(x, side="upper").mask, scores > 3)
    assert np.array_equal(rb.outliers(x, side="lower").mask, scores < -3)
    assert rb.outliers(x, side="upper").lower == -np.inf
    windows = rb.rolling(x, 21)
    assert np.array_equal(windows.outliers(side="upper").mask, windows.robust_zscores() > 3)
    with pytest.raises(ValueError, match="side must be"):
        rb.outliers(x, side="high")


@pytest.fixture(params=["array", "memmap", "h5py", "zarr", "netCDF"])
def stored(request, rng, tmp_path, monkeypatch):
    """A stack, and its frames as files hold them."""
    monkeypatch.setattr(framing, "STRIP_BYTES", 3000)
    stack = rng.integers(0, 5000, (7, 150, 160)).astype("u2")
    if request.param == "memmap":
        np.save(tmp_path / "a.npy", stack.astype(">u2"))
        yield stack, list(np.load(tmp_path / "a.npy", "r"))
    elif request.param == "h5py":
        with h5py.File(tmp_path / "a.h5", "w") as file:
            yield (
                stack,
                [file.create_dataset(str(i), data=f, chunks=(8, 9)) for i, f in enumerate(stack)],
            )
    elif request.param == "zarr":
        yield stack, [zarr.array(frame, chunks=(64, 160)) for frame in stack]
    elif request.param == "netCDF":
        with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
            axes = [file.createDimension(*pair) for pair in (("y", 150), ("x", 160))]
            variables = [file.createVariable(f"v{i}", "u2", axes) for i in range(len(stack))]
            for variable, frame in zip(variables, stack, strict=True):
                variable[:] = frame
            yield stack, variables
    else:
        yield stack, list(stack)


def test_lists_of_frames(stored):
    stack, frames = stored
    assert_close(rb.median(frames, axis=0), np.median(stack, axis=0))
    assert_close(rb.mean(frames, axis=0, weights=range(7)), np.average(stack, 0, range(7)))
    assert_close(rb.median(frames), np.median(stack))
    ours, theirs = (rb.sigma_clip(x, 1.5, axis=0, weights=range(1, 8)) for x in (frames, stack))
    assert np.array_equal(ours.mask, theirs.mask)
    assert_close(ours.mean, theirs.mean)


def test_frames_are_not_stacked_whole(rng, monkeypatch):
    monkeypatch.setattr(framing, "STRIP_BYTES", 100_000)
    frames = [np.ma.masked_greater(rng.random((200, 300)), 0.9) for _ in range(30)]
    assert_close(rb.median(frames, axis=0), np.ma.median(np.ma.stack(frames), axis=0))
    tracemalloc.start()
    try:
        rb.median(frames, axis=0)
        assert tracemalloc.get_traced_memory()[1] < 4 * frames[0].nbytes
    finally:
        tracemalloc.stop()
    with pytest.raises(ValueError, match=r"\(200, 299\)"):
        rb.median([*frames, frames[0][:, 1:]], axis=0)


def test_m13_is_combined_cleaned_and_levelled(reference_data):
    frames = np.load(reference_data / "m13.npy")
    combined = rb.sigma_clip(list(frames), 1.8, axis=0).mean
    assert_close(combined, astro.sigma_clip(frames.astype(float), 1.8, axis=0).mean(axis=0))

    cleaned, inner = quietly(rb.hampel_filter, combined, (5, 5), 5), np.s_[2:-2, 2:-2]
    median, scale = ndimage.median_filter(combined, 5), ndimage.generic_filter(combined, mad, 5)
    hot = abs(combined - median) > 5 * scale
    assert hot[inner].any()
    assert_close(cleaned.cleaned[inner], np.where(hot, median, combined)[inner])

    image = cleaned.cleaned
    sky = rb.background(image, 32)
    mesh = by_boxes(lambda box: astro.sigma_clipped_stats(box)[1], image, (32, 32))
    assert_close(sky.level_mesh[1:-1, 1:-1], ndimage.median_filter(mesh, 3)[1:-1, 1:-1])
    assert abs(astro.sigma_clipped_stats(image - sky.level)[1]) < 0.2 * np.median(sky.noise)


def test_the_noise_does_not_dip_beside_a_noisy_region(rng):
    image = rng.standard_normal((256, 256))
    image[:64, :64] *= 10
    assert rb.background(image, 32).noise.min() > 0.9
