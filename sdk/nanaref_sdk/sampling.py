"""Guessing the hidden cards, for bots that search."""

import random
from collections import Counter
from itertools import chain
from typing import ClassVar, TypeAlias

from nanaref_sdk.dealing import Deal
from nanaref_sdk.rules import DECK, Event, EventKind, Game, Rules, View, unseen

_Blocks: TypeAlias = list[list[int]]
"""A guessed hand, as groups of equal cards that stay together when it is shuffled."""


def known_cards(view: View) -> list[Counter[int]]:
    """For each seat, the cards that it kept openly in this round and must still hold."""
    known: list[Counter[int]] = [Counter() for _ in view.hand_sizes]
    for kind, seat, cards in _this_round(view):
        if cards and kind is EventKind.KEEP:
            known[seat][cards.value] += cards.count
        elif cards and kind is EventKind.PLAY:
            known[seat][cards.value] = max(0, known[seat][cards.value] - cards.count)
    return [+held for held in known]


def sample_game(view: View, rng: random.Random) -> Game:
    """A random full game in which the seat on turn would see exactly `view`.

    Cards that a rival is known to hold are in its hand, equal ones side by side. The other unseen
    cards are spread at random over the rivals' hands and the pile. Later rounds get random decks.
    """
    state = _KnownState.of(view)
    unplaced = state.shuffled_unplaced_cards(rng)
    deal = Deal(rng.randbytes(16), 0)
    hands = state.known_blocks()
    for seat, blocks in enumerate(hands):
        if seat != view.seat:
            blocks += [[unplaced.pop()] for _ in range(state.unknown_counts[seat])]
            rng.shuffle(blocks)
    return state.game_with(hands, unplaced, deal)


def likely_game(view: View, rng: random.Random) -> Game:
    """Like `sample_game`, but with hands such as players build.

    It assumes that a rival keeps cards only to lay them beside their equals, and plays whole runs.
    """
    state = _KnownState.of(view)
    unplaced = state.shuffled_unplaced_cards(rng)
    hands = state.known_blocks()
    unknown_counts = state.unknown_counts.copy()

    def lengthen(seat: int, block: list[int]) -> None:
        if unknown_counts[seat] and block[0] in unplaced:
            unplaced.remove(block[0])
            block.append(block[0])
            unknown_counts[seat] -= 1

    for seat, blocks in enumerate(hands):
        for block in blocks:
            lengthen(seat, block)
    for seat, kept_draws in enumerate(state.kept_draws):
        # A drawn card needs another to lie beside.
        max_draws = unknown_counts[seat] if hands[seat] else unknown_counts[seat] - 1
        draws = max(0, min(kept_draws, max_draws))
        rng.shuffle(unplaced)  # taking out the first equal card has biased the order
        while unknown_counts[seat] > draws:
            hands[seat].append([unplaced.pop()])
            unknown_counts[seat] -= 1
        for _ in range(draws):
            lengthen(seat, rng.choice(hands[seat]))
        hands[seat] += [[unplaced.pop()] for _ in range(unknown_counts[seat])]
        rng.shuffle(hands[seat])
    rng.shuffle(unplaced)
    return state.game_with(hands, unplaced, Deal(rng.randbytes(16), 0))


class _KnownState:
    """What all guesses at one view have in common."""

    _latest: ClassVar[list["_KnownState"]] = []

    @classmethod
    def of(cls, view: View) -> "_KnownState":
        """The state for `view`. The latest is cached: a search guesses at one view many times."""
        for state in cls._latest:
            if state._view is view:
                return state
        state = cls(view)
        cls._latest[:] = [state]
        return state

    def __init__(self, view: View) -> None:
        self._view = view
        self._known = known_cards(view)
        self._game = _game_without_hidden_cards(view)
        self.kept_draws = _kept_draws(view)
        self.unknown_counts = [0] * len(view.hand_sizes)
        """For each rival, how many of its cards are unknown."""
        hidden = Counter(unseen(view))
        for seat, held in enumerate(self._known):
            if seat != view.seat:
                hidden.subtract(held)
                self.unknown_counts[seat] = view.hand_sizes[seat] - held.total()
        self._unplaced = list(hidden.elements())

    def shuffled_unplaced_cards(self, rng: random.Random) -> list[int]:
        """The cards that could be anywhere."""
        unplaced = self._unplaced.copy()
        rng.shuffle(unplaced)
        return unplaced

    def known_blocks(self) -> list[_Blocks]:
        return [[[value] * count for value, count in held.items()] for held in self._known]

    def game_with(self, hands: list[_Blocks], pile: list[int], deal: Deal) -> Game:
        game = self._game.copy()
        game.deal = deal.deck
        game.hands = [tuple(chain(*blocks)) for blocks in hands]
        game.hands[self._view.seat] = self._view.hand
        game.pile = tuple(pile[: self._view.pile_size])
        return game


def _kept_draws(view: View) -> list[int]:
    """For each seat, about how many of the drawn cards that it kept are still in its hand."""
    draws = [0] * len(view.hand_sizes)
    beaten: list[Counter[int]] = [Counter() for _ in draws]
    for kind, seat, cards in _this_round(view):
        if kind is EventKind.KEEP and cards:
            beaten[seat][cards.value] += cards.count
        elif kind is EventKind.KEEP:
            draws[seat] += 1
        elif kind is EventKind.PLAY and cards:
            unexplained = cards.count - 1 - beaten[seat].pop(cards.value, 0)
            draws[seat] = max(0, draws[seat] - max(0, unexplained))
    return draws


def _this_round(view: View) -> list[Event]:
    """The events since the last deal, oldest first."""
    events = []
    for event in reversed(view.history):
        if event.kind is EventKind.ROUND_START:
            break
        events.append(event)
    return events[::-1]


def _game_without_hidden_cards(view: View) -> Game:
    """The view's position. Its hands, pile and later decks are still to be filled in."""
    game = Game(Rules(len(view.hand_sizes), view.mode, view.highest_wins), lambda _: DECK)
    game.turn = view.seat
    game.round = view.round
    game.out = view.out
    game.table = view.table
    game.table_seat = view.table_seat
    game.passes = view.passes
    game.offered = view.offered
    game.drawn = view.drawn
    game.discards = view.discards
    game.points = view.points
    game.penguins = view.penguins
    game.history = list(view.history)
    return game
