"""`nanaref report`."""

from pathlib import Path
from typing import Annotated

import typer

from nanaref.cli import options
from nanaref.cli.terminal import note, say


def report(
    folder: options.ResultsFolder,
    out: Annotated[
        Path | None, typer.Option(metavar="SITE", help="[default: DIR/report, or DIR/private]")
    ] = None,
    private: Annotated[
        bool,
        typer.Option(
            "--private", help="A page for each author instead. To zip them: --out FILE.zip"
        ),
    ] = False,
    title: Annotated[
        str | None, typer.Option(metavar="TEXT", help="[default: the tournament's]")
    ] = None,
) -> None:
    """Write the leaderboard as a static site."""
    from nanaref.rating.standings import current_standings
    from nanaref.report.site import PRIVATE, SITE, write_private_pages, write_site
    from nanaref.results.opening import read_store
    from nanaref.tournament.results import bring_up_to_date

    bring_up_to_date(folder, title, note)
    with read_store(folder) as store:
        standings = current_standings(store)
        if private:
            target = out or store.folder / PRIVATE
            for page in write_private_pages(store, standings, target, title):
                say(str(page))
            note("These pages can expose a bot's code. Hand each to its author alone.")
        else:
            say(str(write_site(store, standings, out or store.folder / SITE, title)))
