import json
import shutil
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from scipy import stats

from unspoken import InputError, Sweep
from unspoken.report import write_comparison
from unspoken.report.comparison.charts import curve_charts, key_charts, spread_chart
from unspoken.report.comparison.ranking import Measure, rank_runs, ranking_numbers
from unspoken.report.comparison.runs import compared_run, find_runs, labelled, listed

REGRET = Measure("regret", "regret")


def compared_runs(*results):
    return labelled([compared_run(result) for result in results])


def labels(*results):
    return [compared.label for compared in compared_runs(*results)]


def ranking(*results):
    found = compared_runs(*results)
    return pd.DataFrame(ranking_numbers(rank_runs(found, Measure.common_to(found))))


def live(worth, **keys):
    problem = {"kind": "live", "function": lambda a, b: worth, "actions": [2, 2], **keys}
    return {"environment": problem}


@pytest.fixture(scope="module")
def pair(run, tmp_path_factory):
    """Two runs, and the page that compares them."""
    folder = tmp_path_factory.mktemp("pair")
    results = [run(team=team, out=folder / team) for team in ("random", "central-thompson")]
    return results, write_comparison([result.folder for result in results], folder / "out")


def test_a_page_ranks_two_runs_and_marks_the_baseline(pair, opened):
    results, path = pair
    page = opened(path)
    best, worst = page.locator("#ranking tbody tr").all_inner_texts()
    assert "central-thompson*" in best
    assert "breaks the information structure" in best
    assert f"+{(results[0].regret - results[1].regret).mean():#.4g}" in worst
    assert worst.count("paired") == 1 != worst.count("unpaired")
    for name in ("regret", "regret-log"):
        figure = page.locator(f"[data-chart={name}]")
        assert figure.locator(".band").count() == 2
        assert figure.locator("li").all_inner_texts() == ["random", "central-thompson*"]
        assert "* breaks the information structure" in figure.inner_text()


def test_each_figure_links_to_its_four_files_and_has_its_command(pair, opened):
    _, path = pair
    page = opened(path)
    links = page.eval_on_selector_all("figure a", "all => all.map(a => a.getAttribute('href'))")
    index = pd.read_csv(path.parent / "figures/index.csv")
    assert list(index.figure) == ["regret", "regret-log", "best-action", "by-team", "spread"]
    assert links == [f"figures/{n}.{s}" for n in index.figure for s in ("svg", "pdf", "png", "csv")]
    assert set(index.command) == {page.locator("#command").inner_text()}
    for svg, pdf, png, csv in np.reshape([path.parent / link for link in links], (-1, 4)):
        assert "central-thompson*" in ElementTree.parse(svg).getroot().itertext()
        assert pdf.read_bytes().startswith(b"%PDF")
        assert b"/Type3" not in pdf.read_bytes()
        assert imread(png).shape[1] == 1200
        assert len(pd.read_csv(csv)) >= 2


def test_the_saved_numbers_are_the_runs_own(pair):
    (random, central), path = pair
    curves, spread, ranks = (
        pd.read_csv(path.parent / f"figures/{name}.csv") for name in ("regret", "spread", "ranking")
    )
    assert list(curves.query("curve == 'random'")["mean"]) == pytest.approx(random.curve().mean)
    assert list(spread.worst_replica) == [central.regret.argmax(), random.regret.argmax()]
    assert list(spread["median"]) == pytest.approx(np.median([central.regret, random.regret], 1))
    paired = stats.ttest_rel(random.regret, central.regret).confidence_interval()
    assert (ranks.difference_low[1], ranks.difference_high[1]) == pytest.approx(paired, rel=1e-3)
    assert list(ranks.breaks_silence) == [True, False]


def test_runs_are_named_by_what_differs_with_numbers_in_order(run):
    delayed = [run(settings={"feedback.delay": delay}) for delay in (100, 20)]
    assert labels(*delayed, run()) == [f"feedback.delay = {delay}" for delay in (0, 20, 100)]
    assert labels(run(seed=1), run(seed=2, team="paper")) == ["default", "paper"]
    assert labels(run(seed=1), run(seed=2)) == ["seed = 1", "seed = 2"]
    assert labels(run("needle"), run("pricing")) == ["needle", "pricing"]
    assert labels(run(out="a"), run(out="b")) == ["default (a)", "default (b)"]
    assert labels(run(), run()) == ["default (run 1)", "default (run 2)"]


def test_a_difference_is_within_one_problem_and_paired_only_on_one_seed(run):
    def on(means, **keys):
        return run({"environment": {"kind": "table", "means": np.array(means)}}, **keys)

    easy, hard = [[0.5, 0.5], [0.5, 0.51]], [[0.0, 0.0], [0.0, 1.0]]
    table = ranking(on(hard, team="random"), on(hard, team="random", seed=2), on(hard), on(easy))
    assert list(table.against_rank.fillna(0)) == [0, 0, 2, 2]
    assert sorted(table.paired[2:]) == [False, True]


def test_a_partial_run_is_not_ranked_above_whole_ones(run, stopped):
    table = ranking(stopped(run(team="paper"), 3), run(team="random"))
    assert list(table.run) == ["random", "paper"]
    assert list(table["rank"].isna()) == list(table.partial) == [False, True]


