import pytest

import unspoken


@pytest.fixture
def play():
    """Run a problem in this process."""

    def run(environment, episodes=50, **keys):
        scenario = {"episodes": episodes, "seed": 1, "environment": environment}
        return unspoken.run(scenario, in_process=True, report=False, **keys)

    return run


@pytest.fixture
def refusal(play):
    """Return the message with which a problem is refused."""

    def refuse(environment, error=unspoken.InputError, **keys):
        with pytest.raises(error) as raised:
            play(environment, **{"team": "random"} | keys)
        return str(raised.value)

    return refuse
