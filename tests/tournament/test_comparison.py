"""What changes in a contest's folder either applies at once, or makes the results provisional."""

import contextlib
import csv
import json
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

import nanaref as api
from helpers import FIXTURES, field, nanaref, refused, stdout_of, write_bot, write_files
from in_process_runner import run_until_killed
from nanaref.results.model import SourceFiles
from nanaref.results.opening import write_store

pytestmark = pytest.mark.usefixtures("no_processes")

OUT = Path("results/bots")
RUN = ("tournament", "bots", "--matches", 4, "--seats", 3, "--seed", 1)
ROSTER = """\
id,name,role,student
s1001,Kite,,Ada Byron
s1002,Wren,,Bo Chen
s1003,Lark,,Cy Diaz
s1004,Tern,,Di Evans
sample/dice,Bronze,baseline,
"""
MARKS = "[marks]\nplays = 40\nBronze = 40\n"
INTO = ("grade", OUT, "--into", "book.csv", "--column", "Mark", "--output", "marked.csv")


@pytest.fixture
def contest():
    field("bots", "s1001=greedy", "s1002=lowest", "s1003=collector")
    write_files("bots", {"roster.csv": ROSTER, "contest.toml": MARKS})
    Path("book.csv").write_text("ID,Mark\ns1001,\ns1002,\ns1003,\ns1004,\n")
    nanaref(*RUN)


def edit(name, old, new):
    file = Path("bots", name)
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def as_json(command, out=OUT):
    return json.loads(stdout_of(command, out, "--format", "json"))


def marks(out=OUT):
    return {person["id"]: person["mark"] for person in as_json("grade", out)["entrants"]}


def site(out=OUT):
    return "".join(page.read_text() for page in (out / "report").rglob("*.*"))


NEED_PLAY = {
    "A new version has yet to play: Kite.": lambda: field("bots", "s1001=counter"),
    "An entry has come in since the last run: Tern.": lambda: field("bots", "s1004=counter"),
    "The roster or the folder has 1 new entrant.": lambda: field("bots", "s1005=counter"),
    "An entry has been withdrawn since the last run: Wren.": Path("bots/s1002.py").unlink,
    "A role has changed since the last run: Kite.": lambda: edit(
        "roster.csv", "Kite,", "Kite,excluded"
    ),
    "The contest now asks for more matches.": lambda: edit("contest.toml", "[", "matches = 6\n["),
    "After a ruling, 1 match must be played again.": lambda: nanaref(
        "appeal", OUT, "--void", 1, "--reason", "The disk failed"
    ),
}


@pytest.mark.parametrize("reason", NEED_PLAY)
def test_what_needs_play_is_provisional_everywhere_until_the_command_settles_it(contest, reason):
    NEED_PLAY[reason]()
    assert as_json("ranking")["provisional"] == as_json("grade")["provisional"] == [reason]
    assert api.open_results(OUT).provisional == [reason]
    for command in (["grade"], ["ranking"], ["ranking", "--head-to-head"]):
        assert reason in " ".join(stdout_of(*command, OUT).split())
        assert stdout_of(*command, OUT, "--format", "csv").endswith(",true\n")
    nanaref("report", OUT)
    index = (OUT / "report/index.html").read_text()
    assert reason in index and "<dt>Digest" not in index and "s100" not in site()

    feedback = ("report", OUT, "--private", "--out", "feedback")
    for handing_out in (INTO, feedback):
        message = refused(*handing_out)
        assert reason in message and "--provisional" in message
    assert not Path("marked.csv").exists() and not Path("feedback").exists()
    nanaref(*INTO, "--provisional")
    nanaref(*feedback, "--provisional")
    assert reason in Path("feedback/s1003/index.html").read_text()

    nanaref(*re.search("To settle it: nanaref (.*)", message)[1].split())
    assert as_json("ranking")["provisional"] == [] and "<dt>Digest" in site()
    nanaref(*INTO)


def test_a_late_student_is_not_told_that_nothing_was_handed_in(contest):
    field("bots", "s1004=counter")
    [late] = [each for each in api.grade(OUT).entrants if each.id == "s1004"]
    assert late.mark is None and "yet to play" in late.why and not late.is_absent
    assert re.search(r"Tern +- +yet to play", stdout_of("grade", OUT))


def test_a_killed_run_is_provisional(contest):
    run_until_killed("tournament", "bots", "--matches", 20)
    assert "unfinished" in refused(*INTO)


def test_a_file_that_is_saved_again_unchanged_leaves_the_results_final(contest):
    Path("bots/s1001.py").unlink()
    field("bots", "s1001=greedy")
    assert as_json("ranking")["provisional"] == []


