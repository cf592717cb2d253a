"""The types of the public surface."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, Protocol, TypeAlias, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._kernels.ranks import QuantileMethod as QuantileMethod

NanPolicy = Literal["propagate", "omit", "raise"]
RowPolicy = Literal["raise", "omit"]
Scale = Literal["normal", "raw"]
Closed = Literal["right", "left", "both", "neither"]

Number: TypeAlias = float | np.floating | np.integer
Integer: TypeAlias = int | np.integer
Dimension: TypeAlias = Integer | str
Axes: TypeAlias = Dimension | Sequence[Dimension]
Axis: TypeAlias = Axes | None
Seed: TypeAlias = Integer | Sequence[int] | np.random.SeedSequence | np.random.Generator | None
Proportion: TypeAlias = Number | Sequence[float]

Float: TypeAlias = np.floating
FloatArray: TypeAlias = NDArray[np.floating]
AnyArray: TypeAlias = NDArray[Any]  # Floats, or a mask.
Container: TypeAlias = object  # Whatever holds numbers; it is checked when it is read.
Plane: TypeAlias = Any  # An unlabelled array of NumPy's or of dask's, or a NumPy scalar.
Keys: TypeAlias = Any  # The keys of some groups, in an array of any library.
Labelled: TypeAlias = Any  # A result in the caller's own kind of container.


class _Converts(Protocol):
    def to_numpy(self) -> object: ...


class _Computes(Protocol):
    def compute(self) -> object: ...


class _HasSchema(Protocol):
    @property
    def schema(self) -> object: ...


class _Aliases(Protocol):
    def alias(self, name: str) -> object: ...


class _Scores(Protocol):
    def robust_zscores(self) -> object: ...


# pandas, polars, xarray, dask and Arrow objects, and scopes: known by shape, as none is imported.
Foreign: TypeAlias = _Converts | _Computes | _HasSchema | _Aliases | _Scores
Numbers: TypeAlias = ArrayLike | Iterable[object]  # Input whose results are NumPy's.


class _Common(TypedDict, total=False):
    nan_policy: NanPolicy
    where: Container


class Whole(_Common, total=False):
    """The keywords of a reduction that gives one number."""

    axis: None
    keepdims: Literal[False]


class Anyhow(_Common, total=False):
    """Those of any reduction."""

    axis: Axis
    keepdims: bool


class WeightedWhole(Whole, total=False):
    weights: Container


class WeightedAnyhow(Anyhow, total=False):
    weights: Container


class _Iterated(TypedDict, total=False):
    scale: Container
    tol: Number
    max_iter: Integer


class IteratedWhole(_Iterated, Whole):
    """Those of an M-estimate that gives one number."""


class IteratedAnyhow(_Iterated, Anyhow):
    """Those of any M-estimate."""
