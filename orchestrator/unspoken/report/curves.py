"""Charts of running totals over episodes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from unspoken.report.chart import Axis, Band, Chart, Line, Style, stacked
from unspoken.report.palette import GREY, STYLES
from unspoken.results.run_result import Curve, RunResult
from unspoken.results.wording import reward_word
from unspoken.text import counted

MOST_BANDS = 24
"""The most confidence bands in a chart. More would hide the lines."""


def curves_chart(
    name: str,
    title: str,
    caption: str,
    y: Axis,
    curves: Mapping[str, Curve],
    styles: Sequence[Style] = STYLES,
    legend: Sequence[tuple[str, Style]] | None = None,
) -> Chart:
    """Each curve with its band."""
    if legend is None:
        legend = list(zip(curves, styles, strict=False)) if len(curves) > 1 else []
    lines, bands, tables = [], [], []
    for (label, curve), style in zip(curves.items(), styles, strict=False):
        x, low, high = curve.episodes, curve.mean - curve.half_width, curve.mean + curve.half_width
        at = x.astype(np.float64)
        lines.append(Line(at, curve.mean, replace(style, marker="o" if len(x) == 1 else "")))
        if np.isfinite(low).all():
            bands.append(Band(at, low, high, style.colour))
        tables.append({"curve": label, "episode": x, "mean": curve.mean, "low": low, "high": high})
    return Chart(
        name=name,
        title=title,
        caption=caption,
        x=Axis("episodes", covers=(0,)),
        y=y,
        lines=lines,
        bands=bands if len(lines) <= MOST_BANDS else [],
        legend=[(label, replace(style, marker="")) for label, style in legend],
        numbers=stacked(tables),
    )


def total_chart(result: RunResult) -> Chart:
    """Regret, or reward where that is all that is known."""
    series = "reward" if result.regret is None else "regret"
    word, _ = result.headline
    caption = "One replica, so there is no interval."
    if result.replicas > 1:
        caption = f"The mean of {counted(result.replicas, 'replica')}, with its 95% interval."
    if result.follower_regret is not None:
        caption += " It is the leader's, against the Stackelberg solution, and can be negative."
    y = Axis(f"total {word}", covers=(0,))
    return curves_chart(word, word.capitalize(), caption, y, {word: result.curve(series)})


def run_curves(result: RunResult) -> Iterator[Chart]:
    yield total_chart(result)
    yield _rate_chart(result) if result.regret is None else _split_chart(result)
    if result.follower_regret is not None:
        yield curves_chart(
            "follower-regret",
            "The follower's own regret",
            "Against its best response to each of the leader's actions.",
            Axis("total regret", covers=(0,)),
            {"follower": result.curve("follower_regret")},
            STYLES[1:],
        )


def _split_chart(result: RunResult) -> Chart:
    parts = {seat: result.curve(f"{seat}_part") for seat in result.outcome.facts.seats}
    styles, legend = list(STYLES), None
    if len(parts) > len(STYLES):
        leader = parts["leader"]
        rest = result.curve().mean - leader.mean
        together = Curve(leader.episodes, rest, np.full_like(rest, np.nan))
        parts = {"leader": leader, "followers together": together} | parts
        styles[2:] = [Style(GREY, 0.7)] * (len(parts) - 2)
        legend = list(zip(("leader", "followers together", "each follower"), styles, strict=False))
    caption = "A seat's part is the best value within reach before it acts, less that after."
    y = Axis("total regret", covers=(0,))
    return curves_chart("split", "Regret by seat", caption, y, parts, styles, legend)


def _rate_chart(result: RunResult) -> Chart:
    word, total = reward_word(result), result.curve("reward")
    episodes = total.episodes
    average = Curve(episodes, total.mean / episodes, total.half_width / episodes)
    caption = "The average over all episodes so far."
    y = Axis(f"{word} per episode")
    return curves_chart("average", f"Average {word}", caption, y, {word: average})
