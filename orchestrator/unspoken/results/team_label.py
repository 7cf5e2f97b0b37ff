"""Names who played a run: its team, and every way in which the run departs from that team."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from unspoken.scenario.keys import Table, layers
from unspoken.scenario.teams import TEAMS
from unspoken.text import clipped, dotted, setting


def team_label(team: str, changes: Mapping[str, Any]) -> str:
    """Such as `default`, or `default with follower = mine.py:Mine`."""
    listed = ", ".join(
        f"{clipped(key.removesuffix('.algorithm'), 80)} = {clipped(setting(value), 100)}"
        for key, value in changes.items()
    )
    return f"{team} with {listed}" if listed else team


def team_changes(scenario: Table, learners: Mapping[str, str]) -> dict[str, Any]:
    """By dotted key: each learner that is not the team's own, and each setting given to a learner.

    `learners` says who played each seat. A table for a seat that the team lacks changes nothing.
    """
    given = {
        key: value
        for seat in learners
        for place, table in layers(scenario, seat)
        for key, value in dotted(table, f"{place}.")
        if key != f"{place}.algorithm"
    }
    return _other_learners(scenario["team"], learners) | given


def by_seat(learners: Mapping[str, str]) -> dict[str, str]:
    """Where most of several followers are alike, `follower` stands for those."""
    numbered = {seat: name for seat, name in learners.items() if seat.startswith("follower-")}
    for usual, count in Counter(numbered.values()).most_common(1):
        if count > len(numbered) / 2:
            rest = {seat: name for seat, name in numbered.items() if name != usual}
            others = {seat: name for seat, name in learners.items() if seat not in numbered}
            return others | {"follower": usual} | rest
    return dict(learners)


def _other_learners(name: str, learners: Mapping[str, str]) -> dict[str, str]:
    team, seated = TEAMS.get(name), by_seat(learners)

    def expected(seat: str) -> str | None:
        if seat.startswith("follower-") and "follower" in seated:
            return seated["follower"]
        if team is None:  # A stored run's team may be unknown to this release.
            return None
        return team.leader if seat == "leader" else team.follower

    return {f"{seat}.algorithm": own for seat, own in seated.items() if own != expected(seat)}
