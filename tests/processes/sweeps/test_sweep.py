"""Sweeps from Python, on one local cluster that they share."""

import os
import shutil
import ssl
import urllib.error
import urllib.request
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from distributed import Client, Security

import unspoken
from commands import wait_for
from neighbours import versions, write
from unspoken.report import write_comparison
from unspoken.sweeps import cluster, jobs, store
from unspoken_runtime.user_code.module_search import copy_of

TINY = {"episodes": 40, "replicas": 4, "seed": 5}
LEARNER = """
import os, time
from pathlib import Path
from taste import FAVOURITE

class Mine:
    def __init__(self, briefing, does="nothing"):
        self.does = does if does != "dawdle" or briefing.episodes > 1 else "nothing"
    def act(self, view):
        if self.does == "raise":
            raise ValueError("no idea")
        if self.does == "exit":
            os._exit(9)
        if self.does == "dawdle":
            Path(__file__).with_name("dawdling").touch()
            time.sleep(0.05)
        return FAVOURITE
    def learn(self, feedback):
        pass
"""


@pytest.fixture(scope="module")
def client():
    with cluster.local_cluster(2) as client:
        yield client


@pytest.fixture
def sweep(client):
    def sweep(*arguments, **keys):
        return unspoken.sweep(
            *arguments, **{"scheduler": client, "in_process": True, "report": False} | keys
        )

    return sweep


@pytest.fixture
def study():
    Path("mine.py").write_text(LEARNER)
    Path("taste.py").write_text("FAVOURITE = 0")
    Path("means.csv").write_text("0.1,0.2\n0.3,0.9\n")
    environment = {"kind": "table", "file": "means.csv"}
    return {"episodes": 40, "replicas": 4, "environment": environment, "leader": "mine.py:Mine"}


def identities(done):
    """A run that is made again gets a new one."""
    return [result.description.run for result in done.results]


def test_each_combination_is_the_run_that_it_would_be_alone(sweep):
    vary = {"team": ["default", "central-ucb"], "environment.rows": np.arange(2, 4)}
    done = sweep("needle", vary, out="out", split=3, **TINY)
    assert [list(one.settings.values()) for one in done] == [
        [team, rows] for team in vary["team"] for rows in (2, 3)
    ]
    table, curves = pd.read_csv("out/sweep.csv"), pd.read_csv("out/sweep-curves.csv")
    for one, row in zip(done, table.itertuples(), strict=True):
        alone = unspoken.run("needle", one.settings, in_process=True, **TINY)
        assert one.result.digests == alone.digests == unspoken.load(f"out/{row.run}").digests
        assert (row.team, row.regret) == (alone.team, pytest.approx(alone.regret.mean()))
        assert curves[curves.run == row.run].regret.tolist() == pytest.approx(alone.curve().mean)
    assert table.breaks_silence.tolist() == [False, False, True, True]
    assert list(pd.DataFrame(done.table())) == list(table)


def test_a_sweep_and_its_report_may_be_put_under_the_home_folder(sweep, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    sweep("needle", out="~/out", **TINY)
    assert write_comparison("~/out", "~/page") == tmp_path / "home/page/report.html"
    assert not Path("~").exists()


def test_a_problem_given_as_arrays_is_kept_beside_each_run(sweep):
    scenario = {"environment": {"kind": "table", "means": np.eye(2)}, **TINY}
    vary = {"environment.means": [np.eye(2), np.eye(3) / 2]}
    done = sweep(scenario, vary, out="out")
    assert [result.optimal_value for result in done.results] == [1, 0.5]
    again = unspoken.run("out/run-0002/scenario.toml", in_process=True)
    assert again.digests == done.results[1].digests
    assert identities(sweep(scenario, vary, out="out")) == identities(done)


def test_the_same_call_finds_its_folder_and_seed_and_does_only_what_is_missing(sweep, study):
    vary = {"feedback.delay": [0, 1, 2]}
    first = sweep(study, vary, out=True)
    assert len({result.scenario["seed"] for result in first.results}) == 1
    shutil.rmtree(first.results[0].folder)
    (first.results[2].folder / "results.npz").write_text("damaged")

    second = sweep(study, vary, out=True)
    assert [r.digests for r in second.results] == [r.digests for r in first.results]
    assert list(map(str.__eq__, identities(first), identities(second), strict=True)) == [
        False,
        True,
        False,
    ]
    wider = sweep(study, {"feedback.delay": [3, 0, 1, 2]}, out=first.folder)
    assert identities(wider)[1:] == identities(second)


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [("means.csv", "0.9", "0.8"), ("mine.py", "n FAVOURITE", "n 1"), ("taste.py", "0", "0 + 1")],
)
def test_a_changed_file_sets_its_runs_aside_until_it_is_changed_back(sweep, study, file, old, new):
    first, text = sweep(study, out="out"), Path(file).read_text()
    Path(file).write_text(text.replace(old, new))
    second = sweep(study, out="out")
    assert second.results[0].regret.mean() != first.results[0].regret.mean()
    assert unspoken.load("out/earlier/run-0001").digests == first.results[0].digests

    Path(file).write_text(text)
    assert identities(sweep(study, out="out")) == identities(first)
    assert sorted(map(str, Path("out").glob("**/run-*"))) == [
        "out/earlier/run-0002",
        "out/run-0001",
    ]


