"""Telling whose each file in a download is, or refusing to guess."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from nanaref.course import patterns
from nanaref.course.platforms import PLATFORMS, Known, shared_start
from nanaref.course.submissions import LITTER, LeftOut, Submission, holds_a_bot
from nanaref.entries import layout
from nanaref.errors import BadInput
from nanaref.text import one_line, quoted

_PAPERWORK = {".txt", ".md", ".csv", ".xlsx", ".html", ".json", ".toml", ".yml", ".yaml", ".log"}
_NAMES_SHOWN = 4


@dataclass
class Download:
    platform: str
    """Empty for a plain folder of entries."""
    uploads: list[Submission]
    numbers_each_file: bool = False
    left_out: list[LeftOut] = field(default_factory=list)
    """All that is in no upload."""
    remarks: list[str] = field(default_factory=list)


def read_download(top: Path, pattern: str | None, known: Known) -> Download:
    download = _by_pattern(top, pattern) if pattern else _recognised(top, known)
    _refuse_unknown_order(download.uploads)
    claimed = {upload.path for upload in download.uploads}
    above = {folder for path in claimed for folder in path.parents}
    for path in _unclaimed(top, claimed, above):
        if _is_litter(path):
            reason = LITTER
        elif _is_paperwork(path):
            reason = "it is paperwork"
        else:
            reason = "its name does not say whose it is"
        download.left_out.append(LeftOut(path, reason))
    return download


def _recognised(top: Path, known: Known) -> Download:
    for folder in _wrappers(top):
        paths = _visible(folder)
        for platform in PLATFORMS:
            uploads = platform.uploads_among(paths, known)
            others = set(paths) - {upload.path for upload in uploads}
            if len(uploads) > sum(not _is_paperwork(path) for path in others):
                if platform.numbers_each_file:
                    _refuse_a_lookalike(platform.name, uploads)
                return Download(platform.name, uploads, platform.numbers_each_file)
    return _plain(paths)


def _by_pattern(top: Path, pattern: str) -> Download:
    expression = patterns.as_expression(pattern)
    depth = pattern.count("/")
    readings = []
    for folder in _wrappers(top):
        paths = _visible(folder)
        for _ in range(depth):
            paths = [
                inside
                for path in paths
                if layout.is_a_real_folder(path)
                for inside in _visible(path)
            ]
        matches = {p: expression.fullmatch(p.relative_to(folder).as_posix()) for p in paths}
        readings.append([Submission.named(path, found) for path, found in matches.items() if found])
    if not any(readings):
        problem = f"Nothing in the download fits --pattern {quoted(pattern)}."
        raise _refusal(problem, _visible(folder))
    return Download(f"Named as {pattern}", max(readings, key=len))


def _plain(paths: Sequence[Path]) -> Download:
    """Each file or folder is an entry, as in a folder of bots."""
    uploads = [Submission(layout.entry_id(p), p, "" if p.is_dir() else p.name) for p in paths]
    botless = [each for each in uploads if each.path.is_file() and not holds_a_bot(each.path)]
    paperwork = [each for each in botless if _is_paperwork(each.path)]
    ids = {upload.id for upload in uploads if upload not in paperwork}
    with_a_bot = {upload.id for upload in uploads if upload not in botless}
    strays = [upload for upload in botless if upload.id in ids - with_a_bot]
    if _are_parts_of_entries(strays, ids):
        problem = "This download's layout is unknown, and each file in it would become an entrant."
        raise _refusal(problem, paths, ' If each really is one, give --pattern "{id}".')
    download = Download("", [upload for upload in uploads if upload.id in ids])
    if len(ids) > 1 and (prefix := shared_start(ids, "-")):
        download.remarks.append(
            f"Every id starts with {prefix}. If that is no part of them, import into a new "
            f"folder with --pattern {quoted(prefix + '{id}')}."
        )
    return download


def _are_parts_of_entries(strays: Sequence[Submission], ids: set[str]) -> bool:
    """Whether files with no bot are most of a download, or are named like other files in it."""
    not_code = {stray.id for stray in strays if stray.path.suffix not in (".py", ".ipynb", ".zip")}
    if 2 * len(not_code) > len(ids):
        return True
    shared = shared_start(ids, "-_ ")
    owners = {id_: re.split(r"[-_ ]", id_.removeprefix(shared))[0] for id_ in ids}
    files_of_owner = Counter(owners.values())
    return any(files_of_owner[owners[stray.id]] > 1 for stray in strays)


def _refuse_a_lookalike(platform: str, uploads: Sequence[Submission]) -> None:
    """A platform that numbers each file gives one person one name, and no number twice."""
    students: dict[str, str] = {}
    numbered = set()
    for upload in uploads:
        is_another = students.setdefault(upload.id, upload.student) != upload.student
        if is_another or (upload.when and (upload.id, upload.when) in numbered):
            problem = (
                f"This download is ambiguous. Its names look like {platform}'s, but then different "
                f"people would have the id {upload.id}."
            )
            raise _refusal(problem, [upload.path for upload in uploads])
        numbered.add((upload.id, upload.when))


def _refuse_unknown_order(uploads: Sequence[Submission]) -> None:
    """It matters only to someone with several attempts."""
    attempts = Counter(id_ for id_, when in {(u.id, u.when) for u in uploads} if when)
    for upload in uploads:
        is_unreadable = not upload.order and upload.when.strip("0")
        if is_unreadable and attempts[upload.id] > 1:
            raise BadInput(
                f"{one_line(upload.id)} has several attempts, and {one_line(upload.when)} does not "
                "tell which is the latest. An order is a number, or a date that starts with its "
                "year or is in English. Remove the earlier attempts from the download."
            )


def _refusal(problem: str, paths: Sequence[Path], more: str = "") -> BadInput:
    names = [path.name for path in paths]
    shown = "".join(f"\n  {one_line(name)}" for name in names[:_NAMES_SHOWN])
    pattern = one_line(patterns.suggested([p.name for p in paths if not _is_paperwork(p)]))
    advice = f"Say how they are named, as in --pattern {quoted(pattern)}.{more}"
    return BadInput(f"{problem} It has names such as:{shown}\n{advice}")


def _wrappers(folder: Path) -> Iterator[Path]:
    """This folder, and then each that is alone in the last but for paperwork."""
    while True:
        yield folder
        inside = [path for path in _visible(folder) if not _is_paperwork(path)]
        if len(inside) != 1 or not layout.is_a_real_folder(inside[0]):
            return
        is_an_entry = layout.is_plain_bot(inside[0]) or (inside[0] / ".git").exists()
        if is_an_entry or any(holds_a_bot(path) for path in _visible(folder) if path.is_file()):
            return
        folder = inside[0]


def _unclaimed(folder: Path, claimed: set[Path], above: set[Path]) -> Iterator[Path]:
    for path in layout.all_in(folder):
        if path in above:
            yield from _unclaimed(path, claimed, above)
        elif path not in claimed:
            yield path


def _visible(folder: Path) -> list[Path]:
    return [path for path in layout.listed(folder) if not _is_litter(path)]


def _is_litter(path: Path) -> bool:
    return path.name.startswith(".") or layout.is_clutter(path.name)


def _is_paperwork(path: Path) -> bool:
    return path.suffix.lower() in _PAPERWORK and path.is_file()
