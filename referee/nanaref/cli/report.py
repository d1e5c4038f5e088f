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
    provisional: options.Provisional = False,
) -> None:
    """Write the leaderboard as a static site."""
    from nanaref.course.feedback import recipients, rewrite_own_private_pages
    from nanaref.rating.current import current_standings
    from nanaref.report.folders import PRIVATE, SITE
    from nanaref.report.private import write_private_pages
    from nanaref.report.site import write_site
    from nanaref.tournament.comparison import read_for_handing_out

    must_be_final = private and out is not None and not provisional
    with read_for_handing_out(folder, note, must_be_final, title) as store:
        standings = current_standings(store)
        if private:
            target = out or store.folder / PRIVATE
            for page in write_private_pages(store, standings, recipients(store), target, title):
                say(str(page))
            note("These pages can expose a bot's code. Hand each to its author alone.")
        else:
            index = write_site(store, standings, out or store.folder / SITE, title)
            if real_path(index.parent) == real_path(store.folder / SITE):
                rewrite_own_private_pages(store)
            say(str(index))
