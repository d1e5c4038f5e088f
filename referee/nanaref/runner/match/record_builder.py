"""What the referee writes down about one match, beside its row of the arrays."""

import secrets
from collections.abc import Sequence
from functools import cache

from nanaref.results.record import Fault, FaultKind, Host, MatchRecord, Round, Timing, pack_moves
from nanaref.results.replay import describe_position
from nanaref.runner.limits import Limits
from nanaref.runner.process.clock import TimeSpent
from nanaref.runner.spec import MatchSpec
from nanaref.text import one_line, printable
from nanaref_sdk.arrays.log import ROUND_END, move_of
from nanaref_sdk.dealing import numbers
from nanaref_sdk.rules import Choice, Game, Mode, Outcome

_LONGEST_DETAIL = 10_000
_LONGEST_REPLY = 300
_LONGEST_NOTE = 200
_ROUND_BREAK = b"\xff"
_EVENT_BITS = 0xFFFF  # of an entry in the arrays' log
_SEAT_BITS = 7  # of a packed move's first byte


class RecordBuilder:
    def __init__(self, spec: MatchSpec) -> None:
        self.spec = spec
        seats = spec.rules.seats
        self.seeds = spec.deal.seat_seeds(seats)
        tokens = numbers(spec.deal.secret, f"tokens {spec.id}", seats)
        self.tokens = [
            # A bot at an address outlives the command, and the next one may repeat the deal.
            secrets.token_hex(8) if bot and bot.address else f"{token:016x}"
            for bot, token in zip(spec.lineup, tokens, strict=True)
        ]
        """They name the match to each of its seats."""
        self.notes: dict[int, str] = {}
        """What the bots said, by move."""
        self._decks: list[bytes] = []
        self._faults: dict[int, Fault] = {}

    def next_deck(self) -> bytes:
        self._decks.append(bytes(self.spec.deal.deck(len(self._decks))))
        return self._decks[-1]

    @property
    def faults(self) -> list[Fault]:
        """In the order of the seats."""
        return [self._faults[seat] for seat in sorted(self._faults)]

    def add_fault(
        self,
        game: Game,
        kind: FaultKind,
        reason: str,
        reply: str = "",
        detail: str = "",
        attempt: Choice | None = None,
        spent: TimeSpent | None = None,
    ) -> None:
        """Write down why the seat that is on turn in `game` forfeits."""
        self._faults[game.turn] = Fault(
            seat=game.turn,
            kind=kind,
            move=len(game.moves) + 1,
            reason=one_line(reason),
            position=describe_position(game, attempt),
            reply=one_line(reply[:_LONGEST_REPLY]),
            detail=printable(detail[-_LONGEST_DETAIL:]),
            used_micros=_micros(spent.used) if spent else None,
            forgiven_micros=_micros(spent.forgiven) if spent else None,
        )

    def add_note(self, move: int, note: str) -> None:
        self.notes[move] = one_line(note[:_LONGEST_NOTE])

    def record(
        self,
        log: Sequence[int],
        outcome: Outcome,
        timings: tuple[Timing, ...],
        limits: Limits,
        host: Host,
    ) -> MatchRecord:
        """The finished match. `log` has its entries in the arrays' log."""
        spec = self.spec
        moves_by_round = b"".join(map(_packed, log)).split(_ROUND_BREAK)
        rounds = [
            Round(deck, moves[0] & _SEAT_BITS, moves)
            for deck, moves in zip(self._decks, moves_by_round, strict=False)
            if moves  # a match that stops early may just have been dealt
        ]
        return MatchRecord(
            id=spec.id,
            rules=spec.rules,
            move_time=limits.move_time,
            time_bank=limits.time_bank,
            bots=spec.names or tuple(bot.name if bot else "autopilot" for bot in spec.lineup),
            seeds=self.seeds,
            rounds=tuple(rounds),
            scores=outcome.points if spec.rules.mode is Mode.ADVANCED else outcome.penguins,
            winners=outcome.winners,
            faults=tuple(self.faults),
            host=Host("none") if any(bot.address for bot in spec.bots) else host,
            timings=timings,
            scripted_moves=len(spec.opening),
            notes=self.notes,
        )


def _micros(seconds: float) -> int:
    return round(seconds * 1e6)


@cache
def _packed(entry: int) -> bytes:
    """What an entry of the arrays' log adds to a match's packed moves."""
    if move := move_of(entry):
        return pack_moves([move])
    return _ROUND_BREAK if entry & _EVENT_BITS >= ROUND_END else b""
