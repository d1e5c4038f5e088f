"""One seat against fixed opponents, as a Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from nanaref_sdk.actions import ACTIONS
from nanaref_sdk.dealing import Deal
from nanaref_sdk.rl.encoding import action_mask, encode_view
from nanaref_sdk.rl.episode import Episode
from nanaref_sdk.rl.task import Task
from nanaref_sdk.rules import Game, View

Observation = NDArray[np.float32]

FORFEIT_REWARD = -2.0
"""As bad as the worst match: losing both penguins, under the reward for rounds."""


class GymEnv(gymnasium.Env[Observation, np.int64]):
    """An episode is a match, and the learner has seat 0.

    An action outside the mask forfeits, as in a tournament. It cannot be an error, since
    Gymnasium's tools try actions at random.
    """

    metadata = {"render_modes": ["ansi"], "render_fps": 1}  # noqa: RUF012

    def __init__(self, task: Task, render_mode: str | None = None) -> None:
        if task.learners != 1:
            seats = task.rules.seats
            raise ValueError(f"{seats} seats need {seats - 1} opponents, not {len(task.opponents)}")
        self._task = task
        self._episode: Episode | None = None
        self._has_ended = False
        self.render_mode = render_mode
        self.action_space = spaces.Discrete(ACTIONS)
        self.observation_space = spaces.Box(0, 1, (task.observation_size,), np.float32)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self._episode = Episode(self._task, Deal(self.np_random.bytes(32), 1))
        self._has_ended = False
        return self._observe()

    def step(self, action: np.int64) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if self._has_ended:
            raise gymnasium.error.ResetNeeded("The match is over. Call reset().")
        number = int(action)
        is_legal = 0 <= number < ACTIONS and bool(self.action_masks()[number])
        reward = self._match.step(number)[0] if is_legal else FORFEIT_REWARD
        self._has_ended = self.game.over or not is_legal
        observation, info = self._observe()
        info["forfeited"] = not is_legal
        return observation, reward, self._has_ended, False, info

    def action_masks(self) -> NDArray[np.bool_]:
        """Which actions are legal now. sb3-contrib's MaskablePPO calls this by name."""
        return action_mask(self.view()).astype(bool)

    def view(self) -> View:
        """What the learner may know."""
        return self._match.view(0)

    @property
    def game(self) -> Game:
        return self._match.game

    def render(self) -> Any:
        return self._match.render() if self.render_mode else None

    @property
    def _match(self) -> Episode:
        if self._episode is None:
            raise gymnasium.error.ResetNeeded("No match has begun. Call reset().")
        return self._episode

    def _observe(self) -> tuple[Observation, dict[str, Any]]:
        view = self.view()
        return encode_view(view, self._task.known_cards), {"action_mask": action_mask(view)}
