"""What the editor on an entrant's page opens with."""

from pathlib import Path
from typing import NamedTuple

from nanaref.entries.supplied import PYTHON_STARTER
from nanaref.files import open_text
from nanaref.ladder.rules import ONE_FILE_SUFFIXES, SMALL_BYTES
from nanaref.ladder.uploads import Upload, Uploads


class EditorFile(NamedTuple):
    name: str
    code: str
    origin: str
    """Where it comes from, in words. It is empty, like the code, if the bot cannot be edited."""
    upload: int = 0


def starter() -> EditorFile:
    return _read(PYTHON_STARTER, "bot.py", "the starter")


def is_editable(file: Path) -> bool:
    is_one_file = file.name.lower().endswith(ONE_FILE_SUFFIXES) and file.is_file()
    return is_one_file and file.stat().st_size <= SMALL_BYTES


def file_of_upload(uploads: Uploads, upload: Upload) -> EditorFile:
    file = uploads.file_of(upload)
    if not is_editable(file):
        return EditorFile("bot.py", "", "", upload.number)
    return _read(file, upload.name, f"your upload {upload.number}", upload.number)


def opening_file(uploads: Uploads, owner: str, entry: Path | None) -> EditorFile:
    """The owner's bot, or a later try at mending it. `entry` is theirs in the folder of bots.

    A file in another language is no such try, unless it passes.
    """
    latest, suffix = None, entry.suffix if entry and is_editable(entry) else ".py"
    for upload in uploads.by_entrant[owner]:
        is_a_try = upload.suffix == suffix and is_editable(uploads.file_of(upload))
        if upload.state == "passed" or is_a_try:
            latest = upload
    if latest:
        return file_of_upload(uploads, latest)
    if not entry:
        return starter()
    if is_editable(entry):
        return _read(entry, f"bot{suffix}", "the organiser's copy")
    return EditorFile("bot.py", "", "")


def _read(file: Path, name: str, origin: str, upload: int = 0) -> EditorFile:
    with open_text(file) as text:
        return EditorFile(name, text.read(), origin, upload)
