"""What both ends of the protocol share, and its messages as the rules' types."""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import Final

from nanaref_sdk import packed
from nanaref_sdk.rules import (
    DISCARD,
    PASS,
    Cards,
    Choice,
    Event,
    EventKind,
    Outcome,
    Play,
)
from nanaref_sdk.v1 import bot_pb2 as pb

PROTOCOL_VERSION: Final = 1
SERVICE: Final = pb.DESCRIPTOR.services_by_name["BotService"].full_name
ADDRESS_VARIABLE: Final = "NANAREF_ADDRESS"
# gRPC sizes its window by pinging, and drops a connection whose other end is suspended mid-ping.
TRANSPORT_OPTIONS: Final = (("grpc.http2.bdp_probe", 0), ("grpc.http2.lookahead_bytes", 4 << 20))

_EVENT_KINDS = {pb.EventKind.Value(f"EVENT_KIND_{kind.name}"): kind for kind in EventKind}


@cache
def _cards(count: int, value: int) -> Cards | None:
    return Cards(count, value) if count else None


def _decode_event(message: pb.Event) -> Event:
    cards = message.cards
    return Event(_EVENT_KINDS[message.kind], message.seat, _cards(cards.count, cards.value))


class History(packed.LazyHistory):
    """The events of an encoded History message."""

    _decode = staticmethod(_decode_event)  # type: ignore[assignment]

    @cached_property
    def items(self) -> Sequence[pb.Event]:
        return pb.History.FromString(self._encoded).events


def decode_outcome(end: pb.MatchEnd) -> Outcome:
    return Outcome(end.seat, tuple(end.points), tuple(end.penguins), tuple(end.winners))


def answer_of(choice: Choice) -> pb.Answer:
    """The message for a move, legal or not."""
    answer = pb.Answer()
    if choice is DISCARD:
        answer.discard.SetInParent()
    elif choice is PASS:
        getattr(answer, "pass").SetInParent()
    elif isinstance(choice, Play):
        answer.play.CopyFrom(pb.Play(**choice._asdict()))
    else:
        answer.keep.position = choice
    return answer


def decode_choice(answer: pb.Answer) -> Choice | None:
    """The move in an answer, or None if it holds none."""
    kind = answer.WhichOneof("choice")
    if kind == "play":
        play = answer.play
        return Play(play.start, play.count, play.value)
    if kind == "discard":
        return DISCARD
    if kind == "keep":
        return answer.keep.position
    return PASS if kind == "pass" else None
