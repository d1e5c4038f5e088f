"""Finding the Bot class in a source file, and explaining its failures to its author."""

import json
import linecache
import os
import re
import traceback
from collections.abc import Collection, Sequence
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from nanaref_sdk.bot import Bot, plays_batches
from nanaref_sdk.serving.variants import BadVariant, Variant, alternatives

ORIGINAL_VARIABLE = "NANAREF_ORIGINAL"
"""From `nanaref debug`: the author's own path of the file, where their breakpoints are set."""
POST_MORTEM_VARIABLE = "NANAREF_POST_MORTEM"
_SDK_FOLDER = str(Path(__file__).parent.parent)
_IN_IPYTHON = re.compile(r"[\\/]IPython[\\/]")
_MAX_TRACEBACK_LENGTH = 8000
_NOT_A_CLASS_ADVICE = (
    "Each match makes its own instance, so give the class itself, and put any settings in a "
    "subclass."
)


class NoBotClass(Exception):
    """A file does not say which class is the bot."""


class LoadedFile(NamedTuple):
    """A script or a notebook that has run."""

    module: ModuleType
    name: str
    own_names: Collection[str]
    """The names that its own code gave, and not an import."""
    remarks: Sequence[str] = ()
    """A sentence for each cell that did not run to its end."""


def samples_folder() -> Path:
    """The sample bots' folder: in the installed referee, or else at the top of the source tree."""
    sdk_parent = Path(__file__).resolve().parents[2]
    installed = sdk_parent / "nanaref" / "sample_bots"
    return installed if installed.is_dir() else sdk_parent.parent / "sample_bots"


def run_file(module: ModuleType, path: Path, shown_as: Path | None = None) -> LoadedFile:
    """Run the file as the body of `module`. Tracebacks and debuggers see it at `shown_as`."""
    module.__file__ = str(path)
    shown_as = shown_as or path
    code = compile(_read_source(path, str(shown_as)), shown_as, "exec", dont_inherit=True)
    exec(code, vars(module))
    own_names = {
        name for name, found in _bot_classes(module).items() if found.__module__ == module.__name__
    }
    # Unless the file mentions `BOT`, that came with an `import *`.
    return LoadedFile(module, path.name, own_names - {"BOT"} | {"BOT"} & set(code.co_names))


def source_of(path: Path) -> bytes:
    """A script's bytes. UTF-16, which Windows tools save and Python cannot read, is made UTF-8."""
    saved = path.read_bytes()
    text = saved.decode(json.detect_encoding(saved), "surrogateescape")
    return text.encode(errors="surrogateescape")


def _read_source(path: Path, shown_as: str) -> bytes:
    """Return a script's bytes, and put them in `linecache` for tracebacks to quote."""
    source = source_of(path)
    lines = source.decode(errors="replace").split("\n")
    linecache.cache[shown_as] = (len(source), None, [f"{line}\n" for line in lines], shown_as)
    return source


def bot_class_in(loaded: LoadedFile, variant: Variant | None = None) -> type[Bot]:
    """The file's Bot class, with the variant's values set on it."""
    variant = variant or Variant()
    return variant.configure(_chosen_class(loaded, variant.class_name))


def has_bot_class(module: ModuleType, own_names: Collection[str]) -> bool:
    """Whether a notebook has, so far, made a Bot class that can play."""
    classes = _bot_classes(module)
    return any(_can_play(found) for name, found in classes.items() if name in own_names)


def _bot_classes(module: ModuleType) -> dict[str, type[Bot]]:
    return {
        name: found
        for name, found in vars(module).copy().items()  # another thread may be running a cell
        if isinstance(found, type) and issubclass(found, Bot) and found is not Bot
    }


def _can_play(bot_class: type[Bot]) -> bool:
    return bot_class.play is not Bot.play or plays_batches(bot_class)


def _chosen_class(loaded: LoadedFile, wanted: str) -> type[Bot]:
    """The class that is wanted, or that `BOT` names, or the only one that no other extends."""
    names, file_name = vars(loaded.module), loaded.name
    classes = _bot_classes(loaded.module)
    if wanted:
        if wanted not in classes:
            raise BadVariant(
                f"{file_name} has no Bot class {wanted}. {alternatives(wanted, classes)}"
            )
        return classes[wanted]
    candidates = {found for name, found in classes.items() if name in loaded.own_names}
    if "BOT" in loaded.own_names or not candidates:
        if "BOT" in classes:
            return classes["BOT"]
        if isinstance(names.get("BOT"), Bot) or callable(names.get("BOT")):
            raise NoBotClass(f"BOT in {file_name} is not a Bot class. {_NOT_A_CLASS_ADVICE}")
    candidates = candidates or set(classes.values())
    leaves = candidates - {base for found in candidates for base in found.__mro__[1:]}
    cells = [remark.split(" (")[0].lower() for remark in loaded.remarks if remark[:4] == "Cell"]
    if not leaves and cells:
        # The referee may publish the last line, so it quotes no code.
        reason = f"after the failure of {', '.join(cells)}, {file_name} has no Bot class"
        raise NoBotClass("\n".join([*loaded.remarks, reason]))
    if not leaves:
        raise NoBotClass(
            f"{file_name} has no Bot class. Add one: class MyBot(nanaref_sdk.Bot), "
            "with a method play(self, view)."
        )
    if len(leaves) > 1:
        choices = sorted(found.__name__ for found in leaves)
        reason = (
            f"{file_name} has several Bot classes ({', '.join(choices)}). "
            f"Choose one with a last line such as: BOT = {choices[0]}"
        )
        raise NoBotClass("\n".join([*loaded.remarks, reason]))
    [chosen] = leaves
    if not _can_play(chosen):
        raise NoBotClass(f"{chosen.__name__} in {file_name} needs a method play(self, view).")
    return chosen


def format_failure(error: BaseException) -> str:
    """A traceback of bounded size that starts in the bot's own code."""
    if isinstance(error, NoBotClass | BadVariant):
        return str(error)
    frames = error.__traceback__
    while frames and _is_the_hosts(frames.tb_frame.f_code.co_filename):
        frames = frames.tb_next
    text = "".join(traceback.format_exception(type(error), error, frames)).rstrip()
    if len(text) > _MAX_TRACEBACK_LENGTH:
        half = _MAX_TRACEBACK_LENGTH // 2
        text = f"{text[:half]} [...] {text[-half:]}"
    return text.encode(errors="backslashreplace").decode()


def report_failure(error: BaseException) -> str:
    """Like `format_failure`, but under `nanaref debug --pdb` it first opens a post-mortem."""
    text = format_failure(error)
    if os.environ.get(POST_MORTEM_VARIABLE):
        import bdb
        import pdb

        if not isinstance(error, bdb.BdbQuit):
            print(text, flush=True)
            pdb.post_mortem(error.__traceback__)
    return text


def _is_the_hosts(file: str) -> bool:
    return file.startswith(_SDK_FOLDER) or bool(_IN_IPYTHON.search(file))
