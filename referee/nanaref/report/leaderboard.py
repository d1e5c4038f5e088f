"""The standings as tables, as JSON and in words.

People are shown places, which leave baselines out. Programs also get `rank`, which counts them.
"""

from dataclasses import asdict, dataclass, fields
from typing import Any, NamedTuple

from nanaref.rating.podium import Place, podium
from nanaref.rating.standings import Standing, Standings
from nanaref.report.tables import Table
from nanaref.results.model import Provisional, Status
from nanaref.results.record import score_name
from nanaref.settings.declarations import Settings
from nanaref.sheets import Cell
from nanaref.text import count, duration, listing, matches, ordinal

_BASELINE_MARK = "B"
_RETIRED = "Retired versions"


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
    place: int | None
    own_faults: int


_FIELDS = [field.name for field in fields(RankedBot)]
# An audit file has the fields before `reason`. A CSV has those, `sandboxed`, and then the rest.
_AUDITED_FIELDS = _FIELDS[: _FIELDS.index("reason")]
_LATER_FIELDS = _FIELDS[_FIELDS.index("reason") + 1 :]


class Opponent(NamedTuple):
    """A bot's record against one opponent, or against all retired versions, with no id."""

    id: int | None
    name: str
    matches: int
    ahead: int
    behind: int

    @property
    def tied(self) -> int:
        return self.matches - self.ahead - self.behind

    @property
    def share_ahead(self) -> float:
        return (self.ahead + self.tied / 2) / self.matches


def percent(share: float | None, digits: int = 1) -> str:
    return "-" if share is None else f"{share:.{digits}%}"


def rating(bot: Standing) -> str:
    return "-" if bot.mu is None else f"{bot.mu:z.1f} ± {bot.margin:.1f}"


def place(bot: Standing) -> str:
    """The bot's place as a table shows it, or B for a baseline."""
    return _BASELINE_MARK if bot.role else str(bot.place or "-")


def place_range(bot: Standing) -> str:
    """The range of places that the bot could hold."""
    if bot.status == Status.DISQUALIFIED:
        return "DQ"
    if bot.place is None:
        return "-"
    if bot.best_place == bot.worst_place:
        return str(bot.place)
    return f"{bot.best_place}-{bot.worst_place}"


def ranking_table(standings: Standings, settings: Settings) -> Table:
    score = score_name(settings.rules).title()
    headings = ["#", "Bot", "Rating", "Ranks", "Matches", "Wins", score, "Faults", "Move"]
    rows: list[list[Cell]] = [
        [
            place(bot),
            bot.name,
            rating(bot),
            place_range(bot),
            bot.matches,
            percent(bot.win_rate),
            None if bot.mean_score is None else f"{bot.mean_score:.1f}",
            bot.own_faults,
            None if bot.move_time is None else duration(bot.move_time),
        ]
        for bot in standings.bots
    ]
    return Table(headings, rows, left=(1,))


def footnotes(standings: Standings, settings: Settings) -> list[str]:
    notes = [
        f"{matches(standings.matches)}, {settings.describe()}.",
        "Rating is TrueSkill with a 95% interval.",
        "Ranks is the range of places that a bot could really hold.",
    ]
    notes += uneven_opponents(standings)
    if standings.retired:
        notes.append(
            f"The ratings include the matches of {count(standings.retired, 'retired version')}."
        )
    if baselines := [bot.name for bot in standings.bots if bot.role]:
        names = listing(baselines, len(baselines))
        notes.append(f"Baselines ({_BASELINE_MARK}), which take no place: {names}.")
    for bot in standings.bots:
        if bot.status == Status.DISQUALIFIED:
            notes.append(f"{bot.name} was disqualified: {bot.reason}.{later_forfeits(bot)}")
        elif bot.status == Status.DID_NOT_START:
            notes.append(f"{bot.name} did not start: {bot.reason}.")
        elif not bot.matches:
            notes.append(f"{bot.name} has played no match yet, so it has no rank.")
    if standings.clock == "wall":
        notes.append("Moves were timed by the wall clock, so a busy machine counted against a bot.")
    return notes + sandbox_warning(standings)


