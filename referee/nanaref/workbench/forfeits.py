"""Showing a fault from a match that no store keeps."""

import tempfile
from pathlib import Path

from nanaref.files import Drafts
from nanaref.report.faults import debug_command, describe_fault
from nanaref.results.record import Fault, MatchRecord

USUAL_FOLDER = Path("results")


def explain_forfeit(
    record: MatchRecord, fault: Fault, bot_path: str, folder: Path = USUAL_FOLDER
) -> str:
    return describe_fault(bot_path, fault, save_for_debug(record, fault.seat, bot_path, folder))


def save_match(record: MatchRecord, kind: str, folder: Path = USUAL_FOLDER) -> Path:
    name = f"match-{record.digest().hex()[:8]}.json"
    try:
        return _save(folder / kind / name, record)
    except OSError:
        return _save(Path(tempfile.mkdtemp(prefix=f"nanaref-{kind}-"), name), record)


def save_for_debug(record: MatchRecord, seat: int, bot_path: str, folder: Path) -> str:
    """Returns the command that retraces the seat."""
    file, bot = save_match(record, "faults", folder), record.bots[seat]
    only_name = bot if record.bots.count(bot) == 1 else None
    return debug_command(file, None, bot_path, seat, only_name)


def _save(file: Path, record: MatchRecord) -> Path:
    with Drafts() as drafts:
        # This keeps the folder out of a snapshot, should it be inside the bot's own folder.
        drafts.write(file.parent / "CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55\n")
        drafts.write(file, record.to_json() + "\n")
    return file
