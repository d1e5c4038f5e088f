"""What the pages of one tournament say. The static site and the live ladder both show these."""

import base64
import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from nanaref.files import real
from nanaref.rating.standings import Standing, Standings
from nanaref.report import formats, leaderboard
from nanaref.report.faults import by_cause, command_for
from nanaref.report.habits import count_habits, shares
from nanaref.report.highlights import Highlights, choose_highlights
from nanaref.report.pages import render, replay_page
from nanaref.results.logs import log_path
from nanaref.results.model import Entrant, Status
from nanaref.results.record import Fault, MatchRecord, score_name
from nanaref.results.store import Store

_MOST_IN_HEAT_MAP = 100
_LEADERS = 3
_MOST_PUBLIC_CAUSES, _MOST_LINKS = 5, 1000
_UNFINISHED = "The tournament is unfinished, so these ranks may change."
_LIVE = "This ladder is live, so these ranks change as bots are uploaded and play."

CountedHabits = dict[int, list[Counter[str]]]


@dataclass(frozen=True)
class Cause:
    """Of some faults. The first stands for them all."""

    name: str
    count: int
    match: int
    fault: Fault
    command: str
    file_address: str
    others: list[tuple[int, Fault]]


def match_file(match: int) -> str:
    return f"match-{match}.json"


