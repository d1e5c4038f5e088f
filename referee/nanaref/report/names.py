"""Names that can be told apart where there is little room."""

from collections.abc import Sequence
from itertools import pairwise
from os.path import commonprefix

_LONGEST = 22
_HEAD = 7


def seat_names(bots: Sequence[str]) -> list[str]:
    """The bots' names, with the seat after any that sits more than once."""
    return [f"{name} ({seat})" if bots.count(name) > 1 else name for seat, name in enumerate(bots)]


def short_names(names: Sequence[str]) -> list[str]:
    """Shorten the long ones, keeping the place where each differs from the name most like it."""
    alike_for = dict.fromkeys(names, 0)
    for pair in pairwise(sorted(alike_for)):
        for name in pair:
            alike_for[name] = max(alike_for[name], len(commonprefix(pair)))  # noqa: RUF071
    short = {name: _shortened(name, alike) for name, alike in alike_for.items()}
    taken = list(short.values())
    return [short[name] if taken.count(short[name]) == 1 else name for name in names]


def _shortened(name: str, alike_for: int) -> str:
    """Cut a name that begins with `alike_for` letters of another's, but not where they part."""
    if len(name) <= _LONGEST:
        return name
    if alike_for < _HEAD:  # show its end, where a namesake elsewhere in the field would differ
        alike_for = len(name)
    if alike_for < _LONGEST - 1:
        return f"{name[: _LONGEST - 1].rstrip()}…"
    room = _LONGEST - _HEAD - 1
    start = min(alike_for - room // 2, len(name) - room)
    space = name.find(" ", start - 1, alike_for)
    rest = name[space + 1 :] if space >= 0 else name[start:]
    if len(rest) > room:
        rest = f"{rest[: room - 1].rstrip()}…"
    return f"{name[:_HEAD].rstrip()}…{rest}"
