"""What `ranking` and `export` print, in each of their formats."""

import json
import textwrap
from collections.abc import Iterable, Iterator
from typing import Any

from nanaref.errors import BadInput
from nanaref.rating.standings import Standing, Standings
from nanaref.report import leaderboard
from nanaref.report.faults import fault_summaries
from nanaref.report.rulings import exclusions
from nanaref.report.tables import Table, markdown_text
from nanaref.results.record import FaultKind, MatchRecord, score_name
from nanaref.results.store import Store
from nanaref.sheets import Cell, csv_line
from nanaref.text import count, duration, matches
from nanaref_sdk.rules import Rules


def ranking(store: Store, standings: Standings, format_: str, width: int, stale: bool) -> str:
    settings = store.settings
    if format_ == "json":
        answer = leaderboard.ranking_json(standings, settings) | {"stale": stale}
        return _as_json(store, answer)
    if format_ == "csv":
        return leaderboard.ranking_sheet(standings, store.provisional).as_csv()
    table = leaderboard.ranking_table(standings, settings)
    notes = leaderboard.footnotes(standings, settings) + rulings(store) + exclusions(store)
    if standings.finals:
        notes += ["", *leaderboard.finals_in_words(standings)]
    return _lay_out(store, [table], notes, format_, width)


def rulings(store: Store) -> list[str]:
    names = {entrant.id: entrant.shown for entrant in store.entrants()}
    return [f"Ruling {n} {ruling.describe(names)}" for n, ruling in enumerate(store.rulings(), 1)]


def head_to_head(store: Store, standings: Standings, format_: str, width: int) -> str:
    if format_ == "json":
        answer = {
            "bots": [bot.name for bot in standings.rated],
            "ahead": leaderboard.head_to_head_shares(standings),
            "sandboxed": not standings.unconfined,
        }
        return _as_json(store, answer)
    if format_ == "csv":
        return leaderboard.head_to_head_sheet(standings, store.provisional).as_csv()
    legend = "How often the row's bot finished ahead of the column's. A tie counts half."
    notes = [legend, *leaderboard.sandbox_warning(standings)]
    return _lay_out(store, [leaderboard.head_to_head_table(standings)], notes, format_, width)


def bot_report(store: Store, standings: Standings, name: str, format_: str, width: int) -> str:
    bot = _find_bot(name, store, standings)
    timeouts = [each for each in store.faults(bot.id) if each[1].kind is FaultKind.TIMEOUT]
    if format_ == "json":
        detail = leaderboard.bot_detail(standings, bot)
        detail["timeouts"] = [
            {
                "match": match,
                "move": fault.move,
                "used": _seconds(fault.used_micros),
                "forgiven": _seconds(fault.forgiven_micros),
            }
            for match, fault in timeouts
        ]
        return _as_json(store, detail)
    if format_ == "csv":
        raise BadInput("One bot's detail is several tables. Use --format json, table or markdown.")
    tables = leaderboard.detail_tables(standings, bot)
    if timeouts:
        rows: list[list[Cell]] = [
            [
                f"match {match}",
                fault.move,
                _format_time(fault.used_micros),
                _format_time(fault.forgiven_micros),
            ]
            for match, fault in timeouts
        ]
        tables.append(Table(["Timed out in", "Move", "Used", "Forgiven"], rows))
    standing = "a baseline" if bot.role else f"rank {leaderboard.place(bot)}"
    notes = [
        f"{bot.name}: {standing}, rating {leaderboard.rating(bot)}, "
        f"{count(bot.wins, 'win')} in {matches(bot.matches)}, {count(bot.own_faults, 'fault')}.",
        f"{count(bot.decisions, 'decision')}: mean {duration(bot.move_time or 0)}, the slowest "
        f"about {duration(bot.slowest)}, of {store.settings.describe_time()}.",
        *leaderboard.sandbox_warning(standings),
        *(f"\n{summary}" for summary in fault_summaries(store, standings, bot)),
    ]
    return _lay_out(store, tables, notes, format_, width)


def _find_bot(name: str, store: Store, standings: Standings) -> Standing:
    """The bot of that public name, or else of that id."""
    ids = {entrant.id: entrant.entry for entrant in store.entrants()}
    found = [bot for bot in standings.bots if bot.name == name]
    found += [bot for bot in standings.bots if ids[bot.id] == name]
    if not found:
        names = ", ".join(bot.name for bot in standings.bots)
        raise BadInput(f"There is no bot {name} in {store.folder}. Its bots are: {names}")
    return found[0]


def _seconds(micros: int | None) -> float | None:
    return None if micros is None else micros / 1e6


def _format_time(micros: int | None) -> str | None:
    return None if micros is None else duration(micros / 1e6)


def seat_rows(records: Iterable[MatchRecord], rules: Rules, void: set[int]) -> Iterator[str]:
    """CSV with a row for each seat of each match. As in the table, a forfeit is no win."""
    yield f"match,seat,bot,{score_name(rules)},won,rank,fault,fault_move,rounds,sandboxed,void"
    for record in records:
        ranks, winners = record.ranks, record.credited_winners
        for seat, bot in enumerate(record.bots):
            fault = record.fault_of(seat)
            cells: list[Cell] = [
                record.id,
                seat,
                bot,
                record.scores[seat],
                seat in winners,
                ranks[seat],
                fault.kind if fault else None,
                fault.move if fault else None,
                len(record.rounds),
                record.sandboxed,
                record.id in void,
            ]
            yield csv_line(cells)


def _as_json(store: Store, answer: dict[str, Any]) -> str:
    return json.dumps(answer | leaderboard.provisional_json(store.provisional), indent=2)


def _lay_out(store: Store, tables: list[Table], notes: list[str], format_: str, width: int) -> str:
    if format_ == "markdown":
        blocks = [table.as_markdown() for table in tables]
        blocks += [markdown_text(note) for note in notes + store.provisional.notices if note]
    else:
        blocks = [table.as_text(width) for table in tables]
        blocks.append("\n".join(notes))
        blocks += [textwrap.fill(notice, width) for notice in store.provisional.notices]
    return "\n\n".join(blocks)