V1, V2 = "v1/agent.py:Agent", "v2/agent.py:Agent"


def final_actions(done):
    return [result.final_actions[0].tolist() for result in done.results]


def test_each_seat_of_each_combination_has_its_own_neighbours_and_follows_their_edits(sweep):
    versions("late")
    write({"config.py": "ACTION = 8"})
    vary = {"leader": [V1, V2], "follower": [V1, V2]}
    first = sweep("needle", vary, out="out", **TINY)
    assert final_actions(first) == [[1, 1], [1, 2], [2, 1], [2, 2]]
    write({"v1/config.py": "ACTION = 3"})
    second = sweep("needle", vary, out="out", **TINY)
    assert final_actions(second) == [[3, 3], [3, 2], [2, 3], [2, 2]]
    assert identities(second)[3] == identities(first)[3]


@pytest.mark.parametrize("in_process", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_a_worker_that_lacks_the_neighbours_gives_each_seat_copies_of_its_own(
    sweep, monkeypatch, in_process
):
    versions("package")
    seen = Path("seen").absolute()
    with Path("v1/agent.py").open("a") as file:
        file.write(f"import os, sys\nprint(sys.path, os.environ, file=open({str(seen)!r}, 'w'))")
    request = jobs.RequestBuilder.request

    def without_the_originals(builder, task):
        for folder in ("v1/kit", "v2/kit"):
            shutil.rmtree(folder, ignore_errors=True)
        return request(builder, task)

    monkeypatch.setattr(jobs.RequestBuilder, "request", without_the_originals)
    done = sweep("needle", leader=V1, follower=V2, in_process=in_process, split=4, **TINY)
    assert final_actions(done) == [[1, 2]]
    follower = Path("v2").absolute()
    assert str(follower) not in seen.read_text()
    assert copy_of(follower, Path()).name not in seen.read_text()


def test_the_parts_that_arrived_before_an_interruption_are_not_played_again(sweep, monkeypatch):
    keep, kept = store.Store.keep, []

    def interrupted_at_the_third(self, job, part, played):
        kept.append(part)
        if len(kept) == 3:
            raise KeyboardInterrupt
        return keep(self, job, part, played)

    monkeypatch.setattr(store.Store, "keep", interrupted_at_the_third)
    with pytest.raises(KeyboardInterrupt):
        sweep("needle", out="out", split=1, **TINY)
    assert pd.read_csv("out/sweep.csv").status.tolist() == ["missing"]
    request, sent = jobs.RequestBuilder.request, []
    monkeypatch.setattr(
        jobs.RequestBuilder, "request", lambda s, t: sent.append(t.part) or request(s, t)
    )
    monkeypatch.setattr(store.Store, "keep", keep)
    done = sweep("needle", out="out", **TINY)
    assert sorted(replica for part in kept[:2] + sent for replica in part) == [0, 1, 2, 3]
    assert done.results[0].digests == unspoken.run("needle", in_process=True, **TINY).digests
    assert not Path("out/run-0001/parts").exists()


def test_an_interrupted_sweep_leaves_no_work_on_the_cluster(sweep, study, client, monkeypatch):
    def interrupted(*_):
        wait_for(Path("dawdling").exists)
        raise KeyboardInterrupt

    monkeypatch.setattr(store.Store, "keep", interrupted)
    with pytest.raises(KeyboardInterrupt):
        sweep(study, {"episodes": [1, 10**6]}, {"leader.does": "dawdle"}, replicas=2, split=1)
    wait_for(lambda: not any(client.run(lambda dask_worker: len(dask_worker.state.tasks)).values()))


@pytest.mark.parametrize("bad", ["mine.py:Absent", {"algorithm": "mine.py:Mine", "dose": 1}])
def test_a_learner_that_cannot_be_loaded_stops_the_sweep_before_any_run(sweep, study, bad):
    with pytest.raises(unspoken.InputError, match=r"(?s)with leader=.*(Absent|dose)"):
        sweep(study, {"leader": ["default", bad]}, out="runs/out")
    assert not Path("runs").exists()


def test_the_agents_are_processes_of_their_own_and_a_recorded_run_comes_back_whole(sweep, client):
    notes = Path("parents").absolute()

    class Mine:
        def __init__(self, briefing):
            notes.write_text(str(os.getppid()))

        def act(self, view):
            return 0

        def learn(self, feedback):
            pass

    done = sweep("needle", leader=Mine, in_process=False, record=True, split=1, out="out", **TINY)
    assert int(notes.read_text()) in client.run(os.getpid).values()
    assert done.results[0].description.mode == "processes"
    ticket = Path("out/run-0001/record/leader.ticket")
    assert ticket.stat().st_mode & 0o777 == 0o600
    assert '"pickled":null' in ticket.read_text()


def test_a_live_problem_is_played_whole_and_its_log_comes_back(sweep):
    Path("device.py").write_text("def measure(a, b):\n    return a * b\n")
    environment = {"kind": "live", "function": "device.py:measure", "actions": [2, 2]}
    scenario = {"environment": environment, **TINY}
    done = sweep(scenario, {"team": ["random", "default"]}, out="out", split=1)
    alone = unspoken.run(scenario, in_process=True, out="alone", report=False)
    assert done.results[1].digests == alone.digests
    assert pd.read_csv("out/sweep.csv").reward[1] == alone.reward.mean()
    (ours,), (theirs,) = (result.folder.glob("state/*/*") for result in (done.results[1], alone))
    assert ours.read_text().count("\n") == theirs.read_text().count("\n") > 0


def test_the_local_cluster_is_on_loopback_and_admits_nobody_without_its_keys(client):
    address = client.scheduler.address
    workers = client.scheduler_info()["workers"]
    nannies = [worker["nanny"] for worker in workers.values()]
    assert all(one.startswith("tls://127.0.0.1:") for one in [address, *workers, *nannies])
    with pytest.raises((OSError, ssl.SSLError)):
        Client(address, security=Security.temporary(), timeout=1, set_as_default=False)
    port = client.scheduler_info()["services"]["dashboard"]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with pytest.raises(urllib.error.HTTPError, match="404"):
        direct.open(f"http://127.0.0.1:{port}/json/identity.json")


def test_a_failing_combination_is_reported_while_the_others_finish(sweep, study):
    done = sweep(study, {"leader.does": ["raise", "nothing"]}, out="out", split=1)
    assert [one.settings for one in done.failures] == [{"leader.does": "raise"}]
    assert 'raise ValueError("no idea")' in done.failures[0].error
    assert pd.read_csv("out/sweep.csv").status.tolist() == ["failed", "done"]


@pytest.mark.slow
def test_a_run_that_kills_its_worker_takes_no_other_with_it(sweep, study):
    vary = {"leader.does": ["exit", *"abcdefgh"]}
    done = sweep(study, vary, scheduler=None, workers=1)
    assert [one.settings["leader.does"] for one in done.failures] == ["exit"]
    assert "died" in done.failures[0].error
    assert len(done.results) == 8
