import random

import pytest
from pettingzoo.test import api_test, seed_test

from nanaref_sdk import DISCARD, PASS, IllegalMove, make_view, rl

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
