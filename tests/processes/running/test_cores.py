import os

import pytest

from commands import role_process, started, wait_for

pytestmark = pytest.mark.skipif(len(os.sched_getaffinity(0)) == 1, reason="there is one core")
ENDLESS = ("run", "needle", "--episodes", 10**9, "--replicas", 1)
CHECKING = """
import os

class Checking:
    batch = True

    def __init__(self, briefing):
        pass

    def act(self, view):
        assert len(os.sched_getaffinity(0)) == {cores}
        return [0]

    def learn(self, feedback):
        pass
"""


def test_built_in_roles_try_one_core_and_a_users_batch_learner_keeps_them_all(tmp_path):
    cores = os.sched_getaffinity(0)
    (tmp_path / "mine.py").write_text(CHECKING.format(cores=len(cores)))
    with started(*ENDLESS, "--set", "follower.algorithm=mine.py:Checking") as supervisor:
        leader = wait_for(lambda: role_process(supervisor, "leader"))
        wait_for(lambda: len(leader.cpu_affinity()) == 1)
        wait_for(lambda: set(leader.cpu_affinity()) == cores)
        assert supervisor.poll() is None
        assert set(role_process(supervisor, "follower").cpu_affinity()) == cores
