"""However the referee ends, nothing is left running."""

import os
import signal
from pathlib import Path

import psutil
import pytest

from helpers import (
    PATIENT,
    export,
    field,
    halted_tournament,
    nanaref,
    needs_sandbox,
    processes_using,
    start,
    wait_until,
)


def running_tournament(sandbox, matches=2000):
    if sandbox == "require":
        needs_sandbox()
    bots = field("bots", "wrapped", "dice", "lowest")
    flags = ("--matches", matches, "--sandbox", sandbox, *PATIENT)
    run = halted_tournament(bots, *flags, start_new_session=True)
    return run, psutil.Process(run.pid).children(recursive=True)


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    ("sandbox", "ending"),
    [
        ("require", signal.SIGINT),
        ("off", signal.SIGTERM),
        ("require", signal.SIGKILL),
        ("off", signal.SIGKILL),
    ],
)
def test_no_bot_grandchild_or_folder_outlives_the_referee(temp_folder, sandbox, ending):
    run, family = running_tournament(sandbox)
    assert "sleep" in [process.name() for process in family]
    os.killpg(run.pid, ending)
    run.send_signal(signal.SIGCONT)
    stdout, stderr = run.communicate()
    wait_until(
        lambda: not any(map(is_alive, family)) and not processes_using(temp_folder), seconds=20
    )
    assert list(temp_folder.iterdir()) == []
    assert "Traceback" not in stderr
    if ending != signal.SIGKILL:
        assert run.returncode == 130
        assert "Rating" in stdout
        assert "Run the same command to resume" in stderr


@pytest.mark.slow
def test_when_the_workers_are_killed_too_the_next_run_removes_their_folder(temp_folder):
    run, family = running_tournament("require")
    for process in [*psutil.Process(run.pid).children(), run]:
        process.send_signal(signal.SIGSTOP)
    for process in [*psutil.Process(run.pid).children(), run]:
        process.kill()
    run.communicate()
    wait_until(lambda: not any(map(is_alive, family)), seconds=20)
    assert len(list(temp_folder.iterdir())) == 1
    nanaref("check", "sample/lowest")
    assert list(temp_folder.iterdir()) == []


@pytest.mark.slow
def test_restarted_bots_leave_no_zombies():
    run = start(
        "tournament",
        field("bots", "replies_empty", "lowest", "hangs_at_match_end"),
        "--move-time",
        "300ms",
        "--jobs",
        1,
    )
    log = Path("results/bots/logs/hangs_at_match_end-1.log")
    wait_until(lambda: log.exists() and log.read_text().count("Told of a match's end") == 3, run)
    run.send_signal(signal.SIGSTOP)
    referee = psutil.Process(run.pid)
    try:
        wait_until(lambda: all(map(is_alive, referee.children(recursive=True))), seconds=20)
    finally:
        run.kill()
        run.communicate()


@pytest.mark.slow
def test_a_killed_worker_is_replaced_and_no_bot_is_blamed(temp_folder):
    run, _ = running_tournament("auto", matches=100)
    psutil.Process(run.pid).children()[0].kill()
    run.send_signal(signal.SIGCONT)
    _, stderr = run.communicate()
    assert run.returncode == 0, stderr
    assert [match["faults"] for match in export("results/bots")] == [[]] * 100
    assert processes_using(temp_folder) == []
