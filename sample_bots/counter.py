"""Card counting: a run whose value is still plentiful will grow, so hold it and shed the others."""

from nanaref_sdk import (
    DISCARD,
    PASS,
    Bot,
    Cards,
    Discard,
    Pass,
    Play,
    View,
    hand_after,
    runs,
    unseen,
)


def turns_needed(hand: tuple[int, ...], hidden: dict[int, int]) -> float:
    values = [run.value for run in runs(hand)]
    can_join = sum(left == right for left, right in zip(values, values[2:], strict=False))
    chance_to_grow = sum(hidden[value] for value in set(values)) / (sum(hidden.values()) or 1)
    return len(values) - 0.4 * can_join - chance_to_grow


class Counter(Bot):
    def play(self, view: View) -> Play | Pass:
        hidden = unseen(view)
        after = {p: turns_needed(hand_after(view.hand, p), hidden) for p in view.legal_plays}
        best = min(after, key=after.__getitem__)
        is_progress = after[best] < turns_needed(view.hand, hidden)
        return best if is_progress or not view.can_pass else PASS

    def place(self, view: View, cards: Cards) -> int | Discard:
        equals = [run for run in runs(view.hand) if run.value == cards.value]
        return max(equals, key=lambda run: run.count).start if equals else DISCARD
