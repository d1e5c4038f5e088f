"""Freeing the instances of finished matches, even those that refer to themselves."""

import gc
import sys
import time
import weakref

_WORK_BETWEEN_COLLECTIONS = 10  # as a multiple of the time that the last one took
_SECONDS_FOR_AN_OBJECT = 1e-7
_SHARE_OF_A_MOVE = 0.25


class InstanceCollector:
    """Python's collector counts objects and not bytes, so it could leave large tables for long."""

    def __init__(self) -> None:
        self._dropped: weakref.WeakValueDictionary[int, object] = weakref.WeakValueDictionary()
        self._blocks_at_start = sys.getallocatedblocks()  # these are frozen, and cost nothing
        self._next_collection = 0.0

    def watch(self, instance: object) -> None:
        """Note an instance that the server is letting go of."""
        self._dropped[id(instance)] = instance

    def collect(self, move_time: float) -> None:
        """Collect garbage if a dropped instance lives on, unless that could make the bot late.

        A bot with so many objects sets off Python's own collections anyway.
        """
        if not self._dropped or time.process_time() < self._next_collection:
            return
        self._dropped.clear()
        objects = sys.getallocatedblocks() - self._blocks_at_start
        if objects * _SECONDS_FOR_AN_OBJECT > _SHARE_OF_A_MOVE * move_time:
            return
        started = time.process_time()
        gc.collect()
        ended = time.process_time()
        self._next_collection = ended + _WORK_BETWEEN_COLLECTIONS * (ended - started)
