"""Finding the entries in the paths that a user names."""

import contextlib
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from pathlib import Path

from nanaref.entries import layout, scripts
from nanaref.entries.layout import entry_id, is_plain_bot, listed, plain_bot_in
from nanaref.entries.manifest import MANIFEST, UnusableBot
from nanaref.entries.unpacking import WHAT_A_BOT_IS
from nanaref.errors import BadInput
from nanaref.files import real
from nanaref.progress import OnNote, ignore
from nanaref.text import listing, one_line
from nanaref_sdk.serving.loading import samples_folder
from nanaref_sdk.serving.variants import BadVariant, Variant, split_variant

SAMPLE_PREFIX = "sample/"
# Strongest first. No file name holds a slash, so a sample's name never clashes with a user's bot.
_QUICK_SAMPLES = ("counter", "builder", "collector", "greedy", "lowest", "dice")
_NAMES_OF_NOBODY = {"src", "source", "code", "app", "main", "bot"}
_ORGANISERS_FILES = {"", ".txt", ".md", ".csv", ".xlsx", ".json", ".jsonl", ".toml", ".log", ".sh"}
_CODE = (".py", ".py.txt", ".ipynb", MANIFEST)


class Shape(IntEnum):
    """Of two things with one name, the lower is the entry."""

    PLAIN = 0
    FOLDER = 1
    FILE = 2
    NO_CODE = 3


@dataclass(frozen=True)
class BotSource:
    """An entry as it lies on the user's disk. Its name is its id."""

    name: str
    path: Path
    shape: Shape = Shape.PLAIN
    problem: tuple[str, str] | None = None
    """The arguments of an `UnusableBot`, if that is known already."""
    variant: str = ""
    """Such as "Careful,depth=3". Its name ends with it too."""
    is_listed: bool = field(default=False, compare=False)
    """Whether it was found in a folder of entries, and not named by the user."""

    @property
    def is_sample(self) -> bool:
        return real(self.path).is_relative_to(real(samples_folder()))

    def as_variant(self, variant: Variant) -> "BotSource":
        name = self.name.removesuffix(f":{self.variant}") + f":{variant}" * any(variant)
        return replace(self, name=one_line(name), variant=str(variant))

    @property
    def typed_path(self) -> str:
        """What to type to name this bot again."""
        if self.name.startswith(SAMPLE_PREFIX):
            return self.name
        return f"{self.path}:{self.variant}" if self.variant else str(self.path)


def sample_bots() -> list[BotSource]:
    """The quick bundled bots, strongest first."""
    return [BotSource(SAMPLE_PREFIX + n, samples_folder() / f"{n}.py") for n in _QUICK_SAMPLES]


def find_entries(
    paths: Sequence[Path], note: OnNote, results: Path | None = None
) -> list[BotSource]:
    """The entries that `paths` name or hold, in order, those with nothing to run included."""
    globbed = [path for path in paths if _is_globbed(path, paths) and not _holds_bots(path)]
    entries = [
        entry
        for path in paths
        for entry in (
            _entries_among([path], note, results)
            if path in globbed
            else _entries_at(path, note, results)
        )
    ]
    if all(entry.shape is Shape.NO_CODE for entry in entries):
        where = " or ".join(map(str, paths[:3]))
        first = f" Write one with: nanaref new {paths[0] / 'first.py'}" if paths else ""
        is_a_folder = bool(paths) and paths[0].is_dir()
        raise BadInput(f"There are no bots in {where}. {WHAT_A_BOT_IS}{first * is_a_folder}")
    return _one_for_each_id(entries, note)


def entries_in(folder: Path, results: Path) -> list[BotSource]:
    """For what is known to be a folder of entries, however few it has."""
    return _one_for_each_id(list(_entries_among(listed(folder), ignore, results)), ignore)


def find_bots(paths: Sequence[Path], note: OnNote) -> list[BotSource]:
    """Like `find_entries`, for a command that has no table in which to list everyone."""
    entries = find_entries(paths, note)
    for entry in entries:
        if entry.shape is Shape.NO_CODE:
            note(f"Skipped {one_line(str(entry.path))}: it holds no bot.")
    return [entry for entry in entries if entry.shape is not Shape.NO_CODE]


