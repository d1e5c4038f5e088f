"""Rules types to protocol messages and back, for both ends of the wire.

Protobuf merges concatenated messages, so a message can be sent as its fields' encodings joined
together. Most of those recur and are cached, which is much quicker than building each message.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property, lru_cache
from typing import Any, Final, overload

from nanaref_sdk.rules import (
    DISCARD,
    PASS,
    Cards,
    Choice,
    Event,
    EventKind,
    Game,
    Mode,
    Outcome,
    Play,
    View,
    legal_plays,
)
from nanaref_sdk.v1 import bot_pb2 as pb

PROTOCOL_VERSION: Final = 1
SERVICE: Final = pb.DESCRIPTOR.services_by_name["BotService"].full_name
ADDRESS_VARIABLE: Final = "NANAREF_ADDRESS"
# gRPC sizes its window by pinging, and drops a connection whose other end is suspended mid-ping.
TRANSPORT_OPTIONS: Final = (("grpc.http2.bdp_probe", 0), ("grpc.http2.lookahead_bytes", 4 << 20))

_MODES = {pb.MODE_ADVANCED: Mode.ADVANCED, pb.MODE_BASIC: Mode.BASIC}
_EVENT_KINDS = {pb.EventKind.Value(f"EVENT_KIND_{kind.name}"): kind for kind in EventKind}
_FIXED32, _LENGTH_DELIMITED = 5, 2


@lru_cache(maxsize=1 << 15)
def _header(field: int, length: int) -> bytes:
    """What goes before the `length` bytes of a field numbered under 16."""
    header = bytearray([field << 3 | _LENGTH_DELIMITED])
    while length > 0x7F:
        header.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes(header + bytes([length]))


# A packed list of numbers under 128 is its header and then one byte for each number.
_HAND, _HAND_SIZES, _DISCARDS = (
    [_header(field, length) for length in range(64)]
    for field in (
        pb.Decision.HAND_FIELD_NUMBER,
        pb.Decision.HAND_SIZES_FIELD_NUMBER,
        pb.Decision.DISCARDS_FIELD_NUMBER,
    )
)
_PILE_SIZE = [pb.Decision(pile_size=size).SerializeToString() for size in range(64)]
_SEED = bytes([pb.Decision.SEED_FIELD_NUMBER << 3 | _FIXED32])
_HISTORY = pb.Decision.HISTORY_FIELD_NUMBER
_DECISIONS = pb.DecideRequest.DECISIONS_FIELD_NUMBER


class MatchEncoder:
    """Encodes what one match tells its seats. `tokens` has each seat's match token."""

    def __init__(self, game: Game, tokens: Sequence[str], move_time: float) -> None:
        self._game = game
        self._tokens = tokens
        self._history = b""
        self._events_encoded = 0
        self._seat_fields = [
            pb.Decision(
                match_token=token,
                seat=seat,
                mode=pb.Mode.Value(f"MODE_{game.rules.mode.name}"),
                highest_wins=game.rules.highest_wins,
                move_time_millis=round(move_time * 1000),
            ).SerializeToString()
            for seat, token in enumerate(tokens)
        ]

    def decision(self, plays: Sequence[Play], seed: int) -> bytes:
        """An encoded Decision for the seat on turn, whose legal plays are `plays`."""
        game = self._game
        hand, history = game.hands[game.turn], self._encoded_history()
        return b"".join(
            (
                self._seat_fields[game.turn],
                _SEED,
                seed.to_bytes(4, "little"),
                _HAND[len(hand)],
                bytes(hand),
                _HAND_SIZES[len(game.hands)],
                bytes(map(len, game.hands)),
                _DISCARDS[len(game.discards)],
                bytes(game.discards),
                _PILE_SIZE[len(game.pile)],
                _trick_fields(game.table, game.table_seat, game.passes, game.offered, game.drawn),
                _score_fields(game.points, game.penguins, game.out, game.round),
                *map(_legal_play_field, plays),
                _header(_HISTORY, len(history)),
                history,
            )
        )

    def end(self, seat: int) -> pb.MatchEnd:
        game = self._game
        return pb.MatchEnd(
            match_token=self._tokens[seat],
            seat=seat,
            points=game.points,
            penguins=game.penguins,
            winners=game.winners,
            history=self._encoded_history(),
        )

    def _encoded_history(self) -> bytes:
        events = self._game.history
        self._history += b"".join(map(_event_field, events[self._events_encoded :]))
        self._events_encoded = len(events)
        return self._history


def encode_request(decisions: Iterable[bytes], time_slice: float) -> bytes:
    """An encoded DecideRequest."""
    parts = [pb.DecideRequest(time_slice_micros=round(time_slice * 1e6)).SerializeToString()]
    for decision in decisions:
        parts += (_header(_DECISIONS, len(decision)), decision)
    return b"".join(parts)


