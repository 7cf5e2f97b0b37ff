"""MDPs and tables in .npz files."""

import zipfile

import numpy as np
import pytest

from unspoken.problems.files import archive
from unspoken_runtime import npz
from unspoken_runtime.errors import InputError
from unspoken_runtime.files import read_arrays, write_arrays

HORIZON = 4


def arrays(transition_stages=(), reward_stages=()):
    rng = np.random.default_rng(0)
    weights = rng.random((*transition_stages, 3, 2, 5, 3))
    weights[weights < weights.max(axis=-1, keepdims=True) / 2] = 0
    return {
        "transitions": weights / weights.sum(axis=-1, keepdims=True),
        "rewards": rng.random((*reward_stages, 3, 2, 5)),
    }


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("reward_stages", [(), (HORIZON,)])
@pytest.mark.parametrize("transition_stages", [(), (HORIZON,)])
def test_either_array_may_lead_with_the_stage(
    build, save, dense, monkeypatch, transition_stages, reward_stages, order
):
    monkeypatch.setattr(archive, "PIECE", 7)
    given = arrays(transition_stages, reward_stages)
    file = save({name: np.asarray(x, order=order) for name, x in given.items()}, "m.npz")
    problem = build("mdp", file=file, horizon=HORIZON)
    (model,) = problem.models
    assert model.stages == (HORIZON if transition_stages or reward_stages else 1)
    assert model.probability.all()
    assert problem.start.tolist() == [1, 0, 0]
    for found, expected in zip(dense(problem), given.values(), strict=True):
        assert np.allclose(found, expected)


def test_stages_that_are_all_alike_become_one(build, save, dense):
    given = arrays()
    file = save({name: np.stack([x] * HORIZON) for name, x in given.items()}, "m.npz")
    problem = build("mdp", file=file, horizon=HORIZON)
    assert (problem.models[0].stages, problem.horizon) == (1, HORIZON)
    assert np.allclose(dense(problem)[0], given["transitions"])


def test_the_start_the_followers_rewards_and_labels_are_read(build, save, dense):
    own = arrays((), (HORIZON,))["rewards"]
    file = save(arrays() | {"start": [0, 0.25, 0.75], "follower_rewards": own}, "m.npz")
    problem = build("mdp", file=file, horizon=HORIZON, state_labels=["x", "y", "z"])
    assert (problem.start.tolist(), problem.state_labels) == ([0, 0.25, 0.75], ("x", "y", "z"))
    assert np.allclose(dense(problem, 1)[1], own)


def test_single_precision_probabilities_are_rescaled_to_sum_to_one(build, save, dense):
    file = save({name: x.astype(">f4") for name, x in arrays().items()}, "m.npz")
    transitions, _ = dense(build("mdp", file=file, horizon=2))
    assert np.abs(transitions.sum(axis=-1) - 1).max() < 1e-14


def changed(name, index, value):
    array = arrays()[name]
    array[index] = value
    return {name: array}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (changed("transitions", (2, 1, 4), [0.5, 0.4, 0]), "transitions[2, 1, 4]: the probabili"),
        (changed("transitions", (2, 1, 4), 0), "sum to 0, not to 1"),
        (changed("transitions", ..., 0), "m.npz transitions[0, 0, 0]: the probabilities sum to 0"),
        (changed("transitions", (0, 1, 2), [2, -1, 0]), "[0, 1, 2, 1]: a probability cannot be -1"),
        (changed("transitions", (1, 0, 0, 2), np.nan), "[1, 0, 0, 2]: must be a finite number"),
        (changed("rewards", (1, 0, 3), np.inf), "m.npz rewards[1, 0, 3]: must be a finite number"),
        (changed("rewards", (1, 0, 3), 2), "m.npz rewards[1, 0, 3]: 2 is outside the range"),
        ({"rewards": np.zeros((3, 5, 2))}, "must have the shape (3, 2, 5) or (4, 3, 2, 5)"),
        ({"rewards": np.zeros((2, 3, 2, 5))}, "has length 2, but environment.horizon is 4"),
        ({"transitions": np.ones((3, 2, 2, 2, 3))}, "an MDP has one leader and one follower"),
        ({"transitions": np.ones((3, 0, 5, 3))}, "which is no table"),
        ({"rewards": np.array([{}])}, "must hold real numbers, not Python objects"),
        ({"start": [0.5, 0.5]}, "a probability for each of the 3 states"),
        ({"start": [1, 1, 0]}, "m.npz start: the probabilities sum to 2"),
        ({"strat": [1, 0, 0]}, 'unknown array "strat"; did you mean "start"?'),
    ],
)
def test_a_bad_mdp_is_refused_with_its_place_and_cause(refusal, save, change, message):
    assert message in refusal("mdp", file=save(arrays() | change, "m.npz"), horizon=HORIZON)


