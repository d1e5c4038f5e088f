"""The runner's one door. Bots and match specs go in, and records come out."""

import contextlib
import dataclasses
import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from nanaref.entries.cell_hints import advice_on_cells
from nanaref.entries.discovery import BotSource
from nanaref.entries.hints import advice_on_siblings
from nanaref.entries.manifest import UnusableBot
from nanaref.entries.snapshot import Contents, Snapshot
from nanaref.errors import BadInput, Error
from nanaref.files import real
from nanaref.progress import OnNote, ignore
from nanaref.runner.limits import Limits
from nanaref.runner.news import Judge, News
from nanaref.runner.pool.bot_files import BotFiles
from nanaref.runner.pool.machine import jobs_that_fit, usable_cores, usable_memory
from nanaref.runner.pool.queue import MatchQueue
from nanaref.runner.pool.worker import Worker, WorkerLost
from nanaref.runner.pool.workers import LocalWorkers, Workers
from nanaref.runner.process.failure import StartFailure
from nanaref.runner.process.stack import without_sdk_frames
from nanaref.runner.process.workspace import Workspace
from nanaref.runner.spec import MatchSpec
from nanaref.settings.declarations import SandboxPolicy, Settings
from nanaref.text import count
from nanaref_sdk.rules import Choice, Move
from nanaref_sdk.serving.variants import REFUSAL

__all__ = [
    "Arrival",
    "Runner",
    "open_runner",
    "usable_cores",
    "why_no_sandbox",
    "without_sdk_frames",
]


@dataclass(frozen=True)
class Arrival:
    """A bot that has been tried. If its files were unusable, its snapshot has no hash."""

    source: BotSource
    snapshot: Snapshot
    failure: StartFailure | None
    output: bytes = b""
    contents: Contents = field(default_factory=Contents)
    notes: Sequence[str] = ()
    parameters: dict[str, str] = field(default_factory=dict)

    @property
    def why_not(self) -> str:
        assert self.failure
        said = f"{self.source.typed_path} did not start: {self.failure.reason}."
        return f"{said}\n{self.failure.detail}".strip()


