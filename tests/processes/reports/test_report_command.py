import os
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


def python(code, **variables):
    command, environment = [sys.executable, "-c", code], os.environ | variables
    done = run(command, capture_output=True, text=True, timeout=180, env=environment)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.mark.parametrize("report", [True, False])
def test_the_libraries_that_the_results_need_are_loaded_by_the_end_of_the_run(report):
    loaded = python(f"""
import sys, unspoken
from unspoken.results.folder import Folder
Folder.write_results = lambda folder, result, page: print(*sys.modules) or result
unspoken.run("needle", episodes=5, replicas=2, out="out", report={report})
""")
    assert "scipy.special" in loaded
    assert ("matplotlib" in loaded) == report
    assert "matplotlib.pyplot" not in loaded


@pytest.mark.parametrize("mode", [SMALL, SMALL[:-1]], ids=["in one process", "in several"])
def test_a_run_gets_its_page_though_the_named_backend_is_not_installed(mode):
    unspoken("run", *mode, "--out", "out", env=os.environ | {"MPLBACKEND": "absent"})
    assert "<svg" in Path("out/report.html").read_text()


def test_a_named_backend_that_is_installed_stays_chosen():
    code = "import os, unspoken.report, matplotlib as m\n"
    code += "print(m.get_backend(), os.environ['MPLBACKEND'])"
    assert python(code, MPLBACKEND="pdf") == ["pdf", "pdf"]
