"""Charts that set runs side by side."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from unspoken.report.chart import Axis, Chart, Line, Style, stacked, strokes
from unspoken.report.comparison.legends import footnote, keys_to_style_by, starred, styled
from unspoken.report.comparison.ranking import FOLLOWER_REGRET, Measure, RankedRun, rank_runs
from unspoken.report.comparison.runs import ComparedRun, label_of, values_of
from unspoken.report.curves import MOST_BANDS, curves_chart
from unspoken.report.palette import DASHES, GREY, INK, STYLES
from unspoken.report.scales import scales_of
from unspoken.results.statistics import interval
from unspoken.results.tables import with_ends
from unspoken.text import setting

MOST_ROWS = 30
_ROW = 20
"""The height of a row, in pixels."""


def curve_charts(runs: Sequence[ComparedRun], measure: Measure) -> Iterator[Chart]:
    word, y = measure.word, Axis(f"total {measure.word}", covers=(0,))
    chart = _totals_chart(measure.stem, word.capitalize(), y, runs, measure)
    yield chart
    if any((line.y > 0).any() for line in chart.lines):
        yield replace(
            chart,
            name=f"{measure.stem}-log",
            title=f"{chart.title}, on log axes",
            caption="A slope of 1 is steady growth, and 1/2 is growth as the square root.",
            x=replace(chart.x, log=True),
            y=replace(y, log=True),
        )
    shares = {
        run.marked_label: run.optimal_leader_share for run in runs if run.optimal_leader_share
    }
    if len(runs) > len(STYLES):
        yield from _facets(runs, measure, replace(y, covers=(0, scales_of(chart)[1].end)))
    elif len(shares) == len(runs) and measure != FOLLOWER_REGRET:
        leading = curves_chart(
            "best-action",
            "How often the leader chose its best action",
            "Over all replicas, in the stretch of episodes that ends at each point.",
            Axis("share on the leader's best action", covers=(0, 1)),
            shares,
        )
        yield replace(leading, footnote=chart.footnote)


def follower_charts(runs: Sequence[ComparedRun]) -> Iterator[Chart]:
    """The same charts again for the follower's own regret, of the runs of general-sum games."""
    measure = FOLLOWER_REGRET
    games = [run for run in runs if run.episodes and measure.series in run.totals]
    if not games:
        return
    keys = [key for key in games[0].varied if len({game.varied[key] for game in games}) > 1]
    yield from curve_charts(games, measure)
    narrowed = [replace(game, varied={key: game.varied[key] for key in keys}) for game in games]
    spread = spread_chart(rank_runs(games, measure), measure)
    spread = replace(spread, title="The spread of the follower's regret over replicas")
    for chart in (*key_charts(narrowed, measure), spread):
        yield replace(chart, name=f"{measure.stem}-{chart.name}")


def _totals_chart(
    name: str, title: str, y: Axis, runs: Sequence[ComparedRun], measure: Measure
) -> Chart:
    totals = {run.marked_label: run.curves[measure.series] for run in runs}
    styles, legend = styled(runs, [run.varied for run in runs], list(totals))
    caption = "The mean over replicas" + ", with its 95% interval" * (len(totals) <= MOST_BANDS)
    chart = curves_chart(name, title, f"{caption}.", y, totals, styles, legend)
    return replace(chart, footnote=footnote(runs))


def _facets(runs: Sequence[ComparedRun], measure: Measure, y: Axis) -> Iterator[Chart]:
    """Split many curves into a chart for each value of the key that colours them."""
    settings = [run.varied for run in runs]
    keys = keys_to_style_by(settings)
    if len(keys) < 2 or len(values := values_of(keys[0], settings)) > len(STYLES):
        return
    for index, value in enumerate(values, 1):
        chosen = [run for run in runs if run.varied[keys[0]] == value]
        title = f"{measure.word.capitalize()}: {starred(label_of({keys[0]: value}), chosen)}"
        rest = [
            replace(e, varied={k: v for k, v in e.varied.items() if k != keys[0]}) for e in chosen
        ]
        if len({label_of(run.varied) for run in rest}) == len(rest):
            rest = [replace(run, label=label_of(run.varied)) for run in rest]
        yield _totals_chart(f"{measure.stem}-{index}", title, y, rest, measure)


def key_charts(runs: Sequence[ComparedRun], measure: Measure) -> Iterator[Chart]:
    """The total against each varied key. Partial runs are left out."""
    runs = [run for run in runs if not run.partial]
    names: set[str] = set()
    for key in runs[0].varied if runs else ():
        name = f"by-{re.sub('[^a-z0-9_]+', '-', key.lower())[:80]}"
        while name in names:
            name += "-2"
        names.add(name)
        yield _key_chart(name, key, runs, measure)