def _cards_message(cards: Cards | None) -> pb.Cards | None:
    return pb.Cards(count=cards.count, value=cards.value) if cards else None


def _play_message(play: Play) -> pb.Play:
    return pb.Play(start=play.start, count=play.count, value=play.value)


@cache
def _trick_fields(
    table: Cards | None, table_seat: int | None, passes: int, offered: Cards | None, drawn: bool
) -> bytes:
    return pb.Decision(
        table=_cards_message(table),
        table_seat=table_seat,
        passes=passes,
        can_pass=bool(table and not offered),
        offered=_cards_message(offered),
        drawn=drawn,
    ).SerializeToString()


@lru_cache(maxsize=1 << 15)
def _score_fields(
    points: tuple[int, ...], penguins: tuple[int, ...], out: tuple[int, ...], round_number: int
) -> bytes:
    message = pb.Decision(points=points, penguins=penguins, out=out, round=round_number)
    return message.SerializeToString()


@cache
def _legal_play_field(play: Play) -> bytes:
    return pb.Decision(legal_plays=[_play_message(play)]).SerializeToString()


@cache
def _event_field(event: Event) -> bytes:
    kind = pb.EventKind.Value(f"EVENT_KIND_{event.kind.name}")
    message = pb.Event(kind=kind, seat=event.seat, cards=_cards_message(event.cards))
    return pb.History(events=[message]).SerializeToString()


@cache
def _cards(count: int, value: int) -> Cards | None:
    return Cards(count, value) if count else None


class History(Sequence[Event]):
    """A match's events, decoded only as far as they are read."""

    def __init__(self, encoded: bytes) -> None:
        self._encoded = encoded

    @cached_property
    def _messages(self) -> Sequence[pb.Event]:
        return pb.History.FromString(self._encoded).events

    def __len__(self) -> int:
        return len(self._messages)

    @overload
    def __getitem__(self, index: int) -> Event: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[Event, ...]: ...
    def __getitem__(self, index: int | slice) -> Event | tuple[Event, ...]:
        if isinstance(index, slice):
            return tuple(map(_decode_event, self._messages[index]))
        return _decode_event(self._messages[index])

    def __iter__(self) -> Iterator[Event]:
        return map(_decode_event, self._messages)

    # In process a history is a tuple, so this does what a tuple does.
    def __add__(self, other: "History | tuple[Event, ...]") -> tuple[Event, ...]:
        return (*self, *other)

    def __radd__(self, other: tuple[Event, ...]) -> tuple[Event, ...]:
        return (*other, *self)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, History | tuple) and tuple(self) == tuple(other)

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __repr__(self) -> str:
        return repr(tuple(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return History, (self._encoded,)


def _decode_event(message: pb.Event) -> Event:
    cards = message.cards
    return Event(_EVENT_KINDS[message.kind], message.seat, _cards(cards.count, cards.value))


def decode_view(decision: pb.Decision) -> View:
    # Slicing a repeated field copies it in C, where iterating would go item by item.
    hand = tuple(decision.hand[:])
    table = _cards(decision.table.count, decision.table.value)
    offered = _cards(decision.offered.count, decision.offered.value)
    return View(
        decision.seat,
        hand,
        table,
        # The engine finds the same plays sooner than they can be read from the message.
        () if offered else legal_plays(hand, table),
        decision.can_pass,
        offered,
        decision.drawn,
        tuple(decision.hand_sizes[:]),
        decision.pile_size,
        tuple(decision.discards[:]),
        decision.table_seat if table else None,
        decision.passes,
        tuple(decision.points[:]),
        tuple(decision.penguins[:]),
        tuple(decision.out[:]),
        decision.round,
        _MODES[decision.mode],
        decision.highest_wins,
        decision.move_time_millis / 1000,
        History(decision.history),
    )


def decode_outcome(end: pb.MatchEnd) -> Outcome:
    return Outcome(end.seat, tuple(end.points), tuple(end.penguins), tuple(end.winners))


def encode_answer(answer: pb.Answer) -> bytes:
    """One answer's part of a DecideResponse. Join the parts to make the whole."""
    return pb.DecideResponse(answers=[answer]).SerializeToString()


@lru_cache(maxsize=1 << 12)
def encode_choice(choice: Choice) -> bytes:
    answer = pb.Answer()
    if choice is DISCARD:
        answer.discard.SetInParent()
    elif choice is PASS:
        getattr(answer, "pass").SetInParent()
    elif isinstance(choice, Play):
        answer.play.CopyFrom(_play_message(choice))
    else:
        answer.keep.position = choice
    return encode_answer(answer)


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
