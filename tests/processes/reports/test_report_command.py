import shlex
import sys
from pathlib import Path
from subprocess import run

import pandas as pd
import pytest

from commands import unspoken

SMALL = ("needle", "--episodes", 50, "--replicas", 4, "--seed", 1, "--in-process")


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*.*")}


@pytest.mark.slow
def test_the_command_saved_with_a_sweeps_figures_draws_the_same_bytes_again():
    unspoken("sweep", *SMALL, "--vary", "feedback.delay=0,5", "--out", "it's $HOME")
    page = Path(unspoken("report", "it's $HOME").stdout.strip())
    index = pd.read_csv(page.parent / "figures/index.csv")
    assert "by-feedback-delay" in set(index.figure)
    before = contents(page.parent)
    (page.parent / "figures/regret.pdf").unlink()
    unspoken(*shlex.split(index.command[0])[1:])
    assert contents(page.parent) == before


@pytest.mark.parametrize(
    ("folder", "cause"),
    [("absent", "is not a folder"), ("empty", "holds no run"), ("torn", "cannot be read")],
)
def test_a_folder_without_results_is_refused_and_nothing_is_made(folder, cause):
    Path("empty").mkdir()
    Path("torn").mkdir()
    Path("torn/sweep.json").write_text('{"runs": [')
    message = unspoken("report", folder, status=2).stderr
    assert folder in message
    assert cause in message
    assert not Path("runs").exists()


def test_a_run_writes_its_page_without_importing_matplotlib():
    command = [sys.executable, "-X", "importtime", "-m", "unspoken", "run", *map(str, SMALL)]
    done = run([*command, "--out", "out"], capture_output=True, text=True, timeout=180, check=True)
    assert "<svg" in Path("out/report.html").read_text()
    assert "jinja2" in done.stderr
    assert "matplotlib" not in done.stderr
