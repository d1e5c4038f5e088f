"""`nanaref new`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from nanaref.cli.terminal import say
from nanaref.errors import BadInput
from nanaref.text import shell_word

_PYTHON_STARTER = Path(__file__).with_name("starter_bot.py")


class Language(StrEnum):
    PYTHON = "python"
    NODE = "node"


def new(
    path: Annotated[Path, typer.Argument(help="NAME.py for a one-file bot, or a folder.")],
    lang: Language = Language.PYTHON,
) -> None:
    """Write a working bot to start from."""
    from nanaref.entries.discovery import is_bot, samples_folder

    if lang is Language.NODE:
        if path.suffix in (".py", ".js"):
            raise BadInput(f"A Node bot is a folder. Try: {shell_word(path.with_suffix(''))}")
        sample = samples_folder() / "extras/node"
        files = {path / file.name: file for file in sorted(sample.iterdir()) if file.is_file()}
    else:
        files = {path if path.suffix == ".py" else path / "bot.py": _PYTHON_STARTER}
    for target in (*files, path / "bot.py", path / "bot.toml"):
        if target.exists() or target.is_symlink():
            raise BadInput(f"{target} exists already, and was left as it is. Choose another PATH.")
    if path.is_file():
        raise BadInput(f"{path} is a file, and was left as it is. Choose another PATH.")
    # A bot.py or bot.toml makes one bot of its whole folder.
    folder = path.parent if path.name == "bot.py" else path
    if folder.is_dir() and (other := next(filter(is_bot, sorted(folder.iterdir())), None)):
        raise BadInput(
            f"That would make one bot of the whole folder, {other} included. "
            f"Give the new bot a name, such as {folder / 'mine'}."
        )
    for target, template in files.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(template.read_bytes())
        say(f"Wrote {target}")
    say(f"Next: nanaref check {shell_word(path)}")
