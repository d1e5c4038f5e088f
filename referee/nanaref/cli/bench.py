"""`nanaref bench`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import nanaref
from nanaref import text
from nanaref.cli import options
from nanaref.cli.terminal import measure_and_show
from nanaref.settings.declarations import FOR_A_SERIES

if TYPE_CHECKING:
    from nanaref.workbench.bench import Bench


@options.with_flags(FOR_A_SERIES)
def bench(
    bot: Annotated[Path, typer.Argument(help="The bot to measure.")],
    more_opponents: options.MoreOpponents = None,
    against: options.Against = None,
    matches: Annotated[
        int | None, typer.Option(metavar="N", help="How many to play. [default: 2000]")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Keep every match and log, and list the worst matches."),
    ] = None,
    format_: options.TableOrJson = "table",
    **flags: Any,
) -> None:
    """Measure a bot's wins and points against opponents.

    Ctrl-C gives the result so far.
    """
    flags |= {"against": options.opponents(against, more_opponents, "bench takes one bot")}
    measure = partial(nanaref.bench, bot, matches=matches, out=out, **flags)
    measure_and_show(measure, format_, _text_lines)


def _text_lines(result: "Bench") -> list[str]:
    from nanaref.report.story import UNCONFINED

    def percent(rate: float, interval: list[float]) -> str:
        return f"{rate:.1%} (95%: {interval[0]:.1%} to {interval[1]:.1%})"

    low, high = result.points_per_round_interval
    faults = ", ".join(f"{times:,} {kind}" for kind, times in result.faults.items())
    lines = [
        f"{result.bot} against {text.listing(result.against)}: {text.matches(result.matches)}.",
        f"Wins    {percent(result.win_rate, result.interval)}. "
        f"An equal bot would win about {result.equal_win_rate:.0%}.",
        f"Points  {result.points_per_round:.2f} a round (95%: {low:.2f} to {high:.2f}). "
        "An equal bot would get 2.",
        f"First   in {percent(result.first_out_rate, result.first_out_rate_interval)} of rounds.",
        f"Last    in {percent(result.last_rate, result.last_rate_interval)} of rounds.",
        f"Faults  {faults or 'none'}",
        f"Moves   {text.duration(result.move_time)} on average",
    ]
    if result.slowest:
        lines.append("\nSlowest moves:")
    for slow in result.slowest:
        lines.append(f"  {text.duration(slow.slowest_call):>8}  {slow.command}")
    if result.worst_losses:
        lines.append("\nWorst losses:")
    for loss in result.worst_losses:
        score = f"{loss.scores[loss.seat]} to {max(loss.scores)}"
        lines.append(f"  {score:>8}  {loss.command}")
    if not result.sandboxed:
        lines.append(UNCONFINED)
    return lines
