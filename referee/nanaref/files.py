"""Reading the text that people save, and writing files whole."""

import io
import json
from pathlib import Path
from typing import TextIO


def open_text(path: Path) -> TextIO:
    """UTF-8, UTF-16 or UTF-32, with any line ends. A stray byte reads as U+FFFD."""
    file = io.BufferedReader(io.FileIO(path))
    return io.TextIOWrapper(file, json.detect_encoding(file.peek(4)), errors="replace")
