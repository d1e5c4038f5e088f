"""Views as vectors. Trained policies depend on this: it must not change."""

from typing import TYPE_CHECKING, Any, Final, SupportsInt, cast

import numpy as np
from numpy.typing import NDArray

from nanaref_sdk import actions, sampling
from nanaref_sdk.actions import ACTIONS, DISCARD_ACTION, KEEP_ACTION, PASS_ACTION, encode_action
from nanaref_sdk.arrays import Views
from nanaref_sdk.packed import CARDS_CODES, cards_of
from nanaref_sdk.rules import DECK, MAX_SEATS, VALUES, Cards, Mode, View, unseen
from nanaref_sdk.rules.cards import COPIES
from nanaref_sdk.rules.scoring import PENGUINS

if TYPE_CHECKING:

    class AnyChoice(Any):  # type: ignore[misc]
        """Suits both `play` and `place`. Plain `Any` would make a strict checker warn."""


_POSITIONS = len(DECK)
_MAX_POINTS = 12
_SEAT_FEATURES = 6
_WIDTHS = {
    "hand": _POSITIONS * len(VALUES),
    "table": COPIES + len(VALUES),
    "offered": COPIES + len(VALUES),
    "discards": len(VALUES),
    "unseen": len(VALUES),
    "seats": MAX_SEATS * _SEAT_FEATURES,
    "rest": 5,
}
_PART_ENDS = np.cumsum(list(_WIDTHS.values()))[:-1]

OBSERVATION_SIZE: Final = sum(_WIDTHS.values())
KNOWN_CARDS_SIZE: Final = (MAX_SEATS - 1) * len(VALUES)
"""How many more numbers an observation has with `known_cards`."""


def decode_action(view: View, action: SupportsInt) -> "AnyChoice":
    """What a Bot's `play` or `place` returns to take `action`."""
    return cast("AnyChoice", actions.decode_action(view, action))


def action_mask(view: View) -> NDArray[np.int8]:
    """1 for each legal action."""
    mask = np.zeros(ACTIONS, dtype=np.int8)
    if view.offered:
        mask[DISCARD_ACTION : KEEP_ACTION + len(view.hand) + 1] = 1
    else:
        mask[[encode_action(play) for play in view.legal_plays]] = 1
        mask[PASS_ACTION] = view.can_pass
    return mask


def encode_view(view: View, known_cards: bool = False) -> NDArray[np.float32]:
    """The view as numbers from 0 to 1. Seats are in turn order, starting with the view's own.

    `known_cards` adds, at the end, the cards that each rival is known to hold.
    """
    hand = np.zeros((_POSITIONS, len(VALUES)))
    hand[np.arange(len(view.hand)), np.array(view.hand, dtype=int) - 1] = 1
    seats = np.zeros((MAX_SEATS, _SEAT_FEATURES))
    for offset in range(len(view.hand_sizes)):
        seat = (view.seat + offset) % len(view.hand_sizes)
        seats[offset] = (
            1,
            view.hand_sizes[seat] / _POSITIONS,
            view.points[seat] / _MAX_POINTS,
            view.penguins[seat] / PENGUINS,
            seat in view.out,
            seat == view.table_seat,
        )
    hidden = unseen(view)
    parts: list[Any] = [
        hand.ravel(),
        _one_hot(view.table),
        _one_hot(view.offered),
        [view.discards.count(value) / COPIES for value in VALUES],
        [hidden[value] / COPIES for value in VALUES],
        seats.ravel(),
        [view.drawn, view.pile_size / _POSITIONS, view.passes / MAX_SEATS],
        [view.mode is Mode.BASIC, view.highest_wins],
    ]
    if known_cards:
        counts = [[held[value] for value in VALUES] for held in sampling.known_cards(view)]
        parts.append(encode_known_cards(np.array([counts]), np.array([view.seat]))[0])
    return np.concatenate(parts, dtype=np.float32)


def encode_known_cards(counts: NDArray[Any], own_seats: NDArray[Any]) -> NDArray[np.float32]:
    """Encode the rivals' known cards, in turn order. `counts` is indexed by row, seat and value."""
    rows, seats, _ = counts.shape
    rivals = (own_seats[:, None] + np.arange(1, seats)) % seats
    encoded = np.zeros((rows, MAX_SEATS - 1, len(VALUES)), np.float32)
    encoded[:, : seats - 1] = counts[np.arange(rows)[:, None], rivals] / COPIES
    return encoded.reshape(rows, KNOWN_CARDS_SIZE)


def encode_views(views: Views) -> NDArray[np.float32]:
    """`encode_view` of each row."""
    encoded = np.zeros((len(views), OBSERVATION_SIZE), np.float32)
    hands, table, offered, discarded, hidden, seats, rest = np.split(encoded, _PART_ENDS, 1)
    row, position = np.nonzero(views.hand)
    hands[row, position * len(VALUES) + views.hand[row, position] - 1] = 1
    table[:] = _ONE_HOT[views.rows["table"]]
    offered[:] = _ONE_HOT[views.rows["offered"]]

    discards = _count_values(views.rows["discards"][:, 1:])
    held = table[:, COPIES:] * views.table_count[:, None]
    held += offered[:, COPIES:] * views.offered_count[:, None]
    discarded[:] = discards / COPIES
    hidden[:] = (COPIES - discards - held - _count_values(views.hand)) / COPIES

    offsets = np.arange(MAX_SEATS)
    order = (views.seat[:, None] + offsets) % views.seats[:, None]
    at = order + MAX_SEATS * np.arange(len(views))[:, None]
    sizes = views.hand_sizes.take(at)
    is_seated = offsets < views.seats[:, None]
    features: tuple[Any, ...] = (
        1,
        sizes / _POSITIONS,
        views.points.take(at) / _MAX_POINTS,
        views.penguins.take(at) / PENGUINS,
        sizes == 0,
        order == np.where(views.table_count, views.table_seat, -1)[:, None],
    )
    for number, feature in enumerate(features):
        seats[:, number::_SEAT_FEATURES] = is_seated * feature
    others = (views.drawn, views.pile_size / _POSITIONS, views.passes / MAX_SEATS)
    rest[:] = np.column_stack((*others, views.basic, views.highest_wins))
    return encoded


def _count_values(cards: NDArray[Any]) -> NDArray[np.uint8]:
    """Each row's count of each value. The counts are added up as the bytes of one integer."""
    totals: NDArray[np.uint8] = _COUNTERS.take(cards).sum(axis=1).astype("<i8").view(np.uint8)
    return totals.reshape(-1, 8)[:, 1:]


def _one_hot(cards: Cards | None) -> list[bool]:
    count, value = cards or (0, 0)
    return [count == n for n in range(1, COPIES + 1)] + [value == v for v in VALUES]


_ONE_HOT = np.array([_one_hot(cards_of(code)) for code in CARDS_CODES], np.float32)
_COUNTERS = 1 << 8 * np.arange(8)
"""By value: a 1 in that value's byte."""
