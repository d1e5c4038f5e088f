"""Playing a record's moves through the rules again."""

import math
from collections.abc import Container, Iterator, Sequence
from typing import Any

from nanaref.results.record import MatchRecord, unpack_moves
from nanaref_sdk.rules import DISCARD, PASS, Choice, Game, IllegalMove, Move, Play, Rules
from nanaref_sdk.rules.cards import HAND_SIZE


class BrokenRecord(Exception):
    """A record that the rules cannot have produced. The message is phrased to follow "match 17"."""


def choice_of(move: Sequence[Any], hand: Sequence[int]) -> Choice:
    """The answer that makes `move` from `hand`."""
    if move[0] == "play":
        return Play(move[2], move[3], hand[move[2]] if 0 <= move[2] < len(hand) else 0)
    if move[0] == "keep":
        return int(move[2])
    if move[0] not in ("pass", "discard"):
        raise BrokenRecord("has a move of no known kind")
    return PASS if move[0] == "pass" else DISCARD


def new_game(record: MatchRecord) -> Game:
    def deck(round_number: int) -> bytes:
        if round_number >= len(record.rounds):
            raise ValueError(f"there is no deck for round {round_number + 1}")
        return record.rounds[round_number].deck

    try:
        return Game(record.rules, deck)
    except ValueError as error:
        raise BrokenRecord(f"has a bad deck: {error}") from None


def replay(record: MatchRecord, game: Game) -> Iterator[tuple[Move, Choice]]:
    """Yield each move with its choice, before applying it to `game`.

    Raises `BrokenRecord` unless the moves are legal and make exactly one whole match.
    """
    for round_number, round_ in enumerate(record.rounds):
        if (game.round, game.turn) != (round_number, round_.leader):
            raise BrokenRecord(f"does not start round {round_number + 1} as the rules do")
        for move in round_.moves:
            number = len(game.moves) + 1
            if game.over or move[1] != game.turn or game.round != round_number:
                raise BrokenRecord(f"has move {number} out of turn")
            choice = choice_of(move, game.hands[game.turn])
            yield move, choice
            try:
                game.apply(choice)
            except IllegalMove as error:
                raise BrokenRecord(f"has an illegal move {number}: it {error}") from None
            except ValueError as error:
                raise BrokenRecord(f"has a bad deck: {error}") from None
    if not game.over:
        raise BrokenRecord("stops before its end")


def own_decisions(record: MatchRecord, seats: Container[int]) -> Iterator[tuple[Game, Choice]]:
    """Yield each choice that the bot in one of `seats` made, with the game as it stood before it.

    That leaves out forced passes, scripted moves, and the autopilot's moves after a forfeit. The
    same `Game` is mutated between yields, so copy it to keep it.
    """
    game = new_game(record)
    forfeited_at = {fault.seat: fault.move for fault in record.faults}
    for number, (_, choice) in enumerate(replay(record, game), 1):
        was_asked = record.scripted_moves < number < forfeited_at.get(game.turn, math.inf)
        if game.turn in seats and was_asked and (game.offered or game.legal_plays()):
            yield game, choice


def orders_out(record: MatchRecord) -> Iterator[list[int]]:
    """For each round, the seats in the order in which they went out.

    It only counts cards, which is several times as quick as `replay`.
    """
    for round_ in record.rounds:
        sizes, out = [HAND_SIZE] * record.rules.seats, []
        table = offered = 0
        for move in unpack_moves(round_.packed_moves):
            kind, seat = move[0], move[1]
            if kind == "play":
                table, offered = move[3], table
                sizes[seat] -= table
                if not sizes[seat]:
                    out.append(seat)
            elif kind == "pass":
                offered = 1
            elif kind == "keep":
                sizes[seat] += offered
        yield out


def round_points(out: Sequence[int], seats: int) -> tuple[int, ...]:
    """Each seat's points for a round, as advanced mode counts them."""
    return Rules(seats).points_after((0,) * seats, out)


def marked_hand(game: Game, choice: Choice | None = None) -> str:
    """The hand of the seat to move, with the cards that `choice` plays or keeps in brackets."""
    words = [str(card) for card in game.hands[game.turn]]
    if isinstance(choice, Play) and 0 <= choice.start < choice.start + choice.count <= len(words):
        words[choice.start] = f"[{words[choice.start]}"
        words[choice.start + choice.count - 1] += "]"
    elif isinstance(choice, int) and game.offered and 0 <= choice <= len(words):
        words.insert(choice, f"[{game.offered}]")
    return " ".join(words)


def describe_position(game: Game, choice: Choice | None = None) -> str:
    facing = f"table  {game.table or 'empty'}"
    if game.offered:
        facing = f"{'drew' if game.drawn else 'beat'}  {game.offered}"
    return f"hand  {marked_hand(game, choice)}      {facing}"
