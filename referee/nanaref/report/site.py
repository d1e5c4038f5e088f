"""The public site, and the private page for each author."""

import base64
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nanaref.errors import BadInput
from nanaref.files import Drafts, real
from nanaref.rating.standings import Standing, Standings
from nanaref.report import leaderboard
from nanaref.report.faults import debug_command
from nanaref.report.pages import STATIC, is_our_page, render, replay_page
from nanaref.results.logs import log_path
from nanaref.results.model import Entrant
from nanaref.results.record import Fault, FaultKind, score_name
from nanaref.results.store import Store
from nanaref.text import file_stem

_MOST_IN_HEAT_MAP = 100
_LARGE_FIELD = 100
_OUR_FILES = ("bots/[0-9]*.html", "replays/[0-9]*.html", "replays/match-[0-9]*.json")


@dataclass(frozen=True)
class _FaultExample:
    match: int
    fault: Fault
    command: str
    file_address: str

    @property
    def file_name(self) -> str:
        return _match_file(self.match)


def write_site(store: Store, standings: Standings, folder: Path) -> Path:
    """Returns the path of its first page. Bots' pages go by number, so any name is safe."""
    index = folder / "index.html"
    if not is_our_page(index, "leaderboard") and (others := _visible_entries(folder)):
        raise BadInput(
            f"{folder} holds other files, such as {others[0]}. Use a new or empty folder."
        )
    reader = _Reader(store, standings)
    examples = _choose_examples(store, standings)
    files = {"index.html": reader.leaderboard_page()}
    files["ranking.csv"] = "\ufeff" + leaderboard.ranking_sheet(standings).as_csv() + "\n"
    files |= {f"static/{file.name}": file.read_text("utf-8") for file in STATIC.iterdir()}
    replays = {match for chosen in examples.values() for ids in chosen.values() for match in ids}
    for bot in standings.bots:
        faults = reader.faults(bot, embedded=False)
        files[f"bots/{bot.id}.html"] = reader.bot_page(bot, "../", faults, examples[bot.id])
        for example in faults:
            replays.add(example.match)
            files[f"replays/{example.file_name}"] = (
                store.as_shown(store.record(example.match)).to_json() + "\n"
            )

    pages = {f"replays/{match}.html": match for match in sorted(replays)}
    with Drafts() as drafts:
        for name, match in pages.items():
            drafts.write(folder / name, replay_page(store.as_shown(store.record(match)), "../"))
        for name, content in files.items():
            drafts.write(folder / name, content)
    ours = {path for pattern in _OUR_FILES for path in folder.glob(pattern)}
    for stale in ours - {folder / name for name in (*files, *pages)}:
        stale.unlink()
    return index


def write_private_pages(store: Store, standings: Standings, folder: Path) -> list[Path]:
    """A folder for each bot, with its page and the match files that the page also embeds."""
    for place in (real(folder), *real(folder).parents):
        if is_our_page(place / "index.html", "leaderboard") or place == real(
            store.folder / "report"
        ):
            raise BadInput(f"{folder} is in the public site. Give --out a folder outside it.")
    for name in _visible_entries(folder):
        if not is_our_page(folder / name / "index.html", "bot"):
            raise BadInput(
                f"{folder} holds other files, such as {name}. Use a new or empty folder."
            )
    reader = _Reader(store, standings)
    pages, entries = [], {entrant.id: entrant.entry for entrant in store.entrants()}
    with Drafts() as drafts:
        for bot in standings.bots:
            own = folder / file_stem(entries[bot.id], bot.id)
            faults = reader.faults(bot, embedded=True)
            pages.append(own / "index.html")
            drafts.write(pages[-1], reader.bot_page(bot, None, faults, {}))
            for example in faults:
                drafts.write(
                    own / example.file_name,
                    store.as_shown(store.record(example.match)).to_json() + "\n",
                )
    return pages


