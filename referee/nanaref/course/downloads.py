"""Working out who owns each file in a download. An ambiguous download is refused."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from nanaref.course import patterns
from nanaref.course.platforms import PLATFORMS, KnownIds, common_prefix
from nanaref.course.submissions import CLUTTER_REASON, LeftOut, Submission, holds_a_bot
from nanaref.entries import layout
from nanaref.errors import BadInput
from nanaref.text import one_line, quoted

_PAPERWORK_SUFFIXES = {
    ".txt",
    ".md",
    ".csv",
    ".xlsx",
    ".html",
    ".json",
    ".toml",
    ".yml",
    ".yaml",
    ".log",
}
_MAX_NAMES_SHOWN = 4


@dataclass
class Download:
    """A download's files, sorted into entrants' uploads and the rest."""

    platform: str
    """Empty for a plain folder of entries."""
    uploads: list[Submission]
    numbers_each_file: bool = False
    left_out: list[LeftOut] = field(default_factory=list)
    """The files and folders that belong to no upload."""
    remarks: list[str] = field(default_factory=list)


def read_download(root: Path, pattern: str | None, known_ids: KnownIds) -> Download:
    download = _read_by_pattern(root, pattern) if pattern else _read_by_platform(root, known_ids)
    _refuse_unknown_order(download.uploads)
    claimed = {upload.path for upload in download.uploads}
    ancestors = {folder for path in claimed for folder in path.parents}
    for path in _unclaimed(root, claimed, ancestors):
        if _is_clutter(path):
            reason = CLUTTER_REASON
        elif _is_paperwork(path):
            reason = "it is paperwork"
        else:
            reason = "its name does not say whose it is"
        download.left_out.append(LeftOut(path, reason))
    return download


def _read_by_platform(root: Path, known_ids: KnownIds) -> Download:
    for folder in _candidate_roots(root):
        paths = _visible(folder)
        for platform in PLATFORMS:
            uploads = platform.uploads_among(paths, known_ids)
            others = set(paths) - {upload.path for upload in uploads}
            if len(uploads) > sum(not _is_paperwork(path) for path in others):
                if platform.numbers_each_file:
                    _refuse_a_lookalike(platform.name, uploads)
                return Download(platform.name, uploads, platform.numbers_each_file)
    return _read_plain(paths)


def _read_by_pattern(root: Path, pattern: str) -> Download:
    expression = patterns.compile_pattern(pattern)
    depth = pattern.count("/")
    candidates = []
    for folder in _candidate_roots(root):
        paths = _visible(folder)
        for _ in range(depth):
            paths = [
                inside
                for path in paths
                if layout.is_a_real_folder(path)
                for inside in _visible(path)
            ]
        matches = {p: expression.fullmatch(p.relative_to(folder).as_posix()) for p in paths}
        candidates.append(
            [Submission.from_match(path, found) for path, found in matches.items() if found]
        )
    if not any(candidates):
        problem = f"Nothing in the download fits --pattern {quoted(pattern)}."
        raise _layout_error(problem, _visible(folder))
    return Download(f"Named as {pattern}", max(candidates, key=len))


def _read_plain(paths: Sequence[Path]) -> Download:
    """Read a plain folder of entries, in which each file or folder is one entry."""
    uploads = [Submission(layout.entry_id(p), p, "" if p.is_dir() else p.name) for p in paths]
    botless = [each for each in uploads if each.path.is_file() and not holds_a_bot(each.path)]
    paperwork = [each for each in botless if _is_paperwork(each.path)]
    ids = {upload.id for upload in uploads if upload not in paperwork}
    ids_with_a_bot = {upload.id for upload in uploads if upload not in botless}
    strays = [upload for upload in botless if upload.id in ids - ids_with_a_bot]
    if _are_parts_of_entries(strays, ids):
        problem = "This download's layout is unknown, and each file in it would become an entrant."
        raise _layout_error(problem, paths, ' If each really is one, give --pattern "{id}".')
    download = Download("", [upload for upload in uploads if upload.id in ids])
    if len(ids) > 1 and (prefix := common_prefix(ids, "-")):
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
    shared = common_prefix(ids, "-_ ")
    owners = {id_: re.split(r"[-_ ]", id_.removeprefix(shared))[0] for id_ in ids}
    files_of_owner = Counter(owners.values())
    return any(files_of_owner[owners[stray.id]] > 1 for stray in strays)


def _refuse_a_lookalike(platform: str, uploads: Sequence[Submission]) -> None:
    """Refuse names that only resemble the platform's: an id has two students or a number twice."""
    students: dict[str, str] = {}
    numbered = set()
    for upload in uploads:
        is_another_student = students.setdefault(upload.id, upload.student) != upload.student
        if is_another_student or (upload.raw_order and (upload.id, upload.raw_order) in numbered):
            problem = (
                f"This download is ambiguous. Its names look like {platform}'s, but then different "
                f"people would have the id {upload.id}."
            )
            raise _layout_error(problem, [upload.path for upload in uploads])
        numbered.add((upload.id, upload.raw_order))


def _refuse_unknown_order(uploads: Sequence[Submission]) -> None:
    """Refuse a download in which someone has several attempts that cannot be put in order."""
    attempts = Counter(
        id_ for id_, raw_order in {(u.id, u.raw_order) for u in uploads} if raw_order
    )
    for upload in uploads:
        is_unreadable = not upload.order and upload.raw_order.strip("0")
        if is_unreadable and attempts[upload.id] > 1:
            raise BadInput(
                f"{one_line(upload.id)} has several attempts, and {one_line(upload.raw_order)} "
                "does not tell which is the latest. An order is a number, or a date that starts "
                "with its year or is in English. Remove the earlier attempts from the download."
            )


def _layout_error(problem: str, paths: Sequence[Path], extra_advice: str = "") -> BadInput:
    """An error that shows some of the download's names and suggests a `--pattern`."""
    names = [path.name for path in paths]
    shown = "".join(f"\n  {one_line(name)}" for name in names[:_MAX_NAMES_SHOWN])
    pattern = one_line(patterns.suggest_pattern([p.name for p in paths if not _is_paperwork(p)]))
    advice = f"Say how they are named, as in --pattern {quoted(pattern)}.{extra_advice}"
    return BadInput(f"{problem} It has names such as:{shown}\n{advice}")


def _candidate_roots(folder: Path) -> Iterator[Path]:
    """Yield `folder`, and then each nested folder that is its parent's only content.

    Paperwork is not counted, and a folder that is itself an entry is not entered.
    """
    while True:
        yield folder
        inside = [path for path in _visible(folder) if not _is_paperwork(path)]
        if len(inside) != 1 or not layout.is_a_real_folder(inside[0]):
            return
        is_an_entry = layout.is_plain_bot(inside[0]) or (inside[0] / ".git").exists()
        if is_an_entry or any(holds_a_bot(path) for path in _visible(folder) if path.is_file()):
            return
        folder = inside[0]


def _unclaimed(folder: Path, claimed: set[Path], ancestors: set[Path]) -> Iterator[Path]:
    for path in layout.all_in(folder):
        if path in ancestors:
            yield from _unclaimed(path, claimed, ancestors)
        elif path not in claimed:
            yield path


def _visible(folder: Path) -> list[Path]:
    return [path for path in layout.listed(folder) if not _is_clutter(path)]


def _is_clutter(path: Path) -> bool:
    return path.name.startswith(".") or layout.is_clutter(path.name)


def _is_paperwork(path: Path) -> bool:
    """Whether it is a document or data file, such as a platform's receipt or index."""
    return path.suffix.lower() in _PAPERWORK_SUFFIXES and path.is_file()
