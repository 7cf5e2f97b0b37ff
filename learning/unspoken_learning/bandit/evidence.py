"""The default rule's arithmetic, on one replica's `row[field, action]` for one context.

With q the best mean, n an action's plays and B the joint actions below it:

    evidence  e = n (q - mean)^2 / (variance B)  *  n / (n + prior B)
    crowd     h = the sum over all actions of min(n, their n), as it was when n last changed
    play the action with the least  e^2 / (e + doubt) + ln(h)

The best action has no evidence against it and a crowd of about t, so another is tried until its
evidence reaches about ln(t / h). Dividing by B is the paper's inflation: those plays are shared
among the joint actions below. The form is that of IMED (Honda and Takemura, 2015), and the crowd
is after Ada-UCB (Lattimore, 2018). `docs/bandits.md` has the reason for each part.
"""

import math

from unspoken_learning.bandit.noise import BOUNDED
from unspoken_learning.choice import largest
from unspoken_protocol.arrays import Floats
from unspoken_protocol.kernels import inlined

MEAN, PLAYS, LOG_CROWD, SPREAD = range(4)
"""For a score X in [0, 1], `SPREAD` is `E[X (1 - X)] / (1 - mean)`, which is 0 for a coin.
Under Gaussian noise it is the mean precision of the scores."""
BELOW, PRIOR_PLAYS, WARM_UP = range(3)
"""The fields of `terms[field, action]`, a context's constants."""

DOUBT = 1.5
FADE = 0.5
WARM_UP_VARIANCE = 0.1
NEAR_BEST = 0.05


@inlined
def count(row: Floats, action: int, plays: int) -> None:
    """Add to an action's plays, and take its crowd afresh."""
    row[PLAYS, action] += plays
    own, crowd = row[PLAYS, action], 0.0
    for other in range(row.shape[1]):
        crowd += min(own, row[PLAYS, other])
    row[LOG_CROWD, action] = math.log(crowd)


@inlined
def average(
    row: Floats, terms: Floats, variance: float, action: int, score: float, heard: float
) -> None:
    """Take in an action's score number `heard`. Early scores weigh less if others act below."""
    mean, spread, warm_up = row[MEAN, action], row[SPREAD, action], terms[WARM_UP, action]
    if variance == BOUNDED:
        fade = FADE if warm_up else 0.0
        step = (1 + fade) / (heard + fade)
        inside = (1 - step) * spread * (1 - mean) + step * score * (1 - score)
        mean += step * (score - mean)
        spread = inside / (1 - mean) if inside > 0 and mean < 1 else 0.0
    else:
        precision = 1 / (variance + WARM_UP_VARIANCE * (warm_up / heard) ** 4)
        spread += (precision - spread) / heard
        mean += precision / (heard * spread) * (score - mean)
    row[MEAN, action], row[SPREAD, action] = mean, spread


@inlined
def rank(row: Floats, terms: Floats, variance: float, claims: Floats) -> None:
    """Write each action's claim to be played next: the rule's sum, negated."""
    best = largest(row[MEAN])
    for action in range(len(claims)):
        gap, plays = best - row[MEAN, action], row[PLAYS, action]
        # The evidence is over / under, kept apart so that an action costs one division.
        over = (plays * gap) ** 2
        under = (plays + terms[PRIOR_PLAYS, action]) * terms[BELOW, action]
        if variance == BOUNDED:
            # The variance of the action's scores, were ones mixed in until their mean is `raised`.
            raised = best - NEAR_BEST * gap
            under *= max((1 - raised) * (raised - row[SPREAD, action]), 1e-12)
        else:
            over *= row[SPREAD, action]
        claims[action] = -over * over / (under * (over + DOUBT * under)) - row[LOG_CROWD, action]


@inlined
def enforce_quota(row: Floats, quota: float, claims: Floats) -> None:
    """Put first the least played of the actions on offer with under `quota sqrt(t)` plays."""
    rounds = 0.0
    for action in range(len(claims)):
        rounds += row[PLAYS, action]
    least = quota * math.sqrt(rounds)
    for action in range(len(claims)):
        if row[PLAYS, action] < least and claims[action] > -math.inf:
            claims[action] = 1 / row[PLAYS, action]  # No other claim of a played action is above 0.
