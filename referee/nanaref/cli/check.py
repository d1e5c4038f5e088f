"""`nanaref check`."""

import dataclasses
import json
import textwrap
from typing import TYPE_CHECKING, Any

import typer

import nanaref
from nanaref.cli import options
from nanaref.cli.terminal import emit, format_for, note, say
from nanaref.outputs import check_output
from nanaref.progress import Progress
from nanaref.settings.declarations import FOR_A_CHECK
from nanaref.text import quote_path

if TYPE_CHECKING:
    from nanaref.workbench.check import CheckedBot
    from nanaref.workbench.checkup import Step

_INDENT = " " * 6


@options.with_flags(FOR_A_CHECK)
def check(
    bots: options.Bots,
    format_: options.TableJsonOrCsv = None,
    output: options.Output = None,
    **flags: Any,
) -> None:
    """Test that bots start, and can play in awkward positions."""
    check_output("check", output)
    form = format_for(output, format_)
    is_live = form not in ("json", "csv") and not output
    total = 0.0

    def count_bots(progress: Progress) -> None:
        nonlocal total
        total = progress.total

    def show(bot: "CheckedBot") -> None:
        if is_live:
            say(_result(bot, is_alone=total == 1))

    checked = nanaref.check(bots, note=note, progress=count_bots, on_bot=show, **flags)
    passed = all(bot.passed for bot in checked)
    if form == "json":
        fields = {"passed": passed, "bots": [dataclasses.asdict(bot) for bot in checked]}
        lines = [json.dumps(fields, indent=2)]
    elif form == "csv":
        lines = [_as_csv(checked)]
    else:
        lines = [] if is_live else [_result(bot, is_alone=total == 1) for bot in checked]
        lines += _summary(checked)
    emit("check", lines, output, form)
    if not passed:
        raise typer.Exit(1)


def _result(bot: "CheckedBot", is_alone: bool) -> str:
    """One line for a bot that passed among several. A failure, or a lone bot, gets details."""
    remarks, last = [step for step in bot.steps if step.passed and step.message], bot.steps[-1]
    if not bot.passed:
        message = textwrap.indent("\n".join(step.message for step in [last, *remarks]), _INDENT)
        test = "" if last.name == "starts" else f', in the test "{last.name}"'
        return f"FAIL  {bot.path}{test}\n\n{message}" + ("" if is_alone else "\n")
    if is_alone:
        notes = [f"note  {s.name}\n{textwrap.indent(s.message, _INDENT)}\n" for s in remarks]
        timing = last.name.replace("slowest move", "Its slowest move took")
        what = bot.found if bot.found.startswith("class ") else bot.path
        return f"{''.join(notes)}Passed: {what}. {timing}."
    in_brief = "; ".join(map(_remark, remarks))
    return f"note  {bot.path}: {in_brief}" if remarks else f"ok    {bot.path}"


def _remark(step: "Step") -> str:
    """A step's remark in one line. For most steps, that is the step's name."""
    if step.name.startswith("found "):
        return " ".join(step.message.splitlines())
    return step.message.splitlines()[0] if step.name == "starts" else step.name


def _summary(checked: list["CheckedBot"]) -> list[str]:
    failed = [bot.name for bot in checked if not bot.passed]
    if len(checked) == 1:
        return [] if failed else [f"Watch it play: nanaref match {quote_path(checked[0].path)}"]
    if failed:
        return [f"{len(failed)} of {len(checked):,} bots failed: {', '.join(failed)}"]
    return [f"\nAll {len(checked):,} bots passed."]


def _as_csv(checked: list["CheckedBot"]) -> str:
    from nanaref.report.tables import Table

    rows = []
    for bot in checked:
        messages = "\n".join(step.message for step in bot.steps if step.message)
        rows.append(
            (bot.name, bot.path, bot.passed, "" if bot.passed else bot.steps[-1].name, messages)
        )
    return Table(["name", "path", "passed", "failed_step", "message"], rows).as_csv()
