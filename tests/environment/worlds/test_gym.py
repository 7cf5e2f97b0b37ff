"""Gymnasium environments as problems: solved from their models, or stepped for real."""

import math
from functools import cache

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.envs.toy_text import FrozenLakeEnv

import unspoken
from unspoken.problems import build_problem

LAKE = {"kind": "gym", "id": "FrozenLake-v1", "horizon": 30}


def value_by_recursion(name, horizon, choose):
    """An episode's worth, straight from Gymnasium's table, with no end state."""
    env = gymnasium.make(name).unwrapped

    @cache
    def value(state, left):
        return left and choose(
            [
                sum(p * (r + (0 if ended else value(to, left - 1))) for p, to, r, ended in outcomes)
                for outcomes in env.P[state].values()
            ]
        )

    return sum(p * value(s, horizon) for s, p in enumerate(env.initial_state_distrib) if p)


class Corridor(gymnasium.Env):
    """Costs 1 a step. The action (1, 7) walks on; the episode is over after two such steps."""

    observation_space = spaces.Discrete(3, start=10)
    action_space = spaces.MultiDiscrete([2, 3], start=[0, 5])

    def __init__(self, truncates=False, reward=-1, closed=None):
        self.truncates, self.reward, self.closed = truncates, reward, closed

    def reset(self, *, seed=None, options=None):
        self.place = 10
        return self.place, {}

    def step(self, action):
        assert self.place < 12, "stepped after the end"
        assert action in self.action_space
        self.place += action.tolist() == [1, 7]
        over = self.place == 12
        return self.place, self.reward, over and not self.truncates, over and self.truncates, {}

    def close(self):
        if self.closed:
            self.closed()


CORRIDOR = {"kind": "gym", "function": Corridor, "horizon": 4, "range": [-1, 0]}


@pytest.mark.parametrize(
    ("name", "horizon"), [("FrozenLake-v1", 30), ("CliffWalking-v1", 20), ("Taxi-v4", 16)]
)
def test_a_published_model_gives_the_exact_optimum_and_regret(play, name, horizon):
    result = play({"kind": "gym", "id": name, "horizon": horizon}, team="random", replicas=64)
    best, blind = (value_by_recursion(name, horizon, choose) for choose in (max, np.mean))
    assert result.optimal_value == pytest.approx(best)
    for totals, expected in ((result.regret, best - blind), (result.reward, blind)):
        assert totals.mean() / 50 == pytest.approx(expected, abs=4 * totals.std() / 50 / 8)


def test_stepping_for_real_pays_what_the_model_says(play):
    cliff = {"kind": "gym", "id": "CliffWalking-v1", "horizon": 15}
    modelled = play(cliff, team="random", replicas=3)
    stepped = play(cliff | {"model": False, "range": [-100, 0]}, team="random", replicas=3)
    assert stepped.digests == modelled.digests
    assert stepped.regret is None


@pytest.mark.parametrize("truncates", [False, True])
def test_an_episode_that_is_over_is_stepped_and_charged_no_more(play, truncates):
    corridor = CORRIDOR | {"options": {"truncates": truncates}}
    result = play(corridor, episodes=600, replicas=1)
    assert [result.policy.at(place).move for place in (10, 11)] == ["(1, 7)"] * 2
    curve = result.curve("reward")
    assert np.diff(curve.mean)[-1] / np.diff(curve.episodes)[-1] == pytest.approx(-2, abs=0.4)
    assert "end" not in {decision.state for decision in result.policy.decisions}


def test_a_stepped_replica_is_the_same_among_others_and_differs_from_them(play):
    cards = {"kind": "gym", "id": "Blackjack-v1", "horizon": 4, "actions": [1, 2], "range": [-1, 1]}
    three = play(cards, team="random", replicas=3)
    assert play(cards, team="random", replicas=1, first_replica=2).digests == three.digests[2:]
    assert len(set(three.digests)) == 3
    assert three.policy.decisions[0].state.startswith("(")


