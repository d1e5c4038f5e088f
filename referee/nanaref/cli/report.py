"""`nanaref report`."""

from pathlib import Path
from typing import Annotated

import typer

from nanaref.cli import options
from nanaref.cli.terminal import note, say
from nanaref.files import real_path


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
    from nanaref.course.feedback import recipients, refresh_private_pages
    from nanaref.rating.current import current_standings
    from nanaref.report.private import PRIVATE, write_private_pages
    from nanaref.report.site import SITE, write_site
    from nanaref.results.opening import read_store
    from nanaref.tournament.results import store_title_and_names

    store_title_and_names(folder, title, note)
    with read_store(folder) as store:
        standings = current_standings(store)
        if private:
            target = out or store.folder / PRIVATE
            for page in write_private_pages(store, standings, recipients(store), target, title):
                say(str(page))
            note("These pages can expose a bot's code. Hand each to its author alone.")
        else:
            index = write_site(store, standings, out or store.folder / SITE, title)
            if real_path(index.parent) == real_path(store.folder / SITE):
                refresh_private_pages(store.folder)
            say(str(index))