def test_live_runs_rank_by_the_most_reward_or_the_least_cost(run):
    assert list(ranking(run(live(0.25)), run(live(0.5)))["mean"]) == [100, 50]
    costs = [run(live(worth, minimise=True)) for worth in (0.5, 0.25)]
    assert list(ranking(*costs)["mean"]) == [50, 100]
    with pytest.raises(InputError, match="some have costs where others have rewards"):
        write_comparison([costs[0], run()])
    assert not Path("runs").exists()


def test_regret_against_a_key_has_a_line_for_each_value_of_the_other(run):
    grid = {
        (t, d): run(team=t, feedback={"delay": d}) for t in ("paper", "default") for d in (9, 3)
    }
    _, by_delay = key_charts(compared_runs(*grid.values()), REGRET)
    drawn = {line.style: line for line in by_delay.lines}
    assert [team for team, _ in by_delay.legend] == ["paper", "default"]
    for team, style in by_delay.legend:
        assert list(drawn[style].x) == [3, 9]
        assert list(drawn[style].y) == [grid[team, delay].regret.mean() for delay in (3, 9)]


def test_the_spread_marks_the_worst_replicas_and_the_best_action_is_counted(run):
    result = run(team="random", replicas=40, episodes=1000)
    found = compared_runs(result)
    crosses = spread_chart(rank_runs(found, REGRET), REGRET).lines[-1]
    assert list(crosses.x) == sorted(result.regret, reverse=True)[:3]
    *_, best_action = curve_charts(found, REGRET)
    assert best_action.lines[0].y[-1] == pytest.approx(1 / 10, abs=0.015)


def test_a_sweep_gives_its_listed_runs_once_and_tells_of_those_without_results(run):
    for name in ("run-1", "run-2", "run-4", "earlier/run-1"):
        run(out=f"sweep/{name}", report=False)
    runs = [
        {"folder": name, "settings": {}, "fingerprint": ""} for name in ("run-2", "run-3", "run-1")
    ]
    Path("sweep/sweep.json").write_text(
        json.dumps({"format": 1, "scenario": "", "seed": 1, "runs": runs})
    )
    missing = []
    found = find_runs(listed([Sweep((), Path("sweep")), "sweep/run-1"]), missing)
    assert [result.folder.name for result in found] == ["run-2", "run-1"]
    assert ["run-3" in reason for reason in missing] == [True]


def test_what_is_not_a_report_is_never_overwritten(pair):
    folders = [result.folder for result in pair[0]]
    Path("paper/figures").mkdir(parents=True)
    for mine in ("paper/figures/index.csv", "notes.html"):
        Path(mine).write_text("mine")
    before = (folders[0] / "report.html").read_bytes()
    for out in ("paper", "notes.html", "notes.html/below", folders[0]):
        with pytest.raises(InputError):
            write_comparison(folders, out)
    assert Path("notes.html").read_text() == Path("paper/figures/index.csv").read_text() == "mine"
    assert (folders[0] / "report.html").read_bytes() == before


def test_a_new_report_replaces_an_earlier_ones_figures_and_no_others(pair, stopped, opened):
    results, path = pair
    shutil.copytree(path.parent, "again")
    Path("again/figures/mine.png").touch()
    page = opened(write_comparison([stopped(result, 0) for result in results], "again"))
    assert page.get_by_text("stopped after 0 of 200").count() == 2
    left = sorted(file.name for file in Path("again/figures").iterdir())
    assert left == ["index.csv", "mine.png", "ranking.csv"]


def named(result, name):
    return replace(result, description=replace(result.description, name=name))


def test_awkward_names_stay_text_on_the_page_and_in_every_file(run, awkward, opened):
    results = [named(run(seed=seed), name) for seed, name in enumerate(awkward)]
    page = opened(write_comparison(results, "my page.html"))
    assert page.locator("img, script").count() == 0
    texts = [name.replace("\x1b", " ") for name in awkward]
    assert page.locator("[data-chart=regret] li").all_text_contents() == texts
    drawn = set(ElementTree.parse("my page-figures/regret.svg").getroot().itertext())
    assert set(texts[:5]) <= drawn
    saved = set(pd.read_csv("my page-figures/ranking.csv").run)
    assert saved == {f"'{text}" if text.startswith("=") else text for text in texts}


@pytest.mark.slow
def test_one_run_gets_its_own_figures_saved(run, awkward, opened):
    problem = {"kind": "table", "means": np.eye(7)[:2], "labels": [awkward[:2], awkward]}
    opened(write_comparison(run({"environment": problem | {"names": awkward[1:3]}}), "out"))
    names = ["regret", "split", "played", "means", "leader", "under-1", "under-2", "spread"]
    assert list(pd.read_csv("out/figures/index.csv").figure) == names
    assert awkward[1] in ElementTree.parse("out/figures/played.svg").getroot().itertext()


@pytest.mark.slow
def test_two_hundred_runs_keep_short_legends_and_a_whole_ranking(run, opened):
    results = [
        run(settings={"feedback.delay": delay, "environment.rows": rows}, team=team, episodes=100)
        for team in ("default", "paper", "random", "central-ucb")
        for delay in (0, 1, 5, 20, 50)
        for rows in range(2, 12)
    ]
    page = opened(write_comparison(results, "out"))
    assert page.locator("#ranking tbody tr").count() == 200
    assert page.locator("[data-chart^=by-]").count() == 3
    assert max(page.eval_on_selector_all(".legend", "all => all.map(l => l.children.length)")) < 10
    assert len(pd.read_csv("out/figures/spread.csv")) == 200
