import random
import signal
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest

import unspoken as api
from commands import role_process, started, summary, unspoken, wait_for

ROLES = ("leader", "follower", "environment")
LEARNERS = """
import subprocess, sys
from pathlib import Path

class Steady:
    def __init__(self, briefing):
        self.steps = 0
    def act(self, view):
        return self.steps % 2
    def learn(self, feedback):
        self.steps += 1
        if self.steps == 150:
            self.fail()
    def fail(self):
        pass

class Doomed(Steady):
    def fail(self):
        raise ZeroDivisionError("every time")

class Unlucky(Steady):
    def fail(self):
        if not Path("stumbled").exists():
            Path("stumbled").touch()
            raise OSError("just once")

class Stuck(Steady):
    def fail(self):
        subprocess.Popen([sys.executable, "-c", "import time; time.sleep(300)"])
        Path("stuck").touch()
        import ctypes
        ctypes.PyDLL(None).sleep(300)  # Holds the interpreter's lock.
"""


def follower(name):
    Path("mine.py").write_text(LEARNERS)
    return {"algorithm": f"mine.py:{name}"}


def gone(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.slow
def test_killing_each_role_at_random_moments_on_a_bad_network_changes_nothing(slow_run):
    luck = random.Random(0)
    slow_run.write(episodes=400, network={"drop": 0.2, "duplicate": 0.1, "jitter_ms": 1})
    with slow_run.under_way() as supervisor:
        for role in luck.sample(ROLES, 3):
            moment = slow_run.saved() + luck.randint(1, 50)
            wait_for(lambda moment=moment: slow_run.saved(luck.choice(ROLES)) >= moment)
            victim = role_process(supervisor, role)
            victim.kill()
            wait_for(lambda victim=victim: gone(victim))
        printed = slow_run.ending(supervisor)
    assert printed["digests"] == slow_run.clean().digests
    assert printed["incidents"]["restarts"] == dict.fromkeys(ROLES, 1)


@pytest.mark.slow
def test_frozen_processes_are_replaced(slow_run):
    slow_run.write()
    with slow_run.under_way() as supervisor:
        for role in ("follower", "environment"):
            role_process(supervisor, role).suspend()
        printed = slow_run.ending(supervisor)
    assert printed["digests"] == slow_run.clean().digests
    assert printed["incidents"]["restarts"] == {"follower": 1, "environment": 1}


@pytest.mark.parametrize("role", ["follower", pytest.param("environment", marks=pytest.mark.slow)])
def test_with_no_restarts_a_death_ends_the_run_and_is_named(slow_run, role):
    slow_run.write(episodes=10**6, recovery={"restarts": 0, "checkpoint_every": 20})
    with slow_run.under_way() as supervisor:
        children = psutil.Process(supervisor.pid).children()
        role_process(supervisor, role).kill()
        messages = slow_run.ending(supervisor, status=1)
    assert f"the {role} was killed by signal 9" in messages
    assert "unspoken resume out" in messages
    assert all(map(gone, children))


def test_a_learner_that_fails_twice_at_one_step_ends_the_run_with_its_traceback(slow_run):
    file = slow_run.write(follower=follower("Doomed"))
    messages = unspoken("run", file, "--out", slow_run.out, status=1).stderr
    assert messages.count("starting it again") == 1
    assert "failed in learn at episode 149" in messages
    assert 'raise ZeroDivisionError("every time")' in messages
    assert api.load(slow_run.out).partial


@pytest.mark.slow
def test_a_learner_that_fails_once_is_recovered_though_it_saves_nothing(slow_run):
    printed = summary("run", slow_run.write(episodes=300, follower=follower("Unlucky")))
    assert printed["incidents"]["restarts"] == {"follower": 1}
    assert printed["digests"] == slow_run.clean().digests


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux kills a stuck orphan")
def test_killing_the_supervisor_leaves_no_process_not_even_a_frozen_or_stuck_one(slow_run):
    slow_run.write(follower=follower("Stuck"))
    with slow_run.under_way() as supervisor:
        wait_for(Path("stuck").exists)
        family = psutil.Process(supervisor.pid).children(recursive=True)
        role_process(supervisor, "leader").suspend()
        supervisor.send_signal(signal.SIGKILL)
    try:
        assert len(family) == 4
        wait_for(lambda: all(map(gone, family)), timeout=20)
    finally:
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.kill()


@pytest.mark.slow
def test_runs_started_side_by_side_do_not_collide(slow_run):
    file = slow_run.write(episodes=300)
    with ExitStack() as stack:
        runs = [stack.enter_context(started("run", file, "--json")) for _ in range(3)]
        printed = [slow_run.ending(run) for run in runs]
    assert len({each["folder"] for each in printed}) == 3
    assert [each["digests"] for each in printed] == [slow_run.clean().digests] * 3
