"""The one rule for finding the bot in an entry: unpack, descend, and look for the Bot class."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from nanaref.entries import kits, layout, links, scripts
from nanaref.entries.archives import UnpackBudget, unpack
from nanaref.entries.layout import files_of, is_archive, is_in_the_main_part
from nanaref.entries.manifest import MANIFEST, Manifest, UnusableBot
from nanaref.entries.notebooks import read_notebook
from nanaref.entries.parsing import MAX_SOURCE_BYTES, Effort
from nanaref.entries.requirements import find_requirements
from nanaref.entries.scripts import Script
from nanaref.files import real_path
from nanaref.settings.contest import CONTEST_FILE
from nanaref.text import listing, size

DEEPEST_ARCHIVE = 3
WHAT_A_BOT_IS = (
    "A bot is a Python file or a notebook with a class that extends nanaref_sdk.Bot, a source "
    "from `nanaref new --lang`, or a folder or a zip that holds one of those or a bot.toml."
)
NOTHING_TO_RUN = "it has nothing to run"
SEVERAL_BOTS = "it holds more than one bot"
_OTHER_CODE = {".js", ".ts", ".java", ".cpp", ".cc", ".c", ".rs", ".go", ".cs", ".kt", ".rb"}
_MAX_BOTS_OF_ONE_AUTHOR = 3


@dataclass(frozen=True)
class Found:
    root: Path
    """The file or folder that is the bot."""
    main: Path
    """The Python file, the `bot.toml`, or the source that a kit starts."""
    script: Script | None = None
    """None if it is not run as a Python bot."""
    manifest: Manifest | None = None
    """What stands for the `bot.toml` of a source that came with none."""
    requirements: list[str] = field(default_factory=list)
    folder_name: str = ""
    """What its author called `root`, if that is a folder."""
    origins: dict[Path, Path] = field(default_factory=dict)
    """Each file that was made from another, such as a notebook, with that other."""
    hashed_as: dict[str, str] = field(default_factory=dict)
    """See `Unpacked.hashed_as`."""


def find_bot(entry: Path, staging: Path) -> Found:
    """Find the bot, in a copy under `staging` if need be. Raises `UnusableBot` and `OSError`."""
    if plain := layout.plain_bot_in(entry):
        if plain.is_file():
            return Found(plain, plain, _script(plain))
        return replace(_in_plain_folder(plain, entry), folder_name=real_path(plain).name)
    if not entry.exists():
        raise UnusableBot(f"{entry} is a link to nothing.", NOTHING_TO_RUN)
    top = staging / "entry"  # its own name could be one that this system reserves, such as con
    try:
        return _Copy(entry, top).find()
    except UnusableBot as error:
        shown = str(error).replace(str(top / entry.name), str(entry)).replace(str(top), str(entry))
        raise UnusableBot(shown, error.summary) from None


def _copy_entry(entry: Path, folder: Path) -> None:
    """Copy a file into `folder`, or a folder's files. Raises `UnusableBot` past a limit."""
    folder.mkdir(parents=True, exist_ok=True)
    for file in files_of(entry):
        target = folder / (file.name if file == entry else file.relative_to(entry))
        target.parent.mkdir(parents=True, exist_ok=True)
        if file != entry and file.is_symlink():
            links.make_link(target, layout.relative_link(file))
        else:
            shutil.copyfile(file, target)


def _script(path: Path) -> Script:
    return scripts.read_scripts([path])[0]


def _in_plain_folder(folder: Path, top: Path) -> Found:
    requirements = find_requirements(folder, top)
    if layout.has_file(folder, MANIFEST):
        return Found(folder, folder / MANIFEST, requirements=requirements)
    main = folder / "bot.py"
    return Found(folder, main, _script(main), requirements=requirements)


