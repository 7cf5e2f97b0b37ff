"""The project's own compose file, in a copy of the checkout, on a real engine."""

import fcntl
import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from functools import partial
from itertools import permutations
from pathlib import Path

import pytest

import unspoken as api
from commands import summary, wait_for
from structures import write_scenario

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[3]
GATED = """
import os, time

class Gated:
    def __init__(self, briefing): self.rng = briefing.rng
    def learn(self, feedback): pass
    def act(self, view):
        while os.path.exists("/role") and not os.path.exists("/role/state/open"):
            time.sleep(0.05)
        return self.rng.integers(4)
"""
LOOK_AROUND = """
import glob, json, os, socket, sys

def works(attempt, *arguments):
    try:
        attempt(*arguments)
    except ConnectionRefusedError:  # So a host is there.
        pass
    except OSError:
        return False
    return True

def probe(host): socket.create_connection((host, 9), timeout=1)

names, addresses = sys.argv[1].split(), sys.argv[2].split()
files = [os.path.join(folder, name) for top in os.listdir("/") if top not in ("proc", "sys", "dev")
         for folder, _, found in os.walk("/" + top) for name in found if name.endswith("ticket")]
print(json.dumps({
    "resolves": [name for name in names if works(socket.gethostbyname, name)],
    "reaches": [address for address in addresses if works(probe, address)],
    "tickets": [json.load(open(file))["briefing"]["seat"] for file in files],
    "user": os.getuid(),
    "writable root": not os.statvfs("/").f_flag & os.ST_RDONLY,
    "variables": [name for name in os.environ if name.startswith("UNSPOKEN")],
}))
"""


