import ntpath
import os
import random
import subprocess
import sys

import numpy as np
import pytest

from helpers import SAMPLES, lazy_history
from nanaref_sdk import (
    DISCARD,
    Bot,
    Cards,
    Event,
    EventKind,
    IllegalMove,
    Play,
    hand_after,
    hand_with,
    known_cards,
    make_view,
    play_match,
    runs,
    sample_game,
    unseen,
)
from nanaref_sdk.rules import DECK, Game, Rules, autopilot
from nanaref_sdk.serving.loading import NoBotClass
from nanaref_sdk.serving.players import load
from nanaref_sdk.serving.seat import NotAMove, Seat
from nanaref_sdk.serving.variants import split_variant


class Lowest(Bot):
    def play(self, view):
        return view.legal_plays[0]


def test_hand_helpers():
    assert runs((3, 5, 5, 3)) == (Play(0, 1, 3), Play(1, 2, 5), Play(3, 1, 3))
    assert hand_after((3, 5, 5, 3), Play(1, 2, 5)) == (3, 3)
    assert hand_with((3, 3), Cards(2, 4), 1) == (3, 4, 4, 3)


def test_unseen_leaves_out_the_hand_the_table_the_offer_and_the_discards():
    view = make_view("1 1 2", table="3 3", offered="4", discards="1 5")
    assert unseen(view) == {1: 6, 2: 8, 3: 7, 4: 8, 5: 8, 6: 9, 7: 9}


def test_known_cards_follow_what_was_kept_and_played_in_this_round():
    history = [
        Event(EventKind.KEEP, 2, Cards(3, 7)),
        Event(EventKind.ROUND_START, 0),
        Event(EventKind.KEEP, 1, Cards(3, 5)),
        Event(EventKind.KEEP, 1),
        Event(EventKind.PLAY, 1, Cards(1, 5)),
    ]
    view = make_view("1", seats=3, history=history)
    assert known_cards(view) == [{}, {5: 2}, {}]
    hands = {sample_game(view, random.Random(seed)).hands[1] for seed in range(20)}
    assert len(hands) == 20
    assert all("55" in "".join(map(str, hand)) for hand in hands)


def test_a_view_in_one_line():
    view = make_view("3 5 3", table="4")
    assert (view.hand, view.table, view.can_pass) == ((3, 5, 3), Cards(1, 4), True)
    assert (view.legal_plays, view.hand_sizes, view.pile_size) == (
        (Play(1, 1, 5),),
        (3, 8, 8, 8),
        35,
    )
    assert make_view([3, 5, 3], Cards(1, 4)) == view
    with pytest.raises(AttributeError):
        view.hand = ()


@pytest.mark.parametrize("arguments", [("8",), ("1", "45"), ("1" * 10,)])
def test_an_impossible_view_is_refused(arguments):
    with pytest.raises(ValueError, match=r"values 1 to 7|one value|only nine"):
        make_view(*arguments)


def test_a_view_of_an_endgame_knows_who_is_out_and_can_be_played_on():
    view = make_view("3 5", hand_sizes=(2, 0, 0, 3))
    assert view.out == (1, 2)
    assert make_view("3 5", out=(2, 1)).hand_sizes == (2, 0, 0, 8)
    game = sample_game(view, random.Random(1))
    while not game.round:
        game.apply(autopilot(game))
    assert game.points[1:3] == (4, 2)


@pytest.mark.parametrize(
    "fields",
    [
        {"hand_sizes": (2, 0, 3), "out": (2,)},
        {"hand_sizes": (2, 0, 0)},
        {"out": (0,)},
        {"out": (7,)},
        {"hand": ""},
    ],
)
def test_a_view_that_is_unclear_on_who_is_out_is_refused(fields):
    with pytest.raises(ValueError, match=r"`out` must be|must still hold cards"):
        make_view(**{"hand": "3 5"} | fields)


def test_a_history_from_the_wire_adds_like_a_tuple():
    game = Game(Rules(), lambda _: DECK)
    history = lazy_history(game.history)
    events = (Event(EventKind.ROUND_START, 0),)
    assert history + events == events + history == history + history == events * 2


def test_a_bot_knows_its_seat_from_the_start():
    seen = []

    class Seated(Lowest):
        def __init__(self):
            self.first_known = self.seat, self.seats

        def on_match_end(self, outcome):
            seen.append((self.first_known, outcome.seat))

    play_match([Seated] * 3, seed=1)
    assert seen == [((seat, 3), seat) for seat in range(3)]


def test_a_bot_whose_init_failed_is_not_told_of_the_end():
    told = []

    class Broken(Lowest):
        def __init__(self):
            raise KeyError

        def on_match_end(self, outcome):
            told.append(outcome)

    seat = Seat(Broken)
    with pytest.raises(KeyError):
        seat.decide(make_view("1"), 0)
    seat.finish(None, ())
    assert not told


def test_a_bots_own_rng_is_kept():
    class Own(Bot):
        def __init__(self):
            self.rng = random.Random(self.rng.randrange(1) + 42)

        def place(self, view, cards):
            return self.rng.randrange(10**9)

    seat, own = Seat(Own), random.Random(42)
    drawn = [seat.decide(make_view("1", offered="2"), 0) for _ in range(3)]
    assert drawn == [own.randrange(10**9) for _ in range(3)]


