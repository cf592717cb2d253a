"""What shapes compiled code is either pinned or in the cache key."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from processes import run

import robustly as rb
from robustly._jit.fingerprint import fingerprint
from robustly._jit.instructions.memory import stack_array
from robustly._kernels import order, ranks

PACKAGE = Path(rb.__file__).parent


def test_a_callers_flags_reach_neither_our_kernels_nor_the_cache(tmp_path):
    spoil = """
        import numba
        def estimates(x):
            return rb.mean(x), rb.median(x), rb.median(x, nan_policy="omit")
        for flags in ({"fastmath": True}, {"forceinline": True}):
            compiled = numba.njit(**flags)(estimates)
            print(compiled(np.array([1, np.inf, 2]))[0], *compiled(np.array([1, np.nan, 2])))
    """
    check = """
        print(rb.mean([1, np.inf, 2]))
    """
    inspect = """
        from robustly._jit.entry import ENTRIES
        (code,) = [str(entry.module()) for entry in ENTRIES if entry.name == "rows_run_mean"]
        print("fadd" in code, " fast " in code)
    """
    first = run(spoil + check + inspect, NUMBA_CACHE_DIR=tmp_path)
    assert first.split("\n") == ["inf nan nan 1.5"] * 2 + ["inf", "True False"]
    assert run(check, NUMBA_CACHE_DIR=tmp_path) == "inf"


def test_debug_information(tmp_path):
    assert run("print(rb.median([1, 2]))", NUMBA_DEBUGINFO=1, NUMBA_CACHE_DIR=tmp_path) == "1.5"


def closing_over(value):
    return lambda: value


def test_the_key_follows_closures_callees_and_settings(monkeypatch):
    from numba import config, types

    values = [1, 1.0, True, (1, 2), [1, 3], np.ones(2), np.ones(3), order.median_of, order.iqr_of]
    values += [stack_array(types.int64, 2), stack_array(types.int64, 3), types.int32[::1]]
    assert len({fingerprint(closing_over(value)) for value in values}) == len(values)
    assert fingerprint(closing_over((1, 2))) == fingerprint(closing_over((1, 2)))
    keys = [fingerprint(order.iqr_of)]
    for owner, name, value in [
        (ranks, "midpoint", ranks.snap),
        (config, "BOUNDSCHECK", not config.BOUNDSCHECK),
    ]:
        monkeypatch.setattr(owner, name, value, raising=False)
        keys.append(fingerprint(order.iqr_of))
    assert len(set(keys)) == 3


def test_functions_of_one_name_in_different_modules_have_different_keys():
    spaces = [{"__name__": name} for name in ("first", "second")]
    for space, answer in zip(spaces, "12", strict=True):
        exec(f"ANSWER = {answer}\ndef formula(): return ANSWER", space)
    assert len({fingerprint(closing_over(space["formula"])) for space in spaces}) == 2


@pytest.mark.parametrize("zipped", [False, True])
def test_the_cache_hits_and_survives_damage_and_edits(zipped, tmp_path):
    source = tmp_path / "src" / "robustly"
    shutil.copytree(PACKAGE, source, ignore=shutil.ignore_patterns("__pycache__"))

    def median():
        place = source.parent
        if zipped:
            place = shutil.make_archive(tmp_path / "packed", "zip", place)
        before = written()
        output = run(
            "print(rb.median([1, 2]))", PYTHONPATH=place, NUMBA_CACHE_DIR=tmp_path / "cache"
        )
        return float(output), written() != before

    def written():
        return {path: path.stat().st_mtime_ns for path in tmp_path.glob("cache/**/*.o")}

    assert median() == (1.5, True)
    assert median() == (1.5, False)
    if not zipped:
        path = min(written(), key=lambda path: path.stat().st_size)
        other = max(written(), key=lambda path: path.stat().st_size).read_bytes()
        whole = path.read_bytes()
        for damaged in (whole[:-99], whole[:200] + b"\xff" + whole[201:], b"", other):
            path.write_bytes(damaged)
            assert median() == (1.5, True)
    with (source / "_kernels" / "ranks.py").open("a") as callee:
        callee.write("\n@kernel\ndef midpoint(a, b):\n    return a + b\n")
    assert median() == (3, True)


def test_cached_code_runs_without_numbas_library_and_users_can_still_compile():
    code = """
        import sys, numba
        print(rb.median(x) == np.median(x), "numba.np.linalg" in sys.modules)
        print(numba.njit(lambda: np.ones(3).sum())())
    """
    run(code)
    assert run(code).split() == ["True", "False", "3.0"]


def test_no_cache_can_be_written(tmp_path):
    (tmp_path / "a file").touch()
    assert run("print(rb.median([1, 2]))", NUMBA_CACHE_DIR=tmp_path / "a file" / "cache") == "1.5"


@pytest.mark.parametrize("setting", ["NUMBA_DISABLE_JIT", "ROBUSTLY_NO_COMPILE"])
def test_a_switched_off_compiler_is_named(setting, tmp_path):
    code = """
        try:
            rb.median(x)
        except RuntimeError as error:
            print(error)
    """
    assert setting in run(code, NUMBA_CACHE_DIR=tmp_path, **{setting: 1})


@pytest.mark.parametrize(
    "moved", ["numba.core.codegen.JITCodeLibrary", "numba.core.registry.cpu_target"]
)
def test_a_moved_internal_is_named(moved):
    code = f"""
        import {moved.rpartition(".")[0]}
        del {moved}
        try:
            import robustly
        except ImportError as error:
            print(error)
    """
    message = run(code, "")
    assert "does not support Numba" in message and moved.rpartition(".")[2] in message


def test_keys_do_not_follow_the_release_of_python(monkeypatch):
    before = fingerprint(order.iqr_of)
    monkeypatch.setattr(sys, "version", "another")
    assert fingerprint(order.iqr_of) == before
