"""Turning a Jupyter or Colab notebook into the files that running it would stand for."""

import ast
import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

import msgspec

from nanaref.entries.manifest import UnusableBot
from nanaref.entries.scripts import parse
from nanaref.files import open_text

_BOT_CLASS = re.compile(r"^class\s+\w+\s*\([^)]*Bot\b", re.MULTILINE)
_CELL_MAGIC = re.compile(r"\A(?:\s*#.*\n)*\s*%%(\w+)(.*)\n?")
_NOT_PYTHON = re.compile(
    r"^([ \t]*)(?:%time +(?=\S)|(?:[\w, ]+= *)?[!%][\w./](?:.*\\\n)*.*|\??[\w.]+\?\??$)", re.M
)
_PIP = re.compile(r"^\s*[!%].*?\bpip3? +install +([^#\n;&|]*)", re.MULTILINE)
_MAGICS_THAT_RUN_THEIR_CELL = ("time", "capture", "prun")
_MAY_FAIL = """\
try:
    pass
except Exception as _error:
    print("[nanaref] Went on past an error in cell {number}:", repr(_error))"""


class _Cell(msgspec.Struct):
    cell_type: str
    source: str | list[str] = ""


class _Saved(msgspec.Struct):
    cells: list[_Cell]


@dataclass
class Notebook:
    script: str = ""
    written: dict[PurePosixPath, str] = field(default_factory=dict)
    """The files of its `%%writefile` cells."""
    requirements: list[str] = field(default_factory=list)
    """What its `pip install` lines name."""


def read_notebook(path: Path) -> Notebook:
    try:
        with open_text(path) as file:
            cells = msgspec.json.decode(file.read(), type=_Saved).cells
    except (msgspec.DecodeError, RecursionError) as error:
        raise UnusableBot(
            f"{path} cannot be read as a notebook ({error}). Save or download it again."
        ) from None
    notebook, code = Notebook(), {}
    for number, cell in enumerate(cells, 1):
        source = "".join(cell.source).replace("\r\n", "\n")
        if cell.cell_type != "code":
            continue
        magic = _CELL_MAGIC.match(source)
        body = source[magic.end() :] if magic else source
        if magic and magic[1] in ("writefile", "file"):
            _write(notebook, magic[2], body)
        elif not magic or magic[1] in _MAGICS_THAT_RUN_THEIR_CELL:
            notebook.requirements += _installed_by(body)
            code[number] = body if parse(body) else _NOT_PYTHON.sub(_as_python, body)
    last = max((number for number, text in code.items() if _BOT_CLASS.search(text)), default=0)
    parts = (f"# Cell {n}\n{_runnable(text, n, n > last)}\n" for n, text in code.items())
    notebook.script = "\n".join(parts)
    return notebook


def _as_python(line: re.Match[str]) -> str:
    return line[1] if line[0].lstrip().startswith("%time ") else f"{line[1]}pass"


def _runnable(cell: str, number: int, follows_the_bot: bool) -> str:
    """Cells that try the bot out, or that need Colab, often fail here. That must not stop it."""
    tree = parse(cell)
    if not tree:
        return cell if _BOT_CLASS.search(cell) else "# It is not valid Python."
    if not (follows_the_bot or re.search(r"google\.colab|get_ipython|IPython", cell)):
        return cell
    guarded = []
    for statement in tree.body:
        [guard] = ast.parse(_MAY_FAIL.format(number=number)).body
        assert isinstance(guard, ast.Try)
        guard.body = [statement]
        guarded.append(statement if isinstance(statement, ast.ClassDef) else guard)
    return "\n".join(map(ast.unparse, guarded))


def _installed_by(cell: str) -> list[str]:
    words = (word.strip("'\"") for line in _PIP.findall(cell) for word in line.split())
    return [word for word in words if re.match(r"\w", word) and not word.endswith(".txt")]


def _write(notebook: Notebook, arguments: str, text: str) -> None:
    try:
        *options, name = shlex.split(arguments)
    except ValueError:
        return
    path = PurePosixPath(name.removeprefix("/content/"))
    if path.is_absolute() or ".." in path.parts:
        path = PurePosixPath(path.name)
    before = notebook.written.get(path, "") if {"-a", "--append"} & set(options) else ""
    notebook.written[path] = f"{before}{text}\n"
