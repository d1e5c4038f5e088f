"""`nanaref debug`."""

import contextlib
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nanaref.cli import options
from nanaref.cli.terminal import note, say
from nanaref.errors import BadInput, NanarefError
from nanaref.text import shell_word

if TYPE_CHECKING:
    from nanaref.results.record import MatchRecord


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
    """Retrace a seat's decisions with a Python bot.

    It runs in this process with no clock, so print() and breakpoint() work.
    It stops at the seat's fault. Exit 1 if the bot fails again.
    """
    from nanaref.bots.discovery import find_one_bot
    from nanaref.cli.debugger import retrace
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
        if not retrace(record, seat, bot_class, move, post_mortem):
            raise typer.Exit(1)


def _seat_of(record: "MatchRecord", name: str) -> int:
    named = {seat for seat, bot in enumerate(record.bots) if bot == name}
    faulty = {fault.seat for fault in record.faults}
    for seats in (named & faulty, named, set() if named else faulty):
        if len(seats) == 1:
            return seats.pop()
    listed = ", ".join(f"{seat} {bot}" for seat, bot in enumerate(record.bots))
    raise BadInput(f"Say which seat {name} should take, with --seat. The seats are: {listed}")