def find_one_bot(path: Path, note: OnNote) -> BotSource:
    """A folder is taken as one entry, as it would be in a folder of bots."""
    if path.is_dir() and not is_plain_bot(path):
        return BotSource(entry_id(path), path, _shape(path))
    bots = find_bots([path], note)
    if len(bots) > 1:
        raise BadInput(f"{path} holds {len(bots)} bots. Name one, such as {bots[0].typed_path}.")
    return bots[0]


def home_of(paths: Sequence[Path]) -> Path:
    """The folder that the first of `paths` stands for, or comes from."""
    home = _split(paths[0])[0] if paths else Path()
    is_globbed = _is_globbed(home, paths) and not _holds_bots(home)
    is_an_entry = is_plain_bot(home) or home.is_file() or is_globbed
    return Path(os.path.normpath(home.absolute())).parent if is_an_entry else home


def distinct_bots(bots: Sequence[BotSource], note: OnNote = ignore) -> list[BotSource]:
    """Each bot once, in order of name. Two bots with one name are an error."""
    by_name: dict[str, BotSource] = {}
    for bot in bots:
        first = by_name.setdefault(bot.name, bot)
        if real(first.path) != real(bot.path):
            raise BadInput(
                f"Two bots are named {bot.name}: {first.path} and {bot.path}. A bot is named "
                "after its file or folder, so rename one of them."
            )
    if repeated := [name for name, times in Counter(b.name for b in bots).items() if times > 1]:
        note(
            f"Named more than once, but entered once: {listing(repeated)}. To play against several "
            "copies of a bot, use: nanaref bench"
        )
    return [by_name[name] for name in sorted(by_name)]


def _is_globbed(path: Path, paths: Sequence[Path]) -> bool:
    """Whether it is no plain bot, and all beside it is named too. `bots/*` must do as `bots`."""
    if len(paths) < 3 or is_plain_bot(path) or not os.path.lexists(path) or path.name == MANIFEST:
        return False
    return set(filter(layout.could_be_a_plain_bot, listed(path.parent))) <= set(paths)


def _holds_bots(path: Path) -> bool:
    """Whether it is a folder of bots, and not one entry."""
    if not path.is_dir() or layout.is_ignored(path) or plain_bot_in(path) or _is_a_project(path):
        return False
    names = {entry_id(inside).lower() for inside in listed(path) if plain_bot_in(inside)}
    return bool(names - _NAMES_OF_NOBODY)


def _entries_at(path: Path, note: OnNote, results: Path | None) -> list[BotSource]:
    if not path.exists():
        file, variant = _split(path)
        if not any(variant):
            return _named_samples(path)
        return [find_one_bot(file, note).as_variant(variant)]
    if path.is_file() and path.name in ("bot.py", MANIFEST):
        path = path.parent
    if is_plain_bot(path):
        if path.is_dir() and (others := _other_bots_beside(path)):
            note(
                f"{path} counts as one bot, since it holds bot.py, so {listing(others)} will not "
                "play. To play each of them, give bot.py another name."
            )
        return [BotSource(entry_id(path), path)]
    if not path.is_dir():
        if _shape(path) is Shape.NO_CODE:
            raise BadInput(f"{path} is not a bot. {WHAT_A_BOT_IS}")
        return [BotSource(entry_id(path), path, Shape.FILE)]
    if _is_a_project(path):
        return [BotSource(entry_id(path), path, Shape.FOLDER)]
    return list(_entries_among(listed(path), note, results))


def _split(path: Path) -> tuple[Path, Variant]:
    try:
        return split_variant(path)
    except BadVariant as error:
        raise BadInput(f"There is no file or folder {path}. {error}") from None


def _is_a_project(folder: Path) -> bool:
    """Whether it holds just one bot, which could not play without the rest of the folder."""
    inside = [path for path in listed(folder) if not layout.is_left_out(path)]
    if any(map(layout.is_archive, inside)):
        return False
    files = [file for path in inside for file in _code_in(path)]
    main = [file for file in files if scripts.is_in_the_main_part(file, folder)]
    if len(main) > 50 or any(file.name == MANIFEST for file in main):
        return False
    bots = scripts.bots_among(scripts.python_files(main, folder))
    if len(chosen := scripts.likeliest(bots, folder)) != 1:
        return False
    [bot] = chosen
    [home] = (path for path in inside if bot.path.is_relative_to(path))
    others = [path for path in inside if path != home]
    used = bot.imports | {text.split("/")[0] for text in bot.strings} | {"requirements.txt"}
    is_needed = any({path.name, path.name.removesuffix(".py")} & used for path in others)
    is_unnamed = entry_id(home).lower() in _NAMES_OF_NOBODY
    if any(other is not bot and other.path.stem not in bot.imports for other in bots):
        return False
    if home.is_dir():
        return is_unnamed and (is_needed or not plain_bot_in(home))
    return is_needed or (is_unnamed and not all(_is_the_organisers(p, _shape(p)) for p in others))


