"""A short, seeded part of each campaign, and what the long ones have found."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import unspoken
from fuzz.campaign import attempt
from fuzz.targets import TARGETS, interrupted

INPUTS = {"wire": 1500, "tickets": 1000, "scenarios": 200, "checkpoints": 50, "results": 50}


@pytest.mark.parametrize("target", TARGETS)
def test_every_damaged_input_gets_a_result_or_a_clear_refusal(target):
    trial, met = TARGETS[target](), Counter()
    for seed in range(INPUTS[target]):
        print(f"PYTHONPATH=tests python -m fuzz.campaign {target} --first {seed} --count 1")
        met[attempt(trial, seed)] += 1
    assert set(met) == {"accepted", "refused"}


def cut_down(file, name):
    arrays = dict(np.load(file))
    np.savez(file, **arrays | {name: arrays[name][:1]})


def test_a_checkpoint_saved_again_with_a_shorter_array_never_reaches_a_kernel():
    folder = interrupted("chain")
    file = folder / "state/leader/leader.8.npz"
    cut_down(file, max(np.load(file).items(), key=lambda item: item[1].size)[0])
    with pytest.raises(unspoken.InputError, match="not those that were written"):
        unspoken.resume(folder)


def test_results_saved_again_with_a_shorter_array_are_refused():
    folder = interrupted("chain")
    cut_down(folder / "results.npz", "mean")
    with pytest.raises(unspoken.InputError, match="not those that were written"):
        unspoken.load(folder)


def test_a_stored_scenario_that_lacks_a_key_is_refused():
    file = interrupted("chain") / "scenario.toml"
    file.write_text(file.read_text().replace("team =", "# team ="))
    with pytest.raises(unspoken.InputError, match=r"scenario\.toml .* field `team`"):
        unspoken.load(Path("chain"))
