"""The site, in a real browser."""

import json
import os
import re
import shutil
import zipfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

from helpers import FIXTURES, export, field, nanaref, ranking, refused, stdout_of, write_bot

HOSTILE = ("<img src=x onerror=alert(1)>", "a#b%20..c", "<!--<script>")


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    field(folder / "bots", "greedy", "raises", "missing_import")
    for name in HOSTILE:
        field(folder / "bots", f"{name}=collector")
    run = nanaref("tournament", "bots", "--matches", 12, "--seed", 1, cwd=folder)
    assert run.stdout.endswith("Report  results/bots/report/index.html\n")
    return folder / "results/bots"


def cards(page, seat, kind=":not(.left)"):
    return "".join(page.locator(".seat").nth(seat).locator(f".hand .card{kind}").all_inner_texts())


def test_the_table_sorts_and_every_name_stays_text_with_a_working_link(page, out):
    table = {name: bot for name, bot in ranking(out).items() if bot["matches"]}
    page.goto((out / "report/index.html").as_uri())
    names = page.locator("#leaderboard tbody .name")
    expect(names).to_have_text(list(table))
    page.get_by_role("button", name="Faults").click()
    expect(names.first).to_have_text("raises")
    page.get_by_role("button", name="Faults").click()
    expect(names.last).to_have_text("raises")
    assert page.locator(".heat td[title]").count() == 5 * 4
    csv = stdout_of("ranking", out, "--format", "csv")
    assert (out / "report/ranking.csv").read_text("utf-8-sig") == csv
    for name in HOSTILE:
        page.locator("#leaderboard").get_by_role("link", name=name).click()
        expect(page.locator("h1")).to_have_text(name)
        page.get_by_role("link", name="Match").first.click()
        expect(page.locator("#lineup a").filter(has_text=name)).to_have_count(1)
        expect(page.locator(".who b").filter(has_text=name[:6])).to_have_count(1)
        page.get_by_role("link", name="Leaderboard").click()


def test_a_replay_steps_to_the_stored_score_and_switches_views(page, out):
    match = export(out)[0]
    deck = "".join(map(str, match["rounds"][0]["deck"]))
    page.goto((out / "report/replays/1.html").as_uri())
    assert [cards(page, seat) for seat in range(4)] == [deck[at : at + 8] for at in range(0, 32, 8)]

    page.get_by_role("button", name="Next move").click()
    _, _, start, count = match["rounds"][0]["moves"][0]
    assert cards(page, 0) == deck[:start] + deck[start + count : 8]
    assert (cards(page, 0, ".left"), cards(page, 0, "")) == (deck[start : start + count], deck[:8])
    expect(page.locator("#table .landed")).to_have_count(count)

    page.select_option("#viewer", "1")
    assert [cards(page, seat, "") for seat in range(4)] == ["", deck[8:16], "", ""]
    expect(page.locator(".hand .back")).to_have_count(24 - count)
    page.select_option("#viewer", "all")

    moves = sum(len(round_["moves"]) for round_ in match["rounds"])
    steps = moves + len(match["rounds"]) - 2
    page.locator("#forward").evaluate("(next, steps) => { while (steps--) next.click() }", steps)
    expect(page.locator("#link")).to_have_text(f"Move {moves} of {moves}")
    expect(page.locator(".score")).to_have_text([f"{points} points" for points in match["points"]])

    page.keyboard.press("2")
    assert cards(page, 0) == "".join(map(str, match["rounds"][1]["deck"][:8]))
    page.locator("#scrub").fill("5")
    expect(page.locator("#link")).to_have_attribute("href", "#move=5")
    page.get_by_role("button", name="Play").click()
    expect(page.locator("#link")).not_to_have_attribute("href", "#move=5")


def test_a_link_points_at_a_move_and_kept_cards_are_marked_for_their_owner_alone(page, out):
    moves = export(out)[0]["rounds"][0]["moves"]
    number, (_, seat, position) = next((n, m) for n, m in enumerate(moves, 1) if m[0] == "keep")
    address = f"{(out / 'report/replays/1.html').as_uri()}#move={number}"
    page.goto(f"{address}&seat={seat}")
    expect(page.locator(".seat").nth(seat).locator(".hand .card").nth(position)).to_contain_class(
        "landed"
    )
    expect(page.locator("#sentence")).to_contain_text("beside its")
    page.goto(f"{address}&seat={(seat + 1) % 4}")
    expect(page.locator(".hand .landed")).to_have_count(0)
    expect(page.locator("#sentence")).not_to_contain_text("beside")


