"""The instances of finished matches are freed, even those that refer to themselves."""

import weakref
from types import SimpleNamespace

from nanaref_sdk.serving import collector


def test_a_table_that_is_slow_to_free_does_not_put_off_the_next_collection(monkeypatch):
    clock = SimpleNamespace(seconds=0, process_time=lambda: clock.seconds)
    monkeypatch.setattr(collector, "time", clock)

    class WithATable:
        def __init__(self):
            self.me = self
            clock.seconds += 10

        def __del__(self):
            clock.seconds += 5

    instances, alive = collector.InstanceCollector(), weakref.WeakSet()
    for _ in range(3):
        instance = WithATable()
        alive.add(instance)
        instances.watch(instance)
        del instance
        instances.collect(move_time=10)
        assert not alive
