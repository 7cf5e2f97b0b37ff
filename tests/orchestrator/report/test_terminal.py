import io
import os
import sys
from pathlib import Path

import commands
from unspoken.cli.printing import print_result
from unspoken.launch import progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_the_summary_gives_regret_the_best_action_and_who_ended_on_it(run, capsys):
    problem = {"kind": "table", "means": [[0, 0], [0, 1]], "names": ["oven", "dough"]}
    result = run({"environment": problem | {"labels": [["cool", "hot"], ["wet", "dry"]]}})
    print_result(result, as_json=False)
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[0] == "default on scenario: 200 episodes, 6 replicas, seed 1"
    assert lines[1].startswith(f"regret {result.regret.mean():#.4g} (95% interval ")
    assert {"best oven = hot, dough = dry", "ended on best 100.0% of replicas"} <= set(lines)


def test_a_run_with_no_episodes_is_summed_up_as_partial(run, stopped, capsys):
    print_result(stopped(run(), 0), as_json=False)
    assert capsys.readouterr().out.splitlines()[1:] == [
        "  partial  stopped after 0 of 200 episodes"
    ]


def test_a_name_neither_steers_a_terminal_nor_fails_on_one_that_lacks_its_letters():
    file = Path("\x1b[2J針.toml")
    file.write_text('episodes = 5\n[environment]\nkind = "needle"\n')
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    printed = commands.unspoken("run", file, "--in-process", env=ascii_only).stdout
    assert printed.startswith("default on  [2J\\u91dd: ")


def test_a_log_gets_lines_of_progress_ever_more_seldom(monkeypatch, capsys):
    second = 0
    monkeypatch.setattr(progress.time, "monotonic", lambda: second)
    with progress.Bar("title", 3600, "runs", shown=True) as bar:
        for second in range(3600):
            bar.progress(second)
    lines = capsys.readouterr().err.splitlines()
    assert lines[0] == "title: 3 of 3,600 runs"
    assert 60 < len(lines) < 100


def test_a_terminal_gets_a_bar_whose_title_is_not_markup(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", screen := Terminal())
    with progress.Bar("[/bold]", 2000, "episodes", shown=True) as bar:
        bar.progress(1500)
    assert "[/bold]" in screen.getvalue()
    assert "1,500 of 2,000 episodes" in screen.getvalue()
