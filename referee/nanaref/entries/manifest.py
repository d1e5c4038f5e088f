"""Reading `bot.toml`."""

import difflib
import shlex
import tomllib
from dataclasses import dataclass
from pathlib import Path

from nanaref.files import open_text

MANIFEST = "bot.toml"
_KEYS = ("run", "build")
_LARGEST = 64 * 1024
_SHELL_SYNTAX = frozenset("|&;<>$*`\n")
# Text that is pasted from a web page or a document brings these along unseen.
_PASTED_SPACES = dict.fromkeys((0xA0, 0x1680, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000), " ")
_PASTED_SPACES |= dict.fromkeys((0xAD, 0x200B, 0x200E, 0x200F, 0x2060, 0xFEFF), "")
_EXAMPLE = 'run = ["node", "bot.js"]'


class UnusableBot(Exception):
    """A bot's files cannot be used as they are."""


@dataclass(frozen=True)
class Manifest:
    run: tuple[str, ...]
    build: tuple[str, ...] = ()


def read_manifest(path: Path) -> Manifest:
    if path.stat().st_size > _LARGEST:
        raise UnusableBot(f"{path} is over 64 KB. It needs only a line such as: {_EXAMPLE}")
    try:
        with open_text(path) as file:
            table = tomllib.loads(file.read().translate(_PASTED_SPACES))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UnusableBot(
            f"{path} is not valid TOML: {error}. It should read like this, with plain quotes: "
            + _EXAMPLE
        ) from None
    for key in table:
        if key not in _KEYS:
            near = difflib.get_close_matches(key.lower(), _KEYS, n=1)
            advice = f"Did you mean {near[0]!r}?" if near else "The keys are 'run' and 'build'."
            raise UnusableBot(f"{path} has the unknown key {key!r}. {advice}")
    run, build = (_command(path, key, table.get(key, [])) for key in _KEYS)
    if not run:
        raise UnusableBot(f"{path} does not say how to run the bot. Add a line such as: {_EXAMPLE}")
    return Manifest(run, build)


def _command(path: Path, key: str, value: object) -> tuple[str, ...]:
    if isinstance(value, str):
        try:
            words = shlex.split(value)
        except ValueError as error:
            raise UnusableBot(f"{path}: cannot read {key!r} as a command: {error}.") from None
        needs_shell = words and (_SHELL_SYNTAX & set(value) or "=" in words[0])
        value = ["sh", "-c", value] if needs_shell else words
    if not isinstance(value, list) or not all(
        isinstance(word, str) and "\0" not in word for word in value
    ):
        raise UnusableBot(f"{path}: {key!r} must be a string or a list of strings: {_EXAMPLE}")
    return tuple(value)