def test_a_fault_links_to_its_move_and_only_the_private_page_has_the_traceback(page, out):
    page.goto((out / "report/index.html").as_uri())
    page.locator("#leaderboard").get_by_role("link", name="raises").click()
    expect(page.locator("#faults")).to_contain_text("nanaref debug match-")
    page.locator("#faults").get_by_role("link", name="move").click()
    expect(page.locator("#sentence")).to_contain_text("raises forfeits: it raised")
    public = "".join(path.read_text() for path in (out / "report").rglob("*.*"))
    assert not [
        secret for secret in ("IndexError", "no_such_package", str(out)) if secret in public
    ]
    assert "did not start: ModuleNotFoundError." in public

    stdout_of("report", out, "--private")
    pages = {file.parent.name: file for file in Path(out).glob("private/*/index.html")}
    assert "no_such_package" in pages["missing_import"].read_text()
    page.goto(Path(shutil.copy(pages["raises"], "alone.html")).absolute().as_uri())
    expect(page.locator("#faults")).to_contain_text("IndexError")
    with page.expect_download() as download:
        page.locator("#faults a[download]").first.click()
    download.value.save_as(download.value.suggested_filename)
    field(".", "raises")
    command = page.locator("#faults pre").last.inner_text().split()
    assert "IndexError" in nanaref(*command[1:], exit_code=1).stdout
    assert json.loads(Path(command[2]).read_text()) in export(out)


def test_any_match_can_be_one_self_contained_page(page, stored):
    stdout_of("replay", stored, 20, "--html", "stored.html")
    nanaref("match", "sample/", "--mode", "basic", "--html", "fresh.html")
    for file, unit, seats in (
        ("stored.html", re.compile("point|forfeited"), 4),
        ("fresh.html", "penguin", 6),
    ):
        page.goto(Path(file).absolute().as_uri())
        page.keyboard.press("End")
        expect(page.locator(".score").filter(has_text=unit)).to_have_count(seats)
        expect(page.locator("#sentence")).to_contain_text("win")
        assert page.locator("link[rel=stylesheet], script[src]").count() == 0


def test_no_page_overflows_at_any_width_in_light_or_dark(page, out):
    stdout_of("report", out, "--private")
    pages = [
        "report/index.html",
        "report/bots/2.html",
        "report/replays/1.html",
        "report/rules.html",
        "private/raises/index.html",
    ]
    backgrounds = set()
    for name in pages:
        page.goto((out / name).as_uri())
        for width in (320, 390, 600, 761, 820, 1001, 1400):
            page.set_viewport_size({"width": width, "height": 700})
            assert page.evaluate("document.documentElement.scrollWidth") == width, name
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


def test_a_phone_shows_the_interval_ranks_and_faults_and_has_buttons_for_fingers(page, out):
    page.set_viewport_size({"width": 390, "height": 664})
    page.goto((out / "report/index.html").as_uri())
    row = page.locator("#leaderboard tbody tr", has_text="raises")
    for part in (".interval", "[data-label='Could rank']", "[data-label=Faults]"):
        assert 0 < row.locator(part).bounding_box()["width"] < 390
    assert "±" in row.inner_text()
    for button in page.locator("#leaderboard button:visible").all():
        assert min(button.bounding_box()[side] for side in ("width", "height")) >= 44
    hint = page.get_by_text("Scroll sideways").last
    expect(hint).to_be_hidden()
    page.set_viewport_size({"width": 220, "height": 664})
    expect(hint).to_be_visible()
    ends = page.eval_on_selector_all(".interval", "all => all.map(i => i.getAttribute('style'))")
    assert min(float(re.search(r"low: ([\d.]+)", end)[1]) for end in ends) < 3
    assert max(float(re.search(r"high: ([\d.]+)", end)[1]) for end in ends) > 97


def test_a_bots_page_shows_its_habits_beside_the_leaders_and_its_worst_losses(page, out):
    page.goto((out / "report/index.html").as_uri())
    page.locator("#leaderboard").get_by_role("link", name="greedy").click()
    expect(page.locator(".habits .bar").first).to_have_text("0%")
    assert 20 < int(page.locator(".habits .bar").nth(2).inner_text().strip("%")) < 90
    own = [(m, m["bots"].index("greedy")) for m in export(out) if "greedy" in m["bots"]]
    margins = {m["id"]: max(m["points"]) - m["points"][s] for m, s in own if s not in m["winners"]}
    page.locator("#replays a").first.click()
    expect(page.locator("h1")).to_contain_text(f"Match {max(margins, key=margins.get)} ")


