"""The manual's recipes for clusters, with its own configuration, made small and on loopback."""

import os
import re
import shlex
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest
from distributed import Security

import unspoken
from commands import summary
from neighbours import AGENT, write

pytestmark = pytest.mark.slow

PAGE = (Path(__file__).parents[3] / "docs/sweeps.md").read_text()
STUDY = 'episodes = 5\nreplicas = 1\nleader = "v1/agent.py:Agent"\n[environment]\nkind = "needle"'
FORKING = """import config, multiprocessing
        child = multiprocessing.get_context("fork").Process(target=int)
        child.start(), child.join()
        action = config.ACTION"""
PREAMBLE = """
import functools, unspoken

unspoken.sweep = functools.partial(unspoken.sweep, in_process=True, report=False)
loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
"""
LOCAL_SSH = """
import asyncio, sys, types, distributed

class Connection:  # Runs here what Dask would run over SSH.
    async def run(self, command):
        return types.SimpleNamespace(exit_status=0)

    async def create_process(self, command):
        process = await asyncio.create_subprocess_shell(f"exec {command}", stderr=-1)
        async def readline():
            return (await process.stderr.readline()).decode()
        stderr = types.SimpleNamespace(readline=readline)
        return types.SimpleNamespace(stderr=stderr, kill=lambda: None)  # The test ends them all.

    def close(self):
        pass

async def connect(host):
    return Connection()

def small(hosts, worker_options, scheduler_options={}, real=distributed.SSHCluster):
    return real(
        hosts[:2],
        scheduler_options=scheduler_options | loopback | {"port": 0},
        worker_options=worker_options | loopback | {"n_workers": 1},
    )

sys.modules["asyncssh"] = types.SimpleNamespace(connect=connect)
distributed.SSHCluster = small
"""
LOCAL_SLURM = """
import dask_jobqueue.local

class Local(dask_jobqueue.local.LocalCluster):
    def __init__(self, *, cores, processes, scheduler_options, **given):
        flags = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
        assert cores == processes
        super().__init__(
            cores=1, processes=1, scheduler_options=scheduler_options | loopback,
            worker_extra_args=flags, **given,
        )

    def scale(self, n=None, jobs=0):
        return super().scale(n, jobs=min(jobs, 1))

dask_jobqueue.SLURMCluster = Local
"""


def block_with(words):
    blocks = re.findall(r"^```\w*\n(.*?)^```$", PAGE, re.MULTILINE | re.DOTALL)
    (block,) = (block for block in blocks if words in block)
    return block


@pytest.fixture
def configured():
    """Environment variables that lead Dask to the page's configuration. Also writes a study."""
    keys, here = Security.temporary(), Path.cwd()
    write({"dask.crt": keys.tls_ca_file, "dask.key": keys.tls_client_key})
    write({"dask/distributed.yaml": block_with("require-encryption").replace("/path", str(here))})
    write({"study.toml": STUDY, "v1/agent.py": AGENT.format(FORKING), "v1/config.py": "ACTION = 1"})
    return os.environ | {"DASK_CONFIG": str(here / "dask")}


@contextmanager
def python(*arguments, env):
    """Start Python, and make sure that it is gone afterwards, with all that it has started."""
    with subprocess.Popen([sys.executable, *arguments], env=env, start_new_session=True) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def leaders_action(folder):
    return unspoken.load(f"{folder}/run-0001").final_actions[0, 0]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.mark.parametrize("cluster", ["SSHCluster", "SLURMCluster"])
def test_a_recipe_in_python_plays_a_learner_that_starts_processes(cluster, configured):
    stand_in = LOCAL_SSH if cluster == "SSHCluster" else LOCAL_SLURM
    write({"recipe.py": PREAMBLE + stand_in + block_with(f"import {cluster}")})
    with python("recipe.py", env=configured) as recipe:
        assert recipe.wait(400) == 0
    assert leaders_action("study") == 1


@pytest.mark.parametrize("recipe", ["ssh head", "#SBATCH"])
def test_the_commands_of_a_recipe_play_a_learner_that_starts_processes(recipe, configured):
    port = free_port()
    address = f"tls://127.0.0.1:{port}"
    scheduler, worker = re.findall(r"dask (?:scheduler|worker) .*(?= &)", block_with(recipe))
    worker = re.sub(r"tls://\S+|\$address", address, worker).replace("workers 16", "workers 1")
    with ExitStack() as stack:
        for command in (f"{scheduler} --port={port}", worker):
            loopback = ["--host=127.0.0.1", "--dashboard-address=127.0.0.1:0"]
            stack.enter_context(python("-m", *shlex.split(command), *loopback, env=configured))
        flags = ["--scheduler", address, "--in-process", "--out=study"]
        patient = configured | {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "180s"}
        summary("sweep", "study.toml", *flags, env=patient, timeout=400)
    assert leaders_action("study") == 1
