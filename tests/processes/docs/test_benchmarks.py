"""The benchmarks that the docs' figures come from still run. Nothing here judges a figure."""

import re
import runpy
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
MODULES = runpy.run_path(str(ROOT / "benchmarks" / "__main__.py"))["MODULES"]


def rows_of(printed):
    """The rows of a table, without its header."""
    return [line for line in printed.splitlines() if line.startswith("| ")][1:]


def test_with_no_name_every_benchmark_is_listed_with_a_summary(run_benchmark):
    assert re.findall(r"^  (\w[\w-]*)  +\w", run_benchmark(), re.MULTILINE) == list(MODULES)


def test_every_command_among_the_benchmarks_has_a_name():
    folder = ROOT / "benchmarks"
    commands = {
        f"{file.parent.name}.{file.stem}"
        for file in folder.glob("*/*.py")
        if file.parent.name != "peers" and re.search(r"^(def )?main\b", file.read_text(), re.M)
    }
    assert commands == set(MODULES.values())


@pytest.mark.parametrize("name", MODULES)
def test_a_benchmark_shows_its_help(run_benchmark, name):
    assert run_benchmark(name, "--help").startswith(f"Usage: python -m benchmarks {name} ")


def test_the_docs_name_only_benchmarks_that_exist():
    pages = [ROOT / "README.md", ROOT / "Makefile", *ROOT.glob("docs/*.md")]
    text = "\n".join(page.read_text() for page in pages)
    assert set(re.findall(r"-m benchmarks ([a-z][\w-]*)", text)) <= set(MODULES)
    files = re.findall(r"benchmarks/[\w/]+\.py", text)
    assert [file for file in files if not (ROOT / file).exists()] == []


@pytest.mark.skipif(sys.platform != "linux", reason="it sets its cores and its scheduling policy")
def test_the_bare_run_plays_the_same_actions_as_the_full_one(run_benchmark):
    # The benchmark compares their digests. From 512 replicas on, feedback is sent early.
    printed = run_benchmark("recovery", "--repeats=1", "--replicas=512", "--episodes=200")
    assert len(rows_of(printed)) == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "rows"),
    [
        ("mdp-learners --episodes=2", 5),
        ("loading --rows=100 --repeats=1", 3),
        ("mdps growth --episodes=10 --replicas=2", 3),
        ("sweeps costs --replicas=1250 --episodes=20", 10),
    ],
)
def test_a_benchmark_prints_its_table_at_a_tiny_size(run_benchmark, command, rows):
    assert len(rows_of(run_benchmark(*command.split()))) == rows


@pytest.mark.slow
def test_without_outside_data_only_the_problems_that_need_it_are_left_out(run_benchmark):
    printed = run_benchmark("bandits", "families", "chains", "--replicas=2")
    assert re.search(r"Left out, .*: yields: ligand, solvent, base\.\n", printed)
    assert rows_of(printed)[-1].startswith("| Geometric mean")
