"""The game as a PettingZoo AEC environment."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from nanaref_sdk.dealing import Deal, decision_seed, make_secret
from nanaref_sdk.players import Player, seat_maker
from nanaref_sdk.rl.encoding import (
    ACTIONS,
    OBSERVATION_SIZE,
    action_mask,
    decode_action,
    encode_view,
)
from nanaref_sdk.rl.rewards import ROUND_SCALE, Reward, check_reward, worth
from nanaref_sdk.rules import Game, Rules, View


class NanaToridoriEnv(AECEnv):  # type: ignore[misc]
    """The opponents have the last seats, and are no agents. An illegal action is an error.

    As in a tournament, a seat with no legal play is passed without being asked.
    """

    metadata: ClassVar[dict[str, Any]] = {
        "name": "nana_toridori_v0",
        "render_modes": ["ansi"],
        "is_parallelizable": False,
    }

    def __init__(
        self,
        rules: Rules,
        render_mode: str | None = None,
        opponents: Sequence[Player] = (),
        reward: Reward = "match",
    ) -> None:
        super().__init__()
        check_reward(reward)
        if len(opponents) >= rules.seats:
            raise ValueError(f"{rules.seats} seats have room for {rules.seats - 1} opponents")
        self._reward, self._seat_makers = reward, list(map(seat_maker, opponents))
        self.rules, self.render_mode = rules, render_mode
        self.possible_agents = [f"seat_{seat}" for seat in range(rules.seats - len(opponents))]
        self.action_spaces: dict[str, spaces.Space[Any]] = {
            agent: spaces.Discrete(ACTIONS) for agent in self.possible_agents
        }
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=spaces.Box(0, 1, (OBSERVATION_SIZE,), np.float32),
                action_mask=spaces.Box(0, 1, (ACTIONS,), np.int8),
            )
            for agent in self.possible_agents
        }
        self._deal = Deal(make_secret(None), 0)

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """With no seed, go on to the next deal of the last seed."""
        following = Deal(self._deal.secret, self._deal.number + 1)
        self._deal = following if seed is None else Deal(make_secret(seed), 1)
        self.game = Game(self.rules, self._deal.deck)
        self.agents = self.possible_agents[:]
        self._opponents = dict(enumerate((new() for new in self._seat_makers), len(self.agents)))
        self._seeds = self._deal.seat_seeds(self.rules.seats)
        self.agent_selection = self.agents[self.game.turn]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}

    def view(self, agent: str) -> View:
        """What the agent may know, so that a `Bot` can play some of the seats."""
        seat, view = self.possible_agents.index(agent), self.game.view()
        if seat == view.seat:
            return view
        hand = self.game.hands[seat]
        return view._replace(
            seat=seat, hand=hand, legal_plays=(), can_pass=False, offered=None, drawn=False
        )

    def observe(self, agent: str) -> dict[str, Any]:
        view = self.view(agent)
        return {"observation": encode_view(view), "action_mask": action_mask(view)}

    def step(self, action: int | None) -> None:
        if self.terminations[self.agent_selection] or self.truncations[self.agent_selection]:
            self._was_dead_step(action)
            return
        if action is None:
            raise ValueError("None is the action only of an agent whose match is over")
        game = self.game
        before = list(map(worth, game.points, game.penguins))
        game.apply(decode_action(game.view(), action))
        game.pass_while_forced()
        while not game.over and (opponent := self._opponents.get(game.turn)):
            seed = decision_seed(self._seeds[game.turn], len(game.history))
            game.apply(opponent.decide(game.view(), seed))
            game.pass_while_forced()

        self._cumulative_rewards[self.agent_selection] = 0.0
        self.agent_selection = self.possible_agents[
            0 if game.turn in self._opponents else game.turn
        ]
        for seat, agent in enumerate(self.possible_agents):
            gain = (worth(game.points[seat], game.penguins[seat]) - before[seat]) / ROUND_SCALE
            self.rewards[agent] = gain if self._reward == "round" else float(seat in game.winners)
            self.terminations[agent] = game.over
        self._accumulate_rewards()
        for seat, opponent in self._opponents.items() if game.over else ():
            opponent.finish(game.outcome(seat), game.history)

    def render(self) -> str:
        game = self.game
        hands = [
            f"seat_{seat} ({game.points[seat]} points): {' '.join(map(str, hand))}"
            for seat, hand in enumerate(game.hands)
        ]
        return "\n".join([*hands, f"table: {game.table or 'empty'}, pile: {len(game.pile)}"])

    def close(self) -> None:
        """There is nothing to release."""