class _Copy:
    """A copy of an entry, in which archives can be opened and notebooks converted."""

    def __init__(self, entry: Path, top: Path) -> None:
        self._entry, self._top = entry, top
        self._room, self._effort = UnpackBudget(), Effort()
        self._origins: dict[Path, Path] = {}
        self._hashed_as: dict[str, str] = {}
        self._installs: dict[Path, list[str]] = {}  # for each notebook that has been read
        self._notebook_scripts: set[Path] = set()
        self._drafts: set[Path] = set()
        self._why_unread: UnusableBot | None = None

    def find(self) -> Found:
        found = self._search()
        name = layout.entry_id(self._entry) if found.root == self._top else found.root.name
        return replace(found, folder_name=name, origins=self._origins, hashed_as=self._hashed_as)

    def _search(self) -> Found:
        """Archives are opened one layer at a time, and only while no bot has been found."""
        depth = 0
        if is_archive(self._entry):
            self._hashed_as |= unpack(self._entry, self._top, self._room).hashed_as
            depth = 1
        else:
            _copy_entry(self._entry, self._top)
        while True:
            root = _inside_its_wrappers(self._top)
            files = files_of(root)
            if found := self._declared_bot(root, files) or self._python_bot(root, files):
                return found
            archives = [file for file in files if is_archive(file) and not file.is_symlink()]
            if not archives:
                return self._bot_of_a_kit(root, files)
            depth += 1
            if depth > DEEPEST_ARCHIVE:
                raise UnusableBot(
                    f"{archives[0]} is an archive over {DEEPEST_ARCHIVE} deep. Zip the bot once."
                )
            for archive in archives:
                self._replace_with_its_files(archive)

    def _replace_with_its_files(self, archive: Path) -> None:
        unpacked = archive.with_name(f"{archive.name}.files")
        self._hashed_as |= unpack(archive, unpacked, self._room).hashed_as
        archive.unlink()
        folder = archive.with_name(layout.without_suffix(archive.name))
        if archive.name in self._hashed_as:
            self._hashed_as[folder.name] = layout.without_suffix(self._hashed_as[archive.name])
        unpacked.rename(archive if folder.exists() else folder)

    def _declared_bot(self, root: Path, files: list[Path]) -> Found | None:
        """The bot that a `bot.py` at the top, or a `bot.toml` anywhere, declares."""
        if layout.is_plain_bot(root):
            return _in_plain_folder(root, self._top)
        manifests = [
            file
            for file in files
            if file.name.lower().removesuffix(".txt") == MANIFEST
            and is_in_the_main_part(file, root)
        ]
        if not manifests:
            return None
        manifest = self._the_one(manifests, root, "Remove all but one.")
        manifest.rename(manifest.with_name(MANIFEST))
        return _in_plain_folder(manifest.parent, root)

    def _python_bot(self, root: Path, files: list[Path]) -> Found | None:
        self._convert_texts(files)
        for file in files:
            if file.suffix.lower() == ".ipynb" and file not in self._installs:
                self._convert_notebook(file)
        python = scripts.python_files({*files, *self._origins}, root)
        read = scripts.read_scripts(python)
        if any(script.is_unread for script in read):
            self._why_unread = UnusableBot(
                f"{self._top} has over {size(MAX_SOURCE_BYTES)} of Python, too much to search "
                "for the Bot class. Name the bot's file bot.py."
            )
        bots = [bot for bot in scripts.with_bots(read) if bot.path not in self._drafts]
        # A notebook beside a bot's file is most likely where its author tried it out.
        in_files = [bot for bot in bots if bot.path not in self._notebook_scripts]
        if any(is_in_the_main_part(bot.path, root) for bot in in_files):
            bots = in_files
        chosen = scripts.likeliest(bots, root) or [
            script
            for script in read
            if script.path.name.lower() == "bot.py" and script.path not in self._notebook_scripts
        ]
        if not chosen:
            return None
        advice = "Name the one that is the bot bot.py, and put it at the top of the entry."
        main = self._the_one([script.path for script in chosen], root, advice)
        requirements = find_requirements(main.parent, self._top)
        if self._origins.get(main) in self._installs:
            requirements += [line for lines in self._installs.values() for line in lines]
        return Found(root, main, chosen[0], requirements=requirements)

    def _bot_of_a_kit(self, root: Path, files: list[Path]) -> Found:
        """The last thing that an entry can be: sources from a starter, with no `bot.toml`."""
        chosen = kits.likeliest(files, root)
        if not chosen:
            raise self._why_unread or _nothing_in(self._top, files)
        main = self._the_one(chosen, root, "Remove all but one, or add a bot.toml.")
        renamed = main.with_name(kits.name_to_build(main))
        if self._make(renamed, main.read_bytes(), main):
            main = renamed
        return Found(root, main, manifest=kits.manifest_for(main, root))

    def _convert_texts(self, files: list[Path]) -> None:
        """Make a .py of each .py.txt, and of a lone text. Notepad adds .txt to a name."""
        for file in files:
            is_a_lone_text = len(files) == 1 and file.suffix.lower() in (".txt", "")
            if (is_a_lone_text or file.name.lower().endswith(".py.txt")) and file.is_file():
                script = file.with_name(f"{layout.without_suffix(file.name)}.py")
                self._make(script, file.read_bytes(), file)

    def _convert_notebook(self, file: Path) -> None:
        self._installs[file] = []
        try:
            notebook = read_notebook(file, self._effort)
        except UnusableBot as error:
            self._why_unread = self._why_unread or error
            return
        self._installs[file] = notebook.requirements
        for name, text in notebook.written.items():
            if not layout.stays_inside(name, file.parent):
                continue
            if self._make(file.parent / name, text.encode(), file) and name in notebook.drafts:
                self._drafts.add(file.parent / name)
        for script in (file.with_suffix(".py"), file.with_name(f"{file.stem}_notebook.py")):
            if self._make(script, notebook.script.encode(), file):
                self._notebook_scripts.add(script)
                break

    def _make(self, path: Path, content: bytes, origin: Path) -> bool:
        """Write a file that comes from `origin`, unless the entry has one of that name."""
        if path.exists() or path.is_symlink():
            return False
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        self._origins[path] = origin
        return True

    def _the_one(self, files: Sequence[Path], root: Path, advice: str) -> Path:
        if len(files) == 1:
            return files[0]
        names = sorted(self._origins.get(f, f).relative_to(root).as_posix() for f in files)
        if len(files) > _MAX_BOTS_OF_ONE_AUTHOR:
            advice += " If this is a whole class's download, use: nanaref import"
        raise UnusableBot(
            f"In {self._top}, the bot could be any of {listing(names)}. {advice}",
            SEVERAL_BOTS,
        )


def _inside_its_wrappers(folder: Path) -> Path:
    """Go down through folders that hold only another. Stored hashes are of what this finds."""
    while not (folder / CONTEST_FILE).is_file():
        inside = layout.listed(folder)
        if len(inside) != 1 or not layout.is_a_real_folder(inside[0]):
            break
        folder = inside[0]
    return folder


def _nothing_in(top: Path, files: list[Path]) -> UnusableBot:
    suffixes = {file.suffix.lower() for file in files}
    advice = WHAT_A_BOT_IS
    if suffixes & {".rar", ".7z"}:
        advice = "nanaref opens zip and tar archives only. Hand in a zip."
    elif suffixes & _OTHER_CODE:
        advice = (
            "A bot in another language needs a bot.toml, unless its main() calls serve() as in "
            "our starters: see `nanaref new --help`."
        )
    held = f"only {listing([file.name for file in files])}" if files else "no files"
    return UnusableBot(
        f"There is no Bot class in {top}, which has {held}.\n{advice}", NOTHING_TO_RUN
    )
