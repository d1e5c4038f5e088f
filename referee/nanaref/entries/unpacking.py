"""Finding the bot in an entry: unpack it, go down through its wrappers, and choose a file."""

import contextlib
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from nanaref.entries import kits, layout, links
from nanaref.entries.archives import UnpackBudget, may_hold_code, unpack
from nanaref.entries.choice import Candidate, Kind, Reader, choose, left_over, preferred
from nanaref.entries.layout import files_of, is_archive
from nanaref.entries.manifest import MANIFEST, Manifest, UnusableBot
from nanaref.entries.notebooks import is_notebook
from nanaref.entries.requirements import find_requirements
from nanaref.entries.scripts import Script, read_alone
from nanaref.entries.supplied import is_untouched
from nanaref.files import real_path
from nanaref.settings.contest import CONTEST_FILE
from nanaref.text import listing, one_line

DEEPEST_ARCHIVE = 3
WHAT_A_BOT_IS = (
    "A bot is a Python file or a notebook with a class that extends nanaref_sdk.Bot, a source "
    "from `nanaref new --lang`, or a folder or a zip that holds one of those or a bot.toml."
)
NOTHING_TO_RUN = "it has nothing to run"
SEVERAL_BOTS = "it holds more than one bot"
_OTHER_CODE = {".js", ".ts", ".java", ".cpp", ".cc", ".c", ".rs", ".go", ".cs", ".kt", ".rb"}
_MAX_BOTS_OF_ONE_AUTHOR = 3
_MAX_BOTS_NAMED = 200
_UNTOUCHED = " (an untouched copy of a starter or a sample)"


@dataclass(frozen=True)
class Found:
    root: Path
    """The file or folder that is the bot."""
    main: Path
    """The Python file, the notebook, the `bot.toml`, or the source that a kit starts."""
    script: Script | None = None
    """None if it is not run as a Python bot."""
    manifest: Manifest | None = None
    """What stands for the `bot.toml` of a source that came with none."""
    requirements: list[str] = field(default_factory=list)
    folder_name: str = ""
    """What its author called `root`, if that is a folder."""
    origins: dict[Path, Path] = field(default_factory=dict)
    """Each file that was made from another, as by a notebook, with that other."""
    hashed_as: dict[str, str] = field(default_factory=dict)
    """See `Unpacked.hashed_as`."""
    written_by: Path | None = None
    """The notebook whose `%%writefile` makes `main`."""
    is_untouched: bool = False
    """Whether it is only a copy of a starter or a sample."""
    displaces_a_copy: bool = False
    """Whether such a copy has the name or the place of the bot, and is passed over."""
    others: Sequence[str] = ()
    """The entry's other bots, which do not play."""
    shown_as: str = ""
    """The file that plays, as its author knows it."""

    @property
    def choice(self) -> str:
        """If the entry holds several bots, a sentence that says which plays and which do not."""
        if not self.others:
            return ""
        others, verb = listing(self.others, _MAX_BOTS_NAMED), "do" if self.others[1:] else "does"
        return one_line(f"{re.sub('^the ', 'The ', self.shown_as)} plays, and {others} {verb} not.")


def find_bot(entry: Path, staging: Path, is_named: bool = False) -> Found:
    """Find the bot, in a copy under `staging` if need be. Raises `UnusableBot` and `OSError`.

    With `is_named`, the user has named the folder's bot.py or bot.toml, so that plays.
    """
    plain = layout.plain_bot_in(entry)
    if plain and plain.is_file():
        script = read_alone(plain)
        return Found(
            plain, plain, script, is_untouched=bool(script.classes) and is_untouched(plain)
        )
    if not entry.exists():
        raise UnusableBot(f"{entry} is a link to nothing.", NOTHING_TO_RUN)
    declared = _in_plain_folder(plain, entry) if plain else None
    if declared and (is_named or not declared.is_untouched):
        return declared
    # An untouched copy plays only if a search of every archive finds nothing of the author's.
    try:
        return _search(entry, staging / "own", accepts_untouched=False)
    except UnusableBot as error:
        if error.summary != NOTHING_TO_RUN:
            raise
    return declared or _search(entry, staging / "any", accepts_untouched=True)


