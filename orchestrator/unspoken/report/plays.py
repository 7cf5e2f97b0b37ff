"""Heat maps of what a team played: beside the true means, and over time."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from unspoken.report.chart import Axis, Chart, Style, Tiles, stacked, strokes
from unspoken.report.palette import BLUES, GREENS, STYLES, ramp
from unspoken.report.text import clipped, number
from unspoken.report.wording import reward_word
from unspoken.result import Result
from unspoken_environment.outcome import Facts, Outcome
from unspoken_protocol.arrays import Flags, Floats, Ints

MOST_SHOWN, MOST_IN_PANEL, MOST_PANELS = 24, 12, 12
"""Rows or columns of a heat map; rows of a follower's panel; such panels."""
_SHARES = (0.001, 0.01, 0.05, 0.2, 0.5, 0.8)
_MEAN_SHADES = 12
_BEST = Style(STYLES[1].colour, 2)


@dataclass(frozen=True)
class _Side:
    """The rows or the columns of a table. There may be millions, so they are named on demand."""

    title: str
    size: int
    name: Callable[[int], str]

    def busiest(self, counts: Ints, best: Flags, most: int) -> tuple[Ints, Axis]:
        """Choose the most played, in their own order, and always one of the best."""
        weights = counts.astype(np.float64)
        if best.any():
            weights[np.where(best, counts, -1).argmax()] = np.inf
        kept = np.sort(np.argsort(-weights, kind="stable")[:most])
        title = self.title if self.size <= most else f"{self.title}: {most} of {self.size:,}"
        return kept, Axis(title, names=[self.name(index) for index in kept.tolist()])


def _joint_side(facts: Facts, levels: Sequence[int]) -> _Side:
    chosen = [facts.levels[level] for level in levels]
    sizes = [len(level.labels) for level in chosen]

    def name(index: int) -> str:
        actions = np.unravel_index(index, sizes)
        return " / ".join(level.labels[a] for level, a in zip(chosen, actions, strict=True))

    return _Side(" / ".join(level.name for level in chosen), math.prod(sizes), name)


def _below_leader(facts: Facts) -> list[_Side]:
    return [_joint_side(facts, branch[1:]) for branch in facts.branches]


def _by_branch(facts: Facts, choices: np.ndarray) -> list[np.ndarray]:
    """Split `[..., choice]` into `[..., leader's action, joint action below]` for each branch."""
    actions = len(facts.levels[0].labels)
    ends = np.cumsum([actions * side.size for side in _below_leader(facts)])
    parts = np.split(choices, ends[:-1], axis=-1)
    return [part.reshape(*choices.shape[:-1], actions, -1) for part in parts]


def _best_choices(outcome: Outcome) -> Flags:
    """`[state, choice]`: what is optimal at the stage at which each state was met most."""
    if outcome.optimal is None:
        return np.zeros(outcome.plays.shape[1:], np.bool_)
    stages = outcome.late_plays.sum(axis=2).argmax(axis=0)
    return outcome.optimal[stages, np.arange(len(stages))]


def heat_maps(result: Result) -> Iterator[Chart]:
    """What was played, and then the true means of the same cells."""
    outcome, facts = result.outcome, result.outcome.facts
    plays, bandit = outcome.plays.sum(axis=0), result.final_actions is not None

    def table(choices: np.ndarray) -> np.ndarray:
        return np.hstack(_by_branch(facts, choices[0])) if bandit else choices

    counts, best = table(plays), table(_best_choices(outcome))
    down, across = _sides(facts, bandit)
    rows, y = down.busiest(counts.sum(axis=1), best.any(axis=1), MOST_SHOWN)
    columns, x = across.busiest(counts[rows].sum(axis=0), best[rows].any(axis=0), MOST_SHOWN)
    cells, edges = np.ix_(rows, columns), np.arange(len(columns) + 1) - 0.5
    row, column = np.nonzero(best[cells])
    corners = np.array([[-1, 1, 1, -1, -1, 1], [-1, -1, 1, 1, -1, -1]]) * 0.46
    outlines = strokes(column[:, None] + corners[0], row[:, None] + corners[1], _BEST)

    def chart(name: str, title: str, caption: str, values: Floats, tiles: Tiles) -> Chart:
        if len(rows) < down.size or len(columns) < across.size:
            caption += " Only the rows and columns played most are shown."
        return Chart(
            name=name,
            title=title,
            caption=caption,
            x=x,
            y=y,
            tiles=tiles,
            lines=[outlines],
            legend=[("optimal", _BEST)] if len(row) else [],
            numbers=stacked(
                {"row": label, "column": x.names, name: line, "optimal": flags}
                for label, line, flags in zip(y.names, values, best[cells], strict=True)
            ),
            height=min(360, max(150, 26 * len(rows))),
        )

    whole = counts.sum() / len(facts.branches) if bandit else counts[rows].sum(1, keepdims=True)
    shares = _shares(counts[cells], whole)
    unit = "share of all steps" if bandit else "share of the steps in each state"
    caption = "Over the whole run and all replicas. What was never played is blank."
    yield chart("played", "What was played", caption, shares, _share_tiles(edges, shares, unit))
    if outcome.means is not None:
        means, word = table(outcome.means)[cells], reward_word(result)
        caption = "What is never offered is blank." if np.isnan(means).any() else ""
        if not bandit:
            caption = f"The mean {word} of one step. What is optimal also counts the steps after."
        if result.follower_regret is not None:
            caption += " These are the leader's means; the optimum is the Stackelberg solution."
        yield chart("means", "The true means", caption, means, _mean_tiles(edges, means, word))


