"""Why a bot did not start, with the cause first."""

import builtins
import re
from pathlib import PurePosixPath

_FRAME = re.compile(r'^  File "(.+?)", line (\d+)', re.MULTILINE)
_PYTHON_ERROR = re.compile(r"^([A-Za-z_][\w.]*)(?::.*)?$", re.MULTILINE)
_UNUSABLE_CLASS = re.compile(
    r"(.*? (has no Bot class|has several Bot classes|is not a Bot class|needs a method play))\b"
)
# As compilers and Node put it: bot.cpp:3:5, Bot.java:3, /bot/bot.js:3.
_PLACE = re.compile(
    r"^(?:[^\n]*error[^\n]*\n *--> )?(\S+\.\w+):(\d+)(?::\d+)?(?::.*error.*)?$", re.M
)
_NODE_ERROR = re.compile(r"^((?:Syntax|Type|Reference|Range)?Error): ", re.MULTILINE)


class StartFailure(Exception):
    """`reason` is for the organiser and the author, and `detail` is the bot's own output.

    Both can expose its code, so `public_reason` holds none of the bot's text.
    """

    def __init__(self, reason: str, detail: str = "", public_reason: str = "") -> None:
        super().__init__(reason, detail, public_reason)
        self.reason, self.detail, self.public_reason = reason, detail, public_reason or reason


def with_cause(symptom: str, output: str, code: PurePosixPath) -> StartFailure:
    """Name the error in `output` if there is one. `code` is where the bot saw its own files."""

    def place(file: str, line: str) -> str | None:
        path = code / file
        is_own = path.is_relative_to(code) and not file.startswith("<")
        return f" in {path.relative_to(code)}, line {line}" if is_own else None

    if found := _UNUSABLE_CLASS.match(output.rpartition("\n")[2]):
        return StartFailure(found[1], output, "it has no Bot class that can be used")
    frames = list(_FRAME.finditer(output))
    if frames and (error := _PYTHON_ERROR.search(output, frames[-1].end())):
        where = next(filter(None, (place(*frame.groups()) for frame in reversed(frames))), "")
        is_built_in = isinstance(getattr(builtins, error[1], None), type)
        public = error[1] if is_built_in else "it raised an exception"
        return StartFailure(f"{error[1]}{where}", output, public)
    for found in _PLACE.finditer(output):
        if where := place(*found.groups()) or "":
            kind = error[1] if (error := _NODE_ERROR.search(output)) else "a compile error"
            return StartFailure(f"{kind}{where}", output, kind)
    return StartFailure(symptom, output)
