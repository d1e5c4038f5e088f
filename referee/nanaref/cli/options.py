"""The arguments and flags that several commands share."""

import inspect
from collections.abc import Callable, Collection
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import typer

from nanaref.cli.help import MACHINE, RULES, USUAL
from nanaref.errors import BadInput
from nanaref.settings.declarations import AIM, DECLARED, RULE, flag

CommandT = TypeVar("CommandT", bound=Callable[..., None])

_HEADINGS = {"matches": USUAL, "budget": USUAL, "seed": USUAL, "roster": RULES}
"""For the settings whose heading in `--help` does not follow from their kind."""


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    MARKDOWN = "markdown"


Bots = Annotated[
    list[Path],
    typer.Argument(
        metavar="BOTS...", help="Bots, or folders of bots. sample/ names the sample bots."
    ),
]
Provisional = Annotated[
    bool, typer.Option("--provisional", help="Hand out results that are not final.")
]
ResultsFolder = Annotated[Path, typer.Argument(metavar="DIR", help="A tournament's results.")]
MatchSource = Annotated[
    Path, typer.Argument(metavar="DIR", help="A tournament's results, or a saved match.")
]
MatchNumber = Annotated[
    int | None,
    typer.Argument(metavar="[MATCH]", help="The match's number in that tournament."),
]
Output = Annotated[
    Path | None,
    typer.Option(
        "--output", "-o", metavar="FILE", help="Write to a file, such as a .csv for Excel."
    ),
]
Contest = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="Read the rules from this contest.toml.", rich_help_panel=RULES
    ),
]
Html = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Write a self-contained replay page instead.")
]
TableOrJson = Annotated[
    Literal["table", "json"], typer.Option("--format", metavar="FORM", help="table or json.")
]
TableJsonOrCsv = Annotated[
    Literal["table", "json", "csv"] | None,
    typer.Option("--format", metavar="FORM", help="table, json or csv. [default: table]"),
]
Against = Annotated[
    list[Path] | None, typer.Option(metavar="BOTS", help="The opponents. [default: sample bots]")
]
MoreOpponents = Annotated[list[Path] | None, typer.Argument(hidden=True, metavar="")]


def opponents(against: list[Path] | None, more: list[Path] | None, usage: str) -> list[Path]:
    """All the opponents in `--against A B C`. An option takes one value, so B and C are `more`."""
    if more and not against:
        raise BadInput(f"{usage}. Name opponents, such as {more[0]}, after --against.")
    return [*(against or ()), *(more or ())]


def _option(name: str) -> Any:
    """The typer annotation for a setting. The value is left for `Settings.read` to check."""
    declared = DECLARED[name]
    spelling = flag(name)
    if declared.opposite:
        spelling += f"/{flag(declared.opposite)}"
    help_ = declared.help
    if declared.default:
        help_ += f" [default: {declared.form.show(declared.default)}]"
    heading = _HEADINGS.get(name, RULES if declared.kind in (RULE, AIM) else MACHINE)
    option = typer.Option(
        spelling, metavar=declared.form.metavar, help=help_, rich_help_panel=heading
    )
    return Annotated[declared.form.flag_type | None, option]


def with_flags(
    names: Collection[str], reads_contest: bool = True
) -> Callable[[CommandT], CommandT]:
    """Replace a command's `**flags` with an option per setting. Typer has no option groups.

    A command that words a setting's help in its own way declares a parameter of that name.
    """

    def decorate(command: CommandT) -> CommandT:
        *own, _ = inspect.signature(command).parameters.values()
        wanted = set(names) - {parameter.name for parameter in own}
        options = {"contest": Contest} if reads_contest else {}
        for name, declared in DECLARED.items():
            if name in wanted and declared.form.flag_type:
                options[name] = _option(name)
        shared = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=option)
            for name, option in options.items()
        ]
        vars(command)["__signature__"] = inspect.Signature(own + shared)
        command.__annotations__ = {each.name: each.annotation for each in own + shared}
        return command

    return decorate
