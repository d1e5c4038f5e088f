"""Uploading a bot from a terminal. It needs no extra."""

import http.client
import io
import json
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
from nanaref.files import real
from nanaref.progress import OnNote
from nanaref.text import shell_word, size

_LINK = re.compile(r"https?://[^\s?#]+/u/[0-9a-f]+")
_SECONDS_BETWEEN_LOOKS, _SECONDS_WITHOUT_AN_ANSWER = 0.3, 60


def submit(path: Path, link: str, say: OnNote) -> bool:
    """Tells the check as it runs, and returns whether it passed."""
    if not (found := _LINK.fullmatch(link.strip().strip("<>").rstrip("/"))):
        raise BadInput("--to takes the whole link that you were given: https://.../u/...")
    address, (name, content) = f"{found[0]}/uploads", _packed(path)
    before = _json(address)
    if before["refusal"]:
        raise Error(str(before["refusal"]))
    if len(content) > before["most_bytes"]:
        raise BadInput(
            f"{path} is {size(len(content))}, and the ladder takes {size(before['most_bytes'])}. "
            "Remove what the bot does not need."
        )
    upload, told = _json(f"{address}?name={urllib.parse.quote(name, errors='replace')}", content), 0
    say(f"Upload {upload['number']} is in, and will be checked.")
    while upload["state"] not in ("passed", "failed"):
        time.sleep(_SECONDS_BETWEEN_LOOKS)
        latest = _json(address, patience=_SECONDS_WITHOUT_AN_ANSWER)["uploads"]
        upload = next(each for each in latest if each["number"] == upload["number"])
        if news := upload["report"][told:].removesuffix("\n"):
            say(news.replace(f"--bot {shell_word(name)}", f"--bot {shell_word(path)}"))
        told = len(upload["report"])
    for file in upload["files"]:
        if re.fullmatch(r"match-\w+\.json", file):
            Path(file).write_bytes(_ask(f"{address}/{upload['number']}/{file}"))
    return bool(upload["state"] == "passed")


def _packed(path: Path) -> tuple[str, bytes]:
    if not path.is_dir():
        return path.name, path.read_bytes()
    packed = io.BytesIO()
    try:
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
            for file in files_of(path, also_without="node_modules"):
                archive.write(file, real(path).name / file.relative_to(path))
    except UnusableBot as error:
        raise BadInput(str(error)) from None
    return f"{real(path).name}.zip", packed.getvalue()


def _json(address: str, content: bytes | None = None, patience: float = 0) -> Any:
    try:
        return json.loads(_ask(address, content, patience))
    except ValueError:
        raise Error("What answers at that link is not a nanaref ladder. Check --to.") from None


def _ask(address: str, content: bytes | None = None, patience: float = 0) -> bytes:
    """`patience` is how long to wait for a server that is being restarted."""
    request = urllib.request.Request(address, content, {"Content-Type": "application/octet-stream"})
    gives_up = time.monotonic() + patience
    while True:
        try:
            with urllib.request.urlopen(request, timeout=120) as answer:
                return bytes(answer.read())
        except urllib.error.HTTPError as error:
            if error.code < 500 or time.monotonic() > gives_up:
                said = error.read(300).decode(errors="replace").strip()
                raise Error(f"The ladder refused it ({error.code}): {said}") from None
        except (OSError, http.client.HTTPException) as error:
            if time.monotonic() > gives_up:
                host, why = urllib.parse.urlsplit(address).netloc, getattr(error, "reason", error)
                raise Error(f"No ladder answers at {host} ({why}). Try again later.") from None
        time.sleep(1)
