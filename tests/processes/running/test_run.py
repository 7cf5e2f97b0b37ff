import json
import tomllib
from pathlib import Path

import pytest

import unspoken as api
from commands import role_process, started, summary, unspoken, wait_for

SHORT = ("--episodes", 300, "--seed", 7)


@pytest.mark.parametrize("scenario", ["needle", "river"])
def test_a_digest_is_the_same_in_one_process_and_in_three_among_8_replicas_and_4096(scenario):
    episodes = {"needle": 300, "river": 30}[scenario]
    many = summary("run", scenario, "--episodes", episodes, "--seed", 7, "--replicas", 4096)
    few = api.run(scenario, episodes=episodes, seed=7, replicas=8, in_process=True)
    neighbour = api.run(scenario, episodes=episodes, seed=8, replicas=8, in_process=True)
    assert few.digests == many["digests"][:8]
    assert few.regret.tolist() == many["regret"][:8]
    assert len({*many["digests"], *neighbour.digests}) == 4096 + 8


@pytest.mark.parametrize("scenario", ["chain", "random-star", "pricing"])
def test_every_structure_gives_the_same_digests_in_processes_as_in_one(scenario):
    keys = {"episodes": 200, "replicas": 600, "seed": 1}
    assert api.run(scenario, **keys).digests == api.run(scenario, in_process=True, **keys).digests


@pytest.mark.slow
def test_a_star_of_32_followers_runs_in_34_processes():
    keys = {"settings": {"environment.followers": 32}, "episodes": 100, "replicas": 4, "seed": 1}
    result = api.run("random-star", **keys)
    assert len(result.regret_parts) == 33
    assert result.digests == api.run("random-star", in_process=True, **keys).digests


def test_json_has_the_fixed_keys_and_the_folder_has_the_results():
    printed = summary("run", *SHORT, "--replicas", 5, "--set", "environment.rows=3")
    assert (printed["format"], printed["team"]) == (1, "default")
    assert [len(printed[key]) for key in ("regret", "digests", "final_actions")] == [5, 5, 5]
    assert printed["optimal_value"] == 0.85
    assert printed["steps_per_second"] > 0

    (folder,) = Path("runs").iterdir()
    assert {path.name for path in folder.iterdir()} == {
        *("curves.csv", "policy.csv", "replicas.csv", "report.html"),
        *("results.npz", "run.json", "scenario.toml", "summary.json"),
    }
    assert json.loads((folder / "summary.json").read_text()) == printed
    assert json.loads((folder / "run.json").read_text())["partial"] is False
    assert tomllib.loads((folder / "scenario.toml").read_text())["seed"] == 7


def test_the_summary_names_the_best_action_and_gives_an_interval():
    text = unspoken("run", "pricing", *SHORT, "--in-process").stdout
    assert "95% interval" in text
    assert "price = middle, display = shelf" in text
    assert "% of replicas" in text


def test_the_demo_compares_three_teams_on_one_seed():
    unspoken("run", "--episodes", 300, "--replicas", 8, "--in-process", "--out", "demo")
    results = [api.load(f"demo/{team}") for team in ("default", "paper", "uninflated")]
    assert len({result.scenario["seed"] for result in results}) == 1
    assert all(result.team in Path("demo/report.html").read_text() for result in results)


def test_bad_input_exits_2_with_one_line_and_makes_nothing():
    done = unspoken("run", "needle", "--set", "environment.colums=3", status=2)
    assert (
        done.stderr == 'error: needle: environment.colums: unknown key; did you mean "columns"?\n'
    )
    assert not done.stdout
    assert not Path("runs").exists()


def test_list_shows_scenarios_teams_algorithms_and_settings():
    words = unspoken("list").stdout.split()
    assert {"river", "central-psrl*", "exp3-ix", "kappa", "rows"} <= set(words)


def test_the_three_roles_are_processes_and_the_agents_have_no_link_between_them():
    with started("run", "needle", "--episodes", 10**9, "--out", "out") as supervisor:
        wait_for(
            lambda: "episodes" in (line := supervisor.stderr.readline()) and ": 0 of" not in line
        )
        roles = {
            role: role_process(supervisor, role) for role in ("environment", "leader", "follower")
        }
        bound = {
            role: {Path(link.laddr) for link in process.net_connections("unix") if link.laddr}
            for role, process in roles.items()
        }
        assert not any(process.net_connections("inet") for process in roles.values())
        assert bound["leader"] == bound["follower"] == set()
        assert sorted(path.name for path in bound["environment"]) == ["follower", "leader"]
        assert {path.parent.stat().st_mode & 0o777 for path in bound["environment"]} == {0o700}
        assert json.loads(Path("out/run.json").read_text())["partial"] is True


def test_an_agents_process_loads_no_other_roles_code_and_no_plotting_library():
    Path("spy.py").write_text(
        "import sys\n"
        "class Spy:\n"
        "    def __init__(self, briefing):\n"
        "        names = {name.partition('.')[0] for name in sys.modules}\n"
        "        open(briefing.seat, 'w').write(' '.join(names))\n"
        "    def act(self, view): return 0\n"
        "    def learn(self, feedback): pass\n"
    )
    api.run("needle", episodes=2, replicas=1, leader="spy.py:Spy", follower="spy.py:Spy")
    for seat in ("leader", "follower"):
        loaded = {
            name
            for name in Path(seat).read_text().split()
            if name.startswith(("unspoken", "matpl"))
        }
        assert loaded == {f"unspoken_{name}" for name in ("runtime", "protocol", "learning", seat)}


def test_on_real_measurements_the_default_team_pays_under_an_eighth_of_random_play(shared):
    scenario = shared / "data" / "arylation.toml"
    default = api.run(scenario, seed=0, in_process=True)
    random = api.run(scenario, seed=0, in_process=True, team="random")
    assert round(default.optimal_value, 2) == 76.91
    assert default.regret.mean() < random.regret.mean() / 8
