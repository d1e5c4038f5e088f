"""Measuring how much of the bots' cores other programs take."""

from nanaref.progress import OnNote
from nanaref.runner.match.batch_size import RecentMean
from nanaref.runner.updates import Activity

_BUSY_SHARE = 0.3
_MIN_SHARE_LEFT = 0.01
_MEMORY, _EVIDENCE = 10, 2  # in seconds of calls


class BusyMachine:
    """It says once if they take much."""

    def __init__(self, note: OnNote) -> None:
        self._note = note
        self._waiting = RecentMean(memory=_MEMORY)
        self._has_said = False

    @property
    def slowdown(self) -> float:
        """How many times longer they make everything take."""
        return 1 / max(_MIN_SHARE_LEFT, 1 - self._waiting.value)

    def count(self, activity: Activity) -> None:
        self._waiting.add(activity.contention_seconds, activity.call_seconds)
        share = self._waiting.value
        if share > _BUSY_SHARE and self._waiting.items > _EVIDENCE and not self._has_said:
            self._has_said = True
            self._note(
                f"This machine is busy: other programs kept bots waiting for {share:.0%} of their "
                "time. That is not charged to them, but the run takes longer."
            )
