"""The joint policy that a team has learnt, read off what it played at the end of its run."""

import html
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from unspoken.text import escaped
from unspoken_environment.outcome import Facts, Outcome
from unspoken_runtime.arrays import Ints

ROWS_SHOWN = 60


@dataclass(frozen=True)
class Decision:
    """The joint action played most at one stage and state, over all replicas."""

    stage: int | None
    """None stands for any stage, in an MDP whose run stopped before its last tenth."""
    state: str
    actions: dict[str, str]
    """The label of each agent's action, under the name of what it chooses."""
    move: str | None
    """The Gymnasium action that those make together."""
    share: float
    """The share of the visits in which it was played. In a star, the least among the followers."""
    visits: int
    optimal: bool | None
    """None where the optimum is unknown."""

    def cells(self) -> list[tuple[str, Any]]:
        """Its row of the table, as pairs: the user's names may be the same as ours."""
        place = [("stage", "any" if self.stage is None else self.stage), ("state", self.state)]
        rest = {"move": self.move, "share": round(self.share, 4), "visits": self.visits}
        cells = [*place, *self.actions.items(), *rest.items(), ("optimal", self.optimal)]
        return [(name, value) for name, value in cells if value is not None]


@dataclass(frozen=True, repr=False)
class Policy:
    """A decision for each stage and state that was met in the last tenth of the episodes."""

    decisions: tuple[Decision, ...]

    def at(self, state: object = None, stage: int = 0) -> Decision:
        """Look up a state by its label. If it was not met at that stage, the nearest one serves."""
        if state is None and len(self._by_state) > 1:
            raise TypeError("this problem has several states; name one")
        met = self.decisions if state is None else self._by_state.get(str(state))
        if not met:
            raise KeyError(f"the state {state!r} was not met at the end of the run")
        return min(met, key=lambda one: 0 if one.stage is None else abs(one.stage - stage))

    @property
    def header(self) -> list[str]:
        return [name for one in self.decisions[:1] for name, _ in one.cells()]

    @property
    def rows(self) -> list[list[Any]]:
        return [[value for _, value in one.cells()] for one in self.decisions]

    def __repr__(self) -> str:
        table, more = self._top()
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in table]
        return "\n".join([*lines, more]).rstrip()

    def _repr_html_(self) -> str:
        table, more = self._top()
        tags = ["th", *["td"] * ROWS_SHOWN]
        rows = (
            "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row)
            for tag, row in zip(tags, table, strict=False)
        )
        return f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>{more}"

    @cached_property
    def _by_state(self) -> dict[str, list[Decision]]:
        groups: dict[str, list[Decision]] = {}
        for one in self.decisions:
            groups.setdefault(one.state, []).append(one)
        return groups

    def _top(self) -> tuple[list[list[str]], str]:
        """Return the header and the first rows as text, and a line that counts the rest."""
        rows = Policy(self.decisions[:ROWS_SHOWN]).rows
        left = len(self.decisions) - len(rows)
        table = [[escaped(str(cell)) for cell in row] for row in [self.header, *rows]]
        return table, f"and {left:,} more rows" if left else ""


def learnt_policy(outcome: Outcome) -> Policy:
    facts = outcome.facts
    decisions = []
    for stage, state, plays in _places(outcome):
        actions, choices = _most_played(facts, plays)
        visits, optimal = int(plays.sum()) // len(choices), None
        if outcome.optimal is not None and stage is not None:
            optimal = bool(outcome.optimal[stage, state, choices].all())
        labels = {level.name: level.labels[actions[i]] for i, level in enumerate(facts.levels)}
        move = facts.moves[choices[0]] if facts.moves else None
        share = float(plays[choices].min() / visits)
        label = facts.state_labels[state]
        decisions.append(Decision(stage, label, labels, move, share, visits, optimal))
    return Policy(tuple(decisions))


def _places(outcome: Outcome) -> Iterator[tuple[int | None, int, Ints]]:
    """Each stage and state that was met, with its `[choice]` counts."""
    plays, by_stage = outcome.late_plays, True
    if not plays.any():  # The run stopped early, so its latest window of plays has to do.
        plays, by_stage = outcome.plays[outcome.plays.any(axis=(1, 2))][-1:], False
    for stage, state in np.argwhere(plays.any(axis=2)).tolist():
        if state != outcome.facts.end_state:
            known = by_stage or outcome.facts.horizon == 1
            yield stage if known else None, state, plays[stage, state]


def _most_played(facts: Facts, plays: Ints) -> tuple[dict[int, int], list[int]]:
    """Return each level's action, and each branch's choice."""
    actions: dict[int, int] = {}
    choices, first = [], 0
    for branch in facts.branches:
        sizes = [len(facts.levels[level].labels) for level in branch]
        table = plays[first : first + math.prod(sizes)].reshape(sizes[0], -1)
        if len(facts.branches) > 1:  # In a star, all followers answer the leader's favourite.
            table = table * (np.arange(len(table)) == table.sum(axis=1).argmax())[:, None]
        joint = int(table.argmax())
        actions |= zip(branch, map(int, np.unravel_index(joint, sizes)), strict=True)
        choices.append(first + joint)
        first += table.size
    return actions, choices
