"""Each rule of docs/authors/rules.md, by name."""

import pytest

from nanaref_sdk import DISCARD, PASS, Cards, EventKind, Game, IllegalMove, Mode, Play, Rules
from nanaref_sdk.dealing import Deal
from nanaref_sdk.rules import DECK


def game_with(*hands, table=None, pile="77", **rules):
    """Seat 0 is on turn, and the last seat has played `table`."""
    game = Game(Rules(len(hands), **rules), lambda _: DECK)
    game.hands = [tuple(map(int, hand)) for hand in hands]
    game.pile = tuple(map(int, pile))
    if table:
        game.table, game.table_seat = Cards(len(table), int(table[0])), len(hands) - 1
    return game


def make(game, *choices):
    for choice in choices:
        game.apply(choice)


def test_the_deck_is_nine_cards_of_each_value():
    assert sorted(Deal(b"s", 1).deck(0)) == [value for value in range(1, 8) for _ in range(9)]
    with pytest.raises(ValueError, match="nine cards of each"):
        Game(Rules(), lambda _: [1] * 63)


@pytest.mark.parametrize("seats", [2, 7])
def test_a_match_has_three_to_six_seats(seats):
    with pytest.raises(ValueError, match="3 to 6 seats"):
        Rules(seats)


@pytest.mark.parametrize("seats", [3, 4, 5, 6])
def test_each_seat_gets_eight_cards_and_seat_0_leads(seats):
    deal = Deal(b"s", 1)
    game = Game(Rules(seats), deal.deck)
    assert [len(hand) for hand in game.hands] == [8] * seats
    assert (*sum(game.hands, ()), *game.pile) == deal.deck(0)
    assert game.turn == 0


@pytest.mark.parametrize(
    ("hand", "table", "choices", "hand_after", "table_after"),
    [
        ("353", "4", [Play(1, 1, 5), 2], "334", "5"),
        ("116", "7", [Play(0, 2, 1), DISCARD], "6", "1 1"),
        ("6665", "55", [Play(1, 2, 6), 1], "6555", "6 6"),
        ("2252", "4", [Play(2, 1, 5), 1], "2422", "5"),
        ("444441", "22", [Play(0, 5, 4), 0], "221", "4 4 4 4 4"),
    ],
)
def test_beaten_cards_are_kept_whole_at_any_position_or_discarded(
    hand, table, choices, hand_after, table_after
):
    game = game_with(hand, "1", "1", table=table)
    make(game, *choices)
    assert game.hands[0] == tuple(map(int, hand_after))
    assert str(game.table) == table_after
    assert game.discards == (tuple(map(int, table)) if DISCARD in choices else ())
    assert game.turn == 1


def test_more_cards_beat_fewer_and_then_the_higher_value_wins():
    assert Cards(1, 7) < Cards(2, 1) < Cards(2, 2) < Cards(5, 4)


@pytest.mark.parametrize(
    ("hand", "table", "choices", "reason"),
    [
        ("353", None, [Play(0, 2, 3)], "they are not one value"),
        ("222", "22", [Play(0, 2, 2)], "2 2 does not beat 2 2"),
        ("77", "11", [Play(0, 1, 7)], "7 does not beat 1 1"),
        ("353", None, [Play(0, 0, 3)], "at least one card"),
        ("353", None, [Play(-1, 1, 3)], "only positions 0 to 2"),
        ("353", None, [Play(2, 2, 3)], "only positions 0 to 2"),
        ("353", None, [Play(1, 1, 3)], "the value there is 5, not 3"),
        ("353", None, [PASS], "the leader must play"),
        ("353", None, [DISCARD], "had to play or pass"),
        ("353", "4", [0], "had to play or pass"),
        ("353", "4", [PASS, PASS], "had to keep or discard"),
        ("353", "4", [PASS, Play(1, 1, 5)], "had to keep or discard"),
        ("353", "4", [Play(1, 1, 5), 3], "positions are 0 to 2"),
        ("353", "4", [Play(1, 1, 5), -1], "positions are 0 to 2"),
    ],
)
def test_an_illegal_move_is_refused_with_its_reason_and_changes_nothing(
    hand, table, choices, reason
):
    game = game_with(hand, "1", "1", table=table)
    make(game, *choices[:-1])
    before = game.copy()
    with pytest.raises(IllegalMove, match=reason):
        game.apply(choices[-1])
    assert vars(game) == vars(before)


