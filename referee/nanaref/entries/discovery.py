"""Finding the entries in the paths that a user names."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from nanaref.entries import layout
from nanaref.entries.manifest import MANIFEST
from nanaref.entries.survey import PACKAGE_FILE, PathInfo
from nanaref.entries.survey import Shape as Shape
from nanaref.entries.unpacking import SEVERAL_BOTS, WHAT_A_BOT_IS
from nanaref.errors import BadInput
from nanaref.files import real_path
from nanaref.progress import OnNote, ignore
from nanaref.text import listing, one_line, quote_path
from nanaref_sdk.serving.loading import samples_folder
from nanaref_sdk.serving.variants import BadVariant, Variant, split_variant

SAMPLE_PREFIX = "sample/"
# Strongest first. No file name holds a slash, so a sample's name never clashes with a user's bot.
_QUICK_SAMPLES = ("counter", "builder", "collector", "greedy", "lowest", "dice")
_NAMES_ITS_FOLDER = ("bot.py", MANIFEST, PACKAGE_FILE)
_MIN_IN_A_GLOB = 3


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
    named_by: str = field(default="", compare=False)
    """The file in its folder, such as bot.py, that the user typed to name it. That file plays."""
    is_known_by_its_folder: bool = field(default=False, compare=False)
    """Whether `typed_path` leaves that file out."""
    fills_a_seat: bool = field(default=False, compare=False)
    """Whether it is a sample that plays only because the field is too small."""
    address: str = ""
    """HOST:PORT, for a bot that is running already. Only `workbench/naming.py` gives one."""

    @property
    def is_sample(self) -> bool:
        return real_path(self.path).is_relative_to(real_path(samples_folder()))

    def as_variant(self, variant: Variant) -> "BotSource":
        name = self.name.removesuffix(f":{self.variant}")
        if str(variant):
            name += f":{variant}"
        return replace(self, name=one_line(name), variant=str(variant))

    @property
    def typed_path(self) -> str:
        """What to type to name this bot again."""
        if self.address:
            return f"grpc://{self.address}"
        if self.name.startswith(SAMPLE_PREFIX):
            return self.name
        file = "" if self.is_known_by_its_folder else self.named_by
        path = (self.path / file).as_posix()  # every system reads forward slashes
        return f"{path}:{self.variant}" if self.variant else path


def sample_bots() -> list[BotSource]:
    """The quick bundled bots, strongest first."""
    return [BotSource(SAMPLE_PREFIX + n, samples_folder() / f"{n}.py") for n in _QUICK_SAMPLES]


def all_sample_bots() -> list[BotSource]:
    extras = layout.listed(samples_folder() / "extras")
    return sample_bots() + [BotSource(SAMPLE_PREFIX + path.stem, path) for path in extras]


def find_entries(
    paths: Sequence[Path], note: OnNote, results: Path | None = None
) -> list[BotSource]:
    """The entries that `paths` name or hold, in order, those with nothing to run included."""
    globs = _Globs(paths)
    entries: list[BotSource] = []
    for seen in map(PathInfo, paths):
        if not globs.gave(seen):
            entries += _entries_at(seen, note, results)
        elif not layout.is_ignored(seen.path):
            entries += _entries_among([seen], note, results)
    if all(entry.shape is Shape.NO_CODE for entry in entries):
        where = " or ".join(map(str, paths[:3]))
        refusal = f"There are no bots in {where}. {WHAT_A_BOT_IS}"
        if paths and paths[0].is_dir():
            refusal += f" Write one with: nanaref new {quote_path(paths[0] / 'first.py')}"
        raise BadInput(refusal)
    return _one_for_each_id(entries, note)


def entries_in(folder: Path, results: Path, note: OnNote = ignore) -> list[BotSource]:
    """The entries of what is known to be a folder of entries, however few it has."""
    entries = _entries_among(PathInfo(folder).inside, note, results)
    return _one_for_each_id(list(entries), note)


def find_bots(paths: Sequence[Path], note: OnNote) -> list[BotSource]:
    """Like `find_entries`, for a command that has no table in which to list everyone."""
    entries = find_entries(paths, note)
    for entry in entries:
        if entry.shape is Shape.NO_CODE:
            note(f"Skipped {one_line(str(entry.path))}: it holds no bot.")
    return [entry for entry in entries if entry.shape is not Shape.NO_CODE]


def find_one_bot(path: Path, note: OnNote) -> BotSource:
    """The bot at `path`. A folder is taken as one entry, as it would be in a folder of bots."""
    seen = PathInfo(path)
    if seen.is_folder and not seen.is_plain_bot:
        return BotSource(seen.id, path, seen.shape)
    bots = find_bots([path], note)
    if len(bots) > 1:
        raise BadInput(f"{path} holds {len(bots)} bots. Name one, such as {bots[0].typed_path}.")
    return bots[0]


def is_an_address(path: Path) -> bool:
    """Whether it was typed as grpc://..., of which a `Path` keeps one slash. A file wins."""
    return path.as_posix().lower().startswith("grpc:/") and not os.path.lexists(path)


def home_of(paths: Sequence[Path]) -> Path:
    """The folder that the first of `paths` stands for, or comes from. It names the results."""
    return _home(paths[0] if paths else Path(), _Globs(paths))


def homes_of(paths: Sequence[Path]) -> list[Path]:
    """The folders that `paths` stand for, or come from, in order. A bundled sample has none."""
    globs = _Globs(paths)
    return list(dict.fromkeys(_home(path, globs) for path in paths if _split(path)[0].exists()))


def is_one_entry(folder: Path) -> bool:
    """Whether all of the folder is one author's, so that a `contest.toml` in it is no rules."""
    return PathInfo(folder).is_one_entry


