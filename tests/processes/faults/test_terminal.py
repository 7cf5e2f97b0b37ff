"""A live run under Ctrl-Z, Ctrl-C and a hang-up, and with a standard error that fails."""

import json
import os
import pty
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

import unspoken
from commands import COMMAND, started, wait_for
from wire import free_ports

DEVICE = """
import sys, time
from pathlib import Path

class Device:
    def __call__(self, a, b):
        with open("calls", "a") as calls:
            calls.write(".")
        print("called", flush=True)
        print("called", file=sys.stderr)
        if Path("break").exists():
            raise OSError("unplugged")
        try:
            time.sleep(0.01)
        except KeyboardInterrupt:
            if not Path("swallow").exists():
                raise
        return a * b

    def close(self):
        print("closing", flush=True)
        Path("closing").touch()
        while Path("hold").exists():
            time.sleep(0.01)
        Path("closed").touch()
"""
LEARNER = """
class Talker:
    def __init__(self, briefing):
        print("made", flush=True)

    def act(self, view):
        print("acting", flush=True)
        return 0

    def learn(self, feedback):
        pass
"""
SCENARIO = """
episodes = {}
replicas = 1
seed = 1
recovery = {{ patience_s = {} }}
environment = {{ kind = "live", function = "device.py:Device", actions = [2, 2] }}
"""
RUN = [*COMMAND, "run", "live.toml", "--out=out"]
SWEEP = [*COMMAND, "sweep", "live.toml", "--out=out"]
SCRIPT = "import unspoken; unspoken.run('live.toml', out='out', progress=True, in_process={})"
WAYS = {
    "run": RUN,
    "run in process": [*RUN, "--in-process"],
    "script": [sys.executable, "-c", SCRIPT.format(False)],
    "script in process": [sys.executable, "-c", SCRIPT.format(True)],
    "sweep": SWEEP,
    "sweep in process": [*SWEEP, "--in-process"],
    "resume": [*COMMAND, "resume", "out"],
}
WAITING = "Device; Ctrl-C cuts it short"


def ways(*slow):
    return pytest.mark.parametrize(
        "way", ["run", *(pytest.param(way, marks=pytest.mark.slow) for way in slow)]
    )


def write(episodes=100_000, patience=300):
    Path("device.py").write_text(DEVICE)
    Path("live.toml").write_text(SCENARIO.format(episodes, patience))


def calls():
    return len(Path("calls").read_text()) if Path("calls").exists() else 0


def said():
    return Path("said").read_text()


def family_of(process):
    return [top := psutil.Process(process.pid), *top.children(recursive=True)]


def states(family):
    found = set()
    for process in family:
        with suppress(psutil.NoSuchProcess):
            found.add(process.status())
    return found - {psutil.STATUS_ZOMBIE}


@contextmanager
def job(command, output=None):
    """Start a command in a process group, as a shell does, and wait until it calls the device."""
    before = calls()
    with Path("said").open("w") as file:
        to = output or file
        with subprocess.Popen(command, stdout=to, stderr=to, process_group=0) as process:
            try:
                wait_for(lambda: calls() > before + 2 or process.poll() is not None)
                assert calls() > before, said()
                yield process
            finally:
                process.kill()


@ways("script", "sweep")
def test_ctrl_z_pauses_the_whole_run_and_fg_goes_on_with_no_incident(way):
    write(episodes=300)
    with job(WAYS[way]) as process:
        for seconds in (2.5, 0.1):  # The first is longer than a role may be frozen.
            family = family_of(process)
            os.killpg(process.pid, signal.SIGTSTP)
            wait_for(lambda: states(family) == {psutil.STATUS_STOPPED}, timeout=20)  # noqa: B023
            paused_at = calls()
            time.sleep(seconds)
            assert calls() == paused_at
            os.killpg(process.pid, signal.SIGCONT)
            wait_for(lambda: calls() > paused_at + 2)  # noqa: B023
        assert process.wait(120) == 0, said()
    summary = json.loads(next(Path("out").rglob("summary.json")).read_text())
    assert calls() == 300
    assert summary["incidents"].keys() <= {"retransmissions"}


@pytest.mark.slow
def test_a_pause_does_not_count_against_patience():
    write(episodes=200, patience=15)
    with job(RUN) as process:
        os.killpg(process.pid, signal.SIGTSTP)
        time.sleep(16)
        assert calls() < 200
        os.killpg(process.pid, signal.SIGCONT)
        assert process.wait(120) == 0, said()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux signals a stopped orphan")
@pytest.mark.parametrize("way", ["run", "sweep"])
def test_a_run_that_is_killed_during_a_pause_leaves_no_process(way):
    write()
    with job(WAYS[way]) as process:
        family = family_of(process)
        os.killpg(process.pid, signal.SIGTSTP)
        wait_for(lambda: states(family) == {psutil.STATUS_STOPPED}, timeout=20)
    wait_for(lambda: not states(family))


