"""`nanaref report`."""

from pathlib import Path
from typing import Annotated

import typer

from nanaref.cli import options
from nanaref.cli.terminal import note, say
from nanaref.files import real_path
from nanaref.text import count


def report(
    folder: options.ResultsFolder,
    out: Annotated[
        Path | None, typer.Option(metavar="SITE", help="Where to write. [default: in DIR]")
    ] = None,
    private: Annotated[
        bool,
        typer.Option(
            "--private", help="Write a page for each author instead. --out FILE.zip zips them."
        ),
    ] = False,
    title: Annotated[
        str | None, typer.Option(metavar="TEXT", help="A new heading for the site.")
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
            people = recipients(store)
            write_private_pages(store, standings, people, target, title)
            say(f"Wrote {target}, with a page for {count(len(people), 'person', 'people')}.")
            note("A page can expose its bot's code, so hand each to its author alone.")
        else:
            index = write_site(store, standings, out or store.folder / SITE, title)
            if real_path(index.parent) == real_path(store.folder / SITE):
                rewrite_own_private_pages(store)
            say(str(index))
