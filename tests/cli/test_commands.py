"""Each command once, as the real process that a user starts.

`serve`, `debug`, `play`, `review` and `tune` get theirs beside their other tests.
"""

from pathlib import Path

import pytest

from helpers import BOT, PATIENT, nanaref, refused, write_files, zipped

pytestmark = pytest.mark.usefixtures("own_process")


def test_an_organiser_goes_from_a_download_to_marks():
    nanaref("init", "bots", "--seats", 3)
    write_files(".", {"download.zip": zipped({"ada.py": BOT, "bo.py": f"{BOT}# mine"})})
    nanaref("import", "download.zip", "--to", "bots", "--pattern", "{id}")
    with Path("bots/contest.toml").open("a") as contest:
        contest.write("\n[marks]\nplays = 40\n")
    nanaref("handout", "bots")
    assert Path("handout.zip").stat().st_size
    digest = nanaref("tournament", "bots", "--matches", 2, *PATIENT).stdout.split()[-3]
    out = "results/bots"
    assert nanaref("grade", out, "--format", "csv").stdout.count(",40,") == 2
    assert "Ruling 1 voids match 1" in nanaref("appeal", out, "--void", 1, "--reason", "x").stdout
    assert "--digest is right" in nanaref("verify", out, "--digest", digest).stdout
    assert "sample/counter" in nanaref("ranking", out).stdout
    assert nanaref("export", out).stdout.count("\n") == 2
    assert "Points:" in nanaref("replay", out, 2).stdout
    assert nanaref("report", out).stdout == f"{out}/report/index.html\n"
    assert "no ladder's folder" in refused("links", out)


def test_an_author_goes_from_the_starter_to_a_measurement():
    few = ("--against", "sample/lowest", "--matches", 2, *PATIENT)
    nanaref("new", "mine.py")
    assert "Passed" in nanaref("check", "mine.py").stdout
    assert "Points:" in nanaref("match", "mine.py", "--seats", 3).stdout
    assert "Wins" in nanaref("bench", "mine.py", *few).stdout
    assert "undecided" in nanaref("compare", "mine.py", "sample/lowest", *few).stdout.lower()
    assert "the whole link" in refused("submit", "mine.py", "--to", "nowhere")
