"""The standings as tables and as JSON."""

from dataclasses import asdict, dataclass, fields
from itertools import groupby
from typing import Any

from nanaref.rating.standings import Finals, Standing, Standings
from nanaref.report.tables import Table
from nanaref.results.model import Status
from nanaref.results.record import score_name
from nanaref.settings.declarations import Settings
from nanaref.sheets import Cell
from nanaref.text import count, duration, listing, matches


@dataclass(frozen=True)
class RankedBot:
    """A bot in `ranking --format json`."""

    name: str
    rank: int | None
    mu: float | None
    sigma: float | None
    matches: int
    wins: int
    faults: int
    status: str
    interval_low: float | None
    interval_high: float | None
    best_rank: int | None
    worst_rank: int | None
    win_rate: float | None
    mean_score: float | None
    move_time: float | None
    reason: str | None


_COLUMNS = [field.name for field in fields(RankedBot) if field.name != "reason"]


def percent(share: float | None, digits: int = 1) -> str:
    return "-" if share is None else f"{share:.{digits}%}"


def rating(bot: Standing) -> str:
    return "-" if bot.mu is None else f"{bot.mu:.1f} ± {bot.margin:.1f}"


def rank_range(bot: Standing) -> str:
    if bot.status == Status.DISQUALIFIED:
        return "DQ"
    if bot.rank is None:
        return "-"
    return str(bot.rank) if bot.best_rank == bot.worst_rank else f"{bot.best_rank}-{bot.worst_rank}"


def ranking_table(standings: Standings, settings: Settings) -> Table:
    score = score_name(settings.rules).title()
    rows: list[list[Cell]] = [
        [
            *(bot.rank, bot.name, rating(bot), rank_range(bot), bot.matches, percent(bot.win_rate)),
            None if bot.mean_score is None else f"{bot.mean_score:.1f}",
            bot.faults,
            None if bot.move_time is None else duration(bot.move_time),
        ]
        for bot in standings.bots
    ]
    headings = ["#", "Bot", "Rating", "Ranks", "Matches", "Wins", score, "Faults", "Move"]
    return Table(headings, rows, left=(1,))


def footnotes(standings: Standings, settings: Settings) -> list[str]:
    notes = [
        f"{matches(standings.matches)}, {settings.describe()}.",
        "Rating is TrueSkill with a 95% interval. Ranks are those that a bot could hold.",
    ]
    if standings.retired:
        notes.append(f"{count(standings.retired, 'retired version')} in the ratings, not shown.")
    if baselines := [bot.name for bot in standings.bots if bot.role]:
        notes.append(f"Baselines, which take no prize: {listing(baselines, len(baselines))}.")
    for bot in standings.bots:
        if bot.status != Status.OK:
            what = "was disqualified" if bot.status == Status.DISQUALIFIED else "did not start"
            notes.append(f"{bot.name} {what}: {bot.reason}.")
        elif not bot.matches:
            notes.append(f"{bot.name} has played no match yet, so it has no rank.")
    if standings.clock == "wall":
        notes.append("Moves were timed by the wall clock, so a busy machine counted against a bot.")
    return notes + sandbox_warning(standings)


def finals_in_words(standings: Standings, finals: Finals) -> list[str]:
    names = {bot.id: bot.name for bot in standings.bots}
    places = count(finals.places, "place")
    lines = [f"Finals: {finals.decided} of {places} decided, after {matches(finals.matches)}."]
    for bots, run in groupby(enumerate(finals.candidates, 1), key=lambda place: place[1]):
        held = [str(place) for place, _ in run]
        which = f"Place {held[0]} is" if len(held) == 1 else f"Places {listing(held, 99)} are"
        who = listing([names[bot] for bot in bots], 12)
        lines.append(f"{which} decided: {who}." if len(bots) == 1 else f"{which} shared by {who}.")
    return lines


def among_baselines(standings: Standings, bot: Standing) -> str:
    """Where a bot's rating stands among the baselines', in words. Empty if that cannot be said."""
    baselines = [b for b in standings.rated if b.role and b.status == Status.OK]
    if bot.mu is None or bot.role or bot.status != Status.OK or not baselines:
        return ""
    sides: dict[str, list[str]] = {"above": [], "below": []}
    close = []
    for baseline in baselines:
        lead = bot.mu - (baseline.mu or 0)
        sides["above" if lead > 0 else "below"].append(baseline.name)
        if abs(lead) <= bot.margin + baseline.margin:
            close.append(baseline.name)
    said = [f"{side} {listing(names)}" for side, names in sides.items() if names]
    doubt = f" It is too close to {listing(close)} to be sure which is better." if close else ""
    return f"Among the baselines, it is rated {', and '.join(said)}.{doubt}"