def test_names_the_title_and_marks_apply_at_once_and_outlast_the_folder(contest):
    edit("roster.csv", "Kite", "Heron")
    edit("contest.toml", "[marks]\nplays = 40", 'title = "Cup"\n[marks]\nplays = 45')
    before = (OUT / "results.sqlite").read_bytes()
    shown = nanaref("ranking", OUT)
    assert "Heron" in shown.stdout and (OUT / "results.sqlite").read_bytes() == before
    for change in ("Kite to Heron", "title is now Cup", "plays changed from 40 to 45"):
        assert change in shown.stderr
    assert "plays changed from 40 to 45" in nanaref(*INTO).stderr
    shutil.rmtree("bots")
    assert nanaref("report", OUT).stderr == ""
    assert "Heron" in site() and "<h1>Cup" in site() and marks()["s1001"] == 45


@pytest.mark.parametrize("first_id", [1001, 1003, 2001])
def test_next_years_class_is_ignored_even_if_it_has_the_same_ids(contest, first_id):
    before, stored = as_json("grade"), (OUT / "results.sqlite").read_bytes()
    shutil.rmtree("bots")
    ids = [f"s{first_id + n}" for n in range(4)]
    field("bots", *(f"{id_}=counter" for id_ in ids))
    rows = "".join(f"{id_},Owl {id_},,Someone {id_}\n" for id_ in ids)
    files = {"roster.csv": f"id,name,role,student\n{rows}", "contest.toml": "[marks]\nplays = 1"}
    write_files("bots", files)
    assert "bots now holds another contest" in nanaref("report", OUT).stderr
    assert as_json("grade") == before and (OUT / "results.sqlite").read_bytes() == stored


def test_a_roster_that_loses_rows_and_columns_takes_nothing_from_the_store(contest):
    write_files("bots", {"roster.csv": "id,role\ns1001,\ns1002,\ns1004,\nsample/dice,baseline\n"})
    nanaref("report", OUT)
    assert "Cy Diaz" in stdout_of("grade", OUT)
    write_files("bots", {"roster.csv": re.sub(r",\w+,(\w*),.*", r",\1", ROSTER)})
    nanaref(*RUN)
    shutil.rmtree("bots")
    students = {each.student for each in api.grade(OUT).entrants}
    assert students == {"Ada Byron", "Bo Chen", "Cy Diaz", "Di Evans"} and "s100" not in site()


@pytest.mark.parametrize(("first_id", "are_entries_kept"), [(1001, False), (2001, True)])
def test_next_years_roster_is_ignored_before_its_entries_come(contest, first_id, are_entries_kept):
    Path("bots/roster.csv").write_text(
        re.sub(r"(?m)(s100.*)$", r"\1,A", ROSTER).replace("student", "student,section")
    )
    before = as_json("grade")
    for entry in () if are_entries_kept else Path("bots").glob("*.py"):
        entry.unlink()
    rows = "".join(f"s{first_id + n},Owl {n},Someone {n},A\n" for n in range(4))
    write_files("bots", {"roster.csv": f"id,name,student,section\n{rows}"})
    edit("contest.toml", "40", "10")
    assert "another contest" in nanaref("report", OUT).stderr and as_json("grade") == before


def test_a_class_that_all_resubmit_under_new_names_is_the_same_contest(contest):
    field("bots", "s1001=counter", "s1002=counter", "s1003=counter")
    Path("bots/roster.csv").write_text(re.sub(r"(s\d+,)", r"\1New ", ROSTER))
    assert "only a run will store" in nanaref("report", OUT).stderr
    assert "A new version has yet to play: New Kite, New Lark and New Wren." in site()


def test_the_command_names_a_contest_file_that_a_run_would_not_find(contest):
    Path("rules.toml").write_text("matches = 4")
    nanaref("tournament", "bots", "--contest", "rules.toml")
    Path("rules.toml").write_text("matches = 6")
    nanaref(*re.search("To settle it: nanaref (.*)", refused(*INTO))[1].split())
    assert as_json("ranking")["provisional"] == []


def test_an_edit_that_no_run_could_settle_leaves_the_results_final(contest):
    edit("contest.toml", "[", 'final-matches = 50\nmove-time = "5s"\n[')
    assert "has a new move-time" in nanaref(*INTO).stderr


def test_a_roster_that_cannot_be_read_is_reported(contest):
    edit("roster.csv", "Kite,", "Kite,winner")
    message = refused(*INTO)
    assert "roster.csv, line 2" in message and "The roster cannot be read" in message


