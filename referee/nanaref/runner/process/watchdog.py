"""The thread that drains the output of running bots, and holds them to their limits."""

import contextlib
import select
import threading
import time
from collections.abc import Callable

from nanaref.runner.process.clock import BYSTANDER, Delays
from nanaref.runner.process.group import ProcessGroup

INTERVAL = 0.025
_BEAT = 0.01


class Watchdog:
    """It watches the one bot that is being asked, and any that are still starting."""

    def __init__(self) -> None:
        self.delays = Delays()
        self.watched: dict[ProcessGroup, Callable[[], None]] = {}
        """Each group that is awake, with something to call every few milliseconds."""
        threading.Thread(target=self._watch, name=BYSTANDER, daemon=True).start()

    def _watch(self) -> None:
        next_check = 0.0
        while True:
            if not self._drain():
                time.sleep(_BEAT)
            self.delays.beat()
            if is_due := time.monotonic() >= next_check:
                next_check = time.monotonic() + INTERVAL
            for group, look in self.watched.copy().items():
                look()
                if is_due:
                    group.enforce_limits(awake_for=INTERVAL)

    def _drain(self) -> bool:
        """Returns False if there is no output to wait for."""
        poller, groups = select.poll(), {}
        for group in self.watched.copy():
            with contextlib.suppress(ValueError):  # it was killed meanwhile
                groups[group.output.fileno()] = group
                poller.register(group.output, select.POLLIN)
        ready = poller.poll(_BEAT * 1000)
        return not ready or sum(groups[number].read_output() for number, _ in ready) > 0
