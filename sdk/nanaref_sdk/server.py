"""Serving a Bot class to the referee."""

import gc
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue
from typing import Any, NoReturn

import grpc

from nanaref_sdk import wire
from nanaref_sdk.bot import Bot
from nanaref_sdk.loading import format_failure
from nanaref_sdk.seat import NotAMove, Seat
from nanaref_sdk.v1 import bot_pb2 as pb

# Tracebacks add up: reply early, well under the protocol's 1 MiB.
_MOST_FAILURES_PER_REPLY = 16


class _Service:
    def __init__(self, bot_class: type[Bot]) -> None:
        self._bot_class = bot_class
        self._seats: dict[str, Seat] = {}

    def hello(self, request: bytes, context: object) -> bytes:
        return pb.HelloResponse(protocol_version=wire.PROTOCOL_VERSION).SerializeToString()

    def decide(self, encoded: bytes, context: object) -> bytes:
        started = time.perf_counter()
        request = pb.DecideRequest.FromString(encoded)
        slice_end = started + request.time_slice_micros / 1e6
        answers = []
        failures = 0
        for decision in request.decisions:
            token = decision.match_token
            try:
                seat = self._seats.get(token)
                if seat is None:
                    seat = self._seats[token] = Seat(self._bot_class)
                choice = seat.decide(wire.decode_view(decision), decision.seed)
                answers.append(wire.encode_choice(choice))
            except BaseException as error:  # sys.exit() too: it must cost only this match
                answers.append(wire.encode_answer(_failure_answer(error)))
                failures += 1
            if time.perf_counter() >= slice_end or failures == _MOST_FAILURES_PER_REPLY:
                break
        return b"".join(answers)

    def end_matches(self, encoded: bytes, context: object) -> bytes:
        request = pb.EndMatchesRequest.FromString(encoded)
        slice_end = time.perf_counter() + request.time_slice_micros / 1e6
        reply = pb.EndMatchesResponse(unread=len(request.ends))
        for end in request.ends:
            reply.unread -= 1
            if seat := self._seats.pop(end.match_token, None):
                try:
                    seat.finish(wire.decode_outcome(end), wire.History(end.history))
                except BaseException as error:
                    reply.error = reply.error or format_failure(error)
            if time.perf_counter() >= slice_end:
                break
        return reply.SerializeToString()


def _failure_answer(error: BaseException) -> pb.Answer:
    if isinstance(error, NotAMove):
        return pb.Answer(invalid=str(error).encode(errors="backslashreplace").decode())
    return pb.Answer(error=format_failure(error))


class _CallingThread(ThreadPoolExecutor):
    """Runs handlers on the thread that imported the bot, as signals and many libraries need."""

    def __init__(self) -> None:
        super().__init__(max_workers=1)
        self._calls: SimpleQueue[Callable[[], None]] = SimpleQueue()

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        self._calls.put(lambda: future.set_result(fn(*args, **kwargs)))
        return future

    def run(self) -> NoReturn:
        while True:
            self._calls.get()()


def serve(bot_class: type[Bot]) -> NoReturn:
    """Answer the referee for ever. Only a Python bot that is run by a `bot.toml` calls this."""
    address = os.environ.get(wire.ADDRESS_VARIABLE)
    if not address:
        sys.exit("A bot is started by the referee. Try: nanaref check PATH")
    service = _Service(bot_class)
    methods = {"Hello": service.hello, "Decide": service.decide, "EndMatches": service.end_matches}
    handlers: dict[str, grpc.RpcMethodHandler[bytes, bytes]] = {
        name: grpc.unary_unary_rpc_method_handler(method) for name, method in methods.items()
    }
    thread = _CallingThread()
    routes = grpc.method_handlers_generic_handler(wire.SERVICE, handlers)
    server = grpc.server(thread, [routes], options=wire.TRANSPORT_OPTIONS)
    server.add_insecure_port(address)
    # Otherwise a full collection walks every imported library on some move's clock.
    gc.freeze()
    server.start()
    thread.run()
