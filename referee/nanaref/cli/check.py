"""`nanaref check`."""

import dataclasses
import json
import textwrap
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import nanaref
from nanaref.cli import options
from nanaref.cli.terminal import emit, format_for, note, say
from nanaref.outputs import check_output
from nanaref.settings.declarations import FOR_A_CHECK
from nanaref.text import count, quote_path

if TYPE_CHECKING:
    from nanaref.workbench.check import CheckedBot
    from nanaref.workbench.checkup import Step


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
    check_output("check", output)
    form = format_for(output, format_)
    is_live = form not in ("json", "csv") and not output
    callbacks = _printing_callbacks() if is_live else {}
    checked = nanaref.check(bots, note=note, **callbacks, **flags)
    passed = all(bot.passed for bot in checked)
    if form == "json":
        fields = {"passed": passed, "bots": [dataclasses.asdict(bot) for bot in checked]}
        lines = [json.dumps(fields, indent=2)]
    elif form == "csv":
        lines = [_as_csv(checked)]
    elif is_live:
        lines = [_summary(checked)]
    elif len(checked) == 1:
        lines = [checked[0].path, *map(str, checked[0].steps), _summary(checked)]
    else:
        lines = [*map(_brief_result, checked), _summary(checked)]
    emit("check", lines, output, form)
    if not passed:
        raise typer.Exit(1)


def _printing_callbacks() -> dict[str, Any]:
    """Callbacks that print a line for each of several bots, or else each step of a lone bot."""
    seen_paths: set[str] = set()
    has_several = False

    def on_bot(bot: "CheckedBot") -> None:
        nonlocal has_several
        has_several = True
        say(_brief_result(bot))

    def on_step(path: str, step: "Step") -> None:
        if not has_several:
            say(str(step) if path in seen_paths else f"{path}\n{step}")
            seen_paths.add(path)

    return {"on_bot": on_bot, "on_step": on_step}


def _brief_result(bot: "CheckedBot") -> str:
    if bot.passed:
        remarks = "; ".join(_remark(step) for step in bot.steps if step.message)
        return f"note  {bot.path}: {remarks}" if remarks else f"ok    {bot.path}"
    failed = bot.steps[-1]
    found = [step.message for step in bot.steps[:-1] if step.name.startswith("found ")]
    message = "\n".join(filter(None, [failed.message, *found]))
    return f"FAIL  {bot.path}: {failed.name}\n\n{textwrap.indent(message, ' ' * 6)}\n"


def _remark(step: "Step") -> str:
    """A step's remark in one line. For most steps, that is the step's name."""
    if step.name.startswith("found "):
        return " ".join(step.message.splitlines())
    return step.message.splitlines()[0] if step.name == "starts" else step.name


def _summary(checked: list["CheckedBot"]) -> str:
    if failed := [bot.name for bot in checked if not bot.passed]:
        return f"{len(failed)} of {count(len(checked), 'bot')} failed: {', '.join(failed)}"
    if len(checked) > 1:
        return f"\nAll {len(checked)} bots passed."
    return f"\nPassed. Watch it play: nanaref match {quote_path(checked[0].path)}"


def _as_csv(checked: list["CheckedBot"]) -> str:
    from nanaref.report.tables import Table

    rows = []
    for bot in checked:
        messages = "\n".join(step.message for step in bot.steps if step.message)
        rows.append(
            (bot.name, bot.path, bot.passed, "" if bot.passed else bot.steps[-1].name, messages)
        )
    return Table(["name", "path", "passed", "failed_step", "message"], rows).as_csv()
