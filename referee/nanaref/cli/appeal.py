"""`nanaref appeal`."""

from typing import Annotated

import typer

import nanaref
from nanaref.cli import options
from nanaref.cli.terminal import note, say


def appeal(
    folder: options.ResultsFolder,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="The reason, which is published.")],
    void: Annotated[
        list[int] | None, typer.Option(metavar="MATCH", help="A match to play again. Repeatable.")
    ] = None,
    reinstate: Annotated[
        str | None,
        typer.Option(
            metavar="BOT", help="Let a disqualified bot back in, and replay its lost matches."
        ),
    ] = None,
    replay: Annotated[
        str | None, typer.Option(metavar="BOT", help="Void all its matches, to play them again.")
    ] = None,
) -> None:
    """Void matches, reinstate a disqualified bot, or replay a bot."""
    from nanaref.report.formats import rulings
    from nanaref.tournament.comparison import read_results

    results = nanaref.appeal(
        folder, reason=reason, void=void or (), reinstate=reinstate, replay=replay, note=note
    )
    with read_results(folder) as store:
        say(f"{rulings(store)[-1]}\nDigest  {results.digest}")
    note("Run the tournament again to play what is now missing. Then publish its digest.")
