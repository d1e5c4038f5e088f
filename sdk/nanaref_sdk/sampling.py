"""Guessing the hidden cards, for bots that search."""

import random
from collections import Counter

from nanaref_sdk.dealing import Deal
from nanaref_sdk.rules import DECK, Event, EventKind, Game, Rules, View, unseen


def known_cards(view: View) -> list[Counter[int]]:
    """For each seat, the cards that all saw it keep in this round and that it must still hold."""
    this_round: list[Event] = []
    for event in reversed(view.history):
        if event.kind is EventKind.ROUND_START:
            break
        this_round.append(event)
    known: list[Counter[int]] = [Counter() for _ in view.hand_sizes]
    for kind, seat, cards in reversed(this_round):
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
    hidden = Counter(unseen(view))
    for seat, held in enumerate(known):
        if seat != view.seat:
            hidden.subtract(held)
    loose = list(hidden.elements())
    rng.shuffle(loose)

    game = Game(Rules(len(view.hand_sizes), view.mode, view.highest_wins), lambda _: DECK)
    game.deal = Deal(rng.randbytes(16), 0).deck
    for seat, size in enumerate(view.hand_sizes):
        if seat == view.seat:
            game.hands[seat] = view.hand
            continue
        blocks = [[value] * count for value, count in known[seat].items()]
        blocks += [[loose.pop()] for _ in range(size - known[seat].total())]
        rng.shuffle(blocks)
        game.hands[seat] = tuple(card for block in blocks for card in block)
    game.pile = tuple(loose[: view.pile_size])
    game.turn, game.round, game.out = view.seat, view.round, view.out
    game.table, game.table_seat, game.passes = view.table, view.table_seat, view.passes
    game.offered, game.drawn, game.discards = view.offered, view.drawn, view.discards
    game.points, game.penguins = view.points, view.penguins
    game.history = list(view.history)
    return game
