"""The pages of a class's contest, with baselines, finals, marks, a ruling and a resubmission."""

import csv
import json
import re
import shutil
import zipfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from playwright.sync_api import expect

from helpers import PATIENT, export, field, nanaref, ranking, stdout_of, write_bot
from in_process_runner import bots_in_process
from nanaref.rating.current import current_standings
from nanaref.rating.standings import Standing
from nanaref.report.content import LadderState, SitePages
from nanaref.report.faults import by_cause
from nanaref.report.leaderboard import among_baselines, ranking_table
from nanaref.report.rulings import TracedRuling
from nanaref.results.model import Status
from nanaref.results.record import Fault, FaultKind
from nanaref.tournament.comparison import read_results

ROSTER = """\
id,name,role,entry
s1001,Wren,,
s1002,Jay,,
s1003,Heron,,
s1004,Auk,,
con,,,s1001
s1006,Kiwi,,
sample/greedy,Pass,baseline,
"""
TWO_WRONG_VALUES = "return None if view.seat % 2 else 'pass'"


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    """Private pages are written after the first run alone. Heron then hands in a new version."""
    home = tmp_path_factory.mktemp("contest")
    bots = field(home / "bots", "s1001=counter", "s1002=lowest", "s1003=dice")
    write_bot(bots / "s1004.py", TWO_WRONG_VALUES)
    (bots / "roster.csv").write_text(ROSTER)
    (bots / "contest.toml").write_text("[marks]\nplays = 40\nPass = 60\n")
    out = home / "out"
    command = ("tournament", bots, "--out", out, "--matches", 16, "--seed", 1, *PATIENT)
    with bots_in_process():
        nanaref(*command)
    stdout_of("report", out, "--private", "--title", "Spring cup")
    void = next(match["id"] for match in export(out) if "Heron" not in match["bots"])
    stdout_of("appeal", out, "--void", void, "--reason", "A <b>power</b> cut")
    field(bots, "s1003=collector")
    with bots_in_process():
        nanaref(*command, "--finals", 2, "--final-matches", 8)
    return out


def visit(page, out, name=None):
    page.goto((out / "report/index.html").as_uri())
    if name:
        page.locator("#leaderboard").get_by_role("link", name=name).click()


def test_the_table_has_one_numbering_in_which_a_baseline_takes_no_place(page, out):
    table = json.loads(stdout_of("ranking", out, "--format", "json"))
    rated = [bot for bot in table["bots"] if bot["rank"]]
    assert [bot["rank"] for bot in rated] == [1, 2, 3, 4, 5]
    assert [bot["place"] for bot in rated if bot["name"] != "Pass"] == [1, 2, 3, 4]
    assert rated[-1]["name"] != "Pass"
    numbers = [str(bot["place"] or "B") for bot in rated]
    assert [line.split()[0] for line in stdout_of("ranking", out).splitlines()[1:6]] == numbers
    visit(page, out)
    expect(page.locator("#leaderboard .rank")).to_have_text(numbers)
    expect(page.locator(".heat tbody .quiet")).to_have_text(numbers)
    for place, names in enumerate(table["finals"]["candidates"], 1):
        for name in names:
            row = page.locator("#leaderboard tr", has_text=name)
            ends = re.findall(r"\d", row.locator("[data-label='Could rank']").inner_text())
            assert int(ends[0]) <= place <= int(ends[-1])
    visit(page, out, rated[-1]["name"])
    expect(page.locator(".figures b").first).to_have_text("4")
    expect(page.locator("#baselines")).to_contain_text("rated below Pass")


def test_a_ruling_its_match_the_replacement_and_the_bots_link_both_ways(page, out):
    visit(page, out)
    expect(page.locator("#ruling-1")).to_contain_text("A <b>power</b> cut")
    void, replacement = map(int, re.findall(r"match (\d+)", page.locator("#ruling-1").inner_text()))
    bots = {match["id"]: match["bots"] for match in export(out)}
    assert bots[void] == bots[replacement] and replacement > 20
    page.locator("#ruling-1").get_by_role("link", name=f"match {void}", exact=True).click()
    page.locator("#void").get_by_role("link", name=f"Match {replacement}").click()
    page.locator("#replaces").get_by_role("link", name=f"match {void}").click()
    page.get_by_role("link", name="Ruling 1").click()
    page.locator("#ruling-1").get_by_role("link", name="Jay").click()
    page.locator("#rulings").get_by_role("link", name="Ruling 1").click()
    expect(page.locator(":target")).to_have_id("ruling-1")


