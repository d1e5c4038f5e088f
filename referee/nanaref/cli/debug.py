"""`nanaref debug`."""

import contextlib
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nanaref.cli import options
from nanaref.cli.terminal import note, say
from nanaref.errors import BadInput, NanarefError
from nanaref.text import count, duration, shell_word

if TYPE_CHECKING:
    from nanaref.results.record import MatchRecord
    from nanaref_sdk import Bot


def debug(
    source: options.MatchSource,
    bot: Annotated[Path, typer.Option(metavar="PATH", help="The Python bot to run, unconfined.")],
    number: options.MatchNumber = None,
    seat: Annotated[int | None, typer.Option(help="Its seat, where that is unclear.")] = None,
    move: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Stop after this move of the match.")
    ] = None,
    pdb: Annotated[
        bool | None,
        typer.Option(
            "--pdb/--no-pdb", help="Post-mortem on an exception. [default: on a terminal]"
        ),
    ] = None,
) -> None:
    """Ask a Python bot again what its seat was asked, in this process and with no clock.

    print() and breakpoint() work. It stops at the seat's fault. Exit 1 if the bot fails again.
    """
    from nanaref.bots.discovery import find_one_bot
    from nanaref.report.story import UNCONFINED
    from nanaref.results.matchfile import load_match
    from nanaref_sdk.loading import format_failure, load_bot

    record = load_match(source, number)
    options.check_seat(seat, record.rules.seats)
    found = find_one_bot(bot, note)
    seat = _seat_of(record, found.name) if seat is None else seat
    file = (found.path / "bot.py" if found.path.is_dir() else found.path).absolute()
    if not file.is_file():
        which = f" {number}" if number else ""
        raise BadInput(
            f"{bot} is not a Python bot, so it cannot run in this process. See what it saw with: "
            f"nanaref replay {shell_word(source)}{which} --seat {seat}"
        )
    say(f"Match {record.id}, seat {seat} ({record.bots[seat]}), played by {bot}.")
    if not record.sandboxed:
        note(UNCONFINED)
    post_mortem = sys.stdin.isatty() and sys.stdout.isatty() if pdb is None else pdb
    sys.dont_write_bytecode = True
    with contextlib.chdir(file.parent):
        try:
            bot_class = load_bot(file)
        except (Exception, SystemExit) as error:
            raise NanarefError(f"{bot} did not start:\n{format_failure(error)}") from None
        if not _retrace(record, seat, bot_class, move, post_mortem):
            raise typer.Exit(1)


def _seat_of(record: "MatchRecord", name: str) -> int:
    named = {seat for seat, bot in enumerate(record.bots) if bot == name}
    faulty = {fault.seat for fault in record.faults}
    for seats in (named & faulty, named, set() if named else faulty):
        if len(seats) == 1:
            return seats.pop()
    listed = ", ".join(f"{seat} {bot}" for seat, bot in enumerate(record.bots))
    raise BadInput(f"Say which seat {name} should take, with --seat. The seats are: {listed}")


def _retrace(
    record: "MatchRecord",
    seat: int,
    bot_class: "type[Bot]",
    last_move: int | None,
    post_mortem: bool,
) -> bool:
    import bdb
    import pdb
    import time

    from nanaref.play.retrace import questions
    from nanaref.results.replay import describe_position
    from nanaref_sdk import IllegalMove
    from nanaref_sdk.loading import format_failure
    from nanaref_sdk.seat import NotAMove, Seat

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
            say(
                f"  Here it forfeited ({fault.kind}){f': it {fault.reason}' if fault.reason else ''}."
            )
        choice = None
        try:
            started = time.perf_counter()
            choice = driver.decide(question.view, question.seed)
            seconds = time.perf_counter() - started
            question.game.copy().apply(choice)
        except bdb.BdbQuit:
            return False
        except BaseException as error:
            if isinstance(error, IllegalMove) and (
                choice is not None or isinstance(error, NotAMove)
            ):
                say(f"  It {str(error).rstrip('.')}\n  {describe_position(question.game, choice)}")
                return False
            say(format_failure(error))
            if post_mortem:
                pdb.post_mortem(error.__traceback__)
            if isinstance(error, KeyboardInterrupt):
                raise
            return False
        is_slow = seconds > record.move_time / 2
        say(
            f"  {choice!r}"
            + f", after {duration(seconds)} of {duration(record.move_time)}" * is_slow
        )
        if departed_at is None and question.recorded not in (None, choice):
            departed_at = question.move
            say(f"  It departs from the record, which has {question.recorded!r} and goes on so.")
    same = "as in the record" if departed_at is None else f"first departing at move {departed_at}"
    say(f"\n{count(asked, 'legal answer')}, {same}.")
    return True
