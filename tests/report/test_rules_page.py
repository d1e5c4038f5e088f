"""The rules, which the manual and every page take from one source."""

import re

import pytest

from helpers import ROOT
from nanaref.report.rules import rules_markdown, rules_page, short_rules
from nanaref.settings.declarations import Settings
from nanaref_sdk import Cards, legal_plays

SCORINGS = {
    "on 10 or more wins": {},
    "highest score wins": {"highest_wins": True},
    "all the others win": {"mode": "basic", "seats": 5},
}


def test_the_manual_has_the_rules_as_they_are_generated():
    """If not, run scripts/generate_rules.py."""
    assert (ROOT / "docs/authors/rules.md").read_text("utf-8") == rules_markdown()


@pytest.mark.parametrize("own", SCORINGS)
def test_a_contests_rules_have_its_scoring_and_no_other(own):
    settings = Settings.read(SCORINGS[own])
    for text in (rules_page(settings), rules_markdown(settings), short_rules(settings.rules)):
        assert [scoring for scoring in SCORINGS if scoring in text] == [own]
    assert f"A match has {settings.seats} seats" in rules_page(settings)


def test_the_page_stands_alone_and_draws_its_cards():
    page = rules_page(Settings())
    assert not re.search(r'(href|src)="(?!data:)', page)
    assert '<span class="card v5 outlined">5</span>' in page and "<code>" not in page


def test_the_engine_agrees_with_the_examples_of_what_beats_what():
    rows = re.findall(r"\| `([\d ]+)` \| `([\d ]+)` \| (Yes|No)", rules_markdown())
    assert len(rows) == 4
    for table, play, answer in rows:
        plays = legal_plays([*map(int, play.split())], Cards(len(table.split()), int(table[0])))
        assert bool(plays) == (answer == "Yes")
