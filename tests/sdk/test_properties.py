"""What holds in every position of random matches."""

import contextlib
import random
from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from helpers import event_code, lazy_history
from nanaref.runner.transport.encoding import encode_decision, encode_history, encode_request
from nanaref_sdk import (
    DISCARD,
    PASS,
    Game,
    IllegalMove,
    Mode,
    Play,
    Rules,
    known_cards,
    packed,
    sample_game,
)
from nanaref_sdk.dealing import Deal, decision_seed
from nanaref_sdk.packed import after_beating
from nanaref_sdk.rules import DECK
from nanaref_sdk.serving import wire
from nanaref_sdk.v1 import bot_pb2 as pb
from sdk.plain_wire import view_in

variants = st.builds(Rules, st.integers(3, 6), st.sampled_from(Mode), st.booleans())
seeds = st.integers(0, 2**32)


def random_choice(game, rng):
    hand = game.hands[game.turn]
    if game.offered and game.offered.value in hand and rng.random() < 0.7:
        return hand.index(game.offered.value)
    if game.offered:
        return rng.choice([DISCARD, DISCARD, rng.randint(0, len(hand))])
    return rng.choice([*game.legal_plays()[-3:], *[PASS] * bool(game.table)])


def positions(rules, seed, share=1.0):
    """Yields the game before each move, with that move."""
    rng = random.Random(seed)
    game = Game(rules, Deal(b"properties", seed).deck)
    while not game.over:
        choice = random_choice(game, rng)
        if rng.random() < share:
            yield game, choice
        game.apply(choice)


def all_cards(game):
    loose = [
        cards.value for cards in (game.table, game.offered) if cards for _ in range(cards.count)
    ]
    return tuple(sorted([*sum(game.hands, ()), *game.pile, *game.discards, *loose]))


def decision_in(game):
    """The plain Decision for the seat on turn."""
    seed = decision_seed(5, len(game.history))
    row = packed.ROW.unpack(packed.row_of(game.view(), seed))
    plays = [count << 9 | value << 6 | start for start, count, value in game.legal_plays()]
    history = encode_history(map(event_code, game.history))
    request = encode_request([encode_decision(row, plays, history, None, 0.25)], 0.02)
    return pb.DecideRequest.FromString(request).decisions[0]


@given(variants, seeds)
def test_all_63_cards_are_always_accounted_for(rules, seed):
    for game, _ in positions(rules, seed):
        assert all_cards(game) == DECK


@given(variants, seeds)
def test_no_hand_is_ever_reordered(rules, seed):
    for game, choice in positions(rules, seed):
        after = game.copy()
        after.apply(choice)
        for old, new in zip(game.hands, after.hands, strict=True):
            short, long = sorted((old, new), key=len)
            cuts = (long[:at] + long[at + len(long) - len(short) :] for at in range(len(short) + 1))
            assert after.round > game.round or short in cuts


@given(variants, seeds)
def test_the_legal_plays_are_those_that_brute_force_finds(rules, seed):
    for game, _ in positions(rules, seed, share=0.05):
        hand, accepted = game.hands[game.turn], []
        for start in range(-1, len(hand) + 1):
            for count in range(-1, 11):
                with contextlib.suppress(IllegalMove):
                    game.copy().play(start, count)
                    accepted.append(Play(start, count, hand[start]))
        assert list(game.legal_plays()) == sorted(accepted, key=lambda p: (p.cards, p.start))


@given(variants, seeds)
def test_every_match_ends(rules, seed):
    for moves, (game, _) in enumerate(positions(rules, seed)):  # noqa: B007
        assert moves < 20_000
    assert game.winners
    assert 3 <= game.round + 1 <= 5 or rules.mode is Mode.BASIC


@given(variants, seeds)
def test_games_that_differ_only_in_hidden_cards_send_identical_bytes(rules, seed):
    rng = random.Random(seed)
    for game, _ in positions(rules, seed, share=0.05):
        twin = game.copy()
        rivals = [seat for seat in range(rules.seats) if seat != game.turn]
        hidden = [*game.pile, *(card for seat in rivals for card in game.hands[seat])]
        rng.shuffle(hidden)
        for seat in rivals:
            twin.hands[seat] = tuple(hidden.pop() for _ in game.hands[seat])
        twin.pile, twin.moves, twin.deal = tuple(hidden), [], None
        assert decision_in(twin) == decision_in(game)


def test_a_forced_pass_a_drawn_card_and_positions_leave_no_trace():
    def what_seat_2_is_sent(hands, top_card, play, position):
        game = Game(Rules(3), lambda _: DECK)
        game.hands, game.pile = [*hands, (7, 1)], (top_card, 1)
        for choice in (play, PASS, position):
            game.apply(choice)
        return decision_in(game)

    forced = what_seat_2_is_sent([(5, 1), (1, 2)], 3, Play(0, 1, 5), 0)
    chosen = what_seat_2_is_sent([(2, 5), (7, 7)], 6, Play(1, 1, 5), 2)
    assert forced == chosen
    assert forced != what_seat_2_is_sent([(4, 1), (1, 2)], 3, Play(0, 1, 4), 0)


@given(variants, seeds)
def test_a_bot_can_tell_what_it_will_see_after_beating_the_table(rules, seed):
    for game, choice in positions(rules, seed, share=0.3):
        if isinstance(choice, Play) and game.table:
            view, after = game.view(), game.copy()
            after.apply(choice)
            assert bool(after.offered) == (choice.count < len(view.hand))
            if after.offered:
                view = view._replace(history=lazy_history(view.history))
                assert after_beating(view, choice) == after.view()


@given(variants, seeds)
def test_the_wire_carries_the_whole_view(rules, seed):
    for game, choice in positions(rules, seed, share=0.05):
        assert view_in(decision_in(game)) == game.view(0.25)
        assert wire.decode_choice(wire.answer_of(choice)) == choice


@given(variants, seeds)
def test_a_sampled_game_fits_the_view_and_its_history(rules, seed):
    rng = random.Random(seed)
    for game, choice in positions(rules, seed, share=0.05):
        view = game.view()
        guess = sample_game(view, rng)
        assert guess.view() == view
        assert all_cards(guess) == DECK
        for seat, known in enumerate(known_cards(view)):
            assert known <= Counter(game.hands[seat])
            assert known <= Counter(guess.hands[seat])
        guess.apply(choice)
