"""Reading the code cells of a Jupyter or Colab notebook."""

import json
import re

_COMMENTS_BEFORE_A_CELL_MAGIC = re.compile(r"\A(?:[ \t]*+(?:#.*+)?\n)*+(?=[ \t]*%%)")
# It changes nothing, but would make one statement of its cell.
_TIMING = re.compile(r"\A[ \t]*+%%time[ \t]*+\n")


def code_cells(saved: str | bytes) -> dict[int, str]:
    """The source of each code cell, by its number among all the cells. Raises `ValueError`."""
    try:
        cells = enumerate(json.loads(saved)["cells"], 1)
        code = {n: "".join(c.get("source", "")) for n, c in cells if c["cell_type"] == "code"}
    except (LookupError, TypeError, RecursionError):
        raise ValueError("it has no list of cells") from None
    return {number: _as_it_runs(source) for number, source in code.items()}


def _as_it_runs(source: str) -> str:
    # Colab lets comments come before a cell magic, and IPython does not.
    source = _COMMENTS_BEFORE_A_CELL_MAGIC.sub("", re.sub("\r\n?", "\n", source))
    return _TIMING.sub("", source)
