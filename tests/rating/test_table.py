"""The table of a stored tournament: its scale, its places, its versions and its estimates."""

import dataclasses
from pathlib import Path
from statistics import mean

import pytest

import nanaref
from helpers import in_process
from nanaref.rating import running, updates
from nanaref.rating.current import Rater, current_standings
from nanaref.rating.standings import saved_standings
from nanaref.rating.table import compute_standings
from nanaref.results.opening import read_store, write_store
from nanaref.tournament.results import publish
from results.simulated import Simulation

SKILLS = {"Merit": 28, "Pass": 22, "ada": 34, "ben": 25, "cat": 25, "dan": 16}
BASELINES = ("Merit", "Pass")


@pytest.fixture
def store():
    with write_store(Path("out")) as store:
        yield store


def by_name(standings):
    return {bot.name: bot for bot in standings.bots}


def test_an_unchanged_bot_keeps_its_rating_as_rivals_come(store):
    simulation, ratings = Simulation(store, SKILLS, BASELINES), {2: [], 3: []}
    for newcomers in ((), ("x", "y", "z")):
        for name in newcomers:
            simulation.enter(name, 40)
        simulation.play(500)
        for method, seen in ratings.items():
            standings = compute_standings(4, store.entrants(), store.results(), method)[0]
            assert standings.is_pinned == (method == 3)
            seen.append(by_name(standings)["ben"].mu)
    assert abs(ratings[3][1] - ratings[3][0]) < 0.5 < 3 < ratings[2][0] - ratings[2][1]
    assert mean(by_name(standings)[name].mu for name in BASELINES) == pytest.approx(25)


def test_the_field_is_centred_until_a_baseline_has_played(store):
    simulation = Simulation(store, SKILLS)
    simulation.play(20)
    simulation.enter("Late", 10, "baseline")
    standings = current_standings(store)
    assert (standings.method, standings.is_pinned) == (3, False)
    assert mean(bot.mu for bot in standings.rated) == pytest.approx(25)


@pytest.mark.parametrize("places", [0, 2])
def test_a_baseline_has_a_rank_but_takes_no_place(store, places):
    Simulation(store, SKILLS, BASELINES).play(600)
    standings = compute_standings(4, store.entrants(), store.results(), 3, places)[0]
    assert [bot.rank for bot in standings.bots] == [1, 2, 3, 4, 5, 6]
    assert [(bot.place, bot.best_place, bot.worst_place) for bot in standings.bots] == [
        (1, 1, 1),
        (None, None, None),
        (2, 2, 3),
        (3, 2, 3),
        (None, None, None),
        (4, 4, 4),
    ]
    if places:
        assert standings.finals.candidates == [[3], [bot.id for bot in standings.bots[2:4]]]


def test_retired_versions_are_rated_compared_and_counted(store):
    simulation = Simulation(store, SKILLS, BASELINES)
    simulation.play(300)
    for name, skill in {"ada": 28, "ben": 31, "cat": 25}.items():
        simulation.enter(name, skill)
    simulation.play(300)
    simulation.enter("dan", 30)
    standings = current_standings(store)
    versions = standings.retired_versions
    assert [v.current_is for v in versions] == ["worse", "better", "too close to call", None]
    assert [v.mu for v in versions] == pytest.approx([34, 25, 25, 16], abs=1.5)
    for bot in standings.bots:
        assert sum(bot.met) + bot.met_retired == 3 * bot.matches
    ben = by_name(standings)["ben"]  # it has met only one of them, and is far better
    assert ben.met_retired >= ben.ahead_of_retired + ben.behind_retired
    assert ben.ahead_of_retired > 10 * ben.behind_retired


def test_running_standings_stay_close_to_the_exact_ones_and_hold_few_matches(store, monkeypatch):
    monkeypatch.setattr(running, "RECENT_MATCHES", 200)
    simulation = Simulation(store, SKILLS | {"faulty": None}, BASELINES)
    table = Rater(store)
    assert table.update().matches == 0
    simulation.play(150)
    assert table.update() == current_standings(store)
    for upload in range(12):
        simulation.enter(("ben", "cat", "dan")[upload % 3], 25 + upload)
        simulation.play(100)
        estimate = table.update()
    exact = current_standings(store)
    assert estimate.is_estimate and not exact.is_estimate
    assert len(table._tally.lineups) == 200
    ours = {bot.id: bot for bot in estimate.bots + estimate.retired_versions}
    for bot in exact.bots + exact.retired_versions:
        assert ours[bot.id].mu == pytest.approx(bot.mu, abs=bot.margin / 2)
        assert (ours[bot.id].matches, ours[bot.id].wins) == (bot.matches, bot.wins)


def test_an_interrupted_update_loses_no_match(store, monkeypatch):
    simulation, table = Simulation(store, SKILLS), Rater(store)
    table.update()
    simulation.play(20)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(store, "results", lambda after: 1 / 0)
        table.update()
    assert table.update().matches == 20


def test_a_saved_estimate_is_neither_shown_nor_held_against_the_store(stored):
    shown = in_process("ranking", stored)
    with write_store(stored) as store, store.transaction():
        estimate = dataclasses.replace(current_standings(store), is_estimate=True)
        estimate.bots[0].mu += 0.5
        store.save_table(estimate)
    assert in_process("ranking", stored) == shown
    assert nanaref.verify(stored).matches == 24


@pytest.mark.parametrize("part", ["_given_a_win", "_given_a_tie"])
def test_no_table_is_published_if_the_updates_are_not_the_packages(store, monkeypatch, part):
    Simulation(store, SKILLS).play(2000)  # so many that one match hardly moves a rating
    right = getattr(updates, part)

    def a_little_wrong(lead, margin):
        pull, shrink = right(lead, margin)
        return 1.02 * pull, shrink

    monkeypatch.setattr(updates, part, a_little_wrong)
    with pytest.raises(nanaref.Error, match="away from the trueskill package's"):
        publish(store)
    with read_store(Path("out")) as reader:
        assert saved_standings(reader) is None
    assert not Path("out/report").exists()
