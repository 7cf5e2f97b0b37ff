"""Problems as PettingZoo environments."""

import numpy as np
import pytest
from pettingzoo.test import api_test, seed_test

import unspoken
from unspoken.problems.builtin import SCENARIOS

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:pettingzoo")  # Advice on style.

HOLED = {"kind": "table", "file": "holed.csv", "noise": "none"}
OTHERS = {
    "holed": HOLED,
    "arrays": {"kind": "table", "means": np.eye(3), "noise": "gaussian", "sigma": 1},
    "lake": {"kind": "gym", "id": "FrozenLake-v1"},
    "cards": {
        "kind": "gym",
        "id": "Blackjack-v1",
        "horizon": 9,
        "actions": [2, 1],
        "range": [-1, 1],
    },
    "live": {"kind": "live", "function": lambda a, b, rng: rng.random(), "actions": [2, 3]},
}


@pytest.fixture(autouse=True)
def _holed_table(tmp_path):
    (tmp_path / "holed.csv").write_text(",x,y\np,0.25,\nq,,\nr,0.5,1\n")


def begun(environment, seed=0):
    env = unspoken.aec_env({"environment": environment})
    env.reset(seed=seed)
    return env


@pytest.mark.parametrize("name", [*SCENARIOS, *OTHERS])
def test_every_problem_passes_pettingzoos_own_tests(name):
    scenario = name if name in SCENARIOS else {"environment": OTHERS[name]}
    api_test(unspoken.aec_env(scenario), num_cycles=100)
    seed_test(lambda: unspoken.aec_env(scenario), num_cycles=100)


def test_the_leaders_side_is_the_same_whatever_the_follower_does_for_the_same_reward():
    def leaders_side(answer):
        env, seen = begun({"kind": "table", "means": [[0.5, 0.5]] * 2}), []
        for action in (1, answer):
            env.step(action)
            view = {key: array.tolist() for key, array in env.observe("leader").items()}
            seen.append((view, env.rewards["leader"], env.infos["leader"], env.render()))
        return seen

    assert leaders_side(0) == leaders_side(1)


@pytest.mark.parametrize(
    ("problem", "seen"),
    [({"kind": "needle", "depth": 3}, [4, 7]), ({"kind": "random-star", "followers": 2}, [4])],
)
def test_a_chain_sees_all_before_it_and_a_star_only_the_leader(problem, seen):
    env = begun(problem)
    assert env.observe("follower-2")["observation"].tolist() == [0, 0, *[10] * len(seen)]
    env.step(4)
    env.step(7)
    assert env.agent_selection == "follower-2"
    assert env.observe("follower-2")["observation"].tolist() == [0, 0, *seen]


def test_masks_show_what_is_on_offer_and_anything_else_is_refused():
    env = begun(HOLED)
    assert env.last()[0]["action_mask"].tolist() == [1, 0, 1]
    env.step(0)
    assert env.last()[0]["action_mask"].tolist() == [1, 0]
    for action in (1, 2, -1, None, 0.5):
        with pytest.raises(ValueError, match="not on offer to the follower"):
            env.step(action)
    env.step(np.int32(0))
    assert env.rewards == {"leader": 0.25, "follower": 0.25}


def test_each_agent_of_a_general_sum_game_gets_its_own_reward_in_the_users_units():
    game = {"means": [[10, 20]], "follower_means": [[40, 30]], "range": [10, 50]}
    env = begun({"kind": "table", "noise": "none", **game})
    env.step(0)
    env.step(1)
    assert env.rewards == {"leader": 20, "follower": 30}


@pytest.mark.parametrize(
    ("moves", "ending"), [([1, 1, 2, 2, 1, 2], (1, True, False)), ([0] * 8, (0, False, True))]
)
def test_a_gymnasium_episode_terminates_at_its_end_and_is_truncated_at_the_horizon(moves, ending):
    env = begun(OTHERS["lake"] | {"horizon": 8, "options": {"is_slippery": False}})
    for move in moves:
        for action in divmod(move, 2):
            env.step(action)
    assert env.last()[1:4] == ending


def test_episodes_go_on_drawing_until_a_seed_starts_them_again():
    def draws(env):
        for _ in range(3):
            env.step(0)
            env.step(0)
            yield env.rewards["leader"]
            env.reset()

    for name in ("arrays", "live"):
        env = begun(OTHERS[name], seed=5)
        first = list(draws(env))
        env.reset(seed=5)
        assert list(draws(env)) == first
        assert len({*first, *draws(begun(OTHERS[name], seed=6))}) == 6
