"""Splits a run by replicas, and merges the outcomes of the parts into that of the whole.

A replica's streams depend on its number alone, so it plays alike in any part.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np

from unspoken_environment.outcome import Outcome

SMALLEST_PART = 128
"""The fewest replicas that are split off for an idle worker. Fewer step hardly faster."""


def missing_parts(replicas: range, done: Iterable[range], largest: int, share: int) -> list[range]:
    """Cover the replicas that no part in `done` has, with a part for each of `share` workers."""
    ends = [end for part in sorted(done, key=lambda p: p.start) for end in (part.start, part.stop)]
    ends = [replicas.start, *ends, replicas.stop]
    gaps = [range(start, stop) for start, stop in zip(ends[::2], ends[1::2], strict=True)]
    parts = []
    for gap in filter(None, gaps):
        count = max(math.ceil(len(gap) / largest), min(share, len(gap) // SMALLEST_PART))
        cuts = [gap.start + len(gap) * number // count for number in range(count + 1)]
        parts += [range(start, stop) for start, stop in pairwise(cuts)]
    return parts


def merged(parts: Sequence[Outcome]) -> Outcome:
    """Join finished parts, given in the order of their replicas.

    The time spent stepping is added up, and the steps' latencies are those of the first part.
    """
    first = parts[0]
    if len(parts) == 1:
        return first

    def each(name: str) -> list[Any]:
        return [getattr(part, name) for part in parts]

    def joined(name: str, axis: int = 0) -> Any:
        return None if getattr(first, name) is None else np.concatenate(each(name), axis)

    sizes = [len(part.digests) for part in parts]
    mean = np.average(each("mean"), axis=0, weights=sizes)
    squares = [part.variance + (part.mean - mean) ** 2 for part in parts]  # About the whole's mean.
    incidents: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for part in parts:
        for kind, counts in part.facts.incidents.items():
            incidents[kind].update(counts)
    facts = replace(
        first.facts,
        seconds=sum(part.facts.seconds for part in parts),
        incidents={kind: dict(counts) for kind, counts in incidents.items()},
    )
    return replace(
        first,
        facts=facts,
        totals=joined("totals", axis=1),
        digests=joined("digests"),
        final_actions=joined("final_actions"),
        ended_on_best=joined("ended_on_best"),
        mean=mean,
        variance=np.average(squares, axis=0, weights=sizes),
        plays=reduce(np.add, each("plays")),
        late_plays=reduce(np.add, each("late_plays")),
    )