def test_every_link_of_the_site_leads_to_a_file_and_no_file_has_an_id(out):
    for file in (out / "report").rglob("*.*"):
        text = file.read_text("utf-8")
        assert not re.search(r"s100\d", text), file
        for link in re.findall(
            r'(?:href|src)="([^"#:]+)[#"]', text if file.suffix == ".html" else ""
        ):
            assert (file.parent / link).is_file(), (file, link)


def test_the_counts_add_up_when_an_opponent_has_retired(page, out):
    played = ranking(out)["Jay"]["matches"]
    visit(page, out, "Jay")
    expect(page.locator("#opponents tbody th").last).to_have_text("Retired versions")
    assert (
        sum(map(int, page.locator("#opponents tbody td:last-child").all_inner_texts()))
        == 3 * played
    )
    detail = json.loads(stdout_of("ranking", out, "--bot", "Jay", "--format", "json"))
    rows = [*detail["by_opponent"], detail["retired_opponents"]]
    assert sum(row["ahead"] + row["tied"] + row["behind"] for row in rows) == 3 * played


def test_a_title_holds_and_private_pages_are_written_again_with_the_site(out):
    played = json.loads(stdout_of("ranking", out, "--format", "json"))["matches"]
    assert "<h1>Spring cup</h1>" in (out / "report/index.html").read_text("utf-8")
    assert f"after {played} matches" in (out / "private/s1002/index.html").read_text("utf-8")


def test_a_name_that_is_fixed_in_the_roster_is_published(out):
    copy = shutil.copytree(out, "copy")
    roster = out.parent / "bots/roster.csv"
    try:
        roster.write_text(ROSTER.replace("Jay", "Jackdaw"))
        stdout_of("report", copy)
    finally:
        roster.write_text(ROSTER)
    for folder in ("report", "private"):
        text = "".join(file.read_text("utf-8") for file in Path(copy, folder).rglob("*.*"))
        assert "Jackdaw" in text and "Jay" not in text


def test_each_person_gets_their_mark_and_why_and_samples_get_no_folder(page, out):
    stdout_of("report", out, "--private", "--out", "feedback.zip")
    with zipfile.ZipFile("feedback.zip") as archive:
        archive.extractall("feedback")
    folders = {folder.name for folder in Path("feedback").iterdir()}
    assert folders == {"s1001", "s1002", "s1003", "s1004", "_con", "s1006"}
    graded = json.loads(stdout_of("grade", out, "--format", "json"))["entrants"]
    for person in graded:
        folder = person["id"].replace("con", "_con")
        page.goto(Path("feedback", folder, "index.html").absolute().as_uri())
        expect(page.locator("#grade")).to_contain_text(person["why"])
        marks = [] if person["mark"] is None else [f"{person['mark']:g}"]
        expect(page.locator("#grade .mark")).to_have_text(marks)
        assert "undecided" not in page.locator("#grade").inner_text()
    assert {person["mark"] for person in graded} == {None, 0, 40, 60}
    assert not any('id="grade"' in file.read_text("utf-8") for file in out.glob("report/bots/*"))


def test_two_illegal_values_are_two_causes_that_only_the_author_is_shown(page, out):
    page.goto((out / "private/s1004/index.html").as_uri())
    causes = page.locator("#faults h3").all_inner_texts()
    assert sorted(cause.split()[3] for cause in causes) == ["'pass'", "None"]
    visit(page, out, "Auk")
    expect(page.locator("#faults h3")).to_contain_text(["It gave no move"])
    assert "'pass'" not in page.content()


def test_a_new_illegal_value_each_time_is_not_a_cause_each():
    faults = [(n, Fault(0, FaultKind.ILLEGAL, 1, "gave no move", reply=f"{n}")) for n in range(99)]
    assert [len(group) for group in by_cause(faults, in_private=True).values()] == [94, *[1] * 5]


def test_a_disqualified_bot_has_one_count_of_faults(page, out):
    with read_results(out) as store:
        standings = current_standings(store)
        auk = next(bot for bot in standings.bots if bot.name == "Auk")
        auk.status, auk.fault_kinds = Status.DISQUALIFIED, {"crash": 11, "disqualified": 29}
        content = SitePages(store, standings)
        [row] = [row for row in ranking_table(standings, store.settings).rows if "Auk" in row]
        assert row[-2] == 11
        assert 'data-value="11">11<' in content.leaderboard_page()
        for html in (content.leaderboard_page(), content.bot_page_at(auk.id)):
            assert "lost 29 matches by disqualification" in html and "40 faults" not in html
        sheet = {
            row["own_faults"]: row for row in csv.DictReader(content.ranking_sheet().splitlines())
        }
        assert sheet["11"]["faults"] == "40"


