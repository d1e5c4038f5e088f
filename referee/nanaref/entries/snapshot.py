"""Copying a bot's files, so that it plays as it was when the run began, and hashing them."""

import codecs
import hashlib
import os
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from nanaref.entries.discovery import BotSource, is_clutter
from nanaref.entries.manifest import MANIFEST, Manifest, UnusableBot, read_manifest
from nanaref.files import real
from nanaref.text import size

MOST_BYTES = 200 << 20
MOST_FILES = 10_000

# A folder that holds one of these is an environment, a cache, or nanaref's own output.
_MARKS_A_FOLDER_LEFT_OUT = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "results.sqlite")


class Snapshot(NamedTuple):
    """One version of a bot. Its files are in a workspace, under their hash."""

    name: str
    files_hash: str
    python_file: str | None = None
    manifest: Manifest | None = None
    folder_name: str = ""
    """What its author called the folder of its code, which that code may import by name."""


def take_snapshot(source: BotSource, snapshots: Path) -> Snapshot:
    """Copy the bot to `snapshots / files_hash`. Raises `UnusableBot`."""
    try:
        manifest = None
        if source.path.is_dir():
            root = source.path
            if (root / MANIFEST).is_file():
                _check_link(root / MANIFEST, root)
                manifest = read_manifest(root / MANIFEST)
            files = _within_limits(source.path, _walk(root, root, manifest))
        else:
            root = source.path.parent
            files = _within_limits(source.path, iter([source.path]))
    except OSError as error:
        raise _unreadable(error) from None

    digest = hashlib.sha256()
    with tempfile.TemporaryDirectory(dir=snapshots) as staging:
        copy = Path(staging, "bot")
        copy.mkdir()
        for file in files:
            name = file.relative_to(root)
            content_hash = _copy(file, copy / name, is_whole_bot=file == source.path)
            digest.update(os.fsencode(name) + b"\0" + content_hash)
        if not (snapshots / digest.hexdigest()).exists():
            copy.rename(snapshots / digest.hexdigest())
    python_file = "bot.py" if source.path.is_dir() else source.path.name
    folder_name = real(source.path).name if source.path.is_dir() else ""
    script = None if manifest else python_file
    return Snapshot(source.name, digest.hexdigest(), script, manifest, folder_name)


def _unreadable(error: OSError) -> UnusableBot:
    return UnusableBot(f"{error.filename} cannot be read: {error.strerror}.")


def _walk(folder: Path, root: Path, manifest: Manifest | None) -> Iterator[Path]:
    for entry in sorted(folder.iterdir()):
        if is_clutter(entry.name):
            continue
        if entry.name == "node_modules" and manifest and manifest.build:
            continue  # the build makes it again
        if entry.is_dir() and any((entry / mark).exists() for mark in _MARKS_A_FOLDER_LEFT_OUT):
            continue
        if entry.is_symlink():
            _check_link(entry, root)
            yield entry
        elif entry.is_dir():
            if len(entry.relative_to(root).parts) > 100:
                raise UnusableBot(f"{root} has folders nested over 100 deep. Flatten them.")
            yield from _walk(entry, root, manifest)
        elif entry.is_file():
            yield entry


def _check_link(path: Path, root: Path) -> None:
    if not real(path).is_relative_to(real(root)):
        raise UnusableBot(
            f"{path} is a link to something outside the bot's folder. Replace it with a copy."
        )


def _within_limits(bot: Path, files: Iterator[Path]) -> list[Path]:
    listed: list[Path] = []
    total = 0
    for file in files:
        listed.append(file)
        total += (file.stat() if file == bot else file.lstat()).st_size
        if total > MOST_BYTES or len(listed) > MOST_FILES:
            raise UnusableBot(
                f"{bot} is over the limit of {size(MOST_BYTES)} and {MOST_FILES:,} files, "
                f"reached at {file}. Remove what the bot does not need."
            )
    return listed


def _copy(file: Path, target: Path, is_whole_bot: bool) -> bytes:
    """Returns the hash of what was copied."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if file.is_symlink() and not is_whole_bot:
        link = os.path.relpath(os.path.realpath(file), real(file.parent))
        target.symlink_to(link)
        return hashlib.sha256(b"link " + os.fsencode(link)).digest()
    try:
        content = file.read_bytes()
    except OSError as error:
        raise _unreadable(error) from None
    is_script = file.suffix == ".sh" or content.startswith((b"#!", codecs.BOM_UTF8 + b"#!"))
    if is_script and b"\0" not in content:
        # A shell chokes on a script that was saved on Windows.
        content = content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
    target.write_bytes(content)
    # Archives lose the executable bit, so every file gets it.
    target.chmod(stat.S_IRWXU)
    return hashlib.sha256(content).digest()
