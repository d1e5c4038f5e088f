"""Sorting the lines of a `requirements.txt`, so that only names and versions reach the index."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

# With no slash, colon, @, $ or # and no second word that starts with a dash, uv cannot read a
# line as anything but a package.
_PLAIN = re.compile(r"""(?!.*\s-)[\w .,\[\]<>=!~*+;'"()-]+""", re.ASCII)
_LOCAL_VERSION = re.compile(r"\+[\w.-]+")  # such as the +cpu of torch==2.9.1+cpu
_ON_THE_AUTHORS_DISK = re.compile(r"([\w.\[\],-]+) *@ *file:.*")


@dataclass
class Wanted:
    packages: list[str] = field(default_factory=list)
    """Names and versions."""
    addresses: list[str] = field(default_factory=list)
    """Lines that name a URL."""
    notes: list[str] = field(default_factory=list)


def sort_lines(lines: Iterable[str]) -> Wanted:
    wanted = Wanted()
    for line in lines:
        local = _ON_THE_AUTHORS_DISK.fullmatch(line)
        if package := as_package(line):
            wanted.packages.append(package)
        elif local and (package := as_package(local[1])):  # conda's `pip freeze` writes these
            wanted.packages.append(package)
            wanted.notes.append(another_version(line, package))
        elif "://" in line and not line.startswith("-"):
            wanted.addresses.append(line)
        else:
            wanted.notes.append(f"Ignored `{line}`: only packages' names and versions are read.")
    return wanted


def as_package(line: str) -> str | None:
    """The line in its standard form, if it is only a name with versions, extras and markers."""
    if not _PLAIN.fullmatch(line) or re.search(r"\.(whl|zip|tar\.gz)$", line):
        return None
    try:
        package = Requirement(line)
    except (InvalidRequirement, RecursionError):
        return None
    package.name = canonicalize_name(package.name)  # it has no dot, so it names no file
    return str(package)


def name_of(package: str) -> str:
    return Requirement(package).name


def is_among(package: str, versions: Mapping[str, str]) -> bool:
    """Whether one of these installed versions, by name, is what `package` asks for."""
    asked = Requirement(_LOCAL_VERSION.sub("", package))
    if asked.extras or asked.name not in versions:
        return False
    return asked.specifier.contains(versions[asked.name], prereleases=True)


def stand_ins(package: str) -> Iterator[str]:
    """What to try if `package` cannot be had, the nearest first."""
    public = _LOCAL_VERSION.sub("", package)
    if public != package:
        yield public
    any_version = Requirement(package)
    if any_version.specifier:
        any_version.specifier = SpecifierSet()
        yield str(any_version)


def another_version(line: str, stand_in: str) -> str:
    asked = Requirement(stand_in)
    instead = stand_in if asked.specifier else f"another version of {asked.name}"
    return f"`{line}` cannot be had here, so it gets {instead}."
