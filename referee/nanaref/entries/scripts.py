"""Finding the file and the class that are the bot, from syntax trees alone."""

import ast
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from nanaref.entries.layout import is_aside
from nanaref_sdk.serving.loading import source_of

_LARGEST_SCRIPT = 2 << 20
_MOST_PARSED = 8 << 20
_LOOKS_LIKE_A_BOT = re.compile(rb"class\s+\w+\s*\([^)]*Bot\b")
_NOT_ITS_OWN = {"nanaref", "nanaref_sdk", "node_modules", "site-packages"}


@dataclass
class Script:
    path: Path
    bases: dict[str, set[str]] = field(default_factory=dict)
    """For each class, the last names of what it extends."""
    imports: set[str] = field(default_factory=set)
    """Every part of the name of every module that it imports."""
    strings: set[str] = field(default_factory=set)
    chosen: str = ""
    """The class that `BOT = ...` names."""
    is_a_broken_bot: bool = False
    classes: list[str] = field(default_factory=list)
    """Its Bot classes."""

    @property
    def class_name(self) -> str:
        """Empty if only running it can tell."""
        last = set(self.classes).difference(*self.bases.values())
        return self.chosen or (last.pop() if len(last) == 1 else "")


def parse(source: str | bytes) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def read_script(path: Path) -> Script:
    script = Script(path)
    if path.stat().st_size > _LARGEST_SCRIPT:
        return script
    source = source_of(path)
    if not (tree := parse(source)):
        script.is_a_broken_bot = bool(_LOOKS_LIKE_A_BOT.search(source))
        return script
    nodes = list(ast.walk(tree))
    aliases = {node.asname: node.name for node in nodes if isinstance(node, ast.alias)}
    for node in nodes:
        match node:
            case ast.ClassDef(name=name, bases=bases):
                named = (getattr(base, "attr", getattr(base, "id", "")) for base in bases)
                script.bases[name] = {aliases.get(base, base) for base in named}
            case ast.alias(name=name) | ast.ImportFrom(module=str(name)):
                script.imports.update(name.split("."))
            case ast.Constant(value=str(text)) if 0 < len(text) < 200:
                script.strings.add(text)
            case ast.Assign(targets=[ast.Name(id="BOT")], value=ast.Name(id=name)):
                script.chosen = name
    return script


def bots_among(files: Iterable[Path]) -> list[Script]:
    """The Python files that define a Bot class, directly or through a class of another's."""
    scripts, room = [], _MOST_PARSED
    for path in sorted(files, key=lambda path: len(path.parts)):
        if (room := room - min(path.stat().st_size, _LARGEST_SCRIPT)) < 0:
            break
        scripts.append(read_script(path))
    extending: dict[str, list[tuple[Script, str]]] = {}
    for script in scripts:
        for name, bases in script.bases.items():
            for base in bases:
                extending.setdefault(base, []).append((script, name))
    known = ["Bot"]
    for base in known:
        for script, name in extending.pop(base, []):
            script.classes.append(name)
            known.append(name)
    return [script for script in scripts if script.classes or script.is_a_broken_bot]


def python_files(files: Iterable[Path], root: Path) -> list[Path]:
    return [
        file
        for file in files
        if file.suffix.lower() == ".py"
        and file.is_file()
        and _NOT_ITS_OWN.isdisjoint(file.relative_to(root).parts)
    ]


def likeliest(scripts: Sequence[Script], root: Path) -> list[Script]:
    """The one that is the bot, or those of which any could be."""
    left = list(scripts)
    for is_likelier in _clues(root):
        left = [script for script in left if is_likelier(script, left)] or left
    return left


def is_in_the_main_part(file: Path, root: Path) -> bool:
    *folders, name = file.relative_to(root).parts
    return not (any(map(is_aside, folders)) or re.match(r"tests?[_.]|conftest|.*_test\.", name))


def _clues(root: Path) -> Iterator[Callable[[Script, list[Script]], bool]]:
    yield lambda script, _: is_in_the_main_part(script.path, root)
    yield lambda script, _: script.path.name.lower() == "bot.py"
    # A base class, or an opponent to practise against, is imported by the bot.
    yield (
        lambda script, all_: (
            not any(script.path.stem in other.imports for other in all_ if other is not script)
        )
    )
