import pytest

from helpers import practice_question, write_bot
from nanaref.entries.discovery import find_one_bot
from nanaref.entries.snapshot import take_snapshot
from nanaref.progress import ignore
from nanaref.runner.limits import Limits
from nanaref.runner.process.launcher import Launcher
from nanaref.runner.process.workspace import Workspace
from nanaref.runner.transport.base import CallFailure
from nanaref.runner.transport.connection import Connection
from nanaref.runner.transport.local import LocalPeer

COMPUTES_FOR_100_MS = """
until = time.process_time() + 0.1
while time.process_time() < until:
    pass
return view.legal_plays[0]
"""


def test_an_answer_is_late_even_if_it_comes_before_the_watchdog_looks(monkeypatch):
    monkeypatch.setattr(LocalPeer, "_interrupt_if_over", lambda connection: None)
    source = find_one_bot(write_bot("late.py", COMPUTES_FOR_100_MS), ignore)
    with Workspace() as workspace:
        bot, _ = take_snapshot(source, workspace.snapshots)
        connection = Connection(bot, Launcher(Limits(move_time=0.01), workspace), ignore)
        try:
            connection.say_hello()
            with pytest.raises(CallFailure, match="took longer than the move time"):
                connection.decide(practice_question(0))
        finally:
            connection.peer.close()
