"""Work is never lost or repeated."""

import dataclasses
import json
import re
import resource
import shutil
import signal
import sys
from collections import Counter
from pathlib import Path

from helpers import (
    PATIENT,
    export,
    field,
    halted_tournament,
    in_process,
    nanaref,
    needs_sandbox,
    query,
    ranking,
    refused,
    start,
    stored_count,
    wait_until,
    write_bot,
)
from nanaref.results.model import Goal
from nanaref.results.opening import write_store


def kill_after_progress(*arguments, out):
    """Run until a few more matches are stored, and kill -9. Returns what it had said."""
    run = halted_tournament(*arguments, "--out", out)
    run.kill()
    return run.communicate()[1]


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
    assert "Verified 60 matches" in in_process("verify", "out")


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
    assert f"Verified {stored_count('out')} matches" in in_process("verify", "out")

    done, played = run()
    assert not played
    assert "raise --matches" in done.stderr


def test_during_a_run_edits_change_nothing_ranking_works_and_a_second_run_is_refused():
    # Its crashes make the referee start it afresh.
    write_bot(
        "bots/restarts.py",
        """
        if view.round == 2 and self.rng.random() < 0.02:
            os._exit(1)
        return view.legal_plays[0]
        """,
    )
    arguments = (field("bots", "dice", "lowest"), "--seed", 1, *PATIENT)
    nanaref("tournament", *arguments, "--matches", 1)
    run = halted_tournament(*arguments, "--matches", 30)
    Path("bots/restarts.py").write_text("this is not Python")
    assert "Another tournament is running" in refused("tournament", *arguments)
    stale = nanaref("ranking", "results/bots", "--format", "json")
    assert "stale" in stale.stderr
    assert json.loads(stale.stdout)["matches"] == 1
    fresh = nanaref("ranking", "results/bots", "--format", "json", "--refit")
    assert json.loads(fresh.stdout)["matches"] > 1
    run.send_signal(signal.SIGCONT)
    run.communicate()
    assert set(query("results/bots", "SELECT reason FROM faults")) == {("exited with status 1",)}
    assert stored_count("results/bots") == 30


def test_a_full_disk_is_explained_and_the_run_resumes():
    arguments = ("tournament", field("bots", "a=lowest", "b=lowest", "c=lowest"), "--matches", 60)

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (80_000, 80_000))

    message = refused(*arguments, "--sandbox", "off", preexec_fn=small_disk, exit_code=1)
    assert re.search("disk is full.*same command", message)
    nanaref(*arguments)
    assert "Verified 60 matches" in in_process("verify", "results/bots")


def test_matches_planned_for_a_bot_that_has_left_are_cancelled():
    bots = field("bots", "dice", "greedy", "lowest", "collector")
    kill_after_progress(bots, "--matches", 20, "--seats", 3, out="out")
    shutil.move("bots/dice.py", "dice.py")
    assert "Cancelled" in nanaref("tournament", bots, "--out", "out").stderr
    assert min(bot["matches"] for bot in ranking("out").values()) == 20
    assert "planned but cancelled" in in_process("verify", "out")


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


def test_a_later_run_hosts_the_bots_as_before_unless_told_otherwise():
    needs_sandbox()
    Path("library").mkdir()
    write_bot("bots/reader.py", top=f"os.listdir({str(Path('library').absolute())!r})")
    command = ("tournament", field("bots", "dice", "lowest"), "--matches")
    flags = ("--start-time", "50s", "--sandbox", "require", "--online-builds")
    nanaref(*command, 1, *flags, "--python", sys.executable, "--share", "library")
    assert re.search(
        "As before: --start-time 50s --sandbox require --online-builds --python .* --share .*libr",
        nanaref(*command, 2).stderr,
    )
    assert ranking("results/bots")["reader"]["matches"] == 2
    nanaref(*command, 2, "--sandbox", "off", "--offline-builds")
    assert not re.search("--sandbox|--online-builds", nanaref(*command, 3).stderr)
    assert export("results/bots")[-1]["sandboxed"]


def test_a_late_entry_plays_under_a_budget_that_the_old_plan_would_use_up():
    bots = field("bots", "a=lowest", "b=lowest", "c=lowest")
    # With a lead of only one match the field is level, and the first lineup may be any three.
    nanaref("tournament", bots, "--out", "out", "--matches", 10)
    kill_after_progress(bots, "--matches", 20_000, out="out")
    field("bots", "late=lowest")
    said = nanaref("tournament", bots, "--out", "out", "--matches", 20_000, "--budget", "1s").stderr
    assert re.search("cancelled, to plan afresh(?s:.*)The budget ran out", said)
    assert ranking("out")["late"]["matches"] > 0
    assert "Verified" in in_process("verify", "out")


def test_a_late_entry_that_a_budget_left_behind_catches_up_later():
    bots = field("bots", "a=lowest", "b=lowest", "c=lowest")
    nanaref("tournament", bots, "--out", "out", "--matches", 30)
    # As an open-ended budget leaves it, however much that would have played on this machine.
    with write_store(Path("out")) as store, store.transaction():
        store.save_goal(Goal(0, is_open_ended=True))
    write_bot("bots/late.py", top="time.sleep(1)")
    nanaref("tournament", bots, "--out", "out", "--budget", "1s")
    assert 0 < ranking("out")["late"]["matches"] < 30
    nanaref("tournament", bots, "--out", "out")
    assert ranking("out")["late"]["matches"] == 30


def test_a_lower_matches_shortens_an_unfinished_plan():
    bots = field("bots", "a=lowest", "b=lowest", "c=lowest")
    kill_after_progress(bots, "--matches", 20_000, out="out")
    enough = stored_count("out") + 5
    nanaref("tournament", bots, "--out", "out", "--matches", enough)
    assert stored_count("out") == enough


def test_a_disqualification_is_never_stored_without_its_grounds():
    write_bot("bots/slow.py", "time.sleep(0.004)\nreturn view.legal_plays[0]")
    run = start("tournament", field("bots", "dies", "lowest"), "--matches", 14, "--jobs", 1)
    out, verdicts = "results/bots", "SELECT id FROM bots WHERE status = 'disqualified'"
    wait_until(lambda: stored_count(out) and query(out, verdicts))
    run.kill()
    run.communicate()
    assert query(out, "SELECT count(*) FROM faults WHERE kind = 'crash'") == [(10,)]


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
