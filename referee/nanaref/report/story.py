"""A match in words."""

from collections.abc import Collection, Iterator, Sequence

from rich.cells import cell_len

from nanaref.results.record import Fault, MatchRecord, score_name, scores_of
from nanaref.results.replay import marked_hand, new_game, replay
from nanaref.text import count, listing
from nanaref_sdk.rules import PASS, Cards, Choice, EventKind, Game, Play, runs

_NUMBERS = ("three", "four", "five", "six", "seven", "eight", "nine")
VOID = "A ruling made this match void, so it counts for nothing."
UNCONFINED = "Played unconfined (no sandbox): a bot could have read the deals."


def seat_names(bots: Sequence[str]) -> list[str]:
    return [f"{name} ({seat})" if bots.count(name) > 1 else name for seat, name in enumerate(bots)]


def in_words(cards: Cards, article: str = "a") -> str:
    """Such as "a 6", "a pair of 6s" or "three 6s"."""
    if cards.count <= 2:
        return f"{article} {cards.value if cards.count == 1 else f'pair of {cards.value}s'}"
    return f"{article} {_NUMBERS[cards.count - 3]} {cards.value}s".removeprefix("a ")


def describe_move(game: Game, choice: Choice, in_private: bool, briefly: bool = False) -> str:
    """What the seat on turn is about to do. In private, it tells what only that seat knows."""
    if isinstance(choice, Play):
        return f"plays {choice.cards if briefly else in_words(choice.cards)}"
    if choice is PASS or not game.offered:
        must = "has to pass" if in_private and not game.legal_plays() else "passes"
        if not game.pile:
            return f"{must}; the pile is empty"
        return f"{must} and draws {f'a {game.pile[0]}' if in_private else 'a card'}"
    cards = f"the {game.offered}" if briefly else in_words(game.offered, "the")
    if not isinstance(choice, int):
        return f"discards {cards}"
    if game.drawn and not in_private:
        return "keeps the card"
    if briefly:
        return f"keeps {cards} that it {'drew' if game.drawn else 'beat'}"
    said = f"{'keeps' if game.drawn else 'picks up'} {cards}"
    return f"{said}, {_whereabouts(game, choice)}" if in_private else said


def _whereabouts(game: Game, position: int) -> str:
    hand, value = game.hands[game.turn], game.offered.value if game.offered else 0
    neighbours = hand[max(0, position - 1) : position + 1]
    if value in neighbours:
        joined = next(r for r in runs(hand) if r.value == value and r.start + r.count >= position)
        return f"beside {in_words(joined.cards, 'its')}"
    if len(neighbours) == 2:
        return f"between a {neighbours[0]} and a {neighbours[1]}"
    return f"on the {'right' if position else 'left'} of its hand"


def consequences(game: Game, events_before: int, names: Sequence[str]) -> Iterator[str]:
    """What the rules did by themselves after the last move."""
    for kind, seat, cards in game.history[events_before:]:
        if kind is EventKind.OUT:
            yield f"{names[seat]} is out."
        elif kind is EventKind.TRICK_END and cards:
            yield f"Nobody beats {in_words(cards, 'the')}, so {names[seat]} leads."
        elif kind is EventKind.ROUND_END:
            yield f"{names[seat]} loses the round."


def scoreline(game: Game, names: Sequence[str], forfeited: Collection[int]) -> str:
    scores = ("forfeited" if seat in forfeited else n for seat, n in enumerate(scores_of(game)))
    each = ", ".join(f"{name} {score}" for name, score in zip(names, scores, strict=True))
    return f"{score_name(game.rules).title()}: {each}."


def describe_forfeit(fault: Fault, name: str, in_private: bool) -> str:
    """The reason can name cards in its hand."""
    why = fault.summary if in_private else fault.kind
    return f"{name} forfeits ({why}). The autopilot takes its seat."


def verdict(record: MatchRecord, names: Sequence[str]) -> str:
    winners = [names[seat] for seat in record.credited_winners]
    forfeits = "".join(f" {names[fault.seat]} forfeited." for fault in record.faults)
    if not winners:
        return f"Nobody wins, since a forfeit is no win.{forfeits}"
    return f"{listing(winners)} {'wins' if len(winners) == 1 else 'share the win'}.{forfeits}"


class Narrator:
    """Tells moves as they are made, with all hands or as seat `viewer` sees them."""

    def __init__(self, game: Game, names: Sequence[str], viewer: int | None) -> None:
        self._game, self._names, self._viewer = game, names, viewer
        self._name_width = max(map(cell_len, names))
        self.forfeited: set[int] = set()
        self._round = -1
        self._events = len(game.history)

    def before(self, choice: Choice) -> Iterator[str]:
        """Call it while the game stands just before the move."""
        yield from self.catch_up()
        game = self._game
        in_private = self._viewer in (None, game.turn)
        line = f"{len(game.moves) + 1:4}  {self._name(game.turn)}  "
        said = describe_move(game, choice, in_private, briefly=True)
        line += f"{'(autopilot) ' * (game.turn in self.forfeited) + said:<30}"
        yield (f"{line}  {marked_hand(game, choice)}" if in_private else line).rstrip()

    def catch_up(self) -> Iterator[str]:
        """What has followed from the last move, and any new deal."""
        game = self._game
        yield from (f"      {said}" for said in consequences(game, self._events, self._names))
        self._events = len(game.history)
        if game.over or game.round > self._round >= 0:
            yield f"      {scoreline(game, self._names, self.forfeited)}"
        if game.round > self._round:
            self._round = game.round
            yield f"\nRound {game.round + 1}: {self._names[game.turn]} leads."
            for seat, hand in enumerate(game.hands):
                if self._viewer in (None, seat):
                    yield f"      {self._name(seat)}  {' '.join(map(str, hand))}"

    def _name(self, seat: int) -> str:
        return self._names[seat] + " " * (self._name_width - cell_len(self._names[seat]))


def tell_match(record: MatchRecord, viewer: int | None = None) -> Iterator[str]:
    names = seat_names(record.bots)
    yield f"Match {record.id}, {record.rules.mode} mode, {count(len(record.rounds), 'round')}."
    yield "Seats: " + ", ".join(f"{seat} {name}" for seat, name in enumerate(record.bots))
    game = new_game(record)
    narrator = Narrator(game, names, viewer)
    faults = {fault.move: fault for fault in record.faults}
    for _, choice in replay(record, game):
        yield from narrator.catch_up()
        if fault := faults.get(len(game.moves) + 1):
            narrator.forfeited.add(fault.seat)
            in_private = viewer in (None, fault.seat)
            yield f"   !  {describe_forfeit(fault, names[fault.seat], in_private)}"
        yield from narrator.before(choice)
    yield from narrator.catch_up()
    yield f"\n{verdict(record, names)}"
    if not record.sandboxed:
        yield UNCONFINED
