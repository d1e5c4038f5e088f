"""Bots that were written for an earlier bot.proto."""

from pathlib import Path

from helpers import PATIENT, export, field, nanaref, write_files

# Field 7 of its greeting says that it serves the stream, as it does.
SERVES_THE_STREAM = r"""
import os
from concurrent.futures import ThreadPoolExecutor

import grpc
from nanaref_sdk.v1 import bot_pb2 as pb


def hello(request, context):
    return b"\x08\x01\x38\x01"


def decide(request, context):
    answers = [
        pb.Answer(discard={}) if d.HasField("offered") else pb.Answer(play=d.legal_plays[0])
        for d in pb.DecideRequest.FromString(request).decisions
    ]
    return pb.DecideResponse(answers=answers).SerializeToString()


def calls(requests, context):
    os._exit(1)


unary = grpc.unary_unary_rpc_method_handler
services = {
    "BotService": {"Hello": unary(hello), "Decide": unary(decide)},
    "BotStreamService": {"Calls": grpc.stream_stream_rpc_method_handler(calls)},
}
server = grpc.server(ThreadPoolExecutor(2))
for name, methods in services.items():
    handler = grpc.method_handlers_generic_handler(f"nanaref_sdk.v1.{name}", methods)
    server.add_generic_rpc_handlers([handler])
server.add_insecure_port(os.environ["NANAREF_ADDRESS"])
server.start()
server.wait_for_termination()
"""


def test_a_bot_that_still_serves_the_stream_plays():
    files = {"old/bot.py": SERVES_THE_STREAM, "old/bot.toml": 'run = "python bot.py"'}
    write_files(field("bots", "dice", "greedy"), files)
    nanaref("tournament", "bots", "--matches", 3, *PATIENT)
    matches = export(Path("results/bots"))
    assert len(matches) == 3 and not any(match["faults"] for match in matches)
