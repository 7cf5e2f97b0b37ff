import json
import subprocess
import sys
from pathlib import Path

import pytest

import unspoken

ROOT = Path(__file__).parents[3]

pytestmark = pytest.mark.slow


def call(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr
    return done.stdout


def wheel():
    call(
        sys.executable,
        "-m",
        "pip",
        "wheel",
        "--no-deps",
        "--no-build-isolation",
        "-w",
        "dist",
        ROOT,
    )
    return next(Path("dist").glob("*.whl"))


@pytest.mark.parametrize("origin", [wheel, lambda: f"git+{ROOT.as_uri()}"], ids=["wheel", "git"])
def test_the_main_job_runs_when_installed_outside_the_checkout(origin):
    call(sys.executable, "-m", "venv", "venv")
    call("venv/bin/pip", "install", "--no-compile", "-c", ROOT / "constraints.txt", origin())
    arguments = ["run", "needle", "--episodes", 200, "--seed", 1, "--out", "out", "--json"]
    printed = json.loads(call("venv/bin/unspoken", *arguments))
    assert (
        printed["digests"] == unspoken.run("needle", episodes=200, seed=1, in_process=True).digests
    )
    assert "<svg" in Path("out/report.html").read_text()
    assert list(Path("venv").glob("lib/*/site-packages/unspoken/py.typed"))
