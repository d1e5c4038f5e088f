"""The `nanaref` command. Commands import what they need when they run, so `--help` is quick."""

import io
import os
import sys
from collections.abc import Iterator
from typing import Annotated

import typer

import nanaref
from nanaref.cli import (
    bench,
    compare,
    debug,
    decisions,
    importing,
    ladder,
    match,
    new,
    play,
    results,
    tournament,
    tune,
)
from nanaref.cli import check as check_command
from nanaref.cli.terminal import note
from nanaref.errors import Error, os_errors_explained, refuse_blank
from nanaref.text import unescaped

app = typer.Typer(
    help="Tournaments for bots that play Nana Toridori.\n\n"
    "Write a bot: nanaref new my_bot.py. Rank a folder of them: nanaref tournament bots/",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    *(tournament.tournament, results.ranking, results.report, results.export, results.verify),
    *(new.new, check_command.check, match.match, match.replay, debug.debug, compare.compare),
    *(bench.bench, tune.tune, play.play, importing.import_, decisions.grade, decisions.appeal),
    *(ladder.serve, ladder.links, ladder.submit),
):
    app.command(command.__name__.rstrip("_"))(command)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(f"nanaref {nanaref.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def run() -> None:
    if sys.argv[1:2] == ["debug"]:
        from nanaref.workbench.debug_process import restart_with_hash_seed

        restart_with_hash_seed()
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    # Its matrices are small, and spare threads would only take time from the bots.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        with os_errors_explained():
            app(list(_arguments(sys.argv[1:])))
    except Error as error:
        note(str(error))
        os.dup2(
            os.open(os.devnull, os.O_WRONLY), 1
        )  # or a write that failed is tried again at exit
        sys.exit(error.exit_code)


def _arguments(typed: list[str]) -> Iterator[str]:
    for before, word in zip(["", *typed], typed, strict=False):
        if word.startswith("--") and "=" in word:
            refuse_blank(*word.split("=", 1))
        refuse_blank(before if before.startswith("--") else "An argument", word)
        # A file name that is not fit to show is printed with escapes, and may be typed back so.
        is_escaped = not os.path.lexists(word) and os.path.lexists(unescaped(word))
        yield unescaped(word) if is_escaped else word
