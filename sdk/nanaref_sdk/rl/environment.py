"""The game as a PettingZoo AEC environment."""

from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from nanaref_sdk.actions import ACTIONS
from nanaref_sdk.dealing import Deal, make_secret
from nanaref_sdk.rl.encoding import action_mask, encode_view
from nanaref_sdk.rl.episode import Episode
from nanaref_sdk.rl.task import Task
from nanaref_sdk.rules import View


class NanaToridoriEnv(AECEnv):  # type: ignore[misc]
    """Each of the learner's seats is an agent. The opponents have the last seats, and are not.

    An illegal action is an error.
    """

    metadata: ClassVar[dict[str, Any]] = {
        "name": "nana_toridori_v0",
        "render_modes": ["ansi"],
        "is_parallelizable": False,
    }

    def __init__(self, task: Task, render_mode: str | None = None) -> None:
        super().__init__()
        self._task = task
        self.rules = task.rules
        self.render_mode = render_mode
        self.possible_agents = [f"seat_{seat}" for seat in range(task.learners)]
        self.action_spaces: dict[str, spaces.Space[Any]] = {
            agent: spaces.Discrete(ACTIONS) for agent in self.possible_agents
        }
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=spaces.Box(0, 1, (task.observation_size,), np.float32),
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
        self._episode = Episode(self._task, self._deal)
        self.game = self._episode.game
        self.agents = self.possible_agents[:]
        self.agent_selection = self.agents[self.game.turn]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}

    def view(self, agent: str) -> View:
        """What the agent may know, so that a `Bot` can play some of the seats."""
        return self._episode.view(self.possible_agents.index(agent))

    def observe(self, agent: str) -> dict[str, Any]:
        view = self.view(agent)
        observation = encode_view(view, self._task.known_cards)
        return {"observation": observation, "action_mask": action_mask(view)}

    def step(self, action: int | None) -> None:
        if self.terminations[self.agent_selection] or self.truncations[self.agent_selection]:
            self._was_dead_step(action)
            return
        if action is None:
            raise ValueError("None is the action only of an agent whose match is over")
        rewards = self._episode.step(action)
        self._cumulative_rewards[self.agent_selection] = 0.0
        for agent, reward in zip(self.possible_agents, rewards, strict=True):
            self.rewards[agent] = reward
            self.terminations[agent] = self.game.over
        self._accumulate_rewards()
        ended_on_an_opponent = self.game.turn >= self._task.learners
        self.agent_selection = self.possible_agents[0 if ended_on_an_opponent else self.game.turn]

    def render(self) -> str:
        return self._episode.render()

    def close(self) -> None:
        """There is nothing to release."""
