"""The default rule's arithmetic, on one replica's `row[field, action]` for one prefix.

With q the best mean, n an action's plays and B the joint actions below it:

    inflation I = ALONE + (B - 1) (LATE + (EARLY - LATE) settling / (n + settling))
    evidence  e = n (q - mean)^2 / (variance I)  *  n / (n + prior)
    crowd     h = ln(the sum over all actions of min(n, their n)), as it was when n last changed
    play the action with the least  e^2 / (e + doubt) + h - max(0, the mean of all h - h)

The best action has no evidence against it and an h of about ln(t), so another is tried until its
evidence reaches about ln(t) - h. Dividing by I is the paper's inflation: those plays are shared
among the joint actions below. The last term gives an action that was dropped much sooner than the
rest another chance. The form is that of IMED (Honda and Takemura, 2015), and the crowd is after
Ada-UCB (Lattimore, 2018). `docs/bandits.md` has the reason for each part.
"""

import math
from typing import NamedTuple

from unspoken_learning.argmax import enter, new_race, winner
from unspoken_learning.bandit.noise import BOUNDED
from unspoken_learning.simd import (
    WIDTH,
    added,
    greater,
    highest,
    if_less,
    lesser,
    load,
    repeat,
    replaced,
    store,
)
from unspoken_runtime.arrays import Floats, Streams
from unspoken_runtime.kernels import inlined

MEAN, PLAYS, CROWD, SPREAD = range(4)
"""For a score X in [0, 1], `SPREAD` is `E[X (1 - X)] / (1 - mean)`, which is 0 for a coin.
Under Gaussian noise it is the mean precision of the scores."""
OTHERS, PRIOR, SETTLING, SHARE = range(4)
"""The fields of `terms[field, action]`, a prefix's constants. `OTHERS` is B - 1, and `SHARE` is
an action's weight in a mean over those on offer."""

ALONE, EARLY, LATE = 4 / 3, 0.6, 0.3
WARM_UP_VARIANCE = 0.1
_FIRST = 1e30
"""Over its plays, the claim of an action that is short of its quota."""


class Rule(NamedTuple):
    """A seat's constants."""

    variance: float
    """As `known_variance` gives it."""
    doubt: float
    fade: float
    quota: float
    """Each action gets at least `quota sqrt(t)` of a prefix's t plays."""


@inlined
def count(row: Floats, action: int, plays: int) -> None:
    """Add to an action's plays, and take its crowd afresh."""
    own, crowd = row[PLAYS, action] + plays, repeat(0.0)
    for start in range(0, row.shape[1], WIDTH):
        crowd = crowd + lesser(replaced(load(row[PLAYS], start, 0.0), action - start, own), own)
    row[PLAYS, action], row[CROWD, action] = own, math.log(added(crowd))


@inlined
def average(
    row: Floats, terms: Floats, rule: Rule, action: int, score: float, heard: float
) -> None:
    """Take in an action's score number `heard`. Early scores weigh less if others act below."""
    mean, spread = row[MEAN, action], row[SPREAD, action]
    if rule.variance == BOUNDED:
        step = (1 + rule.fade) / (heard + rule.fade)
        inside = (1 - step) * spread * (1 - mean) + step * score * (1 - score)
        mean += step * (score - mean)
        spread = inside / (1 - mean) if inside > 0 and mean < 1 else 0.0
    else:
        precision = 1 / (rule.variance + WARM_UP_VARIANCE * (terms[OTHERS, action] / heard) ** 4)
        spread += (precision - spread) / heard
        mean += precision / (heard * spread) * (score - mean)
    row[MEAN, action], row[SPREAD, action] = mean, spread


@inlined
def choose(
    row: Floats, terms: Floats, rule: Rule, claims: Floats, streams: Streams, replica: int
) -> int:
    """Return the action to play next. `claims[action]` receives the rule's sum, negated."""
    crowds, means = repeat(0.0), repeat(-math.inf)
    for start in range(0, len(claims), WIDTH):
        part = load(row[CROWD], start, 0.0) * load(terms[SHARE], start, 0.0)
        crowds = crowds + greater(part, 0.0)  # An unplayed action, or one not on offer, adds 0.
        means = greater(load(row[MEAN], start, -math.inf), means)
    best, usual_crowd = highest(means), added(crowds)
    least_plays = rule.quota * math.sqrt(row[PLAYS].sum()) if rule.quota else 0.0

    race = new_race()
    for start in range(0, len(claims), WIDTH):
        gap, spread = best - load(row[MEAN], start, 0.0), load(row[SPREAD], start, 0.0)
        plays, crowd = load(row[PLAYS], start, 0.0), load(row[CROWD], start, math.inf)
        settling = load(terms[SETTLING], start, 1.0)
        unsettled = LATE + (EARLY - LATE) * settling / (plays + settling)
        inflation = ALONE + load(terms[OTHERS], start, 0.0) * unsettled
        # The evidence is over / under, kept apart to save a division.
        over = plays * gap * plays * gap
        under = (plays + load(terms[PRIOR], start, 1.0)) * inflation
        if rule.variance == BOUNDED:
            # The variance of the action's scores, were ones mixed in until their mean is the best.
            under = under * greater((1.0 - best) * (best - spread), 1e-12)
        else:
            over = over * spread
        against = over * over / (under * (over + rule.doubt * under))
        claim = greater(usual_crowd - crowd, 0.0) - crowd - against
        if rule.quota:
            owed = if_less(plays, least_plays, _FIRST / plays, claim)
            claim = if_less(crowd, math.inf, owed, claim)
        store(claims, start, claim)
        race = enter(race, start, claim)
    return winner(race, claims, streams, replica)
