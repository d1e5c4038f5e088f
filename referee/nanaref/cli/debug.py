"""`nanaref debug`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from nanaref.cli import options
from nanaref.cli.terminal import note, write
from nanaref.settings.declarations import HOST, names_of


@options.with_flags(names_of(HOST))
def debug(
    source: options.MatchSource,
    bot: Annotated[Path, typer.Option(metavar="PATH", help="The bot to ask.")],
    number: options.MatchNumber = None,
    seat: Annotated[
        int | None, typer.Option(metavar="N", help="The seat to replay. [default: the bot's own]")
    ] = None,
    move: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Stop after this move of the match.")
    ] = None,
    pdb: Annotated[
        bool | None,
        typer.Option("--pdb/--no-pdb", help="Open pdb on an exception. [default: on a terminal]"),
    ] = None,
    requests: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Save what a stdio bot is sent, to use with gdb."),
    ] = None,
    **flags: Any,
) -> None:
    """Put a bot through a stored match again, to find a bug.

    The bot runs in the sandbox, with no time limit. Its output is shown, and breakpoint()
    works. The match stops where the seat forfeited. Exit 1 if the bot fails or is too slow.
    """
    from nanaref.workbench.debug.debug import debug

    is_terminal = sys.stdin.isatty() and sys.stdout.isatty()
    has_passed = debug(
        source,
        number,
        bot,
        seat=seat,
        move=move,
        post_mortem=is_terminal if pdb is None else pdb,
        requests=requests,
        flags=flags,
        write=write,
        note=note,
    )
    raise typer.Exit(0 if has_passed else 1)
