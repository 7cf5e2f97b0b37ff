import re
from dataclasses import replace
from pathlib import Path

import matplotlib
import numpy as np
import pytest

from unspoken.report import notebook_html, run_page

USUAL = {"regret", "split", "played", "means", "leader", "under-1"}
LIVE = {"kind": "live", "function": lambda a, b: (a + b) / 4, "actions": [2, 3]}


def table(means, **keys):
    return {"environment": {"kind": "table", "means": means, **keys}}


def random_table(*shape, scale=1.0, **keys):
    return table(scale * np.random.default_rng(0).random(shape), **keys)


@pytest.fixture
def show(opened):
    def show(result):
        Path("report.html").write_text(run_page(result), encoding="utf-8")
        return opened(Path("report.html"))

    return show


def charts(page):
    return set(page.eval_on_selector_all("figure", "all => all.map(one => one.dataset.chart)"))


def fact(page, name):
    return page.locator(f'dt:text-is("{name}") + dd').first.text_content()


CASES = {
    "a bandit": ("needle", {}, USUAL | {"under-10"}),
    "an MDP": ("river", {}, USUAL),
    "a chain six deep": ("chain", {"environment.depth": 6}, USUAL),
    "a star of 32": (
        "random-star",
        {"environment.followers": 32, "episodes": 20},
        {"split", "played-4", "means-4", "under-12"},
    ),
    "a central team": ("needle", {"team": "central-ucb"}, USUAL),
    "a general-sum game": ("pricing", {}, USUAL | {"follower-regret"}),
    "one replica and one episode": ("needle", {"replicas": 1, "episodes": 1}, USUAL),
    "one cell": (table([[0.5]]), {}, USUAL),
    "cells never offered": ({"environment": {"kind": "table", "file": "gaps.csv"}}, {}, USUAL),
    "vast costs": (random_table(3, 3, scale=1e90, range=[0, 1e90], minimise=True), {}, USUAL),
    "tiny rewards": (random_table(3, 3, scale=1e-9, range=[0, 1e-9]), {}, USUAL),
    "a million cells": (random_table(1000, 1000), {"team": "random", "replicas": 1}, USUAL),
    "a thousand states": ("random-mdp", {"environment.states": 1000, "team": "random"}, USUAL),
    "a live problem": ({"environment": LIVE}, {}, {"reward", "average", "played", "leader"}),
}


@pytest.mark.parametrize("case", CASES)
def test_every_kind_of_run_gets_a_small_page_with_its_figures(case, run, show):
    Path("gaps.csv").write_text("row,x,y\np,0.2,\nq,,0.7\n")
    scenario, settings, expected = CASES[case]
    assert expected <= charts(show(run(scenario, settings)))
    assert Path("report.html").stat().st_size < 500_000


def test_the_curve_ends_where_the_axis_says_that_the_regret_is(run, show):
    result = run()
    figure = show(result).locator("[data-chart=regret] > svg")
    ticks = figure.locator("text[style*='text-anchor: end']").all()
    values = [float(tick.text_content()) for tick in ticks]
    marks = [tick.locator("xpath=../..").locator("use") for tick in ticks]
    heights = [float(mark.get_attribute("y")) for mark in marks]
    slope, offset = np.polyfit(heights, values, 1)
    end = figure.locator(".line path").evaluate("path => path.getPointAtLength(1e9).y")
    top = figure.locator(".band").evaluate("path => path.getBBox().y")
    high = result.regret.mean() + 2.571 * result.regret.std(ddof=1) / 6**0.5
    assert slope * end + offset == pytest.approx(result.regret.mean(), rel=0.002)
    assert slope * top + offset == pytest.approx(high, rel=0.002)


