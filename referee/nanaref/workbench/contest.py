"""The rules by which an author's command plays."""

import contextlib
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from nanaref.entries.discovery import find_entries, homes_of, is_one_entry
from nanaref.errors import BadInput
from nanaref.progress import OnNote, ignore
from nanaref.settings.contest import CONTEST_FILE, authors_settings
from nanaref.settings.declarations import Settings
from nanaref.tournament.field import find_contest_file
from nanaref.workbench.public_names import resolve_public_name


def settings_for(
    bots: Sequence[Path], flags: Mapping[str, Any], accepted: Collection[str], note: OnNote
) -> Settings:
    """The flags, over the rules of the contest in whose folder the bots lie."""
    return authors_settings(flags, accepted, note, _contest_file_of(bots))


def _contest_file_of(bots: Sequence[Path]) -> Path:
    """The one that a tournament would use. Otherwise the one beside the bot, or the one here."""
    for typed in bots:
        with contextlib.suppress(BadInput):  # the command itself says what is wrong with a path
            path = resolve_public_name(typed)
            if file := find_contest_file([path], find_entries([path], ignore)):
                return file
            for home in homes_of([path]):
                if (home / CONTEST_FILE).exists() and not is_one_entry(home):
                    return home / CONTEST_FILE
    return Path(CONTEST_FILE)
