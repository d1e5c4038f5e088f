"""Every name that the manual shows is there. Nothing else in the SDK is promised."""

import re

import pytest

import nanaref_sdk as sdk
from helpers import ROOT
from nanaref_sdk import arrays, rl
from nanaref_sdk.rules import DECK

VIEW = sdk.make_view("3 5 3")
OWNERS = {
    "Member": sdk.Bot(),
    "Function": sdk,
    "Guess": sdk,
    "`EventKind`": sdk.EventKind,
    "`Game`": sdk.Game(sdk.Rules(), lambda _: DECK),
    "`Views`, with a row for each decision": arrays.Views.of([VIEW]),
    "`policy`, which plays every seat": arrays,
}
# What the prose shows, and no example runs.
IN_PROSE = {
    sdk: "Cards Event EventKind Game IllegalMove Play PlayedMatch Rules View",
    sdk.Outcome(0, (), (), ()): "seat points penguins winners won",
    arrays: "Games Views playouts_at",
    arrays.Games: "of start is_placing",
    rl: "encode_action KNOWN_CARDS_SIZE",
}


def names_by_table():
    """The names in the first column of each table of sdk.md, under that column's heading."""
    page = (ROOT / "docs/sdk.md").read_text(encoding="utf-8")
    for table in re.findall(r"(?:^\|.*\n)+", page, re.MULTILINE):
        heading, _, *cells = (line.split("|")[1].strip() for line in table.splitlines())
        yield heading, re.findall(r"`(?:self\.)?(\w+)[^`]*`", " ".join(cells))


@pytest.mark.parametrize(("heading", "names"), list(names_by_table()))
def test_the_names_in_a_table_exist(heading, names):
    has_fields = [VIEW, sdk.PlayedMatch((), (), (), (), ())]
    owners = has_fields if heading == "Field" else [OWNERS[heading]]
    assert names and any(all(hasattr(owner, name) for name in names) for owner in owners)


def test_the_names_in_the_prose_exist():
    for owner, names in IN_PROSE.items():
        assert [name for name in names.split() if not hasattr(owner, name)] == []
