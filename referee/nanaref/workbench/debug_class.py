"""Running a Bot class in this process, where print, breakpoints and a post-mortem work."""

import bdb
import contextlib
import pdb
import sys
from collections.abc import Iterator
from dataclasses import dataclass

from nanaref.progress import OnNote
from nanaref.results.record import MatchRecord
from nanaref.results.replay import describe_position
from nanaref.text import duration
from nanaref.workbench.debug_process import allowed_seconds, watch_breakpoints
from nanaref.workbench.retrace import describe_answer
from nanaref_sdk import Bot, Choice, Game, IllegalMove, turn
from nanaref_sdk.dealing import decision_seed
from nanaref_sdk.packed import LazyHistory
from nanaref_sdk.serving.loading import format_failure
from nanaref_sdk.serving.notebook import seconds_not_kept_waiting
from nanaref_sdk.serving.seat import NotAMove, Seat


@dataclass
class _TimedCall:
    notes: turn.NoteBuffer
    seconds: float = 0.0


class ClassInProcess:
    """A `retrace.DebugTarget` that calls a Bot class directly."""

    missing_context = "a limit, the sandbox or its other matches"

    def __init__(
        self, bot_class: type[Bot], record: MatchRecord, say: OnNote, post_mortem: bool
    ) -> None:
        self._bot = Seat(bot_class)
        self._seeds = record.seeds
        self._move_time = record.move_time
        self._say = say
        self._post_mortem = post_mortem
        self._breakpoints = watch_breakpoints()

    def ask(self, game: Game) -> Choice | None:
        view = game.view(self._move_time)._replace(history=LazyHistory.of(game.history))
        seed = decision_seed(self._seeds[game.turn], len(game.history))
        try:
            with self._timed() as call:
                choice = self._bot.decide(view, seed)
        except NotAMove as error:
            self._say(f"  It {error}")
            return None
        except BaseException as error:
            self._show_failure(error)
            return None
        remark = ""
        if call.seconds > self._move_time / 2:
            remark = f", after {duration(call.seconds)} of {duration(self._move_time)}"
        self._say(describe_answer(choice, call.notes.note, remark))
        if not self._was_in_time(call):
            return None
        try:
            game.copy().apply(choice)
        except IllegalMove as error:
            self._say(f"  It {error}.\n  {describe_position(game, choice)}")
            return None
        return choice

    def finish(self, game: Game, seat: int) -> bool:
        try:
            with self._timed() as call:
                self._bot.finish(game.outcome(seat), game.history)
        except BaseException as error:
            self._show_failure(error)
            return False
        return self._was_in_time(call)

    @contextlib.contextmanager
    def _timed(self) -> Iterator[_TimedCall]:
        """Time a call. One that used a debugger counts as 0, since that time is not the bot's."""
        breakpoints_before, started = len(self._breakpoints), seconds_not_kept_waiting()
        with turn.timed(self._move_time) as notes:
            call = _TimedCall(notes)
            yield call
        if not sys.gettrace() and len(self._breakpoints) == breakpoints_before:
            call.seconds = seconds_not_kept_waiting() - started

    def _was_in_time(self, call: _TimedCall) -> bool:
        if call.seconds <= allowed_seconds(self._move_time):
            return True
        self._say(
            f"  It took longer than the move time of {duration(self._move_time)}: a time-out."
        )
        return False

    def _show_failure(self, error: BaseException) -> None:
        """Show what the bot raised. For Ctrl-C, that shows where it is stuck."""
        if isinstance(error, bdb.BdbQuit):
            return
        self._say(bot_traceback(error))
        if self._post_mortem:
            pdb.post_mortem(error.__traceback__)
        if isinstance(error, KeyboardInterrupt):
            raise error


def bot_traceback(error: BaseException) -> str:
    """The error's traceback as text, without the frame that caught it."""
    assert error.__traceback__
    return format_failure(error.with_traceback(error.__traceback__.tb_next or error.__traceback__))
