"""Taking a Bot class through a seat's recorded decisions, and telling what it does."""

import bdb
import contextlib
import pdb
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass

from nanaref.match.spec import MatchSpec
from nanaref.match.state import Match
from nanaref.progress import OnNote
from nanaref.results.record import MatchRecord
from nanaref.results.replay import describe_position, new_game, replay
from nanaref.text import count, duration
from nanaref.workbench.debug_process import watch_breakpoints
from nanaref_sdk import Bot, Choice, IllegalMove
from nanaref_sdk.dealing import Deal
from nanaref_sdk.loading import format_failure
from nanaref_sdk.seat import NotAMove, Seat


@dataclass(frozen=True)
class _RecordedDeal(Deal):
    """A match file has the decks and the seeds, but not the secret behind them."""

    record: MatchRecord

    def deck(self, round_number: int) -> tuple[int, ...]:
        return tuple(self.record.rounds[round_number].deck)

    def seat_seeds(self, seats: int) -> tuple[int, ...]:
        return self.record.seeds


@dataclass
class _Took:
    limit: float
    seconds: float = 0.0

    @property
    def remark(self) -> str:
        is_close = self.seconds > self.limit / 2
        return f", after {duration(self.seconds)} of {duration(self.limit)}" if is_close else ""


class Retrace:
    def __init__(self, bot_class: type[Bot], say: OnNote, post_mortem: bool) -> None:
        self._bot, self._say, self._post_mortem = Seat(bot_class), say, post_mortem
        self._breakpoints = watch_breakpoints()

    def passes(self, record: MatchRecord, seat: int, last_move: int | None) -> bool:
        """Whether every answer was legal and in time, and nothing was raised."""
        say, fault = self._say, record.fault_of(seat)
        stop = last_move or (fault.move if fault else sys.maxsize)
        recorded = tuple(choice for _, choice in replay(record, new_game(record)))
        spec = MatchSpec(
            *(record.id, record.rules, (), _RecordedDeal(b"", record.id, record)),
            opening=recorded[: record.scripted_moves],
        )
        match = Match(spec, record.move_time)
        game = match.game
        asked, departed_at = 0, None
        while (turn := match.advance()) is not None and (move := len(game.moves) + 1) <= stop:
            if turn == seat:
                asked += 1
                say(f"Move {move}: {describe_position(game)}")
                if fault and move == fault.move:
                    say(f"  Here it forfeited ({fault.summary}).")
                if (choice := self._ask(match)) is None:
                    return False
                then, was_its_own = recorded[move - 1], not fault or move < fault.move
                if was_its_own and departed_at is None and choice != then:
                    departed_at = move
                    say(f"  It departs from the record, which has {then!r} and goes on so.")
            match.apply(recorded[move - 1])
        if asked and game.over:
            say("The match ends.")
            try:
                with self._timed(record.move_time) as took:
                    self._bot.finish(game.outcome(seat), game.history)
            except BaseException as error:
                self._show_failure(error)
                return False
            if self._is_late(took):
                return False
        same = f"first departing at move {departed_at}" if departed_at else "as in the record"
        if not departed_at and fault and fault.move <= stop:
            same += " up to its fault"
        say(f"\n{count(asked, 'legal answer')}, {same}.")
        return True

    def _ask(self, match: Match) -> Choice | None:
        view = match.question.view()
        try:
            with self._timed(view.move_time) as took:
                choice = self._bot.decide(view, match.question.seed)
        except NotAMove as error:
            self._say(f"  It {error}")
            return None
        except BaseException as error:
            self._show_failure(error)
            return None
        self._say(f"  {f'keep at {choice}' if isinstance(choice, int) else choice}{took.remark}")
        if self._is_late(took):
            return None
        try:
            match.game.copy().apply(choice)
        except IllegalMove as error:
            self._say(f"  It {error}.\n  {describe_position(match.game, choice)}")
            return None
        return choice

    @contextlib.contextmanager
    def _timed(self, limit: float) -> Iterator[_Took]:
        """Time that a person spends in a debugger is not the bot's, so then nothing is counted."""
        took, started = _Took(limit), time.perf_counter()
        stops = len(self._breakpoints)
        yield took
        if not sys.gettrace() and len(self._breakpoints) == stops:
            took.seconds = time.perf_counter() - started

    def _is_late(self, took: _Took) -> bool:
        if took.seconds > took.limit:
            self._say(f"  It took longer than the move time of {duration(took.limit)}: a time-out.")
        return took.seconds > took.limit

    def _show_failure(self, error: BaseException) -> None:
        """Ctrl-C too, which shows where a bot is stuck."""
        if isinstance(error, bdb.BdbQuit):
            return
        self._say(own_failure(error))
        if self._post_mortem:
            pdb.post_mortem(error.__traceback__)
        if isinstance(error, KeyboardInterrupt):
            raise error


def own_failure(error: BaseException) -> str:
    """Its traceback, without the frame that caught it."""
    assert error.__traceback__
    return format_failure(error.with_traceback(error.__traceback__.tb_next or error.__traceback__))
