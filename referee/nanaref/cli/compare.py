"""`nanaref compare`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import nanaref
from nanaref.cli import options
from nanaref.cli.terminal import difference_in_words, measure_and_show
from nanaref.settings.declarations import FOR_A_SERIES
from nanaref.text import matches as count_matches

if TYPE_CHECKING:
    from nanaref.workbench.compare import Comparison


@options.with_flags(FOR_A_SERIES)
def compare(
    new: Annotated[Path, typer.Argument(help="The version to judge.")],
    old: Annotated[Path, typer.Argument(help="The version to beat, or git:HEAD~1.")],
    more_opponents: options.MoreOpponents = None,
    against: options.Against = None,
    margin: Annotated[
        float, typer.Option(metavar="POINTS", help="The gap in win rate that counts as equal.")
    ] = 2.0,
    matches: Annotated[
        int | None, typer.Option(metavar="N", help="The most that each plays. [default: 20000]")
    ] = None,
    format_: options.TableOrJson = "table",
    **flags: Any,
) -> None:
    """Tell whether NEW wins more often than OLD."""
    flags |= {
        "against": options.opponents(against, more_opponents, "compare takes two bots"),
        "margin": margin,
        "matches": matches,
    }
    text_lines = partial(_text_lines, new=new, old=old)
    measure_and_show(partial(nanaref.compare, new, old, **flags), format_, text_lines)


def _text_lines(result: "Comparison", new: Path, old: Path) -> list[str]:
    from nanaref.report.story import UNCONFINED
    from nanaref.report.tables import Table
    from nanaref.workbench.naming import as_typed

    rows = [
        (side, as_typed(path), f"{result.win_rates[side]:.1%}", result.faults[side])
        for side, path in (("new", new), ("old", old))
    ]
    remarks = {
        "equal": f" (within {100 * result.margin:g} points)",
        "undecided": " (allow more --matches or --budget, or a wider --margin)",
    }
    lines = [
        Table(["", "Bot", "Wins", "Faults"], rows, left=(1, 0)).as_text(),
        f"\n{difference_in_words(result.difference, result.interval)}, "
        f"over {count_matches(result.matches)} each.",
        f"Verdict: {result.verdict}{remarks.get(result.verdict, '')}",
    ]
    if not result.sandboxed:
        lines.append(UNCONFINED)
    return lines