@pytest.mark.usefixtures("no_processes")
def test_a_bots_address_lasts_through_resubmission_and_it_has_one_private_page(page):
    command = ("tournament", field("bots", "dice", "greedy", "lowest"), "--matches", 3)
    nanaref(*command, "--title", "Spring <cup>")
    stdout_of("report", "results/bots", "--private")
    Path("results/bots/private/dice").rename("results/bots/private/dice-1")  # as format 1 named it
    field("bots", "dice=builder")
    nanaref(*command)
    for version in (1, 4):
        page.goto(Path(f"results/bots/report/bots/{version}.html").absolute().as_uri())
        page.wait_for_url("**/bots/1.html")
        expect(page.locator("h1")).to_have_text("dice")
        expect(page.locator(".lede")).to_contain_text("Spring <cup>")
    stdout_of("report", "results/bots", "--private")
    assert sorted(os.listdir("results/bots/private")) == ["dice", "greedy", "lowest"]  # noqa: PTH208
    stdout_of("report", "results/bots", "--private", "--out", "feedback.zip")
    with zipfile.ZipFile("feedback.zip") as archive:
        assert (
            archive.read("dice/index.html")
            == Path("results/bots/private/dice/index.html").read_bytes()
        )


def test_every_page_with_a_rank_says_that_the_run_is_unfinished():
    shutil.copytree(FIXTURES / "format-1-unfinished", "copy")
    [store] = Path("copy").rglob("results.sqlite")
    stdout_of("report", store, "--out", "site")
    stdout_of("report", store, "--private", "--out", "private", "--provisional")
    pages = [
        Path("site/index.html"),
        *Path("site/bots").iterdir(),
        *Path("private").glob("*/index.html"),
    ]
    assert len(pages) > 6 and all("is unfinished" in page.read_text() for page in pages)


def test_a_private_page_groups_faults_by_cause_and_each_command_works(page):
    play = "{0: {}, 1: []}.get(view.seat, [0])[0]\nreturn view.legal_plays[0]"
    write_bot(field("bots", "lowest", "dice") / "buggy.py", play)
    with Path("bots/buggy.py").open("a") as bot:
        bot.write("    def on_match_end(self, outcome):\n        raise OSError('no log')\n")
    field("bots", "wrapped", "no_such_program")
    write_bot("bots/wrapped/player.py", "1 / 0", "from nanaref_sdk.serving.server import serve")
    with Path("bots/wrapped/player.py").open("a") as bot:
        bot.write("if __name__ == '__main__':\n    serve(Mine)\n")
    Path("bots/wrapped/bot.toml").write_text('run = "python player.py"')
    nanaref("tournament", "bots", "--matches", 12, "--seed", 1)
    stdout_of("report", "results/bots", "--private", "--out", "private")

    page.goto(Path("private/buggy/index.html").absolute().as_uri())
    expect(page.locator("main section").first).to_have_id("faults")
    causes = ["Error in buggy.py, line 6: 3 matches"] * 2 + ["on_match_end"]
    expect(page.locator("#faults h3")).to_contain_text(causes)
    assert {"KeyError", "IndexError"} <= set(page.locator("#faults").inner_text().split())
    assert (
        page.locator("#faults a[download]").count()
        == len([*Path("private/buggy").glob("*.json")])
        == 6
    )
    shutil.copy("bots/buggy.py", "private/buggy")
    shutil.copytree("bots/wrapped", "private/wrapped/wrapped")
    for name in ("buggy", "wrapped"):
        page.goto(Path(f"private/{name}/index.html").absolute().as_uri())
        command = page.locator("#faults pre", has_text="nanaref ").first.inner_text().split()
        assert "forfeit" in nanaref(*command[1:], cwd=f"private/{name}", exit_code=1).stdout
    program = Path("bots/no_such_program/bot.toml").read_text().split('"')[1].split()[0]
    assert not any(program in file.read_text() for file in Path("results/bots/report").rglob("*.*"))


def test_a_site_is_rebuilt_but_never_over_other_files_and_never_holds_private_pages(stored):
    for _ in range(2):
        assert stdout_of("report", stored, "--out", "site") == "site/index.html\n"
    Path("site/rules.html").write_text("my rules")
    stdout_of("report", stored, "--out", "site")
    assert Path("site/rules.html").read_text() == "my rules"
    assert "is in the public site" in refused(
        "report", stored, "--private", "--out", "site/authors"
    )
    Path("site/index.html").write_text("mine")
    assert "holds other files" in refused("report", stored, "--out", "site")
    assert "not a replay page" in refused("replay", stored, 1, "--html", "site/index.html")
    assert Path("site/index.html").read_text() == "mine"
