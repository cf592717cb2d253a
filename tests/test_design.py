import ast
import importlib.util
import inspect
import platform
import re
from pathlib import Path

import numba
import pytest
from oracles import REDUCTIONS, SAME_SHAPE

import robustly as rb
import robustly.sklearn
from robustly._jit import linking
from robustly._jit.entry import Entry
from robustly._jit.types import Floats
from robustly._kernels.losses import Psi, loss_sums

ROOT = Path(rb.__file__).parent
LAYERS = """
    _jit _kernels _core _passes _containers _display _scopes _slices _groups _windows _images
    _statistics _pairs _sparse _streams _regression _covariance _trends _changepoints _backgrounds
    _series _studies _queries
""".split()  # noqa: SIM905


def imported_modules(source, package):
    """The full name of all that a module imports, however it spells that."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{base}.{alias.name}" for alias in node.names)


def upward_imports(source, package):
    allowed = LAYERS[: LAYERS.index(package.split(".")[1]) + 1]
    if allowed[-1] == "_queries":  # They make the user's calls again, and are imported late.
        allowed = [*allowed, *[path.stem for path in ROOT.glob("[a-z]*.py")]]
    names = [f"{name}.".split(".") for name in imported_modules(source, package)]
    return [name for name in names if name[0] == "robustly" and name[1] not in allowed]


def test_imports_run_one_way():
    folders = [path.name for path in ROOT.iterdir() if (path / "__init__.py").exists()]
    assert sorted(folders) == sorted(LAYERS)
    for folder in ROOT.glob("_*/**/"):
        assert len(list(folder.glob("[a-z]*.py"))) <= 16, folder
    for path in ROOT.glob("*/**/*.py"):
        package = ".".join(path.relative_to(ROOT.parent).parent.parts)
        assert not upward_imports(path.read_text(), package), path


@pytest.mark.parametrize(
    "line",
    [
        "import robustly", "import robustly._core.data.arrays", "from robustly._core import data",
        "from robustly import median", "from .._core import data", "from .. import _core",
    ],
)  # fmt: skip
def test_every_spelling_of_an_upward_import_is_seen(line):
    assert upward_imports(line, "robustly._kernels")


@pytest.mark.skipif(
    platform.machine() not in ("x86_64", "AMD64") or bool(numba.config.BOUNDSCHECK),
    reason="reads x86 assembly without bounds checks",
)
def test_the_weight_loops_are_vector_code():
    def weigh(x: Floats, kind: int) -> float:
        return loss_sums(x, Psi(kind, 1.345, 2.0, 4.0), 0.0, 1.0).weight

    assembly = linking.assembly(Entry(weigh).module())
    for instruction in ("minpd", "maxpd", "divpd", "addpd"):
        assert re.search(rf"\bv?{instruction}\b", assembly)


def test_every_export_is_in_the_manual_with_an_example():
    reference = (Path(__file__).parents[1] / "docs/pages/reference.md").read_text()
    for name in rb.__all__:
        assert f"robustly.{name}\n" in reference
        export = getattr(rb, name)
        assert isinstance(export, type) or ">>>" in export.__doc__


PUBLIC = list(ROOT.glob("[a-z]*.py"))


def test_public_modules_share_no_private_name():
    for path in PUBLIC:
        for name in imported_modules(path.read_text(), "robustly"):
            parts = name.split(".")
            assert not (parts[0] == "robustly" and parts[1][0] != "_" and parts[-1][0] == "_"), path


def public_callables():
    for package in (rb, robustly.sklearn):
        for export in (getattr(package, name) for name in package.__all__):
            members = (
                vars(export).items() if inspect.isfunction(export) else inspect.getmembers(export)
            )
            yield from [export] * inspect.isfunction(export)
            for name, member in members:
                if (
                    name[0] != "_"
                    and inspect.isfunction(member)
                    and "robustly" in member.__module__
                ):
                    yield member


def test_every_public_docstring_says_what_comes_back():
    assert not [f.__qualname__ for f in public_callables() if "eturn" not in (f.__doc__ or "")]


@pytest.mark.parametrize("name", [*REDUCTIONS, *SAME_SHAPE, "fit_location", "apply"])
def test_scope_methods_have_the_functions_arguments(name):
    own = inspect.signature(getattr(rb, name)).parameters
    for scope, lacks in ((rb.GroupBy, "x axis keepdims"), (rb.Rolling, "x axis keepdims weights")):
        _, *parameters = inspect.signature(getattr(scope, name)).parameters.values()
        assert [p.name for p in parameters] == [key for key in own if key not in lacks.split()]
        for p in parameters:
            assert p.kind == own[p.name].kind
            assert p.default == (None if p.name == "nan_policy" else own[p.name].default)
