"""From a folder of bots to a table."""

import contextlib
import csv
import io
import json
import os
import pty
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from helpers import (
    NANAREF,
    PATIENT,
    SAMPLES,
    export,
    field,
    nanaref,
    ranking,
    refused,
    start,
    stdout_of,
    write_bot,
)
from nanaref.report.tables import Table
from nanaref_sdk import Game, Mode, Rules


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    flags = ("--matches", 200, "--seed", 1, *PATIENT)
    run = nanaref("tournament", SAMPLES, *flags, cwd=folder, input="")  # a real process
    return run, folder / "results/sample_bots"


def test_the_samples_rank_in_their_order_of_strength(samples):
    run, out = samples
    table = ranking(out)
    assert list(table) == ["counter", "builder", "greedy", "collector", "lowest", "dice"]
    assert {(b["matches"], b["faults"], b["status"]) for b in table.values()} == {(200, 0, "ok")}
    assert [bot["rank"] for bot in table.values()] == [1, 2, 3, 4, 5, 6]
    assert re.match(
        r"# +Bot +Rating +Ranks +Matches +Wins +Points +Faults +Move\n1 +counter", run.stdout
    )
    assert max(map(len, run.stdout.splitlines())) <= 80
    assert "a balanced round-robin of 300 matches, 200 for each bot" in run.stderr
    assert not re.search("Warning|grpc|\x1b", run.stderr)


def replay_export_line(match):
    rules = Rules(len(match["bots"]), Mode(match["mode"]), match["highest_wins"])
    game = Game(rules, lambda number: match["rounds"][number]["deck"])
    for round_ in match["rounds"]:
        assert game.turn == round_["leader"]
        for kind, seat, *numbers in round_["moves"]:
            assert seat == game.turn
            getattr(game, "pass_turn" if kind == "pass" else kind)(*numbers)
    return game


def test_the_export_replays_to_its_scores_and_never_repeats_a_deal(samples):
    matches = export(samples[1])
    assert [match["id"] for match in matches] == list(range(1, 301))
    for match in matches:
        game = replay_export_line(match)
        assert (list(game.points), list(game.winners)) == (match["points"], match["winners"])
    decks = [tuple(round_["deck"]) for match in matches for round_ in match["rounds"]]
    assert len(set(decks)) == len(decks)
    wins = Counter(match["bots"][seat] for match in matches for seat in match["winners"])
    assert wins == Counter({name: bot["wins"] for name, bot in ranking(samples[1]).items()})


def test_every_format_of_the_ranking_tells_the_same(samples):
    run, out = samples
    table = ranking(out)
    assert run.stdout.startswith(nanaref("ranking", out).stdout)
    rows = list(csv.DictReader(io.StringIO(nanaref("ranking", out, "--format", "csv").stdout)))
    assert {row["name"]: float(row["mu"]) for row in rows} == {n: b["mu"] for n, b in table.items()}
    markdown = nanaref("ranking", out, "--format", "markdown").stdout
    assert f"| 1 | counter | {table['counter']['mu']:.1f} ± " in markdown


def test_head_to_head_and_one_bots_detail_agree_with_the_matches(samples):
    out = samples[1]
    shared = [m for m in export(out) if {"counter", "builder"} <= set(m["bots"])]
    gaps = [
        m["ranks"][m["bots"].index("builder")] - m["ranks"][m["bots"].index("counter")]
        for m in shared
    ]
    ahead, tied = sum(gap > 0 for gap in gaps), gaps.count(0)

    detail = json.loads(nanaref("ranking", out, "--bot", "counter", "--format", "json").stdout)
    versus = {"matches": 120, "ahead": ahead, "tied": tied, "behind": 120 - ahead - tied}
    assert detail["by_opponent"][0] == {"name": "builder", **versus}
    assert [seat["matches"] for seat in detail["by_seat"]] == [50] * 4
    assert re.search(
        rf"builder +120 +{ahead} +{tied}", nanaref("ranking", out, "--bot", "counter").stdout
    )
    grid = nanaref("ranking", out, "--head-to-head").stdout
    assert re.search(rf"1  counter +- +{(ahead + tied / 2) / 120:.0%}", grid)
    assert "Its bots are: counter" in refused("ranking", out, "--bot", "nobody")


@pytest.mark.every_core
@pytest.mark.slow
def test_a_seed_gives_the_same_matches_whatever_the_jobs_and_the_order_of_the_bots():
    bots = sorted(field("bots", "a=dice", "b=dice", "greedy", "lowest").iterdir())
    for out, order, jobs in (("one", bots, 1), ("two", bots[::-1], 2)):
        nanaref(
            "tournament",
            *order,
            "--out",
            out,
            "--jobs",
            jobs,
            "--seed",
            0,
            "--matches",
            14,
            *PATIENT,
        )
    assert len(export("one")) == 14
    assert export("one") == export("two")