def uneven_opponents(standings: Standings) -> list[str]:
    """A caution about win rates, unless every bot has had its part in one round-robin."""
    played = [bot.matches for bot in standings.rated]
    if not standings.retired and max(played, default=0) - min(played, default=0) <= 1:
        return []
    return ["These bots met different opponents, so compare their ratings and not their wins."]


def later_forfeits(bot: Standing) -> str:
    """A sentence to append about the seats that a bot forfeited after its disqualification."""
    if not bot.seats_after_disqualification:
        return ""
    return f" It then lost {matches(bot.seats_after_disqualification)} by disqualification."


def finals_in_words(standings: Standings) -> list[str]:
    """A summary of any finals, and then a line for each place."""
    finals = standings.finals
    if not finals:
        return []
    places = count(len(finals.candidates), "place")
    lines = [f"Finals: {finals.decided} of {places} decided, after {matches(finals.matches)}."]
    for each in podium(standings):
        if each.is_decided:
            lines.append(f"Place {each.number} is decided: {each.bot.name}.")
        else:
            lines.append(f"Place {each.number} goes by rating: {each.bot.name}, {_odds(each)}.")
    return lines


def how_sure(place: Place) -> str:
    return "Decided" if place.is_decided else f"Goes by rating: {_odds(place)}"


def _odds(place: Place) -> str:
    chance = "over 99%" if place.chance > 0.99 else f"{place.chance:.0%}"
    return f"{chance} likely to be the true {ordinal(place.number)}"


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
    phrases = [f"{side} {listing(names)}" for side, names in sides.items() if names]
    caveat = f" It is too close to {listing(close)} to be sure which is better." if close else ""
    return f"Among the baselines, it is rated {', and '.join(phrases)}.{caveat}"


def sandbox_warning(standings: Standings) -> list[str]:
    if not standings.unconfined:
        return []
    which = "All" if standings.unconfined == standings.matches else f"{standings.unconfined:,}"
    return [f"{which} were played unconfined (no sandbox): a bot could have read the deals."]


def bot_json(bot: Standing) -> dict[str, Any]:
    """A bot's row, as an audit file holds it."""
    return _values(bot, _AUDITED_FIELDS)


def _values(bot: Standing, names: list[str]) -> dict[str, Any]:
    values = {name: getattr(bot, name) for name in names}
    # Adding 0 turns -0.0 into 0.0.
    return {k: round(v, 6) + 0.0 if isinstance(v, float) else v for k, v in values.items()}


def ranked(bot: Standing) -> RankedBot:
    values = _values(bot, _FIELDS)
    values["reason"] = bot.reason or None
    return RankedBot(**values)


def ranking_json(standings: Standings, settings: Settings) -> dict[str, Any]:
    ranking: dict[str, Any] = {
        "bots": [asdict(ranked(bot)) for bot in standings.bots],
        "matches": standings.matches,
        "seats": settings.seats,
        "mode": settings.mode,
        "highest_wins": settings.highest_wins,
        "sandboxed": not standings.unconfined,
        "sandbox": standings.sandbox,
        "clock": standings.clock,
        "rating_method": standings.method,
    }
    if standings.void:
        ranking["void"] = standings.void
    if finals := standings.finals:
        names = {bot.id: bot.name for bot in standings.bots}
        ranking["finals"] = {
            "places": finals.places,
            "decided": finals.decided,
            "matches": finals.matches,
            "candidates": [[names[bot] for bot in bots] for bots in finals.candidates],
            "podium": [
                {"name": each.bot.name, "decided": each.is_decided, "chance": round(each.chance, 3)}
                for each in podium(standings)
            ],
        }
    return ranking


