"""A real run is killed, halted or short of disk, and nothing is lost."""

import json
import re
import signal
import sys
from pathlib import Path

import pytest

from helpers import (
    PATIENT,
    export,
    field,
    halted_tournament,
    nanaref,
    needs_sandbox,
    query,
    ranking,
    refused,
    refused_on_a_small_disk,
    start,
    stdout_of,
    stored_count,
    wait_until,
    write_bot,
)
from in_process_runner import bots_in_process


def test_a_seeded_run_that_is_killed_ends_as_an_uninterrupted_one():
    arguments = (
        field("bots", "a=dice", "b=dice", "lowest"),
        "--matches",
        20,
        "--seed",
        5,
        *PATIENT,
    )
    with bots_in_process():
        nanaref("tournament", *arguments, "--out", "whole", "--sandbox", "off")
    run = halted_tournament(*arguments, "--out", "killed", "--sandbox", "off")
    run.kill()
    run.communicate()
    assert 0 < stored_count("killed") < 20
    assert (
        "Resuming"
        in nanaref("tournament", *arguments, "--out", "killed", "--sandbox", "off").stderr
    )
    assert export("killed") == export("whole")


@pytest.mark.slow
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


@pytest.mark.slow
def test_a_full_disk_is_explained_and_the_run_resumes():
    arguments = ("tournament", field("bots", "a=lowest", "b=lowest", "c=lowest"), "--matches", 60)
    message = refused_on_a_small_disk(*arguments, "--sandbox", "off", max_bytes=80_000)
    assert re.search("disk is full.*same command", message)
    nanaref(*arguments)
    assert "Verified 60 matches" in stdout_of("verify", "results/bots")


@pytest.mark.slow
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


@pytest.mark.slow
def test_a_disqualification_is_never_stored_without_its_grounds():
    write_bot("bots/slow.py", "time.sleep(0.004)\nreturn view.legal_plays[0]")
    run = start("tournament", field("bots", "dies", "lowest"), "--matches", 14, "--jobs", 1)
    out, verdicts = "results/bots", "SELECT id FROM bots WHERE status = 'disqualified'"
    wait_until(lambda: stored_count(out) and query(out, verdicts))
    run.kill()
    run.communicate()
    assert query(out, "SELECT count(*) FROM faults WHERE kind = 'crash'") == [(10,)]
