"""Small pieces of wording, and making other people's text safe to show."""

import re
from collections.abc import Sequence
from pathlib import Path

# Controls, line and paragraph separators, bidirectional overrides and lone surrogates.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_ESCAPE = re.compile(r"\\(x[0-9a-f]{2}|u[0-9a-f]{4}|[tnr])")
_LONGEST_STEM = 40
_ODD_SPACES = (0xA0, 0x1680, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000)
_INVISIBLE = (0xAD, 0x200B, 0x200E, 0x200F, 0x2060, 0xFEFF)
_PASTED_SPACES = dict.fromkeys(_ODD_SPACES, " ") | dict.fromkeys(_INVISIBLE, "")

# To PowerShell a leading @ is special, and so is a comma that is not between two words.
_NEEDS_NO_QUOTES = re.compile(r"(?!@)[\w@%+=:./-]+(,[\w%+=:./-]+)*", re.ASCII)
_PLAIN_START = re.compile(r"\.*[A-Za-z/][\w./]*", re.ASCII)
_APOSTROPHES = re.compile("(['\u2018-\u201b]+)")  # PowerShell takes the curly ones for straight
_SPECIAL_IN_DOUBLE_QUOTES = re.compile('[$`!\\\\"\u201c-\u201e]')


def plain_spaces(text: str) -> str:
    """Make ordinary the odd spaces that come along unseen from a web page or a document."""
    return text.translate(_PASTED_SPACES)


def one_line(text: str) -> str:
    """`text` with whatever could steer a terminal written out as an escape."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def printable(text: str) -> str:
    """Like `one_line`, but lines and tabs stay."""
    return _UNSAFE.sub(
        lambda found: found[0] if found[0] in "\n\t" else one_line(found[0]),
        text.replace("\r\n", "\n"),
    )


def unescaped(text: str) -> str:
    """What `one_line` or `printable` was given, if it returned `text`."""
    return _ESCAPE.sub(lambda found: found[0].encode().decode("unicode_escape"), text)


def shell_word(path: Path | str) -> str:
    """A path as it must be typed in a command, with the forward slashes that any system takes."""
    text = str(path)
    if "\\" in text:
        text = Path(text).as_posix()
    is_awkward = _APOSTROPHES.search(text) and _SPECIAL_IN_DOUBLE_QUOTES.search(text)
    if text.startswith("-") or (is_awkward and not _PLAIN_START.match(text)):
        text = f"./{text}"
    return quoted(text)


def quoted(text: str) -> str:
    """Text as one word of a command, in a form that both sh and PowerShell read."""
    if _NEEDS_NO_QUOTES.fullmatch(text):
        return text
    if not _APOSTROPHES.search(text):
        return f"'{text}'"
    if not _SPECIAL_IN_DOUBLE_QUOTES.search(text):
        return f'"{text}"'
    # Both join quoted pieces into one word, but PowerShell only after a start with no quotes.
    plain = _PLAIN_START.match(text)
    start = plain[0] if plain else ""
    pieces = filter(None, _APOSTROPHES.split(text.removeprefix(start)))
    return start + "".join(f'"{p}"' if _APOSTROPHES.match(p) else f"'{p}'" for p in pieces)


def file_stem(name: str, number: int) -> str:
    """A short, harmless and unique file name for the bot with this name and number."""
    if not name:
        return str(number)
    harmless = re.sub(r"[^\w-]+", "_", name).strip("_-")
    return f"{harmless[:_LONGEST_STEM]}-{number}"


def count(number: int, singular: str, plural: str = "") -> str:
    if number == 1:
        return f"1 {singular}"
    return f"{number:,} {plural or singular + 's'}"


def listing(names: Sequence[str], most: int = 6) -> str:
    """As in "a, b and c", or "a, b and 9 more"."""
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} more"]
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


def size(byte_count: int) -> str:
    megabytes = byte_count / (1 << 20)
    is_rounder_in_megabytes = megabytes.is_integer() and megabytes % 512 and megabytes < 10_000
    if megabytes < 1024 or is_rounder_in_megabytes:
        return f"{megabytes:.4g} MB"
    return f"{megabytes / 1024:.4g} GB"
