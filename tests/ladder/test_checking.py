"""The queue of checks, with checks that wait until they are told to end."""

import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

from helpers import wait_until
from nanaref.ladder import checking
from nanaref.ladder.uploads import Uploads
from nanaref.progress import ignore
from nanaref.settings.declarations import Settings

GB = 1 << 30


@pytest.mark.parametrize(
    ("cores", "memory", "limit", "checks"),
    [(2, 20, 1, 4), (16, 200, 1, 32), (16, 9, 1, 2), (16, 33, 8, 3), (1, 1, 1, 1)],
)
def test_checks_fit_the_cores_and_the_memory(cores, memory, limit, checks):
    assert checking.checks_at_once(cores, memory * GB, limit * GB) == checks


def test_hung_builds_hold_up_only_other_builds_and_each_upload_knows_its_place(monkeypatch):
    uploads, may_end = Uploads(Path()), threading.Event()

    def check(checker, upload):
        if upload.suffix == ".zip":
            may_end.wait()
        uploads.settle(upload, has_passed=True)

    monkeypatch.setattr(checking.Checker, "_check", check)
    monkeypatch.setattr(checking, "checks_at_once", lambda *machine: 2)
    zips = [uploads.accept(f"s{n}", "a.zip", ".zip", b"x") for n in range(5)]
    ladder = SimpleNamespace(config=SimpleNamespace(settings=Settings()))
    checker = checking.Checker(uploads, ladder, None, ignore)
    checker.start()
    checker.add(script := uploads.accept("ada", "a.py", ".py", b"x"))
    wait_until(lambda: script.is_settled and zips[1].state == "checking", seconds=20)
    assert list(map(checker.place_in_queue, zips)) == [None, None, 1, 2, 3]
    may_end.set()
    wait_until(lambda: all(upload.is_settled for upload in zips), seconds=20)
