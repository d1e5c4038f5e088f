"""Writing the public site, and the private page for each author."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import TypeAlias

from nanaref.course.grading import Gradebook, Graded, gradebook_of
from nanaref.course.roster import EXCLUDED
from nanaref.entries.discovery import SAMPLE_PREFIX
from nanaref.errors import BadInput
from nanaref.files import Drafts, real, write_whole
from nanaref.rating.standings import Standings
from nanaref.report.content import Content, match_file
from nanaref.report.pages import is_our_page
from nanaref.report.rendering import STATIC, render
from nanaref.report.rules import rules_page
from nanaref.results.store import Store

Files: TypeAlias = Iterator[tuple[str, str]]
"""Each file's path, with forward slashes, and its text."""

SITE, PRIVATE = "report", "private"
"""Where they go in a results folder, unless another place is named."""

_FOR_A_LADDER = ("ladder.css", "ladder-editor.js", "live.js", "upload.js")
_PUBLIC_FILES = ("bots/[0-9]*.html", "replays/[0-9]*.html", "replays/match-[0-9]*.json")
_FILES_OF_AN_AUTHOR = ("index.html", "[0-9]*.html", "match-[0-9]*.json")
_OUR_ZIP = b"nanaref private pages"
_UNFIT_FOR_A_FOLDER = re.compile(r'[<>:"/\\|?*\x00-\x1f]|^\.|[. ]$')
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\.|$)", re.IGNORECASE)
_LONGEST_FOLDER_NAME = 80
_REPLAYS_REMEMBERED = 200


def write_site(store: Store, standings: Standings, folder: Path, title: str | None = None) -> Path:
    """Write the site, and return the path of its first page.

    With the results folder's own site, any private pages beside it are written again.
    """
    index = folder / "index.html"
    if not is_our_page(index, "leaderboard") and (others := _visible_entries(folder)):
        raise _holds_other_files(folder, others[0])
    content = Content(store, standings, title)
    # Someone may have a link to a replay that is there already.
    linked = {int(page.stem) for page in folder.glob("replays/*.html") if page.stem.isdecimal()}
    kept = {record.id for record in store.records(linked)}
    _write(folder, _public_files(content, kept), _found(folder, _PUBLIC_FILES))
    rules = folder / "rules.html"
    if is_our_page(rules, "rules") or not rules.exists():  # the organiser may have their own
        write_whole(rules, rules_page(content.settings, root=""))

    private = store.folder / PRIVATE
    if real(folder) == real(store.folder / SITE) and _authors_folders(private):
        try:
            book = gradebook_of(store)
        except BadInput as error:
            raise BadInput(f"{error}\nThe site is written, but {private} is out of date.") from None
        _write_authors_folders(private, _private_files(content, book))
    return index


def write_private_pages(
    store: Store, standings: Standings, target: Path, title: str | None = None
) -> list[Path]:
    """Write a folder for each person, named by their id. A target that ends in .zip holds them all.

    Returns what there is to hand out: each first page, or the zip.
    """
    for place in (real(target), *real(target).parents):
        if place == real(store.folder / SITE) or is_our_page(place / "index.html", "leaderboard"):
            raise BadInput(f"{target} is in the public site. Give --out a folder outside it.")
    book = gradebook_of(store)
    if not _authors(book):
        raise BadInput(f"{store.folder} has only samples and baselines, which get no private page.")
    files = _private_files(Content(store, standings, title), book)
    if target.suffix.lower() == ".zip":
        _write_zip(target, files)
        return [target]
    ours = _authors_folders(target)
    for name in _visible_entries(target):
        if target / name not in ours:
            raise _holds_other_files(target, name)
    return [path for path in _write_authors_folders(target, files) if path.name == "index.html"]


def _public_files(content: Content, replays: set[int]) -> Files:
    for bot in content.standings.bots:
        causes = content.causes(bot, in_private=False)
        replays |= content.replays_of(bot, causes)
        for cause in causes:
            yield f"replays/{match_file(cause.match)}", content.match_json(cause.match)
        yield f"bots/{content.addresses[bot.id]}.html", content.bot_page(bot, causes)
    in_the_field = {content.addresses[bot.id] for bot in content.standings.bots}
    for number in content.entrants.keys() - in_the_field:
        yield f"bots/{number}.html", content.page_at(number)
    for match, page in content.replay_pages(replays):
        yield f"replays/{match}.html", page
    for file in STATIC.iterdir():
        if file.name not in _FOR_A_LADDER:
            yield f"static/{file.name}", file.read_text("utf-8")
    yield "ranking.csv", content.ranking_sheet()
    yield "index.html", content.leaderboard_page()


