"""Times that are floats stand for decimals, so one within rounding of an edge is on it."""

import numpy as np

SLACK = 1.5 * 2.0**-52  # Of a time's size. It keeps the microseconds of Unix seconds apart.
MOST_SLACK = 0.25  # Of a bin or a window; and of 1, since whole numbers are exact.


def widened(times: np.ndarray) -> np.ndarray:
    """A float64 copy. A narrower float becomes the short decimal that it was rounded from."""
    wide = np.array(times, np.float64)
    if times.dtype.itemsize >= 8:
        return wide
    with np.errstate(all="ignore"):
        scale = 10.0 ** (np.finfo(times.dtype).precision - np.floor(np.log10(abs(wide))))
        short = np.rint(wide * scale) / scale
        return np.where((short.astype(times.dtype) == times) & (scale > 1), short, wide)
