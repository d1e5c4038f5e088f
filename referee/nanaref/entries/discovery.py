"""Finding the bots in the paths that a user names."""

import os
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import nanaref
from nanaref.entries.manifest import MANIFEST
from nanaref.errors import BadInput
from nanaref.files import real
from nanaref.progress import OnNote
from nanaref.text import one_line

SAMPLE_PREFIX = "sample/"
SKIP_MARK = ".nanaref-skip"
# Strongest first. No file name holds a slash, so a sample's name never clashes with a user's bot.
_QUICK_SAMPLES = ("counter", "builder", "collector", "greedy", "lowest", "dice")
_CLUTTER = frozenset(
    {
        *("__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".hypothesis", ".cache"),
        *(".ipynb_checkpoints", ".tox", ".nox", ".venv", ".idea", ".vscode"),
        *(".git", ".gitignore", ".gitattributes", ".gitkeep", ".hg", ".svn"),
        *(".DS_Store", "__MACOSX", "Thumbs.db", "desktop.ini"),
    }
)
LONE_FILE_ADVICE = (
    "A one-file bot sees no other file. Give it a folder of its own, and name it bot.py there."
)
_WHAT_A_BOT_IS = "A bot is a NAME.py file, a folder with bot.py, or a folder with bot.toml."


@dataclass(frozen=True)
class BotSource:
    """A bot as it lies on the user's disk: a .py file or a folder."""

    name: str
    path: Path

    @property
    def typed_path(self) -> str:
        """What to type to name this bot again."""
        return self.name if self.name.startswith(SAMPLE_PREFIX) else str(self.path)


def samples_folder() -> Path:
    package = Path(nanaref.__file__).parent
    installed = package / "sample_bots"
    return installed if installed.is_dir() else package.parent.parent / "sample_bots"


def sample_bots() -> list[BotSource]:
    """The quick bundled bots, strongest first."""
    return [BotSource(SAMPLE_PREFIX + n, samples_folder() / f"{n}.py") for n in _QUICK_SAMPLES]


def is_clutter(name: str) -> bool:
    """Whether a file or folder is one that tools leave behind."""
    return name in _CLUTTER or name.startswith("._") or name.endswith(":Zone.Identifier")


def find_bots(paths: Sequence[Path], note: OnNote, ignore: Path | None = None) -> list[BotSource]:
    """The bots that `paths` name or hold, in order. Whatever is skipped is told to `note`."""
    bots = []
    for path in paths:
        if not _is_globbed(path, paths) or _holds_bots(path, ignore):
            bots += _bots_at(path, note, ignore)
        elif not _is_ignored(path):
            bots += _bots_among([path], note, ignore)
    if not bots:
        raise BadInput(f"None of these is a bot. {_WHAT_A_BOT_IS}")
    return bots


def home_name(paths: Sequence[Path]) -> str:
    """The name of the folder that the first of `paths` stands for, or comes from."""
    home = paths[0] if paths else Path()
    if is_bot(home) or (_is_globbed(home, paths) and not _holds_bots(home, None)):
        home = Path(os.path.normpath(home.absolute())).parent
    return real(home).name or "bots"


def find_one_bot(path: Path, note: OnNote) -> BotSource:
    bots = find_bots([path], note)
    if len(bots) > 1:
        raise BadInput(f"{path} holds {len(bots)} bots. Name one, such as {bots[0].typed_path}.")
    return bots[0]


def distinct_bots(bots: Sequence[BotSource]) -> list[BotSource]:
    """Each bot once, in order of name. Two bots with one name are an error."""
    by_name: dict[str, BotSource] = {}
    for bot in bots:
        first = by_name.setdefault(bot.name, bot)
        if real(first.path) != real(bot.path):
            raise BadInput(
                f"Two bots are named {bot.name}: {first.path} and {bot.path}. A bot is named "
                "after its file or folder, so rename one of them."
            )
    return [by_name[name] for name in sorted(by_name)]


def _is_globbed(path: Path, paths: Sequence[Path]) -> bool:
    """Whether it is no bot, and all beside it is named too. `bots/*` must do as `bots` does."""
    if len(paths) < 3 or is_bot(path) or not path.exists() or path.name == MANIFEST:
        return False
    return set(filter(_could_be_a_bot, _entries(path.parent))) <= set(paths)


def _holds_bots(path: Path, ignore: Path | None) -> bool:
    """Whether it is a folder of bots, and not one submission that was unpacked too deep."""
    if not path.is_dir() or _is_ignored(path) or _unwrapped(path):
        return False
    return any(_bots_among(_entries(path), lambda _: None, ignore))


def _bots_at(path: Path, note: OnNote, ignore: Path | None) -> list[BotSource]:
    if not path.exists():
        return _named_samples(path)
    if path.is_file() and path.name in ("bot.py", MANIFEST):
        path = path.parent
    if is_bot(path):
        if path.is_dir() and (others := _other_bots_beside(path)):
            note(f"{path} counts as one bot, since it holds bot.py; {others[0]} is a part of it.")
        return [BotSource(_name(path), path)]
    if not path.is_dir():
        raise BadInput(f"{path} is not a bot. {_WHAT_A_BOT_IS}")
    bots = list(_bots_among(_entries(path), note, ignore))
    if not bots:
        raise BadInput(
            f"There are no bots in {path}. {_WHAT_A_BOT_IS} "
            f"Write one with: nanaref new {path / 'first.py'}"
        )
    return bots


def _named_samples(path: Path) -> list[BotSource]:
    if path == Path(SAMPLE_PREFIX):
        return sample_bots()
    extras = samples_folder() / "extras"
    named = sample_bots() + [BotSource(SAMPLE_PREFIX + p.stem, p) for p in _entries(extras)]
    for bot in named:
        if str(path) == bot.name:
            return [bot]
    if path.parent == Path(SAMPLE_PREFIX):
        raise BadInput(f"There is no {path}. The samples are {', '.join(b.name for b in named)}.")
    raise BadInput(
        f"There is no file or folder {path}. Name a bot, a folder of bots, or {SAMPLE_PREFIX} "
        "for the bundled ones."
    )


def _bots_among(entries: Sequence[Path], note: OnNote, ignore: Path | None) -> Iterator[BotSource]:
    for entry in entries:
        try:
            found = _unwrapped(entry)
            if found:
                yield BotSource(_name(entry), found)
            elif not (ignore and real(ignore).is_relative_to(real(entry))):
                note(f"Skipped {one_line(str(entry))}: {_why_not_a_bot(entry)}")
        except OSError as error:
            note(f"Skipped {one_line(str(entry))}: {error.strerror}.")


def _entries(folder: Path) -> list[Path]:
    return sorted(entry for entry in folder.iterdir() if not _is_ignored(entry))


def _is_ignored(path: Path) -> bool:
    is_readme = path.name.lower().split(".")[0] == "readme" and path.suffix != ".py"
    is_marked = path.name == SKIP_MARK or os.path.lexists(path / SKIP_MARK)
    return is_clutter(path.name) or (is_readme and path.is_file()) or is_marked


def is_bot(path: Path) -> bool:
    if path.is_dir():
        return (path / "bot.py").is_file() or (path / MANIFEST).is_file()
    return path.suffix.lower() == ".py" and path.is_file()


def _other_bots_beside(folder: Path) -> list[Path]:
    """A folder of bots, one of them called bot.py, is easily mistaken for a single bot."""
    files = [path for path in folder.glob("*.py") if path.is_file()]
    bots = [path for path in files if path.stat().st_size < 1e6 and b"(Bot)" in path.read_bytes()]
    return sorted(set(bots) - {folder / "bot.py"}) if folder / "bot.py" in bots else []


def _unwrapped(entry: Path) -> Path | None:
    """The bot at `entry`, even if an archive was unpacked into a folder of its own."""
    while not is_bot(entry):
        if not entry.is_dir():
            return None
        inside = [path for path in _entries(entry) if _could_be_a_bot(path)]
        if len(inside) != 1 or inside[0].is_symlink() or not inside[0].is_dir():
            return None
        entry = inside[0]
    return entry


def _could_be_a_bot(path: Path) -> bool:
    return path.suffix == ".py" or (path.is_dir() and not path.name.startswith("."))


def advice_on_siblings(bot: BotSource, failure: str) -> str:
    """For a one-file bot whose `failure` quotes a file or module that lies beside it."""
    if bot.path.is_file():
        for sibling in _entries(bot.path.parent):
            quoted = (f"'{sibling.name.removesuffix('.py')}'", f"/{sibling.name}'")
            if sibling != bot.path and any(name in failure for name in quoted):
                return f"\n{LONE_FILE_ADVICE}"
    return ""


def _why_not_a_bot(entry: Path) -> str:
    if entry.is_dir():
        inside = [path for path in _entries(entry) if is_bot(path)]
        if len(inside) == 1 and inside[0].is_file():
            return f"it has no bot.py or bot.toml. If {inside[0].name} is the bot, name it bot.py."
        if len(inside) == 1:
            return (
                f"it has no bot.py or bot.toml. If {inside[0].name} is the bot, move its files up."
            )
        if inside:
            return "it has no bot.py or bot.toml. To play the bots in it, name it too."
        return "it has no bot.py or bot.toml."
    if not entry.exists():
        return "it is a link to nothing."
    if entry.suffix.lower() in (".zip", ".tar", ".gz", ".tgz", ".7z", ".rar"):
        return "it is an archive. Unpack it first."
    return "it is not a .py file or a folder."


def _name(path: Path) -> str:
    named = real(path) if path.name in ("", "..") else path
    return one_line(unicodedata.normalize("NFC", named.name if named.is_dir() else named.stem))
