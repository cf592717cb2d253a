"""Names that the examples in docstrings and in the manual take for granted."""

import numpy as np
import pytest

import robustly as rb


@pytest.fixture(autouse=True)
def _example_names(doctest_namespace):
    doctest_namespace.update(np=np, rb=rb)
