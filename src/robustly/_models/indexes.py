"""The index that says where the rows of a series lie."""

import numpy as np

from .._adapters.box import Box
from .._adapters.unwrap import unwrap


def index_of(box: Box, axis: int) -> Box | None:
    """If it holds numbers or times. A period lies at its start."""
    index = box.own_times(axis)
    if not hasattr(index, "dtype") or getattr(index, "nlevels", 1) > 1:
        return None
    if type(index).__name__ == "PeriodIndex":
        index = index.to_timestamp()
    if index.dtype.kind in "iufMm":
        return unwrap(index, "the index")
    dates = unwrap(np.asarray(index), "the index") if index.dtype == np.dtype("O") else None
    return dates if dates is not None and dates.holds_times() else None
