"""The thread that drains the output of running bots, and enforces their limits."""

import threading
import time
from collections.abc import Callable

from nanaref.runner.process.clock import BACKGROUND_THREAD, RefereeDelays
from nanaref.runner.process.group import ProcessGroup
from nanaref.runner.process.system import system

INTERVAL = 0.025
_HEARTBEAT_SECONDS = 0.01


class Watchdog:
    """Watches the bots that are in a call, and any that are still starting."""

    def __init__(self) -> None:
        self.delays = RefereeDelays()
        self.cores = 1
        """If more bots than this are awake, they keep each other waiting."""
        self.watched: dict[ProcessGroup, Callable[[], None]] = {}
        """Each group that is awake, with a callback to run on every heartbeat."""
        threading.Thread(target=self._watch, name=BACKGROUND_THREAD, daemon=True).start()

    def _watch(self) -> None:
        next_check = 0.0
        while True:
            self._drain()
            self.delays.beat()
            is_check_due = time.monotonic() >= next_check
            if is_check_due:
                next_check = time.monotonic() + INTERVAL
            for group, poll in self.watched.copy().items():
                poll()
                if is_check_due:
                    group.enforce_limits(awake_for=INTERVAL)

    def _drain(self) -> None:
        """Wait up to one heartbeat for output, and read it."""
        groups = {pipe: group for group in self.watched.copy() if (pipe := group.output)}
        are_open = [
            groups[pipe].read_output()
            for pipe in system.wait_for_output(groups, _HEARTBEAT_SECONDS)
        ]
        if are_open and not any(are_open):
            time.sleep(_HEARTBEAT_SECONDS)  # a closed pipe is always ready
