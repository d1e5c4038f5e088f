"""Guessing the hidden cards, for bots that search."""

import random
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain, takewhile

from nanaref_sdk.dealing import Deal
from nanaref_sdk.rules import DECK, Event, EventKind, Game, Rules, View, unseen


def known_cards(view: View) -> list[Counter[int]]:
    """For each seat, the cards that all saw it keep in this round and that it must still hold."""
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
    known = known_cards(view)
    loose = _loose_cards(view, known, rng)
    deck = Deal(rng.randbytes(16), 0).deck
    hands = []
    for seat, size in enumerate(view.hand_sizes):
        blocks = [[value] * count for value, count in known[seat].items()]
        if seat != view.seat:
            blocks += [[loose.pop()] for _ in range(size - known[seat].total())]
            rng.shuffle(blocks)
        hands.append(blocks)
    return _game(view, hands, loose, deck)


def likely_game(view: View, rng: random.Random) -> Game:
    """Like `sample_game`, but with hands such as players build.

    It takes it that a rival keeps cards only to lay them beside their equals, and plays whole runs.
    """
    known = known_cards(view)
    loose = _loose_cards(view, known, rng)
    hands = [[[value] * count for value, count in held.items()] for held in known]
    room = [size - held.total() for size, held in zip(view.hand_sizes, known, strict=True)]
    room[view.seat] = 0

    def lengthen(seat: int, block: list[int]) -> None:
        if room[seat] and block[0] in loose:
            loose.remove(block[0])
            block.append(block[0])
            room[seat] -= 1

    for seat, blocks in enumerate(hands):
        for block in blocks:
            lengthen(seat, block)
    for seat, draws in enumerate(_kept_draws(view)):
        draws = min(draws, room[seat] - (not hands[seat]))
        rng.shuffle(loose)  # taking out the first equal card has left the others late in the list
        while room[seat] > max(0, draws):
            hands[seat].append([loose.pop()])
            room[seat] -= 1
        for _ in range(draws):
            lengthen(seat, rng.choice(hands[seat]))
        hands[seat] += [[loose.pop()] for _ in range(room[seat])]
        rng.shuffle(hands[seat])
    rng.shuffle(loose)
    return _game(view, hands, loose, Deal(rng.randbytes(16), 0).deck)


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
    start = EventKind.ROUND_START
    return list(takewhile(lambda event: event.kind is not start, reversed(view.history)))[::-1]


def _loose_cards(view: View, known: list[Counter[int]], rng: random.Random) -> list[int]:
    """Those that could be anywhere, shuffled."""
    hidden = Counter(unseen(view))
    for seat, held in enumerate(known):
        if seat != view.seat:
            hidden.subtract(held)
    loose = list(hidden.elements())
    rng.shuffle(loose)
    return loose


def _game(
    view: View, hands: list[list[list[int]]], pile: list[int], deal: Callable[[int], Sequence[int]]
) -> Game:
    game = Game(Rules(len(view.hand_sizes), view.mode, view.highest_wins), lambda _: DECK)
    game.deal = deal
    game.hands = [tuple(chain(*blocks)) for blocks in hands]
    game.hands[view.seat] = view.hand
    game.pile = tuple(pile[: view.pile_size])
    game.turn, game.round, game.out = view.seat, view.round, view.out
    game.table, game.table_seat, game.passes = view.table, view.table_seat, view.passes
    game.offered, game.drawn, game.discards = view.offered, view.drawn, view.discards
    game.points, game.penguins = view.points, view.penguins
    game.history = list(view.history)
    return game
