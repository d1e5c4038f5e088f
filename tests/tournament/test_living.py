"""One `Tournament`, kept open as a ladder keeps it."""

import itertools
import random
from collections import Counter
from pathlib import Path

import pytest

import nanaref
from helpers import BOT, field, query, ranking, write_bot, write_files
from nanaref.entries.discovery import BotSource, entries_in
from nanaref.entries.roster import Roster
from nanaref.entries.snapshot import Snapshot
from nanaref.results.model import State
from nanaref.runner.interface import AddedBot
from nanaref.runner.process_runner import open_runner
from nanaref.settings.declarations import Settings
from nanaref.tournament.config import open_config
from nanaref.tournament.entrants import updated_entrants
from nanaref.tournament.request import RunRequest
from nanaref.tournament.totals import PlanCounter
from nanaref.tournament.tournament import Tournament


def test_it_follows_its_folder_and_keeps_nothing_of_what_has_retired(temp_folder, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(temp_folder))
    bots = field("bots", "dice", "lowest")
    manifest = 'build = "touch built"\nrun = "python -m nanaref_sdk player.py"'
    write_files(bots / "ada", {"bot.toml": manifest, "player.py": BOT, "lib/note.txt": "first"})
    request = RunRequest(Settings.read({"matches": 6, "seats": 3, "move_time": 20}))
    with (
        open_config(Path("out"), request, print) as config,
        open_runner(config.settings, [], print) as runner,
    ):
        tournament, counter = Tournament(config, runner), PlanCounter(config.store)
        store, rows_read = config.store, []
        usual_plan = store.plan

        def counted_plan(*arguments, **options):
            for planned in usual_plan(*arguments, **options):
                rows_read[-1] += 1
                yield planned

        for version in ("first", "second", "third", "fourth", "first"):
            (bots / "ada/lib/note.txt").write_text(version)
            rows_read.append(0)
            with monkeypatch.context() as patch:
                patch.setattr(store, "plan", counted_plan)
                tournament.update_field(entries_in(bots, store.folder))
                tournament.play()
            assert [file.read_text() for file in temp_folder.rglob("built*/lib/*")] == [version]
            assert {file.read_text() for file in temp_folder.rglob("note.txt")} == {version}

            played = list(store.plan(State.PLAYED))
            totals = counter.totals()
            assert totals.played == Counter(bot for each in played for bot in each.lineup)
            ids = [entrant.id for entrant in store.entrants() if not entrant.retired]
            met = [[sum({a, b} <= set(p.lineup) for p in played) for b in ids] for a in ids]
            assert totals.meetings_among(ids).tolist() == met
        assert rows_read[1] == rows_read[3]
        tournament.finish()
    assert query("out", "SELECT id FROM bots WHERE entry = 'ada' AND NOT retired") == [(1,)]
    assert nanaref.verify("out").matches == 24


@pytest.mark.usefixtures("no_processes")
def test_faults_in_finals_cost_their_matches_and_not_a_bots_standing():
    bots = field("bots", "greedy", "twin=builder")
    crashes_later = """
    if os.path.exists("{}"):
        os._exit(1)
    return view.legal_plays[0]
    """
    write_bot(bots / "shaky.py", crashes_later.format(Path("finals").absolute()))
    flags = {"out": "out", "matches": 2, "seed": 1, "sandbox": "off", "move_time": 20}
    nanaref.run_tournament(bots, **flags)
    Path("finals").touch()
    nanaref.run_tournament(bots, finals=3, final_matches=12, **flags)
    shaky = ranking("out")["shaky"]
    assert (shaky["status"], shaky["faults"]) == ("ok", 12)


@pytest.mark.usefixtures("no_processes")
def test_one_entry_of_a_class_plays_with_the_seats_of_the_class():
    bots = field("bots", "ada=greedy", "bo=builder")
    roster = "id,role\nada,\nbo,\nsample/dice,baseline\nsample/lowest,baseline\n"
    write_files(bots, {"roster.csv": roster})
    results = nanaref.run_tournament(bots / "ada.py", matches=1)
    assert [len(match.bots) for match in results.matches()] == [4]


@pytest.mark.parametrize("is_named", [True, False])
@pytest.mark.parametrize("has_files", [True, False])
def test_no_public_number_follows_the_order_of_private_ids(is_named, has_files):
    random.seed(1)
    ids = [f"s{number}" for number in range(100, 140)]
    rows = tuple({"id": id_, "name": f"Team {id_[1:]}" if is_named else ""} for id_ in ids)
    added_bots = [
        AddedBot(BotSource(id_, Path(id_)), Snapshot(id_, id_ if has_files else ""), None)
        for id_ in ids
    ]
    entrants = updated_entrants((), added_bots, Roster(("id", "name"), rows))
    assert [entrant.id for entrant in entrants] == list(range(1, 41))
    order = [entrant.entry for entrant in entrants]
    assert 12 < sum(a < b for a, b in itertools.pairwise(order)) < 28
    assert updated_entrants(entrants, added_bots, Roster(("id", "name"), rows)) == entrants
