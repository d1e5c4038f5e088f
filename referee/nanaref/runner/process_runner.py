"""The `Runner` that plays each bot in its own confined process, on every core."""

import contextlib
import dataclasses
import math
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue
from typing import TypeVar

from nanaref.entries.discovery import BotSource
from nanaref.entries.hints import advice_on_siblings
from nanaref.entries.manifest import UnusableBot
from nanaref.entries.snapshot import Contents, Snapshot
from nanaref.errors import BadInput, Error
from nanaref.files import real_path
from nanaref.progress import OnNote, ignore
from nanaref.runner.debugging import DebuggedBot
from nanaref.runner.interface import AddedBot, Runner
from nanaref.runner.limits import MAX_RUNNING_BOTS, Limits
from nanaref.runner.match.loop import MatchLoop
from nanaref.runner.pool.bot_files import BotFiles
from nanaref.runner.pool.dispatch import Dispatcher
from nanaref.runner.pool.few_starts import in_order_of_few_starts
from nanaref.runner.pool.machine import memory_for_bots, usable_cores
from nanaref.runner.pool.worker import Worker
from nanaref.runner.pool.workers import LocalWorkers, Workers
from nanaref.runner.process.failure import StartFailure
from nanaref.runner.process.sandbox.choice import choose_sandbox, is_a_warning
from nanaref.runner.process.stack import without_sdk_frames
from nanaref.runner.process.workspace import Workspace
from nanaref.runner.spec import MatchSpec
from nanaref.runner.updates import FaultMonitor, RunnerUpdate
from nanaref.settings.declarations import SandboxPolicy, Settings
from nanaref.text import count
from nanaref_sdk.rules import Choice, Move
from nanaref_sdk.serving.variants import BAD_VARIANT_PREFIX

__all__ = [
    "ProcessRunner",
    "memory_for_bots",
    "one_bot_on_each_core",
    "open_runner",
    "usable_cores",
    "why_no_sandbox",
    "without_sdk_frames",
]

T = TypeVar("T")


