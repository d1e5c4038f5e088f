"""Narrating a match move by move, for a terminal."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len

from nanaref.report.names import seat_names
from nanaref.report.wording import consequences, describe_move, explain_ending, scoreline
from nanaref.results.record import Fault, FaultKind, MatchRecord
from nanaref.results.replay import marked_hand, new_game, replay
from nanaref.text import count, listing, one_line
from nanaref_sdk.rules import Choice, Game

VOID = "A ruling made this match void, so it counts for nothing."
UNCONFINED = "Played unconfined (no sandbox): a bot could have read the deals."
FAULTS_IN_WORDS = {
    FaultKind.ILLEGAL: "made an illegal move",
    FaultKind.ERROR: "raised an error",
    FaultKind.TIMEOUT: "ran out of time",
    FaultKind.CRASH: "crashed",
    FaultKind.DISQUALIFIED: "had been disqualified",
}
_INDENT = " " * 6
_MOVE_WIDTH = 30


def describe_forfeit(fault: Fault, name: str, in_private: bool) -> str:
    """Say that a seat forfeits. The full reason can name cards, so it is given only in private."""
    why = fault.summary if in_private else fault.kind
    return f"{name} forfeits ({why}). The autopilot takes its seat."


def verdict(record: MatchRecord, names: Sequence[str]) -> str:
    """Who won, and who forfeited."""
    winners = [names[seat] for seat in record.credited_winners]
    forfeits = "".join(f" {names[fault.seat]} forfeited." for fault in record.faults)
    if not winners:
        return f"Nobody wins, since a forfeit is no win.{forfeits}"
    return f"{listing(winners)} {'wins' if len(winners) == 1 else 'share the win'}.{forfeits}"


class Narrator:
    """Describes moves as they are made, showing all hands or only what seat `viewer` sees."""

    def __init__(self, game: Game, names: Sequence[str], viewer: int | None) -> None:
        self._game = game
        self._names = names
        self._viewer = viewer
        self._name_width = max(map(cell_len, names))
        self.forfeited: set[int] = set()
        self._round: int | None = None
        self._events_seen = len(game.history)

    def before(self, choice: Choice, note: str = "") -> Iterator[str]:
        """Describe a move, with any note on it. Call this before the move is applied."""
        yield from self.catch_up()
        game = self._game
        in_private = self._viewer in (None, game.turn)
        description = describe_move(game, choice, in_private, briefly=True)
        if game.turn in self.forfeited:
            description = f"(autopilot) {description}"
        line = (
            f"{len(game.moves) + 1:4}  {self._padded_name(game.turn)}  {description:<{_MOVE_WIDTH}}"
        )
        if in_private:
            line += f"  {marked_hand(game, choice)}"
        if note:
            line += f'  "{one_line(note)}"'
        yield line.rstrip()

    def catch_up(self) -> Iterator[str]:
        """Describe the consequences of the last move, and any new deal."""
        game, names = self._game, self._names
        for sentence in consequences(game, self._events_seen, names):
            yield _INDENT + sentence
        self._events_seen = len(game.history)
        is_new_round = game.round != self._round
        if game.over or (is_new_round and self._round is not None):
            yield _INDENT + scoreline(game, names, self.forfeited)
        if game.over:
            yield _INDENT + explain_ending(game, names, self.forfeited)
        if is_new_round:
            self._round = game.round
            yield f"\nRound {game.round + 1}: {names[game.turn]} leads."
            for seat, hand in enumerate(game.hands):
                if self._viewer in (None, seat):
                    yield f"{_INDENT}{self._padded_name(seat)}  {' '.join(map(str, hand))}"

    def _padded_name(self, seat: int) -> str:
        return self._names[seat] + " " * (self._name_width - cell_len(self._names[seat]))


def narrate_match(record: MatchRecord, viewer: int | None = None) -> Iterator[str]:
    names = seat_names(record.bots)
    yield f"Match {record.id}, {record.rules.mode} mode, {count(len(record.rounds), 'round')}."
    yield "Seats: " + ", ".join(f"{seat} {name}" for seat, name in enumerate(record.bots))
    game = new_game(record)
    narrator = Narrator(game, names, viewer)
    faults = {fault.move: fault for fault in record.faults}
    for _, choice in replay(record, game):
        yield from narrator.catch_up()
        number = len(game.moves) + 1
        if fault := faults.get(number):
            narrator.forfeited.add(fault.seat)
            in_private = viewer in (None, fault.seat)
            yield f"   !  {describe_forfeit(fault, names[fault.seat], in_private)}"
        note = record.notes.get(number, "") if viewer in (None, game.turn) else ""
        yield from narrator.before(choice, note)
    yield from narrator.catch_up()
    yield f"\n{verdict(record, names)}"
    if not record.sandboxed:
        yield UNCONFINED
