"""The rules for refusing an upload. They are applied before its body is read."""

import math
import re
from collections.abc import Sequence
from datetime import datetime

from nanaref.entries.kits import SOURCE_SUFFIXES
from nanaref.text import duration, over_limit

MAX_BYTES = 20 << 20
SMALL_BYTES = 200_000
"""So much fits in the editor. An upload of this size does not count if it fails its check."""
MAX_UPLOADS, MAX_TRIES, RATE_WINDOW_SECONDS = 10, 60, 600
RATE_LIMIT = f"You may make {MAX_UPLOADS} uploads in {duration(RATE_WINDOW_SECONDS)}."
ONE_FILE_SUFFIXES = (".py", ".py.txt", *SOURCE_SUFFIXES)
_ARCHIVES = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")
SUFFIXES = (*ONE_FILE_SUFFIXES, ".ipynb", *_ARCHIVES)


class Refusal(Exception):
    """A refused request, with its HTTP status and a message for the entrant."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def check_open(now: float, closes: datetime | None) -> None:
    if closes and now >= closes.timestamp():
        raise Refusal(403, f"Uploads closed at {format_time(closes)}.")


def check_rate(now: float, counted: Sequence[float], tries: Sequence[float]) -> None:
    """Raise `Refusal` if the entrant must wait. Both are times, oldest first.

    `tries` has every upload that was begun, and `counted` those that count towards the limit.
    """
    if wait := wait_for_room(now, counted, MAX_UPLOADS, RATE_WINDOW_SECONDS):
        raise Refusal(429, f"{RATE_LIMIT} Try again in {duration(wait)}.")
    if wait := wait_for_room(now, tries, MAX_TRIES, RATE_WINDOW_SECONDS):
        raise Refusal(429, f"That was {MAX_TRIES} tries in a row. Try again in {duration(wait)}.")


def uploads_left(now: float, counted: Sequence[float], tries: Sequence[float]) -> int:
    def room(times: Sequence[float], limit: int) -> int:
        return limit - sum(time > now - RATE_WINDOW_SECONDS for time in times)

    return max(0, min(room(counted, MAX_UPLOADS), room(tries, MAX_TRIES)))


def wait_for_room(now: float, times: Sequence[float], limit: int, window: float) -> int:
    """The seconds until the window holds fewer than `limit` of `times`, oldest first."""
    return max(0, math.ceil(times[-limit] + window - now)) if len(times) >= limit else 0


def suffix_for(name: str, length: str | None) -> str:
    """Check an upload's name and length, and return its file suffix. Raises `Refusal`."""
    if not (length and re.fullmatch(r"[0-9]{1,18}", length)):
        raise Refusal(411, "An upload must say its length, in Content-Length.")
    if int(length) > MAX_BYTES:
        raise Refusal(413, f"That is {over_limit(int(length), MAX_BYTES)}.")
    if not int(length):
        raise Refusal(400, "That file is empty.")
    suffix = next((ending for ending in SUFFIXES if name.lower().endswith(ending)), None)
    if not suffix:
        raise Refusal(415, "Upload a source file, a notebook, or a zip of a bot's folder.")
    return suffix


def format_time(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M} {moment.tzinfo}"
