"""Setting a bot up to retrace one seat of a recorded match."""

import os
import pickle
import re
import signal
import subprocess
from pathlib import Path
from typing import Any

from nanaref.entries.choice import Kind, Reader, choose
from nanaref.entries.discovery import find_one_bot
from nanaref.entries.layout import files_of, plain_bot_in
from nanaref.errors import BadInput
from nanaref.progress import OnNote
from nanaref.report.story import UNCONFINED
from nanaref.results.database import FILE_NAME, is_store
from nanaref.results.opening import read_store
from nanaref.results.record import MatchRecord
from nanaref.runner.debugging import PreparedBot, prepared_bot
from nanaref.runner.process_runner import open_runner
from nanaref.settings.contest import authors_settings
from nanaref.settings.declarations import FOR_A_BOT, Settings
from nanaref.tournament.results import load_match
from nanaref.workbench.contest import settings_for
from nanaref.workbench.debug_program import RunningProgram
from nanaref.workbench.debug_session import DebugSession
from nanaref.workbench.forfeits import MATCH_FILES
from nanaref.workbench.retrace import retrace
from nanaref_sdk.serving.notebook import START_TIME_VARIABLE


def debug(
    source: Path,
    number: int | None,
    bot: Path,
    *,
    seat: int | None,
    move: int | None,
    post_mortem: bool,
    flags: dict[str, Any],
    say: OnNote,
    note: OnNote,
) -> int:
    """Retrace a seat with a bot, and return the exit status.

    A Bot class runs in this process, unless it needs another Python. Any other bot is started
    as in a tournament.
    """
    source = _newest_match_in(source, note)
    record = load_match(source, number, seat)
    found = find_one_bot(bot, note)
    settings = _settings(source, bot, flags, note)
    if seat is None:
        seat = _seat_of(record, bot.name if bot.name in record.bots else found.name)
    say(f"Match {record.id}, seat {seat} ({record.bots[seat]}), played by {bot}.")
    if not record.sandboxed:
        note(UNCONFINED)
    with prepared_bot(found, settings) as layout:
        snapshot = layout.snapshot
        if script := snapshot.python_file or _script_behind_manifest(layout):
            session = DebugSession(
                record=record,
                seat=seat,
                last_move=move,
                post_mortem=post_mortem,
                typed_path=str(bot),
                entry=str(found.path.absolute()),
                start_in=snapshot.start_in,
                folder_name=snapshot.folder_name,
                environment=snapshot.environment | {START_TIME_VARIABLE: str(settings.start_time)},
                copy=str(layout.copy),
                script=script,
                original=_original_file(found.path, script),
            )
            return _run_in_subprocess(session, layout) if layout.python else session.run(say)

    with open_runner(settings.changed(jobs=1, move_time=record.move_time), [found], note) as runner:
        [added] = runner.add_all([found])
        program = RunningProgram(runner, added, record, seat, move, say)
        return 0 if retrace(program, record, seat, move, say) else 1


def _newest_match_in(source: Path, note: OnNote) -> Path:
    """The newest file in a folder of match files, such as results/faults. Otherwise `source`."""
    files = [] if (source / FILE_NAME).exists() else list(source.glob(MATCH_FILES))
    if not files:
        return source
    newest = max(files, key=lambda file: file.stat().st_mtime_ns)
    note(f"The newest match there is {newest.name}.")
    return newest


def _settings(source: Path, bot: Path, flags: dict[str, Any], note: OnNote) -> Settings:
    """The settings of the tournament that the match is from, or else those of the contest."""
    if not is_store(source):
        return settings_for([bot], flags, FOR_A_BOT, note)
    with read_store(source) as store:
        stored = store.settings
    if stored.python and not Path(stored.python).exists():
        stored = stored.changed(python=None)
    return stored.changed(**authors_settings(flags, FOR_A_BOT, note, default_file=None).chosen())


def _run_in_subprocess(session: DebugSession, layout: PreparedBot) -> int:
    """Run the session on the bot's own Python, and return the exit status."""
    file = layout.scratch / "session"
    file.write_bytes(pickle.dumps(session))
    code = "from nanaref.workbench.debug_session import main; main()"
    child = subprocess.Popen(
        [str(layout.python), "-BPc", code, file],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, layout.imports))},
    )
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the terminal sends Ctrl-C to the child too
    try:
        status = child.wait()
        return status if status >= 0 else 128 - status  # as a shell reports a signal
    finally:
        child.kill()


def _script_behind_manifest(layout: PreparedBot) -> str | None:
    """The file with the Bot class, if the bot.toml may be only a wrapper around one."""
    manifest, copy = layout.snapshot.manifest, layout.copy
    if not manifest or manifest.build or manifest.protocol == "stdio":
        return None
    candidates = Reader(copy).candidates(files_of(copy), copy)
    bots = choose([each for each in candidates if each.kind is Kind.SCRIPT], copy)
    if len(bots) != 1:
        return None
    serves_on_import = re.search(rb"^(\w+\.)?serve\(", bots[0].path.read_bytes(), re.MULTILINE)
    return None if serves_on_import else str(bots[0].path.relative_to(copy))


def _original_file(entry: Path, script: str) -> str | None:
    """The author's own file, for a debugger's breakpoints, unless it is packed or converted."""
    root = plain_bot_in(entry) or entry
    file = root / script if root.is_dir() else root
    return str(file.absolute()) if file.suffix.lower() == ".py" and file.is_file() else None


def _seat_of(record: MatchRecord, name: str) -> int:
    """The one seat that has this name or, among several or none, the one that forfeited."""
    named = {seat for seat, bot in enumerate(record.bots) if bot == name}
    faulty = {fault.seat for fault in record.faults}
    for seats in [named & faulty, named] if named else [faulty]:
        if len(seats) == 1:
            return seats.pop()
    listed = ", ".join(f"{seat} {bot}" for seat, bot in enumerate(record.bots))
    raise BadInput(f"Say which seat {name} should take, with --seat. The seats are: {listed}")
