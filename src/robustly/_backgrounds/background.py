"""The sky of an image. Bertin and Arnouts (1996), "SExtractor: software for source extraction"."""

import math
from dataclasses import dataclass
from typing import Any, Generic

import numpy as np

from .._core.diagnostics import SmallSampleWarning, warn
from .._core.kinds import LOCATION, SPREAD
from .._core.statistic import Statistic
from .._display.results import Result, Shaped
from .._images import footprints
from .._images.scope import Tiled, neighboring
from .._scopes.scoped import Scoped, by_part
from .._statistics.order import MEDIAN
from .skies import meshes
from .surfaces import Side, continued, regular, surface


@dataclass(frozen=True, repr=False, eq=False)
class Background(Result, Generic[Shaped]):
    """The result of `background`: two maps in the image's shape, and the meshes they follow."""

    level: Shaped
    noise: Shaped
    level_mesh: Shaped
    noise_mesh: Shaped


def _medians(mesh: np.ndarray, size: int | list[int], mode: str) -> np.ndarray:
    return neighboring(mesh, size, None, mode).reduce(MEDIAN)


def _filled(mesh: np.ndarray) -> np.ndarray:
    """Holes close from their rims. Opposite neighbours go first, as their mean keeps a plane."""
    while np.isnan(mesh).any():
        around = np.pad(mesh, 1, constant_values=np.nan)
        views = np.lib.stride_tricks.sliding_window_view(around, (3, 3))
        means = ((views + views[..., ::-1, ::-1]) / 2).reshape(*mesh.shape, 9)
        pairs = np.count_nonzero(means == means, axis=-1)
        between = np.where(pairs, np.nansum(means, axis=-1), np.nan) / np.maximum(pairs, 1)
        helps = np.isnan(mesh) & (pairs > 0)
        guess = between if helps.any() else _medians(mesh, 3, "shrink")
        mesh = np.where(np.isnan(mesh), guess, mesh)
    return mesh


def _smoothed_level(mesh: np.ndarray, size: list[int]) -> np.ndarray:
    margins = [side // 2 for side in size]
    inside = tuple(slice(m, m + n) for m, n in zip(margins, mesh.shape, strict=True))
    return _medians(continued(mesh, margins), size, "shrink")[inside]


def _odd_sides(smooth: object, shape: tuple[int, ...]) -> list[int]:
    sides = footprints.sides("smooth", smooth, 2)
    if not all(side % 2 for side in sides):
        raise ValueError(f"smooth must be odd, so that it has a centre; got {smooth!r}")
    return [min(side, 2 * length - 1) for side, length in zip(sides, shape, strict=True)]


@by_part
def background(scoped: Scoped, sky: Statistic, smooth: object) -> Background[Any]:
    shape, dtype = scoped.data.shape, scoped.data.dtype
    if len(shape) != 2 or 0 in shape:
        raise ValueError(f"image must have two dimensions, and some pixels; got shape {shape}")
    assert isinstance(scoped.scope, Tiled)
    sides = [Side(length, scoped.scope.sides.get(axis, 1)) for axis, length in enumerate(shape)]
    size = _odd_sides(smooth, tuple(side.nodes for side in sides))
    level, noise = meshes(scoped.data.in_memory(), sides, sky)
    if np.isnan(level).all():
        warn("the image has no finite values, so its background is NaN", SmallSampleWarning)
    else:
        level = _smoothed_level(regular(_filled(level), sides), size)
        noise = _medians(_filled(noise), size, "nearest")
    level_map = scoped.shaped(surface(level, sides, -math.inf, dtype), LOCATION, keep_missing=False)
    quietest = float(noise.min())  # A spline would dip to 0 beside a noisy box.
    noise_map = scoped.shaped(surface(noise, sides, quietest, dtype), SPREAD, keep_missing=False)
    slivers = [(0, side.boxes - side.nodes) for side in sides]
    if any(added for _, added in slivers):
        level = np.pad(level, slivers, "reflect", reflect_type="odd")
        noise = np.pad(noise, slivers, "edge")
    level_mesh = scoped.report(regular(level, sides, back=True), LOCATION)
    return Background(level_map, noise_map, level_mesh, scoped.report(noise, SPREAD))
