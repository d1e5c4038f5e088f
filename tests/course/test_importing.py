"""Importing into a folder and a roster, again and again, and from there to a table."""

import json
from pathlib import Path

import pytest

from course.classes import CANVAS_GRADEBOOK, MOODLE_WORKSHEET, bot, imported, people, saved, tree
from helpers import (
    BOT,
    PATIENT,
    nanaref,
    notebook,
    ranking,
    stdout_of,
    tarred,
    write_files,
    zipped,
)
from nanaref import BadInput
from nanaref.entries.discovery import entries_in, home_of
from nanaref.entries.roster import find_roster, read_roster, with_public_names
from nanaref.entries.supplied import PYTHON_STARTER
from nanaref.entries.unpacking import find_bot


def edit_roster(old, new):
    roster = Path("bots/roster.csv")
    assert old.encode() in roster.read_bytes()
    roster.write_bytes(roster.read_bytes().replace(old.encode(), new.encode()))


def test_a_newer_download_says_what_changed_and_destroys_nothing():
    first = {"a_1_10_bot.py": "a", "b_2_11_bot.py": "b", "c_3_12_bot.py": "c"}
    imported(first)
    saved("bots/roster.csv", "id;name;mark\n1;Ann;7\n2;Ben;\n")
    saved("bots/1/bot.py", "mended")
    done = imported({"a_1_10_bot.py": "a", "b_LATE_2_20_bot-1.py": "b2", "d_4_21_bot.py": "d"})
    assert (done.unchanged, done.changed, done.new, done.late) == (["1"], ["2"], ["4"], ["2"])
    assert tree() == {"1/bot.py": "mended", "2/bot.py": "b2", "3/bot.py": "c", "4/bot.py": "d"}
    assert Path("bots/.imported/1-2/bot.py").read_text() == "b"
    assert (people()["1"]["name"], people()["1"]["mark"]) == ("Ann", "7")
    done = imported(first)
    assert "2 has a later upload here already, which stays." in done.remarks
    assert done.left_out == [("b_2_11_bot.py", "a later upload is here already")]


@pytest.mark.parametrize("is_from_the_release", [False, True])
@pytest.mark.parametrize("waiver", ["no", ""])
def test_a_waived_late_flag_stays_waived(waiver, is_from_the_release):
    download = {"a_LATE_1_10_bot.py": BOT}
    assert imported(download).late == ["1"]
    if is_from_the_release:
        state = Path("bots/.imported/uploads.json")
        state.write_text(json.dumps({"1": json.loads(state.read_text())["1"][:2]}))
    edit_roster(",yes", f",{waiver}")
    done = imported(download)
    assert (done.unchanged, done.late, people()["1"]["late"]) == (["1"], [], waiver)


@pytest.mark.parametrize("file", ["essay.pdf", "bot-1.py", "project.zip"])
def test_a_late_upload_with_no_bot_does_not_replace_a_good_one(file):
    imported({"a_1_10_bot.py": BOT})
    saved("late.zip", zipped({f"a_LATE_1_20_{file}": "sorry"}))
    said = stdout_of("import", "late.zip", "--to", "bots")
    assert "The latest upload of 1 holds no bot" in said and f"a_LATE_1_20_{file}" in said
    assert (tree(), people()["1"]["late"]) == ({"1/bot.py": BOT}, "no")


def test_a_long_list_of_what_was_left_out_is_whole_in_a_file():
    saved("d.zip", zipped({"a_1_10_bot.py": BOT} | {f"{n}.txt": "" for n in range(20)}))
    assert "8 more, which are listed in" in stdout_of("import", "d.zip", "--to", "bots")
    assert Path("bots/.imported/left-out.csv").read_bytes().count(b"paperwork") == 20


def test_another_moodle_assignment_is_refused_and_a_namesake_is_not():
    def moodle(*folders):
        return {f"{folder}_assignsubmission_file/bot.py": bot(folder) for folder in folders}

    imported(moodle("Ada L_101", "Wei Li_102"))
    before = tree()
    with pytest.raises(BadInput, match=r"Ada L \(101, now 201\).* new ids for each assignment"):
        imported(moodle("Ada L_201", "Wei Li_202"))
    assert tree() == before
    assert imported(moodle("Ada L_101", "Wei Li_102", "Wei Li_103")).new == ["103"]


@pytest.mark.parametrize(
    "roster", ["id,name,role\n", "id,email\n11,a@x\n99,z@x\n", "id,name\n11,\n", "id\n011\n"]
)
def test_whatever_is_entered_gets_a_made_up_name(roster):
    imported({"a_11_5_bot.py": BOT, "b_12_6_bot.py": BOT}, roster_file=saved("list.csv", roster))
    everyone = people("list.csv")
    assert {"11", "12"} <= {id_.lstrip("0") for id_ in everyone}
    assert len(everyone) == 2 + ("99" in roster)
    assert all(person["name"].replace("-", "").isalpha() for person in everyone.values())


