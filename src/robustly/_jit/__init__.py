"""Compilation: flags, the disk cache, vector instructions and the thread policy."""

import numba

try:
    from . import entry  # noqa: F401
    from .instructions import records, shuffles, sorters  # noqa: F401
except (ImportError, AttributeError) as error:
    raise ImportError(
        f"robustly does not support Numba {numba.__version__}, which lacks a part that it needs "
        f"({error}); upgrade robustly, or install an earlier Numba"
    ) from error
