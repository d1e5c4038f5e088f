"""`--pattern`, by which an organiser describes a download of an unknown layout."""

import re
from collections import Counter
from collections.abc import Sequence

from nanaref.entries.roster import FILE_SUFFIX
from nanaref.errors import BadInput

_EXAMPLE = '"Contest_{id}_attempt_{order}_{file}"'
_PLACEHOLDERS = {
    "{id}": "(?P<id>[^/]+?)",
    "{student}": "(?P<student>[^/]+?)",
    "{order}": "(?P<order>[^/]+?)",
    "{file}": "(?P<file>[^/]+)",
    "*": "[^/]*?",
}
_SEPARATORS = (" - ", "_", "-", " ")


def compile_pattern(pattern: str) -> re.Pattern[str]:
    """Compile a `--pattern` to a regex that matches paths in the download, with forward slashes."""
    parts = re.split(r"(\{[^{}]*\}|\*)", pattern)
    for part in parts[1::2]:
        if part not in _PLACEHOLDERS:
            raise BadInput(f"--pattern has {part}. It may have {', '.join(_PLACEHOLDERS)}.")
        if part != "*" and parts.count(part) > 1:
            raise BadInput(f"--pattern has {part} twice. Write * in place of one.")
    if "{id}" not in parts:
        raise BadInput(f"--pattern needs {{id}}, where a name has the entrant's id: {_EXAMPLE}")
    expression = "".join(_PLACEHOLDERS.get(part, re.escape(part)) for part in parts)
    if pattern.endswith("{id}"):
        expression += f"(?i:{FILE_SUFFIX})?"
    return re.compile(expression)


def suggest_pattern(names: Sequence[str]) -> str:
    """Guess a pattern: what the names share, an id, perhaps an order, and then a file's name."""
    separator = max(_SEPARATORS, key=lambda each: sum(each in name for name in names))
    counts = Counter(name.count(separator) for name in sorted(names, key=len) if separator in name)
    if not counts:
        return "{id}"
    [(fields, _)] = counts.most_common(1)
    rows = [name.split(separator)[:fields] for name in names if name.count(separator) >= fields]
    columns = [set(column) for column in zip(*rows, strict=True)]
    varying = [index for index, words in enumerate(columns) if len(words) > 1]
    numbers = [index for index in varying if all(word[:1].isdigit() for word in columns[index])]
    parts = ["*" if index in varying else min(words) for index, words in enumerate(columns)]
    if not varying:
        return separator.join([*parts, "{id}"])
    id_index = next((index for index in varying if index not in numbers), varying[0])
    parts[id_index] = "{id}"
    if orders := [index for index in numbers if index != id_index]:
        parts[orders[-1]] = "{order}"
    return separator.join([*parts, "{file}"])
