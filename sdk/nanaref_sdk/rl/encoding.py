"""Views as vectors and choices as numbers. Trained policies depend on this: it must not change."""

from typing import Final

import numpy as np
from numpy.typing import NDArray

from nanaref_sdk.rules import (
    DECK,
    DISCARD,
    MAX_SEATS,
    PASS,
    VALUES,
    Cards,
    Choice,
    Mode,
    Play,
    View,
    unseen,
)
from nanaref_sdk.rules.cards import COPIES
from nanaref_sdk.rules.scoring import PENGUINS

_POSITIONS = len(DECK)
_MOST_POINTS = 12
_PASS = _POSITIONS * COPIES
_DISCARD = _PASS + 1
_FIRST_KEEP = _DISCARD + 1
_SEAT_FEATURES = 6

ACTIONS: Final = _FIRST_KEEP + _POSITIONS
OBSERVATION_SIZE: Final = (
    _POSITIONS * len(VALUES)
    + 2 * (COPIES + len(VALUES))
    + 2 * len(VALUES)
    + MAX_SEATS * _SEAT_FEATURES
    + 5
)


def encode_action(choice: Choice) -> int:
    if choice is PASS:
        return _PASS
    if choice is DISCARD:
        return _DISCARD
    if isinstance(choice, Play):
        return choice.start * COPIES + choice.count - 1
    return _FIRST_KEEP + choice


def decode_action(view: View, action: int | np.integer) -> Choice:
    """What a Bot's `play` or `place` returns to take `action`."""
    number = int(action)
    if not 0 <= number < ACTIONS:
        raise ValueError(f"the actions are 0 to {ACTIONS - 1}, not {number}")
    if number >= _FIRST_KEEP:
        return number - _FIRST_KEEP
    if number >= _PASS:
        return PASS if number == _PASS else DISCARD
    start, extra_cards = divmod(number, COPIES)
    return Play(start, extra_cards + 1, view.hand[start] if start < len(view.hand) else 0)


def action_mask(view: View) -> NDArray[np.int8]:
    """1 for each legal action."""
    mask = np.zeros(ACTIONS, dtype=np.int8)
    if view.offered:
        mask[_DISCARD : _FIRST_KEEP + len(view.hand) + 1] = 1
    else:
        mask[[encode_action(play) for play in view.legal_plays]] = 1
        mask[_PASS] = view.can_pass
    return mask


def encode_view(view: View) -> NDArray[np.float32]:
    """Numbers from 0 to 1. Seats are listed in turn order, starting with the view's own."""
    hand = np.zeros((_POSITIONS, len(VALUES)))
    hand[np.arange(len(view.hand)), np.array(view.hand, dtype=int) - 1] = 1
    seats = np.zeros((MAX_SEATS, _SEAT_FEATURES))
    for offset in range(len(view.hand_sizes)):
        seat = (view.seat + offset) % len(view.hand_sizes)
        seats[offset] = (
            1,
            view.hand_sizes[seat] / _POSITIONS,
            view.points[seat] / _MOST_POINTS,
            view.penguins[seat] / PENGUINS,
            seat in view.out,
            seat == view.table_seat,
        )
    hidden = unseen(view)
    parts = (
        hand.ravel(),
        _one_hot(view.table),
        _one_hot(view.offered),
        [view.discards.count(value) / COPIES for value in VALUES],
        [hidden[value] / COPIES for value in VALUES],
        seats.ravel(),
        [view.drawn, view.pile_size / _POSITIONS, view.passes / MAX_SEATS],
        [view.mode is Mode.BASIC, view.highest_wins],
    )
    return np.concatenate(parts, dtype=np.float32)


def _one_hot(cards: Cards | None) -> list[bool]:
    count, value = cards or (0, 0)
    return [count == n for n in range(1, COPIES + 1)] + [value == v for v in VALUES]
