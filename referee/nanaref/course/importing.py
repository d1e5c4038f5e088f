"""Turning a class's download into a folder of bots and a roster, destroying nothing."""

import hashlib
import itertools
import os
import re
import shutil
import tempfile
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from nanaref.course.assembling import NO_BOT_REASON, AssembledEntry, assemble
from nanaref.course.downloads import Download, read_download
from nanaref.course.enrolling import (
    add_partners,
    as_csv,
    assign_pseudonyms,
    link_entries,
    merge_people,
    refuse_new_ids,
)
from nanaref.course.gradebooks import ClassMember, read_class_list
from nanaref.course.platforms import MOODLE
from nanaref.course.submissions import LeftOut, Submission, what_it_holds
from nanaref.entries import layout
from nanaref.entries.archives import UnpackBudget, unpack
from nanaref.entries.manifest import UnusableBot
from nanaref.entries.roster import (
    EXCLUDED,
    PUBLIC_NAMES_FILE,
    Roster,
    Row,
    read_roster,
    resolve_ids,
    roster_in,
)
from nanaref.errors import BadInput, refuse_blank
from nanaref.files import AtomicWriter, real_path
from nanaref.sheets import csv_line
from nanaref.text import listing, one_line

_MAX_BYTES = 4 << 30
_MAX_FILES = 100_000
_MAX_ID_LENGTH = 100
_RESERVED = re.compile(r"con|prn|aux|nul|(com|lpt)\d|roster\.csv|contest\.toml", re.IGNORECASE)


@dataclass
class ImportReport:
    """What an import did."""

    platform: str
    roster: Path
    left_out_file: Path
    new: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    late: list[str] = field(default_factory=list)
    absent: list[str] = field(default_factory=list)
    """Those on the class list who have no entry."""
    left_out: list[tuple[str, str]] = field(default_factory=list)
    """Each file or folder of the download that is in no entry, with the reason."""
    remarks: list[str] = field(default_factory=list)


class _ImportRecord(msgspec.Struct, array_like=True):
    """An entrant's last imported upload. It tells a new upload from the organiser's own edits."""

    fingerprint: str
    order: int
    is_late: bool | None = None
    student: str = ""


def import_download(
    download: Path,
    bots: Path,
    roster_file: Path | None = None,
    class_list: Path | None = None,
    pattern: str | None = None,
) -> ImportReport:
    """Import a download into the folder `bots`. All checks run before anything is written."""
    refuse_blank("--pattern", pattern)
    roster_file = roster_file or roster_in(bots) or bots / layout.ROSTER
    _check_paths(download, bots, roster_file, class_list)
    roster = Roster(("id", "name", "role"), ())
    if roster_file.exists():
        roster = read_roster(roster_file)
    history = bots / layout.IMPORT_HISTORY
    report = ImportReport("", roster_file, history / "left-out.csv")
    bots_folder = _BotsFolder(bots, report)
    earlier = {id_: record.student for id_, record in bots_folder.records.items()}
    earlier |= {p["id"]: earlier.get(p["id"]) or p.get("student", "") for p in roster.people}
    known = {*earlier, *roster.by_id}
    if class_list:
        known |= {person.id for person in read_class_list(class_list, dict.fromkeys(known, ""))}

    with tempfile.TemporaryDirectory(prefix="nanaref-import-") as temporary:
        staging = Path(temporary)
        root = _unpack_download(download, staging / "download", report)
        parsed = read_download(root, pattern, known)
        by_id = _by_entrant(parsed, download)
        entered = {id_: one_line(uploads[-1].student) for id_, uploads in by_id.items()}
        on_the_list: list[ClassMember] = []
        if class_list:
            on_the_list = read_class_list(class_list, earlier | entered)
        test_students = [person for person in on_the_list if person.is_a_test]
        on_the_list = [person for person in on_the_list if not person.is_a_test]
        listed = {person.id: person.name for person in on_the_list}
        if parsed.platform == MOODLE:  # the right worksheet has the same ids as the download
            refuse_new_ids(earlier, listed, str(class_list))
            refuse_new_ids(listed | earlier, entered, str(download))
        else:  # a class list may know people by other ids than a download does
            imported, others = _partition(earlier, bots_folder.records)
            others = _partition(others, roster.entries)[1]  # a download may have named a partner
            refuse_new_ids(others, _partition(listed, imported)[1], str(class_list))
            refuse_new_ids(imported, entered, str(download))

        entries = {
            id_: assemble(uploads, staging / str(number), parsed.numbers_each_file)
            for number, (id_, uploads) in enumerate(by_id.items())
        }
        report.platform = parsed.platform
        report.remarks += parsed.remarks
        left_out = parsed.left_out + bots_folder.add_entries(entries)
    report.left_out += [(path.relative_to(root).as_posix(), why) for path, why in left_out]
    people = merge_people(
        roster, listed, entered, bots_folder.new_late_flags, link_entries(on_the_list, by_id)
    )
    add_partners(people, by_id, on_the_list)
    for test_student in test_students:
        report.remarks.append(f"{test_student} is Canvas's test student, and takes no part.")
        entered.pop(test_student.id, None)
        for person in people:
            if person["id"] == test_student.id:
                person["role"] = EXCLUDED
    assign_pseudonyms(people, "name" in roster.columns)
    bots_folder.save(roster, people)
    _compare_with_the_roster(report, bots, listed, entered)
    return report


