"""Recognising a command's earlier output, which is all that `--output` may replace."""

import re
from pathlib import Path

from nanaref.errors import BadInput
from nanaref.files import open_text

_MAX_CHARACTERS_READ = 1 << 16
# How each of a command's formats begins.
_BEGINNINGS = {
    "ranking": (
        r"[ |]*\\?#[ |]+Bot\b",
        r"[ |]*From[ |]+Matches[ |]+Wins",
        r"name,rank,mu,sigma,",
        r"name,.*,sandboxed(,provisional)?$",
        r'\{\n  "bots": \[\s*("|\]|\{\s*"name": .*\s*"rank": )',
        r'\{\n  "name": .*\n  "rank": ',
    ),
    "export": (r'\{"id": ?\d+, ?"mode":', r"match,seat,bot,\w+,won,rank,"),
    "check": (
        r'\{\n  "passed": ',
        r"name,path,passed,failed_step,",
        r"(.*\n)? *(ok|note|FAIL)  |Passed: ",
    ),
    "debug": (r'\{"hello":',),
    "links": (r"id,link$",),
    "similar": (r'\{\n  "pairs": ', r"a,b,same_code,", r"Bot +Is like ", r"No pair is "),
    "grade": (
        r'\{\n  "confidence": ',
        r" *Id  .*  Status\b",
        r".*[, ]status,(.*[, ])?files_hash\b",
    ),
}


def is_output_of(command: str, path: Path) -> bool:
    """Whether the file is empty, or begins as that command's output does."""
    with open_text(path) as file:
        start = file.read(_MAX_CHARACTERS_READ)
    return not start.strip() or any(re.match(each, start, re.M) for each in _BEGINNINGS[command])


def check_output(command: str, path: Path | None, option: str = "--output") -> None:
    if path and path.is_file() and not is_output_of(command, path):
        raise BadInput(
            f"{path} exists, and is not an earlier output of nanaref {command}, so it is left as "
            f"it is. Give {option} another name."
        )
