"""Finding the file and the class that are the bot, from the text of the sources alone."""

import ast
import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from nanaref.entries.layout import is_in_the_main_part
from nanaref.entries.parsing import Effort, last_name, parse
from nanaref_sdk.serving.loading import source_of

LOOKS_LIKE_A_BOT = re.compile(r"class\s{1,20}\w{1,200}\s{0,20}\([^()]{0,200}Bot\b")
_NOT_ITS_OWN = {"nanaref", "nanaref_sdk", "node_modules", "site-packages"}
_LONGEST_PATH = 200
_MAX_OUTLINED = 200  # matches of each pattern
_BYTES_PER_OUTLINED = 200  # parsing a match takes about as long as searching this much
# Each finds text that is a statement by itself, or is one with a body added.
_OUTLINE = {
    re.compile(r"class \w{1,200} ?\([\w., \r\n]{0,200}\):"): " pass",
    re.compile(r"from [\w.]{1,200} import \w{1,200}(?: as \w{1,200})?"): "",
    re.compile(r"import \w[\w.]{0,200}"): "",
    re.compile(r"BOT = \w{1,200}"): "",
    re.compile(r"""'[\w./-]{1,200}'|"[\w./-]{1,200}\""""): "",
}


@dataclass
class Script:
    path: Path
    bases: dict[str, set[str]] = field(default_factory=dict)
    """For each class, the last names of what it extends."""
    imports: set[str] = field(default_factory=set)
    """Every part of the name of every module that it imports."""
    strings: set[str] = field(default_factory=set)
    """Those that are short enough to be paths."""
    chosen: str = ""
    """The class that `BOT = ...` names."""
    is_a_broken_bot: bool = False
    is_unread: bool = False
    """Whether the entry's sources were too large to get to it."""
    classes: list[str] = field(default_factory=list)
    """Its Bot classes."""

    @property
    def class_name(self) -> str:
        """The bot's class. It is empty if only running the file can tell."""
        unextended = set(self.classes).difference(*self.bases.values())
        return self.chosen or (unextended.pop() if len(unextended) == 1 else "")


def read_scripts(files: Iterable[Path], effort: Effort | None = None) -> list[Script]:
    """Read each file, the shallowest first, and mark the classes that descend from Bot."""
    effort = effort or Effort()
    in_order = sorted(files, key=lambda path: (len(path.parts), path.parts))
    scripts = [_read_script(path, effort) for path in in_order]
    extending: dict[str, list[tuple[Script, str]]] = {}
    for script in scripts:
        for name, bases in script.bases.items():
            for base in bases:
                extending.setdefault(base, []).append((script, name))
    to_follow = ["Bot"]
    while to_follow:
        for script, name in extending.pop(to_follow.pop(), []):
            script.classes.append(name)
            to_follow.append(name)
    return scripts


def with_bots(scripts: Iterable[Script]) -> list[Script]:
    return [script for script in scripts if script.classes or script.is_a_broken_bot]


def bots_among(files: Iterable[Path]) -> list[Script]:
    """The Python files that define a Bot class, directly or through a class of another's."""
    return with_bots(read_scripts(files))


def python_files(files: Iterable[Path], root: Path) -> list[Path]:
    """Those that are the author's own, and no copy of a library."""
    return [
        file
        for file in files
        if file.suffix.lower() == ".py"
        and file.is_file()
        and _NOT_ITS_OWN.isdisjoint(file.relative_to(root).parts)
    ]


def likeliest(scripts: Sequence[Script], root: Path) -> list[Script]:
    """The one that is the bot, or those of which any could be."""
    left = [script for script in scripts if is_in_the_main_part(script.path, root)] or list(scripts)
    left = [script for script in left if script.path.name.lower() == "bot.py"] or left
    # A base class, or an opponent to practise against, is imported by the bot.
    imported = {name for script in left for name in script.imports - {script.path.stem}}
    return [script for script in left if script.path.stem not in imported] or left


def _read_script(path: Path, effort: Effort) -> Script:
    if not effort.may_read(path.stat().st_size):
        return Script(path, is_unread=True)
    source = source_of(path)
    text = source.decode(errors="replace")
    tree = parse(source) if effort.may_parse(text) else _outline(text, effort)
    if tree is None:
        return Script(path, is_a_broken_bot=bool(LOOKS_LIKE_A_BOT.search(text)))
    script = Script(path)
    nodes = list(ast.walk(tree))
    aliases = {node.asname: node.name for node in nodes if isinstance(node, ast.alias)}
    for node in nodes:
        match node:
            case ast.ClassDef(name=name, bases=bases):
                script.bases[name] = {aliases.get(base, base) for base in map(last_name, bases)}
            case ast.alias(name=name) | ast.ImportFrom(module=str(name)):
                script.imports.update(name.split("."))
            case ast.Constant(value=str(string)) if 0 < len(string) < _LONGEST_PATH:
                script.strings.add(string)
            case ast.Assign(targets=[ast.Name(id="BOT")], value=ast.Name(id=name)):
                script.chosen = name
    return script


def _outline(text: str, effort: Effort) -> ast.Module:
    """A tree of just its classes, imports and paths, for a file that is too large to parse."""
    statements = []
    for pattern, body in _OUTLINE.items():
        for found in itertools.islice(pattern.finditer(text), _MAX_OUTLINED):
            if effort.may_read(_BYTES_PER_OUTLINED) and (tree := parse(found[0] + body)):
                statements += tree.body
    return ast.Module(statements, type_ignores=[])
