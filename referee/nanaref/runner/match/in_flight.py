"""The matches in flight: a row of the arrays and a sheet for each.

Each use of numpy has a fixed cost. So answers and forfeits are only gathered, and `advance` then
moves all their matches at once.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from nanaref.entries.snapshot import Snapshot
from nanaref.results.record import FaultKind, Host, MatchRecord, Timing
from nanaref.results.replay import choice_of
from nanaref.runner.limits import Limits
from nanaref.runner.match.record_builder import RecordBuilder
from nanaref.runner.spec import MatchSpec
from nanaref.runner.transport.messages import Answer, Answers, Batch, Ending, NoMove
from nanaref_sdk.actions import ACTIONS, PASS_ACTION, decode_action, encode_action
from nanaref_sdk.array_views import Ints
from nanaref_sdk.arrays import Games, weakest
from nanaref_sdk.dealing import decision_seed
from nanaref_sdk.packed import NO_ACTION
from nanaref_sdk.rules import MAX_SEATS, Choice, Game, IllegalMove, Outcome
from nanaref_sdk.rules.cards import HAND_SIZE

# A player is a number: one of the first two, or a bot's, from FIRST_BOT up.
_NOBODY, _AUTOPILOT, FIRST_BOT = range(3)
_NOW_AND_NEXT = np.array([[0], [1]], np.uint64)
_USUAL_ROUNDS, _SHARE_OF_CARDS_SHED = 3.4, 0.9  # means, over fields of the samples


class _AnsweredCall(NamedTuple):
    rows: Ints
    seconds: float
    overrun: float
    """How much of that its last decision alone must have taken."""
    actions: bytes
    placings: bytes


class InFlight:
    def __init__(self, most: int, limits: Limits) -> None:
        self.rows: dict[int, int] = {}
        """By the match's id."""
        self.builders: dict[int, RecordBuilder] = {}
        """By row."""
        self._games = Games(None, most, self._deal)
        self._limits = limits
        self._begun_count = 0
        self._newest_allowed: dict[int, int] = {}
        """For a player that may not be asked in all its matches, the last of `_order` for now."""
        self._free = list(reversed(range(most)))

        # By row.
        self._ids: Ints = np.zeros(most, np.int64)
        self._order: Ints = np.zeros(most, np.int64)
        self._waits_for = np.zeros(most, np.int64)
        self._max_decisions = np.zeros(most, np.int64)
        self._keeps_notes = np.zeros(most, bool)
        self._stops_early = np.zeros(most, bool)
        self._has_moved = np.zeros(most, bool)

        # By row and seat. A seat's player changes when the autopilot takes over.
        by_seat = (most, MAX_SEATS)
        self._first_players = np.zeros(by_seat, np.int32)
        self._players = np.zeros(by_seat, np.int32)
        self._seeds = np.zeros(by_seat, np.uint64)
        self._tokens = np.zeros(by_seat, "S16")
        self._events_told = np.zeros(by_seat, np.int64)
        self._decisions = np.zeros(by_seat, np.int64)
        self._seconds = np.zeros(by_seat)
        self._slowest = np.zeros(by_seat)
        self._banks_left = np.zeros(by_seat)

        # What has been gathered. A move or a placing is some rows and their actions.
        self._calls: list[_AnsweredCall] = []
        self._moves: list[tuple[Ints, Ints]] = []
        self._placings: list[tuple[Ints, Ints]] = []
        self._spelt_out_placings: dict[int, Answer] = {}
        self._begun: list[tuple[int, int]] = []

    def begin(self, specs: Sequence[MatchSpec], number_of: Callable[[Snapshot], int]) -> None:
        for rules in {spec.rules for spec in specs}:
            alike = [spec for spec in specs if spec.rules == rules]
            builders = list(map(RecordBuilder, alike))
            rows = np.array(list(map(self._take_row, builders)))
            self._ids[rows] = [spec.id for spec in alike]
            self._max_decisions[rows] = [spec.max_decisions for spec in alike]
            self._keeps_notes[rows] = [spec.keeps_notes for spec in alike]
            self._stops_early[rows] = [spec.stops_early for spec in alike]
            self._seeds[rows, : rules.seats] = [builder.seeds for builder in builders]
            self._tokens[rows, : rules.seats] = [builder.tokens for builder in builders]
            self._first_players[rows, : rules.seats] = [
                [number_of(bot) if bot else _AUTOPILOT for bot in spec.lineup] for spec in alike
            ]
            self._players[rows] = self._first_players[rows]
            for totals in (self._events_told, self._decisions, self._seconds, self._slowest):
                totals[rows] = 0
            self._banks_left[rows] = self._limits.time_bank
            self._games.start(rules, rows)
            self._has_moved[rows] = True
        for spec in specs:
            self._begun_count += 1
            self._order[self.rows[spec.id]] = self._begun_count
            for seat in spec.manual_seats:
                self._players[self.rows[spec.id], seat] = _NOBODY
        self._play_openings([spec for spec in specs if spec.opening])

    @property
    def can_advance(self) -> bool:
        return bool(self._calls or self._moves or self._has_moved.any())

    def advance(self) -> list[int]:
        """Make the gathered moves, and any forced passes. Returns the rows that are then over."""
        games = self._games
        self._count_calls()
        self._make_moves({})
        self._make_placings()
        rows = self._has_moved.nonzero()[0]
        if not len(rows):
            return []
        self._has_moved[rows] = False
        games.pass_while_forced(rows)
        players = self._players.take(self._slots(rows))
        is_over = games.over[rows] | (self._stops_early[rows] & (players == _AUTOPILOT))
        players[is_over] = _NOBODY
        self._waits_for[rows] = players
        piloted = rows[players == _AUTOPILOT]
        if len(piloted):
            self._moves.append((piloted, weakest(games.views(piloted))))
        over: list[int] = rows[is_over].tolist()
        return over

    def limit_to_oldest(self, player: int, seats: int | None) -> None:
        """Have a player asked only in its oldest matches, up to so many seats. None lifts that.

        The oldest match of all is every player's oldest, so no two matches wait for each other.
        """
        self._newest_allowed.pop(player, None)
        if seats is not None:
            order = np.sort(self._order[np.flatnonzero(self._first_players == player) // MAX_SEATS])
            if len(order) > seats:
                self._newest_allowed[player] = max(order[0], order[seats] - 1)

    def waiting(self) -> dict[int, int]:
        """How many decisions wait for each player that may be asked any."""
        counts = dict(enumerate(np.bincount(self._waits_for).tolist()))
        counts |= {
            player: 0 for player in self._newest_allowed if not len(self.waiting_for(player))
        }
        return {player: count for player, count in counts.items() if count}

    def waiting_for(self, player: int) -> Ints:
        """The rows, oldest match first."""
        rows = (self._waits_for == player).nonzero()[0]
        if player in self._newest_allowed:
            rows = rows[self._order[rows] <= self._newest_allowed[player]]
        oldest_first: Ints = rows[self._order[rows].argsort()]
        return oldest_first

    def waits_for_a_placing(self, row: int, player: int) -> bool:
        return bool(self._waits_for[row] == player and self._games.is_placing([row])[0])

    def held_by(self, player: int) -> Ints:
        """The row of each seat that the player's present process has been asked in."""
        self._count_calls()
        slots = np.flatnonzero(self._first_players == player)
        return slots[self._events_told.take(slots) > 0] // MAX_SEATS

    def under_way(self) -> dict[int, float]:
        """For each player, about how many whole matches its moves so far amount to."""
        games, rows = self._games, np.fromiter(self.builders, np.int64)
        shed = (1 - games.hand_sizes[rows].sum(axis=1) / (HAND_SIZE * games.seats[rows])).clip(0)
        rounds_played = games.round[rows] + np.minimum(1, shed / _SHARE_OF_CARDS_SHED)
        shares = rounds_played / np.maximum(_USUAL_ROUNDS, games.round[rows] + 1)
        by_player = np.bincount(self._first_players[rows].ravel(), shares.repeat(MAX_SEATS))
        return dict(enumerate(by_player.tolist()))

    def batch(self, rows: Ints, offers_placings: bool = False) -> Batch:
        """The questions for the seats that are on turn in these rows."""
        slots = self._slots(rows)
        log = self._games.log
        told = self._events_told.take(slots)
        events = log.lengths[rows]
        seeds, next_seeds = decision_seed(
            self._seeds.take(slots), events.astype(np.uint64) + _NOW_AND_NEXT
        )
        views = self._games.views(rows)
        views.rows["token"] = self._tokens.take(slots)
        views.rows["seed"] = seeds
        views.rows["first_event"] = told
        views.rows["new_events"] = events - told

        wants_notes = bool(self._keeps_notes[rows].any())
        placing_seeds = b""
        if offers_placings and not wants_notes:  # a note is filed under the move that is due
            placing_seeds = next_seeds.astype("<u4").tobytes()
        banks_left = []
        if self._limits.time_bank:
            banks_left = np.rint(1000 * self._banks_left.take(slots)).astype(int).tolist()
        new_events, move_time = log.codes(rows, told), self._limits.move_time
        return Batch(views, new_events, placing_seeds, banks_left, move_time, wants_notes)

    def draw_on_bank(self, row: int, seconds: float) -> None:
        """Take time from the bank of the seat on turn."""
        slot = row, self._games.turn[row]
        self._banks_left[slot] = max(0, self._banks_left[slot] - seconds)

    def forget_what_was_told(self, player: int) -> None:
        """Have the player sent each history whole, since its process has ended."""
        self._count_calls()
        self._events_told[self._first_players == player] = 0

    def take_answers(
        self, rows: Ints, answers: Answers, seconds: float, overrun: float = 0
    ) -> None:
        """Gather the answers of a call that took so long, its last decision at least `overrun`."""
        placings = answers.placings or Answers(bytes(len(answers.actions)), {}, {})
        self._calls.append(_AnsweredCall(rows, seconds, overrun, answers.actions, placings.actions))
        for at, note in answers.notes.items():
            self._keep_note(int(rows[at]), note)
        for at, answer in answers.others.items():
            self._judge(int(rows[at]), answer)
        for at, answer in placings.others.items():
            self._spelt_out_placings[int(rows[at])] = answer

    def charge(self, row: int, seconds: float) -> None:
        """Count a decision that got no answer."""
        self._calls.append(
            _AnsweredCall(np.array([row]), seconds, 0, NO_ACTION.to_bytes(2), bytes(2))
        )

    def take_begun(self) -> list[tuple[int, int]]:
        """A player and a match's id, for each seat that has made its first decision."""
        self._count_calls()
        begun = self._begun
        self._begun = []
        return begun

    def move(self, row: int, choice: Choice) -> None:
        self._moves.append((np.array([row]), np.array([encode_action(choice)])))

    def catch_up(self, row: int, moves: Sequence[Choice]) -> None:
        """Make those of a match's first moves, forced passes included, that it has yet to make."""
        for choice in moves[len(self._games.log.moves(row)) :]:
            self._games.apply([encode_action(choice)], [row])

    def legal_choice(self, row: int, answer: Answer | None, action: int) -> Choice | None:
        """The move in `answer`, or else in `action`. Without a legal one, the seat forfeits."""
        if answer is None and action >= ACTIONS:
            answer = NoMove(FaultKind.ILLEGAL, "sent a number that is no action", str(action))
        if isinstance(answer, NoMove):
            self.forfeit(row, answer.kind, answer.reason, reply=answer.reply, detail=answer.detail)
            return None
        game = self.game(row)
        choice = decode_action(game.view(), action) if answer is None else answer
        try:
            game.apply(choice)
        except IllegalMove as error:
            self.forfeit(row, FaultKind.ILLEGAL, str(error), reply=repr(choice), attempt=choice)
            return None
        return choice

    def forfeit(self, row: int, kind: FaultKind, reason: str, **evidence: Any) -> None:
        """Give the seat on turn to the autopilot. `evidence` goes to `add_fault`."""
        game = self.game(row)
        self.builders[row].add_fault(game, kind, reason, **evidence)
        self._players[row, game.turn] = _AUTOPILOT
        self._has_moved[row] = True

    def game(self, row: int) -> Game:
        """The match in the reference engine, which words what is wrong with a move."""
        spec = self.builders[row].spec
        game = Game(spec.rules, spec.deal.deck)
        for move in self._games.log.moves(row):
            game.apply(choice_of(move, game.hands[game.turn]))
        return game

    def seats_that_decided(self, row: int) -> list[int]:
        return [seat for seat, made in enumerate(self._decisions[row].tolist()) if made]

    def ending(self, row: int, seat: int) -> Ending:
        events = self._games.log.entries(row).astype("<u2").tobytes()
        token, bank_left = self.builders[row].tokens[seat], float(self._banks_left[row, seat])
        return Ending(token, self._outcome(row, seat), events, bank_left)

    def record(self, row: int, host: Host) -> MatchRecord:
        """Of a match that is over."""
        builder = self.builders[row]
        decisions = self._decisions[row].tolist()
        seconds = self._seconds[row].tolist()
        slowest = self._slowest[row].tolist()
        timings = [
            Timing(decisions[seat], round(seconds[seat] * 1e6), round(slowest[seat] * 1e6))
            for seat in range(builder.spec.rules.seats)
        ]
        log = self._games.log.entries(row).tolist()
        return builder.record(log, self._outcome(row, 0), tuple(timings), self._limits, host)

    def remove(self, row: int) -> None:
        """Free a row, whether or not its match is over."""
        if self._waits_for[row] == _AUTOPILOT:  # its move is ready
            self._moves = [(rows[rows != row], moves[rows != row]) for rows, moves in self._moves]
        self._free.append(self.rows.pop(self.builders.pop(row).spec.id))
        self._waits_for[row] = _NOBODY
        self._first_players[row] = _NOBODY
        self._has_moved[row] = False

    def _take_row(self, builder: RecordBuilder) -> int:
        row = self._free.pop()
        self.rows[builder.spec.id] = row
        self.builders[row] = builder
        return row

    def _deal(self, rows: Ints) -> np.typing.NDArray[np.uint8]:
        decks = [self.builders[row].next_deck() for row in rows.tolist()]
        return np.frombuffer(b"".join(decks), np.uint8)

    def _play_openings(self, specs: Sequence[MatchSpec]) -> None:
        for move in range(max((len(spec.opening) for spec in specs), default=0)):
            specs = [spec for spec in specs if move < len(spec.opening)]
            actions = [encode_action(spec.opening[move]) for spec in specs]
            self._games.apply(actions, [self.rows[spec.id] for spec in specs])

    def _keep_note(self, row: int, note: str) -> None:
        if self._keeps_notes[row]:
            self.builders[row].add_note(len(self._games.log.moves(row)) + 1, note)

    def _count_calls(self) -> None:
        """Add the gathered calls to their seats' totals, and gather the moves that they hold."""
        if not self._calls:
            return
        calls = self._calls
        self._calls = []
        sizes = [len(call.rows) for call in calls]
        rows = np.concatenate([call.rows for call in calls])
        slots = self._slots(rows)
        seconds = (np.array([call.seconds for call in calls]) / sizes).repeat(sizes)
        at_least = seconds.copy()
        lasts = np.cumsum(sizes) - 1
        at_least[lasts] = np.maximum(at_least[lasts], [call.overrun for call in calls])
        decisions = self._decisions.take(slots) + 1
        self._decisions.put(slots, decisions)
        self._events_told.put(slots, self._games.log.lengths[rows])
        self._seconds.put(slots, self._seconds.take(slots) + seconds)
        self._slowest.put(slots, np.maximum(self._slowest.take(slots), at_least))
        self._players.put(slots[decisions == self._max_decisions[rows]], _AUTOPILOT)
        firsts = rows[decisions == 1]
        if len(firsts):
            players = self._waits_for[firsts].tolist()
            self._begun += zip(players, self._ids[firsts].tolist(), strict=True)

        actions = np.frombuffer(b"".join([call.actions for call in calls]), "<u2")
        placings = np.frombuffer(b"".join([call.placings for call in calls]), "<u2")
        is_action = actions != NO_ACTION
        self._moves.append((rows[is_action], actions[is_action]))
        placed = placings.nonzero()[0]
        if len(placed):
            follows_a_play = (actions[placed] < PASS_ACTION) & ~self._games.is_placing(rows[placed])
            placed = placed[follows_a_play]
            self._placings.append((rows[placed], placings[placed]))

    def _make_moves(self, spelt_out: dict[int, Answer]) -> None:
        """`spelt_out` has, by row, the answers that a `NO_ACTION` among the moves stands for."""
        while self._moves:
            rows, actions = map(np.concatenate, zip(*self._moves, strict=True))
            self._moves = []
            self._has_moved[rows] = True
            is_legal = self._games.apply(actions, rows)
            for at in (~is_legal).nonzero()[0]:
                row = int(rows[at])
                self._judge(row, spelt_out.pop(row, None), int(actions[at]))

    def _make_placings(self) -> None:
        """Make the placings that came with plays, where the play has turned out to need one."""
        for rows, actions in self._placings:
            is_due = self._games.is_placing(rows)
            due = rows[is_due]
            slots = self._slots(due)
            self._decisions.put(slots, self._decisions.take(slots) + 1)
            self._moves.append((due, actions[is_due]))
        self._make_moves(self._spelt_out_placings)
        self._placings = []
        self._spelt_out_placings = {}

    def _judge(self, row: int, answer: Answer | None, action: int = 0) -> None:
        """Deal with an answer that is no action, or with an action that the arrays refused."""
        if (choice := self.legal_choice(row, answer, action)) is not None:
            assert answer is not None, "the two engines disagree"
            self.move(row, choice)

    def _outcome(self, row: int, seat: int) -> Outcome:
        games = self._games
        seats = self.builders[row].spec.rules.seats
        return Outcome(
            seat=seat,
            points=tuple(games.points[row, :seats].tolist()),
            penguins=tuple(games.penguins[row, :seats].tolist()),
            winners=tuple(games.winners[row].nonzero()[0].tolist()),
        )

    def _slots(self, rows: Ints) -> Ints:
        """Where the seats on turn are, in an array by row and seat."""
        return rows * MAX_SEATS + self._games.turn[rows]
