"""The one rule for finding the bot in an entry: unpack, descend, and look for the Bot class."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from nanaref.entries import layout, scripts
from nanaref.entries.archives import Room, unpack
from nanaref.entries.layout import files_of, is_archive, listed
from nanaref.entries.manifest import MANIFEST, UnusableBot
from nanaref.entries.notebooks import read_notebook
from nanaref.entries.requirements import find_requirements
from nanaref.entries.scripts import Script
from nanaref.text import listing

DEEPEST_ARCHIVE = 3
WHAT_A_BOT_IS = (
    "A bot is a Python file or a notebook with a class that extends nanaref_sdk.Bot, or a folder "
    "or a zip that holds one, or that holds a bot.toml."
)
NOTHING_TO_RUN = "it has nothing to run"
_OTHER_CODE = {".js", ".ts", ".java", ".cpp", ".cc", ".c", ".rs", ".go", ".cs", ".kt", ".rb"}


@dataclass
class Found:
    root: Path
    """The file or folder that is the bot."""
    script: Script | None
    """None if it has a bot.toml."""
    requirements: list[str] = field(default_factory=list)
    origins: dict[Path, Path] = field(default_factory=dict)
    """Each file that was made from another, such as a notebook, with that other."""


def find_bot(entry: Path, staging: Path) -> Found:
    """It may fill `staging`, which must be empty. Raises `UnusableBot` and `OSError`."""
    if plain := layout.plain_bot_in(entry):
        if plain.is_file():
            return Found(plain, _script(plain))
        return _in_folder(plain, entry)
    if not entry.exists():
        raise UnusableBot(f"{entry} is a link to nothing.", NOTHING_TO_RUN)
    top = staging / layout.entry_id(entry)
    try:
        return _Unpacked(entry, top).find()
    except UnusableBot as error:
        shown = str(error).replace(str(top / entry.name), str(entry)).replace(str(top), str(entry))
        raise UnusableBot(shown, error.summary) from None


def _script(path: Path) -> Script:
    return next(iter(scripts.bots_among([path])), None) or scripts.read_script(path)


def _in_folder(folder: Path, top: Path) -> Found:
    script = None if (folder / MANIFEST).is_file() else _script(folder / "bot.py")
    return Found(folder, script, find_requirements(folder, top))


class _Unpacked:
    """A copy of an entry, in which archives can be opened and notebooks converted."""

    def __init__(self, entry: Path, top: Path) -> None:
        self._top, self._room = top, Room()
        self._origins: dict[Path, Path] = {}
        self._installs: list[str] = []
        self._unreadable: UnusableBot | None = None
        if is_archive(entry):
            unpack(entry, top, self._room)
        else:
            copy_entry(entry, top)
        self._depth = int(is_archive(entry))

    def find(self) -> Found:
        while True:
            root = self._top
            while len(inside := listed(root)) == 1 and _is_a_real_folder(inside[0]):
                root = inside[0]
            files = files_of(root)
            if found := self._bot_in(root, files):
                return found
            archives = [file for file in files if is_archive(file) and not file.is_symlink()]
            if not archives:
                raise self._unreadable or _nothing_in(self._top, files)
            if (depth := self._depth + 1) > DEEPEST_ARCHIVE:
                raise UnusableBot(
                    f"{archives[0]} is an archive over {DEEPEST_ARCHIVE} deep. Zip the bot once."
                )
            self._depth = depth
            for archive in archives:
                unpack(archive, archive.with_name(f"{archive.name}.files"), self._room)
                archive.unlink()
                folder = archive.with_name(layout.without_suffix(archive.name))
                unpacked = archive.with_name(f"{archive.name}.files")
                unpacked.rename(archive if folder.exists() else folder)

    def _bot_in(self, root: Path, files: list[Path]) -> Found | None:
        if layout.is_plain_bot(root):
            return _in_folder(root, self._top)
        manifests = [f for f in files if f.name.lower().removesuffix(".txt") == MANIFEST]
        manifests = [f for f in manifests if scripts.is_in_the_main_part(f, root)]
        if manifests:
            self._refuse_several(manifests, root, "Remove all but one.")
            return _in_folder(manifests[0].rename(manifests[0].with_name(MANIFEST)).parent, root)

        python = scripts.python_files([*files, *self._from_text(files)], root)
        notebooks = self._from_notebooks(files, root)
        python = [*{*python, *scripts.python_files(self._origins, root)} - set(notebooks)]
        own = scripts.bots_among(python)
        # A notebook beside a bot's file is most likely where its author tried it out.
        if not any(scripts.is_in_the_main_part(script.path, root) for script in own):
            own = scripts.bots_among(python + notebooks)
        chosen = scripts.likeliest(own, root)
        chosen = chosen or [_script(file) for file in python if file.name.lower() == "bot.py"]
        if not chosen:
            return None
        advice = "Name the one that is the bot bot.py, and put it at the top of the entry."
        self._refuse_several([script.path for script in chosen], root, advice)
        requirements = find_requirements(chosen[0].path.parent, self._top)
        is_from_a_notebook = self._origins.get(chosen[0].path, root).suffix.lower() == ".ipynb"
        installs = self._installs if is_from_a_notebook else []
        return Found(root, chosen[0], requirements + installs, self._origins)

    def _from_text(self, files: list[Path]) -> list[Path]:
        """Notepad adds .txt to a name, and some platforms take nothing else."""
        texts = [f for f in files if f.name.lower().endswith(".py.txt") or files == [f]]
        texts = [file for file in texts if file.suffix.lower() in (".txt", "") and file.is_file()]
        names = [file.with_name(f"{layout.without_suffix(file.name)}.py") for file in texts]
        return [
            name
            for file, name in zip(texts, names, strict=True)
            if self._make(name, file.read_bytes(), file)
        ]

    def _from_notebooks(self, files: list[Path], root: Path) -> list[Path]:
        converted = []
        for file in (file for file in files if file.suffix.lower() == ".ipynb"):
            try:
                notebook = read_notebook(file)
            except UnusableBot as error:
                self._unreadable = error
                continue
            self._installs += notebook.requirements
            for name, text in notebook.written.items():
                self._make(file.parent / name, text.encode(), file)
            if self._make(script := file.with_suffix(".py"), notebook.script.encode(), file):
                converted.append(script)
        return converted

    def _make(self, path: Path, content: bytes, origin: Path) -> bool:
        if path.exists() or path.is_symlink():
            return False
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        self._origins[path] = origin
        return True

    def _refuse_several(self, files: Sequence[Path], root: Path, advice: str) -> None:
        if len(files) > 1:
            names = sorted(str(self._origins.get(f, f).relative_to(root)) for f in files)
            if len(files) > 3:
                advice += " If this is a whole class's download, use: nanaref import"
            raise UnusableBot(
                f"In {self._top}, the bot could be any of {listing(names)}. {advice}",
                "it holds more than one bot",
            )


def copy_entry(entry: Path, folder: Path) -> None:
    """Copy a file into `folder`, or a folder's files. Raises `UnusableBot` past a limit."""
    folder.mkdir(parents=True, exist_ok=True)
    for file in files_of(entry):
        target = folder / (file.name if file == entry else file.relative_to(entry))
        target.parent.mkdir(parents=True, exist_ok=True)
        if file != entry and file.is_symlink():
            target.symlink_to(layout.relative_link(file))
        else:
            shutil.copyfile(file, target)


def _is_a_real_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _nothing_in(top: Path, files: list[Path]) -> UnusableBot:
    suffixes = {file.suffix.lower() for file in files}
    advice = WHAT_A_BOT_IS
    if suffixes & {".rar", ".7z"}:
        advice = "nanaref opens zip and tar archives only. Hand in a zip."
    elif suffixes & _OTHER_CODE:
        advice = "A bot in another language needs a bot.toml: see `nanaref new --help`."
    held = f"only {listing([file.name for file in files])}" if files else "no files"
    return UnusableBot(
        f"There is no Bot class in {top}, which has {held}.\n{advice}", NOTHING_TO_RUN
    )
