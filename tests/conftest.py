import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

import unspoken

ROOT = Path(__file__).parent.parent
OUTSIDE = Path(os.environ.get("UNSPOKEN_SHARED", ROOT.parent / "shared")).resolve()

# A shell starts a background job with Ctrl-C ignored, and the commands under test would inherit it.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def suite():
    """The folder of reference scenarios, with the regret of separate implementations on them."""
    return ROOT / "benchmarks" / "suite"


@pytest.fixture(scope="session")
def shared():
    """The folder whose `data` holds other people's measurements. It is not in the project."""
    if not (OUTSIDE / "data").is_dir():
        pytest.skip(f"no outside data in {OUTSIDE / 'data'}; set UNSPOKEN_SHARED")
    return OUTSIDE


@pytest.fixture(scope="session")
def docker_wrapper():
    """A program that runs a command against a private Docker engine, for a machine with none."""
    wrapper = OUTSIDE / "tools" / "with-docker"
    if not wrapper.is_file():
        pytest.skip("no Docker engine is running")
    return wrapper


@pytest.fixture(autouse=True)
def _own_working_folder(tmp_path, monkeypatch):
    """Keeps `runs/` and agents' checkpoints out of the checkout and the home folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state-home"))


@pytest.fixture
def play():
    """Run a problem in this process."""

    def run(environment, episodes=50, **keys):
        scenario = {"episodes": episodes, "seed": 1, "environment": environment}
        return unspoken.run(scenario, in_process=True, report=False, **keys)

    return run
