"""What a path is: a plain bot, an entry that must be searched, a folder of entries, or none.

A `PathInfo` works each answer out when it is first asked, and keeps it. Telling an entry's shape
reads names only as far as its first file of code, so listing a folder of entries is cheap.
"""

from collections.abc import Iterator
from enum import IntEnum
from functools import cached_property
from pathlib import Path

from nanaref.entries import kits, layout, scripts
from nanaref.entries.manifest import MANIFEST, UnusableBot
from nanaref.entries.scripts import Script
from nanaref.files import real_path

PACKAGE_FILE = "__init__.py"
GENERIC_NAMES = {"src", "source", "code", "app", "main", "bot", "__init__"}
_ORGANISERS_FILES = {"", ".txt", ".md", ".csv", ".xlsx", ".json", ".jsonl", ".toml", ".log", ".sh"}
_CODE = (".py", ".py.txt", ".ipynb", MANIFEST)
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
        return Shape.FILE if is_text and scripts.bots_among([self.path]) else Shape.NO_CODE

    @property
    def is_the_organisers(self) -> bool:
        """Whether, in a folder of entries, it is notes, data or the like, and nobody's entry."""
        if self.is_folder:
            return layout.is_aside(self.path.name)
        return self.shape is Shape.NO_CODE and self.path.suffix.lower() in _ORGANISERS_FILES

    @cached_property
    def holds_plain_bots(self) -> bool:
        """Whether it is surely a folder of bots, even among paths that look like entries."""
        if not self.is_folder or layout.is_ignored(self.path) or self._plain_bot:
            return False
        has_named_bots = any(each._plain_bot and not each._is_unnamed for each in self.inside)
        return has_named_bots and not self._is_a_project

    @property
    def is_one_entry(self) -> bool:
        """Whether a folder that the user names is one author's, and no folder of entries."""
        return self.is_plain_bot or self._lies_among_entries or self._is_a_project

    @property
    def _lies_among_entries(self) -> bool:
        above = real_path(self.path).parent
        if (above / layout.IMPORT_HISTORY).is_dir():
            return not (self.path / layout.IMPORT_HISTORY).exists()
        if not (above / layout.ROSTER).is_file() or (self.path / layout.ROSTER).exists():
            return False
        return sum(each.shape is not Shape.NO_CODE for each in self.inside) == 1

    @cached_property
    def _is_a_project(self) -> bool:
        """Whether the folder holds just one bot, which could not play without the rest of it."""
        parts = [each for each in self.inside if not layout.is_left_out(each.path)]
        if any(layout.is_archive(part.path) for part in parts):
            return False
        homes = {
            file: part
            for part in parts
            for file in part._code()
            if layout.is_in_the_main_part(file, self.path)
        }
        if len(homes) > _MAX_CODE_IN_A_PROJECT or any(file.name == MANIFEST for file in homes):
            return False
        if bots := scripts.bots_among(scripts.python_files(homes, self.path)):
            bot = _only_bot_among(bots, self.path)
            return bot is not None and self._belongs_here(bot, homes[bot.path], parts)
        in_other_languages = [homes[file] for file in homes if kits.is_a_main_file(file)]
        return len(in_other_languages) == 1 and in_other_languages[0]._is_unnamed

    def _belongs_here(self, bot: Script, home: "PathInfo", parts: list["PathInfo"]) -> bool:
        """Whether the one bot, which lies in `home`, is this folder's and no entry of its own."""
        if any(part.path.name == PACKAGE_FILE for part in parts):
            return True
        others = [part for part in parts if part is not home]
        used = bot.imports | {text.split("/")[0] for text in bot.strings} | {"requirements.txt"}
        names = [other.path.name for other in others]
        uses_others = any(name in used or name.removesuffix(".py") in used for name in names)
        if home.is_folder:
            return home._is_unnamed and (uses_others or not home._plain_bot)
        if uses_others:
            return True
        return home._is_unnamed and not all(other.is_the_organisers for other in others)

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


def _only_bot_among(bots: list[Script], root: Path) -> Script | None:
    """The bot, if all the others are files that it imports."""
    chosen = scripts.likeliest(bots, root)
    if len(chosen) != 1:
        return None
    [bot] = chosen
    is_alone = all(other is bot or other.path.stem in bot.imports for other in bots)
    return bot if is_alone else None
