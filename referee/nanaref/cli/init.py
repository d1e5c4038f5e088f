"""`nanaref init`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from nanaref.cli import options
from nanaref.cli.terminal import say
from nanaref.errors import BadInput
from nanaref.files import write_atomically
from nanaref.settings.declarations import FOR_A_CONTEST_FILE, Settings
from nanaref.text import quote_path


@options.with_flags(FOR_A_CONTEST_FILE, reads_contest=False)
def init(
    bots: Annotated[Path, typer.Argument(help="The folder that has, or is to have, the bots.")],
    **flags: Any,
) -> None:
    """Write a contest's rules, and an empty roster."""
    from nanaref.entries.layout import ROSTER, is_plain_bot
    from nanaref.settings.contest import CONTEST_FILE
    from nanaref.settings.contest_writer import contest_text

    settings = Settings.read(flags, FOR_A_CONTEST_FILE)
    if bots.is_file() or is_plain_bot(bots):
        raise BadInput(f"{bots} is a bot or a file. Name the folder that holds all the bots.")
    contest = bots / CONTEST_FILE
    if contest.exists():
        raise BadInput(f"{contest} exists already, and was left as it is. Edit it instead.")
    write_atomically(contest, contest_text(settings))
    say(f"Wrote {contest}")
    if not any(path.name.lower() == ROSTER for path in bots.iterdir()):
        write_atomically(bots / ROSTER, "id,name,role\n")
        say(f"Wrote {bots / ROSTER}")
    say(f"Next: add bots, and run: nanaref tournament {quote_path(bots)}")
