"""`nanaref import`."""

from pathlib import Path
from typing import Annotated

import typer

from nanaref.cli.terminal import say
from nanaref.text import count, listing, shell_word


def import_(
    download: Annotated[Path, typer.Argument(help="The zip, or the folder of clones.")],
    to: Annotated[Path, typer.Option(metavar="BOTS", help="The folder of bots to fill.")],
    roster: Annotated[
        Path | None, typer.Option(metavar="FILE", help="To add to. [default: BOTS/roster.csv]")
    ] = None,
) -> None:
    """Make bots of a class's download.

    It reads those of Canvas, Moodle and GitHub Classroom. Run it again on a newer download: it
    says what changed, and keeps what it replaces.
    """
    from nanaref.course.importing import import_download

    done = import_download(download, to, roster)
    entrants = count(len(done.new + done.changed + done.unchanged), "entrant")
    say(f"{done.platform or 'A plain folder of entries'}: {entrants}.")
    for label in ("new", "changed", "unchanged", "late"):
        if ids := getattr(done, label):
            named = "" if label == "unchanged" else f": {listing(ids, 6 if label == 'new' else 60)}"
            say(f"  {len(ids)} {label}{named}")
    for remark in done.remarks:
        say(remark)
    say(f"The roster is {done.roster}. Its names are public, and yours to change.")
    option = f" --roster {shell_word(roster)}" if roster else ""
    say(f"Next: nanaref tournament {shell_word(to)}{option}")
