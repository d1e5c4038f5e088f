"""Asking a bot in any language, through the runner, what a recorded seat was asked."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import count

from nanaref.progress import OnNote
from nanaref.report.faults import excerpt
from nanaref.results.record import Fault, MatchRecord
from nanaref.results.replay import choice_of, new_game, replay
from nanaref.runner.interface import AddedBot
from nanaref.runner.process_runner import ProcessRunner
from nanaref.runner.spec import MatchSpec
from nanaref.runner.updates import Activity, RunnerUpdate
from nanaref.workbench.retrace import describe_answer, last_move_to_ask, recorded_decisions
from nanaref_sdk.dealing import Deal
from nanaref_sdk.rules import Choice, Game, Move

_MAX_LINES = 200  # of output, for one decision


@dataclass(frozen=True)
class _RecordedDeal(Deal):
    """A deal that repeats the decks and seeds of a recorded match."""

    decks: tuple[bytes, ...]
    seeds: tuple[int, ...]

    def deck(self, round_number: int) -> tuple[int, ...]:
        if round_number < len(self.decks):
            return tuple(self.decks[round_number])
        return super().deck(round_number)  # the match has left the record, and runs longer

    def seat_seeds(self, seats: int) -> tuple[int, ...]:
        return self.seeds


class RunningProgram:
    """A `retrace.DebugTarget` that plays through the runner, with the rivals' recorded moves.

    Where the bot departs from the record, its match is abandoned, and another begins at its next
    decision. The bot is then sent the whole history, as after a restart.
    """

    missing_context = "its other matches, and the machine as it was"

    def __init__(
        self,
        runner: ProcessRunner,
        added: AddedBot,
        record: MatchRecord,
        seat: int,
        last_move: int | None,
        say: OnNote,
    ) -> None:
        self._runner = runner
        self._bot = added.snapshot
        self._record = record
        self._seat = seat
        self._say = say
        self._moves, self._choices = zip(*replay(record, new_game(record)), strict=True)
        self._last_move = last_move_to_ask(record, seat, last_move)
        self._moves_to_ask = [
            move for move, _ in recorded_decisions(record, new_game(record), seat, self._last_move)
        ]
        self._ids = count(1)
        self._played: MatchRecord | None = None
        self._played_moves: list[Move] = []
        self._in_sync_until = 0
        """The last move at which the position in `_played` is that of the record."""
        self._output: dict[int, bytes] = defaultdict(bytes)
        """What the bot printed, keyed by the move that followed. 0 is the end of the match."""
        self._failure_at_end = ""
        self._show(added.output)

    def ask(self, game: Game) -> Choice | None:
        move = len(game.moves) + 1
        if move > self._in_sync_until:
            self._play_from(move)
        assert self._played
        output = self._output.pop(move, b"")
        if output.strip() and move + 1 in self._moves_to_ask and move < self._in_sync_until:
            # No rival moves in between, so the runner reports both decisions' output as one.
            self._say(f"  For this move and for move {move + 1}, it printed:")
        self._show(output)
        fault = self._played.fault_of(self._seat)
        if fault and fault.move == move:
            self._show_fault(fault)
            return None
        choice = choice_of(self._played_moves[move - 1], game.hands[game.turn])
        self._say(describe_answer(choice, self._played.notes.get(move, "")))
        return choice

    def finish(self, game: Game, seat: int) -> bool:
        self._show(self._output.pop(0, b""))
        if self._failure_at_end:
            self._say(excerpt(self._failure_at_end, _MAX_LINES))
        return not self._failure_at_end

    def _play_from(self, first: int) -> None:
        """Play on from the record's move `first`, for as long as the bot keeps to the record."""
        spec = self._spec_from(first)
        self._output.clear()
        update, moves_made = self._runner.play_synchronously([spec], batch_size=1), first - 1
        while True:
            self._record_activity(update, moves_made)
            made = (
                _moves_of(update.records[0])
                if update.records
                else self._runner.moves_so_far(spec.id)
            )
            moves_made = len(made)
            keeps_to_the_record = tuple(made) == self._moves[:moves_made]
            if update.records or not keeps_to_the_record or moves_made >= self._last_move:
                break
            update = self._runner.move(spec.id, self._choices[moves_made])
        [self._played] = update.records or self._runner.hand_over(spec.id).records
        self._played_moves = made
        pairs = enumerate(zip(made, self._moves, strict=False), 1)
        self._in_sync_until = next(
            (move for move, (replayed, recorded) in pairs if replayed != recorded), moves_made
        )

    def _spec_from(self, first: int) -> MatchSpec:
        record, seats = self._record, range(self._record.rules.seats)
        decks = tuple(round_.deck for round_ in record.rounds)
        return MatchSpec(
            next(self._ids),
            record.rules,
            tuple(self._bot if seat == self._seat else None for seat in seats),
            _RecordedDeal(b"debug", record.id, decks, record.seeds),
            opening=self._choices[: first - 1],
            max_decisions=sum(move >= first for move in self._moves_to_ask),
            manual_seats=tuple(seat for seat in seats if seat != self._seat),
            keeps_notes=True,
        )

    def _record_activity(self, update: RunnerUpdate, moves_before: int) -> None:
        activity = dict(update.activity).get(self._bot, Activity())
        next_decision = next((move for move in self._moves_to_ask if move > moves_before), 0)
        self._output[next_decision] += activity.output
        self._failure_at_end = activity.failure_at_end

    def _show(self, output: bytes) -> None:
        if output.strip():
            self._say(excerpt(output.decode(errors="replace"), _MAX_LINES))

    def _show_fault(self, fault: Fault) -> None:
        self._say(f"  It {fault.reason}.\n  {fault.position}")
        self._show(fault.detail.encode())


def _moves_of(record: MatchRecord) -> list[Move]:
    return [move for round_ in record.rounds for move in round_.moves]
