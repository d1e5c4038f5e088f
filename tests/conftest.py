import fcntl
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from helpers import FORMAT_1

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
    # Every command would otherwise compile the sources again.
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Tests share a lock on this file, except those marked `alone`. Their queue is the folder."""
    queue = os.open(Path(__file__).parent, os.O_RDONLY)
    with Path(__file__).open() as lock:
        fcntl.flock(queue, fcntl.LOCK_EX)
        fcntl.flock(lock, fcntl.LOCK_EX if item.get_closest_marker("alone") else fcntl.LOCK_SH)
        os.close(queue)
        return (yield)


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
