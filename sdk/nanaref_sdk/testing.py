"""Trying bots without the referee: a view in one line, and whole matches in this process."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypedDict, Unpack

from nanaref_sdk import turn
from nanaref_sdk.dealing import Deal, decision_seed, make_secret
from nanaref_sdk.rules import (
    DECK,
    VALUES,
    Cards,
    Event,
    Game,
    Mode,
    Move,
    Play,
    Rules,
    View,
    legal_plays,
    unseen,
)
from nanaref_sdk.rules.cards import HAND_SIZE
from nanaref_sdk.serving.players import Player, seats_for_one_match

CardsLike: TypeAlias = str | Sequence[int]
"""Cards as "5 5", "55", [5, 5] or Cards(2, 5)."""


class ViewFields(TypedDict, total=False):
    """The fields of `View` that are not parameters of `make_view`."""

    seat: int
    legal_plays: Sequence[Play]
    can_pass: bool
    drawn: bool
    hand_sizes: Sequence[int]
    pile_size: int
    table_seat: int | None
    passes: int
    points: Sequence[int]
    penguins: Sequence[int]
    out: Sequence[int]
    round: int
    mode: Mode | str
    highest_wins: bool
    move_time: float
    history: Sequence[Event]


def make_view(
    hand: CardsLike,
    table: CardsLike | None = None,
    *,
    offered: CardsLike | None = None,
    discards: CardsLike = (),
    seats: int = 4,
    **named: Unpack[ViewFields],
) -> View:
    """A view for a unit test: `make_view("3 5 3", table="4")`.

    Any other field of `View` may be named. The rest are as at the start of a match, and the pile
    holds whatever cards are left over. `Bot.time_left()` counts down its `move_time` from now.
    """
    fields: dict[str, Any] = {**named}
    seats = len(fields.get("hand_sizes", ())) or seats
    _reconcile_out_and_hand_sizes(fields, seats)
    start = Game(Rules(seats), lambda _: DECK).view()
    view = start._replace(
        hand=_parse_values(hand),
        table=_parse_cards(table),
        offered=_parse_cards(offered),
        discards=_parse_values(discards),
        **fields,
    )
    hidden = unseen(view)
    if min(hidden.values()) < 0:
        raise ValueError("the deck has only nine cards of each value")
    sizes = list(view.hand_sizes)
    sizes[view.seat] = len(view.hand)
    if not view.hand or view.seat in view.out or len(view.out) > seats - 2:
        raise ValueError("the seat on turn and at least one other must still hold cards")
    left_over = sum(hidden.values()) - sum(sizes) + len(view.hand)
    if left_over < fields.get("pile_size", 0):
        raise ValueError("that takes more than 63 cards: give smaller hand_sizes or pile_size")
    just_played = view.offered and not view.drawn
    table_seat = view.seat if just_played else (view.seat - 1) % seats
    derived: dict[str, Any] = {
        "legal_plays": () if view.offered else legal_plays(view.hand, view.table),
        "can_pass": bool(view.table and not view.offered),
        "table_seat": table_seat if view.table else None,
        "passes": int(view.drawn),
        "pile_size": left_over,
    }
    derived |= fields
    if not turn.current.is_running:
        turn.current.deadline = time.perf_counter() + view.move_time
    return view._replace(**derived)._replace(hand_sizes=tuple(sizes), mode=Mode(view.mode))


def _reconcile_out_and_hand_sizes(fields: dict[str, Any], seats: int) -> None:
    """Derive whichever of `out` and `hand_sizes` is missing, and check that they agree."""
    out = fields.get("out", ())
    dealt = [0 if seat in out else HAND_SIZE for seat in range(seats)]
    sizes = fields.setdefault("hand_sizes", dealt)
    own = fields.get("seat", 0)
    empty = [seat for seat, size in enumerate(sizes) if not size and (seat != own or seat in out)]
    fields["out"] = tuple(fields.get("out", empty))
    if sorted(fields["out"]) != empty:
        raise ValueError("the seats in `out` must be those with no cards in `hand_sizes`")


def _parse_values(cards: CardsLike) -> tuple[int, ...]:
    written = str(cards) if isinstance(cards, Cards) else cards
    values = tuple(int(card) for card in written if card not in (" ", ","))
    if not all(value in VALUES for value in values):
        raise ValueError(f"cards have the values 1 to 7, unlike {cards!r}")
    return values


def _parse_cards(cards: CardsLike | None) -> Cards | None:
    values = _parse_values(cards or ())
    if len(set(values)) > 1:
        raise ValueError(f"{cards!r} is not cards of one value")
    return Cards(len(values), values[0]) if values else None


@dataclass(frozen=True)
class PlayedMatch:
    """The result of `play_match`.

    `points`, `penguins` and `winners` follow the order in which the bots were given. `seats` says
    where each bot sat, for reading `moves`.
    """

    points: tuple[int, ...]
    penguins: tuple[int, ...]
    winners: tuple[int, ...]
    seats: tuple[int, ...]
    moves: tuple[Move, ...]


def play_match(
    bots: Sequence[Player],
    *,
    seed: int | str | None = None,
    mode: Mode | str = Mode.ADVANCED,
    highest_wins: bool = False,
    move_time: float = 1.0,
    time_bank: float = 0.0,
) -> PlayedMatch:
    """Play 3 to 6 bots here, with the moves of `nanaref match --seed SEED`.

    Nothing forfeits: a slow bot is waited for, and an exception or `IllegalMove` reaches the
    caller. `move_time` is what `Bot.time_left()` counts down, and `time_bank` `Bot.bank_left()`.
    """
    players = seats_for_one_match(bots)
    for player in players:
        player.bank_left = time_bank
    deal = Deal(make_secret(seed), 1)
    game = Game(Rules(len(bots), Mode(mode), highest_wins), deal.deck)
    seating = deal.seating(len(bots))
    seeds = deal.seat_seeds(len(bots))
    seated = [players[index] for index in seating]
    while not game.over:
        seed_now = decision_seed(seeds[game.turn], len(game.history))
        game.apply(seated[game.turn].decide(game.view(move_time), seed_now))
        game.pass_while_forced()
    for number, seat in enumerate(seated):
        seat.finish(game.outcome(number), game.history)
    seats = tuple(seating.index(index) for index in range(len(bots)))
    return PlayedMatch(
        points=tuple(game.points[seat] for seat in seats),
        penguins=tuple(game.penguins[seat] for seat in seats),
        winners=tuple(sorted(seating[seat] for seat in game.winners)),
        seats=seats,
        moves=tuple(game.moves),
    )
