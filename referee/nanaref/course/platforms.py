"""How each learning platform names the files in a download of a whole class's work."""

import math
import os
import re
import statistics
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from nanaref.course.submissions import Submission
from nanaref.files import open_text

MOODLE = "Moodle"
_CANVAS_AFTER_THE_NAME = re.compile(
    r"(?:(?P<late>LATE|late)_)?(?P<id>\d+|anon_[^\W_]+)_"
    r"(?:(?P<order>\d+)_|(?=(?:text|link)\.html$))(?P<file>.+)"
)
_MIN_DIGITS_OF_AN_UPLOAD = 3
_CLASSROOM_FOLDER = re.compile(r"(?P<assignment>.+)(?:-submissions|_submissions_.+)")
_GRADESCOPE_SUBMITTERS = re.compile(r"^submission_(\d+):\s+:submitters:\n((?:  [- ] .*\n?)+)", re.M)
_LONGEST_RECEIPT_LINE = 500

Known = Collection[str]
"""The ids on the roster and the class list, and those of earlier imports."""


@dataclass(frozen=True)
class Platform:
    name: str
    pattern: str
    """For the name of a file or folder. `Submission.named` has its groups."""
    settle: Callable[[list[Submission], Known], list[Submission]] | None = None
    """Mends what one name alone cannot tell, and drops what is no upload after all."""
    numbers_each_file: bool = False
    """Whether the order is of files, which it renames on a clash, and not of whole attempts."""

    def uploads_among(self, paths: Sequence[Path], known: Known) -> list[Submission]:
        matches = ((path, re.fullmatch(self.pattern, path.name)) for path in paths)
        uploads = [Submission.named(path, found) for path, found in matches if found]
        return self.settle(uploads, known) if uploads and self.settle else uploads


def _settle_canvas(uploads: list[Submission], known: Known) -> list[Submission]:
    """Read each name so that its two numbers are like those of the rest of the download.

    A group's name may end in digits and a file's may start with them, so in
    team_2_90001_555_1_bot.py any two neighbours could be the user and the upload.
    """
    choices = [list(_canvas_readings(upload.path)) for upload in uploads if upload.path.is_file()]
    examples = [readings[0] for readings in choices if len(readings) == 1]
    examples = examples or [_first_guess(readings) for readings in choices]
    usual_id = _usual_size([example.id for example in examples])
    usual_upload = _usual_size([example.when for example in examples])

    def oddness(reading: Submission) -> tuple[bool, float]:
        numbers = ((reading.id, usual_id), (reading.when, usual_upload))
        gaps = [abs(_size(text) - usual) for text, usual in numbers if text.isdecimal()]
        return not reading.is_late, statistics.fmean(gaps or [0])

    return [min(readings, key=oddness) for readings in choices]


def _canvas_readings(path: Path) -> Iterator[Submission]:
    for start in re.finditer("^|_", path.name):
        found = _CANVAS_AFTER_THE_NAME.fullmatch(path.name, start.end())
        student = path.name[: start.start()]
        if found and not re.search("(^|_)LATE$", student):
            yield replace(Submission.named(path, found), student=student)


def _first_guess(readings: Sequence[Submission]) -> Submission:
    """The last reading with a long enough upload number. Digits are commoner in a group's name."""
    likely = [each for each in readings if len(each.when) >= _MIN_DIGITS_OF_AN_UPLOAD]
    return (likely or readings)[-1]


def _size(number: str) -> float:
    return math.log(1 + int(number))


def _usual_size(numbers: Sequence[str]) -> float:
    return statistics.median([_size(text) for text in numbers if text.isdecimal()] or [0])


def _settle_moodle(uploads: list[Submission], known: Known) -> list[Submission]:
    """A file of which no name is left is called bot."""
    return [replace(each, name="bot") if each.name == each.path.name else each for each in uploads]