def test_labels_stay_text_and_can_be_told_apart(run, show, awkward):
    scenario = random_table(7, 7, labels=[awkward, awkward], names=awkward[:2])
    page = show(run(scenario))
    assert page.locator("img, script").count() == 0
    assert awkward[0] in fact(page, "best")
    in_full = page.locator("[data-chart=played] title").all_text_contents()
    assert in_full == 2 * [label.replace("\x1b", " ") for label in awkward]
    shown = page.eval_on_selector_all(
        "[data-chart=leader] text:has(title)", "all => all.map(text => text.firstChild.data)"
    )
    assert len(set(shown)) == len(awkward)


def test_a_page_neither_follows_nor_changes_the_users_matplotlib_settings(run):
    result = run("river", episodes=20)
    usual = run_page(result)
    own = {"text.usetex": True, "font.size": 30.0, "axes.facecolor": "black", "axes.grid": True}
    with matplotlib.rc_context(own):
        assert run_page(result) == usual
        assert {key: matplotlib.rcParams[key] for key in own} == own


def test_letters_that_matplotlibs_fonts_lack_raise_no_warning(run, awkward, recwarn):
    run_page(run(random_table(7, 7, labels=[awkward, awkward]), episodes=5))
    assert [str(warning.message) for warning in recwarn] == []


def test_a_plain_run_bears_no_mark_and_reports_no_fault(run, show):
    page = show(run())
    assert page.locator(".caution").count() == 0
    assert [fact(page, name) for name in ("injected", "restarts")] == ["nothing", "none"]


def test_faults_and_latency_are_reported(run, show):
    result = run(settings={"network.follower.drop": 0.2, "feedback.delay": [1, 5]})
    incidents = {"retransmissions": {"follower": 1234}, "restarts": {"leader": 2}}
    latency = np.zeros_like(result.outcome.latency)
    latency[[400, 600]] = 98, 2  # The bins that begin at 1 ms and at 100 ms.
    facts = replace(result.outcome.facts, incidents=incidents)
    page = show(replace(result, outcome=replace(result.outcome, facts=facts, latency=latency)))
    assert fact(page, "injected") == "network.follower.drop = 0.2; feedback.delay = [1, 5]"
    assert fact(page, "retransmissions") == "follower: 1,234"
    assert fact(page, "restarts") == "leader: 2"
    assert fact(page, "step latency") == "median 1.01 ms, 99th percentile 101 ms"


def test_a_baseline_and_a_live_problem_are_marked(run, show):
    page = show(run({"environment": LIVE}, team="central-ucb"))
    baseline, outside = page.locator(".caution").all_text_contents()
    assert "breaks the information structure" in baseline
    assert "depends on the outside world, through a live problem" in outside
    assert not {"regret", "means"} & charts(page)


@pytest.mark.parametrize("scenario", ["needle", "river"])
@pytest.mark.parametrize("points", [0, 1, 30])
def test_a_partial_run_is_marked_and_shows_what_there_is(scenario, points, run, stopped, show):
    result = stopped(run(scenario), points)
    page = show(result)
    assert f"Stopped after {result.episodes} of 200" in page.locator(".caution").text_content()
    assert charts(page) >= USUAL if points else not charts(page)


def test_an_ended_episodes_waiting_state_is_left_out_and_moves_have_their_names(run, show):
    result = run({"environment": {"kind": "gym", "id": "FrozenLake-v1", "horizon": 30}})
    facts = result.outcome.facts
    names = show(result).locator("[data-chart=played] title").all_text_contents()
    assert names == [*facts.moves, *facts.state_labels[:16]]
    assert len(facts.state_labels) == 17


def test_a_notebook_gets_a_fragment_that_styles_only_itself(run, opened):
    Path("cell.html").write_text(f"<meta charset=utf-8><h1>Mine</h1>{notebook_html(run())}")
    page = opened(Path("cell.html"))
    assert charts(page) == {"regret", "split"}
    sizes = page.eval_on_selector_all("h1", "all => all.map(h => getComputedStyle(h).fontSize)")
    assert sizes[0] == "32px" != sizes[1]
    assert not re.search("<html|<body", notebook_html(run()))
