"""Setting a bot up to retrace one seat of a recorded match."""

import contextlib
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from nanaref.entries.discovery import BotSource, entries_in
from nanaref.entries.hints import advice_on_siblings
from nanaref.entries.layout import plain_bot_in
from nanaref.entries.roster import find_roster
from nanaref.entries.snapshot import Snapshot
from nanaref.errors import BadInput, Error
from nanaref.files import real_path
from nanaref.outputs import check_output
from nanaref.progress import OnNote
from nanaref.report.story import UNCONFINED
from nanaref.results.database import FILE_NAME, is_store
from nanaref.results.opening import read_store
from nanaref.results.record import FaultKind, MatchRecord
from nanaref.runner.debugging import DebuggedBot
from nanaref.runner.process_runner import open_runner
from nanaref.settings.contest import CONTEST_FILE, authors_settings
from nanaref.settings.declarations import FOR_A_BOT, Settings
from nanaref.text import duration, quote_path, quoted
from nanaref.tournament.results import load_match
from nanaref.workbench.contest import settings_for
from nanaref.workbench.debug.retrace import RecordedSeat, Retracing
from nanaref.workbench.debug.sanitizer import has_a_sanitizer, locate_crash
from nanaref.workbench.debug.transcript import Transcript
from nanaref.workbench.forfeits import MATCH_FILES
from nanaref.workbench.naming import find_one_bot
from nanaref_sdk.serving.loading import ORIGINAL_VARIABLE, POST_MORTEM_VARIABLE
from nanaref_sdk.serving.variants import BAD_VARIANT_PREFIX


def debug(
    source: Path,
    number: int | None,
    bot: Path,
    *,
    seat: int | None,
    move: int | None,
    post_mortem: bool,
    requests: Path | None,
    flags: dict[str, Any],
    write: Callable[[str], object],
    note: OnNote,
) -> bool:
    """Retrace a seat with a bot. Returns whether it made no fault, and was never late."""
    check_output("debug", requests, "--requests")
    source = _newest_match_in(source, note)
    record = load_match(source, number, seat)
    found = find_one_bot(bot, note)
    settings = _settings(source, bot, flags, note)
    settings = settings.changed(jobs=1, move_time=record.move_time, time_bank=record.time_bank)
    if seat is None:
        seat = _seat_of(record, bot.name if bot.name in record.bots else found.name)
    recorded = RecordedSeat(record, seat, move)
    needs_consent = _is_an_entry(found, source)

    with contextlib.ExitStack() as stack:
        runner = stack.enter_context(open_runner(settings, [found], note, [source], needs_consent))
        debugged, snapshot, contents = runner.debug(found)
        snapshot = snapshot._replace(debug_variables=_variables(found, snapshot, post_mortem))
        if requests and not snapshot.uses_stdio:
            raise BadInput(
                f"--requests saves the lines that a stdio bot is sent, and {found.typed_path} "
                "speaks gRPC. Leave it out. In Python, stop the bot with breakpoint()."
            )
        saved = stack.enter_context(requests.open("wb")) if requests else None
        transcript = Transcript(write, sys.stdin.isatty(), saved)
        transcript.say(
            f"Match {record.id}, seat {seat} ({record.bots[seat]}), played by {found.typed_path}."
        )
        if not record.sandboxed:
            note(UNCONFINED)
        advice_for = partial(advice_on_siblings, found.path)
        retracing = Retracing(debugged, snapshot, recorded, transcript, advice_for)
        try:
            is_in_time = _start(debugged, snapshot, found, transcript, settings)
            has_passed = retracing.run() and is_in_time
        except KeyboardInterrupt:
            transcript.say(debugged.stack())
            raise
        finally:
            if requests and saved and saved.tell():
                note(_how_to_replay(requests, snapshot))
        fault = retracing.fault
        if fault and fault.kind is not FaultKind.ILLEGAL and has_a_sanitizer(snapshot):
            transcript.say("\nBuilding it again with a sanitizer, to show where.")
            up_to_it = RecordedSeat(record, seat, fault.move)
            transcript.say(*locate_crash(debugged, snapshot, up_to_it, contents.files))
    return has_passed


def _start(
    debugged: DebuggedBot,
    snapshot: Snapshot,
    found: BotSource,
    transcript: Transcript,
    settings: Settings,
) -> bool:
    """Returns whether it started in time. It is an error if it does not start."""
    call = debugged.start(snapshot, transcript)
    _, is_refused, why = call.detail.partition(BAD_VARIANT_PREFIX)
    if found.variant and is_refused:
        raise BadInput(f"{found.typed_path}: {why}")
    if call.reason:
        detail = transcript.not_yet_shown(call.detail + advice_on_siblings(found.path, call.detail))
        transcript.say()
        raise Error(f"{found.typed_path} did not start: {call.reason}.\n{detail}".strip())
    transcript.say(call.detail)
    if call.is_late:
        transcript.say(
            f"It took {duration(call.seconds)} to start, and a tournament allows "
            f"{duration(settings.start_time)}."
        )
    return not call.is_late


def _variables(
    found: BotSource, snapshot: Snapshot, post_mortem: bool
) -> tuple[tuple[str, str], ...]:
    """What the SDK is told."""
    variables = {POST_MORTEM_VARIABLE: "1"} if post_mortem else {}
    if snapshot.python_file and (original := _original_file(found.path, snapshot.python_file)):
        variables[ORIGINAL_VARIABLE] = original
    return tuple(variables.items())


def _how_to_replay(requests: Path, bot: Snapshot) -> str:
    assert bot.manifest
    parameters = [f"{name}={quoted(value)}" for name, value in bot.environment.items()]
    command = " ".join([*parameters, *map(quoted, bot.manifest.run)])
    return (
        f"\nWrote {requests}. Build the bot in its folder, and run it under your debugger as:\n"
        f"  {command} < {quote_path(requests.absolute())}"
    )


def _is_an_entry(bot: BotSource, source: Path) -> bool:
    """Whether the bot lies in a contest's folder, and so may be a stranger's."""
    if bot.address or bot.is_sample:
        return False
    path = bot.path.absolute()
    folder = real_path(path.parent)
    if find_roster([folder]):
        return True
    # An author works where their own versions lie, so that folder needs more to show for it.
    if not Path.cwd().is_relative_to(folder):
        is_a_contests = is_store(source) or (folder / CONTEST_FILE).exists()
        return is_a_contests or len(entries_in(folder, source)) > 1
    if not is_store(source):
        return False
    with read_store(source) as store:
        return folder in (real_path(Path(given)) for given in store.source_files.bots)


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
