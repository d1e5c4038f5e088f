"""How many jobs, and how many live bots for each, a machine's memory allows."""

from nanaref.play.arena import MOST_LIVE_BOTS
from nanaref_sdk.rules import MAX_SEATS

_SHARE_FOR_BOTS = 0.7
_PLAIN_PYTHON_BOT = 22 << 20


def jobs_that_fit(memory: float, bots: int) -> int:
    """Each job has its own process of every bot. Restarting quick bots costs more than a core."""
    per_job = _PLAIN_PYTHON_BOT * min(max(1, bots), MOST_LIVE_BOTS)
    return max(1, int(_SHARE_FOR_BOTS * memory / per_job))


def live_bots_that_fit(memory: float, bytes_per_bot: float) -> int:
    fit = _SHARE_FOR_BOTS * memory / max(1, bytes_per_bot)
    return int(max(MAX_SEATS, min(MOST_LIVE_BOTS, fit)))
