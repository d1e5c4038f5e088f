"""Many matches in arrays, advanced together. `Games` mirrors `Game`, method for method."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nanaref_sdk.actions import ACTIONS, DISCARD_ACTION, KEEP_ACTION, PASS_ACTION
from nanaref_sdk.array_views import ROW_TYPE, Bools, Bytes, Ints, Views
from nanaref_sdk.arrays import log, planes
from nanaref_sdk.packed import cards_code
from nanaref_sdk.rules import DECK, MAX_SEATS, Game, Mode, Rules
from nanaref_sdk.rules.cards import COPIES, HAND_SIZE
from nanaref_sdk.rules.scoring import FIRST_OUT_POINTS, LATER_OUT_POINTS, PENGUINS, WINNING_POINTS

_SEATS = np.arange(MAX_SEATS)
_SORTED_DECK = np.array(DECK, np.uint8)
# A set of seats is a number with a bit for each.
_SEAT_COUNT = np.array([seats.bit_count() for seats in range(1 << MAX_SEATS)])


def _next_seat(seats: int, turn: int) -> int:
    """The first of a set of seats that comes after `turn`, going round."""
    following = ((turn + offset) % MAX_SEATS for offset in range(1, MAX_SEATS + 1))
    return next((seat for seat in following if seats >> seat & 1), turn)


_NEXT_SEAT = np.array(
    [[_next_seat(seats, turn) for turn in range(MAX_SEATS)] for seats in range(1 << MAX_SEATS)]
)
_ONE_CARD = 8  # a single card's code is this plus its value


class Games:
    """`count` matches, a row for each. Arrays with a column for each seat always have six.

    `deal(rows)` gives a deck for each of those rows, as `Game`'s `deal` does. Pass a seed instead
    to deal at random. Wherever `rows` is left out, it means every match.
    """

    def __init__(
        self, rules: Rules | None, count: int, deal: Callable[[Ints], ArrayLike] | int | None = None
    ) -> None:
        """With no `rules`, every row is over until it is given to `start`."""
        self._deal = deal if callable(deal) else _shuffler(deal)
        self.over: Bools = np.ones(count, bool)
        self.winners: Bools = np.zeros((count, MAX_SEATS), bool)
        self.seats, self.round, self.turn, self.passes = np.zeros((4, count), np.int64)
        self.hand_sizes, self.points, self.penguins = np.zeros((3, count, MAX_SEATS), np.uint8)
        self.log = log.Log(count)

        # Cards on the table or on offer are codes, and hands and discards are planes: see `planes`.
        self._basic, self._highest_wins, self._drawn = np.zeros((3, count), bool)
        self._table, self._table_seat, self._offered = np.zeros((3, count), np.int64)
        self._holding, self._pile_top, self._discarded = np.zeros((3, count), np.int64)
        self._out = np.zeros((count, MAX_SEATS), np.uint8)
        self._decks = np.zeros((count, len(DECK)), np.uint8)
        self._hands = np.zeros((3, count * MAX_SEATS), np.int64)
        self._discards = np.zeros((3, count), np.int64)
        if rules:
            self.start(rules)

    @classmethod
    def of(cls, games: Sequence[Game], copies: ArrayLike = 1, seed: int | None = None) -> Self:
        """Copy each game's current state into `copies` adjacent rows, with empty logs.

        `copies` is one number, or one for each game.
        """
        origins = np.repeat(np.arange(len(games)), np.asarray(copies, np.int64))
        self = cls(None, len(origins), seed)

        def fill(array: NDArray[Any], value_of: Callable[[Game], Any]) -> None:
            array[:] = np.array([value_of(game) for game in games])[origins]

        def padded(lists: Iterable[Iterable[int]], width: int) -> Bytes:
            joined = b"".join(bytes(values).ljust(width, b"\0") for values in lists)
            return np.frombuffer(joined, np.uint8).reshape(-1, width)

        def fill_seats(array: Bytes, values_of: Callable[[Game], Iterable[int]]) -> None:
            array[:] = padded(map(values_of, games), MAX_SEATS)[origins]

        fill(self.over, lambda game: game.over)
        fill(self.winners, lambda game: [seat in game.winners for seat in range(MAX_SEATS)])
        fill(self.seats, lambda game: game.rules.seats)
        fill(self.round, lambda game: game.round)
        fill(self.turn, lambda game: game.turn)
        fill(self.passes, lambda game: game.passes)
        fill(self._basic, lambda game: game.rules.mode is Mode.BASIC)
        fill(self._highest_wins, lambda game: game.rules.highest_wins)
        fill(self._drawn, lambda game: game.drawn)
        fill(self._table, lambda game: cards_code(game.table))
        fill(self._table_seat, lambda game: game.table_seat or 0)
        fill(self._offered, lambda game: cards_code(game.offered))
        fill(self._pile_top, lambda game: len(DECK) - len(game.pile))
        fill(self._discarded, lambda game: len(game.discards))
        fill_seats(self.hand_sizes, lambda game: map(len, game.hands))
        fill_seats(self.points, lambda game: game.points)
        fill_seats(self.penguins, lambda game: game.penguins)
        fill_seats(self._out, lambda game: game.out)
        self._holding[:] = (self.hand_sizes > 0) @ (1 << _SEATS)

        decks = (bytes(game.pile).rjust(len(DECK), b"\0") for game in games)
        self._decks[:] = padded(decks, len(DECK))[origins]
        discards = padded((game.discards for game in games), len(DECK))
        self._discards[:] = planes.from_cards(discards)[:, origins]
        hands: list[tuple[int, ...]] = []
        for game in games:
            hands += game.hands + [()] * (MAX_SEATS - len(game.hands))
        slots = (origins[:, None] * MAX_SEATS + _SEATS).ravel()
        self._hands[:] = planes.from_cards(padded(hands, len(DECK)))[:, slots]
        return self

    def __len__(self) -> int:
        return len(self.over)

    def start(self, rules: Rules, rows: ArrayLike | None = None) -> None:
        """Begin new matches in these rows."""
        rows = self._rows(rows)
        self.seats[rows] = rules.seats
        self._highest_wins[rows] = rules.highest_wins
        self._basic[rows] = rules.mode is Mode.BASIC
        for state in (self.over, self.winners, self.round, self.turn, self.points):
            state[rows] = 0
        self.log.lengths[rows] = 0
        self.penguins[rows] = PENGUINS * (rules.seats > _SEATS)
        self._start_round(rows)

    def views(self, rows: ArrayLike | None = None) -> Views:
        """What the seat on turn may know."""
        rows = self._rows(rows)
        turn, seats = self.turn[rows], self.seats[rows]
        view_rows = np.zeros(len(rows), ROW_TYPE)
        view_rows["seat"] = turn
        view_rows["table"] = self._table[rows]
        view_rows["table_seat"] = self._table_seat[rows]
        view_rows["passes"] = self.passes[rows]
        view_rows["offered"] = self._offered[rows]
        view_rows["drawn"] = self._drawn[rows]
        view_rows["round"] = self.round[rows]
        view_rows["basic"] = self._basic[rows]
        view_rows["highest_wins"] = self._highest_wins[rows]
        view_rows["pile_size"] = len(DECK) - self._pile_top[rows]

        # A list starts with its length.
        for name, by_seat, length in (
            ("hand_sizes", self.hand_sizes, seats),
            ("points", self.points, seats),
            ("penguins", self.penguins, seats),
            ("out", self._out, seats - _SEAT_COUNT[self._holding[rows]]),
        ):
            view_rows[name][:, 0] = length
            view_rows[name][:, 1:] = by_seat.take(rows, axis=0)
        slots = rows * MAX_SEATS + turn
        view_rows["hand"] = planes.to_cards(self._hands.take(slots, axis=1))
        view_rows["hand"][:, 0] = self.hand_sizes.take(slots)
        view_rows["discards"] = planes.to_cards(self._discards.take(rows, axis=1))
        view_rows["discards"][:, 0] = self._discarded[rows]
        return Views(view_rows)

    def is_placing(self, rows: ArrayLike | None = None) -> Bools:
        """Whether the seat on turn has cards to keep or discard."""
        return self._offered[self._rows(rows)] > 0

    def apply(self, actions: ArrayLike, rows: ArrayLike | None = None) -> Bools:
        """Make one move in each row. Returns which were legal: the others change nothing."""
        rows = self._rows(rows)
        actions = np.asarray(actions).astype(np.int64, casting="same_kind")
        if actions.shape != rows.shape:
            raise ValueError(f"{len(rows)} matches need as many actions, not {actions.shape}")
        places = actions >= DISCARD_ACTION
        legal: Bools = (actions >= 0) & (actions < ACTIONS) & ~self.over[rows]
        legal &= places == self.is_placing(rows)
        for is_of_kind, move in (
            (actions < PASS_ACTION, self._play),
            (actions == PASS_ACTION, self._pass_by_choice),
            (places, self._place),
        ):
            at = (legal & is_of_kind).nonzero()[0]
            if len(at):
                legal[at] = move(rows[at], actions[at])
        self._end_turn(rows[legal])
        return legal

    def pass_while_forced(self, rows: ArrayLike | None = None) -> None:
        """Pass for seats with no legal play, until each match has a choice or is over."""
        rows = self._rows(rows)
        rows = rows[~self.over[rows]]
        while len(rows):
            rows = rows[(self._table[rows] > 0) & (self._offered[rows] == 0)]
            if len(rows):
                hands = self._hands.take(rows * MAX_SEATS + self.turn[rows], axis=1)
                rows = rows[~planes.can_beat(hands, self._table[rows])]
            if len(rows):
                self._pass(rows)
                self._end_turn(rows)

    def _rows(self, rows: ArrayLike | None) -> Ints:
        return np.arange(len(self)) if rows is None else np.asarray(rows, np.int64)

    def _start_round(self, rows: Ints) -> None:
        decks = np.asarray(self._deal(rows), np.uint8).reshape(len(rows), len(DECK))
        if (np.sort(decks, axis=1, kind="stable") != _SORTED_DECK).any():
            raise ValueError("a deck is nine cards of each value from 1 to 7")
        seats = self.seats[rows]
        is_seated = seats[:, None] > _SEATS
        hands = planes.from_cards(decks[:, : MAX_SEATS * HAND_SIZE].reshape(-1, HAND_SIZE))
        self._hands[:, (rows[:, None] * MAX_SEATS + _SEATS).ravel()] = hands * is_seated.ravel()
        self.hand_sizes[rows] = HAND_SIZE * is_seated
        self._holding[rows] = (1 << seats) - 1
        self._decks[rows] = decks
        self._pile_top[rows] = HAND_SIZE * seats
        self._discards[:, rows] = 0
        for state in (self._discarded, self._out, self._offered, self._drawn):
            state[rows] = 0
        self._clear_table(rows)
        self.log.add(rows, self.turn[rows], log.ROUND_START)

    def _clear_table(self, rows: Ints) -> None:
        self._table[rows] = self._table_seat[rows] = self.passes[rows] = 0

    def _play(self, rows: Ints, actions: Ints) -> Bools:
        turn, beaten = self.turn[rows], self._table[rows]
        start = actions // COPIES
        count = actions - start * COPIES + 1
        slots = rows * MAX_SEATS + turn
        hands = self._hands.take(slots, axis=1)
        cards = planes.cards_at(hands, start, count)
        legal = cards > beaten
        if not legal.all():
            self._play(rows[legal], actions[legal])
            return legal

        self._hands[:, slots] = planes.without(hands, start, count)
        left = self.hand_sizes.take(slots) - count
        self.hand_sizes.put(slots, left)
        self._table[rows] = cards
        self._table_seat[rows] = turn
        self.passes[rows] = 0
        self._offered[rows] = beaten
        self.log.add(rows, turn, actions << log.ACTION_SHIFT | log.PLAY | cards)
        if not left.all():
            self._go_out(rows[left == 0])
        return legal

    def _pass_by_choice(self, rows: Ints, actions: Ints) -> Bools:
        legal = self._table[rows] > 0
        self._pass(rows[legal])
        return legal

    def _pass(self, rows: Ints) -> None:
        self.passes[rows] += 1
        self.log.add(rows, self.turn[rows], PASS_ACTION << log.ACTION_SHIFT | log.PASS)
        drawing = rows[self._pile_top[rows] < len(DECK)]
        top = self._pile_top[drawing]
        self._offered[drawing] = _ONE_CARD + self._decks.take(drawing * len(DECK) + top)
        self._drawn[drawing] = True
        self._pile_top[drawing] = top + 1

    def _place(self, rows: Ints, actions: Ints) -> Bools:
        turn, cards = self.turn[rows], self._offered[rows]
        position = actions - KEEP_ACTION  # -1 to discard
        slots = rows * MAX_SEATS + turn
        sizes = self.hand_sizes.take(slots)
        legal: Bools = position <= sizes
        if not legal.all():
            self._place(rows[legal], actions[legal])
            return legal

        # A seat that discards keeps no cards, and one that keeps discards none.
        keeps = position >= 0
        kept = cards * keeps
        hands = self._hands.take(slots, axis=1)
        self._hands[:, slots] = planes.with_cards(hands, position * keeps, kept)
        self.hand_sizes.put(slots, sizes + planes.count_of(kept))
        self._discard(rows, cards - kept)
        shown = cards * ~self._drawn[rows]
        events = np.where(keeps, log.KEEP | shown, log.DISCARD | cards)
        self.log.add(rows, turn, actions << log.ACTION_SHIFT | events)
        self._offered[rows] = self._drawn[rows] = 0
        return legal

    def _discard(self, rows: Ints, cards: Ints) -> None:
        size = self._discarded[rows]
        self._discards[:, rows] = planes.with_cards(self._discards.take(rows, axis=1), size, cards)
        self._discarded[rows] = size + planes.count_of(cards)

    def _go_out(self, rows: Ints) -> None:
        turn, beaten, holding = self.turn[rows], self._offered[rows], self._holding[rows]
        self._discard(rows, beaten)
        already_out = self.seats[rows] - _SEAT_COUNT[holding]
        self._out[rows, already_out] = turn
        self._holding[rows] = holding & ~(1 << turn)
        self._offered[rows] = 0
        self.log.add(rows, turn, log.OUT | beaten)

    def _end_turn(self, rows: Ints) -> None:
        """Hand the turn on, and end the trick or round, except where a seat has cards to place."""
        rows = rows[self._offered[rows] == 0]
        if not len(rows):
            return
        holding = self._holding[rows]
        self.turn[rows] = _NEXT_SEAT.take(holding * MAX_SEATS + self.turn[rows])
        rivals = _SEAT_COUNT[holding & ~(1 << self._table_seat[rows])]
        won = rows[self.passes[rows] == rivals]
        if len(won):
            cards = self._table[won]
            self._discard(won, cards)
            self._clear_table(won)
            self.log.add(won, self.turn[won], log.TRICK_END | cards)
        lost = rows[_SEAT_COUNT[holding] == 1]
        if len(lost):
            self._end_round(lost)

    def _end_round(self, rows: Ints) -> None:
        self.log.add(rows, self.turn[rows], log.ROUND_END)
        basic = self._basic[rows, None]
        is_seated = self.seats[rows, None] > _SEATS
        lost = self.turn[rows, None] == _SEATS
        was_first = self._out[rows, :1] == _SEATS
        gains = np.where(was_first, FIRST_OUT_POINTS, LATER_OUT_POINTS) * (is_seated & ~lost)
        self.points[rows] = points = self.points[rows] + gains * ~basic
        self.penguins[rows] = penguins = self.penguins[rows] - (lost & basic)

        best = points.max(axis=1, keepdims=True) * self._highest_wins[rows, None]
        wins_on_points = points >= np.maximum(WINNING_POINTS, best)
        someone_has_none = (is_seated & (penguins == 0)).any(axis=1, keepdims=True)
        wins_on_penguins = someone_has_none & (penguins > 0)
        self.winners[rows] = wins_on_points | wins_on_penguins
        self.over[rows] = self.winners[rows].any(axis=1)
        unfinished = rows[~self.over[rows]]
        if len(unfinished):
            self.round[unfinished] += 1
            self._start_round(unfinished)


def _shuffler(seed: int | None) -> Callable[[Ints], ArrayLike]:
    rng = np.random.default_rng(seed)
    return lambda rows: rng.permuted(np.tile(_SORTED_DECK, (len(rows), 1)), axis=1)
