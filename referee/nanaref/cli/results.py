"""The commands that read a tournament's results."""

import json
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nanaref.cli import options
from nanaref.cli.terminal import note, say, width
from nanaref.errors import BadInput, Error
from nanaref.text import count, duration, matches

if TYPE_CHECKING:
    from nanaref.rating.standings import Standings
    from nanaref.report.tables import Table
    from nanaref.results.model import Settings
    from nanaref.results.store import Store

_MOST_PROBLEMS_SHOWN = 20


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    MARKDOWN = "markdown"


def ranking(
    folder: options.ResultsFolder,
    format_: Annotated[Format, typer.Option("--format")] = Format.TABLE,
    head_to_head: Annotated[
        bool,
        typer.Option("--head-to-head", help="How often each bot finished ahead of each other."),
    ] = False,
    bot: Annotated[str | None, typer.Option(metavar="NAME", help="One bot in detail.")] = None,
    refit: Annotated[
        bool, typer.Option("--refit", help="Rate the matches now, if the stored fit is stale.")
    ] = False,
) -> None:
    """Show a tournament's table."""
    from nanaref.rating.standings import fresh_standings, stored_standings
    from nanaref.report import leaderboard
    from nanaref.results.model import State
    from nanaref.results.store import Store

    if head_to_head and bot is not None:
        raise BadInput("Give --head-to-head or --bot, not both.")
    with Store.reading(folder) as store:
        standings, is_current = stored_standings(store)
        if not standings or (refit and not is_current):
            standings, is_current = fresh_standings(store), True
        if not is_current:
            note(
                f"This ranking is stale: it was fitted to {matches(standings.matches)}, and the "
                f"tournament has moved on ({store.count(State.PLAYED):,} stored). Add --refit."
            )
        if pending := store.count(State.PENDING):
            note(f"The tournament is unfinished, with {matches(pending)} to go.")
        if bot is not None:
            _print_detail(store, standings, bot, format_)
        elif head_to_head:
            _print_head_to_head(standings, format_)
        elif format_ is Format.JSON:
            _print_json(
                leaderboard.ranking_json(standings, store.settings) | {"stale": not is_current}
            )
        elif format_ is Format.CSV:
            say(leaderboard.ranking_sheet(standings).as_csv())
        else:
            print_table(standings, store.settings, format_)


def print_table(
    standings: "Standings", settings: "Settings", format_: Format = Format.TABLE
) -> None:
    from nanaref.report.leaderboard import footnotes, ranking_table

    _print([ranking_table(standings, settings)], footnotes(standings, settings), format_)


def _print(tables: list["Table"], notes: list[str], format_: Format) -> None:
    from nanaref.report.tables import markdown_text

    if format_ is Format.MARKDOWN:
        say("\n\n".join([*(table.as_markdown() for table in tables), *map(markdown_text, notes)]))
    else:
        say("\n\n".join([*(table.as_text(width()) for table in tables), "\n".join(notes)]))


def _print_json(value: object) -> None:
    say(json.dumps(value, indent=2))


def _print_head_to_head(standings: "Standings", format_: Format) -> None:
    from nanaref.report import leaderboard

    if format_ is Format.JSON:
        names = [bot.name for bot in standings.rated]
        shares = leaderboard.head_to_head_shares(standings)
        _print_json({"bots": names, "ahead": shares, "sandboxed": not standings.unconfined})
    elif format_ is Format.CSV:
        say(leaderboard.head_to_head_sheet(standings).as_csv())
    else:
        key = "How often the row's bot finished ahead of the column's. A tie counts half."
        notes = [key, *leaderboard.sandbox_warning(standings)]
        _print([leaderboard.head_to_head_table(standings)], notes, format_)


def _print_detail(store: "Store", standings: "Standings", name: str, format_: Format) -> None:
    from nanaref.report import leaderboard
    from nanaref.report.faults import fault_summaries

    bot = next((bot for bot in standings.bots if bot.name == name), None)
    if bot is None:
        names = ", ".join(bot.name for bot in standings.bots)
        raise BadInput(f"There is no bot {name} in {store.folder}. Its bots are: {names}")
    detail = leaderboard.bot_detail(standings, bot)
    if format_ is Format.JSON:
        _print_json(detail)
    elif format_ is Format.CSV:
        raise BadInput("One bot's detail is several tables. Use --format json, table or markdown.")
    else:
        notes = [
            f"{bot.name}: rank {bot.rank or '-'}, rating {leaderboard.rating(bot)}, "
            f"{count(bot.wins, 'win')} in {matches(bot.matches)}, {count(bot.faults, 'fault')}.",
            f"{count(bot.decisions, 'decision')}: mean {duration(bot.move_time or 0)}, none over "
            f"{duration(bot.slowest)}, of {duration(store.settings.move_time)} allowed.",
            *leaderboard.sandbox_warning(standings),
            *(f"\n{summary}" for summary in fault_summaries(store, standings, bot)),
        ]
        _print(leaderboard.detail_tables(detail), notes, format_)


