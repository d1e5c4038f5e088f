"""From a notebook's cells to statements of plain Python. IPython reads its own syntax."""

import ast
import re
import shlex
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import cast

from nanaref.entries.parsing import (
    MAX_NOTEBOOK_LINES,
    MAX_NOTEBOOK_STATEMENTS,
    MAX_TOKENS,
    MAX_TOKENS_AT_ONCE,
    Effort,
    parse,
)
from nanaref.entries.scripts import LOOKS_LIKE_A_BOT

_MAX_WRITTEN = 100
_DEEPEST_MAGIC = 3
_LONGEST_ARGUMENTS = 1000
_KEEP_LESS = "Hand in only the cells and the notebooks that the bot needs."
# IPython reads the whole cell again for each magic, and takes a line in quadratic time.
_MAY_BE_MAGIC = re.compile(r"^[ \t]*[%!?,;/]|= *[%!]|\? *$", re.MULTILINE)
_STEPS_PER_LINE = 10
_LINE_OF_DOUBLE_STEPS = 200
_MAGICS_THAT_RUN_THEIR_CODE = ("time", "capture", "prun")
_NEEDS_JUPYTER = re.compile(r"google\.colab|get_ipython|IPython")
_PIP = re.compile(r"\bpip3? +install +([^#\n;&|]*)")
_SCRIPT_NAME = re.compile(r"\b\w{1,100}\.py\b")
_RUN_FILE = re.compile(r"""(?:-i +)?["']?(?:\./)?(\w+)\.(?:py|ipynb)["']? *""")


class TooLarge(Exception):
    """The text says which limit a notebook has passed, and what to do."""


@dataclass(frozen=True, eq=False)
class Statement:
    cell: int
    text: str
    node: ast.stmt | None
    """None for a whole cell that is no valid Python, which stays so that its error is shown."""
    needs_jupyter: bool = False

    @property
    def is_a_future(self) -> bool:
        return isinstance(self.node, ast.ImportFrom) and self.node.module == "__future__"


class Cells:
    """What a notebook's code cells do, once each has been added in order."""

    def __init__(self, effort: Effort) -> None:
        self.statements: list[Statement] = []
        self.written: dict[PurePosixPath, str] = {}
        self.requirements: list[str] = []
        self.imported: set[str] = set()
        self.last_written_in: dict[PurePosixPath, int] = {}
        self.last_named_in: dict[str, int] = {}
        """For the name of a Python file, the last cell that mentions it."""
        self._effort = effort

    def add(self, number: int, source: str, depth: int = 0) -> None:
        """Take in a cell. `depth` counts the magics, such as `%%time`, that it is the body of."""
        source = source.replace("\r\n", "\n").replace("\r", "\n")
        self._effort.notebook_lines -= source.count("\n") + 1
        if self._effort.notebook_lines < 0:
            raise TooLarge(f"there are over {MAX_NOTEBOOK_LINES:,} lines of code. {_KEEP_LESS}")
        self.last_named_in |= dict.fromkeys(_SCRIPT_NAME.findall(source), number)
        if magic := _cell_magic(source):
            name, arguments, body = magic
            if name in ("writefile", "file"):
                self._write(number, arguments, body)
            elif name in _MAGICS_THAT_RUN_THEIR_CODE and depth < _DEEPEST_MAGIC:
                self.add(number, body, depth + 1)
            elif name in ("bash", "sh", "shell"):
                self.requirements += _installed_by(body)
        elif parsed := self._as_python(number, source):
            needs_jupyter = bool(_NEEDS_JUPYTER.search(source))
            for text, node in _statements_of(*parsed):
                self._add_statement(number, text, node, needs_jupyter)
        elif LOOKS_LIKE_A_BOT.search(source):
            self.statements.append(Statement(number, source, None))

    def _add_statement(self, number: int, text: str, node: ast.stmt, needs_jupyter: bool) -> None:
        self._effort.notebook_statements -= 1
        if self._effort.notebook_statements < 0:
            raise TooLarge(f"there are over {MAX_NOTEBOOK_STATEMENTS:,} statements. {_KEEP_LESS}")
        if "get_ipython" in text or "global" in text:
            rewriter = _Rewriter()
            node = ast.fix_missing_locations(cast(ast.stmt, rewriter.visit(node)))
            self.requirements += rewriter.requirements
            if rewriter.has_changed:
                text = ast.unparse(node)
        if isinstance(node, ast.Pass) or not _can_run(text, node):
            return  # such as an `await` outside a function, which only Jupyter can run
        for inner in ast.walk(node):
            if isinstance(inner, ast.alias):
                self.imported.update(inner.name.split("."))
            elif isinstance(inner, ast.ImportFrom):
                self.imported.update((inner.module or "").split("."))
        self.statements.append(Statement(number, text, node, needs_jupyter))

    def _as_python(self, number: int, source: str) -> tuple[str, ast.Module] | None:
        """The first reading of a cell that is valid Python, from the one that changes least."""
        for text in self._readings(number, source):
            if not self._effort.may_parse(text):
                raise TooLarge(
                    f"at cell {number} it passes {MAX_TOKENS_AT_ONCE:,} words and signs in a "
                    f"cell, or {MAX_TOKENS:,} in all. Put data in a file."
                )
            if tree := parse(text):
                return text, tree
        return None

    def _readings(self, number: int, source: str) -> Iterator[str]:
        """The cell as it is, and then as IPython reads it. Each is made only if it is asked for."""
        yield source
        self._effort.ipython_steps -= _ipython_steps(source)
        if self._effort.ipython_steps < 0:
            raise TooLarge(
                f"cell {number} is long, and not plain Python. Give lines that start with % or ! "
                "a cell of their own."
            )
        from IPython.core.inputtransformer2 import TransformerManager

        # Its tidying of indents and prompts also reaches into strings, so that is the last resort.
        untidied = TransformerManager()  # type: ignore[no-untyped-call]
        untidied.cleanup_transforms = []
        for manager in (untidied, TransformerManager()):  # type: ignore[no-untyped-call]
            try:
                with warnings.catch_warnings(action="ignore"):
                    text = manager.transform_cell(source)
            except Exception:  # as Jupyter does: it is then an error of this cell alone
                continue
            yield text

    def _write(self, number: int, arguments: str, text: str) -> None:
        try:
            *options, name = shlex.split(
                arguments[:_LONGEST_ARGUMENTS].replace("\\", "/").replace("\0", "")
            )
        except ValueError:
            return
        path = PurePosixPath(name.removeprefix("/content/"))
        if path.is_absolute() or ".." in path.parts:
            path = PurePosixPath(path.name)
        appends = "-a" in options or "--append" in options
        before = self.written.get(path, "") if appends else ""
        self.written[path] = before + text.removesuffix("\n") + "\n"
        self.last_written_in[path] = number
        if len(self.written) > _MAX_WRITTEN:
            raise TooLarge(f"it writes over {_MAX_WRITTEN} files. Hand them in as a zip.")


