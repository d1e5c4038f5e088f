"""The array engine is held to `Game`."""

import random
import statistics
import subprocess
import sys

import numpy as np
import pytest

from helpers import PATIENT, ROOT, nanaref
from lockstep import choices_of, play_in_lockstep
from nanaref_sdk import (
    DISCARD,
    PASS,
    Bot,
    Game,
    IllegalMove,
    Play,
    Rules,
    likely_game,
    make_view,
    play_match,
    rl,
    runs,
    sample_game,
)
from nanaref_sdk.actions import decode_action, encode_action
from nanaref_sdk.arrays import Games, Views, playouts, playouts_at, shrewdest, tidiest, weakest
from nanaref_sdk.dealing import Deal
from nanaref_sdk.packed import read_rows, row_of
from nanaref_sdk.rules import autopilot
from nanaref_sdk.serving.players import load


def test_both_engines_agree_in_every_mode_and_seat_count():
    def check_views(views, games):
        seen = [game.view() for game in games]
        assert views.rows.tobytes() == b"".join(map(row_of, seen))
        for mask, game in zip(views.action_mask(), games, strict=True):
            assert mask.nonzero()[0].tolist() == sorted(map(encode_action, choices_of(game)))
        assert weakest(views).tolist() == [encode_action(autopilot(game)) for game in games]
        assert np.allclose(rl.encode_views(views), list(map(rl.encode_view, seen)))
        assert views.action_mask()[np.arange(len(views)), shrewdest(views)].all()
        plays = views.pack_plays().tobytes()
        read = [view for _, view, _ in read_rows(views.rows.tobytes(), plays, b"", 1.0, {})]
        assert read == [view._replace(history=()) for view in seen]

    games = play_in_lockstep(seed=1, count=72, check_views=check_views)
    assert max(len(game.history) for game in games) > 512  # so the log had to grow


def positions(bot, matches):
    for number in range(matches):
        game, player = Game(Rules(), Deal(b"positions", number).deck), load(bot).bot_class()
        while not game.over:
            view = game.view()
            yield game
            game.apply(player.place(view, view.offered) if view.offered else player.play(view))
            game.pass_while_forced()


def test_games_go_on_from_where_they_stood():
    games = [game.copy() for game in positions("sample/builder", 1)]
    arrays = Games.of(games, copies=2)
    assert arrays.views().rows[::2].tobytes() == Views.of(g.view() for g in games).rows.tobytes()
    actions = tidiest(arrays.views())
    assert arrays.apply(actions).all()
    for game, action, row in zip(games, actions[::2], arrays.views().rows[::2], strict=True):
        before = game.round
        game.apply(decode_action(game.view(), action))
        assert game.round > before or game.over or row.tobytes() == row_of(game.view())


def test_likely_guesses_fit_the_view_and_hold_runs_about_as_often_as_real_hands():
    rng, long_runs = random.Random(1), {"real": [], likely_game: [], sample_game: []}
    for game in positions("sample/counter", 12):
        for guess, found in long_runs.items():
            guessed = game if guess == "real" else guess(game.view(), rng)
            assert guessed.view() == game.view()
            assert sorted(sum(guessed.hands, guessed.pile)) == sorted(sum(game.hands, game.pile))
            rivals = [hand for seat, hand in enumerate(guessed.hands) if hand and seat != game.turn]
            found += [any(run.count > 2 for run in runs(hand)) for hand in rivals]
    real, likely, plain = map(statistics.mean, long_runs.values())
    assert abs(likely - real) < 0.07 < real - plain


def test_playouts_score_the_round():
    view = make_view("7 7 7", table="2", hand_sizes=(3, 1, 1, 1), points=(8, 8, 8, 8))
    points = playouts(view, [Play(0, 3, 7), PASS], 50, random.Random(1))
    assert points.shape == (2, 50)
    assert (points[0] == 4).all() and points[1].mean() < 3
    second = view._replace(hand_sizes=(3, 0, 1, 1), out=(1,))
    assert (playouts(second, [Play(0, 3, 7)], 5, random.Random(1)) == 2).all()
    with pytest.raises(IllegalMove):
        playouts(view, [Play(1, 3, 7)], 5, random.Random(1))