def test_the_time_limit_is_the_horizon_unless_a_shorter_one_is_given():
    assert build_problem({"kind": "gym", "id": "FrozenLake-v1"}).horizon == 100
    longer = build_problem(LAKE | {"horizon": 150})
    assert longer.horizon == 100
    assert "truncates an episode after 100 steps" in longer.notes[0]
    moved = LAKE | {"horizon": 150, "options": {"max_episode_steps": 200}}
    assert build_problem(moved).horizon == 150


def test_a_table_of_moves_says_which_pair_makes_which(play):
    dry = LAKE | {"options": {"is_slippery": False}, "horizon": 6}
    assert build_problem(dry | {"moves": [[0, 2], [3, 1]]}).moves == ("left", "right", "up", "down")
    assert play(dry | {"moves": [[1], [2]]}, 1, team="random").optimal_value == 1
    assert play(dry | {"moves": [[0, 1], [3, 3]]}, 1, team="random").optimal_value == 0


def doubled_lake():
    return gymnasium.wrappers.TransformReward(gymnasium.make("FrozenLake-v1"), lambda r: 2 * r)


@pytest.mark.parametrize(
    "keys", [{"function": doubled_lake}, {"id": "Taxi-v4", "options": {"fickle_passenger": True}}]
)
def test_a_model_that_is_not_the_whole_truth_is_not_used(keys):
    problem = build_problem({"kind": "gym", "range": [-10, 20], **keys})
    assert not problem.models
    assert "its model leaves out" in problem.notes[0]


class CostlyLake(FrozenLakeEnv):
    def step(self, action):
        state, reward, *rest = super().step(action)
        return state, reward - 0.5, *rest


class HeirOfCostlyLake(CostlyLake):
    pass


class LakeFromTheShore(FrozenLakeEnv):
    def reset(self, **keys):
        super().reset(**keys)
        self.s = 14
        return self.s, {}


def patched_lake(is_slippery, inner):
    env = gymnasium.make("FrozenLake-v1", is_slippery=is_slippery)
    layer = env.unwrapped if inner else env
    step = layer.step
    layer.step = lambda action: (step(action)[0], -0.5, False, False, {})
    return env


@pytest.mark.parametrize(
    ("function", "options", "reward"),
    [
        (CostlyLake, {}, -1.5),
        (HeirOfCostlyLake, {}, -1.5),
        (LakeFromTheShore, {}, 1),
        (patched_lake, {"inner": True}, -1.5),
        (patched_lake, {"inner": False}, -1.5),
    ],
)
def test_an_overridden_step_or_reset_is_what_pays(play, refusal, function, options, reward):
    lake = {"kind": "gym", "function": function, "horizon": 3, "moves": [[2]]}
    lake["options"] = {"is_slippery": False, **options}
    result = play(lake | {"range": [-0.5, 1]}, 10, team="random", replicas=1)
    assert result.reward.tolist() == pytest.approx([10 * reward])
    assert result.regret is None
    assert "overrides" in refusal(lake)


def test_a_subclass_that_changes_only_the_model_is_still_solved(play):
    class ShortLake(FrozenLakeEnv):
        def __init__(self):
            super().__init__(desc=["SG"], is_slippery=False)

    lake = {"kind": "gym", "function": ShortLake, "horizon": 1}
    assert play(lake, 1, team="random").optimal_value == 1


class Coin(gymnasium.Env):
    """Publishes a fair coin that pays 0.1 for heads. Its options make it do otherwise."""

    observation_space, action_space = spaces.Discrete(2), spaces.Discrete(4)

    def __init__(self, heads=0.5, prize=0.1, first=0, truncates=False):
        self.heads, self.prize, self.first, self.truncates = heads, prize, first, truncates
        toss = [(0.5, 0, 0, False), (0.5, 1, 0.1, False)]
        self.P, self.initial_state_distrib = [[toss] * 4] * 2, [1, 0]

    def reset(self, *, seed=None, options=None):
        self.random = np.random.RandomState(seed)
        return self.first, {}

    def step(self, action):
        side = int(self.random.rand() < self.heads)
        return side, np.float32(side * self.prize), False, self.truncates, {}


COIN = {"kind": "gym", "function": Coin, "horizon": 4, "range": [0, 1]}