class _Rewriter(ast.NodeTransformer):
    """Takes out of a statement what works only in a cell: magics, and a `global` at the top."""

    def __init__(self) -> None:
        self.requirements: list[str] = []
        self.has_changed = False
        self._depth = 0

    def visit(self, node: ast.AST) -> ast.AST:
        has_own_names = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
        self._depth += has_own_names
        new = self._replacement(node) or self.generic_visit(node)
        self._depth -= has_own_names
        self.has_changed |= new is not node
        return new

    def _replacement(self, node: ast.AST) -> ast.AST | None:
        if isinstance(node, ast.Global) and not self._depth:
            return ast.Pass()
        is_a_statement = isinstance(node, ast.Expr)
        command = _magic_command(node.value if isinstance(node, ast.Expr) else node)
        if command is None:
            return None
        self.requirements += _installed_by(command)
        code = self._code_run_by(command)
        if is_a_statement:
            return code or ast.Pass()
        return code.value if isinstance(code, ast.Expr) else ast.List([], ast.Load())

    def _code_run_by(self, command: str) -> ast.stmt | None:
        name, _, rest = command.partition(" ")
        run_file = _RUN_FILE.fullmatch(rest)
        if name == "%run" and run_file and not self._depth:
            rest = f"from {run_file[1]} import *"
        elif name not in ("%time", "%prun"):
            return None
        tree = parse(rest.strip()) if Effort().may_parse(rest) else None
        if not tree or not tree.body:
            return None
        return tree.body[0] if len(tree.body) == 1 else ast.If(ast.Constant(True), tree.body, [])


def _magic_command(node: ast.AST) -> str | None:
    """The line, such as `%time f()` or `!ls`, that IPython turned into this call."""
    match node:
        case ast.Call(
            func=ast.Attribute(value=ast.Call(func=ast.Name(id="get_ipython")), attr=method),
            args=[ast.Constant(value=str(first)), *others],
        ):
            if method in ("system", "getoutput"):
                return f"!{first}"
            if method == "run_line_magic" and others and isinstance(others[0], ast.Constant):
                return f"%{first} {others[0].value!s}"
    return None


def _cell_magic(source: str) -> tuple[str, str, str] | None:
    """The name, arguments and body of a `%%` magic. Colab lets comments come before it."""
    lines = source.split("\n")
    for at, line in enumerate(map(str.strip, lines)):
        if line.startswith("%%"):
            name, _, arguments = line.removeprefix("%%").partition(" ")
            return name, arguments, "\n".join(lines[at + 1 :])
        if line and not line.startswith("#"):
            break
    return None


def _ipython_steps(source: str) -> int:
    """About how many characters IPython would have to look at."""
    lengths = map(len, source.splitlines())
    one_pass = sum(_STEPS_PER_LINE + n + n * n // _LINE_OF_DOUBLE_STEPS for n in lengths)
    return one_pass * (1 + len(_MAY_BE_MAGIC.findall(source)))


def _statements_of(source: str, tree: ast.Module) -> Iterator[tuple[str, ast.stmt]]:
    """Each statement with its own text, comments before it included."""
    encoded = source.encode()  # a node's columns count bytes
    line_starts = [0, *(found.end() for found in re.finditer(b"\n", encoded))]
    start = 0
    for node in tree.body:
        assert node.end_lineno and node.end_col_offset is not None
        end = line_starts[node.end_lineno - 1] + node.end_col_offset
        yield encoded[start:end].decode().lstrip("; \t\n\\"), node
        start = end


def _can_run(text: str, node: ast.stmt) -> bool:
    """Whether a script may hold it. A definition stays anyway: its author must see its error."""
    if isinstance(node, ast.ClassDef | ast.FunctionDef):
        return True
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(text, "<cell>", "exec", dont_inherit=True)
    except SyntaxError:
        return False
    return True


def _installed_by(command: str) -> list[str]:
    """The packages that a shell's line gives to `pip install`."""
    words = [word.strip("'\"") for line in _PIP.findall(command) for word in line.split()]
    return [word for word in words if re.match(r"\w", word) and not word.endswith(".txt")]
