"""Serving a Bot class to the referee."""

import contextlib
import gc
import struct
import time
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import zip_longest
from queue import SimpleQueue
from typing import Any, NoReturn

from nanaref_sdk import packed, turn
from nanaref_sdk.actions import legal_action
from nanaref_sdk.bot import Bot, plays_batches
from nanaref_sdk.rules import Choice, Play, View
from nanaref_sdk.serving import wire
from nanaref_sdk.serving.collector import InstanceCollector
from nanaref_sdk.serving.listening import Method, for_each_connection, listen, listen_at
from nanaref_sdk.serving.loading import report_failure
from nanaref_sdk.serving.seat import NotAMove, Seat, decide_batch
from nanaref_sdk.serving.variants import parameters
from nanaref_sdk.v1 import bot_pb2 as pb

# Tracebacks and notes add up: reply early, well under the protocol's 1 MiB.
_MAX_SPELT_OUT_BYTES = 256 << 10
_LARGEST_PARAMETER = 1e18
_NOT_PLACED = 0


class _Answers:
    """The answers of one reply, or its early placings."""

    def __init__(self) -> None:
        self.actions = array("H")
        self.spelt_out: list[pb.Answer] = []
        """One for each of the actions that is `NO_ACTION`."""

    def spell_out(self, answer: pb.Answer, notes: turn.NoteBuffer | None) -> int:
        """Add an answer that no action stands for, or that has a note. Returns its size."""
        if notes:
            answer.note = notes.note
        self.actions.append(packed.NO_ACTION)
        self.spelt_out.append(answer)
        return answer.ByteSize()

    def message(self) -> pb.DecideResponse:
        return pb.DecideResponse(actions=self.actions.tobytes(), answers=self.spelt_out)