def report(
    folder: options.ResultsFolder,
    out: Annotated[
        Path | None, typer.Option(metavar="SITE", help="[default: DIR/report, or DIR/private]")
    ] = None,
    private: Annotated[
        bool, typer.Option("--private", help="Write a page for each author, with logs, instead.")
    ] = False,
) -> None:
    """Write the leaderboard as a static site."""
    from nanaref.rating.standings import current_standings
    from nanaref.report.site import write_private_pages, write_site
    from nanaref.results.store import Store

    with Store.reading(folder) as store:
        standings = current_standings(store)
        if private:
            for page in write_private_pages(store, standings, out or folder / "private"):
                say(str(page))
            note("These pages can expose a bot's code. Hand each to its author alone.")
        else:
            say(str(write_site(store, standings, out or folder / "report")))


def export(
    folder: options.ResultsFolder,
    match: Annotated[
        int | None, typer.Option(metavar="N", help="Only this match, for `debug` and `replay`.")
    ] = None,
    audit: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write what `verify FILE` needs instead.")
    ] = None,
) -> None:
    """Print every match as a line of JSON."""
    from nanaref.audit.evidence import audit_of, is_audit_file, write_audit
    from nanaref.rating.standings import current_standings
    from nanaref.report.leaderboard import bot_json
    from nanaref.results.store import Store

    if audit and match is not None:
        raise BadInput("An audit file holds every match. Give --audit or --match, not both.")
    if audit and audit.is_file() and audit.stat().st_size and not is_audit_file(audit):
        raise BadInput(f"{audit} exists and is not an audit file. Choose another name.")
    with Store.reading(folder) as store:
        if audit:
            table = [bot_json(bot) for bot in current_standings(store).bots]
            with audit.open("w", encoding="utf-8") as file, store.decoding():
                write_audit(audit_of(store, table), file)
            note(f"Wrote {audit}. Anyone can check it with: nanaref verify FILE")
            return
        for record in store.records() if match is None else [store.record(match)]:
            print(record.to_json())


def verify(
    source: Annotated[Path, typer.Argument(metavar="DIR", help="Results, or an audit file.")],
    digest: Annotated[
        str | None, typer.Option(metavar="HEX", help="The published digest, to compare with.")
    ] = None,
) -> None:
    """Check the deals, every move, the scores and the ranking."""
    from nanaref.audit.verify import verify_source

    audit, findings = verify_source(source)
    problems = findings.problems
    if digest and not problems and digest.strip().lower() != findings.digest:
        problems.append("These results do not have the digest that --digest gave.")
    if digest and not problems and findings.deals_unchecked:
        problems.append("A secret is missing, though a digest is printed only with every secret.")
    if problems:
        say("\n".join(problems[:_MOST_PROBLEMS_SHOWN]))
        raise Error(f"{source} does not verify: {count(len(problems), 'problem')}.")

    last = " and digests" if audit.ranking is None else ", digests and the ranking"
    say(f"Verified {matches(len(findings.results))}: moves, scores{last}.")
    for run in audit.runs:
        state = f"secret      {run.revealed_secret}" if run.finished else "unfinished"
        say(f"Run {run.id}\n  commitment  {run.commitment}\n  {state}")
    unconfined = sum(not result.sandboxed for result in findings.results)
    for number, remark in (
        (findings.pending, "still to be played"),
        (
            findings.cancelled,
            "planned but cancelled, by --budget, a lower --matches or a bot leaving",
        ),
        (findings.deals_unchecked, "whose deals cannot be checked until the secret is revealed"),
        (unconfined, "played unconfined (no sandbox): a bot could have read the deals"),
    ):
        if number:
            say(f"{matches(number)} {remark}.")
    if audit.seeded:
        say("The deals come from --seed, so anyone who knew the seed knew them.")
    say(f"Digest  {findings.digest}" if audit.digest else "No overall digest until it finishes.")
