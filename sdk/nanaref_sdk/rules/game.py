"""One match, move by move."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Self, TypeAlias

from nanaref_sdk.rules.cards import (
    DECK,
    DISCARD,
    HAND_SIZE,
    PASS,
    Cards,
    Choice,
    Play,
    legal_plays,
)
from nanaref_sdk.rules.scoring import PENGUINS, Rules
from nanaref_sdk.rules.view import Event, EventKind, Outcome, View

Move: TypeAlias = tuple[str, int] | tuple[str, int, int] | tuple[str, int, int, int]
"""("play", seat, start, count), ("pass", seat), ("keep", seat, position) or ("discard", seat)."""

# There are few distinct values, and looking one up is quicker than building it.
_cards = cache(Cards)


@cache
def _event(kind: str, seat: int, cards: Cards | None = None) -> Event:
    return Event(EventKind(kind), seat, cards)


class IllegalMove(ValueError):
    """A move against the rules. The message is worded to follow the name of whoever made it."""


class Game:
    """The full state of a match, hidden cards included.

    `deal(round)` gives each round's 63 cards: seat 0's hand, then seat 1's and so on, then the
    pile from its top. It is called before the previous round's cards are cleared.

    The seat `turn` moves next: it keeps or discards if cards are `offered`, and otherwise plays
    or passes. A move that raises `IllegalMove` changes nothing.
    """

    def __init__(self, rules: Rules, deal: Callable[[int], Sequence[int]]) -> None:
        self.rules = rules
        self.deal = deal
        self.round = 0
        self.points: tuple[int, ...] = (0,) * rules.seats
        self.penguins: tuple[int, ...] = (PENGUINS,) * rules.seats
        self.winners: tuple[int, ...] = ()
        self.history: list[Event] = []
        self.moves: list[Move] = []
        self._start_round(leader=0)

    def _start_round(self, leader: int) -> None:
        deck = tuple(self.deal(self.round))
        if tuple(sorted(deck)) != DECK:
            raise ValueError("a deck is nine cards of each value from 1 to 7")
        dealt = self.rules.seats * HAND_SIZE
        self.hands = [deck[start : start + HAND_SIZE] for start in range(0, dealt, HAND_SIZE)]
        self.pile = deck[dealt:]
        self.discards: tuple[int, ...] = ()
        self.table: Cards | None = None
        self.table_seat: int | None = None
        self.passes = 0
        self.offered: Cards | None = None
        self.drawn = False
        self.out: tuple[int, ...] = ()
        self.turn = leader
        self.history.append(_event("round_start", leader))

    @property
    def over(self) -> bool:
        return bool(self.winners)

    def legal_plays(self) -> tuple[Play, ...]:
        """The plays open to the seat on turn, weakest first."""
        if self.offered or self.winners:
            return ()
        return legal_plays(self.hands[self.turn], self.table)

    def pass_while_forced(self) -> tuple[Play, ...]:
        """Pass for seats with no legal play, until one has a choice. Returns its legal plays."""
        while not (self.offered or self.winners):
            if plays := legal_plays(self.hands[self.turn], self.table):
                return plays
            self.pass_turn()
        return ()

    def apply(self, choice: Choice) -> None:
        """Make the move that a bot's `play` or `place` returned."""
        if choice is DISCARD:
            self.discard()
        elif choice is PASS:
            self.pass_turn()
        elif isinstance(choice, Play):
            self.play(*choice)
        else:
            self.keep(choice)

    def play(self, start: int, count: int, value: int = 0) -> None:
        """Play `count` cards from position `start`. A `value`, if given, must be theirs."""
        if self.offered or self.winners:
            raise self._wrong_phase("played cards")
        seat, beaten = self.turn, self.table
        hand = self.hands[seat]
        end = start + count
        if count < 1:
            raise _bad_play(start, count, "a play needs at least one card")
        if start < 0 or end > len(hand):
            raise _bad_play(start, count, f"the hand has only positions 0 to {len(hand) - 1}")
        cards = _cards(count, hand[start])
        if count > 1 and hand[start:end].count(cards.value) != count:
            raise _bad_play(start, count, "they are not one value")
        if value and value != cards.value:
            raise _bad_play(start, count, f"the value there is {cards.value}, not {value}")
        if beaten and cards <= beaten:
            raise _bad_play(start, count, f"{cards} does not beat {beaten}")

        self.hands[seat] = hand[:start] + hand[end:]
        self.table, self.table_seat, self.passes = cards, seat, 0
        self.moves.append(("play", seat, start, count))
        self.history.append(_event("play", seat, cards))
        if count == len(hand):
            self._go_out(beaten)
        elif beaten:
            self.offered = beaten
        else:
            self._end_turn()

    def pass_turn(self) -> None:
        """Pass. The top card of the pile, if there is one, is then offered."""
        if self.offered or self.winners:
            raise self._wrong_phase("passed")
        if not self.table:
            raise IllegalMove("chose to pass, but the table is empty and the leader must play")
        self.passes += 1
        self.moves.append(("pass", self.turn))
        self.history.append(_event("pass", self.turn))
        if self.pile:
            self.offered, self.drawn = _cards(1, self.pile[0]), True
            self.pile = self.pile[1:]
        else:
            self._end_turn()

    def keep(self, position: int) -> None:
        """Put the offered cards before the card now at `position`."""
        seat, cards = self.turn, self.offered
        if not cards:
            raise self._wrong_phase("kept cards")
        hand = self.hands[seat]
        if not 0 <= position <= len(hand):
            raise IllegalMove(
                f"kept cards at position {position}, but the positions are 0 to {len(hand)}"
            )
        self.hands[seat] = hand[:position] + (cards.value,) * cards.count + hand[position:]
        self.moves.append(("keep", seat, position))
        self.history.append(_event("keep", seat, None if self.drawn else cards))
        self._end_turn()

    def discard(self) -> None:
        """Discard the offered cards."""
        cards = self.offered
        if not cards:
            raise self._wrong_phase("discarded")
        self.discards += (cards.value,) * cards.count
        self.moves.append(("discard", self.turn))
        self.history.append(_event("discard", self.turn, cards))
        self._end_turn()

    def view(self, move_time: float = 1.0) -> View:
        """What the seat on turn may know."""
        return View(
            seat=self.turn,
            hand=self.hands[self.turn],
            table=self.table,
            legal_plays=self.legal_plays(),
            can_pass=bool(self.table and not self.offered and not self.winners),
            offered=self.offered,
            drawn=self.drawn,
            hand_sizes=tuple(map(len, self.hands)),
            pile_size=len(self.pile),
            discards=self.discards,
            table_seat=self.table_seat,
            passes=self.passes,
            points=self.points,
            penguins=self.penguins,
            out=self.out,
            round=self.round,
            mode=self.rules.mode,
            highest_wins=self.rules.highest_wins,
            move_time=move_time,
            history=tuple(self.history),
        )

    def outcome(self, seat: int) -> Outcome:
        return Outcome(seat, self.points, self.penguins, self.winners)

    def copy(self) -> Self:
        """An independent game in the same state. It costs about as much as one move."""
        clone = object.__new__(type(self))
        clone.__dict__.update(self.__dict__)
        clone.hands = self.hands.copy()
        clone.history = self.history.copy()
        clone.moves = self.moves.copy()
        return clone

    def _wrong_phase(self, attempt: str) -> IllegalMove:
        if self.winners:
            return IllegalMove(f"{attempt}, but the match is over")
        expected = "keep or discard" if self.offered else "play or pass"
        return IllegalMove(f"{attempt}, but it had to {expected}")

    def _go_out(self, beaten: Cards | None) -> None:
        if beaten:
            self.discards += (beaten.value,) * beaten.count
        self.out += (self.turn,)
        self.history.append(_event("out", self.turn, beaten))
        self._end_turn()
        if len(self.out) == self.rules.seats - 1:
            self._end_round(loser=self.turn)

    def _end_turn(self) -> None:
        self.offered, self.drawn = None, False
        hands = self.hands
        seats = len(hands)
        turn = (self.turn + 1) % seats
        while not hands[turn]:
            turn = (turn + 1) % seats
        self.turn = turn
        if self.passes and (table := self.table):
            holding = seats - len(self.out)
            rivals = holding if self.table_seat in self.out else holding - 1
            if self.passes == rivals:
                # The turn has gone right round, so it is already with the new leader.
                self.discards += (table.value,) * table.count
                self.table, self.table_seat, self.passes = None, None, 0
                self.history.append(_event("trick_end", turn, table))

    def _end_round(self, loser: int) -> None:
        self.history.append(_event("round_end", loser))
        self.points = self.rules.points_after(self.points, self.out)
        self.penguins = self.rules.penguins_after(self.penguins, loser)
        self.winners = self.rules.winners(self.points, self.penguins)
        if not self.winners:
            self.round += 1
            self._start_round(leader=loser)


def _bad_play(start: int, count: int, reason: str) -> IllegalMove:
    cards = "1 card" if count == 1 else f"{count} cards"
    return IllegalMove(f"played {cards} at position {start}, but {reason}")
