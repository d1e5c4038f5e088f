"""Checking uploads concurrently, while the ladder plays."""

import contextlib
import threading
from collections.abc import Collection

from nanaref.entries.discovery import BotSource, Shape
from nanaref.errors import Error, os_errors_explained
from nanaref.files import write_atomically
from nanaref.ladder.loop import Ladder
from nanaref.ladder.rules import SUFFIXES
from nanaref.ladder.uploads import Upload, Uploads
from nanaref.progress import OnNote
from nanaref.results.matchfile import match_file_text
from nanaref.runner.limits import BUILD_MEMORY
from nanaref.runner.process_runner import ProcessRunner, memory_for_bots, usable_cores
from nanaref.text import printable
from nanaref.workbench.checkup import Checkup

_MIN_CHECKS, _CHECKS_PER_CORE = 4, 2  # more than the cores, since a hung bot may need none
_WITHOUT_A_BUILD = (".py", ".py.txt")


def checks_at_once(cores: int, memory: float, memory_limit: int) -> int:
    """As many as fit beside the check that builds nothing, if each reaches its limit."""
    fit = int((memory - memory_limit) // max(memory_limit, BUILD_MEMORY))
    return max(1, min(fit, max(_MIN_CHECKS, _CHECKS_PER_CORE * cores)))


class Checker:
    """Checks a few uploads at a time, in the order in which they came.

    One more check is kept for uploads that have no build, since a build may hang for minutes.
    """

    def __init__(
        self, uploads: Uploads, ladder: Ladder, runner: ProcessRunner, note: OnNote
    ) -> None:
        self._uploads, self._ladder, self._note = uploads, ladder, note
        self._runner = runner
        self._waiting = uploads.unchecked()
        self._has_work = threading.Condition()
        self._is_closing = False

    def start(self) -> None:
        limit = self._ladder.config.settings.memory
        general = [SUFFIXES] * checks_at_once(usable_cores(), memory_for_bots(), limit)
        for suffixes in [*general, _WITHOUT_A_BUILD]:
            threading.Thread(target=self._check_in_turn, args=[suffixes], daemon=True).start()

    def add(self, upload: Upload) -> None:
        with self._has_work:
            self._waiting.append(upload)
            self._has_work.notify_all()

    def place_in_queue(self, upload: Upload) -> int | None:
        """From 1, or None if it is not waiting."""
        with self._has_work:
            return next((n for n, each in enumerate(self._waiting, 1) if each is upload), None)

    def close(self) -> None:
        """From now on, leave an interrupted check unsettled, so that the next start repeats it."""
        self._is_closing = True

    def _check_in_turn(self, suffixes: Collection[str]) -> None:
        def next_upload() -> Upload | None:
            return next((each for each in self._waiting if each.suffix in suffixes), None)

        while not self._is_closing:
            with self._has_work:
                upload = self._has_work.wait_for(next_upload)
                assert upload
                self._waiting.remove(upload)
                upload.state = "checking"
            self._check_and_report_errors(upload)

    def _check_and_report_errors(self, upload: Upload) -> None:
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
