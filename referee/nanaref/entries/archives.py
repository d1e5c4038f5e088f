"""Unpacking zip and tar archives from strangers, within limits."""

import bz2
import contextlib
import gzip
import io
import lzma
import posixpath
import re
import shutil
import stat
import struct
import tarfile
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

from nanaref.entries.layout import (
    CODE_SUFFIXES,
    DEEPEST,
    MAX_BYTES,
    MAX_FILES,
    is_clutter,
    is_left_out,
    stays_inside,
)
from nanaref.entries.links import LONGEST_LINK, make_link
from nanaref.entries.manifest import UnusableBot
from nanaref.files import real_path
from nanaref.text import size

_SUMMARY = "its archive cannot be used"
_UTF8_FLAG = 0x800
_ENCRYPTED_FLAG = 0x1
_UNICODE_PATH_FIELD = 0x7075
_LAST_RECORD = b"PK\x05\x06"
_LAST_RECORD_REACH = 66_000  # a comment of up to 64 KB may follow it
_SIZE_IS_ELSEWHERE = 0xFFFFFFFF
_FIRST_TAR_HEADERS = 1 << 20
_TAR_HEADERS_PER_FILE = 8 * tarfile.BLOCKSIZE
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
class UnpackBudget:
    """What may still be unpacked. An archive shares it with those inside it."""

    max_bytes: int = MAX_BYTES
    max_files: int = MAX_FILES
    _kept_bytes: int = 0
    _kept_files: int = 0
    _seen_bytes: int = 0
    _seen_files: int = 0

    def take(self, byte_count: int, is_kept: bool) -> None:
        self._seen_bytes += byte_count
        self._seen_files += 1
        if is_kept:
            self._kept_bytes += byte_count
            self._kept_files += 1
        if (
            self._kept_bytes > self.max_bytes
            or self._kept_files > self.max_files
            or self._seen_bytes > self.max_bytes * _LEFT_OUT_FACTOR
            or self._seen_files > self.max_files * _LEFT_OUT_FACTOR
        ):
            raise self.overflow()

    def overflow(self) -> "_Refusal":
        return _Refusal(
            f"unpacks to more than the limit of {size(self.max_bytes)} and {self.max_files:,} "
            "files. Leave out what the bot does not need."
        )


@dataclass
class Unpacked:
    """What became of an archive's names."""

    left_out: list[tuple[str, str]] = field(default_factory=list)
    """The name of each file that is not on the disk, with the reason."""
    hashed_as: dict[str, str] = field(default_factory=dict)
    """For a file's or folder's name that a zip has in a code page, the bytes that it has there.

    Stored hashes cover those, and not the name as it reads.
    """


class _Refusal(Exception):
    """The text reads on from the archive's name."""


class _Member(NamedTuple):
    name: str
    size: int
    open: Callable[[], IO[bytes] | None] | None
    """None for a folder, a link or a device."""
    link: str | None = None
    hashed_as: str = ""
    is_folder: bool = False


def unpack(archive: Path, target: Path, budget: UnpackBudget) -> Unpacked:
    """Unpack into `target`. Raises `UnusableBot`, and may then leave some files there."""
    target.mkdir(parents=True, exist_ok=True)
    try:
        with contextlib.closing(_members(archive, budget)) as members:
            return _write_all(members, target, budget)
    except _Refusal as refusal:
        raise UnusableBot(f"{archive} {refusal}", _SUMMARY) from None
    except (*_DAMAGE, OSError, NotImplementedError, RecursionError) as error:
        problem = getattr(error, "strerror", None) or error
        advice = "Make it again, as an ordinary zip."
        raise UnusableBot(f"{archive} cannot be unpacked ({problem}). {advice}", _SUMMARY) from None


def _write_all(members: Iterable[_Member], target: Path, budget: UnpackBudget) -> Unpacked:
    unpacked, to_link = Unpacked(), []
    for member in members:
        name = _safe_name(member.name)
        failure_message = _why_left_out(member, name)
        budget.take(member.size, is_kept=not (member.is_folder or failure_message))
        if member.is_folder:
            continue
        if failure_message:
            unpacked.left_out.append((str(name), failure_message))
            continue
        path = _place_of(name, target)
        for part, as_bytes in zip(name.parts, _as_path(member.hashed_as).parts, strict=False):
            if part != as_bytes:
                unpacked.hashed_as[part] = as_bytes
        if member.link:
            to_link.append((path, member.link))
        elif member.open and (source := member.open()):
            if path.exists():
                unpacked.left_out.append((str(name), "a later file in the archive has its name"))
            path.parent.mkdir(parents=True, exist_ok=True)
            with source, path.open("wb") as file:
                shutil.copyfileobj(source, file)
    # Links are made last, so that nothing is written through one.
    for path, link in to_link:
        if any(is_left_out(folder) for folder in path.parents if target in folder.parents):
            name_there = path.relative_to(target).as_posix()
            unpacked.left_out.append((name_there, "it is a link in an environment or a cache"))
        else:
            _make_link(path, link, target)
    return unpacked


def may_hold_code(archive: Path) -> bool:
    """False for a zip of data alone, such as a model's weights. A tar has no index to look at."""
    if (
        archive.suffix.lower() != ".zip"
        or _index_bytes(archive) > MAX_FILES * _INDEX_BYTES_PER_FILE
    ):
        return True
    try:
        with zipfile.ZipFile(archive) as files:
            return any(name.lower().endswith(CODE_SUFFIXES) for name in files.namelist())
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile):
        return True


