"""The median of the medians of chunks, in one pass."""

from collections.abc import Iterable

import numpy as np

from .._core import checks
from .._core.types import Container, Float
from .._slices.scope import reduce
from .._statistics.order import MEDIAN
from .feeding import Intake


def median_of_medians(chunks: Iterable[Container], nan_policy: str) -> Float:
    checks.choice("nan_policy", nan_policy, checks.NAN_POLICIES)
    if not isinstance(chunks, Iterable):
        raise TypeError(
            f"chunks must be Chunks or an iterable of arrays; got {checks.brief(chunks)}"
        )
    medians, intake = [], Intake(None)
    for chunk in chunks.blocks.ravel() if hasattr(chunks, "blocks") else chunks:
        array = intake.box(chunk, "each chunk").data.in_memory()
        values = np.ma.compressed(array.as_masked())
        if values.size and not (nan_policy == "omit" and np.isnan(values).all()):
            medians.append(reduce(MEDIAN, values, nan_policy=nan_policy))
    return reduce(MEDIAN, np.array(medians))