def _private_files(content: Content, book: Gradebook) -> Files:
    authors = _authors(book)
    lone_replay = lru_cache(_REPLAYS_REMEMBERED)(content.lone_replay_page)
    taken: set[str] = set()
    for bot in content.standings.bots:
        people = authors.get(content.entrants[bot.id].entry)
        if not people:
            continue
        values = content.private_values(bot)
        causes = values["causes"]
        files = {f"{match}.html": lone_replay(match) for match in content.replays_of(bot, causes)}
        for cause in causes:
            for match in [cause.match, *(match for match, _ in cause.others)]:
                files[match_file(match)] = content.match_json(match)
        for person in people:
            folder = _folder_name(person.id, taken)
            yield f"{folder}/index.html", render("bot.html", root=None, graded=person, **values)
            for name, text in files.items():
                yield f"{folder}/{name}", text


def _authors(book: Gradebook) -> dict[str, list[Graded]]:
    """The people who get feedback, by their entry."""
    authors = defaultdict(list)
    for person in book.entrants:
        if person.status != EXCLUDED and not person.entry.startswith(SAMPLE_PREFIX):
            authors[person.entry].append(person)
    return authors


def _folder_name(id_: str, taken: set[str]) -> str:
    """A name that every system allows, and that is not yet `taken`, whatever its case."""
    stem = _UNFIT_FOR_A_FOLDER.sub("_", id_[:_LONGEST_FOLDER_NAME])
    if _WINDOWS_DEVICE.match(stem):
        stem = f"_{stem}"
    name, number = stem, 1
    while name.casefold() in taken:
        number += 1
        name = f"{stem}-{number}"
    taken.add(name.casefold())
    return name


def _authors_folders(folder: Path) -> list[Path]:
    return [page.parent for page in folder.glob("*/index.html") if is_our_page(page, "bot")]


def _write_authors_folders(folder: Path, files: Files) -> list[Path]:
    ours = _authors_folders(folder)
    return _write(folder, files, [old for own in ours for old in _found(own, _FILES_OF_AN_AUTHOR)])


def _found(folder: Path, patterns: Iterable[str]) -> list[Path]:
    return [path for pattern in patterns for path in folder.glob(pattern)]


def _write(folder: Path, files: Files, earlier: list[Path]) -> list[Path]:
    """Write the files all together, and then delete those of `earlier` that were not among them."""
    written = []
    with Drafts() as drafts:
        for name, text in files:
            written.append(folder / name)
            drafts.write(folder / name, text)
    # Where names ignore case, `ada/index.html` may be the file that was written as `Ada/...`.
    by_folded_name = {str(path).casefold(): path for path in written}
    for stale in set(earlier) - set(written):
        twin = by_folded_name.get(str(stale).casefold())
        if twin and twin.samefile(stale):
            continue
        stale.unlink()
        if not any(stale.parent.iterdir()):
            stale.parent.rmdir()
    return written


def _write_zip(target: Path, files: Files) -> None:
    is_ours = target.is_file() and target.read_bytes().endswith(_OUR_ZIP)
    if target.exists() and not is_ours:
        raise BadInput(f"{target} exists, and nanaref did not write it. Choose another name.")
    with (
        Drafts() as drafts,
        drafts.open_bytes(target) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        archive.comment = _OUR_ZIP
        for name, text in files:
            archive.writestr(name, text.encode(errors="backslashreplace"))


def _visible_entries(folder: Path) -> list[str]:
    """The names that make a folder not empty. A static host's dotfiles and CNAME do not."""
    names = []
    for entry in sorted(folder.iterdir()) if folder.exists() else []:
        if entry.name.startswith(".") or entry.name == "CNAME":
            continue
        is_a_folder = entry.is_dir() and not entry.is_symlink()
        if not is_a_folder or _visible_entries(entry):  # a write that failed leaves empty folders
            names.append(entry.name)
    return names


def _holds_other_files(folder: Path, example: str) -> BadInput:
    return BadInput(f"{folder} holds other files, such as {example}. Use a new or empty folder.")
