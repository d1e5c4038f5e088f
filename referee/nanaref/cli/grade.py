"""`nanaref grade`."""

import dataclasses
import json
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import nanaref
from nanaref.cli import options
from nanaref.cli.terminal import emit, format_for, note, width
from nanaref.errors import BadInput

if TYPE_CHECKING:
    from nanaref.course.grading import Gradebook
    from nanaref.sheets import Cell


def grade(
    folder: options.ResultsFolder,
    into: Annotated[
        Path | None,
        typer.Option(metavar="GRADEBOOK", help="Write a copy of this CSV, with the marks in it."),
    ] = None,
    column: Annotated[
        str | None, typer.Option(metavar="HEADING", help="The gradebook's column to fill in.")
    ] = None,
    output: options.Output = None,
    format_: options.TableJsonOrCsv = None,
    roster: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Another roster. [default: the last run's]")
    ] = None,
    contest: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A contest.toml with other marks.")
    ] = None,
    provisional: options.Provisional = False,
) -> None:
    """Give each entrant a mark, by the baselines that it beats."""
    if into and format_ not in (None, "csv"):
        raise BadInput("--into writes the gradebook's own format. Leave --format out.")
    book = nanaref.grade(
        folder,
        roster=roster,
        contest=contest,
        into=into,
        column=column,
        output=output if into else None,
        provisional=provisional,
        note=note,
    )
    if into:
        return
    form = format_for(output, format_)
    if form == "json":
        text = json.dumps(dataclasses.asdict(book), indent=2)
    elif form == "csv":
        text = _as_csv(book)
    else:
        text = _as_table(book)
    emit("grade", [text], output, form)


def _as_table(book: "Gradebook") -> str:
    from nanaref.course.marks import format_mark
    from nanaref.entries.roster import adjusted_mark
    from nanaref.report.tables import Table
    from nanaref.results.model import Provisional

    has_students = any(each.student for each in book.entrants)
    who = ["Id", "Student", "Name"] if has_students else ["Id", "Name"]
    headings = [*who, "Place", "Status", *book.baselines]
    if book.has_marks:
        headings.append("Mark")
    rows = []
    for each in book.entrants:
        status = "absent" if each.is_absent else each.status.replace("_", " ")
        if each.is_waiting and each.status != "excluded":
            status = "yet to play"
        elif each.forfeits and each.status == "ok":
            status = f"forfeited {each.forfeits:,} of {each.matches:,}"
        row: list[Cell] = [each.id, each.student] if has_students else [each.id]
        row += [each.name, each.place, status, *map(each.in_words, book.baselines)]
        if book.has_marks:
            mark = format_mark(each.mark)
            if each.close:
                mark = f"close {mark}"
            elif adjusted_mark(each.roster) is not None:
                mark = f"adjusted {mark}"
            row.append(mark or None)
        rows.append(row)
    public_name, status_column = headings.index("Name"), headings.index("Status")
    left = (public_name, *range(public_name), status_column)
    text = Table(headings, rows, left=left).as_text(width())
    if any("undecided" in each.baselines.values() for each in book.entrants):
        text += (
            f"\n\nProbably and perhaps mean undecided: too close to call at {book.confidence:.0%}."
            "\nMore matches may decide them: run the tournament with --grades --final-matches N."
        )
    if any(each.close for each in book.entrants):
        text += "\nA close mark depends on an undecided grade, so the bot's rating decided it."
    for notice in Provisional(tuple(book.provisional), book.settled_by or "").notices:
        text += f"\n\n{textwrap.fill(notice, width())}"
    return text


def _as_csv(book: "Gradebook") -> str:
    """Who each person is, the roster's other columns, and then those that grading adds."""
    from nanaref.report.tables import Table

    columns = dict.fromkeys(column for each in book.entrants for column in each.roster)
    roster_columns = [column for column in columns if column not in ("id", "student", "name")]
    grade_columns = ["status"]
    for name in book.baselines:
        grade_columns += [name, f"{name} chance above"]
    grade_columns.append("files_hash")
    if book.has_marks:
        grade_columns += ["mark", "close", "why"]
    grade_columns.append("provisional")
    rows = []
    for each in book.entrants:
        row: list[Cell] = [each.id, each.student, each.name, each.place]
        row += [*map(each.roster.get, roster_columns), each.status]
        for name in book.baselines:
            row += [each.baselines[name], each.chances[name]]
        row.append(each.files_hash)
        if book.has_marks:
            row += [each.mark, each.close, each.why]
        rows.append([*row, bool(book.provisional)])
    place, *grade_columns = [
        f"nanaref {name}" if name in roster_columns else name for name in ["place", *grade_columns]
    ]
    return Table(["id", "student", "name", place, *roster_columns, *grade_columns], rows).as_csv()
