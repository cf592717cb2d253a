"""Order statistics of all pairs of values, without forming the pairs.

The sums of two sorted vectors make a matrix with sorted rows and columns (Johnson and Mizoguchi
1978, "Selecting the Kth element in X + Y"). Cuts drawn from a sample of its remaining entries
close in on a rank (Monahan 1984, "Algorithm 616"). Qn and Sn are from Croux and Rousseeuw (1992),
"Time-efficient algorithms for two highly robust estimators of scale".
"""

from math import inf, sqrt
from typing import NamedTuple

from .._jit.bits import scale_down, scramble
from .._jit.compile import kernel, routine
from .._jit.memory import address_of, cell, ints_at, rest, span
from .._jit.simd import absolute, maximum, minimum, store, where
from .._jit.types import Floats, Ints
from .ranks import midpoint
from .samples import Scratch
from .selection import place_pair
from .status import OK

SPARE = 5  # A vector, three boundaries and a sample.

# The constants and the factors for n = 2, 3, ... are those of R's robustbase.
_NORMAL_QN, _NORMAL_SN = 2.21914, 1.1926
_QN_FACTORS = (
    0.399356, 0.99365, 0.51321, 0.84401, 0.6122, 0.85877, 0.66993, 0.87344, 0.72014, 0.88906,
    0.75743,
)  # fmt: skip
_SN_FACTORS = (0.743, 1.851, 0.954, 1.351, 0.993, 1.198, 1.005, 1.131)


@kernel
def _sum(a: float, b: float) -> float:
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
        return _sum(cell(self.a, i), cell(self.b, j))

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
def _select(
    a: Floats, b: Floats, start: tuple[int, int], low: int, high: int, spare: Floats
) -> float:
    """The midpoint of two equal or adjacent ranks. Row i begins at start[0] + i * start[1]."""
    n = len(a)
    lower, upper = ints_at(address_of(spare), n), ints_at(address_of(rest(spare, n)), n)
    trial, room = ints_at(address_of(rest(spare, 2 * n)), n), rest(spare, 3 * n)
    candidates, stalled = 0, False
    for i in range(n):
        lower[i], upper[i] = start[0] + i * start[1], len(b)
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


@kernel
def _qn_factor(n: int) -> float:
    if n <= 12:
        return _QN_FACTORS[n - 2]
    if n & 1:
        return 1 / (1 + (1.60188 + (-2.1284 - 5.172 / n) / n) / n)
    return 1 / (1 + (3.67561 + (1.9654 + (6.987 - 77 / n) / n) / n) / n)


@kernel
def qn(sample: Scratch, params: Floats, out: Floats) -> int:
    """params: whether to correct for the sample size."""
    x, n = sample.ascending().values, sample.size()
    out[0] = 0.0
    if n > 1:
        negated = span(sample.spare, 0, n)
        for i in range(n):
            negated[i] = -x[n - 1 - i]
        rank = (n // 2 + 1) * (n // 2) // 2 - 1
        gap = _select(negated, x, (n, -1), rank, rank, rest(sample.spare, n))
        out[0] = gap * _NORMAL_QN * (_qn_factor(n) if params[0] else 1.0)
    return OK


@kernel
def sn(sample: Scratch, params: Floats, out: Floats) -> int:
    """params: whether to correct for the sample size."""
    x, n = sample.ascending().values, sample.size()
    reaches, half, start = span(sample.spare, 0, n), n // 2, 0
    for i in range(n):
        # The nearest half of the values is a run, which moves one way as i grows.
        while start + half + 1 < n and _sum(x[i], -x[start]) > _sum(x[start + half + 1], -x[i]):
            start += 1
        reaches[i] = maximum(_sum(x[i], -x[start]), _sum(x[start + half], -x[i]))
    place_pair(reaches, (n - 1) // 2, (n - 1) // 2)
    factor = _SN_FACTORS[n - 2] if 2 <= n <= 9 else n / (n - 0.9) if n & 1 else 1.0
    out[0] = reaches[(n - 1) // 2] * _NORMAL_SN * (factor if params[0] else 1.0)
    return OK


@kernel
def hodges_lehmann(sample: Scratch, params: Floats, out: Floats) -> int:
    """params: a second sample, negated and in order; or none, for the Walsh averages."""
    x, n = sample.ascending().values, sample.size()
    if len(params):
        pairs = n * len(params)
        out[0] = _select(x, params, (0, 0), (pairs - 1) // 2, pairs // 2, sample.spare)
    else:
        pairs = n * (n + 1) // 2
        out[0] = _select(x, x, (0, 1), (pairs - 1) // 2, pairs // 2, sample.spare) / 2
        if not absolute(out[0]) < inf:  # Halving first costs tiny values their last bit.
            halves, spare = span(sample.spare, 0, n), rest(sample.spare, n)
            for i in range(n):
                halves[i] = x[i] / 2
            out[0] = _select(halves, halves, (0, 1), (pairs - 1) // 2, pairs // 2, spare)
    return OK
