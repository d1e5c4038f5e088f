"""The variants of the game, and how each scores a round and ends a match."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Final

MIN_SEATS: Final = 3
MAX_SEATS: Final = 6
FIRST_OUT_POINTS: Final = 4
LATER_OUT_POINTS: Final = 2
WINNING_POINTS: Final = 10
PENGUINS: Final = 2


class Mode(StrEnum):
    ADVANCED = "advanced"
    BASIC = "basic"


@dataclass(frozen=True)
class Rules:
    """One variant of the game."""

    seats: int = 4
    mode: Mode = Mode.ADVANCED
    highest_wins: bool = False

    def __post_init__(self) -> None:
        if not MIN_SEATS <= self.seats <= MAX_SEATS:
            raise ValueError(f"a match has {MIN_SEATS} to {MAX_SEATS} seats, not {self.seats}")
        object.__setattr__(self, "mode", Mode(self.mode))

    def points_after(self, points: tuple[int, ...], out: Sequence[int]) -> tuple[int, ...]:
        """The points after a round in which seats went out in the order `out`."""
        if self.mode is Mode.BASIC:
            return points
        gains = dict.fromkeys(out, LATER_OUT_POINTS) | {out[0]: FIRST_OUT_POINTS}
        return tuple(score + gains.get(seat, 0) for seat, score in enumerate(points))

    def penguins_after(self, penguins: tuple[int, ...], loser: int) -> tuple[int, ...]:
        if self.mode is Mode.ADVANCED:
            return penguins
        return tuple(left - (seat == loser) for seat, left in enumerate(penguins))

    def winners(self, points: Sequence[int], penguins: Sequence[int]) -> tuple[int, ...]:
        """The winning seats, or none while the match goes on."""
        if self.mode is Mode.BASIC:
            survivors = tuple(seat for seat, left in enumerate(penguins) if left)
            return survivors if len(survivors) < self.seats else ()
        needed = max(WINNING_POINTS, *points) if self.highest_wins else WINNING_POINTS
        return tuple(seat for seat, score in enumerate(points) if score >= needed)
