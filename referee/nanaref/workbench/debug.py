"""Asking a Bot class, in this process, the decisions of one seat of a recorded match."""

from collections.abc import Iterator
from dataclasses import dataclass

from nanaref.results.record import MatchRecord
from nanaref.results.replay import replay
from nanaref_sdk import wire
from nanaref_sdk.dealing import decision_seed
from nanaref_sdk.rules import Choice, Game, View
from nanaref_sdk.v1 import bot_pb2 as pb


@dataclass(frozen=True)
class Question:
    move: int
    game: Game
    """As it stands before the move. It changes when the next question is drawn."""
    view: View
    seed: int
    recorded: Choice | None
    """What the bot answered then, or None if the autopilot made this move."""


def questions(record: MatchRecord, seat: int, game: Game) -> Iterator[Question]:
    """Each decision that the seat had, as the referee put it, while the new `game` is played."""
    fault = record.fault_of(seat)
    encoder = wire.MatchEncoder(game, [""] * record.rules.seats, record.move_time)
    for _, choice in replay(record, game):
        move = len(game.moves) + 1
        if (
            game.turn == seat
            and move > record.scripted_moves
            and (game.offered or game.legal_plays())
        ):
            seed = decision_seed(record.seeds[seat], len(game.history))
            recorded = None if fault and move >= fault.move else choice
            sent = pb.Decision.FromString(encoder.decision(game.legal_plays(), seed))
            yield Question(move, game, wire.decode_view(sent), seed, recorded)
