"""Reading `bot.toml`."""

import difflib
import shlex
import tomllib
from dataclasses import dataclass
from pathlib import Path

from nanaref.files import open_text
from nanaref.text import plain_spaces

MANIFEST = "bot.toml"
_KEYS = ("run", "build", "protocol")
_PROTOCOLS = ("grpc", "stdio")
_LARGEST = 64 * 1024
_SHELL_SYNTAX = frozenset("|&;<>$*`\n")
_EXAMPLE = 'run = ["node", "bot.js"]'


class UnusableBot(Exception):
    """A bot's files cannot be used as they are. `summary` names none of them, so it is public."""

    def __init__(self, detail: str, summary: str = "its files cannot be used") -> None:
        super().__init__(detail)
        self.summary = summary


@dataclass(frozen=True)
class Manifest:
    run: tuple[str, ...]
    build: tuple[str, ...] = ()
    protocol: str = "grpc"


def read_manifest(path: Path) -> Manifest:
    if path.stat().st_size > _LARGEST:
        raise UnusableBot(f"{path} is over 64 KB. It needs only a line such as: {_EXAMPLE}")
    try:
        with open_text(path) as file:
            table = tomllib.loads(plain_spaces(file.read()))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UnusableBot(
            f"{path} is not valid TOML: {error}. It should read like this, with plain quotes: "
            + _EXAMPLE
        ) from None
    for key in table:
        if key not in _KEYS:
            near = difflib.get_close_matches(key.lower(), _KEYS, n=1)
            advice = f"Did you mean {near[0]!r}?" if near else f"The keys are {', '.join(_KEYS)}."
            raise UnusableBot(f"{path} has the unknown key {key!r}. {advice}")
    run, build = (_command(path, key, table.get(key, [])) for key in ("run", "build"))
    if not run:
        raise UnusableBot(f"{path} does not say how to run the bot. Add a line such as: {_EXAMPLE}")
    protocol = str(table.get("protocol", Manifest.protocol)).strip().lower()
    if protocol not in _PROTOCOLS:
        raise UnusableBot(f'{path}: the protocol is "grpc" or "stdio", not {protocol!r}.')
    return Manifest(run, build, protocol)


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
