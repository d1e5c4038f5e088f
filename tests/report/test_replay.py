"""The replay page, in a real browser."""

import re

import pytest
from playwright.sync_api import expect

from helpers import BAD_BOTS, nanaref
from nanaref.report.story import describe_move, in_words
from nanaref_sdk import Cards, Game, Rules
from nanaref_sdk.rules import DECK

PARTS = "#table .card, .moved .hand .card, #play, .controls .key"
IN_VIEW = """() => [...document.querySelectorAll("%s")].filter((part) => {
    const { left, width, top, bottom } = part.getBoundingClientRect();
    const at = (y) => document.elementFromPoint(left + width / 2, y);
    return !(part.contains(at(top + 2)) && part.contains(at(bottom - 2)));
}).length"""


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("replays")
    bots = (
        BAD_BOTS / "plays_illegally.py",
        *["sample/dice"] * 3,
        "sample/greedy",
        "sample/builder",
    )
    nanaref(
        "tournament",
        *bots,
        "sample/lowest",
        "sample/counter",
        "--matches",
        1,
        "--seed",
        1,
        "--out",
        "out",
        "--seats",
        6,
        cwd=folder,
    )
    nanaref("replay", "out", 1, "--html", "all.html", cwd=folder)
    nanaref("replay", "out", 1, "--html", "seat.html", "--seat", 1, cwd=folder)
    return {name: (folder / f"{name}.html").as_uri() for name in ("all", "seat")}


def face_up(page):
    return [
        s
        for s, seat in enumerate(page.locator(".seat").all())
        if seat.locator(".hand .card:not(.back)").count()
    ]


def test_the_address_follows_the_viewer_and_the_viewer_the_address(page, pages):
    page.goto(pages["all"])
    for _ in range(12):
        page.keyboard.press("ArrowRight")
    page.select_option("#viewer", "2")
    assert page.url == f"{pages['all']}#move=12&seat=2"
    page.reload()
    expect(page.locator("#link")).to_contain_text("Move 12 ")
    assert face_up(page) == [2]
    page.goto(pages["seat"] + "#move=7")
    assert face_up(page) == [1]
    page.go_back()
    expect(page.locator("#viewer")).to_have_value("2")
    assert face_up(page) == [2]
    page.goto(pages["seat"] + "#move=7&seat=all")
    assert len(face_up(page)) == 6


def test_a_move_or_seat_that_does_not_exist_is_said(page, pages):
    page.goto(pages["seat"] + "#move=9999&seat=6")
    expect(page.locator("#problem")).to_have_text(re.compile("no seat 6.*no move 9999"))
    assert face_up(page) == [1]
    page.keyboard.press("ArrowRight")
    expect(page.locator("#problem")).to_be_hidden()


def test_a_forfeit_is_listed_marked_and_seen_from_every_seat(page, pages):
    page.goto(pages["all"])
    expect(page.locator("#marks .forfeit")).to_have_count(1)
    assert page.locator("#marks .round").count() == page.locator("#rounds button").count() > 1
    page.locator("#forfeits a").click()
    expect(page.locator("#sentence")).to_contain_text("forfeits (illegal: it ")
    expect(page.locator("#sentence")).to_contain_text("For plays_illegally, the autopilot")
    seat = int(page.locator(".moved .number").inner_text())
    page.select_option("#viewer", str((seat + 1) % 6))
    expect(page.locator("#sentence")).to_contain_text("plays_illegally forfeits (illegal).")
    page.keyboard.press("End")
    expect(page.locator(".score").nth(seat)).to_have_text("forfeited")


def test_the_list_of_moves_jumps_and_keeps_a_seats_secrets(page, pages):
    page.goto(pages["seat"])
    expect(page.locator("#moves h3").nth(1)).to_have_text("Trick 2")
    own = page.locator(".who b").nth(1).inner_text()
    draws = page.locator("#moves a", has_text=re.compile(r"draws a \d")).all_inner_texts()
    assert draws and all(own in line for line in draws)
    page.locator("#moves a").nth(39).click()
    expect(page.locator("#link")).to_contain_text("Move 40 ")
    assert face_up(page) == [1]


def test_space_plays_after_a_button_was_clicked_at_the_chosen_speed(page, pages):
    page.clock.install(time=0)
    page.goto(pages["all"])
    page.clock.pause_at(10_000)
    page.select_option("#speed", "4")
    page.get_by_role("button", name="Next move").click()
    page.keyboard.press("Space")
    page.clock.run_for(901)
    expect(page.locator("#link")).to_contain_text("Move 5 ")


@pytest.mark.parametrize("size", [(390, 664), (320, 568), (664, 390), (820, 1180), (1280, 720)])
def test_the_table_the_movers_hand_and_the_key_are_always_in_view(page, pages, size):
    page.set_viewport_size({"width": size[0], "height": size[1]})
    page.emulate_media(reduced_motion="reduce")
    page.goto(pages["all"])
    hidden = (
        f"() => frames.map((_, index) => (go(index), ({IN_VIEW % PARTS})())).filter(Boolean).length"
    )
    assert page.evaluate(hidden) == 0


def test_sentences_read_as_a_player_would_say_them():
    assert [in_words(Cards(n, 6)) for n in (1, 2, 3)] == ["a 6", "a pair of 6s", "three 6s"]
    game = Game(Rules(), lambda _: DECK)
    game.hands[0], game.offered = (4, 7, 6, 6), Cards(1, 6)
    assert [describe_move(game, position, in_private=True) for position in (0, 1, 2, 4)] == [
        "picks up the 6, on the left of its hand",
        "picks up the 6, between a 4 and a 7",
        *["picks up the 6, beside its pair of 6s"] * 2,
    ]
