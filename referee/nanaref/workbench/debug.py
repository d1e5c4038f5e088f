"""Setting a Python bot up to retrace one seat of a recorded match."""

import os
import pickle
import signal
import subprocess
from pathlib import Path

import nanaref
from nanaref.audit.damage import read_store
from nanaref.entries import scripts
from nanaref.entries.discovery import find_one_bot
from nanaref.entries.layout import files_of, plain_bot_in
from nanaref.entries.manifest import UnusableBot
from nanaref.entries.snapshot import Snapshot, take_snapshot
from nanaref.errors import BadInput
from nanaref.process.launcher import Launcher
from nanaref.process.runtime import SDK_FOLDER, find_python
from nanaref.process.workspace import Workspace
from nanaref.progress import OnNote
from nanaref.report.faults import replay_command
from nanaref.report.story import UNCONFINED
from nanaref.results.database import is_store
from nanaref.results.record import MatchRecord
from nanaref.tournament.config import Config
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
    say: OnNote,
    note: OnNote,
) -> int:
    """Returns the exit status. It takes this process over, unless the bot needs another Python."""
    record = load_match(source, number, seat)
    found, config = find_one_bot(bot, note), _config(source, python)
    if seat is None:
        seat = _seat_of(record, bot.name if bot.name in record.bots else found.name)
    with Workspace() as workspace:
        try:
            snapshot, _ = take_snapshot(found, workspace.snapshots)
        except UnusableBot as error:
            raise BadInput(str(error)) from None
        copy = workspace.snapshots / snapshot.files_hash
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
        if config.python or snapshot.requirements:
            return _in_another_process(session, config, snapshot, workspace)
        return session.run(say)


def _config(source: Path, python: Path | None) -> Config:
    if python or not is_store(source):
        return Config.of(python=python)
    with read_store(source) as store:
        settings = store.settings
    is_here = bool(settings.python and Path(settings.python).exists())
    return Config(
        python=settings.python if is_here else None, offline_builds=settings.offline_builds
    )


def _in_another_process(
    session: Session, config: Config, bot: Snapshot, workspace: Workspace
) -> int:
    """That Python gets nanaref and its SDK, and nothing else that is installed beside them."""
    runtime, ours = (
        find_python(Path(config.python) if config.python else None),
        workspace.path / "ours",
    )
    ours.mkdir()
    (ours / "nanaref_sdk").symlink_to(SDK_FOLDER)
    (ours / "nanaref").symlink_to(Path(nanaref.__file__).parent)
    (ours / "session").write_bytes(pickle.dumps(session))
    imports = [ours]
    if bot.requirements:
        imports.append(Launcher(config.limits(), workspace).packages(bot).folder / "hook")
    code = "from nanaref.workbench.debug_session import main; main()"
    child = subprocess.Popen(
        [runtime.executable, "-BPc", code, ours / "session"],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, imports))},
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
