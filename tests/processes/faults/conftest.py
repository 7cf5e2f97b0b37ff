"""Runs that can be caught in the middle, however fast or busy the machine is."""

import json
import re
from contextlib import contextmanager
from pathlib import Path

import pytest
import tomli_w

import unspoken
from commands import started, wait_for

PROBLEMS = {
    "pair": {"kind": "table", "means": [[0.6, 0.5, 0.4], [0.1, 0.8, 0.2]]},
    "general-sum": {
        "kind": "table",
        "means": [[0.6, 0.5], [0.1, 0.8]],
        "follower_means": [[0.2, 0.7], [0.9, 0.4]],
    },
    "chain": {"kind": "table", "means": [[[0.6, 0.5], [0.1, 0.8]], [[0.3, 0.2], [0.9, 0.4]]]},
    "star": {"kind": "star", "means": [[[0.6, 0.5], [0.1, 0.8]], [[0.3, 0.2], [0.9, 0.4]]]},
    "mdp": {"kind": "river", "states": 3},
}


class SlowRun:
    """A scenario file, and the folder `out` for its results."""

    out = Path("out")
    file = Path("slow_run.toml")

    def write(self, problem="pair", **keys):
        """The latency makes the run last at least a second."""
        episodes = 200 if problem == "mdp" else 1000
        table = {"episodes": episodes, "replicas": 4, "seed": 3, "environment": PROBLEMS[problem]}
        self.file.write_text(tomli_w.dumps(table | {"network": {"latency_ms": 0.25}} | keys))
        return self.file

    def clean(self):
        """The result with no processes, and so with no network faults or crashes."""
        return unspoken.run(self.file, in_process=True)

    def saved(self, role="environment"):
        """The episode of a role's newest checkpoint."""
        names = " ".join(path.name for path in self.out.glob(f"state/{role}/{role}.*.npz"))
        return max(map(int, re.findall(r"\.(\d+)\.npz", names)), default=0)

    @contextmanager
    def under_way(self, *options, **how):
        """Start the run, and yield its supervisor once two checkpoints are written."""
        with started("run", self.file, "--out", self.out, "--json", *options, **how) as supervisor:
            wait_for(lambda: supervisor.poll() is not None or self._checkpoints() >= 2)
            assert supervisor.poll() is None, supervisor.stderr.read()
            yield supervisor

    def ending(self, process, status=0):
        """Wait for a command, and return its summary or, after a failure, its messages."""
        printed, messages = process.communicate(timeout=180)
        assert process.returncode == status, messages
        return messages if status else json.loads(printed)

    def _checkpoints(self):
        return len(list(self.out.glob("state/environment/environment.*.npz")))


@pytest.fixture
def slow_run():
    return SlowRun()
