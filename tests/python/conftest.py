"""tools/test runs these tests, with the program in QFLINT_PROGRAM and the package on the path.

Those in heavy/ need requirements-heavy.txt, and are collected only with QFLINT_HEAVY=1. Those
in ranks/ need a build with MPI, and QFLINT_RANKS_TESTS=1.
"""

import os
from pathlib import Path

import pytest

collect_ignore = [] if os.environ.get("QFLINT_HEAVY") == "1" else ["heavy"]
collect_ignore += [] if os.environ.get("QFLINT_RANKS_TESTS") == "1" else ["ranks"]

os.environ.setdefault("KERAS_BACKEND", "torch")
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("SDL_VIDEODRIVER", "dummy")


@pytest.fixture(scope="session")
def program():
    """The path of the qflint program."""
    if "QFLINT_PROGRAM" not in os.environ:
        pytest.fail("set QFLINT_PROGRAM to the qflint program, or run tools/test")
    return Path(os.environ["QFLINT_PROGRAM"]).resolve()
