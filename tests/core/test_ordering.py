"""The parallel sort and selection, against NumPy's sort."""

import numpy as np
import pytest
from threaded import SHAPES, planned_for

from robustly._core.drivers import ordering


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("threads", [1, 2, 16])
def test_it_sorts_and_selects(rng, shape, threads):
    for size in (0, 1, 65, 2 * ordering.LEAST_PART, 4 * ordering.PIECE, 9 * ordering.PIECE + 3):
        x = SHAPES[shape](rng, size)
        whole, placed, expected = x.copy(), x.copy(), np.sort(x)
        ranks = np.unique(rng.integers(0, max(size, 1), min(size, 3)))
        with planned_for(threads):
            ordering.order_in_parallel(whole)
            ordering.order_in_parallel(placed, ranks)
        np.testing.assert_array_equal(whole, expected)
        np.testing.assert_array_equal(placed[ranks], expected[ranks])
        np.testing.assert_array_equal(np.sort(placed), expected)
