"""How a bot plays, as against how well: counted from its latest matches."""

from collections import Counter
from collections.abc import Iterable

from nanaref.results.record import MatchRecord
from nanaref.results.replay import new_game, replay
from nanaref_sdk.rules import PASS, EventKind, Play

HABITS = {
    "Passes when it could play": ("passed", "could beat"),
    "Keeps the cards that it beats": ("kept beaten", "beaten"),
    "Keeps the card that it draws": ("kept drawn", "drawn"),
    "Plays two or more cards at once": ("sets", "plays"),
    "Is first out of a round": ("first out", "rounds"),
    "Loses a round": ("lost", "rounds"),
}


def count_habits(record: MatchRecord) -> list[Counter[str]]:
    """Count what each seat did in a match, and how often it had the chance."""
    game = new_game(record)
    seats = [Counter({"rounds": len(record.rounds)}) for _ in record.bots]
    for _, choice in replay(record, game):
        counts = seats[game.turn]
        if game.offered:
            kind = "drawn" if game.drawn else "beaten"
            counts[kind] += 1
            counts[f"kept {kind}"] += isinstance(choice, int)
        elif isinstance(choice, Play):
            counts["plays"] += 1
            counts["sets"] += choice.count > 1
            counts["could beat"] += bool(game.table)
            counts["first out"] += choice.count == len(game.hands[game.turn]) and not game.out
        elif choice is PASS and game.legal_plays():
            counts["could beat"] += 1
            counts["passed"] += 1
    for event in game.history:
        if event.kind is EventKind.ROUND_END:
            seats[event.seat]["lost"] += 1
    return seats


def shares(counted: Iterable[Counter[str]]) -> dict[str, float | None]:
    """For each habit, the share of its chances that were taken, or None if there were none."""
    total: Counter[str] = Counter()
    for counts in counted:
        total.update(counts)
    return {
        label: total[taken] / total[chances] if total[chances] else None
        for label, (taken, chances) in HABITS.items()
    }
