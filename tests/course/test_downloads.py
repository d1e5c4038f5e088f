"""Whose each file of a download is, and under what name."""

import re
import shlex
import shutil
import zipfile
from pathlib import Path

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from course.classes import bot, imported, people, tree
from helpers import BOT, write_files, zipped
from nanaref import BadInput
from nanaref.course.importing import import_download

OLD, NEW = bot("old"), bot("new")
UUID = "0b9e7c52-3f1a-4c7e-9d55-123456789012"
MONDAY, TUESDAY = "2027-03-01-09-00-00", "2027-03-02-08-00-00"
COMPUTES = f'{BOT}layers = [open(f"layer-{{n}}.npy") for n in (1, 2)]'
JOINS = f'{BOT}layers = [open("%s-%d.npy" % ("layer", n)) for n in (1, 2)]'
OPENS = f'{BOT}open("weights.npy")'
EXTENDS = "from base import Mine\nclass Better(Mine): pass"


@pytest.mark.parametrize(
    ("files", "entry"),
    [
        (
            {"bot.py": COMPUTES, "layer-1.npy": "1", "layer-2.npy": "2"},
            {"bot.py": COMPUTES, "layer-1.npy": "1", "layer-2.npy": "2"},
        ),
        (
            {"bot.py": JOINS, "layer-1.npy": "1", "layer-2.npy": "2"},
            {"bot.py": JOINS, "layer-1.npy": "1", "layer-2.npy": "2"},
        ),
        (
            {"bot-1.py": COMPUTES, "layer-1-1.npy": "1", f"layer-2-{UUID}.npy": "2"},
            {"bot.py": COMPUTES, "layer-1.npy": "1", "layer-2.npy": "2"},
        ),
        (
            {"bot.py": OPENS, "weights-1.npy": "1", "weights-2.npy": "2"},
            {"bot.py": OPENS, "weights.npy": "2"},
        ),
        ({"bot.py": OLD, "bot (1).py": NEW}, {"bot.py": NEW}),
        ({"bot-7.py": OLD, f"bot-{UUID}.py": NEW}, {"bot.py": NEW}),
        ({"bot (2)-1.py": NEW, "helper-3.py": "h"}, {"bot.py": NEW, "helper.py": "h"}),
        ({"bot.py-1.txt": NEW, "all.tar-2.gz": "t"}, {"bot.py.txt": NEW, "all.tar.gz": "t"}),
        ({"requirements-1.txt": "r"}, {"requirements.txt": "r"}),
        ({"bot.py": OLD, "bot-1.py": "print('sorry')"}, {"bot.py": OLD}),
        ({"bot.py": OLD, "..": "x"}, {"bot.py": OLD, "_": "x"}),
    ],
)
def test_canvas_files_get_the_names_that_their_code_knows(files, entry):
    imported({f"ada_11_{900 + at}_{name}": text for at, (name, text) in enumerate(files.items())})
    assert tree() == {f"11/{name}": text for name, text in entry.items()}


def test_a_later_archive_replaces_an_earlier_script_but_data_does_not():
    final, data = zipped({"me.py": BOT}), zipped({"w": ""})
    imported({"a_1_5_bot.py": BOT, "a_1_6_f.zip": final, "b_2_7_bot.py": BOT, "b_2_8_d.zip": data})
    assert sorted(tree()) == ["1/f.zip", "2/bot.py", "2/d.zip"]


