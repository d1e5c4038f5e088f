"""What the match loop asks and hears, in the SDK's own types, and the bytes that stand for it."""

from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nanaref.text import count
from nanaref.transport.line import CallFailure
from nanaref_sdk import packed, wire
from nanaref_sdk.actions import ACTIONS, legal_action
from nanaref_sdk.rules import Choice, Outcome, Play, View
from nanaref_sdk.v1 import bot_pb2 as pb

_LARGEST_REQUEST = 2 << 20  # long matches could pass the 4 MiB that gRPC receives


@dataclass(frozen=True)
class Questions:
    """Decisions, as `arrays.Views` holds them, and the events that are news to their seats."""

    rows: NDArray[Any]
    events: NDArray[np.uint16]
    starts: NDArray[np.int64]
    """Where each row's events start, and then where the last row's end."""
    move_time: float

    def __len__(self) -> int:
        return len(self.rows)

    def part(self, start: int, stop: int) -> "Questions":
        starts = self.starts[start : stop + 1]
        return Questions(self.rows[start:stop], self.events, starts, self.move_time)

    def views(self) -> Iterator[tuple[bytes, View, int]]:
        """With each one's token and seed. Every event must be news."""
        return packed.read_rows(self.rows.tobytes(), self.news(), self.move_time, {})

    def news(self) -> bytes:
        return self.events[self.starts[0] : self.starts[-1]].tobytes()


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

    actions: NDArray[np.int64]
    others: dict[int, Answer]
    """By index, the rare answers that no action stands for. `actions` has an illegal one there."""


def encoded_history(events: NDArray[np.uint16]) -> bytes:
    return wire.encode_history(packed.LazyHistory(events.tobytes()))


class PackedCall:
    def __init__(self, questions: Questions, time_slice: float) -> None:
        room = (_LARGEST_REQUEST - questions.rows.nbytes) // 2
        if questions.starts[-1] - questions.starts[0] > room:
            fit = int(np.searchsorted(questions.starts[1:], questions.starts[0] + room))
            questions = questions.part(0, max(1, fit))
        self._asked = len(questions)
        decisions = pb.PackedDecisions(
            rows=questions.rows.tobytes(),
            events=questions.news(),
            move_time_millis=round(questions.move_time * 1000),
        )
        request = pb.DecideRequest(packed=decisions, time_slice_micros=round(time_slice * 1e6))
        self.request = request.SerializeToString()

    def read(self, reply: pb.DecideResponse) -> Answers:
        sent = reply.actions
        _check_count(len(sent) // 2, self._asked)
        actions = np.frombuffer(sent, "<u2", len(sent) // 2).astype(np.int64)
        if actions.max() < ACTIONS:
            return Answers(actions, {})
        spelt_out, others = iter(reply.answers), dict[int, Answer]()
        for at in np.flatnonzero(actions >= ACTIONS).tolist():
            if actions[at] == packed.NO_ACTION:
                others[at] = read_answer(next(spelt_out, pb.Answer()))
            else:
                others[at] = NoMove("illegal", "sent a number that is no action", str(actions[at]))
        return Answers(actions, others)


class PlainCall:
    """A Decision message for each question."""

    def __init__(self, questions: Questions, time_slice: float) -> None:
        asked = list(questions.views())
        decisions = [
            wire.encode_decision(token.decode(), view, seed) for token, view, seed in asked
        ]
        self._views = [view for _, view, _ in asked[: fitting(map(len, decisions))]]
        self.request = wire.encode_request(decisions[: len(self._views)], time_slice)

    def read(self, reply: pb.DecideResponse) -> Answers:
        _check_count(len(reply.answers), len(self._views))
        actions, others = list[int](), {}
        for view, answer in zip(self._views, map(read_answer, reply.answers), strict=False):
            action = (
                None if isinstance(answer, NoMove) else legal_action(view, _valued(answer, view))
            )
            if action is None:
                others[len(actions)] = answer
            actions.append(packed.NO_ACTION if action is None else action)
        return Answers(np.array(actions), others)


def _valued(choice: Choice, view: View) -> Choice:
    """A play may leave its value out."""
    if isinstance(choice, Play) and not choice.value and 0 <= choice.start < len(view.hand):
        return choice._replace(value=view.hand[choice.start])
    return choice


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
