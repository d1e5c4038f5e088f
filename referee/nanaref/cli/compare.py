"""`nanaref compare`."""

import dataclasses
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import nanaref
from nanaref.cli import options
from nanaref.cli.terminal import Reporter, note, say
from nanaref.errors import BadInput
from nanaref.text import matches as count_matches

if TYPE_CHECKING:
    from nanaref.workbench.compare import Comparison


@options.with_flags(*options.PLAY)
def compare(
    new: Annotated[Path, typer.Argument(help="The version to judge.")],
    old: Annotated[Path, typer.Argument(help="The version to beat.")],
    more_opponents: Annotated[list[Path] | None, typer.Argument(hidden=True, metavar="")] = None,
    against: Annotated[
        list[Path] | None,
        typer.Option(metavar="BOTS", help="Opponents. [default: samples]"),
    ] = None,
    margin: Annotated[
        float, typer.Option(metavar="POINTS", help="The gap in win rate that counts as equal.")
    ] = 2.0,
    matches: Annotated[
        int | None, typer.Option(metavar="N", help="The most for each version. [default: 20000]")
    ] = None,
    format_: Annotated[Literal["table", "json"], typer.Option("--format")] = "table",
    **flags: Any,
) -> None:
    """Tell whether NEW wins more often than OLD."""
    from nanaref.workbench.compare import Interrupted

    if more_opponents and not against:
        raise BadInput("compare takes two bots. Name their opponents after --against.")
    flags |= {
        "against": [*(against or ()), *(more_opponents or ())],
        "margin": margin,
        "matches": matches,
    }
    try:
        with Reporter() as shown:
            comparison = nanaref.compare(
                new, old, progress=shown.progress, note=shown.note, **flags
            )
    except Interrupted as stop:
        _show(stop.so_far, {"new": new, "old": old}, format_)
        raise
    _show(comparison, {"new": new, "old": old}, format_)


def _show(result: "Comparison", paths: dict[str, Path], format_: str) -> None:
    from nanaref.report.story import UNCONFINED
    from nanaref.report.tables import Table

    if format_ == "json":
        fields = dataclasses.asdict(result)
        del fields["forfeits"]
        say(json.dumps(fields, indent=2))
    else:
        rows = [
            (side, str(path), f"{result.win_rates[side]:.1%}", result.faults[side])
            for side, path in paths.items()
        ]
        say(Table(["", "Bot", "Wins", "Faults"], rows, left=(1, 0)).as_text())
        gap, low, high = (f"{100 * rate:+.1f}" for rate in (result.difference, *result.interval))
        say(
            f"\nDifference: {gap} points of win rate (95%: {low} to {high}), "
            f"over {count_matches(result.matches)} each."
        )
        remarks = {
            "equal": f" (within {100 * result.margin:g} points)",
            "undecided": " (allow more --matches or --budget, or a wider --margin)",
        }
        say(f"Verdict: {result.verdict}{remarks.get(result.verdict, '')}")
        if not result.sandboxed:
            say(UNCONFINED)
    for forfeit in result.forfeits:
        note(f"\n{forfeit}")