@pytest.fixture(scope="module")
def engine(request):
    """The variables that lead to the machine's engine, or else to a private one."""
    if shutil.which("docker") and not os.system("docker info > /dev/null 2>&1"):
        yield {}
        return
    tool = request.getfixturevalue("docker_wrapper")
    command = [tool, "sh", "-c", "env | grep -E '^(DOCKER|COMPOSE)_'; echo; exec cat"]
    pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
    with Path(tempfile.gettempdir(), "unspoken-engine.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Private engines share a folder.
        with subprocess.Popen(command, cwd=ROOT, text=True, **pipes) as holder:
            lines = iter(lambda: holder.stdout.readline().strip(), "")
            variables = dict(line.split("=", 1) for line in lines)
            assert variables, "the private engine did not start"
            build_base_image(variables)
            yield variables


def build_base_image(variables):
    """A private engine reaches no registry, and has one offline image, with the wheels needed.

    That image, with the Python that runs this test put in, stands in for the Dockerfile's base.
    """
    docker = partial(subprocess.run, env=os.environ | variables, check=True, capture_output=True)
    base = (ROOT / "Dockerfile").read_text().split()[1]
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(Path(sys.base_prefix).resolve(), f"{folder}/python", symlinks=True)
        Path(folder, "Dockerfile").write_text(
            "FROM python:3.11-slim\nCOPY python /opt/python\n"
            "RUN /opt/python/bin/python3 -m venv --clear /usr/local\n"
        )
        docker(["docker", "build", "--tag", base, folder])


class Project:
    def __init__(self, folder, engine):
        self.folder = folder
        kept = {k: v for k, v in os.environ.items() if not k.startswith("UNSPOKEN")}
        self.variables = kept | engine | {"COMPOSE_PROJECT_NAME": f"test{secrets.token_hex(4)}"}

    def docker(self, *words, check=True):
        with self.started(*words) as process:
            output, _ = process.communicate(timeout=900)
        assert process.returncode == 0 or not check, output
        return output

    @contextmanager
    def started(self, *words):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        where = {"cwd": self.folder, "env": self.variables}
        with subprocess.Popen(["docker", *map(str, words)], **where, **pipes) as process:
            try:
                yield process
            finally:
                process.kill()

    def containers(self):
        """What the engine knows of each service's container."""
        label = f"label=com.docker.compose.project={self.variables['COMPOSE_PROJECT_NAME']}"
        ids = self.docker("ps", "--all", "--quiet", "--filter", label).split()
        found = json.loads(self.docker("inspect", *ids)) if ids else []
        return {one["Config"]["Labels"]["com.docker.compose.service"]: one for one in found}

    def statuses(self):
        states = {name: one["State"] for name, one in self.containers().items()}
        assert {state["Status"] for state in states.values()} == {"exited"}
        return {name: state["ExitCode"] for name, state in states.items()}

    def results(self):
        return sorted(path for path in (self.folder / "runs").iterdir() if path.is_dir())


@pytest.fixture
def project(engine, tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone")
    untracked = shutil.ignore_patterns(".venv", ".git", "runs", ".*_cache", "__pycache__")
    shutil.copytree(ROOT, folder, ignore=untracked, dirs_exist_ok=True)
    project = Project(folder, engine)
    yield project
    project.docker("compose", "down", "--volumes", "--remove-orphans", "--timeout", 1)


def test_one_command_runs_the_needle_and_a_second_up_starts_afresh(project):
    output = project.docker("compose", "up")
    assert project.statuses() == {"tickets": 0, "environment": 0, "leader": 0, "follower": 0}
    assert "default on needle" in output
    assert "95% interval" in output
    (first,) = project.results()
    assert "needle" in (first / "report.html").read_text()
    assert api.load(first).share_on_best > 0.9

    project.variables["UNSPOKEN_OPTIONS"] = "--episodes 50 --team central-default"
    project.docker("compose", "up")
    assert set(project.statuses().values()) == {0}
    runs = [api.load(folder) for folder in project.results()]
    assert [run.team for run in runs] == ["default", "central-default"]
    assert runs[0].description.run != runs[1].description.run


def test_a_users_chain_runs_apart_in_four_containers_and_crashed_roles_come_back(project, tmp_path):
    Path("gated.py").write_text(GATED)
    rows = [f"{n % 3},{n % 4},{n % 5},{n * 7 % 11}\n" for n in range(120)]
    Path("three.csv").write_text("a,b,c,r\n" + "".join(rows))
    problem = {"kind": "samples", "file": "three.csv", "actions": ["a", "b", "c"], "reward": "r"}
    crashes = [{"role": "follower-2", "episode": 20}, {"role": "environment", "episode": 40}]
    own = {"follower-1": {"algorithm": "gated.py:Gated"}}
    scenario = write_scenario("chain", environment=problem, crash=crashes, **own)
    project.variables |= {
        "UNSPOKEN_FILES": str(tmp_path),
        "UNSPOKEN_SCENARIO": scenario.name,
        "UNSPOKEN_OPTIONS": "--record",
    }

    advice = "docker compose -f docker-compose.yml -f runs/followers-2.yml up"
    assert advice in project.docker("compose", "up", check=False)
    with project.started(*advice.split()[1:]) as up:
        while "waiting for the follower-2" not in (line := up.stdout.readline()):
            assert line
        agents = {"leader": "leader", "follower": "follower-1", "follower-2": "follower-2"}
        wait_for(lambda: all(project.containers()[name]["State"]["Running"] for name in agents))
        containers = project.containers()
        require_apart(project, containers, agents)
        project.docker("exec", containers["follower"]["Id"], "touch", "/role/state/open")
        output, _ = up.communicate(timeout=600)

    assert set(project.statuses().values()) == {0}, output
    (folder,) = project.results()
    results = json.loads((folder / "summary.json").read_text())
    assert results["incidents"]["restarts"] == {"environment": 1, "follower-2": 1}
    assert results["digests"] == api.run(scenario, in_process=True).digests
    assert summary("audit", folder, "--run-code")["complete"]


def require_apart(project, containers, agents):
    def addresses(service):
        networks = containers[service]["NetworkSettings"]["Networks"]
        return {name: network["IPAddress"] for name, network in networks.items()}

    for one, other in permutations(agents, 2):
        assert not addresses(one).keys() & addresses(other).keys()
    for service, seat in agents.items():
        (network,) = addresses(service)
        assert json.loads(project.docker("network", "inspect", network))[0]["Internal"]
        others = [name for name in agents if name != service]
        hub = addresses("environment")[network]
        targets = [hub, *(address for name in others for address in addresses(name).values())]
        words = ("python", "-c", LOOK_AROUND, " ".join(["environment", *others]), " ".join(targets))
        assert json.loads(project.docker("exec", containers[service]["Id"], *words)) == {
            "resolves": ["environment"],
            "reaches": [hub],
            "tickets": [seat],
            "user": 10001,
            "writable root": False,
            "variables": [],
        }
    assert containers["environment"]["HostConfig"]["ReadonlyRootfs"]
    assert containers["environment"]["Config"]["User"] == "10001:10001"
