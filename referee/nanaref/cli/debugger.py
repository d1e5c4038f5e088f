"""Taking a Bot class through a seat's recorded decisions, and telling what it does."""

import bdb
import pdb
import sys
import time

from nanaref.cli.terminal import say
from nanaref.results.record import MatchRecord
from nanaref.results.replay import describe_position, new_game
from nanaref.text import count, duration
from nanaref.workbench.debug import Question, questions
from nanaref_sdk import Bot, Choice, IllegalMove
from nanaref_sdk.loading import format_failure
from nanaref_sdk.seat import NotAMove, Seat


def retrace(
    record: MatchRecord, seat: int, bot_class: type[Bot], last_move: int | None, post_mortem: bool
) -> bool:
    """Returns whether every answer was legal, and nothing was raised."""
    fault = record.fault_of(seat)
    stop = last_move or (fault.move if fault else sys.maxsize)
    driver = Seat(bot_class)
    asked, departed_at = 0, None
    game = new_game(record)
    for question in questions(record, seat, game):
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
    if asked and stop >= len(game.moves) and game.over:
        say("The match ends.")
        try:
            driver.finish(game.outcome(seat), game.history)
        except BaseException as error:
            _show_failure(error, post_mortem)
            return False
    same = "as in the record" if departed_at is None else f"first departing at move {departed_at}"
    if departed_at is None and fault and fault.move <= stop:
        same += " up to its fault"
    say(f"\n{count(asked, 'legal answer')}, {same}.")
    return True


def own_failure(error: BaseException) -> str:
    """Its traceback, without the frame that caught it."""
    assert error.__traceback__
    return format_failure(error.with_traceback(error.__traceback__.tb_next or error.__traceback__))


def _show_failure(error: BaseException, post_mortem: bool) -> None:
    """Ctrl-C too, which shows where a bot is stuck."""
    if isinstance(error, bdb.BdbQuit):
        return
    say(own_failure(error))
    if post_mortem:
        pdb.post_mortem(error.__traceback__)
    if isinstance(error, KeyboardInterrupt):
        raise error


def _ask(driver: Seat, question: Question, post_mortem: bool) -> Choice | None:
    started = time.perf_counter()
    try:
        choice = driver.decide(question.view, question.seed)
    except NotAMove as error:
        say(f"  It {error}")
        return None
    except BaseException as error:
        _show_failure(error, post_mortem)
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
