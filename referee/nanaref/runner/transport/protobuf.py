"""Questions and answers as the protocol's messages: packed rows, or a plain message for each."""

from array import array
from bisect import bisect
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Any, NamedTuple, TypeVar

import numpy as np
from google.protobuf.message import DecodeError, Message

from nanaref.results.record import FaultKind
from nanaref.runner.transport import encoding
from nanaref.runner.transport.base import CallFailure
from nanaref.runner.transport.messages import Answer, Answers, Ending, NoMove, Questions
from nanaref.text import count
from nanaref_sdk import packed
from nanaref_sdk.actions import encode_action
from nanaref_sdk.rules import Play
from nanaref_sdk.rules.cards import COPIES
from nanaref_sdk.serving import wire
from nanaref_sdk.v1 import bot_pb2 as pb

Reply = TypeVar("Reply", bound=Message)

_MAX_REQUEST_BYTES = 2 << 20  # long matches could pass the 4 MiB that gRPC receives
_BYTES_BESIDE_A_HISTORY = 1000  # about the most that the rest of a decision takes, as JSON
_SEED_BYTES = 4
_NO_ACTION = packed.NO_ACTION.to_bytes(2)


class PackedCall:
    """One call of Decide, for a bot that reads packed rows."""

    def __init__(
        self, questions: Questions, time_slice: float, one_by_one: bool, ended: str
    ) -> None:
        """`one_by_one` is how the bot answers, if not the whole batch in one go."""
        batch, start, stop = questions
        while True:
            plays = batch.plays.joined(start, stop) if one_by_one else b""
            events = batch.events.joined(start, stop)
            rows = Questions(batch, start, stop).rows
            if len(rows) + len(plays) + len(events) <= _MAX_REQUEST_BYTES:
                break
            stop = (start + stop + 1) // 2
        self._asked = stop - start
        self._wants_notes = batch.wants_notes

        # A decision that is asked alone has the call to itself, so that it can be blamed.
        seeds = b""
        if one_by_one and self._asked > 1:
            seeds = batch.placing_seeds[_SEED_BYTES * start : _SEED_BYTES * stop]
        self._offers_placings = bool(seeds)

        decisions = pb.PackedDecisions(
            rows=bytes(rows),
            plays=plays,
            events=events,
            placing_seeds=seeds,
            banks_left=array("I", batch.banks_left[start:stop]).tobytes(),
            ended=ended.encode(),
            move_time_millis=round(batch.move_time * 1000),
        )
        self.request = pb.DecideRequest(
            packed=decisions,
            time_slice_micros=round(time_slice * 1e6),
            wants_notes=batch.wants_notes,
        ).SerializeToString()

    def read(self, encoded: bytes) -> Answers:
        """Raises `CallFailure`."""
        reply = parse(encoded, pb.DecideResponse)
        answers = self._unpack(reply)
        _check_count(answers.answered, self._asked)
        if self._offers_placings and len(reply.placings.actions) == len(answers.actions):
            return answers._replace(placings=self._unpack(reply.placings))
        return answers

    def _unpack(self, reply: pb.DecideResponse) -> Answers:
        sent = reply.actions or _NO_ACTION * len(reply.answers)
        answers = Answers(sent[: len(sent) // 2 * 2], {}, {})
        if _NO_ACTION in answers.actions:
            full_answers = iter(reply.answers)
            is_full_answer = np.frombuffer(answers.actions, "<u2") == packed.NO_ACTION
            for at in np.flatnonzero(is_full_answer).tolist():
                answers.others[at], note = read_answer(next(full_answers, pb.Answer()))
                if note and self._wants_notes:
                    answers.notes[at] = note
        return answers


class PlainDecision(NamedTuple):
    """The parts of one `Decision`: a packed row, its packed legal plays, and its history."""

    row: tuple[Any, ...]
    plays: memoryview
    history: bytes
    bank_left: int | None


class PlainCall:
    """One call of Decide, with a Decision message for each question.

    Each holds a whole history, and a batch has only the new events. So `histories` keeps, by
    token, the one that was last answered. The stdio transport overrides how things are encoded.
    """

    def __init__(
        self, questions: Questions, time_slice: float, histories: dict[bytes, bytes]
    ) -> None:
        batch, start, stop = questions
        self._histories = histories
        self._move_time = batch.move_time
        self._wants_notes = batch.wants_notes
        plays = batch.plays.each(start, stop)
        events = batch.events.each(start, stop)
        rows = packed.ROW.iter_unpack(questions.rows)

        self._asked: list[tuple[bytes, bytes, bytes]] = []
        decisions: list[PlainDecision] = []
        size = 0
        banks: Sequence[int | None] = questions.banks_left or [None] * (stop - start)
        for row, legal, new_events, bank in zip(rows, plays, events, banks, strict=True):
            token, first_event, hand = row[0], row[2], row[-2]
            history = self._extend_history(histories[token] if first_event else b"", new_events)
            size += len(history) * 4 // 3 + _BYTES_BESIDE_A_HISTORY  # JSON has it in base64
            if decisions and size > _MAX_REQUEST_BYTES:
                break
            self._asked.append((token, hand, history))
            decisions.append(PlainDecision(row, legal, history, bank))
        self.request = self._encode_request(decisions, time_slice)

    def read(self, encoded: bytes) -> Answers:
        """Raises `CallFailure`."""
        answers = self._decode_answers(encoded)
        _check_count(len(answers), len(self._asked))
        actions = array("H")
        others, notes = {}, {}
        for (token, hand, history), (answer, note) in zip(self._asked, answers, strict=False):
            self._histories[token] = history
            action = _action_for(answer, hand)
            if action == packed.NO_ACTION:
                others[len(actions)] = answer
            if note and self._wants_notes:
                notes[len(actions)] = note
            actions.append(action)
        return Answers(actions.tobytes(), others, notes)

    def _extend_history(self, history: bytes, events: memoryview) -> bytes:
        return history + encoding.encode_history(events)

    def _encode_request(self, decisions: list[PlainDecision], time_slice: float) -> bytes:
        encoded = [encoding.encode_decision(*parts, self._move_time) for parts in decisions]
        options = pb.DecideRequest(wants_notes=self._wants_notes).SerializeToString()
        return encoding.encode_request(encoded, time_slice) + options

    def _decode_answers(self, encoded: bytes) -> list[tuple[Answer, str]]:
        return list(map(read_answer, parse(encoded, pb.DecideResponse).answers))


def _action_for(answer: Answer, hand: bytes) -> int:
    """The action that says the same, legal or not. A play may leave its value out."""
    if isinstance(answer, Play):
        start, cards, value = answer
        fits = 0 <= start < len(hand) and 0 < cards <= COPIES and value in (0, hand[start])
    elif isinstance(answer, NoMove):
        return packed.NO_ACTION
    else:
        fits = not isinstance(answer, int) or 0 <= answer <= len(hand)
    return encode_action(answer) if fits else packed.NO_ACTION


def _check_count(answered: int, asked: int) -> None:
    if not 0 < answered <= asked:
        reason = f"sent {count(answered, 'answer')} to {count(asked, 'decision')}"
        raise CallFailure(FaultKind.ILLEGAL, reason)


def end_request(endings: Sequence[Ending], time_slice: float) -> pb.EndMatchesRequest:
    """A request with as many of the first endings as fit in one."""
    histories = [_history_of(ending.events) for ending in endings]
    sizes = accumulate(len(history) + _BYTES_BESIDE_A_HISTORY for history in histories)
    fit = max(1, bisect(list(sizes), _MAX_REQUEST_BYTES))
    ends = [
        pb.MatchEnd(match_token=ending.token, history=history, **ending.outcome._asdict())
        for ending, history in zip(endings[:fit], histories, strict=False)
    ]
    return pb.EndMatchesRequest(ends=ends, time_slice_micros=round(time_slice * 1e6))


@lru_cache(maxsize=256)  # every seat of a match is told the same
def _history_of(events: bytes) -> bytes:
    return encoding.encode_history(memoryview(events).cast("H"))


def parse(encoded: bytes, kind: type[Reply]) -> Reply:
    """A bot's reply. Raises `CallFailure`."""
    try:
        return kind.FromString(encoded)
    except DecodeError:
        reason = f"sent a reply that is not a {kind.__name__}"
        raise CallFailure(FaultKind.ILLEGAL, reason, f"It began {encoded[:40]!r}") from None


def read_answer(message: pb.Answer) -> tuple[Answer, str]:
    """The answer in a message, and the bot's note on it."""
    answer: Answer
    if (choice := wire.decode_choice(message)) is not None:
        answer = choice
    elif message.HasField("error"):
        answer = NoMove(FaultKind.ERROR, "raised an exception", detail=message.error)
    elif message.HasField("invalid"):
        answer = NoMove(FaultKind.ILLEGAL, "gave no move", message.invalid, f"It {message.invalid}")
    else:
        answer = NoMove(FaultKind.ILLEGAL, "sent an empty answer")
    return answer, message.note
