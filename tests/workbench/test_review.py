import json
import random
import re
import shlex
from pathlib import Path

import numpy as np
import pytest

from helpers import PATIENT, export, nanaref, stdout_of, write_bot, write_files
from nanaref import BadInput
from nanaref.results.record import Host, MatchRecord
from nanaref.workbench.review.habits import ADVICE, classify_mistake
from nanaref.workbench.review.judging import Evaluator, ReviewedDecision, distinct_choices
from nanaref.workbench.review.review import review
from nanaref_sdk import DISCARD, PASS, Cards, Game, Mode, Play, Rules
from nanaref_sdk.dealing import Deal


def game_with(hand, table=None, offered=None, rules=Rules(), deal=1):  # noqa: B008
    """Seat 0 has `hand`. Its rivals have two cards each, so it must hurry."""
    game = Game(rules, Deal(b"review", deal).deck)
    game.hands = [dealt[:2] for dealt in game.hands]
    game.hands[0], game.offered = tuple(map(int, hand)), offered
    game.table, game.table_seat = table, (3 if table else None)
    return game


def judged(*games_and_choices, **options):
    decisions = []
    for game, made in games_and_choices:
        record = MatchRecord(1, game.rules, 1.0, (), (), (), (), (), (), Host("none"))
        decisions.append(ReviewedDecision(record, game, made))
    return Evaluator(random.Random(1), lambda *_: None, **options).judge(decisions)


ONE, PAIR = Cards(1, 1), Cards(2, 2)
HABITS = [
    ("3335", None, None, Play(0, 1, 3), Play(0, 3, 3), "splitting runs"),
    ("3335", ONE, None, Play(0, 1, 3), PASS, "splitting runs"),
    ("3335", ONE, None, PASS, Play(3, 1, 5), "passing when it could play"),
    ("3335", ONE, None, Play(0, 3, 3), PASS, "playing when it should pass"),
    ("1353", None, None, Play(0, 1, 1), Play(2, 1, 5), "missing a join"),
    ("177", None, None, Play(1, 2, 7), Play(0, 1, 1), "spending strong cards"),
    ("177", None, None, Play(0, 1, 1), Play(1, 2, 7), "playing too weakly"),
    ("1231", None, None, Play(0, 1, 1), Play(3, 1, 1), "which of equal cards it plays"),
    ("15", None, PAIR, 0, DISCARD, "keeping"),
    ("25", None, PAIR, DISCARD, 0, "discarding"),
    ("25", None, PAIR, 2, 0, "where it puts what it keeps"),
]


@pytest.mark.parametrize(("hand", "table", "offered", "made", "better", "habit"), HABITS)
def test_a_mistake_is_put_down_to_one_habit(hand, table, offered, made, better, habit):
    assert classify_mistake(game_with(hand, table, offered).view(), made, better) == habit
    assert habit in ADVICE


def test_choices_that_leave_the_same_hand_count_as_one():
    assert distinct_choices(game_with("225", offered=PAIR).view(), 1) == [1, DISCARD, 3]
    made = Play(1, 1, 3)
    assert distinct_choices(game_with("33", ONE).view(), made) == [made, Play(0, 2, 3), PASS]


def test_only_what_the_seat_could_see_counts():
    def findings(deal):
        judgement = judged((game_with("222", deal=deal), Play(0, 1, 2)))
        return [(mistake.better, mistake.cost) for mistake in judgement.mistakes]

    assert findings(1) == findings(2)
    assert findings(1)[0][0] == Play(0, 3, 2)


def test_what_only_looked_bad_is_left_out():
    noise = np.random.default_rng(1)

    def at_random(views):
        mask = views.action_mask()
        return (mask * (1 + noise.random(mask.shape))).argmax(axis=1)

    # Its other play leaves the same hand, mirrored, so that is no better.
    judgement = judged(*[(game_with("767", Cards(1, 6)), Play(0, 1, 7))] * 30, policy=at_random)
    mirrored = [each for each in judgement.suspects if each.better == Play(2, 1, 7)]
    assert len(mirrored) >= 4 and len(judgement.mistakes) <= 1  # one in 40 passes by luck


def test_in_basic_mode_only_a_lost_round_costs():
    [points] = judged((game_with("2", ONE, rules=Rules(3)), PASS)).mistakes
    [penguins] = judged((game_with("2", ONE, rules=Rules(3, Mode.BASIC)), PASS)).mistakes
    assert 0 < penguins.cost.mean < 1 < points.cost.mean


def test_a_planted_habit_comes_first_with_its_notes_commands_and_pages(page):
    write_bot(
        "ada.py",
        """
        best = min(view.legal_plays, key=lambda play: len(runs(hand_after(view.hand, play))))
        if view.can_pass and best.count == len(view.hand):
            self.say("<b>not yet</b>")
            return PASS
        return best
        """,
    )
    flags = ("--against", "sample/lowest", "--matches", 3, "--seed", 1, "--html", "pages", *PATIENT)
    result = json.loads(nanaref("review", "ada.py", *flags, "--format", "json").stdout)
    mistakes = result["mistakes"]
    assert [m["cost"] for m in mistakes] == sorted((m["cost"] for m in mistakes), reverse=True)
    assert all(0 < m["interval"][0] <= m["cost"] <= m["interval"][1] for m in mistakes)
    worst = mistakes[0]
    seat = worst["match"] - 1
    assert (worst["made"], worst["better"][:3]) == (["pass", seat], ["play", seat, 0])
    assert (worst["habit"], worst["note"]) == ("passing when it could play", "<b>not yet</b>")
    again = nanaref(*shlex.split(worst["command"])[1:]).stdout
    assert re.search(rf'Move {worst["move"]}: .*\n  PASS  "<b>not yet</b>"\n\n', again)
    page.goto(Path("pages/index.html").absolute().as_uri())
    page.get_by_role("link").first.click()
    assert page.url.startswith(Path(result["pages"][0]).absolute().as_uri())
    mark = page.locator("#sentence .mistake").text_content()
    assert f"Costs about {worst['cost']:.1f} points" in mark
    assert worst["better_in_words"]["hand"] in mark and "[" in mark


@pytest.mark.every_core
@pytest.mark.usefixtures("own_process")
@pytest.mark.slow
def test_stored_matches_are_reviewed_with_no_bot_at_hand(stored):
    kept = write_files("pages", {"match-98.html": "mine"}) / "match-98.html"
    result = review(stored, bot="dice", matches=1, seed=1, html="pages", jobs=1)
    Path(result.pages[0]).rename("pages/match-99.html")
    assert review(stored, bot="dice", matches=1, seed=1, html="pages", jobs=2) == result
    assert {*Path("pages").iterdir()} == {kept, Path(result.pages[0]), Path("pages/index.html")}
    write_files("site", {"index.html": "mine"})
    match = next(m for m in export(stored) if "dice" in m["bots"])
    moves = [move for round_ in match["rounds"] for move in round_["moves"]]
    assert result.mistakes and result.matches == 1
    for mistake in result.mistakes:
        assert (mistake.match, list(mistake.made)) == (match["id"], moves[mistake.move - 1])
    assert "dice" in stdout_of(*shlex.split(result.mistakes[0].command)[1:])
    for keywords, said in (
        ({"bot": "dice", "html": "site"}, "is not a review's"),
        ({}, "with --bot NAME"),
        ({"bot": "nobody"}, "There is no bot nobody"),
        ({"bot": "dice", "seats": 3}, "rules already"),
    ):
        with pytest.raises(BadInput, match=said):
            review(stored, **keywords)
