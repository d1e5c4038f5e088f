"""Taking a Bot class through a seat's recorded decisions, and telling what it does."""

import bdb
import pdb
import sys
import time

from nanaref.cli.terminal import say
from nanaref.play.retrace import Question, questions
from nanaref.results.record import MatchRecord
from nanaref.results.replay import describe_position
from nanaref.text import count, duration
from nanaref_sdk import Bot, Choice, IllegalMove
from nanaref_sdk.loading import format_failure
from nanaref_sdk.seat import NotAMove, Seat


def retrace(
    record: MatchRecord, seat: int, bot_class: type[Bot], last_move: int | None, post_mortem: bool
) -> bool:
    """Returns whether every answer was legal."""
    fault = record.fault_of(seat)
    stop = last_move or (fault.move if fault else sys.maxsize)
    driver = Seat(bot_class)
    asked, departed_at = 0, None
    for question in questions(record, seat):
        if question.move > stop:
            break
        asked += 1
        say(f"Move {question.move}: {describe_position(question.game)}")
        if fault and question.move == fault.move:
            say(f"  Here it forfeited ({fault.summary}).")
        choice = _ask(driver, question, post_mortem)
        if choice is None:
            return False
        if departed_at is None and question.recorded not in (None, choice):
            departed_at = question.move
            say(f"  It departs from the record, which has {question.recorded!r} and goes on so.")
    same = "as in the record" if departed_at is None else f"first departing at move {departed_at}"
    if departed_at is None and fault and fault.move <= stop:
        same += " up to its fault"
    say(f"\n{count(asked, 'legal answer')}, {same}.")
    return True


def own_failure(error: BaseException) -> str:
    """Its traceback, without the frame that caught it."""
    assert error.__traceback__
    return format_failure(error.with_traceback(error.__traceback__.tb_next or error.__traceback__))


def _ask(driver: Seat, question: Question, post_mortem: bool) -> Choice | None:
    started = time.perf_counter()
    try:
        choice = driver.decide(question.view, question.seed)
    except bdb.BdbQuit:
        return None
    except NotAMove as error:
        say(f"  It {error}")
        return None
    except BaseException as error:  # Ctrl-C too, which shows where a bot is stuck
        say(own_failure(error))
        if post_mortem:
            pdb.post_mortem(error.__traceback__)
        if isinstance(error, KeyboardInterrupt):
            raise
        return None
    seconds, limit = time.perf_counter() - started, question.view.move_time
    slowly = f", after {duration(seconds)} of {duration(limit)}" if seconds > limit / 2 else ""
    say(f"  {f'keep at {choice}' if isinstance(choice, int) else choice}{slowly}")
    try:
        question.game.copy().apply(choice)
    except IllegalMove as error:
        say(f"  It {error}.\n  {describe_position(question.game, choice)}")
        return None
    return choice
