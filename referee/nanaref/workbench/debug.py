"""Setting a Python bot up to retrace one seat of a recorded match."""

import os
import pickle
import signal
import subprocess
from pathlib import Path
from typing import Any

from nanaref.entries import scripts
from nanaref.entries.discovery import find_one_bot
from nanaref.entries.layout import files_of, plain_bot_in
from nanaref.errors import BadInput
from nanaref.progress import OnNote
from nanaref.report.faults import replay_command
from nanaref.report.story import UNCONFINED
from nanaref.results.database import is_store
from nanaref.results.opening import read_store
from nanaref.results.record import MatchRecord
from nanaref.runner.debugging import LaidOut, laid_out
from nanaref.settings.contest import authors_settings
from nanaref.settings.declarations import FOR_A_BOT, Settings
from nanaref.tournament.results import load_match
from nanaref.workbench.debug_session import Session


def debug(
    source: Path,
    number: int | None,
    bot: Path,
    *,
    seat: int | None,
    move: int | None,
    post_mortem: bool,
    python: Path | None,
    contest: Path | None,
    say: OnNote,
    note: OnNote,
) -> int:
    """Returns the exit status. It takes this process over, unless the bot needs another Python."""
    record = load_match(source, number, seat)
    found = find_one_bot(bot, note)
    settings = _settings(source, {"python": python, "contest": contest}, note)
    if seat is None:
        seat = _seat_of(record, bot.name if bot.name in record.bots else found.name)
    with laid_out(found, settings) as place:
        snapshot, copy = place.snapshot, place.copy
        if not (script := snapshot.python_file or _script_behind_manifest(copy)):
            raise BadInput(
                f"{bot} has no Bot class in Python, so it cannot run in this process. See what it "
                f"saw with: {replay_command(source, number, seat)}"
            )
        say(f"Match {record.id}, seat {seat} ({record.bots[seat]}), played by {bot}.")
        if not record.sandboxed:
            note(UNCONFINED)
        session = Session(
            *(record, seat, move, post_mortem, str(bot), str(found.path.absolute())),
            *(snapshot.start_in, snapshot.folder_name, snapshot.variant),
            *(str(copy), script, _original(found.path, script)),
        )
        if place.python:
            return _in_another_process(session, place)
        return session.run(say)


def _settings(source: Path, flags: dict[str, Any], note: OnNote) -> Settings:
    """Those of the tournament that the match is from, or else those of the contest."""
    if not is_store(source):
        return authors_settings(flags, FOR_A_BOT, note)
    with read_store(source) as store:
        stored = store.settings
    if stored.python and not Path(stored.python).exists():
        stored = stored.changed(python=None)
    return stored.changed(**authors_settings(flags, FOR_A_BOT, note, usual_file=None).chosen())


def _in_another_process(session: Session, place: LaidOut) -> int:
    file = place.scratch / "session"
    file.write_bytes(pickle.dumps(session))
    code = "from nanaref.workbench.debug_session import main; main()"
    child = subprocess.Popen(
        [str(place.python), "-BPc", code, file],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, place.imports))},
    )
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the terminal sends Ctrl-C to it as well
    try:
        return status if (status := child.wait()) >= 0 else 128 - status
    finally:
        child.kill()


def _script_behind_manifest(copy: Path) -> str | None:
    bots = scripts.likeliest(scripts.bots_among(scripts.python_files(files_of(copy), copy)), copy)
    return str(bots[0].path.relative_to(copy)) if len(bots) == 1 else None


def _original(entry: Path, script: str) -> str | None:
    """The author's own file, for a debugger's breakpoints, unless it is packed or converted."""
    root = plain_bot_in(entry) or entry
    file = root / script if root.is_dir() else root
    return str(file.absolute()) if file.suffix.lower() == ".py" and file.is_file() else None


def _seat_of(record: MatchRecord, name: str) -> int:
    named = {seat for seat, bot in enumerate(record.bots) if bot == name}
    faulty = {fault.seat for fault in record.faults}
    for seats in (named & faulty, named, set() if named else faulty):
        if len(seats) == 1:
            return seats.pop()
    listed = ", ".join(f"{seat} {bot}" for seat, bot in enumerate(record.bots))
    raise BadInput(f"Say which seat {name} should take, with --seat. The seats are: {listed}")
