"""What `debug` prints: its own lines, and between them the bot's output, indented."""

import codecs
import io
import re
from collections.abc import Callable
from typing import BinaryIO

from nanaref.report.faults import excerpt

_MAX_REMEMBERED = 50_000  # characters
_MAX_LINES = 200
_LINE_WITH_TEXT = re.compile(r"(?<=\n)(?=.)")


class Transcript:
    """A `debugging.Display`."""

    def __init__(
        self, write: Callable[[str], object], echoes_input: bool, requests: BinaryIO | None = None
    ) -> None:
        """`write` must escape control codes. With `echoes_input`, Enter starts a new line."""
        self._write, self._echoes_input, self._requests = write, echoes_input, requests
        utf_8 = codecs.getincrementaldecoder("utf-8")("backslashreplace")
        self._decoder = io.IncrementalNewlineDecoder(utf_8, translate=True)
        self.is_mid_line = False
        self._recent = ""
        """What the bot has printed since our last line."""

    def write(self, output: bytes) -> None:
        if text := self._decoder.decode(output):
            self._recent = (self._recent + text)[-_MAX_REMEMBERED:]
            indent = "" if self.is_mid_line else "  "
            self._write(indent + _LINE_WITH_TEXT.sub("  ", text))
            self.is_mid_line = not text.endswith("\n")

    def record_requests(self, requests: bytes) -> None:
        if self._requests:
            self._requests.write(requests)

    def note_typing(self) -> None:
        self.is_mid_line &= not self._echoes_input

    def say(self, *lines: str) -> None:
        """Print those of the lines that are not empty."""
        start = "\n" if self.is_mid_line else ""
        self._write(start + "".join(f"{line}\n" for line in lines if line))
        self.is_mid_line, self._recent = False, ""

    def not_yet_shown(self, detail: str) -> str:
        """A failure's detail, indented, without the lines that the bot has just printed."""
        lines = [line for line in detail.splitlines() if line.strip() not in self._recent]
        return excerpt("\n".join(lines), _MAX_LINES)
