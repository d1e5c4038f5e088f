"""A bot's notes and its time, in this process and in the server."""

import gc
import itertools
import random
import sys
import time
import weakref
from array import array
from pathlib import Path

import numpy as np
import pytest

from helpers import field, nanaref, ranking, write_bot
from nanaref_sdk import Bot, Play, make_view, packed, play_match, turn
from nanaref_sdk.arrays import Games, playouts, weakest
from nanaref_sdk.rules import Rules
from nanaref_sdk.serving import server
from nanaref_sdk.serving.players import load
from nanaref_sdk.v1 import bot_pb2 as pb


class Lowest(Bot):
    def play(self, view):
        return view.legal_plays[0]


@pytest.fixture
def clock(monkeypatch):
    """Time passes only when a bot adds to `clock[0]`."""
    now = [100.0]
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])
    return now


def ask(service, rows, wants_notes=False, ended=b"", banks=()):
    """The reply to a call with the first decision of so many matches."""
    views = Games(Rules(), rows, deal=1).views()
    views.rows["token"] = [b"%16d" % row for row in range(rows)]
    plays = views.pack_plays().tobytes()
    batch = pb.PackedDecisions(
        rows=views.rows.tobytes(), plays=plays, move_time_millis=500, ended=ended
    )
    batch.banks_left = array("I", banks).tobytes()
    request = pb.DecideRequest(packed=batch, time_slice_micros=20_000, wants_notes=wants_notes)
    return pb.DecideResponse.FromString(service.decide(request.SerializeToString(), None))


@pytest.mark.parametrize(
    ("texts", "note"),
    [
        ([], ""),
        (["why", 0.5], "why; 0.5"),
        (["é" * 500, "more"], "é" * 200),
        (["\ud800"], "\\ud800"),
    ],
)
def test_what_a_bot_says_becomes_one_short_note(texts, note):
    with turn.timed(1) as notes:
        for text in texts:
            Lowest().say(text)
    assert notes.note == note


def test_notes_are_sent_with_their_own_moves_and_only_if_they_are_wanted(clock):
    asked, written = itertools.count(), []

    class Lazily:
        def __str__(self):
            written.append(self)
            return "first"

    class Talker(Lowest):
        def play(self, view):
            number = next(asked) % 3
            if number != 1:
                self.say("failing" if number else Lazily())
            assert number != 2
            return super().play(view)

    quiet = ask(server._Service(Talker), 3)
    assert not written and [answer.note for answer in quiet.answers] == [""]
    noted = ask(server._Service(Talker), 3, wants_notes=True)
    assert array("H", noted.actions)[::2] == array("H", [packed.NO_ACTION] * 2)
    assert [(answer.WhichOneof("choice"), answer.note) for answer in noted.answers] == [
        ("play", "first"),
        ("error", "failing"),
    ]
    assert noted.answers[0].play.start * 9 == array("H", quiet.actions)[0]


def test_a_batch_of_arrays_that_says_something_is_asked_row_by_row(clock):
    class Talker(Bot):
        @classmethod
        def play_batch(cls, views):
            cls.say(f"{len(views)} in {cls.time_left()}")
            return weakest(views)

    assert not ask(server._Service(Talker), 2).answers
    noted = ask(server._Service(Talker), 2, wants_notes=True)
    assert [answer.note for answer in noted.answers] == ["1 in 0.5"] * 2


def test_a_reply_full_of_notes_stops_short_of_the_limit(clock):
    class Talker(Lowest):
        def play(self, view):
            self.say("🂡" * 200)
            return super().play(view)

    reply = ask(server._Service(Talker), 2000, wants_notes=True)
    assert 100 < len(reply.answers) < 2000 and reply.ByteSize() < 1 << 19


def test_each_decision_of_a_batch_has_the_whole_move_time_and_none_starts_after_the_slice(clock):
    left = []

    class Thinker(Lowest):
        def play(self, view):
            before = self.time_left()
            clock[0] += 0.008
            left.append((before, self.time_left()))
            return super().play(view)

    ask(server._Service(Thinker), 5)
    assert np.allclose(left, [(0.5, 0.492)] * 3)


