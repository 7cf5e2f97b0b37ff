"""A user's learner of the compiled form: how it plays, and what it is told when it is wrong."""

import textwrap
from pathlib import Path

import pytest

import unspoken
from interrupting import interrupted_at
from unspoken_environment.game import Game

EXAMPLE = Path(__file__).parents[2] / "examples" / "compiled_ucb.py"
PAIR = {"leader": f"{EXAMPLE}:Leader", "follower": f"{EXAMPLE}:Follower"}
TEMPLATE = """\
import numpy as np

class Mine:
    compiled = True

    def __init__(self, briefing):
        self.rng, self.count, self.plays = briefing.rng, 0, np.zeros(briefing.actions)
        {init}

    def act(self, view):
        {act}

    def learn(self, feedback):
        {learn}
"""
PART = """
class Part:
    compiled = True

    def __init__(self, held):
        self._held, self.calls = held, 0

    def count(self):
        self.calls += 1
        return self.calls
"""
LINES = {"init": 8, "act": 11, "learn": 14}


def written(init="pass", act="return 0", learn="pass", more=""):
    Path("mine.py").write_text(
        TEMPLATE.format(init=init, act=act, learn=learn) + textwrap.dedent(more)
    )
    return "mine.py:Mine"


def run(scenario="random-table", **keys):
    keys = {"episodes": 200, "replicas": 3, "seed": 1, "in_process": True} | keys
    return unspoken.run(scenario, report=False, **keys)


def test_the_example_learns_and_plays_alike_in_the_loop_and_in_processes(monkeypatch):
    apart = run(in_process=False, episodes=3000, **PAIR)
    assert apart.regret.mean() < 0.7 * run(team="random", episodes=3000).regret.mean()
    monkeypatch.delattr(Game, "play")
    assert run(episodes=3000, **PAIR).digests == apart.digests


def test_it_passes_the_check_in_every_condition():
    verdict = unspoken.check(PAIR["follower"], strict=True, in_process=True)
    assert verdict.passed, str(verdict)


def test_it_is_told_what_the_simple_form_is_told():
    source = """
class Either:
    def __init__(self, briefing):
        self.mix, self._count = 0, briefing.actions

    def act(self, view):
        seen = view.leader_action
        self.take(view.episode + 3 * view.stage + 5 * view.state + 7 * (LEADER))
        return self.mix % self._count

    def learn(self, feedback):
        seen = feedback.leader_action
        self.take(feedback.episode + 3 * feedback.stage + 5 * feedback.state + 7 * (LEADER))
        self.take(feedback.delay + 3 * feedback.released + 5 * feedback.next_state)
        self.take(feedback.action + int(100 * feedback.score) + int(1000 * feedback.reward))

    def take(self, number):
        self.mix = (31 * self.mix + number) % 1000003
"""
    Path("simple.py").write_text(source.replace("LEADER", "-1 if seen is None else seen"))
    Path("fast.py").write_text(source.replace("LEADER", "seen") + "\n    compiled = True\n")
    keys = {"feedback": {"delay": [0, 4], "loss": 0.2, "miss": 0.2}, "team": "random"}
    keys |= {"scenario": "random-mdp", "settings": {"environment.range": [2, 7]}}
    simple, fast = (run(follower=f"{name}.py:Either", **keys) for name in ("simple", "fast"))
    assert simple.digests == fast.digests


def test_it_may_draw_allocate_and_call_functions_and_is_resumed_from_its_attributes():
    learner = written(
        init="self.taste = np.zeros(briefing.actions)",
        act="return best(self.taste + self.plays * self.rng.random())",
        learn="self.plays *= 0.9; self.plays[feedback.action] += feedback.score",
        more="""
        def best(values):
            return np.argsort(-values)[0]

        def start(self):
            for action in range(len(self.taste)):
                self.taste[action] = self.rng.beta(1, 2)

        Mine.start = start
        """,
    )
    whole = run(follower=learner)
    assert len(set(map(tuple, whole.final_actions))) > 1
    with interrupted_at(130), pytest.raises(KeyboardInterrupt):
        run(follower=learner, out="out", recovery={"checkpoint_every": 50})
    assert unspoken.resume("out").digests == whole.digests


def test_attributes_of_any_name_are_resumed_and_private_parts_too():
    learner = written(
        init="self._rng, self._part, self.load, self.start = briefing.rng, Part(0), np.zeros(2), 3",
        act="return (self._rng.integers(2, 9) + self._part.count() + int(self.load[0])) % 10",
        learn="self.load[0] += feedback.score + self.start",
        more=PART,
    )
    with interrupted_at(130), pytest.raises(KeyboardInterrupt):
        run(team="random", follower=learner, out="out", recovery={"checkpoint_every": 47})
    assert unspoken.resume("out").digests == run(team="random", follower=learner).digests


def test_a_tuple_stays_a_tuple_and_a_neighbours_functions_are_compiled_and_checked():
    Path("helpers.py").write_text("def peek(values, at):\n    return values[at]\n")
    learner = written(
        init="self.cell, self.table = (1, 2), np.arange(6).reshape(2, 3)",
        act="return helpers.peek(self.table, self.cell) "
        "+ int(helpers.peek(self.plays, view.episode))",
        more="import helpers",
    )
    assert set(run(team="random", follower=learner, episodes=10).final_actions[:, 1]) == {5}
    with pytest.raises(unspoken.RunError, match=r'(?s)helpers.py", line 2.*IndexError'):
        run(team="random", follower=learner, episodes=11)


