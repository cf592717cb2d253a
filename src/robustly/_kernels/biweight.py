"""The biweight midvariance of Mosteller and Tukey (1977), "Data Analysis and Regression"."""

from math import inf

from .._jit.compile import kernel
from .._jit.simd import WIDTH, absolute, lane_sum, load_padded, splat, sqrt, where
from .._jit.types import Floats
from .order import median_of, raw_mad_of
from .samples import Scratch
from .status import OK


@kernel
def biweight_scale(sample: Scratch, params: Floats, out: Floats) -> int:
    """params: c."""
    center = median_of(sample)
    reach = params[0] * raw_mad_of(sample, center)
    spread, slope = splat(0.0), splat(0.0)
    for i in range(0, sample.size(), WIDTH):
        u = (load_padded(sample.values, i, inf) - center) / reach
        room = 1.0 - u * u
        spread += where(room > 0, u * u * (room * room) * (room * room), 0.0)
        slope += where(room > 0, room * (5.0 * room - 4.0), 0.0)
    ratio = sqrt(sample.size() * lane_sum(spread)) / absolute(lane_sum(slope))
    out[0] = reach * ratio if 0 < reach < inf else reach
    return OK