def _key_chart(name: str, key: str, runs: Sequence[ComparedRun], measure: Measure) -> Chart:
    """A line for each combination of the other keys. Names, unlike numbers, go down the side."""
    totals = {run.label: interval(run.totals[measure.series]) for run in runs}
    along, places = _key_axis(key, runs)
    sideways = any(isinstance(value, str) for value in places)
    groups: dict[tuple[tuple[str, Any], ...], list[ComparedRun]] = {}
    for run in runs:
        if run.varied[key] in places:
            others = tuple(item for item in run.varied.items() if item[0] != key)
            groups.setdefault(others, []).append(run)
    labels = [starred(label_of(dict(o)), group) for o, group in groups.items()]
    styles, legend = styled(runs, [dict(others) for others in groups], labels, dashed=not sideways)

    whiskers, lines = [], []
    for index, (group, style) in enumerate(zip(groups.values(), styles, strict=True)):
        at = np.array([places[run.varied[key]] for run in group], np.float64)
        mean, half = np.array([totals[run.label] for run in group]).T
        ends, thin = mean[:, None] + half[:, None] * [-1, 1], Style(style.colour, 1.2)
        dots = Style(style.colour, 0, marker=style.marker or "o")
        if sideways:
            at += 0.7 * ((index + 0.5) / len(groups) - 0.5)
            whiskers.append(strokes(ends, at[:, None], thin))
            lines.append(Line(mean, at, dots))
        else:
            whiskers.append(strokes(at[:, None], ends, thin))
            lines.append(Line(at, mean, style if len(group) > 1 else dots))
    if sideways:
        legend = [(label, replace(s, width=0) if s.marker else s) for label, s in legend]
    if len(groups) > MOST_BANDS:
        whiskers = []
    total = _total_axis(measure, [mean for mean, _ in totals.values()])
    rows = len(places) * (_ROW + 5 * min(len(groups), len(STYLES)))
    return Chart(
        name=name,
        title=f"{measure.word.capitalize()} against {key}",
        caption=f"The mean at the end{', with its 95% interval' * bool(whiskers)}.",
        x=total if sideways else along,
        y=along if sideways else total,
        lines=whiskers + lines,
        legend=[(label, style) for label, style in legend if label.strip("*")],
        footnote=footnote(runs),
        numbers=stacked(e.varied | with_ends("mean", *totals[e.label]) for e in runs),
        height=min(600, max(110, rows)) if sideways else 250,
    )


def _key_axis(key: str, runs: Sequence[ComparedRun]) -> tuple[Axis, dict[Any, float]]:
    """Return the axis, and the place on it of each value that is shown."""
    values = values_of(key, [run.varied for run in runs])
    numeric = not any(isinstance(value, str) for value in values)
    # Such as 0, 1, 10, 100 suit neither a linear axis nor a log one, so they are spaced evenly.
    if numeric and not (values[0] == 0 and 2 < len(values) <= 10 and _spans_decades(values[1:])):
        return Axis(key, log=_spans_decades(values)), {value: value for value in values}
    shown = values[:MOST_ROWS]
    label = key if shown == values else f"{key}: the first {MOST_ROWS} of {len(values):,}"
    names = [starred(setting(v), [e for e in runs if e.varied[key] == v]) for v in shown]
    return Axis(label, names=names), {value: place for place, value in enumerate(shown)}


def spread_chart(ranking: Sequence[RankedRun], measure: Measure) -> Chart:
    """A box for each run, in the order given, with a cross for each replica in its worst 5%."""
    table = np.array([np.quantile(s.totals, [0, 0.05, 0.25, 0.5, 0.75, 0.95, 1]) for s in ranking])
    rows, cut = list(range(len(ranking))), []
    caption = "Each replica's total at the end."
    if len(rows) > MOST_ROWS:
        rows = rows[: MOST_ROWS // 2] + rows[-MOST_ROWS // 2 :]
        caption += f" The best and the worst {MOST_ROWS // 2} of {len(ranking):,} runs are shown."
        ends = [[table[rows].min(), table[rows].max()]]
        cut = [strokes(ends, MOST_ROWS // 2 - 0.5, Style(INK, 1, DASHES[1]))]
    shown, at = [ranking[row] for row in rows], np.arange(len(rows), dtype=np.float64)
    worst = [
        s.totals[np.argsort(-measure.badness(s.totals))[: min(20, 1 + len(s.totals) // 20)]]
        for s in shown
    ]
    keys = {
        "all replicas": Style(GREY, 1.2),
        "middle half": Style(STYLES[5].colour, 9),
        "median": Style(INK, 0, marker="|"),
        "worst": Style(STYLES[1].colour, 0, marker="x"),
    }
    columns = ("least", "p5", "p25", "median", "p75", "p95", "most")
    return Chart(
        name="spread",
        title="The spread over replicas",
        caption=caption,
        x=_total_axis(measure, table[rows].ravel().tolist()),
        y=_runs_axis([ranked.run for ranked in shown]),
        lines=[
            *cut,
            strokes(table[rows][:, [0, -1]], at[:, None], keys["all replicas"]),
            strokes(table[rows][:, [2, 4]], at[:, None], keys["middle half"]),
            Line(table[rows, 3], at, keys["median"]),
            Line(np.concatenate(worst), at.repeat([len(w) for w in worst]), keys["worst"]),
        ],
        legend=list(keys.items()),
        footnote=footnote([ranked.run for ranked in shown]),
        numbers=stacked(
            {"run": s.run.label}
            | dict(zip(columns, quantiles, strict=True))
            | {"worst_replica": s.run.settings.get("first_replica", 0) + s.worst}
            for s, quantiles in zip(ranking, table.tolist(), strict=True)
        ),
        height=max(110, _ROW * len(rows)),
    )


def _runs_axis(runs: Sequence[ComparedRun]) -> Axis:
    """The keys are named once, on the axis, if their values tell the runs apart."""
    short = [replace(e, label=", ".join(map(setting, e.varied.values()))) for e in runs]
    if runs[0].varied and len({run.label for run in short}) == len(runs):
        keys = ", ".join(key.rpartition(".")[2] for key in runs[0].varied)
        return Axis(keys, names=[run.marked_label for run in short])
    return Axis("run", names=[run.marked_label for run in runs])


def _total_axis(measure: Measure, values: Sequence[float]) -> Axis:
    regret = measure.series != "reward"
    return Axis(
        f"total {measure.word}", log=regret and _spans_decades(values), covers=(0,) * regret
    )


def _spans_decades(values: Sequence[float]) -> bool:
    return 0 < 30 * min(values) <= max(values)
