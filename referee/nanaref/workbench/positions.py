"""Positions to try a bot in. Each is reached by legal moves, so its history makes sense."""

import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import count
from typing import NamedTuple, TypeAlias

from nanaref.results.record import scores_of
from nanaref_sdk import runs
from nanaref_sdk.dealing import Deal, make_secret
from nanaref_sdk.rules import DECK, PASS, Choice, Game, Mode, Rules, autopilot
from nanaref_sdk.rules.cards import HAND_SIZE
from nanaref_sdk.rules.scoring import LATER_OUT_POINTS, WINNING_POINTS

SetupPolicy: TypeAlias = Callable[[Game, random.Random], Choice]
"""How every seat plays on the way to a position."""

_MATCH_POINT = WINNING_POINTS - LATER_OUT_POINTS
_EARLY_MOVES_PER_SEAT = 12  # later in a round, hands are too small to offer much choice
_ONE_DRAW_IN = 16  # most bots do the same with a drawn card


def _keep_matching_cards(game: Game, rng: random.Random) -> Choice:
    hand = game.hands[game.turn]
    if game.offered and game.offered.value in hand:
        return hand.index(game.offered.value)
    return autopilot(game)


def _keep_and_often_pass(game: Game, rng: random.Random, pass_probability: float) -> Choice:
    if game.offered:
        return 0
    if game.table and rng.random() < pass_probability:
        return PASS
    return autopilot(game)


def _seat_0_hoards(game: Game, rng: random.Random) -> Choice:
    return _keep_and_often_pass(game, rng, 1 if game.turn == 0 else 0)


def _all_draw(game: Game, rng: random.Random) -> Choice:
    return _keep_and_often_pass(game, rng, 0.8)


def _the_best_seat_loses(game: Game, rng: random.Random) -> Choice:
    """This keeps the scores level, so the match runs long."""
    scores = scores_of(game)
    if game.turn == scores.index(max(scores)):
        return _keep_and_often_pass(game, rng, 1)
    return _keep_matching_cards(game, rng)


class PositionSetup(NamedTuple):
    """A deal, and the opening moves that lead from it to a position."""

    deal: Deal
    opening: tuple[Choice, ...]
    seat: int
    """The seat on turn after the opening."""


@dataclass(frozen=True)
class Position:
    """A kind of position to test a bot in, and how to play towards one."""

    name: str
    is_reached: Callable[[Game], bool]
    policy: SetupPolicy = _keep_matching_cards
    decisions: int = 1
    rules: Rules = Rules()  # noqa: RUF009 (it is frozen)


@cache
def find_setup(position: Position) -> PositionSetup:
    """Deal and play matches until one passes through the position."""
    for number in count(1):
        deal = Deal(make_secret(position.name), number)
        game, rng = Game(position.rules, deal.deck), random.Random(number)
        moves: list[Choice] = []
        while not game.over:
            # A bot may plan where beaten cards go as it plays, so never start between the two.
            if (game.drawn or game.legal_plays()) and position.is_reached(game):
                return PositionSetup(deal, tuple(moves), game.turn)
            moves.append(position.policy(game, rng))
            game.apply(moves[-1])
    raise AssertionError


def _hand_size(game: Game) -> int:
    return len(game.hands[game.turn])


def _may_pass(game: Game) -> bool:
    return bool(game.table and not game.offered)


def _has_a_huge_hand(game: Game) -> bool:
    """Only the pile makes a hand grow. A huge one has taken a third of it: 18 cards at 4 seats."""
    whole_pile = len(DECK) - game.rules.seats * HAND_SIZE
    return _hand_size(game) >= HAND_SIZE + whole_pile // 3 and not game.offered


def _may_beat_several(game: Game) -> bool:
    return bool(game.table and game.table.count > 1 and not game.offered) and _hand_size(game) > 4


def _seats_at_match_point(game: Game) -> list[int]:
    """The seats whose score can end the match in this round."""
    if game.rules.mode is Mode.BASIC:
        return [seat for seat, left in enumerate(game.penguins) if left == 1]
    return [seat for seat, points in enumerate(game.points) if points >= _MATCH_POINT]


def _is_own_match_point(game: Game) -> bool:
    return game.turn in _seats_at_match_point(game) and _may_pass(game)


def _is_a_rivals_match_point(game: Game) -> bool:
    seats = _seats_at_match_point(game)
    return bool(seats) and game.turn not in seats and not game.table


def _is_the_last_round(game: Game) -> bool:
    """Whether this is the last round that any match can reach, with every seat at match point."""
    if game.rules.mode is Mode.BASIC:
        return game.round == game.rules.seats
    return game.round == _MATCH_POINT // LATER_OUT_POINTS


def _is_the_very_end(game: Game) -> bool:
    return _is_the_last_round(game) and len(game.out) == game.rules.seats - 2


def _is_round_2(game: Game) -> bool:
    return game.round == 1 and _may_pass(game)


_UNDER_ANY_RULES = (
    Position("a forced lead", lambda game: not game.table),
    Position("one card left", lambda game: _hand_size(game) == 1 and _may_pass(game)),
    Position("a lead with one card", lambda game: _hand_size(game) == 1 and not game.table),
    Position("a huge hand", _has_a_huge_hand, _seat_0_hoards),
    Position("an empty pile", lambda game: not game.pile and _may_pass(game), _all_draw),
    Position("a drawn card", lambda game: game.drawn),
    Position("beating several cards", _may_beat_several, decisions=2),
    Position("two seats left in", lambda game: len(game.out) == game.rules.seats - 2),
    Position("match point", _is_own_match_point, decisions=2),
    Position("a rival at match point", _is_a_rivals_match_point),
    Position("the end of the longest match", _is_the_very_end, _the_best_seat_loses, decisions=2),
)
_OTHER_RULES = (
    Position("3 seats", _is_round_2, rules=Rules(3)),
    Position("6 seats", lambda game: game.turn == 5 and _may_pass(game), rules=Rules(6)),
    Position("basic mode", _is_round_2, rules=Rules(4, Mode.BASIC)),
)


def positions_under(rules: Rules | None) -> list[Position]:
    """The positions to try. With no `rules`, a bot may meet any, so several are covered."""
    if rules is None:
        return [*_UNDER_ANY_RULES, *_OTHER_RULES]
    return [replace(position, rules=rules) for position in _UNDER_ANY_RULES]


def ordinary_positions(rules: Rules, how_many: int) -> list[Position]:
    """Positions with a real choice, in a match's first round. Any first few are a fair sample."""
    return [
        Position(f"ordinary {number}", partial(_is_ordinary, number), rules=rules)
        for number in range(how_many)
    ]


def _is_ordinary(number: int, game: Game) -> bool:
    # Setting a position up costs time for each move, so these are all in the first round.
    if game.round or len(game.moves) < number * 7 % (_EARLY_MOVES_PER_SEAT * game.rules.seats):
        return False
    if (number + 1) % _ONE_DRAW_IN == 0:
        return game.drawn
    return len(set(game.legal_plays()).intersection(runs(game.hands[game.turn]))) > 1
