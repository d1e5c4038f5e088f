"""Awkward positions for `check`. Each is reached by legal moves, so its history makes sense."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

from nanaref_sdk.dealing import Deal, make_secret
from nanaref_sdk.rules import PASS, Choice, Game, Mode, Rules, autopilot


@dataclass(frozen=True)
class Position:
    name: str
    rules: Rules
    is_reached: Callable[[Game], bool]
    hoarding: bool = False
    """Whether to get there by having seat 0 keep every card that it can."""
    decisions: int = 1

    def find(self) -> tuple[Deal, tuple[Choice, ...], int]:
        """A deal, the moves that lead to the position, and the seat that is then on turn."""
        for number in count(1):
            deal = Deal(make_secret(self.name), number)
            game, rng = Game(self.rules, deal.deck), random.Random(number)
            moves: list[Choice] = []
            while not game.over:
                # A bot may plan where beaten cards go as it plays, so none starts between the two.
                if (game.drawn or game.legal_plays()) and self.is_reached(game):
                    return deal, tuple(moves), game.turn
                moves.append(self._choose(game, rng))
                game.apply(moves[-1])
        raise AssertionError

    def _choose(self, game: Game, rng: random.Random) -> Choice:
        if self.hoarding and game.turn == 0:
            if game.offered:
                return 0
            return PASS if game.table and rng.random() < 0.3 else autopilot(game)
        if game.offered and game.offered.value in game.hands[game.turn]:
            return game.hands[game.turn].index(game.offered.value)
        return autopilot(game)


def _hand(game: Game) -> int:
    return len(game.hands[game.turn])


def _may_pass(game: Game) -> bool:
    return bool(game.table and not game.offered)


def _may_beat_several(game: Game) -> bool:
    return bool(game.table and game.table.count > 1 and not game.offered) and _hand(game) > 4


POSITIONS = (
    Position("a forced lead", Rules(), lambda game: not game.table),
    Position("one card left", Rules(), lambda game: _hand(game) == 1 and _may_pass(game)),
    Position("a lead with one card", Rules(), lambda game: _hand(game) == 1 and not game.table),
    Position("a huge hand", Rules(), lambda g: _hand(g) >= 18 and not g.offered, hoarding=True),
    Position("an empty pile", Rules(6), lambda game: not game.pile and _may_pass(game)),
    Position("a drawn card", Rules(), lambda game: game.drawn),
    Position("beating several cards", Rules(), _may_beat_several, decisions=2),
    Position("two seats left in", Rules(), lambda game: len(game.out) == 2),
    Position("3 seats", Rules(3), lambda game: game.round == 1 and _may_pass(game)),
    Position("6 seats", Rules(6), lambda game: game.turn == 5 and _may_pass(game)),
    Position("basic mode", Rules(4, Mode.BASIC), lambda game: game.round == 1 and _may_pass(game)),
)
