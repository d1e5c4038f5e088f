"""Moves, their reasons and their consequences, in words."""

import dataclasses

import pytest

from nanaref.report import wording
from nanaref.report.names import short_names
from nanaref.report.story import narrate_match
from nanaref.tournament.results import load_match
from nanaref_sdk import DISCARD, PASS, Cards, Game, Play, Rules
from nanaref_sdk.rules import DECK

NAMES = ("Ada", "Ben", "Cy")


def position(rules=None, **state):
    game = Game(rules or Rules(seats=3), lambda _: DECK)
    game.hands[0] = (4, 7, 6, 6)
    vars(game).update(state)
    return game


def test_sentences_read_as_a_player_would_say_them():
    sets = [wording.in_words(Cards(n, 6)) for n in (1, 2, 3)]
    assert sets == ["a 6", "a pair of 6s", "three 6s"]
    game = position(offered=Cards(1, 6))
    assert [wording.describe_move(game, at, in_private=True) for at in (0, 1, 2, 4)] == [
        "picks up the 6, on the left of its hand",
        "picks up the 6, between a 4 and a 7",
        *["picks up the 6, beside its pair of 6s"] * 2,
    ]


@pytest.mark.parametrize(
    ("table", "choice", "why"),
    [
        (None, Play(0, 1, 4), "On an empty table, anything may be played."),
        (Cards(1, 7), Play(2, 2, 6), "That beats the 7: more cards beat fewer."),
        (Cards(1, 5), Play(1, 1, 7), "That beats the 5: as many cards, of a higher value."),
        (Cards(1, 5), PASS, "It could beat the 5, but chooses not to."),
        (Cards(2, 6), PASS, "it would need a higher pair, or three of a kind side by side."),
        (Cards(2, 7), PASS, "To beat the pair of 7s it would need three of a kind side by side."),
    ],
)
def test_a_move_is_explained_by_its_rule(table, choice, why):
    assert wording.explain_move(position(table=table), choice, in_private=True).endswith(why)


@pytest.mark.parametrize(
    ("hand", "said"),
    [
        ((7, 1), "Nobody beats the 7, so Ada leads the next trick."),
        ((7,), "Nobody beats the 7, but Ada is out, so the next seat still in leads: Ben."),
    ],
)
def test_the_end_of_a_trick_says_who_leads_and_why(hand, said):
    game = position(hands=[hand, (1,), (2,)])
    for choice in (Play(0, 1, 7), PASS, DISCARD, PASS, DISCARD):
        game.apply(choice)
    assert list(wording.consequences(game, 0, NAMES))[-1] == said


def test_other_seats_cannot_tell_a_forced_pass_from_a_chosen_one():
    games = [position(table=Cards(1, 5), hands=[hand]) for hand in ((7,), (1,))]
    assert len({wording.explain_move(game, PASS, in_private=False) for game in games}) == 1


@pytest.mark.parametrize(
    ("rules", "scores", "forfeited", "why"),
    [
        ({}, (12, 10, 2), (), "Ada has 12 and Ben has 10. Every seat on 10 or more wins."),
        ({"highest_wins": True}, (12, 10, 2), (), "Ben has 10. Only the highest score wins."),
        (
            {},
            (10, 6, 2),
            (0,),
            "the autopilot in Ada's seat has 10. Every seat on 10 or more wins, unless it has "
            "forfeited.",
        ),
        ({"mode": "basic"}, (1, 0, 2), (), "Ben has none. Every other seat wins."),
        ({"mode": "basic"}, (1, 0, 2), (1,), "in Ben's seat has none. Every other seat wins."),
    ],
)
def test_the_end_of_a_match_is_explained(rules, scores, forfeited, why):
    rules = Rules(seats=3, **rules)
    game = position(rules, points=scores, penguins=scores, winners=rules.winners(scores, scores))
    assert wording.explain_ending(game, NAMES, forfeited).endswith(why)


@pytest.mark.parametrize(
    ("mode", "said"),
    [
        ("advanced", "Cy scores 4 for being first out, Ben 0, and everyone else 2."),
        ("basic", "Ben gives up a penguin."),
    ],
)
def test_a_rounds_scores_are_explained(mode, said):
    assert wording.explain_scores(position(Rules(3, mode), out=(2, 0), turn=1), NAMES) == said


@pytest.mark.parametrize(
    "names",
    [
        ["a" * 60 + "1", "a" * 60 + "2", "b" * 60],
        ["team " * 6 + middle + " of the spring cup" * 2 for middle in ("red", "rod", "blue")],
        ["a" * 30, "a" * 31, "a" * 21],
        ["x" * 20 + "1" + "x" * 9, "x" * 20 + "2" + "x" * 9, "x" * 21 + "3" + "x" * 9],
    ],
)
def test_short_names_stay_apart(names):
    short = short_names(names)
    assert len(set(short)) == len(names)
    assert len(short[-1]) <= 22


def test_a_long_name_keeps_its_end_even_when_its_namesake_is_not_at_the_table():
    assert short_names(["The Extremely Patient Penguin Mark II", "Ada"])[0] == "The Ext…Mark II"


def test_a_told_match_has_a_note_beside_its_move_unless_another_seat_is_watching(stored):
    record = dataclasses.replace(load_match(stored, 1), notes={1: "my\x1bplan"})
    noted = [
        [line for line in narrate_match(record, seat) if "plan" in line] for seat in (None, 0, 1)
    ]
    assert noted[0] == noted[1] and noted[2] == []
    assert noted[0][0].startswith("   1  ") and noted[0][0].endswith(r'"my\x1bplan"')
