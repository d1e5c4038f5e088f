"""What a stranger's Python says of itself, from its text alone and within bounds."""

import ast
import itertools
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from nanaref_sdk.serving.loading import source_of

MAX_SOURCE_BYTES = 32 << 20
# A syntax tree takes up to 500 bytes for a token.
_MAX_TOKENS, _MAX_TOKENS_AT_ONCE = 300_000, 100_000
_TOKEN = re.compile(r"\w+|\S")
_LONGEST_PATH = 200
_MAX_OUTLINED = 200  # matches of each pattern
_BYTES_PER_OUTLINED = 200  # parsing a match takes about as long as searching this much
# Each finds text that is a statement by itself, or is one with a body added.
_OUTLINE = {
    re.compile(r"class {1,20}\w{1,200} {0,20}\([\w., \r\n]{0,200}(?=[):\n])"): "): pass",
    re.compile(r"from [\w.]{1,200} import (?:\*|\w{1,200}(?: as \w{1,200})?)"): "",
    re.compile(r"import \w[\w.]{0,200}"): "",
    re.compile(r"""'[\w./-]{1,200}'|"[\w./-]{1,200}\""""): "",
}


@dataclass
class Effort:
    """What may still be spent on reading one entry."""

    tokens: int = _MAX_TOKENS
    source_bytes: int = MAX_SOURCE_BYTES

    def may_read(self, byte_count: int) -> bool:
        """Whether there is room for that much, which is then taken."""
        if byte_count > self.source_bytes:
            return False
        self.source_bytes -= byte_count
        return True

    def may_parse(self, source: str) -> bool:
        """Whether it is small enough to parse. The tokens are taken even if it is not."""
        most = min(_MAX_TOKENS_AT_ONCE, self.tokens)
        tokens = sum(1 for _ in itertools.islice(_TOKEN.finditer(source), most + 1))
        self.tokens = max(0, self.tokens - tokens)
        return tokens <= most


@dataclass
class Script:
    """A Python file, or the cells of a notebook."""

    path: Path
    bases: dict[str, set[str]] = field(default_factory=dict)
    """For each class, the last names of what it extends."""
    imports: set[str] = field(default_factory=set)
    """Every part of the name of every module that it imports."""
    strings: set[str] = field(default_factory=set)
    """Those that are short enough to be paths."""
    classes: list[str] = field(default_factory=list)
    """Its Bot classes, once `mark_bot_classes` has found them."""
    _aliases: dict[str, str] = field(default_factory=dict)

    def add_code(self, source: str, effort: Effort) -> None:
        """Take in some code. What is too large, or no Python that we know, is only outlined."""
        tree = (parse(source) if effort.may_parse(source) else None) or _outline(source, effort)
        nodes = list(ast.walk(tree))
        aliases = self._aliases
        aliases |= {n.asname: n.name for n in nodes if isinstance(n, ast.alias) and n.asname}
        for node in nodes:
            match node:
                case ast.ClassDef(name=name, bases=bases):
                    known = self.bases.setdefault(name, set())
                    known |= {aliases.get(base, base) for base in map(_last_name, bases)}
                case ast.Import(names=names) | ast.ImportFrom(names=names):
                    module = getattr(node, "module", None) or ""
                    if module != "nanaref_sdk":  # or every bot would import a file called Bot.py
                        dotted = [module, *(each.name for each in names)]
                        self.imports.update(".".join(dotted).split("."))
                case ast.Constant(value=str(string)) if 0 < len(string) < _LONGEST_PATH:
                    self.strings.add(string)


def read_script(path: Path, effort: Effort) -> Script | None:
    """None if the entry's sources are too large to get to it."""
    if not effort.may_read(path.stat().st_size):
        return None
    script = Script(path)
    script.add_code(source_of(path).decode(errors="replace"), effort)
    return script


def mark_bot_classes(scripts: Sequence[Script]) -> None:
    """Fill in the `classes` that descend from Bot, directly or through another script's."""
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


def read_alone(file: Path) -> Script:
    """A file, with the Bot classes that it has by itself."""
    script = read_script(file, Effort()) or Script(file)
    mark_bot_classes([script])
    return script


def parse(source: str | bytes) -> ast.Module | None:
    """The syntax tree, or None if it is not valid Python."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _last_name(node: ast.expr) -> str:
    """`Bot`, for both `Bot` and `nanaref_sdk.Bot`."""
    return getattr(node, "attr", getattr(node, "id", ""))


def _outline(text: str, effort: Effort) -> ast.Module:
    """A tree of just its classes, imports and paths."""
    statements = []
    for pattern, body in _OUTLINE.items():
        for found in itertools.islice(pattern.finditer(text), _MAX_OUTLINED):
            if effort.may_read(_BYTES_PER_OUTLINED) and (tree := parse(found[0] + body)):
                statements += tree.body
    return ast.Module(statements, type_ignores=[])
