import os
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from robustly._jit.entry import ENTRIES, every_entry

matplotlib.use("Agg")
settings.register_profile(
    "quick",
    max_examples=int(os.environ.get("ROBUSTLY_EXAMPLES", 60)),
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture
def rng():
    return np.random.default_rng(20)


@pytest.fixture(scope="session")
def reference_data():
    """The NIST, NAB and R reference sets, which are not ours to distribute."""
    if "ROBUSTLY_DATA" in os.environ:
        return Path(os.environ["ROBUSTLY_DATA"])
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("set ROBUSTLY_DATA to the folder of reference data")
    return folder


@pytest.fixture(scope="session", autouse=True)
def warmup_lists_every_kernel_that_the_tests_ran():
    yield
    listed = {entry.symbol for entry in every_entry()}
    ours = [entry for entry in ENTRIES if entry.function.__module__.startswith("robustly.")]
    unlisted = {one.name for one in ours if one.is_loaded and one.symbol not in listed}
    assert not {name for name in unlisted if not name.startswith("select_all")}
