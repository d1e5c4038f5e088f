"""The arguments and flags that several commands share."""

import inspect
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import typer

from nanaref.errors import BadInput
from nanaref.process.limits import SandboxPolicy
from nanaref_sdk.rules import Mode

Command = TypeVar("Command", bound=Callable[..., None])


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    MARKDOWN = "markdown"


Bots = Annotated[
    list[Path],
    typer.Argument(
        metavar="BOTS...", help="Bots, or folders of bots. sample/ is the bundled ones."
    ),
]
ResultsFolder = Annotated[Path, typer.Argument(metavar="DIR", help="A tournament's results.")]
MatchSource = Annotated[
    Path, typer.Argument(metavar="DIR", help="A tournament's results, or a match file.")
]
MatchNumber = Annotated[
    int | None, typer.Argument(metavar="[MATCH]", help="Its number. A one-match file needs none.")
]
Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="FILE", help="Write to a file. Excel reads its CSV."),
]
Html = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Write a self-contained replay page instead.")
]
TableOrJson = Annotated[Literal["table", "json"], typer.Option("--format")]
Against = Annotated[
    list[Path] | None, typer.Option(metavar="BOTS", help="Opponents. [default: samples]")
]
MoreOpponents = Annotated[list[Path] | None, typer.Argument(hidden=True, metavar="")]


def opponents(against: list[Path] | None, more: list[Path] | None, usage: str) -> list[Path]:
    """An option takes one value, so the rest of `--against A B C` arrive as arguments."""
    if more and not against:
        raise BadInput(f"{usage}. Name opponents, such as {more[0]}, after --against.")
    return [*(against or ()), *(more or ())]


def _flag(kind: Any, metavar: str | None, help: str, *names: str) -> Any:
    return Annotated[kind | None, typer.Option(*names, metavar=metavar, help=help)]


# `tournament.config` reads their values, so that the Python API refuses what the commands refuse.
_FLAGS = {
    "budget": _flag(str, "TIME", "Play what fits, such as 30m."),
    "seats": _flag(int, "N", "3 to 6. [default: 4, or 3 for three bots]"),
    "mode": _flag(Mode, None, "Scoring. [default: advanced]"),
    "highest_wins": _flag(
        bool, None, "Only the highest score wins, not all on 10 or more.", "--highest-wins"
    ),
    "seed": _flag(str, "S", "Repeatable deals, for experiments and not contests."),
    "jobs": _flag(int, "N", "Bots thinking at once. [default: all cores]"),
    "move_time": _flag(str, "TIME", "Per move. [default: 1s]"),
    "start_time": _flag(str, "TIME", "For a bot to start. [default: 30s]"),
    "memory": _flag(str, "SIZE", "Per bot. [default: 1GB]"),
    "sandbox": _flag(
        SandboxPolicy, "HOW", "auto, require, off, bubblewrap or landlock. [default: auto]"
    ),
    "python": _flag(Path, "PATH", "The Python, or the venv, that bots run on."),
    "share": _flag(list[Path], "DIR", "Let bots read this too, such as a toolchain."),
    "offline_builds": _flag(
        bool,
        None,
        "Whether a bot's build has a network. [default: online]",
        "--offline-builds/--online-builds",
    ),
    "scheduler": _flag(str, "ADDRESS", "Play on a Dask cluster: tcp://HOST:8786."),
    "title": _flag(str, "TEXT", "Of the site. [default: the name of the results folder]"),
    "roster": _flag(Path, "FILE", "Public names and roles. [default: BOTS/roster.csv]"),
    "finals": _flag(int, "PLACES", "Then play on until the top places are decided."),
    "grades": _flag(
        bool, None, "Then play on until the grades are decided.", "--grades/--no-grades"
    ),
    "final_matches": _flag(int, "N", "The most for those. [default: as many as before them]"),
}
CONTEST = ("finals", "grades", "final_matches", "title", "roster")
PLAY = tuple(name for name in _FLAGS if name not in CONTEST)
RULES = ("seats", "mode", "highest_wins", "seed")
LIMITS = ("move_time", "start_time", "memory", "sandbox", "python", "share", "offline_builds")


def with_flags(*names: str) -> Callable[[Command], Command]:
    """Show typer these flags in place of a command's `**flags`, since it has no option groups."""

    def decorate(command: Command) -> Command:
        *own, _ = inspect.signature(command).parameters.values()
        keyword = inspect.Parameter.KEYWORD_ONLY
        shared = [inspect.Parameter(n, keyword, default=None, annotation=_FLAGS[n]) for n in names]
        vars(command)["__signature__"] = inspect.Signature(own + shared)
        command.__annotations__ = {each.name: each.annotation for each in own + shared}
        return command

    return decorate