LAYOUTS = {
    "Canvas": {
        "van_rossum_LATE_12_950_bot.py": "12/bot.py",
        "hopper_13_text.html": "13/text.html",
        "anon_x7Yq2_951_bot.py": "anon_x7Yq2/bot.py",
    },
    "Canvas, with only groups": {
        "team_1_9001_555001_bot.py": "9001/bot.py",
        "team_1_b_9002_555002_bot.py": "9002/bot.py",
        "class_2026_1_9003_555003_bot.py": "9003/bot.py",
        "class_2026_1_LATE_9004_555004_bot.py": "9004/bot.py",
        "group_2_9005_text.html": "9005/text.html",
    },
    "Canvas, with digits on both sides": {
        "ada_9001_555001_bot.py": "9001/bot.py",
        "ben_9002_555002_20270301_bot.py": "9002/20270301_bot.py",
        "team_3_9003_555003_2_bot.py": "9003/2_bot.py",
    },
    "Moodle": {
        "A B_7_assignsubmission_file/x/a.py": "7/x/a.py",
        "A B_7_assignsubmission_onlinetext/onlinetext.html": "7/onlinetext.html",
        "C_8_assignsubmission_file_/c.py": "8/c.py",
        "D_9_assignsubmission_file_my_bot.py": "9/my_bot.py",
    },
    "Blackboard": {
        f"Bot_cup_ada_l_attempt_{MONDAY}.txt": None,
        f"Bot_cup_ada_l_attempt_{MONDAY}_my_bot.py": None,
        f"Bot_cup_ada_l_attempt_{MONDAY}_helper.py": "ada_l/helper.py",
        f"Bot_cup_ada_l_attempt_{TUESDAY}_final_bot.py": "ada_l/final_bot.py",
        f"Bot_cup_ada_b_attempt_{MONDAY}_bot.py": "ada_b/bot.py",
    },
    "Brightspace": {
        "index.html": None,
        "501-77 - Mary-Ann Li - Mar 1, 2027 1105 AM - bot.py": None,
        "501-77 - Mary-Ann Li - Mar 1, 2027 905 PM - bot.py": "501/bot.py",
        "502-77 - Ben Ko - 28 February 2027 1105 PM/old_bot.py": None,
        "502-77 - Ben Ko - 1 March 2027 905 AM/bot.py": "502/bot.py",
    },
    "Gradescope": {
        "assignment_5_export/submission_metadata.yml": None,
        "assignment_5_export/submission_801/bot.py": "801/bot.py",
        "assignment_5_export/submission_802/src/bot.py": "802/src/bot.py",
    },
    "GitHub Classroom": {
        "nana-1-submissions/nana-1-jo-ann/a.py": "jo-ann/a.py",
        "nana-1-submissions/nana-1-jo-bob/c.py": "jo-bob/c.py",
    },
    "GitHub Classroom, as Classroom 50 writes it": {
        "cs1-nana_submissions_2027_03_01_T_09_00_00/scores.csv": None,
        "cs1-nana_submissions_2027_03_01_T_09_00_00/cs1-nana-jo-ann/bot.py": "jo-ann/bot.py",
        "cs1-nana_submissions_2027_03_01_T_09_00_00/cs1-nana-jo-bob/bot.py": "jo-bob/bot.py",
    },
    "": {
        "class/ada_bot.py": "ada_bot/ada_bot.py",
        "class/cy/c.py": "cy/c.py",
        "class/con.zip": "con_/con.zip",
        "class/di.pdf": "di/di.pdf",
        "class/notes.txt": None,
        "class/.DS_Store": None,
    },
}


def content_of(name):
    if name.endswith(f"{MONDAY}.txt"):
        return "Name: Ada Lovelace (ada_l)\nAssignment: Bot cup\n"
    return bot(name) if name.endswith("bot.py") else name


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_platforms_layout(layout):
    places = LAYOUTS[layout]
    done = imported({name: content_of(name) for name in places})
    assert done.platform == layout.split(",")[0]
    assert tree() == {place: content_of(name) for name, place in places.items() if place}
    assert {name for name, _ in done.left_out} == {name for name in places if not places[name]}


def test_an_attempt_keeps_the_base_class_that_an_earlier_one_brought():
    attempts = {f"{MONDAY}_base.py": BOT, f"{TUESDAY}_bot.py": f"{EXTENDS}\n{BOT}"}
    imported({f"Cup_ada_attempt_{name}": text for name, text in attempts.items()})
    assert sorted(tree()) == ["ada/base.py", "ada/bot.py"]


def test_clones_keep_whole_ids_unless_the_assignment_is_known():
    clones = ("nana-jo-ann", "nana-jo-bob")
    write_files("clones", {f"{c}/{file}": BOT for c in clones for file in ("bot.py", ".git/HEAD")})
    done = import_download(Path("clones"), Path("whole"))
    assert done.new == list(clones) and "--pattern" in done.remarks[0]
    assert done.left_out == [(f"{clone}/.git", "a tool left it there") for clone in clones]
    done = import_download(Path("clones"), Path("bots"), pattern="nana-{id}")
    assert done.new == ["jo-ann", "jo-bob"]
    assert import_download(Path("clones"), Path("bots")).unchanged == ["jo-ann", "jo-bob"]


def test_a_zip_from_windows_has_its_accents():
    name = "José_7_assignsubmission_file/données.txt"
    stand_in = name.replace("é", "~")
    Path("d.zip").write_bytes(
        zipped({stand_in: ""}).replace(stand_in.encode(), name.encode("cp437"))
    )
    assert not zipfile.ZipFile("d.zip").infolist()[0].flag_bits & 0x800
    import_download(Path("d.zip"), Path("bots"))
    assert (list(tree()), people()["7"]["student"]) == (["7/données.txt"], "José")


