"""The matches in flight: a row of the arrays for each, and the referee's notes on it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np

from nanaref.entries.snapshot import Snapshot
from nanaref.results.record import Fault, FaultKind, Host, MatchRecord, Round, Timing, pack_moves
from nanaref.results.replay import choice_of, describe_position
from nanaref.runner.process.clock import Spent
from nanaref.runner.spec import MatchSpec
from nanaref.runner.transport.messages import (
    Answer,
    Answers,
    Batch,
    Ending,
    NoMove,
    encoded_history,
)
from nanaref.text import one_line, printable
from nanaref_sdk.actions import ACTIONS, PASS_ACTION, decode_action, encode_action
from nanaref_sdk.arrays import Games, weakest
from nanaref_sdk.arrays.log import ROUND_END, move_of
from nanaref_sdk.arrays.planes import Ints
from nanaref_sdk.dealing import decision_seed, numbers
from nanaref_sdk.rules import MAX_SEATS, Choice, Game, IllegalMove, Mode, Outcome
from nanaref_sdk.serving.packed import NO_ACTION

# What a row may wait for besides a bot, which is a number from FIRST_BOT up.
_NOTHING, _AUTOPILOT, FIRST_BOT = range(3)
_LONGEST_DETAIL = 10_000
_LONGEST_REPLY = 300
_LONGEST_NOTE = 200
_NOW_AND_NEXT = np.array([[0], [1]], np.uint64)
_ROUND_BREAK = b"\xff"


@dataclass
class _Notes:
    spec: MatchSpec
    seeds: tuple[int, ...]
    tokens: list[str]
    """They name the match to each of its seats."""
    decks: list[bytes] = field(default_factory=list)
    faults: dict[int, Fault] = field(default_factory=dict)
    said: dict[int, str] = field(default_factory=dict)
    """The bots' own notes, by move."""
    history: bytes = b""
    """Encoded, once the match is over."""


class _Call(NamedTuple):
    rows: Ints
    seconds: float
    actions: bytes
    placings: bytes


