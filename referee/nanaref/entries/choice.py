"""Which file of an entry is the bot. Every command takes its answer from here.

Which class of that file plays is for `nanaref_sdk/serving/loading.py` to say, once it has run.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from pathlib import Path

from nanaref.entries import kits, supplied
from nanaref.entries.layout import NOT_ITS_OWN, is_in_the_main_part
from nanaref.entries.manifest import MANIFEST, UnusableBot, read_manifest
from nanaref.entries.notebooks import Notebook, is_notebook, needs_ipython, read_notebook
from nanaref.entries.scripts import MAX_SOURCE_BYTES, Effort, Script, mark_bot_classes, read_script
from nanaref.text import size
from nanaref_sdk.serving.loading import source_of


class Kind(Enum):
    MANIFEST = "bot.toml"
    SCRIPT = "a Python file"
    NOTEBOOK = "a notebook"
    KIT_SOURCE = "a source from a starter in another language"


@dataclass(eq=False)
class Candidate:
    """A file that holds a bot."""

    path: Path
    kind: Kind
    script: Script | None = None
    runs: list["Candidate"] = field(default_factory=list)
    """For a `bot.toml`, the others that its commands name."""

    @cached_property
    def is_untouched(self) -> bool:
        """Whether it is only a copy of a starter or a sample."""
        if self.kind is Kind.MANIFEST:
            return bool(self.runs) and all(each.is_untouched for each in self.runs)
        return self.kind is not Kind.NOTEBOOK and supplied.is_untouched(self.path)


class Reader:
    """Finds the candidates among an entry's files. It reads each file once, within one limit."""

    def __init__(self, root: Path) -> None:
        self.notebooks: dict[Path, Notebook] = {}
        self.why_unread: UnusableBot | None = None
        """Why a file that might hold a bot was not read, if one was not."""
        self._root = root
        self._effort, self._notebook_effort = Effort(), Effort()
        self._scripts: dict[Path, Script | None] = {}

    def read_notebooks(self, files: Iterable[Path]) -> None:
        for file in filter(is_notebook, files):
            if file not in self._scripts and file.is_file():
                self._scripts[file] = None
                try:
                    self.notebooks[file] = read_notebook(file, self._notebook_effort)
                    self._scripts[file] = self.notebooks[file].script
                except UnusableBot as error:
                    self.why_unread = self.why_unread or error

    def writers_of_another(self, file: Path) -> list[Path]:
        """The notebooks whose `%%writefile` would give this file other code than it has."""
        code = source_of(file).decode(errors="replace").split() if self.notebooks else []
        return [
            path
            for path, notebook in self.notebooks.items()
            for name, text in notebook.written.items()
            if path.parent / name == file and text.split() != code
        ]

    def candidates(self, files: Iterable[Path], root: Path) -> list[Candidate]:
        """Those among `files` that hold a bot, the shallowest first. `root` is the bot's top."""
        own = [f for f in files if NOT_ITS_OWN.isdisjoint(f.relative_to(self._root).parts)]
        own = sorted(filter(Path.is_file, own), key=lambda file: (len(file.parts), file.parts))
        found = self._in_python(own, root)
        found += [Candidate(file, Kind.KIT_SOURCE) for file in own if kits.is_a_main_file(file)]
        manifests = [
            Candidate(file, Kind.MANIFEST, runs=_named_by(file, found))
            for file in own
            if file.name.lower().removesuffix(".txt") == MANIFEST
            and (not file.is_relative_to(root) or is_in_the_main_part(file, root))
        ]
        return manifests + found

    def _in_python(self, files: Sequence[Path], root: Path) -> list[Candidate]:
        self.read_notebooks(files)
        for file in files:
            if file.suffix.lower() == ".py" and file not in self._scripts:
                self._scripts[file] = read_script(file, self._effort)
                if not self._scripts[file]:
                    self.why_unread = UnusableBot(
                        f"{self._root} has over {size(MAX_SOURCE_BYTES)} of Python, too much to "
                        "search for the Bot class. Name the bot's file bot.py."
                    )
        scripts = [script for file in files if (script := self._scripts.get(file))]
        mark_bot_classes(scripts)
        bots = [script.path for script in scripts if script.classes]
        # A bot.py may import its class. One that lies deeper counts only for want of any other.
        named = [file for file in files if file.name.lower() == "bot.py" and file not in bots]
        bots += [file for file in named if file == root / "bot.py" or not bots]
        return [
            Candidate(
                file,
                Kind.NOTEBOOK if is_notebook(file) else Kind.SCRIPT,
                self._scripts[file] or Script(file),
            )
            for file in bots
        ]


def choose(candidates: Sequence[Candidate], root: Path) -> list[Candidate]:
    """The one that is the bot, or those of which any could be. An author's own comes first."""
    is_alone = len(candidates) == 1
    own = [each for each in candidates if is_alone or not each.is_untouched]
    return preferred(own or candidates, root)


def preferred(candidates: Sequence[Candidate], root: Path) -> list[Candidate]:
    """Apply each preference in turn, unless it would leave none."""
    left = list(candidates)

    def is_imported(bot: Candidate) -> bool:
        """As a base class is, or an opponent to practise against."""
        others = [each.script for each in left if each.script and each.path.stem != bot.path.stem]
        return any(bot.path.stem in script.imports for script in others)

    preferences: list[Callable[[Candidate], bool]] = [
        lambda bot: bot.path == root / MANIFEST,
        lambda bot: bot.path == root / "bot.py",
        lambda bot: bot.kind is Kind.MANIFEST,
        lambda bot: bot.kind is not Kind.KIT_SOURCE,
        lambda bot: is_in_the_main_part(bot.path, root),
        lambda bot: len(left) == 1 or not (bot.kind is Kind.SCRIPT and needs_ipython(bot.path)),
        lambda bot: bot.kind is not Kind.NOTEBOOK,  # that is where a file's bot was tried out
        lambda bot: bot.path.stem.lower() == "bot",
        lambda bot: not is_imported(bot),
    ]
    for prefers in preferences:
        left = list(filter(prefers, left)) or left
    return left


def left_over(bot: Candidate, candidates: Sequence[Candidate]) -> list[Candidate]:
    """The other bots, which do not play. A `bot.toml` counts as the sources that it runs."""
    others = [each for each in candidates if each.path != bot.path and not each.runs]
    if bot.kind is not Kind.MANIFEST:
        return others
    if bot.runs:
        return [each for each in others if each not in bot.runs]
    # It may run any file of its folder, through a script.
    return [each for each in others if not each.path.is_relative_to(bot.path.parent)]


def _named_by(manifest: Path, candidates: Sequence[Candidate]) -> list[Candidate]:
    try:
        commands = read_manifest(manifest)
    except UnusableBot:
        return []
    words = {word.removeprefix("./") for word in commands.build + commands.run}
    inside = [each for each in candidates if each.path.is_relative_to(manifest.parent)]
    return [each for each in inside if each.path.relative_to(manifest.parent).as_posix() in words]