def test_a_roster_that_is_added_later_takes_the_ids_off_the_site():
    field("bots", "s1001=greedy", "s1002=lowest", "s1003=collector")
    nanaref(*RUN)
    write_files("bots", {"roster.csv": "id,name\ns1001,Kite\ns1002,Wren\ns1003,\n"})
    nanaref("report", OUT)
    assert "Kite" in site() and "s100" not in site() and "provisional." not in site()


def test_names_that_replace_ids_are_stored_even_if_the_results_are_provisional():
    field("bots", "s1001=greedy", "s1002=lowest", "s1003=collector")
    nanaref(*RUN)
    write_files(field("bots", "s1001=dice", "s1002=dice"), {"roster.csv": ROSTER})
    nanaref("report", OUT)
    shutil.rmtree("bots")
    nanaref("report", OUT)
    assert "Kite" in site() and "s100" not in site()


def test_one_entrys_own_tournament_is_not_headed_by_its_id(contest):
    nanaref("tournament", "bots/s1001.py", "--out", "results/s1001", "--matches", 2)
    own = Path("results/s1001")
    assert "s100" not in site(own) and as_json("ranking", own)["provisional"] == []


def test_a_renamed_baseline_stops_the_private_pages_and_does_not_empty_them(contest):
    edit("roster.csv", "Bronze", "Pass")
    assert "[marks] has Bronze" in refused("report", OUT, "--private")
    edit("contest.toml", "Bronze", "Pass")
    nanaref("report", OUT, "--private")
    assert 'class="mark">40<' in (OUT / "private/s1001/index.html").read_text()


def test_a_copy_of_the_project_is_compared_with_its_own_folder(contest):
    for folder in ("bots", "results"):
        shutil.copytree(folder, Path("copy", folder))
    field("copy/bots", "s1001=counter")
    assert as_json("ranking", "copy" / OUT)["provisional"] and not as_json("ranking")["provisional"]


def test_results_of_the_last_release_are_compared_too(contest):
    with write_store(OUT) as store, store.transaction():
        store.save_source_files(SourceFiles())
    assert as_json("ranking")["provisional"] == []
    field("bots", "s1001=counter")
    assert as_json("ranking")["provisional"] == ["A new version has yet to play: Kite."]
    assert as_json("ranking", FIXTURES / "format-3")["provisional"] == []


def test_an_exclusion_shows_its_public_reason(contest):
    edit("roster.csv", "student", "student,public_reason")
    edit("roster.csv", "Kite,,Ada Byron", "Kite,excluded,Ada Byron,It read the <deals>")
    edit("roster.csv", "Bo Chen", "Bo Chen,Under suspicion")
    assert "Kite is excluded: It read the <deals>" in stdout_of(*RUN)
    assert "Kite is excluded: It read the &lt;deals&gt;" in site() and "suspicion" not in site()


def test_an_adjusted_mark_replaces_the_computed_one_in_the_gradebook_and_on_the_page(contest):
    nanaref(*INTO)
    edit("roster.csv", "student", "student,Adjusted Mark")
    edit("roster.csv", "Ada Byron", 'Ada Byron,"62,5"')
    said = nanaref("grade", OUT, "--into", "marked.csv", *INTO[4:]).stderr
    assert "s1001 changed from none to 62.5" in said and "s1001 (40 to 62.5)" in said
    nanaref("report", OUT, "--private")
    assert "set the mark to 62.5, in place of 40" in (OUT / "private/s1001/index.html").read_text()
    assert re.search(r"s1001 +Ada Byron +Kite +\d +ok.* adjusted 62.5", stdout_of("grade", OUT))
    sheet = stdout_of("grade", OUT, "--format", "csv")
    assert re.match(r"id,student,name,place,.*\ns1001,Ada Byron,Kite,\d,", sheet)
    edit("roster.csv", '"62,5"', "B+")
    assert "line 2: adjusted_mark is empty, or a number" in refused(*INTO)


def test_an_entry_cell_that_names_no_entry_is_reported(contest):
    edit("roster.csv", "student", "student,entry")
    edit("roster.csv", "Di Evans", "Di Evans,s1010")
    for command in (RUN, INTO):
        assert "gives s1004 the entry s1010, but nothing" in nanaref(*command).stderr


@pytest.mark.parametrize(("others", "named"), [([], "mine.py"), (["helper.py"], ".")])
def test_a_private_page_names_the_bot_as_its_author_has_it(contest, others, named):
    write_bot("bots/s1004/mine.py", "raise ValueError")
    write_files("bots/s1004", dict.fromkeys(others, "X = 1"))
    nanaref(*RUN)
    nanaref("report", OUT, "--private")
    assert f".json --bot {named} --seat" in (OUT / "private/s1004/index.html").read_text()


