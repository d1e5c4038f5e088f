"""Serving a Bot class to the referee."""

import contextlib
import gc
import os
import struct
import sys
import time
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import zip_longest
from queue import SimpleQueue
from typing import Any, NoReturn

import grpc

from nanaref_sdk.actions import legal_action
from nanaref_sdk.bot import Bot, plays_batches
from nanaref_sdk.rules import Choice, Play, View
from nanaref_sdk.serving import packed, wire
from nanaref_sdk.serving.loading import format_failure
from nanaref_sdk.serving.seat import NotAMove, Seat, decide_batch
from nanaref_sdk.serving.variants import parameters
from nanaref_sdk.v1 import bot_pb2 as pb

# Tracebacks add up: reply early, well under the protocol's 1 MiB.
_MOST_FAILURES_PER_REPLY = 16


class _Answers:
    def __init__(self) -> None:
        self.actions = array("H")
        self.others: list[bytes] = []
        """Encoded, for each of the actions that is `NO_ACTION`."""

    def spelt_out(self) -> bytes:
        return b"".join(self.others)

    def message(self) -> pb.DecideResponse:
        reply = pb.DecideResponse.FromString(self.spelt_out())
        reply.actions = self.actions.tobytes()
        return reply


class _Service:
    def __init__(self, bot_class: type[Bot]) -> None:
        self._bot_class, self._plays_batches = bot_class, plays_batches(bot_class)
        self._seats: dict[bytes, Seat] = {}
        self._histories: dict[bytes, bytes] = {}

    def hello(self, encoded: bytes, context: object) -> bytes:
        return pb.HelloResponse(
            protocol_version=wire.PROTOCOL_VERSION,
            packed_version=min(packed.VERSION, pb.HelloRequest.FromString(encoded).packed_version),
            answers_whole_batches=self._plays_batches,
            parameters={
                name: repr(value)
                for name, value in parameters(self._bot_class).items()
                if type(value) in (int, float) and -1e18 < value < 1e18  # type: ignore[operator]
            },
            ignores_ends=all(
                getattr(self._bot_class, hook) is getattr(Bot, hook)
                for hook in ("on_event", "on_match_end")
            ),
        ).SerializeToString()

    def decide(self, encoded: bytes, context: object) -> bytes:
        started = time.perf_counter()
        request = pb.DecideRequest.FromString(encoded)
        slice_end = started + request.time_slice_micros / 1e6
        if request.decisions:
            asked = (
                (d.match_token.encode(), wire.decode_view(d), d.seed) for d in request.decisions
            )
            return self._answer(asked, (), slice_end, lambda view, choice: None)[0].spelt_out()

        batch = request.packed
        for (token,) in struct.iter_unpack("16s", batch.ended):
            self._seats.pop(token, None)
            self._histories.pop(token, None)
        rows, move_time = batch.rows, batch.move_time_millis / 1000
        if actions := self._all_at_once(rows):
            return pb.DecideResponse(actions=actions).SerializeToString()
        # For a bot that plays batches, this finds which decision it fails on.
        histories = defaultdict(bytes) if self._plays_batches else self._histories
        views = packed.read_rows(rows, batch.plays, batch.events, move_time, histories)
        seeds = memoryview(batch.placing_seeds).cast("I")
        firsts, placings = self._answer(views, seeds, slice_end, legal_action)
        reply = firsts.message()
        if seeds:
            reply.placings.CopyFrom(placings.message())
        return reply.SerializeToString()

    def _all_at_once(self, rows: bytes) -> bytes:
        if self._plays_batches and len(rows) > packed.ROW.size:
            with contextlib.suppress(BaseException):
                return decide_batch(self._bot_class, rows).tobytes()
        return b""

    def _answer(
        self,
        asked: Iterable[tuple[bytes, View, int]],
        placing_seeds: Sequence[int],
        slice_end: float,
        as_action: Callable[[View, Choice], int | None],
    ) -> tuple[_Answers, _Answers]:
        """To the decisions, and to the placings that follow from them."""
        firsts, placings, failures = _Answers(), _Answers(), 0
        seats, now = self._seats, time.perf_counter

        def ask(token: bytes, view: View, seed: int, answers: _Answers) -> Choice | None:
            """Returns the choice, if it is legal."""
            nonlocal failures
            try:
                if (seat := seats.get(token)) is None:
                    seat = seats[token] = Seat(self._bot_class)
                if (action := as_action(view, choice := seat.decide(view, seed))) is not None:
                    answers.actions.append(action)
                    return choice
                answers.others.append(wire.encode_choice(choice))
            except BaseException as error:  # sys.exit() too: it must cost only this match
                answers.others.append(wire.encode_answer(_failure_answer(error)))
                failures += 1
            answers.actions.append(packed.NO_ACTION)
            return None

        for (token, view, seed), placing_seed in zip_longest(asked, placing_seeds):
            choice = ask(token, view, seed, firsts)
            if (
                type(choice) is Play
                and view.table
                and choice.count < len(view.hand)
                and placing_seed is not None
                and now() < slice_end
            ):
                ask(token, packed.after_beating(view, choice), placing_seed, placings)
            else:
                placings.actions.append(0)
            if now() >= slice_end or failures >= _MOST_FAILURES_PER_REPLY:
                break
        if self._plays_batches:
            seats.clear()
        return firsts, placings

    def end_matches(self, encoded: bytes, context: object) -> bytes:
        request = pb.EndMatchesRequest.FromString(encoded)
        slice_end = time.perf_counter() + request.time_slice_micros / 1e6
        reply = pb.EndMatchesResponse(unread=len(request.ends))
        for end in request.ends:
            reply.unread -= 1
            self._histories.pop(token := end.match_token.encode(), None)
            if seat := self._seats.pop(token, None):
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
    routes = [grpc.method_handlers_generic_handler(wire.SERVICE, handlers)]
    server = grpc.server(thread, routes, options=wire.TRANSPORT_OPTIONS)
    server.add_insecure_port(address)
    # Otherwise a full collection walks every imported library on some move's clock.
    gc.freeze()
    server.start()
    thread.run()
