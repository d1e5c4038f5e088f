"""The finals' podium: who is on it, how sure that is, and its page."""

import json
import random
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from helpers import PATIENT, export, field, nanaref, refused, stdout_of, write_files
from nanaref.rating.podium import podium
from nanaref.rating.standings import Finals, Standing, Standings

pytestmark = pytest.mark.usefixtures("no_processes")
OUT = "results/bots"
SITE = Path(OUT, "report")


def final(*flags, matches=8):
    command = ("tournament", "bots", "--matches", matches, "--seed", 1, *PATIENT, *flags)
    nanaref(*command)
    return json.loads(stdout_of("ranking", OUT, "--format", "json"))


@pytest.mark.parametrize("seed", range(5))
def test_the_chance_of_a_place_is_that_of_a_simulation(seed):
    rng = random.Random(seed)
    ratings = sorted(((rng.gauss(25, 1), rng.uniform(0.3, 1)) for _ in range(11)), reverse=True)
    bots = [
        Standing(n, str(n), "ok", "", [], [], [], mu=mu, sigma=sigma, place=n + 1)
        for n, (mu, sigma) in enumerate(ratings)
    ]
    places = podium(Standings(bots, 0, 0, 0, 0, finals=Finals(3, 0, [[0], [1, 2], [1, 2]])))
    assert [(each.bot.id, each.is_decided) for each in places] == [
        (0, True),
        (1, False),
        (2, False),
    ]
    draws = [[rng.gauss(*rating) for rating in ratings] for _ in range(4000)]
    for n, place in enumerate(places):
        earned = sum(sum(rival > draw[n] for rival in draw) == n for draw in draws)
        assert place.chance == pytest.approx(earned / len(draws), abs=0.03)


def test_samples_that_fill_seats_take_no_place():
    field("bots", "ada=dice", "bo=lowest")
    table = final("--finals", 3, "--final-matches", 8)
    assert table["bots"][0]["name"].startswith("sample/") and table["provisional"] == []
    assert {place["name"] for place in table["finals"]["podium"]} == {"ada", "bo"}
    assert [bot["name"] for bot in table["bots"] if bot["place"]] == [
        place["name"] for place in table["finals"]["podium"]
    ]
    nanaref("verify", OUT)


def test_a_sample_that_was_a_baseline_takes_a_place_only_if_the_roster_enters_it():
    field("bots", "ada=dice", "bo=lowest", "cy=collector")
    roster = "id,role\nada,\nbo,\ncy,\n"
    for row, winner in (
        ("sample/counter,baseline", "cy"),
        ("", "cy"),
        ("sample/counter,", "sample/counter"),
    ):
        write_files("bots", {"roster.csv": roster + row})
        table = final("sample/counter", "--finals", 1, "--final-matches", 8, matches=60)
        assert [place["name"] for place in table["finals"]["podium"]] == [winner]


def test_the_table_warns_of_win_rates_only_if_opponents_differ():
    field("bots", "counter", "a=collector", "b=greedy", "lowest", "dice", "builder", "c=dice")
    for flags in ((), ("--finals", 1, "--final-matches", 24)):
        final(*flags, matches=61)
        for shown in (stdout_of("ranking", OUT), (SITE / "index.html").read_text()):
            assert ("met different opponents" in shown) == bool(flags)
        assert (SITE / "podium.html").exists() == bool(flags)
    final("--finals", 0, matches=61)
    assert not (SITE / "podium.html").exists()
    (SITE / "podium.html").write_text("mine")
    assert "Rename it" in refused("tournament", "bots", "--finals", 1, "--final-matches", 1)
    assert (SITE / "podium.html").read_text() == "mine"


def test_the_podium_is_revealed_from_last_to_first_and_then_leads_to_matches(page):
    field("bots", "s1=counter", "s2=greedy", "s3=greedy", "s4=dice", "s5=lowest")
    write_files("bots", {"roster.csv": "id,name\ns1,<i>Ada\ns2,Bo\ns3,Cy\ns4,Di\ns5,Ed\n"})
    places = final("--finals", 3, "--final-matches", 40)["finals"]["podium"]
    names = [place["name"] for place in places]
    page.set_viewport_size({"width": 1920, "height": 1080})
    page.goto((SITE / "index.html").absolute().as_uri())
    page.get_by_role("link", name="podium").click()
    shown = page.locator(".holder b:visible")
    expect(page.get_by_role("button", name="Reveal place 3")).to_be_visible()
    assert not any(name in page.locator("body").inner_text() for name in names)
    for hidden, key in (
        (2, "Space"),
        (1, "PageDown"),
        (2, "ArrowLeft"),
        (1, "Enter"),
        (0, "Space"),
    ):
        page.keyboard.press(key)
        expect(shown).to_have_text(names[hidden:])
    expect(page.locator("#places li").last).to_contain_text(re.compile(r"by rating: \d+% likely"))
    assert page.evaluate("document.documentElement.scrollHeight") == 1080

    bots_in = {match["id"]: match["bots"] for match in export(OUT)}
    links = page.locator("#afterwards a")
    linked = [int(Path(link.get_attribute("href")).stem) for link in links.all()]
    assert len(linked) == 3 and all(set(names) <= set(bots_in[match]) for match in linked)
    links.first.click()
    expect(page.locator("h1")).to_contain_text(f"Match {linked[0]}")
    page.go_back()
    expect(shown).to_have_text(names)


def test_on_a_phone_a_whole_row_is_a_link(page):
    field("bots", "counter", "greedy", "dice", "lowest")
    write_files("bots", {"about.md": "A **prize** <script>alert(1)</script> ![a](//x/y.png)"})
    second = final()["bots"][1]["name"]
    page.set_viewport_size({"width": 360, "height": 900})
    page.goto((SITE / "index.html").absolute().as_uri())
    expect(page.locator("#about")).to_contain_text("A prize <script>alert(1)</script>")
    row = page.locator("#leaderboard tbody tr").nth(1).bounding_box()
    page.mouse.click(row["x"] + row["width"] - 5, row["y"] + row["height"] - 5)
    expect(page.locator("h1")).to_have_text(second)
