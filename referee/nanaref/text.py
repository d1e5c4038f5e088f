"""Small pieces of wording, and making other people's text safe to show."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

# Controls, line and paragraph separators, bidirectional overrides and lone surrogates.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_ESCAPE = re.compile(r"\\(x[0-9a-f]{2}|u[0-9a-f]{4}|[tnr])")
_PASTED_SPACES = dict.fromkeys((0xA0, 0x1680, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000), " ")
_PASTED_SPACES |= dict.fromkeys((0xAD, 0x200B, 0x200E, 0x200F, 0x2060, 0xFEFF), "")


def plain_spaces(text: str) -> str:
    """Text that is pasted from a web page or a document brings odd spaces along unseen."""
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
    """A path as it must be typed in a command."""
    text = str(path)
    return quoted(f"./{text}" if text.startswith("-") else text)


def quoted(text: str) -> str:
    """Text as one word of a command."""
    return shlex.quote(text)


def file_stem(name: str, number: int) -> str:
    """A short, harmless and unique file name for the bot with this name and number."""
    return re.sub(r"[^\w-]+", "_", name).strip("_-")[:40] + f"-{number}" if name else str(number)


def count(number: int, singular: str, plural: str = "") -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"


def listing(names: Sequence[str], most: int = 6) -> str:
    """As in "a, b and c", or "a, b and 9 more"."""
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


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
