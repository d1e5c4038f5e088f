"""Complete installs of wheels, cached between runs under a hash of what was requested."""

import contextlib
import hashlib
import os
import shutil
import tempfile
from pathlib import Path

from nanaref.runner.process.workspace import folder_bytes, remove_tree

MAX_BYTES_FOR_ENTRIES = 10 << 30
"""Without a limit, a ladder's entrants could fill the disk with one package list after another."""

# Earlier releases kept broken installs too, under no prefix. Those are never used.
_PREFIX = "whole-"
_SIZE_FILE = "counted-bytes"


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "nanaref", "packages")


def path_for(recipe: str) -> Path:
    return cache_folder() / f"{_PREFIX}{hashlib.sha256(recipe.encode()).hexdigest()[:32]}"


def store(install: Path, destination: Path, is_for_entry: bool) -> Path:
    """Move an install into the cache if there is room, and return where it now is."""
    with contextlib.suppress(OSError):  # the disk is full, or another run has stored it first
        if is_for_entry:
            size = folder_bytes(install)
            if size + _bytes_stored_for_entries() > MAX_BYTES_FOR_ENTRIES:
                return install
            (install / _SIZE_FILE).write_bytes(b"%d" % size)
        destination.parent.mkdir(parents=True, exist_ok=True)
        _move_atomically(install, destination)
    if not destination.exists():
        return install
    remove_tree(install)
    return destination


def _bytes_stored_for_entries() -> int:
    sizes = (file.read_bytes() for file in cache_folder().glob(f"{_PREFIX}*/{_SIZE_FILE}"))
    return sum(int(size) for size in sizes if size.isdigit())


def _move_atomically(folder: Path, destination: Path) -> None:
    try:
        folder.rename(destination)
    except OSError:  # it is on another disk
        with tempfile.TemporaryDirectory(dir=destination.parent) as staging:
            shutil.copytree(folder, Path(staging, "copy"), symlinks=True).rename(destination)
