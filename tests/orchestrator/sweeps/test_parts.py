from dataclasses import fields

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import unspoken
from unspoken.launch import memory
from unspoken.sweeps.parts import merged, missing_parts


@given(
    cuts=st.lists(st.integers(0, 20_000), min_size=2, max_size=10, unique=True).map(sorted),
    largest=st.integers(20, 5000),
    share=st.integers(0, 100),
)
def test_the_missing_parts_and_the_finished_ones_hold_each_replica_once(cuts, largest, share):
    replicas, done = (
        range(cuts[0], cuts[-1]),
        list(map(range, cuts[1::2], cuts[2::2], strict=False)),
    )
    parts = missing_parts(replicas, reversed(done), largest, share)
    assert sorted(replica for part in parts + done for replica in part) == list(replicas)
    assert all(0 < len(part) <= largest for part in parts)


def test_idle_workers_share_a_large_run_but_not_a_small_one():
    assert missing_parts(range(1000), [], 4096, 2) == [range(500), range(500, 1000)]
    assert missing_parts(range(100), [], 4096, 2) == [range(100)]


@pytest.mark.parametrize("scenario", ["needle", "random-star", "pricing", "river"])
def test_merged_parts_equal_the_whole_run_in_every_array(scenario):
    def outcome(**keys):
        keys |= {"seed": 3, "episodes": 60, "feedback": {"loss": 0.1}}
        return unspoken.run(scenario, in_process=True, **keys).outcome

    whole = outcome(replicas=9)
    joined = merged([outcome(first_replica=first, replicas=n) for first, n in [(0, 2), (2, 7)]])
    assert joined.facts.incidents == whole.facts.incidents != {}
    assert joined.latency.sum() == whole.latency.sum()
    for name in {field.name for field in fields(whole)} - {"facts", "latency"}:
        ours, theirs = getattr(joined, name), getattr(whole, name)
        if name in ("mean", "variance"):
            np.testing.assert_allclose(ours, theirs, atol=1e-9)
        else:
            np.testing.assert_array_equal(ours, theirs, err_msg=name)


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/job/step", {"job/memory.max": "4096", "job/step/memory.max": "max"}),
        ("4:memory:/job\n1:cpu:/", {"memory/job/memory.limit_in_bytes": "4096"}),
        ("4:memory:/seen/from/the/host", {"memory/memory.limit_in_bytes": "4096"}),
    ],
)
def test_the_memory_limit_of_a_batch_job_is_heeded(membership, files, tmp_path, monkeypatch):
    for name, text in {**files, "membership": membership}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(memory, "GROUPS", tmp_path)
    monkeypatch.setattr(memory, "MEMBERSHIPS", tmp_path / "membership")
    assert memory.available_memory() == 4096
