"""The replay page, in a real browser."""

import dataclasses
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from helpers import BAD_BOTS, nanaref, stdout_of
from nanaref.report.pages import replay_page
from nanaref.report.story import UNCONFINED, VOID
from nanaref.results.record import Fault, FaultKind, Host, Round, pack_moves
from nanaref.results.replay import choice_of
from nanaref.tournament.results import load_match
from nanaref_sdk import DISCARD, PASS, Game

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
    const caption = frames[index].scored ? all("#sentence") : [];
    const stage = all(".seat, #table, #outlines, .buttons button");
    const outside = [...stage, ...caption].filter(isOutside);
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


def ends_otherwise(record):
    """The match with the same first round, and then other moves, other winners and a forfeit."""
    decks = [round_.deck for round_ in record.rounds] * 2
    game = Game(record.rules, decks.__getitem__)
    for move in record.rounds[0].moves:
        game.apply(choice_of(move, game.hands[game.turn]))
    fault = Fault(game.turn, FaultKind.CRASH, len(game.moves) + 1)
    rounds = [record.rounds[0]]
    while not game.over:
        number, leader, first = game.round, game.turn, len(game.moves)
        while game.round == number and not game.over:
            game.apply(DISCARD if game.offered else next(iter(game.legal_plays()), PASS))
        rounds.append(Round(decks[number], leader, pack_moves(game.moves[first:])))
    return dataclasses.replace(
        record, rounds=tuple(rounds), scores=game.points, winners=game.winners, faults=(fault,)
    )


def round_buttons(page):
    return page.get_by_role("button", name=re.compile(r"Round \d"))


def all_that_is_shown(page):
    """What the eye, a tooltip or a screen reader gets."""
    tooltips = page.locator("[title]").evaluate_all("parts => parts.map(part => part.title)")
    slider = page.locator("#scrub").get_attribute("max"), page.locator("#marks").inner_html()
    body = page.locator("body")
    return page.title(), body.inner_text(), body.aria_snapshot(), tooltips, slider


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
    expect(page.locator("#link")).to_contain_text("Move 12")
    assert face_up(page) == [2]
    page.goto(pages["seat"] + "#move=7")
    assert face_up(page) == [1]
    page.go_back()
    expect(page.locator("#viewer")).to_have_value("2")
    assert face_up(page) == [2]
    page.goto(pages["seat"] + "#move=7&seat=all")
    assert len(face_up(page)) == 6


def test_matches_that_begin_alike_look_alike_until_they_differ(page, stored):
    record = dataclasses.replace(load_match(stored, 1), faults=())
    shown = []
    for each in (record, ends_otherwise(record)):
        open_replay(page, each)
        at_start = all_that_is_shown(page)
        page.get_by_role("button", name="Next round").click()
        shown.append((at_start, all_that_is_shown(page)))
    assert shown[0] == shown[1]


def test_the_result_is_shown_when_asked_for_or_reached_and_can_be_hidden_again(page, pages):
    page.goto(pages["all"])
    at_start = all_that_is_shown(page)
    page.get_by_role("button", name="Show the result").click()
    expect(page.locator("#verdict")).to_be_visible()
    expect(page.locator("#link")).to_contain_text("Move 0 of ")
    page.get_by_role("button", name="Hide the result").click()
    assert all_that_is_shown(page) == at_start
    page.keyboard.press("End")
    expect(page.locator("#verdict")).to_be_visible()
    page.get_by_role("button", name="Hide the result").click()
    assert all_that_is_shown(page) == at_start


def test_a_link_to_a_fault_opens_there_and_shows_nothing_later(page, out, pages):
    [fault] = load_match(out, 1).faults
    page.goto(f"{pages['all']}#move={fault.move}")
    expect(page.locator("#sentence")).to_contain_text("forfeits")
    expect(page.locator("#forfeits a")).to_be_visible()
    expect(page.locator("#verdict")).to_be_hidden()
    page.keyboard.press("Home")
    expect(page.locator("#moves .move")).to_have_count(fault.move)


def test_notices_are_not_hidden_with_the_result(page, out):
    open_replay(page, dataclasses.replace(load_match(out, 1), host=Host("none")), is_void=True)
    expect(page.get_by_text(VOID)).to_be_visible()
    expect(page.get_by_text(UNCONFINED)).to_be_visible()


def test_the_slider_can_be_dragged_to_the_end_and_then_has_the_true_length(page, pages):
    page.goto(pages["all"])
    box = page.locator("#scrub").bounding_box()
    for _ in range(2):  # a long match outgrows the slider's first length
        page.mouse.move(box["x"] + box["width"] / 2, box["y"] + 5)
        page.mouse.down()
        page.mouse.move(box["x"] + box["width"], box["y"] + 5, steps=5)
        page.mouse.up()
    expect(page.locator("#verdict")).to_be_visible()
    expect(page.locator("#scrub")).to_have_attribute("max", page.input_value("#scrub"))


