import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from helpers import FORMAT_1

CORES = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))
    # Every command would otherwise compile the sources again.
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """A test has one core, and so one job. More would each start every bot again."""
    if CORES:
        own = CORES[int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]) % len(CORES)]
        os.sched_setaffinity(0, CORES if item.get_closest_marker("every_core") else [own])


@pytest.fixture
def temp_folder(monkeypatch):
    """The temporary folder of the commands that the test runs. It is short enough for sockets."""
    with tempfile.TemporaryDirectory(dir="/tmp", prefix="nt") as folder:
        monkeypatch.setenv("TMPDIR", folder)
        yield Path(folder)


@pytest.fixture
def stored(tmp_path):
    """A copy of a finished tournament: see fixtures/README.md."""
    out = tmp_path / "stored"
    out.mkdir()
    shutil.copy(FORMAT_1 / "results.sqlite", out)
    return out
