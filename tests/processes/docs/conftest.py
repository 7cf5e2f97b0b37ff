import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]


@pytest.fixture
def run_benchmark(tmp_path):
    """Run `python -m benchmarks` as in a clone with no outside data, and return what it prints."""

    def run(*words):
        variables = {"PYTHONPATH": str(ROOT), "UNSPOKEN_SHARED": str(tmp_path / "absent")}
        done = subprocess.run(
            [sys.executable, "-m", "benchmarks", *words],
            env=os.environ | variables,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run
