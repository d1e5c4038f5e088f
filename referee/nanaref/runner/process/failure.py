"""Explaining why a bot did not start, by finding the cause in its output."""

import builtins
import re
from pathlib import PurePath

_FRAME = re.compile(r'^  File "(.+?)", line (\d+)', re.MULTILINE)
_PYTHON_ERROR = re.compile(r"^([A-Za-z_][\w.]*)(?::.*)?$", re.MULTILINE)
_UNUSABLE_CLASS = re.compile(
    r"(.*? (has no Bot class|has several Bot classes|is not a Bot class|needs a method play))\b"
)
# As compilers and Node put it: bot.cpp:3:5, Bot.java:3, /bot/bot.js:3.
_LOCATION = re.compile(
    r"^(?:[^\n]*error[^\n]*\n *--> )?(\S+\.\w+):(\d+)(?::\d+)?(?::.*error.*)?$", re.M
)
_NODE_ERROR = re.compile(r"^((?:Syntax|Type|Reference|Range)?Error): ", re.MULTILINE)
_COMPILE_ERROR = "a compile error"
# How C, Python, Node, Java, curl, git, cargo and pip say that they could not get through.
_NO_NETWORK = re.compile(
    r"unreachable|connection refused|name resolution|not resolve|name or service not known"
    r"|ENOTFOUND|EAI_AGAIN|ECONNREFUSED|ENETUNREACH|UnknownHost|ConnectException|SocketException"
    r"|(failed|unable) to (connect|download|fetch|establish)|couldn.t connect|urlopen|getaddrinfo"
    r"|socket\.py|connect EACCES",
    re.IGNORECASE,
)
NO_SPACE = re.compile(r"No space left on device|Disk quota exceeded|ENOSPC|not enough space on")
OUT_OF_ROOM = re.compile(f"{NO_SPACE.pattern}|Too many open files|EMFILE|can't start new thread")
"""How a bot meets a limit that its matches share, when the system enforces it."""


class StartFailure(Exception):
    """A bot could not be installed, built or started.

    `reason` is for the organiser and the author, and `detail` is the bot's own output. Both can
    expose its code, so `public_reason` holds none of the bot's text.
    """

    def __init__(self, reason: str, detail: str = "", public_reason: str = "") -> None:
        super().__init__(reason, detail, public_reason)
        self.reason = reason
        self.detail = detail
        self.public_reason = public_reason or reason


def diagnose_failure(symptom: str, output: str, code: PurePath) -> StartFailure:
    """A failure that names the error in `output`, or else `symptom`.

    `code` is the path at which the bot saw its own files.
    """

    def location(file: str, line: str) -> str | None:
        path = code / file
        is_own = path.is_relative_to(code) and not file.startswith("<")
        return f" in {path.relative_to(code).as_posix()}, line {line}" if is_own else None

    last_line = output.rpartition("\n")[2]
    if found := _UNUSABLE_CLASS.match(last_line):
        advice = output.replace(f"{found[1]}. ", "")  # the reason is shown above it
        return StartFailure(found[1], advice, "it has no Bot class that can be used")
    frames = list(_FRAME.finditer(output))
    if frames and (error := _PYTHON_ERROR.search(output, frames[-1].end())):
        own_locations = [where for frame in frames if (where := location(*frame.groups()))]
        innermost = own_locations[-1] if own_locations else ""
        is_built_in = isinstance(getattr(builtins, error[1], None), type)
        public = error[1] if is_built_in else "it raised an exception"
        return StartFailure(f"{error[1]}{innermost}", output, public)
    for found in _LOCATION.finditer(output):
        if where := location(*found.groups()):
            error = _NODE_ERROR.search(output)
            kind = error[1] if error else _COMPILE_ERROR
            return StartFailure(f"{kind}{where}", output, kind)
    return StartFailure(symptom, output)


def with_network_advice(failure: StartFailure) -> StartFailure:
    """Tell the author that a failed build had no network, unless that cannot be the cause."""
    if failure.public_reason in (_COMPILE_ERROR, "SyntaxError"):
        return failure
    advice = (
        "A build has no network unless the organiser gives --online-builds. If this one downloads "
        "something, put that in the entry."
    )
    detail = f"{failure.detail}\n{advice}".strip()
    if _NO_NETWORK.search(failure.detail):
        return StartFailure("its build needs a network, which takes --online-builds", detail)
    return StartFailure(failure.reason, detail, failure.public_reason)
