"""Each field in the tables of the SDK's pages holds what the manual says, all through a match."""

import random
import re

import pytest

from helpers import ROOT
from nanaref_sdk import DISCARD, PASS, Game, Rules, View
from nanaref_sdk.arrays import Views
from nanaref_sdk.dealing import Deal


def names_under(heading, file):
    """The fields in the first column of the first table that has this heading."""
    page = (ROOT / "docs/authors" / file).read_text(encoding="utf-8")
    rows = re.search(rf"^\| {heading}.*\n.*\n((?:\|.*\n)+)", page, re.MULTILINE)[1]
    return {name for row in rows.splitlines() for name in re.findall(r"`(\w+)`", row.split("|")[1])}


@pytest.fixture(scope="module")
def positions():
    game, rng, seen = Game(Rules(5, highest_wins=True), Deal(b"", 1).deck), random.Random(1), []
    while not game.over:
        seen.append(game.copy())
        choices = [0, DISCARD, DISCARD] if game.offered else game.legal_plays() or [PASS]
        game.apply(rng.choice(choices))
    return seen[::7]


def test_a_view_is_its_game_less_the_hidden_cards(positions):
    fields = names_under("Field", "sdk.md")
    shared = fields & names_under("`Game`", "search.md")
    assert fields == set(View._fields) and len(shared) > 5
    for game in positions:
        view = game.view()
        for name in shared:
            value = getattr(game, name)
            assert getattr(view, name) == (tuple(value) if isinstance(value, list) else value)
        assert (view.seat, view.hand) == (game.turn, tuple(game.hands[game.turn]))
        assert (view.hand_sizes, view.pile_size) == (tuple(map(len, game.hands)), len(game.pile))


def test_views_hold_what_each_view_does(positions):
    singles = [game.view() for game in positions]
    views = Views.of(singles)
    for row, view in enumerate(singles):
        as_in_view = ("seat", "round", "pile_size", "passes", "drawn", "can_pass", "highest_wins")
        expected = {name: getattr(view, name) for name in as_in_view}
        expected |= {"hand_size": len(view.hand), "seats": 5, "basic": False}
        for name in ("hand_sizes", "points", "penguins"):
            expected[name] = [*getattr(view, name), 0]
        for name in ("table", "offered"):
            expected[f"{name}_count"], expected[f"{name}_value"] = getattr(view, name) or (0, 0)
        assert {name: getattr(views, name)[row].tolist() for name in expected} == expected
        for name in ("hand", "discards"):
            assert tuple(filter(None, getattr(views, name)[row])) == getattr(view, name)
        assert not view.table or views.table_seat[row] == view.table_seat
        fewest, most = views.fewest_playable[row], views.most_playable[row]
        assert all(fewest[start] <= count <= most[start] for start, count, _ in view.legal_plays)
    others = {"hand", "discards", "table_seat", "fewest_playable", "most_playable", "seed"}
    assert names_under("`Views`", "arrays.md") == expected.keys() | others
