"""Bots in other languages: their sources, kits and parameters. Nothing here runs one."""

from pathlib import Path

import pytest

from helpers import SAMPLES, write_files, zipped
from nanaref.entries.discovery import find_entries
from nanaref.entries.manifest import UnusableBot
from nanaref.entries.snapshot import take_snapshot
from nanaref.errors import BadInput

CPP, CPP_TOML, JAVA = (
    (SAMPLES / "extras" / name).read_text("utf-8")
    for name in ("cpp/bot.cpp", "cpp/bot.toml", "java/Bot.java")
)
TUNABLE = 'run = "x"\n[parameters]\ndepth = 3\ngreed = 0.5\nbold = false\nstyle = "calm"'


def take(files, named="bots"):
    write_files("bots", files)
    Path("snapshots").mkdir(exist_ok=True)
    [entry] = find_entries([Path(named)], print)
    return take_snapshot(entry, Path("snapshots"))[0]


@pytest.mark.parametrize(
    ("files", "sources"),
    [
        ({"ada.cpp": CPP}, ["ada.cpp"]),
        ({"ada/-x.cc": CPP}, ["./-x.cc"]),
        ({"ada/bot.cpp": CPP, "ada/bot.toml": CPP_TOML, "ada/a/b.cc": ""}, ["bot.cpp", "a/b.cc"]),
        ({"ada/bot.cpp": CPP, "ada/v1.cpp": CPP, "ada/tests/a.cpp": ""}, ["bot.cpp"]),
        ({"ada/bot.cpp": '#include "a/b.cpp"\n' + CPP, "ada/a/b.cpp": ""}, ["bot.cpp"]),
        ({"ada.zip": zipped({"src/m.cpp": CPP, "lib/a.cpp": ""})}, ["src/m.cpp", "lib/a.cpp"]),
    ],
)
def test_a_starters_sources_are_built_with_their_helpers_and_the_kit(files, sources):
    snapshot = take(files)
    build = snapshot.manifest.build
    assert (snapshot.name, list(build[build.index("bot") + 1 :])) == ("ada", sources)
    assert Path("snapshots", snapshot.files_hash, sources[0]).with_name("nanaref.hpp").exists()


def test_an_authors_own_kit_stays():
    snapshot = take({"ada/bot.cpp": CPP, "ada/nanaref.hpp": "mine"}, "bots/ada")
    assert snapshot.name == "ada"
    assert Path("snapshots", snapshot.files_hash, "nanaref.hpp").read_text() == "mine"


def test_java_is_built_under_the_name_of_its_class():
    manifest = take({"ada (1).java": JAVA}).manifest
    assert (manifest.build[-2:], manifest.run) == (("Bot.java", "Nanaref.java"), ("java", "Bot"))


def test_two_programs_are_not_chosen_between():
    with pytest.raises(UnusableBot, match=r"any of a\.cpp and b\.cpp"):
        take({"ada/a.cpp": CPP, "ada/b.cpp": CPP})


def test_parameters_reach_the_environment_with_a_variants_values():
    snapshot = take({"bot.toml": TUNABLE}, "bots:greed=1,bold=yes")
    assert snapshot.environment == {
        "NANAREF_PARAM_DEPTH": "3",
        "NANAREF_PARAM_GREED": "1.0",
        "NANAREF_PARAM_BOLD": "true",
        "NANAREF_PARAM_STYLE": "calm",
    }


@pytest.mark.parametrize(
    ("manifest", "variant", "cause"),
    [
        (TUNABLE, "dept=1", "no parameter dept. Did you mean depth"),
        (TUNABLE, "depth=0.5", "depth cannot be '0.5'"),
        (TUNABLE, "Careful", "has no classes"),
        ('run = "x"', "depth=1", "has no parameters"),
    ],
)
def test_a_made_up_variant_is_refused(manifest, variant, cause):
    with pytest.raises(BadInput, match=cause):
        take({"bot.toml": manifest}, f"bots:{variant}")