def _partition(
    students: dict[str, str], ids: Collection[str]
) -> tuple[dict[str, str], dict[str, str]]:
    """Split `students` into those whose id is among `ids` and the others."""
    among = {id_: student for id_, student in students.items() if id_ in ids}
    return among, {id_: student for id_, student in students.items() if id_ not in ids}


def _check_paths(download: Path, bots: Path, roster: Path, class_list: Path | None) -> None:
    if not (download.is_dir() or layout.is_archive(download)):
        raise BadInput(f"{download} is not a zip or a folder. Name what the platform gave you.")
    is_in_the_way = real_path(bots).is_relative_to(real_path(download)) or bots.is_file()
    if is_in_the_way or layout.is_plain_bot(bots):
        raise BadInput(f"--to {bots} is a bot, a file or in the download. Name another folder.")
    if class_list and real_path(class_list) == real_path(roster):
        raise BadInput(f"{roster} cannot be the roster too: import changes that. Rename it.")


def _unpack_download(download: Path, staging: Path, report: ImportReport) -> Path:
    """The download as a folder. A zip unpacks under its own name, which can name the assignment."""
    if download.is_dir():
        return real_path(download)
    folder = staging / layout.entry_id(download)
    try:
        report.left_out += unpack(download, folder, UnpackBudget(_MAX_BYTES, _MAX_FILES)).left_out
    except UnusableBot as error:
        raise BadInput(str(error)) from None
    return folder


def _by_entrant(parsed: Download, download: Path) -> dict[str, list[Submission]]:
    """Group the uploads by the name of their entrant's folder."""
    if not parsed.uploads:
        raise BadInput(f"{download} holds no entries. Download the submissions again.")
    by_id: dict[str, list[Submission]] = {}
    owners: dict[str, str] = {}
    for upload in parsed.uploads:
        id_ = _as_folder_name(upload.id)
        if (other := owners.setdefault(id_.casefold(), upload.id)) != upload.id:
            raise BadInput(
                f"The ids {other!r} and {upload.id!r} would share a folder. Rename one's files in "
                "the download: to the other's id if they are one person."
            )
        by_id.setdefault(id_, []).append(upload)
    return dict(sorted(by_id.items()))


def _as_folder_name(id_: str) -> str:
    """Turn an id into a folder name that every system allows."""
    name = one_line(unicodedata.normalize("NFC", id_))[:_MAX_ID_LENGTH].strip()
    name = re.sub(r'[\\/:*?"<>|]|^\.|\.$', "_", name)
    return f"{name}_" if not name or _RESERVED.fullmatch(name) else name


def _compare_with_the_roster(
    report: ImportReport, bots: Path, listed: dict[str, str], entered: dict[str, str]
) -> None:
    """Report who is late, absent or unlisted, going by the roster with the organiser's edits."""
    present = {layout.entry_id(path) for path in layout.listed(bots)}
    roster = read_roster(report.roster).with_ids(present)
    on_the_list = {*listed, *resolve_ids(listed, [p["id"] for p in roster.people]).values()}
    claimed = set()
    for person in roster.people:
        entry = roster.entry_of(person)
        if entry in entered and person.get("late", "").lower() == "yes":
            report.late.append(person["id"])
        if person["id"] in on_the_list:
            claimed.add(entry)
            if entry not in present:
                report.absent.append(person["id"])
    if listed and (unlisted := [id_ for id_ in entered if id_ not in claimed]):
        report.remarks.append(
            f"Not on the class list: {listing(unlisted, 20)}. To give someone on it such an "
            "entry, put its id in their row of the roster, in a column called entry."
        )


