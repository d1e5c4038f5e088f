"""The `nanaref` command. Commands import what they need when they run, so `--help` is quick."""

import contextlib
import io
import os
import sys
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import nanaref
from nanaref.cli import (
    appeal,
    bench,
    check,
    compare,
    debug,
    grade,
    importing,
    init,
    ladder,
    match,
    new,
    play,
    report,
    results,
    review,
    similar,
    tournament,
    tune,
)
from nanaref.cli.help import CommandWithHeadings
from nanaref.cli.terminal import note
from nanaref.errors import BadInput, Error, NeedsConsent, os_errors_explained, refuse_blank
from nanaref.text import unescaped

_COMMANDS: dict[str, list[Callable[..., None]]] = {
    "For bot authors": [
        new.new,
        check.check,
        match.match,
        play.play,
        debug.debug,
        review.review,
        compare.compare,
        bench.bench,
        tune.tune,
        ladder.submit,
    ],
    "For organisers": [
        init.init,
        ladder.handout,
        importing.import_,
        tournament.tournament,
        similar.similar,
        grade.grade,
        appeal.appeal,
        ladder.serve,
        ladder.links,
    ],
    "For anyone with results": [
        results.ranking,
        report.report,
        match.replay,
        results.export,
        results.verify,
    ],
}
# These spawn a worker at once, which then loads its libraries while they load theirs.
_STARTS_BOTS = {
    "check",
    "match",
    "play",
    "debug",
    "review",
    "compare",
    "bench",
    "tune",
    "tournament",
    "similar",
}


def _name_of(command: Callable[..., None]) -> str:
    return command.__name__.rstrip("_")


class _CommandsByAudience(TyperGroup):
    """Lists the commands under who uses them. Typer's own panels need rich, which loads slowly."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for heading, commands in _COMMANDS.items():
            rows = [
                (
                    name.ljust(width),
                    self.commands[name].get_short_help_str(formatter.width - width - 4),
                )
                for name in map(_name_of, commands)
            ]
            with formatter.section(heading):
                formatter.write_dl(rows)


_typer = typer.Typer(
    cls=_CommandsByAudience,
    help="Tournaments for bots that play Nana Toridori.\n\n"
    "Write a bot: nanaref new my_bot.py. Rank a folder of them: nanaref tournament bots/",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _command in chain.from_iterable(_COMMANDS.values()):
    _typer.command(_name_of(_command), cls=CommandWithHeadings)(_command)


def _show_version(is_requested: bool) -> None:
    if is_requested:
        print(f"nanaref {nanaref.__version__}")
        raise typer.Exit


@_typer.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


app = typer.main.get_command(_typer)


def run() -> None:
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    # The referee's matrices are small, and spare threads would only take time from the bots.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if not _STARTS_BOTS.isdisjoint(sys.argv[1:2]) and not {"-h", "--help"} & {*sys.argv}:
        from nanaref.runner.spawning import spawn_early

        with contextlib.suppress(OSError):  # it is tried again when it is needed
            spawn_early()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        run_command(sys.argv[1:])
    except Error as error:
        note(str(error))
        # Discard stdout, or Python would retry a failed write at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        sys.exit(error.exit_code)


def run_command(arguments: list[str]) -> None:
    """Run one command in this process. It ends by raising `SystemExit` or an `Error`."""
    with os_errors_explained():
        _run_with_consent(list(_checked_arguments(arguments)))


def _run_with_consent(arguments: list[str]) -> None:
    """On a terminal, ask before other people's bots run with no sandbox."""
    try:
        app(arguments)
    except NeedsConsent as refusal:
        if not (sys.stdin.isatty() and sys.stderr.isatty()):
            raise
        note(str(refusal).splitlines()[0])
        print("Run these entries with your own rights? [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise BadInput("Nothing was run.") from None
        command, *rest = arguments
        last_option = rest.index("--") if "--" in rest else len(rest)
        app([command, *rest[:last_option], "--sandbox", "off", *rest[last_option:]])


def _checked_arguments(typed: list[str]) -> Iterator[str]:
    """Yield the arguments, refusing blank ones and unescaping file names."""
    for previous, word in zip(["", *typed], typed, strict=False):
        if word.startswith("--") and "=" in word:
            refuse_blank(*word.split("=", 1))
        refuse_blank(previous if previous.startswith("--") else "An argument", word)
        # A file name that is not fit to show is printed with escapes, and may be typed back so.
        is_escaped = not os.path.lexists(word) and os.path.lexists(unescaped(word))
        yield unescaped(word) if is_escaped else word
