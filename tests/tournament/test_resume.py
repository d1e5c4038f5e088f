"""Work is never lost or repeated."""

import dataclasses
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

from helpers import (
    PATIENT,
    export,
    field,
    nanaref,
    query,
    ranking,
    refused,
    stdout_of,
    stored_count,
    write_bot,
)
from in_process_runner import run_until_killed
from nanaref import open_results
from nanaref.results.model import Goal
from nanaref.results.opening import write_store

pytestmark = pytest.mark.usefixtures("no_processes")


def kill_after_progress(*arguments, out):
    """Run until a few more matches are stored. Returns what it had printed."""
    return run_until_killed("tournament", *arguments, "--out", out)


def test_a_seeded_run_that_is_killed_ends_as_an_uninterrupted_one():
    arguments = (
        field("bots", "a=dice", "b=dice", "lowest"),
        "--matches",
        40,
        "--seed",
        5,
        *PATIENT,
    )
    nanaref("tournament", *arguments, "--out", "whole")
    for _ in range(3):
        kill_after_progress(*arguments, out="killed")
    assert stored_count("killed") < 40
    assert "Resuming" in nanaref("tournament", *arguments, "--out", "killed").stderr
    assert export("killed") == export("whole")


def test_many_bots_survive_three_kills_take_a_late_entry_and_verify():
    arguments = (field("bots", *(f"bot{n}=lowest" for n in range(12))), "--matches", 15, *PATIENT)
    said, seen = [], []
    for _ in range(3):
        said.append(kill_after_progress(*arguments, out="out"))
        seen += query("out", "SELECT id, digest FROM matches")
    [(secret, commitment)] = query("out", "SELECT lower(hex(secret)), commitment FROM runs")
    assert all(commitment in text for text in said)

    nanaref("export", "out", "--audit", "early.jsonl")
    nanaref("report", "out")
    shown = [nanaref("verify", source).stdout for source in ("out", "early.jsonl")]
    assert "cannot be checked until the secret is revealed" in shown[1]
    shown += [Path(file).read_text() for file in ("early.jsonl", "out/report/index.html")]
    assert not any(secret in text for text in said + shown)

    field("bots", "late=greedy")
    assert secret in nanaref("tournament", *arguments, "--out", "out").stdout
    assert set(seen) <= set(query("out", "SELECT id, digest FROM matches"))
    assert ranking("out")["late"]["matches"] == 15
    assert query("out", "SELECT run, count(*) FROM plan GROUP BY run") == [(1, 60)]
    assert "Verified 60 matches" in stdout_of("verify", "out")


def test_top_ups_newcomers_edits_and_removals_append_to_the_plan():
    bots = field("bots", "dice", "greedy", "lowest", "collector")

    def run(*flags):
        before = export("out") if Path("out").exists() else []
        done = nanaref("tournament", bots, "--out", "out", *flags)
        matches = export("out")
        assert matches[: len(before)] == before
        return done, Counter(name for match in matches[len(before) :] for name in match["bots"])

    run("--matches", 4, "--seats", 3, *PATIENT)
    assert set(run("--matches", 10)[1].values()) <= {5, 6}

    field("bots", "late=builder")
    assert sorted(run()[1].values()) == [5, 5, 5, 5, 10]

    Path("bots/dice.py").unlink()
    write_bot("bots/lowest.py")
    done, played = run()
    assert played["lowest"] == 10
    assert "lowest has changed" in done.stderr
    assert "2 retired versions" in done.stdout
    table = ranking("out")
    assert (table.keys(), table["lowest"]["matches"]) == (
        {"greedy", "lowest", "collector", "late"},
        10,
    )
    assert f"Verified {stored_count('out')} matches" in stdout_of("verify", "out")

    done, played = run()
    assert not played
    assert "raise --matches" in done.stderr


def test_matches_planned_for_a_bot_that_has_left_are_cancelled():
    bots = field("bots", "dice", "greedy", "lowest", "collector")
    kill_after_progress(bots, "--matches", 20, "--seats", 3, out="out")
    shutil.move("bots/dice.py", "dice.py")
    assert "Cancelled" in nanaref("tournament", bots, "--out", "out").stderr
    assert min(bot["matches"] for bot in ranking("out").values()) == 20
    assert "planned but cancelled" in stdout_of("verify", "out")


