"""Unpacking zip and tar archives from strangers, within limits."""

import bz2
import contextlib
import gzip
import io
import lzma
import os
import re
import shutil
import stat
import tarfile
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

from nanaref.entries.layout import DEEPEST, MOST_BYTES, MOST_FILES, is_clutter, is_left_out
from nanaref.entries.manifest import UnusableBot
from nanaref.files import real
from nanaref.text import size

_SUMMARY = "its archive cannot be used"
_UTF8_FLAG, _ENCRYPTED_FLAG = 0x800, 0x1
_LONGEST_LINK = 4096
_INDEX_BYTES_PER_FILE = 200
_LEFT_OUT_FACTOR = 10  # an environment is never unpacked, but it must be read past
_IN_AN_ENVIRONMENT = re.compile(r"(^|/)lib(64)?/(python[\d.]+/)?site-packages/", re.IGNORECASE)
_DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZ": bz2.open,
    b"\xfd7": lzma.open,
}
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, ValueError)


@dataclass
class Room:
    """What may still be unpacked. An archive shares it with those inside it."""

    most_bytes: int = MOST_BYTES
    most_files: int = MOST_FILES
    _kept: tuple[int, int] = (0, 0)
    _seen: tuple[int, int] = (0, 0)

    def take(self, byte_count: int, is_kept: bool) -> None:
        self._seen = (self._seen[0] + byte_count, self._seen[1] + 1)
        if is_kept:
            self._kept = (self._kept[0] + byte_count, self._kept[1] + 1)
        for (used, files), factor in ((self._kept, 1), (self._seen, _LEFT_OUT_FACTOR)):
            if used > self.most_bytes * factor or files > self.most_files * factor:
                raise self.overflow()

    def overflow(self) -> "_Refusal":
        return _Refusal(
            f"unpacks to more than the limit of {size(self.most_bytes)} and {self.most_files:,} "
            "files. Leave out what the bot does not need."
        )


class _Refusal(Exception):
    """The text reads on from the archive's name."""


class _Member(NamedTuple):
    name: str
    size: int
    open: Callable[[], IO[bytes] | None] | None
    link: str | None = None


def unpack(archive: Path, target: Path, room: Room) -> None:
    """Raises `UnusableBot`, and may then leave some files in `target`."""
    target.mkdir(parents=True, exist_ok=True)
    links = []
    try:
        with contextlib.closing(_members(archive, room)) as members:
            for member in members:
                path = target / (name := _safe_name(member.name))
                is_kept = bool(name.parts and (member.open or member.link)) and _is_wanted(name)
                room.take(member.size, is_kept)
                if is_kept and member.link:
                    links.append((path, member.link))
                elif is_kept and member.open and (source := member.open()):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    with source, path.open("wb") as file:
                        shutil.copyfileobj(source, file)
        # Links are made last, so that nothing is written through one.
        for path, link in links:
            _make_link(path, link, target)
    except _Refusal as refusal:
        raise UnusableBot(f"{archive} {refusal}", _SUMMARY) from None
    except (*_DAMAGE, OSError, NotImplementedError, RecursionError) as error:
        problem = getattr(error, "strerror", None) or error
        advice = "Make it again, as an ordinary zip."
        raise UnusableBot(f"{archive} cannot be unpacked ({problem}). {advice}", _SUMMARY) from None


def _is_wanted(name: PurePosixPath) -> bool:
    return not (any(map(is_clutter, name.parts)) or _IN_AN_ENVIRONMENT.search(str(name)))


def _safe_name(written: str) -> PurePosixPath:
    # Windows PowerShell writes backslashes, and macOS decomposes accented letters.
    name = PurePosixPath(unicodedata.normalize("NFC", written.replace("\\", "/")))
    if name.parts[1:] and (name.is_absolute() or re.fullmatch(r"\w:", name.parts[0])):
        raise _Refusal(f"holds the absolute path {written}. Pack the bot's folder itself.")
    if ".." in name.parts:
        raise _Refusal(f"holds {written}, which leads out of it. Pack the bot's folder itself.")
    if len(name.parts) > DEEPEST:
        raise _Refusal(f"has folders nested over {DEEPEST} deep. Flatten them.")
    return PurePosixPath() if name.is_absolute() else name


def _make_link(path: Path, link: str, target: Path) -> None:
    inside = [folder for folder in path.parents if target in folder.parents]
    if any(map(is_left_out, inside)):
        return
    if not all(real(end).is_relative_to(real(target)) for end in (path.parent, path.parent / link)):
        name = path.relative_to(target)
        raise _Refusal(f"holds {name}, a link that leads out of it. Replace it with a copy.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(link)


def _members(archive: Path, room: Room) -> Any:
    with archive.open("rb") as file:
        magic = file.read(2)
    if magic == b"PK" or (archive.suffix.lower() == ".zip" and zipfile.is_zipfile(archive)):
        return _zip_members(archive, room)
    return _tar_members(archive, _DECOMPRESSORS.get(magic, open), room)


def _zip_members(archive: Path, room: Room) -> Iterator[_Member]:
    with archive.open("rb") as file:
        # Opening it reads its whole index, whose size is in its last record.
        file.seek(max(0, archive.stat().st_size - 66_000))
        _, is_found, last_record = file.read().rpartition(b"PK\x05\x06")
        index_bytes = int.from_bytes(last_record[8:12], "little") if is_found else 0
        if 0xFFFFFFFF > index_bytes > room.most_files * _LEFT_OUT_FACTOR * _INDEX_BYTES_PER_FILE:
            raise room.overflow()
    with zipfile.ZipFile(archive) as zipped:
        for info in zipped.infolist():
            name = info.filename
            if not info.flag_bits & _UTF8_FLAG:  # macOS writes UTF-8 and does not say so
                name = os.fsdecode(info.orig_filename.encode("cp437"))
            if info.flag_bits & _ENCRYPTED_FLAG:
                raise _Refusal("has a password. Make it again without one.")
            if stat.S_ISLNK(info.external_attr >> 16) and info.file_size < _LONGEST_LINK:
                yield _Member(name, 0, None, os.fsdecode(zipped.read(info)))
            else:
                is_folder = name.endswith(("/", "\\"))
                opener = None if is_folder else partial(zipped.open, info)
                yield _Member(name, info.file_size, opener)


class _Bounded(io.RawIOBase):
    """A tar's headers can be of any size, and are read before they can be counted."""

    def __init__(self, stream: IO[bytes], room: Room) -> None:
        self._stream, self._room = stream, room
        self.left = 1 << 20

    def read(self, size: int = -1) -> bytes:
        self.left -= size
        if self.left < 0:
            raise self._room.overflow()
        return self._stream.read(size)


def _tar_members(archive: Path, opener: Callable[..., Any], room: Room) -> Iterator[_Member]:
    with opener(archive, "rb") as stream:
        bounded: Any = _Bounded(stream, room)
        with tarfile.open(fileobj=bounded, mode="r|") as tar:
            for info in tar:
                bounded.left += info.size + 8 * tarfile.BLOCKSIZE
                link = info.linkname if info.issym() else None
                if info.islnk():
                    link = os.path.relpath(info.linkname, PurePosixPath(info.name).parent)
                opens = partial(tar.extractfile, info) if info.isfile() else None
                yield _Member(info.name, info.size, opens, link)
