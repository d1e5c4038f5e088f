"""One match of a turn-based environment, on the reference engine."""

from nanaref_sdk.actions import decode_action
from nanaref_sdk.dealing import Deal, decision_seed
from nanaref_sdk.rl.task import ROUND_SCALE, Task, potential
from nanaref_sdk.rules import Game, View


class Episode:
    """One match, in which the opponents move by themselves.

    Between steps, one of the learner's seats is on turn or the match is over. As in a tournament,
    a seat with no legal play is passed without being asked.
    """

    def __init__(self, task: Task, deal: Deal) -> None:
        self.game = Game(task.rules, deal.deck)
        self._task = task
        self._seeds = deal.seat_seeds(task.rules.seats)
        self._opponents = {seat: bot.new_seat() for seat, bot in task.opponents.items()}

    def view(self, seat: int) -> View:
        """What a seat may know, on turn or not."""
        view = self.game.view()
        if seat == view.seat:
            return view
        hand = self.game.hands[seat]
        return view._replace(
            seat=seat, hand=hand, legal_plays=(), can_pass=False, offered=None, drawn=False
        )

    def step(self, action: int) -> list[float]:
        """Make the learner's move, then the opponents'. Returns a reward for each learner seat."""
        game, before = self.game, self._potentials()
        game.apply(decode_action(game.view(), action))
        game.pass_while_forced()
        while not game.over and game.turn in self._opponents:
            seed = decision_seed(self._seeds[game.turn], len(game.history))
            game.apply(self._opponents[game.turn].decide(game.view(), seed))
            game.pass_while_forced()
        if game.over:
            for seat, opponent in self._opponents.items():
                opponent.finish(game.outcome(seat), game.history)

        learners = range(self._task.learners)
        if self._task.reward == "match":
            return [float(seat in game.winners) for seat in learners]
        after = self._potentials()
        return [(after[seat] - before[seat]) / ROUND_SCALE for seat in learners]

    def render(self) -> str:
        game = self.game
        hands = [
            f"seat_{seat} ({game.points[seat]} points): {' '.join(map(str, hand))}"
            for seat, hand in enumerate(game.hands)
        ]
        return "\n".join([*hands, f"table: {game.table or 'empty'}, pile: {len(game.pile)}"])

    def _potentials(self) -> list[int]:
        return list(map(potential, self.game.points, self.game.penguins))
