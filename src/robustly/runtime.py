"""Threads and compilation."""

import contextlib

from ._core import checks
from ._core.types import Integer
from ._jit import notice, warming
from ._jit import threads as _threads


def threads(n: Integer) -> contextlib.AbstractContextManager[None]:
    """Use at most ``n`` threads in this block, and never more than ``NUMBA_NUM_THREADS``.

    The limit belongs to the calling thread. It changes no result.

    Returns
    -------
    context manager
        For a ``with`` statement.

    Examples
    --------
    >>> with rb.threads(1):
    ...     print(rb.median([1, 2, 3]))
    2.0
    """
    return _threads.limited(checks.integer("n", n, 1))


def warmup(*, progress: bool | None = None) -> None:
    """Compile every kernel into the disk cache, on all cores, such as while building an image.

    After it no call compiles, except a large filter of an unusual shape, or your own function. What
    is cached already, or came with the package, is skipped. Returns nothing.

    Parameters
    ----------
    progress
        Show a bar on stderr. By default, only on a terminal or in a notebook.

    Examples
    --------
    >>> rb.warmup()  # doctest: +SKIP
    """
    warming.warm(notice.is_watched() if progress is None else checks.flag("progress", progress))
