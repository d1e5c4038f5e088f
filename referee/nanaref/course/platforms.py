"""How each learning platform names the files in a download of a whole class's work."""

import math
import os
import re
import statistics
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml

from nanaref.course.submissions import Author, Submission
from nanaref.errors import BadInput
from nanaref.files import open_text

MOODLE = "Moodle"
_CANVAS_AFTER_THE_NAME = re.compile(
    r"(?:(?P<late>LATE|late)_)?(?P<id>\d+|anon_[^\W_]+)_"
    r"(?:(?P<order>\d+)_|(?=(?:text|link)\.html$))(?P<file>.+)"
)
_MIN_UPLOAD_DIGITS = 3
_CLASSROOM_FOLDER = re.compile(r"(?P<assignment>.+)(?:-submissions|_submissions_.+)")
_MAX_RECEIPT_LINE_LENGTH = 500

KnownIds = Collection[str]
"""The ids on the roster and the class list, and those of earlier imports."""


@dataclass(frozen=True)
class Platform:
    """One platform's scheme for naming the uploads in a download."""

    name: str
    pattern: str
    """A regex for the name of a file or folder. `Submission.from_match` lists its groups."""
    refine: Callable[[list[Submission], KnownIds], list[Submission]] | None = None
    """Corrects the uploads in the light of the whole download, and drops false matches."""
    numbers_each_file: bool = False
    """Whether it numbers single files, renaming them on a clash, and not whole attempts."""

    def uploads_among(self, paths: Sequence[Path], known_ids: KnownIds) -> list[Submission]:
        matches = ((path, re.fullmatch(self.pattern, path.name)) for path in paths)
        uploads = [Submission.from_match(path, found) for path, found in matches if found]
        return self.refine(uploads, known_ids) if uploads and self.refine else uploads


def _refine_canvas(uploads: list[Submission], known_ids: KnownIds) -> list[Submission]:
    """Parse each name so that its two numbers are nearest in size to the download's typical ones.

    A group's name may end in digits and a file's may start with them, so in
    team_2_90001_555_1_bot.py any two neighbours could be the user and the upload.
    """
    choices = [list(_canvas_parses(upload.path)) for upload in uploads if upload.path.is_file()]
    examples = [parses[0] for parses in choices if len(parses) == 1]
    examples = examples or [_first_guess(parses) for parses in choices]
    typical_id = _median_magnitude([example.id for example in examples])
    typical_upload = _median_magnitude([example.raw_order for example in examples])

    def deviation(parse: Submission) -> tuple[bool, float]:
        numbers = ((parse.id, typical_id), (parse.raw_order, typical_upload))
        gaps = [abs(_magnitude(text) - typical) for text, typical in numbers if text.isdecimal()]
        return not parse.is_late, statistics.fmean(gaps or [0])

    return [min(parses, key=deviation) for parses in choices]


def _canvas_parses(path: Path) -> Iterator[Submission]:
    """Yield every way to parse the name of a Canvas file."""
    for start in re.finditer("^|_", path.name):
        found = _CANVAS_AFTER_THE_NAME.fullmatch(path.name, start.end())
        student = path.name[: start.start()]
        if found and not re.search("(^|_)LATE$", student):
            yield replace(Submission.from_match(path, found), student=student)


def _first_guess(parses: Sequence[Submission]) -> Submission:
    """The last parse with a long enough upload number. Digits are commoner in a group's name."""
    likely = [each for each in parses if len(each.raw_order) >= _MIN_UPLOAD_DIGITS]
    return (likely or parses)[-1]


def _magnitude(number: str) -> float:
    return math.log(1 + int(number))


def _median_magnitude(numbers: Sequence[str]) -> float:
    return statistics.median([_magnitude(text) for text in numbers if text.isdecimal()] or [0])


def _refine_moodle(uploads: list[Submission], known_ids: KnownIds) -> list[Submission]:
    """Give the name "bot" to a file whose name is nothing but Moodle's prefix."""
    return [replace(each, name="bot") if each.name == each.path.name else each for each in uploads]


