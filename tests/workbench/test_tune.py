import json
import re
import signal
from pathlib import Path

import pytest

from helpers import PATIENT, nanaref, refused, start, write_bot
from nanaref import BadInput
from nanaref.rating.sequential import PairedTest
from nanaref.workbench.budget import MIN_DEALS, SearchCosts, deals_for_next_generation
from nanaref.workbench.ranges import read_ranges, values_at
from nanaref.workbench.tune import verdict_of
from workbench.commands import MINE


@pytest.fixture(autouse=True)
def mine(in_a_folder_of_its_own):
    Path("mine.py").write_text(MINE)


def test_ranges_come_from_the_command_and_a_file():
    Path("ranges.txt").write_text("# mine\r\n depth = 1..4  # whole\r\ngreed=5..6\r\n", "utf-16")
    ranges = read_ranges(["greed=-1..1", "style=calm, bold"], Path("ranges.txt"))
    defaults = {"depth": "2", "greed": "0.5"}
    start_point = [x for each in ranges for x in each.initial_coordinates(defaults.get(each.name))]
    assert values_at(start_point, ranges, defaults) == {"depth": 2, "greed": 0.5, "style": "calm"}
    assert values_at([1, 0.1, 0, 1], ranges, defaults) == {
        "depth": 4,
        "greed": -0.8,
        "style": "bold",
    }
    for bad in ("greed", "greed=1..1", "greed=2..1", "greed=a..b", "greed=0,1..2", "g=0..inf"):
        with pytest.raises(BadInput, match="Cannot read the range"):
            read_ranges([bad], None)


@pytest.mark.parametrize(
    "text", ["0,25;0,5", "0,25..0,5", "0,25 1,5", "0,2, 1,5", "0,5,0,7", "1,05"]
)
def test_decimal_commas_are_refused(text):
    with pytest.raises(BadInput, match="a fraction takes a point"):
        read_ranges([f"g={text}"], None)


@pytest.mark.parametrize("text", ["0,25,50", "0.25,0.5,1", "0, 1, 2", "1,0.5,0", "-1,0,1"])
def test_lists_of_numbers_are_not(text):
    assert len(read_ranges([f"g={text}"], None)[0].options) == 3


@pytest.mark.slow
def test_tune_finds_a_real_gain():
    """The budget is in matches, so the machine's speed changes nothing."""
    command = ("tune", "mine.py", "keeps=0..1", "--against", "sample/lowest", "--seed", 1)
    result = json.loads(nanaref(*command, "--matches", 1600, "--format", "json", *PATIENT).stdout)
    assert result["best"]["keeps"] > 0.5 and result["candidates"] >= 20
    assert result["bot"] == f"mine.py:keeps={result['best']['keeps']}"
    assert result["verdict"] == "better" and result["interval"][0] > 0
    assert result["matches"] + 2 * result["confirmation_matches"] <= 1600


@pytest.mark.slow
def test_tune_claims_nothing_for_a_parameter_that_does_nothing():
    command = ("tune", "mine.py", "idle=1..2", "--against", "sample/lowest", "--seed", 1)
    shown = nanaref(*command, "--matches", 1600, *PATIENT).stdout
    assert "Difference: +0.0 percentage points" in shown and "Verdict: better" not in shown


@pytest.mark.parametrize(
    ("only_new", "only_old", "alike", "verdict"),
    [
        (0, 0, 0, "unconfirmed"),
        (12, 10, 40, "unconfirmed"),
        (60, 10, 100, "better"),
        (10, 60, 100, "no better"),
        (0, 0, 1000, "no better"),
    ],
)
def test_there_is_no_verdict_without_evidence(only_new, only_old, alike, verdict):
    assert verdict_of(PairedTest(0.02, only_new, only_old, both=alike)) == verdict


@pytest.mark.slow
def test_too_short_a_budget_is_refused_with_one_that_would_do():
    write_bot("slow.py", "time.sleep(0.02)\nreturn view.legal_plays[0]", top="Bot.x = 0.5")
    said = refused("tune", "slow.py", "x=0..1", "--against", "sample/lowest", "--budget", "10s")
    assert int(re.search(r"10 s is too short.*Use --budget (\d+)m", said)[1]) >= 10


@pytest.mark.parametrize(
    "costs", [SearchCosts(8), SearchCosts(8, 0.001, 0.2), SearchCosts(26, 2.0, 0.1)]
)
@pytest.mark.parametrize("times_the_least", [1, 1.3, 10, 1000])
def test_any_budget_that_is_accepted_pays_for_several_generations(costs, times_the_least):
    left = whole = times_the_least * costs.min_search_cost
    generations = []
    while deals := deals_for_next_generation(costs, whole, left):
        generations.append(deals)
        left -= costs.generation(deals)
    assert 3 <= len(generations) <= 30 and min(generations) >= MIN_DEALS
    assert 0 <= left < whole / 5


@pytest.mark.usefixtures("own_process")
@pytest.mark.slow
def test_a_made_up_parameter_is_refused_in_any_language():
    against = ("--against", "sample/lowest")
    assert "There are: idle, keeps." in refused("tune", "mine.py", "keep=0..1", *against)
    said = refused("tune", "sample/node", "keep=0..1", *against)
    assert "has no parameters" in said and "node:keep" not in said


@pytest.mark.slow
def test_ctrl_c_gives_tunes_best_so_far_and_a_pipe_sees_progress():
    run = start("tune", "mine.py", "keeps=0..1", "--against", "sample/lowest", "--format", "json")
    next(line for line in run.stderr if line.startswith("Tuning: "))
    run.send_signal(signal.SIGINT)
    result = json.loads(run.communicate()[0])
    assert (run.returncode, result["verdict"], list(result["best"])) == (
        130,
        "unconfirmed",
        ["keeps"],
    )
