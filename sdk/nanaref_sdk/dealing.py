"""All the chance in a match, derived from one secret by a keyed hash.

Stored matches are verified against these functions, so what they return must never change.
"""

import hashlib
import hmac
import operator
import os
import struct
from dataclasses import dataclass
from typing import Any, TypeVar

from nanaref_sdk.rules import DECK

Whole = TypeVar("Whole", bound=Any)
"""An integer, or numpy's array of uint64."""

# A shuffle swaps each card, from the last, with one of those up to it.
_LASTS = tuple(range(len(DECK) - 1, 0, -1))
_CHOICES = tuple(last + 1 for last in _LASTS)


def make_secret(seed: int | str | None) -> bytes:
    """The secret that a seed stands for or, with no seed, a fresh one."""
    if seed is None:
        return os.urandom(32)
    return hashlib.sha256(f"nanaref seed {seed}".encode(errors="surrogateescape")).digest()


def numbers(secret: bytes, label: str, count: int) -> tuple[int, ...]:
    """`count` 64-bit numbers that tell nothing of the secret, or of any other label's numbers."""
    key = hmac.digest(secret, label.encode(), "sha256")
    return struct.unpack(f">{count}Q", hashlib.shake_256(key).digest(8 * count))


@dataclass(frozen=True)
class Deal:
    """The decks and the bots' random seeds for one match."""

    secret: bytes
    number: int

    def deck(self, round_number: int) -> tuple[int, ...]:
        """The shuffled cards of one round."""
        cards = list(DECK)
        draws = numbers(self.secret, f"deck {self.number} {round_number}", len(_LASTS))
        for last, other in zip(_LASTS, map(operator.mod, draws, _CHOICES), strict=True):
            cards[last], cards[other] = cards[other], cards[last]
        return tuple(cards)

    def seat_seeds(self, seats: int) -> tuple[int, ...]:
        # 48 bits, so that they survive JSON readers that hold numbers as doubles.
        return tuple(seed >> 16 for seed in numbers(self.secret, f"seeds {self.number}", seats))

    def seating(self, seats: int) -> list[int]:
        """For a single match: which of the bots, as they were named, sits in each seat."""
        first = numbers(self.secret, f"seating {self.number}", 1)[0]
        return [(first + seat) % seats for seat in range(seats)]


def decision_seed(seat_seed: Whole, events_so_far: Whole) -> Whole:
    """A 32-bit seed for one decision. It depends on nothing that the seat may not know."""
    # Two rounds of multiplying by a large odd number spread each bit over all the others.
    mixed = ((seat_seed + events_so_far) * 0x9E3779B97F4A7C15) & 0xFFFFFFFFFFFFFFFF
    mixed = (mixed ^ (mixed >> 32)) * 0xD6E8FEB86659FD93
    seed: Whole = (mixed >> 32) & 0xFFFFFFFF
    return seed
