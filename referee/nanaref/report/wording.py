"""Sentences that describe a move, the rule behind it, and its consequences."""

from collections.abc import Collection, Iterator, Sequence
from functools import cache

from nanaref.results.record import score_name, scores_of
from nanaref.text import listing
from nanaref_sdk.rules import PASS, Cards, Choice, EventKind, Game, Mode, Play, runs
from nanaref_sdk.rules.cards import VALUES
from nanaref_sdk.rules.scoring import FIRST_OUT_POINTS, LATER_OUT_POINTS, WINNING_POINTS

_NUMBER_WORDS = (
    "no",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
)


@cache
def in_words(cards: Cards, article: str = "a") -> str:
    """Such as "a 6", "a pair of 6s" or "three 6s"."""
    if cards.count == 1:
        return f"{article} {cards.value}"
    if cards.count == 2:
        return f"{article} pair of {cards.value}s"
    several = f"{_NUMBER_WORDS[cards.count]} {cards.value}s"
    return several if article == "a" else f"{article} {several}"


def describe_move(game: Game, choice: Choice, in_private: bool, briefly: bool = False) -> str:
    """Describe the move about to be made. `in_private` adds what only its seat knows."""
    if isinstance(choice, Play):
        return f"plays {choice.cards if briefly else in_words(choice.cards)}"
    if choice is PASS or not game.offered:
        passes = "has to pass" if in_private and not game.legal_plays() else "passes"
        if not game.pile:
            return f"{passes}; the pile is empty"
        drawn = f"a {game.pile[0]}" if in_private else "a card"
        return f"{passes} and draws {drawn}"
    cards = f"the {game.offered}" if briefly else in_words(game.offered, "the")
    if not isinstance(choice, int):
        return f"discards {cards}"
    if game.drawn and not in_private:
        return "keeps the card"
    if briefly:
        return f"keeps {cards} that it {'drew' if game.drawn else 'beat'}"
    description = f"{'keeps' if game.drawn else 'picks up'} {cards}"
    if not in_private:
        return description
    return f"{description}, {_describe_position(game.hands[game.turn], game.offered.value, choice)}"


def _describe_position(hand: Sequence[int], value: int, position: int) -> str:
    """Describe where in the hand kept cards go."""
    neighbours = hand[max(0, position - 1) : position + 1]
    if value in neighbours:
        joined = next(r for r in runs(hand) if r.value == value and r.start + r.count >= position)
        return f"beside {in_words(joined.cards, 'its')}"
    if len(neighbours) == 2:
        return f"between a {neighbours[0]} and a {neighbours[1]}"
    return f"on the {'right' if position else 'left'} of its hand"


def explain_move(game: Game, choice: Choice, in_private: bool) -> str:
    """The rule behind the move that the seat on turn is about to make."""
    if game.offered:
        cards = "A drawn card" if game.drawn else "What a seat beats"
        return f"{cards} may be kept anywhere in the hand, or discarded."
    if not game.table:
        return "On an empty table, anything may be played."
    table = in_words(game.table, "the")
    if isinstance(choice, Play):
        if choice.count > game.table.count:
            return f"That beats {table}: more cards beat fewer."
        return f"That beats {table}: as many cards, of a higher value."
    if not in_private:
        return f"It cannot beat {table}, or chooses not to."
    if game.legal_plays():
        return f"It could beat {table}, but chooses not to."
    return f"To beat {table} it would need {_what_beats(game.table)}."


@cache
def _what_beats(table: Cards) -> str:
    more = f"{_NUMBER_WORDS[table.count + 1]} of a kind side by side"
    if table.value == max(VALUES):
        return more
    higher = {1: "a higher card", 2: "a higher pair"}
    return f"{higher.get(table.count, 'as many of a higher value')}, or {more}"


def consequences(game: Game, events_before: int, names: Sequence[str]) -> Iterator[str]:
    """Describe what the last move led to: a seat going out, or the end of a trick or round."""
    for index, (kind, seat, cards) in enumerate(game.history[events_before:], events_before):
        if kind is EventKind.OUT:
            yield f"{names[seat]} has no cards left, and is out."
        elif kind is EventKind.TRICK_END and cards:
            unbeaten = f"Nobody beats {in_words(cards, 'the')}"
            winner = next(e.seat for e in game.history[index::-1] if e.kind is EventKind.PLAY)
            if winner == seat:
                yield f"{unbeaten}, so {names[seat]} leads the next trick."
            else:
                yield (
                    f"{unbeaten}, but {names[winner]} is out, "
                    f"so the next seat still in leads: {names[seat]}."
                )
        elif kind is EventKind.ROUND_END:
            yield f"Only {names[seat]} still holds cards, and so loses the round."


def explain_scores(game: Game, names: Sequence[str]) -> str:
    """Explain a round's scores. `game` must be at the round's end, before any new deal."""
    loser = names[game.turn]
    if game.rules.mode is Mode.BASIC:
        return f"{loser} gives up a penguin."
    first = names[game.out[0]]
    return (
        f"{first} scores {FIRST_OUT_POINTS} for being first out, {loser} 0, "
        f"and everyone else {LATER_OUT_POINTS}."
    )


def scoreline(game: Game, names: Sequence[str], forfeited: Collection[int]) -> str:
    scores = ("forfeited" if seat in forfeited else n for seat, n in enumerate(scores_of(game)))
    each = ", ".join(f"{name} {score}" for name, score in zip(names, scores, strict=True))
    return f"{score_name(game.rules).title()}: {each}."


def explain_ending(game: Game, names: Sequence[str], forfeited: Collection[int]) -> str:
    """Why a match is over, and by what rule its winners win."""

    def who(seat: int) -> str:
        return f"the autopilot in {names[seat]}'s seat" if seat in forfeited else names[seat]

    if game.rules.mode is Mode.BASIC:
        cause = f"a seat runs out of penguins: {who(game.penguins.index(0))} has none"
        rule = "Every other seat wins"
    else:
        leaders = [seat for seat, points in enumerate(game.points) if points >= WINNING_POINTS]
        scores = listing([f"{who(seat)} has {game.points[seat]}" for seat in leaders])
        cause = f"a seat reaches {WINNING_POINTS} points: {scores}"
        rule = f"Every seat on {WINNING_POINTS} or more wins"
        if game.rules.highest_wins:
            rule = "Only the highest score wins"
    exception = ", unless it has forfeited" if set(game.winners) & set(forfeited) else ""
    return f"The match ends when {cause}. {rule}{exception}."
