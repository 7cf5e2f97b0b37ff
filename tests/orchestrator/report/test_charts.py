"""What the figures say, against numbers worked out another way."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import pyplot
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from scipy import stats

from unspoken.report.chart import Axis, Chart, Line, Style
from unspoken.report.curves import run_curves
from unspoken.report.drawing import draw_data
from unspoken.report.heat_maps import table_maps, timelines
from unspoken.report.scales import scales_of
from unspoken.results.statistics import difference, interval
from unspoken.text import clipped, display_width, number, percent

MEANS = [[0.1, 0.2, 0.3], [0.9, 0.5, 0.4]]


class Switches:
    """Plays 0 for 50 episodes, and then 1."""

    def __init__(self, briefing):
        self.steps = 0

    def act(self, view):
        self.steps += 1
        return int(self.steps > 50)

    def learn(self, feedback):
        pass


class Answers(Switches):
    def act(self, view):
        return 2 - view.leader_action


def numbers(charts):
    return {chart.name: pd.DataFrame(chart.numbers) for chart in charts}


@pytest.fixture
def scripted(run):
    environment = {"kind": "table", "means": MEANS, "labels": [["p", "q"], ["x", "y", "z"]]}
    return run({"environment": environment}, leader=Switches, follower=Answers)


def test_the_heat_maps_put_plays_and_means_under_their_own_labels(scripted):
    played, means = (
        table.set_index(["row", "column"]) for table in numbers(table_maps(scripted)).values()
    )
    assert played.value[played.value > 0].to_dict() == {("p", "z"): 25, ("q", "y"): 75}
    assert means.value.unstack().to_numpy().tolist() == MEANS
    assert list(means.index[means.optimal]) == [("q", "x")]


def test_the_timelines_show_when_the_leader_switched_and_each_answer(scripted):
    shown = numbers(timelines(scripted))
    on_q = shown["leader"].query("action == 'q'")
    assert set(on_q.query("last_episode <= 50").percent) == {0}
    assert set(on_q.query("first_episode > 50").percent) == {100}
    assert (on_q.last_episode - on_q.first_episode + 1) @ on_q.percent == pytest.approx(15_000)
    assert set(shown["under-1"].query("percent > 0").action) == {"y"}
    assert set(shown["under-2"].query("percent > 0").action) == {"z"}


@pytest.mark.parametrize(("minimise", "row"), [(False, 0), (True, 2)])
def test_the_best_reply_is_outlined_for_rewards_and_for_costs(minimise, row, run):
    environment = {"kind": "table", "means": MEANS, "minimise": minimise}
    _, under_second, _ = timelines(run({"environment": environment}, leader=Switches))
    outline = under_second.lines[-1].y
    assert (np.nanmin(outline), np.nanmax(outline)) == (row - 0.5, row + 0.5)


def test_a_large_table_still_shows_its_best_cell_if_nobody_played_it(run):
    means = np.full((200, 200), 0.5)
    means[150, 170] = 0.9
    result = run({"environment": {"kind": "table", "means": means}}, leader=Switches)
    shown = numbers(table_maps(result))["means"]
    assert len(shown) == 24 * 24
    assert shown[shown.optimal].value.tolist() == [0.9]


def test_each_tile_is_painted_in_its_own_shade(run):
    means = [[0.1, 0.1, 0.9, 0.1], [0.9, 0.9, 0.5, 0.9]]
    _, chart = table_maps(run({"environment": {"kind": "table", "means": means}}))
    draw_data(chart, axes := Figure().add_subplot())
    for (row, column), shade in np.ndenumerate(chart.tiles.shades):
        over = [patch for patch in axes.patches if patch.get_path().contains_point((column, row))]
        assert [to_hex(patch.get_facecolor()) for patch in over] == [chart.tiles.colours[shade]]


def test_many_followers_parts_add_up_to_the_line_drawn_for_them(run):
    result = run("random-star", {"environment.followers": 9}, episodes=20)
    ends = numbers(run_curves(result))["split"].query("episode == 20").set_index("curve")["mean"]
    assert ends["followers together"] == pytest.approx(ends.filter(like="follower-").sum())
    assert ends["leader"] == pytest.approx(result.regret_parts["leader"].mean())


def test_plot_gives_an_ordinary_figure_of_the_curve(run):
    result = run()
    figure = result.plot()
    (line,) = figure.axes[0].lines
    assert np.array_equal(line.get_ydata(), result.curve().mean)
    figure.axes[0].set(xlim=(1, 200), xscale="log")
    figure.savefig("mine.png")
    pyplot.close(figure)


def test_a_paired_difference_has_the_paired_t_interval_and_an_unpaired_one_covers_welchs():
    rng = np.random.default_rng(0)
    first = rng.normal(size=12)
    second = first + rng.normal(0.3, 0.1, size=12)
    mean, half = difference(first, second, paired=True)
    expected = stats.ttest_rel(first, second).confidence_interval()
    assert (mean - half, mean + half) == pytest.approx(expected, rel=1e-3)
    mean, half = difference(first, second[:8], paired=False)
    low, high = stats.ttest_ind(first, second[:8], equal_var=False).confidence_interval()
    assert mean == pytest.approx((low + high) / 2)
    assert 1 <= half / ((high - low) / 2) < 1.15


@pytest.mark.parametrize(
    ("replicas", "quantile"), [(2, 12.70620474), (5, 2.776445105), (31, 2.042272456)]
)
def test_an_interval_has_students_quantile_to_nine_digits(replicas, quantile):
    values = np.arange(float(replicas))
    assert interval(values)[1] / stats.sem(values) == pytest.approx(quantile, rel=1e-9)


MAGNITUDES = st.floats(1e-100, 1e112)


@given(
    st.lists(MAGNITUDES | MAGNITUDES.map(lambda v: -v) | st.just(0.0), min_size=1), st.booleans()
)
def test_any_values_get_an_axis_that_holds_them_with_a_few_distinct_ticks(values, log):
    values = np.array(values)
    line = Line(values, values, Style("#000000"))
    chart = Chart(name="", title="", x=Axis("", log), y=Axis(""), lines=[line], numbers={})
    scale, _ = scales_of(chart)
    shown = values[values > 0] if log else values
    assert ((scale.start <= shown) & (shown <= scale.end)).all()
    places, labels = zip(*scale.ticks(), strict=True)
    assert 2 <= len(set(labels)) == len(places) <= 8


@given(st.text(), st.integers(3, 40))
def test_any_label_is_shortened_to_fit_and_holds_no_control_character(label, most):
    short = clipped(label, most)
    assert display_width(short) <= most
    assert all(letter >= " " for letter in short)


def test_numbers_keep_four_digits_and_shares_are_not_rounded_to_all_or_none():
    values = (76.91234, 0.85, 12345.6, 999.97, -3e-7, 2e50, 0)
    assert " ".join(map(number, values)) == "76.91 0.8500 12,346 1,000 -3.000e-07 2.000e+50 0"
    assert " ".join(map(percent, (0, 1 / 4096, 4095 / 4096, 1))) == "0.0% 0.1% 99.9% 100.0%"
