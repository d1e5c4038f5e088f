"""What to tell an author whose bot stopped in a notebook's cell."""

import re
import tempfile
from pathlib import Path

from nanaref.entries.manifest import UnusableBot
from nanaref.entries.notebooks import cell_at
from nanaref.entries.unpacking import find_bot
from nanaref.files import open_text
from nanaref.text import one_line

_TOP_FRAME = re.compile(r'File "([^"\n]{1,500})", line (\d{1,9}),? in <module>')


def advice_on_cells(entry: Path, failure: str) -> str:
    """Lines to add when a `failure` to start points into the script that a notebook became."""
    lines = {re.split(r"[\\/]", file)[-1]: int(line) for file, line in _TOP_FRAME.findall(failure)}
    if not lines:
        return ""
    with tempfile.TemporaryDirectory(prefix="nanaref-") as staging:
        try:
            found = find_bot(entry, Path(staging))
        except (UnusableBot, OSError):
            return ""
        notebook, line = found.origins.get(found.main), lines.get(found.main.name)
        if not (notebook and line):
            return ""
        with open_text(found.main) as file:
            cell = cell_at(file.read(), line)
    if not cell:
        return ""
    said = f"{found.main.name} is made from {notebook.name}. Its line {line} is in {cell}."
    return f"\n{one_line(said)}\nIf the bot does not need that cell, remove it."
