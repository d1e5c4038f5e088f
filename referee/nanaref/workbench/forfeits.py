"""Saving a match that is in no results store to a file, so that a command can show it again."""

import tempfile
from pathlib import Path

from nanaref.files import write_atomically
from nanaref.report.faults import debug_command, describe_fault
from nanaref.results.matchfile import match_file_text
from nanaref.results.record import Fault, MatchRecord

DEFAULT_FOLDER = Path("results")
MATCH_FILES = "match-*.json"


def explain_forfeit(record: MatchRecord, fault: Fault, bot_path: str, name: str = "") -> str:
    """Save the match, and describe the fault with the command that retraces it.

    The bot is called `name`, or else by its path.
    """
    file = save_match(record, DEFAULT_FOLDER / "faults")
    command = retracing_command(file, record, fault.seat, bot_path)
    return describe_fault(name or bot_path, fault, command)


def retracing_command(file: Path, record: MatchRecord, seat: int, bot_path: str) -> str:
    name = record.bots[seat]
    unique_name = name if record.bots.count(name) == 1 else None
    return debug_command(file, None, bot_path, seat, unique_name)


def save_match(record: MatchRecord, folder: Path) -> Path:
    """Write a match file in `folder`, or in a temporary folder if that fails. Returns the file."""
    name = MATCH_FILES.replace("*", record.digest().hex()[:8])
    try:
        make_cache_folder(folder)
        write_atomically(folder / name, match_file_text(record))
    except OSError:
        folder = Path(tempfile.mkdtemp(prefix=f"nanaref-{folder.name}-"))
        write_atomically(folder / name, match_file_text(record))
    return folder / name


def make_cache_folder(folder: Path) -> None:
    """Make a folder with a CACHEDIR.TAG, so that snapshots skip it if it is in a bot's folder."""
    folder.mkdir(parents=True, exist_ok=True)
    tag = folder / "CACHEDIR.TAG"
    tag.write_text("Signature: 8a477f597d28d172789f06886806bc55\n", encoding="ascii")
