"""What the match loop asks and hears, in the SDK's own types, and the bytes that stand for it."""

from bisect import bisect
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Literal, NamedTuple, TypeAlias

from nanaref_sdk import wire
from nanaref_sdk.rules import Choice, Game, Play, View
from nanaref_sdk.v1 import bot_pb2 as pb

_LARGEST_REQUEST = 2 << 20  # long matches could pass the 4 MiB that gRPC receives


class Briefing:
    """What a match may tell its seats. `tokens` names the match to each of them."""

    def __init__(self, game: Game, tokens: Sequence[str], move_time: float) -> None:
        self._encoder = wire.MatchEncoder(game, tokens, move_time)


class Question(NamedTuple):
    """The decision of the seat on turn."""

    briefing: Briefing
    legal_plays: Sequence[Play]
    seed: int

    def view(self) -> View:
        """Exactly as a bot receives it."""
        sent = self.briefing._encoder.decision(self.legal_plays, self.seed)
        return wire.decode_view(pb.Decision.FromString(sent))


class Ending(NamedTuple):
    """A finished match, to be told to one of its seats."""

    briefing: Briefing
    seat: int


class NoMove(NamedTuple):
    """An answer that holds no move. `reason` is in the referee's words, and the rest the bot's."""

    kind: Literal["illegal", "error"]
    reason: str
    reply: str = ""
    detail: str = ""


Answer: TypeAlias = Choice | NoMove


def decide_request(questions: Sequence[Question], time_slice: float) -> tuple[bytes, int]:
    """An encoded request for the first questions, and how many of them fit in it."""
    decisions = [briefing._encoder.decision(plays, seed) for briefing, plays, seed in questions]
    asked = fitting(map(len, decisions))
    return wire.encode_request(decisions[:asked], time_slice), asked


def end_request(endings: Sequence[Ending], time_slice: float) -> tuple[bytes, int]:
    """Like `decide_request`."""
    ends = [briefing._encoder.end(seat) for briefing, seat in endings]
    told = fitting(end.ByteSize() for end in ends)
    request = pb.EndMatchesRequest(ends=ends[:told], time_slice_micros=round(time_slice * 1e6))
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
