"""Showing a contest's entries by their public names, and finding an entry by its name."""

import difflib
import hashlib
import itertools
import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from nanaref.entries import layout
from nanaref.entries.discovery import (
    SAMPLE_PREFIX,
    BotSource,
    entries_in,
    is_an_address,
    is_one_entry,
)
from nanaref.entries.roster import FILE_SUFFIX, find_roster, read_roster, with_public_names
from nanaref.errors import BadInput
from nanaref.files import real_path
from nanaref.text import listing, normalize_spaces, quote_path
from nanaref_sdk.serving.variants import BadVariant, split_variant

_MIN_DISTINCTIVE_LENGTH = 4  # a shorter id, such as 7 or a, is also an ordinary number or word
_PLACEHOLDER_PATH = "ITS_FILE"


@dataclass(frozen=True)
class _Contest:
    """A folder of entries whose ids are private."""

    folder: Path
    entries: Sequence[BotSource]
    names: dict[str, str]
    """The public names, by id. Some entries have none."""

    @cached_property
    def shown_names(self) -> dict[str, str]:
        """`names`, and a number for each other entry. The numbers do not follow the ids' order."""
        unnamed = {entry.name for entry in self.entries} - self.names.keys()
        shuffled = sorted(unnamed, key=lambda id_: hashlib.sha256(id_.encode()).digest())
        numbered = (f"entry {number}" for number in itertools.count(1))
        unused = (name for name in numbered if name not in self.names.values())
        return dict(zip(shuffled, unused, strict=False)) | self.names

    def id_of(self, bot: BotSource) -> str | None:
        """The id of the entry that the bot is, or is a file of."""
        if bot.address or bot.name.startswith(SAMPLE_PREFIX):
            id_ = bot.name.removesuffix(_variant_suffix(bot))
            return id_ if id_ in self.names else None
        path = Path(os.path.normpath(bot.path.absolute()))
        folder = real_path(self.folder)
        if real_path(path.parent.parent) == folder and is_one_entry(path.parent):
            path = path.parent
        id_ = layout.entry_id(path)
        return id_ if real_path(path.parent) == folder and id_ in self.shown_names else None

    def paths_named(self, name: str) -> list[Path]:
        """The entries with this name or, if there are none, with another spelling of it."""
        ids = [id_ for id_, each in self.names.items() if each == name]
        ids = ids or [id_ for id_, each in self.names.items() if _folded(each) == _folded(name)]
        paths = [Path(id_) for id_ in ids if id_.startswith(SAMPLE_PREFIX)]
        paths += [entry.path for entry in self.entries if entry.name in ids]
        if ids and not paths:
            raise BadInput(
                f"{name} is on the roster, but has no file or folder in {self.folder}. "
                "Name another entry."
            )
        return paths


def _contest_at(folder: Path) -> _Contest | None:
    """The contest in this folder, or in the one above if this is an entry. It must have names."""
    file = find_roster([folder])
    if file and real_path(file.parent) != real_path(folder):
        folder = file.parent
    if not (file or (folder / layout.IMPORT_HISTORY).is_dir()):
        return None
    entries = entries_in(folder, folder / layout.ROSTER)
    roster = read_roster(file).with_ids({entry.name for entry in entries}) if file else None
    roster = with_public_names(roster, entries)
    if not roster or "name" not in roster.columns:
        return None
    return _Contest(folder, entries, {row["id"]: row["name"] for row in roster.rows if row["name"]})


def _folded(name: str) -> str:
    """A name without the differences that are hard to see or to type."""
    plain = unicodedata.normalize("NFKC", normalize_spaces(name)).replace("\u2019", "'")
    return " ".join(plain.casefold().split())


def _file_of(path: Path) -> Path | None:
    """The file or folder that a path names, less any variant, if there is one."""
    try:
        file, _ = split_variant(path)
    except BadVariant:
        return None
    return file if os.path.lexists(file) else None


def _nearest_folder(path: Path) -> Path:
    """The FOLDER of FOLDER/NAME. A name may hold slashes."""
    return next(filter(os.path.isdir, path.parents), path.parent)