def some_positions():
    views = [game.view() for game in positions("sample/builder", 1)][::25]
    return [(view, [DISCARD, 0] if view.offered else view.legal_plays[:3]) for view in views]


def test_playouts_at_many_positions_are_those_at_each(monkeypatch):
    rng = random.Random(1)
    alone = [playouts(view, choices, 4, rng).tolist() for view, choices in some_positions()]
    monkeypatch.setattr(sys.modules[playouts.__module__], "_ROWS_AT_ONCE", 25)
    together = playouts_at(some_positions(), 4, random.Random(1))
    assert [points.tolist() for points in together] == alone


@pytest.mark.parametrize("sample", ["sample/greedy", "sample/vector"])
def test_a_bot_class_as_the_policy_scores_as_its_twin_in_arrays(sample):
    twin = load("sample/vector").bot_class.play_batch
    expected = playouts_at(some_positions(), 5, random.Random(1), twin)
    found = playouts_at(some_positions(), 5, random.Random(1), sample)
    assert [points.tolist() for points in found] == [points.tolist() for points in expected]
    assert {0, 2, 4} == {*np.concatenate([points.ravel() for points in found])}


def test_a_policy_that_is_no_class_is_explained():
    with pytest.raises(TypeError, match="a Bot class, a name like"):
        playouts(make_view("1"), [Play(0, 1, 1)], 1, random.Random(1), Bot())


def test_shrewdest_outscores_tidiest():
    games = Games(Rules(), 1000, deal=1)
    shrewd_seat = np.arange(len(games)) % 4
    while len(rows := np.flatnonzero(games.round == 0)):
        views = games.views(rows)
        actions = np.where(views.seat == shrewd_seat[rows], shrewdest(views), tidiest(views))
        assert games.apply(actions, rows).all()
        games.pass_while_forced(rows)
    assert games.points[np.arange(len(games)), shrewd_seat].mean() > 2.25  # 2 is an even share


@pytest.mark.parametrize("opponents", [[], ["sample/greedy", "sample/vector", "sample/dice"]])
def test_the_vector_environment_repeats_under_a_seed_and_its_rewards_add_up(opponents):
    totals = {}
    for reward in ("match", "round"):
        env = rl.vector_env(6, opponents=opponents, reward=reward)
        seen, total, playing = env.reset(seed=1), 0, np.ones(6, bool)
        while playing.any():
            assert seen["observation"].shape == (6, rl.OBSERVATION_SIZE)
            assert seen["seat"].max() < env.learners
            seen, rewards, ended = env.step(tidiest(env.views))
            total, playing = total + rewards * playing[:, None], playing & ~ended
        totals[reward] = total
    assert totals["match"].any() and ((4 * totals["round"] >= 10) == totals["match"]).all()
    with pytest.raises(IllegalMove, match="not in its mask"):
        env.step(seen["action_mask"].argmin(axis=1))


def test_the_turn_based_environment_takes_opponents_and_rewards_rounds():
    env, total = rl.env(opponents=["sample/greedy"] * 3, reward="round"), 0
    env.reset(seed=1)
    for agent in env.agent_iter():
        _, reward, is_over, *_ = env.last()
        total += reward
        assert agent == "seat_0"
        env.step(None if is_over else int(tidiest(Views.of([env.view(agent)]))[0]))
    assert 4 * total == env.game.points[0] > 0


@pytest.mark.slow
def test_the_learning_example_saves_a_bot_that_beats_greedy():
    subprocess.run([sys.executable, ROOT / "examples/learn.py", "learner", "450"], check=True)
    assert "Verdict: better" in nanaref("compare", "learner", "sample/greedy", "--seed", 1).stdout


@pytest.mark.slow
def test_the_imitating_example_learns_to_beat_its_teachers_rivals():
    bots = ["sample/expert", "sample/counter", "sample/builder", "sample/greedy"]
    nanaref("tournament", *bots, "--out", "lessons", "--matches", 40, "--seed", 1, *PATIENT)
    command = [sys.executable, ROOT / "examples/imitate.py", "lessons", "sample/expert", "pupil"]
    subprocess.run(command, check=True)
    matches = [play_match(["pupil", *["sample/builder"] * 3], seed=n) for n in range(30)]
    assert sum(0 in match.winners for match in matches) > 15  # a builder would win about 10
