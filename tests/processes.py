"""Running code in a process of its own, where a crash or a hang cannot take the tests along."""

import os
import signal
import subprocess
import sys
import textwrap
import time

import pytest

PRELUDE = "import numpy as np, robustly as rb\nx = np.random.default_rng(0).random(300_001)\n"
posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


def run(code, prelude=PRELUDE, **environment):
    done = subprocess.run(
        [sys.executable, "-c", prelude + textwrap.dedent(code)],
        env=os.environ | {key: str(value) for key, value in environment.items()},
        capture_output=True, text=True, timeout=400,
    )  # fmt: skip
    if "No threading layer could be loaded" in done.stderr:
        pytest.skip("this threading layer is not installed")
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def interrupted(setup, job, then=""):
    """What ``then`` prints, after Ctrl-C has ended a ``job`` that would have gone on for long."""
    code = textwrap.dedent(f"""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        {setup}
        try:
            print(flush=True)
            {job}
        except KeyboardInterrupt:
            print("interrupted")
            {then}
    """)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", PRELUDE + code], **pipes) as child:
        try:
            child.stdout.readline()
            time.sleep(0.5)
            child.send_signal(signal.SIGINT)
            output, errors = child.communicate(timeout=60)
        finally:
            child.kill()
    assert child.returncode == 0 and output.startswith("interrupted"), errors
    return output.removeprefix("interrupted").strip()
