"""Search: guess the hidden cards, play the round out after each choice, and pick the best."""

import time

from nanaref_sdk import (
    DISCARD,
    PASS,
    Bot,
    Cards,
    Choice,
    Discard,
    Game,
    Pass,
    Play,
    View,
    hand_after,
    runs,
    sample_game,
)

GUESSES = 24
CANDIDATES = 4


def runs_removed(hand: tuple[int, ...], play: Play) -> int:
    """1 for a whole run, 2 if that also joins its neighbours, and 0 for part of a run."""
    end = play.start + play.count
    before = hand[play.start - 1] if play.start else 0
    after = hand[end] if end < len(hand) else -1
    return 0 if play.value in (before, after) else 1 + (before == after)


def quick_choice(game: Game) -> Choice:
    """How every seat is imagined to play: it builds runs."""
    hand = game.hands[game.turn]
    if cards := game.offered:
        return hand.index(cards.value) if cards.value in hand else DISCARD
    return max(game.legal_plays(), key=lambda play: runs_removed(hand, play), default=PASS)


def points_after(game: Game, choice: Choice) -> int:
    """What the seat on turn scores in this round, as advanced mode counts."""
    seat, round_number = game.turn, game.round
    game = game.copy()
    game.apply(choice)
    while game.round == round_number and not game.over and seat not in game.out:
        game.apply(quick_choice(game))
    if game.round == round_number:
        return 0 if seat not in game.out else 4 if game.out[0] == seat else 2
    return 0 if game.turn == seat else 2  # a round's loser leads the next


class MonteCarlo(Bot):
    def play(self, view: View) -> Play | Pass:
        tidiest = sorted(view.legal_plays, key=lambda p: len(runs(hand_after(view.hand, p))))
        choices: list[Play | Pass] = [*tidiest[:CANDIDATES], *[PASS] * view.can_pass]
        if len(choices) == 1:
            return choices[0]
        # A fixed number of guesses repeats under a seed. The clock is only for a slow machine.
        deadline = time.perf_counter() + view.move_time / 2
        totals = dict.fromkeys(choices, 0)
        totals[choices[0]] = GUESSES // 8  # so few guesses are noisy: trust the rule of thumb a bit
        for _ in range(GUESSES):
            game = sample_game(view, self.rng)  # the same guess for each choice, to compare fairly
            for choice in choices:
                totals[choice] += points_after(game, choice)
            if time.perf_counter() > deadline:
                break
        return max(choices, key=totals.__getitem__)

    def place(self, view: View, cards: Cards) -> int | Discard:
        equals = [run for run in runs(view.hand) if run.value == cards.value]
        return max(equals, key=lambda run: run.count).start if equals else DISCARD