class InFlight:
    """Answers and forfeits are gathered, and `advance` then moves all their matches at once."""

    def __init__(self, most: int, move_time: float) -> None:
        self.rows: dict[int, int] = {}
        """By the match's id."""
        self.ids: Ints = np.zeros(most, np.int64)
        self._games, self._move_time = Games(None, most, self._deal), move_time
        self._notes: dict[int, _Notes] = {}
        self._free = list(reversed(range(most)))
        self._waits_for, self._most_decisions = np.zeros((2, most), np.int64)
        self._moves: list[tuple[Ints, Ints]] = []
        self._is_unsettled = np.zeros(most, bool)
        self._keeps_notes = np.zeros(most, bool)
        self._calls: list[_Call] = []
        self._placings: list[tuple[Ints, Ints]] = []
        self._odd_placings: dict[int, Answer] = {}
        self._begun: list[tuple[int, int]] = []

        by_seat = (most, MAX_SEATS)
        self._players, self._events_told, self._decisions = np.zeros((3, *by_seat), np.int64)
        self._seconds, self._slowest = np.zeros((2, *by_seat))
        self._seeds, self._tokens = np.zeros(by_seat, np.uint64), np.zeros(by_seat, "S16")

    def begin(self, specs: Sequence[MatchSpec], number_of: Callable[[Snapshot], int]) -> None:
        for rules in {spec.rules for spec in specs}:
            alike = [spec for spec in specs if spec.rules == rules]
            rows, seats = np.array([self._take_row(spec) for spec in alike]), rules.seats
            notes = [self._notes[row] for row in rows.tolist()]
            self.ids[rows] = [spec.id for spec in alike]
            self._most_decisions[rows] = [spec.most_decisions for spec in alike]
            self._keeps_notes[rows] = [spec.keeps_notes for spec in alike]
            self._seeds[rows, :seats] = [each.seeds for each in notes]
            self._tokens[rows, :seats] = [each.tokens for each in notes]
            self._players[rows, :seats] = [
                [number_of(bot) if bot else _AUTOPILOT for bot in spec.lineup] for spec in alike
            ]
            for totals in (self._events_told, self._decisions, self._seconds, self._slowest):
                totals[rows] = 0
            self._games.start(rules, rows)
            self._is_unsettled[rows] = True
        for spec in specs:
            for seat in spec.manual_seats:
                self._players[self.rows[spec.id], seat] = _NOTHING
        self._play_openings([spec for spec in specs if spec.opening])

    def _play_openings(self, specs: Sequence[MatchSpec]) -> None:
        for move in range(max((len(spec.opening) for spec in specs), default=0)):
            specs = [spec for spec in specs if move < len(spec.opening)]
            actions = [encode_action(spec.opening[move]) for spec in specs]
            self._games.apply(actions, [self.rows[spec.id] for spec in specs])

    @property
    def can_advance(self) -> bool:
        return bool(self._calls or self._moves or self._is_unsettled.any())

    def advance(self) -> list[int]:
        """Make the gathered moves, and any forced passes. Returns the rows that are then over."""
        games = self._games
        self._count_calls()
        self._make_moves({})
        self._make_placings()
        if not len(rows := self._is_unsettled.nonzero()[0]):
            return []
        self._is_unsettled[rows] = False
        games.pass_while_forced(rows)
        is_over = games.over[rows]
        self._waits_for[rows] = players = self._players.take(self._slots(rows)) * ~is_over
        if len(piloted := rows[players == _AUTOPILOT]):
            self._moves.append((piloted, weakest(games.views(piloted))))
        over: list[int] = rows[is_over].tolist()
        return over

    def waiting(self) -> dict[int, int]:
        """How many decisions wait for each player that has any."""
        counts = np.bincount(self._waits_for).tolist()
        return {player: count for player, count in enumerate(counts) if count}

    def waiting_for(self, player: int) -> Ints:
        """Oldest match first."""
        rows = (self._waits_for == player).nonzero()[0]
        oldest_first: Ints = rows[self.ids[rows].argsort()]
        return oldest_first

    def waits_for_a_placing(self, row: int, player: int) -> bool:
        return bool(self._waits_for[row] == player and self._games.is_placing([row])[0])

    def batch(self, rows: Ints, offers_placings: bool = False) -> Batch:
        slots, log, views = self._slots(rows), self._games.log, self._games.views(rows)
        wants_notes = bool(self._keeps_notes[rows].any())
        offers_placings = offers_placings and not wants_notes
        told, events, asked = self._events_told.take(slots), log.lengths[rows], views.rows
        asked["token"] = self._tokens.take(slots)
        seeds = decision_seed(self._seeds.take(slots), events.astype(np.uint64) + _NOW_AND_NEXT)
        asked["seed"], next_seeds = seeds[0], seeds[1].astype("<u4").tobytes() * offers_placings
        asked["first_event"], asked["new_events"] = told, events - told
        return Batch(views, log.codes(rows, told), next_seeds, self._move_time, wants_notes)

    def forget_what_was_told(self, player: int) -> None:
        self._count_calls()
        self._events_told[self._players == player] = 0

    def take_answers(self, rows: Ints, answers: Answers, seconds: float) -> None:
        """From a call that took so long."""
        actions, others, notes, placings = answers
        for at, note in notes.items():
            self._keep_note(int(rows[at]), note)
        placed = placings.actions if placings else bytes(len(actions))
        self._calls.append(_Call(rows, seconds, actions, placed))
        for at, answer in others.items():
            self._judge(int(rows[at]), answer)
        for at, answer in placings.others.items() if placings else ():
            self._odd_placings[int(rows[at])] = answer

    def charge(self, alone: Ints, seconds: float) -> None:
        """Count a decision that got no answer."""
        self._calls.append(_Call(alone, seconds, NO_ACTION.to_bytes(2), bytes(2)))

    def take_begun(self) -> list[tuple[int, int]]:
        """A player and a match's id, for each seat that has made its first decision."""
        begun, self._begun = self._begun, []
        return begun

    def move(self, row: int, choice: Choice) -> None:
        self._moves.append((np.array([row]), np.array([encode_action(choice)])))

    def hand_over(self, row: int) -> None:
        """Give every seat to the autopilot, with no fault."""
        self._players[row] = _AUTOPILOT
        self._is_unsettled[row] = True

    def forfeit(
        self,
        row: int,
        kind: FaultKind,
        reason: str,
        reply: str = "",
        detail: str = "",
        attempt: Choice | None = None,
        spent: Spent | None = None,
    ) -> None:
        """Hand the seat on turn to the autopilot, from this move on."""
        game = self.game(row)
        self._players[row, game.turn] = _AUTOPILOT
        self._is_unsettled[row] = True
        self._notes[row].faults[game.turn] = Fault(
            game.turn,
            kind,
            len(game.moves) + 1,
            one_line(reason),
            describe_position(game, attempt),
            one_line(reply[:_LONGEST_REPLY]),
            printable(detail[-_LONGEST_DETAIL:]),
            *((round(spent.used * 1e6), round(spent.forgiven * 1e6)) if spent else (None, None)),
        )

    def spec(self, row: int) -> MatchSpec:
        return self._notes[row].spec

    def faults(self, row: int) -> list[Fault]:
        return [fault for _, fault in sorted(self._notes[row].faults.items())]

    def game(self, row: int) -> Game:
        """The match in the reference engine, which words what is wrong with a move."""
        spec = self.spec(row)
        game = Game(spec.rules, spec.deal.deck)
        for move in self._games.log.moves(row):
            game.apply(choice_of(move, game.hands[game.turn]))
        return game

    def tokens_in_use(self, row: int) -> dict[int, str]:
        """Of the seats that have made a decision."""
        tokens, decisions = self._notes[row].tokens, self._decisions[row].tolist()
        return {seat: tokens[seat] for seat, made in enumerate(decisions) if made}

    def ending(self, row: int, seat: int) -> Ending:
        notes = self._notes[row]
        notes.history = notes.history or encoded_history(self._games.log.entries(row).astype("<u2"))
        return Ending(notes.tokens[seat], Outcome(seat, *self._result(row)), notes.history)

    def remove(self, row: int, host: Host) -> MatchRecord:
        points, penguins, winners = self._result(row)
        faults, notes = self.faults(row), self._notes[row]
        spec, seats = notes.spec, notes.spec.rules.seats
        self._free_row(row)
        moves = b"".join(map(_packed, self._games.log.entries(row).tolist())).split(_ROUND_BREAK)
        totals = (self._decisions, self._seconds, self._slowest)
        return MatchRecord(
            id=spec.id,
            rules=spec.rules,
            move_time=self._move_time,
            bots=spec.names or tuple(bot.name if bot else "autopilot" for bot in spec.lineup),
            seeds=notes.seeds,
            rounds=tuple(Round(d, m[0] & 7, m) for d, m in zip(notes.decks, moves, strict=False)),
            scores=points if spec.rules.mode is Mode.ADVANCED else penguins,
            winners=winners,
            faults=tuple(faults),
            host=host,
            notes=notes.said,
            scripted_moves=len(spec.opening),
            timings=tuple(
                Timing(decisions, round(seconds * 1e6), round(slowest * 1e6))
                for decisions, seconds, slowest in zip(
                    *(each[row, :seats].tolist() for each in totals), strict=True
                )
            ),
        )

    def abandon(self, row: int) -> None:
        """Free the row of an unfinished match, with any move that the autopilot has ready."""
        self._moves = [(rows[rows != row], actions[rows != row]) for rows, actions in self._moves]
        self._free_row(row)

    def _free_row(self, row: int) -> None:
        self._free.append(self.rows.pop(self._notes.pop(row).spec.id))
        self._waits_for[row] = _NOTHING
        self._is_unsettled[row] = False

    def _keep_note(self, row: int, note: str) -> None:
        if self._keeps_notes[row]:
            move = len(self._games.log.moves(row)) + 1
            self._notes[row].said[move] = one_line(note[:_LONGEST_NOTE])

    def _count_calls(self) -> None:
        """Once for all the calls of a sweep, since each use of numpy has a fixed cost."""
        if not self._calls:
            return
        (parts, times, *answers), self._calls = zip(*self._calls, strict=True), []
        rows, sizes = np.concatenate(parts), list(map(len, parts))
        slots, seconds = self._slots(rows), np.array(times).repeat(sizes)
        self._events_told.put(slots, self._games.log.lengths[rows])
        self._decisions.put(slots, decisions := self._decisions.take(slots) + 1)
        self._seconds.put(slots, self._seconds.take(slots) + seconds / np.repeat(sizes, sizes))
        self._slowest.put(slots, np.maximum(self._slowest.take(slots), seconds))
        self._players.put(slots[decisions == self._most_decisions[rows]], _AUTOPILOT)
        if len(firsts := rows[decisions == 1]):
            players = self._waits_for[firsts].tolist()
            self._begun += zip(players, self.ids[firsts].tolist(), strict=True)
        actions, placed = (np.frombuffer(b"".join(each), "<u2") for each in answers)
        self._moves.append((rows[is_action := actions != NO_ACTION], actions[is_action]))
        if len(at := placed.nonzero()[0]):
            at = at[(actions[at] < PASS_ACTION) & ~self._games.is_placing(rows[at])]
            self._placings.append((rows[at], placed[at]))

    def _make_moves(self, spelt_out: dict[int, Answer]) -> None:
        """`spelt_out` has, by row, the answers that a `NO_ACTION` among the moves stands for."""
        while self._moves:
            rows, actions = map(np.concatenate, zip(*self._moves, strict=True))
            self._moves = []
            self._is_unsettled[rows] = True
            for at in (~self._games.apply(actions, rows)).nonzero()[0]:
                row = int(rows[at])
                self._judge(row, spelt_out.pop(row, None), int(actions[at]))

    def _make_placings(self) -> None:
        """Those that came with plays. One counts only if its play has turned out to need it."""
        for rows, actions in self._placings:
            is_due = self._games.is_placing(rows)
            slots = self._slots(rows := rows[is_due])
            self._decisions.put(slots, self._decisions.take(slots) + 1)
            self._moves.append((rows, actions[is_due]))
        self._make_moves(self._odd_placings)
        self._placings, self._odd_placings = [], {}

    def _result(self, row: int) -> tuple[tuple[int, ...], tuple[int, ...], tuple[int, ...]]:
        games, seats = self._games, self.spec(row).rules.seats
        return (
            tuple(games.points[row, :seats].tolist()),
            tuple(games.penguins[row, :seats].tolist()),
            tuple(games.winners[row].nonzero()[0].tolist()),
        )

    def _take_row(self, spec: MatchSpec) -> int:
        row = self.rows[spec.id] = self._free.pop()
        tokens = numbers(spec.deal.secret, f"tokens {spec.id}", spec.rules.seats)
        seeds = spec.deal.seat_seeds(spec.rules.seats)
        self._notes[row] = _Notes(spec, seeds, [f"{token:016x}" for token in tokens])
        return row

    def _deal(self, rows: Ints) -> np.typing.NDArray[np.uint8]:
        notes = [self._notes[row] for row in rows.tolist()]
        for each in notes:
            each.decks.append(bytes(each.spec.deal.deck(len(each.decks))))
        return np.frombuffer(b"".join(each.decks[-1] for each in notes), np.uint8)

    def _slots(self, rows: Ints) -> Ints:
        """Where the seats on turn are, in an array by row and seat."""
        return rows * MAX_SEATS + self._games.turn[rows]

    def _judge(self, row: int, answer: Answer | None, action: int = 0) -> None:
        """Deal with an answer that is no action, or with an action that the arrays refused."""
        if answer is None and action >= ACTIONS:
            answer = NoMove("illegal", "sent a number that is no action", str(action))
        if isinstance(answer, NoMove):
            self.forfeit(row, FaultKind(answer.kind), answer.reason, answer.reply, answer.detail)
            return
        game = self.game(row)
        choice = decode_action(game.view(), action) if answer is None else answer
        try:
            game.apply(choice)
        except IllegalMove as error:
            self.forfeit(row, FaultKind.ILLEGAL, str(error), repr(choice), attempt=choice)
        else:
            assert answer is not None, "the two engines disagree"
            self.move(row, choice)


@cache
def _packed(entry: int) -> bytes:
    if move := move_of(entry):
        return pack_moves([move])
    return _ROUND_BREAK if entry & 0xFFFF >= ROUND_END else b""