def test_in_process_play_takes_classes_instances_variants_and_samples():
    class Counting(Lowest):
        def __init__(self, seen):
            self.seen = seen

        def on_match_end(self, outcome):
            self.seen.append(self.seat == outcome.seat)

    own = Counting([])
    expected = play_match([Lowest, Lowest, Lowest], seed=1)
    assert play_match([own, own, "sample/lowest"], seed=1) == expected
    play_match([Lowest, own, Lowest], seed=1)
    assert own.seen == [True, True]
    timid, usual = "sample/expert:passing_for_each_rival=-99", "sample/expert"
    assert play_match([timid, usual, usual], seed=1) != play_match([usual] * 3, seed=1)
    with pytest.raises(TypeError, match="not a Bot class"):
        play_match([len, Lowest, Lowest])


def test_hooks_hear_every_event_once_and_then_the_end():
    heard = {}

    class Listener(Lowest):
        def __init__(self):
            self.events = []

        def play(self, view):
            assert tuple(self.events) == view.history
            return super().play(view)

        def on_event(self, event):
            self.events.append(event)

        def on_match_end(self, outcome):
            heard[outcome.seat] = (self.events[-1].kind, outcome.won)

    match = play_match([Listener] * 3, seed=1)
    expected = {
        seat: (EventKind.ROUND_END, bot in match.winners) for bot, seat in enumerate(match.seats)
    }
    assert heard == expected


def test_rng_depends_on_the_decision_alone():
    class Drawer(Bot):
        def place(self, view, cards):
            return self.rng.randrange(10**9)

    seat, view = Seat(Drawer), make_view("1", offered="2")
    first, second, again = (seat.decide(view, seed) for seed in (1, 2, 1))
    assert first == again != second


def test_a_seed_repeats_a_match_and_zero_is_a_seed():
    dice = [load(SAMPLES / "dice.py").bot_class] * 3
    assert play_match(dice, seed=0) == play_match(dice, seed=0) != play_match(dice, seed=1)


def test_in_process_an_illegal_move_is_raised():
    class Cheat(Bot):
        def play(self, view):
            return Play(0, 20, 1)

    with pytest.raises(IllegalMove, match="only positions"):
        play_match([Cheat, Lowest, Lowest])


@pytest.mark.parametrize("answer", [None, True, 1.0, "0", 2**40, Play(0, 1, 1)])
def test_place_must_return_a_position(answer):
    bot = type("Odd", (Bot,), {"place": lambda *_: answer})
    with pytest.raises(NotAMove, match="from place"):
        Seat(bot).decide(make_view("1", offered="2"), 0)


@pytest.mark.parametrize("answer", [None, 0, DISCARD, (0, 1, 1), Play(0.5, 1, 1)])
def test_play_must_return_a_play(answer):
    bot = type("Odd", (Bot,), {"play": lambda *_: answer})
    with pytest.raises(NotAMove, match="from play"):
        Seat(bot).decide(make_view("1"), 0)


def test_numpy_integers_are_positions():
    bot = type("Numeric", (Bot,), {"place": lambda *_: np.int64(1)})
    assert type(Seat(bot).decide(make_view("1", offered="2"), 0)) is int


BASE = "from nanaref_sdk import Bot\nclass A(Bot):\n    def play(self, view): ...  # é\n"


@pytest.mark.parametrize(
    ("source", "name"),
    [
        (BASE.encode("utf-8-sig").replace(b"\n", b"\r\n"), "A"),
        (BASE.encode("utf-16"), "A"),
        (BASE.encode("cp1252"), "A"),
        (f"{BASE}class B(A): ...".encode(), "B"),
        (f"{BASE}class B(A): ...\nclass C(A): ...\nBOT = C".encode(), "C"),
        (f"{BASE}if __name__ == '__main__': raise SystemExit".encode(), "A"),
    ],
)
def test_the_bot_class_is_found(tmp_path, source, name):
    (tmp_path / "mine.py").write_bytes(source)
    assert load(tmp_path / "mine.py").bot_class.__name__ == name


@pytest.mark.parametrize(
    ("source", "advice"),
    [
        ("", "has no Bot class"),
        (f"{BASE}class B(A): ...\nclass C(A): ...", "BOT = B"),
        (f"{BASE}BOT = A()", "BOT in mine.py is not a Bot class"),
        (f"{BASE}BOT = lambda: A()", "BOT in mine.py is not a Bot class"),
        (BASE.replace("play", "paly"), "needs a method play"),
    ],
)
def test_an_unclear_bot_class_is_explained(tmp_path, source, advice):
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(NoBotClass, match=advice):
        load(tmp_path / "mine.py")


@pytest.mark.parametrize(("own", "name"), [("", "A"), ("class Mine(B): ...", "Mine")])
def test_a_star_imported_choice_gives_way_to_the_files_own_class(tmp_path, own, name):
    (tmp_path / "starred.py").write_text(f"{BASE}class B(A): ...\nBOT = A")
    (tmp_path / "bot.py").write_text(f"from starred import *\n{own}")
    assert load(tmp_path / "bot.py").bot_class.__name__ == name


@pytest.mark.parametrize(
    ("file", "variant"),
    [
        (r"C:\Users\José\my bot.py", "depth=3"),
        (r"C:\Users\José\bot.py", ""),
        ("C:bot.py", "Careful,at=12:30"),
        (r"\\?\C:\bots\bot.py", "depth=3"),
    ],
)
def test_a_drives_colon_starts_no_variant(monkeypatch, file, variant):
    monkeypatch.setattr(os.path, "splitdrive", ntpath.splitdrive)
    path, found = split_variant(f"{file}:{variant}" if variant else file)
    assert (str(path), str(found)) == (file, variant)


def test_a_bot_starts_without_the_referee_or_numpy():
    code = "import sys, nanaref_sdk.__main__; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "grpc" in loaded
    assert not {"nanaref", "typer", "rich", "numpy"} & set(loaded)