class _Service:
    """The three calls of bot.proto. Each takes an encoded request and gives an encoded reply."""

    def __init__(self, bot_class: type[Bot], remarks: Sequence[str] = ()) -> None:
        self._bot_class = bot_class
        self._remarks = remarks
        self._plays_batches = plays_batches(bot_class)
        self._seats: dict[bytes, Seat] = {}
        self._histories: dict[bytes, bytes] = {}
        self._move_time = 0.0
        self._wants_notes = False
        self._talks_in_batches = False
        self._collector = InstanceCollector()

    def methods(self) -> dict[str, Method]:
        return {"Hello": self.hello, "Decide": self.decide, "EndMatches": self.end_matches}

    def hello(self, encoded: bytes, context: object) -> bytes:
        numbers = {
            name: repr(value)
            for name, value in parameters(self._bot_class).items()
            if _can_be_tuned(value)
        }
        ignores_ends = (
            self._bot_class.on_event is Bot.on_event
            and self._bot_class.on_match_end is Bot.on_match_end
        )
        return pb.HelloResponse(
            protocol_version=wire.PROTOCOL_VERSION,
            packed_version=packed.VERSION,
            answers_whole_batches=self._plays_batches,
            parameters=numbers,
            ignores_ends=ignores_ends,
            class_name=self._bot_class.__name__,
            remarks=self._remarks,
        ).SerializeToString()

    def decide(self, encoded: bytes, context: object) -> bytes:
        started = time.perf_counter()
        request = pb.DecideRequest.FromString(encoded)
        slice_end = started + request.time_slice_micros / 1e6
        batch = request.packed
        self._move_time = batch.move_time_millis / 1000
        self._wants_notes = request.wants_notes
        for (token,) in struct.iter_unpack("16s", batch.ended):
            self._forget(token)
        self._collector.collect(self._move_time)

        rows, banks = batch.rows, memoryview(batch.banks_left).cast("I")
        turn.current.bank = min(banks, default=0) / 1000
        if self._plays_batches and (actions := self._all_at_once(rows, started)):
            return pb.DecideResponse(actions=actions).SerializeToString()
        # A bot that plays batches has no history, and comes here to find which row it fails on.
        histories = defaultdict(bytes) if self._plays_batches else self._histories
        asked = packed.read_rows(rows, batch.plays, batch.events, self._move_time, histories)
        placing_seeds = memoryview(batch.placing_seeds).cast("I")
        return self._one_by_one(asked, placing_seeds, banks, started, slice_end).SerializeToString()

    def end_matches(self, encoded: bytes, context: object) -> bytes:
        now = time.perf_counter()
        request = pb.EndMatchesRequest.FromString(encoded)
        slice_end = now + request.time_slice_micros / 1e6
        reply = pb.EndMatchesResponse(unread=len(request.ends))
        turn.current.notes, turn.current.bank = None, 0.0
        for end in request.ends:
            reply.unread -= 1
            token = end.match_token.encode()
            turn.current.deadline = now + self._move_time
            try:
                if token in self._seats:
                    self._seats[token].finish(wire.decode_outcome(end), wire.History(end.history))
            except BaseException as error:
                reply.error = reply.error or report_failure(error)
            self._forget(token)
            now = time.perf_counter()
            if now >= slice_end:
                break
        return reply.SerializeToString()

    def _all_at_once(self, rows: bytes, started: float) -> bytes | None:
        """Ask `play_batch`. None means that the rows must be asked singly.

        That is how to learn which row a failure or a note belongs to.
        """
        if len(rows) == packed.ROW.size or (self._wants_notes and self._talks_in_batches):
            return None
        notes = turn.current.notes = turn.NoteBuffer() if self._wants_notes else None
        turn.current.deadline = started + self._move_time
        with contextlib.suppress(BaseException):
            actions = decide_batch(self._bot_class, rows).tobytes()
            if not (notes and notes.note):
                return actions
            self._talks_in_batches = True
        return None

    def _one_by_one(
        self,
        asked: Iterable[tuple[bytes, View, int]],
        placing_seeds: Sequence[int],
        banks: Sequence[int],
        started: float,
        slice_end: float,
    ) -> pb.DecideResponse:
        """Answer decisions, and the placings that follow from them, until the slice ends."""
        firsts, placings = _Answers(), _Answers()
        seats, current, clock = self._seats, turn.current, time.perf_counter
        move_time, wants_notes = self._move_time, self._wants_notes
        current.notes = None
        now = started
        spelt_out_bytes = 0

        def ask(token: bytes, view: View, seed: int, answers: _Answers) -> Choice | None:
            """Add one decision to `answers`. Returns the choice, if it is legal."""
            nonlocal now, spelt_out_bytes
            # It starts within the slice, and a call may last a slice longer than the move time.
            current.deadline = now + move_time
            if wants_notes:
                current.notes = turn.NoteBuffer()
            try:
                seat = seats.get(token)
                if seat is None:
                    seat = seats[token] = Seat(self._bot_class)
                choice = seat.decide(view, seed)
            except BaseException as error:  # sys.exit() too: it must cost only this match
                spelt_out_bytes += answers.spell_out(_failure_answer(error), current.notes)
                now = clock()
                return None
            now = clock()
            action = legal_action(view, choice)
            if action is not None and not (current.notes and current.notes.note):
                answers.actions.append(action)
                return choice
            spelt_out_bytes += answers.spell_out(wire.answer_of(choice), current.notes)
            return None if action is None else choice

        for (token, view, seed), placing_seed, bank in zip_longest(asked, placing_seeds, banks):
            if bank is not None:
                current.bank = bank / 1000
            choice = ask(token, view, seed, firsts)
            if (
                type(choice) is Play
                and view.table
                and choice.count < len(view.hand)
                and placing_seed is not None
                and now < slice_end
            ):
                ask(token, packed.after_beating(view, choice), placing_seed, placings)
            else:
                placings.actions.append(_NOT_PLACED)
            if now >= slice_end or spelt_out_bytes > _MAX_SPELT_OUT_BYTES:
                break
        if self._plays_batches:
            seats.clear()
        reply = firsts.message()
        if placing_seeds:
            reply.placings.CopyFrom(placings.message())
        return reply

    def _forget(self, token: bytes) -> None:
        """Drop all that is held for a match."""
        self._histories.pop(token, None)
        if token in self._seats:
            self._collector.watch(self._seats.pop(token).bot)


def _can_be_tuned(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < _LARGEST_PARAMETER


def _failure_answer(error: BaseException) -> pb.Answer:
    if isinstance(error, NotAMove):
        return pb.Answer(invalid=str(error).encode(errors="backslashreplace").decode())
    return pb.Answer(error=report_failure(error))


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


def serve(bot_class: type[Bot], remarks: Sequence[str] = (), address: str = "") -> NoReturn:
    """Answer for ever: the referee that started this process, or else anyone at `address`."""
    turn.current.is_running = True

    def new_service() -> dict[str, Method]:
        return _Service(bot_class, remarks).methods()

    thread = _CallingThread()
    # Otherwise a full collection walks every imported library on some move's clock.
    gc.freeze()
    if address:  # a server stops if nothing refers to it
        _server = listen_at(address, thread, for_each_connection(new_service))
    else:
        _server = listen(thread, new_service())
    thread.run()
