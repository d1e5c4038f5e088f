"""The thread that drains bots' output and polices whichever bot is running."""

import select
import threading
import time

from nanaref.process.group import ProcessGroup

INTERVAL = 0.025


class Watchdog:
    """Only one bot of a worker is ever awake, so only one needs watching."""

    def __init__(self) -> None:
        self.awake: ProcessGroup | None = None
        threading.Thread(target=self._watch, name="watchdog", daemon=True).start()

    def _watch(self) -> None:
        next_check = 0.0
        while True:
            group = self.awake
            if group is None or not _drain(group):
                time.sleep(INTERVAL / 5)
            if (group := self.awake) and time.monotonic() >= next_check:
                group.enforce_limits()
                next_check = time.monotonic() + INTERVAL


def _drain(group: ProcessGroup) -> bool:
    try:
        poller = select.poll()
        poller.register(group.output, select.POLLIN)
    except ValueError:  # it was killed meanwhile
        return False
    return not poller.poll(INTERVAL * 1000 / 5) or group.read_output()
