"""`nanaref check`."""

import dataclasses
import json
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import nanaref
from nanaref.cli import options
from nanaref.cli.terminal import emit, format_for, note, say
from nanaref.settings.declarations import FOR_A_CHECK
from nanaref.text import count, shell_word

if TYPE_CHECKING:
    from nanaref.workbench.check import CheckedBot, Step


@options.with_flags(FOR_A_CHECK)
def check(
    bots: options.Bots,
    format_: Annotated[
        Literal["table", "json", "csv"] | None, typer.Option("--format", help="[default: table]")
    ] = None,
    output: options.Output = None,
    **flags: Any,
) -> None:
    """Start bots and try them in awkward positions."""
    form = format_for(output, format_)
    is_live = form not in ("json", "csv") and not output
    begun: list[str] = []

    def line(path: str, step: "Step") -> str:
        heading = "" if begun[-1:] == [path] else f"{path}\n"
        begun.append(path)
        return f"{heading}{step}"

    on_step = (lambda *step: say(line(*step))) if is_live else None
    checked = nanaref.check(bots, note=note, on_step=on_step, **flags)
    passed = all(bot.passed for bot in checked)
    if form == "json":
        lines = [
            json.dumps({"passed": passed, "bots": [*map(dataclasses.asdict, checked)]}, indent=2)
        ]
    elif form == "csv":
        lines = [_sheet(checked)]
    else:
        lines = [line(bot.path, step) for bot in checked for step in bot.steps if not is_live]
        lines.append(_summary(checked))
    emit(lines, output, form)
    if not passed:
        raise typer.Exit(1)


def _summary(checked: list["CheckedBot"]) -> str:
    if failed := [bot.name for bot in checked if not bot.passed]:
        return f"{len(failed)} of {count(len(checked), 'bot')} failed: {', '.join(failed)}"
    if len(checked) > 1:
        return f"\nAll {len(checked)} bots passed."
    return f"\nPassed. Watch it play: nanaref match {shell_word(checked[0].path)}"


def _sheet(checked: list["CheckedBot"]) -> str:
    from nanaref.report.tables import Table

    rows = []
    for bot in checked:
        messages = "\n".join(step.message for step in bot.steps if step.message)
        rows.append(
            (bot.name, bot.path, bot.passed, "" if bot.passed else bot.steps[-1].name, messages)
        )
    return Table(["name", "path", "passed", "failed_step", "message"], rows).as_csv()
