"""Turning a class's download into a folder of bots and a roster, destroying nothing."""

import hashlib
import itertools
import json
import os
import random
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from nanaref.course.downloads import Upload, read_download, without_copy_number
from nanaref.course.roster import Roster, Row, read_roster
from nanaref.entries import layout
from nanaref.entries.archives import Room, unpack
from nanaref.entries.manifest import UnusableBot
from nanaref.entries.unpacking import copy_entry, find_bot
from nanaref.errors import BadInput
from nanaref.files import Drafts, real
from nanaref.sheets import csv_line
from nanaref.text import one_line

_HISTORY = ".imported"
_MOST_BYTES, _MOST_FILES = 4 << 30, 100_000
_COLOURS = (
    "amber azure coral ebony golden hazel indigo ivory jade lilac olive rosy ruby silver teal"
)
_BIRDS = "crane dove egret finch heron ibis kite lark owl puffin raven robin swift tern wren"


@dataclass
class Imported:
    platform: str
    roster: Path
    new: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    late: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


def import_download(download: Path, bots: Path, roster_file: Path | None = None) -> Imported:
    if not (download.is_dir() or layout.is_archive(download)):
        raise BadInput(f"{download} is not a zip or a folder. Name what the platform gave you.")
    if real(bots).is_relative_to(real(download)) or layout.is_plain_bot(bots) or bots.is_file():
        raise BadInput(f"--to {bots} is a bot, a file or in the download. Name another folder.")
    roster_file = roster_file or bots / layout.ROSTER
    roster = (
        read_roster(roster_file) if roster_file.exists() else Roster(("id", "name", "role"), ())
    )
    with tempfile.TemporaryDirectory(prefix="nanaref-import-") as temporary:
        staging, folder = Path(temporary), download
        if download.is_file():
            folder = staging / "download" / layout.entry_id(download)
            try:
                unpack(download, folder, Room(_MOST_BYTES, _MOST_FILES))
            except UnusableBot as error:
                raise BadInput(str(error)) from None
        platform, uploads, strays = read_download(folder)
        if not uploads:
            raise BadInput(f"{download} holds no entries. Download the submissions again.")
        report = Imported(platform, roster_file)
        report.remarks += [f"Skipped {p.name}: it is not named as {platform} does." for p in strays]
        by_id: dict[str, list[Upload]] = {}
        for upload in sorted(uploads, key=lambda upload: upload.order):
            by_id.setdefault(_as_folder_name(upload.id), []).append(upload)
        field_ = _Field(bots, report)
        for number, (id_, own) in enumerate(sorted(by_id.items())):
            field_.take(id_, own, staging / str(number))
        field_.finish(by_id, roster)
    return report