def test_a_users_own_model_is_used_if_the_environment_follows_it(play):
    assert play(COIN, 1, team="random").optimal_value == pytest.approx(0.2)


@pytest.mark.parametrize(
    "options", [{"heads": 0.8}, {"prize": 0.2}, {"first": 1}, {"truncates": True}], ids=str
)
def test_a_users_own_model_is_not_used_if_the_environment_strays_from_it(options):
    problem = build_problem(COIN | {"options": options})
    assert not problem.models
    assert "does not do what its model says" in problem.notes[0]


def test_an_environment_may_pass_its_seed_to_random_state(play):
    coin = COIN | {"model": False}
    result = play(coin, 200, team="random", replicas=2)
    assert result.reward.mean() == pytest.approx(40, abs=4)
    env = unspoken.aec_env({"environment": coin})
    env.reset(seed=2**40)
    assert env.last()[0]["observation"].tolist() == [0, 0]


def test_costs_are_minimised(play):
    cliff = {"kind": "gym", "id": "CliffWalking-v1", "horizon": 3, "minimise": True}
    assert play(cliff, 1, team="random").optimal_value == -300


def lake_with(outcomes):
    env = gymnasium.make("FrozenLake-v1")
    env.unwrapped.P[5][1] = outcomes
    return env


def broken(*outcomes):
    return {"id": None, "function": lake_with, "options": {"outcomes": outcomes}}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"id": "FrozenLak-v1"}, "Did you mean: `FrozenLake`?"),
        ({"id": None}, "needs either id"),
        ({"id": "CartPole-v1"}, "its states are a Box space"),
        ({"id": "CliffWalking-v1", "horizon": None}, "environment.horizon: is required"),
        ({"id": "Blackjack-v1"}, "the 2 actions of Blackjack-v1 have no two factors"),
        ({"model": False}, "environment.range: is required"),
        ({"options": {"is_sloppy": True}}, "unexpected keyword argument 'is_sloppy'"),
        ({"actions": [2, 3]}, "2 x 3 must be 4"),
        ({"moves": [[0, 4]]}, "has the actions 0 to 3"),
        ({"moves": [[0, 1], [2]]}, "its rows must be equally long"),
        ({"range": [0.5, 1]}, "range must hold 0"),
        ({"range": [0, 0.5]}, "1 is outside the range [0, 0.5]"),
        ({"noise": "gaussian"}, "as they are"),
        ({"state_labels": [*range(15), "end"]}, '"end" is used twice'),
        ({"id": None, "function": dict}, "must return a gymnasium.Env"),
        (broken((0.5, 1, 0, False)), "P[5][1]: the probabilities must"),
        (broken((1, 99, 0, False)), "P[5][1]: must list"),
        (broken((1, 1, math.nan, False)), "P[5][1]: a reward is not a number"),
    ],
)
def test_what_cannot_be_a_problem_is_refused_with_its_cause(refusal, keys, message):
    assert message in refusal(LAKE | keys)


def test_a_stepped_reward_outside_the_range_names_its_step(refusal):
    message = refusal(CORRIDOR | {"options": {"reward": -3}}, unspoken.RunError)
    assert "at episode 0, stage 0, replica 0, action" in message
    assert "-3.0, which is outside environment.range, [-1, 0]" in message


def test_every_instance_is_closed(play):
    closed = []

    def make():
        return Corridor(closed=lambda: closed.append(True))

    play(CORRIDOR | {"function": make}, 2, team="random", replicas=3)
    assert len(closed) == 1 + 3  # One is made to read the spaces.


@pytest.mark.slow
def test_the_default_team_learns_frozen_lake(play):
    def late_regret(team):
        curve = play(LAKE | {"actions": [2, 2]}, 20_000, team=team, replicas=4).curve()
        return (curve.mean[-1] - curve.mean[curve.episodes == 18_000].item()) / 2000

    regret = {team: float(late_regret(team)) for team in ("default", "random")}
    print("regret an episode, in the last tenth:", regret)
    assert regret["default"] < regret["random"] / 10
