"""Reading an entry's source code as tokens, without its comments and layout."""

import contextlib
import re
import tempfile
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Name, Number, String, is_token_subtype

from nanaref.entries.archives import UnpackBudget, unpack
from nanaref.entries.discovery import BotSource
from nanaref.entries.kits import KITS
from nanaref.entries.layout import NOT_ITS_OWN, files_of, is_archive, is_in_the_main_part
from nanaref.entries.manifest import MANIFEST, UnusableBot
from nanaref.entries.notebooks import is_notebook
from nanaref.entries.snapshot import Contents
from nanaref.entries.supplied import PYTHON_STARTER, examples_in, manual_folder
from nanaref_sdk.serving.cells import code_cells
from nanaref_sdk.serving.loading import source_of

_MAX_CHARACTERS = 200_000  # of one entry
_LANGUAGES = {
    "python": ".py .ipynb",
    "cpp": ".cpp .cc .cxx .c .hpp .h",
    "java": ".java",
    "rust": ".rs",
    "javascript": ".js .mjs .cjs",
    "typescript": ".ts",
    "go": ".go",
    "kotlin": ".kt",
    "csharp": ".cs",
    "ruby": ".rb",
}
_LANGUAGE_OF = {suffix: name for name, known in _LANGUAGES.items() for suffix in known.split()}
_NUMBER, _STRING = "0", '""'
_is_a = cache(is_token_subtype)
_lexer = cache(get_lexer_by_name)


class Source(NamedTuple):
    language: str
    text: str


class Token(NamedTuple):
    text: str
    """All numbers have one text, and so have all strings."""
    is_name: bool


def sources_of(bot: BotSource, contents: Contents) -> list[Source]:
    """An entry's code. If no one bot was found in it, that is all of its source files."""
    if contents.folder:
        files = [contents.folder / name for name in contents.files]
        main = contents.folder / contents.main_file
        return _read_code(contents.folder, files, None if MANIFEST in main.name.lower() else main)
    if bot.problem:  # as for someone who handed in nothing
        return []
    with tempfile.TemporaryDirectory() as staging, contextlib.suppress(UnusableBot, OSError):
        entry = bot.path
        if is_archive(entry):
            entry = Path(staging, "entry")
            unpack(bot.path, entry, UnpackBudget())
        return _read_code(entry if entry.is_dir() else entry.parent, files_of(entry), None)
    return []


def _read_code(root: Path, files: Sequence[Path], main: Path | None) -> list[Source]:
    """Read `main` and each file that the code names, which leaves out a practice opponent.

    With no `main`, as under a `bot.toml`, any file may be a part of the bot.
    """
    unread = [
        file
        for file in files
        if file.suffix.lower() in _LANGUAGE_OF and file != main and file.name not in _kit_names()
        if NOT_ITS_OWN.isdisjoint(file.relative_to(root).parts)
    ]
    to_read = [main] if main else [file for file in unread if is_in_the_main_part(file, root)]
    sources, room = [], _MAX_CHARACTERS
    while to_read and room:
        language, text = read_source(to_read.pop(0))
        sources.append(Source(language, text[:room]))
        room -= len(sources[-1].text)
        if main:
            words = set(re.findall(r"\w+", sources[-1].text))
            to_read += [file for file in unread if _module_name(file) in words]
            unread = [file for file in unread if _module_name(file) not in words]
    return [source for source in sources if source.text]


@cache
def _kit_names() -> set[str]:
    """A kit is known by its name too, since an earlier release's has other code."""
    return {file.name for kit in KITS for file in kit.files()}


def _module_name(file: Path) -> str:
    return file.parent.name if file.stem == "__init__" else file.stem


def supplied_sources() -> list[Source]:
    """What everyone may build on: the starters, their kits, and the manual's examples."""
    starters = [kit.starter / kit.main_file for kit in KITS]
    files = [PYTHON_STARTER, *starters, *(file for kit in KITS for file in kit.files())]
    examples = [each for page in manual_folder().glob("*.md") for each in examples_in(page)]
    return [*map(read_source, files), *map(Source._make, examples)]


def read_source(file: Path) -> Source:
    """A file that cannot be read, such as a damaged notebook, has no text."""
    try:
        text = source_of(file).decode(errors="replace")
        if is_notebook(file):
            text = "\n".join(code_cells(text).values())
    except (OSError, ValueError):
        text = ""
    # The C++ lexer's time grows with the square of a stretch of white space.
    lines = (" ".join(line.split()) for line in text.splitlines())
    return Source(_LANGUAGE_OF.get(file.suffix.lower(), "python"), "\n".join(filter(None, lines)))


@lru_cache(64)  # for the supplied code, and for files that many entries have
def tokens_of(source: Source) -> list[Token]:
    tokens: list[Token] = []
    for token in _lexed(source):
        previous = tokens[-1].text if tokens else ""
        if token.text == _NUMBER and previous in ("-", "+"):  # a sign is a part of its number
            tokens[-1] = token
        elif not token.text == previous == _STRING:  # a lexer gives a string in pieces
            tokens.append(token)
    return tokens


def _lexed(source: Source) -> Iterator[Token]:
    for kind, text in _lexer(source.language).get_tokens(source.text):
        if not text.strip() or _is_a(kind, Comment) or _is_a(kind, String.Doc):
            continue
        if _is_a(kind, Number):
            yield Token(_NUMBER, False)
        elif _is_a(kind, String):
            yield Token(_STRING, False)
        else:
            yield Token(text, _is_a(kind, Name))