@pytest.mark.usefixtures("no_processes")
def test_three_bots_play_at_three_seats_and_basic_mode_counts_penguins():
    run = nanaref(
        "tournament", field("bots", "dice", "greedy", "lowest"), "--matches", 3, "--mode", "basic"
    )
    assert "Penguins" in run.stdout
    for match in export("results/bots"):
        assert len(match["bots"]) == 3
        assert list(replay_export_line(match).penguins) == match["penguins"]
        assert sorted(match["ranks"]) == [0, 0, 2]


@pytest.mark.slow
def test_sample_bots_fill_a_small_field_and_a_terminal_gets_a_progress_bar():
    write_bot("bots/counter.py")
    ours, terminal = pty.openpty()
    command = [*NANAREF, "tournament", "bots", "--matches", "6", "--seats", "6", "--highest-wins"]
    with subprocess.Popen(
        command, stdout=terminal, stderr=terminal, env=os.environ | {"TERM": "xterm"}
    ):
        os.close(terminal)
        shown = b""
        with contextlib.suppress(OSError):  # how Linux says that the terminal has closed
            while chunk := os.read(ours, 4096):
                shown += chunk
    assert "sample bots fill the field: sample/counter, sample/builder" in shown.decode()
    assert re.search(r"Playing.*━.*ETA", shown.decode())
    for match in export("results/bots"):
        assert len(set(match["bots"])) == 6
        assert {match["points"][seat] for seat in match["winners"]} == {max(match["points"])}


def test_state_on_self_and_hooks_are_safe_although_matches_interleave():
    write_bot(
        "bots/listener.py",
        """
        assert tuple(self.heard) == view.history
        assert self.__dict__.setdefault("seat", view.seat) == view.seat
        return view.legal_plays[0]
        """,
        top="""
        class Bot(Bot):
            def __init__(self): self.heard = []
            def on_event(self, event): self.heard.append(event)
            def on_match_end(self, outcome): print("end", outcome.won, self.heard[-1].kind)
        """,
    )
    nanaref("tournament", field("bots", "dice", "lowest"), "--matches", 30, *PATIENT)
    listener = ranking("results/bots")["listener"]
    assert listener["faults"] == 0
    ends = Counter(Path("results/bots/logs/listener-2.log").read_text().splitlines())
    won = listener["wins"]
    assert ends == Counter({"end True round_end": won, "end False round_end": 30 - won})


@pytest.mark.usefixtures("no_processes")
def test_a_budget_ends_the_run_reveals_the_secret_and_verifies():
    run = nanaref(
        "tournament", field("bots", "a=lowest", "b=lowest", "c=lowest"), "--budget", "7050ms"
    )
    played = {bot["matches"] for bot in ranking("results/bots").values()}
    assert played == {71}  # the last one begins as the budget ends
    assert "Verified 71 matches" in stdout_of("verify", "results/bots")
    assert "Secret  " in run.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing"], "There is no file or folder missing"),
        (["empty"], "There are no bots in empty"),
        (["sample/nobody"], "The samples are sample/counter"),
        ([SAMPLES, "--seats", 9], "3 to 6 seats, not 9"),
        ([SAMPLES, "--matches", 0], "--matches"),
        ([SAMPLES, "--matches", 10**9], "at most 1,000,000 matches"),
        ([SAMPLES, "--move-time", "soon"], "Write it like 1s or 250ms"),
        ([SAMPLES, "--memory", "512"], "Write it like 512MB"),
        ([SAMPLES, "--budget", "0s"], "must be from 1s"),
        ([SAMPLES, "--mode", "basic", "--highest-wins"], "basic mode has none"),
        (["sample/dice", "sample/lowest", "sample/greedy", "--seats", 5], "needs 5 bots"),
    ],
)
@pytest.mark.usefixtures("no_processes")
def test_bad_usage_is_explained(tmp_path, arguments, message):
    (tmp_path / "empty").mkdir()
    assert message in refused("tournament", *arguments)


def test_version():
    assert re.fullmatch(r"nanaref \d+\.\d+\.\d+\n", nanaref("--version").stdout)


@pytest.mark.slow
def test_a_slow_move_is_not_hidden_by_the_quick_ones_in_its_batch():
    play = "time.sleep(0.3 * (next(asked) == 600))\nreturn view.legal_plays[0]"
    write_bot("bots/spike.py", play, top="import itertools; asked = itertools.count()")
    nanaref("tournament", field("bots", "dice", "lowest"), "--matches", 60, "--jobs", 1, *PATIENT)
    detail = nanaref("ranking", "results/bots", "--bot", "spike", "--format", "json").stdout
    assert json.loads(detail)["slowest_call"] >= 0.25


def test_the_site_is_written_though_nobody_reads_the_table():
    run = start("tournament", field("bots", "dice", "greedy", "lowest"), "--matches", 1)
    run.stdout.close()
    assert "Traceback" not in run.stderr.read()
    run.wait()
    assert Path("results/bots/report/index.html").exists()


def test_a_table_closes_its_gaps_before_it_folds_a_name():
    table = Table(["Bot", "Wins"], [["sample/montecarlo", 100]])
    assert table.as_text(22).splitlines()[1] == "sample/montecarlo  100"
    assert len(table.as_text(21).splitlines()) == 3