def _settle_blackboard(uploads: list[Submission], known: Known) -> list[Submission]:
    """Take the assignment's title off each id. Both can hold underscores, so ask the receipts."""
    receipts = [upload for upload in uploads if upload.path.name.endswith(f"{upload.when}.txt")]
    shared = shared_start([upload.id for upload in uploads], "_")
    students = {}
    for receipt in receipts:
        found = re.search(r": (.+) \((.+)\)$", _start_of(receipt.path).partition("\n")[0])
        if found and receipt.id.endswith(f"_{found[2]}"):
            students[receipt.id] = found[1]
            shared = shared_start([shared, receipt.id.removesuffix(found[2])], "_")
    return [
        replace(upload, id=upload.id.removeprefix(shared), student=students.get(upload.id, ""))
        for upload in uploads
        if upload not in receipts
    ]


def _settle_gradescope(uploads: list[Submission], known: Known) -> list[Submission]:
    metadata = uploads[0].path.with_name("submission_metadata.yml")
    if not metadata.is_file():
        return []
    with open_text(metadata) as file:
        submitters = dict(_GRADESCOPE_SUBMITTERS.findall(file.read().replace("\r\n", "\n")))
    settled = []
    for upload in uploads:
        own = submitters.get(upload.id, "")
        name = re.search(r":name: (.+)", own)
        ids = re.findall(r""":(?:sid|email): ['"]?([^'"\s]+)""", own)
        settled.append(replace(upload, student=name[1] if name else "", other_ids=tuple(ids)))
    return settled


def _settle_classroom(uploads: list[Submission], known: Known) -> list[Submission]:
    """Take the assignment off each ASSIGNMENT-USER, if the folder's name or known ids give it.

    What the names have in common does not: the users may be jo-ann and jo-bob.
    """
    clones = [u for u in uploads if u.path.is_dir() and not _CLASSROOM_FOLDER.fullmatch(u.id)]
    names = [clone.id for clone in clones]
    shared = shared_start(names, "-")

    def recognised(prefix: str) -> int:
        return sum(name.removeprefix(prefix) in known for name in names)

    prefixes = [shared[: hyphen.end()] for hyphen in re.finditer("-", shared)]
    prefix = max(["", *prefixes], key=recognised)
    if folder := _CLASSROOM_FOLDER.fullmatch(uploads[0].path.parent.name):
        prefix = f"{folder['assignment']}-"
    return [
        replace(clone, id=clone.id.removeprefix(prefix))
        for clone in clones
        if prefix and clone.id.startswith(prefix)
    ]


def shared_start(names: Collection[str], separators: str) -> str:
    """What all the names start with, up to and with the last of these characters."""
    shared = os.path.commonprefix(list(names))  # noqa: RUF071 (these are names, not paths)
    return shared[: max(map(shared.rfind, separators)) + 1]


def _start_of(path: Path) -> str:
    if path.is_symlink() or not path.is_file():
        return ""
    with open_text(path) as file:
        return file.read(_LONGEST_RECEIPT_LINE)


# The first that fits most of a download is its platform, so the loosest patterns come last.
PLATFORMS = (
    Platform(
        MOODLE,
        r"(?P<student>.*?)(?:_(?P<id>\d+))?_assignsubmission_[a-z]+(?:_(?P<file>.*))?",
        _settle_moodle,
    ),
    Platform(
        "Blackboard",
        r"(?P<id>.+?)_attempt_(?P<order>\d{4}(?:-\d\d){5})(?:\.txt|_(?P<file>.+))",
        _settle_blackboard,
    ),
    Platform(
        "Brightspace",
        r"(?P<id>\d+)-\d+ - (?P<student>.+?) ?- (?P<order>[^-]*\d{4}.*?)(?: - (?P<file>.+))?",
    ),
    Platform("Gradescope", r"submission_(?P<id>\d+)", _settle_gradescope),
    Platform(
        "Canvas",
        rf"(?:.*?_)??{_CANVAS_AFTER_THE_NAME.pattern}",
        _settle_canvas,
        numbers_each_file=True,
    ),
    Platform("GitHub Classroom", r"(?P<id>.+-.+)", _settle_classroom),
)
