"""`nanaref grade`."""

import dataclasses
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

import nanaref
from nanaref.cli import options
from nanaref.cli.terminal import emit, format_for, note, width

if TYPE_CHECKING:
    from nanaref.course.grading import Gradebook


def grade(
    folder: options.ResultsFolder,
    format_: Annotated[
        Literal["table", "csv", "json"] | None, typer.Option("--format", help="[default: table]")
    ] = None,
    output: options.Output = None,
    roster: Annotated[
        Path | None, typer.Option(metavar="FILE", help="[default: that of the last run]")
    ] = None,
) -> None:
    """Grade each entrant against the roster's baselines."""
    book, form = nanaref.grade(folder, roster=roster, note=note), format_for(output, format_)
    if form == "json":
        text = json.dumps(dataclasses.asdict(book), indent=2)
    else:
        text = _sheet(book) if form == "csv" else _table(book)
    emit([text], output, form)


def _table(book: "Gradebook") -> str:
    from nanaref.report.tables import Table

    rows = [
        [
            *(each.id, each.name, each.status.replace("_", " ")),
            *(v and f"{v} {each.chances[name]:4.0%}" for name, v in each.baselines.items()),
        ]
        for each in book.entrants
    ]
    table = Table(["Id", "Name", "Status", *book.baselines], rows, left=(1, 0, 2))
    key = (
        "Beside each grade is the chance that the bot is above. A grade takes more than that\n"
        f"suggests, since it must hold at {book.confidence:.0%} however often you look.\n"
        "To settle the undecided, run the tournament with --grades."
    )
    return f"{table.as_text(width())}\n\n{key}"


def _sheet(book: "Gradebook") -> str:
    from nanaref.report.tables import Table

    theirs = list(dict.fromkeys(column for each in book.entrants for column in each.roster))
    ours = ["status", *(f"{b}{part}" for b in book.baselines for part in ("", " chance above"))]
    ours = [f"nanaref {name}" if name in theirs else name for name in (*ours, "files_hash")]
    rows = [
        [*map(each.roster.get, theirs), each.status]
        + [cell for name in book.baselines for cell in (each.baselines[name], each.chances[name])]
        + [each.files_hash]
        for each in book.entrants
    ]
    return Table(theirs + ours, rows).as_csv()
