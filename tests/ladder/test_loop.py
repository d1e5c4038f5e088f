"""The ladder's loop, with bots that play in process."""

import json
from pathlib import Path

import pytest

import nanaref
from helpers import export, field, query, write_bot, write_files
from nanaref.ladder import loop
from nanaref.rating import fit
from nanaref.results.model import SourceFiles
from nanaref.results.opening import write_store
from nanaref.settings.declarations import Settings
from nanaref.tournament.config import open_config
from nanaref.tournament.recorder import Recorder
from nanaref.tournament.request import RunRequest

GOAL = 20


@pytest.fixture
def run_ladder(no_processes, monkeypatch):
    """Runs a ladder, and makes the next change each time that it is idle."""
    monkeypatch.setattr(loop, "_SECONDS_BETWEEN_SCANS", 0)
    field("bots", "ada=greedy", "bo=dice")
    write_files("bots", {"roster.csv": "id,role\nada,\nbo,\ncy,\nsample/lowest,baseline\n"})

    def run(*changes):
        remaining, notes, tables, idle_scans = list(changes), [], [], iter(range(100))

        def note(text):
            notes.append(text)
            if "Waiting for uploads" in text or "goes on with" in text:
                (remaining.pop(0) if remaining else ladder.close)()

        request = RunRequest(
            Settings.read({"matches": GOAL, "seats": 3}), bots=[Path("bots")], is_ladder=True
        )
        with open_config(Path("out"), request, note) as config:
            ladder = loop.Ladder(Path("bots"), config)
            # A change that it misses ends the test, and does not hang it.
            monkeypatch.setattr(ladder._woken, "wait", lambda _: next(idle_scans))
            with no_processes(config.settings) as runner:
                ladder.run(runner, tables.append)
        return notes, [{bot.name: bot for bot in table.bots} for table in tables]

    return run


def test_a_new_file_is_noticed_rated_early_and_brought_up_to_the_goal(run_ladder):
    _, tables = run_ladder(lambda: field("bots", "cy=counter"))
    played = [table["cy"].matches for table in tables]
    assert played[0] == 0 and any(0 < matches < GOAL for matches in played) and played[-1] == GOAL
    assert tables[-1]["cy"].rank == 1
    assert nanaref.verify("out").digest


def test_a_changed_file_is_a_new_version_and_a_removed_one_leaves_the_table(run_ladder):
    notes, tables = run_ladder(
        lambda: field("bots", "bo=counter", "cy=dice"), Path("bots/ada.py").unlink
    )
    assert any(note.startswith("bo has changed") for note in notes)
    assert tables[-1]["bo"].id != tables[0]["bo"].id and tables[-1]["bo"].matches >= GOAL
    assert tables[-1]["ada"].status == "did_not_start"


def test_a_quick_newcomer_plays_the_quick_bots_first(run_ladder):
    write_bot("bots/slow.py", top="class Bot(Bot): seconds_per_match = 30")
    run_ladder(lambda: field("bots", "cy=counter"))
    lineups = [match["bots"] for match in export("out") if "cy" in match["bots"]]
    assert len(lineups) == GOAL and not any("slow" in lineup for lineup in lineups)


def test_an_upload_during_play_cancels_only_the_matches_of_the_version_that_retires(
    run_ladder, monkeypatch
):
    uploads = iter([lambda: field("bots", "cy=counter"), lambda: field("bots", "bo=lowest")])
    usual_record = Recorder.record

    def record_and_upload(recorder, update, **options):
        usual_record(recorder, update, **options)
        next(uploads, list)()

    monkeypatch.setattr(Recorder, "record", record_and_upload)
    _, tables = run_ladder()
    [(retired,)] = query("out", "SELECT id FROM bots WHERE entry = 'bo' AND retired")
    cancelled = query("out", "SELECT lineup FROM plan WHERE state = 'cancelled'")
    assert cancelled and all(retired in json.loads(lineup) for (lineup,) in cancelled)
    assert min(bot.matches for bot in tables[-1].values()) >= GOAL
    assert nanaref.verify("out").digest


def test_a_roster_that_cannot_be_read_is_reported_once_and_the_last_one_holds(run_ladder):
    notes, tables = run_ladder(
        lambda: write_files("bots", {"roster.csv": 'id\n"oops\nada'}),
        lambda: field("bots", "cy=counter"),
    )
    assert sum("goes on with the roster that it had" in note for note in notes) == 1
    assert tables[-1]["cy"].matches == GOAL and tables[-1]["sample/lowest"].role == "baseline"


def test_ratings_that_have_not_converged_leave_the_last_table_up(run_ladder, monkeypatch):
    def spoil_the_fit():
        monkeypatch.setattr(fit, "_MAX_ITERATIONS", 1)
        field("bots", "cy=counter")

    notes, tables = run_ladder(spoil_the_fit)
    assert any("have not converged" in note for note in notes)
    assert tables[-1]["cy"].matches == 0 < tables[-1]["ada"].matches


def test_an_idle_ladder_with_its_own_baselines_is_final_whichever_release_stored_it(run_ladder):
    write_files("bots", {"roster.csv": "id,name\nada,Kite\nbo,Wren\n"})
    run_ladder()
    assert nanaref.open_results("out").provisional == []
    with write_store(Path("out")) as store, store.transaction():
        store.save_source_files(SourceFiles(roster_file=store.source_files.roster_file))
    assert nanaref.open_results("out").provisional == []
