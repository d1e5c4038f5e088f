"""Taking a Bot class through a seat's recorded decisions, and telling what it does."""

import bdb
import contextlib
import pdb
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass

from nanaref.progress import OnNote
from nanaref.results.record import MatchRecord
from nanaref.results.replay import describe_position, new_game, replay
from nanaref.text import count, duration
from nanaref.workbench.debug_process import watch_breakpoints
from nanaref_sdk import Bot, Choice, Game, IllegalMove
from nanaref_sdk.dealing import decision_seed
from nanaref_sdk.serving.loading import format_failure
from nanaref_sdk.serving.packed import LazyHistory
from nanaref_sdk.serving.seat import NotAMove, Seat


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
        game, asked, departed_at = new_game(record), 0, None
        for _, then in replay(record, game):
            if (move := len(game.moves) + 1) > stop:
                break
            has_a_choice = game.offered or game.legal_plays()
            if game.turn == seat and has_a_choice and move > record.scripted_moves:
                asked += 1
                say(f"Move {move}: {describe_position(game)}")
                if fault and move == fault.move:
                    say(f"  Here it forfeited ({fault.summary}).")
                if (choice := self._ask(game, record)) is None:
                    return False
                was_its_own = not fault or move < fault.move
                if was_its_own and departed_at is None and choice != then:
                    departed_at = move
                    say(f"  It departs from the record, which has {then!r} and goes on so.")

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

    def _ask(self, game: Game, record: MatchRecord) -> Choice | None:
        view = game.view(record.move_time)._replace(history=LazyHistory.of(game.history))
        seed = decision_seed(record.seeds[game.turn], len(game.history))
        try:
            with self._timed(view.move_time) as took:
                choice = self._bot.decide(view, seed)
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
            game.copy().apply(choice)
        except IllegalMove as error:
            self._say(f"  It {error}.\n  {describe_position(game, choice)}")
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
