"""The time bank, through the match loop and its connections, with a clock that the bot sets."""

import math
from array import array
from collections import Counter
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nanaref.entries.snapshot import Snapshot
from nanaref.results.record import FaultKind
from nanaref.runner.limits import Limits, Resources
from nanaref.runner.match import lanes, loop
from nanaref.runner.process.clock import TimeSpent
from nanaref.runner.spec import MatchSpec
from nanaref.runner.transport import connection
from nanaref.runner.transport.base import Late, Peer
from nanaref_sdk.arrays import Views, weakest
from nanaref_sdk.dealing import Deal, numbers
from nanaref_sdk.rules import Rules
from nanaref_sdk.v1 import bot_pb2 as pb

LIMITS = Limits(move_time=0.1, time_bank=1.0)
MATCHES = 12
MATCH_OF = {f"{numbers(b'', f'tokens {n}', 3)[0]:016x}".encode(): n for n in range(MATCHES)}
QUICK = 1e-5


class Pausing(Peer):
    """A bot that takes `seconds_for(match, the decision's number)`, and keeps to the slice."""

    def __init__(self, seconds_for):
        self._seconds_for = seconds_for
        self.starts, self.largest_slow_batch = 0, 0
        self.banks = {}
        """What it was told, by match and decision."""
        self._numbers = {}

    def call(self, method, request, limit):
        self.last_call = TimeSpent()
        if method == "Hello":
            self.starts += 1
            hello = pb.HelloResponse(protocol_version=1, packed_version=1, ignores_ends=True)
            return hello.SerializeToString()
        packed = pb.DecideRequest.FromString(request).packed
        views, seconds, answered = Views.from_bytes(packed.rows), 0, 0
        banks = array("I", packed.banks_left)
        while answered < len(views) and seconds < LIMITS.time_slice:
            if (match := MATCH_OF.get(views.rows["token"][answered])) is not None:
                seeds = self._numbers.setdefault(match, {})
                number = seeds.setdefault(int(views.seed[answered]), len(seeds))
                self.banks[match, number] = banks[answered] / 1000
                seconds += self._seconds_for(match, number)
            answered += 1
        if seconds > LIMITS.move_time:
            self.largest_slow_batch = max(self.largest_slow_batch, len(views))
        self.last_call, self.last_work = TimeSpent(min(seconds, limit)), min(seconds, limit)
        if seconds > limit:
            raise Late
        actions = weakest(views).astype("<u2")[:answered].tobytes()
        return pb.DecideResponse(actions=actions).SerializeToString()

    def start_failure(self, failure): ...
    def interrupt(self): ...
    def close(self): ...


def play(seconds_for):
    """The bot, and the fault of each match that has one."""
    bot, peer = Snapshot("bot", ""), Pausing(seconds_for)
    launcher = SimpleNamespace(
        limits=LIMITS,
        sandbox=SimpleNamespace(name="none"),
        watchdog=SimpleNamespace(delays=SimpleNamespace(are_measured=False)),
        check_machine=lambda detail: None,
    )
    with pytest.MonkeyPatch.context() as patch:
        for pinning in ("pin", "pin_this_thread"):
            patch.setattr(lanes.system, pinning, lambda *_: None)
        patch.setattr(loop, "MAX_IN_FLIGHT", MATCHES)
        patch.setattr(loop, "Launcher", lambda *_: launcher)
        patch.setattr(connection, "LocalPeer", lambda *_: peer)
        match_loop = loop.MatchLoop(LIMITS, None)
        match_loop.step([], (), Resources((0,), math.inf))
        lineup = (bot, None, None)
        specs = [
            MatchSpec(n, Rules(3), lineup, Deal(b"", n), max_decisions=10) for n in range(MATCHES)
        ]
        records = match_loop.play_out(specs).update.records
    assert {record.time_bank for record in records} == {1.0}
    return peer, {record.id: fault for record in records for fault in record.faults}


def test_a_pause_in_a_batch_costs_no_restart_and_only_its_own_seats_bank():
    bot, faults = play(lambda match, number: 0.5 if (match, number) == (3, 6) else QUICK)
    assert (faults, bot.starts) == ({}, 1) and bot.largest_slow_batch > 1
    last_told = {match: bot.banks[match, 9] for match in range(MATCHES)}
    assert last_told.pop(3) == pytest.approx(0.6, abs=0.006)
    assert set(last_told.values()) == {1.0}


def test_a_seat_forfeits_when_its_bank_is_empty_and_the_evidence_says_so():
    bot, faults = play(lambda match, number: 0.4 if match == 0 else QUICK)
    assert [bot.banks[0, number] for number in range(4)] == pytest.approx(
        [1, 0.7, 0.4, 0.1], abs=0.016
    )
    assert list(faults) == [0] and faults[0].kind is FaultKind.TIMEOUT
    assert faults[0].reason.endswith("of 100 ms, and used up its time bank of 1 s")
    assert " ms was left in its bank" in faults[0].detail


PAUSES = st.dictionaries(
    st.tuples(st.integers(0, 3), st.integers(0, 9)),
    st.sampled_from([0.09, 0.25, 0.55, 1.0, 3.0]),
    max_size=10,
)


@given(PAUSES)
def test_batches_change_nothing_of_which_matches_are_forfeited(pauses):
    drawn = Counter()
    for (match, _), seconds in pauses.items():
        drawn[match] += max(0, seconds - LIMITS.move_time)
    _, faults = play(lambda *decision: pauses.get(decision, QUICK))
    # The allowances for the slice and the wire decide only those that are this close.
    clear = {match for match in range(MATCHES) if not 1 < drawn[match] < 1.06}
    assert faults.keys() & clear == {match for match in clear if drawn[match] > 1}