class Runner:
    """Made by `open_runner`. One thread at a time may use it."""

    def __init__(self, limits: Limits, files: BotFiles, workers: Workers, note: OnNote) -> None:
        # These take a while to import, so that waits until the workers are importing them too.
        from nanaref.runner.match.loop import MatchLoop
        from nanaref.runner.pool.dispatch import Dispatcher

        self._limits = limits
        self._files = files
        self._workers = workers
        self._loop = MatchLoop
        self._dispatcher = Dispatcher(workers, note)
        self._admitted: set[Snapshot] = set()
        self._is_closed = False
        self._closing = threading.Lock()  # a runner beside another may be closed from any thread

    @property
    def jobs(self) -> int:
        """How many bots can think at once."""
        return len(self._workers.current())

    @property
    def most_live(self) -> int:
        """How many bots each job has the memory to keep running."""
        return self._dispatcher.most_live

    def sandbox_line(self) -> str:
        """How bots are confined, in words."""
        return self._first_worker.call(self._loop.sandbox_line)

    def seconds_per_match(self, bot: Snapshot) -> float:
        """About how long one seat of an admitted bot takes over a match. Any thread may ask.

        Until the bot has played, this goes by its practice. If it had none, it is infinite.
        """
        return self._dispatcher.seconds_per_match(bot)

    @contextlib.contextmanager
    def beside(self) -> Iterator["Runner"]:
        """Open another runner, with one job, which shares this one's limits, snapshots and builds.

        Any thread may open it, and any one thread may use it while this runner plays. Leaving the
        context ends its bots at once: a thread that is still using it then gets an `Error`. A
        build outlasts it only if another runner has admitted the same files by then.
        """
        limits = dataclasses.replace(self._limits, jobs=1)
        workers = _start_workers(limits, self._files.workspace, bots=1, note=ignore)
        runner = None
        try:
            runner = Runner(limits, self._files, workers, ignore)
            yield runner
        finally:
            workers.close()
            if runner:
                runner._release_all()

    def admit(self, sources: Sequence[BotSource]) -> Iterator[Arrival]:
        """Snapshot and start each bot, yielding it when that is done."""
        taken: dict[Snapshot, list[tuple[BotSource, Contents]]] = {}
        for source in sources:
            try:
                snapshot, contents = self._files.take(source)
                self._keep(snapshot)
                taken.setdefault(snapshot, []).append((source, contents))
            except UnusableBot as error:
                failure = StartFailure(error.summary, str(error))
                yield Arrival(source, Snapshot(source.name, ""), failure)
        for snapshot, trial in self._dispatcher.try_start(list(taken)):
            declared = snapshot.parameters
            for source, contents in taken[snapshot]:
                yield Arrival(
                    source,
                    snapshot,
                    failure=trial.failure and _explained(trial.failure, source),
                    output=trial.output,
                    contents=contents,
                    notes=trial.notes,
                    parameters=trial.parameters if declared is None else declared,
                )

    def admit_all(self, sources: Sequence[BotSource]) -> list[Arrival]:
        """Admit the bots, and return them in order. It is an error if one does not start."""
        started = {}
        for arrival in self.admit(list(dict.fromkeys(sources))):
            if arrival.failure:
                raise Error(arrival.why_not)
            started[arrival.source] = arrival
        return [started[source] for source in sources]

    def admit_variant(self, bot: Snapshot, variant: BotSource) -> Snapshot:
        """Admit another variant of an admitted bot. It starts with its first match."""
        snapshot = bot.as_variant(variant)
        self._files.hold(snapshot)
        self._keep(snapshot)
        self._dispatcher.expect_the_speed_of(bot, snapshot)
        return snapshot

    def play(
        self,
        specs: Iterable[MatchSpec],
        count: int,
        judge: Judge,
        deadline: float = math.inf,
        must_stop: Callable[[], bool] | None = None,
        may_stop_early: bool = False,
        grace: float = math.inf,
    ) -> Iterator[News]:
        """Play `count` matches on every core, with news several times a second.

        No match is begun once `must_stop()`, nor any but the first that would end after
        `deadline`, a `time.monotonic()`. With `may_stop_early` it begins with few matches,
        since the caller may need no more.

        Matches that are unfinished `grace` seconds after `must_stop()` are abandoned, as soon as
        the calls in progress return. They are not reported, and count against no bot. Only one
        that has already led to a disqualification is played out.
        """
        queue = MatchQueue(specs, count, may_stop_early, may_be_closed=must_stop is not None)
        for news in self._dispatcher.play(queue, judge, deadline):
            yield news
            if must_stop and not queue.is_closed and must_stop():
                queue.close(abandon_at=time.monotonic() + grace)

    def play_in_step(self, specs: Sequence[MatchSpec], batch_size: int | None = None) -> News:
        """Play a few matches until each is over, or waits for a manual seat.

        With a `batch_size`, every call to a bot has that many decisions, if so many wait.
        """
        return self._first_worker.call(self._loop.play_out, specs, batch_size).news

    def move(self, match_id: int, choice: Choice) -> News:
        """Move for a manual seat, and let the bots reply."""
        return self._first_worker.call(self._loop.move, match_id, choice).news

    def hand_over(self, match_id: int) -> News:
        """Have the autopilot finish, in every seat, a match that waits for a manual seat."""
        return self._first_worker.call(self._loop.hand_over, match_id).news

    def moves_so_far(self, match_id: int) -> list[Move]:
        """The moves of a match that waits for a manual seat."""
        return self._first_worker.call(self._loop.moves_of, match_id)

    def notes_so_far(self, match_id: int) -> dict[int, str]:
        """The bots' notes, by move, in a match that waits for a manual seat."""
        return self._first_worker.call(self._loop.notes_of, match_id)

    def retire(self, bot: Snapshot) -> bytes:
        """End a bot that has no match in flight, and forget it. Returns its last output."""
        output = b""
        for worker in self._workers.current():
            with contextlib.suppress(WorkerLost):
                report = worker.call(self._loop.retire, bot)
                output += report.news.output_of(bot)
        self._dispatcher.forget(bot)
        with self._closing:
            if bot in self._admitted:
                self._admitted.remove(bot)
                self._files.release(bot)
        return output

    @property
    def _first_worker(self) -> Worker:
        return self._workers.current()[0]

    def _keep(self, bot: Snapshot) -> None:
        """Take over a new hold on the bot's files, unless this runner has no use for it."""
        with self._closing:
            if self._is_closed or bot in self._admitted:
                self._files.release(bot)
            else:
                self._admitted.add(bot)

    def _release_all(self) -> None:
        with self._closing:
            self._is_closed = True
            while self._admitted:
                self._files.release(self._admitted.pop())


