import shlex
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nanaref import BadInput
from nanaref.settings.declarations import DECLARED, Settings, as_flags
from nanaref.settings.forms import closing_time
from nanaref.settings.stored import as_stored, from_stored


@given(
    memory=st.integers(64 << 20, 1 << 40),
    move_time=st.floats(0.01, 3600),
    budget=st.floats(1, 30 * 86400),
    seed=st.sampled_from(["-5", "two words", "it's"]),
)
def test_a_shown_value_can_be_typed_back(memory, move_time, budget, seed):
    flags = {"memory": memory, "move_time": move_time, "budget": budget, "seed": seed}
    settings = Settings.read(flags)
    shown = shlex.split(as_flags(settings.chosen(flags)))
    assert Settings.read(dict(zip(flags, shown[1::2], strict=True))) == settings


@pytest.mark.parametrize(
    ("name", "typed", "shown"),
    [
        ("memory", "1500MB", "--memory 1500MB"),
        ("memory", "1.1 GB", "--memory 1.1GB"),
        ("memory", "2048m", "--memory 2GB"),
        ("move_time", "0.25", "--move-time 250ms"),
        ("move_time", "2m5", "--move-time 125s"),
        ("packages", ["a", "b>=1"], "--packages a --packages 'b>=1'"),
    ],
)
def test_a_value_is_shown_as_people_write_it(name, typed, shown):
    assert as_flags(Settings.read({name: typed}).chosen()) == shown


def test_a_switch_has_a_keyword_for_each_of_its_flags():
    assert Settings.read({"offline_builds": False}).online_builds
    assert not Settings.read({"offline_builds": True}).online_builds
    assert not Settings().online_builds


def test_what_is_stored_reads_back():
    examples = {name: declared.example for name, declared in DECLARED.items() if name != "matches"}
    settings = Settings.read(examples | {"mode": "basic", "seed": 0, "sandbox": "require"})
    assert from_stored(as_stored(settings)) == settings


@pytest.mark.parametrize(
    "typed",
    [
        "2027-07-01 17:00 Europe/London",
        "2027-07-01T18:00+02:00",
        " 2027-07-01 16:00 UTC",
        "2027-07-01T16:00Z",
    ],
)
def test_a_closing_time_has_a_zone(typed):
    closes = Settings.read({"closes": typed}).closes
    assert closing_time("closes", closes) == datetime(2027, 7, 1, 16, tzinfo=UTC)


@pytest.mark.parametrize(
    ("typed", "why"),
    [
        ("2027-07-01 17:00", "a date, a time and a zone"),
        ("2027-07-01 UTC", "a date, a time and a zone"),
        ("17:00 UTC", "a date, a time and a zone"),
        ("2027-07-01 17:00 Mars/Base", "a date, a time and a zone"),
        ("soon", "a date, a time and a zone"),
        ("2027-07-01 17:00 EST", "summer time applies. Name a place"),
        ("2027-07-01 17:00 GMT", "summer time applies. Name a place"),
    ],
)
def test_a_closing_time_that_leaves_doubt_is_refused(typed, why):
    with pytest.raises(BadInput, match=why):
        Settings.read({"closes": typed})
