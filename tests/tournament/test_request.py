"""The settings of a later run, with no process and no database."""

from pathlib import Path

import pytest

from nanaref import BadInput
from nanaref.settings.declarations import FOR_A_TOURNAMENT, Settings
from nanaref.settings.stored import as_stored, from_stored
from nanaref.tournament.request import RunRequest, inherited_flags, resumed_settings


def request(flags, file=None):
    from_file = Settings.read(file or {}).chosen()
    return RunRequest(
        Settings.read(flags), file and Path("contest.toml"), from_file, FOR_A_TOURNAMENT
    )


def after(first, second):
    stored = from_stored(as_stored(first.initial_settings))
    return resumed_settings(second, stored, first.from_file, Path("out"))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"seats": 3}, "with --seats 4, so it cannot go on with --seats 3"),
        ({"mode": "basic"}, "with --mode advanced"),
        ({"highest_wins": True}, "without --highest-wins"),
        ({"seed": 1}, "without --seed"),
        ({"move_time": "2s"}, "with --move-time 1s"),
        ({"memory": "2GB"}, "with --memory 1GB"),
    ],
)
def test_what_all_matches_share_cannot_change(flags, message):
    with pytest.raises(BadInput, match=message):
        after(request({}), request(flags))


def test_a_rule_that_was_edited_in_the_file_is_refused_there():
    with pytest.raises(BadInput, match=r"Put move-time in contest\.toml back"):
        after(request({}, {"move_time": 3}), request({}, {"move_time": 2}))


def test_other_flags_carry_over_until_given_again_but_never_sandbox_off():
    first = request(
        {"seed": 0, "start_time": 5, "online_builds": True, "sandbox": "off", "jobs": 1}
    )
    second = request({"start_time": 9})
    settings = after(first, second)
    assert (settings.seed, settings.start_time) == ("0", 9)
    assert (settings.sandbox, settings.jobs) == ("auto", None)
    assert inherited_flags(second, settings) == "--online-builds"


@pytest.mark.parametrize(
    ("flag_then", "file_then", "flag_now", "file_now", "title"),
    [
        (None, "A", None, "A", "A"),
        (None, "A", None, "B", "B"),
        (None, "A", None, None, None),
        ("X", None, None, None, "X"),
        ("X", "A", None, "A", "X"),
        ("X", "A", None, "B", "B"),
        ("X", None, None, "B", "B"),
        (None, "A", "Y", "B", "Y"),
    ],
)
def test_the_latest_choice_holds(flag_then, file_then, flag_now, file_now, title):
    first = request({"title": flag_then}, {"title": file_then})
    assert after(first, request({"title": flag_now}, {"title": file_now})).title == title


def test_what_the_file_set_holds_in_a_run_that_has_no_file():
    assert after(request({}, {"title": "A"}), request({})).title == "A"