def test_a_pass_draws_the_top_card_to_keep_or_discard():
    game = game_with("12", "12", "12", "12", table="7", pile="456")
    make(game, PASS, 1, PASS, DISCARD)
    assert (game.hands[0], game.hands[1], game.discards, game.pile) == (
        (1, 4, 2),
        (1, 2),
        (5,),
        (6,),
    )


def test_with_an_empty_pile_a_pass_draws_nothing():
    game = game_with("12", "12", "12", table="7", pile="")
    game.pass_turn()
    assert (game.offered, game.turn, game.hands[0]) == (None, 1, (1, 2))


def test_a_seat_that_passed_may_play_on_its_next_turn():
    game = game_with("71", "51", "11", table="4", pile="")
    make(game, PASS, Play(0, 1, 5), DISCARD, PASS)
    assert game.legal_plays() == (Play(0, 1, 7),)


def test_a_trick_ends_once_the_last_passer_has_placed_its_card():
    game = game_with("12", "12", "12", table="7", pile="45")
    make(game, PASS, DISCARD, PASS)
    assert game.table == Cards(1, 7)
    game.keep(0)
    assert (game.table, game.turn, game.discards) == (None, 2, (4, 7))


def test_going_out_discards_the_beaten_cards_and_the_play_stays():
    game = game_with("44", "1", "1", table="3")
    game.play(0, 2)
    assert (game.out, game.offered, game.discards) == ((0,), None, (3,))
    assert (game.table, game.turn) == (Cards(2, 4), 1)


def test_after_a_seat_goes_out_all_must_pass_and_the_next_seat_leads():
    game = game_with("7", "12", "12", "12", pile="")
    make(game, Play(0, 1, 7), PASS, PASS)
    assert game.table == Cards(1, 7)
    game.pass_turn()
    assert (game.table, game.turn) == (None, 1)


def test_turns_wrap_round_and_skip_seats_that_are_out():
    game = game_with("1", "26", "36", "46", pile="")
    make(
        game, Play(0, 1, 1), Play(0, 1, 2), DISCARD, Play(0, 1, 3), DISCARD, Play(0, 1, 4), DISCARD
    )
    assert game.turn == 1


def finish_round(game):
    """Seats 0, 1 and 2 go out in that order."""
    game.hands = [(1,), (2,), (3,), (1, 2)]
    make(game, Play(0, 1, 1), Play(0, 1, 2), Play(0, 1, 3))


def test_first_out_scores_four_the_loser_nothing_and_leads_the_next_round():
    game = game_with("1", "1", "1", "1")
    finish_round(game)
    assert (game.points, game.round, game.turn, game.over) == ((4, 2, 2, 0), 1, 3, False)
    assert (game.discards, game.table, game.out, len(game.pile)) == ((), None, (), 31)
    assert [event.kind for event in game.history[-2:]] == [
        EventKind.ROUND_END,
        EventKind.ROUND_START,
    ]


@pytest.mark.parametrize(
    ("points", "highest_wins", "winners"),
    [
        ((8, 8, 6, 8), False, (0, 1)),
        ((8, 8, 6, 8), True, (0,)),
        ((6, 8, 6, 8), True, (0, 1)),
        ((4, 6, 6, 8), False, ()),
    ],
)
def test_every_seat_on_ten_wins_unless_highest_wins(points, highest_wins, winners):
    game = game_with("1", "1", "1", "1", highest_wins=highest_wins)
    game.points = points
    finish_round(game)
    assert game.winners == winners


def test_in_basic_mode_the_seat_that_runs_out_of_penguins_loses_and_all_others_win():
    game = game_with("1", "1", "1", "1", mode=Mode.BASIC)
    finish_round(game)
    assert (game.penguins, game.points, game.over) == ((2, 2, 2, 1), (0, 0, 0, 0), False)
    game.turn = 0
    finish_round(game)
    assert (game.penguins, game.winners) == ((2, 2, 2, 0), (0, 1, 2))
    with pytest.raises(IllegalMove, match="the match is over"):
        game.pass_turn()


def test_a_kept_drawn_card_is_private_and_a_discarded_one_is_public():
    game = game_with("12", "12", "12", "12", table="7", pile="45")
    make(game, PASS, 0, PASS, DISCARD)
    assert [event.cards for event in game.history[1:]] == [None, None, None, Cards(1, 5)]


def test_a_copy_is_independent():
    game = Game(Rules(), Deal(b"s", 1).deck)
    before = game.view()
    game.copy().apply(before.legal_plays[0])
    assert (game.view(), game.moves) == (before, [])
