"""Uploading a bot from a terminal. It works without the `serve` extra."""

import http.client
import io
import json
import math
import re
import time
import urllib.error
import urllib.parse
import urllib.request
import zipfile
from pathlib import Path
from typing import Any

from nanaref.entries.layout import files_of
from nanaref.entries.manifest import UnusableBot
from nanaref.errors import BadInput, Error
from nanaref.files import real_path, write_atomically
from nanaref.progress import OnNote
from nanaref.text import count, over_limit, quote_path

_LINK = re.compile(r"https?://[^\s?#]+/u/[0-9a-f]+")
_STEP_THAT_PASSED = re.compile(r"^  ok    .*\n", re.MULTILINE)
_POLL_SECONDS, _QUEUE_POLL_SECONDS, _RETRY_SECONDS = 0.3, 1.5, 60
_FEW_UPLOADS = 4
_NOT_A_LADDER = "What answers at that link is not a nanaref ladder. Check --to."


class _NoResponse(Error):
    pass


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """The link is a secret, and a redirected POST would lose its body."""

    def redirect_request(self, *details: Any) -> None:
        return None


def submit(path: Path, link: str, say: OnNote) -> bool:
    """Upload a bot, print its check's remarks and failure, and return whether it passed."""
    found = _LINK.fullmatch(link.strip().strip("<>").rstrip("/"))
    if not found:
        raise BadInput("--to takes the whole link that you were given: https://.../u/...")
    address = f"{found[0]}/uploads"
    name, content = pack_entry(path)
    before = _fetch_uploads(address)
    if before["refusal"]:
        raise Error(str(before["refusal"]))
    if len(content) > before["most_bytes"]:
        raise BadInput(
            f"{path} is {over_limit(len(content), before['most_bytes'])}. "
            "Remove what the bot does not need."
        )
    upload = _send(address, name, content, before["uploads"])
    say(f"Upload {upload['number']} is in, and will be checked.")
    if (left := before.get("uploads_left", math.inf) - 1) < _FEW_UPLOADS:
        say(f"If it passes, you have {count(left, 'upload')} left for the next few minutes.")
    reported, told_place = 0, math.inf
    while True:
        place = upload.get("place_in_queue")
        if place and 1 < place <= told_place / 2:
            say(f"It is number {place} in the queue.")
            told_place = place
        if new_text := _STEP_THAT_PASSED.sub("", upload["report"][reported:]).rstrip("\n"):
            say(new_text.replace(f"--bot {quote_path(name)}", f"--bot {quote_path(path)}"))
        reported = len(upload["report"])
        if upload["state"] in ("passed", "failed"):
            break
        time.sleep(_POLL_SECONDS if (place or 0) < 2 else _QUEUE_POLL_SECONDS)
        latest = _fetch_uploads(address, _RETRY_SECONDS)["uploads"]
        upload = next(each for each in latest if each["number"] == upload["number"])
    for file in upload["files"]:
        if re.fullmatch(r"match-\w+\.json", file):
            write_atomically(Path(file), _fetch(f"{address}/{upload['number']}/{file}"))
    return bool(upload["state"] == "passed")


def pack_entry(path: Path) -> tuple[str, bytes]:
    """An entry as one file: its name and its content."""
    if not path.is_dir():
        return path.name, path.read_bytes()
    content = io.BytesIO()
    try:
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as zipped:
            for file in files_of(path, also_without="node_modules"):
                zipped.write(file, real_path(path).name / file.relative_to(path))
    except UnusableBot as error:
        raise BadInput(str(error)) from None
    return f"{real_path(path).name}.zip", content.getvalue()


def _send(address: str, name: str, content: bytes, earlier: list[Any]) -> Any:
    """Post the file, and return the new upload. If the response is lost, check if it arrived."""
    try:
        return _fetch_json(f"{address}?name={urllib.parse.quote(name, errors='replace')}", content)
    except _NoResponse:
        latest = _fetch_uploads(address, _RETRY_SECONDS)["uploads"]
        last_number = earlier[0]["number"] if earlier else 0
        if latest and latest[0]["number"] > last_number:
            return latest[0]
        raise


def _fetch_uploads(address: str, retry_seconds: float = 0) -> Any:
    response = _fetch_json(address, retry_seconds=retry_seconds)
    if not (isinstance(response, dict) and response.keys() >= {"uploads", "refusal", "most_bytes"}):
        raise Error(_NOT_A_LADDER)
    return response


def _fetch_json(address: str, content: bytes | None = None, retry_seconds: float = 0) -> Any:
    try:
        return json.loads(_fetch(address, content, retry_seconds))
    except ValueError:
        raise Error(_NOT_A_LADDER) from None


def _fetch(address: str, content: bytes | None = None, retry_seconds: float = 0) -> bytes:
    """Return the response's body. Retry for `retry_seconds`, in case the server is restarting."""
    request = urllib.request.Request(address, content, {"Content-Type": "application/octet-stream"})
    opener = urllib.request.build_opener(_NoRedirects)
    deadline = time.monotonic() + retry_seconds
    while True:
        try:
            with opener.open(request, timeout=120) as response:
                return bytes(response.read())
        except urllib.error.HTTPError as error:
            if error.code < 500 or time.monotonic() > deadline:
                raise _refusal(error) from None
        except (OSError, http.client.HTTPException) as error:
            if time.monotonic() > deadline:
                host = urllib.parse.urlsplit(address).netloc
                reason = getattr(error, "reason", error)
                raise _NoResponse(
                    f"No ladder answers at {host} ({reason}). Try again later."
                ) from None
        time.sleep(1)


def _refusal(error: urllib.error.HTTPError) -> Error:
    if 300 <= error.code < 400:
        elsewhere = error.headers.get("Location", "another address").removesuffix("/uploads")
        return Error(
            f"That link leads on to {elsewhere[:200]}. If the ladder is there, give that as --to."
        )
    message = error.read(300).decode(errors="replace").strip()
    return Error(f"The ladder refused it ({error.code}): {message}")
