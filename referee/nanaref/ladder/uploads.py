"""Keeping uploads, and putting those that pass in the folder of bots."""

import filecmp
import hashlib
import shutil
import time
from collections import defaultdict
from pathlib import Path

import msgspec

from nanaref.entries.layout import paths_of_entry
from nanaref.errors import Error
from nanaref.files import write_atomically
from nanaref.ladder.links import FOLDER
from nanaref.ladder.rules import ONE_FILE_SUFFIXES, SMALL_BYTES
from nanaref.results.awaited import await_entry, awaited_keys, stop_awaiting
from nanaref.text import one_line

_RECORD, _REPLACED, _MATCH_TO_WATCH = "upload.json", "replaced", "watch.json"
_MAX_NAME_LENGTH, MAX_REPORTS_SHOWN = 100, 20


class Upload(msgspec.Struct):
    entrant: str
    number: int
    name: str
    """The file name that its author gave it."""
    suffix: str
    received: float
    state: str = "waiting"
    """waiting, then checking, and then passed or failed."""
    report: str = ""
    files: list[str] = []
    """The match files that the report names."""
    line: int | None = None
    """Where its check failed, if it is one file."""
    files_hash: str = ""
    """The hash that identifies its version, once that is known."""
    size: int = 0

    @property
    def is_settled(self) -> bool:
        return self.state in ("passed", "failed")

    @property
    def is_one_file(self) -> bool:
        return self.suffix in ONE_FILE_SUFFIXES

    @property
    def counts_towards_the_limit(self) -> bool:
        """A typo does not. It costs little to check and to keep."""
        return self.state != "failed" or self.size > SMALL_BYTES


class Uploads:
    """Every entrant's uploads. Each is written to the disk before it is acknowledged."""

    def __init__(self, results: Path) -> None:
        self._results = results.absolute()
        self._home = results.absolute() / FOLDER / "uploads"
        self.by_entrant: dict[str, list[Upload]] = defaultdict(list)
        """Oldest first."""
        stored = [_read(record) for record in self._home.glob(f"*/*/{_RECORD}")]
        for upload in sorted(stored, key=lambda upload: upload.number):
            self.by_entrant[upload.entrant].append(upload)
        for own in self.by_entrant.values():
            # Only the last is checked again, so that an older one never replaces a newer one.
            for upload in own[:-1]:
                if not upload.is_settled:
                    upload.report = "The server could not check it."
                    self.settle(upload, has_passed=False)
        unchecked = set(map(self._key, self.unchecked()))
        for key in awaited_keys(results) - unchecked:  # a kill came between the two writes
            stop_awaiting(results, key)
        for key in unchecked:
            await_entry(results, key)

    def unchecked(self) -> list[Upload]:
        """Oldest first."""
        last = [own[-1] for own in self.by_entrant.values() if own and not own[-1].is_settled]
        return sorted(last, key=lambda upload: upload.received)

    def latest(self, entrant: str) -> list[Upload]:
        """Newest first."""
        return self.by_entrant[entrant][::-1][:MAX_REPORTS_SHOWN]

    def passed(self, entrant: str) -> list[Upload]:
        return [upload for upload in self.by_entrant[entrant] if upload.state == "passed"]

    def accept(self, entrant: str, name: str, suffix: str, content: bytes) -> Upload:
        earlier = self.by_entrant[entrant]
        number = earlier[-1].number + 1 if earlier else 1
        upload = Upload(
            entrant,
            number,
            one_line(name)[-_MAX_NAME_LENGTH:],
            suffix,
            time.time(),
            size=len(content),
        )
        try:
            await_entry(self._results, self._key(upload))
            shutil.rmtree(self.folder_of(upload), ignore_errors=True)
            write_atomically(self.file_of(upload), content, is_sensitive=True)
            self.save(upload)
        except OSError:
            stop_awaiting(self._results, self._key(upload))
            raise
        earlier.append(upload)
        return upload

    def save(self, upload: Upload) -> None:
        write_atomically(
            self.folder_of(upload) / _RECORD, msgspec.json.encode(upload), is_sensitive=True
        )

    def settle(self, upload: Upload, has_passed: bool) -> None:
        """Store the outcome of its check, and only then let it be seen."""
        state = "passed" if has_passed else "failed"
        self.save(msgspec.structs.replace(upload, state=state))
        stop_awaiting(self._results, self._key(upload))
        upload.state = state
        for earlier in self.passed(upload.entrant)[:-1]:
            self.match_of(earlier).unlink(missing_ok=True)

    def enter(self, upload: Upload, bots: Path) -> None:
        """Make the upload its author's entry. Back up the old entry, unless it was uploaded."""
        file = self.file_of(upload)
        target, replaced = bots / file.name, self.folder_of(upload) / _REPLACED
        uploaded = [file, *map(self.file_of, self.passed(upload.entrant))]
        earlier = paths_of_entry(bots, upload.entrant)
        to_back_up = [path for path in earlier if not _has_copy_among(path, uploaded)]
        if to_back_up:
            replaced.mkdir(exist_ok=True)
        if target in to_back_up:
            shutil.copyfile(target, replaced / target.name)
        if target.is_symlink():  # or the upload would be written through it
            target.unlink()
        write_atomically(target, file.read_bytes(), is_sensitive=True)
        for path in set(earlier) - {target}:
            if path in to_back_up:
                shutil.move(path, replaced / path.name)
            else:
                path.unlink()

    def folder_of(self, upload: Upload) -> Path:
        own = hashlib.sha256(upload.entrant.encode()).hexdigest()[:16]
        return self._home / own / str(upload.number)

    def file_of(self, upload: Upload) -> Path:
        return self.folder_of(upload) / f"{upload.entrant}{upload.suffix}"

    def match_of(self, upload: Upload) -> Path:
        """Where a match from its check is kept, for its author to watch."""
        return self.folder_of(upload) / _MATCH_TO_WATCH

    def replaced(self, entrant: str) -> list[Path]:
        """The entries that the organiser had put in the folder, before uploads took their place."""
        folders = (self.folder_of(upload) / _REPLACED for upload in self.by_entrant[entrant])
        return [path for folder in folders for path in folder.glob("*")]

    def _key(self, upload: Upload) -> str:
        return "-".join(self.folder_of(upload).parts[-2:])


def _has_copy_among(path: Path, files: list[Path]) -> bool:
    return any(file.is_file() and filecmp.cmp(path, file, shallow=False) for file in files)


def _read(record: Path) -> Upload:
    try:
        return msgspec.json.decode(record.read_bytes(), type=Upload)
    except msgspec.DecodeError as error:
        raise Error(f"{record} is damaged ({error}). Restore it, or delete its folder.") from None