IDS = st.sampled_from(["s1001", "s1002", "s1003", "s1004"])


class Organiser(RuleBasedStateMachine):
    """Edits, runs, appeals and reports, in any order."""

    appeals = 0

    @initialize()
    def begin(self):
        self.stack = contextlib.ExitStack()
        folder = self.stack.enter_context(tempfile.TemporaryDirectory())
        self.stack.enter_context(contextlib.chdir(folder))
        self.rows = {row["id"]: row for row in csv.DictReader(ROSTER.splitlines())}
        self.save_roster()
        for id_ in ("s1001", "s1002", "s1003"):
            self.hand_in(id_, 0)
        self.set_marks(40)
        self.run()

    def save_roster(self):
        Path("bots").mkdir(exist_ok=True)
        with Path("bots/roster.csv").open("w") as file:
            writer = csv.DictWriter(file, ["id", "name", "role", "student", "adjusted_mark"])
            writer.writeheader()
            writer.writerows(self.rows.values())

    @rule(id_=IDS, version=st.integers(-1, 0))
    def hand_in(self, id_, version):
        write_bot(f"bots/{id_}.py", f"return view.legal_plays[{version}]  # {id_[-1]}")

    @rule(id_=st.sampled_from(["s1003", "s1004"]))
    def withdraw(self, id_):
        Path(f"bots/{id_}.py").unlink(missing_ok=True)

    @rule(id_=IDS, name=st.sampled_from(["Owl", "Dove"]))
    def rename(self, id_, name):
        self.rows[id_]["name"] = f"{name} {id_[-1]}"
        self.save_roster()

    @rule(id_=IDS.filter("s1001".__ne__), role=st.sampled_from(["", "excluded", "baseline"]))
    def give_role(self, id_, role):
        self.rows[id_]["role"] = role
        self.save_roster()

    @rule(id_=IDS, mark=st.sampled_from(["", "12.5"]))
    def adjust(self, id_, mark):
        self.rows[id_]["adjusted_mark"] = mark
        self.save_roster()

    @rule(plays=st.integers(30, 32))
    def set_marks(self, plays):
        Path("bots/contest.toml").write_text(f"[marks]\nplays = {plays}\nBronze = 60\n")

    @rule()
    def run(self):
        nanaref(*RUN)

    # With all its matches void, the baseline would have no rating, and `grade` would refuse.
    @precondition(lambda self: self.appeals < 3)
    @rule()
    def appeal(self):
        self.appeals += 1
        results = api.open_results(OUT)
        match = max({match.id for match in results.matches()} - set(results.voided), default=0)
        if match:
            nanaref("appeal", OUT, "--void", match, "--reason", "A storm")

    @rule()
    def report(self):
        nanaref("report", OUT)

    @rule()
    def check_outputs(self):
        ranking, grades = as_json("ranking"), as_json("grade")
        assert ranking["provisional"] == grades["provisional"]
        self.check_pages(ranking, grades)
        digest = api.open_results(OUT).digest
        self.run()
        after = as_json("ranking"), as_json("grade")
        assert after[0]["provisional"] == []
        if not ranking["provisional"]:
            assert (ranking, grades) == after and api.open_results(OUT).digest == digest

    def check_pages(self, ranking, grades):
        nanaref("report", OUT, "--private")
        nanaref("report", OUT)
        with (OUT / "report/ranking.csv").open(encoding="utf-8-sig") as file:
            places = {row["name"]: row["place"] for row in csv.DictReader(file)}
        assert places == {bot["name"]: str(bot["place"] or "") for bot in ranking["bots"]}
        index = (OUT / "report/index.html").read_text()
        assert ("<dt>Digest" in index) == (not ranking["provisional"]) and "s100" not in site()
        for person in grades["entrants"]:
            if person["place"]:
                assert places[person["name"]] == str(person["place"])
                page = (OUT / "private" / person["id"] / "index.html").read_text()
                assert all(reason in page for reason in ranking["provisional"])
                shown = re.findall(r'class="mark">(.*?)<', page)
                assert list(map(float, shown)) == [person["mark"]][: person["mark"] is not None]

    def teardown(self):
        if hasattr(self, "stack"):
            with self.stack:
                self.check_outputs()


@pytest.mark.parametrize("examples", [3, pytest.param(20, marks=pytest.mark.slow)])
def test_all_outputs_agree_and_what_is_final_is_what_a_further_run_gives(examples):
    limits = settings(max_examples=examples, stateful_step_count=8)
    run_state_machine_as_test(Organiser, settings=limits)
