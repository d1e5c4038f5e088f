"""Bots at an address. Each server is the test's own, on loopback."""

import json
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest

from helpers import PATIENT, SAMPLES, field, nanaref, practice_question, refused, start, write_bot
from nanaref.entries.snapshot import Snapshot
from nanaref.errors import BadInput
from nanaref.progress import ignore
from nanaref.runner.limits import Limits
from nanaref.runner.process.failure import StartFailure
from nanaref.runner.transport import remote
from nanaref.runner.transport.base import Late
from nanaref.runner.transport.connection import Connection
from nanaref.workbench.naming import find_one_bot
from nanaref_sdk.v1 import bot_pb2 as pb
from nanaref_sdk.v1 import bot_pb2_grpc as rpc
from workbench.commands import suggested

SERVE = [sys.executable, "-m", "nanaref_sdk"]


@pytest.fixture
def listen():
    """Serves a file with the SDK, and gives its address."""
    servers = []

    def serve(file):
        servers.append(start(file, "--listen", "127.0.0.1:0", program=SERVE))
        return re.fullmatch(r"Listening at (\S+)\n", servers[-1].stdout.readline())[1]

    yield serve
    for server in servers:
        server.kill()
        server.communicate()


@pytest.mark.parametrize("address", ["localhost:1", "10.0.0.1:65535", "[::1]:80", "my-box.lan:5"])
def test_an_address_is_named_as_it_was_typed(address):
    bot = find_one_bot(Path(f"grpc://{address}"), ignore)
    assert (bot.address, bot.typed_path) == (address, f"grpc://{address}")


@pytest.mark.parametrize(
    "address", ["box", "box:0", "box:65536", "box:1/x", "a@b:1", "b:1:depth=2"]
)
def test_what_is_not_a_host_and_a_port_is_refused(address):
    with pytest.raises(BadInput, match="Write it like grpc://localhost:50051"):
        find_one_bot(Path(f"grpc://{address}"), ignore)


@pytest.mark.usefixtures("no_processes")
def test_no_file_and_no_tournament_names_an_address():
    address = "grpc://127.0.0.1:1"
    assert "takes no bot at an address" in refused("tournament", address, "sample/")
    field("bots", "lowest", "greedy", "dice")
    Path("bots/roster.csv").write_text(f"id,role\nlowest,\ngreedy,\ndice,\n{address},baseline")
    assert ":1 did not start" in nanaref("tournament", "bots", "--matches", 1).stdout
    write_bot(address.replace("//", "/") + "/bot.py")
    assert not find_one_bot(Path(address), ignore).address


@pytest.mark.slow
def test_a_listening_bot_plays_as_its_file_does_and_is_said_to_be_unconfined(listen):
    address = listen(SAMPLES / "counter.py")
    flags = ("--against", "sample/dice", "--matches", 6, "--seed", 1, "--format", "json", *PATIENT)
    there, again, here = (
        json.loads(nanaref("bench", bot, *flags).stdout)
        for bot in (address, address, "sample/counter")
    )
    assert there["points_per_round"] == again["points_per_round"] == here["points_per_round"]
    assert (there["bot"], there["faults"], there["sandboxed"]) == (address, {}, False)


@pytest.mark.slow
def test_a_lost_connection_is_explained_and_spoils_no_measurement(listen):
    dies = "Mine.asked += 1\nMine.asked < {} or os._exit(1)\nreturn view.legal_plays[0]"
    top = "Bot.asked = 0"
    told = nanaref("match", listen(write_bot("a.py", dies.format(9), top)), *PATIENT).stdout
    assert re.search(r"grpc://\S+ lost its connection", told)
    assert "no gRPC server answers at 127.0.0.1" in refused(*suggested(told), exit_code=1)
    address = listen(write_bot("b.py", dies.format(40_000), top))
    run = nanaref("bench", address, "--matches", 9999, "--format", "json", *PATIENT, exit_code=1)
    assert f"The connection to {address} was lost" in run.stderr
    assert 0 < json.loads(run.stdout)["matches"] < 9999


class LateAtFirst(rpc.BotServiceServicer):
    """It answers each call with a note of its number."""

    calls = 0

    def Hello(self, request, context):
        return pb.HelloResponse(protocol_version=1)

    def Decide(self, request, context):
        self.calls += 1
        while self.calls == 1 and context.is_active():
            time.sleep(0.01)
        return pb.DecideResponse(answers=[pb.Answer(keep=pb.Keep(position=self.calls))])


def test_a_late_answer_is_never_taken_for_the_next_one(monkeypatch):
    monkeypatch.setattr(remote, "_SECONDS_TO_APPEAR", 0)
    server = grpc.server(ThreadPoolExecutor(1))
    rpc.add_BotServiceServicer_to_server(LateAtFirst(), server)
    bot = Snapshot("late", "", address=f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}")
    server.start()
    launcher = type("Launcher", (), {"limits": Limits(move_time=0.3)})
    connection = Connection(bot, launcher, ignore)
    try:
        connection.say_hello()
        with pytest.raises(Late, match="longer than the move time of 300 ms"):
            connection.decide(practice_question(2))
        assert connection.decide(practice_question(2), 20).actions == (571).to_bytes(2, "little")
    finally:
        server.stop(0).wait()
    with pytest.raises(StartFailure, match="no gRPC server answers"):
        Connection(bot, launcher, ignore).say_hello()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["a.py", "--listen", "50051"], "needs a host and a port"),
        (["b.py", "--listen", "127.0.0.1:0"], "there is no file"),
        (["a.py:x=1", "--listen", "127.0.0.1:0"], "has no parameters"),
    ],
)
def test_listen_explains_bad_arguments(arguments, said):
    write_bot("a.py")
    run = subprocess.run([*SERVE, *arguments], capture_output=True, text=True, timeout=60)
    assert run.returncode and said in run.stderr and "Traceback" not in run.stderr
