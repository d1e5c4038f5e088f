"""The threads that call a loop's bots: one for each core, with one bot awake on it at a time.

A lane makes the moves that have been gathered, takes a few bots, and gives each a turn on its core.
One lock guards the matches and the bots. A lane lets go of it only to wait for a bot.
"""

import contextlib
import math
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from nanaref.entries.snapshot import Snapshot
from nanaref.runner.limits import MAX_RUNNING_BOTS, Resources
from nanaref.runner.match.bot_queue import SECONDS_FOR_A_TURN, BotQueue
from nanaref.runner.match.in_flight import InFlight
from nanaref.runner.match.turns import SLOW_CALL_SECONDS, Claim, idle_bots_to_stop, next_turns
from nanaref.runner.process.launcher import Launcher
from nanaref.runner.process.system import system
from nanaref.runner.transport.messages import Questions

SECONDS_FOR_A_START = 1.5
"""After this long, a bot goes on starting beside the others' turns."""
_MAX_SLOW_STARTS = 3
_MIN_SHARE_FOR_MATCHES = 0.1  # `Resources.memory` leaves more than this of the machine free
_SECONDS_BETWEEN_LOOKS = 0.02


class Lanes:
    def __init__(
        self,
        matches: InFlight,
        queues: Mapping[Snapshot, BotQueue],
        launcher: Launcher,
        advance: Callable[[], None],
    ) -> None:
        """`advance` makes the gathered moves, and takes away the matches that are over."""
        self._matches, self._queues, self._launcher = matches, queues, launcher
        self._advance = advance
        self.lock = threading.Lock()
        self._has_work = threading.Condition(self.lock)
        self._has_news = threading.Condition(self.lock)
        self.resources = Resources((), math.inf)
        self.batch_size: int | None = None
        """If it is set, every call has that many decisions, if so many wait."""
        self.waits_for_verdicts = False
        """Whether a bot's time-out or crash puts it in `awaiting_verdict`, where it waits."""
        self.awaiting_verdict: set[BotQueue] = set()
        self._is_paused = False
        self._count = 0
        self._pinned: set[int] = set()
        """The lanes that have gone to their own core since the cores last changed."""
        self._error: BaseException | None = None

    @contextlib.contextmanager
    def unlocked(self) -> Iterator[None]:
        self.lock.release()
        try:
            yield
        finally:
            self.lock.acquire()

    def use(self, resources: Resources) -> None:
        """Have a lane on each core. No lane ends, since its bots' sandboxes would end with it."""
        if resources.cores != self.resources.cores:
            system.pin([os.getpid()], resources.cores)
            self._pinned.clear()
            self._launcher.watchdog.cores = len(resources.cores)
        self.resources = resources
        playing = [queue for queue in self._queues.values() if queue.seats_in_flight]
        spare = resources.memory - sum(queue.footprint for queue in playing)
        spare = max(spare, _MIN_SHARE_FOR_MATCHES * resources.memory)
        for queue in playing:
            queue.seat_limit.share_memory(spare / len(playing) / self._launcher.limits.memory)
        while self._count < len(resources.cores):
            threading.Thread(target=self._run, args=[self._count], daemon=True).start()
            self._count += 1

    def wait_until(self, is_over: Callable[[], object], seconds: float = math.inf) -> None:
        """Let the lanes work. Raises whatever has stopped one of them."""
        deadline = time.monotonic() + seconds
        self._has_work.notify_all()
        while not (self._error or is_over()) and (left := deadline - time.monotonic()) > 0:
            self._has_news.wait(min(left, SECONDS_FOR_A_TURN))
        if self._error:
            raise self._error

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Inside, no bot is having a turn, and every move has been made."""
        self._is_paused = True
        try:
            self.wait_until(lambda: not any(queue.is_busy for queue in self._queues.values()))
            self._settle()
            yield
        finally:
            self._is_paused = False
            self._has_work.notify_all()

    def are_idle(self) -> bool:
        """Whether no bot has anything to decide, or to be told."""
        queues = self._queues.values()
        if self._matches.can_advance or any(each.is_busy or each.has_chores for each in queues):
            return False
        return self._matches.waiting().keys().isdisjoint(queue.number for queue in queues)

    def _run(self, index: int) -> None:
        owed_to_the_quick = 0.0
        with self.lock:
            try:
                while not self._error:
                    cores = self.resources.cores
                    if self._is_paused or index >= len(cores):
                        self._has_work.wait()
                        continue
                    if index not in self._pinned:
                        system.pin_this_thread(cores[index])
                        self._pinned.add(index)
                    self._settle()
                    if queues := self._take_queues(cores[index], owed_to_the_quick > 0):
                        seconds = self._give_turns(queues, cores[index])
                        is_slow = any(each.longest_call > SLOW_CALL_SECONDS for each in queues)
                        owed_to_the_quick = seconds if is_slow else owed_to_the_quick - seconds
                    elif not self._matches.can_advance:
                        self._has_news.notify()
                        is_any_starting = any(each.must_start for each in self._queues.values())
                        self._has_work.wait(_SECONDS_BETWEEN_LOOKS if is_any_starting else None)
            except BaseException as error:
                self._error = error
                self._has_news.notify()

    def _settle(self) -> None:
        """Make the gathered moves, and work out which matches each bot may now be asked in."""
        self._advance()
        for queue in self._queues.values():
            if not queue.is_busy:
                queue.review_suspects()
                seats = queue.seat_limit.seats
                is_limited = queue.seats_in_flight > seats and not queue.is_disqualified
                self._matches.limit_to_oldest(queue.number, seats if is_limited else None)

    def _take_queues(self, core: int, owes_the_quick: bool) -> list[BotQueue]:
        waiting = self._matches.waiting()
        free = [
            queue
            for queue in self._queues.values()
            if not queue.is_busy and queue not in self.awaiting_verdict
        ]
        chosen = [queue for queue in free if queue.has_chores and self._can_do_chores(queue)][:1]
        ready = [queue for queue in free if queue.number in waiting and not queue.has_chores]
        if not chosen:
            now = time.perf_counter()
            claims = [
                Claim(
                    waiting[queue.number],
                    now - queue.served_at,
                    queue.process.core == core,
                    queue.longest_call > SLOW_CALL_SECONDS,
                )
                for queue in ready
            ]
            indexes = next_turns(claims, len(self.resources.cores), owes_the_quick)
            chosen = [ready[at] for at in indexes]
        for queue in chosen:
            queue.is_busy = True
        if any(not queue.is_busy and (queue in ready or queue.has_chores) for queue in free):
            self._has_work.notify()
        return chosen

    def _can_do_chores(self, queue: BotQueue) -> bool:
        if queue.must_stop or not queue.must_start:
            return True
        if queue.process.is_live:
            return not queue.process.is_starting
        starting = sum(
            each.must_start and (each.is_busy or each.process.is_live)
            for each in self._queues.values()
        )
        # Until it has started, a bot may take all the memory that it is allowed.
        fit = max(1, self.resources.memory / self._launcher.limits.memory)
        return starting + 1 <= min(fit, len(self.resources.cores) + _MAX_SLOW_STARTS)

    def _give_turns(self, queues: list[BotQueue], core: int) -> float:
        """Returns the seconds that it took. Once a turn's time is up, the rest must claim again."""
        began = time.perf_counter()
        if queues[0].has_chores:
            self._do_chore(queues[0], core)
            queues[0].is_busy = False
            self._after_turn(queues[0])
            return 0.0
        rows_for = [queue.next_rows(self.batch_size) for queue in queues]
        if len(all_rows := np.concatenate(rows_for)):
            batch = self._matches.batch(all_rows, offers_placings=self.batch_size is None)
        start = 0
        for queue, rows in zip(queues, rows_for, strict=True):
            has_time = time.perf_counter() - began < SECONDS_FOR_A_TURN or queue is queues[0]
            if len(rows) and has_time and not self._is_paused:
                queue.ask(rows, Questions(batch, start, start + len(rows)), core, self.batch_size)
                queue.measure_if_due()
                queue.served_at = time.perf_counter()
            start += len(rows)
            queue.is_busy = False
            self._after_turn(queue)
        return time.perf_counter() - began

    def _after_turn(self, queue: BotQueue) -> None:
        if queue.activity.failed and self.waits_for_verdicts:
            self.awaiting_verdict.add(queue)
        if queue.activity.failed or queue.is_on_trial or self._is_paused:
            self._has_news.notify()

    def _do_chore(self, queue: BotQueue, core: int) -> None:
        if queue.must_stop:
            queue.stop()
        elif not queue.must_start:
            queue.tell_ends(core)
        else:
            if not queue.process.is_live:
                self._make_room()
            # A bot that goes on starting shares a core, which only a fair clock allows for.
            is_fair = self._launcher.watchdog.delays.are_measured
            queue.start(SECONDS_FOR_A_START if is_fair else None)
            queue.served_at = time.perf_counter()

    def _make_room(self) -> None:
        """Stop the bots that have been idle longest. One with a match in flight keeps its state."""
        queues = self._queues.values()
        largest = max(queue.footprint for queue in queues)
        running = [
            each for each in queues if each.process.is_live or (each.must_start and each.is_busy)
        ]
        idle = [
            each
            for each in running
            if not (each.seats_in_flight or each.is_busy or each.has_chores or each.is_on_trial)
        ]
        idle.sort(key=lambda queue: queue.served_at)
        bytes_over = sum(queue.footprint or largest for queue in running) - self.resources.memory
        sizes = [queue.footprint for queue in idle]
        del idle[idle_bots_to_stop(sizes, bytes_over, len(running) - MAX_RUNNING_BOTS) :]
        for queue in idle:
            queue.is_busy = True
        for queue in idle:
            queue.stop()
            queue.is_busy = False
