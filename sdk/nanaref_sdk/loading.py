"""Finding the Bot class in a source file, and explaining its failures to its author."""

import importlib.util
import json
import linecache
import sys
import traceback
from pathlib import Path

from nanaref_sdk.bot import Bot

_SDK_FOLDER = str(Path(__file__).parent)
_LONGEST_FAILURE = 8000
ONLY_CLASSES = (
    "Each match makes its own instance, so give the class itself, and put any settings in a "
    "subclass."
)


class NoBotClass(Exception):
    """A file does not say which class is the bot."""


def load_bot(path: Path) -> type[Bot]:
    """Import `path`, with its folder on the import path, and return its Bot class."""
    path = path.absolute()
    # A lone file goes last, so that a bot called statistics.py does not import itself.
    sys.path.insert(0 if path.name == "bot.py" else len(sys.path), str(path.parent))
    spec = importlib.util.spec_from_loader("bot", loader=None, origin=str(path))
    assert spec is not None
    module = sys.modules["bot"] = importlib.util.module_from_spec(spec)
    module.__file__ = str(path)
    code = compile(_read_source(path), path, "exec", dont_inherit=True)
    exec(code, vars(module))
    return _bot_class(vars(module), path.name, "BOT" in code.co_names)


def _read_source(path: Path) -> bytes:
    """Windows tools save UTF-16, which Python cannot read. Any other source passes unchanged."""
    saved = path.read_bytes()
    text = saved.decode(json.detect_encoding(saved), "surrogateescape")
    source = text.encode(errors="surrogateescape")
    lines = source.decode(errors="replace").split("\n")
    linecache.cache[str(path)] = (len(source), None, [f"{line}\n" for line in lines], str(path))
    return source


def _bot_class(names: dict[str, object], file_name: str, says_bot: bool) -> type[Bot]:
    """Unless the file itself `says_bot`, any `BOT` came with an `import *`."""
    classes = {
        name: found
        for name, found in names.items()
        if isinstance(found, type) and issubclass(found, Bot) and found is not Bot
    }
    candidates = {found for found in classes.values() if found.__module__ == "bot"}
    if says_bot or not candidates:
        if "BOT" in classes:
            return classes["BOT"]
        if isinstance(names.get("BOT"), Bot) or callable(names.get("BOT")):
            raise NoBotClass(f"BOT in {file_name} is not a Bot class. {ONLY_CLASSES}")
    candidates = candidates or set(classes.values())
    leaves = candidates - {base for found in candidates for base in found.__mro__[1:]}
    if not leaves:
        raise NoBotClass(
            f"{file_name} has no Bot class. Add one: class MyBot(nanaref_sdk.Bot), "
            "with a method play(self, view)."
        )
    if len(leaves) > 1:
        choices = sorted(found.__name__ for found in leaves)
        raise NoBotClass(
            f"{file_name} has several Bot classes ({', '.join(choices)}). "
            f"Choose one with a last line such as: BOT = {choices[0]}"
        )
    [chosen] = leaves
    if chosen.play is Bot.play:
        raise NoBotClass(f"{chosen.__name__} in {file_name} needs a method play(self, view).")
    return chosen


def format_failure(error: BaseException) -> str:
    """A traceback of bounded size that starts in the bot's own code."""
    if isinstance(error, NoBotClass):
        return str(error)
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(_SDK_FOLDER):
        frames = frames.tb_next
    text = "".join(traceback.format_exception(type(error), error, frames)).rstrip()
    if len(text) > _LONGEST_FAILURE:
        half = _LONGEST_FAILURE // 2
        text = f"{text[:half]} [...] {text[-half:]}"
    return text.encode(errors="backslashreplace").decode()
