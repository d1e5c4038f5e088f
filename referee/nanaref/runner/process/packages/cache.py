"""Whole installs of wheels, kept between runs under a hash of what was asked for."""

import contextlib
import hashlib
import os
import shutil
import tempfile
from pathlib import Path

from nanaref.runner.process.workspace import folder_bytes, remove_tree

MAX_BYTES_FOR_ENTRIES = 10 << 30
"""Or the entrants of a ladder could fill the disk, one list of packages after another."""

# Earlier releases kept broken installs too, under no prefix. Those are never used.
_PREFIX = "whole-"
_SIZE_FILE = "counted-bytes"


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "nanaref", "packages")


def place_for(recipe: str) -> Path:
    return cache_folder() / f"{_PREFIX}{hashlib.sha256(recipe.encode()).hexdigest()[:32]}"


def keep(install: Path, place: Path, is_an_entrys: bool) -> Path:
    """Move an install to its place in the cache if there is room, and return where it now is."""
    with contextlib.suppress(OSError):  # the disk is full, or another run has kept it first
        if is_an_entrys:
            size = folder_bytes(install)
            if size + _bytes_kept_for_entries() > MAX_BYTES_FOR_ENTRIES:
                return install
            (install / _SIZE_FILE).write_bytes(b"%d" % size)
        place.parent.mkdir(parents=True, exist_ok=True)
        _move_whole(install, place)
    if not place.exists():
        return install
    remove_tree(install)
    return place


def _bytes_kept_for_entries() -> int:
    sizes = (file.read_bytes() for file in cache_folder().glob(f"{_PREFIX}*/{_SIZE_FILE}"))
    return sum(int(size) for size in sizes if size.isdigit())


def _move_whole(folder: Path, place: Path) -> None:
    try:
        folder.rename(place)
    except OSError:  # it is on another disk
        with tempfile.TemporaryDirectory(dir=place.parent) as staging:
            shutil.copytree(folder, Path(staging, "copy"), symlinks=True).rename(place)
