"""`nanaref bench`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import nanaref
from nanaref import text
from nanaref.cli import options
from nanaref.cli.terminal import ProgressReporter, show_outcome
from nanaref.settings.declarations import FOR_A_SERIES

if TYPE_CHECKING:
    from nanaref.workbench.bench import Bench


@options.with_flags(FOR_A_SERIES)
def bench(
    bot: Annotated[Path, typer.Argument(help="The bot to measure.")],
    more_opponents: options.MoreOpponents = None,
    against: options.Against = None,
    matches: Annotated[int | None, typer.Option(metavar="N", help="[default: 2000]")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep every match, and what the bots print.")
    ] = None,
    format_: options.TableOrJson = "table",
    **flags: Any,
) -> None:
    """Measure a bot's win rate against chosen opponents."""
    flags |= {"against": options.opponents(against, more_opponents, "bench takes one bot")}
    with ProgressReporter() as reporter:
        result = nanaref.bench(
            bot, matches=matches, out=out, progress=reporter.progress, note=reporter.note, **flags
        )
    show_outcome(result, format_, _text_lines(result))


def _text_lines(result: "Bench") -> list[str]:
    from nanaref.report.story import UNCONFINED

    low, high = result.interval
    faults = ", ".join(f"{times:,} {kind}" for kind, times in result.faults.items())
    lines = [
        f"{result.bot} against {text.listing(result.against)}: {text.matches(result.matches)}.",
        f"Wins    {result.win_rate:.1%} (95%: {low:.1%} to {high:.1%}). "
        f"An equal bot would win about {result.equal_win_rate:.0%}.",
        f"Faults  {faults or 'none'}",
        f"Moves   {text.duration(result.move_time)} on average",
        "\nSlowest moves:",
        *(f"  {text.duration(e.slowest_call):>8}  {e.command}" for e in result.slowest),
    ]
    if result.worst_losses:
        lines.append("\nWorst losses:")
    for loss in result.worst_losses:
        score = f"{loss.scores[loss.seat]} to {max(loss.scores)}"
        lines.append(f"  {score:>8}  {loss.command}")
    if not result.sandboxed:
        lines.append(UNCONFINED)
    return lines
