"""`nanaref check`."""

import dataclasses
import json
import textwrap
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import nanaref
from nanaref.cli import options
from nanaref.cli.terminal import note, say
from nanaref.text import count, shell_word

if TYPE_CHECKING:
    from nanaref.workbench.check import CheckedBot, Step


@options.with_flags(*options.LIMITS)
def check(
    bots: options.Bots,
    format_: Annotated[Literal["table", "json", "csv"], typer.Option("--format")] = "table",
    **flags: Any,
) -> None:
    """Start bots and try them in awkward positions."""
    on_step = _show_step if format_ == "table" else None
    checked = nanaref.check(bots, note=note, on_step=on_step, **flags)
    passed = all(bot.passed for bot in checked)
    if format_ == "json":
        say(
            json.dumps({"passed": passed, "bots": list(map(dataclasses.asdict, checked))}, indent=2)
        )
    else:
        say(_sheet(checked) if format_ == "csv" else _summary(checked))
    if not passed:
        raise typer.Exit(1)


def _show_step(path: str, step: "Step") -> None:
    if step.name == "starts":
        say(path)
    if not step.passed:
        say(f"  FAIL  {step.name}\n\n{step.message}\n")
    elif step.message:
        say(f"  note  {step.name}\n{textwrap.indent(step.message, ' ' * 8)}")
    else:
        say(f"  ok    {step.name}")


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
