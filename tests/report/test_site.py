"""The site, in a real browser."""

import json
import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from helpers import export, field, nanaref, needs, ranking, refused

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


@pytest.fixture(scope="module")
def browser():
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    chromium = needs(next(filter(None, map(shutil.which, names)), None), "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    page, trouble = browser.new_page(), []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("dialog", lambda dialog: trouble.append(dialog.dismiss()))
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or trouble.append(r.url))
    yield page
    page.close()
    assert trouble == []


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
    csv = nanaref("ranking", out, "--format", "csv").stdout
    assert (out / "report/ranking.csv").read_text("utf-8-sig") == csv
    for name in HOSTILE:
        page.locator("#leaderboard").get_by_role("link", name=name).click()
        expect(page.locator("h1")).to_have_text(name)
        page.get_by_role("link", name="Match").first.click()
        expect(page.locator(".who b").filter(has_text=name)).to_have_count(1)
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
    page.select_option("#viewer", "")

    moves = sum(len(round_["moves"]) for round_ in match["rounds"])
    for _ in range(moves + len(match["rounds"]) - 2):
        page.keyboard.press("ArrowRight")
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
    expect(page.locator("#sentence")).to_contain_text(f"at {position}.")
    page.goto(f"{address}&seat={(seat + 1) % 4}")
    expect(page.locator(".hand .landed")).to_have_count(0)
    expect(page.locator("#sentence")).not_to_contain_text(f"at {position}.")


def test_a_fault_links_to_its_move_and_only_the_private_page_has_the_traceback(page, out):
    page.goto((out / "report/index.html").as_uri())
    page.locator("#leaderboard").get_by_role("link", name="raises").click()
    expect(page.locator("#faults")).to_contain_text("nanaref debug match-")
    page.locator("#faults").get_by_role("link", name="move").click()
    expect(page.locator("#sentence")).to_contain_text("raises forfeits (error")
    public = "".join(path.read_text() for path in (out / "report").rglob("*.*"))
    assert not [
        secret for secret in ("IndexError", "no_such_package", str(out)) if secret in public
    ]
    assert "did not start: ModuleNotFoundError." in public

    pages = {
        Path(line).parent.name.rpartition("-")[0]: Path(line)
        for line in nanaref("report", out, "--private").stdout.splitlines()
    }
    assert "no_such_package" in pages["missing_import"].read_text()
    page.goto(Path(shutil.copy(pages["raises"], "alone.html")).absolute().as_uri())
    expect(page.locator("#faults")).to_contain_text("IndexError")
    with page.expect_download() as download:
        page.locator("#faults a[download]").click()
    download.value.save_as(download.value.suggested_filename)
    field(".", "raises")
    command = page.locator("#faults pre").last.inner_text().split()
    assert "IndexError" in nanaref(*command[1:], exit_code=1).stdout
    assert json.loads(Path(command[2]).read_text()) in export(out)


def test_any_match_can_be_one_self_contained_page(page, stored):
    nanaref("replay", stored, 20, "--html", "stored.html")
    nanaref("match", "sample/", "--mode", "basic", "--html", "fresh.html")
    for file, unit, seats in (("stored.html", "point", 4), ("fresh.html", "penguin", 6)):
        page.goto(Path(file).absolute().as_uri())
        page.keyboard.press("End")
        expect(page.locator(".score").filter(has_text=unit)).to_have_count(seats)
        expect(page.locator("#sentence")).to_contain_text("win")
        assert page.locator("link[rel=stylesheet], script[src]").count() == 0


def test_pages_fit_a_phone_in_light_and_dark(page, out):
    page.set_viewport_size({"width": 360, "height": 700})
    backgrounds = set()
    for name in ("index.html", "bots/2.html", "replays/1.html"):
        page.goto((out / "report" / name).as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


def test_a_site_is_rebuilt_but_never_over_other_files_and_never_holds_private_pages(stored):
    for _ in range(2):
        assert nanaref("report", stored, "--out", "site").stdout == "site/index.html\n"
    assert "is in the public site" in refused(
        "report", stored, "--private", "--out", "site/authors"
    )
    Path("site/index.html").write_text("mine")
    assert "holds other files" in refused("report", stored, "--out", "site")
    assert "not a replay page" in refused("replay", stored, 1, "--html", "site/index.html")
    assert Path("site/index.html").read_text() == "mine"