def test_a_move_or_seat_that_does_not_exist_is_said(page, pages):
    page.goto(pages["seat"] + "#move=9999&seat=6")
    expect(page.locator("#problem")).to_have_text(re.compile("no seat 6.*no move 9999"))
    assert face_up(page) == [1]
    page.keyboard.press("ArrowRight")
    expect(page.locator("#problem")).to_be_hidden()


def test_a_forfeit_is_listed_marked_and_seen_from_every_seat(page, pages):
    page.goto(pages["all"])
    page.click("#reveal")
    expect(page.locator("#marks .forfeit")).to_have_count(1)
    assert page.locator("#marks .round").count() == round_buttons(page).count() > 1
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
    page.click("#reveal")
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
    expect(page.locator("#link")).to_have_text("Move 4")


def test_play_stays_longer_on_a_rounds_end_and_pauses_for_the_rules(page, out, pages):
    end = len(load_match(out, 1).rounds[0].moves)
    page.clock.install(time=0)
    page.goto(f"{pages['all']}#move={end - 1}")
    page.clock.pause_at(10_000)
    page.keyboard.press("Space")
    page.clock.run_for(5800)
    expect(page.locator("#sentence")).to_contain_text("for being first out")
    page.clock.run_for(200)
    expect(page.locator("#sentence")).to_contain_text("Round 2 is dealt")
    page.get_by_role("button", name="Rules").click()
    page.keyboard.press("ArrowRight")
    page.clock.run_for(10_000)
    expect(page.locator("#sentence")).to_contain_text("Round 2 is dealt")
    expect(page.locator("#play")).to_have_text("Play")


def test_the_listed_keys_work_from_every_kind_of_control(page, pages):
    page.goto(pages["seat"] + "#move=1")
    for control in ("#viewer", "#speed", "#scrub", "#play", "#link", "summary", "#frame-1"):
        for key, place in (("ArrowRight", "move=2"), ("Home", "round=1"), ("ArrowRight", "move=1")):
            page.press(control, key)
            assert page.get_attribute("#link", "href") == f"#{place}&seat=1"


@pytest.mark.parametrize("opens_with", ["mouse", "Space", "nothing"])
def test_after_choosing_a_seat_the_keys_step_and_play(page, pages, opens_with):
    page.goto(pages["all"])
    page.click("#viewer") if opens_with == "mouse" else page.focus("#viewer")
    if opens_with == "Space":
        page.keyboard.press("Space")
    page.keyboard.press("ArrowDown")
    if opens_with != "nothing":
        page.keyboard.press("Enter")
    expect(page.locator("#link")).to_have_attribute("href", "#round=1&seat=0")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#link")).to_have_attribute("href", "#move=1&seat=0")
    assert face_up(page) == [0]
    page.keyboard.press("Space")
    expect(page.locator("#play")).to_have_text("Pause")


def test_space_plays_after_a_button_was_clicked(page, pages):
    page.goto(pages["all"])
    page.click("#forward")
    page.keyboard.press("Space")
    expect(page.locator("#play")).to_have_text("Pause")


def test_a_focused_control_keeps_its_keys_and_the_list_is_one_stop(page, pages):
    page.goto(pages["all"])
    page.locator("#forward").press("Space")
    expect(page.locator("#play")).to_have_text("Play")
    page.locator("#speed").press("ArrowDown")
    expect(page.locator("#speed")).to_have_value("2")
    page.locator("#scrub").press("ArrowRight")
    expect(page.locator("#link")).to_have_text("Move 2")

    page.locator("#rounds button").last.press("Tab")
    expect(page.locator("#frame-2")).to_be_focused()
    page.keyboard.press("ArrowDown")
    expect(page.locator("#frame-3")).to_be_focused()
    page.keyboard.press("Tab")
    expect(page.locator("#moves :focus")).to_have_count(0)


@pytest.mark.parametrize("size", [(360, 640), (320, 568), (664, 390), (820, 1180), (1280, 720)])
def test_every_seat_and_the_controls_are_in_view_and_no_caption_is_cut_off(page, pages, size):
    page.set_viewport_size({"width": size[0], "height": size[1]})
    page.emulate_media(reduced_motion="reduce")
    page.goto(pages["all"])
    assert page.evaluate(UNREADABLE) == []


def test_the_page_alone_says_the_rules_who_went_out_each_score_and_who_won_and_why(page, out):
    record = load_match(out, 1)
    open_replay(page, record)
    page.click("#reveal")
    expect(page.locator("#verdict")).to_be_visible()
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
    expect(page.locator("#marks .costly")).to_have_count(1)
    page.locator("#mistakes a").click()
    expect(page.locator("#frame-1 .note")).to_have_text("<i>why not</i>")
    expect(page.locator("#frame-1 .mistake")).to_have_text("Costs <1> point.")
    expect(page.locator("#sentence")).to_contain_text("<i>why not</i> Costs <1> point.")
    page.select_option("#viewer", "1")
    expect(page.locator(".note, .mistake")).to_have_count(0)
