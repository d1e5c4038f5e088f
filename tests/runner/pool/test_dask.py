"""A real Dask scheduler and workers on loopback."""

import contextlib
import gc
import json
import os
import pickle
import signal
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from helpers import (
    PATIENT,
    export,
    field,
    halted_tournament,
    nanaref,
    needs,
    processes_using,
    refused,
    start,
    stored_count,
    wait_until,
    write_bot,
)
from nanaref import Error
from nanaref.runner.limits import Limits
from nanaref.runner.pool.dask import host
from nanaref.runner.pool.dask.cluster import DaskWorkers
from nanaref.runner.pool.machine import usable_cores
from nanaref.runner.pool.worker import WorkerLost
from nanaref.runner.process.workspace import Workspace

pytestmark = pytest.mark.slow


DASK = [sys.executable, "-m", "dask"]
ON_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    def __init__(self):
        self.processes = []
        self._start("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")
        file = Path("scheduler.json")
        wait_until(lambda: file.exists() and file.read_text().endswith("}"), self.processes[0])
        self.address = json.loads(file.read_text())["address"]

    def add_worker(self, **variables):
        """Each has a temporary folder of its own, as on another machine."""
        temp = Path(os.environ["TMPDIR"], f"w{len(self.processes)}")
        temp.mkdir()
        flags = ("--nthreads", "1", "--no-nanny")
        worker, log = self._start("worker", self.address, *flags, TMPDIR=str(temp), **variables)
        wait_until(lambda: "Registered to" in log.read_text(), worker)
        return worker

    def _start(self, *arguments, **variables):
        log = Path(f"dask{len(self.processes)}.log")
        with log.open("w") as file:
            command = [*DASK, *arguments, *ON_LOOPBACK]
            self.processes.append(
                subprocess.Popen(command, stderr=file, env=os.environ | variables)
            )
        return self.processes[-1], log


@pytest.fixture
def cluster(temp_folder):
    cluster = Cluster()
    yield cluster
    for process in cluster.processes:
        process.kill()
        process.wait()
    wait_until(lambda: not processes_using(temp_folder), seconds=20)


def runs_bots(worker):
    with contextlib.suppress(psutil.Error):
        return len(psutil.Process(worker.pid).children(recursive=True)) > 2


@pytest.mark.every_core
def test_a_killed_worker_loses_nothing_and_a_late_one_is_used(cluster, tmp_path):
    needs(usable_cores() > 1, "two cores")
    write_bot("bots/folder/bot.py", top="open('data')")
    (tmp_path / "bots/folder/data").touch()
    bots = field("bots", "dice", "greedy", "raises")
    finals = ("--finals", 4, "--final-matches", 4)
    arguments = (bots, "--matches", 60, *finals, "--seed", 3, *PATIENT)
    first = cluster.add_worker()
    cluster.add_worker()
    run = halted_tournament(*arguments, "--out", "remote", "--scheduler", cluster.address)
    assert runs_bots(first)
    first.kill()
    run.send_signal(signal.SIGCONT)
    _, stderr = run.communicate()
    assert run.returncode == 0, stderr
    assert "Lost the worker" in stderr and "Playing extra matches" in stderr
    assert "Traceback" not in stderr
    nanaref("tournament", *arguments, "--out", "local")
    assert export("remote") == export("local")

    # With every worker gone, only one that joins late can finish the job.
    versions = ("sample/counter", "sample/lowest", "--against", "sample/collector")
    run = start("compare", *versions, "--scheduler", cluster.address)
    wait_until(lambda: runs_bots(cluster.processes[2]), run)
    cluster.processes[2].kill()
    cluster.add_worker()
    stdout, stderr = run.communicate()
    assert "Verdict: better" in stdout, stderr


def test_a_worker_that_dies_holding_a_reply_is_lost_quietly(cluster, caplog):
    class DiesWhenSent:
        def __reduce__(self):
            os._exit(1)

    cluster.add_worker()
    with (
        Workspace() as workspace,
        contextlib.closing(
            DaskWorkers(cluster.address, Limits(jobs=1), workspace, print)
        ) as workers,
    ):
        [worker] = workers.machines()[0].workers
        with pytest.raises(WorkerLost) as lost:
            workers.run(worker.host, lambda *_: DiesWhenSent(), b"")
        assert not isinstance(lost.value.__cause__, TimeoutError)
        workers.dismiss(worker)
    gc.collect()
    assert not [record for record in caplog.records if record.name == "asyncio"]


def test_no_workers_and_another_version_are_explained(cluster, tmp_path):
    command = ("tournament", "sample/", "--scheduler", cluster.address)
    assert "has no workers" in refused(*command, exit_code=1)
    metadata = tmp_path / "other/nanaref-0.0.1.dist-info/METADATA"
    metadata.parent.mkdir(parents=True)
    metadata.write_text("Metadata-Version: 2.1\nName: nanaref\nVersion: 0.0.1\n")
    cluster.add_worker(PYTHONPATH=str(tmp_path / "other"))
    assert "it has nanaref 0.0.1" in refused(*command, exit_code=1)


def test_an_unreachable_scheduler_is_explained():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        assert "No Dask scheduler answers" in refused(
            "tournament", "sample/", "--scheduler", address, exit_code=1
        )


@pytest.mark.every_core
def test_a_bot_is_not_blamed_for_a_worker_that_lacks_its_runtime(cluster, tmp_path):
    needs(usable_cores() > 1, "two cores")
    runtime = tmp_path / "tools/bin/runtime"
    runtime.parent.mkdir(parents=True)
    runtime.write_text('#!/bin/sh\nexec python -m nanaref_sdk "$@"\n')
    runtime.chmod(0o755)
    write_bot("bots/exotic/player.py", "time.sleep(0.01)\nreturn view.legal_plays[0]")
    Path("bots/exotic/bot.toml").write_text('run = "runtime player.py"')
    equipped = cluster.add_worker(PATH=f"{runtime.parent}:{os.environ['PATH']}")
    bots = field("bots", "dice", "greedy", "lowest")
    flags = ("--seats", 3, "--matches", 900, "--scheduler", cluster.address, *PATIENT)
    run = start("tournament", bots, *flags)
    wait_until(lambda: stored_count("results/bots"), run)
    cluster.add_worker()
    assert any("exotic does not start on the worker" in line for line in run.stderr)
    equipped.kill()
    assert "No worker is left that can play a match of exotic" in run.stderr.read()
    assert run.wait() == 1
    assert not any(match["faults"] for match in export("results/bots"))


def test_a_task_that_fails_is_reported_and_no_message_holds_a_path(cluster):
    cluster.add_worker()
    limits = Limits.read({"python": sys.executable, "share": ["."]})
    assert b"pathlib" not in pickle.dumps(limits)  # Python 3.11 cannot load those of 3.13
    with (
        Workspace() as workspace,
        contextlib.closing(DaskWorkers(cluster.address, limits, workspace, print)) as workers,
        pytest.raises(Error, match=r"No module named 'newer'.*same versions"),
    ):
        workers.run(workers.machines()[0].workers[0].host, host.relay, b"cnewer\nThing\n.")