def test_each_decision_has_its_own_bank_which_drains_only_after_the_move_time(clock):
    left, pauses = [], iter([0.001, 0.7])

    class Thinker(Lowest):
        def play(self, view):
            before = self.bank_left()
            clock[0] += next(pauses)
            left.append((before, self.time_left(), self.bank_left()))
            return super().play(view)

    ask(server._Service(Thinker), 3, banks=[0, 1500, 2000])
    assert np.allclose(left, [(0, 0.499, 0), (1.5, 0, 1.3)])


def test_a_bank_lasts_for_one_seat_of_play_match(clock):
    left = []

    class Slow(Lowest):
        def play(self, view):
            left.append(self.bank_left())
            clock[0] += 1.25
            return super().play(view)

    play_match([Slow, Lowest, Lowest], seed=1, time_bank=1)
    assert np.allclose(left[:6], [1, 0.75, 0.5, 0.25, 0, 0])


def test_time_runs_in_play_match_and_from_make_view(clock):
    left = set()

    class Thinker(Lowest):
        def play(self, view):
            clock[0] += 0.125
            left.add(self.time_left())
            return super().play(view)

    play_match([Thinker] * 3, seed=1, move_time=0.5)
    assert left == {0.375}
    Thinker().play(make_view("1", move_time=0.25))
    Thinker().play(make_view("1", move_time=0.0625))
    assert left == {0.375, 0.125, 0}


def test_games_inside_a_decision_neither_add_to_its_time_nor_to_its_note(clock):
    left = set()

    class Policy(Lowest):
        def play(self, view):
            self.say("inner")
            left.add(self.time_left())
            return super().play(view)

    with turn.timed(0.25) as notes:
        playouts(make_view("1 2", move_time=9), [Play(0, 1, 1)], 1, random.Random(1), Policy)
        Bot.say("outer")
        assert (left, Bot.time_left(), notes.note) == ({0.25}, 0.25, "outer")


@pytest.mark.slow
def test_a_bot_that_stops_with_10_ms_left_is_never_late():
    # Most decisions are quick, so that the slow ones come in the middle of batches.
    play = """
    if self.rng.random() < 0.01:
        while self.time_left() > 0.01:
            pass
        print("thought to the end")
    return view.legal_plays[0]
    """
    write_bot(field("bots", "dice", "greedy") / "thinks.py", play)
    run = nanaref("tournament", "bots", "--matches", 12, "--seed", 1, "--move-time", "200ms")
    assert "restarted" not in run.stdout and ranking("results/bots")["thinks"]["faults"] == 0
    logs = Path("results/bots").rglob("*.log")
    assert any("thought to the end" in log.read_text() for log in logs)


@pytest.mark.parametrize(
    ("move_time", "has_time_for_all"), [(1.0, True), (0.1, False), (0.02, False)]
)
def test_the_search_bot_searches_for_as_long_as_it_has(clock, move_time, has_time_for_all):
    bot_class, begun = load("sample/montecarlo").bot_class, []
    names = bot_class.play.__globals__

    def slow_playouts(view, choices, guesses, rng, policy):
        def slow_policy(views):
            clock[0] += 0.001
            return policy(views)

        begun.append(guesses)
        return playouts(view, choices, guesses, rng, slow_policy)

    names["playouts"] = slow_playouts
    view = make_view("3 5 3 1 1 6", table="2", move_time=move_time)
    assert isinstance(bot_class().play(view), Play)
    if has_time_for_all:
        assert begun == [100]
    else:
        assert begun and Bot.time_left() == pytest.approx(0.01, abs=0.0011)


@pytest.mark.parametrize(("objects", "is_freed"), [(0, True), (5_000_000, False)])
def test_a_dropped_instance_that_refers_to_itself_is_freed_unless_that_is_slow(
    clock, monkeypatch, request, objects, is_freed
):
    made = []
    gc.disable()
    request.addfinalizer(gc.enable)

    class Cyclic(Lowest):
        def __init__(self):
            self.method = self.play
            made.append(weakref.ref(self))

    service = server._Service(Cyclic)
    usual = sys.getallocatedblocks
    monkeypatch.setattr(sys, "getallocatedblocks", lambda: usual() + objects)
    ask(service, 3)
    ask(service, 1, ended=b"%16d%16d%16d" % (1, 2, 99))
    assert [instance() is None for instance in made] == [False, is_freed, is_freed]