def _why_left_out(member: _Member, name: PurePosixPath) -> str:
    if not (name.parts and (member.open or member.link)):
        return "it is no ordinary file"
    if any(map(is_clutter, name.parts)):
        return "a tool left it there"
    return "it is an installed package" if _IN_AN_ENVIRONMENT.search(str(name)) else ""


def _as_path(written: str) -> PurePosixPath:
    # Windows PowerShell writes backslashes, and macOS decomposes accented letters.
    return PurePosixPath(unicodedata.normalize("NFC", written.replace("\\", "/")))


def _safe_name(written: str) -> PurePosixPath:
    name = _as_path(written)
    if name.parts[1:] and (name.is_absolute() or re.fullmatch(r"\w:", name.parts[0])):
        raise _Refusal(f"holds the absolute path {written}. Pack the bot's folder itself.")
    if ".." in name.parts:
        raise _Refusal(f"holds {written}, which leads out of it. Pack the bot's folder itself.")
    if len(name.parts) > DEEPEST:
        raise _Refusal(f"has folders nested over {DEEPEST} deep. Flatten them.")
    return PurePosixPath() if name.is_absolute() else name


def _place_of(name: PurePosixPath, target: Path) -> Path:
    """Where the member goes. On Windows a name such as `aux` or `c:x` would lead elsewhere."""
    if not stays_inside(name, target):
        raise _Refusal(f"holds {name}, a name that no file can have on this system. Rename it.")
    return target / name


def _make_link(path: Path, link: str, target: Path) -> None:
    if not all(
        real_path(end).is_relative_to(real_path(target))
        for end in (path.parent, path.parent / link)
    ):
        name = path.relative_to(target)
        raise _Refusal(f"holds {name}, a link that leads out of it. Replace it with a copy.")
    path.parent.mkdir(parents=True, exist_ok=True)
    make_link(path, link)


def _members(archive: Path, budget: UnpackBudget) -> Generator[_Member, None, None]:
    with archive.open("rb") as file:
        magic = file.read(2)
    if magic == b"PK" or (archive.suffix.lower() == ".zip" and zipfile.is_zipfile(archive)):
        return _zip_members(archive, budget)
    return _tar_members(archive, _DECOMPRESSORS.get(magic, open), budget)


def _zip_members(archive: Path, budget: UnpackBudget) -> Generator[_Member, None, None]:
    # Opening it reads its whole index at once.
    if _index_bytes(archive) > budget.max_files * _LEFT_OUT_FACTOR * _INDEX_BYTES_PER_FILE:
        raise budget.overflow()
    with zipfile.ZipFile(archive) as zipped:
        for info in zipped.infolist():
            if info.flag_bits & _ENCRYPTED_FLAG:
                raise _Refusal("has a password. Make it again without one.")
            name, hashed_as = info.filename, ""
            if not info.flag_bits & _UTF8_FLAG:
                written = info.orig_filename.encode("cp437")
                name = _unflagged_name(written, info.extra)
                hashed_as = written.decode(errors="surrogateescape")
            if stat.S_ISLNK(info.external_attr >> 16) and info.file_size < LONGEST_LINK:
                link = zipped.read(info).decode(errors="surrogateescape")
                yield _Member(name, 0, None, link, hashed_as)
            elif name.endswith(("/", "\\")):
                yield _Member(name, info.file_size, None, is_folder=True)
            else:
                yield _Member(name, info.file_size, partial(zipped.open, info), None, hashed_as)


def _index_bytes(archive: Path) -> int:
    """The size of a zip's index, as its last record gives it, or 0 if that does not say."""
    with archive.open("rb") as file:
        file.seek(max(0, archive.stat().st_size - _LAST_RECORD_REACH))
        _, is_found, record = file.read().rpartition(_LAST_RECORD)
    stated = int.from_bytes(record[8:12], "little")
    return stated if is_found and stated != _SIZE_IS_ELSEWHERE else 0


def _unflagged_name(written: bytes, extra: bytes) -> str:
    """A name that the zip does not mark as UTF-8. It is cp437, unless an extra field gives it."""
    spellings = [written]  # macOS writes UTF-8 and does not say so
    version_and_check = struct.pack("<BL", 1, zlib.crc32(written))
    at = 0
    while at + 4 <= len(extra):
        kind, length = struct.unpack_from("<HH", extra, at)
        content = extra[at + 4 : at + 4 + length]
        if kind == _UNICODE_PATH_FIELD and content.startswith(version_and_check):
            spellings.insert(0, content.removeprefix(version_and_check) or written)
        at += 4 + length
    for spelling in spellings:
        with contextlib.suppress(UnicodeDecodeError):
            return spelling.decode()
    return written.decode("cp437")


class _Bounded(io.RawIOBase):
    """A stream that gives only so much. A tar's headers are read before they can be counted."""

    def __init__(self, stream: IO[bytes], budget: UnpackBudget) -> None:
        self._stream, self._room = stream, budget
        self.left = _FIRST_TAR_HEADERS

    def read(self, size: int = -1) -> bytes:
        self.left -= size
        if self.left < 0:
            raise self._room.overflow()
        return self._stream.read(size)


def _tar_members(
    archive: Path, opener: Callable[..., Any], budget: UnpackBudget
) -> Generator[_Member, None, None]:
    with opener(archive, "rb") as stream:
        bounded: Any = _Bounded(stream, budget)
        with tarfile.open(fileobj=bounded, mode="r|") as tar:
            for info in tar:
                bounded.left += info.size + _TAR_HEADERS_PER_FILE
                link = info.linkname if info.issym() else None
                if info.islnk():
                    link = posixpath.relpath(info.linkname, PurePosixPath(info.name).parent)
                opens = partial(tar.extractfile, info) if info.isfile() else None
                yield _Member(info.name, info.size, opens, link, is_folder=info.isdir())
