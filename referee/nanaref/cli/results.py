"""The commands that read a tournament's results."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

import nanaref
from nanaref.cli import options
from nanaref.cli.options import Format
from nanaref.cli.terminal import emit, format_for, note, say, width
from nanaref.errors import BadInput
from nanaref.files import AtomicWriter
from nanaref.text import matches

if TYPE_CHECKING:
    from nanaref.results.store import Store

_MAX_PROBLEMS_SHOWN = 20


def ranking(
    folder: options.ResultsFolder,
    format_: Annotated[
        Format | None,
        typer.Option("--format", metavar="FORM", help="table, json, csv or markdown."),
    ] = None,
    output: options.Output = None,
    head_to_head: Annotated[
        bool,
        typer.Option("--head-to-head", help="How often each bot finished ahead of each other."),
    ] = False,
    bot: Annotated[str | None, typer.Option(metavar="NAME", help="One bot in detail.")] = None,
    refit: Annotated[
        bool,
        typer.Option("--refit", help="Rate the matches afresh, if more have been played since."),
    ] = False,
) -> None:
    """Show a tournament's table."""
    from nanaref.rating.standings import is_current, saved_standings
    from nanaref.report import formats
    from nanaref.results.model import State
    from nanaref.tournament.comparison import read_results

    if head_to_head and bot is not None:
        raise BadInput("Give --head-to-head or --bot, not both.")
    with read_results(folder, note) as store:
        standings = None if refit else saved_standings(store)
        if not standings:
            from nanaref.rating.current import current_standings  # a saved table needs no numpy

            standings = current_standings(store)
        is_stale = not is_current(standings, store)
        if is_stale:
            note(
                f"This ranking is stale: it was fitted to {matches(standings.matches)}, and the "
                f"tournament has moved on ({store.count(State.PLAYED):,} stored). Add --refit."
            )
        form = format_for(output, format_)
        if bot is not None:
            text = formats.bot_report(store, standings, bot, form, width())
        elif head_to_head:
            text = formats.head_to_head(store, standings, form, width())
        else:
            text = formats.ranking(store, standings, form, width(), stale=is_stale)
    emit("ranking", [text], output, form)


def export(
    folder: options.ResultsFolder,
    match: Annotated[
        int | None, typer.Option(metavar="N", help="Only this match, for `debug` and `replay`.")
    ] = None,
    audit: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write an audit file instead, for `verify`.")
    ] = None,
    format_: Annotated[
        Literal["json", "csv"] | None,
        typer.Option(
            "--format",
            metavar="FORM",
            help="json has a line for each match, csv a row for each seat.",
        ),
    ] = None,
    output: options.Output = None,
) -> None:
    """Print every match."""
    from nanaref.audit.file import is_audit_file
    from nanaref.report.formats import seat_rows
    from nanaref.tournament.comparison import read_results

    if audit and (match is not None or output or format_ == "csv"):
        raise BadInput("An audit file holds every match, as JSON. Give --audit alone.")
    if audit and audit.is_file() and audit.stat().st_size and not is_audit_file(audit):
        raise BadInput(f"{audit} exists and is not an audit file. Choose another name.")
    with read_results(folder, note) as store:
        if former_names := sorted({e.name for e in store.entrants() if e.name != e.shown}):
            note(
                f"This holds names that bots had when they entered, such as {former_names[0]}, "
                "since the digests cover them. Make sure that those may be published."
            )
        if audit:
            _write_audit_file(store, audit)
            note(f"Wrote {audit}. Anyone can check it with: nanaref verify FILE")
            return
        records = store.records() if match is None else [store.record(match)]
        as_json = (record.to_json() for record in records)
        form, void = format_for(output, format_), store.voided()
        if void and form != "csv":
            note(f"This includes {matches(len(void))} made void, which --format csv marks.")
        rows = seat_rows(records, store.settings.rules, void)
        emit("export", rows if form == "csv" else as_json, output, form)


def _write_audit_file(store: "Store", path: Path) -> None:
    from nanaref.audit.evidence import audit_of
    from nanaref.audit.file import write_audit
    from nanaref.rating.current import current_standings
    from nanaref.report.leaderboard import bot_json

    standings = current_standings(store)
    entered_as = {entrant.id: entrant.name for entrant in store.entrants()}
    table = [bot_json(bot) | {"name": entered_as[bot.id]} for bot in standings.bots]
    has_waves = bool(standings.finals or standings.further)
    with AtomicWriter() as writer, writer.open(path) as file:
        write_audit(audit_of(store, table, standings.finals), file, has_waves)


def verify(
    source: Annotated[Path, typer.Argument(metavar="DIR", help="Results, or an audit file.")],
    digest: Annotated[
        str | None, typer.Option(metavar="HEX", help="The published digest, to compare with.")
    ] = None,
) -> None:
    """Check the deals, every move, the scores and the ranking."""
    from nanaref.audit.verify import NotVerified

    try:
        say(nanaref.verify(source, digest=digest).summary)
    except NotVerified as failure:
        say("\n".join(failure.problems[:_MAX_PROBLEMS_SHOWN]))
        raise
