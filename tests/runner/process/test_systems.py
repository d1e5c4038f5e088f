"""Other systems' ways, tried on this one. tests/windows has Windows' own Python."""

import json
import os
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest

from helpers import (
    PATIENT,
    field,
    halted_tournament,
    nanaref,
    patch_referee,
    processes_using,
    ranking,
    wait_until,
    write_bot,
)
from nanaref.runner.process import endpoint
from nanaref.runner.transport.base import CallFailure
from nanaref.runner.transport.grpc import GrpcTransport
from nanaref.text import quote_path
from nanaref_sdk.serving import listening, wire

# As on macOS: no sandbox, no core of its own, no reported waits and no adopted orphans.
WITHOUT_LINUX = """
from nanaref.runner.process import system
from nanaref.runner.process.system.posix import Posix
system.system = Posix()
"""


@pytest.mark.slow
def test_without_linux_the_wall_clock_judges_and_the_limits_hold(monkeypatch, temp_folder):
    patch_referee(monkeypatch, WITHOUT_LINUX)
    bots = field("bots", "hogs_memory", "wrapped", "lowest")
    # Not in the practice round, where it would have the whole start time.
    write_bot("bots/hangs.py", "time.sleep(600 * (view.round > 1))\nreturn view.legal_plays[0]")
    flags = ("--matches", 1, "--move-time", "2s", "--memory", "150MB")
    assert "it needs Linux" in nanaref("tournament", bots, *flags, exit_code=2).stderr
    run = nanaref("tournament", bots, *flags, "--sandbox", "off")
    assert "timed by the wall clock" in run.stdout
    faults = {name: bot["faults"] for name, bot in ranking("results/bots").items()}
    assert faults == {"hangs": 1, "hogs_memory": 1, "wrapped": 0, "lowest": 0}
    shown = nanaref("ranking", "results/bots", "--bot", "hangs", "--format", "json").stdout
    assert [late["forgiven"] for late in json.loads(shown)["timeouts"]] == [0]
    assert processes_using(temp_folder) == []


def test_without_linux_not_even_an_orphan_outlives_a_killed_referee(monkeypatch, temp_folder):
    patch_referee(monkeypatch, WITHOUT_LINUX)
    leaves_one = "import os; os.system('trap \"\" HUP; sleep 600 &')\n"
    bot = field("bots", "dice", "lowest", "greedy") / "dice.py"
    bot.write_text(leaves_one + bot.read_text())
    run = halted_tournament("bots", "--seats", 3, "--matches", 2000, "--sandbox", "off", *PATIENT)
    assert "sleep" in [process.name() for process in processes_using(temp_folder)]
    run.kill()
    run.communicate()
    wait_until(lambda: not processes_using(temp_folder), seconds=20)
    assert list(temp_folder.iterdir()) == []


@pytest.fixture
def on_loopback(monkeypatch, tmp_path):
    """Where a bot is to listen, as this process's environment now says."""
    monkeypatch.setattr(endpoint.system, "has_socket_files", False)
    place = endpoint.Endpoint.new(tmp_path)
    for name, value in place.variables().items():
        monkeypatch.setenv(name, value)
    return place


def serve(calls):
    def hello(request, context):
        calls.append(request)
        return b"hello"

    return listening.listen(ThreadPoolExecutor(1), {"Hello": hello})


def test_on_loopback_a_bot_answers_only_the_referee(on_loopback):
    calls = []
    server = serve(calls)
    port = int(on_loopback.file.read_text())
    with grpc.insecure_channel(f"127.0.0.1:{port}", [("grpc.enable_http_proxy", 0)]) as channel:
        hello = f"/{wire.SERVICE}/Hello"
        for key in (None, "guess", on_loopback.keys.bot):
            with pytest.raises(grpc.RpcError):
                metadata = [(listening.KEY_HEADER, key)] if key else []
                channel.unary_unary(hello)(b"stranger", metadata=metadata)
        # A call whose request never comes must not hold up the bot's one thread.
        release = threading.Event()
        stalled = channel.stream_unary(hello).future(iter(release.wait, True))
        assert stalled.exception(60)
        release.set()
    line = GrpcTransport(on_loopback, is_confined=False)
    assert line.call("Hello", b"referee") == b"hello"
    assert calls == [b"referee"]
    line.close()
    server.stop(0)


def test_on_loopback_the_referee_believes_only_its_bot(on_loopback, monkeypatch):
    monkeypatch.setenv(
        listening.BOT_KEY_VARIABLE, on_loopback.keys.referee
    )  # all that it could hear
    server = serve([])
    line = GrpcTransport(on_loopback, is_confined=False)
    with pytest.raises(CallFailure, match="replied without its key"):
        line.call("Hello", b"")
    line.close()
    server.stop(0)


# Each was also pasted into PowerShell 7, which read it as sh does.
@pytest.mark.parametrize(
    ("path", "typed"),
    [
        ("bots/ada.py:x=-1,y=2", "bots/ada.py:x=-1,y=2"),
        ("my bot.py", "'my bot.py'"),
        ("José's bot.py", '"José\'s bot.py"'),
        ("O'Brien $x.py", "O\"'\"'Brien $x.py'"),
        ("$a'b", "./'$a'\"'\"'b'"),
        ("@a", "'@a'"),
        ("a,", "'a,'"),
        ("-x.py", "./-x.py"),
    ],
)
def test_a_suggested_path_suits_both_sh_and_powershell(path, typed):
    assert quote_path(path) == typed
    read = subprocess.check_output(f"printf %s {typed}", shell=True)
    assert Path(os.fsdecode(read)) == Path(path)