@pytest.mark.parametrize(
    ("lead", "said"),
    [
        (9, "rated above Pass."),
        (-9, "rated below Pass."),
        (0.1, "rated above Pass. It is too close to Pass to be sure which is better."),
    ],
)
def test_a_bot_is_told_where_it_stands_among_the_baselines(out, lead, said):
    with read_results(out) as store:
        standings = current_standings(store)
    bots = {bot.name: bot for bot in standings.bots}
    bots["Jay"].mu = bots["Pass"].mu + lead
    bots["Jay"].sigma = bots["Pass"].sigma = 1
    assert among_baselines(standings, bots["Jay"]).endswith(said)
    assert among_baselines(standings, bots["Pass"]) == ""


@pytest.mark.parametrize("days", [1, -1])
def test_a_ladders_pages_say_what_is_true_of_it(out, days):
    state = LadderState(datetime.now(UTC) + timedelta(days), uploaded_name_of=lambda _: "my bot.py")
    with read_results(out) as store:
        content = SitePages(store, current_standings(store), ladder=state)
        bots = {bot.name: bot for bot in content.standings.bots}
        table, absent = content.leaderboard_page(), content.bot_page_at(bots["Kiwi"].id)
        assert ("is live" in table, "has closed" in table) == (days > 0, days < 0)
        for html in (table, absent):
            assert "No upload" in html and not re.search("(?i)did not start|out of the run", html)
        for in_private, file in ((True, "--bot 'my bot.py'"), (False, "--bot YOUR_BOT")):
            assert file in content.causes(bots["Auk"], in_private)[0].command


def test_kept_highlights_are_those_of_a_fresh_reading_even_for_a_bot_that_comes_back(out):
    state = LadderState()
    with read_results(out) as store:
        standings = current_standings(store)
        fresh = SitePages(store, standings).highlights
        ids = sorted(fresh)
        for bots in (ids, ids, ids[1:], ids):
            assert state.highlights_cache.catch_up(store, bots) == {bot: fresh[bot] for bot in bots}


def test_new_content_keeps_the_readers_order_and_place_and_has_their_time(browser, out):
    site = Path(shutil.copytree(out / "report", "site"))
    with read_results(out) as store:
        state = LadderState(datetime(2099, 3, 1, 17, tzinfo=UTC))
        html = SitePages(store, current_standings(store), ladder=state).leaderboard_page()
    (site / "index.html").write_text(html.replace("live.js", "none.js"), "utf-8")
    page = browser.new_page(timezone_id="Asia/Tokyo", viewport={"width": 390, "height": 400})
    page.goto((site / "index.html").absolute().as_uri())
    page.get_by_role("button", name="Bot").click()
    page.evaluate("scrollTo(0, 700)")
    top = page.locator("#standings").bounding_box()["y"]
    page.evaluate(
        """html => replaceContent(
            document.querySelector("main"),
            new DOMParser().parseFromString(html, "text/html").querySelector("main"))""",
        html.replace("<h1>", "<p>News</p><h1>"),
    )
    assert page.get_by_text("News").count() == 1
    expect(page.locator("#leaderboard .name a")).to_have_text(
        ["Auk", "Heron", "Jay", "Pass", "Wren"]
    )
    assert page.locator("#standings").bounding_box()["y"] == pytest.approx(top, abs=1)
    expect(page.get_by_role("button", name="Bot")).to_be_focused()
    expect(page.locator("#closing")).to_contain_text("Mar 2, 2099, 2:00")
    page.close()


def test_a_ruling_stays_on_the_page_of_a_bot_that_has_a_newer_version(out, monkeypatch):
    with read_results(out) as store:
        old = next(each for each in store.entrants() if each.retired)
        monkeypatch.setattr(TracedRuling, "bots", {old.id})
        standings = current_standings(store)
        content = SitePages(store, standings)
        having = [bot.name for bot in standings.bots if content.private_values(bot)["rulings"]]
    assert having == ["Heron"]


def test_grade_says_how_many_matches_a_bot_forfeited(out, monkeypatch):
    monkeypatch.setattr(Standing, "own_faults", 3)
    played = ranking(out)["Jay"]["matches"]
    assert re.search(rf"Jay +\d +forfeited 3 of {played} ", stdout_of("grade", out))
    assert f"It forfeited 3 of {played} matches." in stdout_of("grade", out, "--format", "csv")


def test_a_static_site_has_none_of_the_ladders_files(out):
    pages = "".join(page.read_text("utf-8") for page in (out / "report").rglob("*.html"))
    assert all(f"static/{file.name}" in pages for file in (out / "report/static").iterdir())