def _sides(facts: Facts, bandit: bool) -> tuple[_Side, _Side]:
    if not bandit:
        states = _Side("state", len(facts.state_labels), facts.state_labels.__getitem__)
        return states, _joint_side(facts, facts.branches[0])
    leader, below = _joint_side(facts, [0]), _below_leader(facts)
    if len(below) == 1:
        return leader, below[0]
    starts = np.cumsum([0, *(side.size for side in below)])

    def name(index: int) -> str:
        branch = int(np.searchsorted(starts, index, side="right")) - 1
        return f"{branch + 1}: {below[branch].name(index - starts[branch])}"

    return leader, _Side("follower: its action", int(starts[-1]), name)


def timelines(result: Result) -> Iterator[Chart]:
    """The leader's choices over time, and then what was chosen below each, busiest first."""
    outcome, facts = result.outcome, result.outcome.facts
    visits = outcome.late_plays[0] if outcome.late_plays[0].any() else outcome.plays.sum(axis=0)
    state = int(visits.sum(axis=1).argmax())
    # Episode n covers n to n + 1 on the axis, so that the first has a width on a log scale.
    edges = 1.0 + np.unique(np.minimum([0, *outcome.window_ends], result.episodes))
    plays = _by_branch(facts, outcome.plays[: len(edges) - 1, state])
    best = _by_branch(facts, _best_choices(outcome)[state])
    leader, below, led = _joint_side(facts, [0]), _below_leader(facts), plays[0].sum(axis=2)

    def chart(name: str, title: str, side: _Side, counts: Ints, flags: Flags, small: bool) -> Chart:
        rows, y = side.busiest(counts.sum(axis=0), flags, MOST_IN_PANEL if small else MOST_SHOWN)
        shares = _shares(counts[:, rows].T, counts.sum(axis=1))
        marked = np.flatnonzero(flags[rows])[:, None] + np.array([-1, -1, 1, 1, -1, -1]) * 0.46
        return Chart(
            name=name,
            title=title,
            x=Axis("episode", log=True),
            y=y,
            tiles=_share_tiles(edges, shares, "share of the choices"),
            lines=[strokes(edges[[0, -1, -1, 0, 0, -1]], marked, _BEST)],
            legend=[("optimal", _BEST)] if len(marked) else [],
            numbers=stacked(
                {"action": label, "from": edges[:-1], "to": edges[1:] - 1, "share": line}
                for label, line in zip(y.names, shares, strict=True)
            ),
            width=340 if small else 720,
            height=max(110, (14 if small else 18) * len(rows)),
        )

    where = f" in state {clipped(facts.state_labels[state])}" * (len(facts.state_labels) > 1)
    yield chart("leader", f"The leader's choices{where}", leader, led, best[0].any(axis=1), False)
    totals = led.sum(axis=0)
    busiest = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)].tolist()
    panels = itertools.product(busiest[:MOST_PANELS], range(len(below)))
    for index, (action, branch) in enumerate(itertools.islice(panels, MOST_PANELS), 1):
        who = f"{facts.seats[branch + 1]} under" if len(below) > 1 else "Under"
        title = f"{who} {clipped(leader.name(action), 60)} ({totals[action] / totals.sum():.1%})"
        counts, flags = plays[branch][:, action], best[branch][action]
        yield chart(f"follower-{index}", title, below[branch], counts, flags, True)


def _shares(counts: Ints, whole: Ints | float) -> Floats:
    return np.asarray(counts / np.maximum(whole, 1))


def _share_tiles(edges: Floats, shares: Floats, unit: str) -> Tiles:
    shades = np.where(shares > 0, np.digitize(shares, _SHARES), -1)
    bounds = [f"{100 * share:g}%" for share in (0, *_SHARES, 1)]
    return Tiles(edges, shades, ramp(BLUES, len(bounds) - 1), bounds, unit)


def _mean_tiles(edges: Floats, means: Floats, word: str) -> Tiles:
    offered = ~np.isnan(means)
    cuts = np.linspace(np.nanmin(means), np.nanmax(means), _MEAN_SHADES + 1)
    shades = np.where(offered, np.digitize(means, cuts[1:-1]), -1)
    bounds = [number(cut, 3) if index % 3 == 0 else "" for index, cut in enumerate(cuts)]
    notes = [["" if math.isnan(mean) else f"{mean:.3g}" for mean in row] for row in means.tolist()]
    roomy = means.shape[1] * max(len(note) + 1 for row in notes for note in row) <= 60
    colours = ramp(GREENS, _MEAN_SHADES)
    return Tiles(edges, shades, colours, bounds, f"mean {word}", notes if roomy else ())