def test_a_few_of_a_folders_bots_do_not_retire_the_rest_by_default():
    bots = field("bots", "dice", "greedy", "lowest", "collector")
    nanaref("tournament", bots, "--matches", 1, "--seats", 3)
    few = ("bots/dice.py", "bots/greedy.py", "bots/lowest.py")
    assert "other bots, such as bots/collector.py" in refused("tournament", *few)
    assert "collector" in ranking("results/bots")
    namesake = field("other/bots", "dice=lowest", "greedy", "lowest", "collector")
    assert "other bots, such as" in refused("tournament", namesake)
    bots.rename("last_year")
    assert "other bots, such as" in refused("tournament", field("bots", "a=dice", "b=dice"))
    shutil.rmtree(bots)
    Path("last_year").rename(bots)
    Path("bots/collector.py").unlink()
    assert "collector is no longer in the field" in nanaref("tournament", *few).stderr


def test_a_budget_run_resumes_on_its_secret_and_a_late_entry_then_only_catches_up():
    bots = field("bots", "a=lowest", "b=lowest", "c=lowest", "d=lowest")
    kill_after_progress(bots, "--budget", "1h", out="out")
    nanaref("tournament", bots, "--out", "out", "--budget", "1s")
    assert query("out", "SELECT count(*) FROM runs") == [(1,)]
    Path("bots/d.py").rename("bots/late.py")
    Path("bots/c.py").unlink()
    played = stored_count("out")
    nanaref("tournament", bots, "--out", "out", "--seats", 4)
    assert ranking("out")["late"]["matches"] == played


def test_a_late_entry_plays_under_a_budget_that_the_old_plan_would_use_up():
    bots = field("bots", "a=lowest", "b=lowest", "c=lowest")
    # With a lead of only one match the field is level, and the first lineup may be any three.
    nanaref("tournament", bots, "--out", "out", "--matches", 10)
    kill_after_progress(bots, "--matches", 500, out="out")
    field("bots", "late=lowest")
    said = nanaref("tournament", bots, "--out", "out", "--matches", 500, "--budget", "1s").stderr
    assert re.search("cancelled, to plan afresh(?s:.*)The budget ran out", said)
    assert ranking("out")["late"]["matches"] > 0
    assert "Verified" in stdout_of("verify", "out")


def test_a_late_entry_that_a_budget_left_behind_catches_up_later():
    bots = field("bots", "a=lowest", "b=lowest", "c=lowest")
    nanaref("tournament", bots, "--out", "out", "--matches", 30)
    # As an open-ended budget leaves it.
    with write_store(Path("out")) as store, store.transaction():
        store.save_goal(Goal(0, is_open_ended=True))
    write_bot("bots/late.py")
    nanaref("tournament", bots, "--out", "out", "--budget", "1s")
    assert 0 < ranking("out")["late"]["matches"] < 30
    nanaref("tournament", bots, "--out", "out")
    assert ranking("out")["late"]["matches"] == 30


def test_a_lower_matches_shortens_an_unfinished_plan():
    bots = field("bots", "a=lowest", "b=lowest", "c=lowest")
    kill_after_progress(bots, "--matches", 500, out="out")
    enough = stored_count("out") + 5
    nanaref("tournament", bots, "--out", "out", "--matches", enough)
    assert stored_count("out") == enough


def test_a_reverted_bot_returns_and_a_new_reason_for_not_starting_outdates_the_table():
    bots = field("bots", "a=lowest", "b=lowest", "c=lowest")
    write_bot("bots/broken.py", top="import absent")
    command = ("tournament", bots, "--matches", 1)
    assert "Only 3 bots started" in nanaref(*command).stderr
    with write_store(Path("results/bots")) as store, store.transaction():
        store.save_entrant(dataclasses.replace(store.entrants()[2], reason="it is shy"))
    assert "stale" in nanaref("ranking", "results/bots").stderr
    Path("bots/broken.py").unlink()
    field("bots", "a=dice")
    nanaref(*command)
    field("bots", "a=lowest")
    assert "a is an earlier version again" in nanaref(*command).stderr
    assert stored_count("results/bots") == 2


def test_crashes_before_a_kill_still_count_towards_a_disqualification():
    bots = field("bots", "dies", "dice", "lowest")
    kill_after_progress(bots, "--matches", 20, out="out")
    assert 0 < stored_count("out") < 10
    nanaref("tournament", bots, "--out", "out")
    kinds = Counter(fault["kind"] for match in export("out") for fault in match["faults"])
    assert kinds["crash"] == 10
    assert ranking("out")["dies"]["status"] == "disqualified"


def test_the_api_gives_no_secret_of_an_unfinished_run():
    kill_after_progress(field("bots", "greedy", "dice", "lowest"), "--matches", 20, out="out")
    results = open_results("out")
    assert (results.secrets, results.digest, results.pending) == ([], None, 16)