def distinct_bots(bots: Sequence[BotSource], note: OnNote = ignore) -> list[BotSource]:
    """Each bot once, in order of name. Two bots with one name are an error."""
    by_name: dict[str, BotSource] = {}
    for bot in bots:
        first = by_name.setdefault(bot.name, bot)
        if real_path(first.path) != real_path(bot.path):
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


class _Globs:
    """Tells which paths came from a pattern such as `bots/*`, which must do as `bots` does."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = set(paths) if len(paths) >= _MIN_IN_A_GLOB else set()
        self._is_all_named: dict[Path, bool] = {}

    def gave(self, seen: PathInfo) -> bool:
        """Whether all beside it is named too. A plain bot is the same either way, so it is not."""
        path, folder = seen.path, seen.path.parent
        if not self._paths or not os.path.lexists(path):
            return False
        if seen.is_plain_bot or path.name == MANIFEST:
            return False
        if folder not in self._is_all_named:
            beside = filter(layout.could_be_a_plain_bot, layout.listed(folder))
            self._is_all_named[folder] = self._paths.issuperset(beside)
        return self._is_all_named[folder] and not seen.holds_plain_bots


def _home(path: Path, globs: _Globs) -> Path:
    seen = PathInfo(_split(path)[0])
    if seen.path.is_file() or seen.is_plain_bot or globs.gave(seen):
        return Path(os.path.normpath(seen.path.absolute())).parent
    return seen.path


def _entries_at(seen: PathInfo, note: OnNote, results: Path | None) -> list[BotSource]:
    """The entries that one path stands for, when the user has named it."""
    path = seen.path
    if not path.exists():
        file, variant = _split(path)
        if str(variant):
            return [find_one_bot(file, note).as_variant(variant)]
        return _named_samples(path)
    if not seen.is_folder and path.name in _NAMES_ITS_FOLDER:
        return _entries_named_by(path, note, results)
    if seen.is_plain_bot:
        return [BotSource(seen.id, path)]
    if not seen.is_folder:
        if seen.shape is Shape.NO_CODE:
            raise BadInput(f"{path} is not a bot. {WHAT_A_BOT_IS}")
        return [BotSource(seen.id, path, Shape.FILE)]
    if seen.is_one_entry:
        if seen.is_a_project:
            note(one_line(f"{path} counts as one entry, since its only bot needs the other files."))
        return [BotSource(seen.id, path, Shape.FOLDER)]
    return list(_entries_among(seen.inside, note, results))


def _entries_named_by(file: Path, note: OnNote, results: Path | None) -> list[BotSource]:
    """The entries of the folder that a file such as bot.py stands for."""
    folder = PathInfo(file.parent)
    if not folder.is_plain_bot:
        return _entries_at(folder, note, results)
    # A tournament knows its field again by the stored paths, so those stay the folders'.
    return [
        BotSource(folder.id, folder.path, named_by=file.name, is_known_by_its_folder=bool(results))
    ]


def _split(path: Path) -> tuple[Path, Variant]:
    if is_an_address(path):
        raise BadInput(
            "A tournament takes no bot at an address, since it could neither confine the bot nor "
            "tell whether it has changed. Enter its files, or measure it with: nanaref bench"
        )
    try:
        return split_variant(path)
    except BadVariant as error:
        raise BadInput(f"There is no file or folder {path}. {error}") from None


def _named_samples(path: Path) -> list[BotSource]:
    if path == Path(SAMPLE_PREFIX):
        return sample_bots()
    named = all_sample_bots()
    for bot in named:
        if path.as_posix() == bot.name:
            return [bot]
    if path.parent == Path(SAMPLE_PREFIX):
        raise BadInput(f"There is no {path}. The samples are {', '.join(b.name for b in named)}.")
    raise BadInput(
        f"There is no file or folder {path}. Name a bot, a folder of bots, or {SAMPLE_PREFIX} "
        "for the bundled ones."
    )


def _entries_among(
    contents: Iterable[PathInfo], note: OnNote, results: Path | None
) -> Iterator[BotSource]:
    """The entries among the things in a folder of entries. Any other thing is named in a note."""
    around_results = {real_path(results), *real_path(results).parents} if results else set()
    for seen in contents:
        path = seen.path
        try:
            has_no_bot = seen.shape is Shape.NO_CODE or layout.is_left_out(path)
            if has_no_bot and real_path(path) in around_results:
                continue
            if reason := seen.why_it_is_no_entry:
                note(f"Skipped {one_line(str(path))}: {reason}.")
            else:
                yield BotSource(seen.id, path, seen.shape, is_listed=True)
        except OSError:  # its snapshot will say why
            yield BotSource(one_line(path.name), path, Shape.NO_CODE, is_listed=True)


def _one_for_each_id(entries: list[BotSource], note: OnNote) -> list[BotSource]:
    """Keep ada/, say, and not the ada.zip beside it. Two plain bots of one name both stay."""
    namesakes: dict[tuple[Path, str], list[BotSource]] = {}
    for entry in dict.fromkeys(entries):
        namesakes.setdefault((entry.path.parent, entry.name), []).append(entry)
    dropped, in_doubt = set(), {}
    for group in namesakes.values():
        first, *others = sorted(group, key=lambda entry: entry.shape)
        for other in others:
            if other.shape is Shape.PLAIN:
                continue
            dropped.add(other)
            if first.shape is Shape.FILE and other.shape is Shape.FILE:
                detail = f"The entry could be {first.path} or {other.path}. Remove one."
                in_doubt[first] = replace(first, problem=(detail, SEVERAL_BOTS))
            else:
                note(one_line(f"Skipped {other.path}: {first.path} is that entry."))
    return [in_doubt.get(entry, entry) for entry in entries if entry not in dropped]
