"""The C++ kit's rules, against the referee's own."""

import itertools
import json
import random
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from helpers import SAMPLES, needs
from nanaref_sdk.rules import DECK, Game, IllegalMove, Rules
from nanaref_sdk.sampling import known_cards

pytestmark = pytest.mark.slow


SCORINGS = [("advanced", False), ("advanced", True), ("basic", False)]
ALL_RULES = [Rules(seats, *scoring) for seats, scoring in itertools.product(range(3, 7), SCORINGS)]


@pytest.fixture(scope="module")
def drive(tmp_path_factory):
    needs(shutil.which("c++"), "c++")
    program = tmp_path_factory.mktemp("cpp") / "driver"
    flags = ["-std=c++17", "-Wall", "-Wextra", "-Werror", "-D_GLIBCXX_ASSERTIONS"]
    source = Path(__file__).with_name("rules_driver.cpp")
    subprocess.run(["c++", *flags, "-I", SAMPLES / "extras/cpp", "-o", program, source], check=True)

    def run(commands):
        printed = subprocess.check_output([program], input="\n".join(commands), text=True)
        return [json.loads(line) for line in printed.splitlines()]

    return run


def state_of(game):
    rows = [*game.hands, game.pile, game.discards, game.out, game.table or (), game.offered or ()]
    rows += [game.points, game.penguins, game.winners, *game.legal_plays()]
    table_seat = -1 if game.table_seat is None else game.table_seat
    numbers = [game.round, game.turn, table_seat, game.passes, game.drawn, game.view().can_pass]
    return [*map(list, rows), *numbers]


def any_move(game, rng):
    """Mostly a legal move, and sometimes any at all."""
    size = len(game.hands[game.turn])
    if rng.random() < 0.2:
        start, count = rng.randint(-1, size + 1), rng.randint(0, 3)
        return rng.choice([("play", start, count), ("keep", start), ("pass",), ("discard",)])
    if game.offered:
        return rng.choice([("keep", rng.randint(0, size)), ("discard",)])
    return rng.choice([("pass",), *(("play", p.start, p.count) for p in game.legal_plays())])


def steps(rules, rng):
    """A random match: the commands of each step, the state that they give, and the game."""
    deals = []

    def deal(_):
        deck = rng.sample(DECK, len(DECK))
        deals.append(" ".join(map(str, ["deal", *deck])))
        return deck

    game = Game(rules, deal)
    new = f"new {rules.seats} {int(rules.mode == 'basic')} {int(rules.highest_wins)}"
    yield [new, deals.pop()], state_of(game), game
    while not game.over:
        name, *numbers = move = any_move(game, rng)
        try:
            getattr(game, "pass_turn" if name == "pass" else name)(*numbers)
            state = state_of(game)
        except IllegalMove:
            state = "illegal"
        yield [" ".join(map(str, move)), *deals], state, game
        deals.clear()


@pytest.mark.parametrize("rules", ALL_RULES, ids=str)
def test_each_move_has_the_same_outcome_or_is_refused_by_both(drive, rules):
    rng = random.Random(str(rules))
    played = [step for _ in range(3) for step in steps(rules, rng)]
    expected = [state for _, state, _ in played]
    assert "illegal" in expected
    assert drive([command for commands, _, _ in played for command in commands]) == expected


def fields_of(view):
    lists = [view.hand, view.hand_sizes, view.discards, view.points, view.penguins, view.out]
    fields = list(map(list, [*lists, view.table or (), view.offered or (), *view.legal_plays]))
    for event in view.history[-5:]:
        fields += [f"EVENT_KIND_{event.kind.name}", event.seat, list(event.cards or ())]
    table_seat = -1 if view.table_seat is None else view.table_seat
    fields += [len(view.history), view.seat, view.pile_size, table_seat, view.passes, view.round]
    return [*fields, view.drawn, view.can_pass, view.mode == "basic", view.highest_wins]


@pytest.mark.parametrize("rules", ALL_RULES, ids=str)
def test_a_match_gives_the_views_and_the_events_that_the_referee_does(drive, rules):
    commands, expected = [], []
    for step, _, game in steps(rules, random.Random(str(rules))):
        commands += [*step, "view"]
        expected.append(fields_of(game.view()))
    assert drive(commands)[1::2] == expected


def test_whole_matches_are_played_in_process(drive):
    first, second = drive(["new 4 0 0", "match", "match"])
    points, winners = first[9], first[11]
    assert winners and winners == [seat for seat in range(4) if points[seat] >= 10]
    assert first != second


def as_decision(view):
    def cards(name, value):
        return {name: value._asdict()} if value else {}

    events = [
        {"kind": f"EVENT_KIND_{event.kind.name}", "seat": event.seat} | cards("cards", event.cards)
        for event in view.history
    ]
    same = ("seat", "hand", "drawn", "discards", "passes", "points", "penguins", "out", "round")
    fields = {name: getattr(view, name) for name in same} | {
        "aLaterField": [{"a": [[], {}]}, "b", -1],
        "handSizes": view.hand_sizes,
        "mode": f"MODE_{view.mode.name}",
        "events": events,
    }
    if view.table:
        fields |= cards("table", view.table) | {"tableSeat": view.table_seat}
    return json.dumps(fields | cards("offered", view.offered), separators=(",", ":"))


def test_a_guess_agrees_with_all_that_the_seat_knows_and_varies_in_the_rest(drive):
    walks = (steps(rules, random.Random(1)) for rules in ALL_RULES[::4])
    sampled = itertools.islice(itertools.chain(*walks), 0, None, 13)
    positions = [(game.view(), state_of(game)) for _, _, game in sampled if not game.over]
    guesses = drive([f"guess {as_decision(view)}" for view, _ in positions])
    assert any(any(known_cards(view)) for view, _ in positions)
    for (view, truth), guess in zip(positions, guesses, strict=True):
        hidden = len(view.hand_sizes) + 1  # the hands and the pile
        assert guess[hidden:] == truth[hidden:]
        assert guess[view.seat] == truth[view.seat]
        assert list(map(len, guess[:hidden])) == list(map(len, truth[:hidden]))
        assert Counter(itertools.chain(*guess[:hidden])) == Counter(
            itertools.chain(*truth[:hidden])
        )
        for hand, known in zip(guess, known_cards(view), strict=False):
            assert known <= Counter(hand)
    first, second = drive([f"guess {as_decision(positions[0][0])}"] * 2)
    assert first != second
