"""What a path is: a plain bot, an entry that must be searched, a folder of entries, or none.

A `PathInfo` works each answer out when it is first asked, and keeps it. Telling an entry's shape
reads names only as far as its first file of code, so listing a folder of entries is cheap.
"""

from collections.abc import Iterator
from enum import IntEnum
from functools import cached_property
from pathlib import Path

from nanaref.entries import kits, layout, scripts
from nanaref.entries.choice import Kind, Reader
from nanaref.entries.manifest import MANIFEST, UnusableBot
from nanaref.files import real_path

PACKAGE_FILE = "__init__.py"
GENERIC_NAMES = {"src", "source", "code", "app", "main", "bot", "__init__"}
_ORGANISERS_FILES = {"", ".txt", ".md", ".csv", ".xlsx", ".json", ".jsonl", ".toml", ".log", ".sh"}
_CODE = (".py", ".py.txt", ".ipynb", MANIFEST)
_PROJECT_FILES = {"requirements.txt", "pyvenv.cfg", PACKAGE_FILE}
_MAX_CODE_IN_A_PROJECT = 50  # files


class Shape(IntEnum):
    """Of two things with one name, the lower is the entry."""

    PLAIN = 0
    FOLDER = 1
    FILE = 2
    NO_CODE = 3


class PathInfo:
    """One path, as it was when it was first looked at."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @cached_property
    def id(self) -> str:
        return layout.entry_id(self.path)

    @cached_property
    def is_folder(self) -> bool:
        return self.path.is_dir()

    @cached_property
    def inside(self) -> list["PathInfo"]:
        return [PathInfo(path) for path in layout.listed(self.path)]

    @cached_property
    def _plain_bot(self) -> Path | None:
        return layout.plain_bot_in(self.path)

    @property
    def is_plain_bot(self) -> bool:
        """Whether it is one itself, with no folder wrapped round it."""
        return self._plain_bot == self.path

    @cached_property
    def shape(self) -> Shape:
        if self._plain_bot:
            return Shape.PLAIN
        if any(self._code()):
            return Shape.FOLDER if self.is_folder else Shape.FILE
        is_text = self.path.suffix.lower() in ("", ".txt") and self.path.is_file()
        return Shape.FILE if is_text and scripts.read_alone(self.path).classes else Shape.NO_CODE

    @property
    def why_it_is_no_entry(self) -> str:
        """Why, in a folder of entries, it is nobody's entry. Empty if it is one."""
        name = self.path.name
        if name == PACKAGE_FILE and not scripts.read_alone(self.path).classes:
            return "it is not a bot"
        if self.shape is Shape.PLAIN:
            return ""
        if name.startswith("."):
            return "it is hidden"
        if layout.is_left_out(self.path):
            return "it is an environment, a cache or a folder of results"
        if self.shape is not Shape.NO_CODE and self.is_folder and layout.is_aside(name):
            return "a folder of that name counts as yours. If it is an entry, rename it"
        if self.is_folder:
            return "it is not a bot" if layout.is_aside(name) else ""
        is_notes = self.shape is Shape.NO_CODE and self.path.suffix.lower() in _ORGANISERS_FILES
        return "it is not a bot" if is_notes else ""

    @cached_property
    def holds_plain_bots(self) -> bool:
        """Whether it is surely a folder of bots, even among paths that look like entries."""
        if not self.is_folder or layout.is_ignored(self.path) or self._plain_bot:
            return False
        has_named_bots = any(each._plain_bot and not each._is_unnamed for each in self.inside)
        return has_named_bots and not self.is_a_project

    @property
    def is_one_entry(self) -> bool:
        """Whether a folder that the user names is one author's, and no folder of entries."""
        return self.is_plain_bot or self._lies_among_entries or self.is_a_project

    @property
    def _lies_among_entries(self) -> bool:
        above = real_path(self.path).parent
        if (above / layout.IMPORT_HISTORY).is_dir():
            return not (self.path / layout.IMPORT_HISTORY).exists()
        if not (above / layout.ROSTER).is_file() or (self.path / layout.ROSTER).exists():
            return False
        return sum(each.shape is not Shape.NO_CODE for each in self.inside) == 1

    @cached_property
    def is_a_project(self) -> bool:
        """Whether just one file of the folder holds a bot, and needs the rest of the folder."""
        parts = [each for each in self.inside if not layout.is_left_out(each.path)]
        homes = {
            file: part
            for part in parts
            for file in part._code()
            if layout.is_in_the_main_part(file, self.path)
        }
        if len(homes) > _MAX_CODE_IN_A_PROJECT or any(map(layout.is_archive, homes)):
            return False
        bots = Reader(self.path).candidates(homes, self.path)
        if len(bots) != 1 or bots[0].kind is Kind.MANIFEST:
            return False
        script, home = bots[0].script, homes[bots[0].path]
        if not script:
            return home._is_unnamed
        others = [part for part in parts if part is not home]
        used = script.imports | {text.split("/")[0] for text in script.strings} | _PROJECT_FILES
        uses_others = any(
            {each.path.name, each.path.name.removesuffix(".py")} & used for each in others
        )
        if home.is_folder:
            return home._is_unnamed and (uses_others or not home._plain_bot)
        has_own_files = not all(each.why_it_is_no_entry for each in others)
        return uses_others or home.path.name == PACKAGE_FILE or (home._is_unnamed and has_own_files)

    @property
    def _is_unnamed(self) -> bool:
        return self.id.lower() in GENERIC_NAMES

    def _code(self) -> Iterator[Path]:
        """The files that may hold a bot. A path that is past the limits stands for itself."""
        try:
            for file in layout.each_file_of(self.path):
                is_named_as_code = file.name.lower().endswith(_CODE) or layout.is_archive(file)
                if is_named_as_code or kits.is_a_main_file(file):
                    yield file
        except (UnusableBot, OSError):
            yield self.path
