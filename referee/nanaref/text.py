"""Formatting counts, times and sizes, quoting for shells, and escaping untrusted text."""

import re
from collections.abc import Sequence
from pathlib import Path

# Controls, line and paragraph separators, bidirectional overrides and lone surrogates.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_ESCAPE = re.compile(r"\\(x[0-9a-f]{2}|u[0-9a-f]{4}|[tnr])")
_MAX_STEM_LENGTH = 40
_UNICODE_SPACES = (0xA0, 0x1680, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000)
_INVISIBLE = (0xAD, 0x200B, 0x200E, 0x200F, 0x2060, 0xFEFF)
_SPACE_TRANSLATIONS = dict.fromkeys(_UNICODE_SPACES, " ") | dict.fromkeys(_INVISIBLE, "")

# To PowerShell a leading @ is special, and so is a comma that is not between two words.
_NEEDS_NO_QUOTES = re.compile(r"(?!@)[\w@%+=:./-]+(,[\w%+=:./-]+)*", re.ASCII)
_PLAIN_START = re.compile(r"\.*[A-Za-z/][\w./]*", re.ASCII)
_APOSTROPHES = re.compile("(['\u2018-\u201b]+)")  # PowerShell treats curly ones as straight
_SPECIAL_IN_DOUBLE_QUOTES = re.compile('[$`!\\\\"\u201c-\u201e]')


def normalize_spaces(text: str) -> str:
    """Replace Unicode spaces with ASCII ones and drop invisible characters, for pasted text."""
    return text.translate(_SPACE_TRANSLATIONS)


def one_line(text: str) -> str:
    """Escape line breaks and any other character that could control a terminal."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def printable(text: str) -> str:
    """Like `one_line`, but keep newlines and tabs."""
    return _UNSAFE.sub(
        lambda found: found[0] if found[0] in "\n\t" else one_line(found[0]),
        text.replace("\r\n", "\n"),
    )


def unescaped(text: str) -> str:
    """Undo `one_line` or `printable`."""
    return _ESCAPE.sub(lambda found: found[0].encode().decode("unicode_escape"), text)


def quote_path(path: Path | str) -> str:
    """Quote a path for a command line, with forward slashes, which every system accepts."""
    text = str(path)
    if "\\" in text:
        text = Path(text).as_posix()
    needs_mixed_quotes = _APOSTROPHES.search(text) and _SPECIAL_IN_DOUBLE_QUOTES.search(text)
    if text.startswith("-") or (needs_mixed_quotes and not _PLAIN_START.match(text)):
        text = f"./{text}"
    return quoted(text)


def quote_paths(paths: Sequence[Path]) -> str:
    """Quote each path, from the working folder if it lies there."""
    here = Path.cwd()
    short = [path.relative_to(here) if path.is_relative_to(here) else path for path in paths]
    return " ".join(map(quote_path, short))


def quoted(text: str) -> str:
    """Quote text as one word of a command, in a form that both sh and PowerShell accept."""
    if _NEEDS_NO_QUOTES.fullmatch(text):
        return text
    if not _APOSTROPHES.search(text):
        return f"'{text}'"
    if not _SPECIAL_IN_DOUBLE_QUOTES.search(text):
        return f'"{text}"'
    # Both join quoted pieces into one word, but PowerShell only if the word starts unquoted.
    plain = _PLAIN_START.match(text)
    start = plain[0] if plain else ""
    pieces = filter(None, _APOSTROPHES.split(text.removeprefix(start)))
    return start + "".join(f'"{p}"' if _APOSTROPHES.match(p) else f"'{p}'" for p in pieces)


def file_stem(name: str, number: int) -> str:
    """A short, harmless and unique file name for the bot with this name and number."""
    if not name:
        return str(number)
    sanitized = re.sub(r"[^\w-]+", "_", name).strip("_-")
    return f"{sanitized[:_MAX_STEM_LENGTH]}-{number}"


def count(number: int, singular: str, plural: str = "") -> str:
    if number == 1:
        return f"1 {singular}"
    return f"{number:,} {plural or singular + 's'}"


def ordinal(number: int) -> str:
    endings = {} if number % 100 // 10 == 1 else {1: "st", 2: "nd", 3: "rd"}
    return f"{number}{endings.get(number % 10, 'th')}"


def listing(names: Sequence[str], limit: int = 6) -> str:
    """Join names as "a, b and c", or as "a, b and 9 more" if there are over `limit`."""
    if len(names) > limit:
        names = [*names[: limit - 1], f"{len(names) - limit + 1:,} more"]
    if len(names) < 2:
        return "".join(names)
    return f"{', '.join(names[:-1])} and {names[-1]}"


def matches(number: int) -> str:
    return count(number, "match", "matches")


def duration(seconds: float) -> str:
    if seconds < 0.000_9995:
        return f"{seconds * 1e6:.0f} µs"
    if seconds < 0.9995:
        return f"{seconds * 1e3:.3g} ms"
    if seconds < 120:
        return f"{seconds:.3g} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def over_limit(byte_count: int, limit: int) -> str:
    """The excess is given, since a size that is just over would round to the limit."""
    return f"{size(byte_count - limit)} over the limit of {size(limit)}"


def size(byte_count: int) -> str:
    if byte_count < 1 << 20:
        return count(byte_count, "byte") if byte_count < 1024 else f"{byte_count >> 10:,} KB"
    megabytes = byte_count / (1 << 20)
    is_rounder_in_megabytes = megabytes.is_integer() and megabytes % 512 and megabytes < 10_000
    if megabytes < 1024 or is_rounder_in_megabytes:
        return f"{megabytes:.4g} MB"
    return f"{megabytes / 1024:.4g} GB"
