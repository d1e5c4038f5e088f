"""A bot is charged for the time that it used or slept, and for no other."""

import json
import re
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from helpers import field, nanaref, needs, ranking, start, wait_until, write_bot
from nanaref.runner.pool.machine import usable_cores
from nanaref.runner.process.system import system

pytestmark = pytest.mark.slow


SPIN = """
import hashlib, threading
def spin(seconds):
    until = time.thread_time() + seconds
    while time.thread_time() < until:
        hashlib.sha256(bytes(50_000))
def in_threads(seconds):
    threads = [threading.Thread(target=spin, args=(seconds / 6,)) for _ in range(6)]
    [thread.start() for thread in threads], [thread.join() for thread in threads]
def in_children(seconds):
    children = [os.fork() or spin(seconds / 4) or os._exit(0) for _ in range(4)]
    [os.waitpid(child, 0) for child in children]
"""


def thinker(name, deed, when="view.round == 1 and len(view.hand) > 6"):
    write_bot(f"bots/{name}.py", f"if {when}:\n    {deed}\nreturn view.legal_plays[0]", SPIN)


def timeouts(name):
    shown = nanaref("ranking", "results/bots", "--bot", name, "--format", "json").stdout
    return json.loads(shown)["timeouts"]


@pytest.fixture
def busy_machine():
    needs(system.reports_waits(), "a kernel that reports waits")
    loop = ["sh", "-c", "while :; do :; done"]
    # Each bot's worker has a session of its own, which the scheduler weighs as a whole.
    hogs = [subprocess.Popen(loop, start_new_session=True) for _ in range(3 * usable_cores())]
    yield
    for hog in hogs:
        hog.kill()
        hog.wait()


def test_on_a_busy_machine_only_a_bots_own_time_counts(busy_machine):
    thinker("steady", "spin(0.18)")
    thinker("sleep", "time.sleep(0.9)")  # its idle threads' waits are forgiven, and they vary
    for name in ("spin", "in_threads", "in_children"):
        thinker(name, f"{name}(0.45)")
    run = nanaref(
        "tournament", "bots", "--matches", 1, "--seats", 5, "--move-time", "300ms", "--seed", 1
    )
    faults = {name: bot["faults"] for name, bot in ranking("results/bots").items()}
    assert faults == {"steady": 0, "spin": 1, "sleep": 1, "in_threads": 1, "in_children": 1}
    assert "This machine is busy" in run.stderr
    [late] = timeouts("spin")
    assert late["used"] > 0.3 < late["forgiven"]
    shown = nanaref("ranking", "results/bots", "--bot", "spin").stdout
    assert re.search(r"Timed out in +Move +Used +Forgiven\nmatch 1 +\d+ +[34]\d\d ms", shown)


def test_threads_that_crowd_the_core_buy_no_time_to_sleep_in():
    thinker("mixed", "in_threads(0.25); time.sleep(0.25)")
    nanaref(
        "tournament",
        field("bots", "dice", "lowest"),
        "--matches",
        1,
        "--move-time",
        "300ms",
        "--seed",
        1,
    )
    assert len(timeouts("mixed")) == 1


def test_a_frozen_machine_costs_no_bot_its_match():
    needs(system.reports_waits(), "a kernel that reports waits")
    gate = Path("thinking").absolute()
    thinker("steady", f"open({str(gate)!r}, 'w'); spin(0.3)")
    flags = ("--matches", 1, "--move-time", "500ms", "--sandbox", "off", "--seed", 1)
    run = start("tournament", field("bots", "dice", "lowest"), *flags)
    wait_until(gate.exists, run)
    family = psutil.Process(run.pid).children(recursive=True)
    awake = [process for process in family if process.status() != psutil.STATUS_STOPPED]
    for number, pause in ((signal.SIGSTOP, 3), (signal.SIGCONT, 0)):
        for process in awake:
            process.send_signal(number)
        time.sleep(pause)
    run.communicate()
    assert ranking("results/bots")["steady"]["faults"] == 0
