"""One match in flight."""

from functools import cache

from nanaref.match.spec import MatchSpec
from nanaref.process.clock import Spent
from nanaref.results.record import (
    Fault,
    FaultKind,
    Host,
    MatchRecord,
    Round,
    Timing,
    pack_moves,
    scores_of,
)
from nanaref.results.replay import describe_position
from nanaref.text import one_line, printable
from nanaref.transport.messages import Answer, Briefing, NoMove, Question
from nanaref_sdk.dealing import decision_seed, numbers
from nanaref_sdk.rules import Choice, Game, IllegalMove, autopilot

_LONGEST_DETAIL = 10_000
_LONGEST_REPLY = 300


class Match:
    """The game, and the referee's notes on it."""

    def __init__(self, spec: MatchSpec, move_time: float) -> None:
        self.spec = spec
        self.id = spec.id
        seats = spec.rules.seats
        self._deck = cache(spec.deal.deck)
        self.game = Game(spec.rules, self._deck)
        self._move_time = move_time
        self._seeds = spec.deal.seat_seeds(seats)
        tokens = numbers(spec.deal.secret, f"tokens {spec.id}", seats)
        self.briefing = Briefing(self.game, [f"{token:016x}" for token in tokens], move_time)
        self._round_starts = [0]
        self.faults: dict[int, Fault] = {}
        self.decisions = [0] * seats
        self._seconds = [0.0] * seats
        self._slowest = [0.0] * seats
        self._autopiloted = {seat for seat, bot in enumerate(spec.lineup) if not bot}
        self._autopiloted -= set(spec.manual_seats)
        self.question = Question(self.briefing, (), 0)
        """What the seat on turn must decide, after `advance`."""
        self.suspect = False
        """Whether that decision was in a batch that failed, and so must be asked alone."""
        for choice in spec.opening:
            self.apply(choice)

    def advance(self) -> int | None:
        """Make every move that is nobody's choice. Returns the seat to ask, or None at the end."""
        game = self.game
        while True:
            plays = game.pass_while_forced()
            if game.winners:
                return None
            seat = game.turn
            if seat not in self._autopiloted:
                seed = decision_seed(self._seeds[seat], len(game.history))
                self.question = Question(self.briefing, plays, seed)
                return seat
            self.apply(autopilot(game))

    def apply(self, choice: Choice) -> None:
        game = self.game
        game.apply(choice)
        if game.round == len(self._round_starts):
            self._round_starts.append(len(game.moves))

    def take_answer(self, answer: Answer) -> None:
        """Make the bot's move, or forfeit its seat."""
        if isinstance(answer, NoMove):
            self.forfeit(FaultKind(answer.kind), answer.reason, answer.reply, answer.detail)
            return
        try:
            self.apply(answer)
        except IllegalMove as error:
            self.forfeit(FaultKind.ILLEGAL, str(error), repr(answer), attempt=answer)

    def charge(self, seconds: float, batch: int = 1) -> None:
        """Count a decision against the seat on turn, from a call that answered `batch` of them."""
        seat = self.game.turn
        self.suspect = False
        self.decisions[seat] += 1
        self._seconds[seat] += seconds / batch
        if seconds > self._slowest[seat]:
            self._slowest[seat] = seconds
        if self.decisions[seat] == self.spec.most_decisions:
            self._autopiloted.add(seat)

    def forfeit(
        self,
        kind: FaultKind,
        reason: str,
        reply: str = "",
        detail: str = "",
        attempt: Choice | None = None,
        spent: Spent | None = None,
    ) -> None:
        """Hand the seat on turn to the autopilot, from this move on."""
        game = self.game
        self._autopiloted.add(game.turn)
        self.faults[game.turn] = Fault(
            game.turn,
            kind,
            len(game.moves) + 1,
            one_line(reason),
            describe_position(game, attempt),
            one_line(reply[:_LONGEST_REPLY]),
            printable(detail[-_LONGEST_DETAIL:]),
            *((round(spent.used * 1e6), round(spent.forgiven * 1e6)) if spent else (None, None)),
        )

    def record(self, host: Host) -> MatchRecord:
        game, starts = self.game, self._round_starts
        ends = [*starts[1:], len(game.moves)]
        return MatchRecord(
            id=self.id,
            rules=game.rules,
            move_time=self._move_time,
            bots=self.spec.names
            or tuple(bot.name if bot else "autopilot" for bot in self.spec.lineup),
            seeds=self._seeds,
            rounds=tuple(
                Round(bytes(self._deck(n)), game.moves[start][1], pack_moves(game.moves[start:end]))
                for n, (start, end) in enumerate(zip(starts, ends, strict=True))
            ),
            scores=scores_of(game),
            winners=game.winners,
            faults=tuple(self.faults[seat] for seat in sorted(self.faults)),
            host=host,
            scripted_moves=len(self.spec.opening),
            timings=tuple(
                Timing(decisions, round(seconds * 1e6), round(slowest * 1e6))
                for decisions, seconds, slowest in zip(
                    self.decisions, self._seconds, self._slowest, strict=True
                )
            ),
        )
