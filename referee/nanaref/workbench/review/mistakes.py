"""A costly decision, described for its bot's author."""

from dataclasses import dataclass

from nanaref.report.wording import describe_move
from nanaref.results.replay import marked_hand
from nanaref.workbench.review.habits import classify_mistake
from nanaref.workbench.review.judging import Finding
from nanaref_sdk.rules import PASS, Choice, Game, Move


@dataclass(frozen=True)
class Option:
    """A choice, described for the reader."""

    words: str
    hand: str
    """The hand, with the cards that are played or kept in brackets."""


@dataclass(frozen=True)
class Mistake:
    match: int
    move: int
    made: Move
    better: Move
    cost: float
    interval: list[float]
    habit: str
    position: str
    """What the seat could see, apart from its hand."""
    made_in_words: Option
    better_in_words: Option
    note: str
    """The bot's own note on its move."""
    command: str


def describe_mistake(finding: Finding, command: str = "") -> Mistake:
    decision, better, cost = finding
    game = decision.game
    return Mistake(
        match=decision.record.id,
        move=decision.move,
        made=_as_move(game, decision.made),
        better=_as_move(game, better),
        cost=cost.mean,
        interval=cost.interval,
        habit=classify_mistake(decision.view, decision.made, better),
        position=_describe_position(game),
        made_in_words=_describe_choice(game, decision.made),
        better_in_words=_describe_choice(game, better),
        note=decision.record.notes.get(decision.move, ""),
        command=command,
    )


def _as_move(game: Game, choice: Choice) -> Move:
    after = game.copy()
    after.deal = lambda _: game.deal(game.round)  # the record may have no next round
    after.apply(choice)
    return after.moves[-1]


def _describe_choice(game: Game, choice: Choice) -> Option:
    # The card that a pass would have drawn is not the seat's to know.
    words = describe_move(game, choice, in_private=choice is not PASS)
    return Option(words, marked_hand(game, choice))


def _describe_position(game: Game) -> str:
    facing = f"table {game.table or 'empty'}"
    if game.offered:
        facing = f"{'drew' if game.drawn else 'beat'} {game.offered}, {facing}"
    rivals_hands = game.hands[game.turn + 1 :] + game.hands[: game.turn]
    sizes = "/".join(str(len(hand)) for hand in rivals_hands)
    return f"{facing}, rivals have {sizes} cards, pile {len(game.pile)}"
