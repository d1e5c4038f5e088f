"""What the pages of one tournament say. The static site and the live ladder both show these."""

import base64
import dataclasses
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from nanaref.entries.discovery import SAMPLE_PREFIX
from nanaref.entries.roster import NO_SUBMISSION
from nanaref.files import real_path
from nanaref.rating.podium import podium
from nanaref.rating.standings import Standing, Standings
from nanaref.report import leaderboard
from nanaref.report.axis import Axis
from nanaref.report.faults import by_cause, debug_command
from nanaref.report.highlights import HighlightsCache, good_matches
from nanaref.report.names import short_names
from nanaref.report.pages import ReplayLinks, replay_page
from nanaref.report.rendering import render
from nanaref.report.rulings import exclusions, trace_rulings
from nanaref.results.logs import log_path
from nanaref.results.model import Entrant, Status
from nanaref.results.record import Fault, MatchRecord, score_name
from nanaref.results.store import Store

_MAX_IN_HEAT_MAP = 100
_LEADER_COUNT = 3
_MAX_PUBLIC_CAUSES = 5
_MAX_MATCH_FILES = 1000
_UNTITLED = "Results"
_LIVE = "This ladder is live, so these ranks are provisional: bots are uploaded and play."
_CLOSED = "This ladder has closed, and takes no more uploads."
_PLACEHOLDER_FILE = "YOUR_BOT"


@dataclass(frozen=True)
class LadderState:
    """What a ladder's pages need that is not in its store. All its `SitePages` share one."""

    closes: datetime | None = None
    uploaded_name_of: Callable[[Entrant], str | None] | None = None
    """Returns the file name under which a version was uploaded."""
    places_left: int | None = None
    """None unless visitors may join."""
    needs_code: bool = False
    highlights_cache: HighlightsCache = field(default_factory=HighlightsCache)

    @property
    def is_closed(self) -> bool:
        return self.closes is not None and self.closes <= datetime.now(UTC)


