"""Scaling that keeps an array sparse."""

import typing

import numpy as np

from .._containers.box import Box
from .._core.types import Labelled
from .plans import Reducible

if typing.TYPE_CHECKING:
    from .box import SparseBox


def refuse_centring(with_centering: bool) -> None:
    if with_centering:
        raise ValueError(
            "centring would make sparse data dense: pass with_centering=False, or .toarray()"
        )


def rescaled(box: Box, scales: np.ndarray, inverse: bool) -> Labelled:
    """Each stored value over its own of the ``scales``, which broadcast; or times it."""
    data = typing.cast(Reducible, box.data)
    with np.errstate(all="ignore"):
        values = (np.multiply if inverse else np.divide)(data.values, data.at_entries(scales))
        return typing.cast("SparseBox", box).with_entries(values.astype(data.dtype, copy=False))