def _search(entry: Path, staging: Path, accepts_untouched: bool) -> Found:
    top = staging / "entry"  # its own name could be one that this system reserves, such as con
    try:
        return _Copy(entry, top, accepts_untouched).find()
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


def _in_plain_folder(folder: Path, entry: Path) -> Found:
    """The bot that a folder's bot.toml or bot.py declares. Nothing is copied or unpacked."""
    main = folder / (MANIFEST if layout.has_file(folder, MANIFEST) else "bot.py")
    files = [main]
    with contextlib.suppress(UnusableBot):  # if it matters, the snapshot will say why
        files = files_of(entry)
    reader = Reader(entry)
    candidates = reader.candidates(files, folder)
    by_name = Candidate(main, Kind.MANIFEST if main.name == MANIFEST else Kind.SCRIPT)
    bot = next((each for each in candidates if each.path == main), by_name)
    return Found(
        folder,
        main,
        None if bot.kind is Kind.MANIFEST else bot.script or Script(main),
        requirements=find_requirements(folder, entry),
        folder_name=real_path(folder).name,
        is_untouched=bot.is_untouched,
        others=_others(bot, candidates, reader, files, entry, {}),
        shown_as=_shown((bot.runs or [bot])[0].path, entry, {}),
    )


class _Copy:
    """A copy of an entry, in which archives can be opened and files made."""

    def __init__(self, entry: Path, top: Path, accepts_untouched: bool) -> None:
        self._entry, self._top = entry, top
        self._accepts_untouched = accepts_untouched
        self._room, self._reader = UnpackBudget(), Reader(top)
        self._origins: dict[Path, Path] = {}
        self._hashed_as: dict[str, str] = {}
        self._drafts: set[Path] = set()

    def find(self) -> Found:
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
            self._make_files(files)
            candidates = self._reader.candidates({*files, *self._origins}, root)
            candidates = [each for each in candidates if each.path not in self._drafts]
            chosen = choose(candidates, root)
            if not self._accepts_untouched:
                chosen = [each for each in chosen if not each.is_untouched]
            archives = [file for file in files if is_archive(file) and not file.is_symlink()]
            if chosen and not (archives and chosen[0].kind is Kind.KIT_SOURCE):
                return self._found(self._the_one(chosen, candidates, root), candidates, root, files)
            if not archives:
                raise self._reader.why_unread or _nothing_in(self._top, files)
            depth += 1
            if depth > DEEPEST_ARCHIVE:
                raise UnusableBot(
                    f"{archives[0]} is an archive over {DEEPEST_ARCHIVE} deep. Zip the bot once."
                )
            for archive in archives:
                self._replace_with_its_files(archive)

    def _found(
        self, bot: Candidate, candidates: list[Candidate], root: Path, files: list[Path]
    ) -> Found:
        found = Found(
            root,
            bot.path,
            bot.script,
            origins=self._origins,
            hashed_as=self._hashed_as,
            is_untouched=bot.is_untouched,
            displaces_a_copy=bot not in preferred(candidates, root),
            others=_others(bot, candidates, self._reader, files, root, self._origins),
            shown_as=_shown((bot.runs or [bot])[0].path, root, self._origins),
        )
        requirements = find_requirements(bot.path.parent, self._top)
        if bot.kind is Kind.MANIFEST:
            manifest = bot.path.rename(bot.path.with_name(MANIFEST))
            found = replace(found, root=manifest.parent, main=manifest, requirements=requirements)
        elif bot.kind is Kind.KIT_SOURCE:
            renamed = bot.path.with_name(kits.name_to_build(bot.path))
            main = renamed if self._make(renamed, bot.path.read_bytes(), bot.path) else bot.path
            found = replace(found, main=main, manifest=kits.manifest_for(main, root))
        else:
            notebooks, origin = self._reader.notebooks, self._origins.get(bot.path)
            written_by = origin if origin in notebooks else None
            if written_by or bot.kind is Kind.NOTEBOOK:
                requirements += [line for each in notebooks.values() for line in each.requirements]
            found = replace(found, requirements=requirements, written_by=written_by)
        name = layout.entry_id(self._entry) if found.root == self._top else found.root.name
        return replace(found, folder_name=name)

    def _replace_with_its_files(self, archive: Path) -> None:
        unpacked = archive.with_name(f"{archive.name}.files")
        self._hashed_as |= unpack(archive, unpacked, self._room).hashed_as
        archive.unlink()
        folder = archive.with_name(layout.without_suffix(archive.name))
        if archive.name in self._hashed_as:
            self._hashed_as[folder.name] = layout.without_suffix(self._hashed_as[archive.name])
        unpacked.rename(archive if folder.exists() else folder)

    def _make_files(self, files: list[Path]) -> None:
        """Make the files that notebooks write, and a .py of a text. Notepad adds .txt to a name."""
        for file in files:
            is_a_lone_text = len(files) == 1 and file.suffix.lower() in (".txt", "")
            if (is_a_lone_text or file.name.lower().endswith(".py.txt")) and file.is_file():
                script = file.with_name(f"{layout.without_suffix(file.name)}.py")
                self._make(script, file.read_bytes(), file)
        self._reader.read_notebooks(files)
        for file, notebook in self._reader.notebooks.items():
            for name, text in notebook.written.items():
                if not layout.stays_inside(name, file.parent):
                    continue
                content = text.encode(errors="replace")
                if self._make(file.parent / name, content, file) and name in notebook.drafts:
                    self._drafts.add(file.parent / name)

    def _make(self, path: Path, content: bytes, origin: Path) -> bool:
        """Write a file that comes from `origin`, unless its author has one of that name."""
        if path.is_symlink() or (path.exists() and not (path.is_file() and is_untouched(path))):
            return False
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        self._origins[path] = origin
        return True

    def _the_one(
        self, chosen: list[Candidate], candidates: list[Candidate], root: Path
    ) -> Candidate:
        if len(chosen) == 1:
            return chosen[0]
        advice = "Remove all but one."
        if chosen[0].script:
            advice = "Rename the one that should play to bot.py, and put it at the entry's top."
        if any(each.path == root / "bot.py" and each.is_untouched for each in candidates):
            advice = (
                "Its bot.py, an untouched starter, makes it one entry. If these are rivals, remove "
                "bot.py. Otherwise put the bot in its place."
            )
        if len(chosen) > _MAX_BOTS_OF_ONE_AUTHOR:
            advice += " If this is a whole class's download, use: nanaref import"
        names = sorted(_shown(each.path, root, self._origins) for each in chosen)
        raise UnusableBot(
            f"In {self._top}, the bot could be any of {listing(names)}. {advice}", SEVERAL_BOTS
        )


def _others(
    bot: Candidate,
    candidates: Sequence[Candidate],
    reader: Reader,
    files: Sequence[Path],
    root: Path,
    origins: dict[Path, Path],
) -> list[str]:
    others = [
        f"the class in the cells of {_shown(each.path, root, {})}"
        if each.path == origins.get(bot.path)
        else _shown(each.path, root, origins) + (_UNTOUCHED if each.is_untouched else "")
        for each in left_over(bot, candidates)
    ]
    if bot.kind is Kind.SCRIPT:
        for notebook in reader.writers_of_another(bot.path):
            others.append(f"the {bot.path.name} that {_shown(notebook, root, {})} writes")
    archives = [file for file in files if is_archive(file) and may_hold_code(file)]
    return others + [_shown(file, root, {}) for file in archives]


def _shown(file: Path, root: Path, origins: dict[Path, Path]) -> str:
    """A file as its author knows it."""
    origin = origins.get(file, file)
    shown = origin.relative_to(root).as_posix()
    return (
        f"the {file.name} that {shown} writes" if origin != file and is_notebook(origin) else shown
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
