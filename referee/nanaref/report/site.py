"""Writing the public site."""

from pathlib import Path

from nanaref.errors import BadInput
from nanaref.files import write_atomically
from nanaref.rating.standings import Standings
from nanaref.report.content import SitePages, match_file
from nanaref.report.folders import (
    Files,
    files_matching,
    not_empty_error,
    replace_files,
    visible_entries,
)
from nanaref.report.pages import is_our_page
from nanaref.report.rendering import STATIC
from nanaref.report.rules import rules_page
from nanaref.results.store import Store

_LADDER_ONLY_FILES = ("ladder.css", "drafts.js", "ladder-editor.js", "live.js", "upload.js")
_PODIUM = "podium.html"
_PUBLIC_FILES = ("bots/[0-9]*.html", "replays/[0-9]*.html", "replays/match-[0-9]*.json")


def write_site(store: Store, standings: Standings, folder: Path, title: str | None = None) -> Path:
    """Write the site, and return the path of its first page."""
    index = folder / "index.html"
    if not is_our_page(index, "leaderboard") and (others := visible_entries(folder)):
        raise not_empty_error(folder, others[0])
    content = SitePages(store, standings, title)
    # Someone may have a link to a replay that is there already.
    linked = {int(page.stem) for page in folder.glob("replays/*.html") if page.stem.isdecimal()}
    kept = {record.id for record in store.records(linked)}
    earlier = files_matching(folder, _PUBLIC_FILES)
    if is_our_page(folder / _PODIUM, "podium"):
        earlier.append(folder / _PODIUM)
    elif standings.finals and (folder / _PODIUM).exists():
        raise BadInput(f"{folder / _PODIUM} is not a page of nanaref's. Rename it, or remove it.")
    replace_files(folder, _public_files(content, kept), earlier)
    rules = folder / "rules.html"
    if is_our_page(rules, "rules") or not rules.exists():  # the organiser may have their own
        write_atomically(rules, rules_page(content.settings, root=""))

    return index


def _public_files(content: SitePages, replays: set[int]) -> Files:
    yield "index.html", content.leaderboard_page()
    if content.standings.finals:
        page, good_matches = content.podium_page()
        replays |= good_matches
        yield _PODIUM, page
    for bot in content.standings.bots:
        causes = content.causes(bot, in_private=False)
        replays |= content.replays_of(bot, causes)
        for cause in causes:
            yield f"replays/{match_file(cause.match)}", content.match_json(cause.match)
        yield f"bots/{content.addresses[bot.id]}.html", content.bot_page(bot, causes)
    in_the_field = {content.addresses[bot.id] for bot in content.standings.bots}
    for number in content.entrants.keys() - in_the_field:
        yield f"bots/{number}.html", content.bot_page_at(number)
    for match, page in content.replay_pages(replays):
        yield f"replays/{match}.html", page
    for file in STATIC.iterdir():
        if file.name not in _LADDER_ONLY_FILES:
            yield f"static/{file.name}", file.read_text("utf-8")
    yield "ranking.csv", content.ranking_sheet()
