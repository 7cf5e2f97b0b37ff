"""Tables and stars written in the scenario, and the keys that all kinds share."""

import subprocess
import sys

import numpy as np
import pytest

MEANS = [[0.6, 0.5], [0.1, 0.8]]


def test_a_table_has_bernoulli_rewards_on_the_unit_range_by_default(build, means):
    problem = build("table", means=MEANS)
    assert means(problem) == MEANS
    assert (problem.noise, problem.range, problem.independent) == ("bernoulli", (0, 1), False)
    assert [level.labels for level in problem.levels] == [("a0", "a1"), ("b0", "b1")]


def test_the_shared_keys_reach_the_problem(build):
    problem = build(
        "table", means=MEANS, noise="gaussian", sigma=2, range=[-1, 3], rewards="independent"
    )
    assert (problem.noise, problem.sigma, problem.range) == ("gaussian", 2, (-1, 3))
    assert problem.independent


@pytest.mark.parametrize("key", ["minimise", "minimize"])
def test_costs_are_negated_with_their_range(build, means, key):
    problem = build("table", means=[[2, 5]], range=[1, 8], **{key: True})
    assert (means(problem), problem.range, problem.minimise) == ([[-2, -5]], (-8, -1), True)


def test_an_array_nested_six_deep_is_a_chain_of_six(build, means):
    table = np.arange(96).reshape(2, 2, 3, 2, 2, 2)
    problem = build("table", means=table, range=[0, 100])
    assert means(problem) == table.tolist()
    assert problem.levels[2].labels == ("c0", "c1", "c2")


def test_follower_means_are_the_second_objective(build, means):
    problem = build("table", means=MEANS, follower_means=[[1, 0], [0, 1]])
    assert (means(problem), means(problem, 1)) == (MEANS, [[1, 0], [0, 1]])


def test_names_and_labels_are_kept_as_text(build):
    problem = build("table", means=MEANS, names=["dose", "day"], labels=[[5, 7.5], ["=1", "<b>"]])
    assert [(level.name, level.labels) for level in problem.levels] == [
        ("dose", ("5", "7.5")),
        ("day", ("=1", "<b>")),
    ]


def test_each_of_forty_followers_has_its_own_table(build):
    tables = [np.full((2, count), count / 40).tolist() for count in range(1, 41)]
    problem = build("star", means=tables)
    assert problem.star
    assert problem.sizes == (2, *range(1, 41))
    assert problem.models[2].reward.tolist() == [[3 / 40] * 6]


def nested(depth):
    return [nested(depth - 1)] if depth else 0.5


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"mean": MEANS}, 'environment.mean: unknown key; did you mean "means"?'),
        ({"means": None}, "a table needs means or file"),
        ({"file": "x.csv"}, "means or file, not both"),
        ({"means": [[0.1, 0.2], [0.3]]}, "means row 2: has length 1, but the first has length 2"),
        ({"means": [[0.1], 0.3]}, "means row 2: must be a list of 1"),
        ({"means": [[0.1, "0.2"]]}, 'means row 1, column 2: "0.2" is not a number'),
        ({"means": [[0.1, True]]}, "row 1, column 2: true is not a number"),
        ({"means": [[0.1, [0.2]]]}, "row 1, column 2: [0.2] is not a number"),
        ({"means": [[0.1, float("nan")]]}, "row 1, column 2: nan is not a number"),
        ({"means": [[10**400]]}, "is beyond 1e+100"),
        ({"means": [0.1, 0.2]}, "must be a list of rows"),
        ({"means": [[]]}, "must be a list of rows"),
        ({"means": nested(17)}, "17 levels of nesting are more than the limit of 16"),
        ({"means": [[0.5] * 5000] * 5000}, "25,000,000 cells are more than the limit"),
        ({"means": [[0, 1], [7, 0]]}, "row 2, column 1: 7 is outside the range [0, 1]; set envir"),
        ({"follower_means": [[0, 0], [0, 2]]}, "follower_means row 2, column 2: 2 is outside"),
        ({"follower_means": [[0, 0]]}, "must have the shape of the means, (2, 2), not (1, 2)"),
        ({"means": nested(3), "follower_means": nested(3)}, "a general-sum game has two agents"),
        ({"range": [1, 1]}, "environment.range: must be [low, high] with low below high"),
        ({"noise": "gaussian"}, "needs sigma"),
        ({"sigma": 1}, 'sigma needs noise = "gaussian"'),
        ({"minimise": True, "minimize": True}, "give only one"),
        ({"horizon": 3}, "environment.horizon: this kind is a bandit"),
        ({"labels": [["x", "x"], ["p", "q"]]}, 'labels item 1: "x" is used twice'),
        ({"labels": [["x", "y"], ["p"]]}, "labels item 2: must have length 2, not 1"),
        ({"labels": [["x", "y"]]}, "a list for each of the 2 agents"),
        ({"names": ["x"]}, "environment.names: must have length 2"),
        ({"decimal": ","}, "decimal applies only to a CSV"),
    ],
)
def test_a_bad_table_is_refused_with_its_place_and_cause(refusal, keys, message):
    assert message in refusal("table", **{"means": MEANS} | keys)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"means": [MEANS, [[0.5]]]}, "table 2: must have the leader's 2 rows, not 1"),
        ({"means": [MEANS, [[0.5], [3]]]}, "table 2 row 2, column 1: 3 is outside"),
        ({"means": MEANS}, "table 1: must be a list of rows"),
        ({"means": [nested(3)]}, "a star holds no chains"),
        ({"means": [MEANS], "follower_means": MEANS}, "a star cannot be general-sum"),
        ({"means": [MEANS] * 257}, "at most 256"),
    ],
)
def test_a_bad_star_is_refused_with_its_place_and_cause(refusal, keys, message):
    assert message in refusal("star", **keys)


def test_a_mistyped_kind_gets_the_near_one(refusal):
    assert refusal("tabel").endswith('"tabel" is not a kind of problem; did you mean "table"?')


def test_an_integer_too_long_to_print_is_refused_like_any_other(refusal):
    assert "a huge number is not a kind" in refusal(16**5000)
    assert "must be at most 10,000, not a huge number" in refusal("lock", horizon=16**5000)


def test_building_a_table_loads_no_heavy_library():
    script = (
        "import sys; from unspoken.problems import build_problem;"
        "build_problem({'kind': 'needle'}); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    heavy = {
        "numba",
        "pandas",
        "scipy",
        "matplotlib",
        "openpyxl",
        "charset_normalizer",
        "clevercsv",
    }
    assert not heavy & set(loaded)
