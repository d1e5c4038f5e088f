"""Freeing the instances of finished matches, even those that refer to themselves."""

import gc
import sys
import time
import weakref

_COLLECTION_INTERVAL_FACTOR = 10  # a multiple of the time that a walk of the live objects takes
_SECONDS_PER_OBJECT = 1e-7
_MAX_SHARE_OF_MOVE_TIME = 0.25


class InstanceCollector:
    """Runs the garbage collector when a finished match's instance is still alive.

    Python schedules collections by objects and not bytes, so it could keep large tables for long.
    """

    def __init__(self) -> None:
        self._dropped: weakref.WeakValueDictionary[int, object] = weakref.WeakValueDictionary()
        self._blocks_at_start = sys.getallocatedblocks()  # these are frozen, and cost nothing
        self._next_collection = 0.0

    def watch(self, instance: object) -> None:
        """Note an instance that the server is letting go of."""
        self._dropped[id(instance)] = instance

    def collect(self, move_time: float) -> None:
        """Collect garbage if a dropped instance lives on, unless that could make the bot late.

        A bot with enough objects for that triggers Python's own collections anyway.
        """
        if not self._dropped or time.process_time() < self._next_collection:
            return
        self._dropped.clear()
        if self._seconds_to_walk() > _MAX_SHARE_OF_MOVE_TIME * move_time:
            return
        started = time.process_time()
        gc.collect()
        ended = time.process_time()
        # If the time spent freeing counted, more garbage would make a longer wait, and so on.
        seconds = min(ended - started, self._seconds_to_walk())
        self._next_collection = ended + _COLLECTION_INTERVAL_FACTOR * seconds

    def _seconds_to_walk(self) -> float:
        return (sys.getallocatedblocks() - self._blocks_at_start) * _SECONDS_PER_OBJECT
