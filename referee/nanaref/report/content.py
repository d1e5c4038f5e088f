"""What the pages of one tournament say. The static site and the live ladder both show these."""

import base64
import dataclasses
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from nanaref.entries.discovery import SAMPLE_PREFIX
from nanaref.entries.roster import HANDED_IN_NOTHING
from nanaref.files import real
from nanaref.rating.standings import Standing, Standings
from nanaref.report import leaderboard
from nanaref.report.axis import Axis
from nanaref.report.faults import by_cause, debug_command
from nanaref.report.highlights import HighlightsCache
from nanaref.report.names import short_names
from nanaref.report.pages import ReplayLinks, replay_page
from nanaref.report.rendering import render
from nanaref.report.rulings import trace_rulings
from nanaref.results.logs import log_path
from nanaref.results.model import Entrant, Status
from nanaref.results.record import Fault, MatchRecord, score_name
from nanaref.results.store import Store

_MAX_IN_HEAT_MAP = 100
_LEADERS = 3
_MAX_PUBLIC_CAUSES = 5
_MAX_MATCH_FILES = 1000
_UNFINISHED = "The tournament is unfinished, so these ranks may change."
_LIVE = "This ladder is live, so these ranks change as bots are uploaded and play."
_CLOSED = "This ladder has closed, and takes no more uploads."
_ANY_BOT = "YOUR_BOT"


@dataclass(frozen=True)
class LadderState:
    """What a ladder knows that its store does not. It gives the same one to every `SitePages`."""

    closes: datetime | None = None
    file_of: Callable[[Entrant], str | None] | None = None
    """The name under which its author uploaded a version."""
    history: HighlightsCache = field(default_factory=HighlightsCache)

    @property
    def is_closed(self) -> bool:
        return self.closes is not None and self.closes <= datetime.now(UTC)


@dataclass(frozen=True)
class Cause:
    """Some faults of one bot that have one cause. The first stands for them all."""

    name: str
    count: int
    match: int
    fault: Fault
    command: str
    file_address: str
    others: list[tuple[int, Fault]]


def match_file(match: int) -> str:
    return f"match-{match}.json"


