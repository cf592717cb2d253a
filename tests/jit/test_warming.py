"""Kernels that were compiled ahead: by `warmup`, or into a wheel."""

import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from processes import posix, run

import robustly as rb
from robustly._images import methods
from robustly._jit import target
from robustly._jit.entry import ENTRIES, every_entry

x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs the levels of x86-64")

# All of them take minutes, so these tests list only what a small median needs.
FEW = """
from robustly._jit import entry, warming
NEEDED = {"enter", "gather", "load_float64", "rows_run_median", "reduce_each_lane"}
warming.every_entry = lambda: [one for one in entry.every_entry() if one.name in NEEDED]
import robustly as rb
"""
MEDIAN = "print(rb.median([3.0, 1.0, 2.0]))"


def test_after_warmup_nothing_compiles_and_nothing_is_said(tmp_path):
    code = FEW + "rb.warmup()"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert run(MEDIAN, NUMBA_CACHE_DIR=tmp_path, ROBUSTLY_NO_COMPILE=1) == "2.0"
    next(tmp_path.rglob("enter*.o")).write_bytes(b"damaged")
    shown = run("import sys; sys.stderr = sys.stdout; rb.warmup(progress=True)", FEW, **environment)
    assert shown.endswith("] 1 of 1")


def test_a_warmup_that_cannot_work_says_why(tmp_path):
    code = """
        try:
            rb.warmup()
        except (OSError, RuntimeError) as error:
            print(error)
    """
    assert "ROBUSTLY_NO_COMPILE" in run(code, FEW, NUMBA_CACHE_DIR=tmp_path, ROBUSTLY_NO_COMPILE=1)
    (tmp_path / "a file").touch()
    assert "NUMBA_CACHE_DIR" in run(code, FEW, NUMBA_CACHE_DIR=tmp_path / "a file")


@x86
def test_shipped_kernels_serve_only_their_own_source_and_level(tmp_path):
    package = tmp_path / "src" / "robustly"
    shutil.copytree(Path(rb.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    places = {"PYTHONPATH": package.parent, "NUMBA_CACHE_DIR": tmp_path / "cache"}
    level = target.current().name
    run(f"warming.ship({level!r}, {str(package / '_compiled')!r})", FEW, **places)

    def compiles(**settings):
        code = f"try:\n    {MEDIAN}\nexcept RuntimeError:\n    print('compiles')"
        return run(code, ROBUSTLY_NO_COMPILE=1, **places, **settings) != "2.0"

    assert not compiles()
    assert compiles(NUMBA_CPU_FEATURES="")
    (shipped,) = (package / "_compiled").iterdir()
    shutil.copytree(shipped, shipped.with_name(f"{sys.platform}-x86-64"))
    assert compiles(NUMBA_CPU_FEATURES="")
    with (package / "_kernels" / "selection.py").open("a") as source:
        source.write("# changed\n")
    assert compiles()


def test_a_cpu_gets_the_best_level_that_it_has_in_full():
    v4, v3 = (target._LEVELS[key].features for key in ("avx512f", "avx2"))
    cases = {v4: "v4", v4 | {"amx-tile"}: "v4", v4 - {"avx512vl"}: "v3", v3 - {"bmi2"}: "v2"}
    for present, level in cases.items():
        assert target.best_for("x86_64", present, present).name == f"x86-64-{level}"
    assert target.best_for("x86_64", v4, v3).name == "x86-64-v3"
    assert target.best_for("x86_64", v3, v4).name == "x86-64-v3"
    assert target.best_for("aarch64", frozenset({"neon"}), v4 | {"neon"}).options == "+neon"


@posix
@pytest.mark.parametrize("watched", [False, True])
def test_a_long_compile_is_announced_once_and_only_on_a_terminal(watched, tmp_path):
    code = f"import robustly as rb; rb._jit.notice.PATIENCE = 0; {MEDIAN}; rb.mean([1.0])"
    reader, writer = os.openpty() if watched else os.pipe()
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", code], env=environment, stderr=writer, check=True)
    os.write(writer, b"end\n")
    said = b""
    while b"end" not in said.split():
        said += os.read(reader, 4096)
    os.close(reader), os.close(writer)
    assert said.count(b"robustly warmup") == watched


def test_only_a_large_filter_of_an_unusual_shape_has_a_kernel_of_its_own(rng, monkeypatch):
    image, listed = rng.integers(0, 99, (200, 200), np.uint8), set(every_entry())
    made = len(ENTRIES)
    rb.median_filter(image, (3, 7)), rb.median_filter(image, 3)
    assert len(ENTRIES) == made
    monkeypatch.setattr(methods, "UNUSUAL_PIXELS", image.size - 200)
    rb.median_filter(image[1:], (2, 9))
    assert [entry.name for entry in ENTRIES[made:] if entry not in listed] == [
        "select_all_18_uint8"
    ]


def test_info_says_what_runs_and_from_where(tmp_path):
    said = run("from robustly.__main__ import main; main(['info'])", NUMBA_CACHE_DIR=tmp_path)
    facts = dict(re.split(r"  +", line) for line in said.splitlines())
    assert facts["robustly"] == rb.__version__ and facts["NumPy"] == np.__version__
    assert facts["instruction set"] == target.current().name
    assert facts["cache"] == str(tmp_path / "robustly")
    assert facts["kernels that came with the package"] == "none"
    assert int(facts["kernels not yet compiled"]) > 300