@ways("run in process", "script", "script in process", "sweep", "sweep in process", "resume")
def test_a_hang_up_closes_the_device_and_keeps_the_results_though_it_comes_twice(way):
    write(episodes=2000)
    if way == "resume":
        with job(RUN):
            pass
    Path("hold").touch()
    terminal, output = pty.openpty()
    with job(WAYS[way], output) as process:
        os.close(output)
        os.close(terminal)
        before = calls()
        wait_for(lambda: calls() > before + 25)  # The results have a point every 20 episodes.
        os.killpg(process.pid, signal.SIGHUP)
        wait_for(lambda: Path("closing").exists() or process.poll() is not None)
        os.killpg(process.pid, signal.SIGHUP)
        time.sleep(0.3)
        Path("hold").unlink()
        status = process.wait(120)
    assert Path("closed").exists()
    assert status == 130 or way.startswith("script")
    if way.startswith("sweep"):
        assert Path("out/sweep.csv").exists()
    else:
        assert 20 <= unspoken.load("out").episodes < 2000


@pytest.mark.slow
def test_a_hang_up_closes_the_device_of_an_environment_on_its_own_host():
    write(episodes=2000)
    port = free_ports()
    tickets = ["tickets", "live.toml", "--host=127.0.0.1", f"--port={port}", "--out=tickets"]
    subprocess.run([*COMMAND, *tickets], check=True, capture_output=True)
    with (
        started("leader", "tickets/leader.ticket"),
        started("follower", "tickets/follower.ticket"),
        job([*COMMAND, "environment", "tickets/environment.ticket", "--out=out"]) as process,
    ):
        wait_for(lambda: calls() > 25)
        os.killpg(process.pid, signal.SIGHUP)
        assert process.wait(120) == 130
    assert Path("closed").exists()
    assert 20 <= unspoken.load("out").episodes < 2000


@pytest.mark.slow
def test_under_nohup_a_hang_up_is_ignored():
    write(episodes=100)
    with job(["nohup", *RUN]) as process:
        os.killpg(process.pid, signal.SIGHUP)
        assert process.wait(120) == 0
    assert calls() == 100


@pytest.mark.slow
@pytest.mark.parametrize(
    ("way", "ending", "status", "seconds"),
    [
        ("run", "ctrl-c", 130, 12),
        ("sweep", "ctrl-c", 130, 12),
        ("run", "an agent's death", 1, 12),
        ("run", "failure", 1, 0),
        ("run", "end", 0, 0),
        ("run in process", "ctrl-c", 130, 0),
    ],
)
def test_a_slow_close_is_awaited_and_announced(way, ending, status, seconds):
    write(episodes=10 if ending == "end" else 100_000)
    Path("hold").touch()
    with job([*WAYS[way], "--set=recovery.restarts=0"]) as process:
        if ending == "ctrl-c":
            os.killpg(process.pid, signal.SIGINT)
        elif ending == "failure":
            Path("break").touch()
        elif ending == "an agent's death":
            next(one for one in family_of(process) if "unspoken_leader" in one.cmdline()).kill()
        wait_for(lambda: WAITING in said())
        time.sleep(seconds)
        Path("hold").unlink()
        assert process.wait(120) == status
    assert Path("closed").exists()
    assert "cut short" not in said()


@ways("run in process", "sweep")
def test_a_second_ctrl_c_cuts_close_short_and_says_so(way):
    write()
    Path("hold").touch()
    with job(WAYS[way]) as process:
        os.killpg(process.pid, signal.SIGINT)
        wait_for(lambda: WAITING in said())
        family = family_of(process)
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(120) == 130
    wait_for(lambda: not states(family))
    assert "cut short" in said()
    assert "Traceback" not in said()
    assert not Path("closed").exists()


@pytest.mark.slow
def test_a_function_that_swallows_the_interrupt_is_stopped_and_closed_all_the_same():
    write()
    Path("swallow").touch()
    with job(RUN) as process:
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(120) == 130
    assert Path("closed").exists()


@pytest.mark.parametrize("redirection", ["2>&1 | head -1", "2>/dev/full", "2>&-"])
@ways("run in process", "script", "sweep", "sweep in process")
def test_a_closed_or_full_standard_error_does_not_end_a_run(way, redirection):
    write(episodes=10)
    Path("talker.py").write_text(LEARNER)
    Path("live.toml").write_text(f'follower = "talker.py:Talker"{Path("live.toml").read_text()}')
    shell = ["bash", "-o", "pipefail", "-c", f'"$@" {redirection}', "bash"]
    done = subprocess.run([*shell, *WAYS[way]], stdout=subprocess.PIPE, text=True, timeout=180)
    assert done.returncode == 0
    assert "called" not in done.stdout
    assert calls() == 10
    assert not json.loads(next(Path("out").rglob("summary.json")).read_text())["partial"]


@pytest.mark.parametrize("redirection", ["2>/dev/full", "2>&-"])
@pytest.mark.parametrize("arguments", [["resume", "nowhere"], ["--no-such-option"]])
def test_a_refusal_keeps_its_status_when_it_cannot_be_printed(arguments, redirection):
    shell = ["sh", "-c", f'"$@" {redirection}', "sh", *COMMAND, *arguments]
    done = subprocess.run(shell, stdout=subprocess.PIPE, timeout=180)
    assert (done.returncode, done.stdout) == (2, b"")
