"""Planning and card counting: join runs, and end with what the unseen cards cannot beat."""

from nanaref_sdk import DISCARD, Bot, Cards, Discard, Play, View, hand_after, runs, unseen


def turns_needed(hand: tuple[int, ...]) -> float:
    """One for each run, but less where a single run lies between two that could be joined."""
    values = [run.value for run in runs(hand)]
    return len(values) - 0.4 * sum(a == b for a, b in zip(values, values[2:], strict=False))


def danger(view: View, play: Play) -> float:
    """The share of the unseen cards whose value is still plentiful enough to beat the play."""
    hidden = unseen(view)
    threats = sum(left for value, left in hidden.items() if Cards(left, value) > play.cards)
    return threats / (sum(hidden.values()) or 1)


class Counter(Bot):
    def play(self, view: View) -> Play:
        def cost(play: Play) -> float:
            turns = turns_needed(hand_after(view.hand, play))
            # With one run to go, a play that nobody beats wins the lead, and so the round.
            return turns + danger(view, play) / 2 if turns == 1 else turns

        return min(view.legal_plays, key=cost)

    def place(self, view: View, cards: Cards) -> int | Discard:
        equals = [run for run in runs(view.hand) if run.value == cards.value]
        return max(equals, key=lambda run: run.count).start if equals else DISCARD