@pytest.mark.parametrize(
    ("names", "cause", "entries"),
    [
        (["ada_2026_12_bot.py", "ben_2026_12_bot.py"], "ambiguous", ["ada/bot.py", "ben/bot.py"]),
        (["2026_12_ada.py", "2026_12_ben.py"], "ambiguous", ["ada/ada.py", "ben/ben.py"]),
        (
            ["Cup-ada-1-bot.py", "Cup-ada-2-helper.py", "Cup-ben-1-bot.py"],
            "layout is unknown",
            ["ada/bot.py", "ada/helper.py", "ben/bot.py"],
        ),
        (
            ["ada essay.pdf", "ada bot.py", "ben bot.py"],
            "layout is unknown",
            ["ada/bot.py", "ada/essay.pdf", "ben/bot.py"],
        ),
    ],
)
def test_an_unclear_layout_is_refused_with_a_pattern_that_reads_it(names, cause, entries):
    files = {name: content_of(name) for name in names}
    with pytest.raises(BadInput, match=cause) as refusal:
        imported(files)
    assert names[0] in str(refusal.value) and not Path("bots").exists()
    [pattern] = shlex.split(re.search(r"--pattern ('.*?')", str(refusal.value))[1])
    imported(files, pattern=pattern)
    assert [name.split("/")[0] for name in sorted(tree())] == [e.split("/")[0] for e in entries]
    assert "{file}" not in pattern or sorted(tree()) == entries


@pytest.mark.parametrize(
    ("pattern", "files"),
    [
        (
            "Cup_{id}_try_{order}_{file}",
            {"Cup_a_b_try_9_bot.py": OLD, "Cup_a_b_try_10_bot.py": NEW},
        ),
        ("*/{id}/v{order}", {"x/a_b/v1/bot.py": OLD, "y/a_b/v2/bot.py": NEW}),
        ("{student} ({id})", {"all/Ada L. (a_b)/bot.py": NEW}),
    ],
)
def test_a_pattern_describes_any_other_layout(pattern, files):
    imported(files, pattern=pattern)
    assert tree() == {"a_b/bot.py": NEW}


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("{file}", "needs {id}"),
        ("{id}_{date}", "has {date}"),
        ("{id}_{id}", "twice"),
        ("Quiz_{id}", "Nothing in the download fits"),
        ("{id}_{order}_{file}", "does not tell which is the latest"),
        ("a_*_{id}", "would share a folder"),
    ],
)
def test_a_pattern_that_cannot_work_is_refused(pattern, cause):
    with pytest.raises(BadInput, match=re.escape(cause)):
        imported({"a_01-03-2027_bot.py": OLD, "a_03-01-2027_Bot.py": NEW}, pattern=pattern)


def test_a_link_out_of_an_upload_is_not_followed():
    write_files(".", {"secret": "x", "class/ada/bot.py": BOT, "class/ben/bot.py": BOT})
    try:
        Path("class/ada/out").symlink_to("../../secret")
    except OSError:
        pytest.skip("needs the right to make links")
    Path("class/ada/in").symlink_to("bot.py")
    Path("class/cy").symlink_to("ben")
    done = import_download(Path("class"), Path("bots"))
    assert [name for name, _ in done.left_out] == ["ada/out", "cy"]
    assert sorted(tree()) == ["ada/bot.py", "ada/in", "ben/bot.py"]


_NAMINGS = [
    "s{who}_{who}00_{when}{at:03}_{file}",
    "S {who}_{who}_assignsubmission_file/{file}",
    "S {who}_{who}_assignsubmission_{plugin}_{file}",
    "Cup_s{who}_attempt_2027-03-0{when}-09-00-00_{file}",
    "{who}-77 - S {who} - Mar {when}, 2027 905 PM/{file}",
    "cup-submissions/cup-s{who}/{file}",
    "s{who}/{file}",
]
_FILES = ["bot.py", "bot-1.py", "bot (1).py", "Bot.py", "w-1.npy", "w-2.npy", "w", "README.md"]
_FILES += [".DS_Store", ".env", "roster.csv", "a.zip"]
_IN_FOLDERS = ["w/x", ".git/HEAD", "env/pyvenv.cfg", "__pycache__/x"]
_AN_UPLOAD = st.tuples(
    st.integers(1, 3), st.integers(1, 3), st.sampled_from(_FILES + _IN_FOLDERS), st.booleans()
)


@given(
    st.sampled_from(_NAMINGS), st.lists(st.lists(_AN_UPLOAD, min_size=3), min_size=1, max_size=2)
)
def test_every_file_is_in_one_entry_or_is_listed_as_left_out(naming, downloads):
    shutil.rmtree("bots", ignore_errors=True)
    for number, uploads in enumerate(downloads):
        files = {"notes.txt": "notes"}
        for at, (who, when, file, is_a_bot) in enumerate(uploads):
            plugin = "file" if when > 1 else "onlinetext"
            name = naming.format(who=who, when=when, at=at, file=file, plugin=plugin)
            files[name] = (BOT if is_a_bot else "") + f"# file {at} of download {number}"
        try:
            done = imported(files)
        except BadInput:
            assume(False)
        kept = list(tree().values())
        for name, text in files.items():
            is_listed = any(Path(name).is_relative_to(left) for left, _ in done.left_out)
            assert kept.count(text) == (0 if is_listed else 1), name
        assert all(reason for _, reason in done.left_out)