def _names_and_variants(text: str) -> Iterator[tuple[str, str]]:
    """Each way to read NAME:VARIANT, the longest name first. A name may hold colons."""
    colons = [at for at, character in enumerate(text) if character == ":"]
    for end in (len(text), *reversed(colons)):
        yield text[:end], text[end:]


def resolve_public_name(path: Path) -> Path:
    """The entry's own path, if `path` is FOLDER/NAME. A file or a sample wins over a name."""
    if _file_of(path) or is_an_address(path) or path.is_relative_to(SAMPLE_PREFIX):
        return path
    folder = _nearest_folder(path)
    contest = _contest_at(folder)
    if not contest:
        return path
    typed = path.relative_to(folder).as_posix()
    for name, variant in _names_and_variants(typed):
        found = contest.paths_named(name)
        if len(found) > 1:
            alike = [each for each in contest.names.values() if _folded(each) == _folded(name)]
            raise BadInput(
                f"{path} could be any of {len(found)} entries, named {listing(alike)}. "
                "Spell the name exactly, or name the entry's file."
            )
        if found:
            return Path(f"{found[0]}{variant}")
    names = sorted(contest.names.values())
    near = difflib.get_close_matches(typed, names, n=1)
    guess = f" Did you mean {quote_path(folder / near[0])}?" if near else ""
    known = f" The names are {listing(names, 10)}." if names and not near else ""
    raise BadInput(
        f"There is no file or folder {path}, and no entry has that public name.{guess}{known} "
        "An entry with no public name goes by its file."
    )


class PublicNames:
    """What to show in place of the ids of the contests that some paths name or lie in."""

    def __init__(self, paths: Sequence[Path]) -> None:
        folders = []
        for path in paths:
            if file := _file_of(path):
                folders.append(file if file.is_dir() and not is_one_entry(file) else file.parent)
            elif not (is_an_address(path) or path.is_relative_to(SAMPLE_PREFIX)):
                folders.append(_nearest_folder(path))
        self._contests = list(filter(None, map(_contest_at, dict.fromkeys(folders))))

    def name_of(self, bot: BotSource) -> str:
        if not (found := self._entry_of(bot)):
            return bot.name
        contest, id_ = found
        return contest.shown_names[id_] + _variant_suffix(bot)

    def path_of(self, bot: BotSource) -> str:
        """What to type to name the bot again, or a placeholder if only its id would do."""
        if not (found := self._entry_of(bot)):
            return bot.typed_path
        contest, id_ = found
        name = contest.names.get(id_)
        if name == id_:
            return bot.typed_path
        if not name or _file_of(contest.folder / name):  # a file would win over the name
            return _PLACEHOLDER_PATH
        return (contest.folder / name).as_posix() + _variant_suffix(bot)

    def redact(self, text: str) -> str:
        """Replace the ids in a message, a traceback or a bot's output with public names."""
        shown: dict[str, str] = {}
        for contest in self._contests:
            shown |= contest.shown_names
        if not shown:
            return text
        # A name stands for itself, so that an id inside it is left alone.
        shown = {name: name for name in shown.values()} | shown
        words = "|".join(map(re.escape, sorted(shown, key=len, reverse=True)))
        pattern = rf"(?<![^\W_])(?<!{SAMPLE_PREFIX})({words})({FILE_SUFFIX})?(?![^\W_])"

        def replacement(found: re.Match[str]) -> str:
            is_in_a_path = found[2] or text.endswith(("/", "\\"), 0, found.start())
            is_an_id = is_in_a_path or len(found[1]) >= _MIN_DISTINCTIVE_LENGTH
            return shown[found[1]] if is_an_id and shown[found[1]] != found[1] else found[0]

        return re.sub(pattern, replacement, text)

    def _entry_of(self, bot: BotSource) -> tuple[_Contest, str] | None:
        for contest in self._contests:
            if id_ := contest.id_of(bot):
                return contest, id_
        return None


def _variant_suffix(bot: BotSource) -> str:
    return f":{bot.variant}" if bot.variant else ""
