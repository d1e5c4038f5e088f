"""`nanaref import`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nanaref.cli.terminal import say
from nanaref.text import count, listing, one_line, quote_path

if TYPE_CHECKING:
    from nanaref.course.importing import ImportReport

_MAX_IDS_SHOWN = 60
_MAX_LEFT_OUT_SHOWN = 12


def import_(
    download: Annotated[Path, typer.Argument(help="The zip, or the folder of clones.")],
    to: Annotated[Path, typer.Option(metavar="BOTS", help="The folder of bots to fill.")],
    class_list: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The platform's gradebook, to see who is absent."),
    ] = None,
    pattern: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help='For another platform: "Cup_{id}_{order}_{file}".'),
    ] = None,
    roster: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The roster to add to. [default: BOTS/roster.csv]"),
    ] = None,
) -> None:
    """Turn a class's download into a folder of bots.

    It reads those of Canvas, Moodle, Blackboard, Brightspace, Gradescope and GitHub Classroom.
    Run it again on a newer download: it says what changed, and keeps what it replaces.
    """
    from nanaref.course.importing import import_download

    imported = import_download(download, to, roster, class_list, pattern)
    entrants = count(len(imported.new + imported.changed + imported.unchanged), "entrant")
    say(f"{imported.platform or 'A plain folder of entries'}: {entrants}.")
    if imported.new:
        say(f"  {len(imported.new)} new: {listing(imported.new)}")
    if imported.unchanged:
        say(f"  {len(imported.unchanged)} unchanged")
    for label, ids in (
        ("changed", imported.changed),
        ("late", imported.late),
        ("absent", imported.absent),
    ):
        if ids:
            say(f"  {len(ids)} {label}: {listing(ids, _MAX_IDS_SHOWN)}")
    _show_left_out(imported)
    for remark in imported.remarks:
        say(remark)
    say(f"The roster is {imported.roster}. Its `name` column is public, and you may edit it.")
    option = f" --roster {quote_path(roster)}" if roster else ""
    say(f"Next: nanaref tournament {quote_path(to)}{option}")


def _show_left_out(imported: "ImportReport") -> None:
    by_reason: dict[str, list[str]] = {}
    for name, reason in imported.left_out:
        by_reason.setdefault(reason, []).append(name)
    for reason, names in by_reason.items():
        say(f"Left out, because {reason}:")
        for name in names[:_MAX_LEFT_OUT_SHOWN]:
            say(f"  {one_line(name)}")
        if more := len(names[_MAX_LEFT_OUT_SHOWN:]):
            say(f"  and {more:,} more, which are listed in {imported.left_out_file}")
