import random

import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers import RecordEpisodeStatistics
from pettingzoo.test import api_test, seed_test

from nanaref_sdk import DISCARD, PASS, Cards, Event, EventKind, IllegalMove, make_view, rl
from nanaref_sdk.arrays import Views, tidiest

# PettingZoo advises against a dict observation unless the game is on a list of its own.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:pettingzoo")


@pytest.mark.parametrize("options", [{}, {"seats": 3}, {"seats": 6, "mode": "basic"}])
def test_pettingzoo_api(options):
    api_test(rl.env(**options), num_cycles=500)


def test_pettingzoo_seeding():
    seed_test(rl.env, num_cycles=200)


def test_the_mask_is_the_legal_choices_and_the_winners_are_rewarded():
    env, rng, rewards = rl.env(), random.Random(1), {}
    env.reset(seed=1)
    for agent in env.agent_iter():
        observation, rewards[agent], is_over, _, _ = env.last()
        if is_over:
            env.step(None)
            continue
        view, actions = env.view(agent), observation["action_mask"].nonzero()[0]
        legal = {*view.legal_plays, *[PASS] * view.can_pass}
        if view.offered:
            legal = {DISCARD, *range(len(view.hand) + 1)}
        assert {rl.decode_action(view, action) for action in actions} == legal
        assert {rl.encode_action(choice) for choice in legal} == set(actions)
        env.step(rng.choice(actions))
    assert [agent for agent, reward in sorted(rewards.items()) if reward] == [
        f"seat_{seat}" for seat in env.game.winners
    ]


def test_an_illegal_action_is_raised():
    env = rl.env()
    env.reset(seed=1)
    with pytest.raises(IllegalMove):
        env.step(rl.encode_action(PASS))


def test_the_published_layout_does_not_move():
    assert (rl.ACTIONS, rl.OBSERVATION_SIZE) == (632, 528)
    assert [rl.encode_action(choice) for choice in (PASS, DISCARD, 0)] == [567, 568, 569]
    vector = rl.encode_view(make_view("3 7", table="5 5"))
    assert vector[:473].nonzero()[0].tolist() == [2, 13, 442, 454]


def test_a_truncated_agent_steps_with_none():
    env = rl.env(seats=3)
    env.reset(seed=1)
    env.truncations.update(dict.fromkeys(env.agents, True))
    for _ in env.agent_iter():
        env.step(None)
    assert env.agents == []


@pytest.mark.filterwarnings("ignore:.*not having a spec")
@pytest.mark.parametrize(
    "options", [{"render_mode": "ansi"}, {"seats": 3, "mode": "basic", "known_cards": True}]
)
def test_gymnasium_api(options):
    check_env(rl.gym_env(**options))


@pytest.mark.parametrize("reward", ["match", "round"])
def test_the_gym_environment_gives_its_mask_as_sb3_contrib_asks_for_it(reward):
    env = RecordEpisodeStatistics(rl.gym_env(opponents=["sample/dice"] * 3, reward=reward))
    seen, info = env.reset(seed=1)
    is_over = False
    while not is_over:
        mask, view = env.get_wrapper_attr("action_masks")(), env.unwrapped.view()
        assert mask.dtype == bool and (mask == rl.action_mask(view)).all()
        assert (mask == info["action_mask"]).all() and (seen == rl.encode_view(view)).all()
        seen, _, is_over, _, info = env.step(tidiest(Views.of([view]))[0])
    game = env.unwrapped.game
    assert 0 in game.winners and not info["forfeited"]
    assert info["episode"]["r"] == (1 if reward == "match" else game.points[0] / 4)


@pytest.mark.parametrize("action", [rl.encode_action(PASS), -1, rl.ACTIONS])
def test_an_action_outside_the_gym_mask_forfeits(action):
    env = rl.gym_env()
    env.reset(seed=1)
    _, reward, is_over, _, info = env.step(action)
    assert (reward, is_over, info["forfeited"]) == (-2, True, True)
    with pytest.raises(ResetNeeded):
        env.step(0)


def test_the_gym_environment_needs_a_bot_in_every_other_seat():
    with pytest.raises(ValueError, match="4 seats need 3 opponents, not 1"):
        rl.gym_env(opponents=["sample/dice"])


def test_known_cards_follow_the_usual_observation_by_rival_in_turn_order():
    view = make_view("1", seat=2, history=[Event(EventKind.KEEP, 0, Cards(3, 5))])
    usual, known = np.split(rl.encode_view(view, known_cards=True), [rl.OBSERVATION_SIZE])
    assert (usual == rl.encode_view(view)).all() and len(known) == rl.KNOWN_CARDS_SIZE == 35
    assert known.nonzero()[0].tolist() == [7 + 4] and known[11] == pytest.approx(3 / 9)


def test_the_vector_environment_knows_the_same_cards_as_a_view():
    env = rl.vector_env(3, seats=5, opponents=["sample/builder"] * 2, known_cards=True)
    seen, matches, most_known = env.reset(seed=1), 0, 0
    while matches < 4:
        for row, known in enumerate(seen["observation"][:, rl.OBSERVATION_SIZE :]):
            history = env.games.log.history(row)
            view = make_view("1", seats=5, seat=int(seen["seat"][row]), history=history)
            assert (known == rl.encode_view(view, known_cards=True)[rl.OBSERVATION_SIZE :]).all()
            most_known = max(most_known, np.count_nonzero(known))
        seen, _, ended = env.step(tidiest(env.views))
        matches += ended.sum()
    assert most_known > 3
