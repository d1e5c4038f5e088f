"""Views as vectors and choices as numbers. Trained policies depend on this: it must not change."""

from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from nanaref_sdk.actions import ACTIONS as ACTIONS
from nanaref_sdk.actions import DISCARD_ACTION, KEEP_ACTION, PASS_ACTION
from nanaref_sdk.actions import decode_action as decode_action
from nanaref_sdk.actions import encode_action as encode_action
from nanaref_sdk.arrays import Views
from nanaref_sdk.rules import (
    DECK,
    MAX_SEATS,
    VALUES,
    Cards,
    Mode,
    View,
    unseen,
)
from nanaref_sdk.rules.cards import COPIES
from nanaref_sdk.rules.scoring import PENGUINS

_POSITIONS = len(DECK)
_MOST_POINTS = 12
_SEAT_FEATURES = 6

OBSERVATION_SIZE: Final = (
    _POSITIONS * len(VALUES)
    + 2 * (COPIES + len(VALUES))
    + 2 * len(VALUES)
    + MAX_SEATS * _SEAT_FEATURES
    + 5
)


def action_mask(view: View) -> NDArray[np.int8]:
    """1 for each legal action."""
    mask = np.zeros(ACTIONS, dtype=np.int8)
    if view.offered:
        mask[DISCARD_ACTION : KEEP_ACTION + len(view.hand) + 1] = 1
    else:
        mask[[encode_action(play) for play in view.legal_plays]] = 1
        mask[PASS_ACTION] = view.can_pass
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


def encode_views(views: Views) -> NDArray[np.float32]:
    """`encode_view` of each row."""
    encoded = np.zeros((len(views), OBSERVATION_SIZE), np.float32)
    hands, table, offered, discarded, hidden, seats, rest = np.split(encoded, _PARTS, axis=1)
    row, position = np.nonzero(views.hand)
    hands[row, position * len(VALUES) + views.hand[row, position] - 1] = 1
    table[:], offered[:] = (_ONE_HOT[views.rows[name]] for name in ("table", "offered"))

    discards = _tally(views.rows["discards"][:, 1:])
    held = table[:, COPIES:] * views.table_count[:, None]
    held += offered[:, COPIES:] * views.offered_count[:, None]
    discarded[:], hidden[:] = (
        discards / COPIES,
        (COPIES - discards - held - _tally(views.hand)) / COPIES,
    )

    offsets = np.arange(MAX_SEATS)
    order = (views.seat[:, None] + offsets) % views.seats[:, None]
    at = order + MAX_SEATS * np.arange(len(views))[:, None]
    sizes, is_seated = views.hand_sizes.take(at), offsets < views.seats[:, None]
    features: tuple[Any, ...] = (
        *(1, sizes / _POSITIONS, views.points.take(at) / _MOST_POINTS),
        *(views.penguins.take(at) / PENGUINS, sizes == 0),
        order == np.where(views.table_count, views.table_seat, -1)[:, None],
    )
    for number, feature in enumerate(features):
        seats[:, number::_SEAT_FEATURES] = is_seated * feature
    others = (views.drawn, views.pile_size / _POSITIONS, views.passes / MAX_SEATS)
    rest[:] = np.column_stack((*others, views.basic, views.highest_wins))
    return encoded


def _tally(cards: NDArray[Any]) -> NDArray[np.uint8]:
    """Each row's count of each value. The counts are added up as the bytes of one integer."""
    totals: NDArray[np.uint8] = _COUNTERS.take(cards).sum(axis=1).astype("<i8").view(np.uint8)
    return totals.reshape(-1, 8)[:, 1:]


def _one_hot(cards: Cards | None) -> list[bool]:
    count, value = cards or (0, 0)
    return [count == n for n in range(1, COPIES + 1)] + [value == v for v in VALUES]


_ONE_HOT = np.array([_one_hot(Cards(*divmod(code, 8))) for code in range(80)], np.float32)
_COUNTERS = 1 << 8 * np.arange(8)
_WIDTHS = (_POSITIONS * len(VALUES), *[COPIES + len(VALUES)] * 2, *[len(VALUES)] * 2)
_PARTS = np.cumsum([*_WIDTHS, MAX_SEATS * _SEAT_FEATURES])
