"""Variants and bench."""

import json
import re
import shlex
from collections import Counter
from enum import Enum
from pathlib import Path

import pytest

from helpers import PATIENT, export, nanaref, ranking, refused, stdout_of
from nanaref.workbench.bench import wilson_interval
from nanaref_sdk import Bot
from nanaref_sdk.serving.variants import BadVariant, Variant, split_variant
from workbench.commands import MINE


@pytest.fixture(autouse=True)
def mine(in_a_folder_of_its_own):
    Path("mine.py").write_text(MINE)


def test_a_value_is_read_as_its_defaults_type():
    class Mine(Bot):
        depth, greed, bold, word, anything, colour = 1, 0.5, False, "", None, Enum("C", "a b").a

    Variant.parse("greed=1, depth=3,bold=True,word=7,anything=2.5,colour=b").configure(Mine)
    assert repr((Mine.depth, Mine.greed, Mine.bold, Mine.word)) == "(3, 1.0, True, '7')"
    assert (Mine.anything, Mine.colour.name) == (2.5, "b")
    for text, why in (("depth=0.5", "write that as 3.0"), ("dpeth=1", "Did you mean depth")):
        with pytest.raises(BadVariant, match=why):
            Variant.parse(text).configure(Mine)
    for text in ("a=1,a=2", "A,B", "=1", "1a=2"):
        with pytest.raises(BadVariant, match="cannot read"):
            Variant.parse(text)


def test_a_path_that_exists_wins():
    Path("a:b=1").touch()
    assert split_variant("a:b=1") == (Path("a:b=1"), Variant())
    assert split_variant("a:b=1:c=x:y") == (Path("a:b=1"), Variant("", (("c", "x:y"),)))


@pytest.mark.slow
def test_a_variant_is_a_bot_of_its_own_in_results_resuming_and_debug():
    flags = ("--out", "out", "--seed", 1, *PATIENT)
    bots = ["mine.py", "mine.py:Careful", "mine.py:keeps=1,idle=4", "mine.py"]
    said = nanaref("tournament", *bots, "--matches", 30, *flags).stderr
    assert "entered once: mine." in said and "Identical" not in said
    assert next(iter(ranking("out"))) == "mine:idle=4,keeps=1"
    bots[2] = "mine.py:idle=4,keeps=1"
    assert "Every bot has its 30 matches" in nanaref("tournament", *bots, *flags).stderr
    assert "as in the saved match" in nanaref("debug", "out", 1, "--bot", bots[2]).stdout
    assert "There are: idle, keeps." in refused("tournament", "mine.py:keep=1", "sample/dice")
    assert "There are: Careful, Mine." in refused("match", "mine.py:Carful")
    assert "its bot.toml has no parameters" in refused("check", "sample/node:a=1")


@pytest.mark.slow
def test_bench_plays_exactly_the_matches_and_opponents_asked_for():
    Path("mine.py").write_text(MINE + "print('mine is here')")
    against = ("--against", "sample/dice", "sample/lowest", "sample/dice")
    command = ("bench", "mine.py:keeps=1", *against, "--matches", 40, "--seed", 1, *PATIENT)
    result = json.loads(nanaref(*command, "--out", "out", "--format", "json").stdout)
    matches = export("out")
    seats = [match["bots"].index("mine:keeps=1") for match in matches]
    assert seats == [0, 1, 2, 3] * 10
    assert all(Counter(match["bots"])["sample/dice"] == 2 for match in matches)
    wins = sum(seat in match["winners"] for seat, match in zip(seats, matches, strict=True))
    assert (result["matches"], result["win_rate"]) == (40, wins / 40)
    assert result["equal_win_rate"] < result["interval"][0] < wins / 40 < result["interval"][1]
    assert "Verified 40 matches" in stdout_of("verify", "out")
    [log] = Path("out").glob("logs/mine*")
    assert "mine is here" in log.read_text()
    assert "holds results already" in refused(*command, "--out", "out")

    shown = nanaref(*command, "--out", "again").stdout
    assert f"Wins    {wins / 40:.1%}" in shown
    score, replay = re.search(r"Worst losses:\n *(\d+) to \d+  nanaref (.*)", shown).groups()
    assert f"mine:keeps=1 {score}" in stdout_of(*shlex.split(replay)).rpartition("Points:")[2]


def test_the_interval_is_wilsons():
    assert wilson_interval(81, 263) == pytest.approx([0.2553, 0.3662], abs=1e-4)
