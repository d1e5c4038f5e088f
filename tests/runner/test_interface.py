"""Each test runs against both runners, so that they cannot drift apart."""

import math
from pathlib import Path

import pytest

from helpers import BAD_BOTS, SAMPLES, write_bot
from in_process_runner import bots_in_process
from nanaref.entries.discovery import find_bots
from nanaref.progress import ignore
from nanaref.runner.process_runner import open_runner
from nanaref.runner.spec import MatchSpec
from nanaref.settings.declarations import Settings
from nanaref.tournament.disqualification import Disqualifier
from nanaref_sdk.dealing import Deal
from nanaref_sdk.rules import Mode, Rules

SETTINGS = Settings.read({"jobs": 1, "move_time": 20, "sandbox": "off"})


@pytest.fixture(scope="module")
def runners():
    with (
        open_runner(SETTINGS, [], ignore) as real,
        bots_in_process() as open_in_process,
        open_in_process(SETTINGS) as in_process,
    ):
        yield {"real": real, "in process": in_process}


@pytest.fixture(params=["real", "in process"])
def runner(request, runners):
    return runners[request.param]


def add(runner, *paths):
    return list(runner.add_bots(find_bots(list(map(Path, paths)), ignore)))


def started(runner, path):
    [bot] = add(runner, path)
    assert not bot.failure
    return bot.snapshot


def submit(runner, ids, bot, priority=0):
    specs = [MatchSpec(id_, Rules(3), (bot, None, None), Deal(b"", id_)) for id_ in ids]
    runner.submit(specs, len(specs), priority)


def records(updates):
    return sorted((record for update in updates for record in update.records), key=lambda r: r.id)


def ids(updates):
    return [record.id for record in records(updates)]


@pytest.mark.parametrize("rules", [Rules(), Rules(3, Mode.BASIC), Rules(6, highest_wins=True)])
def test_both_give_the_same_records_whatever_the_bots_do(runners, rules):
    tires = "assert view.round < 2\nreturn self.rng.choice(view.legal_plays)"
    paths = [SAMPLES / "counter.py", SAMPLES / "dice.py", write_bot("tires.py", tires)]
    paths += [BAD_BOTS / f"{name}.py" for name in ("plays_illegally", "returns_none", "dies")]
    played, reasons = [], []
    for runner in runners.values():
        bots = [started(runner, path) for path in paths] * 2
        lineups = [tuple(bots[first : first + rules.seats]) for first in (0, 2, 4)]
        specs = [MatchSpec(n, rules, seats, Deal(b"", n)) for n, seats in enumerate(lineups, 1)]
        runner.submit(specs, len(specs))
        finished = [pair for update in runner.results(Disqualifier()) for pair in update.finished]
        assert all(record.digest() == digest for record, digest in finished)
        played.append({record.to_json() for record, _ in finished})
        faults = [fault for record, _ in finished for fault in record.faults]
        reasons.append({fault.reason for fault in faults if fault.kind != "crash"})
    assert played[0] == played[1] and len(played[0]) == 3
    assert reasons[0] == reasons[1]
    assert all(f'"{kind}"' in "".join(played[0]) for kind in ("error", "illegal", "crash"))


def test_a_bot_that_cannot_start_is_reported_with_the_reason(runner):
    broken = [BAD_BOTS / name for name in ("missing_import.py", "misspelt_key")]
    added = {bot.source.name: bot for bot in add(runner, SAMPLES / "dice.py", *broken)}
    assert added["dice"].failure is None and added["dice"].contents.code_hash
    assert added["missing_import"].failure.reason.startswith(
        "ModuleNotFoundError in missing_import"
    )
    assert added["missing_import"].snapshot.files_hash
    assert "unknown key" in added["misspelt_key"].failure.detail
    assert not added["misspelt_key"].snapshot.files_hash


def test_a_bot_that_is_removed_can_be_added_again(runner):
    bot = started(runner, SAMPLES / "lowest.py")
    assert 0 < runner.seconds_per_match(bot) < math.inf
    runner.remove_bot(bot)
    assert started(runner, SAMPLES / "lowest.py") == bot
    submit(runner, [1], bot)
    [record] = records(runner.results(Disqualifier()))
    assert record.timings[0].decisions and not record.faults


def test_matches_may_be_submitted_until_the_last_update(runner):
    bot, played = started(runner, SAMPLES / "greedy.py"), []
    submit(runner, [1], bot)
    for update in runner.results(Disqualifier()):
        played += ids([update])
        if update.finished and len(played) < 3:
            submit(runner, [len(played) + 1], bot)
    assert played == [1, 2, 3]


def test_a_higher_priority_starts_first_and_a_deadline_drops_the_rest(runner):
    bot = started(runner, SAMPLES / "greedy.py")
    submit(runner, range(100, 20_000), bot)
    submit(runner, [1], bot, priority=1)
    played = ids(runner.results(Disqualifier(), deadline=0))
    assert played[0] == 1 and len(played) < 10_000
    assert not ids(runner.results(Disqualifier()))


def test_removing_a_bot_in_play_drops_its_matches_and_no_others(runner):
    leaving, staying = (started(runner, SAMPLES / f"{name}.py") for name in ("greedy", "dice"))
    submit(runner, range(100, 3000), leaving)
    submit(runner, range(1, 9), staying)
    updates = runner.results(Disqualifier())
    played = ids([next(updates)])
    runner.remove_bot(leaving)
    newcomer = started(runner, SAMPLES / "lowest.py")
    submit(runner, [9], newcomer, priority=1)
    assert ids(updates) == list(range(1, 10)) and len(played) < 100


def test_the_monitor_hears_of_crashes_and_a_bot_that_it_disqualifies_is_not_asked(runner):
    bot, monitor = started(runner, BAD_BOTS / "dies.py"), Disqualifier()
    submit(runner, range(1, 13), bot)
    kinds = [fault.kind for record in records(runner.results(monitor)) for fault in record.faults]
    assert sorted(kinds) == ["crash"] * 10 + ["disqualified"] * 2
    assert list(monitor.disqualified) == [bot]
