"""The replay page, in a real browser."""

import dataclasses
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from helpers import BAD_BOTS, nanaref, stdout_of
from nanaref.report.pages import replay_page
from nanaref.tournament.results import load_match

LONG = "the extremely patient penguin collective, mark "
# For each frame, whatever is cut off, covered, or out of the window when it should be in it.
UNREADABLE = """() => frames.flatMap((_, index) => {
    show(addressOf(index, null));
    const isCut = (part) => part.scrollHeight > part.clientHeight + 1
        || part.scrollWidth > part.clientWidth + 1;
    const isOutside = (part) => {
        const { right, bottom } = part.getBoundingClientRect();
        return right > innerWidth || bottom > innerHeight;
    };
    const all = (selector) => [...document.querySelectorAll(selector)];
    const cut = all("#sentence, #seats, .felt, .controls").filter(isCut);
    const outside = all(".seat, #table, #outlines, .buttons button").filter(isOutside);
    return [...cut, ...outside].map((part) => `${index} ${part.id || part.className}`);
}).slice(0, 5)"""


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("replays")
    samples = [f"sample/{name}" for name in ("dice", "greedy", "builder", "lowest", "counter")]
    flags = ("--matches", 1, "--seed", 1, "--seats", 6, "--out", "out")
    nanaref("tournament", BAD_BOTS / "plays_illegally.py", *samples, *flags, cwd=folder)
    return folder / "out"


@pytest.fixture(scope="module")
def pages(out):
    stdout_of("replay", out, 1, "--html", out.parent / "all.html")
    stdout_of("replay", out, 1, "--html", out.parent / "seat.html", "--seat", 1)
    return {name: (out.parent / f"{name}.html").as_uri() for name in ("all", "seat")}


def open_replay(page, record, **options):
    Path("page.html").write_text(replay_page(record, None, **options), "utf-8")
    page.goto(Path("page.html").absolute().as_uri())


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
    expect(page.locator("#sentence")).to_contain_text("forfeits: it played")
    expect(page.locator("#sentence")).to_contain_text("For plays_illegally, the autopilot")
    seat = int(page.locator(".moved .number").inner_text())
    page.select_option("#viewer", str((seat + 1) % 6))
    expect(page.locator("#sentence")).to_contain_text("forfeits: it made an illegal move.")
    page.keyboard.press("End")
    expect(page.locator(".score").nth(seat)).to_have_text("forfeited")


def test_the_list_of_moves_jumps_and_keeps_a_seats_secrets(page, pages):
    page.goto(pages["seat"])
    expect(page.locator("#moves h3").nth(1)).to_have_text("Trick 2")
    own = page.locator(".who b").nth(1).inner_text()
    draws = page.locator("#moves a", has_text=re.compile(r"draws a \d")).all_inner_texts()
    assert draws and all(own in line for line in draws)
    page.locator("#moves .move").nth(39).click()
    expect(page.locator("#link")).to_contain_text("Move 40 ")
    assert face_up(page) == [1]


def test_space_plays_at_the_chosen_speed(page, pages):
    page.clock.install(time=0)
    page.goto(pages["all"])
    page.clock.pause_at(10_000)
    page.select_option("#speed", "4")
    page.keyboard.press("Space")
    page.clock.run_for(901)
    expect(page.locator("#link")).to_contain_text("Move 4 ")


def test_a_focused_control_keeps_its_keys_and_the_list_is_one_stop(page, pages):
    page.goto(pages["all"])
    page.locator("#forward").press("Space")
    expect(page.locator("#play")).to_have_text("Play")
    page.locator("#speed").press("End")
    expect(page.locator("#speed")).to_have_value("8")
    page.locator("#scrub").press("ArrowRight")
    expect(page.locator("#link")).to_contain_text("Move 2 ")

    page.locator("#rounds button").last.press("Tab")
    expect(page.locator("#frame-2")).to_be_focused()
    page.keyboard.press("ArrowDown")
    expect(page.locator("#frame-3")).to_be_focused()
    page.keyboard.press("Tab")
    expect(page.locator("#moves :focus")).to_have_count(0)


@pytest.mark.parametrize("size", [(390, 664), (320, 568), (664, 390), (820, 1180), (1280, 720)])
def test_every_seat_and_the_controls_are_in_view_and_no_caption_is_cut_off(page, pages, size):
    page.set_viewport_size({"width": size[0], "height": size[1]})
    page.emulate_media(reduced_motion="reduce")
    page.goto(pages["all"])
    assert page.evaluate(UNREADABLE) == []


def test_the_page_alone_says_the_rules_who_went_out_each_score_and_who_won_and_why(page, out):
    record = load_match(out, 1)
    open_replay(page, record)
    winner = record.credited_winners[0]
    expect(page.locator("#result")).to_contain_text(
        f"{record.bots[winner]} has {record.scores[winner]}"
    )
    expect(page.locator("#result")).to_contain_text("Every seat on 10 or more wins")
    rounds = len(record.rounds)
    expect(page.locator("#moves .out")).to_have_count(5 * rounds)
    expect(page.locator("#moves .scored")).to_contain_text(["for being first out"] * rounds)
    page.keyboard.press("ArrowRight")
    expect(page.locator("#sentence")).to_contain_text("On an empty table, anything may be played.")
    page.get_by_role("button", name="Rules").click()
    expect(page.get_by_text("More cards beat fewer, and then")).to_be_visible()


def test_the_key_is_drawn_as_the_cards_are_and_a_desktops_cards_are_large(page, pages):
    page.set_viewport_size({"width": 1440, "height": 900})
    page.goto(pages["all"] + "#move=1")
    look = "card => ['borderStyle', 'borderColor', 'outlineStyle', 'outlineColor']"
    look += ".map(name => getComputedStyle(card)[name])"
    for kind in ("left", "landed"):
        card = page.locator(f".cards .{kind}").first
        assert page.locator(f"#outlines .{kind}").evaluate(look) == card.evaluate(look)
    assert page.locator(".hand .card").first.bounding_box()["width"] > 40


def test_long_names_that_begin_alike_can_be_told_apart_on_a_phone(page, out):
    page.set_viewport_size({"width": 320, "height": 568})
    bots = tuple(LONG + letter for letter in "ABCDEF")
    open_replay(page, dataclasses.replace(load_match(out, 1), bots=bots))
    expect(page.locator(".who b")).to_have_text([f"the ext…mark {each}" for each in "ABCDEF"])
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_notes_and_marks_are_beside_their_move_as_text_and_hidden_from_other_seats(page, out):
    record = dataclasses.replace(load_match(out, 1), notes={1: "<i>why not</i>"})
    open_replay(page, record, marks={1: "Costs <1> point."})
    expect(page.locator("#frame-1 .note")).to_have_text("<i>why not</i>")
    expect(page.locator("#frame-1 .mistake")).to_have_text("Costs <1> point.")
    expect(page.locator("#marks .costly")).to_have_count(1)
    page.locator("#mistakes a").click()
    expect(page.locator("#sentence")).to_contain_text("<i>why not</i> Costs <1> point.")
    page.select_option("#viewer", "1")
    expect(page.locator(".note, .mistake")).to_have_count(0)