class ProcessRunner(Runner):
    """Made by `open_runner`. The methods that `Runner` lacks are for an author's commands."""

    def __init__(self, limits: Limits, files: BotFiles, workers: Workers, note: OnNote) -> None:
        self.seconds_to_risk = math.inf
        """For a caller that may stop early: how much play may be begun all at once."""
        self._limits = limits
        self._files = files
        self._workers = workers
        self._note = note
        self._has_warned_of_memory = False
        self._dispatcher = Dispatcher(workers, note)
        self._added: set[Snapshot] = set()
        self._is_closed = False
        self._closing = threading.Lock()  # a sibling may be closed from any thread

    @property
    def jobs(self) -> int:
        """How many bots can think at once."""
        return sum(len(machine.workers) for machine in self._workers.machines())

    def sandbox_line(self) -> str:
        """How bots are confined, in words."""
        return self._first_worker.call(MatchLoop.sandbox_line)

    def seconds_per_match(self, bot: Snapshot) -> float:
        """Until the bot has played, this goes by its practice. Any thread may ask."""
        costs = self._dispatcher.costs.get(bot)
        return costs.seconds_per_match if costs else math.inf

    def seconds_to_play(
        self, seats: Mapping[Snapshot, float], matches: int, move_time: float = math.inf
    ) -> float:
        return self._dispatcher.seconds_to_play(seats, matches, move_time)

    def bots_at_once(self) -> int:
        return self._dispatcher.bots_at_once()

    @contextlib.contextmanager
    def open_sibling(self) -> Iterator["ProcessRunner"]:
        """Open another runner, with one job, which shares this one's limits, snapshots and builds.

        Any thread may open it, and any one thread may use it while this runner plays. Leaving the
        context ends its bots at once: a thread that is still using it then gets an `Error`. A
        build outlasts it only if another runner has added the same files by then.
        """
        limits = dataclasses.replace(self._limits, jobs=1)
        workers = _start_workers(limits, self._files.workspace, ignore)
        runner = None
        try:
            runner = ProcessRunner(limits, self._files, workers, ignore)
            yield runner
        finally:
            workers.close()
            if runner:
                runner._release_all()

    def add_bots(self, sources: Sequence[BotSource]) -> Iterator[AddedBot]:
        taken: dict[Snapshot, list[tuple[BotSource, Contents]]] = {}
        for source in sources:
            try:
                snapshot, contents = self._files.take(source)
                self._keep(snapshot)
                taken.setdefault(snapshot, []).append((source, contents))
            except UnusableBot as error:
                failure = StartFailure(error.summary, str(error))
                yield AddedBot(source, Snapshot(source.name, ""), failure)
        for snapshot, trial in self._dispatcher.try_start(list(taken)):
            declared = snapshot.parameters
            for source, contents in taken[snapshot]:
                yield AddedBot(
                    source,
                    snapshot,
                    failure=trial.failure and _explained(trial.failure, source),
                    output=trial.output,
                    contents=contents,
                    notes=trial.notes,
                    parameters=trial.parameters if declared is None else declared,
                    class_name=trial.class_name,
                    cell_remarks=trial.remarks,
                )

    def add_all(self, sources: Sequence[BotSource]) -> list[AddedBot]:
        """Add the bots, and return them in order. It is an error if one does not start."""
        started = {}
        for added in self.add_bots(list(dict.fromkeys(sources))):
            if added.failure:
                raise Error(added.failure_message)
            # Someone who names a file knows which one plays.
            for remark in added.cell_remarks if added.source.named_by else added.remarks:
                self._note(f"{added.source.typed_path}: {remark}")
            started[added.source] = added
        return [started[source] for source in sources]

    def add_variant(self, bot: Snapshot, variant: BotSource) -> Snapshot:
        """Add another variant of an added bot. It starts with its first match."""
        snapshot = bot.as_variant(variant)
        self._files.hold(snapshot)
        self._keep(snapshot)
        self._dispatcher.add_variant(bot, snapshot)
        return snapshot

    def submit(self, specs: Iterable[MatchSpec], count: int, priority: int = 0) -> None:
        room, bots = self.bots_at_once(), len(self._dispatcher.costs)
        if room < bots:
            specs = in_order_of_few_starts(specs, room)
        if room < min(bots, MAX_RUNNING_BOTS) and not self._has_warned_of_memory:
            self._has_warned_of_memory = True
            self._note(
                f"Memory holds only {room} of these {bots} bots at once, so they play in heats, "
                "and each is started several times."
            )
        self._dispatcher.queue.submit(specs, count, priority)

    def results(self, monitor: FaultMonitor, deadline: float = math.inf) -> Iterator[RunnerUpdate]:
        return self._dispatcher.play(monitor, deadline, self.seconds_to_risk)

    def play_synchronously(
        self, specs: Sequence[MatchSpec], batch_size: int | None = None
    ) -> RunnerUpdate:
        """Play a few matches until each is over, or waits for a manual seat.

        With a `batch_size`, every call to a bot has that many decisions, if so many wait.
        """
        return self._first_worker.call(MatchLoop.play_out, specs, batch_size).update

    def move(self, match_id: int, choice: Choice) -> RunnerUpdate:
        """Move for a manual seat, and let the bots reply."""
        return self._first_worker.call(MatchLoop.move, match_id, choice).update

    def moves_so_far(self, match_id: int) -> list[Move]:
        """The moves of a match that waits for a manual seat."""
        return self._first_worker.call(MatchLoop.moves_of, match_id)

    def notes_so_far(self, match_id: int) -> dict[int, str]:
        """The bots' notes, by move, in a match that waits for a manual seat."""
        return self._first_worker.call(MatchLoop.notes_of, match_id)

    def debug(self, source: BotSource) -> tuple[DebuggedBot, Snapshot, Contents]:
        """Take a bot's files, for a caller that starts it and asks it by itself."""
        try:
            snapshot, contents = self._files.take(source)
        except UnusableBot as error:
            raise BadInput(str(error)) from None
        self._keep(snapshot)
        return DebuggedBot(self._first_worker), snapshot, contents

    def remove_bot(self, bot: Snapshot) -> None:
        self._dispatcher.remove_bot(bot)
        with self._closing:
            if bot in self._added:
                self._added.remove(bot)
                self._files.release(bot)

    @property
    def _first_worker(self) -> Worker:
        return self._workers.machines()[0].workers[0]

    def _keep(self, bot: Snapshot) -> None:
        """Take over a new hold on the bot's files, unless this runner has no use for it."""
        with self._closing:
            if self._is_closed or bot in self._added:
                self._files.release(bot)
            else:
                self._added.add(bot)

    def _release_all(self) -> None:
        with self._closing:
            self._is_closed = True
            while self._added:
                self._files.release(self._added.pop())


