"""What happened in one match."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple, Self

import msgspec

from nanaref_sdk.rules import Game, Mode, Move, Rules


class FaultKind(StrEnum):
    ILLEGAL = "illegal"
    ERROR = "error"
    TIMEOUT = "timeout"
    CRASH = "crash"
    DISQUALIFIED = "disqualified"

    @property
    def is_fatal(self) -> bool:
        """Whether it ends the bot's process, and so counts towards disqualification."""
        return self in (FaultKind.TIMEOUT, FaultKind.CRASH)


@dataclass(frozen=True)
class Fault:
    """Why a seat forfeited. `move` counts the match's moves from 1; the autopilot made that one."""

    seat: int
    kind: FaultKind
    move: int
    reason: str = ""
    """Written by the referee, so safe to publish. It is phrased to follow the bot's name."""
    position: str = ""
    reply: str = ""
    detail: str = ""
    """The bot's own traceback or last output. It and `reply` can expose the bot's code."""
    used_micros: int | None = None
    """For a time-out, the time that was charged to the bot."""
    forgiven_micros: int | None = None
    """For a time-out, the time in which the machine kept the bot from running."""

    @property
    def summary(self) -> str:
        """Its kind, and the reason unless it came from a match file, which has none."""
        return f"{self.kind}: it {self.reason}" if self.reason else self.kind


class Round(NamedTuple):
    deck: bytes
    leader: int
    packed_moves: bytes

    @property
    def moves(self) -> list[Move]:
        return list(unpack_moves(self.packed_moves))


class Timing(NamedTuple):
    """How many decisions one seat's bot made, and how long they took."""

    decisions: int = 0
    micros: int = 0
    """A batch's time is shared evenly among its decisions."""
    slowest_micros: int = 0
    """Its slowest decision. A batch's count as equal, unless the last must have been slow."""


class Host(NamedTuple):
    """How a match's bots were confined and timed."""

    sandbox: str
    fair_clock: bool = False

    @classmethod
    def of_export(cls, sandboxed: bool) -> Self:
        """An export says only whether there was a sandbox."""
        return cls("bubblewrap" if sandboxed else "none")


@dataclass(frozen=True)
class MatchRecord:
    id: int
    rules: Rules
    move_time: float
    bots: tuple[str, ...]
    seeds: tuple[int, ...]
    rounds: tuple[Round, ...]
    scores: tuple[int, ...]
    """Points or, in basic mode, penguins."""
    winners: tuple[int, ...]
    faults: tuple[Fault, ...]
    host: Host
    timings: tuple[Timing, ...] = ()
    time_bank: float = 0.0
    scripted_moves: int = 0
    """How many opening moves no bot was asked for. Only `check` sets up positions so."""
    notes: dict[int, str] = field(default_factory=dict, hash=False)
    """What bots said with `say`, by move number from 1. No store, export or digest has them."""

    @property
    def sandboxed(self) -> bool:
        return self.host.sandbox != "none"

    @property
    def ranks(self) -> tuple[int, ...]:
        return rank_seats(self.scores, self.winners, {fault.seat for fault in self.faults})

    @property
    def credited_winners(self) -> list[int]:
        """The winners less those that forfeited, since a forfeit is no win."""
        return [seat for seat in self.winners if not self.fault_of(seat)]

    def fault_of(self, seat: int) -> Fault | None:
        return next((fault for fault in self.faults if fault.seat == seat), None)

    def to_json(self) -> str:
        """The match's line in an export. The digest hashes this text, so it must not change."""
        line: dict[str, Any] = {
            "id": self.id,
            "mode": self.rules.mode,
            "bots": self.bots,
            score_name(self.rules): self.scores,
            "winners": self.winners,
            "ranks": self.ranks,
            "faults": [{"seat": f.seat, "kind": f.kind, "move": f.move} for f in self.faults],
            "highest_wins": self.rules.highest_wins,
            "move_time": self.move_time,
            "sandboxed": self.sandboxed,
            "seeds": self.seeds,
        }
        if self.time_bank:
            line["time_bank"] = self.time_bank
        rounds = [
            {"deck": list(round_.deck), "leader": round_.leader, "moves": round_.moves}
            for round_ in self.rounds
        ]
        rest: dict[str, Any] = {"rounds": rounds}
        if self.scripted_moves:
            rest["scripted_moves"] = self.scripted_moves
        # msgspec is the quicker for the moves, but it would spell names and floats differently.
        unclosed = json.dumps(line, separators=(",", ":")).removesuffix("}")
        return f"{unclosed},{msgspec.json.encode(rest).decode().removeprefix('{')}"

    def digest(self) -> bytes:
        return hashlib.sha256(self.to_json().encode()).digest()


def score_name(rules: Rules) -> str:
    return "points" if rules.mode is Mode.ADVANCED else "penguins"


def scores_of(game: Game) -> tuple[int, ...]:
    return game.points if game.rules.mode is Mode.ADVANCED else game.penguins


def rank_seats(
    scores: Sequence[int], winners: Sequence[int], forfeited: Iterable[int]
) -> tuple[int, ...]:
    """How many seats did better than each: winners tie, the rest go by score, forfeits are last."""
    merit: list[float] = [*scores]
    for seat in winners:
        merit[seat] = float("inf")
    for seat in forfeited:
        merit[seat] = -1
    best_first = sorted(merit, reverse=True)
    return tuple(map(best_first.index, merit))


# A packed move is one byte for its kind and seat, and then one for each of its numbers.
_SEAT_BITS = 3
_SEAT_MASK = (1 << _SEAT_BITS) - 1
_MOVE_KINDS = (("pass", 0), ("discard", 0), ("keep", 1), ("play", 2))
"""Each kind's name, and how many numbers follow it."""
_KIND_BITS = {name: number << _SEAT_BITS for number, (name, _) in enumerate(_MOVE_KINDS)}
_MISSING = -1  # stands for a number that was cut off, so that replaying the move fails


def pack_moves(moves: Iterable[Sequence[Any]]) -> bytes:
    packed = bytearray()
    for move in moves:
        if move[0] not in _KIND_BITS:
            raise ValueError(f"{move[0]!r:.40} is no kind of move")
        packed.append(_KIND_BITS[move[0]] | move[1])
        packed.extend(move[2:])
    return bytes(packed)


def unpack_moves(packed: bytes) -> Iterator[Any]:
    numbers = iter(packed)
    for first in numbers:
        kind, seat = first >> _SEAT_BITS, first & _SEAT_MASK
        name, length = _MOVE_KINDS[kind] if kind < len(_MOVE_KINDS) else ("unknown", 0)
        if length == 0:
            yield (name, seat)
        elif length == 1:
            yield (name, seat, next(numbers, _MISSING))
        else:
            yield (name, seat, next(numbers, _MISSING), next(numbers, _MISSING))
