"""Name the levels of a problem and label their actions."""

from collections import Counter
from collections.abc import Sequence

from unspoken.problems import limits
from unspoken.validation import Section, shown
from unspoken_environment.problem import Level
from unspoken_runtime.errors import InputError


class LevelKeys(Section):
    """Keys that replace a problem's own names and labels."""

    names: tuple[str, ...] | None = None
    labels: tuple[tuple[str | int | float, ...], ...] | None = None

    def relabel(self, levels: tuple[Level, ...]) -> tuple[Level, ...]:
        names = [level.name for level in levels] if self.names is None else self.names
        labels = [level.labels for level in levels] if self.labels is None else self.labels
        if len(labels) != len(levels):
            raise InputError(
                f"environment.labels: must hold a list for each of the {len(levels)} agents, "
                f"but holds {len(labels)}"
            )
        return tuple(
            Level(name, distinct(f"environment.labels item {number}", given, len(level.labels)))
            for number, (name, given, level) in enumerate(
                zip(distinct("environment.names", names, len(levels)), labels, levels, strict=True),
                1,
            )
        )


def distinct(key: str, given: Sequence[object], count: int) -> tuple[str, ...]:
    """Return `count` different labels as text."""
    labels = tuple(map(str, given))
    if len(labels) != count:
        raise InputError(f"{key}: must have length {count}, not {len(labels)}")
    if len(set(labels)) < count:
        raise InputError(f"{key}: {shown(Counter(labels).most_common(1)[0][0])} is used twice")
    return labels


def numbered(prefix: str, count: int) -> tuple[str, ...]:
    """Labels for things that have none. They count from zero, as actions and states do."""
    return tuple(f"{prefix}{number}" for number in range(count))


def plain_levels(sizes: Sequence[int], place: str, *, star: bool = False) -> tuple[Level, ...]:
    """Levels named after their seats, with the actions a0, a1, ... then b0, b1, ... and so on."""
    limits.require(place, max(sizes), "actions of one agent", limits.ACTIONS)
    leader, *followers = sizes
    levels = [Level("leader", numbered("a", leader))]
    for number, size in enumerate(followers, 1):
        name = "follower" if len(followers) == 1 else f"follower-{number}"
        levels.append(Level(name, numbered("b" if star else chr(ord("a") + number), size)))
    return tuple(levels)
