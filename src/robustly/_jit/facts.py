"""What ``robustly info`` says of this installation."""

import platform

import llvmlite
import numba
import numpy as np

from . import cache, target, threads, warming
from .entry import every_entry


def facts() -> dict[str, str]:
    total, folder = len(every_entry()), cache.writable_folder()
    shipped = total - len(warming.lacking([cache.SHIPPED]))
    return {
        "Python": platform.python_version(),
        "Numba": numba.__version__,
        "llvmlite": llvmlite.__version__,
        "NumPy": np.__version__,
        "instruction set": target.current().name,
        "threads": str(threads.most()),
        "cache": "none can be written" if folder is None else str(folder),
        "kernels that came with the package": f"{shipped} of {total}" if shipped else "none",
        "kernels not yet compiled": str(len(warming.lacking([cache.SHIPPED, *cache.folders()]))),
    }
