"""The table of a stored tournament: its scale, its places and its versions."""

import dataclasses
from pathlib import Path
from statistics import mean

import pytest

import nanaref
from helpers import stdout_of
from nanaref.rating import fit, updates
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


def test_a_rater_that_follows_a_store_gives_the_table_of_a_fresh_one(store):
    simulation = Simulation(store, SKILLS | {"faulty": None}, BASELINES)
    table = Rater(store)
    assert table.standings().matches == 0
    for upload in range(4):
        simulation.enter(("ben", "cat", "dan")[upload % 3], 25 + upload)
        plan = simulation.plan(60)
        for part in (plan[1::2], plan[::2]):  # matches end out of order
            simulation.store_matches(part)
            assert table.standings() == Rater(store).standings()


def test_no_table_is_published_from_a_fit_that_has_not_converged(store, monkeypatch):
    Simulation(store, SKILLS).play(50)
    monkeypatch.setattr(fit, "_MAX_ITERATIONS", 3)
    with pytest.raises(nanaref.Error, match="did not converge"):
        publish(store)
    assert saved_standings(store) is None and not Path("out/report").exists()


def test_an_interrupted_update_loses_no_match(store, monkeypatch):
    simulation, table = Simulation(store, SKILLS), Rater(store)
    table.standings()
    simulation.play(20)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(store, "results", lambda after: 1 / 0)
        table.standings()
    assert table.standings().matches == 20


def test_a_saved_estimate_is_neither_shown_nor_held_against_the_store(stored):
    shown = stdout_of("ranking", stored)
    with write_store(stored) as store, store.transaction():
        estimate = dataclasses.replace(current_standings(store), is_estimate=True)
        estimate.bots[0].mu += 0.5
        store.save_table(estimate)
    assert stdout_of("ranking", stored) == shown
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
