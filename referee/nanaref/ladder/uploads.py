"""Keeping uploads, checking them, and putting those that pass in the folder of bots."""

import hashlib
import shutil
import threading
import time
from collections import defaultdict
from pathlib import Path
from queue import SimpleQueue

import msgspec

from nanaref.entries.discovery import BotSource, Shape
from nanaref.entries.layout import entry_id, listed
from nanaref.errors import Error, os_errors_explained
from nanaref.files import write_whole
from nanaref.ladder.links import FOLDER
from nanaref.ladder.loop import Ladder
from nanaref.progress import OnNote, ignore
from nanaref.runner.runner import open_runner, usable_cores
from nanaref.text import one_line, printable, shell_word
from nanaref.workbench.check import Checkup

_RECORD = "upload.json"


class Upload(msgspec.Struct):
    entrant: str
    number: int
    name: str
    """As its author had it."""
    suffix: str
    received: float
    state: str = "waiting"
    """Then checking, and then passed or failed."""
    report: str = ""
    files: list[str] = []
    """The match files that the report names."""

    @property
    def is_settled(self) -> bool:
        return self.state in ("passed", "failed")


class Uploads:
    """An upload is on the disk before it is acknowledged. After a kill, its check starts again."""

    def __init__(self, bots: Path, results: Path, ladder: Ladder, note: OnNote) -> None:
        self._bots, self._home = bots, results.absolute() / FOLDER / "uploads"
        self._ladder, self._note = ladder, note
        self.by_entrant: dict[str, list[Upload]] = defaultdict(list)
        self._waiting: SimpleQueue[Upload] = SimpleQueue()
        for upload in sorted(map(_read, self._home.glob(f"*/*/{_RECORD}")), key=lambda u: u.number):
            self.by_entrant[upload.entrant].append(upload)
            if not upload.is_settled:
                self._waiting.put(upload)

    def start_checking(self) -> None:
        """At least two at once, so that one slow build holds nobody up."""
        for _ in range(max(2, usable_cores() // 2)):
            threading.Thread(target=self._check_for_ever, daemon=True).start()

    def accept(self, entrant: str, name: str, suffix: str, content: bytes) -> Upload:
        number = max((upload.number for upload in self.by_entrant[entrant]), default=0) + 1
        upload = Upload(entrant, number, one_line(name)[-100:], suffix, time.time())
        shutil.rmtree(self.folder_of(upload), ignore_errors=True)
        self.folder_of(upload).mkdir(parents=True)
        write_whole(self._file_of(upload), content, is_precious=True)
        write_whole(self.folder_of(upload) / _RECORD, msgspec.json.encode(upload), is_precious=True)
        self.by_entrant[entrant].append(upload)
        self._waiting.put(upload)
        return upload

    def folder_of(self, upload: Upload) -> Path:
        own = hashlib.sha256(upload.entrant.encode()).hexdigest()[:16]
        return self._home / own / str(upload.number)

    def _file_of(self, upload: Upload) -> Path:
        return self.folder_of(upload) / f"{upload.entrant}{upload.suffix}"

    def _check_for_ever(self) -> None:
        while upload := self._waiting.get():
            upload.state = "checking"
            try:
                with os_errors_explained():
                    self._settle(upload, self._passes(upload))
            except Exception as error:  # its author must hear of it, and the next must be checked
                said = error if isinstance(error, Error) else repr(error)
                self._note(f"{upload.entrant}: upload {upload.number} was not checked: {said}")
                upload.report += "The server could not check it. Try again, or tell the organiser."
                upload.state = "failed"

    def _passes(self, upload: Upload) -> bool:
        folder, file = self.folder_of(upload), self._file_of(upload)
        settings = self._ladder.tournament.settings.changed(jobs=1)
        source = BotSource(upload.entrant, file, Shape.FILE)
        with open_runner(
            settings, [source], ignore, self._ladder.hidden, has_strangers=True
        ) as runner:
            [arrival] = runner.admit([source])
            for step in Checkup(runner, arrival, settings, folder).steps():
                # Its author has these files under other names.
                said = str(step).replace(
                    f"--bot {shell_word(file)}", f"--bot {shell_word(upload.name)}"
                )
                said = said.replace(str(file), upload.name).replace(f"{folder}/faults/", "")
                upload.report += printable(said) + "\n"
        upload.files = sorted(path.name for path in folder.glob("faults/match-*.json"))
        return step.passed

    def _settle(self, upload: Upload, has_passed: bool) -> None:
        if has_passed:
            self._enter(upload)
        settled = msgspec.structs.replace(upload, state="passed" if has_passed else "failed")
        write_whole(
            self.folder_of(upload) / _RECORD, msgspec.json.encode(settled), is_precious=True
        )
        upload.state = settled.state
        self._note(f"{upload.entrant}: upload {upload.number} {upload.state} its check.")
        if not has_passed:
            self._file_of(upload).unlink()

    def _enter(self, upload: Upload) -> None:
        """What it replaces is kept beside it, since that may be the organiser's only copy."""
        file, replaced = self._file_of(upload), self.folder_of(upload) / "replaced"
        replaced.mkdir(exist_ok=True)
        with self._ladder.folder_lock:
            earlier = [path for path in listed(self._bots) if entry_id(path) == upload.entrant]
            target = self._bots / file.name
            if target.is_file() and not (replaced / target.name).exists():
                shutil.copyfile(target, replaced / target.name)
            write_whole(target, file.read_bytes(), is_precious=True)
            for path in earlier:
                if path != target:
                    shutil.move(path, replaced / path.name)
        self._ladder.wake()


def _read(record: Path) -> Upload:
    try:
        return msgspec.json.decode(record.read_bytes(), type=Upload)
    except msgspec.DecodeError as error:
        raise Error(f"{record} is damaged ({error}). Restore it, or delete its folder.") from None
