"""Nana Toridori the way I play it at the table: rules of thumb and a bit of mood."""

from nanaref_sdk import DISCARD, PASS, Bot, hand_after, runs


class KitchenTable(Bot):
    def play(self, view):
        hand = view.hand
        groups = runs(hand)
        rivals = [n for seat, n in enumerate(view.hand_sizes) if n and seat != view.seat]
        danger = min(rivals, default=8) <= 2
        whole = [play for play in view.legal_plays if play in groups]  # weakest first

        # 1. If I can go out, go out.
        if whole and len(groups) == 1:
            return whole[0]
        # 2. Never break up a set, unless it is just me and someone who is nearly out.
        if not whole:
            if view.can_pass and not (danger and len(rivals) == 1):
                return PASS
            return view.legal_plays[0]
        # 3. Two groups left: take the trick with the big one, then lead the other.
        if len(groups) == 2 and whole[-1].count >= 3:
            return whole[-1]
        # 4. Pull out whatever is stuck between two matching groups.
        for play in whole:
            if len(runs(hand_after(hand, play))) == len(groups) - 2:
                return play
        # 5. Someone is nearly out: usually make it hard for them.
        if danger and self.rng.random() < 0.7:
            return whole[-1]
        # 6. Early on, don't waste a big set on small stuff.
        if view.can_pass and not danger and len(groups) > 3:
            if whole[0].count >= view.table.count + 2 and self.rng.random() < 0.75:
                return PASS
        # 7. Dump the junk, but mix it up so that nobody can read me.
        if len(whole) > 1 and whole[1].count == whole[0].count and self.rng.random() < 0.15:
            return whole[1]
        return whole[0]

    def place(self, view, cards):
        # 8. Cards that match go with my longest group of that number.
        matches = [run for run in runs(view.hand) if run.value == cards.value]
        if matches:
            return max(matches, key=lambda run: run.count).start
        # 9. With a way still to go, triples are keepers, and high pairs sometimes are.
        if len(runs(view.hand)) > 2:
            high_pair = cards.count == 2 and cards.value >= 6
            if cards.count >= 3 or (high_pair and self.rng.random() < 0.5):
                return self.rng.choice([0, len(view.hand)])
        # 10. Anything else is clutter.
        return DISCARD
