"""What the match loop asks and hears, in the SDK's own types, and the bytes that stand for it."""

from array import array
from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import accumulate, chain
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nanaref.runner.transport.line import CallFailure
from nanaref.text import count
from nanaref_sdk.actions import encode_action
from nanaref_sdk.arrays import Views
from nanaref_sdk.rules import Choice, Outcome, Play
from nanaref_sdk.rules.cards import COPIES
from nanaref_sdk.serving import packed, wire
from nanaref_sdk.v1 import bot_pb2 as pb

_LARGEST_REQUEST = 2 << 20  # long matches could pass the 4 MiB that gRPC receives
_PACKED_FIELDS = [
    pb.PackedDecisions.DESCRIPTOR.fields_by_name[name].number
    for name in ("rows", "plays", "events", "placing_seeds", "ended")
]
_NO_ACTION = packed.NO_ACTION.to_bytes(2)


class Batch:
    """Decisions for several bots, and the events that are news to their seats."""

    def __init__(
        self,
        views: Views,
        events: NDArray[np.uint16],
        next_seeds: bytes,
        move_time: float,
        wants_notes: bool,
    ) -> None:
        """`next_seeds` has each row's seed after one more event, if bots may place at once."""
        self.views, self.next_seeds, self.move_time = views, next_seeds, move_time
        self.wants_notes = wants_notes
        self.rows = views.rows.view(np.uint8).data
        self.events = _Codes.of(events, views.rows["new_events"])

    @cached_property
    def plays(self) -> "_Codes":
        return _Codes.of(self.views.pack_plays(), self.views.rows["plays"])


class _Codes(NamedTuple):
    """Some for each row, end to end. A bot's part is cut out without numpy, which is slow cold."""

    codes: memoryview
    starts: memoryview

    @classmethod
    def of(cls, codes: NDArray[np.uint16], counts: NDArray[Any]) -> Self:
        starts = np.zeros(len(counts) + 1, np.int64)
        counts.cumsum(out=starts[1:])
        return cls(codes.data, starts.data)

    def part(self, start: int, stop: int) -> bytes:
        return self.codes[self.starts[start] : self.starts[stop]].tobytes()

    def each(self, start: int, stop: int) -> Iterator[memoryview]:
        starts = self.starts[start : stop + 1]
        return map(self.codes.__getitem__, map(slice, starts, starts[1:]))


class Questions(NamedTuple):
    """One bot's part of a batch."""

    batch: Batch
    start: int
    stop: int

    def packed(self, with_plays: bool = True) -> tuple[memoryview, bytes, bytes]:
        """The rows, the plays and the events."""
        batch, start, stop = self
        plays = batch.plays.part(start, stop) if with_plays else b""
        rows = batch.rows[start * packed.ROW.size : stop * packed.ROW.size]
        return rows, plays, batch.events.part(start, stop)


class Ending(NamedTuple):
    """A finished match, to be told to one of its seats."""

    token: str
    outcome: Outcome
    history: bytes
    """From `encoded_history`."""


class NoMove(NamedTuple):
    """An answer that holds no move. `reason` is in the referee's words, and the rest the bot's."""

    kind: Literal["illegal", "error"]
    reason: str
    reply: str = ""
    detail: str = ""


Answer: TypeAlias = Choice | NoMove


class Answers(NamedTuple):
    """To the first of some questions."""

    actions: bytes
    """As on the wire. They may be any number."""
    others: dict[int, Answer]
    """By index, the rare answers that no action stands for."""
    notes: dict[int, str]
    """By index, what the bot said, if that was wanted."""
    placings: "Answers | None" = None
    """For each action, where the cards go that it beats, or 0 if that is still to be asked."""

    @property
    def answered(self) -> int:
        return len(self.actions) // 2

    @property
    def decisions(self) -> int:
        placed = array("H", self.placings.actions if self.placings else b"")
        return self.answered + len(placed) - placed.count(0)


def encoded_history(events: NDArray[np.uint16]) -> bytes:
    return wire.encode_history(events.tolist())


