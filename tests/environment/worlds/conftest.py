import pytest

import unspoken


@pytest.fixture
def refusal(play):
    """Return the message with which a problem is refused."""

    def refuse(environment, error=unspoken.InputError, **keys):
        with pytest.raises(error) as raised:
            play(environment, **{"team": "random"} | keys)
        return str(raised.value)

    return refuse