class SitePages:
    """The pages of one table."""

    def __init__(
        self,
        store: Store,
        standings: Standings,
        title: str | None = None,
        ladder: LadderState | None = None,
    ) -> None:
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
        self._digest = store.digest
        self._shown = {entrant.name: entrant.shown for entrant in self.entrants.values()}
        self._address_of = {each.name: first[each.entry] for each in self.entrants.values()}
        self._rulings = trace_rulings(store)
        self._void = {match.id: match for ruling in self._rulings for match in ruling.matches}
        self._replaced_by = {match.replacement: match for match in self._void.values()}
        self._history = ladder.history if ladder else HighlightsCache()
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
        return bool(self._ladder) and self.entrants[bot.id].public_reason == HANDED_IN_NOTHING

    def prepare(self) -> None:
        """Do now what the first page of a bot would otherwise wait for."""
        self._habits(self.standings.rated[: _LEADERS + 1])

    def leaderboard_page(self, edition: str = "") -> str:
        """index.html. A ladder's `edition` tells live.js whether there is a newer one."""
        standings = self.standings
        mapped = standings.rated[:_MAX_IN_HEAT_MAP]
        return render(
            "leaderboard.html",
            root="",
            edition=edition,
            axis=Axis.around(standings.rated),
            shares=leaderboard.head_to_head_shares(standings, len(mapped)),
            short_names=short_names([bot.name for bot in mapped]),
            finals=leaderboard.finals_in_words(standings),
            rulings=self._rulings,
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
        """bots/NUMBER.html, for the id of any version. A later version's leads to the first's."""
        address = self.addresses[number]
        bot = next((b for b in self.standings.bots if self.addresses[b.id] == address), None)
        if bot and number == address:
            return self.bot_page(bot, self.causes(bot, in_private=False))
        return render(
            "moved.html",
            root="../",
            title=self._shared["title"],
            name=self.entrants[number].shown,
            address=address if bot else None,
        )

    def bot_page(self, bot: Standing, causes: list[Cause]) -> str:
        return render("bot.html", root="../", secrets=None, **self._about(bot, causes))

    def private_values(self, bot: Standing) -> dict[str, Any]:
        """The values of bot.html for the bot's author."""
        causes = self.causes(bot, in_private=True)
        return self._about(bot, causes) | {"secrets": self._secrets(bot)}

    def _about(self, bot: Standing, causes: list[Cause]) -> dict[str, Any]:
        """The values of bot.html that anyone may see."""
        rivals = [b for b in self.standings.rated if b.status == Status.OK and b is not bot]
        leaders = rivals[:_LEADERS]
        versions = {id_ for id_, page in self.addresses.items() if page == self.addresses[bot.id]}
        return self._shared | {
            "bot": bot,
            "opponents": leaderboard.opponents(self.standings, bot),
            "causes": causes,
            "among_baselines": leaderboard.among_baselines(self.standings, bot),
            "rulings": [ruling for ruling in self._rulings if ruling.bots & versions],
            "highlights": self.highlights[bot.id],
            "habits": self._habits([bot]),
            "leaders": leaders,
            "leaders_habits": self._habits(leaders),
        }

    def _secrets(self, bot: Standing) -> dict[str, Any]:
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
        """Its own faults by their cause, the commonest first."""
        if not bot.own_faults:
            return []
        own_copy = self._as_its_author_has_it(self.entrants[bot.id], in_private)
        groups = by_cause(self._store.faults(bot.id), in_private)
        causes = []
        for name, faults in groups.items():
            match, fault = faults[0]
            address = f"../replays/{match_file(match)}"
            others = []
            if in_private:  # the page is often sent on alone
                content = base64.b64encode(self.match_json(match).encode()).decode()
                address = f"data:application/json;base64,{content}"
                others = faults[1 : _MAX_MATCH_FILES // len(groups)]
            command = debug_command(Path(match_file(match)), None, own_copy, fault.seat)
            causes.append(Cause(name, len(faults), match, fault, command, address, others))
        return causes if in_private else causes[:_MAX_PUBLIC_CAUSES]

    def replays_of(self, bot: Standing, causes: list[Cause]) -> set[int]:
        """The matches that its page links to, besides those of rulings."""
        own = self.highlights[bot.id]
        linked = {win.match for win in own.first_wins} | {loss.match for loss in own.worst_losses}
        return linked | {cause.match for cause in causes}

    def replay_pages(self, matches: set[int]) -> Iterator[tuple[int, str]]:
        """The site's replays of these matches, and of all that they or the rulings link to."""
        wanted: set[int] = set()
        waiting = [*matches, *(match.id for ruling in self._rulings for match in ruling.linked)]
        while waiting:
            match = waiting.pop()
            if match in wanted:
                continue
            wanted.add(match)
            if (void := self._void.get(match)) and void.replacement:
                waiting.append(void.replacement)
            if replaced := self._replaced_by.get(match):
                waiting.append(replaced.id)
        for record in self._store.records(wanted):
            yield record.id, self._replay_on_the_site(record)

    def replay_page(self, match: int) -> str:
        """replays/MATCH.html."""
        return self._replay_on_the_site(self._store.record(match))

    def lone_replay_page(self, match: int) -> str:
        """A replay that needs no other file."""
        record = self._as_shown(self._store.record(match))
        return replay_page(record, None, is_void=match in self._void)

    def match_json(self, match: int) -> str:
        return self._as_shown(self._store.record(match)).to_json() + "\n"

    def _replay_on_the_site(self, record: MatchRecord) -> str:
        links = ReplayLinks(
            addresses=[self._address_of[name] for name in record.bots],
            void=self._void.get(record.id),
            replaces=self._replaced_by.get(record.id),
        )
        return replay_page(self._as_shown(record), "../", links=links)

    def _as_shown(self, record: MatchRecord) -> MatchRecord:
        """With its bots under their present names, and without their notes."""
        bots = tuple(self._shown[name] for name in record.bots)
        return dataclasses.replace(record, bots=bots, notes={})

    def _state(self) -> list[str]:
        if not self._ladder:
            return [] if self._digest else [_UNFINISHED]
        if not self.is_closed:
            return [_LIVE]
        return [_CLOSED if self._digest else f"{_CLOSED} Its last matches are being played."]

    def _habits(self, bots: list[Standing]) -> dict[str, float | None]:
        seats = [each for bot in bots for each in self.highlights[bot.id].latest]
        return self._history.habits(self._store, seats)

    def _as_its_author_has_it(self, entrant: Entrant, in_private: bool) -> str:
        """What to call a bot's file in a command. In public, that must give no id away."""
        may_show_id = in_private or entrant.entry == entrant.shown
        if entrant.path.startswith(SAMPLE_PREFIX) and may_show_id:
            return entrant.path
        if self._ladder:
            file_of = self._ladder.file_of
            uploaded = file_of(entrant) if file_of and in_private else None
            return uploaded or _ANY_BOT
        if not may_show_id:
            return _ANY_BOT
        return Path(entrant.path).name or entrant.entry
