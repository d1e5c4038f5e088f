"""A match as the states that the replay page draws. The page itself knows no rules."""

from collections.abc import Iterator, Sequence
from typing import Any

from nanaref.report import wording
from nanaref.report.story import FAULTS_IN_WORDS
from nanaref.results.record import Fault, MatchRecord, scores_of
from nanaref.results.replay import choice_of, new_game
from nanaref_sdk.rules import MAX_SEATS, PASS, Cards, Choice, Game, Play

Frame = dict[str, Any]

_HANDS = [f"hand{seat}" for seat in range(MAX_SEATS)]
_ABOUT_A_MOVE = ("by", "privately", "whyPrivately", "left", "landed", "forfeit", "then", "scored")
_NO_MOVE: Frame = dict.fromkeys(_ABOUT_A_MOVE)


def replay_frames(record: MatchRecord, names: Sequence[str]) -> tuple[list[Frame], str]:
    """A frame for each deal and each move, and why the match ended.

    After the first, a frame holds only what has changed. The record must follow the rules.
    """
    game = new_game(record)
    frames = []
    before: Frame = {}
    for frame in _whole_frames(record, game, names):
        frames.append({k: v for k, v in frame.items() if v != before[k]} if before else frame)
        before = frame
    forfeited = [fault.seat for fault in record.faults]
    return frames, wording.explain_ending(game, names, forfeited)


def _whole_frames(record: MatchRecord, game: Game, names: Sequence[str]) -> Iterator[Frame]:
    # A round's last move also deals the next, so its last state is kept as the deal begins.
    round_ends = []
    deal = game.deal

    def keep_and_deal(round_number: int) -> Sequence[int]:
        round_ends.append(game.copy())
        return deal(round_number)

    game.deal = keep_and_deal
    faults = {fault.move: fault for fault in record.faults}
    forfeited = set()
    for number, round_ in enumerate(record.rounds, 1):
        trick = 0
        yield _state(game) | _deal(game, names) | {"round": number, "trick": trick}
        for move in round_.moves:
            seat = game.turn
            if not game.table:
                trick += 1
            choice = choice_of(move, game.hands[seat])
            fault = faults.get(len(game.moves) + 1)
            if fault:
                forfeited.add(seat)
            mover = f"For {names[seat]}, the autopilot" if seat in forfeited else names[seat]
            frame = _move(game, choice, mover) | {"round": number, "trick": trick}
            if fault:
                frame["forfeit"] = _forfeit(fault, names[seat])

            events_before = len(game.history)
            game.apply(choice)
            after = round_ends.pop() if round_ends else game
            frame |= _state(after)
            if len(after.history) > events_before + 1:
                frame["then"] = " ".join(wording.consequences(after, events_before, names))
            if after is not game or game.over:
                frame["turn"] = None
                totals = wording.scoreline(after, names, forfeited)
                frame["scored"] = f"{wording.explain_scores(after, names)} {totals}"
            yield frame


def _deal(game: Game, names: Sequence[str]) -> Frame:
    why = "Each seat tries to get rid of its cards. The last one to hold any loses the round."
    if game.round:
        why = "The loser of a round leads the next."
    says = f"Round {game.round + 1} is dealt. {names[game.turn]} leads."
    return _NO_MOVE | {"says": says, "why": why}


def _move(game: Game, choice: Choice, mover: str) -> Frame:
    """What is said and outlined for the move that is about to be made."""
    frame = _NO_MOVE | {
        "by": game.turn,
        "says": f"{mover} {wording.describe_move(game, choice, in_private=False)}.",
        "why": wording.explain_move(game, choice, in_private=False),
    }
    if isinstance(choice, Play):
        frame["left"] = [choice.start, _digits(choice.cards)]
    elif choice is PASS:
        frame["privately"] = f"{mover} {wording.describe_move(game, choice, in_private=True)}."
        frame["whyPrivately"] = wording.explain_move(game, choice, in_private=True)
    elif isinstance(choice, int) and game.offered:
        frame["privately"] = f"{mover} {wording.describe_move(game, choice, in_private=True)}."
        frame["landed"] = [choice, game.offered.count]
    return frame


def _forfeit(fault: Fault, name: str) -> dict[str, str]:
    """The reason can name cards in the hand, so other seats are told only its kind."""
    kind = FAULTS_IN_WORDS[fault.kind]
    result = "It cannot win now, and an autopilot plays its cards."
    return {
        "says": f"{name} forfeits: it {kind}. {result}",
        "privately": f"{name} forfeits: it {fault.reason or kind}. {result}",
    }


def _state(game: Game) -> Frame:
    return dict(zip(_HANDS, map(_row, game.hands), strict=False)) | {
        "move": len(game.moves),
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