def test_a_baseline_keeps_its_public_name_when_ids_become_private():
    imported({"a_11_5_bot.py": BOT}, roster_file=saved("list.csv", "id,role\nmine,baseline\n"))
    assert people("list.csv")["mine"]["name"] == "mine"


def test_made_up_names_follow_no_order_of_ids():
    ids = "".join(f"{1000 + number}\n" for number in range(450))
    imported({"a_1000_5_bot.py": BOT}, class_list=saved("class.csv", f"ID\n{ids}"))
    names = [person["name"] for person in people().values()]
    assert len(set(names)) == 450 and names != sorted(names)
    assert any(name.endswith("-2") for name in names[:100])


@pytest.mark.parametrize(
    ("class_list", "download", "ids"),
    [
        (CANVAS_GRADEBOOK, ["k_11_5_bot.py", "w_12_6_bot.py"], ["11", "12", "13"]),
        (CANVAS_GRADEBOOK, ["001001.py", "1002.py"], ["001001", "001002", "001003"]),
        (
            MOODLE_WORKSHEET,
            ["Zoé Kite_11_assignsubmission_file/a.py", "Blue Wren_12_assignsubmission_file/a.py"],
            ["11", "12", "13"],
        ),
    ],
)
def test_everyone_on_a_class_list_gets_a_row(class_list, download, ids):
    file = saved("class.csv", class_list)
    for _ in range(2):
        done = imported(dict.fromkeys(download, BOT), class_list=file)
        assert (list(people()), done.absent, done.remarks) == (ids, ids[2:], [])
    assert "Heron" in people()[ids[2]]["student"] and "Heron" not in people()[ids[2]]["name"]
    assert file.read_bytes() == class_list.encode()


def test_a_class_list_is_never_the_roster_nor_of_another_assignment():
    file = saved("class.csv", MOODLE_WORKSHEET)
    download = {"Blue Wren_52_assignsubmission_file/bot.py": BOT}
    with pytest.raises(BadInput, match="cannot be the roster too"):
        imported(download, class_list=file, roster_file=file)
    with pytest.raises(BadInput, match=r"Blue Wren \(12, now 52\)"):
        imported(download, class_list=file)


def test_moodle_teams_are_refused_by_number_and_imported_by_name():
    file = saved("class.csv", MOODLE_WORKSHEET)
    download = {"Team 3_12_assignsubmission_file/bot.py": BOT}
    with pytest.raises(BadInput, match="If that is a team") as refusal:
        imported(download, class_list=file)
    pattern = str(refusal.value).split('"')[1]
    assert imported(download, class_list=file, pattern=pattern).new == ["Team 3"]


def test_a_teams_entry_needs_no_row_of_its_own():
    write_files("bots", {"roster.csv": "id,entry\nada,owls\nben,owls\n"})
    imported({"owls.py": BOT, "cy.py": BOT})
    assert [(id_, bool(row["name"])) for id_, row in people().items()] == [
        ("ada", True),
        ("ben", False),
        ("cy", True),
    ]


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
    said = nanaref("report", "results/bots", "--private").stdout
    assert said == "Wrote results/bots/private, with a page for 9 people.\n"
    pages = Path("results/bots/private").glob("*/index.html")
    private = {page.parent.name[:7]: page.read_text() for page in pages}
    assert "leads out" in private["7700106"] and "only essay.pdf" in private["7700107"]
    assert not any("7700101" in page for id_, page in private.items() if id_ != "7700101")

    old_name, roster = people()["7700101"]["name"], Path("bots/roster.csv")
    roster.write_text(roster.read_text().replace(old_name, "Renamed"))
    write_files("bots", {"7700102/bot.py.txt": BOT + "#", "7700102/new": ""})
    run = nanaref("tournament", "bots")
    assert "7700102 has changed (edited bot.py.txt; added new)" in run.stderr
    assert ranking("results/bots")["Renamed"]["matches"] == 4
    assert "names that bots had when they entered" in nanaref("export", "results/bots").stderr


STARTER = PYTHON_STARTER.read_text()
OTHER = "from nanaref_sdk import Bot\nclass Unlike(Bot): pass\n"


