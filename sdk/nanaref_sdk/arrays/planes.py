"""Rows of cards as bits, so that taking cards out and putting them in are shifts and masks.

A row is three integers, one for each bit of a card's value, and its position `i` is their bit `i`.
Planes have the shape (3, rows). A code stands for cards of one value: `count * 8 + value`.
"""

import numpy as np

from nanaref_sdk.array_views import Bools, Bytes, Ints
from nanaref_sdk.packed import CARDS_CODES

_BITS = np.arange(3)[:, None]
_COUNT, _VALUE = np.divmod(np.array(CARDS_CODES), 8)
# The tables below are indexed by code. This one has the planes of a row of only those cards.
_BLOCKS = (_VALUE >> _BITS & 1) * ((1 << _COUNT) - 1)
# Adding 7 - v to a value carries out of its three bits exactly when that value is above v.
_ADDENDS = -(((7 - _VALUE) >> _BITS) & 1)
# Where runs of n start, and again n - 1 places on, a run of 2n - 1 starts: 2, 3, 5 and then 9.
_STRIDES = np.array([np.clip(_COUNT - length, 0, length - 1) for length in (2, 3, 5)])


def count_of(code: Ints) -> Ints:
    return code >> 3


def from_cards(cards: Bytes) -> Ints:
    """Planes from rows of up to 63 values, padded with zeros."""
    bits = np.packbits(cards >> _BITS[:, None].astype(np.uint8) & 1, axis=-1, bitorder="little")
    padded = np.zeros((*bits.shape[:2], 8), np.uint8)
    padded[..., : bits.shape[2]] = bits
    return padded.view("<i8")[..., 0]


def to_cards(planes: Ints) -> Bytes:
    """64 values for each row, the first of which is a spare zero."""
    shifted = np.ascontiguousarray(planes << 1, "<i8").view(np.uint8)
    low, middle, high = np.unpackbits(shifted, axis=1, bitorder="little").view(np.int64)
    cards: Bytes = (low | middle << 1 | high << 2).view(np.uint8).reshape(-1, 64)
    return cards


def cards_at(planes: Ints, start: Ints, count: Ints) -> Ints:
    """The code of `count` cards from `start`, or 0 unless all are there and of one value."""
    found = (planes >> start) & _lowest_bits(count)
    low, middle, high = found & 1
    value = low | middle << 1 | high << 2
    code: Ints = count * 8 + value
    is_valid: Bools = (found == _BLOCKS.take(code, axis=1)).all(axis=0) & (value > 0)
    return code * is_valid


def without(planes: Ints, start: Ints, count: Ints) -> Ints:
    """The rows with `count` cards removed at `start`."""
    before = planes & _lowest_bits(start)
    after = planes >> (start + count)
    return before | (after << start)


def with_cards(planes: Ints, position: Ints, code: Ints) -> Ints:
    """The rows with the cards of `code` inserted at `position`."""
    before = planes & _lowest_bits(position)
    after = planes >> position
    from_there: Ints = _BLOCKS.take(code, axis=1) | (after << count_of(code))
    return before | (from_there << position)


def can_beat(planes: Ints, code: Ints) -> Bools:
    """Whether each row has a play that beats the cards of `code`, which must not be 0."""
    # Each mask below has a bit for each position at which such cards start.
    low, middle, high = planes
    held = low | middle | high
    differs = planes ^ (planes >> 1)
    pairs = held & ~(differs[0] | differs[1] | differs[2])

    count = count_of(code)
    as_many = np.where(count == 1, held, pairs)
    for stride in _STRIDES.take(code, axis=1):
        as_many &= as_many >> stride
    one_more = as_many & (pairs >> (count - 1))

    add_low, add_middle, add_high = _ADDENDS.take(code, axis=1)
    carry = (middle & add_middle) | (low & add_low & (middle | add_middle))
    higher = (high & add_high) | (carry & (high | add_high))
    beats: Bools = ((as_many & higher) | one_more) != 0
    return beats


def _lowest_bits(count: Ints) -> Ints:
    return (1 << count) - 1
