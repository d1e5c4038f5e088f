"""`nanaref handout`, `nanaref serve`, `nanaref links` and `nanaref submit`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from nanaref.cli import options
from nanaref.cli.terminal import emit, note, say
from nanaref.outputs import check_output
from nanaref.settings.declarations import FOR_A_LADDER


def handout(
    bots: Annotated[Path, typer.Argument(help="The folder of bots, with its contest.toml.")],
    out: Annotated[Path, typer.Option(metavar="FILE.zip")] = Path("handout.zip"),
    contest: options.Contest = None,
) -> None:
    """Zip what an entrant needs at home.

    That is the rules, a starter, the manual, contest.toml, and this version of nanaref.
    """
    from nanaref.ladder.handout import write_handout

    write_handout(bots, out, {"contest": contest}, note)
    say(f"Wrote {out}. It holds nothing private.")


@options.with_flags(FOR_A_LADDER)
def serve(
    bots: Annotated[Path, typer.Argument(help="The folder of bots, with its roster.csv.")],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where results go. [default: results/FOLDER]")
    ] = None,
    join: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Let up to N visitors sign up.")
    ] = None,
    invite: Annotated[
        str | None,
        typer.Option(
            metavar="CODE", envvar="NANAREF_INVITE", help="A code that they need to sign up."
        ),
    ] = None,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N")] = 8000,
    **flags: Any,
) -> None:
    """Run a live ladder, to which entrants upload."""
    from nanaref.ladder.serve import serve

    serve(bots, out=out, host=host, port=port, join=join, invite=invite, note=note, **flags)


def links(
    folder: options.ResultsFolder,
    url: Annotated[
        str | None, typer.Option(metavar="BASE", help="The ladder's public address.")
    ] = None,
    replace: Annotated[
        str | None, typer.Option(metavar="ID", help="Cancel this entrant's link, and make another.")
    ] = None,
    output: options.Output = None,
) -> None:
    """Print each entrant's secret link to the ladder."""
    from nanaref.ladder.links import links, unreadable_files
    from nanaref.sheets import csv_line

    check_output("links", output)
    rows = [("id", "link"), *links(folder, url, replace).items()]
    for error in unreadable_files(folder):
        note(f"{error}\nThese are the links as the ladder last made them.")
    emit("links", map(csv_line, rows), output, "csv")


def submit(
    path: Annotated[Path, typer.Argument(help="A bot's file, folder or archive.")],
    to: Annotated[str, typer.Option(metavar="LINK", envvar="NANAREF_LINK", help="Your link.")],
) -> None:
    """Upload a bot to a ladder. Exit 1 if it fails its check."""
    from nanaref.ladder.submit import submit

    if not submit(path, to, say):
        say("It failed its check, so it replaces nothing.")
        raise typer.Exit(1)
    say("Passed. It plays next: its rating will be at your link.")
