"""A reader sees one moment of a tournament, copies nothing, and never holds up a run."""

import contextlib
import re
import shutil
import sqlite3
import tempfile
from pathlib import Path

import pytest

import nanaref
from helpers import FIXTURES, FORMAT_1, query, refused_on_a_small_disk, stdout_of
from nanaref.results import reader as reader_module
from nanaref.results.model import State
from nanaref.results.new_results import NewResults
from nanaref.results.opening import read_store, write_store
from results.simulated import Simulation

SKILLS = {"a": 20, "b": 25, "c": 25, "d": 30, "faulty": None}


def everything_in(store):
    return {
        "entrants": store.entrants(),
        "runs": store.runs(),
        "plan": list(store.plan()),
        "pending": list(store.plan(State.PENDING)),
        "counts": [store.count(state) for state in State],
        "results": list(store.results()),
        "records": list(store.records()),
        "faults": [store.faults(entrant.id) for entrant in store.entrants()],
        "digest": store.compute_digest(),
    }


def test_a_reader_sees_nothing_that_happens_after_it_opened():
    with write_store(Path("out")) as store:
        simulation = Simulation(store, SKILLS)
        plan = simulation.plan(1200)  # over two pages
        simulation.store_matches(plan[:1100:2])
        then = everything_in(store)
        with read_store(Path("out")) as reader:
            simulation.store_matches(plan[1:1150:4])
            simulation.enter("a", 22)
            simulation.play(10)
            with store.transaction():
                store.finish_runs()
            assert everything_in(reader) == then != everything_in(store)
            assert reader.tables.find_damage() is None


def test_a_reader_of_format_2_goes_on_while_a_run_migrates_it():
    out = Path(shutil.copytree(FIXTURES / "format-2-unfinished", "out"))
    with read_store(out) as reader, write_store(out) as store:
        then = everything_in(reader)
        with store.transaction():
            assert everything_in(store) == then
            store.finish_runs()
        assert query(out, "PRAGMA user_version") == [(3,)]
        assert everything_in(reader) == then != everything_in(store)
        assert reader.tables.find_damage() is None


def test_a_run_commits_while_a_reader_is_stopped_inside_a_query():
    with write_store(Path("out")) as store:
        simulation = Simulation(store, SKILLS)
        simulation.play(3)
        unplayed, seen = simulation.plan(2), []

        def stand_still(id_):
            seen.append(id_)
            if len(seen) == 2:
                simulation.store_matches(unplayed)
            return id_

        with read_store(Path("out")) as reader:
            reader.tables._db.create_function("stand_still", 1, stand_still)
            assert reader.tables.rows("SELECT stand_still(id) FROM matches") == [(1,), (2,), (3,)]
        assert store.count(State.PLAYED) == 5
        assert seen == [1, 2, 3] * 2  # what a commit overlapped was not believed


@pytest.mark.parametrize("name", ["format-2", "stored"])
def test_a_reader_needs_no_temporary_folder(name, stored, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", "nowhere")
    assert "Verified" in stdout_of("verify", stored if name == "stored" else FIXTURES / name)


def test_a_full_temporary_disk_is_named_and_the_store_is_not_blamed(temp_folder):
    message = refused_on_a_small_disk("export", FORMAT_1)
    assert re.search(f"The disk of {temp_folder} is too full", message)
    assert list(temp_folder.iterdir()) == []


def test_half_a_commit_is_never_read_and_only_a_run_undoes_it(stored, monkeypatch):
    monkeypatch.setattr(reader_module, "_SECONDS_FOR_A_COMMIT", 0)
    whole = stdout_of("export", stored)
    with contextlib.closing(sqlite3.connect(stored / "results.sqlite")) as db:
        db.execute("PRAGMA cache_size = 1")  # so pages reach the file before the commit
        db.execute("UPDATE matches SET moves = zeroblob(9000)")
        assert stdout_of("export", stored) == whole  # as if the writer were suspended
        killed = Path(shutil.copytree(stored, "killed"))
    files = {path: path.read_bytes() for path in killed.iterdir()}
    assert stdout_of("export", killed) == whole
    assert {path: path.read_bytes() for path in killed.iterdir()} == files
    with write_store(killed):
        pass
    assert [path.name for path in killed.iterdir()] == ["results.sqlite"]
    assert stdout_of("export", killed) == whole


def test_a_second_run_is_refused_until_the_first_has_ended(stored):
    with write_store(stored):
        for _ in range(2):  # being refused must not remove the lock
            with pytest.raises(nanaref.BadInput, match="Another tournament"), write_store(stored):
                pass
    with write_store(stored) as store:
        assert store.has_started


def test_each_result_is_followed_once_in_whatever_order_it_is_stored():
    with write_store(Path("out")) as store:
        simulation, new = Simulation(store, SKILLS), NewResults(store)
        plan = simulation.plan(6)
        for ids in ([2, 5], [], [1, 6], [3]):
            simulation.store_matches([plan[id_ - 1] for id_ in ids])
            assert [result.id for result in new.read()] == ids
        with store.transaction():
            store.cancel([4])
        simulation.play(1)
        assert [result.id for result in new.read()] == [7]


def test_what_a_ladder_asks_at_each_stage_costs_no_more_as_it_grows():
    def steps_of_a_stage():
        steps = []
        store.tables.connection.set_progress_handler(lambda: steps.append(1), 1)
        plan = simulation.plan(5)
        assert store.count(State.PENDING) == len(list(store.plan(State.PENDING))) == 5
        simulation.store_matches(plan)
        assert len(list(new.read())) == 5 < store.count(State.PLAYED)
        assert store.faults(1) == [] and store.entrants() and store.record(plan[0].id)
        with store.transaction():
            store.finish_runs()
        store.tables.connection.set_progress_handler(None, 1)
        return len(steps)

    with write_store(Path("out")) as store:
        simulation, new = Simulation(store, SKILLS), NewResults(store)
        steps = []
        for matches in (20, 2000):
            simulation.play(matches)
            list(new.read())
            steps.append(steps_of_a_stage())
        assert steps[1] < 1.3 * steps[0]
        assert len(store.faults(5)) == len([r for r in store.results() if r.faults]) > 1000


def test_the_digest_can_be_given_up_and_only_the_last_checkpoints_are_kept():
    def give_up():
        raise KeyboardInterrupt

    with write_store(Path("out")) as store:
        Simulation(store, SKILLS).play(1)
        with pytest.raises(KeyboardInterrupt):
            store.compute_digest(give_up)
        with store.transaction():
            for digest in [*range(60), 59]:
                store.save_digest(str(digest))
        assert [int(then.digest) for then in store.checkpoints()] == list(range(10, 60))
