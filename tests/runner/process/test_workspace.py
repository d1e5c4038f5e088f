"""A run's temporary folder, and the workers that share it."""

import threading
from pathlib import Path

import pytest

from helpers import processes_using, wait_until, write_files
from nanaref.entries.discovery import BotSource
from nanaref.entries.snapshot import take_snapshot
from nanaref.runner.limits import Limits, Resources
from nanaref.runner.match.loop import MatchLoop
from nanaref.runner.pool.worker import LocalWorker, WorkerLost
from nanaref.runner.process.workspace import Workspace


def test_the_last_user_to_leave_removes_it_and_a_new_run_leaves_it_alone():
    first = Workspace()
    second = Workspace(first.path)
    homes = first.new_home(), second.new_home()
    first.close()
    Workspace().close()
    assert [home.exists() for home in homes] == [False, True]
    second.close()
    assert not first.path.exists()


@pytest.mark.parametrize("how", ["dismissed", "killed"])
def test_ending_a_worker_ends_a_hanging_build_and_nothing_of_it_stays(how):
    manifest = 'build = "touch begun; sleep 600"\nrun = "./bot"'
    entry = write_files("hangs", {"bot.toml": manifest})
    with Workspace() as workspace:
        before = set(workspace.path.rglob("*"))
        bot, _ = take_snapshot(BotSource("hangs", Path(entry)), workspace.snapshots)
        worker = LocalWorker(Limits(), workspace.path)

        def end_it():
            wait_until(lambda: any(workspace.path.glob("built*/begun")))
            worker.dismiss() if how == "dismissed" else worker._process.kill()

        threading.Thread(target=end_it, daemon=True).start()
        with pytest.raises(WorkerLost):
            worker.call(MatchLoop.try_start, [bot], Resources((worker.core,), 1 << 30))
        worker.close()
        wait_until(lambda: not processes_using(workspace.path), seconds=20)
        workspace.remove_snapshot(bot.files_hash)
        assert set(workspace.path.rglob("*")) == before
