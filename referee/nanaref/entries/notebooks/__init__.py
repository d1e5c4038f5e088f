"""Turning a Jupyter or Colab notebook into the files that running it would stand for."""

import ast
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import msgspec

from nanaref.entries.manifest import UnusableBot
from nanaref.entries.notebooks import needs
from nanaref.entries.notebooks.cells import Cells, Statement, TooLarge
from nanaref.entries.parsing import Effort, last_name
from nanaref.entries.scripts import LOOKS_LIKE_A_BOT
from nanaref.files import open_text
from nanaref.text import listing, size

_MAX_BYTES = 25 << 20
_MAX_CELLS = 2000
_MAX_CODE_BYTES = 4 << 20
_CLASS_NAME = re.compile(r"class +(\w+)")
_HEADING = "# [nanaref] "
_MAY_FAIL = """\
try:
    pass
except (Exception, SystemExit) as _error:
    print("[nanaref] Went on past an error in cell {number}:", repr(_error))"""


class _SavedCell(msgspec.Struct):
    cell_type: str
    source: msgspec.Raw = msgspec.Raw(b'""')


class _Saved(msgspec.Struct):
    cells: list[_SavedCell]


@dataclass
class Notebook:
    script: str
    written: dict[PurePosixPath, str]
    """The files of its `%%writefile` cells."""
    drafts: set[PurePosixPath]
    """Those of them that a later Bot class in the notebook itself has replaced."""
    requirements: list[str]
    """What its `pip install` lines name."""


def read_notebook(path: Path, effort: Effort) -> Notebook:
    """Raises `UnusableBot` for one that is damaged, or past a limit."""
    cells = Cells(effort)
    try:
        for number, source in _code_cells(path, effort).items():
            cells.add(number, source)
        bot_files = filter(LOOKS_LIKE_A_BOT.search, cells.written.values())
        bots = needs.bot_classes(cells.statements, _CLASS_NAME.findall("\n".join(bot_files)))
        script = _script(cells.statements, bots)
    except TooLarge as error:
        raise UnusableBot(f"{path} is too large to read: {error}") from None
    except (msgspec.DecodeError, RecursionError) as error:
        raise UnusableBot(
            f"{path} cannot be read as a notebook ({error}). Save or download it again."
        ) from None
    drafts = {name for name in cells.written if bots and _is_a_draft(name, cells, bots[-1])}
    return Notebook(script, cells.written, drafts, cells.requirements)


def cell_at(script: str, line: int) -> str | None:
    """The cell that a line of a notebook's script is from, and why it runs if it is a late one."""
    headings = [text for text in script.split("\n")[:line] if text.startswith(_HEADING)]
    return headings[-1].removeprefix(_HEADING) if headings else None


def _code_cells(path: Path, effort: Effort) -> dict[int, str]:
    """The source of each code cell, by its number among all the cells."""
    byte_count = path.stat().st_size
    if byte_count > _MAX_BYTES or not effort.may_read(byte_count):
        raise TooLarge(f"the limit for notebooks is {size(_MAX_BYTES)}. Clear its outputs.")
    with open_text(path) as file:
        text = file.read()
    if text.count('"cell_type"') > _MAX_CELLS:
        raise TooLarge(f"it has over {_MAX_CELLS:,} cells. Keep those that the bot needs.")
    saved = enumerate(msgspec.json.decode(text, type=_Saved).cells, 1)
    code = {number: cell.source for number, cell in saved if cell.cell_type == "code"}
    if sum(map(len, code.values())) > _MAX_CODE_BYTES:
        raise TooLarge(f"it has over {size(_MAX_CODE_BYTES)} of code. Put data in a file.")
    return {
        number: "".join(msgspec.json.decode(source, type=str | list[str]))
        for number, source in code.items()
    }


def _script(statements: list[Statement], bots: list[Statement]) -> str:
    """The statements to run, as one Python file.

    Everything up to the first Bot class runs, and after it only what the bot needs. What the bot
    does not need may fail, and so may what follows its class or needs Colab.
    """
    needed = needs.needed_among(statements, bots)
    futures, parts, skipped = [], [], []
    is_past_the_first, is_past_the_last = False, not bots
    last_heading = ""
    for statement in statements:
        if statement.is_a_future:
            futures.append(statement.text)
        elif is_past_the_first and statement not in needed:
            skipped.append(str(statement.cell))
        else:
            heading = f"cell {statement.cell}"
            if is_past_the_first and statement not in bots:
                names = listing(sorted(needed[statement])) if needed[statement] else "something"
                heading += f", which ran because it may change {names} for the bot"
            if heading != last_heading:
                last_heading = heading
                parts.append(f"\n{_HEADING}{heading}")
            may_fail = is_past_the_last or statement.needs_jupyter or statement not in needed
            parts.append(_guarded(statement) if may_fail else statement.text)
        if statement in bots:
            is_past_the_first = True
            is_past_the_last = statement is bots[-1]
    if skipped:
        numbers = listing(list(dict.fromkeys(skipped)))
        said = f"[nanaref] Left out what the bot does not use, in cell {numbers}."
        parts.append(f"\nprint({said!r})")
    return "\n".join([*futures, *parts, ""])


def _guarded(statement: Statement) -> str:
    """The statement in a `try`. Indenting its text would change the strings in it."""
    if statement.node is None or isinstance(statement.node, ast.ClassDef | ast.FunctionDef):
        return statement.text
    [guard] = ast.parse(_MAY_FAIL.format(number=statement.cell)).body
    assert isinstance(guard, ast.Try)
    guard.body = [statement.node]
    try:
        return ast.unparse(guard)
    except RecursionError:  # such as a sum of hundreds of terms
        return statement.text


def _is_a_draft(name: PurePosixPath, cells: Cells, bot: Statement) -> bool:
    """Whether the class `bot` comes after this written file, and is meant in its place."""
    text = cells.written[name]
    if cells.last_written_in[name] > bot.cell:
        return False
    bases = set(map(last_name, getattr(bot.node, "bases", []))) - {"Bot"}
    if name.name != "bot.py" and not bases.isdisjoint(_CLASS_NAME.findall(text)):
        return True
    # Otherwise the class may be only a rival, for trying the file's bot against.
    is_imported = name.stem in cells.imported
    is_named_later = cells.last_named_in.get(name.name, 0) >= bot.cell
    return bool(LOOKS_LIKE_A_BOT.search(text)) and not (is_imported or is_named_later)