def test_a_file_that_is_no_mdp_is_refused(refusal, save):
    assert 'no array "transitions"' in refusal("mdp", file=save({"rewards": 1}, "m.npz"), horizon=2)
    assert "cannot be read as an .npz" in refusal("mdp", file=save("0,1", "m.npz"), horizon=2)
    assert "chains and stars are bandits" in refusal("mdp", file="m.npz", horizon=2, followers=2)


def test_a_huge_declared_shape_takes_no_memory(refusal, tmp_path):
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
    with zipfile.ZipFile(tmp_path / "t.npz", "w") as file, file.open("means.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, header)
    assert "cells are more than the limit" in refusal("table", file=file.filename)


def test_a_star_may_come_from_an_archive(build, refusal, save):
    problem = build("star", file=save({"means": [[[0.5, 0.25]], [[0, 1]]]}, "s.npz"))
    assert [model.reward.tolist() for model in problem.models] == [[[0.5, 0.25]], [[0, 1]]]
    assert "[followers, A, B]" in refusal("star", file=save({"means": [[0.5]]}, "s.npz"))


def test_a_table_may_come_from_an_archive(build, refusal, save, means):
    leader, follower = [[0.5, 0.25]], [[0, 1]]
    problem = build("table", file=save({"means": leader, "follower_means": follower}, "t.npz"))
    assert (means(problem), means(problem, 1)) == (leader, follower)
    assert build("table", file=save({"means": np.zeros((2, 3, 4))}, "t.npz")).sizes == (2, 3, 4)
    assert "an axis for each" in refusal("table", file=save({"means": [0.5]}, "t.npz"))


def test_our_own_arrays_come_back_writable_with_their_shapes_and_types(tmp_path, monkeypatch):
    monkeypatch.setattr(npz, "PIECE", 4)
    written = {
        "by_column": np.asfortranarray(np.arange(15, dtype=np.uint64).reshape(3, 5)),
        "text": np.array("tag"),
        "bytes": np.array(b"{}"),
        "empty": np.zeros((2, 0), bool),
    }
    write_arrays(tmp_path / "own.npz", written)
    read = read_arrays(tmp_path / "own.npz")
    assert list(read) == list(written)
    for name, array in read.items():
        np.testing.assert_array_equal(array, written[name], strict=True)
        assert array.flags.writeable


def test_a_users_archive_does_not_pass_for_our_own(tmp_path):
    np.savez(tmp_path / "theirs.npz", means=np.eye(2))
    with pytest.raises(InputError, match="its arrays are not those that were written"):
        read_arrays(tmp_path / "theirs.npz")


@pytest.mark.parametrize(("numbers", "length"), [(3, "shorter"), (5, "longer")])
def test_an_array_of_another_length_than_it_declares_is_refused(refusal, tmp_path, numbers, length):
    header = {"descr": "<f8", "fortran_order": False, "shape": (2, 2)}
    with zipfile.ZipFile(tmp_path / "t.npz", "w") as file, file.open("means.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, header)
        member.write(bytes(8 * numbers))
    assert f"means.npy is {length} than its header says" in refusal("table", file=file.filename)