class _Field:
    """The folder of bots. It remembers each import, so that an organiser's own edits stay."""

    def __init__(self, folder: Path, report: Imported) -> None:
        self._folder, self._report = folder, report
        self._history = folder / _HISTORY
        self._history.mkdir(parents=True, exist_ok=True)
        (self._history / layout.SKIP_MARK).touch()
        self._state_file = self._history / "uploads.json"
        try:
            self._state: dict[str, list[str | int]] = json.loads(self._state_file.read_bytes())
        except (FileNotFoundError, ValueError):
            self._state = {}
        self._outdated: set[str] = set()

    def take(self, id_: str, uploads: list[Upload], staging: Path) -> None:
        report, entry = self._report, staging / "entry"
        entry.mkdir(parents=True)
        for upload, name in _latest(uploads, staging):
            try:
                if upload.path.is_symlink():
                    raise UnusableBot(f"{upload.path.name} is a link, which is not followed.")
                if upload.path.is_dir():
                    copy_entry(upload.path, entry / name)
                else:
                    shutil.copyfile(upload.path, entry / name)
            except (UnusableBot, OSError) as error:
                report.remarks.append(f"{id_} was not copied whole: {error}")
        fingerprint, order = _fingerprint(entry), uploads[-1].order
        before = [p for p in layout.listed(self._folder) if layout.entry_id(p) == id_]
        last_fingerprint, last_order = self._state.get(id_, ("", 0))
        if before and order < int(last_order):
            report.remarks.append(f"{id_} has a later upload here already, which stays.")
            self._outdated.add(id_)
        elif before and fingerprint in (last_fingerprint, _fingerprint(self._folder / id_)):
            report.unchanged.append(id_)
        else:
            for path in before:
                report.remarks.append(f"The earlier {path.name} is now {self._set_aside(path)}.")
            shutil.move(entry, self._folder / id_)
            (report.changed if before else report.new).append(id_)
        if id_ not in self._outdated:
            self._state[id_] = [fingerprint, order]

    def finish(self, uploads: dict[str, list[Upload]], before: Roster) -> None:
        report = self._report
        if gone := sorted(self._state.keys() - uploads.keys()):
            report.remarks.append(f"Not in this download, and left as they are: {', '.join(gone)}.")
        spelt = before.with_ids(uploads)
        rows = {spelt.entry_of(person): person for person in before.people}
        aliases = _aliases({row.get("name", "") for row in rows.values()})
        for id_, own in uploads.items():
            row = rows.get(id_) or {"id": id_}
            row = (
                row | {"name": next(aliases)}
                if "name" in before.columns and id_ not in rows
                else row
            )
            if own[-1].student and not row.get("student"):
                row = row | {"student": one_line(own[-1].student)}
            if own[-1].is_late is not None and id_ not in self._outdated:
                row = row | {"late": "yes" if own[-1].is_late else "no"}
                report.late += [id_] * own[-1].is_late
            rows[id_] = row
        with Drafts() as drafts:
            drafts.write(self._state_file, json.dumps(self._state))
            if tuple(rows.values()) != before.people:
                if report.roster.exists():
                    shutil.copyfile(report.roster, self._spare_name(report.roster.name))
                with drafts.open(report.roster, "utf-8-sig") as file:
                    file.writelines(_as_csv(before.columns, list(rows.values())))

    def _set_aside(self, path: Path) -> Path:
        return path.rename(self._spare_name(path.name))

    def _spare_name(self, name: str) -> Path:
        places = (self._history / f"{number}-{name}" for number in itertools.count(1))
        return next(place for place in places if not os.path.lexists(place))


def _latest(uploads: Sequence[Upload], staging: Path) -> list[tuple[Upload, str]]:
    """The last upload of each file, under the name that its author's code knows it by."""
    scripts = [u.path for u in uploads if u.path.suffix in (".py", ".ipynb") and u.path.is_file()]
    code = b"".join(p.read_bytes() for p in scripts if p.stat().st_size < layout.MOST_BYTES / 10)
    by_name = {}
    for upload in uploads:
        is_renamed = upload.order and os.fsencode(upload.name) not in code
        by_name[without_copy_number(upload.name) if is_renamed else upload.name] = upload
    # An archive with a bot in it is a whole entry, so it replaces or gives way to any other.
    bots = []
    if len(by_name) > 1 and any(u.order and layout.is_archive(u.path) for u in uploads):
        bots = [u for u in uploads if u in by_name.values() and _holds_a_bot(u.path, staging)]
    outdated = bots[:-1] if any(layout.is_archive(upload.path) for upload in bots) else []
    return [(upload, name) for name, upload in by_name.items() if upload not in outdated]


def _holds_a_bot(path: Path, staging: Path) -> bool:
    try:
        script = find_bot(path, Path(tempfile.mkdtemp(dir=staging))).script
    except (UnusableBot, OSError):
        return False
    return not script or bool(script.classes) or script.is_a_broken_bot


def _fingerprint(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as file:
                content = hashlib.file_digest(file, "sha256").digest()
            digest.update(os.fsencode(path.relative_to(folder)) + b"\0" + content)
    return digest.hexdigest()


def _as_folder_name(id_: str) -> str:
    return re.sub(r"[\\/]|^[.]", "_", one_line(id_))[:100].strip() or "_"


def _aliases(taken: set[str]) -> Iterator[str]:
    """Public names that say nothing of who is behind them."""
    names = [f"{colour}-{bird}" for colour in _COLOURS.split() for bird in _BIRDS.split()]
    random.shuffle(names)
    for lap in itertools.count(1):
        yield from (a for name in names if (a := f"{name}-{lap}".removesuffix("-1")) not in taken)


def _as_csv(first_columns: Sequence[str], rows: Sequence[Row]) -> Iterator[str]:
    columns = list(dict.fromkeys(itertools.chain(first_columns, *rows)))
    for cells in (columns, *([row.get(column, "") for column in columns] for row in rows)):
        yield f"{csv_line(cells)}\n"
