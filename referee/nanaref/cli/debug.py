"""`nanaref debug`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from nanaref.cli import options
from nanaref.cli.terminal import note, say
from nanaref.settings.declarations import HOST, names_of


@options.with_flags(names_of(HOST))
def debug(
    source: options.MatchSource,
    bot: Annotated[Path, typer.Option(metavar="PATH", help="The bot to ask.")],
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
    **flags: Any,
) -> None:
    """Retrace a seat's decisions with a bot.

    A Python bot runs unconfined on this terminal, so print() and breakpoint() work.
    Any other runs as in a tournament, and its standard error is shown.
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
            flags=flags,
            say=say,
            note=note,
        )
    )