def _refine_blackboard(uploads: list[Submission], known_ids: KnownIds) -> list[Submission]:
    """Strip the assignment's title from each id. Both may hold underscores, so use the receipts."""
    receipts = [
        upload for upload in uploads if upload.path.name.endswith(f"{upload.raw_order}.txt")
    ]
    shared = common_prefix([upload.id for upload in uploads], "_")
    students = {}
    for receipt in receipts:
        found = re.search(r": (.+) \((.+)\)$", _read_head(receipt.path).partition("\n")[0])
        if found and receipt.id.endswith(f"_{found[2]}"):
            students[receipt.id] = found[1]
            shared = common_prefix([shared, receipt.id.removesuffix(found[2])], "_")
    return [
        replace(upload, id=upload.id.removeprefix(shared), student=students.get(upload.id, ""))
        for upload in uploads
        if upload not in receipts
    ]


def _refine_gradescope(uploads: list[Submission], known_ids: KnownIds) -> list[Submission]:
    """Add each submitter's name and ids from submission_metadata.yml, which must be there."""
    metadata = uploads[0].path.with_name("submission_metadata.yml")
    if not metadata.is_file():
        return []
    try:
        with open_text(metadata) as file:
            details = yaml.load(file, yaml.BaseLoader)  # every value stays text
        if not isinstance(details, dict):
            return uploads
        authors = {each: _submitters(details.get(each.path.name) or {}) for each in uploads}
    except (yaml.YAMLError, AttributeError, TypeError, RecursionError):
        raise BadInput(
            f"{metadata.name} cannot be read, so it is unknown who handed in what. "
            "Export the submissions again."
        ) from None
    return [
        replace(upload, student=team[0].name if team else "", authors=team)
        for upload, team in authors.items()
    ]


def _submitters(details: Mapping[str, Any]) -> tuple[Author, ...]:
    return tuple(
        Author(
            person.get(":name", "").strip(),
            tuple(filter(None, (person.get(key, "").strip() for key in (":sid", ":email")))),
        )
        for person in details.get(":submitters") or ()
    )


def _refine_classroom(uploads: list[Submission], known_ids: KnownIds) -> list[Submission]:
    """Strip the assignment from each ASSIGNMENT-USER, going by the folder's name or known ids.

    The names' common prefix is not enough: the users may be jo-ann and jo-bob.
    """
    clones = [u for u in uploads if u.path.is_dir() and not _CLASSROOM_FOLDER.fullmatch(u.id)]
    names = [clone.id for clone in clones]
    shared = common_prefix(names, "-")

    def count_known(prefix: str) -> int:
        return sum(name.removeprefix(prefix) in known_ids for name in names)

    prefixes = [shared[: hyphen.end()] for hyphen in re.finditer("-", shared)]
    prefix = max(["", *prefixes], key=count_known)
    if folder := _CLASSROOM_FOLDER.fullmatch(uploads[0].path.parent.name):
        prefix = f"{folder['assignment']}-"
    return [
        replace(clone, id=clone.id.removeprefix(prefix))
        for clone in clones
        if prefix and clone.id.startswith(prefix)
    ]


def common_prefix(names: Collection[str], separators: str) -> str:
    """The names' common prefix, up to and including the last of `separators` in it."""
    shared = os.path.commonprefix(list(names))  # noqa: RUF071 (these are names, not paths)
    return shared[: max(map(shared.rfind, separators)) + 1]


def _read_head(path: Path) -> str:
    if path.is_symlink() or not path.is_file():
        return ""
    with open_text(path) as file:
        return file.read(_MAX_RECEIPT_LINE_LENGTH)


# The first that fits most of a download is its platform, so the loosest patterns come last.
PLATFORMS = (
    Platform(
        MOODLE,
        r"(?P<student>.*?)(?:_(?P<id>\d+))?_assignsubmission_[a-z]+(?:_(?P<file>.*))?",
        _refine_moodle,
    ),
    Platform(
        "Blackboard",
        r"(?P<id>.+?)_attempt_(?P<order>\d{4}(?:-\d\d){5})(?:\.txt|_(?P<file>.+))",
        _refine_blackboard,
    ),
    Platform(
        "Brightspace",
        r"(?P<id>\d+)-\d+ - (?P<student>.+?) ?- (?P<order>[^-]*\d{4}.*?)(?: - (?P<file>.+))?",
    ),
    Platform("Gradescope", r"submission_(?P<id>\d+)", _refine_gradescope),
    Platform(
        "Canvas",
        rf"(?:.*?_)??{_CANVAS_AFTER_THE_NAME.pattern}",
        _refine_canvas,
        numbers_each_file=True,
    ),
    Platform("GitHub Classroom", r"(?P<id>.+-.+)", _refine_classroom),
)
