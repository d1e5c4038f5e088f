"""Folders of bots to time. They are made in the working directory."""

import itertools
import shutil
import subprocess
from pathlib import Path

from nanaref_sdk.serving.loading import samples_folder

SEATS = 4
QUICK = ("greedy", "collector", "lowest")
THOUGHT = 0.020
THINKER = f"""
import time
from nanaref_sdk import DISCARD, Bot

class Thinker(Bot):
    def play(self, view):
        self.think()
        return view.legal_plays[0]

    def place(self, view, cards):
        self.think()
        return DISCARD

    def think(self):
        until = time.process_time() + {THOUGHT}
        while time.process_time() < until:
            pass
"""
MODEL = """
import time
from nanaref_sdk import Bot

print("starting")
WEIGHTS = b"w" * ({megabytes} << 20)
until = time.process_time() + {seconds}
while time.process_time() < until:
    pass

class WithAModel(Bot):
    def play(self, view):
        until = time.process_time() + {thought}
        while {thought} and time.process_time() < until:
            pass
        return view.legal_plays[WEIGHTS[{number}] % len(view.legal_plays) * self.rng.randrange(2)]
"""
HANGER = """
from nanaref_sdk import Bot

class Hanger(Bot):
    def play(self, view):
        hangs = self.seats == 3 and self.rng.random() < {chance}  # practice has 4 seats
        while hangs:
            pass
        return view.legal_plays[0]
"""
LISTENER = """
from nanaref_sdk import Bot

class Listener(Bot):
    def play(self, view):
        return view.legal_plays[0]

    def on_match_end(self, outcome):
        pass
"""
PLAIN_GRPC = """
import os
from concurrent.futures import ThreadPoolExecutor

import grpc
from nanaref_sdk.v1 import bot_pb2 as pb, bot_pb2_grpc as rpc

class Service(rpc.BotServiceServicer):
    def Hello(self, request, context):
        return pb.HelloResponse(protocol_version=1)

    def Decide(self, request, context):
        return pb.DecideResponse(answers=[
            pb.Answer(discard={}) if d.HasField("offered") else pb.Answer(play=d.legal_plays[0])
            for d in request.decisions
        ])

    def EndMatches(self, request, context):
        return pb.EndMatchesResponse()

server = grpc.server(ThreadPoolExecutor(1))
rpc.add_BotServiceServicer_to_server(Service(), server)
server.add_insecure_port(os.environ["NANAREF_ADDRESS"])
server.start()
server.wait_for_termination()
"""
_numbers = itertools.count()


def new_folder(stem):
    return Path(f"{stem}{next(_numbers)}")


def field(quick=0, thinkers=0, arrays=0, listeners=0):
    folder = new_folder("bots")
    folder.mkdir()
    for number, name in zip(range(quick), itertools.cycle(QUICK)):
        shutil.copy(samples_folder() / f"{name}.py", folder / f"{name}{number}.py")
    for number in range(thinkers):
        (folder / f"thinker{number}.py").write_text(THINKER, "utf-8")
    for number in range(listeners):
        (folder / f"listener{number}.py").write_text(LISTENER, "utf-8")
    for number in range(arrays):
        shutil.copy(samples_folder() / "extras/vector.py", folder / f"vector{number}.py")
    return folder


def add_models(folder, count, megabytes=500, seconds=1.5, thought=0):
    """Add bots that hold so much, and compute for so long as they start. Each start is logged."""
    for number in range(count):
        source = MODEL.format(number=number, megabytes=megabytes, seconds=seconds, thought=thought)
        (folder / f"model{megabytes}_{number}.py").write_text(source, "utf-8")
    return folder


def plain_grpc_bots():
    """Four bots that read plain Decision messages, as one in another language would."""
    folder = new_folder("bots")
    for number in range(SEATS):
        home = folder / f"plain{number}"
        home.mkdir(parents=True)
        (home / "bot.py").write_text(PLAIN_GRPC, "utf-8")
        (home / "bot.toml").write_text('run = "python bot.py"', "utf-8")
    return folder


def with_a_hanger(chance):
    """Five quick bots, and one that has this chance to hang on each play at three seats."""
    folder = field(quick=5)
    (folder / "hanger.py").write_text(HANGER.format(chance=chance), "utf-8")
    return folder


def starters(program, language):
    """Four copies of the starter that `program` itself writes."""
    folder = new_folder("bots")
    for number in range(SEATS):
        command = [*program, "new", folder / f"starter{number}", "--lang", language]
        subprocess.run(command, check=True, capture_output=True)
    return folder