def _named_samples(path: Path) -> list[BotSource]:
    if path == Path(SAMPLE_PREFIX):
        return sample_bots()
    extras = samples_folder() / "extras"
    named = sample_bots() + [BotSource(SAMPLE_PREFIX + p.stem, p) for p in listed(extras)]
    for bot in named:
        if str(path) == bot.name:
            return [bot]
    if path.parent == Path(SAMPLE_PREFIX):
        raise BadInput(f"There is no {path}. The samples are {', '.join(b.name for b in named)}.")
    raise BadInput(
        f"There is no file or folder {path}. Name a bot, a folder of bots, or {SAMPLE_PREFIX} "
        "for the bundled ones."
    )


def _entries_among(
    paths: Sequence[Path], note: OnNote, results: Path | None
) -> Iterator[BotSource]:
    for path in paths:
        try:
            if layout.is_ignored(path):
                continue
            shape = _shape(path)
            holds_results = results and real(results).is_relative_to(real(path))
            if shape is Shape.PLAIN:
                yield BotSource(entry_id(path), path, is_listed=True)
            elif holds_results or layout.is_left_out(path) or path.name.startswith("."):
                continue
            elif _is_the_organisers(path, shape):
                note(f"Skipped {one_line(str(path))}: it is not a bot.")
            else:
                yield BotSource(entry_id(path), path, shape, is_listed=True)
        except OSError:  # its snapshot will say why
            yield BotSource(one_line(path.name), path, Shape.NO_CODE)


def _is_the_organisers(path: Path, shape: Shape) -> bool:
    if path.is_dir():
        return layout.is_aside(path.name)
    return shape is Shape.NO_CODE and path.suffix.lower() in _ORGANISERS_FILES


def _shape(path: Path) -> Shape:
    if plain_bot_in(path):
        return Shape.PLAIN
    if _code_in(path):
        return Shape.FOLDER if path.is_dir() else Shape.FILE
    is_text = path.suffix.lower() in ("", ".txt") and path.is_file()
    return Shape.FILE if is_text and scripts.bots_among([path]) else Shape.NO_CODE


def _code_in(path: Path) -> list[Path]:
    """The files that may hold a bot. One past the limits stands for itself."""
    with contextlib.suppress(UnusableBot, OSError):
        files = layout.files_of(path)
        return [f for f in files if f.name.lower().endswith(_CODE) or layout.is_archive(f)]
    return [path]


def _one_for_each_id(entries: list[BotSource], note: OnNote) -> list[BotSource]:
    """Such as ada/ and not the ada.zip beside it. Two plain bots of one name both stay."""
    rivals: dict[tuple[Path, str], list[BotSource]] = {}
    for entry in dict.fromkeys(entries):
        rivals.setdefault((entry.path.parent, entry.name), []).append(entry)
    instead: dict[BotSource, BotSource | None] = {}
    for first, *others in (sorted(each, key=lambda e: e.shape) for each in rivals.values()):
        for other in (other for other in others if other.shape is not Shape.PLAIN):
            instead[other] = None
            if other.shape is first.shape is Shape.FILE:
                detail = f"The entry could be {first.path} or {other.path}. Remove one."
                instead[first] = replace(first, problem=(detail, "it holds more than one bot"))
            else:
                note(one_line(f"Skipped {other.path}: {first.path} is that entry."))
    return [kept for entry in entries if (kept := instead.get(entry, entry))]


def _other_bots_beside(folder: Path) -> list[str]:
    """A folder of bots, one of them called bot.py, is easily mistaken for a single bot."""
    bots = scripts.bots_among(path for path in folder.glob("*.py") if path.is_file())
    main = next((bot for bot in bots if bot.path.name == "bot.py"), None)
    others = [bot.path for bot in bots if main and bot.path.stem not in {"bot", *main.imports}]
    return sorted(one_line(f.name) for f in others if scripts.is_in_the_main_part(f, folder))
