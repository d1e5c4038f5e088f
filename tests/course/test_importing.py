"""From a platform's download to a table."""

import json
from pathlib import Path

import pytest

from helpers import BOT, PATIENT, nanaref, notebook, ranking, tarred, write_files, zipped
from nanaref.course.importing import import_download
from nanaref.course.roster import read_roster


def imported(files, name="download.zip"):
    Path(name).write_bytes(zipped(files))
    return import_download(Path(name), Path("bots"))


def tree():
    files = (path for path in Path("bots").rglob("*") if path.is_file())
    return {
        str(f.relative_to("bots")): f.read_text() for f in files if f.parent.name[0] not in ".b"
    }


def rows():
    return {person["id"]: person for person in read_roster(Path("bots/roster.csv")).people}


def test_canvas_names_are_undone_and_the_latest_upload_is_kept():
    done = imported(
        {
            "lovelaceada_11_900_bot.py": "old",
            "lovelaceada_11_1000_bot-1.py": "open('w-2.txt')",
            "lovelaceada_11_1001_helper-1.py": "helper",
            "lovelaceada_11_1002_w-2.txt": "weights",
            "van_rossum_LATE_12_950_bot.py": BOT,
            "hopper_13_text.html": "sorry",
        }
    )
    assert tree() == {
        "11/bot.py": "open('w-2.txt')",
        "11/helper.py": "helper",
        "11/w-2.txt": "weights",
        "12/bot.py": BOT,
        "13/text.html": "sorry",
    }
    assert (done.platform, done.late) == ("Canvas", ["12"])
    assert (rows()["12"]["student"], rows()["12"]["late"]) == ("van_rossum", "yes")


def test_a_later_archive_replaces_an_earlier_script_but_data_does_not():
    final, data = zipped({"me.py": BOT}), zipped({"w": ""})
    imported({"a_1_5_bot.py": BOT, "a_1_6_f.zip": final, "b_2_7_bot.py": BOT, "b_2_8_d.zip": data})
    assert [p.name for p in sorted(Path("bots").glob("[12]/*"))] == ["f.zip", "bot.py", "d.zip"]


@pytest.mark.parametrize(
    ("files", "platform", "expected"),
    [
        (
            ["A B_7_assignsubmission_file/x/a.py", "C_8_assignsubmission_file_/c.py"],
            "Moodle",
            ["7/x/a.py", "8/c.py"],
        ),
        (["A B_7_assignsubmission_file_my_bot.py"], "Moodle", ["7/my_bot.py"]),
        (
            ["nana-1-submissions/nana-1-ada-l/a.py", "nana-1-submissions/nana-1-al/c.py"],
            "GitHub Classroom",
            ["ada-l/a.py", "al/c.py"],
        ),
        (["class/ada.py", "class/cy/c.py"], "", ["ada/ada.py", "cy/c.py"]),
    ],
)
def test_other_platforms(files, platform, expected):
    assert imported(dict.fromkeys(files, "")).platform == platform
    assert sorted(tree()) == expected


def test_a_newer_download_says_what_changed_and_destroys_nothing():
    first = {"a_1_10_bot.py": "a", "b_2_11_bot.py": "b", "c_3_12_bot.py": "c"}
    imported(first)
    Path("bots/roster.csv").write_text("id;name;mark\n1;Ann;7\n2;Ben;\n")
    Path("bots/1/bot.py").write_text("mended by the organiser")
    done = imported({"a_1_10_bot.py": "a", "b_LATE_2_20_bot-1.py": "b2", "d_4_21_bot.py": "d"})
    assert (done.unchanged, done.changed, done.new) == (["1"], ["2"], ["4"])
    assert list(tree().items()).count(("1/bot.py", "mended by the organiser")) == 1
    assert (tree()["2/bot.py"], tree()["3/bot.py"], tree()[".imported/1-2/bot.py"]) == (
        "b2",
        "c",
        "b",
    )
    assert (rows()["1"]["name"], rows()["1"]["mark"], rows()["2"]["late"]) == ("Ann", "7", "yes")
    assert "2 has a later upload here already, which stays." in imported(first).remarks


def test_a_class_goes_from_its_download_to_a_table_that_shows_no_id():
    raises = BOT.replace("view.legal_plays[0]", "1 / 0")
    uploads = {
        "main.py": BOT,
        "bot.py.txt": BOT,
        "work.ipynb": notebook("%matplotlib inline", raises),
        "final.tar.gz": tarred({"p/src/me.py": f"{BOT}open('data/w')", "p/data/w": ""}),
        "bad.py": BOT + "def",
        "evil.zip": zipped({"../bot.py": BOT}),
        "essay.pdf": "",
    }
    ids = [str(7700101 + n) for n in range(len(uploads))]
    files = {
        f"surname_{i}_5_{name}": text for i, (name, text) in zip(ids, uploads.items(), strict=True)
    }
    write_files(".", {"class.zip": zipped(files)})
    assert "Canvas: 7 entrants" in nanaref("import", "class.zip", "--to", "bots").stdout
    with Path("bots/roster.csv").open("a") as roster:
        roster.write("7700198,absentee\n7700199,cheat,excluded\n")
    write_files("bots", {"7700199.py": BOT, "7700197.py": "import nothing_7700197"})
    run = nanaref("tournament", "bots", "--matches", 2, *PATIENT)
    assert "Identical code: 7700101 and 7700102." in run.stderr
    table = ranking("results/bots")
    assert len(run.stdout.split("\n\n")[0].splitlines()) == 1 + len(table)
    assert [bot["status"] for bot in table.values()] == ["ok"] * 4 + ["did_not_start"] * 5
    assert table["absentee"]["reason"] == "it handed in nothing"

    nanaref("export", "results/bots", "--audit", "results/bots/report/audit.jsonl")
    nanaref("verify", "results/bots/report/audit.jsonl")
    public = [path for path in Path("results/bots/report").rglob("*") if path.is_file()]
    for text in (json.dumps(table), *(f"{path}{path.read_text()}" for path in public)):
        assert not any(private in text for private in (*ids, "7700197", "7700198", "surname"))
    pages = map(Path, nanaref("report", "results/bots", "--private").stdout.splitlines())
    private = {page.parent.name[:7]: page.read_text() for page in pages}
    assert "leads out" in private["7700106"] and "only essay.pdf" in private["7700107"]
    assert not any("7700101" in page for id_, page in private.items() if id_ != "7700101")

    old_name, roster = rows()["7700101"]["name"], Path("bots/roster.csv")
    roster.write_text(roster.read_text().replace(old_name, "Renamed"))
    write_files("bots", {"7700102/bot.py.txt": BOT + "#", "7700102/new": ""})
    run = nanaref("tournament", "bots")
    assert "7700102 has changed (edited bot.py.txt; added new)" in run.stderr
    assert ranking("results/bots")["Renamed"]["matches"] == 4
    assert "names that bots had when they entered" in nanaref("export", "results/bots").stderr
