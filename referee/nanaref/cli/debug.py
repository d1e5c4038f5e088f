"""`nanaref debug`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from nanaref.cli import options
from nanaref.cli.terminal import note, say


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
    python: Annotated[
        Path | None, typer.Option(metavar="PATH", help="To run it on. [default: the tournament's]")
    ] = None,
    contest: options.Contest = None,
) -> None:
    """Retrace a seat's decisions with a Python bot.

    It runs on this terminal and is never cut short, so print() and breakpoint() work.
    It stops at the seat's fault. Exit 1 if the bot fails or is too slow.
    """
    from nanaref.workbench.debug import debug

    is_terminal = sys.stdin.isatty() and sys.stdout.isatty()
    post_mortem = is_terminal if pdb is None else pdb
    raise typer.Exit(
        debug(
            source,
            number,
            bot,
            seat=seat,
            move=move,
            post_mortem=post_mortem,
            python=python,
            contest=contest,
            say=say,
            note=note,
        )
    )
