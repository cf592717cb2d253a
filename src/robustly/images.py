"""Windows and boxes in any number of dimensions."""

from collections.abc import Sequence
from typing import TypedDict, Unpack, overload

from numpy.typing import DTypeLike

from ._backgrounds import background as backgrounds
from ._backgrounds import skies
from ._backgrounds.background import Background
from ._containers.unwrap import unwrap
from ._core.types import (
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
from ._images.footprints import Mode
from ._images.scope import Neighboring, Sides, Tiled, neighboring, tiled
from ._scopes.scoped import Results
from ._statistics import filters, moments
from ._statistics.methods import Methods, WeightedMethods
from ._statistics.scoring.clipping import Sigma
from ._storing import StoredScope

__all__ = [
    "Background",
    "Blocks",
    "Neighborhood",
    "background",
    "blocks",
    "median_filter",
    "neighborhood",
]


class Neighborhood(StoredScope, Methods[Results]):
    """Made by `neighborhood`. Every reduction and score is a method.

    NaN is always missing in a window, so a method's ``nan_policy`` can only be ``"omit"``.
    """

    _kind = "Neighborhood"

    @property
    def _scope(self) -> Neighboring:
        assert isinstance(self._scoped.scope, Neighboring)
        return self._scoped.scope

    def __repr__(self) -> str:
        size = self._scope.footprint.flags.shape
        return f"Neighborhood(size {size} in shape {self._scoped.box.extent})"

    def count(self) -> Labelled:
        """Returns the number of values in each window, less the missing ones."""
        return self._scoped.within(self._scope.but(least=1)).counts(moments.COUNT)


class Blocks(StoredScope, WeightedMethods[Results]):
    """Made by `blocks`. Every reduction and same-shape function is a method."""

    _kind = "Blocks"

    def __repr__(self) -> str:
        scope, shape = self._scoped.scope, self._scoped.box.extent
        assert isinstance(scope, Tiled)
        sides = tuple(scope.sides.get(axis, 1) for axis in range(len(shape)))
        return f"Blocks(of {sides} in shape {shape})"

    def count(self) -> Labelled:
        """Returns the number of values in each block, less the missing ones."""
        return self._scoped.counts(moments.COUNT)


class _Filtering(TypedDict, total=False):
    footprint: Container
    mode: Mode
    cval: Number
    origin: Integer | Sequence[Integer]
    axes: Axis
    output: AnyArray | DTypeLike | None


@overload
def median_filter(
    x: Foreign, size: Sides | None = ..., **options: Unpack[_Filtering]
) -> Labelled: ...
@overload
def median_filter(
    x: Numbers, size: Sides | None = ..., **options: Unpack[_Filtering]
) -> AnyArray: ...
def median_filter(
    x: Container,
    size: Sides | None = None,
    *,
    footprint: Container = None,
    mode: Mode = "reflect",
    cval: Number = 0.0,
    origin: Integer | Sequence[Integer] = 0,
    axes: Axis = None,
    output: AnyArray | DTypeLike | None = None,
) -> Labelled:
    """The median around each point, with the values and dtype of SciPy's ``ndimage.median_filter``.

    Of an even number of values it is the upper middle one. NaN and masked values are left out of
    each window, and a window with none left gives NaN; so masked integers give floats.

    Parameters
    ----------
    origin
        How far to move the window back, for all ``axes`` or for each. The point stays within it.
    output
        The dtype of the result, or a NumPy array to write it into, which may be ``x`` itself.
        An integer dtype cuts off fractions, and refuses NaN and what is out of its range.
    x, size, footprint, mode, cval, axes
        As in `neighborhood`.

    Returns
    -------
    array
        In the shape and container of ``x``; or ``output``, if that is an array.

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
    around = neighboring(x, size, footprint, mode, cval, axes, 1, origin=origin)
    return filters.median_filter(around, output)


class _Around(TypedDict, total=False):
    footprint: Container
    mode: Mode
    cval: Number
    axes: Axis
    min_periods: Integer


@overload
def neighborhood(
    x: Foreign, size: Sides | None = ..., **options: Unpack[_Around]
) -> Neighborhood[Labelled]: ...
@overload
def neighborhood(
    x: Numbers, size: Sides | None = ..., **options: Unpack[_Around]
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
        Those that the window spans; by default all. In a data frame it runs down each column,
        unless ``size`` or ``footprint`` has both sides.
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
    return Neighborhood(neighboring(x, size, footprint, mode, cval, axes, min_periods))


@overload
def blocks(x: Foreign, shape: Sides, *, nan_policy: NanPolicy = ...) -> Blocks[Labelled]: ...
@overload
def blocks(x: Numbers, shape: Sides, *, nan_policy: NanPolicy = ...) -> Blocks[AnyArray]: ...
def blocks(x: Container, shape: Sides, *, nan_policy: NanPolicy = "propagate") -> Blocks[Labelled]:
    """Boxes that tile ``x`` from its first corner. Those at the far edges may be smaller.

    Parameters
    ----------
    shape
        One side for all axes, a side for each, or a mapping from axes to sides. In a data frame,
        one side is a number of rows, and the columns stay apart.
    nan_policy
        As in `groupby`: by default a box that holds a NaN gives NaN.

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
    return Blocks(tiled(x, shape, nan_policy))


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
    splines; a tilted plane comes through unbent. Missing pixels are left out, and a box with under
    a fifth of the usual number takes its neighbours' values. A sliver at the far edge is measured
    together with the box before it.

    Counts, also as floats or times a gain, are known by their ties. Their level lies between the
    steps: it is the clipped mean where the noise is under about 4 steps, with limits 1.5 steps
    wider, and the interpolated median up to about 12.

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
    statistic = skies.sky(sigma)
    boxes = tiled(unwrap(image, "image"), box, "omit", of_image=True)
    return backgrounds.background(boxes, statistic, smooth)
