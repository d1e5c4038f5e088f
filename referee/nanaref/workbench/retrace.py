"""Taking a bot through a seat's recorded decisions, and reporting what it does."""

import sys
from collections.abc import Iterator
from typing import Protocol

from nanaref.progress import OnNote
from nanaref.results.record import MatchRecord
from nanaref.results.replay import describe_position, new_game, replay
from nanaref.text import count, one_line
from nanaref_sdk import Choice, Game


class DebugTarget(Protocol):
    """The bot that is being debugged. Its methods tell the user what it does."""

    missing_context: str
    """What the bot had in the match and lacks here, in words for the user."""

    def ask(self, game: Game) -> Choice | None:
        """The bot's answer for the seat on turn, or None if that is a fault."""

    def finish(self, game: Game, seat: int) -> bool:
        """Tell the bot that the match has ended. Returns False if the bot fails."""


def describe_answer(choice: Choice, note: str, remark: str = "") -> str:
    answer = f"keep at {choice}" if isinstance(choice, int) else str(choice)
    quoted = f'  "{one_line(note)}"' if note else ""
    return f"  {answer}{remark}{quoted}"


def last_move_to_ask(record: MatchRecord, seat: int, last_move: int | None) -> int:
    """The move to stop after: the one that was asked for, or else the seat's fault."""
    fault = record.fault_of(seat)
    return last_move or (fault.move if fault else sys.maxsize)


def recorded_decisions(
    record: MatchRecord, game: Game, seat: int, last: int
) -> Iterator[tuple[int, Choice]]:
    """Replay up to move `last`, and yield the seat's decisions: each one's number and choice."""
    for move, (_, choice) in enumerate(replay(record, game), 1):
        if move > last:
            return
        has_a_choice = game.offered or game.legal_plays()
        if game.turn == seat and has_a_choice and move > record.scripted_moves:
            yield move, choice


def retrace(
    bot: DebugTarget, record: MatchRecord, seat: int, last_move: int | None, say: OnNote
) -> bool:
    """Ask the bot each of the seat's decisions, and report its answers.

    Returns whether every answer was legal and in time, and nothing was raised.
    """
    fault, last = record.fault_of(seat), last_move_to_ask(record, seat, last_move)
    game, asked, departed_at = new_game(record), 0, None
    for move, recorded in recorded_decisions(record, game, seat, last):
        asked += 1
        say(f"Move {move}: {describe_position(game)}")
        if fault and move == fault.move:
            say(f"  Here it forfeited ({fault.summary}).")
        choice = bot.ask(game)
        if choice is None:
            return False
        is_before_fault = not fault or move < fault.move
        if is_before_fault and departed_at is None and choice != recorded:
            departed_at = move
            say(f"  It departs from the record, which has {recorded!r} and goes on so.")

    if asked and game.over:
        say("The match ends.")
        if not bot.finish(game, seat):
            return False
    has_passed_its_fault = bool(fault and fault.move <= last)
    if departed_at:
        comparison = f"first departing at move {departed_at}"
    else:
        comparison = "as in the record" + (" up to its fault" if has_passed_its_fault else "")
    say(f"\n{count(asked, 'legal answer')}, {comparison}.")
    if has_passed_its_fault:
        say("It did not fail this time. If its code is unchanged, the cause may be")
        say(f"what it had then and has not here: {bot.missing_context}.")
    return True