class _Reader:
    """Gathers what the pages show."""

    def __init__(self, store: Store, standings: Standings) -> None:
        self._store, self._standings = store, standings
        self._entrants = {entrant.id: entrant for entrant in store.entrants()}
        self._first_faults = store.first_faults()
        self._shared: dict[str, Any] = {
            "title": real(store.folder).name,
            "standings": standings,
            "settings": store.settings,
            "score_name": score_name(store.settings.rules),
            "public_reasons": {e.id: e.public_reason or e.reason for e in self._entrants.values()},
            "warnings": leaderboard.sandbox_warning(standings),
        }

    def leaderboard_page(self) -> str:
        rated = self._standings.rated
        ends = [(bot.mu or 0) + sign * bot.margin for bot in rated for sign in (-1, 1)] or [25]
        step = next(s for s in (1, 2, 5, 10, 20, 50, 1000) if max(ends) - min(ends) <= 6 * s)
        ticks = range(int(min(ends) // step) * step, int(max(ends) // step + 2) * step, step)
        mapped = range(min(len(rated), _MOST_IN_HEAT_MAP))
        return render(
            "leaderboard.html",
            root="",
            ticks=list(ticks),
            shares=[[self._standings.head_to_head(a, b) for b in mapped] for a in mapped],
            runs=self._store.runs(),
            digest=self._store.digest,
            **self._shared,
        )

    def bot_page(
        self,
        bot: Standing,
        root: str | None,
        faults: list[_FaultExample],
        examples: dict[str, list[int]],
    ) -> str:
        secrets = None
        if root is None:
            log = log_path(self._store.folder, self._entrants[bot.id])
            secrets = {
                "reason": self._entrants[bot.id].reason,
                "start": self._entrants[bot.id].detail,
                "log": log.read_text("utf-8", errors="replace") if log.exists() else "",
            }
        return render(
            "bot.html",
            root=root,
            bot=bot,
            detail=leaderboard.bot_detail(self._standings, bot),
            ids={other.name: other.id for other in self._standings.bots},
            faults=faults,
            examples=examples,
            secrets=secrets,
            **self._shared,
        )

    def faults(self, bot: Standing, embedded: bool) -> list[_FaultExample]:
        examples = []
        for match, fault in self._first_faults.get(bot.id, []):
            if fault.kind is FaultKind.DISQUALIFIED:
                continue
            address = f"../replays/{_match_file(match)}"
            if embedded:
                content = base64.b64encode(
                    self._store.as_shown(self._store.record(match)).to_json().encode()
                ).decode()
                address = f"data:application/json;base64,{content}"
            own_copy = _as_its_author_has_it(self._entrants[bot.id], is_private=embedded)
            command = debug_command(Path(_match_file(match)), None, own_copy, fault.seat)
            examples.append(_FaultExample(match, fault, command, address))
        return examples


def _as_its_author_has_it(entrant: Entrant, is_private: bool) -> str:
    if entrant.entry != entrant.shown and not is_private:
        return "YOUR_BOT"
    return entrant.entry + (".py" if entrant.path.endswith(".py") else "")


def _choose_examples(store: Store, standings: Standings) -> dict[int, dict[str, list[int]]]:
    """Each bot's first few wins and losses. One match often serves several bots."""
    each = 1 if len(standings.bots) > _LARGE_FIELD else 2 if len(standings.bots) > 12 else 3
    examples: dict[int, dict[str, list[int]]] = defaultdict(lambda: {"Wins": [], "Losses": []})
    wanted = {(bot.id, "Wins"): min(each, bot.wins) for bot in standings.bots}
    wanted |= {(b.id, "Losses"): min(each, b.matches - b.wins - b.faults) for b in standings.bots}
    missing = sum(wanted.values())
    for result in store.results():
        if not missing:
            break
        for seat, bot in enumerate(result.lineup):
            kind = "Wins" if seat in result.winners else "Losses"
            if seat not in result.faults and len(examples[bot][kind]) < wanted.get((bot, kind), 0):
                examples[bot][kind].append(result.id)
                missing -= 1
    return examples


def _match_file(match: int) -> str:
    return f"match-{match}.json"


def _visible_entries(folder: Path) -> list[str]:
    """A checkout made for a static host has dotfiles and perhaps a CNAME, and counts as empty."""
    entries = sorted(folder.iterdir()) if folder.exists() else []
    shown = (entry for entry in entries if not entry.name.startswith(".") and entry.name != "CNAME")
    # A write that failed leaves empty folders.
    return [e.name for e in shown if e.is_symlink() or not e.is_dir() or _visible_entries(e)]
