"""Whole suites of benchmarks, read from the files that their tools write."""

from ._engine import checks
from ._engine.types import Container, Number, Seed
from ._studies import files, suites
from ._studies.bootstrapping import checked_plan
from ._studies.files import Benchmarks, FilePath
from ._studies.suites_result import SuiteComparison
from .quantiles import median

__all__ = ["Benchmarks", "SuiteComparison", "compare_suites", "read_benchmarks"]


def read_benchmarks(*paths: FilePath) -> Benchmarks:
    """The runs in benchmark files, by name. Each file adds its processes.

    The format is told by content: pytest-benchmark, pyperf, hyperfine, Go's text, Google Benchmark
    or asv, in UTF-8, plain or gzipped, and of at most 256 MB once unzipped. Warm-ups, aggregates
    and failed runs are left out. A file that cannot be understood raises a ``ValueError`` that
    names it.

    Returns
    -------
    Benchmarks
        A dict with a list of arrays for each benchmark, one a process, in seconds or bytes an
        iteration.

    Examples
    --------
    >>> suite = rb.read_benchmarks("docs/pages/sorting.json")
    >>> len(suite["sort -n numbers"]), suite.units["sort -n numbers"]
    (12, 'seconds')
    """
    if not paths:
        raise TypeError("read_benchmarks needs at least one path; got none")
    return files.gathered(list(map(files.read_file, paths)))


def compare_suites(
    baseline: Container,
    candidate: Container,
    *,
    min_effect: Number = 0.0,
    confidence_level: Number = 0.95,
    rng: Seed = None,
) -> SuiteComparison:
    """`compare` for each benchmark that two suites share, corrected for how many there are.

    NaN is skipped. A benchmark that cannot be compared is noted, and does not stop the rest.

    Parameters
    ----------
    baseline, candidate
        Mappings from names to runs, as from `read_benchmarks`, or data frames with a column a
        benchmark. Runs that are not nested count as those of one process.
    min_effect
        A regression or an improvement must be larger than this fraction.
    confidence_level
        The chance that an unchanged suite has neither.
    rng
        A seed or a generator. Without one, the same call gives the same result each time.

    Returns
    -------
    SuiteComparison
        Each comparison, the regressions and improvements, and the geometric mean of the ratios.

    References
    ----------
    Holm (1979), "A simple sequentially rejective multiple test procedure".

    Examples
    --------
    >>> runs = np.random.default_rng(0).lognormal(0, 0.05, (4, 8, 30))
    >>> old, new = {"parse": runs[0], "print": runs[1]}, {"parse": 1.2 * runs[2], "print": runs[3]}
    >>> rb.compare_suites(old, new).regressions
    ['parse']
    """
    plan = checked_plan(9999, confidence_level, "auto", checks.steady_generator(rng))
    return suites.compare_suites(baseline, candidate, median, min_effect, plan)
