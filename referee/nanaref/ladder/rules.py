"""The rules for refusing an upload. They are applied before its body is read."""

import re
from collections.abc import Sequence
from datetime import datetime

from nanaref.entries.kits import SOURCE_SUFFIXES
from nanaref.text import duration, size

MAX_BYTES = 20 << 20
MAX_UPLOADS, RATE_WINDOW_SECONDS = 10, 600
LIMITS = f"At most {size(MAX_BYTES)}, and {MAX_UPLOADS} uploads in {duration(RATE_WINDOW_SECONDS)}."
_ARCHIVES = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")
SUFFIXES = (".py", ".py.txt", ".ipynb", *_ARCHIVES, *SOURCE_SUFFIXES)


class Refusal(Exception):
    """A refused request, with its HTTP status and a message for the entrant."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def check_timing(
    now: float, closes: datetime | None, upload_times: Sequence[float], is_busy: bool
) -> None:
    """Raise `Refusal` if the entrant may not upload now. `upload_times` is oldest first."""
    if closes and now >= closes.timestamp():
        raise Refusal(403, f"Uploads closed at {format_time(closes)}.")
    if is_busy:
        raise Refusal(429, "Your last upload is still being checked. Wait for it to finish.")
    wait = (
        upload_times[-MAX_UPLOADS] + RATE_WINDOW_SECONDS - now
        if len(upload_times) >= MAX_UPLOADS
        else 0
    )
    if wait > 0:
        raise Refusal(429, f"{LIMITS} Try again in {duration(max(1, round(wait)))}.")


def suffix_for(name: str, length: str | None) -> str:
    """Check an upload's name and length, and return its file suffix. Raises `Refusal`."""
    if not (length and re.fullmatch(r"[0-9]{1,18}", length)):
        raise Refusal(411, "An upload must say its length, in Content-Length.")
    if int(length) > MAX_BYTES:
        raise Refusal(413, f"That is {size(int(length))}, and the limit is {size(MAX_BYTES)}.")
    if not int(length):
        raise Refusal(400, "That file is empty.")
    suffix = next((ending for ending in SUFFIXES if name.lower().endswith(ending)), None)
    if not suffix:
        raise Refusal(415, "Upload a source file, a notebook, or a zip of a bot's folder.")
    return suffix


def format_time(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M} {moment.tzinfo}"
