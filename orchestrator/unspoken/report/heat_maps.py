"""Heat maps of what a team played: beside the true means, and over time."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from unspoken.report.chart import WIDTH, Axis, Chart, Line, Style, Tiles, edges_of, stacked, strokes
from unspoken.report.choices import (
    Side,
    best_choices,
    best_leads,
    best_replies,
    own_states,
    window_ends,
)
from unspoken.report.palette import BLANK, BLUES, GREENS, STYLES, ramp
from unspoken.results.run_result import RunResult
from unspoken.results.wording import reward_word
from unspoken.text import clipped, number, percent
from unspoken_environment.outcome import by_branch
from unspoken_runtime.arrays import Flags, Floats, Ints

MOST_SHOWN = 24
"""The most rows or columns that a heat map shows."""
MOST_PANELS = MOST_IN_PANEL = 12
MOST_TABLES = 4
"""The most followers of a star whose tables are shown."""
_MOST_NOTES = MOST_SHOWN**2
"""Values written on the tiles of all of a star's tables together. Each takes time to draw."""
_PERCENTS = (0, 0.03, 0.1, 0.3, 1, 3, 10, 20, 30, 45, 60, 80, 100)
"""Where the shades of a share change. Exploring is rare, so they crowd near zero."""
_SHADES = len(_PERCENTS) - 1
_BEST, _SEPARATOR = Style(STYLES[1].colour, 2), Style(BLANK, 0.8)


@dataclass(frozen=True)
class _Cells:
    """Arrays are `[row, column]`."""

    down: Side
    across: Side
    counts: Ints
    best: Flags
    means: Floats | None


def table_maps(result: RunResult) -> Iterator[Chart]:
    """What was played, and then the true means of the same cells; in a star, for each follower."""
    outcome, facts = result.outcome, result.outcome.facts
    counts, best, means = outcome.plays.sum(axis=0), best_choices(outcome), outcome.means
    if result.final_actions is None:
        kept = own_states(facts)
        states = Side("state", len(kept), lambda index: facts.state_labels[kept[index]])
        moves = Side.of_levels(facts, facts.branches[0])
        if facts.moves is not None:
            moves = Side("move", len(facts.moves), facts.moves.__getitem__)
        table = _Cells(
            states, moves, counts[kept], best[kept], None if means is None else means[kept]
        )
        yield from _played_and_means(result, table)
        return
    for index, branch in enumerate(facts.branches[:MOST_TABLES]):
        table = _Cells(
            Side.of_levels(facts, branch[:1]),
            Side.of_levels(facts, branch[1:]),
            by_branch(facts, counts[0])[index],
            by_branch(facts, best[0])[index],
            None if means is None else by_branch(facts, means[0])[index],
        )
        for chart in _played_and_means(result, table):
            if len(facts.branches) > 1:
                title = f"{chart.title}: follower {index + 1} of {len(facts.branches)}"
                chart = replace(chart, name=f"{chart.name}-{index + 1}", title=title)
            yield chart


def _played_and_means(result: RunResult, table: _Cells) -> Iterator[Chart]:
    counts, best, bandit = table.counts, table.best, result.final_actions is not None
    rows, y = table.down.busiest(counts, best, MOST_SHOWN)
    columns, x = table.across.busiest(counts[rows].T, best[rows].T, MOST_SHOWN)
    cells, edges = np.ix_(rows, columns), edges_of(len(columns))
    row, column = np.nonzero(best[cells])
    tables = min(len(result.outcome.facts.branches), MOST_TABLES)
    separators = [
        _row_separators(edges, len(rows)),
        strokes(edges[1:-1, None], [-0.5, len(rows) - 0.5], _SEPARATOR),
    ]

    def chart(name: str, title: str, caption: str, values: Floats, tiles: Tiles) -> Chart:
        if len(rows) < table.down.size or len(columns) < table.across.size:
            caption += " Only the rows and columns played most are shown."
        return Chart(
            name=name,
            title=title,
            caption=caption,
            x=x,
            y=y,
            tiles=_annotated(tiles, values) if values.size * tables <= _MOST_NOTES else tiles,
            lines=[*separators, _outlines(row, edges[column], edges[column + 1])],
            legend=[("optimal", _BEST)] if len(row) else [],
            numbers=stacked(
                {"row": label, "column": x.names, "value": line, "optimal": flags}
                for label, line, flags in zip(y.names, values, best[cells], strict=True)
            ),
            height=min(360, max(150, 26 * len(rows))),
        )

    shares = _percents(
        counts[cells], counts.sum() if bandit else counts[rows].sum(1, keepdims=True)
    )
    unit = "% of all steps" if bandit else "% of the steps in each state"
    caption = "Over the whole run and all replicas. What was never played is blank."
    yield chart("played", "What was played", caption, shares, _percent_tiles(edges, shares, unit))
    if table.means is not None:
        means, word = table.means[cells], reward_word(result)
        caption = "What is never offered is blank." if np.isnan(means).any() else ""
        if not bandit:
            caption = f"The mean {word} of one step. What is optimal also counts the steps after."
        if result.follower_regret is not None:
            caption += " These are the leader's means; the optimum is the Stackelberg solution."
        yield chart("means", "The true means", caption, means, _mean_tiles(edges, means, word))


