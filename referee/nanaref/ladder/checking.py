"""Checking uploads concurrently, while the ladder plays."""

import contextlib
import threading
from queue import SimpleQueue

from nanaref.entries.discovery import BotSource, Shape
from nanaref.errors import Error, os_errors_explained
from nanaref.files import write_atomically
from nanaref.ladder.loop import Ladder
from nanaref.ladder.uploads import Upload, Uploads
from nanaref.progress import OnNote
from nanaref.results.matchfile import match_file_text
from nanaref.runner.process_runner import ProcessRunner, usable_cores
from nanaref.text import printable
from nanaref.workbench.checkup import Checkup

_MAX_BLOCKING_SECONDS = 5


class Checker:
    """Checks a few uploads at a time. A slow check goes on, but stops blocking the queue."""

    def __init__(
        self, uploads: Uploads, ladder: Ladder, runner: ProcessRunner, note: OnNote
    ) -> None:
        self._uploads, self._ladder, self._note = uploads, ladder, note
        self._runner = runner
        self._waiting: SimpleQueue[Upload] = SimpleQueue()
        self._is_closing = False
        for upload in uploads.unchecked():
            self.add(upload)

    def start(self) -> None:
        for _ in range(max(2, usable_cores() // 2)):
            threading.Thread(target=self._begin_checks, daemon=True).start()

    def add(self, upload: Upload) -> None:
        self._waiting.put(upload)

    def close(self) -> None:
        """From now on, leave an interrupted check unsettled, so that the next start repeats it."""
        self._is_closing = True

    def _begin_checks(self) -> None:
        while True:
            upload = self._waiting.get()
            check = threading.Thread(
                target=self._check_and_report_errors, args=[upload], daemon=True
            )
            check.start()
            check.join(_MAX_BLOCKING_SECONDS)

    def _check_and_report_errors(self, upload: Upload) -> None:
        upload.state = "checking"
        try:
            with os_errors_explained():
                self._check(upload)
        except Exception as error:  # the upload's author must be told of any failure
            if self._is_closing or upload.is_settled:
                return
            message = error if isinstance(error, Error) else repr(error)
            self._note(f"{upload.entrant}: upload {upload.number} was not checked: {message}")
            upload.report += "The server could not check it. Try again, or tell the organiser."
            with contextlib.suppress(OSError):
                self._uploads.settle(upload, has_passed=False)
            upload.state = "failed"

    def _check(self, upload: Upload) -> None:
        uploads, settings = self._uploads, self._ladder.config.settings
        folder = uploads.folder_of(upload)
        with self._runner.open_sibling() as runner:
            [added] = runner.add_bots(
                [BotSource(upload.entrant, uploads.file_of(upload), Shape.FILE)]
            )
            upload.files_hash = added.snapshot.files_hash
            checkup = Checkup(runner, added, settings, folder, known_as=upload.name)
            failure = None
            for step in checkup.steps():
                upload.report += printable(str(step)) + "\n"
                if not step.passed:
                    failure = step
            upload.files = sorted(path.name for path in folder.glob("faults/match-*.json"))
            if failure:
                upload.line = failure.line if upload.is_one_file else None
                self._settle(upload, has_passed=False)
                return
            with self._ladder.folder_lock:
                uploads.enter(upload, self._ladder.bots)
            field_updated = self._ladder.wake()
            self._settle(upload, has_passed=True)
            try:
                write_atomically(uploads.match_of(upload), match_file_text(checkup.whole_match()))
            finally:
                field_updated.wait()  # closing this runner sooner would delete the bot's build

    def _settle(self, upload: Upload, has_passed: bool) -> None:
        self._uploads.settle(upload, has_passed)
        self._note(f"{upload.entrant}: upload {upload.number} {upload.state} its check.")