class _BotsFolder:
    """The folder of bots. It remembers each import, so that an organiser's own edits stay."""

    def __init__(self, folder: Path, report: ImportReport) -> None:
        self._folder, self._report = folder, report
        self._history = folder / layout.IMPORT_HISTORY
        self._state_file = self._history / "uploads.json"
        self.new_late_flags: dict[str, bool] = {}
        try:
            self.records = msgspec.json.decode(
                self._state_file.read_bytes(), type=dict[str, _ImportRecord]
            )
        except (FileNotFoundError, msgspec.DecodeError):
            self.records = {}

    def add_entries(self, entries: dict[str, AssembledEntry]) -> list[LeftOut]:
        """Move each entry into the folder. Returns the files of the download that were left out."""
        self._history.mkdir(parents=True, exist_ok=True)
        (self._history / layout.SKIP_MARK).touch()
        if gone := sorted(self.records.keys() - entries.keys()):
            self._remark(f"Not in this download, and left as they are: {listing(gone, 60)}.")
        paths_by_id: dict[str, list[Path]] = {}
        for path in layout.all_in(self._folder):
            if path.is_dir() or not layout.is_ignored(path):  # even a folder marked to be skipped
                paths_by_id.setdefault(layout.entry_id(path), []).append(path)
        left_out = []
        for id_, entry in entries.items():
            entry_left_out, choice = list(entry.left_out), entry.describe_choice(id_)
            if reason := self._add_entry(id_, entry, paths_by_id.get(id_, [])):
                entry_left_out += [LeftOut(upload.path, reason) for upload in entry.used]
            elif choice:
                self._remark(f"{id_} handed in several bots. {choice}")
            if any(why == NO_BOT_REASON for _, why in entry_left_out):
                self._remark(
                    f"The latest upload of {id_} holds no bot of theirs, so the earlier one stays."
                )
            left_out += entry_left_out
        return left_out

    def save(self, before: Roster, people: Sequence[Row]) -> None:
        """Write the history, the list of files left out, and the roster if it has changed."""
        report = self._report
        with AtomicWriter() as writer:
            names = {p.get("entry") or p["id"]: p["name"] for p in people if p.get("name")}
            writer.write(self._history / PUBLIC_NAMES_FILE, msgspec.json.encode(names))
            with writer.open(report.left_out_file, "utf-8-sig") as file:
                for cells in [("file", "why it was left out"), *report.left_out]:
                    file.write(f"{csv_line(map(one_line, cells))}\n")
            if tuple(people) != before.people:
                if before.people:
                    shutil.copyfile(report.roster, self._backup_path(report.roster.name))
                with writer.open(report.roster, "utf-8-sig") as file:
                    file.writelines(as_csv(before.columns, people))
            # This comes last. Until it is in place, the next import sets the same late flags again.
            writer.write(self._state_file, msgspec.json.encode(self.records))

    def _add_entry(self, id_: str, entry: AssembledEntry, present: Sequence[Path]) -> str | None:
        """Replace the paths `present` with the entry. Returns the reason if it is rejected."""
        report, latest, before = self._report, entry.used[0], self.records.get(id_)
        now = _ImportRecord(
            _fingerprint(entry.folder), latest.order, latest.is_late, latest.student
        )
        is_same_upload = before is not None and before.fingerprint == now.fingerprint
        if present and (is_same_upload or _fingerprint(self._folder / id_) == now.fingerprint):
            report.unchanged.append(id_)
        elif present and before and now.order < before.order:
            report.unchanged.append(id_)
            self._remark(f"{id_} has a later upload here already, which stays.")
            return "a later upload is here already"
        elif present and what_it_holds(entry.folder) < max(map(what_it_holds, present)):
            report.unchanged.append(id_)
            return NO_BOT_REASON
        else:
            # A move to another disk is a copy, so a kill could leave half an entry in its place.
            incoming = self._history / "incoming"
            shutil.rmtree(incoming, ignore_errors=True)
            shutil.move(entry.folder, incoming)
            for path in present:
                backup = path.rename(self._backup_path(path.name))
                self._remark(f"The earlier {path.name} is now {backup}.")
            incoming.rename(self._folder / id_)
            (report.changed if present else report.new).append(id_)

        was_late = before.is_late if before else None
        if was_late is None and is_same_upload:  # older histories lack the flag
            was_late = now.is_late
        if now.is_late is not None and now.is_late != was_late:
            self.new_late_flags[id_] = now.is_late
        self.records[id_] = now
        return None

    def _remark(self, text: str) -> None:
        self._report.remarks.append(text)

    def _backup_path(self, name: str) -> Path:
        """An unused path in the history folder, for a backup."""
        paths = (self._history / f"{number}-{name}" for number in itertools.count(1))
        return next(path for path in paths if not os.path.lexists(path))


def _fingerprint(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*"), key=lambda path: path.parts):
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as file:
                content = hashlib.file_digest(file, "sha256").digest()
            digest.update(os.fsencode(path.relative_to(folder).as_posix()) + b"\0" + content)
    return digest.hexdigest()
