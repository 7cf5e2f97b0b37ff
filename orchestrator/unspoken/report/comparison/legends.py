"""Gives the lines of many runs their styles, and says in a legend what those mean."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from unspoken.report.chart import Style
from unspoken.report.comparison.runs import ComparedRun, label_of, values_of
from unspoken.report.curves import MOST_BANDS
from unspoken.report.palette import DASHES, INK, ORDERED, STYLES, ramp
from unspoken.results.wording import BREAKS_SILENCE
from unspoken.scenario.keys import Settings

_MOST_DASHES = 5
"""More cannot be told apart on lines of one colour."""


def styled(
    runs: Sequence[ComparedRun],
    lines: Sequence[Settings],
    labels: Sequence[str],
    dashed: bool = True,
) -> tuple[list[Style], list[tuple[str, Style]]]:
    """A style for each line, and a legend. Too many to name are coloured by one of their keys."""
    if len(lines) <= len(STYLES):
        styles = list(STYLES[: len(lines)])
        return styles, list(zip(labels, styles, strict=True))
    width = 1.4 if len(lines) <= MOST_BANDS else 0.7
    keys = keys_to_style_by(lines)
    if not keys:
        return [Style(STYLES[0].colour, width)] * len(lines), []
    values = values_of(keys[0], lines)
    few = len(values) <= len(STYLES)
    colours = [style.colour for style in STYLES] if few else ramp(ORDERED, len(values))
    colour_of = dict(zip(values, colours, strict=False))
    named = values if few else [values[i] for i in np.linspace(0, len(values) - 1, 6, dtype=int)]
    legend = [
        (
            starred(label_of({keys[0]: v}), [e for e in runs if e.varied[keys[0]] == v]),
            Style(colour_of[v]),
        )
        for v in named
    ]
    styles = [Style(colour_of[line[keys[0]]], width) for line in lines]
    if dashed and len(keys) == 2 and len(seconds := values_of(keys[1], lines)) <= _MOST_DASHES:
        dash_of = dict(zip(seconds, DASHES, strict=False))
        styles = [
            replace(s, dash=dash_of[own[keys[1]]]) for s, own in zip(styles, lines, strict=True)
        ]
        legend += [(label_of({keys[1]: v}), Style(INK, 1.4, dash)) for v, dash in dash_of.items()]
    return styles, legend


def starred(label: str, runs: Sequence[ComparedRun]) -> str:
    return label + "*" * all(run.baseline for run in runs)


def footnote(runs: Sequence[ComparedRun]) -> str:
    return f"* {BREAKS_SILENCE}" * any(run.baseline for run in runs)


def keys_to_style_by(lines: Sequence[Settings]) -> list[str]:
    """The team first, and then those with the fewest values."""
    return sorted(lines[0], key=lambda key: (key != "team", len(values_of(key, lines))))
