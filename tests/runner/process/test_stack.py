"""A late bot's author is told where its own thread was, whichever thread the signal reaches."""

import re

import pytest

from helpers import write_bot
from nanaref.entries.discovery import find_bots
from nanaref.progress import ignore
from nanaref.runner.process_runner import open_runner
from nanaref.runner.spec import MatchSpec
from nanaref.settings.declarations import Settings
from nanaref_sdk.dealing import Deal
from nanaref_sdk.rules import Rules

LOSES_A_SIGNAL = """
import signal, threading
def elsewhere():
    time.sleep(600)
def stuck():
    thread = threading.Thread(target=elsewhere)
    thread.start()
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    signal.sigwait([signal.SIGUSR1])
    {}
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGUSR1])
    time.sleep(600)
"""
FORKS = """
def elsewhere():
    time.sleep(600)
def stuck():
    for _ in range(8):
        if not os.fork():
            elsewhere()
    time.sleep(600)
"""
RECURSES = """
def stuck(depth=150):
    return stuck(depth - 1) if depth else time.sleep(600)
"""
HANDS_IT_ON = "signal.pthread_kill(thread.ident, signal.SIGUSR1)"
CASES = {
    "another Python thread": (LOSES_A_SIGNAL.format(HANDS_IT_ON), ["stuck", "play"]),
    "a thread that prints nothing": (LOSES_A_SIGNAL.format(""), ["stuck", "play"]),
    "forked helpers": (FORKS, ["stuck", "play"]),
    "deeper than Python prints": (RECURSES, ["stuck"] * 100),
}


@pytest.fixture(scope="module")
def runner():
    with open_runner(Settings().changed(jobs=1, move_time=0.5), [], ignore) as runner:
        yield runner


@pytest.mark.parametrize(("top", "functions"), CASES.values(), ids=CASES)
@pytest.mark.slow
def test_a_time_out_shows_the_stack_of_the_thread_that_plays(runner, top, functions):
    # Not in the practice round, where it would have the whole start time.
    play = "if view.round > 1:\n    stuck()\nreturn view.legal_plays[0]"
    [added] = runner.add_all(find_bots([write_bot("late.py", play, top)], ignore))
    match = MatchSpec(1, Rules(), (added.snapshot, None, None, None), Deal(b"", 1))
    [record] = runner.play_synchronously([match]).records
    [fault] = record.faults
    assert fault.kind == "timeout"
    assert re.findall(r'late\.py", line \d+ in (\S+)', fault.detail) == functions
