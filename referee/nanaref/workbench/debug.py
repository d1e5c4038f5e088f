"""Running a Python bot in this process, on one seat of a recorded match."""

import contextlib
import faulthandler
import os
import sys
from collections.abc import Callable
from pathlib import Path

from nanaref.entries import scripts
from nanaref.entries.discovery import advice_on_siblings, find_one_bot
from nanaref.entries.hints import hint
from nanaref.entries.layout import files_of, plain_bot_in
from nanaref.entries.manifest import UnusableBot
from nanaref.entries.snapshot import take_snapshot
from nanaref.errors import BadInput, Error
from nanaref.files import real
from nanaref.process.workspace import Workspace
from nanaref.progress import OnNote
from nanaref.report.story import UNCONFINED
from nanaref.results.record import MatchRecord
from nanaref.text import shell_word
from nanaref.tournament.results import load_match
from nanaref.workbench.retrace import Retrace, own_failure
from nanaref_sdk import Bot
from nanaref_sdk.loading import bot_class_in
from nanaref_sdk.script import FOLDER_VARIABLE, run_script

_OTHER_PYTHON = (
    "\ndebug runs the bot in nanaref's own Python. If it plays with --python, install nanaref\n"
    "there too, and run this command with that nanaref."
)


def debug(
    source: Path,
    number: int | None,
    bot: Path,
    *,
    seat: int | None,
    move: int | None,
    post_mortem: bool,
    say: OnNote,
    note: OnNote,
) -> bool:
    """Returns whether the bot came through with no fault. It takes this process over."""
    record = load_match(source, number, seat)
    found = find_one_bot(bot, note)
    if seat is None:
        seat = _seat_of(record, bot.name if bot.name in record.bots else found.name)
    with Workspace() as workspace:
        try:
            snapshot, _ = take_snapshot(found, workspace.snapshots)
        except UnusableBot as error:
            raise BadInput(str(error)) from None
        copy = workspace.snapshots / snapshot.files_hash
        script = snapshot.python_file or _script_behind_manifest(copy)
        if not script:
            which = f" {number}" if number else ""
            raise BadInput(
                f"{bot} has no Bot class in Python, so it cannot run in this process. See what it "
                f"saw with: nanaref replay {shell_word(source)}{which} --seat {seat}"
            )
        say(f"Match {record.id}, seat {seat} ({record.bots[seat]}), played by {bot}.")
        if not record.sandboxed:
            note(UNCONFINED)
        original = _original(found.path, script)

        def advised(text: str) -> str:
            if original:
                text = text.replace(str((copy / script).parent), str(real(original).parent))
            return text + hint(text, copy) + advice_on_siblings(found, text)

        # It runs in a copy, as in a match: what it writes must not change the entry.
        with contextlib.chdir(copy / snapshot.start_in):
            bot_class = _load(copy / script, original, snapshot.folder_name, bot, advised)
            retrace = Retrace(bot_class, lambda text: say(advised(text)), post_mortem)
            if not retrace.passes(record, seat, move):
                return False
    if (fault := record.fault_of(seat)) and fault.move <= (move or fault.move):
        say("It did not fail this time. If its code is unchanged, the cause may be a limit, the")
        say("sandbox or its other matches, none of which are here.")
    return True


def _script_behind_manifest(copy: Path) -> str | None:
    bots = scripts.likeliest(scripts.bots_among(scripts.python_files(files_of(copy), copy)), copy)
    return str(bots[0].path.relative_to(copy)) if len(bots) == 1 else None


def _original(entry: Path, script: str) -> Path | None:
    """The author's own file, for a debugger's breakpoints, unless it is packed or converted."""
    root = plain_bot_in(entry) or entry
    file = root / script if root.is_dir() else root
    return file.absolute() if file.suffix.lower() == ".py" and file.is_file() else None


def _load(
    script: Path, original: Path | None, folder_name: str, bot: Path, advised: Callable[[str], str]
) -> type[Bot]:
    sys.dont_write_bytecode = True
    faulthandler.enable(all_threads=False)
    del sys.argv[1:], sys.path[: not sys.flags.safe_path]  # nanaref's own, and not the bot's
    os.environ[FOLDER_VARIABLE] = folder_name
    try:
        return bot_class_in(*run_script(script, shown_as=original))
    except (Exception, SystemExit) as error:
        advice = _OTHER_PYTHON if isinstance(error, ModuleNotFoundError) else ""
        raise Error(f"{bot} did not start:\n{advised(own_failure(error))}{advice}") from None


def _seat_of(record: MatchRecord, name: str) -> int:
    named = {seat for seat, bot in enumerate(record.bots) if bot == name}
    faulty = {fault.seat for fault in record.faults}
    for seats in (named & faulty, named, set() if named else faulty):
        if len(seats) == 1:
            return seats.pop()
    listed = ", ".join(f"{seat} {bot}" for seat, bot in enumerate(record.bots))
    raise BadInput(f"Say which seat {name} should take, with --seat. The seats are: {listed}")
