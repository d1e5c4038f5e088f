"""Taking a bot through a seat's recorded decisions, and reporting what it does."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from nanaref.entries.snapshot import Snapshot
from nanaref.results.record import Fault, MatchRecord
from nanaref.results.replay import describe_position, new_game, replay
from nanaref.runner.debugging import DebugCall, DebuggedBot
from nanaref.runner.spec import MatchSpec
from nanaref.text import count, duration, one_line
from nanaref.workbench.debug.transcript import Transcript
from nanaref_sdk import Choice, Game
from nanaref_sdk.dealing import Deal

_QUIT = "bdb.BdbQuit"  # the last line of the traceback that leaving pdb makes


@dataclass(frozen=True)
class _RecordedDeal(Deal):
    """A deal that repeats the decks and seeds of a recorded match."""

    decks: tuple[bytes, ...]
    seeds: tuple[int, ...]

    def deck(self, round_number: int) -> tuple[int, ...]:
        if round_number < len(self.decks):
            return tuple(self.decks[round_number])
        return super().deck(round_number)  # an answer that is not the record's may play on

    def seat_seeds(self, seats: int) -> tuple[int, ...]:
        return self.seeds


class RecordedSeat:
    """One seat of a recorded match, up to `last_move`, or else up to the seat's fault."""

    def __init__(self, record: MatchRecord, seat: int, last_move: int | None) -> None:
        self.record, self.seat = record, seat
        self.fault = record.fault_of(seat)
        self.last_move = last_move or (self.fault.move if self.fault else sys.maxsize)
        self._choices = tuple(choice for _, choice in replay(record, new_game(record)))

    @property
    def reaches_the_end(self) -> bool:
        return self.last_move >= len(self._choices)

    def decisions(self) -> Iterator[tuple[int, Game, Choice]]:
        """Each one's number, the game before it, and the recorded choice."""
        game = new_game(self.record)
        for move, (_, choice) in enumerate(replay(self.record, game), 1):
            is_wanted = self.record.scripted_moves < move <= self.last_move
            if is_wanted and game.turn == self.seat and (game.offered or game.legal_plays()):
                yield move, game, choice

    def spec(self, bot: Snapshot, move: int = sys.maxsize) -> MatchSpec:
        """The match as it stood before that move."""
        record = self.record
        return MatchSpec(
            0,
            record.rules,
            tuple(bot if seat == self.seat else None for seat in range(record.rules.seats)),
            _RecordedDeal(b"debug", record.id, tuple(r.deck for r in record.rounds), record.seeds),
            opening=self._choices[: move - 1],
            keeps_notes=True,
        )


class Retracing:
    """Asks a bot that has started each of the seat's decisions, and tells what it answers."""

    def __init__(
        self,
        bot: DebuggedBot,
        snapshot: Snapshot,
        recorded: RecordedSeat,
        transcript: Transcript,
        advice_for: Callable[[str], str],
    ) -> None:
        """`advice_for` gives a line to add to a traceback, if it has one."""
        self._bot, self._snapshot, self._recorded = bot, snapshot, recorded
        self._transcript, self._say = transcript, transcript.say
        self._advice_for = advice_for
        self.fault: Fault | None = None
        """The one that the bot has made this time."""

    def run(self) -> bool:
        """Returns whether every answer was legal and in time, and nothing was raised."""
        fault = self._recorded.fault
        asked, late, departed_at = [], [], None
        for move, game, recorded in self._recorded.decisions():
            asked.append(move)
            self._say(f"Move {move}: {describe_position(game)}")
            if fault and move == fault.move:
                self._say(f"  Here it forfeited in the saved match ({fault.summary}).")
            call = self._ask(move)
            if call.fault:
                self._show_fault(call.fault, call.detail)
                return False
            if call.is_late:
                late.append(move)
            is_before_fault = not fault or move < fault.move
            if is_before_fault and departed_at is None and call.choice != recorded:
                departed_at = move
                self._say(f"  It departs from the record, which has {recorded!r} and goes on so.")

        if asked and self._recorded.reaches_the_end and not self._finish():
            return False
        if late:
            if late != asked[-1:] or self._recorded.reaches_the_end:
                self._say(f"\nIn a tournament it would have timed out at move {late[0]}.")
            return False
        self._summarise(len(asked), departed_at)
        return True

    def _ask(self, move: int) -> DebugCall:
        spec = self._recorded.spec(self._snapshot, move)
        call = self._bot.ask(spec)
        if call.fault:
            return call
        self._say(self._describe_answer(call))
        if call.is_late and call.is_first_of_its_kind:
            self._say("  A tournament warms a bot up first, so it is asked again, in a new match.")
            again = self._bot.ask(replace(spec, id=move))
            if again.fault:
                return again
            call = replace(call, seconds=again.seconds)
            self._say(self._describe_answer(call))
        self._bot.draw_on_bank(spec, call.seconds)
        self._say_if_late(call)
        return call

    def _finish(self) -> bool:
        self._say("The match ends.")
        call = self._bot.finish(self._recorded.spec(self._snapshot))
        if call.reason and not call.detail.endswith(_QUIT):
            self._say(
                f"  Told of that, {call.reason}.", self._transcript.not_yet_shown(call.detail)
            )
        self._say_if_late(call)
        return not (call.reason or call.is_late)

    def _describe_answer(self, call: DebugCall) -> str:
        record = self._recorded.record
        words = f"  keep at {call.choice}" if isinstance(call.choice, int) else f"  {call.choice}"
        if call.seconds > record.move_time / 2:
            words += f", after {duration(call.seconds)} of {duration(record.move_time)}"
        if call.seconds > record.move_time and record.time_bank:
            words += f" and the {duration(call.bank_left)} in its bank"
        return f'{words}  "{one_line(call.note)}"' if call.note else words

    def _say_if_late(self, call: DebugCall) -> None:
        record = self._recorded.record
        if call.is_late:
            bank = " and its bank" if record.time_bank else ""
            limit = f"the move time of {duration(record.move_time)}{bank}"
            self._say(f"  It took longer than {limit}: a time-out.")

    def _show_fault(self, fault: Fault, hint: str) -> None:
        self.fault = fault
        if not fault.detail.endswith(_QUIT):
            detail = fault.detail + hint + self._advice_for(fault.detail)
            position = f"  {fault.position}" if "[" in fault.position else ""
            self._say(f"  It {fault.reason}.", position, self._transcript.not_yet_shown(detail))

    def _summarise(self, answers: int, departed_at: int | None) -> None:
        fault = self._recorded.fault
        has_passed_its_fault = bool(fault and fault.move <= self._recorded.last_move)
        if departed_at:
            comparison = f"first departing at move {departed_at}"
        elif has_passed_its_fault:
            comparison = "as in the saved match up to its fault"
        else:
            comparison = "as in the saved match"
        self._say(f"\n{count(answers, 'legal answer')}, {comparison}.")
        if has_passed_its_fault:
            self._say(
                "It did not fail this time. If you have not changed it, the failure may depend",
                "on state that its matches share, or on the machine.",
            )
