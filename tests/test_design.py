import ast
import platform
import re
from pathlib import Path

import numba
import pytest
from numba.core import types

import robustly as rb
from robustly._jit.compile import OPTIONS
from robustly._kernels.mestimators import loss_sums

ROOT = Path(rb.__file__).parent
LAYERS = ["_jit", "_kernels", "_drivers", "_engine", "_adapters", "_display"]


def test_imports_run_one_way():
    checked = 0
    for level, layer in enumerate(LAYERS):
        for path in (ROOT / layer).glob("*.py"):
            for node in ast.walk(ast.parse(path.read_text())):
                if isinstance(node, ast.ImportFrom) and node.level == 2:
                    checked += 1
                    assert (node.module or "").split(".")[0] in LAYERS[:level], path
    assert checked > 100


@pytest.mark.skipif(
    platform.machine() not in ("x86_64", "AMD64") or bool(numba.config.BOUNDSCHECK),
    reason="reads x86 assembly without bounds checks",
)
def test_the_weight_loops_are_vector_code():
    compiled = numba.njit(types.float64(types.float64[::1], types.float64), **OPTIONS)(
        lambda x, kind: loss_sums(x, (kind, 1.345, 2.0, 4.0), 0.0, 1.0, kind > 2)[1]
    )
    assembly = compiled.inspect_asm(compiled.signatures[0])
    for instruction in ("minpd", "maxpd", "divpd", "addpd"):
        assert re.search(rf"\bv?{instruction}\b", assembly)


def test_every_export_is_in_the_manual_with_an_example():
    reference = (Path(__file__).parents[1] / "docs/pages/reference.md").read_text()
    for name in rb.__all__:
        assert f"robustly.{name}\n" in reference
        export = getattr(rb, name)
        assert isinstance(export, type) or ">>>" in export.__doc__
