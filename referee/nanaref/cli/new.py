"""`nanaref new`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from nanaref.cli.terminal import say
from nanaref.text import quote_path


class Language(StrEnum):
    PYTHON = "python"
    NODE = "node"
    CPP = "cpp"
    RUST = "rust"
    JAVA = "java"


def new(
    path: Annotated[Path, typer.Argument(help="NAME.py for a one-file bot, or a folder.")],
    lang: Annotated[
        Language, typer.Option(help="Other languages than Python get a folder.")
    ] = Language.PYTHON,
) -> None:
    """Write a working bot to start from."""
    from nanaref.workbench.new import write_starter

    for file in write_starter(path, lang):
        say(f"Wrote {file}")
    say(f"Next: nanaref check {quote_path(path)}")
