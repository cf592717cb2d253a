"""The index that says where the rows of a series lie."""

import numpy as np

from .._containers.box import Box
from .._containers.unwrap import unwrap


def index_of(box: Box, axis: int) -> Box | None:
    """If it holds numbers or times. A period lies at its start."""
    index = box.own_times(axis)
    if type(index).__name__ == "PeriodIndex":
        return unwrap(index.to_timestamp(), "the index")
    if getattr(getattr(index, "dtype", None), "kind", "O") in "iufMm":
        return unwrap(index, "the index")
    if getattr(index, "inferred_type", None) in ("date", "datetime", "timedelta"):
        return unwrap(np.asarray(index), "the index")
    return None
