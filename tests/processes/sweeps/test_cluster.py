"""Sweeps on a cluster that was started with Dask's own commands."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
import pytest
from distributed import Security

from commands import COMMAND, started, summary, wait_for
from namespaces import hosts, link

pytestmark = pytest.mark.slow

STUDY = """
episodes = 300
replicas = 6
seed = 11
[environment]
kind = "table"
file = "means.csv"
[leader]
algorithm = "mine.py:Mine"
"""
LEARNER = """
from choosing import choose

class Mine:
    def __init__(self, briefing):
        self.briefing = briefing
    def act(self, view):
        return choose(self.briefing)
    def learn(self, feedback):
        pass
"""


@pytest.fixture
def project(tmp_path):
    files = {
        "study.toml": STUDY,
        "means.csv": "0.1,0.2\n0.3,0.9\n",
        "mine.py": LEARNER,
        "choosing.py": "def choose(briefing):\n    return int(briefing.rng.integers(2))",
    }
    (folder := tmp_path / "project").mkdir()
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


@pytest.fixture
def tls(tmp_path):
    """Environment variables that give every role of Dask the same fresh keys."""
    keys = Security.temporary()
    (cert := tmp_path / "cert.pem").write_text(keys.tls_ca_file)
    (key := tmp_path / "key.pem").write_text(keys.tls_client_key)
    settings = {"REQUIRE_ENCRYPTION": "True", "TLS__CA_FILE": cert}
    for role in ("SCHEDULER", "WORKER", "CLIENT"):
        settings |= {f"TLS__{role}__CERT": cert, f"TLS__{role}__KEY": key}
    variables = {f"DASK_DISTRIBUTED__COMM__{k}": str(v) for k, v in settings.items()}
    variables["DASK_DISTRIBUTED__SCHEDULER__PRELOAD"] = '["unspoken_runtime.dask_preload"]'
    return os.environ | variables


@contextmanager
def dask(*arguments, prefix, env):
    command = [*prefix, sys.executable, "-m", "dask", *arguments, "--no-dashboard"]
    with subprocess.Popen(command, env=env | {"TMPDIR": str(Path.cwd())}) as process:
        try:
            yield process
        finally:
            process.kill()


def without(folder):
    """Put this before a command that is to find `folder` empty."""
    script = 'mount -t tmpfs none "$0" && exec "$@"'
    return ("unshare", "--mount", "sh", "-c", script, str(folder))


def test_a_worker_killed_halfway_on_another_host_changes_no_digest(project, tls):
    delays = [0, 1, 2, 3]
    with hosts("user", "scheduler", "one", "two") as (user, hub, *others), ExitStack() as stack:
        (_, far), away = link(user, hub), without(project)
        address = f"tls://{far.address}:8786"
        stack.enter_context(
            dask("scheduler", f"--host={address}", prefix=(*hub.prefix, *away), env=tls)
        )
        for host in others:
            host.run("ip", "route", "add", far.address, "via", link(host, hub)[1].address)
            worker = ["worker", address, "--no-nanny", "--nthreads=1"]
            victim = stack.enter_context(dask(*worker, prefix=(*host.prefix, *away), env=tls))
        command = ["sweep", "study.toml", "--vary", f"feedback.delay={str(delays)[1:-1]}"]
        command += ["--scheduler", address, "--split=3", "--out=out", "--json"]
        with started(*command, prefix=user.prefix, cwd=project, env=tls) as sweep:
            wait_for(lambda: len(list(project.glob("out/*/run.json"))) >= 2, timeout=400)
            wait_for(lambda: len(psutil.Process(victim.pid).children()) == 3)  # It is playing.
            victim.kill()
            assert len(list(project.glob("out/*/run.json"))) < len(delays)
            printed, errors = sweep.communicate(timeout=400)
        assert sweep.returncode == 0, errors

    for run, delay in zip(json.loads(printed)["runs"], delays, strict=True):
        keys = ["--set", f"feedback.delay={delay}", "--in-process"]
        assert run["digests"] == summary("run", project / "study.toml", *keys)["digests"]


def test_a_scheduler_that_is_absent_or_lost_ends_the_sweep_with_its_cause(tls):
    address, env = "tls://127.0.0.1:8786", tls | {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "2s"}
    command = ["sweep", "needle", "--scheduler", address]
    with hosts("alone") as (host,):
        keyless = host.run(*COMMAND, *command, check=False)
        assert (keyless.returncode, "TLS" in keyless.stderr) == (2, True)
        with started(*command, prefix=host.prefix, env=env) as sweep:
            assert f"cannot use the scheduler at {address}" in sweep.communicate(timeout=120)[1]
        assert not Path("runs").exists()

        with (
            dask("scheduler", f"--host={address}", prefix=host.prefix, env=tls) as scheduler,
            started(*command, prefix=host.prefix, env=env) as sweep,
        ):
            assert any("no workers" in line for line in sweep.stderr)
            scheduler.kill()
            errors = sweep.communicate(timeout=120)[1]
    assert sweep.returncode == 1
    assert "error: the connection to the scheduler was lost\n" in errors  # Dask may log more.
    assert "the same command goes on" in errors