def sandbox_warning(standings: Standings) -> list[str]:
    if not standings.unconfined:
        return []
    which = "All" if standings.unconfined == standings.matches else f"{standings.unconfined:,}"
    return [f"{which} were played unconfined (no sandbox): a bot could have read the deals."]


def bot_json(bot: Standing) -> dict[str, Any]:
    values = {name: getattr(bot, name) for name in _COLUMNS}
    return {k: round(v, 6) if isinstance(v, float) else v for k, v in values.items()}


def ranked(bot: Standing) -> RankedBot:
    return RankedBot(**bot_json(bot), reason=bot.reason or None)


def ranking_json(standings: Standings, settings: Settings) -> dict[str, Any]:
    further: dict[str, Any] = {"void": standings.void} if standings.void else {}
    if finals := standings.finals:
        names = {bot.id: bot.name for bot in standings.bots}
        further["finals"] = {
            "places": finals.places,
            "decided": finals.decided,
            "matches": finals.matches,
            "candidates": [[names[bot] for bot in bots] for bots in finals.candidates],
        }
    return {
        "bots": [asdict(ranked(bot)) for bot in standings.bots],
        "matches": standings.matches,
        "seats": settings.seats,
        "mode": settings.mode,
        "highest_wins": settings.highest_wins,
        "sandboxed": not standings.unconfined,
        "sandbox": standings.sandbox,
        "clock": standings.clock,
        "rating_method": standings.method,
        **further,
    }


def ranking_sheet(standings: Standings) -> Table:
    rows = [[*bot_json(bot).values(), not standings.unconfined] for bot in standings.bots]
    return Table([*_COLUMNS, "sandboxed"], rows)


def head_to_head_shares(standings: Standings) -> list[list[float | None]]:
    indexes = range(len(standings.rated))
    return [[standings.head_to_head(row, column) for column in indexes] for row in indexes]


def head_to_head_table(standings: Standings) -> Table:
    rows: list[list[Cell]] = [
        [bot.rank, bot.name, *(percent(share, 0) for share in shares)]
        for bot, shares in zip(standings.rated, head_to_head_shares(standings), strict=True)
    ]
    return Table(["#", "Bot", *(str(bot.rank) for bot in standings.rated)], rows, left=(1,))


def head_to_head_sheet(standings: Standings) -> Table:
    rows: list[list[Cell]] = [
        [bot.name, *(None if s is None else round(s, 4) for s in shares), not standings.unconfined]
        for bot, shares in zip(standings.rated, head_to_head_shares(standings), strict=True)
    ]
    return Table(["name", *(bot.name for bot in standings.rated), "sandboxed"], rows)


def bot_detail(standings: Standings, bot: Standing) -> dict[str, Any]:
    row = standings.bots.index(bot)
    return bot_json(bot) | {
        "slowest_call": bot.slowest,
        "decisions": bot.decisions,
        "places": bot.places,
        "fault_kinds": bot.fault_kinds,
        "by_seat": [
            {"seat": seat, "matches": played, "wins": wins}
            for seat, (played, wins) in enumerate(zip(bot.seat_matches, bot.seat_wins, strict=True))
        ],
        "by_opponent": [
            {
                "name": other.name,
                "matches": bot.met[column],
                "ahead": bot.ahead[column],
                "tied": bot.met[column] - bot.ahead[column] - other.ahead[row],
                "behind": other.ahead[row],
            }
            for column, other in enumerate(standings.bots)
            if bot.met[column]
        ],
        "sandboxed": not standings.unconfined,
    }


def detail_tables(detail: dict[str, Any]) -> list[Table]:
    by_seat = [
        [
            f"seat {s['seat']}",
            s["matches"],
            percent(s["wins"] / s["matches"] if s["matches"] else None),
        ]
        for s in detail["by_seat"]
    ]
    by_opponent = [list(opponent.values()) for opponent in detail["by_opponent"]]
    timeouts = [
        [f"match {late['match']}", late["move"]]
        + [late[key] if late[key] is None else duration(late[key]) for key in ("used", "forgiven")]
        for late in detail["timeouts"]
    ]
    return [
        Table(["From", "Matches", "Wins"], by_seat),
        Table(["Against", "Matches", "Ahead", "Tied", "Behind"], by_opponent),
        *([Table(["Timed out in", "Move", "Used", "Forgiven"], timeouts)] if timeouts else []),
    ]
