"""Windows and boxes in any number of dimensions."""

from typing import overload

from ._adapters.unwrap import unwrap
from ._engine.footprints import Mode
from ._engine.types import (
    AnyArray,
    Axis,
    Container,
    Foreign,
    Integer,
    Labelled,
    NanPolicy,
    Number,
    Numbers,
)
from ._estimators import clipping, filters, moments
from ._estimators.clipping import Sigma
from ._estimators.methods import Methods
from ._estimators.weighted import WeightedMethods
from ._models import background as skies
from ._models.background import Background
from ._scopes.base import Results
from ._scopes.images import Neighboring, Sides, Tiled

__all__ = [
    "Background",
    "Blocks",
    "Neighborhood",
    "background",
    "blocks",
    "median_filter",
    "neighborhood",
]


class Neighborhood(Neighboring[Results], Methods[Results]):
    """Made by `neighborhood`. Every reduction and score is a method.

    NaN is always missing in a window, so a method's ``nan_policy`` can only be ``"omit"``.
    """

    def __repr__(self) -> str:
        return f"Neighborhood(size {self._footprint.flags.shape} in shape {self._box.extent})"

    def count(self) -> Labelled:
        """Returns the number of values in each window, less the missing ones."""
        return self._twin(_footprint=self._footprint._replace(least=1))._counts(moments.COUNT)


class Blocks(Tiled[Results], WeightedMethods[Results]):
    """Made by `blocks`. Every reduction and same-shape function is a method."""

    def __repr__(self) -> str:
        sides = tuple(self._sides.get(axis, 1) for axis in range(len(self._box.extent)))
        return f"Blocks(of {sides} in shape {self._box.extent})"

    def count(self) -> Labelled:
        """Returns the number of values in each block, less the missing ones."""
        return self._counts(moments.COUNT)


@overload
def median_filter(
    x: Foreign,
    size: Sides | None = ...,
    *,
    footprint: Container = ...,
    mode: Mode = ...,
    cval: Number = ...,
    axes: Axis = ...,
) -> Labelled: ...
@overload
def median_filter(
    x: Numbers,
    size: Sides | None = ...,
    *,
    footprint: Container = ...,
    mode: Mode = ...,
    cval: Number = ...,
    axes: Axis = ...,
) -> AnyArray: ...
def median_filter(
    x: Container,
    size: Sides | None = None,
    *,
    footprint: Container = None,
    mode: Mode = "reflect",
    cval: Number = 0.0,
    axes: Axis = None,
) -> Labelled:
    """The median around each point, with the values and dtype of SciPy's ``ndimage.median_filter``.

    Of an even number of values it is the upper middle one. NaN and masked values are left out of
    each window, and a window with none left gives NaN; so masked integers give floats. The
    arguments are as in `neighborhood`.

    Returns
    -------
    array
        In the shape and container of ``x``.

    References
    ----------
    Adams (2021), "Fast median filters using separable sorting networks".

    Examples
    --------
    >>> rb.median_filter([[1, 2, 3], [4, 99, 6], [7, 8, 9]], 3)
    array([[2, 3, 3],
           [4, 6, 6],
           [7, 8, 9]])
    """
    return filters.median_filter(Neighboring(x, size, footprint, mode, cval, axes, 1))


