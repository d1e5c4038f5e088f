"""What the pages of one tournament say. The static site and the live ladder both show these."""

import base64
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from nanaref.entries.discovery import SAMPLE_PREFIX
from nanaref.files import real
from nanaref.rating.standings import Standing, Standings
from nanaref.report import formats, leaderboard
from nanaref.report.faults import by_cause, command_for
from nanaref.report.highlights import History
from nanaref.report.pages import replay_page
from nanaref.report.rendering import render
from nanaref.results.logs import log_path
from nanaref.results.model import Entrant, Status
from nanaref.results.record import Fault, MatchRecord, score_name
from nanaref.results.store import Store

_MOST_IN_HEAT_MAP = 100
_LEADERS = 3
_MOST_PUBLIC_CAUSES, _MOST_LINKS = 5, 1000
_UNFINISHED = "The tournament is unfinished, so these ranks may change."
_LIVE = "This ladder is live, so these ranks change as bots are uploaded and play."

_CLOSED = "This ladder has closed, and takes no more uploads."
_HANDED_IN_NOTHING = "it handed in nothing"
_ANY_BOT = "YOUR_BOT"


@dataclass(frozen=True)
class LadderState:
    """What a ladder knows that its store does not. It gives the same one to every `Content`."""

    closes: datetime | None = None
    file_of: Callable[[Entrant], str | None] | None = None
    """The name under which its author uploaded a version."""
    history: History = field(default_factory=History)

    @property
    def is_closed(self) -> bool:
        return self.closes is not None and self.closes <= datetime.now(UTC)


CountedHabits = LadderState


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
    """The pages of one table."""

    def __init__(
        self,
        store: Store,
        standings: Standings,
        title: str | None = None,
        ladder: LadderState | None = None,
        counted: LadderState | None = None,
    ) -> None:
        ladder = ladder or counted
        self.standings = standings
        self.settings = store.settings
        self.entrants = {entrant.id: entrant for entrant in store.entrants()}
        first = {entrant.entry: entrant.id for entrant in reversed(self.entrants.values())}
        self.addresses = {id_: first[entrant.entry] for id_, entrant in self.entrants.items()}
        """The number of each version's page, which is that of its entrant's first version."""
        self.is_closed = bool(ladder and ladder.is_closed)
        """As these pages say. A ladder makes new ones when it closes."""
        self._store = store
        self._ladder = ladder
        self._void = store.voided()
        self._digest = store.digest
        self._history = ladder.history if ladder else History()
        self.highlights = self._history.catch_up(store, [bot.id for bot in standings.bots])
        self._shared: dict[str, Any] = {
            "title": title or self.settings.title or real(store.folder).name,
            "standings": standings,
            "settings": self.settings,
            "score_name": score_name(self.settings.rules),
            "entrants": self.entrants,
            "addresses": self.addresses,
            "warnings": self._state() + leaderboard.sandbox_warning(standings),
            "ladder": ladder,
            "is_closed": self.is_closed,
            "awaited": {bot.id for bot in standings.bots if self.awaits_upload(bot)},
        }

    def awaits_upload(self, bot: Standing) -> bool:
        """Whether this is someone on a ladder who has not uploaded."""
        return bool(self._ladder) and self.entrants[bot.id].public_reason == _HANDED_IN_NOTHING

    def _state(self) -> list[str]:
        if not self._ladder:
            return [] if self._digest else [_UNFINISHED]
        if not self.is_closed:
            return [_LIVE]
        return [_CLOSED if self._digest else f"{_CLOSED} Its last matches are being played."]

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
        ranking = leaderboard.ranking_json(self.standings, self.settings)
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
            "among_baselines": leaderboard.among_baselines(self.standings, bot),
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
            own_copy = self._as_its_author_has_it(entrant, in_private)
            command = command_for(entrant, Path(match_file(match)), None, own_copy, fault.seat)
            linked = others[: _MOST_LINKS // len(groups)] if in_private else []
            causes.append(Cause(name, 1 + len(others), match, fault, command, address, linked))
        return causes if in_private else causes[:_MOST_PUBLIC_CAUSES]

    def replays_of(self, bot: Standing, causes: list[Cause]) -> set[int]:
        """Those that its page links to."""
        own = self.highlights[bot.id]
        linked = {win.match for win in own.first_wins} | {loss.match for loss in own.worst_losses}
        return linked | {cause.match for cause in causes}

    def replay_page(self, match: int, root: str | None = "../") -> str:
        return replay_page(self._record(match), root, is_void=match in self._void)

    def match_json(self, match: int) -> str:
        return self._record(match).to_json() + "\n"

    def _record(self, match: int) -> MatchRecord:
        return self._store.as_shown(self._store.record(match))

    def _habits(self, bots: list[Standing]) -> dict[str, float | None]:
        seats = [each for bot in bots for each in self.highlights[bot.id].latest]
        return self._history.habits(self._store, seats)

    def _as_its_author_has_it(self, entrant: Entrant, in_private: bool) -> str:
        """What to call a bot's file in a command. In public, that must give no id away."""
        is_named_by_id = in_private or entrant.entry == entrant.shown
        if entrant.path.startswith(SAMPLE_PREFIX) and is_named_by_id:
            return entrant.path
        if self._ladder:
            file_of = self._ladder.file_of
            uploaded = file_of(entrant) if file_of and in_private else None
            return uploaded or _ANY_BOT
        if not is_named_by_id:
            return _ANY_BOT
        return Path(entrant.path).name or entrant.entry
