"""A bot's style of play, as distinct from its strength, counted from its latest matches."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from nanaref.results.record import MatchRecord
from nanaref.results.replay import new_game
from nanaref_sdk.rules import EventKind

# Each habit's label, and the names of two counts: how often it was done, and could have been.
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
    # A site counts hundreds of matches, so for speed the raw moves are applied directly.
    moves: list[Any] = [move for round_ in record.rounds for move in round_.moves]
    for move in moves:
        kind, counts = move[0], seats[game.turn]
        if kind == "play":
            _, seat, start, count = move
            counts["plays"] += 1
            if count > 1:
                counts["sets"] += 1
            if game.table:
                counts["could beat"] += 1
            if count == len(game.hands[seat]) and not game.out:
                counts["first out"] += 1
            game.play(start, count)
        elif kind == "pass":
            if game.legal_plays():
                counts["could beat"] += 1
                counts["passed"] += 1
            game.pass_turn()
        else:
            counts["drawn" if game.drawn else "beaten"] += 1
            if kind == "keep":
                counts["kept drawn" if game.drawn else "kept beaten"] += 1
                game.keep(move[2])
            else:
                game.discard()
    for event in game.history:
        if event.kind is EventKind.ROUND_END:
            seats[event.seat]["lost"] += 1
    return seats


def habit_rates(counted: Iterable[Counter[str]]) -> dict[str, float | None]:
    """For each habit, the share of its chances that were taken, or None if there were none."""
    total: Counter[str] = Counter()
    for counts in counted:
        total.update(counts)
    return {
        label: total[taken] / total[chances] if total[chances] else None
        for label, (taken, chances) in HABITS.items()
    }