class PackedCall:
    def __init__(
        self, questions: Questions, time_slice: float, one_by_one: bool, ended: str
    ) -> None:
        """`one_by_one` is how the bot answers, if not the whole batch in one go."""
        while sum(map(len, parts := questions.packed(one_by_one))) > _LARGEST_REQUEST:
            questions = questions._replace(stop=(questions.start + questions.stop + 1) // 2)
        batch, start, stop = questions
        self._asked = stop - start
        self._wants_notes = batch.wants_notes
        # A decision that is asked alone has the call to itself, so that it can be blamed.
        self._offers_placings = one_by_one and self._asked > 1 and batch.next_seeds
        seeds = batch.next_seeds[4 * start : 4 * stop] if self._offers_placings else b""
        contents: list[bytes | memoryview] = [*parts, seeds, ended.encode()]
        fields = chain.from_iterable(map(wire.field_parts, _PACKED_FIELDS, contents))
        decisions = wire.field_parts(pb.DecideRequest.PACKED_FIELD_NUMBER, *fields)
        self.request = b"".join(
            [_times(time_slice, batch.move_time, batch.wants_notes), *decisions]
        )

    def read(self, reply: pb.DecideResponse) -> Answers:
        answers = _read_packed(reply, self._wants_notes)
        _check_count(answers.answered, self._asked)
        if self._offers_placings and len(reply.placings.actions) == len(answers.actions):
            return answers._replace(placings=_read_packed(reply.placings, False))
        return answers


@cache
def _times(time_slice: float, move_time: float, wants_notes: bool) -> bytes:
    times = pb.PackedDecisions(move_time_millis=round(move_time * 1000))
    request = pb.DecideRequest(
        packed=times, wants_notes=wants_notes, time_slice_micros=round(time_slice * 1e6)
    )
    return request.SerializeToString()


def _read_packed(reply: pb.DecideResponse, wants_notes: bool) -> Answers:
    sent = reply.actions or _NO_ACTION * len(reply.answers)
    actions = sent[: len(sent) // 2 * 2]
    if _NO_ACTION not in actions:
        return Answers(actions, {}, {})
    spelt_out = iter(reply.answers)
    places = np.flatnonzero(np.frombuffer(actions, "<u2") == packed.NO_ACTION).tolist()
    answers = {at: next(spelt_out, pb.Answer()) for at in places}
    notes = {at: answer.note for at, answer in answers.items() if wants_notes and answer.note}
    return Answers(actions, {at: read_answer(answer) for at, answer in answers.items()}, notes)


class PlainCall:
    """A Decision message for each question.

    Each holds a whole history, which is slow to encode. So `histories` keeps, by token, the one
    that was last answered.
    """

    def __init__(
        self, questions: Questions, time_slice: float, histories: dict[bytes, bytes]
    ) -> None:
        (batch, start, stop), self._histories = questions, histories
        plays, events = batch.plays.each(start, stop), batch.events.each(start, stop)
        rows = packed.ROW.iter_unpack(batch.rows[start * packed.ROW.size : stop * packed.ROW.size])
        asked, decisions = [], []
        for row, legal, news in zip(rows, plays, events, strict=True):
            token, _, first_event = row[:3]
            history = (histories[token] if first_event else b"") + wire.encode_history(news)
            asked.append((token, row[-2], history))
            decisions.append(wire.encode_decision(token, row, legal, history, batch.move_time))
        self._asked = asked[: fitting(map(len, decisions))]
        self.request = wire.encode_request(decisions[: len(self._asked)], time_slice)
        self._wants_notes = batch.wants_notes
        if batch.wants_notes:
            self.request += pb.DecideRequest(wants_notes=True).SerializeToString()

    def read(self, reply: pb.DecideResponse) -> Answers:
        _check_count(len(reply.answers), len(self._asked))
        actions, others = array("H"), {}
        answers = map(read_answer, reply.answers)
        for (token, hand, history), answer in zip(self._asked, answers, strict=False):
            self._histories[token] = history
            if (action := _action_for(answer, hand)) == packed.NO_ACTION:
                others[len(actions)] = answer
            actions.append(action)
        notes = {}
        if self._wants_notes:
            notes = {at: answer.note for at, answer in enumerate(reply.answers) if answer.note}
        return Answers(actions.tobytes(), others, notes)


def _action_for(answer: Answer, hand: bytes) -> int:
    """The action that says the same, legal or not. A play may leave its value out."""
    if isinstance(answer, NoMove):
        return packed.NO_ACTION
    if isinstance(answer, Play):
        start, cards, value = answer
        fits = 0 <= start < len(hand) and 0 < cards <= COPIES and value in (0, hand[start])
    else:
        fits = not isinstance(answer, int) or 0 <= answer <= len(hand)
    return encode_action(answer) if fits else packed.NO_ACTION


def _check_count(answered: int, asked: int) -> None:
    if not 0 < answered <= asked:
        reason = f"sent {count(answered, 'answer')} to {count(asked, 'decision')}"
        raise CallFailure("illegal", reason)


def end_request(endings: Sequence[Ending], time_slice: float) -> tuple[bytes, int]:
    """An encoded request for the first endings, and how many of them fit in it."""
    told = fitting(len(ending.history) + 64 for ending in endings)
    ends = [wire.encode_end(*ending) for ending in endings[:told]]
    request = pb.EndMatchesRequest(ends=ends, time_slice_micros=round(time_slice * 1e6))
    return request.SerializeToString(), told


def fitting(sizes: Iterable[int]) -> int:
    """How many items of these sizes to put in one request."""
    return max(1, bisect(list(accumulate(sizes)), _LARGEST_REQUEST))


def read_answer(answer: pb.Answer) -> Answer:
    if (choice := wire.decode_choice(answer)) is not None:
        return choice
    if answer.HasField("error"):
        return NoMove("error", "raised an exception", detail=answer.error)
    if answer.HasField("invalid"):
        return NoMove("illegal", "gave no move", answer.invalid, f"It {answer.invalid}")
    return NoMove("illegal", "sent an empty answer")
