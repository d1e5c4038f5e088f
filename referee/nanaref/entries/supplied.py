"""The starters, samples and examples that nanaref supplies, and telling an untouched copy."""

import ast
import re
from functools import cache
from pathlib import Path

from nanaref.entries.kits import KITS
from nanaref.entries.scripts import parse
from nanaref_sdk.serving.loading import samples_folder, source_of

PYTHON_STARTER = Path(__file__).with_name("starter_bot.py")
_LARGEST = 64 << 10
_EXAMPLE = re.compile(r"^```(python|cpp)\b.*\n((?s:.*?))^```", re.MULTILINE)


def manual_folder() -> Path:
    """The authors' pages lie beside the samples, in an installed package and in a checkout."""
    return samples_folder().with_name("docs") / "authors"


def examples_in(page: Path) -> list[tuple[str, str]]:
    """The language and the code of each example on a page of the manual."""
    return _EXAMPLE.findall(page.read_text("utf-8"))


def is_untouched(source: Path) -> bool:
    """Whether a file is ours, but for its layout and, in Python, its comments and imports."""
    return source.stat().st_size < _LARGEST and _code_of(source) in _supplied_code()


@cache
def _supplied_code() -> set[str]:
    starters = [PYTHON_STARTER, *(kit.starter / kit.main_file for kit in KITS)]
    return set(map(_code_of, [*starters, *samples_folder().rglob("*.py")]))


def _code_of(source: Path) -> str:
    text = source_of(source)
    tree = parse(text) if source.suffix.lower() == ".py" else None
    if tree is None:
        return repr(b"".join(text.split()))
    statements = tree.body[1:] if ast.get_docstring(tree) is not None else tree.body
    statements = [each for each in statements if not isinstance(each, ast.Import | ast.ImportFrom)]
    try:
        return "\n".join(map(ast.dump, statements))
    except RecursionError:
        return ""
