"""What `ranking` and `export` print, in each of their formats."""

import json
from collections.abc import Iterable, Iterator

from nanaref.errors import BadInput
from nanaref.rating.standings import Standings
from nanaref.report import leaderboard
from nanaref.report.faults import fault_summaries
from nanaref.report.tables import Table, markdown_text
from nanaref.results.record import FaultKind, MatchRecord, score_name
from nanaref.results.store import Store
from nanaref.sheets import csv_line
from nanaref.text import count, duration, matches
from nanaref_sdk.rules import Rules


def ranking(store: Store, standings: Standings, format_: str, width: int, stale: bool) -> str:
    settings = store.settings
    if format_ == "json":
        return json.dumps(
            leaderboard.ranking_json(standings, settings) | {"stale": stale}, indent=2
        )
    if format_ == "csv":
        return leaderboard.ranking_sheet(standings).as_csv()
    table = leaderboard.ranking_table(standings, settings)
    notes = leaderboard.footnotes(standings, settings) + rulings(store)
    if standings.finals:
        notes += ["", *leaderboard.finals_in_words(standings, standings.finals)]
    return _laid_out([table], notes, format_, width)


def rulings(store: Store) -> list[str]:
    names = {entrant.id: entrant.shown for entrant in store.entrants()}
    return [f"Ruling {n} {ruling.describe(names)}" for n, ruling in enumerate(store.rulings(), 1)]


def head_to_head(standings: Standings, format_: str, width: int) -> str:
    if format_ == "json":
        names, shares = (
            [bot.name for bot in standings.rated],
            leaderboard.head_to_head_shares(standings),
        )
        answer = {"bots": names, "ahead": shares, "sandboxed": not standings.unconfined}
        return json.dumps(answer, indent=2)
    if format_ == "csv":
        return leaderboard.head_to_head_sheet(standings).as_csv()
    key = "How often the row's bot finished ahead of the column's. A tie counts half."
    notes = [key, *leaderboard.sandbox_warning(standings)]
    return _laid_out([leaderboard.head_to_head_table(standings)], notes, format_, width)


def one_bot(store: Store, standings: Standings, name: str, format_: str, width: int) -> str:
    ids = {entrant.id: entrant.entry for entrant in store.entrants()}
    named = [bot for bot in standings.bots if bot.name == name]
    bot = next(iter(named + [bot for bot in standings.bots if ids[bot.id] == name]), None)
    if bot is None:
        names = ", ".join(bot.name for bot in standings.bots)
        raise BadInput(f"There is no bot {name} in {store.folder}. Its bots are: {names}")
    detail = leaderboard.bot_detail(standings, bot)
    detail["timeouts"] = [
        {
            "match": match,
            "move": fault.move,
            "used": fault.used_micros and fault.used_micros / 1e6,
            "forgiven": fault.forgiven_micros and fault.forgiven_micros / 1e6,
        }
        for match, fault in store.faults(bot.id)
        if fault.kind is FaultKind.TIMEOUT
    ]
    if format_ == "json":
        return json.dumps(detail, indent=2)
    if format_ == "csv":
        raise BadInput("One bot's detail is several tables. Use --format json, table or markdown.")
    notes = [
        f"{bot.name}: rank {bot.rank or '-'}, rating {leaderboard.rating(bot)}, "
        f"{count(bot.wins, 'win')} in {matches(bot.matches)}, {count(bot.faults, 'fault')}.",
        f"{count(bot.decisions, 'decision')}: mean {duration(bot.move_time or 0)}, none over "
        f"{duration(bot.slowest)}, of {duration(store.settings.move_time)} allowed.",
        *leaderboard.sandbox_warning(standings),
        *(f"\n{summary}" for summary in fault_summaries(store, standings, bot)),
    ]
    return _laid_out(leaderboard.detail_tables(detail), notes, format_, width)


def seat_rows(records: Iterable[MatchRecord], rules: Rules, void: set[int]) -> Iterator[str]:
    """CSV with a row for each seat of each match. As in the table, a forfeit is no win."""
    yield f"match,seat,bot,{score_name(rules)},won,rank,fault,fault_move,rounds,sandboxed,void"
    for record in records:
        ranks, winners = record.ranks, record.credited_winners
        for seat, bot in enumerate(record.bots):
            fault = record.fault_of(seat)
            result = (record.scores[seat], seat in winners, ranks[seat])
            forfeit = (fault.kind, fault.move) if fault else (None, None)
            about = (len(record.rounds), record.sandboxed, record.id in void)
            yield csv_line((record.id, seat, bot, *result, *forfeit, *about))


def _laid_out(tables: list[Table], notes: list[str], format_: str, width: int) -> str:
    if format_ == "markdown":
        return "\n\n".join(
            [*(table.as_markdown() for table in tables), *map(markdown_text, filter(None, notes))]
        )
    return "\n\n".join([*(table.as_text(width) for table in tables), "\n".join(notes)])
