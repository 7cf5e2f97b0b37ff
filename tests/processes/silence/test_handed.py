"""What the leader is handed besides its messages: its ticket, command line and variables."""

import json
import re
from pathlib import Path

import pytest

from commands import role_process, started, wait_for
from structures import STRUCTURES, write_scenario
from wire import tickets

SEED = 918273645546372819
SECRETS = {
    "seed": SEED,
    "follower": {"algorithm": "twins.py:Twin", "shift": 4242},
    "crash": [{"role": "follower", "episode": 37}],
    "network": {"follower": {"latency_ms": 0.123}},
    "feedback": {"follower": {"delay": 41, "loss": 0.321}},
}


def differences(one, other, place=""):
    if not isinstance(one, dict):
        return set() if one == other else {place}
    assert one.keys() == other.keys()
    return {at for key in one for at in differences(one[key], other[key], f"{place}/{key}")}


@pytest.mark.parametrize("structure", ["table", "chain", "star", "general-sum", "mdp"])
def test_the_leaders_ticket_changes_only_in_keys_and_identifiers(structure):
    plain = tickets(write_scenario(structure), out="plain", port=7700)
    problem = dict(STRUCTURES[structure]["environment"])
    for key in {"means", "follower_means"} & problem.keys():
        problem[key] = problem[key][::-1]
    scenario = write_scenario(structure, environment=problem, **SECRETS)
    other = tickets(scenario, out="other", port=7700)

    one, two = (issued["leader"].read_text() for issued in (plain, other))
    assert len(one) == len(two)
    assert differences(json.loads(one), json.loads(two)) == {
        *("/run", "/keys/public", "/keys/secret", "/keys/peer", "/briefing/key", "/seal")
    }
    assert str(SEED) not in two
    for name in other.keys() - {"environment", "leader"}:
        theirs = json.loads(other[name].read_text())
        for secret in (
            theirs["keys"]["public"],
            theirs["keys"]["secret"],
            theirs["briefing"]["key"],
        ):
            assert secret not in two


def handed_to_a_local_leader(out, *options):
    with started("run", "needle", "--episodes", 10**9, "--out", out, *options) as supervisor:
        leader = wait_for(lambda: role_process(supervisor, "leader"))
        return re.sub(r"/unspoken-\w+/", "/PRIVATE/", str(leader.cmdline())), leader.environ()


def test_a_local_leaders_command_line_and_variables_follow_from_nothing_in_the_run():
    plain = handed_to_a_local_leader("one")
    other = handed_to_a_local_leader(
        "exp3-ix",
        "--seed",
        SEED,
        "--set",
        "follower.algorithm=exp3-ix",
        "--set",
        "environment.hay=0.0123",
    )
    assert plain == other
    assert not re.search(rf"{SEED}|exp3|0\.0123|needle", str(other))


def test_an_agents_ticket_names_no_team_and_holds_only_its_own_code():
    Path("chief.py").write_text("class Chief: 'the leader wrote this'\n")
    keys = {"team": "uninflated", "leader": {"algorithm": "chief.py:Chief"}, **SECRETS}
    texts = {n: t.read_text() for n, t in tickets(write_scenario("table", **keys)).items()}
    assert [name for name, text in texts.items() if "the leader wrote" in text] == ["leader"]
    assert [name for name, text in texts.items() if "pairs of twins" in text] == ["follower"]
    assert [name for name, text in texts.items() if "uninflated" in text] == ["environment"]