def provisional_json(provisional: Provisional) -> dict[str, Any]:
    return {
        "provisional": list(provisional.reasons),
        "settled_by": provisional.command if provisional else None,
    }


def ranking_sheet(standings: Standings, provisional: Provisional) -> Table:
    rows = [
        [
            *bot_json(bot).values(),
            not standings.unconfined,
            *_values(bot, _LATER_FIELDS).values(),
            bool(provisional),
        ]
        for bot in standings.bots
    ]
    return Table([*_AUDITED_FIELDS, "sandboxed", *_LATER_FIELDS, "provisional"], rows)


def head_to_head_shares(standings: Standings, top: int | None = None) -> list[list[float | None]]:
    """How often each rated bot finished ahead of each other. `top` keeps only the leading bots."""
    indexes = range(len(standings.rated))[:top]
    return [[standings.head_to_head(row, column) for column in indexes] for row in indexes]


def head_to_head_table(standings: Standings) -> Table:
    rows: list[list[Cell]] = [
        [place(bot), bot.name, *(percent(share, 0) for share in shares)]
        for bot, shares in zip(standings.rated, head_to_head_shares(standings), strict=True)
    ]
    return Table(["#", "Bot", *map(place, standings.rated)], rows, left=(1,))


def head_to_head_sheet(standings: Standings, provisional: Provisional) -> Table:
    rows: list[list[Cell]] = []
    for bot, shares in zip(standings.rated, head_to_head_shares(standings), strict=True):
        rounded = [None if share is None else round(share, 4) for share in shares]
        rows.append([bot.name, *rounded, not standings.unconfined, bool(provisional)])
    return Table(["name", *(bot.name for bot in standings.rated), "sandboxed", "provisional"], rows)


def opponents(standings: Standings, bot: Standing) -> list[Opponent]:
    """Everyone that a bot has met, in the table's order, and then any retired versions as one."""
    row = standings.bots.index(bot)
    met = [
        Opponent(other.id, other.name, bot.met[column], bot.ahead[column], other.ahead[row])
        for column, other in enumerate(standings.bots)
    ]
    met.append(Opponent(None, _RETIRED, bot.met_retired, bot.ahead_of_retired, bot.behind_retired))
    return [opponent for opponent in met if opponent.matches]


def bot_detail(standings: Standings, bot: Standing) -> dict[str, Any]:
    """`ranking --bot NAME --format json`, less its time-outs."""
    detail: dict[str, Any] = {
        **bot_json(bot),
        "place": bot.place,
        "own_faults": bot.own_faults,
        "slowest_call": bot.slowest,
        "decisions": bot.decisions,
        "places": bot.places,
        "fault_kinds": bot.fault_kinds,
        "by_seat": [
            {"seat": seat, "matches": played, "wins": wins}
            for seat, (played, wins) in enumerate(zip(bot.seat_matches, bot.seat_wins, strict=True))
        ],
        "by_opponent": [],
        "sandboxed": not standings.unconfined,
    }
    for other in opponents(standings, bot):
        counts = {name: getattr(other, name) for name in ("matches", "ahead", "tied", "behind")}
        if other.id is None:
            detail["retired_opponents"] = counts
        else:
            detail["by_opponent"].append({"name": other.name} | counts)
    return detail


def detail_tables(standings: Standings, bot: Standing) -> list[Table]:
    by_seat: list[list[Cell]] = [
        [f"seat {seat}", played, percent(wins / played if played else None)]
        for seat, (played, wins) in enumerate(zip(bot.seat_matches, bot.seat_wins, strict=True))
    ]
    by_opponent: list[list[Cell]] = [
        [other.name, other.matches, other.ahead, other.tied, other.behind]
        for other in opponents(standings, bot)
    ]
    return [
        Table(["From", "Matches", "Wins"], by_seat),
        Table(["Against", "Matches", "Ahead", "Tied", "Behind"], by_opponent),
    ]