@overload
def neighborhood(
    x: Foreign,
    size: Sides | None = ...,
    *,
    footprint: Container = ...,
    mode: Mode = ...,
    cval: Number = ...,
    axes: Axis = ...,
    min_periods: Integer = ...,
) -> Neighborhood[Labelled]: ...
@overload
def neighborhood(
    x: Numbers,
    size: Sides | None = ...,
    *,
    footprint: Container = ...,
    mode: Mode = ...,
    cval: Number = ...,
    axes: Axis = ...,
    min_periods: Integer = ...,
) -> Neighborhood[AnyArray]: ...
def neighborhood(
    x: Container,
    size: Sides | None = None,
    *,
    footprint: Container = None,
    mode: Mode = "shrink",
    cval: Number = 0.0,
    axes: Axis = None,
    min_periods: Integer = 1,
) -> Neighborhood[Labelled]:
    """A window centred on each point. Results have the shape of ``x``, and are lazy for dask.

    Parameters
    ----------
    size
        One side for all ``axes``, a side for each, or a mapping such as ``{"y": 5, "x": 5}``. An
        even side reaches one further back than ahead. A window may span 16,777,216 values.
    footprint
        In place of ``size``, an array that is true at the places to use.
    mode
        ``"shrink"`` uses only the values inside the array. ``"reflect"``, ``"mirror"``,
        ``"nearest"``, ``"wrap"`` and ``"constant"`` (which is ``cval``) extend it as ndimage does.
    axes
        Those that the window spans; by default all.
    min_periods
        Windows with fewer values give NaN.

    Returns
    -------
    Neighborhood
        The windows, whose methods give a result for each, in the container of ``x``.

    Examples
    --------
    >>> rb.neighborhood([[1, 2, 3], [4, 99, 6]], 3).median()
    array([[3. , 3.5, 4.5],
           [3. , 3.5, 4.5]])
    """
    return Neighborhood(x, size, footprint, mode, cval, axes, min_periods)


@overload
def blocks(x: Foreign, shape: Sides, *, nan_policy: NanPolicy = ...) -> Blocks[Labelled]: ...
@overload
def blocks(x: Numbers, shape: Sides, *, nan_policy: NanPolicy = ...) -> Blocks[AnyArray]: ...
def blocks(x: Container, shape: Sides, *, nan_policy: NanPolicy = "propagate") -> Blocks[Labelled]:
    """Boxes that tile ``x`` from its first corner. Those at the far edges may be smaller.

    Parameters
    ----------
    shape
        One side for all axes, a side for each, or a mapping from axes to sides.
    nan_policy
        As in `groupby`.

    Returns
    -------
    Blocks
        The boxes, whose methods give a result for each. xarray labels one by its mean coordinates,
        and pandas by its first row and column.

    Examples
    --------
    >>> rb.blocks([[1, 2, 3], [4, 99, 6]], 2).median()
    array([[3. , 4.5]])
    """
    return Blocks(x, shape, nan_policy)


@overload
def background(
    image: Foreign, box: Sides = ..., *, sigma: Sigma = ..., smooth: Sides = ...
) -> Background[Labelled]: ...
@overload
def background(
    image: Numbers, box: Sides = ..., *, sigma: Sigma = ..., smooth: Sides = ...
) -> Background[AnyArray]: ...
def background(
    image: Container, box: Sides = 64, *, sigma: Sigma = 3.0, smooth: Sides = 3
) -> Background[Labelled]:
    """The slowly varying level and noise of an image, under its stars or other small features.

    Each box gives its clipped median and deviation. Those are median-filtered, and joined by cubic
    splines; a tilted plane comes through unbent. Missing pixels are left out, and a box with none
    left takes its neighbours' values.

    Parameters
    ----------
    box
        A side in pixels, or one for each axis: larger than the features, smaller than the changes.
    sigma
        As in `sigma_clip`.
    smooth
        The odd side of the median filter, in boxes. 1 turns it off.

    Returns
    -------
    Background
        ``level`` and ``noise`` for each pixel, and their meshes with a value for each box.

    References
    ----------
    Bertin and Arnouts (1996), "SExtractor: software for source extraction".

    Examples
    --------
    >>> image = np.full((64, 64), 10.0)
    >>> image[30:33, 30:33] = 500
    >>> print(rb.background(image, 16).level.max())
    10.0
    """
    statistic = clipping.clipping(sigma, "median", "std", 5)
    return skies.background(Tiled(unwrap(image, "image"), box, "omit", "box"), statistic, smooth)
