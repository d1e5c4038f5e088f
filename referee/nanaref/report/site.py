"""Writing the public site, and the private page for each author."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

from nanaref.errors import BadInput
from nanaref.files import Drafts, real
from nanaref.rating.standings import Standings
from nanaref.report.content import Content, match_file
from nanaref.report.pages import is_our_page
from nanaref.report.rendering import STATIC, render
from nanaref.report.rules import rules_page
from nanaref.results.store import Store

_PUBLIC_FILES = ("bots/[0-9]*.html", "replays/[0-9]*.html", "replays/match-[0-9]*.json")
_PRIVATE_FILES = ("*/index.html", "*/[0-9]*.html", "*/match-[0-9]*.json")
_OUR_ZIP = b"nanaref private pages"


def write_site(store: Store, standings: Standings, folder: Path, title: str | None = None) -> Path:
    """Returns the path of its first page."""
    index = folder / "index.html"
    if not is_our_page(index, "leaderboard") and (others := _visible_entries(folder)):
        raise BadInput(
            f"{folder} holds other files, such as {others[0]}. Use a new or empty folder."
        )
    # Someone may have a link to a replay that is there already.
    linked = {int(page.stem) for page in folder.glob("replays/*.html") if page.stem.isdecimal()}
    kept = {record.id for record in store.records(linked)}
    _write(folder, _public_files(Content(store, standings, title), kept), _PUBLIC_FILES)
    return index


def write_private_pages(
    store: Store, standings: Standings, target: Path, title: str | None = None
) -> list[Path]:
    """A folder for each entrant, named by its id. A target that ends in .zip holds them all."""
    for place in (real(target), *real(target).parents):
        if is_our_page(place / "index.html", "leaderboard") or place == real(
            store.folder / "report"
        ):
            raise BadInput(f"{target} is in the public site. Give --out a folder outside it.")
    files = _private_files(Content(store, standings, title))
    if target.suffix.lower() == ".zip":
        _write_zip(target, files)
        return [target]
    for name in _visible_entries(target):
        if not is_our_page(target / name / "index.html", "bot"):
            raise BadInput(
                f"{target} holds other files, such as {name}. Use a new or empty folder."
            )
    return [path for path in _write(target, files, _PRIVATE_FILES) if path.name == "index.html"]


def _public_files(content: Content, replays: set[int]) -> Iterator[tuple[str, str]]:
    for bot in content.standings.bots:
        causes = content.causes(bot, in_private=False)
        replays |= content.replays_of(bot, causes)
        for cause in causes:
            yield f"replays/{match_file(cause.match)}", content.match_json(cause.match)
    yield from ((f"replays/{match}.html", content.replay_page(match)) for match in sorted(replays))
    yield from ((f"bots/{number}.html", content.page_at(number)) for number in content.entrants)
    yield from ((f"static/{file.name}", file.read_text("utf-8")) for file in STATIC.iterdir())
    yield "rules.html", rules_page(content.settings, root="")
    yield "ranking.csv", content.ranking_sheet()
    yield "index.html", content.leaderboard_page()


def _private_files(content: Content) -> Iterator[tuple[str, str]]:
    taken: set[str] = set()
    for bot in content.standings.bots:
        folder = re.sub(r'[<>:"/\\|?*]|^\.|[. ]$', "_", content.entrants[bot.id].entry)[:80]
        folder += f"-{bot.id}" * (folder.casefold() in taken)
        taken.add(folder.casefold())
        causes = content.causes(bot, in_private=True)
        values = content.about(bot, causes) | {"secrets": content.secrets(bot)}
        yield f"{folder}/index.html", render("bot.html", root=None, **values)
        for match in content.replays_of(bot, causes):
            yield f"{folder}/{match}.html", content.replay_page(match, root=None)
        for match in {m for cause in causes for m in (cause.match, *dict(cause.others))}:
            yield f"{folder}/{match_file(match)}", content.match_json(match)


def _write(folder: Path, files: Iterator[tuple[str, str]], ours: tuple[str, ...]) -> list[Path]:
    """Whatever else is of the kinds `ours` is from an earlier time, and goes."""
    written = []
    with Drafts() as drafts:
        for name, text in files:
            written.append(folder / name)
            drafts.write(folder / name, text)
    for stale in {path for pattern in ours for path in folder.glob(pattern)} - set(written):
        stale.unlink()
        if not any(stale.parent.iterdir()):
            stale.parent.rmdir()
    return written


def _write_zip(target: Path, files: Iterator[tuple[str, str]]) -> None:
    if target.exists() and not (target.is_file() and target.read_bytes().endswith(_OUR_ZIP)):
        raise BadInput(f"{target} exists, and nanaref did not write it. Choose another name.")
    with (
        Drafts() as drafts,
        drafts.open(target) as file,
        zipfile.ZipFile(file.buffer, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        archive.comment = _OUR_ZIP
        for name, text in files:
            archive.writestr(name, text.encode(errors="backslashreplace"))


def _visible_entries(folder: Path) -> list[str]:
    """A checkout made for a static host has dotfiles and perhaps a CNAME, and counts as empty."""
    entries = sorted(folder.iterdir()) if folder.exists() else []
    shown = (entry for entry in entries if not entry.name.startswith(".") and entry.name != "CNAME")
    # A write that failed leaves empty folders.
    return [e.name for e in shown if e.is_symlink() or not e.is_dir() or _visible_entries(e)]
