"""Parsing the lines of a `requirements.txt`, so that only names and versions reach the index."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

# With no slash, colon, @, $ or # and no second word that starts with a dash, uv cannot read a
# line as anything but a package.
_PLAIN_REQUIREMENT = re.compile(r"""(?!.*\s-)[\w .,\[\]<>=!~*+;'"()-]+""", re.ASCII)
_LOCAL_VERSION = re.compile(r"\+[\w.-]+")  # such as the +cpu of torch==2.9.1+cpu
_LOCAL_FILE = re.compile(r"([\w.\[\],-]+) *@ *file:.*")


@dataclass
class ParsedRequirements:
    """The lines of a `requirements.txt` by kind, with notes for its author."""

    packages: list[str] = field(default_factory=list)
    """Names and versions."""
    urls: list[str] = field(default_factory=list)
    """Lines that name a URL."""
    notes: list[str] = field(default_factory=list)


def parse_lines(lines: Iterable[str]) -> ParsedRequirements:
    parsed = ParsedRequirements()
    for line in lines:
        local = _LOCAL_FILE.fullmatch(line)
        if package := as_package(line):
            parsed.packages.append(package)
        elif local and (package := as_package(local[1])):  # conda's `pip freeze` writes these
            parsed.packages.append(package)
            parsed.notes.append(fallback_note(line, package))
        elif "://" in line and not line.startswith("-"):
            parsed.urls.append(line)
        else:
            parsed.notes.append(f"Ignored `{line}`: only packages' names and versions are read.")
    return parsed


def as_package(line: str) -> str | None:
    """The line in its standard form, if it is only a name with versions, extras and markers."""
    if not _PLAIN_REQUIREMENT.fullmatch(line) or re.search(r"\.(whl|zip|tar\.gz)$", line):
        return None
    try:
        package = Requirement(line)
    except (InvalidRequirement, RecursionError):
        return None
    package.name = canonicalize_name(package.name)  # it has no dot, so it names no file
    return str(package)


def name_of(package: str) -> str:
    return Requirement(package).name


def is_satisfied(package: str, versions: Mapping[str, str]) -> bool:
    """Whether `versions`, the installed versions by name, has what `package` asks for."""
    requirement = Requirement(_LOCAL_VERSION.sub("", package))
    if requirement.extras or requirement.name not in versions:
        return False
    return requirement.specifier.contains(versions[requirement.name], prereleases=True)


def fallbacks(package: str) -> Iterator[str]:
    """Looser requirements to try if `package` is unavailable, the closest first."""
    public = _LOCAL_VERSION.sub("", package)
    if public != package:
        yield public
    any_version = Requirement(package)
    if any_version.specifier:
        any_version.specifier = SpecifierSet()
        yield str(any_version)


def fallback_note(line: str, fallback: str) -> str:
    requirement = Requirement(fallback)
    instead = fallback if requirement.specifier else f"another version of {requirement.name}"
    return f"`{line}` cannot be had here, so it gets {instead}."