@contextlib.contextmanager
def open_runner(
    settings: Settings,
    bots: Sequence[BotSource],
    note: OnNote,
    hidden: Iterable[Path] = (),
    has_strangers: bool = False,
) -> Iterator[Runner]:
    """Get ready to run `bots`. No bot can see another, or the folders that are `hidden`.

    Where there is no sandbox, strangers' bots raise `NeedsConsent`. Any bot that was found in a
    folder of entries is a stranger's.
    """
    has_strangers |= any(bot.is_listed and not bot.is_sample for bot in bots)
    on_disk = [bot.path for bot in bots if bot.path.exists()]
    folders = {path.absolute() for path in hidden}
    folders |= {path.absolute().parent for path in on_disk} | {real(path) for path in on_disk}
    limits = Limits.of(settings, filter(Path.is_dir, folders), has_strangers)
    with Workspace() as workspace:
        workers = _start_workers(limits, workspace, len(on_disk), note)
        with contextlib.closing(workers):
            runner = Runner(limits, BotFiles(workspace), workers, note)
            if workers.is_one_machine:  # each machine of a cluster says it for itself
                note(runner.sandbox_line())
            yield runner


def why_no_sandbox(policy: SandboxPolicy) -> str:
    """Why bots would not be confined on this machine, or nothing if they would."""
    from nanaref.runner.process.sandbox.choice import choose_sandbox

    try:
        sandbox, line = choose_sandbox(policy)
    except Error as error:
        return str(error)
    if sandbox.name != "none":
        return ""
    return "Leave out --sandbox off." if policy is SandboxPolicy.OFF else line


def _explained(failure: StartFailure, source: BotSource) -> StartFailure:
    """Add what only the entry's place can tell. A variant that does not exist is bad input."""
    _, is_refused, why = failure.detail.partition(REFUSAL)
    if source.variant and is_refused:
        raise BadInput(f"{source.typed_path}: {why}")
    detail = failure.detail + advice_on_siblings(source.path, failure.detail)
    detail += advice_on_cells(source.path, failure.detail)
    return StartFailure(failure.reason, detail, failure.public_reason)


def _start_workers(limits: Limits, workspace: Workspace, bots: int, note: OnNote) -> Workers:
    if limits.scheduler:
        from nanaref.runner.pool.dask.cluster import DaskWorkers

        return DaskWorkers(limits.scheduler, limits, workspace, note)
    return LocalWorkers(limits, workspace, _local_jobs(limits.jobs, bots, note))


def _local_jobs(asked: int | None, bots: int, note: OnNote) -> int:
    cores = usable_cores()
    if asked and asked > cores:
        note(f"Using --jobs {cores}: with {count(cores, 'core')}, more would slow bots down.")
    fit = jobs_that_fit(usable_memory(), bots)
    if not asked and fit < cores:
        note(
            f"Using --jobs {fit}: memory is too short for more jobs to keep their bots running. "
            f"If the bots think for long, --jobs {cores} is still quicker."
        )
    return min(asked or fit, cores)
