"""Display names that stay distinct where there is little room."""

from collections.abc import Sequence
from itertools import pairwise
from os.path import commonprefix

_MAX_LENGTH = 22
_HEAD_LENGTH = 7


def seat_names(bots: Sequence[str]) -> list[str]:
    """The bots' names, with the seat after any that sits more than once."""
    return [f"{name} ({seat})" if bots.count(name) > 1 else name for seat, name in enumerate(bots)]


def short_names(names: Sequence[str]) -> list[str]:
    """Shorten long names, keeping the part where each differs from the name most like it."""
    common_lengths = dict.fromkeys(names, 0)
    for pair in pairwise(sorted(common_lengths)):
        for name in pair:
            common_lengths[name] = max(common_lengths[name], len(commonprefix(pair)))  # noqa: RUF071
    short = {name: _shortened(name, length) for name, length in common_lengths.items()}
    taken = list(short.values())
    return [short[name] if taken.count(short[name]) == 1 else name for name in names]


def _shortened(name: str, common_length: int) -> str:
    """Shorten a name whose first `common_length` characters are another's, keeping what differs."""
    if len(name) <= _MAX_LENGTH:
        return name
    if common_length < _HEAD_LENGTH:  # show the end, where a similar name in the field would differ
        common_length = len(name)
    if common_length < _MAX_LENGTH - 1:
        return f"{name[: _MAX_LENGTH - 1].rstrip()}…"
    room = _MAX_LENGTH - _HEAD_LENGTH - 1
    start = min(common_length - room // 2, len(name) - room)
    space = name.find(" ", start - 1, common_length)
    rest = name[space + 1 :] if space >= 0 else name[start:]
    if len(rest) > room:
        rest = f"{rest[: room - 1].rstrip()}…"
    return f"{name[:_HEAD_LENGTH].rstrip()}…{rest}"