@pytest.mark.parametrize(
    ("files", "plays"),
    [
        ({"bot.py": BOT, "bot_final.py": OTHER}, "bot_final.py"),
        ({"bot.py": BOT, "bot - Copy.py": BOT}, "bot - Copy.py"),
        ({"bot.py": BOT, "Bot.py": BOT}, "Bot.py"),
        ({"bot.py": BOT, "bot.ipynb": notebook(BOT)}, "bot.ipynb"),
        ({"bot.py": BOT, "final.py": BOT}, "final.py"),
        ({"bot.py": BOT, "bot-1.py": BOT, "bot_v2.py": BOT}, "bot_v2.py"),
        ({"mybot.py": BOT, "mybot_fixed.py": BOT}, "mybot_fixed.py"),
        ({"mine.py": BOT, "bot.py": STARTER}, "mine.py"),
        ({"bot.py": STARTER, "minimax.py": OTHER}, "minimax.py"),
        ({"bot.py": BOT, "minimax.py": OTHER}, "bot.py"),
        ({"bot.py": BOT, "random_bot.py": BOT}, "bot.py"),
        ({"mine.py": BOT, "opponent.py": BOT}, "mine.py"),
        ({"mine.py": f"import os, base\n{BOT}", "base.py": OTHER}, "mine.py"),
        ({"base.py": OTHER, "mine.py": f"from base import Unlike\n{BOT}"}, "mine.py"),
        ({"bot.py": BOT, "bot_v2.py": f"import bot\n{BOT}"}, "bot.py"),
    ],
)
def test_of_several_bots_on_canvas_the_one_that_is_meant_plays(files, plays):
    done = imported({f"a_1001_{11 + n}_{name}": files[name] for n, name in enumerate(files)})
    found = find_bot(Path("bots/1001"), Path("staging"))
    assert found.origins.get(found.main, found.main).name == plays
    [remark] = done.remarks
    assert remark.startswith(f"1001 handed in several bots. {plays} plays, and ")
    assert ("base.py" in files) == ("1001/base.py" in tree())


def test_a_later_starter_does_not_replace_the_authors_own_bot():
    imported({"a_1_10_bot.py": BOT, "a_1_11_bot-1.py": STARTER})
    imported({"a_1_12_bot.py": STARTER})
    assert tree() == {"1/bot.py": BOT}


@pytest.mark.parametrize("first", ["sample/", "sample/greedy", "sample/greedy:a=1", "mine.py"])
def test_the_roster_is_found_whatever_is_named_first(first):
    write_files(".", {"mine.py": BOT, "bots/s1.py": BOT, "bots/roster.csv": "id,name\ns1,Kite"})
    assert find_roster([Path(first), Path("bots")]) == Path("bots/roster.csv")
    assert home_of([Path("sample"), Path("bots")]).name == "sample"  # it names the results


def test_imported_ids_stay_private_whatever_becomes_of_the_roster():
    imported({"a_11_5_bot.py": BOT})
    name = people()["11"]["name"]
    own = "id,email,role\n011,a@x,\n99,z@x,\nmine,,baseline\n"
    assert [row["name"] for row in people(saved("bots/roster.csv", own)).values()] == [
        name,
        "",
        "mine",
    ]
    entries = entries_in(Path("bots"), Path("results"))
    for roster in (None, read_roster(saved("elsewhere.csv", own))):
        assert with_public_names(roster, entries).rows[0]["name"] == name
    Path("bots/.imported/names.json").unlink()
    assert "name" in with_public_names(None, entries).columns


@pytest.mark.parametrize("is_imported_first", [False, True])
@pytest.mark.parametrize(
    "class_list",
    [
        "Name,SID\nAnn,s1\nBo,s2\nCy,s3",
        "Name,Email\nAnn,A@x.org\nBo,b@x.org\nCy,c@x.org",
        "Name,ID,Submission ID\nAnn,7,11\nBo,8,11\nCy,9,",
    ],
)
def test_gradescopes_submissions_are_tied_to_a_class_list(class_list, is_imported_first):
    metadata = (
        "submission_11:\n  :submitters:\n  - :name: Ann\n    :sid: 's1'\n    :email: a@x.org\n"
        "  - :name: Bo\n    :sid: s2\n    :email: b@x.org\n  :score: 0\n"
    )
    download = {"submission_11/bot.py": BOT, "submission_metadata.yml": metadata}
    if is_imported_first:
        imported(download)
    for _ in range(2):
        done = imported(download, class_list=saved("class.csv", class_list))
        assert [row["entry"] for row in people().values()][-3:] == ["11", "11", ""]
        assert (len(done.absent), done.remarks) == (1, [])


def test_a_class_list_with_other_ids_than_brightspaces_has_both_sides_listed():
    file = saved("class.csv", "Name,Username\nAnn,s1\nBo,s2")
    download = {"11-5 - Ann - Mar 1, 2027 105 PM - bot.py": BOT}
    done = imported(download, class_list=file)
    assert done.absent == ["s1", "s2"] and "Not on the class list: 11" in done.remarks[0]
    download["12-5 - Bo - Mar 1, 2027 105 PM - bot.py"] = BOT
    assert imported(download, class_list=file).new == ["12"]
