"""A match in words."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len

from nanaref.results.record import Fault, MatchRecord, score_name, scores_of
from nanaref.results.replay import marked_hand, new_game, replay
from nanaref.text import count
from nanaref_sdk.rules import PASS, Choice, EventKind, Game, Play

UNCONFINED = "Played unconfined (no sandbox): a bot could have read the deals."


def seat_names(bots: Sequence[str]) -> list[str]:
    return [f"{name} ({seat})" if bots.count(name) > 1 else name for seat, name in enumerate(bots)]


def describe_move(game: Game, choice: Choice, in_private: bool) -> str:
    """What the seat on turn is about to do. In private, it tells what only that seat knows."""
    if isinstance(choice, Play):
        return f"plays {choice.cards}"
    if choice is PASS:
        must = "has to pass" if in_private and not game.legal_plays() else "passes"
        if not game.pile:
            return f"{must}; the pile is empty"
        return f"{must} and draws {f'a {game.pile[0]}' if in_private else 'a card'}"
    cards = f"the {'drawn' if game.drawn else 'beaten'} {game.offered}"
    if not isinstance(choice, int):
        return f"discards {cards}"
    if in_private:
        return f"keeps {cards} at {choice}"
    return "keeps the drawn card" if game.drawn else f"keeps {cards}"


def consequences(game: Game, events_before: int, names: Sequence[str]) -> Iterator[str]:
    """What the rules did by themselves after the last move."""
    for kind, seat, cards in game.history[events_before:]:
        if kind is EventKind.OUT:
            yield f"{names[seat]} is out."
        elif kind is EventKind.TRICK_END:
            yield f"Nobody beats {cards}, so {names[seat]} leads."
        elif kind is EventKind.ROUND_END:
            yield f"{names[seat]} loses the round."


def scoreline(game: Game, names: Sequence[str]) -> str:
    scores = scores_of(game)
    each = ", ".join(f"{name} {score}" for name, score in zip(names, scores, strict=True))
    return f"{score_name(game.rules).title()}: {each}."


def describe_forfeit(fault: Fault, name: str) -> str:
    return f"{name} forfeits ({fault.summary}). The autopilot takes its seat."


def verdict(record: MatchRecord, names: Sequence[str]) -> str:
    winners = [names[seat] for seat in record.credited_winners]
    forfeits = "".join(f" {names[fault.seat]} forfeited." for fault in record.faults)
    if not winners:
        return f"Nobody wins, since a forfeit is no win.{forfeits}"
    return f"{' and '.join(winners)} {'wins' if len(winners) == 1 else 'win'}.{forfeits}"


class Narrator:
    """Tells moves as they are made, with all hands or as seat `viewer` sees them."""

    def __init__(self, game: Game, names: Sequence[str], viewer: int | None) -> None:
        self._game, self._names, self._viewer = game, names, viewer
        self._name_width = max(map(cell_len, names))
        self._round = -1
        self._events = len(game.history)

    def before(self, choice: Choice) -> Iterator[str]:
        """Call it while the game stands just before the move."""
        yield from self.catch_up()
        game = self._game
        in_private = self._viewer in (None, game.turn)
        line = f"{len(game.moves) + 1:4}  {self._name(game.turn)}  "
        line += f"{describe_move(game, choice, in_private):<30}"
        yield (f"{line}  {marked_hand(game, choice)}" if in_private else line).rstrip()

    def catch_up(self) -> Iterator[str]:
        """What has followed from the last move, and any new deal."""
        game = self._game
        yield from (f"      {said}" for said in consequences(game, self._events, self._names))
        self._events = len(game.history)
        if game.over or game.round > self._round >= 0:
            yield f"      {scoreline(game, self._names)}"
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
        if (fault := faults.get(len(game.moves) + 1)) and viewer in (None, fault.seat):
            yield f"   !  {describe_forfeit(fault, names[fault.seat])}"
        yield from narrator.before(choice)
    yield from narrator.catch_up()
    yield f"\n{verdict(record, names)}"
    if not record.sandboxed:
        yield UNCONFINED
