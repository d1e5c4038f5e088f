"""Writing the private page for each author."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from nanaref.errors import BadInput
from nanaref.files import PRIVATE_FOLDER_MODE, AtomicWriter, real_path
from nanaref.rating.standings import Standings
from nanaref.report.content import SitePages, match_file
from nanaref.report.folders import (
    PRIVATE,
    SITE,
    Files,
    files_matching,
    not_empty_error,
    replace_files,
    visible_entries,
)
from nanaref.report.pages import is_our_page
from nanaref.report.rendering import render
from nanaref.results.store import Store

_AUTHOR_FILE_PATTERNS = ("index.html", "[0-9]*.html", "match-[0-9]*.json")
_ZIP_COMMENT = b"nanaref private pages"
_INVALID_IN_FOLDER_NAME = re.compile(r'[<>:"/\\|?*\x00-\x1f]|^\.|[. ]$')
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\.|$)", re.IGNORECASE)
_MAX_FOLDER_NAME_LENGTH = 80
_REPLAY_CACHE_SIZE = 200


@dataclass(frozen=True)
class Recipient:
    """A person who gets a page, and what it is to say of their grade."""

    id: str
    entry: str
    mark: str
    reason: str
    grades: dict[str, str]
    """In words, by the baseline's name."""
    has_undecided_grade: bool


def write_private_pages(
    store: Store,
    standings: Standings,
    recipients: Sequence[Recipient],
    target: Path,
    title: str | None = None,
) -> None:
    """Write a folder for each person, named by their id. A .zip target holds them all."""
    for ancestor in (real_path(target), *real_path(target).parents):
        if ancestor == real_path(store.folder / SITE) or is_our_page(
            ancestor / "index.html", "leaderboard"
        ):
            raise BadInput(f"{target} is in the public site. Give --out a folder outside it.")
    if not recipients:
        raise BadInput(f"{store.folder} has only samples and baselines, which get no private page.")
    files = _private_files(SitePages(store, standings, title), recipients)
    if target.suffix.lower() == ".zip":
        _write_zip(target, files)
        return
    ours = authors_folders(target)
    for name in visible_entries(target):
        if target / name not in ours:
            raise not_empty_error(target, name)
    _write_authors_folders(target, files)


def rewrite_private_pages(
    store: Store, standings: Standings, recipients: Sequence[Recipient]
) -> None:
    """Rewrite the results folder's own private pages, even if other files lie beside them."""
    files = _private_files(SitePages(store, standings), recipients)
    _write_authors_folders(store.folder / PRIVATE, files)


def _private_files(content: SitePages, recipients: Sequence[Recipient]) -> Files:
    authors = defaultdict(list)
    for person in recipients:
        authors[person.entry].append(person)
    render_replay = lru_cache(_REPLAY_CACHE_SIZE)(content.standalone_replay_page)
    taken: set[str] = set()
    for bot in content.standings.bots:
        people = authors.get(content.entrants[bot.id].entry)
        if not people:
            continue
        values = content.private_values(bot)
        causes = values["causes"]
        files = {f"{match}.html": render_replay(match) for match in content.replays_of(bot, causes)}
        for cause in causes:
            for match in [cause.match, *(match for match, _ in cause.others)]:
                files[match_file(match)] = content.match_json(match)
        for person in people:
            folder = _folder_name(person.id, taken)
            yield f"{folder}/index.html", render("bot.html", root=None, recipient=person, **values)
            for name, text in files.items():
                yield f"{folder}/{name}", text


def _folder_name(id_: str, taken: set[str]) -> str:
    """Add to `taken`, and return, a folder name that is portable and unique, ignoring case."""
    stem = _INVALID_IN_FOLDER_NAME.sub("_", id_[:_MAX_FOLDER_NAME_LENGTH])
    if _WINDOWS_DEVICE.match(stem):
        stem = f"_{stem}"
    name, number = stem, 1
    while name.casefold() in taken:
        number += 1
        name = f"{stem}-{number}"
    taken.add(name.casefold())
    return name


def authors_folders(folder: Path) -> list[Path]:
    """The subfolders that hold a private page written by nanaref."""
    return [page.parent for page in folder.glob("*/index.html") if is_our_page(page, "bot")]


def _write_authors_folders(folder: Path, files: Files) -> None:
    ours = authors_folders(folder)
    earlier = [old for own in ours for old in files_matching(own, _AUTHOR_FILE_PATTERNS)]
    folder.mkdir(PRIVATE_FOLDER_MODE, parents=True, exist_ok=True)
    replace_files(folder, files, earlier, is_private=True)


def _write_zip(target: Path, files: Files) -> None:
    is_ours = target.is_file() and target.read_bytes().endswith(_ZIP_COMMENT)
    if target.exists() and not is_ours:
        raise BadInput(f"{target} exists, and nanaref did not write it. Choose another name.")
    with (
        AtomicWriter(is_private=True) as writer,
        writer.open_bytes(target) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        archive.comment = _ZIP_COMMENT
        for name, text in files:
            archive.writestr(name, text.encode(errors="backslashreplace"))
