"""Reading `about.md`: the organiser's own words, for the site and the handout."""

from pathlib import Path

from nanaref.entries.layout import ABOUT, all_in
from nanaref.files import open_text
from nanaref.text import printable

_MAX_LENGTH = 50_000
_IS_CUT = f"\n\n({ABOUT} is cut here, at {_MAX_LENGTH:,} characters.)"


def read_about(bots: Path) -> str:
    """The Markdown in a folder of bots, or "" if it has none."""
    for path in all_in(bots):
        if path.name.lower() == ABOUT and path.is_file():
            with open_text(path) as file:
                text = file.read(_MAX_LENGTH)
                return printable(text + _IS_CUT if file.read(1) else text).strip()
    return ""