def test_a_negative_power_of_an_integer_is_an_error_and_not_zero():
    with pytest.raises(unspoken.RunError, match="a negative power needs a float base"):
        run(team="random", follower=written("self._rate = -1", "return 2 ** self._rate"))


def test_a_recursive_function_works_in_one_process_after_another():
    depth = "def depth(n):\n    return 0 if n == 0 else 1 + depth(n - 1)"
    learner = written(act="return depth(3)", more=depth)
    for _ in range(2):
        result = run(team="random", follower=learner, in_process=False, episodes=5)
        assert set(result.final_actions[:, 1]) == {3}


def test_an_edit_is_never_hidden_by_the_cache():
    for action in (1, 2):
        learner = written(act="return ACTION", more=f"ACTION = {action}")
        assert set(run(team="random", follower=learner).final_actions[:, 1]) == {action}


@pytest.mark.parametrize(
    ("place", "code", "said"),
    [
        ("act", "return view.stat", "stat"),
        ("learn", "self.total += 1", "no attribute `total`"),
        ("learn", "self.count += feedback.score", "such as 0.0 in place of 0"),
        ("learn", "feedback.earlier_actions[0] = 5", "setitem"),
        ("act", "return missing(view)", "missing"),
        ("learn", "self.votes[0] += 0.3", "such as 0.0 in place of 0"),
        ("learn", "self.plays = 0.9 * self.plays", "as in `self.plays[:] = ...`"),
        ("act", "return self.rng.choice(3)", "only words, random, uniform, integers"),
        ("act", "return self.rng.integers(0, 2, 3)", "no method Stream.integers(int64, int64, int"),
        ("act", "return self.rng.beta(self.plays, 1)", "no method Stream.beta(array"),
        ("act", "return super().act(view)", "`super()` works only in `__init__`"),
        ("act", "return self.learn()", "no method Mine.learn()"),
    ],
)
def test_a_compile_error_names_the_line(place, code, said):
    with pytest.raises(unspoken.InputError) as raised:
        run(follower=written("self.votes = [1, 1]", **{place: code}))
    assert f"mine.py, line {LINES[place]}:\n    {code}\n" in str(raised.value)
    assert said in str(raised.value).splitlines()[-1]


@pytest.mark.parametrize(
    ("parts", "said"),
    [
        ({"act": "return 1.0"}, "returns float64, but an action must be an integer"),
        ({"act": "if view.episode: return 1"}, "can end without returning anything"),
        ({"init": "self.seen = {}", "act": "return len(self.seen)"}, "`seen` holds a dict"),
        ({"init": "self.first = self.rng.random()"}, "draw in `start`"),
        ({"init": "self.same = self.plays"}, "share their memory"),
        ({"init": "self.part = Part(self.plays[1:])", "more": PART}, "share their memory"),
        ({"init": "self.part = Part(self)", "more": PART}, "refers back to it"),
        (
            {
                "init": "self.all = [Part(0), Part(0.5)]",
                "act": "return len(self.all)",
                "more": PART,
            },
            "differ in their classes, or in the types",
        ),
        (
            {"act": "return f(0)", "more": "import numba\nf = numba.vectorize(lambda x: x)"},
            "decorators other than `njit`",
        ),
    ],
)
def test_what_cannot_be_compiled_is_refused_with_its_reason(parts, said):
    with pytest.raises(unspoken.InputError, match=said):
        run(follower=written(**parts))


@pytest.mark.parametrize("in_process", [True, False])
def test_an_index_out_of_bounds_is_an_error_that_names_the_line(in_process):
    learner = written(learn="self.plays[feedback.episode] += 1")
    said = r"(?s)follower .* learn at episode 10, .*mine.py\", line 14.*IndexError.*in replica"
    with pytest.raises(unspoken.RunError, match=said):
        run(team="random", follower=learner, in_process=in_process)


def test_the_check_finds_an_index_out_of_bounds():
    verdict = unspoken.check(
        written(
            learn="self.plays[feedback.action + 1] += 1",
            act="return self.rng.integers(len(self.plays))",
        )
    )
    assert not verdict.passed
    assert "IndexError" in str(verdict)


@pytest.mark.parametrize("action", [-1, 10, 2**40])
def test_a_bad_action_never_reaches_the_world(action):
    learner = written(init=f"self._bad = {action}", act="return self._bad * (view.episode == 7)")
    with pytest.raises(unspoken.RunError, match=f"episode 7, stage 0: it returned {action} in"):
        run(team="random", follower=learner)


def test_a_leader_in_the_loop_is_handed_nothing_of_the_followers():
    """Where the follower's action changes no reward, it changes nothing that the leader sees."""
    spy = written(
        act="return (self.count + view.prefix "
        "+ view.leader_action + view.earlier_actions.size) % 2",
        learn="self.count = 3 * self.count % 1009 + int(feedback.score) + feedback.prefix "
        "+ feedback.leader_action + feedback.remaining + feedback.earlier_actions.sum()",
    )
    table = {"environment": {"kind": "table", "means": [[0.3] * 3, [0.6] * 3]}}
    one, other = (run(table, leader=spy, follower=name) for name in ("random", "default"))
    assert one.digests != other.digests
    assert one.reward.tolist() == other.reward.tolist()
