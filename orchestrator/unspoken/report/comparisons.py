"""Charts that set runs side by side."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from unspoken.report.chart import Axis, Chart, Line, Style, stacked, strokes
from unspoken.report.curves import MOST_BANDS, curves_chart
from unspoken.report.entries import Entry, Settings, label_of
from unspoken.report.palette import DASHES, GREY, INK, ORDERED, STYLES, ramp
from unspoken.report.ranking import Measure, Standing
from unspoken.report.text import setting
from unspoken.report.wording import BREAKS_SILENCE

MOST_ROWS = 30
_ROW = 20
"""Its height, in pixels."""
_BASELINE_KEY = (f"* {BREAKS_SILENCE}", Style(INK, 0))


def curve_charts(entries: Sequence[Entry], measure: Measure) -> Iterator[Chart]:
    styles, legend = _styled(
        entries, [e.varied for e in entries], [e.marked_label for e in entries]
    )
    curves = {entry.marked_label: entry.curves[measure.series] for entry in entries}
    word = measure.word
    caption = "The mean over replicas" + ", with its 95% interval" * (len(curves) <= MOST_BANDS)
    y = Axis(f"total {word}", from_zero=True)
    yield curves_chart(word, word.capitalize(), f"{caption}.", y, curves, styles, legend)
    if any((curve.mean > 0).any() for curve in curves.values()):
        caption = "A slope of 1 is steady growth, and 1/2 is growth as the square root."
        title = f"{word.capitalize()}, on log axes"
        yield curves_chart(
            f"{word}-log", title, caption, replace(y, log=True), curves, styles, legend
        )


def key_charts(standings: Sequence[Standing], measure: Measure) -> Iterator[Chart]:
    """The total against each varied key. `standings` are of whole runs, in the order given."""
    names: set[str] = set()
    for key in standings[0].entry.varied if standings else ():
        name = f"by-{re.sub('[^a-z0-9_]+', '-', key.lower())[:80]}"
        while name in names:
            name += "-2"
        names.add(name)
        yield _key_chart(name, key, standings, measure)


def _key_chart(name: str, key: str, standings: Sequence[Standing], measure: Measure) -> Chart:
    """A line for each combination of the other keys. Names, unlike numbers, go down the side."""
    values = _values(key, [standing.entry.varied for standing in standings])
    numeric = not any(isinstance(value, str) for value in values)
    caption = "The mean at the end, with its 95% interval."
    if not numeric and len(values) > MOST_ROWS:
        caption += f" The first {MOST_ROWS} of {len(values):,} values are shown."
    places = {
        v: v if numeric else i for i, v in enumerate(values if numeric else values[:MOST_ROWS])
    }
    groups: dict[tuple[tuple[str, Any], ...], list[Standing]] = {}
    for standing in sorted(standings, key=lambda s: places.get(s.entry.varied[key], 0)):
        if standing.entry.varied[key] in places:
            others = tuple(item for item in standing.entry.varied.items() if item[0] != key)
            groups.setdefault(others, []).append(standing)
    entries = [standing.entry for standing in standings]
    labels = [_starred(label_of(dict(o)), [s.entry for s in g]) for o, g in groups.items()]
    styles, legend = _styled(entries, [dict(others) for others in groups], labels)

    lines = []
    for index, (group, style) in enumerate(zip(groups.values(), styles, strict=True)):
        at = np.array([places[standing.entry.varied[key]] for standing in group], np.float64)
        mean, half = np.array([(standing.mean, standing.half_width) for standing in group]).T
        ends, thin = mean[:, None] + half[:, None] * [-1, 1], Style(style.colour, 1.2)
        if numeric:
            lines += [strokes(at[:, None], ends, thin), Line(at, mean, style)]
        else:
            at += 0.7 * ((index + 0.5) / len(groups) - 0.5)
            dots = Style(style.colour, 0, marker=style.marker or "o")
            lines += [strokes(ends, at[:, None], thin), Line(mean, at, dots)]

    total = _total_axis(measure, [standing.mean for standing in standings])
    if numeric:
        x, y, height = Axis(key, log=_spans_decades(values)), total, 250
    else:
        names = [_starred(setting(v), [e for e in entries if e.varied[key] == v]) for v in places]
        row = _ROW + 4 * min(len(groups), 6)
        x, y, height = total, Axis(key, names=names), min(600, max(110, row * len(names)))
        legend = [
            (label, replace(style, width=0) if style.marker else style) for label, style in legend
        ]
    return Chart(
        name=name,
        title=f"{measure.word.capitalize()} against {key}",
        caption=caption,
        x=x,
        y=y,
        lines=lines,
        legend=[item for item in legend if item[0].strip("*")],
        numbers=stacked(
            s.entry.varied
            | {"mean": s.mean, "low": s.mean - s.half_width, "high": s.mean + s.half_width}
            for s in standings
        ),
        height=height,
    )


def spread_chart(standings: Sequence[Standing], measure: Measure) -> Chart:
    """A box for each run, in the order given, with a cross for each replica in its worst 5%."""
    table = np.array(
        [np.quantile(s.totals, [0, 0.05, 0.25, 0.5, 0.75, 0.95, 1]) for s in standings]
    )
    rows = list(range(len(standings)))
    caption = "Each replica's total at the end."
    if len(rows) > MOST_ROWS:
        rows = rows[: MOST_ROWS // 2] + rows[-MOST_ROWS // 2 :]
        caption += f" The best and the worst {MOST_ROWS // 2} of {len(standings):,} runs are shown."
    shown, at = [standings[row] for row in rows], np.arange(len(rows), dtype=np.float64)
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
        y=Axis("", names=[standing.entry.marked_label for standing in shown]),
        lines=[
            strokes(table[rows][:, [0, -1]], at[:, None], keys["all replicas"]),
            strokes(table[rows][:, [2, 4]], at[:, None], keys["middle half"]),
            Line(table[rows, 3], at, keys["median"]),
            Line(np.concatenate(worst), at.repeat([len(w) for w in worst]), keys["worst"]),
        ],
        legend=[*keys.items(), *[_BASELINE_KEY] * any(s.entry.baseline for s in shown)],
        numbers=stacked(
            {"run": s.entry.label}
            | dict(zip(columns, quantiles, strict=True))
            | {"worst_replica": s.entry.settings.get("first_replica", 0) + s.worst}
            for s, quantiles in zip(standings, table.tolist(), strict=True)
        ),
        height=max(110, _ROW * len(rows)),
    )


def _styled(
    entries: Sequence[Entry], lines: Sequence[Settings], labels: Sequence[str]
) -> tuple[list[Style], list[tuple[str, Style]]]:
    """A style for each line, and a legend. Too many to name are coloured by one of their keys."""
    note = [_BASELINE_KEY] * any(entry.baseline for entry in entries)
    if len(lines) <= len(STYLES):
        styles = list(STYLES[: len(lines)])
        return styles, [*zip(labels, styles, strict=True), *note]
    width = 1.4 if len(lines) <= MOST_BANDS else 0.7
    keys = sorted(lines[0], key=lambda key: (key != "team", len(_values(key, lines))))
    if not keys:
        return [Style(STYLES[0].colour, width)] * len(lines), note
    values = _values(keys[0], lines)
    few = len(values) <= len(STYLES)
    colours = [style.colour for style in STYLES] if few else ramp(ORDERED, len(values))
    colour_of = dict(zip(values, colours, strict=False))
    named = values if few else [values[i] for i in np.linspace(0, len(values) - 1, 6, dtype=int)]
    legend = [
        (
            _starred(label_of({keys[0]: v}), [e for e in entries if e.varied[keys[0]] == v]),
            Style(colour_of[v]),
        )
        for v in named
    ]
    styles = [Style(colour_of[line[keys[0]]], width) for line in lines]
    if len(keys) == 2 and len(seconds := _values(keys[1], lines)) <= len(DASHES):
        dash_of = dict(zip(seconds, DASHES, strict=False))
        styles = [
            replace(s, dash=dash_of[own[keys[1]]]) for s, own in zip(styles, lines, strict=True)
        ]
        legend += [(label_of({keys[1]: v}), Style(INK, 1.4, dash)) for v, dash in dash_of.items()]
    return styles, legend + note


def _values(key: str, settings: Sequence[Settings]) -> list[Any]:
    """Numbers rising; anything else in the order given."""
    values = list(dict.fromkeys(each[key] for each in settings))
    return values if any(isinstance(value, str) for value in values) else sorted(values)


def _starred(label: str, entries: Sequence[Entry]) -> str:
    return label + "*" * all(entry.baseline for entry in entries)


def _total_axis(measure: Measure, values: Sequence[float]) -> Axis:
    regret = measure.series == "regret"
    return Axis(f"total {measure.word}", log=regret and _spans_decades(values), from_zero=regret)


def _spans_decades(values: Sequence[float]) -> bool:
    return 0 < 50 * min(values) <= max(values)
