"""The default rule's arithmetic, on one replica's `row[field, action]` for one prefix.

With q the best mean, n an action's plays and B the joint actions below it:

    inflation I = ALONE + (B - 1) (LATE + (EARLY - LATE) settling / (n + settling))
    evidence  e = n (q - mean)^2 / (variance I)  *  n / (n + prior)
    penalty   h = ln(the sum over all actions of min(n, their n)), as it was when n last changed
    play the action with the least  e^2 / (e + damping) + h - max(0, the mean of all h - h)

The best action has no evidence against it and an h of about ln(t), so another is tried until its
evidence reaches about ln(t) - h. Dividing by I is the paper's inflation: those plays are shared
among the joint actions below. The last term gives an action that was dropped much sooner than the
rest another chance. The form is that of IMED (Honda and Takemura, 2015), and the penalty for plays
is after Ada-UCB (Lattimore, 2018). `docs/bandits.md` has the reason for each part.
"""

import math
from typing import NamedTuple

from unspoken_learning.argmax import finish_argmax, start_argmax, sum_of, update_argmax
from unspoken_learning.bandit.noise import BOUNDED
from unspoken_learning.simd import (
    WIDTH,
    broadcast,
    if_less,
    load,
    maximum,
    minimum,
    reduce_max,
    reduce_sum,
    replaced,
    store,
)
from unspoken_runtime.arrays import Floats, Streams
from unspoken_runtime.kernels import inlined

MEAN, PLAYS, PENALTY, SPREAD = range(4)
"""The fields of a row. `PENALTY` is the formula's h.
For a score X in [0, 1], `SPREAD` is `E[X (1 - X)] / (1 - mean)`, which is 0 for a coin.
Under Gaussian noise it is the mean precision of the scores."""
OTHERS, PRIOR, SETTLING, SHARE = range(4)
"""The fields of `terms[field, action]`, a prefix's constants. `OTHERS` is B - 1, and `SHARE` is
an action's weight in a mean over those on offer."""

ALONE, EARLY, LATE = 4 / 3, 0.6, 0.3
"""The inflation with nobody below, and what each further joint action adds to it early and late."""
WARM_UP_VARIANCE = 0.1
"""Scales the extra variance of an action's first scores, while the seats below try everything."""
_FORCED_INDEX = 1e30
"""An action that is short of its quota has this index, divided by its plays."""


class Rule(NamedTuple):
    """A seat's constants."""

    variance: float
    """As `known_variance` gives it."""
    damping: float
    """Evidence that is small beside this counts for still less."""
    fade: float
    """The k-th score in [0, 1] moves the mean by `(1 + fade) / (k + fade)` of the difference."""
    quota: float
    """Each action gets at least `quota sqrt(t)` of a prefix's t plays."""


@inlined
def add_plays(row: Floats, action: int, plays: int) -> None:
    """Add to an action's plays, and recompute its penalty."""
    own, capped = row[PLAYS, action] + plays, broadcast(0.0)
    for start in range(0, row.shape[1], WIDTH):
        capped = capped + minimum(replaced(load(row[PLAYS], start, 0.0), action - start, own), own)
    row[PLAYS, action], row[PENALTY, action] = own, math.log(reduce_sum(capped))


@inlined
def add_score(
    row: Floats, terms: Floats, rule: Rule, action: int, score: float, received: float
) -> None:
    """Average in an action's `received`-th score. Early ones weigh less if others act below."""
    mean, spread = row[MEAN, action], row[SPREAD, action]
    if rule.variance == BOUNDED:
        step = (1 + rule.fade) / (received + rule.fade)
        inside = (1 - step) * spread * (1 - mean) + step * score * (1 - score)
        mean += step * (score - mean)
        spread = inside / (1 - mean) if inside > 0 and mean < 1 else 0.0
    else:
        precision = 1 / (rule.variance + WARM_UP_VARIANCE * (terms[OTHERS, action] / received) ** 4)
        spread += (precision - spread) / received
        mean += precision / (received * spread) * (score - mean)
    row[MEAN, action], row[SPREAD, action] = mean, spread


@inlined
def choose(
    row: Floats, terms: Floats, rule: Rule, index: Floats, streams: Streams, replica: int
) -> int:
    """Return the action to play next. `index[action]` receives the rule's sum, negated."""
    penalties, means = broadcast(0.0), broadcast(-math.inf)
    for start in range(0, len(index), WIDTH):
        part = load(row[PENALTY], start, 0.0) * load(terms[SHARE], start, 0.0)
        penalties = penalties + maximum(part, 0.0)  # Unplayed or unoffered actions add 0.
        means = maximum(load(row[MEAN], start, -math.inf), means)
    best, mean_penalty = reduce_max(means), reduce_sum(penalties)
    least_plays = rule.quota * math.sqrt(sum_of(row[PLAYS])) if rule.quota else 0.0

    running = start_argmax()
    for start in range(0, len(index), WIDTH):
        gap, spread = best - load(row[MEAN], start, 0.0), load(row[SPREAD], start, 0.0)
        plays, penalty = load(row[PLAYS], start, 0.0), load(row[PENALTY], start, math.inf)
        settling = load(terms[SETTLING], start, 1.0)
        unsettled = LATE + (EARLY - LATE) * settling / (plays + settling)
        inflation = ALONE + load(terms[OTHERS], start, 0.0) * unsettled
        # The evidence is kept as a fraction, which saves a division.
        numerator = plays * gap * plays * gap
        denominator = (plays + load(terms[PRIOR], start, 1.0)) * inflation
        if rule.variance == BOUNDED:
            # The variance of the action's scores, were ones mixed in until their mean is the best.
            denominator = denominator * maximum((1.0 - best) * (best - spread), 1e-12)
        else:
            numerator = numerator * spread
        damped = numerator * numerator / (denominator * (numerator + rule.damping * denominator))
        value = maximum(mean_penalty - penalty, 0.0) - penalty - damped
        if rule.quota:
            forced = if_less(plays, least_plays, _FORCED_INDEX / plays, value)
            value = if_less(penalty, math.inf, forced, value)
        store(index, start, value)
        running = update_argmax(running, start, value)
    return finish_argmax(running, index, streams, replica)