@dataclass(frozen=True)
class FaultGroup:
    """One bot's faults that have the same cause. The first is shown as the example."""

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
    """Renders the pages for one set of standings."""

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
        """Fixed when these pages are made. A ladder makes new ones when it closes."""
        self.about = store.presentation.about if store.presentation else ""
        self._store = store
        self._ladder = ladder
        self._provisional = store.provisional
        self._public_names = {entrant.name: entrant.shown for entrant in self.entrants.values()}
        self._address_of = {each.name: first[each.entry] for each in self.entrants.values()}
        self._rulings = trace_rulings(store)
        self._void = {match.id: match for ruling in self._rulings for match in ruling.matches}
        self._replaced_by = {match.replacement: match for match in self._void.values()}
        self._highlights_cache = ladder.highlights_cache if ladder else HighlightsCache()
        self.highlights = self._highlights_cache.catch_up(store, [bot.id for bot in standings.bots])
        self.common_values: dict[str, Any] = {
            "title": title or self.settings.title or _default_title(store),
            "standings": standings,
            "settings": self.settings,
            "score_name": score_name(self.settings.rules),
            "entrants": self.entrants,
            "addresses": self.addresses,
            "warnings": self._status_notices() + leaderboard.sandbox_warning(standings),
            "about": self.about,
            "ladder": ladder,
            "is_closed": self.is_closed,
            "awaited": {bot.id for bot in standings.bots if self.awaits_upload(bot)},
        }

    def awaits_upload(self, bot: Standing) -> bool:
        """Whether this is someone on a ladder who has not uploaded."""
        return bool(self._ladder) and self.entrants[bot.id].public_reason == NO_SUBMISSION

    def prepare(self) -> None:
        """Count the leaders' habits now, so that the first bot's page is quick to render."""
        self._habits(self.standings.rated[: _LEADER_COUNT + 1])

    def leaderboard_page(self, edition: str = "") -> str:
        """Render index.html. On a ladder, live.js uses `edition` to detect a newer page."""
        standings = self.standings
        in_heat_map = standings.rated[:_MAX_IN_HEAT_MAP]
        return render(
            "leaderboard.html",
            root="",
            edition=edition,
            axis=Axis.around(standings.rated),
            shares=leaderboard.head_to_head_shares(standings, len(in_heat_map)),
            short_names=short_names([bot.name for bot in in_heat_map]),
            finals=leaderboard.finals_in_words(standings),
            cautions=leaderboard.uneven_opponents(standings),
            rulings=self._rulings,
            runs=self._store.runs(),
            digest=None if self._provisional else self._store.digest,
            exclusions=exclusions(self._store),
            **self.common_values,
        )

    def podium_page(self) -> tuple[str, set[int]]:
        """Render podium.html. Also returns the matches that it links to."""
        places = podium(self.standings)
        lineups = {
            result.id: [self.entrants[bot].shown for bot in result.lineup]
            for result in good_matches(self._store.results(), [each.bot.id for each in places])
        }
        values = {"places": places, "good_matches": lineups.items()}
        return render("podium.html", root="", **values, **self.common_values), set(lineups)

    def ranking_sheet(self) -> str:
        sheet = leaderboard.ranking_sheet(self.standings, self._provisional)
        return f"\ufeff{sheet.as_csv()}\n"

    def ranking_json(self) -> dict[str, Any]:
        ranking = leaderboard.ranking_json(self.standings, self.settings)
        for row, bot in zip(ranking["bots"], self.standings.bots, strict=True):
            row["reason"] = self.entrants[bot.id].reason_to_publish or None
        return ranking | {"stale": False, **leaderboard.provisional_json(self._provisional)}

    def bot_page_at(self, number: int) -> str:
        """Render bots/NUMBER.html for a version's id. Later versions point to the first's page."""
        address = self.addresses[number]
        bot = next((b for b in self.standings.bots if self.addresses[b.id] == address), None)
        if bot and number == address:
            return self.bot_page(bot, self.causes(bot, in_private=False))
        return render(
            "moved.html",
            root="../",
            title=self.common_values["title"],
            name=self.entrants[number].shown,
            address=address if bot else None,
        )

    def bot_page(self, bot: Standing, causes: list[FaultGroup]) -> str:
        return render("bot.html", root="../", private=None, **self._public_values(bot, causes))

    def private_values(self, bot: Standing) -> dict[str, Any]:
        """The template values of bot.html for the bot's author."""
        causes = self.causes(bot, in_private=True)
        return self._public_values(bot, causes) | {"private": self._private_details(bot)}

    def _public_values(self, bot: Standing, causes: list[FaultGroup]) -> dict[str, Any]:
        """The template values of bot.html that anyone may see."""
        rivals = [b for b in self.standings.rated if b.status == Status.OK and b is not bot]
        leaders = rivals[:_LEADER_COUNT]
        versions = {id_ for id_, page in self.addresses.items() if page == self.addresses[bot.id]}
        return self.common_values | {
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

    def _private_details(self, bot: Standing) -> dict[str, Any]:
        """The details that only the bot's author may see."""
        entrant = self.entrants[bot.id]
        log = log_path(self._store.folder, entrant)
        return {
            "reason": entrant.reason,
            "start": entrant.detail,
            "main_file": self._store.main_files().get(bot.id),
            "remarks": self._store.remarks().get(bot.id, []),
            "restarts": self._store.restarts().get(bot.id),
            "at_end": self._store.failures_at_end().get(bot.id),
            "log": log.read_text("utf-8", errors="replace") if log.exists() else "",
        }

    def causes(self, bot: Standing, in_private: bool) -> list[FaultGroup]:
        """The bot's own faults, grouped by cause, the commonest first."""
        if not bot.own_faults:
            return []
        bot_file = self._bot_file_name(self.entrants[bot.id], in_private)
        groups = by_cause(self._store.faults(bot.id), in_private)
        causes = []
        for name, faults in groups.items():
            match, fault = faults[0]
            address = f"../replays/{match_file(match)}"
            others = []
            if in_private:  # embed the file, since the page is often forwarded alone
                content = base64.b64encode(self.match_json(match).encode()).decode()
                address = f"data:application/json;base64,{content}"
                others = faults[1 : _MAX_MATCH_FILES // len(groups)]
            command = debug_command(Path(match_file(match)), None, bot_file, fault.seat)
            causes.append(FaultGroup(name, len(faults), match, fault, command, address, others))
        return causes if in_private else causes[:_MAX_PUBLIC_CAUSES]

    def replays_of(self, bot: Standing, causes: list[FaultGroup]) -> set[int]:
        """The matches that the bot's page links to, besides those of rulings."""
        own = self.highlights[bot.id]
        linked = {win.match for win in own.first_wins} | {loss.match for loss in own.worst_losses}
        return linked | {cause.match for cause in causes}

    def replay_pages(self, matches: set[int]) -> Iterator[tuple[int, str]]:
        """Render the replays of these matches, and of all that they or the rulings link to."""
        wanted: set[int] = set()
        pending = [*matches, *(match.id for ruling in self._rulings for match in ruling.linked)]
        while pending:
            match = pending.pop()
            if match in wanted:
                continue
            wanted.add(match)
            if (void := self._void.get(match)) and void.replacement:
                pending.append(void.replacement)
            if replaced := self._replaced_by.get(match):
                pending.append(replaced.id)
        for record in self._store.records(wanted):
            yield record.id, self._render_site_replay(record)

    def replay_page(self, match: int) -> str:
        """Render replays/MATCH.html."""
        return self._render_site_replay(self._store.record(match))

    def standalone_replay_page(self, match: int) -> str:
        """Render a replay that needs no other file."""
        record = self._public_record(self._store.record(match))
        return replay_page(record, None, is_void=match in self._void)

    def match_json(self, match: int) -> str:
        return self._public_record(self._store.record(match)).to_json() + "\n"

    def _render_site_replay(self, record: MatchRecord) -> str:
        links = ReplayLinks(
            addresses=[self._address_of[name] for name in record.bots],
            void=self._void.get(record.id),
            replaces=self._replaced_by.get(record.id),
        )
        return replay_page(self._public_record(record), "../", links=links)

    def _public_record(self, record: MatchRecord) -> MatchRecord:
        """A copy of the record with the bots' current public names, and without their notes."""
        bots = tuple(self._public_names[name] for name in record.bots)
        return dataclasses.replace(record, bots=bots, notes={})

    def _status_notices(self) -> list[str]:
        if not self._ladder:
            return self._provisional.notices
        if not self.is_closed:
            return [_LIVE]
        return [_CLOSED, *self._provisional.notices]

    def _habits(self, bots: list[Standing]) -> dict[str, float | None]:
        seats = [each for bot in bots for each in self.highlights[bot.id].latest]
        return self._highlights_cache.habits(self._store, seats)

    def _bot_file_name(self, entrant: Entrant, in_private: bool) -> str:
        """The bot's file name, for use in a command. On a public page it must not reveal an id."""
        may_show_id = in_private or entrant.entry == entrant.shown
        if entrant.path.startswith(SAMPLE_PREFIX) and may_show_id:
            return entrant.path
        if self._ladder:
            uploaded_name_of = self._ladder.uploaded_name_of
            uploaded = uploaded_name_of(entrant) if uploaded_name_of and in_private else None
            return uploaded or _PLACEHOLDER_FILE
        if not may_show_id:
            return _PLACEHOLDER_FILE
        if entrant.entry != entrant.shown:
            return _authors_file_name(entrant)
        return Path(entrant.path).name or entrant.entry


def _default_title(store: Store) -> str:
    """The name of the results' folder, unless a private id is in it."""
    name, roster, entrants = real_path(store.folder).name, store.roster(), store.entrants()
    if not roster or "name" not in roster.columns:
        return name
    ids = {entrant.entry for entrant in entrants} | {person["id"] for person in roster.people}
    for id_ in ids - {entrant.shown for entrant in entrants}:
        if re.search(rf"(?<![^\W_]){re.escape(id_)}(?![^\W_])", name, re.IGNORECASE):
            return _UNTITLED
    return name


def _authors_file_name(entrant: Entrant) -> str:
    """What its author calls a bot that the organiser keeps under an id: a file, or their folder."""
    files = list(json.loads(entrant.files or "{}"))
    scripts = [name for name in files if name.endswith((".py", ".ipynb"))]
    return (
        scripts[0]
        if len(scripts) == 1 and "bot.toml" not in files and "/" not in scripts[0]
        else "."
    )
