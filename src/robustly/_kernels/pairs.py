"""Order statistics of all pairs of values, without forming the pairs.

The sums of two sorted vectors make a matrix with sorted rows and columns (Johnson and Mizoguchi
1978, "Selecting the Kth element in X + Y"). Cuts drawn from a sample of its remaining entries
close in on a rank (Monahan 1984, "Algorithm 616").
"""

from math import inf, sqrt
from typing import NamedTuple

from .._jit.compile import kernel, routine
from .._jit.instructions.bits import scale_down, scramble
from .._jit.instructions.memory import address_of, cell, ints_at, rest, span
from .._jit.instructions.simd import maximum, minimum, store, where
from .._jit.types import Floats, Ints
from .ranks import midpoint
from .selection import place_pair

SPARE = 4  # Sample lengths of working space: three boundaries and a sample.


@kernel
def total(a: float, b: float) -> float:
    """Opposite infinities cancel, which keeps the matrix sorted."""
    return where(a == -b, 0.0, a + b)


class _Matrix(NamedTuple):
    """The entries a[i] + b[j]. Those with lower[i] <= j < upper[i] are candidates."""

    a: Floats
    b: Floats
    lower: Ints
    upper: Ints

    @kernel
    def entry(self, i: int, j: int) -> float:
        return total(cell(self.a, i), cell(self.b, j))

    @kernel
    def draw(self, candidates: int, sample: Floats) -> None:
        """One candidate from each of as many equal runs as ``sample`` holds."""
        stride, row, passed = candidates / len(sample), 0, 0
        for k in range(len(sample)):
            offset = scale_down(scramble(candidates + k), 1 << 16) / (1 << 16)
            at = minimum(int((k + offset) * stride), candidates - 1)
            while at >= passed + cell(self.upper, row) - cell(self.lower, row):
                passed += cell(self.upper, row) - cell(self.lower, row)
                row += 1
            store(sample, k, self.entry(row, cell(self.lower, row) + at - passed))

    @kernel
    def cut(self, value: float, inclusive: bool, boundary: Ints) -> int:
        """Find where each row's candidates pass ``value``, and count those before that."""
        j, count = len(self.b), 0
        for i in range(len(self.a)):
            j, first = minimum(j, cell(self.upper, i)), cell(self.lower, i)
            while j > first and (
                self.entry(i, j - 1) > value if inclusive else self.entry(i, j - 1) >= value
            ):
                j -= 1
            store(boundary, i, maximum(j, first))
            count += maximum(j - first, 0)
        return count

    @kernel
    def beside(self, boundary: Ints) -> tuple[float, float]:
        before, after = -inf, inf
        for i in range(len(self.a)):
            if boundary[i] > self.lower[i]:
                before = maximum(before, self.entry(i, boundary[i] - 1))
            if boundary[i] < self.upper[i]:
                after = minimum(after, self.entry(i, boundary[i]))
        return before, after


@routine
def select_sums(
    a: Floats, b: Floats, start: tuple[int, int], low: int, high: int, spare: Floats
) -> float:
    """The midpoint of equal or adjacent ranks. ``start`` is row 0's first column, and its step."""
    n, (column, step) = len(a), start
    lower, upper = ints_at(address_of(spare), n), ints_at(address_of(rest(spare, n)), n)
    trial, room = ints_at(address_of(rest(spare, 2 * n)), n), rest(spare, 3 * n)
    candidates, stalled = 0, False
    for i in range(n):
        lower[i], upper[i] = column + i * step, len(b)
        candidates += upper[i] - lower[i]
    while candidates > len(room):
        sample, before = span(room, 0, n // 8 + 128), candidates
        _Matrix(a, b, lower, upper).draw(candidates, sample)
        # Ties can fill the margin. Two cuts around one value remove at least that value.
        target, margin = low / candidates * len(sample), 0.0 if stalled else sqrt(len(sample))
        first = minimum(maximum(int(target - margin), 0), len(sample) - 1)
        last = minimum(int(target + margin), len(sample) - 1)
        place_pair(sample, first, last)
        for side in range(2):
            matrix = _Matrix(a, b, lower, upper)
            count = matrix.cut(sample[last if side else first], side == 1, trial)
            if count <= low:
                lower, trial = trial, lower
                candidates, low, high = candidates - count, low - count, high - count
            elif count <= high:
                return midpoint(*matrix.beside(trial))
            elif side == 1 and sample[first] == sample[last]:
                return sample[last]
            else:
                upper, trial, candidates = trial, upper, count
                break
        stalled = 2 * candidates > before
    everything = span(room, 0, candidates)
    _Matrix(a, b, lower, upper).draw(candidates, everything)
    place_pair(everything, low, high)
    return midpoint(everything[low], everything[high])