class Content:
    def __init__(
        self,
        store: Store,
        standings: Standings,
        title: str | None = None,
        counted: CountedHabits | None = None,
    ) -> None:
        """A live ladder gives `counted`, which it keeps from one table to the next."""
        self._store, self.standings, self._settings = store, standings, store.settings
        self._counted, self._void = {} if counted is None else counted, store.voided()
        self.entrants = {entrant.id: entrant for entrant in store.entrants()}
        first = {entrant.entry: entrant.id for entrant in reversed(self.entrants.values())}
        self.addresses = {id_: first[entrant.entry] for id_, entrant in self.entrants.items()}
        """The number of each version's page, which is that of its entrant's first version."""
        is_live, self._digest = counted is not None, store.digest
        state = [_LIVE] if is_live else [] if self._digest else [_UNFINISHED]
        self._shared: dict[str, Any] = {
            "title": title or self._settings.title or real(store.folder).name,
            "standings": standings,
            "settings": self._settings,
            "score_name": score_name(self._settings.rules),
            "entrants": self.entrants,
            "addresses": self.addresses,
            "warnings": state + leaderboard.sandbox_warning(standings),
            "is_live": is_live,
        }

    @cached_property
    def highlights(self) -> dict[int, Highlights]:
        return choose_highlights(self._store.results(), [bot.id for bot in self.standings.bots])

    def prepare(self) -> None:
        """Do now what the first page of a bot would otherwise wait for."""
        self._habits(self.standings.rated[: _LEADERS + 1])

    def leaderboard_page(self, edition: str = "") -> str:
        standings, rated = self.standings, self.standings.rated
        ends = [(bot.mu or 0) + sign * bot.margin for bot in rated for sign in (-1, 1)] or [20, 30]
        spare = (max(ends) - min(ends)) / 50 + 0.01
        low, high = min(ends) - spare, max(ends) + spare
        step = next(s for s in (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 1000) if high - low <= 7 * s)
        mapped = range(min(len(rated), _MOST_IN_HEAT_MAP))
        finals = standings.finals
        return render(
            "leaderboard.html",
            root="",
            edition=edition,
            low=low,
            high=high,
            step=step,
            ticks=[n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)],
            shares=[[standings.head_to_head(a, b) for b in mapped] for a in mapped],
            finals=leaderboard.finals_in_words(standings, finals) if finals else [],
            rulings=list(zip(formats.rulings(self._store), self._store.rulings(), strict=True)),
            runs=self._store.runs(),
            digest=self._digest,
            **self._shared,
        )

    def ranking_sheet(self) -> str:
        return "\ufeff" + leaderboard.ranking_sheet(self.standings).as_csv() + "\n"

    def ranking_json(self) -> dict[str, Any]:
        ranking = leaderboard.ranking_json(self.standings, self._settings)
        for row, bot in zip(ranking["bots"], self.standings.bots, strict=True):
            row["reason"] = self.entrants[bot.id].reason_to_publish or None
        return ranking | {"stale": False}

    def page_at(self, number: int) -> str:
        """bots/NUMBER.html, for the id of any version. Any name is safe, since none is in it."""
        address = self.addresses[number]
        bot = next((b for b in self.standings.bots if self.addresses[b.id] == address), None)
        if bot and number == address:
            return self.bot_page(bot, "../", self.causes(bot, in_private=False))
        moved = {"name": self.entrants[number].shown, "address": address if bot else None}
        return render("moved.html", root="../", **self._shared | moved | {"warnings": []})

    def bot_page(self, bot: Standing, root: str | None, causes: list[Cause]) -> str:
        return render("bot.html", root=root, secrets=None, **self.about(bot, causes))

    def about(self, bot: Standing, causes: list[Cause]) -> dict[str, Any]:
        """The values of a bot's page."""
        rivals = [b for b in self.standings.rated if b.status == Status.OK and b is not bot]
        return self._shared | {
            "bot": bot,
            "detail": leaderboard.bot_detail(self.standings, bot),
            "ids": {other.name: other.id for other in self.standings.bots},
            "causes": causes,
            "highlights": self.highlights[bot.id],
            "habits": self._habits([bot]),
            "leaders": rivals[:_LEADERS],
            "leaders_habits": self._habits(rivals[:_LEADERS]),
        }

    def secrets(self, bot: Standing) -> dict[str, Any]:
        """What only its author may see."""
        entrant = self.entrants[bot.id]
        log = log_path(self._store.folder, entrant)
        return {
            "reason": entrant.reason,
            "start": entrant.detail,
            "restarts": self._store.restarts().get(bot.id),
            "at_end": self._store.failures_at_end().get(bot.id),
            "log": log.read_text("utf-8", errors="replace") if log.exists() else "",
        }

    def causes(self, bot: Standing, in_private: bool) -> list[Cause]:
        entrant, causes = self.entrants[bot.id], []
        groups = by_cause(self._store.faults(bot.id) if bot.own_faults else (), in_private)
        for name, ((match, fault), *others) in groups.items():
            address = f"../replays/{match_file(match)}"
            if in_private:  # the page is often sent on alone
                content = base64.b64encode(self.match_json(match).encode()).decode()
                address = f"data:application/json;base64,{content}"
            own_copy = _as_its_author_has_it(entrant, in_private)
            command = command_for(entrant, Path(match_file(match)), None, own_copy, fault.seat)
            linked = others[: _MOST_LINKS // len(groups)] if in_private else []
            causes.append(Cause(name, 1 + len(others), match, fault, command, address, linked))
        return causes if in_private else causes[:_MOST_PUBLIC_CAUSES]

    def replays_of(self, bot: Standing, causes: list[Cause]) -> set[int]:
        """Those that its page links to."""
        own = self.highlights[bot.id]
        linked = {match for match, _ in own.wins} | {match for match, _, _ in own.worst_losses}
        return linked | {cause.match for cause in causes}

    def replay_page(self, match: int, root: str | None = "../") -> str:
        return replay_page(self._record(match), root, is_void=match in self._void)

    def match_json(self, match: int) -> str:
        return self._record(match).to_json() + "\n"

    def _record(self, match: int) -> MatchRecord:
        return self._store.as_shown(self._store.record(match))

    def _habits(self, bots: list[Standing]) -> dict[str, float | None]:
        seats = [each for bot in bots for each in self.highlights[bot.id].latest]
        if uncounted := {match for match, _ in seats} - self._counted.keys():
            self._counted |= {r.id: count_habits(r) for r in self._store.records(uncounted)}
        return shares(self._counted[match][seat] for match, seat in seats)


def _as_its_author_has_it(entrant: Entrant, in_private: bool) -> str:
    if entrant.entry != entrant.shown and not in_private:
        return "YOUR_BOT"
    is_a_sample = entrant.path.startswith("sample/")
    return entrant.path if is_a_sample else Path(entrant.path).name or entrant.entry
