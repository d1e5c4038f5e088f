"""A match as the states that the replay page draws. The page itself knows no rules."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from nanaref.report.story import consequences, describe_forfeit, describe_move, seat_names, verdict
from nanaref.results.record import MatchRecord, scores_of
from nanaref.results.replay import new_game, replay
from nanaref_sdk.rules import MAX_SEATS, Cards, Choice, Game, Play

Frame = dict[str, Any]

_HANDS = [f"hand{seat}" for seat in range(MAX_SEATS)]
_NO_MOVE: Frame = dict.fromkeys(("by", "privately", "left", "landed", "forfeit", "then"))


def replay_frames(record: MatchRecord) -> list[Frame]:
    """One frame for each deal and each move. After the first, each holds only what has changed."""
    frames = list(_whole_frames(record))
    changes = (
        {key: value for key, value in frame.items() if value != before[key]}
        for before, frame in pairwise(frames)
    )
    return [frames[0], *changes]


def _whole_frames(record: MatchRecord) -> Iterator[Frame]:
    names = seat_names(record.bots)
    faults = {fault.move: fault for fault in record.faults}
    game, trick = new_game(record), 0
    for _, choice in replay(record, game):
        if game.history[-1].kind == "round_start":
            said = f"Round {game.round + 1} is dealt. {names[game.turn]} leads."
            trick = 0
            yield _state(game) | _NO_MOVE | {"says": said, "trick": trick}
        trick += not game.table
        after = _after(game, choice)
        name = names[game.turn]
        own = record.fault_of(game.turn)
        mover = f"For {name}, the autopilot" if own and own.move <= len(after.moves) else name
        publicly = f"{mover} {describe_move(game, choice, in_private=False)}."
        privately = f"{mover} {describe_move(game, choice, in_private=True)}."
        then = list(consequences(after, len(game.history), names))
        fault = faults.get(len(after.moves))
        yield _state(after) | {
            "round": game.round + 1,
            "turn": None if after.history[-1].kind == "round_end" else after.turn,
            "by": game.turn,
            "says": publicly,
            "privately": privately if privately != publicly else None,
            "left": [choice.start, _digits(choice.cards)] if isinstance(choice, Play) else None,
            "landed": [choice, game.offered.count]
            if isinstance(choice, int) and game.offered
            else None,
            "forfeit": fault and [describe_forfeit(fault, name, p) for p in (False, True)],
            "trick": trick,
            "then": " ".join([*then, verdict(record, names)] if after.over else then) or None,
        }


def _after(game: Game, choice: Choice) -> Game:
    """The state after a move, and before any new deal has swept the cards away."""
    moved = game.copy()
    round_ends = []

    def deal(round_number: int) -> Sequence[int]:
        round_ends.append(moved.copy())
        return game.deal(round_number)

    moved.deal = deal
    moved.apply(choice)
    return round_ends[0] if round_ends else moved


def _state(game: Game) -> Frame:
    return dict(zip(_HANDS, map(_row, game.hands), strict=False)) | {
        "move": len(game.moves),
        "round": game.round + 1,
        "turn": game.turn,
        "table": _digits(game.table),
        "tableSeat": game.table_seat,
        "offered": _digits(game.offered),
        "drawn": game.drawn,
        "pile": len(game.pile),
        "discards": _row(game.discards),
        "scores": scores_of(game),
        "out": game.out,
    }


def _row(cards: Sequence[int]) -> str:
    return bytes(cards).hex()[1::2]  # each card is one digit


def _digits(cards: Cards | None) -> str:
    return str(cards.value) * cards.count if cards else ""
