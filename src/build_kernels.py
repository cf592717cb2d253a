"""Hatch's build hook for a wheel that carries its kernels. It is off unless it is asked for."""

import os
import platform
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

LEVELS = "x86-64-v3", "x86-64-v4"


class KernelsHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.folder = tempfile.TemporaryDirectory()
        if version == "editable":  # Its source changes, and the cache follows that.
            return
        if platform.machine().lower() not in ("x86_64", "amd64"):
            raise RuntimeError(f"kernels are shipped for x86-64 only; got {platform.machine()}")
        # Numba's settings could change the code, or forbid making it.
        own = {k: v for k, v in os.environ.items() if not k.startswith(("NUMBA_", "ROBUSTLY_"))}
        source = str(Path(self.root, "src"))
        for level in LEVELS:
            code = (
                f"import sys; sys.path.insert(0, {source!r}); "
                f"from robustly._jit.warming import ship; ship({level!r}, {self.folder.name!r})"
            )
            subprocess.run([sys.executable, "-c", code], env=own, check=True)
        # The code uses CPython's stable interface, so it serves every Python on this platform.
        system = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data.update(pure_python=False, tag=f"py3-none-{system}")
        build_data["force_include"][self.folder.name] = "robustly/_compiled"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.folder.cleanup()
