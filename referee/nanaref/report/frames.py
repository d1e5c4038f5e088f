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

_HAND_KEYS = [f"hand{seat}" for seat in range(MAX_SEATS)]


def replay_frames(record: MatchRecord, names: Sequence[str]) -> tuple[list[Frame], str]:
    """Return a frame for each deal and move, and why the match ended. The record must be legal.

    A frame has its move's captions, and only those parts of the state that have changed.
    """
    game = new_game(record)
    frames = []
    current: Frame = {}
    for frame, state in _captions_and_states(record, game, names):
        for key, value in state.items():
            if key not in current or current[key] != value:
                frame[key] = current[key] = value
        frames.append(frame)
    forfeited = [fault.seat for fault in record.faults]
    return frames, wording.explain_ending(game, names, forfeited)


def _captions_and_states(
    record: MatchRecord, game: Game, names: Sequence[str]
) -> Iterator[tuple[Frame, Frame]]:
    """Replay the match on `game`, and yield the captions and the state of each deal and move."""
    # A round's last move also deals the next round, so copy the game just before each deal.
    round_ends = []
    deal = game.deal

    def snapshot_and_deal(round_number: int) -> Sequence[int]:
        round_ends.append(game.copy())
        return deal(round_number)

    game.deal = snapshot_and_deal
    faults = {fault.move: fault for fault in record.faults}
    movers = list(names)
    forfeited = set()
    for round_ in record.rounds:
        hands = dict(zip(_HAND_KEYS, map(_encode_cards, game.hands), strict=False))
        yield _deal_captions(game, names), _state(game, game.turn) | hands
        for move in round_.moves:
            seat = game.turn
            fault = faults.get(len(game.moves) + 1)
            if fault:
                forfeited.add(seat)
                movers[seat] = f"For {names[seat]}, the autopilot"
            choice = choice_of(move, game.hands[seat])
            captions = _move_captions(game, choice, movers[seat])
            if fault:
                captions["forfeit"] = _forfeit_captions(fault, names[seat])

            events_before = len(game.history)
            game.apply(choice)
            after = round_ends.pop() if round_ends else game
            state = _state(after, seat)
            if len(after.history) > events_before + 1:
                captions["then"] = " ".join(wording.consequences(after, events_before, names))
            if after is not game or game.over:
                state["turn"] = None
                captions["scored"] = wording.explain_scores(after, names)
                captions["totals"] = wording.scoreline(after, names, forfeited)
            yield captions, state


def _deal_captions(game: Game, names: Sequence[str]) -> Frame:
    why = "Each seat tries to get rid of its cards. The last one to hold any loses the round."
    if game.round:
        why = "The loser of a round leads the next."
    says = f"Round {game.round + 1} is dealt. {names[game.turn]} leads."
    return {"round": game.round + 1, "says": says, "why": why}


def _move_captions(game: Game, choice: Choice, mover: str) -> Frame:
    """The captions, and the cards to outline, for the move that is about to be made."""
    captions: Frame = {
        "by": game.turn,
        "says": f"{mover} {wording.describe_move(game, choice, in_private=False)}.",
        "why": wording.explain_move(game, choice, in_private=False),
    }
    if isinstance(choice, Play):
        captions["left"] = [choice.start, str(choice.value) * choice.count]
    elif choice is PASS:
        captions["privately"] = f"{mover} {wording.describe_move(game, choice, in_private=True)}."
        captions["whyPrivately"] = wording.explain_move(game, choice, in_private=True)
    elif isinstance(choice, int) and game.offered:
        captions["privately"] = f"{mover} {wording.describe_move(game, choice, in_private=True)}."
        captions["landed"] = [choice, game.offered.count]
    return captions


def _forfeit_captions(fault: Fault, name: str) -> dict[str, str]:
    """A forfeit's captions. The reason can name cards, so other seats see only the kind."""
    kind = FAULTS_IN_WORDS[fault.kind]
    result = "It cannot win now, and an autopilot plays its cards."
    return {
        "says": f"{name} forfeits: it {kind}. {result}",
        "privately": f"{name} forfeits: it {fault.reason or kind}. {result}",
    }


def _state(game: Game, seat: int) -> Frame:
    """The game's state. It has only `seat`'s hand, since a move changes no other."""
    return {
        _HAND_KEYS[seat]: _encode_cards(game.hands[seat]),
        "turn": game.turn,
        "table": _encode_set(game.table),
        "tableSeat": game.table_seat,
        "offered": _encode_set(game.offered),
        "drawn": game.drawn,
        "pile": len(game.pile),
        "discards": _encode_cards(game.discards),
        "scores": scores_of(game),
        "out": game.out,
    }


def _encode_cards(cards: Sequence[int]) -> str:
    return bytes(cards).hex()[1::2]  # each card is one digit


@cache
def _encode_set(cards: Cards | None) -> str:
    return str(cards.value) * cards.count if cards else ""