@contextlib.contextmanager
def open_runner(
    settings: Settings,
    bots: Sequence[BotSource],
    note: OnNote,
    hidden: Iterable[Path] = (),
    has_untrusted_bots: bool = False,
    is_a_contest: bool = False,
) -> Iterator[ProcessRunner]:
    """Get ready to run `bots`. No bot can see another, or the folders that are `hidden`.

    Where there is no sandbox, strangers' bots raise `NeedsConsent`. Any bot that was found in a
    folder of entries is a stranger's. Only a contest is told of a sandbox that works as usual.
    """
    has_untrusted_bots |= any(bot.is_listed and not bot.is_sample for bot in bots)
    addresses = list(dict.fromkeys(bot.typed_path for bot in bots if bot.address))
    if addresses and settings.scheduler:
        raise BadInput(f"A cluster cannot share {addresses[0]}. Leave out --scheduler.")
    on_disk = [bot.path for bot in bots if bot.path.exists()]
    folders = {path.absolute() for path in hidden}
    folders |= {path.absolute().parent for path in on_disk} | {real_path(path) for path in on_disk}
    limits = Limits.of(settings, filter(Path.is_dir, folders), has_untrusted_bots)
    with Workspace() as workspace:
        workers = _start_workers(limits, workspace, note)
        with contextlib.closing(workers):
            runner = ProcessRunner(limits, BotFiles(workspace), workers, note)
            if workers.is_one_machine:  # each machine of a cluster says it for itself
                line = runner.sandbox_line()
                if is_a_contest or is_a_warning(line):
                    note(line)
            for address in addresses:
                note(f"{address} is not confined, and is timed by the wall clock.")
            yield runner


@contextlib.contextmanager
def one_bot_on_each_core(
    runner: ProcessRunner,
    visit: Callable[[ProcessRunner, BotSource], T],
    sources: Sequence[BotSource],
    jobs: int | None,
) -> Iterator[Iterator[T]]:
    """Call `visit` for each bot, with a runner that nobody else is using. Results are in order."""
    jobs = min(len(sources), usable_cores(), jobs or len(sources))
    idle: SimpleQueue[ProcessRunner] = SimpleQueue()

    def visit_on_an_idle_runner(source: BotSource) -> T:
        borrowed = idle.get()
        try:
            return visit(borrowed, source)
        finally:
            idle.put(borrowed)

    with contextlib.ExitStack() as stack:
        idle.put(runner)
        for _ in range(jobs - 1):
            idle.put(stack.enter_context(runner.open_sibling()))
        threads = ThreadPoolExecutor(jobs)
        # After Ctrl-C, a visit under way ends when its runner is closed.
        stack.callback(threads.shutdown, wait=False, cancel_futures=True)
        yield threads.map(visit_on_an_idle_runner, sources)


def why_no_sandbox(policy: SandboxPolicy) -> str:
    """Why bots would not be confined on this machine, or nothing if they would."""
    try:
        sandbox, line = choose_sandbox(policy)
    except Error as error:
        return str(error)
    if sandbox.name != "none":
        return ""
    return "Leave out --sandbox off." if policy is SandboxPolicy.OFF else line


def _explained(failure: StartFailure, source: BotSource) -> StartFailure:
    """Add advice that depends on the entry's files. A variant that does not exist is bad input."""
    _, is_refused, why = failure.detail.partition(BAD_VARIANT_PREFIX)
    if source.variant and is_refused:
        raise BadInput(f"{source.typed_path}: {why}")
    detail = failure.detail + advice_on_siblings(source.path, failure.detail)
    return StartFailure(failure.reason, detail, failure.public_reason)


def _start_workers(limits: Limits, workspace: Workspace, note: OnNote) -> Workers:
    if limits.scheduler:
        from nanaref.runner.pool.dask.cluster import DaskWorkers

        return DaskWorkers(limits.scheduler, limits, workspace, note)
    cores = usable_cores()
    if limits.jobs and limits.jobs > cores:
        note(f"Using --jobs {cores}: with {count(cores, 'core')}, more would slow bots down.")
    return LocalWorkers(limits, workspace, min(limits.jobs or cores, cores))