def timelines(result: RunResult) -> Iterator[Chart]:
    """The leader's choices over time, and then what was chosen under each, busiest first."""
    outcome, facts = result.outcome, result.outcome.facts
    visits = outcome.late_plays[0] if outcome.late_plays[0].any() else outcome.plays.sum(axis=0)
    kept, ends = own_states(facts), window_ends(result)
    state = kept[visits[kept].sum(axis=1).argmax()]
    plays, replies = (
        by_branch(facts, outcome.plays[: len(ends), state]),
        best_replies(outcome, state),
    )
    leader, led = Side.of_levels(facts, [0]), plays[0].sum(axis=2)
    best = best_leads(outcome, state)
    where = f" in state {clipped(facts.state_labels[state], 40)}" * (len(facts.state_labels) > 1)
    yield _timeline("leader", f"The leader's choices{where}", leader, ends, led, best, False)

    totals = led.sum(axis=0)
    busiest = np.argsort(-totals, kind="stable")[: min(MOST_PANELS, np.count_nonzero(totals))]
    panels = itertools.product(busiest.tolist(), enumerate(facts.branches))
    for n, (action, (index, branch)) in enumerate(itertools.islice(panels, MOST_PANELS), 1):
        who = f"Follower {index + 1} under" if len(facts.branches) > 1 else "Under"
        title = f"{who} {clipped(leader.name(action), 30)}"
        # In a chain, the levels further down are summed over.
        below = Side.of_levels(facts, branch[1:2])
        counts = plays[index][:, action].reshape(len(ends), below.size, -1).sum(axis=2)
        best = replies[index][action].reshape(below.size, -1).any(axis=1)
        chart = _timeline(f"under-{n}", title, below, ends, counts, best, True)
        share = percent(totals[action] / totals.sum())
        yield replace(chart, caption=f"{share} of the leader's choices.")


def _timeline(
    name: str, title: str, side: Side, ends: Ints, counts: Ints, best: Flags, small: bool
) -> Chart:
    """`counts` is `[window, action]`."""
    rows, y = side.busiest(counts.T, best, MOST_IN_PANEL if small else MOST_SHOWN)
    shares = _percents(counts[:, rows].T, counts.sum(axis=1))
    marked = np.flatnonzero(best[rows] & ~best.all())  # Where all tie, none stands out.
    firsts = np.append(1, ends[:-1] + 1)
    edges = np.append(firsts, ends[-1] + 1.0)  # Episode n reaches from n to n + 1.
    return Chart(
        name=name,
        title=title,
        x=Axis("episode", log=True),
        y=y,
        tiles=_percent_tiles(edges, shares, "% of the choices"),
        lines=[_row_separators(edges, len(rows)), _outlines(marked, edges[:1], edges[-1:])],
        legend=[("best", _BEST)] if len(marked) else [],
        numbers=stacked(
            {"action": label, "first_episode": firsts, "last_episode": ends, "percent": line}
            for label, line in zip(y.names, shares, strict=True)
        ),
        width=340 if small else WIDTH,
        height=max(130, 14 * len(rows)) if small else max(180, 16 * len(rows)),
    )


def _row_separators(edges: Floats, rows: int) -> Line:
    return strokes(edges[[0, -1]], np.arange(1, rows)[:, None] - 0.5, _SEPARATOR)


def _outlines(rows: Ints, left: Floats, right: Floats) -> Line:
    x = np.stack([left, right, right, left, left, right], axis=1)  # Once round, and past the join.
    return strokes(x, rows[:, None] + np.array([-1, -1, 1, 1, -1, -1]) / 2, _BEST)


def _percents(counts: Ints, whole: Ints | np.integer) -> Floats:
    return np.asarray(100 * (counts / np.maximum(whole, 1)))


def _percent_tiles(edges: Floats, percents: Floats, unit: str) -> Tiles:
    shades = np.where(percents > 0, np.digitize(percents, _PERCENTS[1:-1]), -1)
    bounds = [f"{cut:g}" if index % 2 == 0 else "" for index, cut in enumerate(_PERCENTS)]
    return Tiles(edges, shades, ramp(BLUES, _SHADES), bounds, unit)


def _mean_tiles(edges: Floats, means: Floats, word: str) -> Tiles:
    cuts = np.linspace(np.nanmin(means), np.nanmax(means), _SHADES + 1)
    shades = np.where(np.isnan(means), -1, np.digitize(means, cuts[1:-1]))
    bounds = [number(cut, 3) if index % 4 == 0 else "" for index, cut in enumerate(cuts)]
    return Tiles(edges, shades, ramp(GREENS, _SHADES), bounds, f"mean {word}")


def _annotated(tiles: Tiles, values: Floats) -> Tiles:
    """Write the values on the tiles, all to the same decimal place, if there is room."""
    decimals = max(0, 2 - math.floor(math.log10(np.nanmax(np.abs(values)) or 1)))
    notes = np.where(tiles.shades < 0, "", np.char.mod(f"%.{decimals}f", values))
    roomy = values.shape[1] * (np.char.str_len(notes).max() + 1) <= 60
    return replace(tiles, notes=notes.tolist()) if roomy else tiles
