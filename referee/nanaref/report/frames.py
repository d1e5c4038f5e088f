"""A match as the states that the replay page draws. The page itself knows no rules."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from nanaref.report import wording
from nanaref.report.story import FAULTS_IN_WORDS
from nanaref.results.record import Fault, MatchRecord, scores_of
from nanaref.results.replay import choice_of, new_game
from nanaref_sdk.rules import MAX_SEATS, PASS, Cards, Choice, Game, Play

Frame = dict[str, Any]

_HANDS = [f"hand{seat}" for seat in range(MAX_SEATS)]


def replay_frames(record: MatchRecord, names: Sequence[str]) -> tuple[list[Frame], str]:
    """A frame for each deal and each move, and why the match ended. It must follow the rules.

    A frame has what is said of its move, and as much of the state as has changed.
    """
    game = new_game(record)
    frames = []
    shown: Frame = {}
    for frame, state in _told_with_states(record, game, names):
        for key, value in state.items():
            if key not in shown or shown[key] != value:
                frame[key] = shown[key] = value
        frames.append(frame)
    forfeited = [fault.seat for fault in record.faults]
    return frames, wording.explain_ending(game, names, forfeited)


def _told_with_states(
    record: MatchRecord, game: Game, names: Sequence[str]
) -> Iterator[tuple[Frame, Frame]]:
    # A round's last move also deals the next, so its last state is kept as the deal begins.
    round_ends = []
    deal = game.deal

    def keep_and_deal(round_number: int) -> Sequence[int]:
        round_ends.append(game.copy())
        return deal(round_number)

    game.deal = keep_and_deal
    faults = {fault.move: fault for fault in record.faults}
    movers = list(names)
    forfeited = set()
    for round_ in record.rounds:
        hands = dict(zip(_HANDS, map(_row, game.hands), strict=False))
        yield _deal(game, names), _state(game, game.turn) | hands
        for move in round_.moves:
            seat = game.turn
            fault = faults.get(len(game.moves) + 1)
            if fault:
                forfeited.add(seat)
                movers[seat] = f"For {names[seat]}, the autopilot"
            choice = choice_of(move, game.hands[seat])
            told = _move(game, choice, movers[seat])
            if fault:
                told["forfeit"] = _forfeit(fault, names[seat])

            events_before = len(game.history)
            game.apply(choice)
            after = round_ends.pop() if round_ends else game
            state = _state(after, seat)
            if len(after.history) > events_before + 1:
                told["then"] = " ".join(wording.consequences(after, events_before, names))
            if after is not game or game.over:
                state["turn"] = None
                totals = wording.scoreline(after, names, forfeited)
                told["scored"] = f"{wording.explain_scores(after, names)} {totals}"
            yield told, state


def _deal(game: Game, names: Sequence[str]) -> Frame:
    why = "Each seat tries to get rid of its cards. The last one to hold any loses the round."
    if game.round:
        why = "The loser of a round leads the next."
    says = f"Round {game.round + 1} is dealt. {names[game.turn]} leads."
    return {"round": game.round + 1, "says": says, "why": why}


def _move(game: Game, choice: Choice, mover: str) -> Frame:
    """What is said and outlined for the move that is about to be made."""
    told: Frame = {
        "by": game.turn,
        "says": f"{mover} {wording.describe_move(game, choice, in_private=False)}.",
        "why": wording.explain_move(game, choice, in_private=False),
    }
    if isinstance(choice, Play):
        told["left"] = [choice.start, str(choice.value) * choice.count]
    elif choice is PASS:
        told["privately"] = f"{mover} {wording.describe_move(game, choice, in_private=True)}."
        told["whyPrivately"] = wording.explain_move(game, choice, in_private=True)
    elif isinstance(choice, int) and game.offered:
        told["privately"] = f"{mover} {wording.describe_move(game, choice, in_private=True)}."
        told["landed"] = [choice, game.offered.count]
    return told


def _forfeit(fault: Fault, name: str) -> dict[str, str]:
    """The reason can name cards in the hand, so other seats are told only its kind."""
    kind = FAULTS_IN_WORDS[fault.kind]
    result = "It cannot win now, and an autopilot plays its cards."
    return {
        "says": f"{name} forfeits: it {kind}. {result}",
        "privately": f"{name} forfeits: it {fault.reason or kind}. {result}",
    }


def _state(game: Game, seat: int) -> Frame:
    """The game as it stands, with one seat's hand, since a move changes no other."""
    return {
        _HANDS[seat]: _row(game.hands[seat]),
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


@cache
def _digits(cards: Cards | None) -> str:
    return str(cards.value) * cards.count if cards else ""
