"""The parallel merge sort behind Sen's slope, against all the pairs."""

import numpy as np
import pytest
from threaded import planned_for

import robustly as rb
from robustly._trends import inversions
from robustly._trends.slopes import Slopes


def all_slopes(x, y):
    rises = [(y[i + 1 :] - y[i], x[i + 1 :] - x[i]) for i in range(len(x))]
    return np.concatenate([rise[run != 0] / run[run != 0] for rise, run in rises])


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize(
    "size, seasons", [(inversions.PIECE + 1, 2), (9000, 7), (5 * inversions.PIECE, 300)]
)
def test_seasons_that_straddle_pieces(size, seasons, whole, rng):
    x, y = rng.integers(0, 60, (2, size)).astype(float) if whole else rng.standard_normal((2, size))
    labels = rng.integers(0, seasons, size)
    every = np.concatenate([all_slopes(x[labels == s], y[labels == s]) for s in range(seasons)])
    slopes, ranks = Slopes(x, y, labels), [0, len(every) // 3, len(every) - 1]
    assert slopes.count == len(every)
    assert [slopes.at(rank)[0] for rank in ranks] == np.partition(every, ranks)[ranks].tolist()
    assert slopes.kendall().score == np.sign(every).sum()


def test_slopes_that_differ_by_rounding_do_not_depend_on_threads(rng):
    x, lines = rng.standard_normal(30_000), set()
    for threads in (1, 2, 16):
        with planned_for(threads):
            lines.add(rb.theil_sen(x, 0.1 * x + 0.3))
    assert len(lines) == 1
    assert lines.pop() == pytest.approx((0.1, 0.3), 1e-13)
